/* What a node keeps of a length that the data decides (gsched-late-lengths.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-node-def.h"

/* An operator that finds a late length has its name and its bound as its value. In a head it has only the bound, and a
 * last result more, to which it writes the length as an i64. */
static inline const char *
gsched_node_def_get_late_length (const GschedNodeDef *node)
{
  return node->kind == GSCHED_NODE_OPERATOR && node->value.len == 2 ? node->value.data[0].expression : NULL;
}

static inline gboolean
gsched_node_def_writes_length (const GschedNodeDef *node)
{
  return node->kind == GSCHED_NODE_OPERATOR && node->value.len == 1;
}
