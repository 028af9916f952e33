/* Opens a backend and submits commands straight to it, for the tests that go below the engine.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vulkan.h"
#include "support/harness.h"

/* The backend that is open, and its instance, which is NULL for the CPU. */
extern GschedBackend *the_backend;
extern GschedVulkan *the_vulkan;

/* Opens the backend of the_device, without a context. It is kept, and must leave no Vulkan object behind. */
void open_backend (void);

/* These last as long as the backend. On the CPU all memory is the host's, and a pipeline is NULL. */
GschedBlock *new_block (GschedMemoryKind kind, guint64 bytes);
GschedBlock *new_image_block (guint64 bytes);
GschedPipeline *new_pipeline (GschedShader *shader, const guint8 *constants);
/* Frees such a block before the backend is closed. */
void free_block (GschedBlock *block);

/* A submission, and how it ended. */
typedef struct
{
  GschedSubmission submission;
  atomic_bool is_done;
  GError *error;
} Pending;

/* The caller has filled in the submission, but for its priority and its callback. A refusal shows in await_pending().
 */
void start_pending (Pending *pending);
gboolean await_pending (Pending *pending, GError **error);
/* Both of these, for a submission that must succeed. */
void submit_and_wait (GschedSubmission submission);
