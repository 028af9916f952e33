/* A table of constants by key, and a queue of those that nobody holds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-constant-cache.h"

/* Enough for the scales and shifts of a large network's normalisations, and not for a second copy of its weights. */
#define MAX_IDLE_BYTES (4 * GSCHED_MIB)
/* About what the table and GLib keep beside each constant. */
#define BOOKKEEPING_BYTES 256

struct _GschedConstantCache
{
  GschedLock lock;
  GHashTable *constants; /* by key; NULL before the first */
  GQueue idle;           /* the latest first */
  guint64 idle_bytes;
};

struct _GschedCachedConstant
{
  GschedConstantKey key;
  GschedConstantCache *cache;
  GBytes *bytes;
  guint n_holds; /* these two are guarded by the cache's lock */
  GList idle_link;
};

static guint
hash_key (gconstpointer key)
{
  guint hash;

  memcpy (&hash, key, sizeof hash);
  return hash;
}

static gboolean
keys_equal (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (GschedConstantKey)) == 0;
}

static void
constant_free (gpointer data)
{
  GschedCachedConstant *constant = data;

  g_bytes_unref (constant->bytes);
  g_free (constant);
}

static guint64
count_bytes (const GschedCachedConstant *constant)
{
  return g_bytes_get_size (constant->bytes) + BOOKKEEPING_BYTES;
}

GschedConstantCache *
gsched_constant_cache_new (void)
{
  return gsched_refcounted_new (GschedConstantCache);
}

GschedConstantCache *
gsched_constant_cache_ref (GschedConstantCache *cache)
{
  return gsched_refcounted_ref (cache);
}

static void
cache_clear (gpointer data)
{
  GschedConstantCache *cache = data;

  g_clear_pointer (&cache->constants, g_hash_table_unref);
}

void
gsched_constant_cache_unref (GschedConstantCache *cache)
{
  gsched_refcounted_unref (cache, cache_clear);
}

static void
unlink_idle_locked (GschedConstantCache *cache, GschedCachedConstant *constant)
{
  gsched_assert_locked (&cache->lock);

  g_queue_unlink (&cache->idle, &constant->idle_link);
  cache->idle_bytes -= count_bytes (constant);
}

static GschedCachedConstant *
hold_locked (GschedConstantCache *cache, const GschedConstantKey *key)
{
  GschedCachedConstant *constant = NULL;

  gsched_assert_locked (&cache->lock);

  if (cache->constants != NULL)
    constant = g_hash_table_lookup (cache->constants, key);
  if (constant == NULL)
    return NULL;

  if (constant->n_holds == 0)
    unlink_idle_locked (cache, constant);
  constant->n_holds++;
  gsched_constant_cache_ref (cache);
  return constant;
}

GschedCachedConstant *
gsched_constant_cache_find (GschedConstantCache *cache, const GschedConstantKey *key)
{
  GSCHED_LOCKED (&cache->lock);
  return hold_locked (cache, key);
}

GschedCachedConstant *
gsched_constant_cache_add (GschedConstantCache *cache, const GschedConstantKey *key, GBytes *bytes)
{
  GSCHED_LOCKED (&cache->lock);
  GschedCachedConstant *constant = hold_locked (cache, key);

  if (constant != NULL)
    return constant;

  constant = g_new (GschedCachedConstant, 1);
  *constant = (GschedCachedConstant){
    .key = *key,
    .cache = gsched_constant_cache_ref (cache),
    .bytes = g_bytes_ref (bytes),
    .n_holds = 1,
    .idle_link.data = constant,
  };
  if (cache->constants == NULL)
    cache->constants = g_hash_table_new_full (hash_key, keys_equal, NULL, constant_free);
  g_hash_table_insert (cache->constants, &constant->key, constant);
  return constant;
}

GBytes *
gsched_cached_constant_get_bytes (const GschedCachedConstant *constant)
{
  return constant->bytes;
}

static void
make_idle_locked (GschedConstantCache *cache, GschedCachedConstant *constant)
{
  gsched_assert_locked (&cache->lock);

  /* One that is too large to stay pushes no other out. */
  if (count_bytes (constant) > MAX_IDLE_BYTES)
    {
      g_hash_table_remove (cache->constants, &constant->key);
      return;
    }

  g_queue_push_head_link (&cache->idle, &constant->idle_link);
  cache->idle_bytes += count_bytes (constant);
  while (cache->idle_bytes > MAX_IDLE_BYTES)
    {
      GschedCachedConstant *oldest = g_queue_peek_tail (&cache->idle);

      unlink_idle_locked (cache, oldest);
      g_hash_table_remove (cache->constants, &oldest->key);
    }
}

void
gsched_cached_constant_release (GschedCachedConstant *constant)
{
  GschedConstantCache *cache = constant->cache;

  gsched_lock (&cache->lock);
  gsched_assert (constant->n_holds > 0);
  constant->n_holds--;
  if (constant->n_holds == 0)
    make_idle_locked (cache, constant);
  gsched_unlock (&cache->lock);
  gsched_constant_cache_unref (cache);
}
