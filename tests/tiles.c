/* Runs in tiles: their values against those of one run, their size, their order, and their failures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"
#include "support/shim.h"
#include "support/words.h"
#include "tile/gsched-tile-axis.h"

#define TABLE_LENGTH 16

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

/* The C kernel fails in the tile whose h0 this is. */
static atomic_int failing_origin;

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

static void
add_stencil (const char *from, const char *to, const char *rows, const char *more)
{
  static GschedKernel *kernel;
  g_autofree char *words =
      g_strdup_printf ("%s table %s d=d h=h w=w rows=%s up=1 down=1 salt=h_total+gain %s", from, to, rows, more);

  if (kernel == NULL)
    kernel = OK (gsched_kernel_with_func (glsl (stencil_glsl), 4096, run_stencil, NULL, NULL, ERROR));
  OK (gsched_operation_set_size (launch (kernel, words), STRINGS ("w", rows, "d"), ERROR));
}

#define ORIGINS "d0=d_origin h0=h_origin w0=w_origin"
#define NO_ORIGINS "d0=0 h0=0 w0=0"

/* x → t → y, which needs an overlap of 2. */
static void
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

static GschedBuffer *
noise (const char *dtype, const gint64 *shape, gsize rank)
{
  static guint32 seed;
  g_autoptr (GRand) random = g_rand_new_with_seed (++seed);
  GschedBuffer *buffer = KEEP (gsched_buffer_new (the_context (), dtype, shape, rank, ERROR));
  gsize size = gsched_buffer_get_size (buffer);
  g_autofree guint8 *bytes = g_malloc (size + 1);

  for (gsize i = 0; i < size; i++)
    bytes[i] = g_rand_int (random);
  return KEEP (gsched_buffer_new_from_bytes (the_context (), dtype, shape, rank, bytes_of (bytes, size), ERROR));
}

/* @tiles is as in "h=8 w=0", and may be empty. */
static GschedPlanOptions *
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

static GschedPlan *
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

static void
assert_same (GschedBuffer *a, GschedBuffer *b)
{
  g_assert_cmpmem (contents (a), gsched_buffer_get_size (a), contents (b), gsched_buffer_get_size (b));
}

static GschedBuffer *
untiled (GschedBuffer *x)
{
  return output (run (compile_chain (x, "", 0, 1)), "y");
}

TEST (kept_parts_cover_the_axis_once_with_their_overlap, ONCE)
{
  for (guint64 total = 0; total < 40; total++)
    for (guint code = 0; code < 4 * 4 * 42; code++)
      {
        GschedTileAxis axis = gsched_tile_axis_new (total, code % 4, 1 + code / 4 % 4);
        guint64 longest = code / 16;
        guint64 done = 0;

        gsched_tile_axis_fit (&axis, longest);
        g_assert_true (longest < total || axis.count == 1);
        g_assert_true (axis.length <= longest || axis.stride == axis.step);
        for (guint64 index = 0; index < axis.count; index++)
          {
            GschedTileSpan span = gsched_tile_axis_get_span (&axis, index);

            g_assert_true (span.origin % axis.step == 0 && span.origin + axis.length <= total);
            g_assert_true (span.kept_start == done && (span.kept_end > done || total == 0));
            g_assert_true (span.kept_start == 0 || span.kept_start >= span.origin + code % 4);
            g_assert_true (span.kept_end == total || span.kept_end + code % 4 <= span.origin + axis.length);
            done = span.kept_end;
          }
        g_assert_cmpuint (done, ==, total);
      }
}

static void
compare_at_random (gboolean has_halves)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (has_halves);
  guint n_tiled = 0;

  for (guint round = 0; round < count_seeds (8, 200); round++)
    {
      gint64 shape[] = { g_rand_int_range (random, 1, 14), g_rand_int_range (random, 2, 40),
                         g_rand_int_range (random, 1, 40) };
      guint cut = g_rand_int_range (random, 1, 8);
      guint step = g_rand_int_range (random, 1, 3) * (has_halves ? 2 : 1);
      GschedBuffer *x = noise ("u32", shape, 3);
      g_autoptr (GString) tiles = g_string_new (NULL);
      GschedRun *whole, *joined;
      GschedPlan *plan;

      for (guint axis = 0; axis < 3; axis++)
        if (cut & (1 << axis))
          g_string_append_printf (tiles, "%c=%d ", "dhw"[axis], g_rand_int_range (random, 2, 12));
      plan = compile_chain (x, tiles->str, g_rand_int_range (random, 2, 4), step);
      n_tiled += gsched_plan_get_n_tiles (plan) > 1;
      joined = run (plan);
      whole = run (compile_chain (x, "", 0, 1));
      assert_same (output (joined, "y"), output (whole, "y"));
      assert_same (output (joined, "scaled"), output (whole, "scaled"));
    }
  g_assert_cmpuint (n_tiled, >=, count_seeds (8, 200) / 2);
}

TEST (the_result_is_that_of_one_run, ON_EACH | ON_TWINS)
{
  gboolean has_twins = (the_flags & GSCHED_DEBUG_TWIN) != 0;

  build_chain (ORIGINS, ORIGINS);
  OK (gsched_graph_add_output (the_graph, "scaled", "u32", STRINGS ("d", "3*h", "w"), ERROR));
  add_stencil ("t", "scaled", "3*h", has_twins ? ORIGINS " up=3 @gpu1" : ORIGINS " up=3");
  compare_at_random (FALSE);
}

TEST (a_step_lets_lengths_be_halved, ON_EACH)
{
  build_chain (ORIGINS, ORIGINS);
  OK (gsched_graph_add_output (the_graph, "scaled", "u32", STRINGS ("d", "(h+1)/2", "w"), ERROR));
  add_stencil ("t", "scaled", "(h+1)/2", ORIGINS " down=2");
  compare_at_random (TRUE);
}

TEST (too_little_overlap_leaves_a_seam, ON_CPU)
{
  GschedBuffer *x = noise ("u32", SHAPE (1, 20, 5));
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (x, "h=6", 1, 0);
  g_assert_cmpint (OK (gsched_plan_get_tile_length_with_overlap (plan, "h", ERROR)), ==, 8);
  g_assert_cmpuint (gsched_plan_get_n_tiles (plan), ==, 3);
  FAILS (gsched_plan_get_tile_length_with_overlap (plan, "w", ERROR) >= 0, NOT_FOUND, "“w”");
  g_assert_cmpint (memcmp (contents (output (run (plan), "y")), contents (untiled (x)), 400), !=, 0);
}

/* Compiles x + operator (x), for an x of [1, 2, h, w] in tiles along h. */
static void
compile_operator_in_tiles (const char *text, gint64 tile_length)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x, *y;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("1", "2", "h", "w"), ERROR));
  y = apply_text (options, x, text);
  if (!g_str_has_prefix (text, "Resize"))
    y = apply ("Add", x, y);
  OK (gsched_graph_expose (the_graph, "y", y, ERROR));
  OK (gsched_plan_options_set_dim (options, "h", 24, ERROR));
  OK (gsched_plan_options_set_dim (options, "w", 8, ERROR));
  OK (gsched_plan_options_set_tile (options, "h", tile_length, ERROR));
  KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

TEST (an_operator_along_a_whole_tiled_dimension_gets_a_warning, ON_CPU)
{
  static const char *const spanning[] = {
    "GlobalAveragePool $",
    "InstanceNormalization $ 2 2",
    "Softmax $ axis=2",
    "CumSum $ axis=2",
    "Slice $ starts=-1 ends=-9223372036854775807 axes=2 steps=-1",
  };
  static const char *const local[] = {
    "Softmax $ axis=3",
    "ReduceMean $ axes=1",
    "Conv $ 2x2x3x3 pads=1,1,1,1",
    "ConvTranspose $ 2x2x3x3 pads=1,1,1,1",
    "MaxPool $ kernel_shape=3,3 pads=1,1,1,1",
    "Resize $ scales=1,1,2,2 mode=cubic",
    "Resize $ scales=1,1,2,2 mode=linear antialias=1",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (spanning); i++)
    {
      g_test_expect_message ("Gsched", G_LOG_LEVEL_WARNING, "*works along the whole of “h”*");
      compile_operator_in_tiles (spanning[i], 8);
      g_test_assert_expected_messages ();
      compile_operator_in_tiles (spanning[i], 24);
    }

  /* Any other warning ends the test. */
  for (gsize i = 0; i < G_N_ELEMENTS (local); i++)
    compile_operator_in_tiles (local[i], 8);
}

TEST (tiles_fill_the_budget_and_keep_to_it, ON_GPUS)
{
  GschedMemoryPool *pool;
  GschedBuffer *x, *y;
  GschedPlan *plan;
  GschedRun *runs[3];
  guint64 peak;

  the_memory_limit = 256 << 10;
  pool = gsched_device_get_pool (device (the_device));
  x = noise ("u32", SHAPE (1, 301, 403));
  build_chain (ORIGINS, ORIGINS);
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "", 0, 1), NULL, ERROR), NO_MEMORY,
         "tiles");
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "h=0 w=0", 100, 1), NULL, ERROR),
         NO_MEMORY, "For a tile with h = 201, w = 201");
  g_assert_cmpuint (gsched_plan_get_n_tiles (compile_chain (noise ("u32", SHAPE (1, 140, 140)), "h=0 w=0", 2, 1)), ==,
                    1);

  plan = compile_chain (x, "h=0 w=0", 2, 1);
  OK (gsched_plan_get_peak_bytes (plan, the_device, &peak, ERROR));
  g_assert_cmpuint (peak, >, the_memory_limit / 2);

  /* Each needs most of the budget, so it waits for the memory of the one before. */
  runs[0] = submit (plan);
  runs[1] = submit (compile_chain (x, "h=0", 2, 1));
  runs[2] = submit (plan);
  finish (runs[2]);
  finish (runs[1]);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool), <=, the_memory_limit);

  gsched_memory_pool_set_budget (pool, 16 << 20);
  y = untiled (x);
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    assert_same (output (runs[i], "y"), y);
}

TEST (tiles_keep_to_the_binding_range, ON_GPU)
{
  GschedBuffer *x;
  GschedPlan *plan;

  shim.max_storage_range = 4096;
  x = noise ("u32", SHAPE (1, 61, 90));
  build_chain (ORIGINS, ORIGINS);
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "", 0, 1), NULL, ERROR), UNSUPPORTED,
         "tiles");
  plan = compile_chain (x, "h=0 w=0", 2, 1);
  g_assert_cmpuint (gsched_plan_get_n_tiles (plan), <=, 12);
  assert_same (output (run (plan), "y"), output (run (compile_chain (x, "h=5 w=7", 2, 1)), "y"));
}

TEST (a_steady_state_records_no_kernels_and_allocates_nothing, ON_GPUS)
{
  GschedPlan *plan;
  int n_barriers;

  /* Recording these takes 20 barriers, far more than the copies of a tile. */
  build_chain (NO_ORIGINS, NO_ORIGINS);
  for (guint i = 0; i < 10; i++)
    {
      add_stencil ("y", "t", "h", NO_ORIGINS);
      add_stencil ("t", "y", "h", NO_ORIGINS);
    }
  plan = compile_chain (noise ("u32", SHAPE (1, 120, 8)), "h=4", 0, 1);
  drop (run (plan));

  n_barriers = shim.n_compute_barriers;
  shim.fault.only = "vkAllocateMemory";
  shim.fault.result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  shim.fault.countdown = 1;
  run (plan);
  g_assert_cmpint (shim.fault.countdown, ==, 1);
  g_assert_cmpint (shim.n_compute_barriers - n_barriers, <, (gint64) 10 * gsched_plan_get_n_tiles (plan));
}

TEST (a_run_keeps_its_place_in_the_order, ON_EACH)
{
  GschedBuffer *x = noise ("u32", SHAPE (2, 50, 9));
  GschedBuffer *table = ramp (TABLE_LENGTH, 5, 77);
  GschedBuffer *expected;
  GschedRun *first, *second;
  GschedEvent *gate;
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  expected = untiled (untiled (x));
  plan = compile_chain (x, "h=3", 2, 1);
  OK (gsched_plan_bind (plan, "table", table, ERROR));
  first = submit_gated (plan, &gate);
  OK (gsched_plan_bind (plan, "x", output (first, "y"), ERROR));
  second = submit (plan);

  /* None of this may reach the two runs. */
  OK (gsched_plan_set_param (plan, "gain", GSCHED_INT (9), ERROR));
  drop (plan);
  keep (OK (gsched_buffer_fill (x, GSCHED_INT (0), ERROR)));
  keep (OK (gsched_buffer_fill (table, GSCHED_INT (0), ERROR)));
  keep (OK (gsched_buffer_fill (output (first, "y"), GSCHED_INT (1), ERROR)));
  open_gate (gate);
  assert_same (output (second, "y"), expected);
  assert_ramp (output (first, "y"), 1, 0);
}

TEST (slices_and_buffers_on_a_device_are_bound, ON_EACH)
{
  GschedBuffer *x = noise ("u32", SHAPE (1, 30, 7));
  GschedBuffer *both = ramp (500, 0, 0);
  GschedBuffer *in = KEEP (gsched_buffer_slice (both, 3, SHAPE (1, 30, 7), ERROR));
  GschedBuffer *out = KEEP (gsched_buffer_slice (both, 213, SHAPE (1, 30, 7), ERROR));
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  keep (OK (gsched_buffer_copy_from (in, x, ERROR)));
  keep (OK (gsched_buffer_prefetch (both, device (the_device), ERROR)));
  plan = compile_chain (in, "h=8 w=2", 2, 1);
  OK (gsched_plan_bind (plan, "y", out, ERROR));
  OK (gsched_plan_bind (
      plan, "table", KEEP (gsched_buffer_slice (ramp (TABLE_LENGTH + 1, 5 - 77, 77), 1, SHAPE (TABLE_LENGTH), ERROR)),
      ERROR));
  run (plan);
  assert_same (out, untiled (x));
  assert_same (in, x);
  assert_ramp (KEEP (gsched_buffer_slice (both, 423, SHAPE (77), ERROR)), 0, 0);
}

TEST (pictures_may_have_a_row_stride, ON_EACH)
{
  GschedBuffer *frame = ramp (400, 7, 0);
  GschedBuffer *x = KEEP (gsched_buffer_view_rows (ramp (400, 1, 3), "u32", SHAPE (3, 20, 5), 8, 440, ERROR));
  GschedBuffer *y = KEEP (gsched_buffer_view_rows (frame, "u32", SHAPE (3, 20, 5), 0, 480, ERROR));
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (x, "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  run (plan);
  assert_same (y, untiled (x));
  assert_ramp (KEEP (gsched_buffer_slice (frame, 100, SHAPE (20), ERROR)), 7, 0);
}

TEST (a_run_without_room_is_refused_and_keeps_nothing, ON_GPUS)
{
  GschedMemoryPool *pool = gsched_device_get_pool (device (the_device));
  GschedBuffer *x = noise ("u32", SHAPE (1, 200, 100));
  GschedPlan *plan;
  guint64 peak;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (x, "h=50", 2, 1);
  OK (gsched_plan_get_peak_bytes (plan, the_device, &peak, ERROR));
  gsched_memory_pool_set_budget (pool, peak - 4096);
  FAILS (gsched_plan_submit (plan, ERROR), NO_MEMORY, "bytes are needed");
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), <, 4096);

  gsched_memory_pool_set_budget (pool, peak);
  x = output (run (plan), "y");
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), <, 4096);
  assert_same (x, output (run (plan), "y"));
}

static guint32
add_lookup (guint32 sum, const guint32 *table)
{
  return sum + table[4 + sum % 4];
}

/* The first element after two passes of the kernel below. */
static guint32
find_corner (const guint32 *x, gsize width, const guint32 *table)
{
  guint32 first = add_lookup (x[0] + 3 * x[width + 1], table);
  guint32 second = add_lookup (x[0] + 3 * x[2 * width + 2], table);

  return add_lookup (first + 3 * second, table);
}

/* x → t → y as images, which needs an overlap of 2. */
static void
build_image_chain (void)
{
  static const char source[] =
      "#version 450\n"
      "layout (local_size_x = 8, local_size_y = 8) in;\n"
      "layout (binding = 0, r32ui) readonly uniform uimage2D x;\n"
      "layout (binding = 1, r32ui) readonly uniform uimage2D table;\n"
      "layout (binding = 2, r32ui) writeonly uniform uimage2D y;\n"
      "void main () {\n"
      "  ivec2 p = ivec2 (gl_GlobalInvocationID.xy), last = imageSize (x) - 1;\n"
      "  uvec4 sum = imageLoad (x, clamp (p - 1, ivec2 (0), last)) + 3u * imageLoad (x, min (p + 1, last));\n"
      "  if (p == min (p, last)) imageStore (y, p, sum + imageLoad (table, ivec2 (sum.x % 4u, 1)));\n"
      "}\n";
  GschedKernel *kernel = glsl (source);

  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("h", "w"), ERROR));
  OK (gsched_graph_add_input (the_graph, "table", "u32", STRINGS ("2", "4"), ERROR));
  OK (gsched_graph_add_temporary (the_graph, "t", "u32", STRINGS ("h", "w"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("h", "w"), ERROR));
  OK (gsched_operation_set_size (launch (kernel, "x table t"), STRINGS ("w", "h"), ERROR));
  OK (gsched_operation_set_size (launch (kernel, "t table y"), STRINGS ("w", "h"), ERROR));
}

TEST (images_are_cut_to_what_fits, ON_GPUS)
{
  GschedBuffer *x = noise ("u32", SHAPE (203, 311));
  GschedBuffer *table = noise ("u32", SHAPE (2, 4));
  GschedMemoryPool *pool = gsched_device_get_pool (device (the_device));
  GschedBuffer *results[2];

  build_image_chain ();

  /* The first run has plenty of room, and leaves its buffers on the device as images. */
  for (guint i = 0; i < 2; i++)
    {
      GschedPlan *plan =
          KEEP (gsched_context_compile (the_context (), the_graph, tile_options (x, "h=0 w=0", 2, 1), NULL, ERROR));

      g_assert_cmpint (gsched_plan_get_n_tiles (plan) > 1, ==, i);
      OK (gsched_plan_bind (plan, "table", table, ERROR));
      results[i] = output (run (plan), "y");
      gsched_memory_pool_set_budget (pool, 600 << 10);
    }
  assert_same (results[0], results[1]);
  g_assert_cmphex (*(const guint32 *) contents (results[1]), ==, find_corner (contents (x), 311, contents (table)));
}

TEST (tiles_keep_to_the_largest_image, ON_GPU)
{
  GschedBuffer *x, *table, *results[2];

  shim.max_image_side = 32;
  x = noise ("u32", SHAPE (50, 100));
  table = noise ("u32", SHAPE (2, 4));
  build_image_chain ();
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "", 0, 1), NULL, ERROR), UNSUPPORTED,
         "32");
  for (guint i = 0; i < 2; i++)
    {
      GschedPlanOptions *options = tile_options (x, i == 0 ? "h=0 w=0" : "h=20 w=9", 2, 1);
      GschedPlan *plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));

      g_assert_true (i > 0 || gsched_plan_get_n_tiles (plan) == 2 * 4);
      OK (gsched_plan_bind (plan, "table", table, ERROR));
      results[i] = output (run (plan), "y");
    }
  assert_same (results[0], results[1]);
  g_assert_cmphex (*(const guint32 *) contents (results[0]), ==, find_corner (contents (x), 100, contents (table)));
}

static gboolean
wait_for_last_run (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  GschedRun *last = ((GschedRun **) data)[1];

  FAILS (gsched_event_wait (GSCHED_EVENT (last), NULL, ERROR), DEADLOCK, "callback");
  FAILS (gsched_buffer_read (output (last, "y"), NULL, ERROR), DEADLOCK, "callback");
  return TRUE;
}

TEST (a_callback_cannot_wait_for_its_run_or_the_next, ON_EACH)
{
  GschedBuffer *x = noise ("u32", SHAPE (1, 40, 4));
  GschedRun *runs[2];
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  callback ("t", "", wait_for_last_run, runs);
  plan = compile_chain (x, "h=4", 2, 1);
  runs[0] = submit (plan);
  runs[1] = submit (plan);
  finish (runs[1]);
  assert_same (output (runs[0], "y"), output (runs[1], "y"));
}

typedef struct
{
  GCancellable *cancellable;
  guint n_calls;
  double fraction;
} Watch;

static gboolean
count_tile (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  Watch *watch = data;

  if (++watch->n_calls == 5)
    g_cancellable_cancel (watch->cancellable);
  return TRUE;
}

static void
note_progress (GschedRun *run, double fraction, Watch *watch)
{
  g_assert_cmpfloat (fraction, >, watch->fraction);
  watch->fraction = fraction;
}

TEST (a_run_tells_its_progress_and_can_be_cancelled, ON_EACH)
{
  GschedBuffer *x = noise ("u32", SHAPE (1, 124, 4));
  Watch watch = { .cancellable = keep (g_cancellable_new ()) };
  GschedPlan *plan;
  GschedRun *cancelled, *whole;

  build_chain (ORIGINS, ORIGINS);
  callback ("t", "", count_tile, &watch);
  plan = compile_chain (x, "h=4", 2, 1);
  cancelled = KEEP (gsched_plan_submit_full (plan, NULL, watch.cancellable, ERROR));
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (cancelled), NULL, ERROR));
  IS_CANCELLED (gsched_buffer_read (output (cancelled, "y"), NULL, ERROR));
  g_assert_cmpuint (watch.n_calls, ==, 5);
  g_assert_cmpfloat (gsched_run_get_fraction (cancelled), <=, 5.0 / 30);

  whole = submit (plan);
  g_signal_connect (whole, "progress", G_CALLBACK (note_progress), &watch);
  ITERATE_UNTIL (watch.fraction > 0);
  g_assert_cmpfloat (watch.fraction, <, 1);
  finish (whole);
  g_assert_cmpfloat (watch.fraction, ==, 1);
  g_assert_cmpuint (watch.n_calls, ==, 35);
  assert_same (output (whole, "y"), untiled (x));
}

TEST (a_withdrawn_run_changes_nothing, ON_EACH)
{
  GschedBuffer *y = ramp (120, 1, 2);
  GschedEvent *gate;
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (noise ("u32", SHAPE (1, 30, 4)), "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", KEEP (gsched_buffer_slice (y, 0, SHAPE (1, 30, 4), ERROR)), ERROR));
  g_assert_true (gsched_run_withdraw (submit_gated (plan, &gate)));
  assert_ramp (y, 1, 2);
}

TEST (a_failing_tile_fails_the_whole, ON_EACH)
{
  GschedBuffer *x = noise ("u32", SHAPE (1, 100, 4));
  GschedBuffer *y = noise ("u32", SHAPE (1, 100, 4));
  GschedPlan *plan;

  build_chain (ORIGINS " @cpu", ORIGINS);
  plan = compile_chain (x, "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  failing_origin = 40;
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), FAILED, "tile that starts at h = 40");
  FAILS (gsched_buffer_read (KEEP (gsched_buffer_slice (y, 0, SHAPE (4), ERROR)), NULL, ERROR), FAILED, "On purpose");

  /* A run that reads that fails too, and one that replaces it mends it. */
  failing_origin = -1;
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (compile_chain (y, "h=9", 2, 1))), NULL, ERROR), FAILED, "On purpose");
  run (plan);
  assert_same (y, untiled (x));
}

TEST (a_profile_has_the_first_tile, ON_EACH)
{
  GschedRunOptions *options = keep (gsched_run_options_new ());
  double start_us, end_us;
  GschedRun *profiled;

  build_chain (ORIGINS " #first", ORIGINS);
  gsched_run_options_set_profiled (options, TRUE);
  profiled = KEEP (
      gsched_plan_submit_full (compile_chain (noise ("u32", SHAPE (1, 30, 4)), "h=4", 2, 1), options, NULL, ERROR));
  finish (profiled);
  OK (gsched_run_get_node_time (profiled, "first", &start_us, &end_us, ERROR));
  g_assert_true (start_us > 0 && end_us >= start_us);
}

static void
assert_refused (const char *dtype, const char *const *shape, gboolean is_input, const char *text)
{
  GschedGraph *graph = keep (gsched_graph_new ());
  GschedTensor *(*add) (GschedGraph *, const char *, const char *, const char *const *, GError **) =
      is_input ? gsched_graph_add_input : gsched_graph_add_output;
  g_autoptr (GError) error = NULL;

  OK (gsched_graph_add_input (graph, "x", "u32", STRINGS ("h", "w"), ERROR));
  OK (gsched_graph_add_fill (graph, OK (add (graph, "y", dtype, shape, ERROR)), GSCHED_INT (1), NULL, ERROR));
  g_assert_null (gsched_context_compile (the_context (), graph,
                                         tile_options (noise ("u32", SHAPE (20, 20)), "h=4 w=0", 1, 1), NULL, &error));
  g_assert_true (error->domain == GSCHED_ERROR);
  g_assert_nonnull (strstr (error->message, "Tensor “y”"));
  g_assert_nonnull (strstr (error->message, text));
}

TEST (what_cannot_be_joined_is_refused, ON_CPU)
{
  GschedPlanOptions *options = tile_options (noise ("u32", SHAPE (1, 20, 20)), "v=4", 0, 1);

  assert_refused ("u32", STRINGS ("h"), FALSE, "multiple of “w”");
  assert_refused ("u32", STRINGS ("h - 2", "w"), FALSE, "no multiple of “h”");
  assert_refused ("u32", STRINGS ("h / 2", "w"), FALSE, "a step of 2");
  assert_refused ("u32", STRINGS ("min (h, 12)", "w"), FALSE, "no multiple of “h”");
  assert_refused ("u32", STRINGS ("h * w"), FALSE, "an axis for each");
  assert_refused ("u32", STRINGS ("h", "h", "w"), FALSE, "on 2 axes");
  assert_refused ("u4", STRINGS ("h", "w"), FALSE, "within a byte");
  assert_refused ("u32", STRINGS ("h", "w"), TRUE, "an input that the graph writes");

  build_chain (ORIGINS, ORIGINS);
  FAILS (gsched_plan_options_set_tile (options, "h", -1, ERROR), INVALID, "-1");
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), NOT_FOUND, "“v”");

  OK (gsched_graph_add_temporary (the_graph, "odd", "u32", STRINGS ("h_origin + 1"), ERROR));
  node ("fill odd");
  FAILS (gsched_context_compile (the_context (), the_graph,
                                 tile_options (noise ("u32", SHAPE (1, 20, 20)), "h=4", 0, 1), NULL, ERROR),
         INVALID, "h_origin");
}
