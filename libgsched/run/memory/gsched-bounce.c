/* Runs work on copies of slices. The copies are ordered with other work by the slices' bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-bounce.h"

#include "run/memory/gsched-host-access.h"

/* Wrapped memory is left out: its owner reads it as soon as the work ends. */
static gboolean
is_replaceable (const GschedBounceCandidate *claims, guint32 count, guint32 index)
{
  const GschedExtent *mine = claims[index].extent;

  if (mine->storage == NULL || mine->size == mine->storage->size || mine->storage->anchor != NULL)
    return FALSE;

  for (guint32 other = 0; other < count; other++)
    {
      const GschedExtent *theirs = claims[other].extent;

      if (other != index && theirs->storage == mine->storage &&
          (claims[index].is_written || claims[other].is_written) &&
          gsched_ranges_overlap (mine->offset, mine->size, theirs->offset, theirs->size))
        return FALSE;
    }
  return TRUE;
}

static gboolean
copy (GschedExtent from, GschedExtent to, GschedPriority priority, GschedJob *join, GError **error)
{
  g_autoptr (GschedJob) job = gsched_extent_copy (from, to, NULL, priority, error);

  if (job != NULL && join != NULL)
    gsched_job_depend_on (join, job, GSCHED_EDGE_DATA);

  return job != NULL;
}

gboolean
gsched_retry_with_bounce_buffers (const GschedBounceCandidate *claims,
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
  g_autofree GschedExtent *originals = g_new0 (GschedExtent, count + 1);
  gboolean has_any = FALSE, succeeded = TRUE;

  for (guint32 i = 0; may_help && i < count; i++)
    if (is_replaceable (claims, count, i))
      {
        originals[i] = *claims[i].extent;
        has_any = TRUE;
      }
  if (!has_any)
    return gsched_propagate_copy (error, cause);

  for (guint32 i = 0; i < count; i++)
    {
      if (originals[i].storage == NULL)
        continue;
      *claims[i].extent = (GschedExtent){ gsched_storage_new (originals[i].storage->engine, originals[i].size,
                                                              GSCHED_CONTENTS_UNSPECIFIED),
                                          0, originals[i].size };
      succeeded = succeeded && copy (originals[i], *claims[i].extent, priority, NULL, error);
    }

  succeeded = succeeded && attempt (data, error);
  for (guint32 i = 0; i < count; i++)
    {
      if (originals[i].storage == NULL)
        continue;
      succeeded = succeeded && (!claims[i].is_written || copy (*claims[i].extent, originals[i], priority, join, error));
      gsched_storage_unref (originals[i].storage);
    }
  return succeeded;
}
