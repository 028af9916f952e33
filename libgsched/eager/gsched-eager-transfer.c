/* Chooses the device of a scheduler's transfer, and gives the transfer a ticket.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-eager-transfer.h"

#include "run/memory/gsched-host-access.h"

gboolean
gsched_eager_transfer_begin (GschedEagerTransfer *transfer,
                             GschedTracker *tracker,
                             const GschedWorkSettings *settings,
                             GError **error)
{
  *transfer = (GschedEagerTransfer){ .tracker = tracker, .settings = *settings };
  transfer->gate = gsched_tracker_new_gate (tracker, settings, error);
  return transfer->gate != NULL;
}

void
gsched_eager_transfer_clear (GschedEagerTransfer *transfer)
{
  g_clear_pointer (&transfer->gate, gsched_job_unref);
  gsched_extent_clear (&transfer->source);
  gsched_extent_clear (&transfer->target);
}

gboolean
gsched_eager_transfer_choose_device (GschedEagerTransfer *transfer, GError **error)
{
  GschedEngine *engine = transfer->tracker->engine;
  const char *name = transfer->settings.device;
  g_autoptr (GschedMachineModel) model = NULL;
  GschedDeviceState *device;
  guint32 devices;

  if (name == NULL)
    return TRUE;
  if (!g_str_equal (name, "cpu") && !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;

  /* Of several GPUs, the first is the best. */
  model = gsched_memory_manager_get_model (engine->memory);
  devices = gsched_machine_model_select (model, name, error);
  if (devices == 0)
    return FALSE;
  device = gsched_engine_get_device (engine, GSCHED_LOWEST_BIT (devices));
  if (!gsched_device_state_open (device, error))
    return FALSE;

  /* New bytes go where work last used the old ones. */
  gsched_lock (&engine->system->order_lock);
  transfer->target.storage->last_pool = gsched_memory_manager_get_own_pool (engine->memory, device);
  gsched_unlock (&engine->system->order_lock);
  return TRUE;
}

/* @job is NULL after an error. */
static guint64
give_ticket (const GschedEagerTransfer *transfer, GschedJob *job, guint64 held_bytes)
{
  if (job == NULL)
    {
      gsched_job_abandon (transfer->gate, NULL);
      return 0;
    }
  return gsched_tracker_add_job (transfer->tracker, job, TRUE, held_bytes, transfer->settings.start_us);
}

static guint64
copy (const GschedEagerTransfer *transfer, guint64 held_bytes, GError **error)
{
  g_autoptr (GschedJob) job =
      gsched_extent_copy (transfer->source, transfer->target, transfer->gate, transfer->settings.priority, error);

  return give_ticket (transfer, job, held_bytes);
}

guint64
gsched_eager_transfer_copy (GschedEagerTransfer *transfer, GError **error)
{
  /* Within one storage it may go through a temporary copy. */
  gboolean is_within_storage = transfer->source.storage == transfer->target.storage;

  return copy (transfer, is_within_storage ? transfer->source.size : 0, error);
}

guint64
gsched_eager_transfer_upload (GschedEagerTransfer *transfer, GBytes *bytes, GError **error)
{
  GschedMemoryManager *memory = transfer->tracker->engine->memory;

  gsched_assert (transfer->source.storage == NULL && g_bytes_get_size (bytes) == transfer->target.size);

  transfer->source = gsched_storage_get_extent (gsched_storage_new_from_bytes (memory, bytes, FALSE));
  return copy (transfer, transfer->source.size, error);
}

guint64
gsched_eager_transfer_fill (GschedEagerTransfer *transfer, const guint8 pattern[8], GError **error)
{
  g_autoptr (GschedJob) job =
      gsched_extent_fill (transfer->target, pattern, transfer->gate, transfer->settings.priority, error);

  return give_ticket (transfer, job, 0);
}

guint64
gsched_eager_transfer_download (GschedEagerTransfer *transfer, GschedStorage **snapshot, GError **error)
{
  g_autoptr (GschedJob) job =
      gsched_extent_read (transfer->source, transfer->gate, transfer->settings.priority, snapshot, error);

  return give_ticket (transfer, job, transfer->source.size);
}
