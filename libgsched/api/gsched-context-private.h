/* A context is the public object around an engine (run/gsched-engine.h), which it makes and closes. Any thread may use
 * it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-context.h"
#include "run/gsched-engine.h"

/* Never NULL. */
GschedEngine *gsched_context_get_engine (GschedContext *self);
/* @what, such as "buffer", must belong to @self. */
gboolean gsched_context_check_owns (GschedContext *self, GschedContext *owner, const char *what, GError **error);
