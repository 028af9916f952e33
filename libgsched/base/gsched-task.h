/* A task is a function for some thread to call. Tasks wait in a plain list, or in a ready list that has priorities.
 *
 * A task is a member of the struct that it works on, which its function finds with GSCHED_CONTAINER_OF(). So queueing
 * one allocates nothing, and a task is in at most one list at a time. The lists own nothing and have no lock: their
 * owner guards them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct _GschedTask GschedTask;

/* A priority that may be raised while its work waits. */
typedef _Atomic GschedPriority GschedAtomicPriority;

struct _GschedTask
{
  void (*run) (GschedTask *task);
  GschedTask *next;
  GschedTask *previous;
  const GschedAtomicPriority *priority; /* its priority, while it is in a GschedReadyList */
};

/* First in, first out. All zeros is an empty list. */
typedef struct
{
  GschedTask *head;
  GschedTask *tail;
} GschedTaskList;

static inline void
gsched_task_list_append (GschedTaskList *list, GschedTask *task)
{
  task->next = NULL;
  task->previous = list->tail;
  if (list->tail != NULL)
    list->tail->next = task;
  else
    list->head = task;
  list->tail = task;
}

static inline void
gsched_task_list_remove (GschedTaskList *list, GschedTask *task)
{
  gsched_assert (task->previous != NULL || list->head == task);
  gsched_assert (task->next != NULL || list->tail == task);

  if (task->previous != NULL)
    task->previous->next = task->next;
  else
    list->head = task->next;

  if (task->next != NULL)
    task->next->previous = task->previous;
  else
    list->tail = task->previous;
}

/* Removes and returns the first task, or NULL. */
static inline GschedTask *
gsched_task_list_pop (GschedTaskList *list)
{
  GschedTask *task = list->head;

  if (task != NULL)
    gsched_task_list_remove (list, task);
  return task;
}

#define GSCHED_N_PRIORITIES 3
/* A priority that has been passed over this many times in a row goes next, so that none starves. */
#define GSCHED_MAX_PASSED_OVER 16

/* Tasks that can run, the highest priority first. All zeros is an empty list. */
typedef struct
{
  GschedTaskList levels[GSCHED_N_PRIORITIES]; /* lowest first */
  guint passed_over[GSCHED_N_PRIORITIES]; /* the pops in a row that went to another level while this one had a task */
} GschedReadyList;

/* @priority must last until the task is popped. */
static inline void
gsched_ready_list_push (GschedReadyList *ready, GschedTask *task, const GschedAtomicPriority *priority)
{
  task->priority = priority;
  gsched_task_list_append (&ready->levels[*priority - GSCHED_PRIORITY_LOW], task);
}

/* Moves up the tasks whose priority has been raised. */
static inline void
gsched_ready_list_reprioritize (GschedReadyList *ready)
{
  for (int level = GSCHED_N_PRIORITIES - 2; level >= 0; level--)
    for (GschedTask *task = ready->levels[level].head, *next; task != NULL; task = next)
      {
        next = task->next;
        if (*task->priority - GSCHED_PRIORITY_LOW == level)
          continue;
        gsched_task_list_remove (&ready->levels[level], task);
        gsched_ready_list_push (ready, task, task->priority);
      }
}

/* The level whose turn it is, or NULL if all are empty. */
static inline GschedTaskList *
gsched_ready_list_peek (GschedReadyList *ready)
{
  GschedTaskList *best = NULL;

  for (int level = GSCHED_N_PRIORITIES - 1; level >= 0; level--)
    if (ready->levels[level].head != NULL && (best == NULL || ready->passed_over[level] >= GSCHED_MAX_PASSED_OVER))
      best = &ready->levels[level];
  return best;
}

/* Removes and returns the task whose turn it is, or NULL. */
static inline GschedTask *
gsched_ready_list_pop (GschedReadyList *ready)
{
  GschedTaskList *best = gsched_ready_list_peek (ready);

  if (best == NULL)
    return NULL;
  for (int level = 0; level < GSCHED_N_PRIORITIES; level++)
    {
      gboolean waits = &ready->levels[level] != best && ready->levels[level].head != NULL;

      ready->passed_over[level] = waits ? ready->passed_over[level] + 1 : 0;
    }
  return gsched_task_list_pop (best);
}
