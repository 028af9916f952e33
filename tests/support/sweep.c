/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/sweep.h"

/* Each round builds its pipelines again, which takes the sanitizers long. */
#define SANITIZED_STRIDE 11
#define PATIENCE_US (60L * G_USEC_PER_SEC)

typedef struct
{
  void (*job) (void);
  VkResult result;
  const char *only; /* if not NULL, only calls of this function count */
  int stride;
  gboolean spares_opening;
} Sweep;

static gboolean
comes_from_fault (const GError *error)
{
  if (shim.fault.victim == NULL)
    return FALSE;
  /* What a failed copy was to free stays in use, which a small pool feels. */
  if (the_memory_limit != G_MAXUINT64 && g_error_matches (error, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY))
    return TRUE;
  if (shim.fault.result == CANCELLATION)
    return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  return strstr (error->message, shim.fault.result == VK_ERROR_DEVICE_LOST ? "was lost" : "out of memory") != NULL;
}

void
assert_from_fault (const GError *error)
{
  if (error != NULL && !comes_from_fault (error))
    g_error ("The error “%s” does not come from the fault in %s", error->message, shim.fault.victim);
}

gboolean
went_well (void)
{
  g_autoptr (GError) error = g_steal_pointer (ERROR);

  assert_from_fault (error);
  return error == NULL;
}

gpointer
keep_if_made (gpointer object)
{
  return went_well () ? keep (object) : NULL;
}

static gboolean
has_failed_device (void)
{
  GListModel *devices = G_LIST_MODEL (the_context ());

  for (guint i = 0; i < g_list_model_get_n_items (devices); i++)
    {
      g_autoptr (GschedDevice) each = g_list_model_get_item (devices, i);

      if (gsched_device_get_error (each) != NULL)
        return TRUE;
    }
  return FALSE;
}

void
disarm_fault (void)
{
  shim.fault.countdown = 0;

  /* A queue's thread may have met the loss in a wait for work that a caller has polled to its end. */
  while (!keeps_devices () && g_str_equal (shim.fault.victim, "vkWaitSemaphores") && !has_failed_device ())
    g_usleep (100);
}

gboolean
keeps_devices (void)
{
  return shim.fault.victim == NULL || shim.fault.result != VK_ERROR_DEVICE_LOST;
}

/* A GPU that was lost, or could not be opened, is passed over. */
static void
run_the_next_job (void)
{
  GschedDevice *gpu = gsched_context_get_device (the_context (), "gpu0", NULL);

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y", 64);
  node ("fill y value=5 @%s", keeps_devices () && gpu != NULL && gsched_device_open (gpu, NULL, NULL) ? "gpu0" : "cpu");
  assert_ramp (output (submit (compile ()), "y"), 5, 0);
}

/* A thread of GTask's may drop the last reference to the context, and that wakes no main loop. */
static void
await_no_objects (void)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE_US;

  for (; shim.n_live_objects != 0 && g_get_monotonic_time () < deadline; g_usleep (100))
    iterate_pending ();
  g_assert_cmpint (shim.n_live_objects, ==, 0);
}

/* Returns whether the job got as far as the call of that @number. */
static gboolean
run_round (const Sweep *self, int number)
{
  g_autoptr (GCancellable) cancellable = self->result == CANCELLATION ? g_cancellable_new () : NULL;

  if (self->spares_opening)
    OK (gsched_device_open (device ("gpu0"), NULL, ERROR));
  shim.fault.victim = NULL;
  shim.fault.cancellable = cancellable;
  shim.fault.countdown = number;

  self->job ();
  disarm_fault ();
  g_test_message ("Call %d: %s", number, shim.fault.victim != NULL ? shim.fault.victim : "past the end");
  run_the_next_job ();
  drop_everything ();
  await_no_objects ();
  return shim.fault.victim != NULL;
}

static void
run_sweep (Sweep self)
{
  int number;

  if (g_test_thorough ())
    self.stride = 1;
  else if (IS_SANITIZED && self.result != CANCELLATION)
    self.stride *= SANITIZED_STRIDE;

  /* The shim counts leaked objects too, and the layer makes each round several times slower. */
  if (!g_test_thorough ())
    the_flags &= ~(GSCHED_DEBUG_VALIDATE | GSCHED_DEBUG_POISON);
  /* The layer finds leaks only as a device is destroyed. */
  shim_set_recycling (!g_test_thorough ());
  shim.fault = (ShimFault){ .result = self.result, .only = self.only };
  for (number = g_test_rand_int_range (1, self.stride + 1); run_round (&self, number);)
    number += self.stride;
  shim_set_recycling (FALSE);

  /* A stride may pass a job's few submissions, and a GPU that is polled needs no wait. */
  if (self.stride == 1 && g_strcmp0 (self.only, "vkWaitSemaphores") != 0)
    g_assert_cmpint (number, >, 4);
}

void
sweep (void (*job) (void), VkResult result)
{
  run_sweep ((Sweep){ job, result, .only = result == CANCELLATION ? "vkQueueSubmit" : NULL, .stride = 1 });
}

void
sweep_both (void (*job) (void))
{
  sweep (job, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  sweep (job, VK_ERROR_DEVICE_LOST);
}

void
sweep_long_job (void (*job) (void), int stride)
{
  Sweep loss = { job, VK_ERROR_DEVICE_LOST, .stride = stride, .spares_opening = TRUE };

  run_sweep ((Sweep){ job, VK_ERROR_OUT_OF_DEVICE_MEMORY, .stride = stride, .spares_opening = TRUE });
  if (g_test_thorough ())
    {
      run_sweep (loss);
      return;
    }
  loss.only = "vkQueueSubmit";
  run_sweep (loss);
  loss.only = "vkWaitSemaphores";
  run_sweep (loss);
}
