/* Buffers with a row stride, and copies of rectangles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>
#include <unistd.h>

#include "api/gsched-buffer-private.h"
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

static guint8 *
new_random_bytes (GRand *random, gsize size)
{
  guint8 *bytes = keep_full (g_malloc (size + 1), g_free);

  for (gsize i = 0; i < size; i++)
    bytes[i] = g_rand_int (random);
  return bytes;
}

/* A random copy between two arrays of bytes, which may be one. */
typedef struct
{
  guint rank;
  gint64 shapes[2][GSCHED_MAX_RANK];
  gint64 origins[2][GSCHED_MAX_RANK];
  gint64 size[GSCHED_MAX_RANK];
  gsize bytes[2];
} Case;

static Case
make_case (GRand *random, gboolean is_within_one)
{
  static const gint64 grains[] = { 1, 1, 4, 16 };
  Case c = { .rank = g_rand_int_range (random, 1, 5), .bytes = { 1, 1 } };

  for (guint axis = 0; axis < c.rank; axis++)
    {
      gint64 grain = axis + 1 == c.rank ? grains[g_rand_int_range (random, 0, 4)] : 1;

      c.size[axis] = grain * g_rand_int_range (random, g_rand_int_range (random, 0, 12) != 0, 8);
      for (guint side = 0; side < 2; side++)
        {
          gint32 spare = g_rand_int_range (random, 0, 3);

          if (side == 1 && is_within_one)
            spare = (gint32) ((c.shapes[0][axis] - c.size[axis]) / grain);
          c.shapes[side][axis] = c.size[axis] + grain * spare;
          c.origins[side][axis] = grain * g_rand_int_range (random, 0, spare + 1);
          c.bytes[side] *= c.shapes[side][axis];
        }
    }
  return c;
}

/* What @to holds after the copy, by a plain loop. */
static const guint8 *
copy_by_hand (const Case *c, const guint8 *from, const guint8 *to)
{
  guint8 *result = keep_full (g_memdup2 (to, c->bytes[1] + 1), g_free);
  gint64 count = 1;

  for (guint axis = 0; axis < c->rank; axis++)
    count *= c->size[axis];
  for (gint64 i = 0; i < count; i++)
    {
      gint64 offsets[2] = { 0, 0 }, strides[2] = { 1, 1 }, rest = i;

      for (guint axis = c->rank; axis-- > 0; rest /= c->size[axis])
        for (guint side = 0; side < 2; side++)
          {
            offsets[side] += (c->origins[side][axis] + rest % c->size[axis]) * strides[side];
            strides[side] *= c->shapes[side][axis];
          }
      result[offsets[1]] = from[offsets[0]];
    }
  return result;
}

/* A buffer of one side's shape: on the host or on some device, and with or without a stride. */
static GschedBuffer *
place_randomly (GRand *random, const Case *c, guint side, const guint8 *data)
{
  const char *ids[] = { "cpu", the_device, the_flags & GSCHED_DEBUG_TWIN ? "gpu1" : the_device };
  gint64 n_rows = c->shapes[side][0];
  gint64 stride = (n_rows > 0 ? (gint64) c->bytes[side] / n_rows : 0) + (gint64) 2 * g_rand_int_range (random, 0, 3);
  GschedBuffer *memory = KEEP (gsched_buffer_new (the_context (), "u8", SHAPE (n_rows * stride), ERROR));
  GschedBuffer *buffer = KEEP (gsched_buffer_view_rows (memory, "u8", c->shapes[side], c->rank, 0, stride, ERROR));

  KEEP (gsched_buffer_prefetch (memory, device (ids[g_rand_int_range (random, 0, 3)]), ERROR));
  KEEP (gsched_buffer_write (buffer, bytes_of (data, c->bytes[side]), ERROR));
  return buffer;
}

static void
check_box_copy (GRand *random, const Case *c, gboolean is_within_one)
{
  const guint8 *from = new_random_bytes (random, c->bytes[0]);
  const guint8 *to = is_within_one ? from : new_random_bytes (random, c->bytes[1]);
  GschedBuffer *source = place_randomly (random, c, 0, from);
  GschedBuffer *target = is_within_one ? source : place_randomly (random, c, 1, to);
  g_auto (GschedExtent) from_extent = { 0 };
  g_auto (GschedExtent) to_extent = { 0 };
  GschedBox box;

  OK (gsched_buffer_get_extent (source, NULL, &from_extent, ERROR));
  OK (gsched_buffer_get_extent (target, NULL, &to_extent, ERROR));
  OK (gsched_box_init (&box, &source->type, c->origins[0], &target->type, c->origins[1], c->size, ERROR));
  gsched_job_unref (OK (gsched_extent_copy_box (from_extent, to_extent, &box, NULL, GSCHED_PRIORITY_NORMAL, ERROR)));
  g_assert_cmpmem (contents (target), c->bytes[1], copy_by_hand (c, from, to), c->bytes[1]);
}

static void
check_random_boxes (guint count)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (17);

  for (guint round = 0; round < count; round++)
    {
      Case c = make_case (random, round % 4 == 0);

      check_box_copy (random, &c, round % 4 == 0);
    }
}

TEST (random_boxes_are_copied_as_by_a_loop, ON_EACH | ON_TWINS) { check_random_boxes (120); }

TEST (boxes_need_no_8_bit_storage, ON_GPUS)
{
  shim.lacks_storage8 = TRUE;
  check_random_boxes (60);
}

/* The first needs several workers, and the second has more axes than the kernel. */
TEST (boxes_beyond_one_dispatch_are_copied_in_parts, ON_EACH)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (19);
  Case wide = {
    .rank = 2,
    .shapes = { { 1100, 1003 }, { 1099, 1010 } },
    .origins = { { 1, 2 }, { 0, 7 } },
    .size = { 1099, 1001 },
    .bytes = { (gsize) 1100 * 1003, (gsize) 1099 * 1010 },
  };
  Case deep = { .rank = 11, .bytes = { 1, 1 } };

  shim.max_storage_range = 1 << 16;
  shim.has_copy_engine = TRUE;
  for (guint axis = 0; axis < deep.rank; axis++)
    {
      deep.shapes[0][axis] = 3;
      deep.origins[0][axis] = axis % 2;
      deep.shapes[1][axis] = deep.size[axis] = 2;
      deep.bytes[0] *= 3;
      deep.bytes[1] *= 2;
    }
  for (guint round = 0; round < 3; round++)
    {
      check_box_copy (random, &wide, FALSE);
      check_box_copy (random, &deep, FALSE);
    }
}

TEST (the_pieces_of_a_box_make_up_the_box, ONCE)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (20);

  for (guint round = 0; round < 300; round++)
    {
      Case c = make_case (random, FALSE);
      const guint8 *from = new_random_bytes (random, c.bytes[0]);
      guint8 *to = new_random_bytes (random, c.bytes[1]);
      const guint8 *expected = copy_by_hand (&c, from, to);
      guint64 max_bytes = g_rand_int_range (random, 1, 200);
      g_auto (GschedArrayType) from_type = { 0 };
      g_auto (GschedArrayType) to_type = { 0 };
      GschedBox box;

      OK (gsched_array_type_parse (&from_type, "u8", c.shapes[0], c.rank, ERROR));
      OK (gsched_array_type_parse (&to_type, "u8", c.shapes[1], c.rank, ERROR));
      OK (gsched_box_init (&box, &from_type, c.origins[0], &to_type, c.origins[1], c.size, ERROR));
      for (guint64 done = 0; done < gsched_box_count_bytes (&box);)
        {
          GschedBox piece = gsched_box_cut (&box, done, max_bytes);
          guint64 bytes = gsched_box_count_bytes (&piece);

          g_assert_cmpuint (bytes, <=, max_bytes);
          gsched_box_copy (&piece, from, to, 0, bytes / 3);
          gsched_box_copy (&piece, from, to, bytes / 3, bytes);
          done += bytes;
        }
      g_assert_cmpmem (to, c.bytes[1], expected, c.bytes[1]);
    }
}

static const char *const *
to_texts (const gint64 *numbers, guint count)
{
  char **texts = keep_full (g_new0 (char *, count + 1), (GDestroyNotify) g_strfreev);

  for (guint i = 0; i < count; i++)
    texts[i] = g_strdup_printf ("%" G_GINT64_FORMAT, numbers[i]);
  return (const char *const *) texts;
}

static GschedTensor *
add_array (GschedGraph *graph, const char *name, const Case *c, guint side)
{
  return OK (gsched_graph_add_input (graph, name, "u8", to_texts (c->shapes[side], c->rank), ERROR));
}

TEST (random_rectangles_are_copied_by_a_plan_as_by_a_loop, ON_EACH)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (18);

  for (guint round = 0; round < 40; round++)
    {
      gboolean is_within_one = round % 3 == 0;
      Case c = make_case (random, is_within_one);
      const guint8 *from = new_random_bytes (random, c.bytes[0]);
      const guint8 *to = is_within_one ? from : new_random_bytes (random, c.bytes[1]);
      GschedGraph *graph = keep (gsched_graph_new ());
      GschedTensor *y = add_array (graph, "y", &c, 1);
      GschedTensor *x = is_within_one ? y : add_array (graph, "x", &c, 0);
      GschedOperation *copy = OK (gsched_graph_add_rectangle_copy (graph, x, to_texts (c.origins[0], c.rank), y,
                                                                   to_texts (c.origins[1], c.rank),
                                                                   to_texts (c.size, c.rank), NULL, ERROR));
      GschedBuffer *target = place_randomly (random, &c, 1, to);
      GschedPlan *plan;

      OK (gsched_operation_set_device (copy, the_device, ERROR));
      plan = KEEP (gsched_context_compile (the_context (), graph, NULL, NULL, ERROR));
      OK (gsched_plan_bind (plan, "y", target, ERROR));
      if (!is_within_one)
        OK (gsched_plan_bind (plan, "x", place_randomly (random, &c, 0, from), ERROR));
      run (plan);
      g_assert_cmpmem (contents (target), c.bytes[1], copy_by_hand (&c, from, to), c.bytes[1]);
    }
}

TEST (a_rectangle_copy_has_expressions_and_is_saved, ON_EACH)
{
  const char *text = quoted (
      "{ 'tensors': { 'x': { 'role': 'input', 'dtype': 'u32', 'shape': [3, 4] },"
      "  'part': { 'dtype': 'u32', 'shape': [2, 'n'] }, 'y': { 'role': 'output', 'dtype': 'u32', 'shape': [3, 3] } },"
      "  'nodes': [{ 'copy_rectangle': ['x', 'part'], 'from_origin': [1, '4 - n'], 'device': '%s' },"
      "    { 'copy_rectangle': ['part', 'y'], 'to_origin': ['top', 1], 'size': [2, 'n'], 'device': '%s' }], 'gsched': "
      "1 }",
      the_device, the_device);
  static const guint32 expected[] = { 0, 0, 0, 0, 6, 7, 0, 10, 11 };
  GschedGraph *graph = KEEP (gsched_graph_new_from_file (write_file ("a.json", text, -1), NULL, ERROR));
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedPlan *plan;

  OK (gsched_graph_save (graph, scratch_file ("b.json"), NULL, ERROR));
  graph = KEEP (gsched_graph_new_from_file (scratch_file ("b.json"), NULL, ERROR));
  OK (gsched_plan_options_set_dim (options, "n", 2, ERROR));
  OK (gsched_plan_options_set_dim (options, "top", 2, ERROR));
  FAILS (gsched_context_compile (the_context (), graph, options, NULL, ERROR), INVALID,
         "does not lie within the target, which is u32 [3, 3]: along axis 0 it starts at 2");

  OK (gsched_plan_options_set_dim (options, "top", 1, ERROR));
  plan = KEEP (gsched_context_compile (the_context (), graph, options, NULL, ERROR));
  OK (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_reinterpret (ramp (12, 0, 1), "u32", SHAPE (3, 4), ERROR)),
                        ERROR));
  g_assert_cmpmem (contents (output (run (plan), "y")), sizeof expected, expected, sizeof expected);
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
compile_doubling (gint64 height, gint64 width)
{
  const char *const *shape = to_texts ((gint64[]){ height, width }, 2);

  OK (gsched_graph_add_input (the_graph, "x", "u32", shape, ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", shape, ERROR));
  OK (gsched_operation_set_size (node ("affine x y a=2 b=1"), to_texts ((gint64[]){ height * width }, 1), ERROR));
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
