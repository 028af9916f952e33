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
} WriterJob;

static void
writer_ended (GschedJob *job, const GError *error)
{
  GschedJobFd *job_fd = ((WriterJob *) job)->job_fd;

  eventfd_write (job_fd->fd, 1);
  gsched_job_fd_unref (job_fd);
}

GschedJobFd *
gsched_job_fd_new (GschedJob *job, GError **error)
{
  static const GschedJobClass writer_class = { .ended = writer_ended };
  int fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  GschedJobFd *job_fd;
  WriterJob *writer;

  if (fd < 0)
    {
      gsched_fail_errno (error, "Cannot make an eventfd");
      return NULL;
    }
  job_fd = gsched_refcounted_new (GschedJobFd);
  job_fd->fd = fd;

  writer = gsched_job_new (job->system, &writer_class, sizeof (WriterJob), 0);
  writer->job_fd = gsched_refcounted_ref (job_fd);
  gsched_job_depend_on (&writer->job, job, GSCHED_EDGE_ORDER);
  gsched_job_release (&writer->job, NULL);
  gsched_job_unref (&writer->job);
  return job_fd;
}

static void
job_fd_clear (gpointer data)
{
  GschedJobFd *job_fd = data;

  close (job_fd->fd);
}

void
gsched_job_fd_unref (GschedJobFd *job_fd)
{
  gsched_refcounted_unref (job_fd, job_fd_clear);
}
