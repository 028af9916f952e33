/* Hands ready jobs to the backends. Work cannot be recalled from a GPU, so each of its queues gets only a window of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* The cost to give work of which nothing is known: the window then holds little of it. */
#define GSCHED_UNKNOWN_COST_US 25000

/* Runs a job whose predecessors have ended or are issued to the same GPU, or fails it in its turn. */
void gsched_device_state_take (GschedDeviceState *unit, GschedJob *job);
/* To be called when the priority of a job that the unit may have taken has been raised. */
void gsched_device_state_reconsider (GschedDeviceState *unit);

/* It submits no more, and stops the backend, at gsched_exit_run() for its engine. */
GschedFeeder *gsched_feeder_new (GschedDeviceState *unit, GschedBackend *backend);
void gsched_feeder_free (GschedFeeder *feeder);
