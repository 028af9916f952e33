/* Makes a kernel of a stage: its C function, and its shader where a GPU may run it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/gsched-backend.h"
#include "ops/stages/gsched-stage-glsl.h"

/* Every device dispatches this many workgroups along an axis. */
#define MAX_WORKGROUPS 65535
/* Shaders count elements in 32 signed bits, and overshoot by up to a row of workgroups. */
#define MAX_SHADER_COUNT (G_MAXINT32 - (1 << 27))
/* About 40 µs of one core, which is what waking another costs. */
#define WORK_FOR_ONE_THREAD (256 * GSCHED_KIB)

/* The size is the GPU's, so the CPU takes the same share of its own units. */
static gboolean
run_stage (GschedInvocation *invocation, gpointer data, GError **error)
{
  const GschedStage *stage = data;
  guint n_args = stage->n_inputs + stage->operands.len + 1;
  double total = (double) invocation->command->size[0] * (double) invocation->command->size[1];
  double n_units = (double) gsched_stage_count_units (stage);
  gint64 first = (gint64) ((double) invocation->first / total * n_units),
         past = (gint64) ((double) invocation->past / total * n_units);
  g_autofree gpointer *args = g_new (gpointer, n_args);

  for (guint i = 0; i < n_args; i++)
    args[i] = gsched_stage_arg (gsched_region_pointer (&invocation->command->regions[i]));
  if (first < past)
    gsched_stage_run (stage, args, first, past);
  return TRUE;
}

static gboolean
fits_shader (const GschedStage *stage)
{
  gint64 most = MAX (stage->count, stage->result.store->count);

  for (guint32 i = 0; i < stage->n_inputs; i++)
    most = MAX (most, stage->inputs[i].store->count);
  GSCHED_EACH (operand, &stage->operands)
    most = MAX (most, operand->store->count);
  return most <= MAX_SHADER_COUNT;
}

static GschedKernelDef *
find_shader (const GschedStage *stage, GHashTable *shaders, GschedStageKernel *compiled, GError **error)
{
  g_autofree char *source = gsched_stage_write_glsl (stage, compiled);
  GschedKernelDef *kernel = g_hash_table_lookup (shaders, source);

  if (kernel == NULL && (kernel = gsched_kernel_def_new_from_glsl ("operator", source, NULL, NULL, error)) != NULL)
    g_hash_table_insert (shaders, g_steal_pointer (&source), kernel);
  return kernel;
}

static char *
write_signature (const GschedStage *stage)
{
  GString *signature = g_string_new (NULL);

  for (guint32 i = 0; i < stage->n_inputs + stage->operands.len; i++)
    g_string_append_printf (signature, "read operand%u, ", i);
  return g_string_free (g_string_append (signature, "write result"), FALSE);
}

static guint64
hash_bytes (guint64 hash, gconstpointer bytes, gsize size)
{
  for (gsize at = 0; at + sizeof (guint32) <= size; at += sizeof (guint32))
    hash = gsched_hash_mix (hash, *(const guint32 *) ((const guint8 *) bytes + at));
  return hash;
}

gboolean
gsched_stage_compile (GschedStage *stage, GHashTable *shaders, GschedStageKernel *compiled, GError **error)
{
  gint64 n_groups = gsched_stage_count_workgroups (stage), n_rows = gsched_divide_up (n_groups, MAX_WORKGROUPS);
  guint64 work = gsched_stage_estimate_work (stage),
          all_work = work + stage->count * sizeof (float) * (stage->operands.len + 1), grain;
  GDestroyNotify destroy = (GDestroyNotify) gsched_stage_free;
  GschedKernelDef *kernel;

  *compiled =
      (GschedStageKernel){ .size = { (gint64) gsched_divide_up (n_groups, n_rows) * GSCHED_STAGE_WORKGROUP, n_rows } };
  grain = gsched_divide_up (compiled->size[0] * n_rows, MIN (gsched_divide_up (all_work, WORK_FOR_ONE_THREAD),
                                                             (guint64) gsched_stage_count_units (stage)));
  if (shaders != NULL && fits_shader (stage))
    {
      GschedKernelDef *shader = find_shader (stage, shaders, compiled, error);

      if (shader != NULL)
        compiled->kernel = gsched_kernel_def_with_func (shader, grain, run_stage, stage, destroy, error);
      else
        gsched_stage_free (stage);
    }
  else
    {
      g_autofree char *signature = write_signature (stage);

      compiled->kernel =
          gsched_kernel_def_new_from_func ("operator", signature, grain, run_stage, stage, destroy, error);
    }
  if (compiled->kernel == NULL)
    return FALSE;

  /* Equal stages share their measured times, also between plans. */
  kernel = compiled->kernel;
  kernel->key = hash_bytes (hash_bytes (stage->count, &stage->head, sizeof stage->head), stage->formula.data,
                            stage->formula.len * sizeof (GschedInstruction));
  kernel->work_bytes = work;
  kernel->has_closure = FALSE;
  kernel->is_operator = TRUE;
  return TRUE;
}

void
gsched_stage_kernel_clear (GschedStageKernel *compiled)
{
  g_clear_pointer (&compiled->kernel, gsched_kernel_def_unref);
  gsched_vector_clear (&compiled->constants);
}
