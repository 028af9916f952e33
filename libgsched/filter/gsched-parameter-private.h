/* How a filter makes its parameters, and changes them when it is reloaded.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "filter/gsched-filter-def.h"
#include "gsched-parameter.h"

/* Whether people set that parameter of the graph. The filter sets some itself, and some follow others. */
gboolean gsched_parameter_is_for_people (const GschedNamedValue *param);

GschedParameter *gsched_parameter_new (const GschedGraphDef *graph, const GschedNamedValue *param);
/* Takes the label, the range and the default from the graph. A value that was not at its default stays. */
void gsched_parameter_describe (GschedParameter *self, const GschedGraphDef *graph, const GschedNamedValue *param);

/* Fails for a value that gsched_parameter_set_value() would change. */
gboolean gsched_parameter_check_value (GschedParameter *self, double value, GError **error);
/* Its value, as the graph takes it. */
GschedNumber gsched_parameter_get_number (GschedParameter *self);
