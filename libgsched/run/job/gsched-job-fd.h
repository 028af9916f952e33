/* An eventfd that becomes readable when any of the jobs that it watches ends, for a program that has its own poll()
 * loop. It lists which they were.
 *
 * It is reference-counted, since the caller may drop it before the jobs end. Any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

typedef struct
{
  int fd; /* is closed with the last reference */

  GschedLock lock;               /* guards the rest, and reads and writes of @fd */
  GSCHED_VECTOR (guint64) ended; /* @fd is readable while there are any */
} GschedJobFd;

GschedJobFd *gsched_job_fd_new (GError **error);
void gsched_job_fd_unref (GschedJobFd *job_fd);

/* Lists @id once @job has ended. */
void gsched_job_fd_watch (GschedJobFd *job_fd, GschedJob *job, guint64 id);
/* Empties the list, and gives a copy that the caller frees. */
guint64 *gsched_job_fd_take_ended (GschedJobFd *job_fd, gsize *n_ids);
