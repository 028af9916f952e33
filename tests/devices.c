/* Finding, opening and choosing devices, and drivers of other kinds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/shim.h"
#include "support/words.h"

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT
#define GIB ((guint64) 1 << 30)

static guint
count_devices (void)
{
  return g_list_model_get_n_items (G_LIST_MODEL (the_context ()));
}

/* Uploads, kernels, a copy, a fill, a detour over the host, and a download. */
static void
check_round_trip (void)
{
  GschedPlan *plan;

  inputs ("x", 1001);
  temporaries ("a b c", 1001);
  outputs ("y", 1001);
  node ("affine x a a=2");
  node ("affine a b b=1 @cpu");
  node ("copy b c");
  node ("fill a value=10");
  node ("sum a c y");
  plan = compile ();
  for (guint32 i = 0; i < 3; i++)
    {
      feed (plan, "x", i, 1);
      assert_ramp (output (submit (plan), "y"), 11 + 2 * i, 2);
    }
}

TEST (the_list_has_the_cpu_and_then_the_gpus, ON_TWINS)
{
  static const char *const ids[] = { "cpu", "gpu0", "gpu1" };

  g_assert_cmpuint (count_devices (), ==, G_N_ELEMENTS (ids));
  for (guint i = 0; i < G_N_ELEMENTS (ids); i++)
    {
      GschedDevice *item = keep (g_list_model_get_item (G_LIST_MODEL (the_context ()), i));

      g_assert_cmpstr (gsched_device_get_id (item), ==, ids[i]);
      g_assert_cmpint (gsched_device_get_kind (item), ==, i == 0 ? GSCHED_DEVICE_KIND_CPU : GSCHED_DEVICE_KIND_GPU);
      g_assert_true (item == device (ids[i]));
    }
  g_assert_cmpint (shim.n_devices, ==, 0);
  FAILS (gsched_context_get_device (the_context (), "gpu2", ERROR), NOT_FOUND, "gpu2");
}

TEST (a_device_tells_its_subgroup_size, ONCE)
{
  GschedDevice *gpu = device (the_device);
  guint64 least, most;
  guint size;

  g_object_get (gpu, "subgroup-size", &size, NULL);
  OK (gsched_device_get_limit (gpu, "min_subgroup_size", &least, ERROR));
  OK (gsched_device_get_limit (gpu, "max_subgroup_size", &most, ERROR));
  g_assert_cmpuint (least, >=, 1);
  g_assert_cmpuint (least, <=, size);
  g_assert_cmpuint (size, <=, most);
}

TEST (a_context_and_a_device_open_without_blocking, ONCE)
{
  GAsyncResult *made = NULL, *opened = NULL;
  GschedContext *context;
  GschedDevice *gpu;

  gsched_context_new_async (STRINGS ("gpu0"), NULL, store_result, &made);
  ITERATE_UNTIL (made != NULL);
  context = KEEP (gsched_context_new_finish (made, ERROR));
  g_assert_cmpuint (g_list_model_get_n_items (G_LIST_MODEL (context)), ==, 1);

  gpu = OK (gsched_context_get_device (context, "gpu0", ERROR));
  gsched_device_open_async (gpu, NULL, store_result, &opened);
  ITERATE_UNTIL (opened != NULL);
  OK (gsched_device_open_finish (gpu, opened, ERROR));
  g_assert_cmpint (shim.n_devices, ==, 1);
  FAILS (gsched_context_new_for_devices (STRINGS ("gpu7"), ERROR), NOT_FOUND, "gpu7");
}

static gboolean
add_seven (GschedInvocation *invocation, gpointer data, GError **error)
{
  *(guint32 *) gsched_invocation_get_arg (invocation, 0, NULL) += 7;
  return TRUE;
}

TEST (a_job_for_the_cpu_never_touches_vulkan, ONCE)
{
  temporaries ("t", 1);
  outputs ("y", 1);
  node ("fill t value=1 @any");
  launch (KEEP (gsched_kernel_new_from_func ("add", "readwrite x", 0, add_seven, NULL, NULL, ERROR)), "t @any");
  node ("copy t y @any");
  assert_ramp (output (submit (compile ()), "y"), 8, 0);
  g_assert_cmpint (shim.n_instances, ==, 0);
}

static void
check_cpu_stands_in (const char *reason)
{
  GschedOperation *bump;
  GschedPlan *plan;

  outputs ("y", 64);
  bump = node ("bump y @gpu #bump");
  FAILS (try_compile (ERROR), NOT_FOUND, reason);
  OK (gsched_operation_set_device (bump, NULL, ERROR));
  plan = compile ();
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "bump", ERROR)), ==, "cpu");
  assert_ramp (output (submit (plan), "y"), 1, 0);
}

TEST (without_vulkan_the_cpu_works_and_says_why, ONCE)
{
  g_auto (GStrv) skipped = NULL;

  shim.has_no_loader = TRUE;
  check_cpu_stands_in ("loader is missing");
  skipped = gsched_context_list_skipped (the_context ());
  g_assert_nonnull (strstr (skipped[0], "loader is missing"));
}

TEST (a_device_that_cannot_be_made_is_passed_over, ONCE)
{
  shim.cannot_create_devices = TRUE;
  check_cpu_stands_in ("vkCreateDevice");
  FAILS (gsched_device_open (device ("gpu0"), NULL, ERROR), DRIVER, "could not start");
}

TEST (one_gpu_under_two_drivers_is_one_device, ONCE)
{
  shim.is_listed_twice = shim.has_two_drivers = TRUE;
  g_assert_cmpuint (count_devices (), ==, 2);
}

TEST (two_gpus_with_one_uuid_are_two_devices, ONCE)
{
  shim.is_listed_twice = TRUE;
  g_assert_cmpuint (count_devices (), ==, 3);
}

TEST (a_missing_feature_is_an_error_before_the_driver, ON_GPU)
{
  shim.lacks_float64 = TRUE;
  OK (gsched_graph_add_output (the_graph, "y", "f64", STRINGS ("64"), ERROR));
  launch (glsl (GLSL_HEAD "layout (binding = 0) buffer B { double y[]; }; void main () { y[0] = 1.0lf; }"), "y");
  FAILS (try_compile (ERROR), UNSUPPORTED, "shaderFloat64");
  g_assert_false (gsched_device_has_feature (device ("gpu0"), "shaderFloat64"));
  g_assert_cmpint (shim.n_devices, ==, 0);
}

TEST (one_memory_type_is_enough, ON_GPUS)
{
  shim.types[0] = (ShimMemoryType){ LOCAL | VISIBLE | COHERENT, GIB };
  check_round_trip ();
}

TEST (uncached_memory_serves_where_there_is_no_other, ONCE)
{
  shim.types[0] = (ShimMemoryType){ LOCAL, GIB };
  shim.types[1] = (ShimMemoryType){ VISIBLE | COHERENT, GIB };
  check_round_trip ();
  g_assert_cmpuint (shim.mapped_types, ==, 1 << 1);
}

TEST (cached_memory_is_preferred_to_a_small_window, ONCE)
{
  shim.types[0] = (ShimMemoryType){ LOCAL | VISIBLE | COHERENT, GIB / 4 };
  shim.types[1] = (ShimMemoryType){ VISIBLE | COHERENT, GIB };
  shim.types[2] = (ShimMemoryType){ VISIBLE | COHERENT | CACHED, GIB };
  shim.types[3] = (ShimMemoryType){ LOCAL, GIB };
  check_round_trip ();
  g_assert_cmpuint (shim.mapped_types, ==, 1 << 2);
  g_assert_cmpuint (gsched_memory_pool_get_budget (gsched_device_get_pool (device ("gpu0"))), >, GIB / 2);
}

TEST (memory_that_is_not_coherent_is_flushed_and_spares_neighbours, ONCE)
{
  GschedBuffer *buffers[20];

  shim.types[0] = (ShimMemoryType){ LOCAL, GIB };
  shim.types[1] = (ShimMemoryType){ VISIBLE | CACHED, GIB };
  check_round_trip ();

  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    {
      buffers[i] = KEEP (gsched_buffer_new_from_bytes (the_context (), "u8", SHAPE (3),
                                                       bytes_of ((guint8[]){ i, i + 1, i + 2 }, 3), ERROR));
      KEEP (gsched_buffer_prefetch (buffers[i], device ("gpu0"), ERROR));
      KEEP (gsched_buffer_fill (KEEP (gsched_buffer_slice (buffers[i], 1, SHAPE (1), ERROR)), GSCHED_INT (200), ERROR));
    }
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    g_assert_cmpmem (contents (buffers[i]), 3, ((guint8[]){ i, 200, i + 2 }), 3);
  g_assert_cmpint (shim.n_flushes, >, 0);
}

TEST (descriptor_sets_stand_in_for_push_descriptors, ON_GPUS)
{
  shim.hidden_extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
  check_round_trip ();
}

TEST (buffers_of_their_own_stand_in_for_robustness, ON_GPUS)
{
  shim.hidden_extension = VK_EXT_ROBUSTNESS_2_EXTENSION_NAME;
  check_round_trip ();
}

TEST (a_transfer_only_queue_gets_the_copies_and_nothing_else, ON_STAGED)
{
  shim.has_copy_engine = TRUE;
  check_round_trip ();
  g_assert_cmpint (shim.n_transfer_submits, >=, 2);
}

TEST (the_stated_count_of_allocations_is_never_passed, ON_STAGED)
{
  GschedPlan *plan;

  shim.max_allocation = 1 << 20;
  shim.max_allocation_count = 6;
  outputs ("a b c d e f", 1 << 18);
  for (const char *name = "abcdef"; *name != '\0'; name++)
    node ("fill %c", *name);
  plan = compile ();
  FAILS (gsched_plan_submit (plan, ERROR), NO_MEMORY, "6 allocations");
}

TEST (vulkan_1_2_is_enough, ON_GPUS)
{
  shim.is_vulkan_1_2 = TRUE;
  check_round_trip ();
}

TEST (a_real_choice_is_measured_once_and_kept_on_disk, ONCE)
{
  gboolean calibrated;
  double before, after;

  the_flags = GSCHED_DEBUG_NONE;

  shim.is_hardware = TRUE;
  outputs ("y", 64);
  node ("bump y @any");
  assert_ramp (output (submit (compile ()), "y"), 1, 0);
  g_object_get (device ("gpu0"), "calibrated", &calibrated, "bytes-per-us", &before, NULL);
  g_assert_true (calibrated);

  drop_everything ();
  g_object_get (device ("gpu0"), "calibrated", &calibrated, "bytes-per-us", &after, NULL);
  g_assert_true (calibrated);
  g_assert_cmpfloat (after, ==, before);
  g_assert_cmpint (shim.n_devices, ==, 1);
}

TEST (a_measured_copy_is_larger_than_any_cache_and_gives_its_memory_back, ONCE)
{
  GschedMemoryPool *pool;

  the_flags = GSCHED_DEBUG_DISCRETE;
  shim.is_hardware = TRUE;
  pool = gsched_device_get_pool (device ("gpu0"));
  OK (gsched_device_calibrate (device ("gpu0"), NULL, ERROR));
  g_assert_cmpuint (gsched_memory_pool_get_peak (pool), >=, 256 << 20);
  g_assert_cmpuint (gsched_memory_pool_get_reserved (pool), ==, 0);
}

static gboolean
dawdle (GschedInvocation *invocation, gpointer data, GError **error)
{
  g_usleep (G_USEC_PER_SEC / 2);
  return TRUE;
}

TEST (a_profiled_run_moves_the_next_plan, ONCE)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedKernel *kernel = KEEP (gsched_kernel_with_func (test_kernel ("bump"), 0, dawdle, NULL, NULL, ERROR));
  double start_us, end_us;
  GschedPlan *plan;
  GschedRun *done;

  shim.is_hardware = TRUE;
  outputs ("y", 4);
  launch (kernel, "y a=0 b=0 @any #work");
  plan = compile ();
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "work", ERROR)), ==, "cpu");

  gsched_run_options_set_profiled (options, TRUE);
  done = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  finish (done);
  OK (gsched_run_get_node_time (done, "work", &start_us, &end_us, ERROR));
  g_assert_cmpfloat (end_us - start_us, >=, G_USEC_PER_SEC / 2.0);
  g_assert_cmpstr (OK (gsched_plan_get_node_device (compile (), "work", ERROR)), ==, "gpu0");
}

/* One call in four is slow. */
static gboolean
stumble (GschedInvocation *invocation, gpointer n_calls, GError **error)
{
  g_usleep (g_atomic_int_add ((int *) n_calls, 1) % 4 == 3 ? 50000 : 1000);
  return TRUE;
}

TEST (measured_calls_count_by_their_median_and_share_the_workers, ON_CPU)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  int n_calls = 0;
  GschedKernel *kernel = KEEP (gsched_kernel_with_func (test_kernel ("bump"), 0, stumble, &n_calls, NULL, ERROR));
  guint n_shorter = 0, n_longer = 0;
  double cost_us;
  GschedRun *done;

  outputs ("a b c d", 4);
  launch (kernel, "a a=0 b=0 #on-a");
  launch (kernel, "b a=0 b=0 #on-b");
  launch (kernel, "c a=0 b=0 #on-c");
  launch (kernel, "d a=0 b=0 #on-d");
  gsched_run_options_set_profiled (options, TRUE);
  done = KEEP (gsched_plan_submit_full (compile (), options, NULL, ERROR));
  finish (done);

  /* On four workers they start a quarter of their cost apart. */
  cost_us = gsched_plan_get_makespan_us (compile ()) / 1.75;
  for (char name[] = "on-a"; name[3] <= 'd'; name[3]++)
    {
      double start_us, end_us;

      OK (gsched_run_get_node_time (done, name, &start_us, &end_us, ERROR));
      n_shorter += end_us - start_us < 0.9 * cost_us;
      n_longer += end_us - start_us > 1.1 * cost_us;
    }
  g_assert_cmpuint (n_shorter, <=, 1);
  g_assert_cmpuint (n_longer, <=, 2);
}

TEST (the_machine_file_reproduces_a_plan, ON_TWINS)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autofree char *json = NULL;
  JsonObject *here, *there;
  GschedPlan *described;

  temporaries ("a b", 5000);
  outputs ("y", 5000);
  node ("fill a value=1 @gpu1");
  node ("affine a b @any");
  node ("sum a b y");
  here = report (compile ());

  json = gsched_machine_to_json (keep (gsched_context_describe_machine (the_context ())));
  gsched_plan_options_set_machine (options, KEEP (gsched_machine_new_from_json (json, ERROR)));
  gsched_context_trim (the_context ());
  described = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  there = report (described);
  json_object_remove_member (here, "plan_us");
  json_object_remove_member (there, "plan_us");
  g_assert_true (json_object_equal (here, there));
  FAILS (gsched_plan_submit (described, ERROR), INVALID, "described machine");
}
