/* Finds the devices that can run each node, and what it would cost on each. A cost is the user's hint, or else a
 * measured time, or else a guess of the cost model (plan/gsched-cost-model.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-node-costs.h"

#include "compile/gsched-images.h"
#include "device/cpu/gsched-cpu.h"
#include "plan/gsched-cost-model.h"

/* All that a compilation knows of one node. */
typedef struct
{
  const GschedCompilation *compilation;
  const GschedMachineModel *model;
  GschedNode *node;
  const GschedNodeConstraints *constraints;
  const GschedAction *action;
  const GschedUse *uses;
  guint32 n_args;          /* the first of its uses */
  guint32 capable_devices; /* those that are known to suit its variant */
} NodeInfo;

typedef struct
{
  float cost_us;
  guint8 concurrency; /* how many such nodes the device runs side by side */
  gboolean is_guess;
} Estimate;

static NodeInfo
get_node_info (const GschedCompilation *compilation, guint32 index)
{
  static const GschedUse no_use;
  GschedProgram *program = compilation->program;
  GschedNode *node = &program->problem.nodes.data[index];

  gsched_assert (index < program->problem.nodes.len);

  return (NodeInfo){
    .compilation = compilation,
    .model = compilation->model,
    .node = node,
    .constraints = &compilation->constraints.data[index],
    .action = &program->actions.data[index],
    .uses = node->n_uses > 0 ? &program->problem.uses.data[node->first_use] : &no_use,
    .n_args = gsched_program_count_args (program, index),
  };
}

static void
read_kernel_size (const NodeInfo *info, guint64 size[3])
{
  const guint8 *data = g_bytes_get_data (info->compilation->params->data, NULL);

  memcpy (size, data + info->action->first_data, GSCHED_SIZE_BYTES);
}

static gboolean
check_use (const NodeInfo *info, guint32 index, guint device, GError **error)
{
  const GschedBinding *binding = &info->constraints->variant->bindings->data[index];
  const GschedIndices *images = &info->compilation->use_images;
  GschedUse use = info->uses[index];

  if (info->node->first_use + index < images->len)
    use.image = images->data[info->node->first_use + index];
  if (use.image != 0)
    return gsched_compilation_check_image (info->compilation, binding, &use, device, error);
  return gsched_binding_check_range (binding, use.offset, use.size, &info->model->devices[device].limits, error);
}

static gboolean
check_shader (const NodeInfo *info, guint device, GError **error)
{
  const GschedLimits *limits = &info->model->devices[device].limits;
  const GschedVariant *variant = info->constraints->variant;
  guint64 size[3];

  gsched_assert (variant != NULL);

  read_kernel_size (info, size);
  if (!(info->capable_devices & GSCHED_BIT (device)) && !gsched_variant_check (variant, limits, error))
    return FALSE;
  if (!gsched_shader_check_size (variant->shader, &variant->footprint, size, limits, error))
    return FALSE;

  for (guint32 i = 0; i < info->n_args; i++)
    {
      const GschedUse *use = &info->uses[i];

      if (!check_use (info, i, device, error))
        return gsched_fail_in (error, "%s “%s”: ", use->offset > 0 ? "A view of" : "Tensor",
                               info->compilation->program->root_names.data[use->root]);
    }
  return TRUE;
}

static const GschedCostHint *
find_hint (const NodeInfo *info, guint device)
{
  for (guint32 i = 0; i < info->constraints->n_hints; i++)
    {
      const GschedCostHint *hint = &info->compilation->cost_hints.data[info->constraints->first_hint + i];

      if (hint->device == NULL || g_str_equal (hint->device, info->model->ids[device]))
        return hint;
    }
  return NULL;
}

/* Whether the device can run the node. */
static gboolean
check_device (const NodeInfo *info, guint device, GError **error)
{
  const GschedNodeConstraints *constraints = info->constraints;
  const GschedDeviceModel *model = &info->model->devices[device];

  if (constraints->n_hints > 0 && find_hint (info, device) == NULL)
    return gsched_fail (error, INVALID, "Its costs leave this device out");
  if (constraints->kind == GSCHED_NODE_CALLBACK && device != GSCHED_HOST)
    return gsched_fail (error, UNSUPPORTED, "A callback runs on the host");
  if (constraints->kind != GSCHED_NODE_KERNEL)
    return TRUE;
  if (model->kind == GSCHED_DEVICE_KIND_GPU)
    return check_shader (info, device, error);
  return gsched_variant_check (constraints->variant, NULL, error);
}

/* The set of devices that the user lets the node run on, or none and an error. A callback needs no worker, so it may
 * run on the host even where the CPU is not usable. So may an operator's kernel that no GPU can run. */
static guint32
find_allowed_devices (const NodeInfo *info, GError **error)
{
  const char *pin = info->constraints->pin;
  gboolean is_callback = info->constraints->kind == GSCHED_NODE_CALLBACK;
  gboolean is_callback_on_host = is_callback && g_strcmp0 (pin, info->model->ids[GSCHED_HOST]) == 0;
  const GschedVariant *variant = info->constraints->variant;
  gboolean needs_host = is_callback || (variant != NULL && gsched_kernel_def_needs_host (variant->kernel));
  guint32 allowed = needs_host ? GSCHED_BIT (GSCHED_HOST) : 0;

  if (pin != NULL && !is_callback_on_host)
    return gsched_machine_model_select (info->model, pin, error);

  for (guint device = 0; device < info->model->n_devices; device++)
    if (info->model->devices[device].usable)
      allowed |= GSCHED_BIT (device);
  if (allowed == 0)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("There is no device to use"));
  return allowed;
}

static gboolean
fail_on_all_devices (const NodeInfo *info, guint32 devices, GError **error)
{
  g_autoptr (GString) text = g_string_new ("No device can run it");

  for (; devices != 0; devices &= devices - 1)
    {
      guint device = GSCHED_LOWEST_BIT (devices);
      g_autoptr (GError) cause = NULL;

      check_device (info, device, &cause);
      g_assert (cause != NULL);
      g_string_append_printf (text, ". On %s: %s", info->model->ids[device], cause->message);
    }
  return gsched_fail (error, UNSUPPORTED, "%s", text->str);
}

/* A measured kernel that has work for only a few of the device's cores leaves the rest to others. */
static guint8
count_concurrency (const NodeInfo *info, const GschedDeviceState *device)
{
  const GschedRoutine *routine = info->action->routine;
  guint n_cores = device->adapter != NULL ? device->adapter->n_cores : gsched_cpu_get_n_workers (device->backend);
  guint64 n_parts = 1;
  guint64 size[3];

  if (info->constraints->kind != GSCHED_NODE_KERNEL)
    return 1;

  read_kernel_size (info, size);
  if (device->adapter != NULL)
    {
      for (guint axis = 0; axis < 3; axis++)
        n_parts *= gsched_divide_up (size[axis], info->constraints->variant->footprint.workgroup[axis]);
    }
  else if (gsched_routine_is_split (routine, size[0] * size[1] * size[2]))
    {
      n_parts = size[0] * size[1] * size[2] / routine->grain;
    }
  return CLAMP (n_cores / MAX (n_parts, 1), 1, G_MAXUINT8);
}

static float
guess_cost_us (const NodeInfo *info, guint device)
{
  const GschedVariant *variant = info->constraints->variant;
  GschedSpeed speed = gsched_machine_model_get_speed (info->model, device);
  guint64 traffic = variant != NULL ? variant->kernel->work_bytes : 0;

  for (guint32 i = 0; i < info->node->n_uses; i++)
    traffic += gsched_cost_traffic (info->uses[i].size, info->uses[i].access);
  return (float) gsched_cost_command_us (&speed, traffic);
}

/* A hint or a guess is for the whole device. */
static Estimate
estimate_cost (const NodeInfo *info, guint device)
{
  const GschedCostHint *hint = find_hint (info, device);
  float measured_us;

  if (hint != NULL)
    return (Estimate){ .cost_us = hint->cost_us, .concurrency = 1 };

  /* Nothing has ever run on a machine that is only described. */
  if (!info->compilation->is_described && info->action->cost_key != 0)
    {
      GschedDeviceState *state = gsched_engine_get_device (info->compilation->engine, device);

      if (gsched_cost_history_lookup (&state->history, info->action->cost_key, &measured_us))
        return (Estimate){ .cost_us = measured_us, .concurrency = count_concurrency (info, state) };
    }

  /* The formula is good for a copy or a fill, but knows little of what a kernel does. */
  return (Estimate){
    .cost_us = guess_cost_us (info, device),
    .concurrency = 1,
    .is_guess = info->constraints->kind == GSCHED_NODE_KERNEL,
  };
}

/* The bytes of the node's arguments that are not on the device when a run starts. */
static guint64
count_missing_bytes (const NodeInfo *info, guint device)
{
  const GschedRoot *roots = info->compilation->program->problem.roots.data;
  guint64 bytes = 0;

  for (guint32 i = 0; i < info->node->n_uses; i++)
    if (!(roots[info->uses[i].root].resident & GSCHED_BIT (device)))
      bytes += info->uses[i].size;
  return bytes;
}

/* What a plan can have of the device's own pool without evicting other buffers. Where there are none that is no limit,
 * since the planner keeps to the budget by itself. */
static guint64
count_free_bytes (const GschedCompilation *compilation, guint device)
{
  const GschedPool *pool;

  if (compilation->is_described || device == GSCHED_HOST)
    return GSCHED_UNLIMITED;

  pool = &compilation->engine->memory->pools[gsched_own_pool (device)];
  GSCHED_LOCKED (&compilation->engine->system->order_lock);
  return pool->committed > 0 ? gsched_pool_count_free_bytes (pool) : GSCHED_UNLIMITED;
}

/* Sets the node's devices, and its @costs and @concurrency on each of them. */
static gboolean
estimate_node (const NodeInfo *info, const guint64 *free_bytes, float *costs, guint8 *concurrency, GError **error)
{
  guint32 allowed = find_allowed_devices (info, error);

  info->node->devices = 0;
  info->node->guessed = FALSE;
  if (allowed == 0)
    return FALSE;

  for (guint32 left = allowed; left != 0; left &= left - 1)
    {
      guint device = GSCHED_LOWEST_BIT (left);
      Estimate estimate;
      double eviction_us;

      if (!check_device (info, device, NULL))
        continue;

      estimate = estimate_cost (info, device);
      eviction_us =
          gsched_cost_eviction_us (info->model, device, count_missing_bytes (info, device), free_bytes[device]);
      costs[device] = estimate.cost_us + (float) eviction_us;
      concurrency[device] = estimate.concurrency;
      info->node->devices |= GSCHED_BIT (device);
      info->node->guessed |= estimate.is_guess;
    }

  if (info->node->devices == 0)
    return fail_on_all_devices (info, allowed, error);
  return TRUE;
}

/* The devices between which a guess would decide. Software GPUs do not count. */
static guint32
find_contested_devices (const NodeInfo *info)
{
  guint32 hardware = 0;

  if (!info->node->guessed)
    return 0;
  for (guint32 left = info->node->devices; left != 0; left &= left - 1)
    if (!info->model->devices[GSCHED_LOWEST_BIT (left)].software)
      hardware |= GSCHED_BIT (GSCHED_LOWEST_BIT (left));
  return __builtin_popcount (hardware) > 1 ? hardware : 0;
}

/* Whether a kernel that the CPU can run is better off there. Guesses favour a real GPU, which images are made for. */
static gboolean
prefers_cpu (const NodeInfo *info, const float *costs)
{
  for (guint32 left = info->node->devices; left != 0; left &= left - 1)
    {
      guint device = GSCHED_LOWEST_BIT (left);
      const GschedDeviceModel *model = &info->model->devices[device];

      if (model->kind != GSCHED_DEVICE_KIND_GPU)
        continue;
      if (info->node->guessed && !model->software)
        return FALSE;
      if (!info->node->guessed && costs[device] <= costs[GSCHED_HOST])
        return FALSE;
    }
  return TRUE;
}

/* A use has one layout in the planner's problem, and a C function takes plain bytes where its shader takes images. So a
 * kernel with images keeps either its GPUs or its CPUs. */
static void
choose_layout (const NodeInfo *info, const float *costs)
{
  GschedProblem *problem = &info->compilation->program->problem;
  gboolean has_images = FALSE;
  guint32 cpus = 0;

  for (guint32 i = 0; problem->images.len > 0 && i < info->node->n_uses; i++)
    has_images |= info->uses[i].image != 0;
  for (guint device = 0; has_images && device < info->model->n_devices; device++)
    if (info->model->devices[device].kind != GSCHED_DEVICE_KIND_GPU)
      cpus |= GSCHED_BIT (device) & info->node->devices;
  if (cpus == 0)
    return;

  if (!prefers_cpu (info, costs))
    {
      info->node->devices &= ~cpus;
      return;
    }
  info->node->devices = cpus;
  for (guint32 i = 0; i < info->node->n_uses; i++)
    problem->uses.data[info->node->first_use + i].image = 0;
}

static void
reset_costs (GschedProblem *problem, guint n_devices)
{
  guint32 count = problem->nodes.len * n_devices;

  g_free (problem->costs.data);
  problem->costs.len = problem->costs.capacity = count;
  problem->costs.data = g_new0 (float, count + 1);

  g_free (problem->concurrency.data);
  problem->concurrency.len = problem->concurrency.capacity = count;
  problem->concurrency.data = g_malloc (count + 1);
  memset (problem->concurrency.data, 1, count);
}

gboolean
gsched_compilation_estimate_costs (GschedCompilation *compilation, guint32 *contested, GError **error)
{
  GschedProblem *problem = &compilation->program->problem;
  guint n_devices = compilation->model->n_devices;
  guint64 free_bytes[GSCHED_MAX_DEVICES] = { 0 };

  for (guint device = 0; device < n_devices; device++)
    free_bytes[device] = count_free_bytes (compilation, device);
  reset_costs (problem, n_devices);
  gsched_compilation_measure_images (compilation);

  for (guint32 index = 0; index < problem->nodes.len; index++)
    {
      NodeInfo info = get_node_info (compilation, index);
      gsize first = (gsize) index * n_devices;

      /* Neighbours often share a variant. */
      if (index > 0 && info.constraints->variant == compilation->constraints.data[index - 1].variant)
        info.capable_devices = problem->nodes.data[index - 1].devices;
      if (!estimate_node (&info, free_bytes, &problem->costs.data[first], &problem->concurrency.data[first], error))
        return gsched_blame_node (error, info.action->name);
      choose_layout (&info, &problem->costs.data[first]);
      *contested |= find_contested_devices (&info);
    }
  return TRUE;
}

char *
gsched_compilation_explain (const GschedCompilation *compilation, guint32 node, guint device)
{
  NodeInfo info = get_node_info (compilation, node);
  gboolean is_operator_without_shader = info.action->n_parts > 0 && info.action->shader == NULL;
  gboolean is_refused = info.constraints->variant != NULL && info.constraints->variant->kernel->why_no_shader != NULL;
  g_autoptr (GError) cause = NULL;

  if (!(find_allowed_devices (&info, NULL) & GSCHED_BIT (device)))
    return g_strdup_printf ("It is pinned to %s", info.constraints->pin);
  if (is_operator_without_shader && !is_refused && info.model->devices[device].software)
    return g_strdup ("A software GPU is slower at operators than the CPU");
  if (!check_device (&info, device, &cause))
    return g_strdup (cause->message);
  return NULL;
}
