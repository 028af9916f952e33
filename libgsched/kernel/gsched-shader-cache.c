/* Compiles generated shaders, and keeps the most recently used.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader-cache.h"

/* One takes about 50 KiB, and a large model has about a hundred. */
#define MAX_SHADERS 512

static void
cached_shader_clear (gpointer data)
{
  GschedCachedShader *cached = data;

  g_clear_pointer (&cached->shader, gsched_shader_unref);
  g_free (cached->text);
}

void
gsched_cached_shader_unref (GschedCachedShader *shader)
{
  gsched_refcounted_unref (shader, cached_shader_clear);
}

static GschedCachedShader *
compile (const char *text, const GschedMatrixShape *matrix, GError **error)
{
  g_autoptr (GschedKernelDef) kernel = gsched_kernel_def_new_from_glsl ("operator", text, NULL, NULL, error);
  g_auto (GschedArgSettings) settings = { 0 };
  GschedCachedShader *cached;
  GschedVariant variant;

  if (kernel == NULL)
    return NULL;

  /* Nothing shares the shader yet. Without narrow storage, it reaches an element through its word. */
  kernel->shader->binds_words = TRUE;

  /* A uniform block that is given no tensor takes its members from the parameters. */
  GSCHED_EACH (binding, kernel->bindings)
    if (binding->kind == GSCHED_BINDING_STORAGE_BUFFER)
      gsched_vector_push (&settings.ids, (GschedArgId){ .index = binding->index });
  settings.is_named = settings.ids.len < kernel->bindings->len;
  if (!gsched_variant_init (&variant, kernel, kernel->shader->default_constants, settings.is_named ? &settings : NULL,
                            error))
    return NULL;

  /* The driver will get the matrices in KHR's dialect. */
  if (variant.shader->features & GSCHED_FEATURE_BIT (COOPERATIVE_MATRIX))
    {
      gsched_assert (gsched_matrix_shape_is_valid (matrix));
      variant.shader->features &= ~GSCHED_FEATURE_BIT (COOPERATIVE_MATRIX);
      variant.shader->matrix = *matrix;
      gsched_shader_update_checksum (variant.shader);
    }

  cached = gsched_refcounted_new (GschedCachedShader);
  cached->text = g_steal_pointer (&kernel->source);
  cached->shader = gsched_shader_ref (variant.shader);
  cached->footprint = variant.footprint;
  gsched_variant_clear (&variant);
  return cached;
}

/* After a miss the caller compiles the text, and then calls end_compiling(). */
static GschedCachedShader *
look_up (GschedShaderCache *cache, const char *text)
{
  GSCHED_LOCKED (&cache->lock);
  GList *link;

  while (g_slist_find_custom (cache->compiling, text, (GCompareFunc) g_strcmp0) != NULL)
    pthread_cond_wait (&cache->compiled, &cache->lock);

  link = cache->links != NULL ? g_hash_table_lookup (cache->links, text) : NULL;
  if (link == NULL)
    {
      cache->compiling = g_slist_prepend (cache->compiling, (gpointer) text);
      return NULL;
    }
  g_queue_unlink (&cache->shaders, link);
  g_queue_push_head_link (&cache->shaders, link);
  return gsched_refcounted_ref ((GschedCachedShader *) link->data);
}

/* @shader is NULL after a failure. */
static void
end_compiling (GschedShaderCache *cache, const char *text, GschedCachedShader *shader)
{
  GSCHED_LOCKED (&cache->lock);

  cache->compiling = g_slist_remove (cache->compiling, text);
  pthread_cond_broadcast (&cache->compiled);
  if (shader == NULL)
    return;

  if (cache->links == NULL)
    cache->links = g_hash_table_new (g_str_hash, g_str_equal);

  g_queue_push_head (&cache->shaders, gsched_refcounted_ref (shader));
  g_hash_table_insert (cache->links, shader->text, cache->shaders.head);
  if (cache->shaders.length > MAX_SHADERS)
    {
      GschedCachedShader *oldest = g_queue_pop_tail (&cache->shaders);

      g_hash_table_remove (cache->links, oldest->text);
      gsched_cached_shader_unref (oldest);
    }
}

GschedCachedShader *
gsched_shader_cache_get (GschedShaderCache *cache, const char *text, const GschedMatrixShape *matrix, GError **error)
{
  GschedCachedShader *shader = look_up (cache, text);

  if (shader != NULL)
    return shader;
  shader = compile (text, matrix, error);
  end_compiling (cache, text, shader);
  return shader;
}

void
gsched_shader_cache_clear (GschedShaderCache *cache)
{
  GSCHED_LOCKED (&cache->lock);

  g_clear_pointer (&cache->links, g_hash_table_unref);
  g_queue_clear_full (&cache->shaders, (GDestroyNotify) gsched_cached_shader_unref);
}
