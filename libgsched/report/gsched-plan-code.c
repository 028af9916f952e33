/* Writes the listing of a compilation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-plan-code.h"

#include "codegen/glsl/gsched-glsl-shader.h"
#include "compile/gsched-listing.h"

/* As in: kernel “a+b” of “x”, “y” to “z” */
static void
write_heading (const GschedProgram *program, guint32 node, GString *text)
{
  const GschedUse *uses = &program->problem.uses.data[program->problem.nodes.data[node].first_use];
  guint32 n_args = gsched_program_count_args (program, node);

  g_string_append_printf (text, "kernel “%s”", program->actions.data[node].name);
  for (guint32 i = 0; i + 1 < n_args; i++)
    g_string_append_printf (text, "%s “%s”", i == 0 ? " of" : ",", program->root_names.data[uses[i].root]);
  g_string_append_printf (text, " to “%s”\n", program->root_names.data[uses[n_args - 1].root]);
}

char *
gsched_plan_code_write_ir (const GschedCompilation *compilation)
{
  const GschedListing *listing = compilation->listing;
  GString *text = g_string_new (listing->tensor_ir->str);

  GSCHED_EACH (kernel, &listing->kernels)
    {
      g_string_append_c (text, '\n');
      write_heading (compilation->program, kernel->node, text);
      gsched_kernel_ir_print (kernel->ir, text);
    }
  return g_string_free (text, FALSE);
}

static const GschedListedKernel *
find_kernel (const GschedListing *listing, guint32 node)
{
  GSCHED_EACH (kernel, &listing->kernels)
    if (kernel->node == node)
      return kernel;
  return NULL;
}

char *
gsched_plan_code_write_shader (const GschedCompilation *compilation, guint32 node, GError **error)
{
  const GschedAction *action = &compilation->program->actions.data[node];
  const GschedListedKernel *kernel = find_kernel (compilation->listing, node);
  g_auto (GschedGlslShader) shader = { 0 };

  if (kernel == NULL || action->kind != GSCHED_COMMAND_KERNEL)
    return gsched_fail_null (error, NOT_FOUND,
                             "Node “%s” has no generated shader: it is a copy, or no operator's kernel", action->name);

  gsched_glsl_shader_init_candidate (&shader, kernel->ir, &compilation->listing->target, kernel->candidate);
  if (shader.text == NULL)
    return gsched_fail_null (error, NOT_FOUND, "Node “%s” runs only on the CPU: %s", action->name, shader.refusal);
  return g_steal_pointer (&shader.text);
}
