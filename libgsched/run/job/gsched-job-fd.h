/* An eventfd that becomes readable when a job ends, for a program that has its own poll() loop.
 *
 * It is reference-counted, since the caller may drop it before the job ends. Any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

typedef struct
{
  int fd; /* is closed with the last reference */
} GschedJobFd;

GschedJobFd *gsched_job_fd_new (GschedJob *job, GError **error);
void gsched_job_fd_unref (GschedJobFd *job_fd);
