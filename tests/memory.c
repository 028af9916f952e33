/* Memory lasts as long as it is needed, no longer, and is never more than there is.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/shim.h"
#include "support/words.h"

#define MIB ((guint64) 1 << 20)
#define WORDS_IN_MIB (1 << 18)

static GschedMemoryPool *
pool_of (const char *id)
{
  return gsched_device_get_pool (device (id));
}

static void
prefetch (GschedBuffer *buffer, const char *id)
{
  g_autoptr (GschedEvent) event = OK (gsched_buffer_prefetch (buffer, device (id), ERROR));

  finish (event);
}

static guint64
peak_bytes (GschedPlan *plan, const char *id)
{
  guint64 bytes;

  FAILS (gsched_plan_get_peak_bytes (plan, "gpu", &bytes, ERROR), NOT_FOUND, "no device “gpu”");
  OK (gsched_plan_get_peak_bytes (plan, id, &bytes, ERROR));
  return bytes;
}

TEST (a_dropped_input_lasts_until_its_reader_ends, ON_EACH)
{
  GschedBuffer *x, *z;
  GschedEvent *gate;
  GschedPlan *plan;
  GschedRun *slow;

  inputs ("x", 4096);
  outputs ("y", 4096);
  node ("slow x y a=1000");
  plan = compile ();
  x = feed (plan, "x", 3, 1);
  prefetch (x, the_device);
  slow = submit_gated (plan, &gate);
  gsched_buffer_release (x);
  drop (plan);

  z = ramp (4096, 0, 0);
  prefetch (z, the_device);
  finish (KEEP (gsched_buffer_fill (z, GSCHED_INT (99), ERROR)));
  open_gate (gate);
  assert_ramp (output (slow, "y"), 3, 1);
  assert_ramp (z, 99, 0);
}

TEST (a_failed_move_leaves_the_buffer_whole, ON_TWINS)
{
  GschedBuffer *x;
  GschedPlan *plan;

  outputs ("x", WORDS_IN_MIB);
  node ("fill x value=5");
  plan = compile ();
  x = output (run (plan), "x");
  shim.largest_granted = 1;
  FAILS (gsched_buffer_prefetch (x, device ("gpu1"), ERROR), NO_MEMORY, "");
  shim.largest_granted = 0;
  assert_ramp (x, 5, 0);
}

TEST (weights_read_in_turn_are_copied_once_to_each_device, ON_TWINS)
{
  GschedPlan *plan;
  guint64 submissions;

  OK (gsched_graph_add_constant (the_graph, "w", "u32", SHAPE (WORDS_IN_MIB),
                                 bytes_of (contents (ramp (WORDS_IN_MIB, 0, 1)), MIB), ERROR));
  view ("head", "w", 0, 64);
  outputs ("y0 y1 y2 y3", 64);

  /* Without stated costs, the first run's time would decide into how many submissions the second is cut. */
  for (int i = 0; i < 4; i++)
    OK (gsched_operation_set_cost (node ("affine head y%d b=%d @gpu%d", i, i, i % 2), NULL, 10, ERROR));
  plan = compile ();
  assert_ramp (output (run (plan), "y3"), 3, 1);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu0")), <, 2 * MIB);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu1")), <, 2 * MIB);

  /* Another plan of the graph finds them there. */
  submissions = statistic ("gpu0", "n-submissions");
  run (compile ());
  g_assert_cmpuint (statistic ("gpu0", "n-submissions") - submissions, ==, 1);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu0")), <, 2 * MIB);
}

TEST (a_value_is_copied_once_for_each_pool, ON_TWINS)
{
  GschedPlan *plan;

  temporaries ("t", 64);
  outputs ("a b c", 64);
  node ("fill t value=2 @cpu");
  node ("affine t a");
  node ("affine t b");
  node ("sum t t c");
  plan = compile ();
  g_assert_cmpuint (count_in_report (plan, "copies"), <=, 2);
  assert_ramp (output (submit (plan), "c"), 4, 0);
}

TEST (two_tensors_fit_a_pool_of_exactly_two, ON_GPUS)
{
  GschedPlan *plan;

  the_memory_limit = 2 * MIB;
  inputs ("x", WORDS_IN_MIB);
  outputs ("y", WORDS_IN_MIB);
  node ("sum x x y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  g_assert_cmpuint (peak_bytes (plan, "gpu0"), ==, 2 * MIB);
  for (int i = 0; i < 3; i++)
    assert_ramp (output (submit (plan), "y"), 0, 2);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu0")), ==, 2 * MIB);
}

TEST (a_node_that_fits_nowhere_is_named, ON_GPUS)
{
  the_memory_limit = 2 * MIB;
  inputs ("x y", WORDS_IN_MIB);
  outputs ("z", WORDS_IN_MIB);
  node ("sum x y z #wide");
  FAILS (try_compile (ERROR), NO_MEMORY, "wide");
  FAILS (try_compile (ERROR), NO_MEMORY, "3145728");
  FAILS (try_compile (ERROR), NO_MEMORY, "2097152");
}

TEST (sizes_are_counted_in_bits, ONCE)
{
  g_assert_cmpuint (gsched_buffer_get_size (KEEP (gsched_buffer_new (the_context (), "i4", SHAPE (3), ERROR))), ==, 2);
  FAILS (gsched_buffer_new (the_context (), "u8", SHAPE ((gint64) 1 << 32, (gint64) 1 << 32), ERROR), INVALID, "");
  FAILS (gsched_graph_add_input (the_graph, "x", "u8", STRINGS ("4294967296", "4294967296"), ERROR), INVALID, "“x”");
}

TEST (empty_tensors_work_in_kernels, ON_EACH)
{
  GschedPlan *plan;
  GschedRun *done;

  inputs ("x", 0);
  temporaries ("t", 0);
  outputs ("y", 0);
  outputs ("h", 4);
  node ("affine x t");
  node ("copy t y");
  if (g_str_equal (the_device, "cpu"))
    node ("count x h");
  else
    OK (gsched_operation_set_size (node ("count x h"), STRINGS ("64"), ERROR));
  plan = compile ();
  feed (plan, "x", 0, 0);
  done = run (plan);
  g_assert_cmpuint (gsched_buffer_get_size (output (done, "y")), ==, 0);
  assert_ramp (output (done, "h"), 0, 0);
}

TEST (large_unused_results_are_freed_at_once, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", WORDS_IN_MIB);
  temporaries ("t", WORDS_IN_MIB);
  for (int i = 0; i < 40; i++)
    {
      temporaries (quoted ("waste%d", i), WORDS_IN_MIB);
      node ("split x t waste%d", i);
      node ("copy t x");
    }
  plan = compile ();
  g_assert_cmpuint (peak_bytes (plan, the_device), <=, 4 * MIB);
  feed (plan, "x", 0, 1);
  run (plan);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of (the_device)), <=, 4 * MIB);
}

TEST (capped_allocations_give_several_arenas, ON_GPUS)
{
  const guint length = 40 * WORDS_IN_MIB;

  shim.max_allocation = 64 * MIB;
  temporaries ("a b c", length);
  view ("a_end", "a", length - 64, 64);
  view ("b_end", "b", length - 64, 64);
  view ("c_end", "c", length - 64, 64);
  outputs ("y", 64);
  node ("fill a value=1");
  node ("fill b value=2");
  node ("fill c value=0");
  node ("sum a_end b_end c_end");
  node ("copy c a");
  node ("sum a_end b_end y");
  assert_ramp (output (submit (compile ()), "y"), 5, 0);
}

TEST (a_refused_block_is_asked_for_smaller, ON_GPUS)
{
  GschedPlan *plan;

  shim.largest_granted = MIB / 8;
  inputs ("x", 20000);
  outputs ("y", 20000);
  node ("affine x y a=2");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 0, 2);
}

TEST (idle_blocks_are_given_back_when_the_driver_refuses, ON_GPU)
{
  GschedBuffer *buffer = KEEP (gsched_buffer_new (the_context (), "u8", SHAPE (70 * MIB), ERROR));

  prefetch (buffer, "gpu0");
  drop (buffer);
  shim.max_live_allocations = shim.n_live_allocations;
  buffer = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (20 * MIB), ERROR));
  prefetch (buffer, "gpu0");
  g_assert_cmpuint (gsched_memory_pool_get_reserved (pool_of ("gpu0")), ==, 80 * MIB);
}

TEST (many_small_buffers_share_allocations, ON_GPU)
{
  GschedBuffer *buffers[10000];

  the_flags = GSCHED_DEBUG_NONE;
  shim.max_live_allocations = 4096;
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    {
      buffers[i] = ramp (4, i, 1);
      g_object_unref (OK (gsched_buffer_prefetch (buffers[i], device ("gpu0"), ERROR)));
    }
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i += 99)
    assert_ramp (buffers[i], i, 1);
  g_assert_cmpuint (gsched_memory_pool_get_used (pool_of ("gpu0")), >=, 16 * G_N_ELEMENTS (buffers));
  g_assert_cmpint (shim.n_live_allocations, <, 32);
}

TEST (copies_and_fills_past_the_range_go_in_parts, ON_STAGED)
{
  shim.max_storage_range = 8192;
  for (guint length = 5000; length < 5002; length++)
    {
      GschedBuffer *x = ramp (length, 1, 3), *y = ramp (length, 0, 0);

      finish (KEEP (gsched_buffer_prefetch (x, device ("gpu0"), ERROR)));
      finish (KEEP (gsched_buffer_prefetch (y, device ("gpu0"), ERROR)));
      KEEP (gsched_buffer_copy_from (y, x, ERROR));
      KEEP (gsched_buffer_fill (x, GSCHED_INT (9), ERROR));
      assert_ramp (y, 1, 3);
      assert_ramp (x, 9, 0);
    }
}

TEST (a_binding_past_the_range_names_the_limit, ON_GPU)
{
  shim.max_storage_range = 1024;
  outputs ("y", 257);
  node ("bump y #wide");
  FAILS (try_compile (ERROR), UNSUPPORTED, "maxStorageBufferRange");
}

TEST (a_long_chain_meets_no_cap, ON_CPU | ON_GPU)
{
  the_flags = GSCHED_DEBUG_NONE;
  outputs ("y", 64);
  for (int i = 0; i < 10000; i++)
    node ("bump y");
  assert_ramp (output (submit (compile ()), "y"), 10000, 0);
}

TEST (many_inputs_from_another_device_meet_no_cap, ON_TWINS)
{
  outputs ("y", 64);
  for (int i = 0; i < 100; i++)
    {
      temporaries (quoted ("t%d", i), 64);
      node ("fill t%d value=%d @gpu1", i, i);
    }
  for (int i = 0; i < 100; i++)
    node ("sum t%d y y", i);
  assert_ramp (output (submit (compile ()), "y"), 4950, 0);
}

TEST (live_data_of_four_times_the_limit_spills, ON_GPUS)
{
  GschedPlan *plan;

  the_memory_limit = 4 * MIB;
  inputs ("x", WORDS_IN_MIB);
  outputs ("y", WORDS_IN_MIB);
  for (int i = 0; i < 16; i++)
    {
      temporaries (quoted ("t%d", i), WORDS_IN_MIB);
      node ("affine %s t%d b=1", i > 0 ? quoted ("t%d", i - 1) : "x", i);
    }
  for (int i = 15; i >= 0; i--)
    node ("sum t%d y y", i);
  plan = compile ();
  feed (plan, "x", 0, 1);
  for (int i = 0; i < 2; i++)
    assert_ramp (output (submit (plan), "y"), 136, 16);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu0")), <=, 4 * MIB);
}

TEST (a_full_pool_moves_old_buffers_to_the_host, ON_GPUS)
{
  GschedBuffer *results[12];
  GschedPlan *plan;

  the_memory_limit = 3 * MIB;
  outputs ("y", WORDS_IN_MIB);
  node ("fill y #set");
  plan = compile ();
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    {
      OK (gsched_plan_set_param (plan, "set.value", GSCHED_INT (i), ERROR));
      results[i] = output (submit (plan), "y");
    }
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    assert_ramp (results[i], i, 0);
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool_of ("gpu0")), <=, 3 * MIB);
}

TEST (a_mapped_buffer_is_not_waited_for_as_free_memory, ON_GPU)
{
  GschedMapping *mapping;
  GschedPlan *plan;

  the_memory_limit = MIB;
  outputs ("y", WORDS_IN_MIB);
  node ("fill y value=1");
  plan = compile ();
  mapping = KEEP (gsched_buffer_map (output (run (plan), "y"), GSCHED_ACCESS_READ, NULL, ERROR));
  if (shares_memory ("gpu0"))
    FAILS (gsched_plan_submit (plan, ERROR), NO_MEMORY, "1048576 bytes are needed");
  else
    run (plan);
  gsched_mapping_unmap (mapping);
  assert_ramp (output (submit (plan), "y"), 1, 0);
}

TEST (slices_work_where_their_buffer_is_too_large_or_misaligned, ON_GPUS)
{
  GschedBuffer *whole;
  GschedPlan *plan;

  the_memory_limit = MIB;
  whole = ramp (1 + 4 * 100000, 0, 1);
  inputs ("x", 100000);
  node ("bump x");
  plan = compile ();
  for (gint64 tile = 0; tile < 4; tile++)
    {
      OK (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_slice (whole, 1 + tile * 100000, SHAPE (100000), ERROR)),
                            ERROR));
      submit (plan);
    }
  KEEP (gsched_buffer_fill (KEEP (gsched_buffer_slice (whole, 0, SHAPE (1), ERROR)), GSCHED_INT (1), ERROR));
  assert_ramp (whole, 1, 1);
}

TEST (work_goes_to_the_pool_that_has_room, ON_TWINS)
{
  the_memory_limit = MIB;
  outputs ("y", WORDS_IN_MIB);
  node ("fill y @gpu #first");
  run (compile ());
  g_assert_cmpuint (gsched_memory_pool_get_used (pool_of ("gpu0")), ==, MIB);
  g_assert_cmpstr (OK (gsched_plan_get_node_device (compile (), "first", ERROR)), ==, "gpu1");
}

TEST (an_idle_plan_holds_no_arena_and_a_pool_trims, ON_EACH)
{
  GschedMemoryPool *pool = pool_of (the_device);
  GschedPlan *plan;

  temporaries ("t", WORDS_IN_MIB);
  view ("head", "t", 0, 64);
  outputs ("y", 64);
  node ("fill t value=1");
  node ("copy head y");
  plan = compile ();
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool), ==, 0);

  drop (run (plan));
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool), >=, MIB);
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), ==, 0);
  g_assert_cmpuint (gsched_memory_pool_get_reserved (pool), >=, MIB);
  gsched_memory_pool_trim (pool);
  g_assert_cmpuint (gsched_memory_pool_get_reserved (pool), ==, 0);
  assert_ramp (output (submit (plan), "y"), 1, 0);
}

TEST (a_write_out_of_range_spares_the_neighbours, ON_GPU)
{
  GschedKernel *wild =
      glsl (GLSL_HEAD "layout (binding = 0) buffer B { uint x[]; }; void main () { x[gl_GlobalInvocationID.x] = 0u; }");

  temporaries ("a b c", 64);
  outputs ("y", 64);
  node ("fill a value=1");
  node ("fill b value=2");
  node ("fill c value=4");
  OK (gsched_operation_set_size (launch (wild, "b"), STRINGS ("4096"), ERROR));
  node ("sum a b y");
  node ("sum c y y");
  assert_ramp (output (submit (compile ()), "y"), 5, 0);
  drop_everything ();
}

TEST (poison_shows_bytes_that_nothing_wrote, ON_EACH)
{
  const guint32 *values;

  outputs ("y", 128);
  view ("low", "y", 0, 64);
  node ("fill low value=1");
  values = contents (output (submit (compile ()), "y"));
  g_assert_cmpuint (values[63], ==, 1);
  g_assert_cmpuint (values[64], >, 0xffff);
  g_assert_cmpuint (values[126], ==, values[64]);
}

TEST (serial_mode_reuses_nothing, ON_GPU)
{
  GschedPlan *plan;

  the_flags = GSCHED_DEBUG_VALIDATE | GSCHED_DEBUG_SERIAL;
  temporaries ("a b c d", 1024);
  outputs ("y z", 1024);
  node ("fill a value=1");
  node ("fill z value=1");
  node ("affine a b");
  node ("affine b c");
  node ("affine c d");
  node ("affine d y a=3");
  plan = compile ();
  g_assert_cmpuint (count_layers (plan), ==, 6);
  g_assert_cmpuint (peak_bytes (plan, "gpu0"), ==, 6 * sizeof (guint32[1024]));
  assert_ramp (output (submit (plan), "y"), 3, 0);
}
