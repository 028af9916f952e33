/* Has a template print a kernel, and puts before that what it turns out to need: extensions, functions and parameters.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-shader.h"

#include "codegen/glsl/gsched-glsl-printer.h"

/* An index is an int, and a template may count a few workgroups past the last. */
#define MAX_INDEX (G_MAXINT32 - (1 << 16))
/* No driver has more, but a described machine may. */
#define MAX_PUSH_BYTES 256

static const GschedGlslTemplate templates[] = {
  [GSCHED_TEMPLATE_MAP] = gsched_glsl_print_map,
  [GSCHED_TEMPLATE_SCATTER] = gsched_glsl_print_map,
  [GSCHED_TEMPLATE_REDUCE] = gsched_glsl_print_reduce,
  [GSCHED_TEMPLATE_PRODUCT] = gsched_glsl_print_product,
  [GSCHED_TEMPLATE_SCAN] = gsched_glsl_print_scan,
  [GSCHED_TEMPLATE_SORT] = gsched_glsl_print_sort,
  [GSCHED_TEMPLATE_ROWS] = gsched_glsl_print_rows,
  [GSCHED_TEMPLATE_ATTENTION] = gsched_glsl_print_attention,
  [GSCHED_TEMPLATE_HISTOGRAM] = gsched_glsl_print_histogram,
  [GSCHED_TEMPLATE_DISTRIBUTE] = gsched_glsl_print_distribute,
};

static GschedGlslTemplate
choose_template (const GschedKernelIr *ir)
{
  if (gsched_glsl_is_depthwise (ir))
    return gsched_glsl_print_depthwise;
  return templates[ir->template];
}

/* The GPU's own conversions of f16 are several times as fast as ours, but not exact to the bit. Nor are a plan in half
 * precision and the sums of a product. */
static gboolean
converts_f16_natively (const GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean multiplies = ir->template == GSCHED_TEMPLATE_PRODUCT || ir->template == GSCHED_TEMPLATE_ATTENTION;

  if (printer->needs.matrices)
    return TRUE;
  if (!printer->needs.narrow_formats ||
      !gsched_glsl_has (printer, GSCHED_FEATURE_BIT (FLOAT16) | GSCHED_FEATURE_BIT (FLOAT_CONTROLS)))
    return FALSE;
  return printer->target->may_use_half || (multiplies && ir->operand_dtype == GSCHED_F16);
}

static void
append_preamble (const GschedGlslPrinter *printer, GString *text)
{
  const GschedMatrixShape *matrix = &printer->target->limits.matrix;

  g_string_append_printf (text, "#version 450\n#define WORKGROUP %u\n", printer->workgroup);
  g_string_append_printf (text, "#define HAS_MATRICES %d\n", printer->needs.matrices);
  g_string_append_printf (text, "#define HAS_FLOAT_CONTROLS %d\n",
                          gsched_glsl_has (printer, GSCHED_FEATURE_BIT (FLOAT_CONTROLS)));
  gsched_glsl_include (text, "common");
  if (converts_f16_natively (printer))
    gsched_glsl_include (text, "halves");
  if (!printer->needs.matrices)
    return;

  g_string_append_printf (text, "\n#define MATRIX_ROWS %d\n#define MATRIX_COLUMNS %d\n", (int) matrix->rows,
                          (int) matrix->columns);
  g_string_append_printf (text, "#define MATRIX_DEPTH %d\n#define SUBGROUP %d\n", (int) matrix->depth,
                          (int) matrix->subgroup_size);
  gsched_glsl_include (text, "matrix");
}

static void
append_members (GString *text, guint32 first, guint32 past)
{
  g_string_append (text, "{\n ");
  for (guint32 i = first; i < past; i++)
    g_string_append_printf (text, " uint p%u;%s", i, (i - first) % 10 == 9 && i + 1 < past ? "\n " : "");
  g_string_append (text, "\n};\n");
}

static void
append_params (const GschedGlslPrinter *printer, GString *text)
{
  guint32 n_params = printer->params.len;
  guint32 n_pushed = MIN (n_params, MIN (printer->target->limits.max_push_bytes, MAX_PUSH_BYTES) / sizeof (guint32));

  if (n_pushed > 0)
    {
      g_string_append (text, "\nlayout (push_constant) uniform Params\n");
      append_members (text, 0, n_pushed);
    }
  if (n_pushed < n_params)
    {
      g_string_append_printf (text, "\nlayout (binding = %u) uniform MoreParams\n", printer->ir->arguments.len);
      append_members (text, n_pushed, n_params);
    }
}

/* A struct cannot be empty, and the result's address may be no affine. */
static void
append_place (const GschedKernelIr *ir, GString *text)
{
  guint32 n_members = MAX (ir->affines.len, 1);

  g_string_append (text, "\nstruct Place {");
  for (guint32 i = 0; i < n_members; i++)
    g_string_append_printf (text, " int a%u;", i);
  g_string_append (text, " };\n\nPlace join (Place a, Place b) { return Place (");
  for (guint32 i = 0; i < n_members; i++)
    g_string_append_printf (text, "%sa.a%u + b.a%u", i > 0 ? ", " : "", i, i);
  g_string_append (text, "); }\n\n");
}

static char *
assemble (const GschedGlslPrinter *printer)
{
  GString *text = g_string_new (NULL);

  append_preamble (printer, text);
  gsched_glsl_include_library (printer, text);
  append_params (printer, text);
  append_place (printer->ir, text);
  g_string_append (text, printer->text->str);
  return g_string_free (text, FALSE);
}

void
gsched_glsl_shader_init_candidate (GschedGlslShader *shader,
                                   const GschedKernelIr *ir,
                                   const GschedTarget *target,
                                   guint candidate)
{
  g_autoptr (GString) body = g_string_new (NULL);
  GschedGlslPrinter printer = {
    .ir = ir,
    .target = target,
    .text = body,
    .workgroup = gsched_target_get_workgroup (target),
    .candidate = candidate,
    .n_candidates = 1,
  };

  *shader = (GschedGlslShader){ 0 };
  printer.is_rough = gsched_glsl_may_be_rough (ir, target);
  if (ir->max_index > MAX_INDEX)
    gsched_glsl_refuse (&printer, "Its indices need more than 32 bits");
  else
    shader->n_invocations = choose_template (ir) (&printer);
  shader->n_invocations *= printer.workgroup;

  if (printer.refusal == NULL)
    shader->text = assemble (&printer);
  shader->refusal = printer.refusal;
  shader->params = printer.params;
  shader->candidate = printer.candidate;
  shader->n_candidates = printer.n_candidates;
}

void
gsched_glsl_shader_init (GschedGlslShader *shader, const GschedKernelIr *ir, const GschedTarget *target)
{
  GschedChoice choice;

  gsched_glsl_shader_init_candidate (shader, ir, target, 0);
  if (shader->text == NULL || shader->n_candidates == 1 || gsched_choices_are_empty (target->choices))
    return;

  if (gsched_choices_find (target->choices, gsched_glsl_shader_hash (shader), &choice) && choice.candidate != 0)
    {
      gsched_glsl_shader_clear (shader);
      gsched_glsl_shader_init_candidate (shader, ir, target, choice.candidate);
    }
}

guint64
gsched_glsl_shader_hash (const GschedGlslShader *shader)
{
  guint64 hash = shader->n_invocations;

  for (const char *at = shader->text; *at != '\0'; at++)
    hash = gsched_hash_mix (hash, (guchar) *at);
  GSCHED_EACH (param, &shader->params)
    hash = gsched_hash_mix (hash, *param);
  return hash;
}

void
gsched_glsl_shader_clear (GschedGlslShader *shader)
{
  g_clear_pointer (&shader->text, g_free);
  g_clear_pointer (&shader->refusal, g_free);
  gsched_vector_clear (&shader->params);
}
