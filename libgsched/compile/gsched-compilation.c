/* Plans a resolved graph for the machine as it is, and loads the result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-compilation.h"
#include "run/gsched-calibration.h"

void
gsched_compilation_free (GschedCompilation *compilation)
{
  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (compilation->engine, NULL))
    return;

  GSCHED_EACH (formula, &compilation->node_params)
    gsched_value_clear (&formula->value);
  gsched_vector_clear (&compilation->node_params);
  gsched_vector_clear (&compilation->cost_hints);
  gsched_vector_clear (&compilation->constraints);
  g_hash_table_unref (compilation->nodes_by_name);
  g_hash_table_unref (compilation->eliminated_names);
  g_hash_table_unref (compilation->ports_by_name);
  g_hash_table_unref (compilation->param_lengths);
  g_hash_table_unref (compilation->fixed_numbers);
  g_clear_pointer (&compilation->params, gsched_params_unref);
  g_clear_pointer (&compilation->model, gsched_machine_model_unref);
  g_clear_pointer (&compilation->schedule, gsched_schedule_unref);
  g_clear_pointer (&compilation->executable, gsched_executable_unref);
  g_clear_error (&compilation->run_error);
  g_free (compilation->node_devices);
  gsched_engine_drop_program (compilation->engine, compilation->program);
  gsched_engine_unref (compilation->engine);
  g_free (compilation);
}

/* Listing alone keeps a laptop's discrete GPU awake, so copies and fills are no reason for it. */
static gboolean
wants_gpus (const GschedCompilation *compilation)
{
  if (!gsched_engine_get_device (compilation->engine, GSCHED_HOST)->is_allowed)
    return TRUE;

  GSCHED_EACH (hint, &compilation->cost_hints)
    if (hint->device != NULL && !g_str_equal (hint->device, "cpu"))
      return TRUE;
  GSCHED_EACH (wish, &compilation->constraints)
    if (wish->pin != NULL
            ? !g_str_equal (wish->pin, "cpu")
            : wish->kind == GSCHED_NODE_OPAQUE || (wish->variant != NULL && wish->variant->kernel->shader != NULL))
      return TRUE;
  return FALSE;
}

static gboolean
price (GschedCompilation *compilation, guint32 *contested, GError **error)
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

  reasons = compilation->is_described ? g_strdup ("") : gsched_device_list_explain_gpus (compilation->engine->devices);
  g_set_error (error, cause->domain, cause->code, "%s%s", cause->message, reasons);
  return FALSE;
}

/* Returns whether the model may have changed. A device that cannot be measured keeps its assumed speed. */
static gboolean
calibrate (GschedEngine *engine, guint32 devices)
{
  gboolean has_changed = FALSE;

  for (; devices != 0; devices &= devices - 1)
    {
      GschedDeviceState *unit = gsched_engine_get_device (engine, GSCHED_LOWEST_BIT (devices));

      if (unit->is_calibrated)
        continue;
      if (gsched_device_state_open (unit, NULL))
        gsched_engine_calibrate (engine, unit, FALSE, NULL);
      has_changed = TRUE;
    }
  return has_changed;
}

static gboolean
solve (GschedCompilation *compilation, GError **error)
{
  GschedProgram *program = compilation->program;
  guint32 contested = 0, culprit = GSCHED_NONE;
  double start_us;

  if (!price (compilation, &contested, error))
    return FALSE;
  if (!compilation->is_described && calibrate (compilation->engine, contested) &&
      !price (compilation, &contested, error))
    return FALSE;

  start_us = gsched_now_us ();
  g_clear_pointer (&compilation->schedule, gsched_schedule_unref);
  compilation->schedule = gsched_plan_cache_solve (&compilation->engine->plan_cache, &program->problem,
                                                   compilation->model, &compilation->was_cached, &culprit, error);
  compilation->plan_us += gsched_now_us () - start_us;
  return compilation->schedule != NULL ||
         (culprit != GSCHED_NONE && gsched_blame_node (error, program->actions.data[culprit].name));
}

/* A unit that fails to open is missing from the next model. */
static gboolean
open_units (const GschedCompilation *compilation)
{
  guint32 devices = GSCHED_BIT (GSCHED_HOST);

  GSCHED_EACH (chunk, &compilation->schedule->chunks)
    devices |= GSCHED_BIT (gsched_queue_device (chunk->queue));
  GSCHED_EACH (place, &compilation->schedule->places)
    devices |= GSCHED_BIT (gsched_pool_device (place->pool));
  for (; devices != 0; devices &= devices - 1)
    if (!gsched_device_state_open (gsched_engine_get_device (compilation->engine, GSCHED_LOWEST_BIT (devices)), NULL))
      return FALSE;
  return TRUE;
}

gboolean
gsched_compilation_finish (GschedCompilation *compilation, GCancellable *cancellable, GError **error)
{
  GschedEngine *engine = compilation->engine;

  if (!compilation->is_described && wants_gpus (compilation) &&
      !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;

  do
    {
      if (g_cancellable_set_error_if_cancelled (cancellable, error) || !solve (compilation, error))
        return FALSE;
    }
  while (compilation->run_error == NULL && !open_units (compilation));

  compilation->node_devices = g_malloc0 (compilation->constraints.len + 1);
  GSCHED_EACH (step, &compilation->schedule->steps)
    if (step->kind == GSCHED_STEP_NODE)
      compilation->node_devices[step->node] = gsched_queue_device (step->queue);

  if (compilation->run_error == NULL)
    compilation->executable =
        gsched_executable_new (engine, compilation->program, compilation->schedule,
                               g_bytes_get_data (compilation->params->data, NULL), cancellable, error);
  return compilation->run_error != NULL || compilation->executable != NULL;
}
