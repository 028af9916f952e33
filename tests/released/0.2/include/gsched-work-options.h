/* What an eager operation is given beside its arguments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_WORK_OPTIONS (gsched_work_options_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedWorkOptions, gsched_work_options, GSCHED, WORK_OPTIONS, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedWorkOptions *gsched_work_options_new (void);
GSCHED_AVAILABLE_IN_ALL
void gsched_work_options_set_priority (GschedWorkOptions *self, GschedPriority priority);
GSCHED_AVAILABLE_IN_ALL
void gsched_work_options_set_device (GschedWorkOptions *self, const char *device);
GSCHED_AVAILABLE_IN_ALL
void gsched_work_options_set_after (GschedWorkOptions *self, const guint64 *tickets, gsize n_tickets);

G_END_DECLS
