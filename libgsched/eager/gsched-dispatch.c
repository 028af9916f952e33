/* Brings a call's arguments to the best device that has room, and queues its job there.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-dispatch.h"

#include "eager/gsched-call-job.h"
#include "eager/gsched-device-choice.h"
#include "run/memory/gsched-acquire.h"
#include "run/memory/gsched-bounce.h"
#include "run/queue/gsched-cpu-queue.h"

/* Time for a worker to end about ten tiny kernels, while the caller adds one. */
#define CATCH_UP_US 20

typedef struct
{
  GschedTracker *tracker;
  GschedCall *call;
  GschedWorkSettings settings;
  guint64 ticket;        /* 0 until the call is queued */
  GschedJob *join;       /* with bounce buffers: waits for the call and for the copies back */
  GschedJob *inline_job; /* the call's, with a hold and a reference, if the caller is to run it */
} Dispatch;

static gboolean
is_written (const GschedCallArg *arg)
{
  return (arg->access & GSCHED_ACCESS_WRITE) != 0;
}

static gboolean
acquire_arg (GschedTransaction *transaction, GschedCallArg *arg, GschedPool *pool, GError **error)
{
  GschedStorage *storage = arg->extent.storage;

  if (arg->extent.size == 0)
    return TRUE;

  if (pool->index == GSCHED_HOST)
    arg->replica = gsched_storage_acquire_for_host (transaction, storage, arg->access, error);
  else if (G_UNLIKELY (arg->is_image))
    arg->replica = gsched_storage_acquire_image (transaction, storage, pool, &arg->image, arg->access, error);
  else
    arg->replica = gsched_storage_acquire (transaction, storage, pool, gsched_intent_for_access (arg->access), error);
  if (arg->replica == NULL)
    return FALSE;

  storage->last_pool = arg->replica->pool;
  return TRUE;
}

static gboolean
acquire_args (GschedTransaction *transaction, GschedCall *call, GschedPool *pool, GError **error)
{
  /* Making room for one argument must not evict another. */
  for (guint32 i = 0; i < call->n_args; i++)
    {
      call->args[i].replica = NULL;
      gsched_storage_reserve (transaction, call->args[i].extent.storage, pool,
                              gsched_call_arg_get_image (&call->args[i], pool->device->index));
    }

  /* Writing may replace a read-only replica, so readers of the same storage come second. */
  for (guint32 i = 0; i < call->n_args; i++)
    if (is_written (&call->args[i]) && !acquire_arg (transaction, &call->args[i], pool, error))
      return FALSE;
  for (guint32 i = 0; i < call->n_args; i++)
    if (!is_written (&call->args[i]) && !acquire_arg (transaction, &call->args[i], pool, error))
      return FALSE;
  return TRUE;
}

/* Returns the job that is to have the ticket: @call_job, or one that also waits for copies back to shared memory. */
static GschedTicketJob *
commit_writes (GschedTransaction *transaction, const GschedCall *call, GschedTicketJob *call_job, double end_us)
{
  GschedTicketJob *last = call_job;

  for (const GschedCallArg *arg = call->args; arg < call->args + call->n_args; arg++)
    {
      GschedStorage *storage = arg->extent.storage;
      gboolean is_copied_back;

      if (arg->replica == NULL || !is_written (arg))
        continue;

      is_copied_back = storage->shared_replica != NULL && storage->shared_replica != arg->replica;
      if (is_copied_back && last == call_job)
        {
          last = gsched_ticket_job_add_join (transaction);
          last->is_transfer = TRUE;
          gsched_job_depend_on (&last->job, &call_job->job, GSCHED_EDGE_DATA);
        }
      storage->written_us = end_us;
      gsched_storage_commit (transaction, arg->extent, arg->replica, &last->job);
    }
  return last;
}

static gboolean
suits_caller (const Dispatch *dispatch, const GschedCandidate *candidate, const GschedJob *job)
{
  gboolean is_short = !candidate->is_guess && candidate->cost_us < (float) dispatch->settings.max_inline_us;

  if (!is_short || candidate->device->index != GSCHED_HOST || dispatch->call->kernel == NULL)
    return FALSE;

  /* A kernel that launches kernels would recurse without bound. */
  return !job->needs_fences && dispatch->join == NULL && !gsched_thread_is_ours ();
}

/* Once the arguments are acquired, nothing can fail. */
static void
queue_job (GschedTransaction *transaction, Dispatch *dispatch, const GschedCandidate *candidate, guint64 cost_key)
{
  GschedTracker *tracker = dispatch->tracker;
  double now_us = dispatch->settings.start_us;
  GschedTicketJob *call_job = gsched_call_job_add (transaction, dispatch->call, candidate, cost_key);
  GschedTicketJob *last;

  gsched_tracker_add_dependencies_locked (tracker, &call_job->job, &dispatch->settings);
  if (dispatch->call->kernel != NULL)
    gsched_stream_set_assign (&tracker->streams, &call_job->job, now_us, candidate->cost_us, candidate->end_us);
  last = commit_writes (transaction, dispatch->call, call_job, candidate->end_us);
  if (dispatch->settings.max_inline_us > 0 && suits_caller (dispatch, candidate, &call_job->job))
    {
      dispatch->inline_job = gsched_job_ref (&call_job->job);
      gsched_job_hold (dispatch->inline_job);
    }

  /* The replicas that it has superseded last until about its end. */
  GSCHED_EACH (resource, &transaction->dropped)
    {
      const GschedReplica *replica = (const GschedReplica *) *resource;

      if (!replica->is_borrowed)
        last->held_bytes += replica->resource.memory_bytes;
    }
  dispatch->ticket = gsched_tracker_give_ticket_locked (tracker, last, now_us);
}

/* The threads that end earlier calls write all of these. Fetched together, their cache misses overlap. */
static void
prefetch_shared_lines (const GschedTracker *tracker, const GschedCall *call, guint32 devices)
{
  /* The GPUs come after the CPU, and one of them is the likelier choice. */
  guint last_device = 31 - __builtin_clz (devices);
  const GschedDeviceLoad *load = &tracker->streams.devices[last_device];

  for (const GschedCallArg *arg = call->args; arg < call->args + call->n_args; arg++)
    {
      const GschedReplica *replica = arg->extent.storage->replicas;

      gsched_prefetch (arg->extent.storage->pending_writes);
      if (replica != NULL)
        gsched_prefetch_range (gsched_refcounted_count (replica), offsetof (GschedReplica, origin));
    }
  if (load->last != NULL)
    gsched_prefetch_range (&load->last->references, 2 * (gsize) GSCHED_CACHE_LINE);
  if (call->kernel != NULL)
    gsched_prefetch (gsched_refcounted_count (call->kernel));
  gsched_prefetch (&tracker->pressure.n_unfinished);
  gsched_prefetch (&tracker->engine->system->n_unfinished);
}

/* Queues the call on the best of @devices that has room, or fails. If it comes to a device that is not open it does
 * neither, and returns that device. */
static GschedDeviceState *
try_devices (GschedTransaction *transaction, Dispatch *dispatch, guint32 devices, GError **error)
{
  GschedTracker *tracker = dispatch->tracker;
  const GschedWorkSettings *settings = &dispatch->settings;
  GschedRanking ranking;

  prefetch_shared_lines (tracker, dispatch->call, devices);
  if (!gsched_ticket_table_check (&tracker->tickets, settings->after, settings->n_after, error))
    return NULL;
  if (!gsched_call_rank_devices_locked (dispatch->call, tracker->engine, &tracker->streams, devices, settings->start_us,
                                        &ranking, error))
    return NULL;

  for (guint i = 0; i < ranking.count; i++)
    {
      const GschedCandidate *candidate = &ranking.candidates[i];
      GschedPool *pool = gsched_memory_manager_get_own_pool (tracker->engine->memory, candidate->device);
      gboolean is_last = i + 1 == ranking.count;

      if (candidate->device->backend == NULL)
        return candidate->device;
      if (acquire_args (transaction, dispatch->call, pool, is_last ? error : NULL))
        {
          queue_job (transaction, dispatch, candidate, ranking.cost_key);
          break;
        }
    }
  return NULL;
}

/* Queues the call with its arguments as they are. */
static gboolean
attempt (gpointer data, GError **error)
{
  Dispatch *dispatch = data;
  GschedEngine *engine = dispatch->tracker->engine;

  for (;;)
    {
      guint32 devices = gsched_call_find_devices (dispatch->call, engine, dispatch->settings.device, error);
      GschedTransaction transaction;
      GschedDeviceState *unopened;

      if (devices == 0)
        return FALSE;

      gsched_transaction_begin (&transaction, engine->system, dispatch->settings.priority);
      unopened = try_devices (&transaction, dispatch, devices, error);
      gsched_transaction_end (&transaction);
      if (unopened == NULL)
        return dispatch->ticket != 0;

      /* Opening is too slow for a transaction. If it fails, the device is not found next time. */
      gsched_device_state_open (unopened, NULL);
      dispatch->settings.start_us = gsched_now_us ();
    }
}

static gboolean
attempt_on_bounces (gpointer data, const GschedBounces *bounces, GError **error)
{
  Dispatch *dispatch = data;
  g_autoptr (GschedJob) call_job = NULL;

  if (!attempt (dispatch, error))
    return FALSE;

  call_job = gsched_tracker_join (dispatch->tracker, &dispatch->ticket, 1, GSCHED_PRIORITY_LOW, NULL);
  gsched_job_depend_on (dispatch->join, call_job, GSCHED_EDGE_DATA);
  gsched_bounces_copy_back (bounces, NULL, dispatch->join);
  return TRUE;
}

/* The copies back are a second operation, whose ticket stands for both. @cause is as for
 * gsched_run_on_bounce_buffers(). */
static guint64
dispatch_with_bounce_buffers (Dispatch *dispatch, const GError *cause, GError **error)
{
  GschedCall *call = dispatch->call;
  g_autofree GschedBounceCandidate *candidates = g_new0 (GschedBounceCandidate, call->n_args + 1);
  g_autoptr (GschedJob) gate = gsched_tracker_new_gate (dispatch->tracker, &dispatch->settings, error);
  g_autoptr (GschedJob) join = NULL;
  GschedBounceRequest request = {
    .candidates = candidates,
    .count = call->n_args,
    .priority = dispatch->settings.priority,
    .gate = gate,
    .attempt = attempt_on_bounces,
    .data = dispatch,
  };
  guint64 slice_bytes = 0;
  gboolean is_queued;

  if (gate == NULL)
    return 0;

  for (guint32 i = 0; i < call->n_args; i++)
    {
      GschedExtent *extent = &call->args[i].extent;

      candidates[i] = (GschedBounceCandidate){ .extent = extent, .is_written = is_written (&call->args[i]) };
      if (extent->size > 0 && extent->size < extent->storage->size)
        slice_bytes += extent->size;
    }

  join = dispatch->join = gsched_job_new_join (dispatch->tracker->engine->system);
  is_queued = gsched_run_on_bounce_buffers (&request, cause, error);
  gsched_job_release (join, NULL);
  if (!is_queued)
    {
      gsched_job_abandon (gate, NULL);
      return 0;
    }
  return gsched_tracker_add_job (dispatch->tracker, join, FALSE, slice_bytes, dispatch->settings.start_us);
}

/* A number that changes whenever an operation ends. */
static guint64
get_progress (const Dispatch *dispatch)
{
  return dispatch->ticket - dispatch->tracker->pressure.n_unfinished;
}

/* Kernels are launched as fast as workers end them, so after one has gone to a worker, those that follow it would never
 * be ready at once. The caller therefore lets the workers catch up, unless nothing has ended since it last tried. */
static gboolean
take_after_catching_up (const Dispatch *dispatch)
{
  GschedTracker *tracker = dispatch->tracker;
  double deadline_us = dispatch->settings.start_us + CATCH_UP_US;

  if (get_progress (dispatch) == tracker->last_progress)
    return FALSE;

  while (gsched_now_us () < deadline_us)
    {
      if (gsched_job_take (dispatch->inline_job))
        return TRUE;
      gsched_cpu_pause ();
    }
  tracker->last_progress = get_progress (dispatch);
  return FALSE;
}

/* The kernel may drop the scheduler, so the tracker is not to be used afterwards. */
static void
try_inline (const Dispatch *dispatch)
{
  g_autoptr (GschedJob) job = dispatch->inline_job;
  gboolean is_taken = gsched_job_take (job);

  if (!is_taken)
    is_taken = take_after_catching_up (dispatch);
  if (is_taken)
    gsched_cpu_queue_run_inline (job);
  else
    gsched_job_release (job, NULL);
}

guint64
gsched_dispatch (GschedTracker *tracker, GschedCall *call, const GschedWorkSettings *settings, GError **error)
{
  Dispatch dispatch = { .tracker = tracker, .call = call, .settings = *settings };
  g_autoptr (GError) cause = NULL;

  for (guint32 i = 0; i < call->n_args; i++)
    if (G_UNLIKELY (gsched_extent_is_strided (call->args[i].extent)))
      return dispatch_with_bounce_buffers (&dispatch, NULL, error);

  if (G_LIKELY (attempt (&dispatch, &cause)))
    {
      if (dispatch.inline_job != NULL)
        try_inline (&dispatch);
      return dispatch.ticket;
    }
  if (call->kernel != NULL)
    return dispatch_with_bounce_buffers (&dispatch, cause, error);

  g_propagate_error (error, g_steal_pointer (&cause));
  return 0;
}
