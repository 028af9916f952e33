/* Opens an engine's devices, and describes them to the planner.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu.h"
#include "run/queue/gsched-gpu-queue.h"

GschedDeviceState *
gsched_device_state_new (GschedEngine *engine, const char *id, const GschedAdapter *adapter, GschedDrmNode *node)
{
  GschedDeviceState *unit = g_new0 (GschedDeviceState, 1);

  unit->engine = engine;
  unit->index = engine->n_units;
  unit->adapter = adapter;
  unit->node = node != NULL ? gsched_shared_ref (node) : NULL;
  /* A GPU that is not allowed gets no unit. */
  unit->allowed = adapter != NULL || engine->options.devices == NULL || g_strv_contains (engine->options.devices, id);
  g_strlcpy (unit->id, id, sizeof unit->id);
  unit->own = (GschedPool){ unit, gsched_own_pool (unit->index),
                            adapter != NULL ? GSCHED_MEMORY_KIND_DEVICE : GSCHED_MEMORY_KIND_HOST,
                            adapter != NULL ? MIN (adapter->memory_bytes, engine->options.memory_limit)
                                            : gsched_cpu_count_memory () };
  unit->staging =
      (GschedPool){ unit, gsched_staging_pool (unit->index), GSCHED_MEMORY_KIND_STAGING, gsched_cpu_count_memory () };
  gsched_device_state_recall_speed (unit);

  engine->units[unit->index] = unit;
  engine->n_units++;
  gsched_engine_forget_model (engine);
  return unit;
}

void
gsched_device_state_free (GschedDeviceState *unit)
{
  g_clear_pointer (&unit->own.allocator, gsched_allocator_free);
  g_clear_pointer (&unit->staging.allocator, gsched_allocator_free);
  g_clear_pointer (&unit->feeder, gsched_feeder_free);
  if (unit->backend != NULL)
    unit->backend->klass->free (unit->backend);
  if (unit->failure != NULL)
    g_error_free (unit->failure);
  if (unit->lost_notice != NULL)
    gsched_notice_unref (unit->lost_notice);
  g_clear_pointer (&unit->node, gsched_drm_node_unref);
  g_free (unit);
}

/* Any lock may be held here, so the model notices by itself that it is out of date. */
static void
note_failure (const GError *error, gpointer data)
{
  GschedDeviceState *unit = data;
  GError *failure = g_error_new (error->domain, error->code, "%s cannot be used: %s", unit->id, error->message),
         *none = NULL;

  if (!atomic_compare_exchange_strong (&unit->failure, &none, failure))
    g_error_free (failure);
  else if (unit->lost_notice != NULL)
    gsched_notice_post (unit->lost_notice);
}

static void
open_locked (GschedDeviceState *unit)
{
  GschedEngine *engine = unit->engine;
  guint64 max_allocation = unit->adapter != NULL ? unit->adapter->limits.max_allocation : GSCHED_UNLIMITED;
  g_autoptr (GError) error = NULL;
  GschedBackend *backend;

  if (unit->adapter == NULL)
    backend = gsched_cpu_new (engine->options.n_workers, gsched_main_queue_post_call, engine->main_queue);
  else
    backend = gsched_vulkan_open (unit->adapter, note_failure, unit, &error);
  if (backend == NULL)
    {
      g_assert (error != NULL);
      note_failure (error, unit);
      return;
    }
  unit->own.allocator = gsched_allocator_new (backend, unit->own.kind, unit->own.budget, max_allocation);
  if (unit->adapter != NULL)
    {
      unit->staging.allocator =
          gsched_allocator_new (backend, unit->staging.kind, unit->staging.budget, max_allocation);
      unit->feeder = gsched_feeder_new (unit, backend);
    }
  unit->backend = backend;
}

gboolean
gsched_device_state_open (GschedDeviceState *unit, GError **error)
{
  if (!gsched_engine_check_process (unit->engine, error))
    return FALSE;
  if (unit->backend == NULL)
    {
      GSCHED_LOCKED (&unit->open_lock);

      if (unit->backend == NULL && unit->failure == NULL)
        open_locked (unit);
    }
  return gsched_propagate_copy (error, unit->failure);
}

static void
describe_unit (GschedMachineModel *model, const GschedDeviceState *unit)
{
  const GschedAdapter *adapter = unit->adapter;
  GschedDeviceModel *device = adapter != NULL ? gsched_machine_model_add (model, unit->id, GSCHED_DEVICE_KIND_GPU)
                                              : &model->devices[GSCHED_HOST];

  device->usable = unit->allowed && unit->failure == NULL;
  device->memory_bytes = unit->own.budget;
  device->launch_us = unit->speed.launch_us;
  device->barrier_us = unit->speed.barrier_us;
  device->submit_us = unit->speed.submit_us;
  device->bytes_per_us = unit->speed.bytes_per_us;
  device->limits.alignment = GSCHED_CPU_ALIGNMENT;
  if (adapter == NULL)
    return;

  model->names[unit->index] = g_strdup (adapter->name);
  device->sharing = adapter->shares_memory ? GSCHED_SHARING_SHARED : GSCHED_SHARING_STAGED;
  device->software = adapter->type == GSCHED_ADAPTER_SOFTWARE;
  device->coherence_bytes = adapter->coherence_bytes;
  device->limits = adapter->limits;
  if (adapter->shares_memory)
    return;

  model->links[GSCHED_HOST][unit->index] = (GschedLink){ unit->speed.submit_us, unit->speed.upload_bytes_per_us };
  model->links[unit->index][GSCHED_HOST] = (GschedLink){ unit->speed.submit_us, unit->speed.download_bytes_per_us };
}

/* Between two GPUs, bytes go down, through a copy on the host, and up. */
static GschedLink
link_through_host (const GschedMachineModel *model, guint from, guint to)
{
  const GschedLink *down = &model->links[from][GSCHED_HOST], *up = &model->links[GSCHED_HOST][to];
  const GschedDeviceModel *host = &model->devices[GSCHED_HOST];

  return (GschedLink){ down->latency_us + host->submit_us + up->latency_us,
                       1 / (gsched_bytes_us (1, down->bytes_per_us) + gsched_bytes_us (2, host->bytes_per_us) +
                            gsched_bytes_us (1, up->bytes_per_us)) };
}

const GschedMachineModel *
gsched_engine_peek_model (GschedEngine *engine)
{
  guint n_units = engine->n_units;

  if (engine->model != NULL && engine->model->n_devices == n_units)
    return engine->model;

  g_clear_pointer (&engine->model, gsched_machine_model_unref);
  engine->model = gsched_machine_model_new ();
  for (guint unit = 0; unit < n_units; unit++)
    describe_unit (engine->model, engine->units[unit]);
  for (guint from = 1; from < n_units; from++)
    for (guint to = 1; to < n_units; to++)
      if (from != to)
        engine->model->links[from][to] = link_through_host (engine->model, from, to);
  return engine->model;
}

GschedMachineModel *
gsched_engine_get_model (GschedEngine *engine)
{
  GSCHED_LOCKED (&engine->order_lock);

  for (guint unit = 0; engine->model != NULL && unit < engine->model->n_devices; unit++)
    if (engine->model->devices[unit].usable && engine->units[unit]->failure != NULL)
      g_clear_pointer (&engine->model, gsched_machine_model_unref);
  return gsched_machine_model_ref ((GschedMachineModel *) gsched_engine_peek_model (engine));
}

void
gsched_engine_forget_model (GschedEngine *engine)
{
  GSCHED_LOCKED (&engine->order_lock);

  g_clear_pointer (&engine->model, gsched_machine_model_unref);
}
