/* Makes and frees a compilation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-compilation.h"

#include "compile/gsched-listing.h"

GschedCompilation *
gsched_compilation_new (GschedEngine *engine, GschedMachineModel *described, GschedEffort effort)
{
  GschedCompilation *compilation = g_new0 (GschedCompilation, 1);

  compilation->engine = gsched_engine_ref (engine);
  compilation->program = gsched_program_new ();
  compilation->program->problem.effort = effort;
  compilation->program->problem.debug = engine->debug;

  /* The keys of the first two are the program's strings. */
  compilation->nodes_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  compilation->ports_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  compilation->eliminated_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  compilation->images_by_type =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  compilation->param_lengths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  compilation->param_infos = gsched_param_infos_new ();
  compilation->fixed_numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  if (described != NULL)
    {
      compilation->is_described = TRUE;
      compilation->model = gsched_machine_model_ref (described);
      compilation->run_error = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_INVALID,
                                                    _ ("The plan is for a described machine, so it cannot run"));
    }
  return compilation;
}

static void
clear_refusals (GschedCompilation *compilation)
{
  GSCHED_EACH (refusal, &compilation->image_refusals)
    g_clear_error (refusal);
  gsched_vector_clear (&compilation->image_refusals);
}

void
gsched_compilation_forget_image_memory (GschedCompilation *compilation)
{
  clear_refusals (compilation);
  gsched_vector_clear (&compilation->program->problem.image_memory);
  compilation->estimated_devices = 0;
}

void
gsched_compilation_free (GschedCompilation *compilation)
{
  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (compilation->engine, NULL))
    return;

  GSCHED_EACH (param, &compilation->node_params)
    gsched_value_clear (&param->value);
  gsched_vector_clear (&compilation->node_params);
  gsched_vector_clear (&compilation->cost_hints);
  gsched_vector_clear (&compilation->constraints);
  g_hash_table_unref (compilation->nodes_by_name);
  g_hash_table_unref (compilation->eliminated_names);
  g_hash_table_unref (compilation->ports_by_name);
  g_hash_table_unref (compilation->images_by_type);
  gsched_vector_clear (&compilation->use_images);
  clear_refusals (compilation);
  g_hash_table_unref (compilation->param_lengths);
  g_hash_table_unref (compilation->param_infos);
  g_clear_pointer (&compilation->param_users, g_hash_table_unref);
  g_hash_table_unref (compilation->fixed_numbers);
  g_clear_pointer (&compilation->params, gsched_params_unref);
  g_clear_pointer (&compilation->listing, gsched_listing_free);
  g_clear_pointer (&compilation->model, gsched_machine_model_unref);
  g_clear_pointer (&compilation->schedule, gsched_schedule_unref);
  g_clear_pointer (&compilation->replayer, gsched_replayer_unref);
  g_clear_error (&compilation->run_error);
  g_free (compilation->node_devices);
  gsched_engine_drop_program (compilation->engine, compilation->program);
  gsched_engine_unref (compilation->engine);
  g_free (compilation);
}
