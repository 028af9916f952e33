/* Makes and opens devices, and notes when one is lost.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-device-state.h"

#include "device/cpu/gsched-cpu.h"
#include "run/queue/gsched-cpu-queue.h"
#include "run/queue/gsched-gpu-queue.h"

static GschedDeviceState *
device_new (GschedJobSystem *system, guint index, const char *id)
{
  GschedDeviceState *device = g_new0 (GschedDeviceState, 1);

  device->system = system;
  device->index = index;
  g_strlcpy (device->id, id, sizeof device->id);
  gsched_cost_history_init (&device->history);
  return device;
}

GschedDeviceState *
gsched_device_state_new_cpu (GschedJobSystem *system, guint n_workers, gboolean is_allowed)
{
  GschedDeviceState *device = device_new (system, GSCHED_HOST, "cpu");
  GschedBackend *backend = gsched_cpu_new (n_workers, gsched_main_queue_post_call, system->main_queue);

  device->is_allowed = is_allowed;
  device->n_workers = n_workers;
  device->is_calibrated = gsched_speed_load (&device->speed, NULL, n_workers);
  device->runner = gsched_cpu_queue_new (backend);
  device->backend = backend;
  return device;
}

GschedDeviceState *
gsched_device_state_new_gpu (
    GschedJobSystem *system, guint index, const char *id, const GschedAdapter *adapter, GschedDrmNode *node)
{
  GschedDeviceState *device = device_new (system, index, id);

  gsched_assert (index != GSCHED_HOST && adapter != NULL);

  device->adapter = adapter;
  if (node != NULL)
    device->node = gsched_refcounted_ref (node);
  device->is_allowed = TRUE;
  device->is_calibrated = gsched_speed_load (&device->speed, adapter, 0);
  return device;
}

void
gsched_device_state_free (GschedDeviceState *device)
{
  if (device->adapter != NULL)
    g_clear_pointer (&device->runner, gsched_gpu_queues_free);
  else
    g_free (device->runner);
  if (device->backend != NULL)
    device->backend->klass->free (device->backend);
  if (device->failure != NULL)
    g_error_free (device->failure);
  if (device->lost_notice != NULL)
    gsched_notice_unref (device->lost_notice);
  g_clear_pointer (&device->node, gsched_drm_node_unref);
  gsched_cost_history_clear (&device->history);
  g_free (device);
}

/* The backend calls this with any lock held. So it takes none, and the machine model notices the failure by itself. */
static void
note_failure (const GError *error, gpointer data)
{
  GschedDeviceState *device = data;
  GError *failure = g_error_new (error->domain, error->code, _ ("%s cannot be used: %s"), device->id, error->message);
  GError *none = NULL;

  if (!atomic_compare_exchange_strong (&device->failure, &none, failure))
    g_error_free (failure);
  else if (device->lost_notice != NULL)
    gsched_notice_post (device->lost_notice);
}

static void
open_gpu_locked (GschedDeviceState *device)
{
  g_autoptr (GError) error = NULL;
  GschedBackend *backend = gsched_vulkan_open (device->adapter, note_failure, device, &error);

  gsched_assert_locked (&device->open_lock);

  if (backend == NULL)
    {
      gsched_assert (error != NULL);
      note_failure (error, device);
      return;
    }

  device->runner = gsched_gpu_queues_new (device->system, device->index, device->adapter, backend);
  device->backend = backend;
}

gboolean
gsched_device_state_open (GschedDeviceState *device, GError **error)
{
  if (!gsched_job_system_check_process (device->system, error))
    return FALSE;

  if (device->backend == NULL)
    {
      GSCHED_LOCKED (&device->open_lock);

      if (device->backend == NULL && device->failure == NULL)
        open_gpu_locked (device);
    }
  return gsched_propagate_copy (error, device->failure);
}
