/* Runs a submission on the workers. Each command counts its unfinished predecessors, and a worker goes straight on to
 * a command that it makes ready. After a failure the remaining commands are counted off without running.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu-private.h"

/* Parts of a split for each worker: enough to even out workers of different speeds. */
#define PARTS_PER_WORKER 8
#define PROGRESS_REPORTS 128

typedef struct _Execution Execution;
typedef struct _Node Node;

/* It is filled in only for a command that passes to another thread. */
struct _Node
{
  GschedTask task;
  Execution *execution;
};

struct _Execution
{
  GschedCpu *cpu;
  GschedSubmission *submission;
  const GschedCommand *commands;
  GschedCpuRecording *recording; /* NULL for a single command */
  guint32 report_every;
  atomic_uint *arrivals; /* by command: its predecessors that have ended */
  _Atomic (GError *) error;
  GSCHED_PADDING;
  atomic_uint remaining;
  Node nodes[];
};

typedef struct _Spread Spread;

typedef struct
{
  GschedTask task;
  Spread *spread;
} Helper;

/* A range that several workers take parts of: the invocations of a command, or with GSCHED_NONE the roots of the
 * execution. */
struct _Spread
{
  Execution *execution;
  guint32 index;
  guint64 count;
  guint64 part;
  _Atomic guint64 next;
  atomic_uint n_helping;
  Helper helpers[];
};

static void run_node (GschedTask *task);

static void
fail (Execution *execution, GError *error)
{
  GError *none = NULL;

  if (!atomic_compare_exchange_strong (&execution->error, &none, error))
    g_error_free (error);
}

static gboolean
should_skip (Execution *execution)
{
  GschedSubmission *submission = execution->submission;

  if (atomic_load_explicit (&execution->error, memory_order_relaxed) != NULL)
    return TRUE;
  if (submission->is_cancelled == NULL || !submission->is_cancelled (submission))
    return FALSE;
  fail (execution, gsched_cancelled_error ());
  return TRUE;
}

/* With nothing to count, the execution may be gone already. */
static void
count_off (Execution *execution, guint32 count)
{
  g_autoptr (GError) error = NULL;
  GschedSubmission *submission;

  if (count == 0)
    return;
  submission = execution->submission;
  if (submission->advanced != NULL && atomic_load_explicit (&execution->error, memory_order_relaxed) == NULL)
    submission->advanced (submission, count);
  if (atomic_fetch_sub (&execution->remaining, count) != count)
    return;

  error = atomic_load (&execution->error);
  if (execution->recording != NULL)
    gsched_recording_unref (&execution->recording->recording);
  g_free (execution);
  submission->done (submission, error);
}

static GschedTask *
make_task (Execution *execution, guint32 index, void (*run) (GschedTask *task))
{
  execution->nodes[index] = (Node){ { .run = run }, execution };
  return &execution->nodes[index].task;
}

static void
fork_command (Execution *execution, guint32 index)
{
  gsched_workers_fork (execution->cpu->workers, make_task (execution, index, run_node), execution->submission->urgency);
}

static void
fail_call (Execution *execution, const GschedCommand *command, GError *error)
{
  if (error == NULL)
    g_set_error_literal (&error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "It failed, and gave no reason");
  if (command->label != NULL)
    g_prefix_error (&error, "Node “%s”: ", command->label);
  fail (execution, error);
}

static inline void
call (Execution *execution, guint32 index, const GschedRoutine *routine, guint64 first, guint64 past)
{
  struct _GschedInvocation invocation = { &execution->commands[index], first, past, execution->submission };
  GError *error = NULL;

  if (G_UNLIKELY (!routine->run (routine, &invocation, &error)))
    fail_call (execution, invocation.command, error);
  else if (G_UNLIKELY (error != NULL))
    g_error_free (error);
}

/* What comes before (READ) or after (WRITE) a command. */
static void
bracket (Execution *execution, guint32 index, GschedAccess direction)
{
  const GschedCommand *command = &execution->commands[index];
  GschedTiming *timings = execution->submission->timings;
  GError *error = NULL;

  for (guint32 i = 0; i < command->n_regions && error == NULL; i++)
    if (!gsched_region_sync (&command->regions[i], direction, &error))
      fail (execution, error);
  if (timings != NULL)
    *(direction == GSCHED_ACCESS_READ ? &timings[index].start_us : &timings[index].end_us) = gsched_now_us ();
}

/* The last to arrive need not write, since nobody comes after it. */
static inline gboolean
arrives_last (Execution *execution, guint32 index)
{
  guint32 n_others = execution->recording->n_predecessors[index] - 1;

  return n_others == 0 || atomic_load (&execution->arrivals[index]) == n_others ||
         atomic_fetch_add (&execution->arrivals[index], 1) == n_others;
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
      if (!arrives_last (execution, recording->successors[link]))
        continue;
      if (next != GSCHED_NONE)
        fork_command (execution, recording->successors[link]);
      else
        next = recording->successors[link];
    }
  return next;
}

/* For a command that did not end on the worker that started it. */
static void
finish_apart (Execution *execution, guint32 index)
{
  guint32 next;

  bracket (execution, index, GSCHED_ACCESS_WRITE);
  next = release_successors (execution, index);
  if (next != GSCHED_NONE)
    fork_command (execution, next);
  count_off (execution, 1);
}

static void
run_on_main (GschedTask *task)
{
  Node *node = GSCHED_CONTAINER (task, Node, task);
  Execution *execution = node->execution;
  guint32 index = node - execution->nodes;

  if (!should_skip (execution))
    call (execution, index, execution->commands[index].routine, 0, 1);
  finish_apart (execution, index);
}

static void start_spread (Execution *execution, guint32 index, guint64 count, guint64 grain);

/* Returns FALSE if the command goes on elsewhere. */
static gboolean
run_command (Execution *execution, guint32 index)
{
  guint64 count;
  const GschedRoutine *routine = gsched_cpu_find_routine (&execution->commands[index], &count);

  if (execution->submission->has_started != NULL)
    atomic_store_explicit (execution->submission->has_started, TRUE, memory_order_relaxed);
  bracket (execution, index, GSCHED_ACCESS_READ);
  if (should_skip (execution))
    count = 0;
  if (count > 0 && routine->on_main)
    {
      execution->cpu->post (make_task (execution, index, run_on_main), execution->cpu->post_data);
      return FALSE;
    }
  if (gsched_routine_is_split (routine, count))
    {
      start_spread (execution, index, count, routine->grain);
      return FALSE;
    }
  if (count > 0)
    call (execution, index, routine, 0, count);
  bracket (execution, index, GSCHED_ACCESS_WRITE);
  return TRUE;
}

/* Runs a command and what follows from it. @uncounted gains the commands that ended; it keeps the execution alive. */
static void
run_chain (Execution *execution, guint32 index, guint32 *uncounted)
{
  const GschedSubmission *submission = execution->submission;
  const guint64 *plain_counts =
      execution->recording != NULL && submission->timings == NULL && submission->has_started == NULL
          ? execution->recording->plain_counts
          : NULL;

  for (;;)
    {
      if (plain_counts != NULL && plain_counts[index] > 0 && !should_skip (execution))
        call (execution, index, execution->commands[index].routine, 0, plain_counts[index]);
      else if (!run_command (execution, index))
        return;
      index = release_successors (execution, index);
      ++*uncounted;
      if (index == GSCHED_NONE)
        return;
      if (*uncounted >= execution->report_every)
        {
          count_off (execution, *uncounted);
          *uncounted = 0;
        }
      if (gsched_workers_should_yield (execution->cpu->workers, *submission->urgency))
        {
          fork_command (execution, index);
          return;
        }
    }
}

static void
run_node (GschedTask *task)
{
  Node *node = GSCHED_CONTAINER (task, Node, task);
  Execution *execution = node->execution;
  guint32 uncounted = 0;

  run_chain (execution, node - execution->nodes, &uncounted);
  gsched_workers_begin_finishing ();
  count_off (execution, uncounted);
}

static void
run_part (Spread *spread, guint64 first, guint64 past)
{
  Execution *execution = spread->execution;
  guint32 uncounted = 0;
  guint64 count;

  if (spread->index != GSCHED_NONE)
    {
      if (!should_skip (execution))
        call (execution, spread->index, gsched_cpu_find_routine (&execution->commands[spread->index], &count), first,
              past);
      return;
    }
  for (guint64 root = first; root < past; root++)
    run_chain (execution, execution->recording->roots.data[root], &uncounted);
  count_off (execution, uncounted);
}

static void
help (GschedTask *task)
{
  Spread *spread = GSCHED_CONTAINER (task, Helper, task)->spread;
  guint64 first;

  while ((first = atomic_fetch_add_explicit (&spread->next, spread->part, memory_order_relaxed)) < spread->count)
    run_part (spread, first, MIN (first + spread->part, spread->count));
  if (atomic_fetch_sub (&spread->n_helping, 1) != 1)
    return;

  if (spread->index != GSCHED_NONE)
    finish_apart (spread->execution, spread->index);
  g_free (spread);
}

static void
start_spread (Execution *execution, guint32 index, guint64 count, guint64 grain)
{
  GschedWorkers *workers = execution->cpu->workers;
  const GschedAtomicPriority *urgency = execution->submission->urgency;
  guint n_workers = gsched_workers_get_count (workers);
  guint64 part = MAX (grain, gsched_divide_up (count, (guint64) n_workers * PARTS_PER_WORKER));
  guint n_helpers = MIN (n_workers, gsched_divide_up (count, part));
  Spread *spread = g_malloc (sizeof (Spread) + n_helpers * sizeof (Helper));

  *spread = (Spread){ .execution = execution, .index = index, .count = count, .part = part, .n_helping = n_helpers };
  for (guint i = 0; i < n_helpers; i++)
    {
      spread->helpers[i] = (Helper){ { .run = help }, spread };
      (index != GSCHED_NONE ? gsched_workers_fork : gsched_workers_push) (workers, &spread->helpers[i].task, urgency);
    }
}

gboolean
gsched_cpu_submit (GschedBackend *backend, GschedSubmission *submission, GError **error)
{
  GschedCpu *cpu = (GschedCpu *) backend;
  GschedCpuRecording *recording = NULL;
  Execution *execution;
  guint32 count;

  if (!gsched_workers_start (cpu->workers, error))
    return FALSE;
  atomic_fetch_add_explicit (&backend->n_submissions, 1, memory_order_relaxed);
  if (submission->n_recordings > 0)
    recording = (GschedCpuRecording *) gsched_recording_ref (submission->recordings[0]);
  else if (submission->list.count != 1)
    recording = (GschedCpuRecording *) backend->klass->record (backend, submission->queue, &submission->list, error);

  count = recording != NULL ? recording->count : 1;
  execution = g_malloc (sizeof (Execution) + count * (sizeof (Node) + sizeof (atomic_uint)));
  *execution = (Execution){ cpu,
                            submission,
                            recording != NULL ? recording->commands : submission->list.commands,
                            recording,
                            MAX (1, count / PROGRESS_REPORTS),
                            memset (&execution->nodes[count], 0, count * sizeof (atomic_uint)),
                            .remaining = MAX (1, count) };

  if (count == 0)
    count_off (execution, 1);
  else if (recording != NULL && recording->roots.len > 1)
    start_spread (execution, GSCHED_NONE, recording->roots.len, 1);
  else
    gsched_workers_push (cpu->workers, make_task (execution, 0, run_node), submission->urgency);
  return TRUE;
}
