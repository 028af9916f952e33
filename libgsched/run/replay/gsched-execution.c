/* Finds a run's memory, links its slices, and replays their recordings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-execution.h"

#include "run/memory/gsched-acquire.h"

/* Waking the context's thread takes a worker as long as a hundred small kernels. */
#define PROGRESS_INTERVAL_US 2000

typedef struct
{
  GschedJob job;
  GschedExecution *execution;
  GschedBatch *slice;
  GschedCommandArray script; /* for a profiled run, whose commands are recorded apart */
  guint32 n_recordings;
  GschedRecording *recordings[];
} SliceJob;

/* Ends after every slice, even in a run that was withdrawn. */
typedef struct
{
  GschedJob job;
  GschedExecution *execution;
} Tail;

static void
execution_clear (gpointer data)
{
  GschedExecution *execution = data;

  if (!gsched_engine_check_process (execution->frame.executable->engine, NULL))
    return;

  g_clear_pointer (&execution->slicing, gsched_batching_unref);
  g_clear_pointer (&execution->gate, gsched_job_unref);
  g_clear_pointer (&execution->result, gsched_job_unref);
  gsched_notice_unref (execution->notice);
  g_bytes_unref (execution->data);
  g_free (execution->frame.bases);
  g_free (execution->timings);
  g_free (execution->trace.path);
  gsched_executable_unref (execution->frame.executable);
}

void
gsched_execution_unref (GschedExecution *execution)
{
  gsched_shared_unref (execution, execution_clear);
}

static GschedPrepareResult
slice_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  SliceJob *self = (SliceJob *) job;
  GschedExecution *execution = self->execution;
  const GschedBatch *slice = self->slice;

  if (execution->timings != NULL)
    {
      if (must_be_quick)
        return GSCHED_PREPARE_TOO_SLOW;
      gsched_command_array_init (&self->script, &execution->frame, slice->first_step, slice->n_steps);
      submission->list = self->script.list;
      submission->timings = &execution->timings[slice->first_step];
      return GSCHED_PREPARE_DONE;
    }
  while (self->n_recordings < slice->n_segments)
    {
      GschedSegment *segment = &execution->slicing->segments.data[slice->first_segment + self->n_recordings];
      gboolean is_quick;
      GschedRecording *recording = gsched_segment_find (execution->slicing, segment, &execution->frame, &is_quick);

      if (recording == NULL && must_be_quick && !is_quick)
        return GSCHED_PREPARE_TOO_SLOW;
      if (recording == NULL)
        recording = gsched_segment_record (execution->slicing, segment, &execution->frame, error);
      if (recording == NULL)
        return GSCHED_PREPARE_FAILED;
      self->recordings[self->n_recordings++] = recording;
    }
  submission->recordings = self->recordings;
  submission->n_recordings = self->n_recordings;
  return GSCHED_PREPARE_DONE;
}

/* Returns whether that is progress to tell. The last step is told with the end. */
static gboolean
count_steps (GschedExecution *execution, guint32 count)
{
  return atomic_fetch_add (&execution->n_ended_steps, count) + count < execution->frame.executable->schedule->steps.len;
}

static void
slice_advanced (GschedJob *job, guint32 n_commands)
{
  GschedExecution *execution = ((SliceJob *) job)->execution;
  double now_us = gsched_now_us ();

  if (!count_steps (execution, n_commands) || now_us < execution->told_us + PROGRESS_INTERVAL_US)
    return;
  execution->told_us = now_us;
  gsched_notice_post (execution->notice);
}

static void
slice_measured (GschedJob *job, double elapsed_us)
{
  SliceJob *self = (SliceJob *) job;

  gsched_batch_note_time (self->slice, &self->execution->frame, (float) MAX (elapsed_us, 1));
  if (count_steps (self->execution, self->slice->n_steps))
    gsched_notice_post (self->execution->notice);
}

static void
slice_ended (GschedJob *job, const GError *error)
{
  SliceJob *self = (SliceJob *) job;

  for (guint32 i = 0; i < self->n_recordings; i++)
    gsched_recording_unref (self->recordings[i]);
  gsched_command_array_clear (&self->script);
  gsched_execution_unref (self->execution);
}

typedef struct
{
  guint64 key;
  guint device;
  float elapsed_us;
} Sample;

static int
compare_samples (const void *first, const void *second)
{
  const Sample *a = first, *b = second;

  if (a->key != b->key)
    return GSCHED_COMPARE (a->key, b->key);
  return a->device != b->device ? GSCHED_COMPARE (a->device, b->device) : GSCHED_COMPARE (a->elapsed_us, b->elapsed_us);
}

/* Nodes that are alike count by their median, since any one may have met a driver's lazy compilation or another
 * process. */
static void
learn_costs (const GschedExecution *execution)
{
  const GschedExecutable *executable = execution->frame.executable;
  g_autofree Sample *samples = g_new (Sample, executable->schedule->steps.len + 1);
  guint32 count = 0;

  for (guint32 index = 0; index < executable->schedule->steps.len; index++)
    {
      const GschedStep *step = &executable->schedule->steps.data[index];
      guint64 key = executable->program->actions.data[step->node].cost_key;
      double elapsed_us = execution->timings[index].end_us - execution->timings[index].start_us;

      if (step->kind == GSCHED_STEP_NODE && key != 0 && elapsed_us > 0)
        samples[count++] = (Sample){ key, gsched_queue_device (step->queue), (float) elapsed_us };
    }
  qsort (samples, count, sizeof *samples, compare_samples);
  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      while (past < count && samples[past].key == samples[first].key && samples[past].device == samples[first].device)
        past++;
      gsched_cost_history_add (&gsched_engine_get_device (executable->engine, samples[first].device)->history,
                               samples[first].key, samples[first + (past - first - 1) / 2].elapsed_us);
    }
}

static void
discard_arenas (GschedTransaction *transaction, GschedExecutable *executable)
{
  for (guint32 arena = 0; executable->n_running == 0 && arena < executable->schedule->arenas.len; arena++)
    gsched_storage_discard (transaction, executable->bases.data[arena].arena);
}

static void
tail_ended (GschedJob *job, const GError *error)
{
  g_autoptr (GschedExecution) execution = ((Tail *) job)->execution;
  GschedExecutable *executable = execution->frame.executable;
  GschedTransaction transaction;

  if (error == NULL && execution->timings != NULL)
    learn_costs (execution);
  if (error == NULL && execution->trace.save != NULL)
    execution->trace.save (execution, execution->trace.path);
  /* g_cancellable_disconnect() would wait for a handler that may be what is ending this run. */
  if (execution->cancel_handler != 0)
    g_signal_handler_disconnect (execution->cancellable, execution->cancel_handler);
  if (execution->cancellable != NULL)
    gsched_main_queue_defer (job->system->main_queue, g_object_unref, execution->cancellable);

  gsched_transaction_begin (&transaction, job->system, job->priority);
  executable->n_running--;
  discard_arenas (&transaction, executable);
  gsched_transaction_end (&transaction);
}

gboolean
gsched_execution_cancel (GschedExecution *execution, gboolean only_if_fresh)
{
  g_autoptr (GError) error = gsched_cancelled_error ();
  int state = GSCHED_GROUP_FRESH;

  if (!gsched_engine_check_process (execution->frame.executable->engine, NULL))
    return FALSE;
  if (gsched_job_has_ended (execution->result))
    return execution->group.state == GSCHED_GROUP_WITHDRAWN;
  if (!atomic_compare_exchange_strong (&execution->group.state, &state, GSCHED_GROUP_WITHDRAWN) &&
      state == GSCHED_GROUP_STARTED)
    {
      if (!only_if_fresh)
        execution->group.is_cancelled = TRUE;
      return FALSE;
    }
  if (execution->gate != NULL)
    gsched_job_abandon (execution->gate, error);
  gsched_job_abandon (execution->result, error);
  return TRUE;
}

static void
on_cancelled (GCancellable *cancellable, gpointer execution)
{
  gsched_execution_cancel (execution, FALSE);
}

static GschedExtent
find_extent (const GschedExecutable *executable, const GschedRunRequest *start, const GschedBase *base)
{
  GschedStorage *whole = base->arena != NULL ? base->arena : executable->constants[base->port];

  return whole != NULL ? (GschedExtent){ whole, 0, whole->size } : start->ports[base->port].extent;
}

static gboolean
is_written (const GschedExecutable *executable, const GschedBase *base)
{
  return base->arena == NULL && executable->program->ports.data[base->port].is_written;
}

static gboolean
acquire_base (GschedTransaction *transaction,
              GschedExecution *execution,
              const GschedRunRequest *start,
              guint32 index,
              GError **error)
{
  const GschedExecutable *executable = execution->frame.executable;
  const GschedBase *base = &executable->bases.data[index];
  GschedExtent extent = find_extent (executable, start, base);
  GschedReplica *replica = NULL;

  if (extent.size == 0)
    return TRUE;
  if (extent.offset % base->alignment != 0)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED,
                 "Its slice starts at byte %" G_GUINT64_FORMAT
                 ", and minStorageBufferOffsetAlignment or minUniformBufferOffsetAlignment on %s is %" G_GUINT64_FORMAT,
                 extent.offset, base->pool->device->id, base->alignment);
  else if (gsched_propagate_copy (error, base->pool->device->failure))
    replica = gsched_storage_acquire (transaction, extent.storage, base->pool,
                                      is_written (executable, base) ? GSCHED_INTENT_WRITE : GSCHED_INTENT_READ, error);
  if (replica == NULL && base->arena != NULL)
    return gsched_fail_in (error, "The plan's temporaries: ");
  if (replica == NULL)
    return gsched_fail_in (error, "Tensor “%s”: ", executable->program->ports.data[base->port].name);

  extent.storage->last_pool = base->pool;
  execution->frame.bases[index] = (GschedResourceUse){ &replica->resource, extent.offset };
  return TRUE;
}

static gboolean
acquire_bases (GschedTransaction *transaction,
               GschedExecution *execution,
               const GschedRunRequest *start,
               GError **error)
{
  const GschedExecutable *executable = execution->frame.executable;

  GSCHED_EACH (base, &executable->bases)
    gsched_storage_reserve (transaction, find_extent (executable, start, base).storage, base->pool);
  for (guint32 index = 0; index < executable->bases.len; index++)
    if (!acquire_base (transaction, execution, start, index, error))
      return FALSE;
  return TRUE;
}

static SliceJob *
add_slice_job (GschedTransaction *transaction,
               GschedExecution *execution,
               const GschedRunRequest *start,
               GschedBatch *slice)
{
  static const GschedJobClass slice_class = {
    .prepare = slice_prepare, .advanced = slice_advanced, .measured = slice_measured, .ended = slice_ended
  };
  const GschedExecutable *executable = execution->frame.executable;
  guint queue = executable->schedule->chunks.data[slice->chunk].queue;
  SliceJob *self = gsched_transaction_add_job (transaction, &slice_class,
                                               sizeof (SliceJob) + slice->n_segments * sizeof (GschedRecording *),
                                               slice->reaches.len);
  float measured_us = slice->measured_us;

  self->execution = gsched_shared_ref (execution);
  self->slice = slice;
  self->job.runner = gsched_engine_get_device (executable->engine, gsched_queue_device (queue))->runner;
  self->job.queue = gsched_queue_kind (queue);
  self->job.cost_us = MAX (measured_us > 0 ? measured_us : slice->cost_us, 1);
  self->job.group = &execution->group;
  GSCHED_EACH (reach, &slice->reaches)
    {
      const GschedResourceUse *base = &execution->frame.bases[reach->base];
      GschedResourceUse touch = { base->resource, base->offset + reach->offset, reach->size, reach->access,
                                  reach->flags };

      if (reach->access & GSCHED_ACCESS_WRITE)
        touch.flags |=
            GSCHED_USE_ANNOUNCED | (start->ports[executable->bases.data[reach->base].port].is_own ? GSCHED_USE_OWN : 0);
      gsched_job_add_use (&self->job, touch);
    }
  return self;
}

/* A slice that waits for nothing in its own run waits for the run before, which may still use the arenas. */
static void
link_slice (GschedExecution *execution, GschedJob *const *jobs, guint32 index)
{
  const GschedExecutable *executable = execution->frame.executable;
  const GschedBatch *slice = &execution->slicing->slices.data[index];
  const GschedChunk *chunk = &executable->schedule->chunks.data[slice->chunk];

  if (index > 0 && slice->first_step > chunk->first_step)
    {
      gsched_job_depend_on (jobs[index], jobs[index - 1], GSCHED_EDGE_DATA);
      return;
    }
  GSCHED_EACH (earlier, &chunk->after)
    gsched_job_depend_on (jobs[index], jobs[execution->slicing->last_slices[*earlier]], GSCHED_EDGE_DATA);
  if (chunk->after.len > 0)
    return;

  if (execution->gate != NULL)
    gsched_job_depend_on (jobs[index], execution->gate, GSCHED_EDGE_DATA);
  GSCHED_EACH (earlier, &executable->last_jobs)
    gsched_job_depend_on (jobs[index], *earlier, GSCHED_EDGE_ORDER);
}

static void
remember_last_jobs (GschedExecutable *executable, GschedJob *const *jobs, guint32 count, GschedJob *tail)
{
  gboolean seen[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };

  GSCHED_EACH (job, &executable->last_jobs)
    gsched_job_unref (*job);
  executable->last_jobs.len = 0;
  for (guint32 index = count; index-- > 0;)
    {
      gboolean *queue_seen = &seen[gsched_queue (jobs[index]->runner->device, jobs[index]->queue)];

      if (!*queue_seen)
        gsched_vector_push (&executable->last_jobs, gsched_job_ref (jobs[index]));
      *queue_seen = TRUE;
    }
  g_clear_pointer (&executable->last_tail, gsched_job_unref);
  executable->last_tail = gsched_job_ref (tail);
}

/* Returns the tail, which is still held. */
static GschedJob *
add_jobs (GschedTransaction *transaction, GschedExecution *execution, const GschedRunRequest *start)
{
  static const GschedJobClass tail_class = { .ended = tail_ended, .only_joins = TRUE };
  GschedExecutable *executable = execution->frame.executable;
  guint32 n_slices = execution->slicing->slices.len;
  g_autofree GschedJob **jobs = gsched_new0 (GschedJob *, n_slices + 1);
  Tail *tail = gsched_job_new (transaction->system, &tail_class, sizeof (Tail), 0);

  tail->execution = gsched_shared_ref (execution);
  gsched_job_raise_priority (&tail->job, transaction->priority);
  if (start->n_after > 0)
    {
      execution->gate = gsched_job_ref (gsched_transaction_add_join (transaction));
      for (guint i = 0; i < start->n_after; i++)
        gsched_job_depend_on (execution->gate, start->after[i], GSCHED_EDGE_DATA);
      gsched_job_depend_on (&tail->job, execution->gate, GSCHED_EDGE_DATA);
      if (transaction->copy_gate != NULL)
        gsched_job_depend_on (transaction->copy_gate, execution->gate, GSCHED_EDGE_DATA);
    }
  for (guint32 index = 0; index < n_slices; index++)
    {
      jobs[index] = &add_slice_job (transaction, execution, start, &execution->slicing->slices.data[index])->job;
      link_slice (execution, jobs, index);
      gsched_job_depend_on (&tail->job, jobs[index], GSCHED_EDGE_DATA);
    }
  /* A withdrawn run copies nothing back over shared memory. */
  transaction->group = &execution->group;
  for (guint32 index = 0; index < executable->bases.len; index++)
    if (is_written (executable, &executable->bases.data[index]))
      gsched_storage_commit (transaction, find_extent (executable, start, &executable->bases.data[index]),
                             gsched_use_get_replica (&execution->frame.bases[index]), &tail->job);
  transaction->group = NULL;

  if (executable->last_tail != NULL)
    gsched_job_depend_on (&tail->job, executable->last_tail, GSCHED_EDGE_ORDER);
  remember_last_jobs (executable, jobs, n_slices, &tail->job);
  executable->n_running++;

  execution->result = gsched_job_ref (gsched_transaction_add_join (transaction));
  gsched_job_depend_on (execution->result, &tail->job, GSCHED_EDGE_DATA);
  return &tail->job;
}

static GschedExecution *
execution_new (GschedExecutable *executable, const GschedRunRequest *start)
{
  GschedExecution *execution = gsched_shared_new (GschedExecution);

  execution->frame = (GschedRunBindings){ gsched_executable_ref (executable),
                                          gsched_new0 (GschedResourceUse, executable->bases.len + 1),
                                          g_bytes_get_data (start->data, NULL), start->data_serial };
  execution->data = g_bytes_ref (start->data);
  execution->notice = gsched_notice_ref (start->notice);
  execution->trace = (GschedTraceRequest){ start->trace.save, g_strdup (start->trace.path) };
  if (start->profiles)
    execution->timings = g_new0 (GschedTiming, executable->schedule->steps.len + 1);
  if (g_cancellable_is_cancelled (start->cancellable))
    execution->group.state = GSCHED_GROUP_WITHDRAWN;
  return execution;
}

GschedExecution *
gsched_execution_start (GschedExecutable *executable, const GschedRunRequest *start, GError **error)
{
  g_autoptr (GschedExecution) execution = execution_new (executable, start);
  g_autoptr (GschedJob) tail = NULL;
  GschedBatching *stale = NULL;
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, executable->engine->system, start->priority);
  if (gsched_batching_is_stale (executable->slicing))
    {
      stale = executable->slicing;
      executable->slicing = gsched_batching_new (executable, execution->frame.data, stale);
    }
  execution->slicing = gsched_batching_ref (executable->slicing);
  if (acquire_bases (&transaction, execution, start, error))
    tail = add_jobs (&transaction, execution, start);
  else
    discard_arenas (&transaction, executable);
  gsched_transaction_end (&transaction);
  g_clear_pointer (&stale, gsched_batching_unref);
  if (tail == NULL)
    return NULL;

  if (start->cancellable != NULL)
    {
      execution->cancellable = g_object_ref (start->cancellable);
      execution->cancel_handler =
          g_cancellable_connect (start->cancellable, G_CALLBACK (on_cancelled), gsched_shared_ref (execution),
                                 (GDestroyNotify) gsched_execution_unref);
    }
  gsched_job_release (tail, NULL);
  return g_steal_pointer (&execution);
}
