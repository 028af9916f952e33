/* Makes the callback that calls a user's function with mappings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"
#include "graph/gsched-callback-def.h"

/* @owner is the object that the function was given to. The callback does not keep it alive. */
GschedCallbackDef *
gsched_callback_new (gpointer owner, GschedCallbackFunc func, gpointer user_data, GDestroyNotify destroy);
