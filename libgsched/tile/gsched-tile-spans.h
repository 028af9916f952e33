/* Finds the operators that need the whole of a dimension, as a mean, a sort or a flip along it does. In tiles they see
 * only a part of it, and no overlap helps. What a user's kernel reads is not known.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* The first such operator for the dimension called @name, or NULL. */
const GschedNodeDef *gsched_find_operator_that_spans (const GschedGraphDef *graph, const char *name);
