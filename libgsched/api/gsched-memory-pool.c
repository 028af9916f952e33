/* A memory pool: the budget and the statistics of an allocator.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-memory-pool-private.h"

#include "gsched-enum-types.h"
#include "run/memory/gsched-storage-cache.h"

/**
 * GschedMemoryPool:
 *
 * Memory of one kind on one device.
 *
 * A pool hands out parts of large blocks, and takes them back after their last use. When a GPU's pool
 * reaches its budget, it drops copies that exist elsewhere too, and then moves the least recently
 * used buffers to the host. The statistics change on other threads, and are not notified.
 */
struct _GschedMemoryPool
{
  GObject parent_instance;
  GschedEngine *engine; /* NULL if g_object_new() made the pool */
  GschedPool *pool;     /* NULL for that of the files */
};

enum
{
  PROP_KIND = 1,
  PROP_BUDGET,
  PROP_USED,
  PROP_RESERVED,
  PROP_PEAK
};

G_DEFINE_FINAL_TYPE (GschedMemoryPool, gsched_memory_pool, G_TYPE_OBJECT)

static GschedMemoryUsage
get_usage (GschedMemoryPool *self)
{
  if (self->engine == NULL)
    return (GschedMemoryUsage){ 0 };
  if (self->pool == NULL)
    return (GschedMemoryUsage){
      .budget = GSCHED_UNLIMITED,
      .used = self->engine->memory->file_bytes,
      .reserved = self->engine->memory->file_bytes,
      .peak = self->engine->memory->peak_file_bytes,
    };
  return gsched_pool_get_usage (self->pool);
}

static void
gsched_memory_pool_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_MEMORY_POOL (object)->engine, gsched_engine_unref);
  G_OBJECT_CLASS (gsched_memory_pool_parent_class)->finalize (object);
}

static void
gsched_memory_pool_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedMemoryPool *self = GSCHED_MEMORY_POOL (object);

  switch (id)
    {
    case PROP_KIND:
      g_value_set_enum (value, gsched_memory_pool_get_kind (self));
      break;
    case PROP_BUDGET:
      g_value_set_uint64 (value, gsched_memory_pool_get_budget (self));
      break;
    case PROP_USED:
      g_value_set_uint64 (value, get_usage (self).used);
      break;
    case PROP_RESERVED:
      g_value_set_uint64 (value, get_usage (self).reserved);
      break;
    case PROP_PEAK:
      g_value_set_uint64 (value, get_usage (self).peak);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_memory_pool_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  if (id == PROP_BUDGET)
    gsched_memory_pool_set_budget (GSCHED_MEMORY_POOL (object), g_value_get_uint64 (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_memory_pool_class_init (GschedMemoryPoolClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags readable = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_memory_pool_finalize;
  object_class->get_property = gsched_memory_pool_get_property;
  object_class->set_property = gsched_memory_pool_set_property;

  /**
   * GschedMemoryPool:kind:
   *
   * What the pool holds.
   */
  g_object_class_install_property (
      object_class, PROP_KIND,
      g_param_spec_enum ("kind", NULL, NULL, GSCHED_TYPE_MEMORY_KIND, GSCHED_MEMORY_KIND_HOST, readable));

  /**
   * GschedMemoryPool:budget:
   *
   * The most bytes that may be in use at once. It binds the work that is submitted, and the plans that are
   * compiled, from then on. Work that was accepted keeps the budget that it was accepted under.
   * The file pool's is %GSCHED_NO_LIMIT.
   */
  g_object_class_install_property (object_class, PROP_BUDGET,
                                   g_param_spec_uint64 ("budget", NULL, NULL, 0, G_MAXUINT64, 0,
                                                        readable | G_PARAM_WRITABLE | G_PARAM_EXPLICIT_NOTIFY));

  /**
   * GschedMemoryPool:used:
   *
   * The bytes that buffers and unfinished work hold.
   */
  g_object_class_install_property (object_class, PROP_USED,
                                   g_param_spec_uint64 ("used", NULL, NULL, 0, G_MAXUINT64, 0, readable));

  /**
   * GschedMemoryPool:reserved:
   *
   * The bytes that the pool has from the driver.
   */
  g_object_class_install_property (object_class, PROP_RESERVED,
                                   g_param_spec_uint64 ("reserved", NULL, NULL, 0, G_MAXUINT64, 0, readable));

  /**
   * GschedMemoryPool:peak:
   *
   * The most bytes that were ever in use.
   */
  g_object_class_install_property (object_class, PROP_PEAK,
                                   g_param_spec_uint64 ("peak", NULL, NULL, 0, G_MAXUINT64, 0, readable));
}

static void
gsched_memory_pool_init (GschedMemoryPool *self)
{
}

GschedMemoryPool *
gsched_memory_pool_new (GschedEngine *engine, GschedPool *pool)
{
  GschedMemoryPool *self = g_object_new (GSCHED_TYPE_MEMORY_POOL, NULL);

  self->engine = gsched_engine_ref (engine);
  self->pool = pool;
  return self;
}

/**
 * gsched_memory_pool_get_kind:
 * @self: a pool
 *
 * Gets [property@Gsched.MemoryPool:kind].
 *
 * Returns: the kind
 */
GschedMemoryKind
gsched_memory_pool_get_kind (GschedMemoryPool *self)
{
  g_return_val_if_fail (GSCHED_IS_MEMORY_POOL (self), GSCHED_MEMORY_KIND_HOST);

  return self->pool != NULL ? self->pool->kind : GSCHED_MEMORY_KIND_FILE;
}

/**
 * gsched_memory_pool_get_budget:
 * @self: a pool
 *
 * Gets [property@Gsched.MemoryPool:budget].
 *
 * Returns: the bytes
 */
guint64
gsched_memory_pool_get_budget (GschedMemoryPool *self)
{
  g_return_val_if_fail (GSCHED_IS_MEMORY_POOL (self), 0);

  return MIN (get_usage (self).budget, GSCHED_NO_LIMIT);
}

/**
 * gsched_memory_pool_set_budget:
 * @self: a pool
 * @budget: the bytes
 *
 * Sets [property@Gsched.MemoryPool:budget]. What is in use stays until the pool next needs room.
 */
void
gsched_memory_pool_set_budget (GschedMemoryPool *self, guint64 budget)
{
  GschedPool *pool;

  g_return_if_fail (GSCHED_IS_MEMORY_POOL (self));

  pool = self->pool;
  if (pool == NULL || pool->budget == budget || !gsched_engine_check_process (self->engine, NULL))
    return;

  gsched_pool_set_budget (pool, budget);
  gsched_memory_manager_forget_model (self->engine->memory);
  g_object_notify (G_OBJECT (self), "budget");
}

/**
 * gsched_memory_pool_get_used:
 * @self: a pool
 *
 * Gets [property@Gsched.MemoryPool:used].
 *
 * Returns: the bytes
 */
guint64
gsched_memory_pool_get_used (GschedMemoryPool *self)
{
  g_return_val_if_fail (GSCHED_IS_MEMORY_POOL (self), 0);

  return get_usage (self).used;
}

/**
 * gsched_memory_pool_get_reserved:
 * @self: a pool
 *
 * Gets [property@Gsched.MemoryPool:reserved].
 *
 * Returns: the bytes
 */
guint64
gsched_memory_pool_get_reserved (GschedMemoryPool *self)
{
  g_return_val_if_fail (GSCHED_IS_MEMORY_POOL (self), 0);

  return get_usage (self).reserved;
}

/**
 * gsched_memory_pool_get_peak:
 * @self: a pool
 *
 * Gets [property@Gsched.MemoryPool:peak].
 *
 * Returns: the bytes
 */
guint64
gsched_memory_pool_get_peak (GschedMemoryPool *self)
{
  g_return_val_if_fail (GSCHED_IS_MEMORY_POOL (self), 0);

  return get_usage (self).peak;
}

/**
 * gsched_memory_pool_trim:
 * @self: a pool
 *
 * Drops the values that incremental plans keep in it, and gives the blocks that hold nothing back to the driver.
 */
void
gsched_memory_pool_trim (GschedMemoryPool *self)
{
  g_return_if_fail (GSCHED_IS_MEMORY_POOL (self));

  if (self->pool != NULL)
    {
      gsched_storage_cache_trim (self->pool->memory, self->pool);
      gsched_pool_trim (self->pool);
    }
}
