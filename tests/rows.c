/* Buffers with a row stride.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "support/sharing.h"
#include "support/shim.h"

/* A frame of u32 with padded rows, the last of which has no padding. Its element i starts as i. */
#define HEIGHT 37
#define WIDTH 13
#define PITCH 17
#define LENGTH ((HEIGHT - 1) * PITCH + WIDTH)

static GschedBuffer *
view_frame (GschedBuffer *memory)
{
  return KEEP (gsched_buffer_view_rows (memory, "u32", SHAPE (HEIGHT, WIDTH), 0, PITCH * sizeof (guint32), ERROR));
}

static GschedBuffer *
view_rectangle (GschedBuffer *frame, gint64 y, gint64 x, gint64 height, gint64 width)
{
  gint64 stride = (gint64) gsched_buffer_get_row_stride (frame);

  return KEEP (gsched_buffer_view_rows (frame, "u32", SHAPE (height, width), y * stride + x * 4, stride, ERROR));
}

/* Leaves the buffer's only copy on the test's device. */
static GschedBuffer *
place (const char *dtype, const gint64 *shape, gsize rank, gconstpointer data)
{
  GschedBuffer *buffer = KEEP (gsched_buffer_new (the_context (), dtype, shape, rank, ERROR));

  KEEP (gsched_buffer_prefetch (buffer, device (the_device), ERROR));
  KEEP (gsched_buffer_write (buffer, bytes_of (data, gsched_buffer_get_size (buffer)), ERROR));
  return buffer;
}

static GschedBuffer *
new_frame_memory (void)
{
  return place ("u32", SHAPE (LENGTH), contents (ramp (LENGTH, 0, 1)));
}

/* The frame's elements are a * i + b, and its padding is as it was. */
static void
check_frame (const guint32 *memory, guint32 a, guint32 b)
{
  for (guint32 i = 0; i < LENGTH; i++)
    g_assert_cmpuint (memory[i], ==, i % PITCH < WIDTH ? a * i + b : i);
}

TEST (a_rectangle_of_a_picture_that_no_budget_holds_moves_in_pieces, ON_STAGED | ON_TWINS)
{
  enum
  {
    SIDE = 2200,
    PART = 1501
  };
  GschedBuffer *memory, *picture, *part, *tile;
  const guint32 *result;

  the_memory_limit = 12 << 20;
  memory = ramp (SIDE * SIDE, 0, 1);
  picture = KEEP (gsched_buffer_reinterpret (memory, "u32", SHAPE (SIDE, SIDE), ERROR));
  part = view_rectangle (picture, 3, 5, PART, PART);
  tile = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (PART, PART), ERROR));
  KEEP (gsched_buffer_prefetch (tile, device ("gpu0"), ERROR));
  KEEP (gsched_buffer_copy_from (tile, part, ERROR));
  finish (KEEP (gsched_buffer_copy_from (view_rectangle (picture, 600, 601, PART, PART), tile, ERROR)));

  result = contents (memory);
  for (guint32 i = 0; i < SIDE * SIDE; i++)
    {
      gboolean is_inside = i / SIDE - 600 < PART && i % SIDE - 601 < PART;

      g_assert_true (result[i] == (is_inside ? i - 597 * SIDE - 596 : i));
    }
}

TEST (a_frame_is_read_filled_and_mapped_as_it_lies, ON_EACH)
{
  GschedBuffer *memory = new_frame_memory (), *frame = view_frame (memory);
  const guint32 *packed = contents (frame);
  GschedBuffer *other = new_frame_memory ();
  GValue nine = G_VALUE_INIT;
  GschedMapping *mapping;
  gsize size;

  for (guint32 i = 0; i < HEIGHT * WIDTH; i++)
    g_assert_cmpuint (packed[i], ==, i / WIDTH * PITCH + i % WIDTH);
  g_value_set_int (g_value_init (&nine, G_TYPE_INT), 9);
  KEEP (gsched_buffer_fill (frame, &nine, ERROR));
  check_frame (contents (memory), 0, 9);

  /* The same bytes in rows of another length. */
  other =
      KEEP (gsched_buffer_view_rows (other, "u32", SHAPE (WIDTH, HEIGHT), 4, (HEIGHT + 1) * sizeof (guint32), ERROR));
  KEEP (gsched_buffer_write (other, bytes_of (packed, gsched_buffer_get_size (frame)), ERROR));
  KEEP (gsched_buffer_copy_from (frame, other, ERROR));
  check_frame (contents (memory), 1, 0);

  KEEP (gsched_buffer_fill (frame, &nine, ERROR));
  mapping = KEEP (gsched_buffer_map (frame, GSCHED_ACCESS_READ_WRITE, NULL, ERROR));
  g_assert_cmpuint (gsched_mapping_get_row_stride (mapping), ==, PITCH * sizeof (guint32));
  check_frame (gsched_mapping_get_memory (mapping, &size), 0, 9);
  g_assert_cmpuint (size, ==, LENGTH * sizeof (guint32));
  OK (gsched_mapping_write (mapping, 0, bytes_of (packed, 8), ERROR));
  OK (gsched_mapping_write (mapping, 8, bytes_of (packed + 2, gsched_mapping_get_size (mapping) - 8), ERROR));
  g_assert_true (g_bytes_equal (keep_full (OK (gsched_mapping_read (mapping, ERROR)), (GDestroyNotify) g_bytes_unref),
                                bytes_of (packed, gsched_buffer_get_size (frame))));
  gsched_mapping_unmap (mapping);
  check_frame (contents (memory), 1, 0);
}

static GschedPlan *
compile_doubling (guint height, guint width)
{
  const char *const *shape = STRINGS (quoted ("%u", height), quoted ("%u", width));

  OK (gsched_graph_add_input (the_graph, "x", "u32", shape, ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", shape, ERROR));
  OK (gsched_operation_set_size (node ("affine x y a=2 b=1"), STRINGS (quoted ("%u", height * width)), ERROR));
  return compile ();
}

static gboolean
add_ten (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  const guint32 *from = gsched_mapping_get_memory (args[0], NULL);
  guint32 *to = gsched_mapping_get_memory (args[1], NULL);

  g_assert_cmpuint (gsched_mapping_get_row_stride (args[0]), ==, WIDTH * sizeof (guint32));
  for (guint i = 0; i < HEIGHT * WIDTH; i++)
    to[i] = from[i] + 10;
  return TRUE;
}

TEST (work_on_a_frame_leaves_its_padding, ON_EACH)
{
  GschedBuffer *memory = new_frame_memory (), *frame = view_frame (memory);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedPlan *plan = compile_doubling (HEIGHT, WIDTH);
  g_autoptr (GPtrArray) results = NULL;

  OK (gsched_plan_bind (plan, "x", view_frame (new_frame_memory ()), ERROR));
  OK (gsched_plan_bind (plan, "y", frame, ERROR));
  run (plan);
  check_frame (contents (memory), 2, 1);

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (frame), NULL);
  enqueue (scheduler, new_launch ("affine", 3, 0), BUFFERS (frame, view_frame (memory)), NULL);
  OK (gsched_scheduler_call (scheduler, BUFFERS (frame), BUFFERS (frame), NULL, add_ten, NULL, NULL, ERROR));
  drain (scheduler);
  check_frame (contents (memory), 6, 16);

  results = OK (gsched_scheduler_apply (
      scheduler, "Transpose",
      BUFFERS (KEEP (gsched_buffer_view_rows (memory, "i32", SHAPE (2, 2), 4, (gint64) 4 * PITCH, ERROR))), NULL,
      on (the_device), NULL, ERROR));
  g_assert_cmpmem (contents (results->pdata[0]), 16, ((guint32[]){ 22, 22 + 6 * PITCH, 28, 28 + 6 * PITCH }), 16);
}

TEST (a_frame_is_bound_as_an_image, ON_GPUS)
{
  GschedBuffer *memory = new_frame_memory (), *frame = view_frame (memory);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  const char *const *shape = STRINGS (G_STRINGIFY (HEIGHT), G_STRINGIFY (WIDTH));
  GschedPlan *plan;

  OK (gsched_graph_add_input (the_graph, "x", "u32", shape, ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", shape, ERROR));
  launch (test_kernel ("image-affine"), "x y a=2 b=1");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", view_frame (new_frame_memory ()), ERROR));
  OK (gsched_plan_bind (plan, "y", frame, ERROR));
  run (plan);
  check_frame (contents (memory), 2, 1);

  enqueue (scheduler, new_launch ("image-bump", 1, 0), BUFFERS (frame), on (the_device));
  check_frame (contents (memory), 2, 2);
  enqueue (scheduler, new_launch ("image-affine", 3, 5), BUFFERS (view_frame (new_frame_memory ()), frame),
           on (the_device));
  check_frame (contents (memory), 3, 5);
  g_assert_cmpint (shim.n_images, >, 0);
}

TEST (nan_is_sought_in_the_rows_alone, ON_GPUS)
{
  static const float good[] = { 1, 2, NAN, 3, 4 }, bad[] = { 1, 2, 0, NAN, 4 };
  GschedKernel *kernel = glsl ("#version 450\n"
                               "layout (local_size_x = 1) in;\n"
                               "layout (binding = 0) readonly buffer X { float x[]; };\n"
                               "layout (binding = 1) writeonly buffer Y { float y[]; };\n"
                               "void main () { y[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x]; }\n");
  GschedBuffer *frames[3];
  GschedScheduler *scheduler;
  GschedLaunch *copy;
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_NAN;
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++)
    frames[i] = KEEP (
        gsched_buffer_view_rows (place ("f32", SHAPE (5), i == 1 ? bad : good), "f32", SHAPE (2, 2), 0, 12, ERROR));
  OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("2", "2"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("2", "2"), ERROR));
  launch (kernel, "x y");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", frames[0], ERROR));
  OK (gsched_plan_bind (plan, "y", frames[2], ERROR));
  run (plan);
  OK (gsched_plan_bind (plan, "x", frames[1], ERROR));
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), VALIDATION, "NaN to element [1, 0]");

  frames[2] = KEEP (gsched_buffer_view_rows (place ("f32", SHAPE (5), good), "f32", SHAPE (2, 2), 0, 12, ERROR));
  scheduler = new_scheduler (0, 0);
  copy = KEEP (gsched_launch_new (kernel, ERROR));
  OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, copy, BUFFERS (frames[0], frames[2]), NULL), NULL, ERROR));
  FAILS (
      gsched_scheduler_wait (scheduler, enqueue (scheduler, copy, BUFFERS (frames[1], frames[2]), NULL), NULL, ERROR),
      VALIDATION, "NaN to element [1, 0]");
}

/* The producer writes the frame while the work for it waits, and the consumer looks as soon as that has ended. */
TEST (a_padded_memfd_is_read_late_and_written_before_the_end, ON_EACH)
{
  int in = keep_fd (new_memfd (LENGTH * sizeof (guint32))), out = keep_fd (new_memfd (LENGTH * sizeof (guint32)));
  GschedBuffer *x =
      view_frame (KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), in, 0, ERROR)));
  GschedBuffer *y =
      view_frame (KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), out, 0, ERROR)));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedPlan *plan = compile_doubling (HEIGHT, WIDTH);
  guint32 stored[LENGTH];

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  for (guint32 frame = 0; frame < 2; frame++)
    {
      GschedEvent *gate, *done;

      if (frame == 0)
        {
          done = GSCHED_EVENT (submit_gated (plan, &gate));
        }
      else
        {
          GschedWorkOptions *options = after (add_gate (scheduler, &gate));

          gsched_work_options_set_device (options, the_device);
          done = KEEP (gsched_scheduler_export_event (
              scheduler, enqueue (scheduler, new_launch ("affine", 2, 1), BUFFERS (x, y), options), ERROR));
        }
      FAILS_WITH (gsched_event_wait_timeout (done, 10000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
      store_ramp (in, 0, LENGTH, 100 + frame, 1);
      store_ramp (out, 0, LENGTH, 0, 1);
      open_gate (gate);
      finish (done);
      g_assert_cmpint (pread (out, stored, sizeof stored, 0), ==, sizeof stored);
      check_frame (stored, 2, 201 + 2 * frame);
    }

  /* A withdrawn run changes nothing, and holds nothing up. */
  g_assert_true (gsched_run_withdraw (submit_gated (plan, &(GschedEvent *){ NULL })));
  g_assert_cmpuint (((const guint32 *) contents (y))[WIDTH], ==, 2 * PITCH + 203);
}

TEST (a_slice_of_shared_memory_that_no_budget_holds_is_copied, ON_STAGED)
{
  enum
  {
    WHOLE = 1 << 20,
    PART = 1000
  };
  guint32 *memory = g_new0 (guint32, WHOLE);
  GschedBuffer *whole;
  GschedPlan *plan;

  the_memory_limit = 1 << 20;
  whole = KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (WHOLE), memory, WHOLE * sizeof *memory, g_free,
                                           memory, ERROR));
  plan = compile_doubling (1, PART);
  OK (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_slice (whole, 1, SHAPE (1, PART), ERROR)), ERROR));
  OK (gsched_plan_bind (plan, "y", KEEP (gsched_buffer_slice (whole, 5001, SHAPE (1, PART), ERROR)), ERROR));
  run (plan);
  for (guint i = 5000; i < 5002 + PART; i++)
    g_assert_cmpuint (memory[i], ==, i > 5000 && i <= 5000 + PART);
}

TEST (rectangles_side_by_side_neither_overlap_nor_fail_together, ON_EACH)
{
  GschedBuffer *frame = view_frame (new_frame_memory ());
  GschedBuffer *left = view_rectangle (frame, 0, 0, HEIGHT, 4), *middle = view_rectangle (frame, 0, 4, HEIGHT, 4);
  GschedBuffer *right = view_rectangle (frame, 0, 8, HEIGHT, 4), *astride = view_rectangle (frame, 0, 3, HEIGHT, 4);
  g_autoptr (GError) failure = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_FAILED, "No frame");
  GschedPlan *plan = compile_doubling (HEIGHT, 4);
  GschedEvent *gate;

  OK (gsched_plan_bind (plan, "x", left, ERROR));
  OK (gsched_plan_bind (plan, "y", astride, ERROR));
  FAILS (gsched_plan_submit (plan, ERROR), INVALID, "must not overlap");
  FAILS (
      gsched_scheduler_launch (new_scheduler (0, 0), new_launch ("affine", 1, 0), BUFFERS (left, astride), NULL, ERROR),
      INVALID, "overlaps another argument");

  OK (gsched_plan_bind (plan, "y", middle, ERROR));
  submit_gated (plan, &gate);
  OK (gsched_event_fail (gate, failure, ERROR));
  OK (gsched_plan_bind (plan, "y", right, ERROR));
  run (plan);
  g_assert_cmpuint (((const guint32 *) contents (right))[5], ==, 2 * (PITCH + 1) + 1);
  finish (KEEP (gsched_buffer_when_ready (left, ERROR)));
  FAILS_WITH (gsched_buffer_read (middle, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_FAILED, "No frame");

  finish (KEEP (gsched_buffer_recover (middle, ERROR)));
  g_assert_cmpuint (((const guint32 *) contents (frame))[WIDTH + 5], ==, PITCH + 5);
}

TEST (one_element_and_none_are_rectangles_too, ON_EACH)
{
  GschedBuffer *memory = new_frame_memory (), *frame = view_frame (memory);
  GschedScheduler *scheduler = new_scheduler (0, 0);

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (view_rectangle (frame, 0, 0, 0, 0)), NULL);
  KEEP (gsched_buffer_copy_from (view_rectangle (frame, 1, 1, 0, 3), view_rectangle (frame, 2, 2, 3, 0), ERROR));
  check_frame (contents (memory), 1, 0);

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (view_rectangle (frame, HEIGHT - 1, WIDTH - 1, 1, 1)), NULL);
  g_assert_cmpuint (((const guint32 *) contents (memory))[LENGTH - 1], ==, LENGTH);
}

TEST (what_would_shear_is_refused, ON_CPU)
{
  GschedBuffer *memory = ramp (LENGTH, 0, 1), *frame = view_frame (memory);
  GschedBuffer *floats = KEEP (gsched_buffer_view_rows (memory, "f32", SHAPE (2, 2), 0, 12, ERROR));

  FAILS (gsched_buffer_slice (frame, 0, SHAPE (4), ERROR), INVALID, "cannot be sliced");
  FAILS (gsched_buffer_reinterpret (frame, "i32", SHAPE (HEIGHT, WIDTH), ERROR), INVALID, "cannot be reinterpreted");
  FAILS (gsched_buffer_export_dma_buf (frame, NULL, ERROR) >= 0, INVALID, "cannot be exported");
  FAILS (gsched_mapping_get_floats (KEEP (gsched_buffer_map (floats, GSCHED_ACCESS_READ, NULL, ERROR)), NULL, ERROR),
         INVALID, "gaps");

  FAILS (gsched_buffer_view_rows (memory, "u32", NULL, 0, 0, 4, ERROR), INVALID, "no rows");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (2, 3), 0, 8, ERROR), INVALID, "at least the 12 bytes");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (2, 3), 0, 14, ERROR), INVALID, "multiple of 4");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (2, 3), 2, 16, ERROR), INVALID, "not aligned");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (2, 3), -4, 16, ERROR), INVALID, "byte -4");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (5, 3), 0, G_MAXINT64 - 3, ERROR), INVALID, "too large");
  FAILS (gsched_buffer_view_rows (memory, "u4", SHAPE (2, 3), 0, 4, ERROR), INVALID, "whole bytes");
  FAILS (gsched_buffer_view_rows (memory, "u32", SHAPE (HEIGHT, WIDTH + 1), 0, (gint64) 4 * PITCH, ERROR), INVALID,
         "rows end at");
  FAILS (gsched_buffer_view_rows (frame, "u32", SHAPE (2, WIDTH), 4, (gint64) 4 * PITCH, ERROR), INVALID,
         "within those");
  FAILS (gsched_buffer_view_rows (frame, "u32", SHAPE (2, 2), 0, (gint64) 4 * WIDTH, ERROR), INVALID, "within those");
}

static void
assert_can_be_written (GschedBuffer *memory, int fd, guint32 first)
{
  finish (KEEP (gsched_buffer_copy_from (memory, ramp (LENGTH, first, 1), ERROR)));
  assert_stored (fd, 0, LENGTH, first, 1);
}

/* Each call queues a packed copy of the rows behind a ticket that never comes, and is then refused. */
TEST (refused_work_does_not_hold_its_rows, ON_CPU)
{
  int fd = keep_fd (new_memfd (LENGTH * sizeof (guint32)));
  int read_only = keep_fd (open (quoted ("/proc/self/fd/%d", keep_fd (new_memfd (4096))), O_RDONLY | O_CLOEXEC));
  GschedBuffer *memory = KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), fd, 0, ERROR));
  GschedBuffer *fixed =
      KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), read_only, 0, ERROR));
  GschedBuffer *frame = view_frame (memory);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedWorkOptions *later = after (add_gate (scheduler, &(GschedEvent *){ NULL }));

  FAILS (gsched_scheduler_apply (scheduler, "Sqrt", BUFFERS (frame, frame), NULL, later, NULL, ERROR), INVALID, "Sqrt");
  assert_can_be_written (memory, fd, 1);

  FAILS (gsched_scheduler_copy (scheduler, view_rectangle (frame, 0, 0, 2, 3),
                                view_rectangle (view_frame (fixed), 0, 0, 3, 2), later, ERROR),
         INVALID, "read-only");
  assert_can_be_written (memory, fd, 2);

  gsched_work_options_set_device (later, "gpu7");
  FAILS (gsched_scheduler_launch (scheduler, new_launch ("bump", 1, 0), BUFFERS (frame), later, ERROR), NOT_FOUND,
         "gpu7");
  assert_can_be_written (memory, fd, 3);
}
