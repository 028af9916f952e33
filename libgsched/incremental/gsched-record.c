/* Follows records from pending to ready, and drops those that no longer hold.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-record.h"

#include "run/memory/gsched-storage-cache.h"

void
gsched_record_release (GschedRecord *record)
{
  g_clear_pointer (&record->extent.storage, gsched_storage_cache_unref);
}

static void
record_clear (GschedRecord *record)
{
  gsched_record_release (record);
  g_clear_pointer (&record->provenance, gsched_provenance_unref);
  *record = (GschedRecord){ 0 };
}

static void
clear_pending (GschedRecords *records)
{
  record_clear (&records->pending);
  g_clear_pointer (&records->maker, gsched_execution_unref);
}

void
gsched_records_clear (GschedRecords *records)
{
  record_clear (&records->ready);
  clear_pending (records);
}

void
gsched_records_add (GschedRecords *records,
                    GschedExecution *maker,
                    GschedProvenance *provenance,
                    GschedStamp stamp,
                    GschedExtent extent)
{
  clear_pending (records);
  records->maker = gsched_execution_ref (maker);
  records->pending =
      (GschedRecord){ .provenance = gsched_refcounted_ref (provenance), .stamp = stamp, .extent = extent };
  if (extent.storage != NULL)
    gsched_storage_cache_ref (extent.storage);
}

static gboolean
is_untouched (const GschedRecord *record)
{
  GschedStorage *storage = record->extent.storage;
  GSCHED_LOCKED (&storage->memory->system->order_lock);

  return storage->version == record->stamp.version && gsched_storage_is_sound_locked (storage);
}

static void
settle_pending (GschedRecords *records)
{
  GschedExecution *maker = records->maker;

  if (!gsched_job_has_ended (maker->result))
    {
      /* A cancelled run may take a while to end, and the next should not count on it to keep the value. */
      if (maker->group.is_cancelled)
        clear_pending (records);
      return;
    }

  if (maker->result->error == NULL)
    {
      record_clear (&records->ready);
      records->ready = records->pending;
      records->pending = (GschedRecord){ 0 };
    }
  clear_pending (records);
}

void
gsched_records_settle (GschedRecords *records)
{
  if (records->maker != NULL)
    settle_pending (records);
  if (records->pending.extent.storage != NULL && !is_untouched (&records->pending))
    clear_pending (records);
  if (records->ready.extent.storage != NULL && !is_untouched (&records->ready))
    record_clear (&records->ready);
}
