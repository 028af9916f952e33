/* The times of a profiled run by the names that the user knows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* A new table from the name of a node or an operator to its GschedTiming. The run has succeeded, and its program owns
 * the names. */
GHashTable *gsched_node_times_collect (const GschedExecution *execution);
