/* Runs one standard operator eagerly.
 *
 * The operator is put in a graph of its own, which is compiled once (gsched-operator-plan.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-operator-plan.h"
#include "eager/gsched-tracker.h"

/* What the caller does for an operator. Queueing may have to wait for room, and only the caller knows how. */
typedef struct
{
  /* Called for each result, before any work is queued. */
  void (*add_result) (gpointer data, const GschedTypedExtent *result);
  /* Called before each node is queued. It waits for room, and gives the node's settings. */
  gboolean (*begin_node) (gpointer data, GschedWorkSettings *settings, GError **error);
} GschedOperatorCaller;

/* It borrows all of its members. */
typedef struct
{
  GschedOperatorRequest request;
  GschedPriority priority;
  const GschedOperatorCaller *caller;
  gpointer data; /* for @caller */
} GschedOperatorCall;

/* Returns a ticket that stands for all of its work, or 0. */
guint64 gsched_operator_call_queue (const GschedOperatorCall *call,
                                    GschedTracker *tracker,
                                    GschedOperatorCache *cache,
                                    GError **error);
