/* Finds the devices that can run each node of a program, and what it would cost on each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* Finds each node's devices and costs on the compilation's model. @contested gains the devices that compete for a
 * kernel whose cost is a guess. */
gboolean gsched_compilation_estimate_costs (GschedCompilation *compilation, guint32 *contested, GError **error);

/* Why a usable device cannot run a node, to be freed. */
char *gsched_compilation_explain (const GschedCompilation *compilation, guint32 node, guint device);
