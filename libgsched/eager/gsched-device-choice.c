/* Ranks the devices for a call by its estimated end: O(devices × arguments²), with few arguments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-device-choice.h"

#include "eager/gsched-call-images.h"
#include "graph/gsched-node-def.h"
#include "run/memory/gsched-bounce.h"
#include "run/memory/gsched-import.h"

/* One launch in this many is measured, and reads the history again. */
#define MEASURE_EVERY 32
/* Beside this, measuring costs nothing. It also soon corrects a first time that held a driver's lazy compilation. */
#define ALWAYS_MEASURED_US 500

static gboolean
check_arg (const GschedCallArg *arg, const GschedBinding *binding, const GschedLimits *limits, GError **error)
{
  if (G_LIKELY (!arg->is_image))
    return gsched_binding_check_range (binding, arg->extent.offset, arg->extent.size, limits, error);

  if (!gsched_binding_check_image (binding, &arg->image, limits, error) ||
      !gsched_extent_check_image (&arg->extent, error))
    return gsched_fail_in (error, "Binding “%s”: ", binding->name);
  return TRUE;
}

static gboolean
check_device (const GschedCall *call, const GschedDeviceState *device, GError **error)
{
  GschedPreparedKernel *prepared = call->kernel;
  const GschedVariant *variant = &prepared->variant;
  const GschedLimits *limits = device->adapter != NULL ? &device->adapter->limits : NULL;

  if (!gsched_propagate_copy (error, device->failure))
    return FALSE;

  /* What depends on the kernel alone is checked once. */
  if (!(prepared->capable_devices & GSCHED_BIT (device->index)))
    {
      if (!gsched_variant_check (variant, limits, error))
        return FALSE;
      prepared->capable_devices |= GSCHED_BIT (device->index);
    }
  if (limits == NULL)
    return TRUE;

  for (guint32 i = 0; i < variant->bindings->len; i++)
    if (!check_arg (&call->args[i], &variant->bindings->data[i], limits, error))
      return FALSE;
  return gsched_shader_check_size (variant->shader, &variant->footprint, call->size, limits, error);
}

static gboolean
is_named (const GschedDeviceState *device, const char *name)
{
  if (!device->is_allowed)
    return FALSE;
  if (name == NULL || g_str_equal (name, device->id))
    return TRUE;
  return device->adapter != NULL && g_str_equal (name, "gpu");
}

static void
explain_no_device (const GschedCall *call, GschedEngine *engine, const char *name, GError **error)
{
  g_autofree char *gpu_reasons = gsched_device_list_explain_gpus (engine->devices);
  g_autoptr (GString) causes = g_string_new (NULL);

  for (guint index = 0; index < engine->devices->count; index++)
    {
      const GschedDeviceState *device = gsched_engine_get_device (engine, index);
      g_autoptr (GError) cause = NULL;

      if (is_named (device, name))
        check_device (call, device, &cause);
      if (cause != NULL)
        g_string_append_printf (causes, ". On %s: %s", device->id, cause->message);
    }

  if (causes->len > 0)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, _ ("No device can run it%s%s"), causes->str,
                 gpu_reasons);
  else
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("There is no device “%s” to use%s"),
                 name != NULL ? name : "gpu", gpu_reasons);
}

guint32
gsched_call_find_devices (const GschedCall *call, GschedEngine *engine, const char *name, GError **error)
{
  gboolean names_gpu = name != NULL && !g_str_equal (name, "cpu");
  gboolean may_use_gpu;
  guint32 devices = 0;

  if (call->kernel == NULL && names_gpu)
    return gsched_fail (error, UNSUPPORTED, "A callback runs on the host");
  if (call->kernel == NULL)
    return GSCHED_BIT (GSCHED_HOST);
  if (name == NULL && gsched_kernel_def_needs_host (call->kernel->variant.kernel))
    return GSCHED_BIT (GSCHED_HOST);

  /* Listing the GPUs wakes them, so work for the CPU does not. */
  may_use_gpu = names_gpu || (name == NULL && call->kernel->variant.kernel->shader != NULL);
  if (may_use_gpu && !gsched_device_list_require_gpus (engine->devices, error))
    return 0;

  for (guint index = 0, count = engine->devices->count; index < count; index++)
    {
      const GschedDeviceState *device = gsched_engine_get_device (engine, index);

      if (is_named (device, name) && check_device (call, device, NULL))
        devices |= GSCHED_BIT (index);
    }
  if (devices == 0)
    explain_no_device (call, engine, name, error);
  return devices;
}

/* Whether an earlier argument needs the same replica on that device. */
static gboolean
repeats_earlier_replica (const GschedCall *call, guint32 index, const GschedDeviceState *device)
{
  const GschedCallArg *arg = &call->args[index];

  for (const GschedCallArg *earlier = call->args; earlier < arg; earlier++)
    if (earlier->extent.storage == arg->extent.storage && earlier->extent.size > 0 &&
        (device->index == GSCHED_HOST || gsched_call_args_share_layout (earlier, arg)))
      return TRUE;
  return FALSE;
}

/* The replica that the device can use as it is, or NULL. */
static const GschedReplica *
find_resident (const GschedStorage *storage, const GschedDeviceState *device, const GschedImageType *image)
{
  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    if (gsched_replica_is_reachable (replica, device) && gsched_replica_has_layout (replica, image))
      return replica;
  return NULL;
}

/* What a new replica would take. Until the device is open and can tell, an image counts as the least that it could. */
static guint64
count_memory (const GschedStorage *storage, const GschedDeviceState *device, const GschedImageType *image)
{
  GschedBackend *backend = device->backend;
  GschedImageMemory memory;

  if (image != NULL && backend != NULL && backend->klass->measure_image (backend, image, &memory, NULL))
    return memory.bytes;
  return storage->size;
}

/* How long the storage takes to reach the device from its nearest replica, with the conversions at either end. With
 * no replica there is nothing to copy. */
static double
estimate_transfer_us (const GschedStorage *storage, const GschedDeviceState *device, const GschedImageType *image)
{
  const GschedMachineModel *model;
  double best_us = G_MAXDOUBLE;

  if (storage->replicas == NULL)
    return 0;

  model = gsched_memory_manager_get_model_locked (storage->memory);
  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      double time_us = 0;

      if (gsched_replica_is_image (replica))
        time_us += gsched_cost_conversion_us (model, replica->pool->device->index, storage->size);
      if (!gsched_replica_is_reachable (replica, device))
        time_us += gsched_cost_transfer_us (model, replica->pool->index, device->index, storage->size);
      best_us = MIN (best_us, time_us);
    }
  if (image != NULL)
    best_us += gsched_cost_conversion_us (model, device->index, storage->size);
  return best_us;
}

/* What it takes to have a call's arguments on one device. Storages move whole. */
typedef struct
{
  guint64 bytes;         /* of all their storages */
  guint64 missing_bytes; /* of those that are not there */
  double ready_us;       /* when all are written and there */
} Arguments;

static Arguments
estimate_arguments (const GschedCall *call, const GschedDeviceState *device, double now_us)
{
  Arguments args = { .ready_us = now_us };
  double transfer_us = 0;

  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedStorage *storage = call->args[i].extent.storage;
      const GschedImageType *image = gsched_call_arg_get_image (&call->args[i], device->index);
      const GschedReplica *resident;
      guint64 bytes;

      if (call->args[i].extent.size == 0 || repeats_earlier_replica (call, i, device))
        continue;

      resident = find_resident (storage, device, image);
      bytes = resident != NULL ? resident->resource.memory_bytes : count_memory (storage, device, image);
      args.bytes += bytes;
      if (resident == NULL)
        {
          args.missing_bytes += bytes;
          transfer_us += estimate_transfer_us (storage, device, image);
        }
      if (storage->written_us > now_us && storage->pending_writes->count > 0)
        args.ready_us = MAX (args.ready_us, storage->written_us);
    }
  args.ready_us += transfer_us;
  return args;
}

/* A count that the size comes from is one more argument, so the times of such launches stay apart from full ones. */
static guint64
make_cost_key (const GschedCall *call)
{
  guint64 key = gsched_cost_key_new (GSCHED_NODE_KERNEL);

  for (guint32 i = 0; i < call->n_args; i++)
    key = gsched_cost_key_add_argument (key, call->args[i].extent.size);
  return gsched_cost_key_add_kernel (key, &call->kernel->variant, call->size);
}

static float
guess_cost_us (const GschedCall *call, const GschedDeviceState *device)
{
  guint64 traffic = call->kernel->variant.kernel->work_bytes;

  for (guint32 i = 0; i < call->n_args; i++)
    traffic += gsched_cost_traffic (call->args[i].extent.size, call->args[i].access);
  return (float) gsched_cost_command_us (&device->speed, traffic);
}

/* Sets the candidate's cost: the kernel's cached one, or else the history's, or else a guess. */
static void
estimate_cost (const GschedCall *call, guint64 key, GschedCandidate *candidate)
{
  GschedCachedCost *cached = &call->kernel->costs[candidate->device->index];

  cached->n_launches++;
  if (cached->key == key && cached->n_launches < MEASURE_EVERY && cached->cost_us <= ALWAYS_MEASURED_US)
    {
      candidate->cost_us = cached->cost_us;
      return;
    }

  candidate->is_worth_measuring = TRUE;
  if (gsched_cost_history_lookup (&candidate->device->history, key, &candidate->cost_us))
    {
      *cached = (GschedCachedCost){ .key = key, .cost_us = candidate->cost_us };
      return;
    }

  *cached = (GschedCachedCost){ 0 };
  candidate->is_guess = TRUE;
  candidate->cost_us = guess_cost_us (call, candidate->device);
}

/* When the call could start: once its arguments are there, the device is free, and its pool has made room. */
static double
estimate_start_us (const GschedPool *pool, const GschedDeviceLoad *load, const Arguments *args, double now_us)
{
  double free_us = gsched_device_load_is_idle (load) ? now_us + pool->device->speed.submit_us : load->free_us;
  double start_us = MAX (args->ready_us, free_us);

  if (args->missing_bytes > 0)
    start_us += gsched_cost_eviction_us (gsched_memory_manager_get_model_locked (pool->memory), pool->device->index,
                                         args->missing_bytes, gsched_pool_count_free_bytes (pool));
  return start_us;
}

/* A software GPU comes after all others, since it takes the cores that the CPU would use. */
static gboolean
is_better (const GschedCandidate *a, const GschedCandidate *b)
{
  gboolean a_is_software = gsched_device_state_is_software (a->device);
  gboolean b_is_software = gsched_device_state_is_software (b->device);

  if (a_is_software != b_is_software)
    return b_is_software;
  return a->end_us < b->end_us;
}

static void
insert_sorted (GschedRanking *ranking, const GschedCandidate *candidate)
{
  guint index = ranking->count++;

  for (; index > 0 && is_better (candidate, &ranking->candidates[index - 1]); index--)
    ranking->candidates[index] = ranking->candidates[index - 1];
  ranking->candidates[index] = *candidate;
}

gboolean
gsched_call_rank_devices_locked (const GschedCall *call,
                                 GschedEngine *engine,
                                 const GschedStreamSet *streams,
                                 guint32 devices,
                                 double now_us,
                                 GschedRanking *ranking,
                                 GError **error)
{
  const GschedPool *largest = NULL;
  Arguments args = { 0 };

  gsched_assert_locked (&engine->system->order_lock);
  gsched_assert (devices != 0);

  ranking->count = 0;
  ranking->cost_key = call->kernel != NULL ? make_cost_key (call) : 0;
  for (; devices != 0; devices &= devices - 1)
    {
      GschedDeviceState *device = gsched_engine_get_device (engine, GSCHED_LOWEST_BIT (devices));
      const GschedPool *pool = gsched_memory_manager_get_own_pool (engine->memory, device);
      guint64 budget = pool->budget;
      GschedCandidate candidate = { .device = device };

      if (largest == NULL || budget > largest->budget)
        largest = pool;

      /* Arguments that are all there may be used, even if the budget has shrunk below them. */
      args = estimate_arguments (call, device, now_us);
      if (args.bytes > budget && args.missing_bytes > 0)
        continue;

      if (call->kernel != NULL)
        estimate_cost (call, ranking->cost_key, &candidate);
      candidate.end_us = estimate_start_us (pool, &streams->devices[device->index], &args, now_us) + candidate.cost_us;
      insert_sorted (ranking, &candidate);
    }

  if (ranking->count > 0 || largest == NULL)
    return TRUE;
  return gsched_fail (error, NO_MEMORY,
                      "Its arguments need %" PRIu64
                      " bytes at once, and the most that a device has for them is %" PRIu64 " on %s",
                      args.bytes, (guint64) largest->budget, largest->device->id);
}
