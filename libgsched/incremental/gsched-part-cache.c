/* Finds the part for a selection, or makes it and drops the least recently used.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-part-cache.h"

/* One for each slider of a large dialog. An idle part holds no device memory but its recordings. */
#define MAX_PARTS 32

static GschedPart *
take_part (GschedPartCache *cache, const GschedSelection *selection)
{
  g_autoptr (GBytes) key = g_bytes_new_static (selection->runs, selection->size);

  for (GList *link = cache->parts.head; link != NULL; link = link->next)
    {
      GschedPart *part = link->data;

      if (!g_bytes_equal (part->selection, key))
        continue;
      g_queue_delete_link (&cache->parts, link);
      return part;
    }
  return NULL;
}

const GschedPart *
gsched_part_cache_get (
    GschedPartCache *cache, const GschedDataflow *flow, const GschedSelection *selection, GBytes *data, GError **error)
{
  GschedPart *part = take_part (cache, selection);

  if (part == NULL)
    part = gsched_part_new (flow, selection, data, error);
  if (part == NULL)
    return NULL;

  g_queue_push_head (&cache->parts, part);
  if (cache->parts.length > MAX_PARTS)
    gsched_part_free (g_queue_pop_tail (&cache->parts));
  return part;
}

void
gsched_part_cache_clear (GschedPartCache *cache)
{
  g_queue_clear_full (&cache->parts, (GDestroyNotify) gsched_part_free);
}
