/* A cache reference keeps a storage for as long as its memory is not needed. Once a storage has no other references, a
 * pool that lacks room discards its bytes, before it moves or refuses anything. That changes its version, by which the
 * holder finds out.
 *
 * The memory manager lists such storages under the order lock, which these functions take themselves.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

/* The storage is not in shared memory. */
GschedStorage *gsched_storage_cache_ref (GschedStorage *storage);
void gsched_storage_cache_unref (GschedStorage *storage);

/* Discards the bytes of each storage that is in @pool and has only cache references. NULL stands for any pool. */
void gsched_storage_cache_trim (GschedMemoryManager *memory, GschedPool *pool);
