/* What other classes need of a memory pool.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-memory-pool.h"
#include "run/gsched-engine.h"

/* With a NULL @pool it stands for the engine's file pool. */
GschedMemoryPool *gsched_memory_pool_new (GschedEngine *engine, GschedPool *pool);
