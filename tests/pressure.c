/* Work that was accepted does not fail for the library's own budget, whatever pins, mappings and budgets do meanwhile.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <semaphore.h>

#include "plan/gsched-random.h"
#include "support/eager.h"

#define LENGTH 4096
#define BYTES sizeof (guint32[LENGTH])
#define N_BUFFERS 8

static GschedMemoryPool *
gpu_pool (void)
{
  return gsched_device_get_pool (device ("gpu0"));
}

/* Eight buffers of zeros, of which the pool holds two. */
static void
crowd_the_pool (GschedBuffer **buffers)
{
  the_memory_limit = 5 * BYTES / 2;
  for (guint i = 0; i < N_BUFFERS; i++)
    buffers[i] = ramp (LENGTH, 0, 0);
}

static void
bump (GschedScheduler *scheduler, GschedBuffer *buffer, GschedWorkOptions *options)
{
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (buffer), options);
}

static GschedWorkOptions *
on_gpu_after (guint64 ticket)
{
  GschedWorkOptions *options = after (ticket);

  gsched_work_options_set_device (options, "gpu0");
  return options;
}

static GBytes *
pin (GschedMapping *mapping)
{
  return keep_full (OK (gsched_mapping_pin (mapping, ERROR)), (GDestroyNotify) g_bytes_unref);
}

TEST (a_lower_budget_binds_later_work_only, ON_GPUS)
{
  GschedBuffer *buffers[N_BUFFERS];
  GschedScheduler *scheduler;
  GschedEvent *gate;
  guint64 ticket;

  crowd_the_pool (buffers);
  scheduler = new_scheduler (0, 0);
  ticket = add_gate (scheduler, &gate);
  for (guint i = 0; i < 3 * N_BUFFERS; i++)
    bump (scheduler, buffers[i % N_BUFFERS], on_gpu_after (ticket));

  gsched_memory_pool_set_budget (gpu_pool (), BYTES / 2);
  FAILS (gsched_scheduler_launch (scheduler, new_launch ("bump", 0, 0), BUFFERS (buffers[0]), on ("gpu0"), ERROR),
         NO_MEMORY, "bytes");
  open_gate (gate);
  drain (scheduler);
  for (guint i = 0; i < N_BUFFERS; i++)
    assert_ramp (buffers[i], 3, 0);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, the_memory_limit);
}

TEST (a_lower_budget_adds_no_wait_to_accepted_work, ON_GPUS)
{
  GschedBuffer *buffers[N_BUFFERS];
  GschedEvent *first_gate, *second_gate;
  GschedScheduler *scheduler;
  guint64 last;

  /* The third kernel needs the memory of only one of the first two. */
  crowd_the_pool (buffers);
  scheduler = new_scheduler (0, 0);
  bump (scheduler, buffers[0], on_gpu_after (add_gate (scheduler, &first_gate)));
  bump (scheduler, buffers[1], on_gpu_after (add_gate (scheduler, &second_gate)));
  gsched_buffer_release (buffers[0]);
  gsched_buffer_release (buffers[1]);
  last = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (buffers[2]), NULL);

  gsched_memory_pool_set_budget (gpu_pool (), 1);
  open_gate (first_gate);
  OK (gsched_scheduler_wait (scheduler, last, NULL, ERROR));
  assert_ramp (buffers[2], 1, 0);
  open_gate (second_gate);
}

static gboolean
keep_a_pin (GschedMapping **args, gsize n_args, gpointer sum, GError **error)
{
  *(guint32 *) sum += *(const guint32 *) g_bytes_get_data (pin (args[0]), NULL);
  return TRUE;
}

TEST (callbacks_keep_pins_of_buffers_that_are_evicted_already, ON_GPUS)
{
  GschedBuffer *buffers[N_BUFFERS];
  GschedScheduler *scheduler;
  guint32 sum = 0;

  crowd_the_pool (buffers);
  scheduler = new_scheduler (0, 0);
  for (guint i = 0; i < 3 * N_BUFFERS; i++)
    {
      bump (scheduler, buffers[i % N_BUFFERS], NULL);
      OK (gsched_scheduler_call (scheduler, &buffers[i % N_BUFFERS], 1, NULL, 0, NULL, keep_a_pin, &sum, NULL, ERROR));
    }
  drain (scheduler);
  g_assert_cmpuint (sum, ==, (guint64) N_BUFFERS * (1 + 2 + 3));
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, the_memory_limit);
}

TEST (pins_outlive_their_mappings_and_share_no_memory_with_later_work, ON_GPUS)
{
  GschedBuffer *buffers[N_BUFFERS];
  GschedScheduler *scheduler;
  GBytes *pins[N_BUFFERS];

  crowd_the_pool (buffers);
  scheduler = new_scheduler (0, 0);
  for (guint i = 0; i < N_BUFFERS; i++)
    {
      GschedMapping *mapping;

      for (guint count = 0; count <= i; count++)
        bump (scheduler, buffers[i], NULL);
      mapping = KEEP (gsched_buffer_map (buffers[i], GSCHED_ACCESS_READ, NULL, ERROR));
      pins[i] = pin (mapping);
      gsched_mapping_unmap (mapping);
    }

  for (guint i = 0; i < N_BUFFERS; i++)
    {
      assert_ramp (buffers[i], i + 1, 0);
      g_assert_cmpuint (((const guint32 *) g_bytes_get_data (pins[i], NULL))[LENGTH - 1], ==, i + 1);
    }
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, the_memory_limit);
}

TEST (work_does_not_wait_for_the_mapping_of_a_released_buffer, ON_GPUS)
{
  GschedBuffer *buffers[N_BUFFERS];
  GschedScheduler *scheduler;
  GschedMapping *mapping;

  crowd_the_pool (buffers);
  scheduler = new_scheduler (0, 0);
  bump (scheduler, buffers[0], NULL);
  mapping = KEEP (gsched_buffer_map (buffers[0], GSCHED_ACCESS_READ, NULL, ERROR));
  gsched_buffer_release (buffers[0]);

  enqueue (scheduler, new_launch ("affine", 1, 5), BUFFERS (buffers[1], buffers[2]), NULL);
  assert_ramp (buffers[2], 5, 0);
  g_assert_cmpuint (*(const guint32 *) gsched_mapping_get_memory (mapping, NULL), ==, 1);
}

TEST (results_reach_wrapped_memory_under_any_staging_budget, ON_STAGED)
{
  guint32 *memory = keep_full (g_new0 (guint32, LENGTH), g_free);
  GschedBuffer *wrapped = KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (LENGTH), memory,
                                                           sizeof (guint32[LENGTH]), NULL, NULL, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);

  bump (scheduler, wrapped, NULL);
  drain (scheduler);
  gsched_memory_pool_set_budget (gsched_device_get_staging_pool (device ("gpu0")), 1);
  bump (scheduler, wrapped, NULL);
  drain (scheduler);
  g_assert_cmpuint (memory[LENGTH - 1], ==, 2);
}

/* The staging memory of the copy back has to wait for that of the upload, which waits for the fill. */
TEST (a_run_whose_copy_back_waits_for_memory_can_be_withdrawn, ON_STAGED)
{
  guint32 *memory = keep_full (g_new0 (guint32, LENGTH), g_free);
  GschedBuffer *wrapped = KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (LENGTH), memory,
                                                           sizeof (guint32[LENGTH]), NULL, NULL, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedEvent *gate;
  GschedWorkOptions *gated = after (add_gate (scheduler, &gate));
  GschedPlan *plan;

  inputs ("x", LENGTH);
  node ("bump x");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", wrapped, ERROR));
  gsched_memory_pool_set_budget (gsched_device_get_staging_pool (device ("gpu0")), BYTES);
  gsched_work_options_set_device (gated, "cpu");
  OK (gsched_scheduler_fill (scheduler, wrapped, GSCHED_INT (5), gated, ERROR));

  g_assert_true (gsched_run_withdraw (submit (plan)));
  open_gate (gate);
  assert_ramp (wrapped, 5, 0);
  run (plan);
  g_assert_cmpuint (memory[LENGTH - 1], ==, 6);
}

/* A seeded program. Any call may be refused for memory, and then it must have changed nothing. */
typedef struct
{
  GschedRandom random;
  GschedScheduler *scheduler;
  GschedPlan *plan;
  GschedBuffer *buffers[N_BUFFERS];
  guint32 values[N_BUFFERS];
  GschedEvent *gate; /* NULL while nothing is held back */
  guint64 gate_ticket;
  guint32 seen_sum;
  guint32 expected_sum;
  guint n_accepted;
} Program;

static gboolean
was_accepted (Program *program, GError **error)
{
  if (*error == NULL)
    {
      program->n_accepted++;
      return TRUE;
    }
  g_assert_error (*error, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY);
  g_clear_error (error);
  return FALSE;
}

static void
toggle_gate (Program *program, guint index)
{
  if (program->gate != NULL)
    open_gate (g_steal_pointer (&program->gate));
  else
    program->gate_ticket = add_gate (program->scheduler, &program->gate);
}

static void
launch_bump (Program *program, guint index)
{
  GschedWorkOptions *options = program->gate != NULL ? on_gpu_after (program->gate_ticket) : on ("gpu0");
  GError *error = NULL;

  gsched_scheduler_launch (program->scheduler, new_launch ("bump", 0, 0), &program->buffers[index], 1, options, &error);
  program->values[index] += was_accepted (program, &error);
}

static void
run_bump (Program *program, guint index)
{
  GschedRun *started;
  GError *error = NULL;

  OK (gsched_plan_bind (program->plan, "x", program->buffers[index], ERROR));
  started = gsched_plan_submit (program->plan, &error);
  program->values[index] += was_accepted (program, &error);
  g_clear_object (&started);
}

static void
pin_in_callback (Program *program, guint index)
{
  GError *error = NULL;

  gsched_scheduler_call (program->scheduler, &program->buffers[index], 1, NULL, 0, NULL, keep_a_pin, &program->seen_sum,
                         NULL, &error);
  if (was_accepted (program, &error))
    program->expected_sum += program->values[index];
}

static void
pin_in_mapping (Program *program, guint index)
{
  g_autoptr (GschedMapping) mapping = NULL;
  GError *error = NULL;

  if (program->gate != NULL)
    toggle_gate (program, index);
  mapping = gsched_buffer_map (program->buffers[index], GSCHED_ACCESS_READ, NULL, &error);
  if (was_accepted (program, &error))
    g_assert_cmpuint (*(const guint32 *) g_bytes_get_data (pin (mapping), NULL), ==, program->values[index]);
}

static void
change_budgets (Program *program, guint index)
{
  GschedMemoryPool *staging = gsched_device_get_staging_pool (device ("gpu0"));

  gsched_memory_pool_set_budget (gpu_pool (), (index + 1) * BYTES / 2);
  if (staging != NULL)
    gsched_memory_pool_set_budget (staging, gsched_random_below (&program->random, 6) * BYTES);
}

static void
check_seed (guint64 seed)
{
  static void (*const actions[]) (Program *, guint) = { launch_bump,     launch_bump,    launch_bump, run_bump,
                                                        pin_in_callback, pin_in_mapping, toggle_gate, change_budgets };
  Program program = { .random = { seed } };

  crowd_the_pool (program.buffers);
  program.scheduler = new_scheduler (0, 0);
  inputs ("x", LENGTH);
  node ("bump x");
  program.plan = compile ();

  for (guint step = 0; step < 200; step++)
    {
      guint action = gsched_random_below (&program.random, G_N_ELEMENTS (actions));

      actions[action](&program, gsched_random_below (&program.random, N_BUFFERS));
    }

  if (program.gate != NULL)
    open_gate (program.gate);
  drain (program.scheduler);
  if (!shares_memory ("gpu0"))
    gsched_memory_pool_set_budget (gsched_device_get_staging_pool (device ("gpu0")), GSCHED_NO_LIMIT);
  for (guint i = 0; i < N_BUFFERS; i++)
    assert_ramp (program.buffers[i], program.values[i], 0);
  g_assert_cmpuint (program.seen_sum, ==, program.expected_sum);
  g_assert_cmpuint (program.n_accepted, >, 50);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, N_BUFFERS * BYTES / 2);
}

TEST (random_pins_mappings_and_budgets_lose_nothing, ON_GPUS)
{
  for (guint64 seed = 1; seed <= count_seeds (6, 200); seed++)
    {
      check_seed (seed);
      drop_everything ();
    }
}

typedef struct
{
  guint32 *memory;
  sem_t released;
} Loan;

/* The owner uses the memory again at once, so a release before the last use gives a wrong result. */
static void
take_back (gpointer data)
{
  Loan *loan = data;

  loan->memory[0] = 0;
  sem_post (&loan->released);
}

/* This thread neither iterates the main context nor waits in gsched, so only another can release the memory. */
TEST (wrapped_memory_comes_back_while_the_main_loop_is_busy, ON_EACH)
{
  Loan loan = { .memory = keep_full (g_new0 (guint32, LENGTH), g_free) };
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *result = ramp (LENGTH, 0, 0);
  GschedWorkOptions *options;
  GschedBuffer *frame;
  GschedEvent *gate;

  sem_init (&loan.released, 0, 0);
  loan.memory[0] = 5;
  frame = OK (gsched_buffer_new_wrapped_full (the_context (), "u32", SHAPE (LENGTH), loan.memory, BYTES,
                                              GSCHED_WRAP_READ_ONLY | GSCHED_WRAP_RELEASE_ON_ANY_THREAD, take_back,
                                              &loan, ERROR));
  FAILS (gsched_buffer_fill (frame, GSCHED_INT (1), ERROR), INVALID, "memory is read-only");
  options = after (add_gate (scheduler, &gate));
  gsched_work_options_set_device (options, the_device);
  enqueue (scheduler, new_launch ("affine", 2, 0), BUFFERS (frame, result), options);
  g_object_unref (frame);

  /* A GPU may work on a copy, and the memory is then free once that is made. */
  if (g_str_equal (the_device, "cpu"))
    g_assert_cmpint (sem_trywait (&loan.released), ==, -1);

  open_gate (gate);
  g_assert_cmpint (sem_wait (&loan.released), ==, 0);
  g_assert_cmpuint (*(const guint32 *) contents (result), ==, 10);
  sem_destroy (&loan.released);
}
