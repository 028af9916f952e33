/* Makes a replica of shared memory (job/gsched-shared-memory.h), and imports it into the GPUs that can use it in place.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-replica.h"

/* Takes over @foreign, also on failure. Memory that the host cannot map is imported into @owner, or without one into
 * the first GPU that takes it. */
GschedReplica *gsched_replica_new_shared (GschedMemoryManager *memory,
                                          const GschedForeignMemory *foreign,
                                          guint64 size,
                                          const GschedBorrowedMemory *borrowed,
                                          GschedDeviceState *owner,
                                          GError **error);

/* Allocates a dma-buf, and returns its file descriptor or -1. It is in the memory of @preferred, an open device or
 * NULL, if that can export so much; otherwise it is in the host's. @owner becomes @preferred, or NULL for the host. */
int gsched_allocate_exportable (GschedDeviceState *preferred, guint64 size, GschedDeviceState **owner, GError **error);

/* How an open device reaches a replica of shared memory. The first call for a GPU tries to import it. */
GschedImportPath gsched_replica_import (GschedReplica *replica, GschedDeviceState *device);
/* The same, as whether the pool's GPU uses the replica in place. Any replica and pool may be given. */
gboolean gsched_replica_import_into_pool (GschedReplica *replica, const GschedPool *pool);
