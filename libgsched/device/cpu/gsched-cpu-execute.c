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

struct _Node
{
  GschedTask task;
  Execution *execution;
  atomic_uint pending;
};

struct _Execution
{
  GschedCpu *cpu;
  GschedSubmission *submission;
  const GschedCommand *commands;
  GschedCpuRecording *recording; /* NULL for a single command */
  guint32 report_every;
  atomic_uint remaining;
  _Atomic (GError *) error;
  Node nodes[];
};

typedef struct _Spread Spread;

typedef struct
{
  GschedTask task;
  Spread *spread;
} Helper;

/* A range that several workers take parts of: the invocations of @node, or without one the roots of the execution. */
struct _Spread
{
  Execution *execution;
  Node *node;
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

static const GschedCommand *
node_command (const Node *node)
{
  return &node->execution->commands[node - node->execution->nodes];
}

static void
call (Node *node, const GschedRoutine *routine, guint64 first, guint64 past)
{
  struct _GschedInvocation invocation = { node_command (node), first, past, node->execution->submission };
  GError *error = NULL;

  if (G_LIKELY (routine->run (&invocation, &error)))
    {
      g_clear_error (&error);
      return;
    }
  if (error == NULL)
    g_set_error_literal (&error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "It failed, and gave no reason");
  if (invocation.command->label != NULL)
    g_prefix_error (&error, "Node “%s”: ", invocation.command->label);
  fail (node->execution, error);
}

/* What comes before (READ) or after (WRITE) a command. */
static void
bracket (Node *node, GschedAccess direction)
{
  const GschedCommand *command = node_command (node);
  GschedTiming *timings = node->execution->submission->timings;
  GError *error = NULL;

  for (guint32 i = 0; i < command->n_regions && error == NULL; i++)
    if (!gsched_region_sync (&command->regions[i], direction, &error))
      fail (node->execution, error);
  if (timings != NULL)
    {
      GschedTiming *timing = &timings[node - node->execution->nodes];

      *(direction == GSCHED_ACCESS_READ ? &timing->start_us : &timing->end_us) = gsched_now_us ();
    }
}

/* Ends a node. Returns one of the successors that became ready, and hands the others to the workers. */
static Node *
finish (Node *node)
{
  Execution *execution = node->execution;
  const GschedCpuRecording *recording = execution->recording;
  gsize index = node - execution->nodes;
  Node *next = NULL;

  bracket (node, GSCHED_ACCESS_WRITE);
  if (recording == NULL)
    return NULL;

  for (guint32 link = recording->first_successors[index]; link < recording->first_successors[index + 1]; link++)
    {
      Node *successor = &execution->nodes[recording->successors[link]];

      if (recording->n_predecessors[recording->successors[link]] > 1 && atomic_fetch_sub (&successor->pending, 1) != 1)
        continue;
      if (next != NULL)
        gsched_workers_fork (execution->cpu->workers, &successor->task, execution->submission->urgency);
      else
        next = successor;
    }
  return next;
}

/* For a node that did not end on the worker that started it. */
static void
finish_apart (Node *node)
{
  Execution *execution = node->execution;
  Node *next = finish (node);

  if (next != NULL)
    gsched_workers_fork (execution->cpu->workers, &next->task, execution->submission->urgency);
  count_off (execution, 1);
}

static void
run_on_main (GschedTask *task)
{
  Node *node = GSCHED_CONTAINER (task, Node, task);

  if (!should_skip (node->execution))
    call (node, node_command (node)->routine, 0, 1);
  finish_apart (node);
}

static void start_spread (Execution *execution, Node *node, guint64 count, guint64 grain);

/* Returns FALSE if the node goes on elsewhere. */
static gboolean
start (Node *node)
{
  Execution *execution = node->execution;
  guint64 count;
  const GschedRoutine *routine = gsched_cpu_find_routine (node_command (node), &count);

  if (execution->submission->has_started != NULL)
    atomic_store_explicit (execution->submission->has_started, TRUE, memory_order_relaxed);
  bracket (node, GSCHED_ACCESS_READ);
  if (should_skip (execution) || count == 0)
    return TRUE;

  if (routine->on_main)
    {
      node->task.run = run_on_main;
      execution->cpu->post (&node->task, execution->cpu->post_data);
      return FALSE;
    }
  if (routine->grain > 0 && count / 2 >= routine->grain)
    {
      start_spread (execution, node, count, routine->grain);
      return FALSE;
    }
  call (node, routine, 0, count);
  return TRUE;
}

/* Runs a node and what follows from it. @uncounted gains the nodes that ended; it keeps the execution alive. */
static void
run_chain (Node *node, guint32 *uncounted)
{
  Execution *execution = node->execution;

  while (start (node))
    {
      node = finish (node);
      ++*uncounted;
      if (node == NULL)
        return;
      if (*uncounted >= execution->report_every)
        {
          count_off (execution, *uncounted);
          *uncounted = 0;
        }
      if (gsched_workers_should_yield (execution->cpu->workers, *execution->submission->urgency))
        {
          gsched_workers_fork (execution->cpu->workers, &node->task, execution->submission->urgency);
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

  run_chain (node, &uncounted);
  gsched_workers_begin_finishing ();
  count_off (execution, uncounted);
}

static void
run_part (Spread *spread, guint64 first, guint64 past)
{
  Execution *execution = spread->execution;
  guint32 uncounted = 0;
  guint64 count;

  if (spread->node != NULL)
    {
      if (!should_skip (execution))
        call (spread->node, gsched_cpu_find_routine (node_command (spread->node), &count), first, past);
      return;
    }
  for (guint64 root = first; root < past; root++)
    run_chain (&execution->nodes[execution->recording->roots.data[root]], &uncounted);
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

  if (spread->node != NULL)
    finish_apart (spread->node);
  g_free (spread);
}

static void
start_spread (Execution *execution, Node *node, guint64 count, guint64 grain)
{
  GschedWorkers *workers = execution->cpu->workers;
  const GschedUrgency *urgency = execution->submission->urgency;
  guint n_workers = gsched_workers_get_count (workers);
  guint64 part = MAX (grain, gsched_divide_up (count, (guint64) n_workers * PARTS_PER_WORKER));
  guint n_helpers = MIN (n_workers, gsched_divide_up (count, part));
  Spread *spread = g_malloc (sizeof (Spread) + n_helpers * sizeof (Helper));

  *spread = (Spread){ .execution = execution, .node = node, .count = count, .part = part, .n_helping = n_helpers };
  for (guint i = 0; i < n_helpers; i++)
    {
      spread->helpers[i] = (Helper){ { .run = help }, spread };
      (node != NULL ? gsched_workers_fork : gsched_workers_push) (workers, &spread->helpers[i].task, urgency);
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
  execution = g_malloc (sizeof (Execution) + count * sizeof (Node));
  *execution = (Execution){ cpu,
                            submission,
                            recording != NULL ? recording->commands : submission->list.commands,
                            recording,
                            MAX (1, count / PROGRESS_REPORTS),
                            MAX (1, count),
                            NULL };
  for (guint32 i = 0; i < count; i++)
    execution->nodes[i] =
        (Node){ { .run = run_node }, execution, recording != NULL ? recording->n_predecessors[i] : 0 };

  if (count == 0)
    count_off (execution, 1);
  else if (recording != NULL && recording->roots.len > 1)
    start_spread (execution, NULL, recording->roots.len, 1);
  else
    gsched_workers_push (cpu->workers, &execution->nodes[0].task, submission->urgency);
  return TRUE;
}
