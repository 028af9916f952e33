/* Lists and opens an engine's devices, and describes them to the planner.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu.h"
#include "run/gsched-feeder.h"

static gboolean
is_allowed (const GschedEngine *engine, const char *id)
{
  const char *const *devices = engine->options.devices;

  return devices == NULL || g_strv_contains (devices, id) ||
         (g_str_has_prefix (id, "gpu") && g_strv_contains (devices, "gpu"));
}

static gboolean
allows_gpus (const GschedEngine *engine)
{
  for (gsize i = 0; engine->options.devices != NULL && engine->options.devices[i] != NULL; i++)
    if (!g_str_equal (engine->options.devices[i], "cpu"))
      return TRUE;
  return engine->options.devices == NULL;
}

GschedUnit *
gsched_unit_new (GschedEngine *engine, const char *id, const GschedAdapter *adapter)
{
  GschedUnit *unit = g_new0 (GschedUnit, 1);

  unit->engine = engine;
  unit->index = engine->n_units;
  unit->adapter = adapter;
  unit->allowed = is_allowed (engine, id);
  g_strlcpy (unit->id, id, sizeof unit->id);
  unit->own = (GschedPool){ unit, gsched_own_pool (unit->index),
                            adapter != NULL ? GSCHED_MEMORY_KIND_DEVICE : GSCHED_MEMORY_KIND_HOST,
                            adapter != NULL ? MIN (adapter->memory_bytes, engine->options.memory_limit)
                                            : gsched_cpu_count_memory () };
  unit->staging =
      (GschedPool){ unit, gsched_staging_pool (unit->index), GSCHED_MEMORY_KIND_STAGING, gsched_cpu_count_memory () };
  gsched_unit_recall_speed (unit);

  engine->units[unit->index] = unit;
  engine->n_units++;
  gsched_engine_forget_model (engine);
  return unit;
}

void
gsched_unit_free (GschedUnit *unit)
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
  g_free (unit);
}

static void
add_gpus (GschedEngine *engine)
{
  guint copies = (engine->options.debug & GSCHED_DEBUG_TWIN) ? 2 : 1, number = 0;
  const GschedAdapter *adapter;

  for (guint index = 0; (adapter = gsched_vulkan_get_adapter (engine->vulkan, index)) != NULL; index++)
    {
      if (adapter->refusal != NULL)
        {
          g_ptr_array_add (engine->refusals, g_strdup_printf ("%s: %s", adapter->name, adapter->refusal));
          continue;
        }
      for (guint copy = 0; copy < copies && engine->n_units < GSCHED_MAX_DEVICES; copy++)
        {
          g_autofree char *id = g_strdup_printf ("gpu%u", number++);

          if (is_allowed (engine, id))
            gsched_unit_new (engine, id, adapter);
        }
    }
  if (gsched_vulkan_get_adapter (engine->vulkan, 0) == NULL)
    g_ptr_array_add (engine->refusals, g_strdup ("Vulkan lists no device"));
}

void
gsched_engine_list_gpus (GschedEngine *engine)
{
  if (atomic_load (&engine->is_listed) || !gsched_engine_check_process (engine, NULL))
    return;

  gsched_lock (&engine->listing_lock);
  if (!atomic_load (&engine->is_listed) && allows_gpus (engine))
    {
      engine->vulkan = gsched_vulkan_new (engine->options.debug, &engine->vulkan_error);
      if (engine->vulkan != NULL)
        add_gpus (engine);
      else
        g_ptr_array_add (engine->refusals, g_strdup (engine->vulkan_error->message));
    }
  atomic_store (&engine->is_listed, TRUE);
  gsched_unlock (&engine->listing_lock);
}

gboolean
gsched_engine_want_gpus (GschedEngine *engine, GError **error)
{
  gsched_engine_list_gpus (engine);
  return !g_error_matches (engine->vulkan_error, GSCHED_ERROR, GSCHED_ERROR_VALIDATION) ||
         gsched_propagate_copy (error, engine->vulkan_error);
}

char *
gsched_engine_explain_gpus (GschedEngine *engine)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; atomic_load (&engine->is_listed) && i < engine->refusals->len; i++)
    g_string_append_printf (text, ". %s", (const char *) engine->refusals->pdata[i]);
  for (guint index = 0; index < engine->n_units; index++)
    if (engine->units[index]->failure != NULL)
      g_string_append_printf (text, ". %s", engine->units[index]->failure->message);
  return g_string_free (text, FALSE);
}

gboolean
gsched_engine_check_devices (GschedEngine *engine, GError **error)
{
  const char *const *devices = engine->options.devices;

  if (devices != NULL && devices[0] == NULL)
    return gsched_fail (error, INVALID, "The list of allowed devices is empty");
  for (gsize i = 0; devices != NULL && devices[i] != NULL; i++)
    {
      gboolean found = g_str_equal (devices[i], "cpu") || g_str_equal (devices[i], "gpu");
      g_autofree char *reasons = NULL;

      if (!found)
        gsched_engine_list_gpus (engine);
      for (guint unit = 0; unit < engine->n_units; unit++)
        found |= g_str_equal (engine->units[unit]->id, devices[i]);
      if (found)
        continue;

      reasons = gsched_engine_explain_gpus (engine);
      return gsched_fail (error, NOT_FOUND, "There is no device “%s”; devices are called cpu, gpu0, gpu1 and so on%s",
                          devices[i], reasons);
    }
  return TRUE;
}

/* Any lock may be held here, so the model notices by itself that it is out of date. */
static void
note_failure (const GError *error, gpointer data)
{
  GschedUnit *unit = data;
  GError *failure = g_error_new (error->domain, error->code, "%s cannot be used: %s", unit->id, error->message),
         *none = NULL;

  if (!atomic_compare_exchange_strong (&unit->failure, &none, failure))
    g_error_free (failure);
  else if (unit->lost_notice != NULL)
    gsched_notice_post (unit->lost_notice);
}

static void
open_locked (GschedUnit *unit)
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
gsched_unit_open (GschedUnit *unit, GError **error)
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
describe_unit (GschedModel *model, const GschedUnit *unit)
{
  const GschedAdapter *adapter = unit->adapter;
  GschedDeviceModel *device =
      adapter != NULL ? gsched_model_add (model, unit->id, GSCHED_DEVICE_KIND_GPU) : &model->devices[GSCHED_HOST];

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
link_through_host (const GschedModel *model, guint from, guint to)
{
  const GschedLink *down = &model->links[from][GSCHED_HOST], *up = &model->links[GSCHED_HOST][to];
  const GschedDeviceModel *host = &model->devices[GSCHED_HOST];

  return (GschedLink){ down->latency_us + host->submit_us + up->latency_us,
                       1 / (gsched_bytes_us (1, down->bytes_per_us) + gsched_bytes_us (2, host->bytes_per_us) +
                            gsched_bytes_us (1, up->bytes_per_us)) };
}

const GschedModel *
gsched_engine_peek_model (GschedEngine *engine)
{
  guint n_units = engine->n_units;

  if (engine->model != NULL && engine->model->n_devices == n_units)
    return engine->model;

  g_clear_pointer (&engine->model, gsched_model_unref);
  engine->model = gsched_model_new ();
  for (guint unit = 0; unit < n_units; unit++)
    describe_unit (engine->model, engine->units[unit]);
  for (guint from = 1; from < n_units; from++)
    for (guint to = 1; to < n_units; to++)
      if (from != to)
        engine->model->links[from][to] = link_through_host (engine->model, from, to);
  return engine->model;
}

GschedModel *
gsched_engine_get_model (GschedEngine *engine)
{
  GSCHED_LOCKED (&engine->order_lock);

  for (guint unit = 0; engine->model != NULL && unit < engine->model->n_devices; unit++)
    if (engine->model->devices[unit].usable && engine->units[unit]->failure != NULL)
      g_clear_pointer (&engine->model, gsched_model_unref);
  return gsched_model_ref ((GschedModel *) gsched_engine_peek_model (engine));
}

void
gsched_engine_forget_model (GschedEngine *engine)
{
  GSCHED_LOCKED (&engine->order_lock);

  g_clear_pointer (&engine->model, gsched_model_unref);
}
