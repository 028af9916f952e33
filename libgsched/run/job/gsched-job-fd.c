/* Writes to an eventfd from a small job that follows the watched one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-fd.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

typedef struct
{
  GschedJob job;
  GschedJobFd *job_fd;
  guint64 id;
} WriterJob;

static void
writer_ended (GschedJob *job, const GError *error)
{
  GschedJobFd *job_fd = ((WriterJob *) job)->job_fd;

  gsched_lock (&job_fd->lock);
  if (job_fd->ended.len == 0)
    eventfd_write (job_fd->fd, 1);
  gsched_vector_push (&job_fd->ended, ((WriterJob *) job)->id);
  gsched_unlock (&job_fd->lock);
  gsched_job_fd_unref (job_fd);
}

GschedJobFd *
gsched_job_fd_new (GError **error)
{
  int fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  GschedJobFd *job_fd;

  if (fd < 0)
    {
      gsched_fail_errno (error, "Cannot make an eventfd");
      return NULL;
    }
  job_fd = gsched_refcounted_new (GschedJobFd);
  job_fd->fd = fd;
  return job_fd;
}

void
gsched_job_fd_watch (GschedJobFd *job_fd, GschedJob *job, guint64 id)
{
  static const GschedJobClass writer_class = { .ended = writer_ended };
  WriterJob *writer = gsched_job_new (job->system, &writer_class, sizeof (WriterJob), 0);

  writer->id = id;
  writer->job_fd = gsched_refcounted_ref (job_fd);
  gsched_job_depend_on (&writer->job, job, GSCHED_EDGE_ORDER);
  gsched_job_release (&writer->job, NULL);
  gsched_job_unref (&writer->job);
}

guint64 *
gsched_job_fd_take_ended (GschedJobFd *job_fd, gsize *n_ids)
{
  GSCHED_LOCKED (&job_fd->lock);

  *n_ids = job_fd->ended.len;
  job_fd->ended.len = 0;
  eventfd_read (job_fd->fd, &(eventfd_t){ 0 });
  return g_memdup2 (job_fd->ended.data, *n_ids * sizeof (guint64));
}

static void
job_fd_clear (gpointer data)
{
  GschedJobFd *job_fd = data;

  gsched_vector_clear (&job_fd->ended);
  close (job_fd->fd);
}

void
gsched_job_fd_unref (GschedJobFd *job_fd)
{
  gsched_refcounted_unref (job_fd, job_fd_clear);
}
