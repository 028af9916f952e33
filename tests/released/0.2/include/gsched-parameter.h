/* A number that a person sets on a filter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_PARAMETER (gsched_parameter_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedParameter, gsched_parameter, GSCHED, PARAMETER, GObject)

GSCHED_AVAILABLE_IN_0_2
const char *gsched_parameter_get_name (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
const char *gsched_parameter_get_label (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
const char *gsched_parameter_get_description (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
double gsched_parameter_get_minimum (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
double gsched_parameter_get_maximum (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
double gsched_parameter_get_default_value (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_parameter_get_integer (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
double gsched_parameter_get_value (GschedParameter *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_parameter_set_value (GschedParameter *self, double value);
GSCHED_AVAILABLE_IN_0_2
void gsched_parameter_reset (GschedParameter *self);

G_END_DECLS
