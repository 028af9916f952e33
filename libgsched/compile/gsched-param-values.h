/* One set of values for all the parameters of a plan, and the nodes' data that follows from them. gsched-params.h
 * makes them.
 *
 * A new set has one owner, who may change it. Once it is shared it never changes, so any thread may read it, and a run
 * keeps the one that it started with.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  GBytes *data;        /* of all nodes; each GschedAction says where its own is */
  guint64 serial;      /* no other set of the same compilation has it */
  GHashTable *numbers; /* name → GschedNumber: dimensions and the graph's parameters, a list as "name[0]" and so on */
  guint8 *is_overridden; /* by the compilation's @node_params: it was given a value in the place of its expression */
  gboolean is_shared;
  gboolean borrows_numbers; /* they are those of the set that it was copied from */
} GschedParams;

/* Adds a reference. */
GschedParams *gsched_params_share (GschedParams *params);
void gsched_params_unref (GschedParams *params);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedParams, gsched_params_unref)
