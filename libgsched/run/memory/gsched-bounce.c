/* Runs work on copies of slices. The copies in and out are ordered with other work by the slices' bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-bounce.h"

#include "run/memory/gsched-host-access.h"

/* A slice, and the candidate whose extent has become its bounce buffer. */
typedef struct
{
  const GschedBounceCandidate *candidate;
  GschedExtent slice;
} Bounce;

typedef GSCHED_VECTOR (Bounce) Bounces;

gboolean
gsched_extent_check_image (const GschedExtent *extent, GError **error)
{
  if (extent->size == 0 || extent->size == extent->storage->size)
    return TRUE;
  return gsched_fail (
      error, UNSUPPORTED, "A slice is copied to become an image, which cannot be done for this slice of %s",
      extent->storage->shared_replica != NULL ? "shared memory" : "a buffer that another argument overlaps");
}

static gboolean
conflict (const GschedBounceCandidate *a, const GschedBounceCandidate *b)
{
  if (a->extent->storage != b->extent->storage || (!a->is_written && !b->is_written))
    return FALSE;
  return gsched_ranges_overlap (a->extent->offset, a->extent->size, b->extent->offset, b->extent->size);
}

/* The copy in does not wait for the work's events, before which another process may still write the memory. And the
 * owner reads it as soon as the work ends, so that must include the copy back. */
static gboolean
can_bounce_shared (const GschedBounceCandidate *candidate, gboolean has_join)
{
  const GschedSharedMemory *shared = candidate->extent->storage->shared_replica->resource.shared;

  if (!candidate->is_image || gsched_shared_memory_is_volatile (shared))
    return FALSE;
  return !candidate->is_written || (has_join && candidate->extent->storage->shared_replica->borrowed.is_writable);
}

static gboolean
can_bounce (const GschedBounceCandidate *candidates, guint32 count, guint32 index, gboolean has_join)
{
  const GschedExtent *extent = candidates[index].extent;

  if (extent->storage == NULL || extent->size == extent->storage->size)
    return FALSE;
  if (extent->storage->shared_replica != NULL && !can_bounce_shared (&candidates[index], has_join))
    return FALSE;

  /* Arguments that alias must go on seeing each other's writes. */
  for (guint32 other = 0; other < count; other++)
    if (other != index && conflict (&candidates[index], &candidates[other]))
      return FALSE;
  return TRUE;
}

static gboolean
run_on_bounces (const Bounces *bounces,
                GschedPriority priority,
                GschedAttemptFunc attempt,
                gpointer data,
                GschedJob *join,
                GError **error)
{
  GSCHED_EACH (bounce, bounces)
    {
      g_autoptr (GschedJob) copy =
          gsched_extent_copy (bounce->slice, *bounce->candidate->extent, NULL, priority, error);

      if (copy == NULL)
        return FALSE;
    }

  if (!attempt (data, error))
    return FALSE;

  GSCHED_EACH (bounce, bounces)
    {
      g_autoptr (GschedJob) copy = NULL;

      if (!bounce->candidate->is_written)
        continue;
      copy = gsched_extent_copy_back (*bounce->candidate->extent, bounce->slice, priority, error);
      if (copy == NULL)
        return FALSE;
      if (join != NULL)
        gsched_job_depend_on (join, copy, GSCHED_EDGE_DATA);
    }
  return TRUE;
}

gboolean
gsched_retry_with_bounce_buffers (const GschedBounceCandidate *candidates,
                                  guint32 count,
                                  GschedPriority priority,
                                  GschedAttemptFunc attempt,
                                  gpointer data,
                                  GschedJob *join,
                                  const GError *cause,
                                  GError **error)
{
  gboolean may_help = g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY) ||
                      g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED);
  Bounces bounces = { 0 };
  gboolean succeeded;

  for (guint32 i = 0; may_help && i < count; i++)
    if (can_bounce (candidates, count, i, join != NULL))
      gsched_vector_push (&bounces, (Bounce){ .candidate = &candidates[i], .slice = *candidates[i].extent });
  if (bounces.len == 0)
    return gsched_propagate_copy (error, cause);

  /* Each bounce takes over its candidate's reference, and gives it one to a new storage. */
  GSCHED_EACH (bounce, &bounces)
    {
      GschedExtent slice = bounce->slice;

      *bounce->candidate->extent = gsched_storage_get_extent (
          gsched_storage_new (slice.storage->memory, slice.size, GSCHED_CONTENTS_UNSPECIFIED));
    }

  succeeded = run_on_bounces (&bounces, priority, attempt, data, join, error);

  GSCHED_EACH (bounce, &bounces)
    gsched_storage_unref (bounce->slice.storage);
  gsched_vector_clear (&bounces);
  return succeeded;
}
