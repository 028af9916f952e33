/* Dynamic storage allocation: gives offsets to items with known sizes and lifetimes, so that two that are live at
 * once do not overlap, in as few bytes as the effort finds. The problem is NP-hard.
 *
 * It knows nothing of graphs. The arenas pass owns the items, which are its places.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-packing-problem.h"

/* Sets each item's offset. There is at least one item, and each is live for at least a tick. */
void gsched_packing_solve (GschedPacking *packing);
