/* The job that runs one eager kernel or callback.
 *
 * It describes one command, and its device's runner does the rest. For a GPU, a helper thread gathers the ready ones
 * into a command buffer, more of them the more work is ahead (run/queue/gsched-gpu-queue.c). For the CPU, the caller
 * leaves it in the workers' lock-free inbox.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-device-choice.h"
#include "eager/gsched-tickets.h"
#include "run/job/gsched-transaction.h"

/* Adds it to the transaction, with a use for each argument. The arguments' replicas are acquired. */
GschedTicketJob *gsched_call_job_add (GschedTransaction *transaction,
                                      const GschedCall *call,
                                      const GschedCandidate *candidate,
                                      guint64 cost_key);
