/* The parts that a plan has used lately, so that the runs of one slider share a schedule and its recordings.
 *
 * The lock of the incremental plan guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-part-builder.h"

/* All zeros is an empty cache. */
typedef struct
{
  GQueue parts; /* the most recently used first */
} GschedPartCache;

/* As gsched_part_new(), but the cache owns the part. That lasts until the next call. */
const GschedPart *gsched_part_cache_get (
    GschedPartCache *cache, const GschedDataflow *flow, const GschedSelection *selection, GBytes *data, GError **error);
void gsched_part_cache_clear (GschedPartCache *cache);
