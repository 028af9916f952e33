/* One thread at a time pumps jobs into a GPU: whichever made them ready, if they are recorded already or are copies,
 * else a helper.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-queue.h"

#include "base/gsched-exit.h"
#include "device/cpu/gsched-cpu.h"
#include "run/queue/gsched-cpu-queue.h"
#include "run/queue/gsched-stream.h"

#include "run/memory/gsched-shared-memory.h"

/* One submission runs while the next waits. Short ones get a longer window, which hides the host's delays. */
#define MIN_WINDOW 2
#define MAX_WINDOW 8
#define SHORT_WINDOW_US 5000
/* An idle GPU waits while a batch is recorded, so batches start small, and grow with the work that is ahead of them.
 * On an H100, a chain of 1,000 kernels takes 1.35 times its replay in batches of 256, and 1.15 in batches of 64. */
#define BATCH_FOR_EACH_FLIGHT 24
#define MAX_BATCH_US 100000
/* The helper looks this long for more work before it sleeps, since waking it costs a caller about 5 µs. */
#define LINGER_US 50

/* One submission, and the jobs in it. */
typedef struct
{
  GschedSubmission submission;
  GschedDeviceState *unit;
  GSCHED_VECTOR (GschedJob *) jobs;
  double cost_us;
  double start_us;
  gboolean is_held; /* it was sent before the work that it follows on other queues had ended */
} Flight;

typedef struct
{
  GschedReadyList ready;
  guint n_flights;
  double cost_us;   /* of the flights */
  guint64 promised; /* the point of the last flight, which may still be boarding */
  guint64 reached;
  double last_end_us;
} Lane;

struct _GschedFeeder
{
  GschedDeviceState *unit;
  GschedBackend *backend;

  /* For the thread that pumps. */
  guint64 n_turns;
  GSCHED_VECTOR (GschedCommand) commands;
  GSCHED_VECTOR (GschedRegion) regions;

  GschedLock lock; /* guards the rest */
  GschedCond wake;
  Lane lanes[GSCHED_N_QUEUE_KINDS];
  GschedTaskList parked; /* doomed jobs whose predecessors are still on the GPU */
  gboolean is_pumping;
  _Atomic (GschedJob *) handed; /* the job with which the helper takes over the pumping */
  gboolean is_stopping;
  gboolean has_helper;
  pthread_t helper;
};

static GschedJob *
task_job (GschedTask *task)
{
  return GSCHED_CONTAINER (task, GschedJob, task);
}

static gboolean
can_end_locked (const GschedFeeder *feeder, const GschedJob *job)
{
  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    if (MIN (job->after.points[kind], feeder->lanes[kind].promised) > feeder->lanes[kind].reached)
      return FALSE;
  return TRUE;
}

static GschedTaskList
unpark_locked (GschedFeeder *feeder)
{
  GschedTaskList unparked = { 0 };

  for (GschedTask *task = feeder->parked.head, *next; task != NULL; task = next)
    {
      next = task->next;
      if (!can_end_locked (feeder, task_job (task)))
        continue;
      gsched_task_list_remove (&feeder->parked, task);
      gsched_task_list_append (&unparked, task);
    }
  return unparked;
}

static void
end_all (GschedTaskList *doomed)
{
  for (GschedTask *task; (task = gsched_task_list_pop (doomed)) != NULL;)
    gsched_job_end (task_job (task), NULL);
}

/* Those who follow a job count on it to have followed its own predecessors, even if it never ran. */
static void
fail_in_turn (GschedFeeder *feeder, GschedJob *job, const GError *error)
{
  gboolean can_end;

  gsched_job_set_error (job, error);
  if (job->state == GSCHED_JOB_ISSUED)
    gsched_job_warn (job);

  gsched_lock (&feeder->lock);
  can_end = can_end_locked (feeder, job);
  if (!can_end)
    gsched_task_list_append (&feeder->parked, &job->task);
  gsched_unlock (&feeder->lock);
  if (can_end)
    gsched_job_end (job, NULL);
}

static void pump (GschedFeeder *feeder, GschedJob *first, gboolean in_haste);

static gboolean
has_room (const Lane *lane)
{
  return lane->n_flights < MIN_WINDOW || (lane->n_flights < MAX_WINDOW && lane->cost_us < SHORT_WINDOW_US);
}

/* Copies go first: kernels are likely to wait for them. */
static GschedJob *
next_job_locked (GschedFeeder *feeder)
{
  for (guint kind = GSCHED_N_QUEUE_KINDS; kind-- > 0 && !feeder->is_stopping;)
    {
      GschedTask *task = has_room (&feeder->lanes[kind]) ? gsched_ready_list_pop (&feeder->lanes[kind].ready) : NULL;

      if (task != NULL)
        return task_job (task);
    }
  return NULL;
}

/* Unlocks, and pumps if there is work and nobody else does. */
static void
unlock_and_pump (GschedFeeder *feeder)
{
  GschedJob *job = feeder->is_pumping ? NULL : next_job_locked (feeder);

  feeder->is_pumping |= job != NULL;
  gsched_unlock (&feeder->lock);
  if (job != NULL)
    pump (feeder, job, TRUE);
}

static void
flight_free (Flight *flight)
{
  gsched_vector_clear (&flight->jobs);
  g_free (flight);
}

static void
flight_done (GschedSubmission *submission, const GError *error)
{
  Flight *flight = (Flight *) submission;
  GschedFeeder *feeder = flight->unit->feeder;
  Lane *lane = &feeder->lanes[submission->queue];
  GschedTaskList unparked;
  double now_us, elapsed_us;

  gsched_lock (&feeder->lock);
  now_us = gsched_now_us ();
  /* The jobs share it by their costs, so one that came to cost nothing would never be corrected. */
  elapsed_us = MAX (now_us - MAX (flight->start_us, lane->last_end_us), 1);
  lane->last_end_us = now_us;
  lane->reached = MAX (lane->reached, submission->point);
  lane->cost_us = --lane->n_flights > 0 ? lane->cost_us - flight->cost_us : 0;
  unparked = unpark_locked (feeder);
  /* A failure must leave its marks before more work is checked against them. */
  if (error == NULL)
    unlock_and_pump (feeder);
  else
    gsched_unlock (&feeder->lock);

  GSCHED_EACH (job, &flight->jobs)
    {
      /* A copy may wait for a kernel hundreds of times as long as it takes. */
      if (error == NULL && (*job)->klass->measured != NULL && !(flight->is_held && (*job)->klass->is_copy))
        (*job)->klass->measured (*job, elapsed_us * (*job)->cost_us / MAX (flight->cost_us, 1e-3));
      gsched_job_end (*job, error);
    }
  end_all (&unparked);
  flight_free (flight);
  if (error == NULL)
    return;

  gsched_lock (&feeder->lock);
  unlock_and_pump (feeder);
}

static void
flight_fenced (GschedSubmission *submission, int sync_file)
{
  GSCHED_EACH (job, &((Flight *) submission)->jobs)
    {
      gsched_job_attach_fence (*job, sync_file);
      if ((*job)->klass->fenced != NULL)
        (*job)->klass->fenced (*job, sync_file);
    }
}

/* Its successors on this GPU become ready at once, so that they can join the same flight. */
static void
board (GschedFeeder *feeder, Flight *flight, GschedJob *job)
{
  GschedSubmission *submission = &flight->submission;

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    submission->waits[kind] = MAX (submission->waits[kind], job->after.points[kind]);
  if (flight->jobs.len == 0)
    {
      GSCHED_LOCKED (&feeder->lock);

      submission->point = ++feeder->lanes[submission->queue].promised;
    }
  if (job->meets_fences && gsched_device_state_makes_fences (feeder->unit))
    submission->fenced = flight_fenced;
  gsched_vector_push (&flight->jobs, job);
  flight->cost_us += job->cost_us;
  gsched_job_issue (job, submission->point, ++feeder->n_turns);
}

/* Waking the helper takes longer than recording one copy. */
static gboolean
is_light (const GschedFeeder *feeder, const GschedJob *job)
{
  return job->klass->is_copy && (job->queue != GSCHED_QUEUE_COMPUTE || feeder->backend->has_copy_kernels);
}

static GschedJob *
next_command_job (GschedFeeder *feeder, const Flight *flight, gboolean in_haste)
{
  GschedReadyList *ready = &feeder->lanes[flight->submission.queue].ready;
  const GschedTaskList *level;
  GSCHED_LOCKED (&feeder->lock);

  level = gsched_ready_list_peek (ready);
  if (level == NULL || task_job (level->head)->klass->describe == NULL ||
      (in_haste && (task_job (level->head)->meets_fences || !is_light (feeder, task_job (level->head)))) ||
      flight->jobs.len >= (feeder->lanes[flight->submission.queue].n_flights + 1) * BATCH_FOR_EACH_FLIGHT ||
      (flight->jobs.len > 0 && flight->cost_us + task_job (level->head)->cost_us > MAX_BATCH_US))
    return NULL;
  return task_job (gsched_ready_list_pop (ready));
}

/* A command gets a barrier only if one that it follows, or one of its stream, came after the last barrier. */
static void
gather_commands (GschedFeeder *feeder, Flight *flight, GschedJob *job, gboolean in_haste)
{
  guint64 fenced_turn = feeder->n_turns;
  guint32 n_regions = 0;

  feeder->commands.len = feeder->regions.len = 0;
  for (; job != NULL; job = next_command_job (feeder, flight, in_haste))
    {
      GschedCommand command = { .n_regions = job->n_uses,
                                .barrier =
                                    MAX (job->after.turn, job->stream != NULL ? job->stream->turn : 0) > fenced_turn };
      g_autoptr (GError) error = NULL;

      if ((job->klass->equip != NULL && !job->klass->equip (job, &error)) || !gsched_job_begin (job))
        {
          fail_in_turn (feeder, job, error);
          continue;
        }
      if (command.barrier)
        fenced_turn = feeder->n_turns;
      for (guint32 i = 0; i < job->n_uses; i++)
        gsched_vector_push (&feeder->regions, gsched_use_region_on (&job->touches[i], job->unit));
      job->klass->describe (job, &command);
      gsched_vector_push (&feeder->commands, command);
      if (job->stream != NULL)
        job->stream->turn = feeder->n_turns + 1;
      board (feeder, flight, job);
    }
  GSCHED_EACH (command, &feeder->commands)
    {
      if (command->n_regions > 0)
        command->regions = &feeder->regions.data[n_regions];
      n_regions += command->n_regions;
    }
  flight->submission.list = (GschedCommandList){ feeder->commands.data, feeder->commands.len };
}

static void
launch (GschedFeeder *feeder, Flight *flight)
{
  Lane *lane = &feeder->lanes[flight->submission.queue];
  g_autoptr (GError) error = NULL;
  GschedTaskList unparked;

  gsched_lock (&feeder->lock);
  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    flight->is_held |= kind != flight->submission.queue && flight->submission.waits[kind] > feeder->lanes[kind].reached;
  lane->n_flights++;
  lane->cost_us += flight->cost_us;
  flight->start_us = gsched_now_us ();
  feeder->unit->due_us = flight->submission.due_us = flight->start_us + lane->cost_us;
  gsched_unlock (&feeder->lock);

  if (feeder->backend->klass->submit (feeder->backend, &flight->submission, &error))
    return;

  GSCHED_EACH (job, &flight->jobs)
    fail_in_turn (feeder, *job, error);
  gsched_lock (&feeder->lock);
  lane->n_flights--;
  lane->cost_us -= flight->cost_us;
  lane->promised--;
  unparked = unpark_locked (feeder);
  gsched_unlock (&feeder->lock);
  end_all (&unparked);
  flight_free (flight);
}

/* Returns FALSE, having changed nothing, if the job takes too long for a thread that is @in_haste. */
static gboolean
send_off (GschedFeeder *feeder, GschedJob *job, gboolean in_haste)
{
  GschedPrepareResult result = GSCHED_PREPARE_DONE;
  g_autoptr (GError) error = NULL;
  Flight *flight;

  if (in_haste && ((job->klass->describe != NULL && !is_light (feeder, job)) || job->meets_fences))
    return FALSE;

  flight = g_new (Flight, 1);
  *flight = (Flight){ { .queue = job->queue, .done = flight_done }, feeder->unit };
  if (job->klass->describe != NULL)
    gather_commands (feeder, flight, job, in_haste);
  else
    {
      result = gsched_job_begin (job) ? job->klass->prepare (job, &flight->submission, in_haste, &error)
                                      : GSCHED_PREPARE_FAILED;
      if (result == GSCHED_PREPARE_DONE)
        board (feeder, flight, job);
      if (result == GSCHED_PREPARE_FAILED)
        fail_in_turn (feeder, job, error);
    }
  if (flight->jobs.len > 0)
    launch (feeder, flight);
  else
    flight_free (flight);
  return result != GSCHED_PREPARE_SLOW;
}

/* A software GPU needs the core that the spinning would take. */
static void
linger (GschedFeeder *feeder)
{
  double deadline_us = gsched_now_us () + (feeder->unit->adapter->type != GSCHED_ADAPTER_SOFTWARE ? LINGER_US : 0);

  while (feeder->handed == NULL && gsched_now_us () < deadline_us)
    gsched_relax ();
}

static gpointer
help (gpointer data)
{
  GschedFeeder *feeder = data;

  for (;;)
    {
      GschedJob *job;

      gsched_lock (&feeder->lock);
      while (feeder->handed == NULL && (!feeder->is_stopping || feeder->is_pumping))
        pthread_cond_wait (&feeder->wake, &feeder->lock);
      job = atomic_exchange (&feeder->handed, NULL);
      gsched_unlock (&feeder->lock);
      if (job == NULL)
        return NULL;
      pump (feeder, job, FALSE);
      linger (feeder);
    }
}

static gboolean
hand_over (GschedFeeder *feeder, GschedJob *job)
{
  gboolean has_helper;

  gsched_lock (&feeder->lock);
  if (!feeder->has_helper)
    feeder->has_helper = gsched_thread_start (&feeder->helper, "gsched-feeder", help, feeder, NULL);
  has_helper = feeder->has_helper;
  if (has_helper)
    feeder->handed = job;
  gsched_unlock (&feeder->lock);
  pthread_cond_broadcast (&feeder->wake);
  return has_helper;
}

static void
pump (GschedFeeder *feeder, GschedJob *first, gboolean in_haste)
{
  for (GschedJob *job = first; job != NULL;)
    {
      if (!send_off (feeder, job, in_haste))
        {
          if (hand_over (feeder, job))
            return;
          in_haste = FALSE;
          continue;
        }
      gsched_lock (&feeder->lock);
      job = next_job_locked (feeder);
      feeder->is_pumping = job != NULL;
      if (feeder->is_stopping)
        pthread_cond_broadcast (&feeder->wake);
      gsched_unlock (&feeder->lock);
    }
}

void
gsched_device_state_take (GschedDeviceState *unit, GschedJob *job)
{
  GschedFeeder *feeder = unit->feeder;

  if (feeder == NULL)
    gsched_errand_start (job);
  else if (job->error != NULL)
    fail_in_turn (feeder, job, NULL);
  else
    {
      gsched_lock (&feeder->lock);
      gsched_ready_list_push (&feeder->lanes[job->queue].ready, &job->task, &job->priority);
      unlock_and_pump (feeder);
    }
}

void
gsched_device_state_reconsider (GschedDeviceState *unit)
{
  if (unit->feeder == NULL)
    {
      gsched_cpu_reconsider (unit->backend);
      return;
    }
  gsched_lock (&unit->feeder->lock);
  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    gsched_ready_list_reconsider (&unit->feeder->lanes[kind].ready);
  gsched_unlock (&unit->feeder->lock);
}

static void
stop (void *data)
{
  GschedFeeder *feeder = data;

  if (!gsched_engine_check_process (feeder->unit->engine, NULL) || gsched_thread_is_helper ())
    return;

  gsched_lock (&feeder->lock);
  feeder->is_stopping = TRUE;
  pthread_cond_broadcast (&feeder->wake);
  while (feeder->is_pumping)
    pthread_cond_wait (&feeder->wake, &feeder->lock);
  gsched_unlock (&feeder->lock);
  if (feeder->has_helper)
    pthread_join (feeder->helper, NULL);
  feeder->backend->klass->stop (feeder->backend);
}

GschedFeeder *
gsched_feeder_new (GschedDeviceState *unit, GschedBackend *backend)
{
  GschedFeeder *feeder = g_new0 (GschedFeeder, 1);

  feeder->unit = unit;
  feeder->backend = backend;
  gsched_exit_add (unit->engine, stop, feeder);
  return feeder;
}

void
gsched_feeder_free (GschedFeeder *feeder)
{
  gsched_vector_clear (&feeder->commands);
  gsched_vector_clear (&feeder->regions);
  g_free (feeder);
}
