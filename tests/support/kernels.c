/* The tests' kernels.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/kernels.h"

#include "api/gsched-kernel-private.h"
#include "support/harness.h"

#define GRAIN 4096

typedef struct
{
  guint32 *arrays[3];
  gsize lengths[3];
  guint32 a;
  guint32 b;
} Call;

typedef struct
{
  const char *name;
  guint n_arrays;
  const char *glsl;
  void (*element) (const Call *call, gsize i);
  GschedKernel *kernel;
} Recipe;

static void
affine (const Call *call, gsize i)
{
  call->arrays[1][i] = call->a * call->arrays[0][i] + call->b;
}

static void
bump (const Call *call, gsize i)
{
  call->arrays[0][i]++;
}

static void
sum (const Call *call, gsize i)
{
  call->arrays[2][i] = call->arrays[0][i] + call->arrays[1][i];
}

static void
split (const Call *call, gsize i)
{
  call->arrays[1][i] = call->arrays[0][i] + 1;
  call->arrays[2][i] = 2 * call->arrays[0][i];
}

static void
count (const Call *call, gsize i)
{
  g_atomic_int_inc ((int *) &call->arrays[1][call->arrays[0][i] % call->lengths[1]]);
}

static void
slow (const Call *call, gsize i)
{
  if (i == 0)
    g_usleep (call->a);
  call->arrays[1][i] = call->arrays[0][i];
}

/* The hash stays odd, which no compiler sees. */
static Recipe recipes[] = {
  { "affine", 2, "y[i] = a * x[i] + b;", affine },
  { "bump", 1, "x[i] += 1u;", bump },
  { "sum", 3, "z[i] = x[i] + y[i];", sum },
  { "split", 3, "y[i] = x[i] + 1u; z[i] = 2u * x[i];", split },
  { "count", 2, "atomicAdd (y[x[i] % y.length ()], 1u);", count },
  { "slow", 2,
    "uint h = 2u * i + 1u; for (uint r = 0u; r < a; r++) h = h * h * 1664525u + 2u * r; y[i] = x[i] + uint (h == 2u * "
    "b);",
    slow },
  { "image-affine", 2, "imageStore (y, p, a * imageLoad (x, p) + b);", affine },
  { "image-bump", 1, "imageStore (x, p, imageLoad (x, p) + 1u);", bump },
};

static gboolean
run_recipe (GschedInvocation *invocation, gpointer data, GError **error)
{
  const guint32 *params = gsched_invocation_get_params (invocation);
  Call call = { .a = params[0], .b = params[1] };
  const Recipe *recipe = data;
  guint64 first, past;

  for (guint i = 0; i < recipe->n_arrays; i++)
    {
      call.arrays[i] = gsched_invocation_get_arg (invocation, i, &call.lengths[i]);
      call.lengths[i] /= sizeof (guint32);
    }
  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    recipe->element (&call, i);
  return TRUE;
}

static void
append_buffer_code (GString *source, const Recipe *recipe)
{
  for (guint i = 0; i < recipe->n_arrays; i++)
    g_string_append_printf (source, "layout (binding = %u) buffer B%u { uint %c[]; };\n", i, i, 'x' + i);
  g_string_append_printf (source, "void main () { uint i = gl_GlobalInvocationID.x; if (i < x.length ()) { %s } }\n",
                          recipe->glsl);
}

static void
append_image_code (GString *source, const Recipe *recipe)
{
  for (guint i = 0; i < recipe->n_arrays; i++)
    g_string_append_printf (source, "layout (binding = %u, r32ui) uniform uimage2D %c;\n", i, 'x' + i);
  g_string_append_printf (
      source, "void main () { ivec2 p = ivec2 (gl_GlobalInvocationID.xy); if (p.x < imageSize (x).x) { %s } }\n",
      recipe->glsl);
}

static GschedKernel *
build (Recipe *recipe)
{
  g_autoptr (GString) source = g_string_new (GLSL_HEAD "layout (push_constant) uniform P { uint a; uint b; };\n");
  g_autoptr (GschedKernel) shader = NULL;

  if (g_str_has_prefix (recipe->name, "image-"))
    append_image_code (source, recipe);
  else
    append_buffer_code (source, recipe);
  shader = OK (gsched_kernel_new_from_glsl (recipe->name, source->str, ERROR));
  return OK (gsched_kernel_with_func (shader, GRAIN, run_recipe, recipe, NULL, ERROR));
}

GschedKernel *
test_kernel (const char *name)
{
  static GschedLock lock;
  Recipe *recipe = recipes;
  GSCHED_LOCKED (&lock);

  while (!g_str_equal (recipe->name, name))
    g_assert_true (++recipe < recipes + G_N_ELEMENTS (recipes));
  if (recipe->kernel == NULL)
    recipe->kernel = build (recipe);
  return recipe->kernel;
}

GBytes *
test_kernel_spirv (const char *name)
{
  return gsched_kernel_get_def (test_kernel (name), NULL)->shader->code;
}
