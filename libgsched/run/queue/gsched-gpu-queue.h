/* The runner for a GPU. It keeps the ready jobs of each of the GPU's queues, and submits them to its backend.
 *
 * A timeline cannot fail, and submitted work cannot be recalled. So a job comes here only when each predecessor has
 * succeeded or is issued to this GPU, and only a few submissions are in the driver at a time. Priorities and
 * cancellation act on the rest.
 *
 * The GPU's device owns it. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vulkan.h"
#include "run/job/gsched-job.h"

/* The cost to give work of which nothing is known, so that a queue holds little of it. */
#define GSCHED_UNKNOWN_COST_US 25000

/* It submits no more, and stops the backend, at gsched_exit_run() for @system. */
GschedRunner *
gsched_gpu_queues_new (GschedJobSystem *system, guint device, const GschedAdapter *adapter, GschedBackend *backend);
void gsched_gpu_queues_free (GschedRunner *runner);
