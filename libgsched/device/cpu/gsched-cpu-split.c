/* Shares a range among the workers: the invocations of a large command, or the roots of a submission.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu-execute.h"

/* Parts of a split for each worker: enough to even out workers of different speeds. */
#define PARTS_PER_WORKER 8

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
  GschedCpuExecution *execution;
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
        gsched_cpu_execution_run_invocations (split->execution, &split->command, first, past);
      else
        gsched_cpu_execution_run_roots (split->execution, first, past);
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
  GschedCpuExecution *execution = share->split->execution;
  guint32 index = share->split->index;
  gboolean is_last = run_shares (share->split, share - share->split->shares);

  if (index == GSCHED_NONE)
    {
      gsched_cpu_execution_release (execution, 1);
    }
  else if (is_last)
    {
      gsched_workers_begin_finishing ();
      gsched_cpu_execution_finish_elsewhere (execution, index);
    }
}

static Split *
split_new (GschedCpuExecution *execution, guint32 index, guint64 count, guint64 grain)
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

gboolean
gsched_cpu_split_command (
    GschedCpuExecution *execution, guint32 index, const GschedCommand *command, guint64 count, guint64 grain)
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
void
gsched_cpu_split_roots (GschedCpuExecution *execution)
{
  GschedWorkers *workers = execution->cpu->workers;
  const GschedAtomicPriority *priority = execution->submission->priority;
  Split *split = split_new (execution, GSCHED_NONE, execution->recording->roots.len, 1);
  guint n_tasks = split->n_shares;

  execution->remaining += n_tasks;
  for (guint i = 0; i < n_tasks; i++)
    gsched_workers_push (workers, &split->shares[i].task, priority);
}
