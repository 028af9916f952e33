/* How a picture is cut into tiles and joined: the values against those of one run, the size of a tile, and what is
 * refused.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"
#include "support/shim.h"
#include "support/stencils.h"
#include "tile/gsched-tile-axis.h"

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
      GschedBuffer *x = random_words (shape, 3);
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
  GschedBuffer *x = random_words (SHAPE (1, 20, 5));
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
  x = random_words (SHAPE (1, 301, 403));
  build_chain (ORIGINS, ORIGINS);
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "", 0, 1), NULL, ERROR), NO_MEMORY,
         "tiles");
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "h=0 w=0", 100, 1), NULL, ERROR),
         NO_MEMORY, "For a tile with h = 201, w = 201");
  g_assert_cmpuint (gsched_plan_get_n_tiles (compile_chain (random_words (SHAPE (1, 140, 140)), "h=0 w=0", 2, 1)), ==,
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
  x = random_words (SHAPE (1, 61, 90));
  build_chain (ORIGINS, ORIGINS);
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "", 0, 1), NULL, ERROR), UNSUPPORTED,
         "tiles");
  plan = compile_chain (x, "h=0 w=0", 2, 1);
  g_assert_cmpuint (gsched_plan_get_n_tiles (plan), <=, 12);
  assert_same (output (run (plan), "y"), output (run (compile_chain (x, "h=5 w=7", 2, 1)), "y"));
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
  GschedBuffer *x = random_words (SHAPE (203, 311));
  GschedBuffer *table = random_words (SHAPE (2, 4));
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
  x = random_words (SHAPE (50, 100));
  table = random_words (SHAPE (2, 4));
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
                                         tile_options (random_words (SHAPE (20, 20)), "h=4 w=0", 1, 1), NULL, &error));
  g_assert_true (error->domain == GSCHED_ERROR);
  g_assert_nonnull (strstr (error->message, "Tensor “y”"));
  g_assert_nonnull (strstr (error->message, text));
}

TEST (what_cannot_be_joined_is_refused, ON_CPU)
{
  GschedPlanOptions *options = tile_options (random_words (SHAPE (1, 20, 20)), "v=4", 0, 1);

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
                                 tile_options (random_words (SHAPE (1, 20, 20)), "h=4", 0, 1), NULL, ERROR),
         INVALID, "h_origin");
}

TEST (a_parameter_that_is_made_of_an_origin_is_refused, ON_CPU)
{
  GschedBuffer *x = random_words (SHAPE (1, 20, 20));
  g_auto (GValue) value = G_VALUE_INIT;

  build_chain (ORIGINS, ORIGINS);
  g_value_set_static_string (g_value_init (&value, G_TYPE_STRING), "h_origin + 1");
  OK (gsched_graph_add_param (the_graph, "top", &value, ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, tile_options (x, "h=4", 0, 1), NULL, ERROR), INVALID,
         "“top” cannot follow “h_origin”");
  KEEP (gsched_context_compile (the_context (), the_graph, tile_options (x, "h=20 w=4", 0, 1), NULL, ERROR));
}
