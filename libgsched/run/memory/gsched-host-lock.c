/* A lock is two jobs that use the same bytes: one for earlier work to hold back, and one that holds later work back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-host-lock.h"

#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-failure.h"
#include "run/memory/gsched-acquire.h"

typedef struct
{
  GschedBoxJob base;
  GschedJob *exit;
} EntryJob;

/* The access to a dma-buf begins here, right after its fences were seen to have signalled, and ends with the exit. */
static void
entry_ended (GschedJob *job, const GError *error)
{
  g_autoptr (GschedJob) exit = ((EntryJob *) job)->exit;
  g_autoptr (GError) cause = NULL;

  if (error != NULL || !job->needs_fences)
    return;

  if (gsched_use_begin_access (&exit->uses[0], GSCHED_HOST, &cause))
    exit->n_begun_accesses = 1;
  gsched_job_set_error (job, cause);
}

static void
add_jobs (GschedTransaction *transaction, GschedHostLock *lock, GschedExtent extent, gboolean writes)
{
  static const GschedJobClass entry_class = { .ended = entry_ended };
  static const GschedJobClass exit_class = { 0 };
  EntryJob *entry = gsched_transaction_add_job (transaction, &entry_class, sizeof (EntryJob), 1);
  GschedJob *exit = gsched_transaction_add_job (transaction, &exit_class, sizeof (GschedBoxJob), 1);
  GschedReplica *replica = gsched_use_get_replica (&lock->use);
  GschedUseFlags exit_flags = GSCHED_USE_UNCHECKED | (writes ? GSCHED_USE_ANNOUNCED : 0);

  gsched_box_job_use_extent (&entry->base, replica, extent, lock->use.access, 0);
  entry->exit = gsched_job_ref (exit);

  /* The entry has checked the bytes and waited for their fences. */
  gsched_box_job_use_extent ((GschedBoxJob *) exit, replica, extent, lock->use.access, exit_flags);
  exit->needs_fences = FALSE;
  gsched_job_depend_on (exit, &entry->base.job, GSCHED_EDGE_ORDER);
  gsched_job_hold (exit);

  lock->entry = gsched_job_ref (&entry->base.job);
  lock->exit = gsched_job_ref (exit);
}

gboolean
gsched_host_lock_begin (GschedExtent extent, GschedAccess access, GschedHostLock *lock, GError **error)
{
  GschedJobSystem *system = extent.storage->memory->system;
  GschedExtent span = gsched_extent_get_span (extent);
  gboolean writes = (access & GSCHED_ACCESS_WRITE) && span.size > 0;
  GschedTransaction transaction;
  GschedReplica *replica = NULL;

  if (!gsched_job_system_check_process (system, error))
    return FALSE;

  gsched_transaction_begin (&transaction, system, GSCHED_PRIORITY_NORMAL);
  if (span.size > 0)
    {
      replica = gsched_storage_acquire_for_host (&transaction, extent.storage, access, error);
      if (replica == NULL)
        {
          gsched_transaction_end (&transaction);
          return FALSE;
        }
      replica->n_host_locks++;
    }

  lock->use = gsched_replica_use (replica, span.offset, span.size, access, 0);
  add_jobs (&transaction, lock, extent, writes);
  /* Nothing waits for a copy back to shared memory but the later users of that. */
  if (writes)
    gsched_storage_commit (&transaction, extent, replica, gsched_transaction_add_join (&transaction));
  gsched_transaction_end (&transaction);
  return TRUE;
}

gboolean
gsched_host_lock_enter (GschedHostLock *lock, GschedRegion *region, GError **error)
{
  gsched_assert (gsched_job_has_ended (lock->entry) && lock->entry->error == NULL);

  *region = gsched_use_get_region (&lock->use, GSCHED_HOST);
  return gsched_region_sync (region, GSCHED_ACCESS_READ, error);
}

void
gsched_host_lock_end (GschedHostLock *lock, const GschedRegion *entered)
{
  GschedReplica *replica = gsched_use_get_replica (&lock->use);
  g_autoptr (GError) error = NULL;

  if (!gsched_job_system_check_process (lock->exit->system, NULL))
    return;

  if (entered != NULL)
    {
      /* A caller who maps only to write is trusted to have replaced every byte, but only if the mapping came about. */
      if (lock->use.access == GSCHED_ACCESS_WRITE)
        lock->exit->uses[0].flags |= GSCHED_USE_REPLACES;
      gsched_job_set_may_have_run (lock->exit, TRUE);
      gsched_region_sync (entered, GSCHED_ACCESS_WRITE, &error);
    }
  if (replica != NULL)
    replica->n_host_locks--;

  gsched_job_release (lock->exit, error);
  g_clear_pointer (&lock->exit, gsched_job_unref);
  g_clear_pointer (&lock->entry, gsched_job_unref);
}
