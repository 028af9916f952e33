/* Submits commands straight to a backend, for the tests that go below the engine.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"
#include "support/harness.h"

/* A submission, and how it ended. */
typedef struct
{
  GschedSubmission submission;
  atomic_bool is_done;
  GError *error;
} Pending;

/* The caller has filled in the submission, but for its priority and its callback. A refusal shows in await_pending().
 */
void start_pending (GschedBackend *backend, Pending *pending);
gboolean await_pending (Pending *pending, GError **error);
/* Both of these, for a submission that must succeed. */
void submit_and_wait (GschedBackend *backend, GschedSubmission submission);

/* For gsched_vulkan_open(). */
void ignore_loss (const GError *error, gpointer data);
