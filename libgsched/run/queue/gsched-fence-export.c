/* Exports a fence by submitting nothing: an empty submission follows all the work behind the job, and the driver's
 * fence for that submission is the one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-fence-export.h"

#include "device/drm/gsched-drm.h"
#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

struct _GschedFenceExport
{
  GschedJobSystem *system;
  GschedJob *available; /* ends when the sync_file can be had */
  GschedJobs causes;    /* those whose failure is the work's; the first is the work itself */
  int sync_file;        /* set before @available ends; -1 if the work ended without a GPU's fence */
};

/* The empty submission. */
typedef struct
{
  GschedJob job;
  GschedFenceExport *exporter; /* until that is available */
} FenceJob;

static void
export_clear (gpointer data)
{
  GschedFenceExport *exporter = data;

  g_clear_pointer (&exporter->available, gsched_job_unref);
  gsched_jobs_clear (&exporter->causes);
  gsched_clear_fd (&exporter->sync_file);
}

void
gsched_fence_export_unref (GschedFenceExport *exporter)
{
  gsched_refcounted_unref (exporter, export_clear);
}

/* Looks through the jobs that only join others, and lists in @frontier the real work behind them. */
static void
find_frontier (GschedFenceExport *exporter, GschedJob *work, GschedJobs *frontier)
{
  g_autoptr (GHashTable) causes = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) seen = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) gsched_job_unref, NULL);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();

  gsched_vector_push (&exporter->causes, gsched_job_ref (work));
  g_hash_table_add (causes, work);
  g_hash_table_add (seen, gsched_job_ref (work));
  g_ptr_array_add (stack, work);

  while (stack->len > 0)
    {
      GschedJob *job = g_ptr_array_steal_index (stack, stack->len - 1);
      g_auto (GschedJobs) predecessors = { 0 };

      if (job->klass->only_joins)
        gsched_job_list_predecessors (job, &predecessors);
      else
        gsched_vector_push (frontier, gsched_job_ref (job));

      GSCHED_EACH (earlier, &predecessors)
        {
          gboolean is_new = g_hash_table_add (seen, gsched_job_ref (*earlier));
          gboolean is_cause = g_hash_table_contains (causes, job) && gsched_job_feeds (*earlier, job);

          /* A job that turns out to be a cause is visited again, since its own predecessors may be causes too. */
          if (is_cause && g_hash_table_add (causes, *earlier))
            {
              gsched_vector_push (&exporter->causes, gsched_job_ref (*earlier));
              is_new = TRUE;
            }
          if (is_new)
            g_ptr_array_add (stack, *earlier);
        }
    }
}

static GschedRunner *
choose_gpu (const GschedJobs *frontier)
{
  GSCHED_EACH (each, frontier)
    {
      GschedJob *job = *each;

      if (job->runner != NULL && job->runner->makes_fences && !gsched_job_has_ended (job))
        return job->runner;
    }
  return NULL;
}

/* A sync_file cannot be made to fail, so none is made for work that has. */
static GschedPrepareResult
fence_job_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  GSCHED_EACH (cause, &((FenceJob *) job)->exporter->causes)
    if (!gsched_propagate_copy (error, (*cause)->error))
      return GSCHED_PREPARE_FAILED;
  return GSCHED_PREPARE_DONE;
}

static void
make_available (FenceJob *self, const GError *error)
{
  g_autoptr (GschedFenceExport) exporter = g_steal_pointer (&self->exporter);

  gsched_job_release (exporter->available, error);
}

static void
fence_job_fenced (GschedJob *job, int sync_file)
{
  FenceJob *self = (FenceJob *) job;

  self->exporter->sync_file = gsched_duplicate_fd (sync_file, NULL);
  if (self->exporter->sync_file >= 0)
    make_available (self, NULL);
}

static void
fence_job_ended (GschedJob *job, const GError *error)
{
  FenceJob *self = (FenceJob *) job;

  if (self->exporter == NULL)
    return;

  /* The driver gave no fence, so the export waits for the end of the work. */
  gsched_job_depend_on (self->exporter->available, self->exporter->causes.data[0], GSCHED_EDGE_DATA);
  make_available (self, error);
}

static void
submit_fence_job (GschedFenceExport *exporter, GschedRunner *gpu, const GschedJobs *frontier)
{
  static const GschedJobClass fence_class = {
    .prepare = fence_job_prepare,
    .fenced = fence_job_fenced,
    .ended = fence_job_ended,
  };
  FenceJob *self = gsched_job_new (exporter->system, &fence_class, sizeof (FenceJob), 0);

  self->exporter = gsched_refcounted_ref (exporter);
  self->job.runner = gpu;
  self->job.cost_us = 1;
  self->job.needs_fences = TRUE;
  GSCHED_EACH (job, frontier)
    gsched_job_depend_on (&self->job, *job, GSCHED_EDGE_ORDER);

  /* Raised only now, so that it waits behind no other work and hurries none. */
  gsched_job_raise_priority (&self->job, GSCHED_PRIORITY_HIGH);
  gsched_job_release (&self->job, NULL);
  gsched_job_unref (&self->job);
}

GschedFenceExport *
gsched_fence_export_new (GschedJob *work, GError **error)
{
  g_autoptr (GschedFenceExport) exporter = gsched_refcounted_new (GschedFenceExport);
  g_auto (GschedJobs) frontier = { 0 };
  GschedRunner *gpu;

  *exporter = (GschedFenceExport){ .system = work->system, .sync_file = -1 };
  find_frontier (exporter, work, &frontier);
  gpu = choose_gpu (&frontier);
  if (gpu != NULL)
    {
      exporter->available = gsched_job_new_latch (work->system);
      submit_fence_job (exporter, gpu, &frontier);
      return g_steal_pointer (&exporter);
    }

  /* Without a GPU's fence, the result is a sync_file that has signalled already, which a DRM device must make. */
  if (gsched_job_system_get_drm_device (work->system, error) < 0)
    return NULL;
  exporter->available = gsched_job_new_latch (work->system);
  gsched_job_depend_on (exporter->available, work, GSCHED_EDGE_DATA);
  gsched_job_release (exporter->available, NULL);
  return g_steal_pointer (&exporter);
}

GschedJob *
gsched_fence_export_get_job (GschedFenceExport *exporter)
{
  return exporter->available;
}

int
gsched_fence_export_finish (GschedFenceExport *exporter, GError **error)
{
  int device;

  gsched_assert (gsched_job_has_ended (exporter->available));

  if (exporter->sync_file >= 0)
    return g_steal_fd (&exporter->sync_file);

  device = gsched_job_system_get_drm_device (exporter->system, error);
  if (device < 0)
    return -1;
  return gsched_syncobj_make_signalled_sync_file (device, error);
}
