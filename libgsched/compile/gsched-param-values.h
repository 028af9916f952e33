/* Values for all parameters of a plan. They are immutable and count references, so a run keeps those that it started
 * with. gsched-params.h makes them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  GBytes *data; /* of all nodes */
  guint64 serial;
  GHashTable
      *numbers; /* dimensions, and the graph's parameters; the components of a list are called "name[0]" and so on */
  guint8 *is_overridden; /* by formula: the node was given a value of its own */
} GschedParams;

GschedParams *gsched_params_ref (GschedParams *tuning);
void gsched_params_unref (GschedParams *tuning);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedParams, gsched_params_unref)
