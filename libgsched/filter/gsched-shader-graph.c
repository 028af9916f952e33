/* Builds a graph of one kernel from what reflection has found in its shader.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-shader-graph.h"

#include <gio/gio.h>

#include "api/gsched-kernel-private.h"
#include "api/gsched-operation.h"
#include "base/gsched-files.h"
#include "filter/gsched-picture-ops.h"

typedef struct
{
  GschedGraph *graph;
  GPtrArray *names; /* of the kernel's arguments that are given, and then NULL */
  GPtrArray *tensors;
  GschedTensor *result;
  gboolean has_input;
} Arguments;

static const GschedFormatInfo *
get_format (const GschedBinding *binding)
{
  GschedFormat format = binding->image.format;

  return gsched_format_get_info (format != GSCHED_NO_FORMAT ? format : GSCHED_FORMAT_RGBA8);
}

/* No parameter of a shader has the names of these dimensions. */
static GschedTensor *
add_picture (GschedGraph *graph, const char *name, const GschedBinding *binding, gboolean is_input, GError **error)
{
  const GschedFormatInfo *info = get_format (binding);
  const char channels[] = { (char) ('0' + info->channels), '\0' };
  const char *shape[] = { "gl_Picture.h", "gl_Picture.w", channels, NULL };

  if (is_input)
    return gsched_graph_add_input (graph, name, info->dtype, shape, error);
  return gsched_graph_add_output (graph, name, info->dtype, shape, error);
}

static gboolean
add_argument (Arguments *self, const GschedBinding *binding, guint place, GError **error)
{
  gboolean is_written = (binding->access & GSCHED_ACCESS_WRITE) != 0;
  const GschedImageDeclaration *image = &binding->image;
  GschedTensor *tensor;

  /* The members of a uniform block that gets no tensor are parameters. */
  if (binding->is_unused || binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return TRUE;
  if (!gsched_binding_is_image (binding) || binding->is_array || image->dimensions != 2 || image->is_layered ||
      image->is_cube)
    return gsched_fail (error, INVALID, "“%s” is no plain 2-D image, so the shader needs a graph file around it",
                        binding->name);
  if (is_written && self->result != NULL)
    return gsched_fail (error, INVALID, "A filter writes one image, and “%s” is a second", binding->name);

  /* A further input may be a table of any format. */
  if ((is_written || !self->has_input) && !gsched_is_picture_dtype (get_format (binding)->dtype))
    return gsched_fail (error, INVALID, "“%s” is %s, and a picture needs a format such as rgba8, rgba16f or r32f",
                        binding->name, get_format (binding)->name);

  tensor = add_picture (self->graph, binding->name, binding, !is_written, error);
  if (tensor == NULL)
    return FALSE;
  if (is_written)
    self->result = tensor;
  self->has_input |= !is_written;
  g_ptr_array_add (self->names, g_strdup_printf ("%u", place));
  g_ptr_array_add (self->tensors, tensor);
  return TRUE;
}

/* A shader with no other image updates a copy of the picture. */
static gboolean
add_copy_of_input (const Arguments *self, const GschedKernelDef *kernel, GError **error)
{
  GSCHED_EACH (binding, kernel->bindings)
    if (gsched_binding_is_image (binding) && (binding->access & GSCHED_ACCESS_WRITE))
      {
        GschedTensor *input = add_picture (self->graph, "gl_Picture", binding, TRUE, error);

        return input != NULL && gsched_graph_add_copy (self->graph, input, self->result, NULL, error) != NULL;
      }
  return TRUE;
}

/* A vector "tint" gives tint_0, tint_1 and so on. */
static gboolean
add_parameters (GschedGraph *graph, GschedOperation *operation, const GschedField *field, GError **error)
{
  g_autofree char *stem = g_strconcat (g_ascii_isdigit (field->name[0]) ? "p" : "", field->name, NULL);
  g_autoptr (GString) list = g_string_new (NULL);
  g_auto (GValue) value = G_VALUE_INIT;

  g_strcanon (stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
  g_value_init (&value, G_TYPE_STRING);
  g_value_set_static_string (&value, field->dtype->kind == GSCHED_NUMBER_FLOAT ? "0.0" : "0");

  for (guint i = 0; i < field->offsets.len; i++)
    {
      g_autofree char *name = field->offsets.len > 1 ? g_strdup_printf ("%s_%u", stem, i) : g_strdup (stem);

      if (!gsched_graph_add_param (graph, name, &value, error))
        return FALSE;
      g_string_append_printf (list, "%s%s", i > 0 ? ", " : "", name);
    }
  g_value_set_string (&value, list->str);
  return gsched_operation_set_param (operation, field->name, &value, error);
}

static gboolean
add_kernel (GschedGraph *graph, GschedKernel *kernel, GError **error)
{
  const GschedKernelDef *def = gsched_kernel_get_def (kernel, NULL);
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  g_autoptr (GPtrArray) tensors = g_ptr_array_new ();
  Arguments arguments = { .graph = graph, .names = names, .tensors = tensors };
  GschedOperation *operation;

  for (guint place = 0; place < def->bindings->len; place++)
    if (!add_argument (&arguments, &def->bindings->data[place], place, error))
      return FALSE;
  if (arguments.result == NULL)
    return gsched_fail (error, INVALID, "A filter writes one image, and this shader writes none");
  if (!arguments.has_input && !add_copy_of_input (&arguments, def, error))
    return FALSE;

  operation = gsched_graph_add_kernel_named (graph, kernel, (const char *const *) names->pdata,
                                             (GschedTensor **) tensors->pdata, tensors->len, def->name, error);
  if (operation == NULL)
    return FALSE;
  GSCHED_EACH (field, &def->params->fields)
    if (!add_parameters (graph, operation, field, error))
      return FALSE;
  return TRUE;
}

GschedGraph *
gsched_graph_load_shader (GFile *file, gboolean is_spirv, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedKernel) kernel =
      gsched_kernel_wrap (gsched_kernel_def_load ("shader", file, is_spirv, NULL, cancellable, error));
  g_autoptr (GschedGraph) graph = gsched_graph_new ();

  if (kernel == NULL)
    return NULL;
  if (!add_kernel (graph, kernel, error))
    {
      gsched_fail_in_file (file, error);
      return NULL;
    }
  return g_steal_pointer (&graph);
}
