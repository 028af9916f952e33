/* Kernels whose size comes from a tensor or from a buffer.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/image-kernels.h"
#include "support/pictures.h"

/* The bound of the kernel that marks a grid. */
#define WIDTH 7
#define HEIGHT 4
#define DEPTH 3
#define N_CELLS (WIDTH * HEIGHT * DEPTH)

typedef struct
{
  const char *dtype;
  gint64 given[3];
  guint n_axes;
  guint expected[3];
} Case;

static const Case cases[] = {
  { "u32", { 3 }, 1, { 3, HEIGHT, DEPTH } },
  { "u32", { 0 }, 1, { 0, HEIGHT, DEPTH } },
  { "u32", { WIDTH + 1 }, 1, { WIDTH, HEIGHT, DEPTH } },
  { "u32", { G_MAXUINT32 }, 1, { WIDTH, HEIGHT, DEPTH } },
  { "i32", { -1 }, 1, { 0, HEIGHT, DEPTH } },
  { "i32", { G_MAXINT32 }, 1, { WIDTH, HEIGHT, DEPTH } },
  { "u32", { 5, 2 }, 2, { 5, 2, DEPTH } },
  { "i32", { 5, G_MININT32 }, 2, { 5, 0, DEPTH } },
  { "i32", { 100, 1, 2 }, 3, { WIDTH, 1, 2 } },
  { "u32", { 2, 100, 0 }, 3, { 2, HEIGHT, 0 } },
};

static gboolean
mark_cells (GschedInvocation *invocation, gpointer data, GError **error)
{
  guint32 *grid = gsched_invocation_get_arg (invocation, 0, NULL);
  guint64 width = gsched_invocation_get_size (invocation, 0);
  guint64 height = gsched_invocation_get_size (invocation, 1);
  guint64 first, past;

  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    grid[(i / width / height * HEIGHT + i / width % height) * WIDTH + i % width]++;
  return TRUE;
}

/* Adds 1 to the cell of each invocation. A grain of 2 has the CPU split it. */
static GschedKernel *
marking_kernel (void)
{
  GschedKernel *shader = texel_kernel ("layout (binding = 0) buffer G { uint grid[]; };",
                                       quoted ("grid[(p.z * %d + p.y) * %d + p.x] += 1u;", HEIGHT, WIDTH));

  return KEEP (gsched_kernel_with_func (shader, 2, mark_cells, NULL, NULL, ERROR));
}

static void
assert_marked (GschedBuffer *grid, const Case *c)
{
  const guint32 *cells = contents (grid);

  for (guint i = 0; i < N_CELLS; i++)
    g_assert_cmpuint (cells[i], ==,
                      i % WIDTH < c->expected[0] && i / WIDTH % HEIGHT < c->expected[1] &&
                          i / WIDTH / HEIGHT < c->expected[2]);
}

/* Five words, with the case's numbers from the second on. */
static GschedBuffer *
new_counts (const Case *c)
{
  guint32 words[] = { 1, c->given[0], c->given[1], c->given[2], 1 };

  return KEEP (
      gsched_buffer_new_from_bytes (the_context (), c->dtype, SHAPE (5), bytes_of (words, sizeof words), ERROR));
}

static GschedOperation *
sized (GschedOperation *operation, const char *count)
{
  OK (gsched_operation_set_size_from (operation, tensor (count), ERROR));
  return operation;
}

/* The first @count elements are @marked, and the others @plain. */
static void
assert_prefix (GschedBuffer *buffer, guint count, guint32 marked, guint32 plain)
{
  const guint32 *values = contents (buffer);

  for (guint i = 0; i < gsched_buffer_get_size (buffer) / sizeof *values; i++)
    g_assert_cmpuint (values[i], ==, i < count ? marked : plain);
}

TEST (a_tensor_lowers_each_axis_that_it_has, ON_EACH)
{
  GschedKernel *kernel = marking_kernel ();

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++)
    {
      GschedBuffer *grid;
      GschedPlan *plan;

      g_set_object (&the_graph, keep (gsched_graph_new ()));
      inputs ("grid", N_CELLS);
      input_of ("counts", quoted ("%s 5", c->dtype));
      view ("count", "counts", 1, c->n_axes);
      OK (gsched_operation_set_size (sized (launch (kernel, "grid"), "count"),
                                     STRINGS (G_STRINGIFY (WIDTH), G_STRINGIFY (HEIGHT), G_STRINGIFY (DEPTH)), ERROR));
      plan = compile ();
      grid = feed (plan, "grid", 0, 0);
      OK (gsched_plan_bind (plan, "counts", new_counts (c), ERROR));
      run (plan);
      assert_marked (grid, c);
    }
}

TEST (a_buffer_lowers_each_axis_that_it_has, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *marking = KEEP (gsched_launch_new (marking_kernel (), ERROR));
  GschedBuffer *grids[G_N_ELEMENTS (cases)];
  GschedBuffer *whole = ramp (N_CELLS, 0, 0);
  GschedWorkOptions *gated;
  GschedEvent *gate;

  /* The gate lets the launches meet in one submission. */
  gated = after (add_gate (scheduler, &gate));
  gsched_work_options_set_device (gated, the_device);
  OK (gsched_launch_set_size (marking, SHAPE (WIDTH, HEIGHT, DEPTH), ERROR));
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedBuffer *count = KEEP (gsched_buffer_slice (new_counts (&cases[i]), 1, SHAPE (cases[i].n_axes), ERROR));

      grids[i] = ramp (N_CELLS, 0, 0);
      OK (gsched_launch_set_size_from (marking, count, ERROR));
      enqueue (scheduler, marking, BUFFERS (grids[i]), gated);
    }
  OK (gsched_launch_set_size_from (marking, NULL, ERROR));
  enqueue (scheduler, marking, BUFFERS (whole), gated);
  open_gate (gate);
  drain (scheduler);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_marked (grids[i], &cases[i]);
  assert_ramp (whole, 1, 0);
}

TEST (each_run_reads_the_count_that_a_kernel_has_just_written, ON_EACH)
{
  static const guint counts[] = { 64, 0, 16384, 128, 32768 };
  GschedPlan *plan;

  inputs ("half", 1);
  inputs ("x", 20480);
  temporaries ("count", 1);
  node ("affine half count a=2");
  sized (node ("bump x"), "count");
  node ("fill count value=1");
  plan = compile ();
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    {
      GschedBuffer *x = feed (plan, "x", 5, 0);

      feed (plan, "half", counts[i] / 2, 0);
      run (plan);
      assert_prefix (x, counts[i], 6, 5);
    }
}

TEST (a_shader_runs_whole_workgroups_and_a_function_the_count, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("count", 1);
  inputs ("x", 256);
  sized (node ("bump x"), "count");
  plan = compile ();
  feed (plan, "count", 65, 0);
  x = feed (plan, "x", 0, 0);
  run (plan);
  assert_prefix (x, g_str_equal (the_device, "cpu") ? 65 : 128, 1, 0);
}

/* The kernel writes 0 over its count, which must not stop the invocations that start later. */
TEST (a_kernel_may_write_its_own_count, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *clearing = new_launch ("affine", 0, 0);
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 32768);
  view ("count", "x", 0, 1);
  sized (node ("affine x x a=0"), "count");
  plan = compile ();
  x = feed (plan, "x", 16384, 0);
  run (plan);
  assert_prefix (x, 16384, 0, 16384);

  x = ramp (32768, 16384, 0);
  OK (gsched_launch_set_size_from (clearing, KEEP (gsched_buffer_slice (x, 0, SHAPE (1), ERROR)), ERROR));
  enqueue (scheduler, clearing, BUFFERS (x, x), NULL);
  assert_prefix (x, 16384, 0, 16384);
}

TEST (a_count_may_lie_in_an_image_that_its_kernel_writes, ON_GPUS)
{
  GschedKernel *kernel =
      texel_kernel ("layout (binding = 0, r32ui) writeonly uniform uimage2D y;", "imageStore (y, p.xy, uvec4 (9));");
  GschedLaunch *painting = KEEP (gsched_launch_new (kernel, ERROR));
  GschedBuffer *y;
  GschedPlan *plan;

  inputs ("y", 2 * IMAGE_WIDTH);
  view_rows ("y", 2 * IMAGE_WIDTH);
  view ("count", "y", 0, 2);
  sized (launch (kernel, "Y"), "count");
  plan = compile ();
  y = feed (plan, "y", 1, 0);
  run (plan);
  assert_prefix (y, 1, 9, 1);

  OK (gsched_launch_set_size_from (painting, KEEP (gsched_buffer_slice (y, 0, SHAPE (2), ERROR)), ERROR));
  FAILS (gsched_scheduler_launch (new_scheduler (0, 0), painting, BUFFERS (rows (y)), NULL, ERROR), INVALID,
         "It has bytes of the image “y”, which the kernel writes");
}

TEST (a_count_travels_between_devices, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *count = ramp (1, 0, 0);
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 256);
  temporaries ("count", 1);
  node ("fill count value=64 @gpu1");
  sized (node ("bump x @gpu0"), "count");
  node ("affine count count a=2 @gpu0");
  sized (node ("affine x x a=0 b=3 @cpu"), "count");
  plan = compile ();
  x = feed (plan, "x", 0, 0);
  run (plan);
  assert_prefix (x, 128, 3, 0);

  OK (gsched_launch_set_size_from (bump, count, ERROR));
  enqueue (scheduler, new_launch ("affine", 0, 128), BUFFERS (count, count), on ("gpu1"));
  enqueue (scheduler, bump, BUFFERS (x), on ("gpu0"));
  enqueue (scheduler, bump, BUFFERS (x), on ("cpu"));
  assert_prefix (x, 128, 5, 0);
}

TEST (a_launch_reads_its_count_between_the_writes_around_it, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *grow = new_launch ("affine", 1, 64);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *count = ramp (1, 0, 0);
  GschedBuffer *x = ramp (640, 0, 0);
  const guint32 *values;

  OK (gsched_launch_set_size_from (bump, count, ERROR));
  for (guint round = 0; round < 10; round++)
    {
      enqueue (scheduler, grow, BUFFERS (count, count), NULL);
      enqueue (scheduler, bump, BUFFERS (x), NULL);
    }
  values = contents (x);
  for (guint i = 0; i < 640; i++)
    g_assert_cmpuint (values[i], ==, 10 - i / 64);
}

TEST (a_view_that_is_copied_keeps_what_lies_past_the_count, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("count", 1);
  inputs ("x", 257);
  view ("tail", "x", 1, 256);
  sized (node ("affine tail tail a=0 b=7"), "count");
  plan = compile ();
  feed (plan, "count", 128, 0);
  x = feed (plan, "x", 2, 0);
  run (plan);
  g_assert_cmpuint (*(const guint32 *) contents (x), ==, 2);
  assert_prefix (KEEP (gsched_buffer_slice (x, 1, SHAPE (256), ERROR)), 128, 7, 2);
}

TEST (a_count_of_the_wrong_type_is_refused, ONCE)
{
  static const char *const dtypes[] = { "f32", "u16", "i64" };
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  inputs ("x", 64);
  input_of ("count", "u32 n");
  sized (node ("bump x #work"), "count");
  for (guint n = 0; n <= 4; n += 4)
    {
      OK (gsched_plan_options_set_dim (options, "n", n, ERROR));
      FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), INVALID,
             "Node “work”: Its size comes from “count”, which has");
    }

  FAILS (gsched_launch_set_size_from (bump, ramp (4, 0, 0), ERROR), INVALID, "a buffer that has 4 elements");
  for (gsize i = 0; i < G_N_ELEMENTS (dtypes); i++)
    FAILS (gsched_launch_set_size_from (bump, KEEP (gsched_buffer_new (the_context (), dtypes[i], SHAPE (1), ERROR)),
                                        ERROR),
           INVALID, dtypes[i]);
}
