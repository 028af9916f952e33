/* The constants that compiling has computed from those of a graph, so that its plans share them: they are computed
 * once, and lie once on each device. One stays while it is held, and afterwards among a few that were held last.
 *
 * A graph and its copies share one cache. It has a lock, so any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct _GschedConstantCache GschedConstantCache;
/* A hold on one constant. It keeps its cache alive. */
typedef struct _GschedCachedConstant GschedCachedConstant;

/* A SHA-256 of how a constant is made. It may name one of the graph's by the address of its GBytes: a graph that takes
 * a constant back gets a new cache, and a copy is never given one. */
typedef struct
{
  guint8 bytes[32];
} GschedConstantKey;

GschedConstantCache *gsched_constant_cache_new (void);
GschedConstantCache *gsched_constant_cache_ref (GschedConstantCache *cache);
void gsched_constant_cache_unref (GschedConstantCache *cache);

/* A new hold, or NULL. */
GschedCachedConstant *gsched_constant_cache_find (GschedConstantCache *cache, const GschedConstantKey *key);
/* A new hold on @bytes, or on their equal if another thread was first. */
GschedCachedConstant *
gsched_constant_cache_add (GschedConstantCache *cache, const GschedConstantKey *key, GBytes *bytes);

GBytes *gsched_cached_constant_get_bytes (const GschedCachedConstant *constant);
void gsched_cached_constant_release (GschedCachedConstant *constant);
