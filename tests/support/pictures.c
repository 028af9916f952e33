/* Builds graphs of image shaders, and checks their results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/pictures.h"

#include <math.h>

#include "api/gsched-plan-private.h"
#include "plan/gsched-random.h"

GschedKernel *
texel_kernel (const char *declarations, const char *body)
{
  return glsl (quoted ("#version 450\n"
                       "#extension GL_EXT_buffer_reference : enable\n"
                       "#extension GL_EXT_nonuniform_qualifier : enable\n"
                       "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : enable\n"
                       "%s\nvoid main () { ivec3 p = ivec3 (gl_GlobalInvocationID); %s }\n",
                       declarations, body));
}

static const char *const *
split (const char *text)
{
  return keep_full (g_strsplit (text, " ", -1), (GDestroyNotify) g_strfreev);
}

void
input_of (const char *name, const char *type)
{
  OK (gsched_graph_add_input (the_graph, name, split (type)[0], split (type) + 1, ERROR));
}

void
output_of (const char *name, const char *type)
{
  OK (gsched_graph_add_output (the_graph, name, split (type)[0], split (type) + 1, ERROR));
}

void
temporary_of (const char *name, const char *type)
{
  OK (gsched_graph_add_temporary (the_graph, name, split (type)[0], split (type) + 1, ERROR));
}

void
view_of (const char *name, const char *base, guint offset, const char *shape)
{
  OK (gsched_graph_add_view (the_graph, name, tensor (base), quoted ("%u", offset), split (shape), ERROR));
}

GschedOperation *
launch_named (GschedKernel *kernel, const char *words)
{
  g_auto (GStrv) names = g_strsplit (words, " ", -1);
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  GschedOperation *operation;

  for (char **name = names; *name != NULL; name++)
    {
      char *sign = strchr (*name, '=');

      *sign = '\0';
      g_ptr_array_add (args, tensor (sign + 1));
    }
  operation = OK (gsched_graph_add_kernel_named (the_graph, kernel, (const char *const *) names,
                                                 (GschedTensor **) args->pdata, args->len, NULL, ERROR));
  OK (gsched_operation_set_device (operation, the_device, ERROR));
  return operation;
}

static GschedBuffer *
make_buffer (GschedPlan *plan, const char *name)
{
  gsize rank;
  const gint64 *shape = OK (gsched_plan_get_shape (plan, name, &rank, ERROR));
  GschedBuffer *buffer =
      KEEP (gsched_buffer_new (the_context (), gsched_plan_get_dtype (plan, name, NULL), shape, rank, ERROR));

  OK (gsched_plan_bind (plan, name, buffer, ERROR));
  return buffer;
}

const guint8 *
feed_bytes (GschedPlan *plan, const char *name, gconstpointer bytes)
{
  GschedBuffer *buffer = make_buffer (plan, name);

  finish (KEEP (gsched_buffer_write (buffer, bytes_of (bytes, gsched_buffer_get_size (buffer)), ERROR)));
  return bytes;
}

const float *
feed_floats (GschedPlan *plan, const char *name, float first, float step)
{
  gsize count = gsched_buffer_get_size (make_buffer (plan, name)) / sizeof (float);
  float *values = keep_full (g_new (float, count + 1), g_free);

  for (gsize i = 0; i < count; i++)
    values[i] = first + step * (float) i;
  feed_bytes (plan, name, values);
  return values;
}

guint8 *
noise (gsize size)
{
  guint8 *bytes = keep_full (g_malloc (size + 1), g_free);
  GschedRandom random = { size };

  for (gsize i = 0; i < size; i++)
    bytes[i] = gsched_random_below (&random, 256);
  return bytes;
}

void
check_floats (const char *place, GschedBuffer *buffer, const float *expected, gsize count, float tolerance)
{
  const float *values = contents (buffer);

  g_assert_cmpuint (gsched_buffer_get_size (buffer), ==, count * sizeof (float));
  for (gsize i = 0; i < count; i++)
    if (!(fabsf (values[i] - expected[i]) <= tolerance))
      g_error ("%s: element %zu is %g, and should be %g", place, i, values[i], expected[i]);
}

void
check_float_ramp (const char *place, GschedBuffer *buffer, float first, float step)
{
  gsize count = gsched_buffer_get_size (buffer) / sizeof (float);
  g_autofree float *expected = g_new (float, count);

  g_assert_cmpuint (count, >, 0);
  for (gsize i = 0; i < count; i++)
    expected[i] = first + step * (float) i;
  check_floats (place, buffer, expected, count, 0);
}

const GschedSchedule *
schedule_of (GschedPlan *plan)
{
  return plan->compilation->schedule;
}

guint
count_conversions (GschedPlan *plan)
{
  guint count = 0;

  GSCHED_EACH (step, &schedule_of (plan)->steps)
    count += step->kind == GSCHED_STEP_CONVERT;
  return count;
}

GschedBuffer *
run_on_ramp (void)
{
  GschedPlan *plan = compile ();

  feed_floats (plan, "x", 0, 1);
  return output (run (plan), "y");
}
