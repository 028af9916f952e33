/* If-conversion: the last step of lowering, which turns "this node is in a block that may be skipped" into something
 * that the planner understands. Such a node reads one more word, its predicate, and its writes may not happen.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* Appends the predicate to the uses of each node whose action has @has_predicate, and clears @replaces where bytes that
 * such a node leaves alone may still be read. */
void gsched_compilation_add_predicates (GschedCompilation *compilation);
