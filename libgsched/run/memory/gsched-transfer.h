/* Jobs that copy and fill the bytes of replicas.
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

/* Copies @from to @to, which are of one size and do not overlap, through staging memory where that is needed. @join,
 * which is still held, gets a DATA edge from the copy. The copy waits for @gate, which may be NULL. On failure no job
 * was added. */
gboolean gsched_transfer (GschedTransaction *batch,
                          GschedResourceUse from,
                          GschedResourceUse to,
                          GschedJob *gate,
                          GschedJob *join,
                          GError **error);
/* Returns a job of the batch. */
GschedJob *gsched_fill (GschedTransaction *batch, GschedResourceUse to, const guint8 pattern[8]);
