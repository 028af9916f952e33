/* Prints text, parameters, and the decoding of indices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"

#include <gio/gio.h>

#include "gsched-shaders.h"

/* Any further number is in the text. Only a formula with hundreds of literals has as many. */
#define MAX_PARAMS 1024

void
gsched_glsl_print (GschedGlslPrinter *printer, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_string_append_vprintf (printer->text, format, args);
  va_end (args);
}

void
gsched_glsl_include (GString *text, const char *name)
{
  g_autofree char *path = g_strdup_printf ("/org/gsched/shaders/%s.glsl", name);
  g_autoptr (GBytes) file = g_resource_lookup_data (gsched_shaders_get_resource (), path, 0, NULL);

  gsched_assert (file != NULL);
  g_string_append_c (text, '\n');
  g_string_append (text, g_bytes_get_data (file, NULL));
}

void
gsched_glsl_refuse (GschedGlslPrinter *printer, const char *format, ...)
{
  va_list args;

  if (printer->refusal != NULL)
    return;
  va_start (args, format);
  printer->refusal = g_strdup_vprintf (format, args);
  va_end (args);
}

/* Parameters */

void
gsched_glsl_print_word (GschedGlslPrinter *printer, guint32 word)
{
  if (printer->params.len == MAX_PARAMS)
    {
      gsched_glsl_print (printer, "%uu", word);
      return;
    }
  gsched_glsl_print (printer, "p%u", printer->params.len);
  gsched_vector_push (&printer->params, word);
}

void
gsched_glsl_print_param (GschedGlslPrinter *printer, gint64 value)
{
  g_string_append (printer->text, "int (");
  gsched_glsl_print_word (printer, (guint32) value);
  g_string_append_c (printer->text, ')');
}

/* After Granlund and Montgomery, "Division by invariant integers using multiplication". The multiplier has 33 bits, of
 * which the highest is left out. */
void
gsched_glsl_print_divisor (GschedGlslPrinter *printer, gint64 value)
{
  guint64 power = 1;

  gsched_assert (value >= 1 && value <= G_MAXINT32);

  while (power < (guint64) value)
    power *= 2;
  g_string_append (printer->text, "Divisor (");
  gsched_glsl_print_param (printer, value);
  g_string_append (printer->text, ", ");
  gsched_glsl_print_word (printer, ((power - value) << 32) / value + 1);
  g_string_append_c (printer->text, ')');
}

guint
gsched_glsl_choose (GschedGlslPrinter *printer, guint n_candidates)
{
  gsched_assert (printer->n_candidates == 1 && n_candidates >= 1);

  printer->n_candidates = n_candidates;
  if (printer->candidate >= n_candidates)
    printer->candidate = 0;
  return printer->candidate;
}

guint
gsched_glsl_choose_near (GschedGlslPrinter *printer, guint usual, gint64 least, gint64 most)
{
  const guint others[] = { usual / 2, usual * 2, usual / 4, usual * 4 };
  guint candidates[1 + G_N_ELEMENTS (others)] = { usual };
  guint n_candidates = 1;

  for (gsize i = 0; i < G_N_ELEMENTS (others); i++)
    if (others[i] >= MAX (least, 1) && others[i] <= most)
      candidates[n_candidates++] = others[i];
  return candidates[gsched_glsl_choose (printer, n_candidates)];
}

void
gsched_glsl_define (GschedGlslPrinter *printer, const char *name, gint64 value)
{
  gsched_glsl_print (printer, "#define %s %d\n", name, (int) value);
}

void
gsched_glsl_define_param (GschedGlslPrinter *printer, const char *name, gint64 value)
{
  gsched_glsl_print (printer, "#define %s ", name);
  gsched_glsl_print_param (printer, value);
  g_string_append_c (printer->text, '\n');
}

void
gsched_glsl_define_divisor (GschedGlslPrinter *printer, const char *name, gint64 value)
{
  gsched_glsl_print (printer, "#define %s ", name);
  gsched_glsl_print_divisor (printer, value);
  g_string_append_c (printer->text, '\n');
}

/* Roles */

/* Splits "index" into i0, i1, … for the axes from @first up to @past. */
static void
print_decoding (GschedGlslPrinter *printer, guint first, guint past, gboolean has_fixed_lengths)
{
  for (guint axis = past - 1; axis > first; axis--)
    {
      gint64 length = printer->ir->lengths[axis];

      gsched_glsl_print (printer, "  int i%u = split (index, ", axis - first);
      if (has_fixed_lengths)
        gsched_glsl_print (printer, "%du", (int) length);
      else
        gsched_glsl_print_divisor (printer, length);
      g_string_append (printer->text, ");\n");
    }
  g_string_append (printer->text, "  int i0 = index;\n");
}

static void
print_share (GschedGlslPrinter *printer, const GschedAffine *affine, GschedAxisRole role)
{
  guint first = printer->ir->first_axes[role];
  const char *separator = "";

  if (role == GSCHED_AXIS_OUTER && affine->offset != 0)
    {
      gsched_glsl_print_param (printer, affine->offset);
      separator = " + ";
    }

  for (guint axis = first; axis < printer->ir->first_axes[role + 1]; axis++)
    {
      if (affine->strides[axis] == 0)
        continue;
      gsched_glsl_print (printer, "%si%u", separator, axis - first);
      separator = " + ";
      if (affine->strides[axis] == 1)
        continue;
      g_string_append (printer->text, " * ");
      gsched_glsl_print_param (printer, affine->strides[axis]);
    }

  if (separator[0] == '\0')
    g_string_append_c (printer->text, '0');
}

void
gsched_glsl_print_role (GschedGlslPrinter *printer, GschedAxisRole role, gboolean has_fixed_lengths)
{
  static const char *const counts[] = { "N_OUTER", "N_ROW", "N_COLUMN", "N_INNER", "N_FEATURE" };
  static const char *const names[] = { "outer", "row", "column", "inner", "feature" };
  const GschedKernelIr *ir = printer->ir;

  if (has_fixed_lengths)
    gsched_glsl_define (printer, counts[role], gsched_kernel_ir_count (ir, role));
  else
    gsched_glsl_define_param (printer, counts[role], gsched_kernel_ir_count (ir, role));

  gsched_glsl_print (printer, "\nPlace\n%s_place (int index)\n{\n", names[role]);
  if (ir->first_axes[role] < ir->first_axes[role + 1])
    print_decoding (printer, ir->first_axes[role], ir->first_axes[role + 1], has_fixed_lengths);

  g_string_append (printer->text, ir->affines.len > 0 ? "  return Place (" : "  return Place (0");
  for (guint32 i = 0; i < ir->affines.len; i++)
    {
      if (i > 0)
        g_string_append (printer->text, ",\n                ");
      print_share (printer, &ir->affines.data[i], role);
    }
  g_string_append (printer->text, ");\n}\n\n");
}
