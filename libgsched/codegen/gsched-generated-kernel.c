/* Wraps a kernel's IR in a GschedKernelDef.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-generated-kernel.h"

#include "codegen/cpu/gsched-cpu-kernel.h"
#include "codegen/glsl/gsched-glsl-shader.h"
#include "device/gsched-backend.h"

/* About 5 µs of one core. Handing work to another that is awake, and fetching its results, costs about half that. */
#define WORK_FOR_ONE_THREAD (64 * GSCHED_KIB)
/* A kernel has fewer arguments unless one primitive alone needs more. */
#define MAX_ARGUMENTS 64

/* The command's size may count a GPU's invocations. A share of those stands for the same share of the CPU's units. */
static gboolean
run_on_cpu (GschedInvocation *invocation, gpointer data, GError **error)
{
  const GschedCpuKernel *kernel = data;
  const GschedCommand *command = invocation->command;
  double total = (double) command->size[0] * (double) command->size[1] * (double) command->size[2];
  double n_units = (double) gsched_cpu_kernel_count_units (kernel);
  guint64 first = (guint64) ((double) invocation->first / total * n_units);
  guint64 past = (guint64) ((double) invocation->past / total * n_units);
  gpointer arguments[MAX_ARGUMENTS];

  gsched_assert (command->n_regions <= MAX_ARGUMENTS);

  for (guint32 i = 0; i < command->n_regions; i++)
    arguments[i] = gsched_region_pointer (&command->regions[i]);
  if (first < past)
    gsched_cpu_kernel_run (kernel, arguments, first, past);
  return TRUE;
}

static char *
write_signature (const GschedKernelIr *ir)
{
  GString *signature = g_string_new (NULL);

  for (guint32 i = 0; i + 1 < ir->arguments.len; i++)
    g_string_append_printf (signature, "read operand%u, ", i);
  g_string_append (signature, ir->template == GSCHED_TEMPLATE_SCATTER ? "readwrite result" : "write result");
  return g_string_free (signature, FALSE);
}

static guint64
hash_formula (guint64 hash, const GschedFormula *formula)
{
  GSCHED_EACH (instruction, &formula->instructions)
    hash = gsched_hash_mix (hash, instruction->kind | instruction->type << 8 | instruction->opcode << 16);
  return hash;
}

/* Kernels that do the same work share their measured times, also between plans. */
static guint64
hash_work (const GschedKernelIr *ir)
{
  guint64 hash = hash_formula (ir->template, &ir->result);

  for (guint i = 0; i < ir->n_operands; i++)
    hash = hash_formula (hash, &ir->operands[i]);
  for (guint axis = 0; axis < ir->n_axes; axis++)
    hash = gsched_hash_mix (hash, ir->lengths[axis]);
  return hash;
}

static guint64
count_bytes (const GschedKernelIr *ir)
{
  guint64 bytes = 0;

  GSCHED_EACH (argument, &ir->arguments)
    bytes += argument->count * gsched_dtype_size (argument->dtype);
  return bytes;
}

/* Sets the shader with its parameters and its size, or else @refusal. */
static gboolean
add_shader (GschedGeneratedKernel *generated,
            const GschedKernelIr *ir,
            const GschedTarget *target,
            GschedShaderCache *shaders,
            char **refusal,
            GError **error)
{
  g_auto (GschedGlslShader) glsl = { 0 };
  const GschedLayout *layout;

  gsched_glsl_shader_init (&glsl, ir, target);
  *refusal = g_steal_pointer (&glsl.refusal);
  if (glsl.text == NULL)
    return TRUE;

  generated->shader = gsched_shader_cache_get (shaders, glsl.text, &target->limits.matrix, error);
  if (generated->shader == NULL)
    return FALSE;
  generated->size[0] = glsl.n_invocations;
  generated->candidate = glsl.candidate;
  generated->constants =
      g_memdup2 (generated->shader->shader->default_constants, generated->shader->shader->constants.bytes);

  layout = &generated->shader->shader->params;
  gsched_assert (layout->fields.len == glsl.params.len);
  generated->params = g_malloc0 (layout->bytes);
  for (guint32 i = 0; i < glsl.params.len; i++)
    memcpy (generated->params + layout->fields.data[i].offsets.data[0], &glsl.params.data[i], sizeof (guint32));
  return TRUE;
}

/* Without a shader, it also sets the size. */
static gboolean
add_def (GschedGeneratedKernel *generated, GschedKernelIr *ir, const GschedTarget *target, GError **error)
{
  guint64 work = gsched_kernel_ir_estimate_work (ir);
  guint64 max_threads = MAX ((work + count_bytes (ir)) / WORK_FOR_ONE_THREAD, 1);
  GschedCpuKernel *cpu_kernel = gsched_cpu_kernel_new (ir, MIN (target->n_workers, max_threads));
  GDestroyNotify destroy = (GDestroyNotify) gsched_cpu_kernel_free;
  guint64 n_units = gsched_cpu_kernel_count_units (cpu_kernel);
  guint64 n_threads = MIN (max_threads, n_units);

  if (generated->shader != NULL)
    {
      GschedKernelDef base = { .name = "operator", .shader = generated->shader->shader };
      guint64 grain = gsched_divide_up (generated->size[0], n_threads);

      generated->def = gsched_kernel_def_with_func (&base, grain, run_on_cpu, cpu_kernel, destroy, error);
    }
  else
    {
      g_autofree char *signature = write_signature (ir);

      generated->size[0] = n_units;
      generated->def = gsched_kernel_def_new_from_func ("operator", signature, gsched_divide_up (n_units, n_threads),
                                                        run_on_cpu, cpu_kernel, destroy, error);
    }
  if (generated->def == NULL)
    return FALSE;

  generated->def->key = hash_work (ir);
  generated->def->work_bytes = work;
  generated->def->has_closure = FALSE;
  generated->def->is_operator = TRUE;
  return TRUE;
}

/* This is what gsched_variant_init() would give, which reads all of the SPIR-V to find the footprint. */
static void
add_variant (GschedGeneratedKernel *generated)
{
  const GschedKernelDef *def = generated->def;

  generated->variant = (GschedVariant){ .kernel = def, .bindings = def->bindings, .key = def->key };
  if (generated->shader == NULL)
    return;
  generated->variant.shader = gsched_shader_ref (def->shader);
  generated->variant.constants = generated->constants;
  generated->variant.footprint = generated->shader->footprint;
}

GschedGeneratedKernel *
gsched_generate_kernel (GschedKernelIr *ir, const GschedTarget *target, GschedShaderCache *shaders, GError **error)
{
  g_autoptr (GschedGeneratedKernel) generated = g_new0 (GschedGeneratedKernel, 1);
  g_autofree char *refusal = NULL;

  generated->size[1] = generated->size[2] = 1;
  if (shaders != NULL && !add_shader (generated, ir, target, shaders, &refusal, error))
    return NULL;
  if (!add_def (generated, ir, target, error))
    return NULL;

  generated->def->why_no_shader = g_steal_pointer (&refusal);
  add_variant (generated);
  return g_steal_pointer (&generated);
}

void
gsched_generated_kernel_free (GschedGeneratedKernel *kernel)
{
  gsched_variant_clear (&kernel->variant);
  gsched_arg_settings_clear (&kernel->settings);
  g_clear_pointer (&kernel->def, gsched_kernel_def_unref);
  g_clear_pointer (&kernel->shader, gsched_cached_shader_unref);
  g_free (kernel->constants);
  g_free (kernel->params);
  g_free (kernel);
}
