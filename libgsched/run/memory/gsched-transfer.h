/* Jobs that copy and fill the bytes of replicas, outside any plan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-replica.h"

/* What GSCHED_DEBUG_POISON fills memory with: a NaN in every float type but f64, where it is near 2¹⁰²¹. */
#define GSCHED_POISON                                                                                                  \
  {                                                                                                                    \
    0xde, 0x7f, 0xde, 0x7f, 0xde, 0x7f, 0xde, 0x7f                                                                     \
  }

/* Copies @from to @to, which are of one size and do not overlap, through staging memory where that is needed. The copy
 * waits for @gate, which may be NULL. @join, which is still held, gets a DATA edge from it. On failure no copy was
 * added. */
gboolean gsched_add_transfer (GschedTransaction *transaction,
                              GschedResourceUse from,
                              GschedResourceUse to,
                              GschedJob *gate,
                              GschedJob *join,
                              GError **error);

/* The same for the rows of a box that is not empty, whose offsets count from the starts of @from and @to. */
gboolean gsched_add_box_transfer (GschedTransaction *transaction,
                                  GschedResourceUse from,
                                  GschedResourceUse to,
                                  const GschedBox *box,
                                  GschedJob *gate,
                                  GschedJob *join,
                                  GError **error);

/* Returns a job of the transaction. */
GschedJob *gsched_add_fill (GschedTransaction *transaction, GschedResourceUse to, const guint8 pattern[8]);
