/* The stencil, as a shader and as a C function, and the plans that run it in tiles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/stencils.h"

/* Each element of y is a hash of the element of x at its place, of that one's six neighbours, and of where it is in the
 * picture. Row j of y is at row j * down / up of x. Both are [d, h, w]. */
static const char stencil_glsl[] =
    "#version 450\n"
    "layout (local_size_x = 16, local_size_y = 4) in;\n"
    "layout (push_constant) uniform P { int d, h, w, rows, up, down, d0, h0, w0, salt; };\n"
    "layout (binding = 0) readonly buffer X { uint x[]; };\n"
    "layout (binding = 1) readonly buffer T { uint table[]; };\n"
    "layout (binding = 2) writeonly buffer Y { uint y[]; };\n"
    "uint at (int k, int j, int i)\n"
    "{ return x[(clamp (k, 0, d - 1) * h + clamp (j, 0, h - 1)) * w + clamp (i, 0, w - 1)]; }\n"
    "void main () {\n"
    "  int i = int (gl_GlobalInvocationID.x), row = int (gl_GlobalInvocationID.y), k = int (gl_GlobalInvocationID.z);\n"
    "  if (i >= w || row >= rows) return;\n"
    "  int j = row * down / up;\n"
    "  uint sum = at (k, j, i) + 3u * at (k, j, i - 1) + 5u * at (k, j, i + 1) + 7u * at (k, j - 1, i)\n"
    "    + 11u * at (k, j + 1, i) + 13u * at (k - 1, j, i) + 17u * at (k + 1, j, i);\n"
    "  y[(k * rows + row) * w + i] =\n"
    "    sum + table[sum % 16u] + uint (19 * (d0 + k) + 23 * (h0 + j) + 29 * (w0 + i) + row % up + salt);\n"
    "}\n";

typedef struct
{
  int d, h, w, rows, up, down, d0, h0, w0, salt;
} Stencil;

atomic_int failing_origin;

static guint32
at (const Stencil *p, const guint32 *x, int k, int j, int i)
{
  return x[(CLAMP (k, 0, p->d - 1) * p->h + CLAMP (j, 0, p->h - 1)) * p->w + CLAMP (i, 0, p->w - 1)];
}

static gboolean
run_stencil (GschedInvocation *invocation, gpointer data, GError **error)
{
  const Stencil *p = gsched_invocation_get_params (invocation);
  const guint32 *x = gsched_invocation_get_arg (invocation, 0, NULL);
  const guint32 *table = gsched_invocation_get_arg (invocation, 1, NULL);
  guint32 *y = gsched_invocation_get_arg (invocation, 2, NULL);
  guint64 first, past;

  if (p->h0 == failing_origin)
    {
      g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "On purpose");
      return FALSE;
    }

  gsched_invocation_get_range (invocation, &first, &past);
  for (int index = (int) first; index < (int) past; index++)
    {
      int i = index % p->w, row = index / p->w % p->rows, k = index / p->w / p->rows, j = row * p->down / p->up;
      guint32 sum = at (p, x, k, j, i) + 3 * at (p, x, k, j, i - 1) + 5 * at (p, x, k, j, i + 1) +
                    7 * at (p, x, k, j - 1, i) + 11 * at (p, x, k, j + 1, i) + 13 * at (p, x, k - 1, j, i) +
                    17 * at (p, x, k + 1, j, i);

      y[index] = sum + table[sum % TABLE_LENGTH] +
                 (guint32) (19 * (p->d0 + k) + 23 * (p->h0 + j) + 29 * (p->w0 + i) + row % p->up + p->salt);
    }
  return TRUE;
}

void
add_stencil (const char *from, const char *to, const char *rows, const char *more)
{
  static GschedKernel *kernel;
  g_autofree char *words =
      g_strdup_printf ("%s table %s d=d h=h w=w rows=%s up=1 down=1 salt=h_total+gain %s", from, to, rows, more);

  if (kernel == NULL)
    kernel = OK (gsched_kernel_with_func (glsl (stencil_glsl), 4096, run_stencil, NULL, NULL, ERROR));
  OK (gsched_operation_set_size (launch (kernel, words), STRINGS ("w", rows, "d"), ERROR));
}

void
build_chain (const char *first, const char *second)
{
  failing_origin = -1;
  for (const char *const *name = STRINGS ("d_origin", "h_origin", "w_origin", "h_total", "gain"); *name != NULL; name++)
    OK (gsched_graph_add_param (the_graph, *name, GSCHED_INT (0), ERROR));
  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("d", "h", "w"), ERROR));
  OK (gsched_graph_add_temporary (the_graph, "t", "u32", STRINGS ("d", "h", "w"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("d", "h", "w"), ERROR));
  inputs ("table", TABLE_LENGTH);
  add_stencil ("x", "t", "h", first);
  add_stencil ("t", "y", "h", second);
}

GschedBuffer *
random_words (const gint64 *shape, gsize rank)
{
  static guint32 seed;
  g_autoptr (GRand) random = g_rand_new_with_seed (++seed);
  GschedBuffer *buffer = KEEP (gsched_buffer_new (the_context (), "u32", shape, rank, ERROR));
  gsize size = gsched_buffer_get_size (buffer);
  g_autofree guint8 *bytes = g_malloc (size + 1);

  for (gsize i = 0; i < size; i++)
    bytes[i] = g_rand_int (random);
  return KEEP (gsched_buffer_new_from_bytes (the_context (), "u32", shape, rank, bytes_of (bytes, size), ERROR));
}

GschedPlanOptions *
tile_options (GschedBuffer *x, const char *tiles, guint overlap, guint step)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  g_auto (GStrv) words = g_strsplit (tiles, " ", -1);

  OK (gsched_plan_options_set_input (options, "x", x, ERROR));
  for (char **word = words; *word != NULL; word++)
    if (**word != '\0')
      OK (gsched_plan_options_set_tile (options, (char[]){ **word, '\0' }, g_ascii_strtoll (*word + 2, NULL, 10),
                                        ERROR));
  gsched_plan_options_set_tile_overlap (options, overlap);
  gsched_plan_options_set_tile_step (options, step);
  return options;
}

GschedPlan *
compile_chain (GschedBuffer *x, const char *tiles, guint overlap, guint step)
{
  GschedPlanOptions *options = tile_options (x, tiles, overlap, step);
  gsize rank;

  /* A tiled plan puts the true total in the place of this. */
  OK (gsched_plan_options_set_param (
      options, "h_total", GSCHED_INT (strchr (tiles, 'h') != NULL ? 0 : gsched_buffer_get_shape (x, &rank)[1]), ERROR));
  OK (gsched_plan_options_set_input (options, "table", ramp (TABLE_LENGTH, 5, 77), ERROR));
  return KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

void
assert_same (GschedBuffer *a, GschedBuffer *b)
{
  g_assert_cmpmem (contents (a), gsched_buffer_get_size (a), contents (b), gsched_buffer_get_size (b));
}

GschedBuffer *
untiled (GschedBuffer *x)
{
  return output (run (compile_chain (x, "", 0, 1)), "y");
}
