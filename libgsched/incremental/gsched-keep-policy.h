/* Chooses the values that are worth keeping.
 *
 * The frontier of a change is where its reach begins: the values that it leaves alone and that the reached units read.
 * Only values on some frontier are kept, in the order of
 *
 *   weight × the time that it takes to make the value again ÷ its bytes
 *
 * The weight is least for the parameters of single nodes, which are seldom set. It is more for the parameters and the
 * inputs of the graph, and most for what has lately changed.
 *
 * The lock of the incremental plan guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-dataflow.h"

/* The arrays are by value. */
typedef struct
{
  const GschedDataflow *flow;
  gint64 budget;          /* in bytes; negative for a share of the pools' */
  double *saved_us;       /* along the longest path to it, without inserted nodes */
  double *first_weights;  /* its weight before anything has changed */
  double *recent_weights; /* the weight that changes have added */
} GschedKeepPolicy;

/* How much more may be kept. */
typedef struct
{
  guint64 bytes;
  guint64 on_device[GSCHED_MAX_DEVICES]; /* what a full run leaves of each device's own pool */
} GschedKeepRoom;

void gsched_keep_policy_init (GschedKeepPolicy *policy, const GschedDataflow *flow, gint64 budget);
void gsched_keep_policy_clear (GschedKeepPolicy *policy);
/* Takes note of what a run changes, compared with the one before. */
void gsched_keep_policy_learn (GschedKeepPolicy *policy, const GschedReach *changes);
/* @is_wanted, by value, has those that may be kept, and is left with the chosen. Returns the room that they leave. */
GschedKeepRoom gsched_keep_policy_choose (const GschedKeepPolicy *policy, guint8 *is_wanted);

/* Takes the room, if there is that much. */
gboolean gsched_keep_room_take (GschedKeepRoom *room, guint device, guint64 bytes);
