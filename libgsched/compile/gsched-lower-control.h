/* Lowers the heads of loops and conditions. gsched-lower.c lowers the nodes inside them, and gsched-predicates.c then
 * gives those their predicates.
 *
 *   a condition   test flag -> state
 *
 *   a loop        fill state            only if it has a test
 *                 the loop's node       whose data is its count
 *                   test                only if it has a flag or an index, or may itself be skipped
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-lowerer.h"

/* A loop or a condition of the graph, or an operator's own loop. The two tensors may be NULL. */
typedef struct
{
  const GschedNodeDef *node;
  const GschedResolvedTensor *flag;
  const GschedResolvedTensor *round;
} GschedBlockHead;

/* Appends the head, and makes @inner the lowerer for the nodes inside it. */
gboolean gsched_lower_block_head (const GschedLowerer *lowerer,
                                  const GschedBlockHead *head,
                                  GschedLowerer *inner,
                                  GError **error);
/* To be called when the nodes inside have been appended. */
void gsched_lower_block_end (const GschedLowerer *inner, const GschedNodeDef *node);
