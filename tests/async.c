/* The calls that work on a thread, and end on the main context.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/filters.h"
#include "support/kernels.h"
#include "support/shim.h"

#include <sched.h>

#define N_ROUNDS 20

typedef struct
{
  GThread *releaser; /* that freed the result */
  gboolean has_ended;
} Outcome;

static void
note_release (gpointer outcome)
{
  ((Outcome *) outcome)->releaser = g_thread_self ();
}

static void
note_end (GObject *source, GAsyncResult *result, gpointer outcome)
{
  g_assert_false (g_task_had_error (G_TASK (result)));
  g_object_set_data_full (G_OBJECT (result), "outcome", outcome, note_release);
  ((Outcome *) outcome)->has_ended = TRUE;
}

/* A result holds the context, so a program that exits now must find it released. */
static void
await_release (Outcome *outcome)
{
  ITERATE_UNTIL (outcome->has_ended);
  g_assert_true (outcome->releaser == g_thread_self ());
  *outcome = (Outcome){ 0 };
}

static void
set_affinity_of_all_threads (const cpu_set_t *cpus)
{
  g_autoptr (GDir) threads = OK (g_dir_open ("/proc/self/task", 0, ERROR));

  /* It fails for a thread that has ended meanwhile. */
  for (const char *id = g_dir_read_name (threads); id != NULL; id = g_dir_read_name (threads))
    sched_setaffinity ((pid_t) g_ascii_strtoll (id, NULL, 10), sizeof *cpus, cpus);
}

TEST (a_result_is_released_on_the_main_context, ONCE)
{
  GschedDevice *gpu = OK (gsched_context_get_device (the_context (), "gpu0", ERROR));
  GFile *shader = save_shader ("gain.comp", GAIN);
  GFile *file = scratch_file ("graph.json");
  Outcome outcome = { 0 };
  cpu_set_t all, one;

  /* On one core, the main thread overtakes the thread that wakes it. */
  g_assert_no_errno (sched_getaffinity (0, sizeof all, &all));
  CPU_ZERO (&one);
  CPU_SET (sched_getcpu (), &one);
  set_affinity_of_all_threads (&one);

  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  for (int round = 0; round < N_ROUNDS; round++)
    {
      gsched_context_new_async (NULL, NULL, note_end, &outcome);
      await_release (&outcome);
      gsched_device_open_async (gpu, NULL, note_end, &outcome);
      await_release (&outcome);
      gsched_graph_new_from_file_async (file, NULL, note_end, &outcome);
      await_release (&outcome);
      gsched_context_compile_async (the_context (), the_graph, NULL, NULL, note_end, &outcome);
      await_release (&outcome);
      gsched_kernel_new_from_glsl_async ("idle", GLSL_HEAD "void main () {}", NULL, NULL, NULL, note_end, &outcome);
      await_release (&outcome);
      gsched_filter_new_from_file_async (the_context (), shader, NULL, note_end, &outcome);
      await_release (&outcome);
    }
  set_affinity_of_all_threads (&all);
}

static _Atomic PFN_vkCreateDevice create_device;
static atomic_bool is_creating, may_create;

static VkResult
create_device_late (VkPhysicalDevice adapter,
                    const VkDeviceCreateInfo *info,
                    const VkAllocationCallbacks *allocator,
                    VkDevice *device)
{
  is_creating = TRUE;
  while (!may_create)
    g_usleep (1000);
  return create_device (adapter, info, allocator, device);
}

static PFN_vkVoidFunction
delay_devices (const char *name, PFN_vkVoidFunction function)
{
  if (!g_str_equal (name, "vkCreateDevice"))
    return function;
  create_device = (PFN_vkCreateDevice) function;
  return (PFN_vkVoidFunction) create_device_late;
}

TEST (a_cancelled_opening_ends_before_the_driver_returns, ONCE)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GschedContext *context;
  GschedDevice *gpu;
  GAsyncResult *result = NULL;
  Outcome outcome = { 0 };

  shim.wrap = delay_devices;
  context = KEEP (gsched_context_new (ERROR));
  gpu = OK (gsched_context_get_device (context, "gpu0", ERROR));
  g_object_set_data_full (G_OBJECT (context), "outcome", &outcome, note_release);

  gsched_device_open_async (gpu, cancellable, store_result, &result);
  while (!is_creating)
    g_usleep (1000);
  g_cancellable_cancel (cancellable);
  ITERATE_UNTIL (result != NULL);
  IS_CANCELLED (gsched_device_open_finish (gpu, result, ERROR));

  /* The opening keeps the context until it has ended, and then gives it up here. */
  drop (result);
  drop (context);
  g_assert_null (outcome.releaser);
  may_create = TRUE;
  ITERATE_UNTIL (outcome.releaser != NULL);
  g_assert_true (outcome.releaser == g_thread_self ());
  g_assert_cmpint (shim.n_destroyed_devices, ==, 1);
}
