/* Counts each job's predecessors, and passes on what its end makes ready.
 *
 * Conflicts over bytes only order jobs. Failure travels through the marks that it leaves on the bytes, so it follows
 * exactly the reads of what was not written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-shared-memory.h"
#include "run/queue/gsched-gpu-queue.h"

/* Jobs that became ready while this thread was passing one on. A list instead of recursion: chains can be long. */
static _Thread_local struct
{
  GschedTaskList ready;
  gboolean is_running;
} cascade;

gpointer
gsched_job_new (GschedEngine *engine, const GschedJobClass *klass, gsize size, guint32 max_uses)
{
  gsize head = gsched_align_up (size, sizeof (guint64));
  GschedJob *job = g_malloc (head + max_uses * sizeof (GschedResourceUse));

  memset (job, 0, size);
  job->klass = klass;
  job->engine = engine;
  atomic_init (&job->priority, GSCHED_PRIORITY_LOW);
  job->touches = G_STRUCT_MEMBER_P (job, head);
  atomic_init (&job->references, 2);
  atomic_init (&job->pending, 1);
  atomic_fetch_add_explicit (&engine->n_unfinished, 1, memory_order_relaxed);
  return job;
}

GschedJob *
gsched_job_new_join (GschedEngine *engine)
{
  static const GschedJobClass join_class = { .only_joins = TRUE };

  return gsched_job_new (engine, &join_class, sizeof (GschedJob), 0);
}

GschedJob *
gsched_job_new_latch (GschedEngine *engine)
{
  static const GschedJobClass latch_class = { 0 };

  return gsched_job_new (engine, &latch_class, sizeof (GschedJob), 0);
}

GschedJob *
gsched_job_ref (GschedJob *job)
{
  atomic_fetch_add_explicit (&job->references, 1, memory_order_relaxed);
  return job;
}

void
gsched_job_unref (GschedJob *job)
{
  if (atomic_fetch_sub (&job->references, 1) != 1)
    return;
  if (job->error != NULL)
    g_error_free (job->error);
  g_free (job);
}

void
gsched_job_hold (GschedJob *job)
{
  atomic_fetch_add_explicit (&job->pending, 1, memory_order_relaxed);
}

void
gsched_job_set_error (GschedJob *job, const GError *error)
{
  GError *copy, *none = NULL;

  if (error == NULL || atomic_load (&job->error) != NULL)
    return;

  /* Under the lock, so that a job that has succeeded stays so. */
  copy = g_error_copy (error);
  gsched_lock (&job->lock);
  if (gsched_job_has_ended (job) || !atomic_compare_exchange_strong (&job->error, &none, copy))
    g_error_free (copy);
  gsched_unlock (&job->lock);
}

static gboolean
share_a_gpu (const GschedJob *a, const GschedJob *b)
{
  return a->unit != NULL && a->unit == b->unit && a->unit->feeder != NULL;
}

/* All of the earlier job's points, since it may still fail and leave its own unreached. */
static void
wait_on_gpu (GschedJob *job, const GschedJob *earlier, const GschedPosition *position)
{
  GSCHED_LOCKED (&job->lock);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    job->after.points[kind] = MAX (job->after.points[kind], position->points[kind]);
  if (job->queue == earlier->queue)
    job->after.turn = MAX (job->after.turn, position->turn);
}

static guint32
count_successors (const GschedJob *job)
{
  return job->first_successor.job != NULL ? 1 + job->more_successors.len : 0;
}

static GschedEdge *
successor_at (GschedJob *job, guint32 index)
{
  return index == 0 ? &job->first_successor : &job->more_successors.data[index - 1];
}

static void
add_successor_locked (GschedJob *job, GschedEdge edge)
{
  guint32 count = count_successors (job);
  GschedEdge *last = count > 0 ? successor_at (job, count - 1) : NULL;

  if (last != NULL && last->job == edge.job)
    {
      last->kind = MAX (last->kind, edge.kind);
      return;
    }
  gsched_job_ref (edge.job);
  if (!edge.is_released)
    gsched_job_hold (edge.job);
  if (count == 0)
    job->first_successor = edge;
  else
    gsched_vector_push (&job->more_successors, edge);
}

static void
add_predecessor (GschedJob *job, GschedJob *earlier)
{
  guint32 count = gsched_job_count_predecessors (job);

  if (count == 0)
    job->first_predecessor = gsched_job_ref (earlier);
  else if (gsched_job_get_predecessor (job, count - 1) != earlier)
    gsched_vector_push (&job->more_predecessors, gsched_job_ref (earlier));
  if (G_UNLIKELY (earlier->priority < job->priority))
    gsched_job_promote (earlier, job->priority);
}

void
gsched_job_list_predecessors (GschedJob *job, GschedJobs *jobs)
{
  GSCHED_LOCKED (&job->lock);

  for (guint32 i = 0; !gsched_job_has_ended (job) && i < gsched_job_count_predecessors (job); i++)
    gsched_vector_push (jobs, gsched_job_ref (gsched_job_get_predecessor (job, i)));
}

void
gsched_job_depend_on (GschedJob *job, GschedJob *earlier, GschedEdgeKind kind)
{
  gboolean is_released = FALSE;
  GschedPosition position;

  if (!gsched_job_has_ended (earlier))
    {
      GSCHED_LOCKED (&earlier->lock);

      is_released = earlier->state == GSCHED_JOB_ISSUED && share_a_gpu (job, earlier);
      position = earlier->after;
      if (!gsched_job_has_ended (earlier) && (!is_released || kind == GSCHED_EDGE_DATA))
        add_successor_locked (earlier, (GschedEdge){ job, kind, is_released });
    }
  if (!gsched_job_has_ended (earlier))
    add_predecessor (job, earlier);
  if (is_released)
    wait_on_gpu (job, earlier, &position);
  if (kind == GSCHED_EDGE_DATA)
    gsched_job_set_error (job, earlier->error);
}

static void
follow_conflict (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  gsched_job_depend_on (user, earlier, GSCHED_EDGE_ORDER);
}

static void
ref_user (gpointer user)
{
  gsched_job_ref (user);
}

static void
unref_user (gpointer user)
{
  gsched_job_unref (user);
}

static gboolean
user_has_ended (gpointer user)
{
  return gsched_job_has_ended (user);
}

static const GschedHazardClass job_hazards = { follow_conflict, ref_user, unref_user, user_has_ended };

void
gsched_job_hazards_clear (gpointer hazards)
{
  gsched_hazards_clear (hazards, &job_hazards);
}

void
gsched_job_add_use (GschedJob *job, GschedResourceUse touch)
{
  GschedReplica *replica = touch.replica;

  job->touches[job->n_uses++] = touch;
  if (replica == NULL)
    return;

  gsched_replica_ref (replica);
  job->meets_fences |= G_UNLIKELY (replica->share != NULL) && replica->share->memory.is_dma_buf;
  if (touch.flags & GSCHED_USE_ANNOUNCED)
    gsched_pending_writes_begin_write (replica->pulse);
  if (G_UNLIKELY (replica->coherence_bytes > 1) && touch.size > 0)
    {
      touch.size = gsched_align_up (touch.offset % replica->coherence_bytes + touch.size, replica->coherence_bytes);
      touch.offset -= touch.offset % replica->coherence_bytes;
    }
  /* An argument that is never touched must still have its memory. */
  gsched_hazards_access (&replica->hazards, &job_hazards, touch.offset, touch.size,
                         touch.access != GSCHED_ACCESS_NONE ? touch.access : GSCHED_ACCESS_READ, job, NULL);
}

gboolean
gsched_job_is_cancelled (GschedJob *job)
{
  return atomic_load_explicit (&job->engine->closing, memory_order_relaxed) ||
         (job->control != NULL && atomic_load_explicit (&job->control->cancelled, memory_order_relaxed));
}

/* Returns FALSE if the work was withdrawn before any of it started. */
static gboolean
commit (GschedJob *job)
{
  int state = GSCHED_CONTROL_FRESH;

  return job->control == NULL ||
         atomic_compare_exchange_strong (&job->control->state, &state, GSCHED_CONTROL_STARTED) ||
         state == GSCHED_CONTROL_STARTED;
}

gboolean
gsched_job_begin (GschedJob *job)
{
  g_autoptr (GError) error = NULL;

  if (!commit (job) || (job->unit != NULL && gsched_job_is_cancelled (job)))
    error = gsched_cancelled_error ();
  for (guint32 i = 0; i < job->n_uses && error == NULL; i++)
    if (job->touches[i].replica != NULL)
      gsched_replica_check (&job->touches[i], &error);
  while (G_UNLIKELY (job->meets_fences) && job->unit != NULL && error == NULL && job->n_bracketed < job->n_uses)
    job->n_bracketed += gsched_use_begin_access (&job->touches[job->n_bracketed], job->unit, &error);
  gsched_job_set_error (job, error);
  if (job->error != NULL)
    return FALSE;

  for (guint32 i = 0; i < job->n_uses; i++)
    if (job->touches[i].replica != NULL)
      gsched_replica_refresh (&job->touches[i], &job->touches[0]);
  return TRUE;
}

static void
mark_writes (GschedJob *job)
{
  gboolean was_withdrawn = !commit (job);

  for (guint32 i = 0; i < job->n_uses; i++)
    {
      const GschedResourceUse *touch = &job->touches[i];

      if (touch->replica != NULL && (touch->access & GSCHED_ACCESS_WRITE) &&
          (!was_withdrawn || (touch->flags & GSCHED_USE_OWN)))
        gsched_replica_spoil (touch, job->error);
    }
}

void
gsched_job_warn (GschedJob *job)
{
  GSCHED_VECTOR (GschedJob *) released = { 0 };

  mark_writes (job);
  job->has_marked = TRUE;
  gsched_lock (&job->lock);
  for (guint32 i = 0; i < count_successors (job); i++)
    if (successor_at (job, i)->is_released && successor_at (job, i)->kind == GSCHED_EDGE_DATA)
      gsched_vector_push (&released, successor_at (job, i)->job);
  gsched_unlock (&job->lock);

  GSCHED_EACH (successor, &released)
    gsched_job_set_error (*successor, job->error);
  gsched_vector_clear (&released);
}

static void
dispatch (GschedJob *job)
{
  if (G_UNLIKELY (job->meets_fences) && gsched_job_defer_to_fences (job))
    return;
  if (job->unit != NULL)
    gsched_device_state_take (job->unit, job);
  else if (!atomic_exchange (&job->is_claimed, TRUE))
    {
      gsched_job_begin (job);
      gsched_job_end (job, NULL);
    }
}

/* Takes over a reference. */
static void
count_down (GschedJob *job)
{
  if (atomic_fetch_sub (&job->pending, 1) == 1)
    gsched_task_list_append (&cascade.ready, &job->task);
  else
    gsched_job_unref (job);
}

static void
run_cascade (void)
{
  GschedTask *task;

  if (cascade.is_running)
    return;

  cascade.is_running = TRUE;
  while ((task = gsched_task_list_pop (&cascade.ready)) != NULL)
    {
      g_autoptr (GschedJob) job = GSCHED_CONTAINER (task, GschedJob, task);

      dispatch (job);
    }
  cascade.is_running = FALSE;
}

void
gsched_job_release (GschedJob *job, const GError *error)
{
  gsched_job_set_error (job, error);
  count_down (gsched_job_ref (job));
  run_cascade ();
}

void
gsched_job_abandon (GschedJob *job, const GError *error)
{
  if (!atomic_exchange (&job->is_claimed, TRUE))
    gsched_job_end (job, error);
}

void
gsched_job_issue (GschedJob *job, guint64 point, guint64 turn)
{
  gsched_lock (&job->lock);
  job->state = GSCHED_JOB_ISSUED;
  job->after.points[job->queue] = point;
  job->after.turn = turn;
  for (guint32 i = 0; i < count_successors (job); i++)
    {
      GschedEdge *edge = successor_at (job, i);

      if (!share_a_gpu (job, edge->job))
        continue;
      edge->is_released = TRUE;
      /* An earlier job's lock may be held while a later one's is taken, never the other way. */
      wait_on_gpu (edge->job, job, &job->after);
      count_down (gsched_job_ref (edge->job));
    }
  gsched_unlock (&job->lock);
  run_cascade ();
}

static void
release_touches (GschedJob *job)
{
  while (G_UNLIKELY (job->n_bracketed > 0))
    {
      g_autoptr (GError) error = NULL;

      gsched_use_end_access (&job->touches[--job->n_bracketed], job->unit, &error);
      gsched_job_set_error (job, error);
    }
  if (job->error != NULL && !job->has_marked)
    mark_writes (job);
  for (guint32 i = 0; i < job->n_uses; i++)
    {
      GschedReplica *replica = job->touches[i].replica;

      if (job->touches[i].flags & GSCHED_USE_ANNOUNCED)
        gsched_pending_writes_end_write (replica->pulse);
      if (replica != NULL)
        gsched_replica_unref (replica);
    }
}

void
gsched_job_end (GschedJob *job, const GError *error)
{
  GschedEngine *engine = job->engine;
  GschedNotice *notice;
  gboolean is_last;

  gsched_job_set_error (job, error);
  release_touches (job);
  if (job->klass->ended != NULL)
    job->klass->ended (job, job->error);

  gsched_lock (&job->lock);
  job->state = GSCHED_JOB_ENDED;
  notice = g_steal_pointer (&job->notice);
  gsched_unlock (&job->lock);
  if (notice != NULL)
    {
      gsched_notice_post (notice);
      gsched_notice_unref (notice);
    }
  job->state = GSCHED_JOB_SETTLED;

  for (guint32 i = 0; i < count_successors (job); i++)
    {
      const GschedEdge *edge = successor_at (job, i);

      if (edge->kind == GSCHED_EDGE_DATA)
        gsched_job_set_error (edge->job, job->error);
      if (edge->is_released)
        gsched_job_unref (edge->job);
      else
        count_down (edge->job);
    }
  gsched_vector_clear (&job->more_successors);
  for (guint32 i = 0; i < gsched_job_count_predecessors (job); i++)
    gsched_job_unref (gsched_job_get_predecessor (job, i));
  gsched_vector_clear (&job->more_predecessors);

  is_last = atomic_fetch_sub (&engine->n_unfinished, 1) == 1;
  if (atomic_load (&job->is_awaited) || (is_last && atomic_load (&engine->closing)))
    gsched_main_queue_wake (engine->main_queue);
  gsched_job_unref (job);
  run_cascade ();
}

void
gsched_job_set_notice (GschedJob *job, GschedNotice *notice)
{
  gboolean has_ended;

  gsched_lock (&job->lock);
  has_ended = gsched_job_has_ended (job);
  if (!has_ended)
    job->notice = gsched_notice_ref (notice);
  gsched_unlock (&job->lock);
  if (has_ended)
    gsched_notice_post (notice);
}

gboolean
gsched_job_feeds (GschedJob *earlier, const GschedJob *job)
{
  GSCHED_LOCKED (&earlier->lock);
  for (guint32 i = 0; !gsched_job_has_ended (earlier) && i < count_successors (earlier); i++)
    if (successor_at (earlier, i)->job == job && successor_at (earlier, i)->kind == GSCHED_EDGE_DATA)
      return TRUE;
  return FALSE;
}

gboolean
gsched_job_leads_to (GschedJob *job, const GschedJob *target)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (NULL, NULL, unref_user, NULL);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();

  g_ptr_array_add (stack, job);
  while (stack->len > 0 && !g_hash_table_contains (seen, target))
    {
      GschedJob *next = g_ptr_array_steal_index (stack, stack->len - 1);
      GSCHED_LOCKED (&next->lock);

      for (guint32 i = 0; !gsched_job_has_ended (next) && i < count_successors (next); i++)
        {
          GschedJob *successor = successor_at (next, i)->job;

          if (g_hash_table_contains (seen, successor))
            continue;
          g_hash_table_add (seen, gsched_job_ref (successor));
          g_ptr_array_add (stack, successor);
        }
    }
  return job == target || g_hash_table_contains (seen, target);
}
