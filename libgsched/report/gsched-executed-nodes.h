/* Tells which of the nodes that the user wrote an executable runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-executable.h"

/* Their names, each once and in order, to be freed with g_strfreev(). */
char **gsched_executed_nodes_list (const GschedExecutable *executable);
