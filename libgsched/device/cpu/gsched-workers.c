/* Runs tasks by work stealing (Blumofe and Leiserson, 1999): a worker pops its own newest task, and another's oldest.
 *
 * A worker without a task first searches, and then sleeps. No wake-up is lost: a producer publishes its task and then
 * reads the counts of searchers and sleepers, and a worker counts itself as asleep and then looks for tasks once more.
 * Those accesses are sequentially consistent, so at least one of the two sees the other.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-workers.h"

#include <sched.h>

/* An idle worker looks for work this long before it sleeps: about what a sleep and a wake-up cost together. */
#define SPIN_US 50
/* One that expects more outlasts the end of another worker's part of a kernel, and the small kernels between two large
 * ones. Otherwise each layer of a network would begin by waking it. */
#define EXPECTANT_SPIN_US 300
/* Between two looks, so that the searching workers do not keep taking the lines that a producer writes. */
#define PAUSES_IN_SEARCH 32

typedef struct
{
  _Alignas(GSCHED_CACHE_LINE) GschedLock lock; /* guards @tasks */
  GschedTaskList tasks;                        /* those that it forked, the oldest first */
  atomic_bool has_tasks;                       /* written under the lock, and read without it */
  GschedWorkers *workers;
  pthread_t thread;

  /* NULL while it is busy or asleep. It sets this to @no_task while it searches, which another may then replace. */
  GSCHED_PADDING;
  _Atomic (GschedTask *) handed;
  GschedTask no_task;

  /* Only for its own thread. */
  GSCHED_PADDING;
  gboolean expects_more; /* see gsched_workers_expect_more() */
  gboolean is_finishing; /* see gsched_workers_begin_finishing() */
  GschedTask *next;      /* the task that it kept while finishing */
} Worker;

struct _GschedWorkers
{
  guint count;
  Worker *all;
  atomic_uint n_started;
  GSCHED_PADDING;
  _Atomic (GschedTask *) inbox; /* the latest first */
  atomic_bool is_running_inbox; /* one worker at a time, so that the tasks run in the order that they came */
  atomic_uint n_searching;
  atomic_uint n_sleeping;
  GSCHED_PADDING;
  atomic_uint waiting_levels; /* a bit for each priority in @ready; written under the lock, and read without it */

  GschedLock lock; /* guards the rest */
  GschedCond wake;
  GschedReadyList ready;
  gboolean stopping;
};

static _Thread_local Worker *this_worker;

guint
gsched_count_cores (void)
{
  cpu_set_t allowed;

  if (sched_getaffinity (0, sizeof allowed, &allowed) != 0)
    return g_get_num_processors ();
  return CPU_COUNT (&allowed);
}

/* Wakes a sleeping worker for a new task. A searching one makes that needless: it will find the task, and wakes the
 * next worker if there are more. */
static void
wake_one (GschedWorkers *workers)
{
  if (atomic_load (&workers->n_searching) > 0 || atomic_load (&workers->n_sleeping) == 0)
    return;

  /* A worker holds the lock from counting itself as asleep until it waits, so after this it can hear the signal. */
  gsched_lock (&workers->lock);
  gsched_unlock (&workers->lock);
  pthread_cond_signal (&workers->wake);
}

static GschedTask *
pop_from_worker (Worker *worker, gboolean newest)
{
  GschedTask *task;

  if (!atomic_load (&worker->has_tasks))
    return NULL;

  gsched_lock (&worker->lock);
  task = newest ? worker->tasks.tail : worker->tasks.head;
  if (task != NULL)
    gsched_task_list_remove (&worker->tasks, task);
  if (worker->tasks.head == NULL)
    atomic_store_explicit (&worker->has_tasks, FALSE, memory_order_relaxed);
  gsched_unlock (&worker->lock);
  return task;
}

static guint
find_levels_locked (const GschedWorkers *workers)
{
  guint levels = 0;

  gsched_assert_locked (&workers->lock);

  for (guint level = 0; level < GSCHED_N_PRIORITIES; level++)
    levels |= (workers->ready.levels[level].head != NULL) << level;
  return levels;
}

static GschedTask *
pop_ready (GschedWorkers *workers)
{
  GschedTask *task;

  if (atomic_load (&workers->waiting_levels) == 0)
    return NULL;

  gsched_lock (&workers->lock);
  task = gsched_ready_list_pop (&workers->ready);
  atomic_store_explicit (&workers->waiting_levels, find_levels_locked (workers), memory_order_relaxed);
  gsched_unlock (&workers->lock);
  return task;
}

static void
run_inbox (GschedWorkers *workers)
{
  GschedTask *oldest = NULL;
  GschedTask *task, *next;

  if (atomic_load_explicit (&workers->inbox, memory_order_relaxed) == NULL)
    return;
  if (atomic_exchange (&workers->is_running_inbox, TRUE))
    return;

  /* The inbox is a stack, so reverse it. */
  for (task = atomic_exchange (&workers->inbox, NULL); task != NULL; task = next)
    {
      next = task->next;
      task->next = oldest;
      oldest = task;
    }

  /* A task may be gone once it has run. */
  for (task = oldest; task != NULL; task = next)
    {
      next = task->next;
      task->run (task);
    }
  workers->is_running_inbox = FALSE;
}

/* New work if any waits, else a task stolen from the next worker that has one. */
static GschedTask *
find_task (Worker *self)
{
  GschedWorkers *workers = self->workers;
  GschedTask *task;

  run_inbox (workers);
  task = pop_ready (workers);

  for (guint i = 1; task == NULL && i < workers->count; i++)
    task = pop_from_worker (&workers->all[(self - workers->all + i) % workers->count], FALSE);
  return task;
}

static gboolean
has_work (GschedWorkers *workers)
{
  for (guint i = 0; i < workers->count; i++)
    if (atomic_load (&workers->all[i].has_tasks))
      return TRUE;
  return atomic_load (&workers->waiting_levels) != 0 || atomic_load (&workers->inbox) != NULL;
}

/* Returns FALSE when no work is left and the workers are to end. */
static gboolean
sleep_until_work (GschedWorkers *workers)
{
  gboolean goes_on;
  GSCHED_LOCKED (&workers->lock);

  atomic_fetch_add (&workers->n_sleeping, 1);
  goes_on = has_work (workers);
  if (!goes_on && !workers->stopping)
    {
      pthread_cond_wait (&workers->wake, &workers->lock);
      goes_on = TRUE;
    }
  atomic_fetch_sub (&workers->n_sleeping, 1);
  return goes_on;
}

/* Producers wake nobody while a worker searches, so this passes the search on. */
static void
end_search_with_task (GschedWorkers *workers)
{
  atomic_fetch_sub (&workers->n_searching, 1);
  if (atomic_load (&workers->n_sleeping) > 0 && has_work (workers))
    wake_one (workers);
}

/* Returns a task that the worker is handed, or NULL when there may be other work or its search has lasted too long. */
static GschedTask *
spin (Worker *self, double start_us, double max_us)
{
  GschedTask *task = &self->no_task;

  atomic_store_explicit (&self->handed, task, memory_order_release);
  for (;;)
    {
      double spent_us;

      for (guint i = 0; i < PAUSES_IN_SEARCH && task == &self->no_task; i++)
        {
          gsched_cpu_pause ();
          task = atomic_load_explicit (&self->handed, memory_order_relaxed);
        }
      if (task != &self->no_task || has_work (self->workers))
        break;

      spent_us = gsched_now_us () - start_us;
      if (spent_us >= max_us)
        break;
      /* The worker that it waits for may need this core. */
      if (spent_us > SPIN_US)
        sched_yield ();
    }

  task = atomic_exchange (&self->handed, NULL);
  return task != &self->no_task ? task : NULL;
}

/* Looks for a task for a while, and returns it or NULL. */
static GschedTask *
search (Worker *self)
{
  GschedWorkers *workers = self->workers;
  double max_us = self->expects_more ? EXPECTANT_SPIN_US : SPIN_US;
  double start_us = gsched_now_us ();

  atomic_fetch_add (&workers->n_searching, 1);
  for (;;)
    {
      GschedTask *task = find_task (self);

      if (task != NULL)
        {
          end_search_with_task (workers);
          return task;
        }
      if (gsched_now_us () - start_us >= max_us)
        break;

      /* Whoever hands over a task also ends the search, so that many workers do not write the count at once. */
      task = spin (self, start_us, max_us);
      if (task != NULL)
        return task;
    }
  atomic_fetch_sub (&workers->n_searching, 1);
  self->expects_more = FALSE;
  return NULL;
}

static gpointer
worker_main (gpointer data)
{
  Worker *self = data;
  GschedWorkers *workers = self->workers;

  this_worker = self;
  for (;;)
    {
      GschedTask *task = g_steal_pointer (&self->next);

      self->is_finishing = FALSE;
      run_inbox (workers);

      /* New work of a high priority goes before its own tasks, and those before any other work. */
      if (task == NULL && gsched_workers_should_yield (workers, GSCHED_PRIORITY_NORMAL))
        task = pop_ready (workers);
      if (task == NULL)
        task = pop_from_worker (self, TRUE);
      if (task == NULL)
        task = search (self);

      if (task != NULL)
        task->run (task);
      else if (!sleep_until_work (workers))
        return NULL;
    }
}

gboolean
gsched_workers_start (GschedWorkers *workers, GError **error)
{
  guint count = 0;

  if (G_LIKELY (atomic_load (&workers->n_started) > 0))
    return TRUE;

  gsched_lock (&workers->lock);
  if (atomic_load (&workers->n_started) == 0)
    {
      /* Fewer threads than were asked for do the same work, so only the failure of the first is an error. */
      for (; count < workers->count; count++)
        {
          Worker *worker = &workers->all[count];

          if (!gsched_thread_start (&worker->thread, "gsched-worker", worker_main, worker, count == 0 ? error : NULL))
            break;
        }
      atomic_store (&workers->n_started, count);
    }
  gsched_unlock (&workers->lock);
  return atomic_load (&workers->n_started) > 0;
}

void
gsched_workers_defer (GschedWorkers *workers, GschedTask *task)
{
  GschedTask *latest = NULL;

  do
    task->next = latest;
  while (!atomic_compare_exchange_weak (&workers->inbox, &latest, task));

  /* If the inbox had a task, its producer has woken a worker. */
  if (latest == NULL)
    wake_one (workers);
}

void
gsched_workers_begin_finishing (void)
{
  gsched_assert (this_worker != NULL);

  this_worker->is_finishing = TRUE;
}

void
gsched_workers_expect_more (void)
{
  if (this_worker != NULL)
    this_worker->expects_more = TRUE;
}

guint
gsched_workers_get_own_index (void)
{
  if (this_worker == NULL)
    return 0;
  return this_worker - this_worker->workers->all;
}

/* A worker that is about to be idle keeps a task, unless that would overtake another. */
static gboolean
try_to_keep (GschedWorkers *workers, GschedTask *task)
{
  Worker *self = this_worker;

  if (self == NULL || self->workers != workers || !self->is_finishing || self->next != NULL)
    return FALSE;
  if (atomic_load (&workers->waiting_levels) != 0 || self->has_tasks)
    return FALSE;
  self->next = task;
  return TRUE;
}

void
gsched_workers_push (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *priority)
{
  if (try_to_keep (workers, task))
    return;

  gsched_lock (&workers->lock);
  gsched_ready_list_push (&workers->ready, task, priority);
  atomic_store (&workers->waiting_levels, find_levels_locked (workers));
  gsched_unlock (&workers->lock);
  wake_one (workers);
}

void
gsched_workers_reprioritize (GschedWorkers *workers)
{
  GSCHED_LOCKED (&workers->lock);

  gsched_ready_list_reprioritize (&workers->ready);
  atomic_store (&workers->waiting_levels, find_levels_locked (workers));
}

void
gsched_workers_fork (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *priority)
{
  Worker *self = this_worker;

  /* A worker's own list knows no priorities, so it holds only normal work. */
  if (self == NULL || self->workers != workers || *priority != GSCHED_PRIORITY_NORMAL)
    {
      gsched_workers_push (workers, task, priority);
      return;
    }
  if (try_to_keep (workers, task))
    return;

  gsched_lock (&self->lock);
  gsched_task_list_append (&self->tasks, task);
  if (self->tasks.head == task)
    atomic_store (&self->has_tasks, TRUE);
  gsched_unlock (&self->lock);
  wake_one (workers);
}

void
gsched_workers_hand (GschedWorkers *workers, guint index, GschedTask *task, const GschedAtomicPriority *priority)
{
  GschedTask *expected = &workers->all[index].no_task;

  gsched_assert (index < workers->count);

  if (atomic_compare_exchange_strong (&workers->all[index].handed, &expected, task))
    end_search_with_task (workers);
  else
    gsched_workers_fork (workers, task, priority);
}

gboolean
gsched_workers_should_yield (GschedWorkers *workers, GschedPriority priority)
{
  guint levels = atomic_load_explicit (&workers->waiting_levels, memory_order_relaxed);
  guint own_level = priority - GSCHED_PRIORITY_LOW;

  return levels >> (own_level + 1) != 0;
}

guint
gsched_workers_get_count (const GschedWorkers *workers)
{
  return workers->count;
}

GschedWorkers *
gsched_workers_new (guint count)
{
  GschedWorkers *workers = g_new0 (GschedWorkers, 1);

  gsched_assert (count > 0);

  workers->count = count;
  workers->all = g_aligned_alloc0 (count, sizeof (Worker), GSCHED_CACHE_LINE);
  for (guint i = 0; i < count; i++)
    workers->all[i].workers = workers;
  return workers;
}

void
gsched_workers_stop (GschedWorkers *workers)
{
  gsched_lock (&workers->lock);
  workers->stopping = TRUE;
  pthread_cond_broadcast (&workers->wake);
  gsched_unlock (&workers->lock);
  for (guint i = 0; i < atomic_load (&workers->n_started); i++)
    pthread_join (workers->all[i].thread, NULL);
}

void
gsched_workers_free (GschedWorkers *workers)
{
  g_aligned_free (workers->all);
  g_free (workers);
}
