/* Describes a context's devices to the planner, as a machine file would.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-pool.h"

/* @pools is by index, and has those of the first @n_devices. Under the order lock. */
GschedMachineModel *gsched_describe_machine (const GschedPool *pools, guint n_devices);
