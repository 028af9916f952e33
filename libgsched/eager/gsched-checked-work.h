/* Queues eager work with a NaN check (compile/gsched-nan-check.h), for GSCHED_DEBUG_NAN.
 *
 * The check's routines are operations of their own, which count as writing the buffers. So later work waits for the
 * check, and fails with it. The caller gets the check's ticket, which stands for the work too.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-call.h"
#include "eager/gsched-tracker.h"

static inline gboolean
gsched_tracker_checks_nans (const GschedTracker *tracker)
{
  return G_UNLIKELY (tracker->engine->debug & GSCHED_DEBUG_NAN);
}

/* As gsched_dispatch(), for a call whose arguments have their types. */
guint64
gsched_dispatch_checked (GschedTracker *tracker, GschedCall *call, const GschedWorkSettings *settings, GError **error);

/* Checks an array of which the operation @ticket writes every element. An error calls the two @node and @description.
 * Returns the ticket that stands for both, or 0, as it does if @ticket is 0. */
guint64 gsched_check_result (GschedTracker *tracker,
                             guint64 ticket,
                             const char *node,
                             const char *description,
                             const GschedArrayType *type,
                             GschedExtent extent,
                             GError **error);
