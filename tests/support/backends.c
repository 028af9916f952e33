/* Owns the open backend, and waits for its submissions by polling, since a backend has only a callback.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/backends.h"

#include "device/cpu/gsched-cpu.h"
#include "support/shim.h"

#define POLL_US 100
#define N_WORKERS 3

GschedBackend *the_backend;
GschedVulkan *the_vulkan;

static GPtrArray *blocks;
static GPtrArray *pipelines;

static void
ignore_loss (const GError *error, gpointer data)
{
}

static void
close_backend (gpointer unused)
{
  const GschedBackendClass *klass = the_backend->klass;

  klass->stop (the_backend);
  g_clear_pointer (&pipelines, g_ptr_array_unref);
  g_clear_pointer (&blocks, g_ptr_array_unref);
  g_clear_pointer (&the_backend, klass->free);
  g_clear_pointer (&the_vulkan, gsched_vulkan_free);
  g_assert_cmpint (shim.n_live_objects, ==, 0);
  g_assert_cmpint (shim.n_violations, ==, 0);
}

void
open_backend (void)
{
  g_assert_null (the_backend);
  if (g_str_equal (the_device, "cpu"))
    the_backend = gsched_cpu_new (N_WORKERS, NULL, NULL);
  else
    {
      the_vulkan = OK (gsched_vulkan_new (the_flags, ERROR));
      the_backend = OK (gsched_vulkan_open (gsched_vulkan_get_adapter (the_vulkan, 0), ignore_loss, NULL, ERROR));
    }
  blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) the_backend->klass->free_block);
  pipelines = g_ptr_array_new_with_free_func ((GDestroyNotify) the_backend->klass->unref_pipeline);
  keep_full (the_backend, close_backend);
}

GschedBlock *
new_block (GschedMemoryKind kind, guint64 bytes)
{
  GschedBlock *block;

  if (the_vulkan == NULL)
    kind = GSCHED_MEMORY_KIND_HOST;
  block = OK (the_backend->klass->allocate (the_backend, kind, bytes, ERROR));
  g_ptr_array_add (blocks, block);
  return block;
}

GschedBlock *
new_image_block (guint64 bytes)
{
  GschedBlock *block = OK (the_backend->klass->allocate_for_images (the_backend, bytes, ERROR));

  g_ptr_array_add (blocks, block);
  return block;
}

void
free_block (GschedBlock *block)
{
  g_assert_true (g_ptr_array_remove (blocks, block));
}

GschedPipeline *
new_pipeline (GschedShader *shader, const guint8 *constants)
{
  GschedPipeline *pipeline;

  if (the_vulkan == NULL)
    return NULL;
  pipeline = OK (the_backend->klass->get_pipeline (the_backend, shader, constants, ERROR));
  g_ptr_array_add (pipelines, pipeline);
  return pipeline;
}

static void
on_done (GschedSubmission *submission, const GError *error)
{
  Pending *pending = GSCHED_CONTAINER_OF (submission, Pending, submission);

  gsched_propagate_copy (&pending->error, error);
  pending->is_done = TRUE;
}

void
start_pending (Pending *pending)
{
  static const GschedAtomicPriority normal = GSCHED_PRIORITY_NORMAL;

  pending->submission.priority = &normal;
  pending->submission.done = on_done;
  if (!the_backend->klass->submit (the_backend, &pending->submission, &pending->error))
    pending->is_done = TRUE;
}

gboolean
await_pending (Pending *pending, GError **error)
{
  while (!pending->is_done)
    g_usleep (POLL_US);
  if (pending->error == NULL)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&pending->error));
  return FALSE;
}

void
submit_and_wait (GschedSubmission submission)
{
  Pending pending = { .submission = submission };

  start_pending (&pending);
  OK (await_pending (&pending, ERROR));
}
