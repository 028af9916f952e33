/* Runs a submission on the workers.
 *
 * Each command counts its predecessors that have ended. A worker goes straight on to a command that it makes ready, and
 * leaves any others to be stolen, so a chain of small commands stays on one core. A large command is split among the
 * workers. After a failure the remaining commands are counted as ended without running.
 *
 * There is no lock. The thread that counts the last command or task frees the execution and calls the submission's
 * @done.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu-private.h"

/* Parts of a split for each worker: enough to even out workers of different speeds. */
#define PARTS_PER_WORKER 8
/* A submission reports progress about this often, and not for each command, since all workers write one counter. */
#define PROGRESS_REPORTS 128

typedef struct _Execution Execution;

/* Hands one command to another thread. It is filled in only when that happens. */
typedef struct
{
  GschedTask task;
  Execution *execution;
} CommandTask;

/* One submission while it runs. It lives as long as @remaining is not 0. */
struct _Execution
{
  GschedCpu *cpu;
  GschedSubmission *submission;
  const GschedCommand *commands;
  GschedCpuRecording *recording; /* NULL for a single command */
  guint32 report_every;
  atomic_uint *n_ended_predecessors; /* by command; it lies behind @tasks */
  _Atomic (GError *) error;          /* the first failure */
  GSCHED_PADDING;
  atomic_uint remaining; /* the commands that are not yet counted as ended, and the tasks of the roots */
  CommandTask tasks[];   /* by command */
};

typedef struct _Split Split;

/* Consecutive parts of a split, and the task that begins with them. */
typedef struct
{
  GSCHED_PADDING;
  GschedTask task;
  Split *split;
  _Atomic guint64 next_part;
  guint64 past_part;
} Share;

/* A range that several workers take parts of, until none is left. Worker i begins with share i of each command, and so
 * finds in its cache what it wrote for the command before. Then it helps with the other shares.
 *
 * The command ends with its last part, so that it never waits for a task that has yet to start. The last task frees
 * the split. */
struct _Split
{
  Execution *execution;
  guint32 index;         /* the command whose invocations are the range, or GSCHED_NONE if the execution's roots are */
  GschedCommand command; /* that one, with the size that it had when it started */
  guint64 count;
  guint64 part_size;
  guint n_shares;
  GschedAtomicPriority priority; /* of a command's tasks, which may outlast its submission */
  GSCHED_PADDING;
  _Atomic guint64 n_parts_left; /* to end */
  atomic_uint n_tasks_left;
  Share shares[];
};

static void run_command_task (GschedTask *task);

/* Takes over @error, and keeps it if it is the first. */
static void
fail (Execution *execution, GError *error)
{
  GError *none = NULL;

  if (!atomic_compare_exchange_strong (&execution->error, &none, error))
    g_error_free (error);
}

/* Whether the execution has failed, or is cancelled, which makes it fail. */
static gboolean
should_skip (Execution *execution)
{
  GschedSubmission *submission = execution->submission;

  if (atomic_load_explicit (&execution->error, memory_order_relaxed) != NULL)
    return TRUE;
  if (submission->is_cancelled == NULL || !submission->is_cancelled (submission))
    return FALSE;
  fail (execution, gsched_cancelled_error_new ());
  return TRUE;
}

/* Takes @count from what remains, and ends the submission if that was all. */
static void
release_execution (Execution *execution, guint32 count)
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
count_ended (Execution *execution, guint32 count)
{
  GschedSubmission *submission;

  if (count == 0)
    return;

  /* Progress comes first, since another thread may end the submission as soon as these are counted. */
  submission = execution->submission;
  if (submission->advanced != NULL && atomic_load_explicit (&execution->error, memory_order_relaxed) == NULL)
    submission->advanced (submission, count);
  release_execution (execution, count);
}

static GschedTask *
make_task (Execution *execution, guint32 index, void (*run) (GschedTask *task))
{
  execution->tasks[index] = (CommandTask){ .task.run = run, .execution = execution };
  return &execution->tasks[index].task;
}

static void
fork_command (Execution *execution, guint32 index)
{
  gsched_workers_fork (execution->cpu->workers, make_task (execution, index, run_command_task),
                       execution->submission->priority);
}

static void
fail_call (Execution *execution, const GschedCommand *command, GError *error)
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
call_routine (
    Execution *execution, const GschedCommand *command, const GschedRoutine *routine, guint64 first, guint64 past)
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
sync_and_time (Execution *execution, guint32 index, GschedAccess direction)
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
count_predecessor (Execution *execution, guint32 index)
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
release_successors (Execution *execution, guint32 index)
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

/* Ends a command that left its chain: a split one, or one that ran on the main context. */
static void
finish_elsewhere (Execution *execution, guint32 index)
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
  CommandTask *command_task = GSCHED_CONTAINER_OF (task, CommandTask, task);
  Execution *execution = command_task->execution;
  guint32 index = command_task - execution->tasks;

  if (!should_skip (execution))
    call_routine (execution, &execution->commands[index], execution->commands[index].routine, 0, 1);
  finish_elsewhere (execution, index);
}

static gboolean
run_split (Execution *execution, guint32 index, const GschedCommand *command, guint64 count, guint64 grain);

/* Whether the command's turn has come to anything. Its size may be lower afterwards. */
static gboolean
decide (Execution *execution, GschedCommand *command)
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
run_command (Execution *execution, guint32 index)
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
      if (!run_split (execution, index, &command, count, routine->grain))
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
run_chain (Execution *execution, guint32 index, guint32 *uncounted)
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
  CommandTask *command_task = GSCHED_CONTAINER_OF (task, CommandTask, task);
  Execution *execution = command_task->execution;
  guint32 uncounted = 0;

  run_chain (execution, command_task - execution->tasks, &uncounted);
  gsched_workers_begin_finishing ();
  count_ended (execution, uncounted);
}

static void
run_invocations (Execution *execution, const GschedCommand *command, guint64 first, guint64 past)
{
  const GschedRoutine *routine;
  guint64 count;

  if (should_skip (execution))
    return;

  routine = gsched_cpu_find_routine (command, &count);
  gsched_assert (first < past && past <= count);
  call_routine (execution, command, routine, first, past);
}

static void
run_roots (Execution *execution, guint64 first, guint64 past)
{
  guint32 uncounted = 0;

  for (guint64 root = first; root < past; root++)
    run_chain (execution, execution->recording->roots.data[root], &uncounted);
  count_ended (execution, uncounted);
}

/* Runs what is left of a share, and returns the number of those parts. */
static guint64
run_share (Split *split, Share *share)
{
  guint64 n_parts = 0;

  while (atomic_load_explicit (&share->next_part, memory_order_relaxed) < share->past_part)
    {
      guint64 part = atomic_fetch_add_explicit (&share->next_part, 1, memory_order_relaxed);
      guint64 first = part * split->part_size;
      guint64 past = MIN (first + split->part_size, split->count);

      if (part >= share->past_part)
        break;
      if (split->index != GSCHED_NONE)
        run_invocations (split->execution, &split->command, first, past);
      else
        run_roots (split->execution, first, past);
      n_parts++;
    }
  return n_parts;
}

/* Does the work of the task of share @own. Returns whether that has ended the last part. The split may then be gone. */
static gboolean
run_shares (Split *split, guint own)
{
  gboolean is_last = FALSE;
  guint64 n_parts = 0;

  for (guint i = 0; i < split->n_shares; i++)
    n_parts += run_share (split, &split->shares[(own + i) % split->n_shares]);
  if (split->index != GSCHED_NONE)
    gsched_workers_expect_more ();

  if (n_parts > 0)
    is_last = atomic_fetch_sub (&split->n_parts_left, n_parts) == n_parts;
  if (atomic_fetch_sub (&split->n_tasks_left, 1) == 1)
    g_free (split);
  return is_last;
}

static void
run_split_task (GschedTask *task)
{
  Share *share = GSCHED_CONTAINER_OF (task, Share, task);
  Execution *execution = share->split->execution;
  guint32 index = share->split->index;
  gboolean is_last = run_shares (share->split, share - share->split->shares);

  if (index == GSCHED_NONE)
    {
      release_execution (execution, 1);
    }
  else if (is_last)
    {
      gsched_workers_begin_finishing ();
      finish_elsewhere (execution, index);
    }
}

static Split *
split_new (Execution *execution, guint32 index, guint64 count, guint64 grain)
{
  guint n_workers = gsched_workers_get_count (execution->cpu->workers);
  guint64 part_size = MAX (grain, gsched_divide_up (count, (guint64) n_workers * PARTS_PER_WORKER));
  guint64 n_parts = gsched_divide_up (count, part_size);
  guint n_shares = MIN (n_workers, n_parts);
  Split *split = g_malloc (sizeof (Split) + n_shares * sizeof (Share));
  guint64 next_part = 0;

  gsched_assert (n_shares > 0);

  *split = (Split){
    .execution = execution,
    .index = index,
    .count = count,
    .part_size = part_size,
    .n_shares = n_shares,
    .n_parts_left = n_parts,
    .n_tasks_left = n_shares,
  };
  for (guint i = 0; i < n_shares; i++)
    {
      /* Roots start in the order that was planned, so the first share has them all. */
      guint64 past_part = index == GSCHED_NONE ? n_parts : n_parts * (i + 1) / n_shares;

      split->shares[i] = (Share){
        .task.run = run_split_task,
        .split = split,
        .next_part = next_part,
        .past_part = past_part,
      };
      next_part = past_part;
    }
  return split;
}

/* Returns whether the calling worker has ended the last part. If not, the one that does ends the command. */
static gboolean
run_split (Execution *execution, guint32 index, const GschedCommand *command, guint64 count, guint64 grain)
{
  GschedWorkers *workers = execution->cpu->workers;
  Split *split = split_new (execution, index, count, grain);
  guint own = MIN (gsched_workers_get_own_index (), split->n_shares - 1);

  split->command = *command;
  split->priority = *execution->submission->priority;
  for (guint i = 0; i < split->n_shares; i++)
    if (i != own)
      gsched_workers_hand (workers, i, &split->shares[i].task, &split->priority);
  return run_shares (split, own);
}

/* Roots are new work, and wait for their turn by the submission's priority, which may be raised. So the submission must
 * last as long as their tasks. */
static void
start_roots (Execution *execution)
{
  GschedWorkers *workers = execution->cpu->workers;
  const GschedAtomicPriority *priority = execution->submission->priority;
  Split *split = split_new (execution, GSCHED_NONE, execution->recording->roots.len, 1);
  guint n_tasks = split->n_shares;

  execution->remaining += n_tasks;
  for (guint i = 0; i < n_tasks; i++)
    gsched_workers_push (workers, &split->shares[i].task, priority);
}

/* Takes over the reference to @recording. Without one, the submission's list is a single command. */
static Execution *
execution_new (GschedCpu *cpu, GschedSubmission *submission, GschedCpuRecording *recording, guint32 count)
{
  Execution *execution = g_malloc (sizeof (Execution) + count * (sizeof (CommandTask) + sizeof (atomic_uint)));
  gpointer counters = &execution->tasks[count];

  memset (counters, 0, count * sizeof (atomic_uint));
  *execution = (Execution){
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
  Execution *execution;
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
    start_roots (execution);
  else
    gsched_workers_push (cpu->workers, make_task (execution, 0, run_command_task), submission->priority);
  return TRUE;
}

void
gsched_cpu_run_inline (GschedBackend *backend, GschedSubmission *submission)
{
  Execution *execution = execution_new ((GschedCpu *) backend, submission, NULL, 1);
  gboolean has_ended;

  gsched_assert (submission->n_recordings == 0 && submission->list.count == 1 && !gsched_thread_is_ours ());

  atomic_fetch_add_explicit (&backend->n_submissions, 1, memory_order_relaxed);
  gsched_thread_borrow ();
  has_ended = run_command (execution, 0);
  gsched_thread_give_back ();
  if (has_ended)
    count_ended (execution, 1);
}
