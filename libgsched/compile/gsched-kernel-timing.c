/* Compiles a kernel's candidates, and runs each as a job of its own: a chain of launches with barriers between them, as
 * in a network. The candidates take turns, so that a GPU whose clock is still rising favours none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-kernel-timing.h"

#include <gio/gio.h>
#include <math.h>

#include "base/gsched-parallel.h"
#include "codegen/gsched-generated-kernel.h"
#include "run/job/gsched-wait.h"
#include "run/memory/gsched-transfer.h"

#define MAX_SCRATCH_BYTES (2048 * GSCHED_MIB)

/* A chain is about this long, so that the steps of the GPU's clock do not count. */
#define CHAIN_US 1000
#define MAX_LAUNCHES 32

/* The best turn counts. The first has one launch, since its time is unknown, and may hold a driver's lazy work. */
#define N_TURNS 4
/* After two turns, a candidate gets no more if it is this many times slower than the best, or is long anyway. */
#define HOPELESS_RATIO 1.5
#define LONG_US 20000

typedef struct
{
  GschedGeneratedKernel *kernel;
  GschedPipeline *pipeline; /* NULL if it cannot run */
} Candidate;

typedef struct
{
  const GschedTimingRequest *request;
  Candidate *candidates;
  GSCHED_VECTOR (GschedReplica *) arguments;
} Bench;

/* The thread that makes it waits for its end, so it borrows the candidate. */
typedef struct
{
  GschedJob job;
  const Candidate *candidate;
  guint32 n_launches;
  double elapsed_us; /* as the host saw it */
  GschedCommand commands[MAX_LAUNCHES];
  GschedTiming timings[MAX_LAUNCHES];
  GschedRegion regions[];
} ChainJob;

/* Candidates */

/* It is made as a compilation would make it, if that were the choice. */
static gboolean
compile_candidate (guint32 index, gpointer data, GError **error)
{
  const Bench *bench = data;
  const GschedTimingRequest *request = bench->request;
  GschedBackend *backend = request->device->backend;
  Candidate *candidate = &bench->candidates[index];
  g_auto (GschedChoices) only_this = { 0 };
  GschedTarget target = *request->target;
  g_autoptr (GError) cause = NULL;

  gsched_choices_add (&only_this, (GschedChoice){ .key = request->key, .candidate = index });
  target.choices = &only_this;
  candidate->kernel = gsched_generate_kernel (request->ir, &target, &request->engine->shader_cache, &cause);
  if (candidate->kernel != NULL && candidate->kernel->shader != NULL &&
      gsched_variant_check (&candidate->kernel->variant, &request->device->adapter->limits, &cause))
    candidate->pipeline =
        backend->klass->get_pipeline (backend, candidate->kernel->variant.shader, candidate->kernel->constants, &cause);

  if (candidate->pipeline != NULL &&
      !backend->klass->prepare_size (candidate->pipeline, candidate->kernel->size, &cause))
    g_clear_pointer (&candidate->pipeline, backend->klass->unref_pipeline);
  if (cause != NULL)
    g_debug ("Candidate %u of a kernel cannot run: %s", index, cause->message);
  return TRUE;
}

static void
free_candidates (Bench *bench)
{
  const GschedBackend *backend = bench->request->device->backend;

  for (guint index = 0; index < bench->request->n_candidates; index++)
    {
      g_clear_pointer (&bench->candidates[index].pipeline, backend->klass->unref_pipeline);
      g_clear_pointer (&bench->candidates[index].kernel, gsched_generated_kernel_free);
    }
  g_free (bench->candidates);
}

/* Scratch memory */

static guint64
count_bytes (const GschedKernelArgument *argument)
{
  return argument->count * gsched_dtype_size (argument->dtype);
}

/* Zeros are valid for any argument, also for indices. What has been allocated is to be dropped, also on failure. */
static gboolean
add_arguments (GschedTransaction *transaction, Bench *bench, GError **error)
{
  static const guint8 zeros[8] = { 0 };
  const GschedTimingRequest *request = bench->request;
  GschedPool *pool = gsched_memory_manager_get_own_pool (request->engine->memory, request->device);
  guint64 total = 0;

  GSCHED_EACH (argument, &request->ir->arguments)
    {
      if (count_bytes (argument) > request->device->adapter->limits.max_storage_range)
        return gsched_fail (error, UNSUPPORTED, "An argument is too large to bind");
      total += gsched_pool_round_up (pool, MAX (count_bytes (argument), 1));
    }
  if (total > MAX_SCRATCH_BYTES || !gsched_pool_has_room (pool, total))
    return gsched_fail (error, NO_MEMORY, "There is no room for %" PRIu64 " bytes of arguments", total);

  GSCHED_EACH (argument, &request->ir->arguments)
    {
      GschedReplica *replica = gsched_replica_new (transaction, pool, MAX (count_bytes (argument), 1), error);

      if (replica == NULL)
        return FALSE;
      gsched_vector_push (&bench->arguments, replica);
      gsched_add_fill (transaction, gsched_replica_use (replica, 0, replica->size, GSCHED_ACCESS_WRITE, 0), zeros);
    }
  return TRUE;
}

static gboolean
allocate (Bench *bench, GError **error)
{
  GschedTransaction transaction;
  gboolean is_allocated;

  gsched_transaction_begin (&transaction, bench->request->engine->system, GSCHED_PRIORITY_NORMAL);
  is_allocated = add_arguments (&transaction, bench, error);
  gsched_transaction_end (&transaction);
  return is_allocated;
}

static void
drop_arguments (Bench *bench)
{
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, bench->request->engine->system, GSCHED_PRIORITY_NORMAL);
  GSCHED_EACH (replica, &bench->arguments)
    gsched_replica_drop (&transaction, *replica);
  gsched_transaction_end (&transaction);
  gsched_vector_clear (&bench->arguments);
}

/* Chains */

static GschedPrepareResult
chain_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  ChainJob *self = (ChainJob *) job;
  const GschedGeneratedKernel *kernel = self->candidate->kernel;

  if (must_be_quick)
    return GSCHED_PREPARE_TOO_SLOW;

  for (guint32 i = 0; i < job->n_uses; i++)
    self->regions[i] = gsched_use_get_region (&job->uses[i], job->runner->device);
  for (guint32 i = 0; i < self->n_launches; i++)
    self->commands[i] = (GschedCommand){
      .kind = GSCHED_COMMAND_KERNEL,
      .barrier = i > 0,
      .n_regions = job->n_uses,
      .regions = self->regions,
      .n_data = kernel->def->params->bytes,
      .data = kernel->params,
      .size = { kernel->size[0], kernel->size[1], kernel->size[2] },
      .pipeline = self->candidate->pipeline,
      .label = "tuning",
    };

  submission->list = (GschedCommandList){ .commands = self->commands, .count = self->n_launches };
  submission->timings = self->timings;
  return GSCHED_PREPARE_DONE;
}

static void
chain_measured (GschedJob *job, double elapsed_us)
{
  ((ChainJob *) job)->elapsed_us = elapsed_us;
}

static GschedJob *
start_chain (const Bench *bench, const Candidate *candidate, guint32 n_launches)
{
  static const GschedJobClass chain_class = { .prepare = chain_prepare, .measured = chain_measured };
  guint32 n_arguments = bench->arguments.len;
  GschedTransaction transaction;
  ChainJob *self;

  gsched_transaction_begin (&transaction, bench->request->engine->system, GSCHED_PRIORITY_NORMAL);
  self = gsched_transaction_add_job (&transaction, &chain_class,
                                     sizeof (ChainJob) + n_arguments * sizeof (GschedRegion), n_arguments);
  self->job.runner = bench->request->device->runner;
  self->job.cost_us = CHAIN_US;
  self->candidate = candidate;
  self->n_launches = n_launches;
  for (guint32 i = 0; i < n_arguments; i++)
    {
      GschedAccess access = i + 1 < n_arguments ? GSCHED_ACCESS_READ : GSCHED_ACCESS_READ_WRITE;
      guint64 bytes = count_bytes (&bench->request->ir->arguments.data[i]);

      gsched_job_add_use (&self->job, gsched_replica_use (bench->arguments.data[i], 0, bytes, access, 0));
    }
  gsched_job_ref (&self->job);
  gsched_transaction_end (&transaction);
  return &self->job;
}

/* Lowers @best_us to the time of one launch, if that is less. */
static gboolean
time_chain (const Bench *bench, const Candidate *candidate, double *best_us, GError **error)
{
  guint32 max_launches = MIN (MAX_LAUNCHES, bench->request->device->backend->max_commands_per_recording);
  guint32 n_launches = (guint32) CLAMP (CHAIN_US / *best_us, 1, max_launches);
  g_autoptr (GschedJob) job = start_chain (bench, candidate, n_launches);
  const ChainJob *chain = (const ChainJob *) job;
  double elapsed_us;

  if (!gsched_job_wait (job, -1, TRUE, NULL, error))
    return FALSE;

  /* A queue that has no timestamps gives its commands no length. */
  elapsed_us = chain->timings[n_launches - 1].end_us - chain->timings[0].start_us;
  if (elapsed_us <= 0)
    elapsed_us = chain->elapsed_us;
  *best_us = MIN (*best_us, elapsed_us / n_launches);
  return TRUE;
}

static gboolean
take_turns (const Bench *bench, double *times_us, GError **error)
{
  const GschedTimingRequest *request = bench->request;
  double best_us = INFINITY;

  for (guint turn = 0; turn < N_TURNS; turn++)
    for (guint index = 0; index < request->n_candidates; index++)
      {
        gboolean is_settled = turn >= 2 && times_us[index] > MIN (HOPELESS_RATIO * best_us, LONG_US);

        if (bench->candidates[index].pipeline == NULL || is_settled)
          continue;
        if (g_cancellable_set_error_if_cancelled (request->cancellable, error) ||
            !time_chain (bench, &bench->candidates[index], &times_us[index], error))
          return FALSE;
        best_us = MIN (best_us, times_us[index]);
      }
  return TRUE;
}

gboolean
gsched_time_candidates (const GschedTimingRequest *request, double *times_us, GError **error)
{
  Bench bench = { .request = request, .candidates = g_new0 (Candidate, request->n_candidates) };
  gboolean is_timed;

  /* Such a thread cannot wait, so its jobs would outlive what they borrow. */
  gsched_assert (!gsched_thread_is_ours ());

  for (guint index = 0; index < request->n_candidates; index++)
    times_us[index] = INFINITY;

  is_timed =
      gsched_for_each_in_parallel (request->n_candidates, compile_candidate, &bench, request->cancellable, error);
  if (is_timed)
    is_timed = allocate (&bench, error);
  if (is_timed)
    is_timed = take_turns (&bench, times_us, error);

  drop_arguments (&bench);
  free_candidates (&bench);
  return is_timed;
}
