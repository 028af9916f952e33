/* One step in the order of submissions. It holds the order lock, and puts off to its end all that may start a job.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

#define GSCHED_TRANSACTION_INLINE_JOBS 8

typedef struct
{
  GschedEngine *engine;
  GschedPriority priority;
  guint64 number;
  /* Copies out of memory that others change wait for this, so that they are not made before the work could start. It
   * follows all that the batch's jobs with touches wait for from earlier batches. NULL if there are no such copies. */
  GschedJob *intake;
  GschedControl *control; /* for the jobs that are added while it is set */
  guint n_jobs;
  GschedJob *first_jobs[GSCHED_TRANSACTION_INLINE_JOBS];
  GSCHED_VECTOR (GschedJob *) more_jobs;
  GSCHED_VECTOR (GschedReplica *) dropped;
} GschedTransaction;

/* The caller has checked the process. */
void gsched_transaction_begin (GschedTransaction *batch, GschedEngine *engine, GschedPriority priority);
/* Takes over the caller's reference and hold. Returns the job, which lasts as long as the batch. */
gpointer gsched_transaction_add (GschedTransaction *batch, gpointer job);
void gsched_transaction_end (GschedTransaction *batch);
