/* Evicts buffers from a GPU's pool when new work needs their room.
 *
 * Evicting a replica drops it, after adding a copy to the host if it is the only one. Nothing waits here: the memory
 * comes back when the replica's last job ends, and the new work is ordered after that.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

/* Evicts until @bytes of the pool's committed memory are gone, or nothing else can go. Replicas that this transaction
 * uses and those that the host has mapped stay. */
void gsched_pool_evict (GschedTransaction *transaction, GschedPool *pool, guint64 bytes);
