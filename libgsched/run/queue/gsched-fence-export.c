/* Makes a sync_file for a job.
 *
 * A fence must signal in bounded time, so it can only stand for work that a GPU already has. An empty
 * submission follows all the work behind the job, and its fence is the one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/drm/gsched-drm.h"
#include "run/job/gsched-fences.h"

struct _GschedFenceOrder
{
  GschedEngine *engine;
  GschedJob *delivery;
  GschedJobs causes; /* those whose failure is the work's; the first is the work */
  int sync_file;     /* set before @delivery ends */
};

typedef struct
{
  GschedJob job;
  GschedFenceOrder *order;
} Marker;

static void
clear_jobs (GschedJobs *jobs)
{
  GSCHED_EACH (job, jobs)
    gsched_job_unref (*job);
  gsched_vector_clear (jobs);
}

static void
order_clear (gpointer data)
{
  GschedFenceOrder *order = data;

  g_clear_pointer (&order->delivery, gsched_job_unref);
  clear_jobs (&order->causes);
  gsched_clear_fd (&order->sync_file);
}

void
gsched_fence_order_unref (GschedFenceOrder *order)
{
  gsched_shared_unref (order, order_clear);
}

/* Looks through the jobs that only join others, and lists those behind them. */
static void
find_frontier (GschedFenceOrder *order, GschedJob *work, GschedJobs *frontier)
{
  g_autoptr (GHashTable) causes = g_hash_table_new (NULL, NULL),
                         seen = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) gsched_job_unref, NULL);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();

  gsched_vector_push (&order->causes, gsched_job_ref (work));
  g_hash_table_add (causes, work);
  g_hash_table_add (seen, gsched_job_ref (work));
  g_ptr_array_add (stack, work);
  while (stack->len > 0)
    {
      GschedJob *job = g_ptr_array_steal_index (stack, stack->len - 1);
      GschedJobs earlier = { 0 };

      if (job->klass->only_joins)
        gsched_job_list_predecessors (job, &earlier);
      else
        gsched_vector_push (frontier, gsched_job_ref (job));
      GSCHED_EACH (each, &earlier)
        {
          gboolean is_new_cause =
              g_hash_table_contains (causes, job) && gsched_job_feeds (*each, job) && g_hash_table_add (causes, *each);

          if (is_new_cause)
            gsched_vector_push (&order->causes, gsched_job_ref (*each));
          if (g_hash_table_add (seen, gsched_job_ref (*each)) || is_new_cause)
            g_ptr_array_add (stack, *each);
        }
      clear_jobs (&earlier);
    }
}

static GschedDeviceState *
choose_unit (const GschedJobs *frontier)
{
  GSCHED_EACH (job, frontier)
    if ((*job)->unit != NULL && gsched_device_state_makes_fences ((*job)->unit) && !gsched_job_has_ended (*job))
      return (*job)->unit;
  return NULL;
}

/* A sync_file cannot be made to fail, so none is made for work that has. */
static GschedPrepareResult
marker_prepare (GschedJob *job, GschedSubmission *submission, gboolean in_haste, GError **error)
{
  GSCHED_EACH (cause, &((Marker *) job)->order->causes)
    if (!gsched_propagate_copy (error, (*cause)->error))
      return GSCHED_PREPARE_FAILED;
  return GSCHED_PREPARE_DONE;
}

static void
deliver (Marker *marker, const GError *error)
{
  g_autoptr (GschedFenceOrder) order = g_steal_pointer (&marker->order);

  if (order != NULL)
    gsched_job_release (order->delivery, error);
}

static void
marker_fenced (GschedJob *job, int sync_file)
{
  Marker *marker = (Marker *) job;

  marker->order->sync_file = gsched_duplicate_fd (sync_file, NULL);
  if (marker->order->sync_file >= 0)
    deliver (marker, NULL);
}

/* If the driver gave no fence, the order falls back on the end of the work. */
static void
marker_ended (GschedJob *job, const GError *error)
{
  Marker *marker = (Marker *) job;

  if (marker->order != NULL)
    gsched_job_depend_on (marker->order->delivery, marker->order->causes.data[0], GSCHED_EDGE_DATA);
  deliver (marker, error);
}

static void
add_marker (GschedFenceOrder *order, GschedDeviceState *unit, const GschedJobs *frontier)
{
  static const GschedJobClass marker_class = { .prepare = marker_prepare,
                                               .fenced = marker_fenced,
                                               .ended = marker_ended };
  Marker *marker = gsched_job_new (unit->engine, &marker_class, sizeof (Marker), 0);

  marker->order = gsched_shared_ref (order);
  marker->job.unit = unit;
  marker->job.cost_us = 1;
  marker->job.meets_fences = TRUE;
  GSCHED_EACH (job, frontier)
    gsched_job_depend_on (&marker->job, *job, GSCHED_EDGE_ORDER);
  /* Raised only now, so that it waits behind no other work and hurries none. */
  gsched_job_raise (&marker->job, GSCHED_PRIORITY_HIGH);
  gsched_job_release (&marker->job, NULL);
  gsched_job_unref (&marker->job);
}

GschedFenceOrder *
gsched_fence_order_new (GschedJob *work, GError **error)
{
  g_autoptr (GschedFenceOrder) order = gsched_shared_new (GschedFenceOrder);
  GschedJobs frontier = { 0 };
  GschedDeviceState *unit;

  *order = (GschedFenceOrder){ .engine = work->engine, .sync_file = -1 };
  find_frontier (order, work, &frontier);
  unit = choose_unit (&frontier);
  if (unit != NULL || gsched_engine_get_drm_device (work->engine, error) >= 0)
    order->delivery = gsched_job_new_latch (work->engine);
  if (unit != NULL)
    add_marker (order, unit, &frontier);
  else if (order->delivery != NULL)
    {
      gsched_job_depend_on (order->delivery, work, GSCHED_EDGE_DATA);
      gsched_job_release (order->delivery, NULL);
    }
  clear_jobs (&frontier);
  return order->delivery != NULL ? g_steal_pointer (&order) : NULL;
}

GschedJob *
gsched_fence_order_get_job (GschedFenceOrder *order)
{
  return order->delivery;
}

int
gsched_fence_order_take (GschedFenceOrder *order, GError **error)
{
  int device;

  if (order->sync_file >= 0)
    return g_steal_fd (&order->sync_file);
  device = gsched_engine_get_drm_device (order->engine, error);
  return device >= 0 ? gsched_syncobj_make_signalled_sync_file (device, error) : -1;
}
