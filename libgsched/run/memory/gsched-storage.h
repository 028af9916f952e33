/* The bytes behind a buffer or an arena, which follow the work between pools.
 *
 * Its replicas are those that will be current once all submitted work has run, at most one in each pool. Work first
 * acquires each replica that it needs, which may fail but loses nothing. Then it adds its jobs, and commits its writes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-transfer.h"

typedef enum
{
  GSCHED_CONTENTS_ZEROS,       /* until it is written */
  GSCHED_CONTENTS_UNSPECIFIED, /* until it is written */
  GSCHED_CONTENTS_SCRATCH,     /* they matter only to the work of one batch */
} GschedContents;

struct _GschedStorage
{
  GschedEngine *engine;
  guint64 size;
  GschedContents contents;
  GschedPendingWrites *pulse;

  /* Under the order lock. */
  GschedReplica *replicas;
  GschedReplica *anchor; /* shared memory, to which all writes are copied back */
  GschedPool *last_pool; /* where work last used it */
  GError *loss;          /* its bytes are gone, and a new replica is marked with this */
  guint64 committed_batch;
  guint64 refreshed_batch; /* copies of memory that others change serve only the batch that made them */
  double written_us;       /* when the last eager kernel that writes it is expected to end */
  guint n_plans;           /* that use it as a constant */
};

/* Bytes of a storage. */
typedef struct
{
  GschedStorage *storage;
  guint64 offset;
  guint64 size;
} GschedExtent;

typedef enum
{
  GSCHED_INTENT_READ,
  GSCHED_INTENT_WRITE,
  GSCHED_INTENT_REPLACE, /* every byte of the storage */
} GschedIntent;

GschedStorage *gsched_storage_new (GschedEngine *engine, guint64 size, GschedContents contents);
/* Takes over a replica of shared memory. */
GschedStorage *gsched_storage_new_anchored (GschedReplica *anchor);
GschedStorage *gsched_storage_new_from_bytes (GschedEngine *engine, GBytes *bytes, gboolean is_file);
GschedStorage *gsched_storage_ref (GschedStorage *storage);
/* Not under the order lock, if it may be the last. */
void gsched_storage_unref (GschedStorage *storage);

/* The storage of a graph's constant, which all plans share while any of them uses it. */
GschedStorage *gsched_storage_share_constant (GschedEngine *engine, GBytes *bytes, gboolean is_file);
void gsched_storage_unshare_constant (GschedStorage *storage, GBytes *bytes);

/* The rest is for a batch. The storage is not empty, and the pool's unit is open. */

/* Spares the storage's replica in @pool from eviction during this batch. */
void gsched_storage_reserve (GschedTransaction *batch, GschedStorage *storage, const GschedPool *pool);
/* The replica lasts as long as the batch. With GSCHED_INTENT_REPLACE it must be committed or renounced. */
GschedReplica *gsched_storage_acquire (
    GschedTransaction *batch, GschedStorage *storage, GschedPool *pool, GschedIntent intent, GError **error);
void gsched_storage_renounce (GschedTransaction *batch, GschedReplica *replica);
/* Declares that the batch's jobs write @extent in @replica. @join, still held, also waits for any copy back. */
void gsched_storage_commit (GschedTransaction *batch, GschedExtent extent, GschedReplica *replica, GschedJob *join);
/* Drops every replica. */
void gsched_storage_discard (GschedTransaction *batch, GschedStorage *storage);
/* The pool of its replica that is fewest copies from @wanted; @wanted if it has none. */
GschedPool *gsched_storage_find_pool (GschedTransaction *batch, GschedStorage *storage, GschedPool *wanted);
/* The devices that can use it with no copy. Takes the order lock itself. */
guint32 gsched_storage_get_residence (GschedStorage *storage);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedStorage, gsched_storage_unref)
