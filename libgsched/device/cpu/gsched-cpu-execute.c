/* Runs a submission on the workers.
 *
 * Each command counts its predecessors that have ended. A worker goes straight on to a command that it makes ready, and
 * leaves any others to be stolen, so a chain of small commands stays on one core. A large command is split among the
 * workers (gsched-cpu-split.c). After a failure the remaining commands are counted as ended without running.
 *
 * There is no lock. The thread that counts the last command or task frees the execution and calls the submission's
 * @done.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu-execute.h"

/* A submission reports progress about this often, and not for each command, since all workers write one counter. */
#define PROGRESS_REPORTS 128

static void run_command_task (GschedTask *task);

/* Takes over @error, and keeps it if it is the first. */
static void
fail (GschedCpuExecution *execution, GError *error)
{
  GError *none = NULL;

  if (!atomic_compare_exchange_strong (&execution->error, &none, error))
    g_error_free (error);
}

/* Whether the execution has failed, or is cancelled, which makes it fail. */
static gboolean
should_skip (GschedCpuExecution *execution)
{
  GschedSubmission *submission = execution->submission;

  if (atomic_load_explicit (&execution->error, memory_order_relaxed) != NULL)
    return TRUE;
  if (submission->is_cancelled == NULL || !submission->is_cancelled (submission))
    return FALSE;
  fail (execution, gsched_cancelled_error_new ());
  return TRUE;
}

void
gsched_cpu_execution_release (GschedCpuExecution *execution, guint32 count)
{
  GschedSubmission *submission = execution->submission;
  guint32 remaining = atomic_fetch_sub (&execution->remaining, count);
  g_autoptr (GError) error = NULL;

  gsched_assert (remaining >= count);
  if (remaining != count)
    return;

  error = atomic_load (&execution->error);
  if (execution->recording != NULL)
    gsched_recording_unref (&execution->recording->recording);
  g_free (execution);
  submission->done (submission, error);
}

/* Counts @count more commands as ended. With a @count of 0 the execution may be gone already. */
static void
count_ended (GschedCpuExecution *execution, guint32 count)
{
  GschedSubmission *submission;

  if (count == 0)
    return;

  /* Progress comes first, since another thread may end the submission as soon as these are counted. */
  submission = execution->submission;
  if (submission->advanced != NULL && atomic_load_explicit (&execution->error, memory_order_relaxed) == NULL)
    submission->advanced (submission, count);
  gsched_cpu_execution_release (execution, count);
}

static GschedTask *
make_task (GschedCpuExecution *execution, guint32 index, void (*run) (GschedTask *task))
{
  execution->tasks[index] = (GschedCpuCommandTask){ .task.run = run, .execution = execution };
  return &execution->tasks[index].task;
}

static void
fork_command (GschedCpuExecution *execution, guint32 index)
{
  gsched_workers_fork (execution->cpu->workers, make_task (execution, index, run_command_task),
                       execution->submission->priority);
}

static void
fail_call (GschedCpuExecution *execution, const GschedCommand *command, GError *error)
{
  const char *label = command->label;

  if (command->routine != NULL && command->routine->label != NULL)
    label = command->routine->label;
  if (error == NULL)
    g_set_error_literal (&error, GSCHED_ERROR, GSCHED_ERROR_FAILED, _ ("It failed, and gave no reason"));
  if (label != NULL)
    g_prefix_error (&error, _ ("Node “%s”: "), label);
  fail (execution, error);
}

static inline void
call_routine (GschedCpuExecution *execution,
              const GschedCommand *command,
              const GschedRoutine *routine,
              guint64 first,
              guint64 past)
{
  struct _GschedInvocation invocation = {
    .command = command,
    .first = first,
    .past = past,
    .submission = execution->submission,
  };
  GError *error = NULL;

  if (G_UNLIKELY (!routine->run (routine, &invocation, &error)))
    fail_call (execution, invocation.command, error);
  else if (G_UNLIKELY (error != NULL))
    g_error_free (error);
}

/* Syncs the host's caches and notes the time, before (READ) or after (WRITE) a command. */
static void
sync_and_time (GschedCpuExecution *execution, guint32 index, GschedAccess direction)
{
  const GschedCommand *command = &execution->commands[index];
  GschedTiming *timings = execution->submission->timings;
  GError *error = NULL;

  for (guint32 i = 0; i < command->n_regions && error == NULL; i++)
    if (!gsched_region_sync (&command->regions[i], direction, &error))
      fail (execution, error);

  if (timings == NULL)
    return;
  if (direction == GSCHED_ACCESS_READ)
    timings[index].start_us = gsched_now_us ();
  else
    timings[index].end_us = gsched_now_us ();
}

/* Counts one predecessor of the command as ended, and returns whether that makes the command ready. */
static inline gboolean
count_predecessor (GschedCpuExecution *execution, guint32 index)
{
  guint32 n_others = execution->recording->n_predecessors[index] - 1;

  gsched_assert (execution->recording->n_predecessors[index] > 0);

  /* The last one need not write, since nobody reads after it. */
  if (n_others == 0 || atomic_load (&execution->n_ended_predecessors[index]) == n_others)
    return TRUE;
  return atomic_fetch_add (&execution->n_ended_predecessors[index], 1) == n_others;
}

/* Returns one of the successors that became ready, or GSCHED_NONE, and hands the others to the workers. */
static inline guint32
release_successors (GschedCpuExecution *execution, guint32 index)
{
  const GschedCpuRecording *recording = execution->recording;
  guint32 next = GSCHED_NONE;

  if (recording == NULL)
    return next;
  for (guint32 link = recording->first_successors[index]; link < recording->first_successors[index + 1]; link++)
    {
      if (!count_predecessor (execution, recording->successors[link]))
        continue;
      if (next != GSCHED_NONE)
        fork_command (execution, recording->successors[link]);
      else
        next = recording->successors[link];
    }
  return next;
}

void
gsched_cpu_execution_finish_elsewhere (GschedCpuExecution *execution, guint32 index)
{
  guint32 next;

  sync_and_time (execution, index, GSCHED_ACCESS_WRITE);
  next = release_successors (execution, index);
  if (next != GSCHED_NONE)
    fork_command (execution, next);
  count_ended (execution, 1);
}

static void
run_on_main (GschedTask *task)
{
  GschedCpuCommandTask *command_task = GSCHED_CONTAINER_OF (task, GschedCpuCommandTask, task);
  GschedCpuExecution *execution = command_task->execution;
  guint32 index = command_task - execution->tasks;

  if (!should_skip (execution))
    call_routine (execution, &execution->commands[index], execution->commands[index].routine, 0, 1);
  gsched_cpu_execution_finish_elsewhere (execution, index);
}

/* Whether the command's turn has come to anything. Its size may be lower afterwards. */
static gboolean
decide (GschedCpuExecution *execution, GschedCommand *command)
{
  GError *error = NULL;
  gboolean runs;

  if (should_skip (execution))
    return FALSE;
  if (!gsched_cpu_decide_command (command, &runs, &error))
    fail (execution, error);
  return runs;
}

/* Runs a command, alone or with other workers, or hands it to the main context. Returns whether it has ended here. */
static gboolean
run_command (GschedCpuExecution *execution, guint32 index)
{
  GschedCommand command = execution->commands[index];
  const GschedRoutine *routine;
  gboolean runs;
  guint64 count;

  if (execution->submission->has_started != NULL)
    atomic_store_explicit (execution->submission->has_started, TRUE, memory_order_relaxed);
  sync_and_time (execution, index, GSCHED_ACCESS_READ);
  runs = decide (execution, &command);
  routine = gsched_cpu_find_routine (&command, &count);
  if (!runs)
    count = 0;

  if (count > 0 && routine->on_main)
    {
      execution->cpu->post (make_task (execution, index, run_on_main), execution->cpu->post_data);
      return FALSE;
    }
  if (gsched_routine_is_split (routine, count))
    {
      if (!gsched_cpu_split_command (execution, index, &command, count, routine->grain))
        return FALSE;
    }
  else if (count > 0)
    {
      call_routine (execution, &command, routine, 0, count);
    }
  sync_and_time (execution, index, GSCHED_ACCESS_WRITE);
  return TRUE;
}

/* Runs a command, then one that this makes ready, and so on. @uncounted gains the commands that have ended. The caller
 * passes those to count_ended(), and until then they keep the execution alive. */
static void
run_chain (GschedCpuExecution *execution, guint32 index, guint32 *uncounted)
{
  const GschedSubmission *submission = execution->submission;
  gboolean is_observed = submission->timings != NULL || submission->has_started != NULL;
  const guint64 *direct =
      execution->recording != NULL && !is_observed ? execution->recording->direct_invocations : NULL;

  for (;;)
    {
      gboolean is_direct = direct != NULL && direct[index] > 0;

      if (is_direct && !should_skip (execution))
        call_routine (execution, &execution->commands[index], execution->commands[index].routine, 0, direct[index]);
      else if (!run_command (execution, index))
        return;

      index = release_successors (execution, index);
      ++*uncounted;
      if (index == GSCHED_NONE)
        return;

      /* The next command has not ended, so counting cannot free the execution. */
      if (*uncounted >= execution->report_every)
        {
          count_ended (execution, *uncounted);
          *uncounted = 0;
        }

      /* Work of a higher priority gets the worker between two commands. */
      if (gsched_workers_should_yield (execution->cpu->workers, *submission->priority))
        {
          fork_command (execution, index);
          return;
        }
    }
}

static void
run_command_task (GschedTask *task)
{
  GschedCpuCommandTask *command_task = GSCHED_CONTAINER_OF (task, GschedCpuCommandTask, task);
  GschedCpuExecution *execution = command_task->execution;
  guint32 uncounted = 0;

  run_chain (execution, command_task - execution->tasks, &uncounted);
  gsched_workers_begin_finishing ();
  count_ended (execution, uncounted);
}

void
gsched_cpu_execution_run_invocations (GschedCpuExecution *execution,
                                      const GschedCommand *command,
                                      guint64 first,
                                      guint64 past)
{
  const GschedRoutine *routine;
  guint64 count;

  if (should_skip (execution))
    return;

  routine = gsched_cpu_find_routine (command, &count);
  gsched_assert (first < past && past <= count);
  call_routine (execution, command, routine, first, past);
}

void
gsched_cpu_execution_run_roots (GschedCpuExecution *execution, guint64 first, guint64 past)
{
  guint32 uncounted = 0;

  for (guint64 root = first; root < past; root++)
    run_chain (execution, execution->recording->roots.data[root], &uncounted);
  count_ended (execution, uncounted);
}

/* Takes over the reference to @recording. Without one, the submission's list is a single command. */
static GschedCpuExecution *
execution_new (GschedCpu *cpu, GschedSubmission *submission, GschedCpuRecording *recording, guint32 count)
{
  GschedCpuExecution *execution =
      g_malloc (sizeof (GschedCpuExecution) + count * (sizeof (GschedCpuCommandTask) + sizeof (atomic_uint)));
  gpointer counters = &execution->tasks[count];

  memset (counters, 0, count * sizeof (atomic_uint));
  *execution = (GschedCpuExecution){
    .cpu = cpu,
    .submission = submission,
    .commands = recording != NULL ? recording->commands : submission->list.commands,
    .recording = recording,
    .report_every = MAX (1, count / PROGRESS_REPORTS),
    .n_ended_predecessors = counters,
    .remaining = MAX (1, count),
  };
  return execution;
}

gboolean
gsched_cpu_submit (GschedBackend *backend, GschedSubmission *submission, GError **error)
{
  GschedCpu *cpu = (GschedCpu *) backend;
  GschedCpuRecording *recording = NULL;
  GschedCpuExecution *execution;
  guint32 count;

  gsched_assert (submission->n_recordings <= 1);
  gsched_assert (submission->done != NULL && submission->priority != NULL);

  if (!gsched_workers_start (cpu->workers, error))
    return FALSE;
  atomic_fetch_add_explicit (&backend->n_submissions, 1, memory_order_relaxed);

  /* A single command, which is what eager work submits, runs without a recording. Recording here cannot fail. */
  if (submission->n_recordings > 0)
    recording = (GschedCpuRecording *) gsched_recording_ref (submission->recordings[0]);
  else if (submission->list.count != 1)
    recording = (GschedCpuRecording *) backend->klass->record (backend, submission->queue, &submission->list, error);
  count = recording != NULL ? recording->count : 1;
  execution = execution_new (cpu, submission, recording, count);

  /* Start the roots. Links point backwards, so an only root is the first command. */
  if (count == 0)
    count_ended (execution, 1);
  else if (recording != NULL && recording->roots.len > 1)
    gsched_cpu_split_roots (execution);
  else
    gsched_workers_push (cpu->workers, make_task (execution, 0, run_command_task), submission->priority);
  return TRUE;
}

void
gsched_cpu_run_inline (GschedBackend *backend, GschedSubmission *submission)
{
  GschedCpuExecution *execution = execution_new ((GschedCpu *) backend, submission, NULL, 1);
  gboolean has_ended;

  gsched_assert (submission->n_recordings == 0 && submission->list.count == 1 && !gsched_thread_is_ours ());

  atomic_fetch_add_explicit (&backend->n_submissions, 1, memory_order_relaxed);
  gsched_thread_borrow ();
  has_ended = run_command (execution, 0);
  gsched_thread_give_back ();
  if (has_ended)
    count_ended (execution, 1);
}
