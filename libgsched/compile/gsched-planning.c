/* Plans a program for the machine as it is, and loads the result onto its devices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-planning.h"

#include <gio/gio.h>

#include "compile/gsched-node-costs.h"
#include "run/gsched-calibration.h"

static gboolean
node_wants_gpus (const GschedNodeConstraints *constraints)
{
  if (constraints->pin != NULL)
    return !g_str_equal (constraints->pin, "cpu");
  if (constraints->kind == GSCHED_NODE_OPAQUE)
    return TRUE;
  return constraints->variant != NULL && constraints->variant->kernel->shader != NULL;
}

/* Whether to list the GPUs. That alone keeps a laptop's discrete GPU awake, so copies and fills are no reason to. */
static gboolean
wants_gpus (const GschedCompilation *compilation)
{
  if (compilation->is_described)
    return FALSE;
  if (!gsched_engine_get_device (compilation->engine, GSCHED_HOST)->is_allowed)
    return TRUE;

  GSCHED_EACH (hint, &compilation->cost_hints)
    if (hint->device != NULL && !g_str_equal (hint->device, "cpu"))
      return TRUE;
  GSCHED_EACH (constraints, &compilation->constraints)
    if (node_wants_gpus (constraints))
      return TRUE;
  return FALSE;
}

/* Gives each node its devices and costs, on the newest machine model. */
static gboolean
estimate_costs (GschedCompilation *compilation, guint32 *contested, GError **error)
{
  double start_us = gsched_now_us ();
  g_autoptr (GError) cause = NULL;
  g_autofree char *reasons = NULL;

  if (!compilation->is_described)
    {
      g_clear_pointer (&compilation->model, gsched_machine_model_unref);
      compilation->model = gsched_memory_manager_get_model (compilation->engine->memory);
    }
  gsched_compilation_estimate_costs (compilation, contested, &cause);
  compilation->plan_us += gsched_now_us () - start_us;
  if (cause == NULL)
    return TRUE;

  /* A node may have no device because a GPU could not be used, so the error says why that is. */
  if (!compilation->is_described)
    reasons = gsched_device_list_explain_gpus (compilation->engine->devices);
  g_set_error (error, cause->domain, cause->code, "%s%s", cause->message, reasons != NULL ? reasons : "");
  return FALSE;
}

/* Returns whether the model may have changed. A device that cannot be measured keeps its assumed speed. */
static gboolean
calibrate (GschedEngine *engine, guint32 devices)
{
  gboolean has_changed = FALSE;

  for (; devices != 0; devices &= devices - 1)
    {
      GschedDeviceState *device = gsched_engine_get_device (engine, GSCHED_LOWEST_BIT (devices));

      if (device->is_calibrated)
        continue;
      if (gsched_device_state_open (device, NULL))
        gsched_engine_calibrate (engine, device, FALSE, NULL);
      has_changed = TRUE;
    }
  return has_changed;
}

static gboolean
make_schedule (GschedCompilation *compilation, GError **error)
{
  GschedProgram *program = compilation->program;
  guint32 contested = 0;
  guint32 failed_node = GSCHED_NONE;
  double start_us;

  if (!estimate_costs (compilation, &contested, error))
    return FALSE;

  /* Measuring opens a device, so it is done only where a guess would choose between devices. */
  if (!compilation->is_described)
    {
      gboolean has_model_changed = calibrate (compilation->engine, contested);

      if (has_model_changed && !estimate_costs (compilation, &contested, error))
        return FALSE;
    }

  start_us = gsched_now_us ();
  g_clear_pointer (&compilation->schedule, gsched_schedule_unref);
  compilation->schedule = gsched_plan_cache_solve (&compilation->engine->plan_cache, &program->problem,
                                                   compilation->model, &compilation->was_cached, &failed_node, error);
  compilation->plan_us += gsched_now_us () - start_us;
  if (compilation->schedule == NULL && failed_node != GSCHED_NONE)
    return gsched_blame_node (error, program->actions.data[failed_node].name);
  return compilation->schedule != NULL;
}

/* Returns whether all the devices that the schedule uses are open. */
static gboolean
open_devices (const GschedCompilation *compilation)
{
  guint32 devices = GSCHED_BIT (GSCHED_HOST);

  gsched_assert (!compilation->is_described);

  GSCHED_EACH (chunk, &compilation->schedule->chunks)
    devices |= GSCHED_BIT (gsched_queue_device (chunk->queue));
  GSCHED_EACH (place, &compilation->schedule->places)
    devices |= GSCHED_BIT (gsched_pool_device (place->pool));
  for (; devices != 0; devices &= devices - 1)
    if (!gsched_device_state_open (gsched_engine_get_device (compilation->engine, GSCHED_LOWEST_BIT (devices)), NULL))
      return FALSE;
  return TRUE;
}

/* The devices on which a schedule has images whose memory was only estimated. */
static guint32
find_estimated_users (const GschedCompilation *compilation)
{
  guint32 devices = 0;

  GSCHED_EACH (place, &compilation->schedule->places)
    if (place->image != 0)
      devices |= GSCHED_BIT (gsched_pool_device (place->pool));
  return devices & compilation->estimated_devices;
}

/* An estimate errs on the large side, so images that do not fit may do so once they are measured. This opens one device
 * that a node could use for that, and returns whether there was one. */
static gboolean
open_estimated_device (const GschedCompilation *compilation)
{
  const GschedProblem *problem = &compilation->program->problem;

  GSCHED_EACH (node, &problem->nodes)
    for (guint32 i = 0; i < node->n_uses; i++)
      {
        guint32 devices = node->devices & compilation->estimated_devices;

        if (devices == 0 || problem->uses.data[node->first_use + i].image == 0)
          continue;
        return gsched_device_state_open (gsched_engine_get_device (compilation->engine, GSCHED_LOWEST_BIT (devices)),
                                         NULL);
      }
  return FALSE;
}

/* Plans until the schedule's devices are open, and its images were measured on them. Each round but the last opens a
 * device, or finds that one fails, which is then missing from the next model. */
static gboolean
plan_and_open (GschedCompilation *compilation, GCancellable *cancellable, GError **error)
{
  gboolean can_run = compilation->run_error == NULL;

  while (!g_cancellable_set_error_if_cancelled (cancellable, error))
    {
      g_autoptr (GError) cause = NULL;

      if (!make_schedule (compilation, &cause))
        {
          gboolean lacks_memory = g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY);

          if (can_run && lacks_memory && open_estimated_device (compilation))
            continue;
          return gsched_propagate_copy (error, cause);
        }
      if (!can_run)
        return TRUE;
      if (open_devices (compilation) && find_estimated_users (compilation) == 0)
        return TRUE;
    }
  return FALSE;
}

/* A kernel of very many workgroups needs a further pipeline. Made here, it does not hold up the first run. */
static gboolean
prepare_sizes (const GschedCompilation *compilation, GError **error)
{
  const guint8 *data = g_bytes_get_data (compilation->params->data, NULL);

  for (guint32 node = 0; node < compilation->program->actions.len; node++)
    {
      const GschedAction *action = &compilation->program->actions.data[node];
      GschedPipeline *pipeline = compilation->replayer->executable->pipelines[node];
      const GschedBackend *backend;
      guint64 size[3];

      if (pipeline == NULL)
        continue;
      backend = gsched_engine_get_device (compilation->engine, compilation->node_devices[node])->backend;
      memcpy (size, data + action->first_data, sizeof size);
      if (!backend->klass->prepare_size (pipeline, size, error))
        return gsched_blame_node (error, action->name);
    }
  return TRUE;
}

gboolean
gsched_compilation_plan (GschedCompilation *compilation, GCancellable *cancellable, GError **error)
{
  GschedEngine *engine = compilation->engine;

  gsched_assert (compilation->params != NULL && compilation->schedule == NULL);

  if (wants_gpus (compilation) && !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;

  return plan_and_open (compilation, cancellable, error);
}

gboolean
gsched_compilation_finish (GschedCompilation *compilation, GCancellable *cancellable, GError **error)
{
  GschedEngine *engine = compilation->engine;
  gboolean can_run = compilation->run_error == NULL;

  if (!gsched_compilation_plan (compilation, cancellable, error))
    return FALSE;

  compilation->node_devices = g_malloc0 (compilation->constraints.len + 1);
  GSCHED_EACH (step, &compilation->schedule->steps)
    if (step->kind == GSCHED_STEP_NODE || step->kind == GSCHED_STEP_LOOP)
      compilation->node_devices[step->node] = gsched_queue_device (step->queue);
  if (!can_run)
    return TRUE;

  compilation->replayer = gsched_replayer_new (engine, compilation->program, compilation->schedule,
                                               g_bytes_get_data (compilation->params->data, NULL), cancellable, error);
  if (compilation->replayer == NULL)
    return FALSE;
  return prepare_sizes (compilation, error);
}
