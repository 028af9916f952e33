/* Does slow, independent pieces of work, such as compiling shaders, on several threads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#include "base/gsched-gio-types.h"

typedef gboolean (*GschedParallelFunc) (guint32 index, gpointer data, GError **error);

/* Calls @func for each index up to @count, on the calling thread and on others that have ended when this returns. Quick
 * work starts no thread. After a failure or a cancellation no further call begins, and the error is that of the lowest
 * index, as in a plain loop. */
gboolean gsched_for_each_in_parallel (
    guint32 count, GschedParallelFunc func, gpointer data, GCancellable *cancellable, GError **error);
