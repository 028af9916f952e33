/* A transaction is one step in the order of submissions, such as one run of a plan or one eager kernel. It holds the
 * order lock, so the jobs that it adds all come after those of earlier transactions, and before those of later ones.
 *
 * It lives on its caller's stack. Nothing starts and no memory is freed under the lock: both wait for its end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

#define GSCHED_TRANSACTION_INLINE_JOBS 8

typedef struct
{
  GschedJobSystem *system;
  GschedPriority priority; /* of its jobs */
  guint64 number;          /* counts from 1 */
  GschedJobGroup *group;   /* for the jobs that are added while it is set */

  gboolean is_accepted; /* its work can no longer be refused, so what that still needs may pass a budget */

  /* Another process may still be writing shared memory when work on it is submitted. So a copy out of such memory is
   * not made at once: it waits for this job, which ends when the work itself could start. NULL if there is no such
   * copy. */
  GschedJob *copy_gate;

  guint n_jobs;
  GschedJob *first_jobs[GSCHED_TRANSACTION_INLINE_JOBS];
  GschedJobs more_jobs;
  GSCHED_VECTOR (GschedResource *) dropped; /* references that its end drops */
} GschedTransaction;

/* The caller has checked the process. */
void gsched_transaction_begin (GschedTransaction *transaction, GschedJobSystem *system, GschedPriority priority);
/* Takes over the reference and the hold of a new job, and returns that. */
GschedJob *gsched_transaction_add (GschedTransaction *transaction, GschedJob *job);
/* As gsched_job_new(), but the transaction has the reference and the hold. The job lasts as long as that. */
gpointer
gsched_transaction_add_job (GschedTransaction *transaction, const GschedJobClass *klass, gsize size, guint32 max_uses);
/* The same for gsched_job_new_join(). */
GschedJob *gsched_transaction_add_join (GschedTransaction *transaction);
/* Unlocks, and releases the jobs. */
void gsched_transaction_end (GschedTransaction *transaction);
