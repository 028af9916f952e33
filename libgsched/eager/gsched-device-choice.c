/* Chooses a device and a stream for a call by its estimated finish time: O(devices × arguments²), with few arguments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-dispatch.h"

#include "run/memory/gsched-import.h"

/* One launch in this many is measured, and reads the history again. */
#define MEASURE_EVERY 32
/* Beside this, measuring costs nothing. It also soon corrects a first time that held a driver's lazy compilation. */
#define ALWAYS_MEASURED_US 500
/* Looking at a stream reads memory that a worker writes, so only the next few in turn are compared. */
#define COMPARED_STREAMS 3

static gboolean
check_unit (const GschedCall *call, const GschedDeviceState *unit, GError **error)
{
  GschedPreparedKernel *form = call->form;
  const GschedVariant *variant = &form->variant;
  const GschedLimits *limits = unit->adapter != NULL ? &unit->adapter->limits : NULL;

  if (!gsched_propagate_copy (error, unit->failure))
    return FALSE;
  if (!(form->checked & GSCHED_BIT (unit->index)) && !gsched_variant_check (variant, limits, error))
    return FALSE;
  form->checked |= GSCHED_BIT (unit->index);
  if (limits == NULL)
    return TRUE;

  for (guint32 i = 0; i < call->n_args; i++)
    if (!gsched_binding_check_range (&variant->kernel->bindings->data[i], call->args[i].extent.offset,
                                     call->args[i].extent.size, limits, error))
      return FALSE;
  return gsched_footprint_check_size (&variant->footprint, call->size, limits, error);
}

static gboolean
is_named (const GschedDeviceState *unit, const char *device)
{
  return unit->is_allowed &&
         (device == NULL || g_str_equal (device, unit->id) || (unit->adapter != NULL && g_str_equal (device, "gpu")));
}

static void
explain (GschedEngine *engine, const GschedCall *call, const char *device, GError **error)
{
  g_autofree char *reasons = gsched_device_list_explain_gpus (engine->devices);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint index = 0; index < engine->devices->count; index++)
    {
      g_autoptr (GError) cause = NULL;

      if (is_named (gsched_engine_get_device (engine, index), device) &&
          !check_unit (call, gsched_engine_get_device (engine, index), &cause) && cause != NULL)
        g_string_append_printf (text, ". On %s: %s", gsched_engine_get_device (engine, index)->id, cause->message);
    }
  if (text->len > 0)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, "No device can run it%s%s", text->str, reasons);
  else
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, "There is no device “%s” to use%s",
                 device != NULL ? device : "gpu", reasons);
}

guint32
gsched_call_find_devices (GschedEngine *engine, const GschedCall *call, const char *device, GError **error)
{
  gboolean is_for_cpu = g_strcmp0 (device, "cpu") == 0;
  guint32 units = 0;

  if (call->form == NULL)
    return device == NULL || is_for_cpu ? GSCHED_BIT (GSCHED_HOST)
                                        : gsched_fail (error, UNSUPPORTED, "A callback runs on the host");
  if (!is_for_cpu && (device != NULL || call->form->variant.kernel->shader != NULL) &&
      !gsched_device_list_require_gpus (engine->devices, error))
    return 0;

  for (guint index = 0, count = engine->devices->count; index < count; index++)
    if (is_named (gsched_engine_get_device (engine, index), device) &&
        check_unit (call, gsched_engine_get_device (engine, index), NULL))
      units |= GSCHED_BIT (index);
  if (units == 0)
    explain (engine, call, device, error);
  return units;
}

static gboolean
is_repeated (const GschedCall *call, guint32 index)
{
  for (guint32 i = 0; i < index; i++)
    if (call->args[i].extent.storage == call->args[index].extent.storage)
      return TRUE;
  return FALSE;
}

/* How long the storage takes to reach the unit, or a negative time if it is there. */
static double
estimate_arrival (const GschedStorage *storage, const GschedDeviceState *unit)
{
  const GschedMachineModel *model;
  double best_us = storage->replicas != NULL ? G_MAXDOUBLE : 0;

  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    if (gsched_replica_is_reachable (replica, unit))
      return -1;

  model = gsched_memory_manager_get_model_locked (storage->memory);
  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      guint from = gsched_pool_is_own (replica->pool->index) ? replica->pool->device->index : GSCHED_HOST;

      /* Between pools that the host reaches, the host copies. */
      best_us =
          MIN (best_us, MAX (gsched_machine_model_link_us (model, from, unit->index, storage->size),
                             gsched_bytes_us (2 * storage->size, model->devices[GSCHED_HOST].bytes_per_us) *
                                 gsched_pool_is_mapped (gsched_memory_manager_get_own_pool (storage->memory, unit))));
    }
  return best_us;
}

typedef struct
{
  guint64 bytes; /* of all its storages */
  guint64 missing_bytes;
  double ready_us;
} Needs;

static Needs
find_needs (const GschedCall *call, const GschedDeviceState *unit, double now_us)
{
  Needs needs = { .ready_us = now_us };
  double moving_us = 0;

  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedStorage *storage = call->args[i].extent.storage;
      double arrival_us;

      if (call->args[i].extent.size == 0 || is_repeated (call, i))
        continue;
      arrival_us = estimate_arrival (storage, unit);
      needs.bytes += storage->size;
      needs.missing_bytes += arrival_us >= 0 ? storage->size : 0;
      moving_us += MAX (arrival_us, 0);
      if (storage->written_us > now_us && storage->pending_writes->count > 0)
        needs.ready_us = MAX (needs.ready_us, storage->written_us);
    }
  needs.ready_us += moving_us;
  return needs;
}

static gboolean
is_idle (const GschedForecast *forecast)
{
  return forecast->last == NULL || gsched_job_has_ended (forecast->last);
}

static guint64
hash_call (const GschedCall *call)
{
  guint64 key = GSCHED_FIRST_COST_KEY;

  for (guint32 i = 0; i < call->n_args; i++)
    key = gsched_hash_mix (key, call->args[i].extent.size);
  return gsched_variant_hash (&call->form->variant, key, call->size);
}

static void
estimate_cost (const GschedCall *call, guint64 key, GschedOption *option)
{
  const GschedDeviceState *unit = option->unit;
  GschedEstimate *estimate = &call->form->estimates[unit->index];
  guint64 bytes = call->form->variant.kernel->work_bytes;

  option->is_worth_measuring =
      estimate->key != key || ++estimate->n_uses == MEASURE_EVERY || estimate->cost_us > ALWAYS_MEASURED_US;
  option->is_guess =
      option->is_worth_measuring && !gsched_cost_history_lookup (&option->unit->history, key, &estimate->cost_us);
  if (option->is_worth_measuring)
    *estimate = (GschedEstimate){ option->is_guess ? 0 : key, estimate->cost_us };
  option->cost_us = estimate->cost_us;
  if (!option->is_guess)
    return;

  for (guint32 i = 0; i < call->n_args; i++)
    bytes += call->args[i].extent.size * (guint64) __builtin_popcount (call->args[i].access);
  option->cost_us = (float) (unit->speed.launch_us + gsched_bytes_us (bytes, unit->speed.bytes_per_us));
}

/* A software GPU comes after all others, since it takes the cores that the CPU would use. */
static gboolean
is_better (const GschedOption *a, const GschedOption *b)
{
  gboolean a_is_software = a->unit->adapter != NULL && a->unit->adapter->type == GSCHED_ADAPTER_SOFTWARE;
  gboolean b_is_software = b->unit->adapter != NULL && b->unit->adapter->type == GSCHED_ADAPTER_SOFTWARE;

  return a_is_software != b_is_software ? b_is_software : a->end_us < b->end_us;
}

static void
insert (GschedRanking *ranking, const GschedOption *option)
{
  guint place = ranking->count++;

  for (; place > 0 && is_better (option, &ranking->options[place - 1]); place--)
    ranking->options[place] = ranking->options[place - 1];
  ranking->options[place] = *option;
}

gboolean
gsched_call_rank (
    GschedTracker *ledger, const GschedCall *call, guint32 units, double now_us, GschedRanking *ranking, GError **error)
{
  const GschedPool *largest = NULL;
  Needs needs = { 0 };

  ranking->count = 0;
  ranking->key = call->form != NULL ? hash_call (call) : 0;
  for (; units != 0; units &= units - 1)
    {
      GschedDeviceState *unit = gsched_engine_get_device (ledger->engine, GSCHED_LOWEST_BIT (units));
      const GschedForecast *forecast = &ledger->forecasts[unit->index];
      const GschedPool *pool = gsched_memory_manager_get_own_pool (ledger->engine->memory, unit);
      guint64 budget = pool->budget, wanted;
      GschedOption option = { unit };

      needs = find_needs (call, unit, now_us);
      if (largest == NULL || budget > largest->budget)
        largest = pool;
      if (needs.bytes > budget && needs.missing_bytes > 0)
        continue;

      if (call->form != NULL)
        estimate_cost (call, ranking->key, &option);
      wanted = pool->committed + needs.missing_bytes;
      option.end_us = MAX (needs.ready_us, is_idle (forecast) ? now_us + unit->speed.submit_us : forecast->free_us) +
                      option.cost_us;
      if (needs.missing_bytes > 0 && wanted > budget)
        option.end_us += gsched_bytes_us (wanted - budget, unit->speed.download_bytes_per_us);
      insert (ranking, &option);
    }

  return ranking->count > 0 || largest == NULL ||
         gsched_fail (error, NO_MEMORY,
                      "Its arguments need %" G_GUINT64_FORMAT
                      " bytes at once, and the most that a device has for them is %" G_GUINT64_FORMAT " on %s",
                      needs.bytes, (guint64) largest->budget, largest->device->id);
}

static GschedStreamSlot *
find_chain (const GschedTracker *ledger, const GschedForecast *forecast, const GschedJob *job)
{
  for (guint32 i = gsched_job_count_predecessors (job); i-- > 0;)
    {
      const GschedJob *earlier = gsched_job_get_predecessor (job, i);

      if (earlier->stream_index < ledger->n_streams && forecast->streams[earlier->stream_index].last == earlier)
        return &forecast->streams[earlier->stream_index];
    }
  return NULL;
}

/* Of the next few in turn, an idle one, or else the one that is expected to be free first. */
static GschedStreamSlot *
find_free (const GschedTracker *ledger, const GschedForecast *forecast)
{
  GschedStreamSlot *best = NULL;

  for (guint i = 1; i <= COMPARED_STREAMS; i++)
    {
      GschedStreamSlot *slot = &forecast->streams[(forecast->cursor + i) % ledger->n_streams];

      if (slot->last == NULL || gsched_job_has_ended (slot->last))
        return slot;
      if (best == NULL || slot->free_us < best->free_us)
        best = slot;
    }
  return best;
}

void
gsched_tracker_assign_stream (GschedTracker *ledger, GschedJob *job, double now_us, const GschedOption *option)
{
  GschedForecast *forecast = &ledger->forecasts[option->unit->index];
  double n_parallel = option->unit->adapter == NULL ? MIN (ledger->n_streams, ledger->n_workers) : 1;
  GschedStreamSlot *slot;

  if (forecast->streams == NULL)
    forecast->streams = g_new0 (GschedStreamSlot, ledger->n_streams);
  slot = find_chain (ledger, forecast, job);
  if (slot == NULL)
    {
      slot = find_free (ledger, forecast);
      forecast->cursor = slot - forecast->streams;
    }

  forecast->free_us = (is_idle (forecast) ? now_us : MAX (now_us, forecast->free_us)) + option->cost_us / n_parallel;
  slot->free_us = MAX (option->end_us,
                       slot->last != NULL && !gsched_job_has_ended (slot->last) ? slot->free_us + option->cost_us : 0);
  g_clear_pointer (&slot->last, gsched_job_unref);
  forecast->last = slot->last = gsched_job_ref (job);
  job->stream = &slot->stream;
  job->stream_index = slot - forecast->streams;

  slot = &forecast->streams[(forecast->cursor + 1) % ledger->n_streams];
  if (slot->last != NULL)
    gsched_prefetch (&slot->last->references);
}
