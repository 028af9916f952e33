/* Copies of boxes and rectangles between arrays, each compared with a plain loop.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "support/shim.h"
#include "support/words.h"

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
