/* Finds what the kernels are for, and takes a graph through translation, fusion and constant folding.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-expansion.h"

#include "codegen/cpu/gsched-cpu-packing.h"
#include "codegen/gsched-enclosing.h"
#include "codegen/gsched-half.h"
#include "codegen/gsched-layouts.h"
#include "codegen/gsched-radix-sort.h"
#include "codegen/gsched-splitting.h"
#include "compile/gsched-translation.h"
#include "device/cpu/gsched-cpu.h"
#include "kernel/gsched-glsl.h"

gboolean
gsched_graph_has_operators (const GschedGraphDef *graph)
{
  GSCHED_EACH (node, &graph->nodes)
    if ((*node)->kind == GSCHED_NODE_OPERATOR)
      return TRUE;
  return FALSE;
}

/* Whether a pin or a cost names a device other than the CPU. */
static gboolean
node_asks_for_gpu (const GschedNodeDef *node)
{
  const char *pin = gsched_node_def_find_pin (node);

  GSCHED_EACH (cost, &node->costs)
    if (cost->device != NULL && !g_str_equal (cost->device, "cpu"))
      return TRUE;
  return pin != NULL && !g_str_equal (pin, "cpu");
}

/* Lowers @limits to what @other has too. Alignments do not count, since kernels suit any driver's. The number of cores
 * is the larger one, so that there is work for all of them. */
static void
meet_limits (GschedLimits *limits, GschedLimits other)
{
  limits->features &= other.features;
  limits->atomics &= other.atomics;
  limits->n_cores = MAX (limits->n_cores, other.n_cores);
  for (guint index = 0; index < GSCHED_N_LIMITS; index++)
    *gsched_limit_at (limits, index) = MIN (*gsched_limit_at (limits, index), *gsched_limit_at (&other, index));
}

static gboolean
runs_generated_shaders (const GschedDeviceModel *device)
{
  return device->usable && device->kind == GSCHED_DEVICE_KIND_GPU && gsched_glsl_has_compiler ();
}

/* Returns the index of the best GPU that kernels are made for, or GSCHED_HOST. */
static guint
describe_gpus (GschedExpansion *expansion, const GschedMachineModel *model, gboolean asks_for_gpu)
{
  GschedTarget *target = &expansion->target;
  guint best = GSCHED_HOST;

  for (guint index = 0; index < model->n_devices; index++)
    {
      const GschedDeviceModel *device = &model->devices[index];

      if (runs_generated_shaders (device) && !device->software)
        target->has_gpu = TRUE;
    }

  /* A software GPU is slower at every operator than the cores that it runs on. */
  expansion->prefers_cpu = model->devices[GSCHED_HOST].usable && !target->has_gpu;

  for (guint index = 0; index < model->n_devices; index++)
    {
      const GschedDeviceModel *device = &model->devices[index];
      gboolean is_passed_over = device->software && !asks_for_gpu && (target->has_gpu || expansion->prefers_cpu);

      if (!runs_generated_shaders (device) || is_passed_over)
        continue;
      target->has_software_gpu |= device->software;
      if (best == GSCHED_HOST)
        {
          best = index;
          target->has_few_registers = !device->software && gsched_gpu_has_few_registers (&device->limits);
        }
      meet_limits (&target->limits, device->limits);
      expansion->alignment = MAX (expansion->alignment, device->limits.alignment);
    }
  return best;
}

/* Whether the operator's pin or its costs name a GPU whose matrices are not @shape. */
static gboolean
names_other_matrices (const GschedNodeDef *node, const GschedMachineModel *model, const GschedMatrixShape *shape)
{
  for (guint index = GSCHED_HOST + 1; index < model->n_devices; index++)
    {
      gboolean is_named = g_strcmp0 (gsched_node_def_find_pin (node), model->ids[index]) == 0;

      GSCHED_EACH (cost, &node->costs)
        is_named |= g_strcmp0 (cost->device, model->ids[index]) == 0;
      if (is_named && !gsched_matrix_shape_equal (&model->devices[index].limits.matrix, shape))
        return TRUE;
    }
  return FALSE;
}

/* A shader with matrices runs only where they have its shape. They are worth more than a laptop's second GPU, so the
 * @best one keeps its own unless the graph names another. */
static GschedMatrixShape
choose_matrices (const GschedGraphDef *graph, const GschedMachineModel *model, guint best)
{
  const GschedMatrixShape *shape = &model->devices[best].limits.matrix;

  GSCHED_EACH (node, &graph->nodes)
    if ((*node)->kind == GSCHED_NODE_OPERATOR && names_other_matrices (*node, model, shape))
      return (GschedMatrixShape){ 0 };
  return *shape;
}

static gboolean
find_target (GschedExpansion *expansion, const GschedExpansionRequest *request, GError **error)
{
  GschedEngine *engine = request->engine;
  GschedTarget *target = &expansion->target;
  g_autoptr (GschedMachineModel) model = NULL;
  gboolean may_use_gpu = FALSE;
  gboolean asks_for_gpu = FALSE;
  guint best_gpu;

  GSCHED_EACH (node, &request->graph->nodes)
    if ((*node)->kind == GSCHED_NODE_OPERATOR)
      {
        may_use_gpu |= g_strcmp0 (gsched_node_def_find_pin (*node), "cpu") != 0;
        asks_for_gpu |= node_asks_for_gpu (*node);
      }

  if (request->described != NULL)
    model = gsched_machine_model_ref (request->described);
  else if (may_use_gpu && !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;
  else
    model = gsched_memory_manager_get_model (engine->memory);

  gsched_limits_init (&target->limits);
  best_gpu = describe_gpus (expansion, model, asks_for_gpu);
  if (best_gpu != GSCHED_HOST)
    target->limits.matrix = choose_matrices (request->graph, model, best_gpu);
  if (best_gpu != GSCHED_HOST && request->described == NULL)
    {
      target->choices = &engine->choices[best_gpu];
      target->trial = request->trial;
      gsched_choices_load (target->choices, gsched_engine_get_device (engine, best_gpu)->adapter->identity,
                           request->trial != NULL);
    }
  target->n_workers = gsched_cpu_get_n_workers (gsched_engine_get_device (engine, GSCHED_HOST)->backend);
  target->max_arguments = MIN (GSCHED_MAX_KERNEL_ARGUMENTS, target->limits.max_storage_buffers);
  target->fuses = !(request->debug & (GSCHED_DEBUG_UNFUSED | GSCHED_DEBUG_SERIAL | GSCHED_DEBUG_NAN));

  /* Without stores of 16 bits, each element would take an atomic operation. */
  target->may_use_half = request->precision == GSCHED_PRECISION_HALF && gsched_target_may_use_gpu (target, NULL) &&
                         (target->limits.features & GSCHED_FEATURE_BIT (STORAGE16)) != 0;
  return TRUE;
}

/* Checks the IR and the kernels so far, if GSCHED_DEBUG asks for that. */
static gboolean
validate (const GschedExpansion *expansion, const GschedExpansionRequest *request, GError **error)
{
  if (!(request->debug & GSCHED_DEBUG_VALIDATE))
    return TRUE;

  GSCHED_EACH (step, &expansion->steps)
    if (step->statement == NULL && !gsched_kernel_ir_validate (step->kernel.ir, error))
      return gsched_blame_node (error, step->origin->name);
  return gsched_ir_validate (expansion->ir, error);
}

/* The passes from tensor IR to tensor IR. */
static void
optimise (GschedIr *ir, const GschedTarget *target, GschedConstantCache *cache)
{
  gboolean has_layouts;

  gsched_enclose_attention (ir, target);
  if (target->may_use_half)
    gsched_use_half_precision (ir, target, cache);
  has_layouts = gsched_arrange_convolutions (ir, target);
  gsched_enclose_rows (ir, target);
  gsched_sort_long_rows (ir, target);
  gsched_split_long_work (ir, target);
  if (has_layouts)
    gsched_spread_layouts (ir);
}

static gboolean
is_for_cpu (const GschedIrOrigin *origin, gconstpointer expansion)
{
  return !gsched_expansion_wants_shader (expansion, origin);
}

gboolean
gsched_expansion_init (GschedExpansion *expansion, const GschedExpansionRequest *request, GError **error)
{
  GschedTranslationRequest translation = {
    .graph = request->graph,
    .resolved = request->resolved,
    .needs_zeros = request->needs_zeros,
    .scope = request->scope,
    .checks_results = (request->debug & GSCHED_DEBUG_NAN) != 0,
  };
  GschedFoldingRequest folding = {
    .cache = request->graph->constants,
    .held = &expansion->folded,
    .cancellable = request->cancellable,
  };

  expansion->algebra = gsched_algebra_new ();
  expansion->ir = gsched_ir_new (expansion->algebra);
  expansion->locations = g_new0 (GschedLocation, request->graph->tensors.len + 1);
  if (!find_target (expansion, request, error))
    return FALSE;

  expansion->ir->is_for_gpu = gsched_target_has_any_gpu (&expansion->target);
  if (!gsched_translate (expansion->ir, &translation, expansion->locations, error) ||
      !validate (expansion, request, error))
    return FALSE;

  optimise (expansion->ir, &expansion->target, request->graph->constants);
  if (!validate (expansion, request, error))
    return FALSE;

  gsched_fuse (expansion->ir, &expansion->target, &expansion->steps);
  gsched_cpu_pack_weights (expansion->ir, &expansion->steps, is_for_cpu, expansion);
  if (!validate (expansion, request, error))
    return FALSE;
  return gsched_fold_constants (expansion->ir, &expansion->steps, &folding, error);
}

gboolean
gsched_expansion_wants_shader (const GschedExpansion *expansion, const GschedIrOrigin *origin)
{
  if (node_asks_for_gpu (origin->node))
    return TRUE;
  return !expansion->prefers_cpu && g_strcmp0 (origin->device, "cpu") != 0;
}

void
gsched_expansion_clear (GschedExpansion *expansion)
{
  gsched_fused_steps_clear (&expansion->steps);
  g_clear_pointer (&expansion->ir, gsched_ir_free);
  g_clear_pointer (&expansion->algebra, gsched_algebra_free);
  GSCHED_EACH (constant, &expansion->folded)
    gsched_cached_constant_release (*constant);
  gsched_vector_clear (&expansion->folded);
  g_clear_pointer (&expansion->locations, g_free);
  g_clear_pointer (&expansion->buffers, g_free);
  g_clear_pointer (&expansion->tensors, g_free);
  g_clear_pointer (&expansion->n_launches, g_free);
  g_clear_pointer (&expansion->n_lowered, g_free);
  g_clear_pointer (&expansion->generated, g_free);
}
