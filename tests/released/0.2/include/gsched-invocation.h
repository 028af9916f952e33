/* What a C kernel is given.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

GSCHED_AVAILABLE_IN_ALL
gpointer gsched_invocation_get_arg (GschedInvocation *self, guint index, gsize *size);
GSCHED_AVAILABLE_IN_ALL
gconstpointer gsched_invocation_get_params (GschedInvocation *self);
GSCHED_AVAILABLE_IN_ALL
gconstpointer gsched_invocation_get_constant (GschedInvocation *self, const char *name);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_invocation_get_size (GschedInvocation *self, guint axis);
GSCHED_AVAILABLE_IN_ALL
void gsched_invocation_get_range (GschedInvocation *self, guint64 *first, guint64 *past);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_invocation_is_cancelled (GschedInvocation *self);

G_END_DECLS
