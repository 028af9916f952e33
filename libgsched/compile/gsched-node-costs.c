/* Finds the devices that can run each node, and what it would cost on each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-node-costs.h"

#include "device/cpu/gsched-cpu.h"

typedef struct
{
  const GschedCompilation *compilation;
  const GschedMachineModel *model;
  GschedEngine *history; /* NULL for a described machine */
  GschedNode *node;
  const GschedNodeConstraints *wish;
  const GschedAction *action;
  const GschedUse *uses;
  guint64 free_bytes[GSCHED_MAX_DEVICES];
} Item;

static void
read_size (const Item *item, guint64 size[3])
{
  memcpy (size, (const guint8 *) g_bytes_get_data (item->compilation->params->data, NULL) + item->action->first_data,
          GSCHED_SIZE_BYTES);
}

static gboolean
check_shader (const Item *item, const GschedLimits *limits, GError **error)
{
  const GschedVariant *variant = item->wish->variant;
  const GschedShader *shader = variant->kernel->shader;
  guint64 size[3];

  read_size (item, size);
  if (!gsched_variant_check (variant, limits, error) ||
      !gsched_footprint_check_size (&variant->footprint, size, limits, error))
    return FALSE;
  for (guint32 i = 0; i < item->node->n_uses; i++)
    if (!gsched_binding_check_range (&shader->bindings.data[i], item->uses[i].offset, item->uses[i].size, limits,
                                     error))
      return gsched_fail_in (error, "%s “%s”: ", item->uses[i].offset > 0 ? "A view of" : "Tensor",
                             item->compilation->program->root_names.data[item->uses[i].root]);
  return TRUE;
}

static const GschedCostHint *
find_hint (const Item *item, guint device)
{
  for (guint32 i = 0; i < item->wish->n_hints; i++)
    {
      const GschedCostHint *hint = &item->compilation->cost_hints.data[item->wish->first_hint + i];

      if (hint->device == NULL || g_str_equal (hint->device, item->model->ids[device]))
        return hint;
    }
  return NULL;
}

static gboolean
check_device (const Item *item, guint device, GError **error)
{
  const GschedDeviceModel *model = &item->model->devices[device];

  if (item->wish->n_hints > 0 && find_hint (item, device) == NULL)
    return gsched_fail (error, INVALID, "Its costs leave this device out");
  if (item->wish->kind == GSCHED_NODE_CALLBACK)
    return device == GSCHED_HOST || gsched_fail (error, UNSUPPORTED, "A callback runs on the host");
  if (item->wish->kind != GSCHED_NODE_KERNEL)
    return TRUE;
  if (model->kind == GSCHED_DEVICE_KIND_GPU)
    return check_shader (item, &model->limits, error);
  return gsched_variant_check (item->wish->variant, NULL, error);
}

/* A callback needs no worker, so it runs even where the CPU is not among the allowed devices. */
static guint32
find_candidates (const Item *item, GError **error)
{
  gboolean is_callback = item->wish->kind == GSCHED_NODE_CALLBACK;
  guint32 usable = is_callback ? GSCHED_BIT (GSCHED_HOST) : 0;

  if (item->wish->pin != NULL && !(is_callback && g_str_equal (item->wish->pin, item->model->ids[GSCHED_HOST])))
    return gsched_machine_model_select (item->model, item->wish->pin, error);

  for (guint device = 0; device < item->model->n_devices; device++)
    if (item->model->devices[device].usable)
      usable |= GSCHED_BIT (device);
  if (usable == 0)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, "There is no device to use");
  return usable;
}

static gboolean
explain (const Item *item, guint32 candidates, GError **error)
{
  g_autoptr (GString) text = g_string_new ("No device can run it");

  for (; candidates != 0; candidates &= candidates - 1)
    {
      g_autoptr (GError) cause = NULL;

      check_device (item, GSCHED_LOWEST_BIT (candidates), &cause);
      g_assert (cause != NULL);
      g_string_append_printf (text, ". On %s: %s", item->model->ids[GSCHED_LOWEST_BIT (candidates)], cause->message);
    }
  return gsched_fail (error, UNSUPPORTED, "%s", text->str);
}

/* A measured kernel that has work for only a few of the device's cores leaves the rest to others. */
static guint8
count_concurrency (const Item *item, const GschedDeviceState *unit)
{
  const GschedRoutine *routine = item->action->routine;
  guint n_cores = unit->adapter != NULL ? unit->adapter->n_cores : gsched_cpu_get_n_workers (unit->backend);
  guint64 size[3], n_parts = 1;

  if (item->wish->kind != GSCHED_NODE_KERNEL)
    return 1;
  read_size (item, size);
  if (unit->adapter != NULL)
    for (guint axis = 0; axis < 3; axis++)
      n_parts *= gsched_divide_up (size[axis], item->wish->variant->footprint.workgroup[axis]);
  else if (gsched_routine_is_split (routine, size[0] * size[1] * size[2]))
    n_parts = size[0] * size[1] * size[2] / routine->grain;
  return CLAMP (n_cores / MAX (n_parts, 1), 1, G_MAXUINT8);
}

/* Returns whether the cost is a guess. A hint or a guess is for the whole device. */
static gboolean
estimate (const Item *item, guint device, float *cost_us, guint8 *concurrency)
{
  const GschedDeviceModel *model = &item->model->devices[device];
  const GschedCostHint *hint = find_hint (item, device);
  guint64 bytes = item->wish->variant != NULL ? item->wish->variant->kernel->work_bytes : 0;

  if (hint != NULL)
    {
      *cost_us = hint->cost_us;
      return FALSE;
    }
  if (item->history != NULL && item->action->cost_key != 0 &&
      gsched_cost_history_lookup (&gsched_engine_get_device (item->history, device)->history, item->action->cost_key,
                                  cost_us))
    {
      *concurrency = count_concurrency (item, gsched_engine_get_device (item->history, device));
      return FALSE;
    }

  for (guint32 i = 0; i < item->node->n_uses; i++)
    bytes += item->uses[i].size * (guint64) __builtin_popcount (item->uses[i].access);
  *cost_us = (float) (model->launch_us + gsched_bytes_us (bytes, model->bytes_per_us));
  return item->wish->kind == GSCHED_NODE_KERNEL;
}

/* A pool that other buffers fill must move some of them out first. */
static float
estimate_eviction (const Item *item, guint device)
{
  const GschedRoot *roots = item->compilation->program->problem.roots.data;
  guint64 bytes = 0;

  for (guint32 i = 0; i < item->node->n_uses; i++)
    bytes += (roots[item->uses[i].root].resident & GSCHED_BIT (device)) ? 0 : item->uses[i].size;
  if (bytes <= item->free_bytes[device])
    return 0;

  /* The whole of it counts, so that the plan cache sees the same question as long as the pool stays too full. */
  return (float) gsched_bytes_us (bytes, item->model->devices[device].sharing == GSCHED_SHARING_SHARED
                                             ? item->model->devices[GSCHED_HOST].bytes_per_us
                                             : item->model->links[device][GSCHED_HOST].bytes_per_us);
}

static void
find_free_bytes (Item *item)
{
  memset (item->free_bytes, 0xff, sizeof item->free_bytes);
  for (guint device = 1; item->history != NULL && device < item->model->n_devices; device++)
    {
      const GschedPool *pool = &item->history->memory->pools[gsched_own_pool (device)];
      guint64 budget = pool->budget;
      GSCHED_LOCKED (&item->history->system->order_lock);

      if (pool->committed > 0)
        item->free_bytes[device] = budget - MIN (budget, pool->committed);
    }
}

static gboolean
price (const Item *item, float *costs, guint8 *concurrency, guint32 *contested, GError **error)
{
  guint32 candidates = find_candidates (item, error), hardware = 0;

  item->node->devices = 0;
  item->node->guessed = FALSE;
  for (guint32 left = candidates; left != 0; left &= left - 1)
    {
      guint device = GSCHED_LOWEST_BIT (left);

      if (!check_device (item, device, NULL))
        continue;
      item->node->devices |= GSCHED_BIT (device);
      item->node->guessed |= estimate (item, device, &costs[device], &concurrency[device]);
      costs[device] += estimate_eviction (item, device);
      if (!item->model->devices[device].software)
        hardware |= GSCHED_BIT (device);
    }

  if (item->node->guessed && __builtin_popcount (hardware) > 1)
    *contested |= hardware;
  return candidates != 0 && (item->node->devices != 0 || explain (item, candidates, error));
}

static void
turn_to (Item *item, guint32 index)
{
  static const GschedUse no_use;
  GschedProgram *program = item->compilation->program;

  item->node = &program->problem.nodes.data[index];
  item->wish = &item->compilation->constraints.data[index];
  item->action = &program->actions.data[index];
  item->uses = item->node->n_uses > 0 ? &program->problem.uses.data[item->node->first_use] : &no_use;
}

char *
gsched_compilation_explain (const GschedCompilation *compilation, guint32 node, guint device)
{
  Item item = { compilation, compilation->model };
  g_autoptr (GError) cause = NULL;

  turn_to (&item, node);
  if (!(find_candidates (&item, NULL) & GSCHED_BIT (device)))
    return g_strdup_printf ("It is pinned to %s", item.wish->pin);
  if (item.action->n_parts > 0 && item.action->shader == NULL && item.model->devices[device].software)
    return g_strdup ("A software GPU is slower at operators than the CPU");
  return check_device (&item, device, &cause) ? NULL : g_strdup (cause->message);
}

gboolean
gsched_compilation_estimate_costs (GschedCompilation *compilation, guint32 *contested, GError **error)
{
  GschedProblem *problem = &compilation->program->problem;
  guint n_devices = compilation->model->n_devices;
  Item item = { compilation, compilation->model, compilation->is_described ? NULL : compilation->engine };

  find_free_bytes (&item);
  g_free (problem->costs.data);
  problem->costs.len = problem->costs.capacity = problem->nodes.len * n_devices;
  problem->costs.data = g_new0 (float, problem->costs.len + 1);
  g_free (problem->concurrency.data);
  problem->concurrency.len = problem->concurrency.capacity = problem->costs.len;
  problem->concurrency.data = memset (g_malloc (problem->costs.len + 1), 1, problem->costs.len);

  for (guint32 index = 0; index < problem->nodes.len; index++)
    {
      gsize first = (gsize) index * n_devices;

      turn_to (&item, index);
      if (!price (&item, &problem->costs.data[first], &problem->concurrency.data[first], contested, error))
        return gsched_blame_node (error, item.action->name);
    }
  return TRUE;
}
