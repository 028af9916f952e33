/* Remembers the shaders that the library has generated, by their text, so that a kernel at a new size compiles nothing.
 *
 * The engine owns one cache. Its lock guards its other fields, and is not held while compiling, so any thread may call
 * these functions. One that misses a shader which another is compiling waits for that.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-lock.h"
#include "kernel/gsched-variant.h"

/* It counts references, and never changes. */
typedef struct
{
  char *text;
  GschedShader *shader; /* as a variant has it: the storage buffers are its arguments, and all else is parameters */
  GschedFootprint footprint;
} GschedCachedShader;

/* All zeros is an empty cache. */
typedef struct
{
  GschedLock lock;
  GQueue shaders;    /* the most recently used first */
  GHashTable *links; /* a text → its link in @shaders */
  GSList *compiling; /* borrowed texts */
  GschedCond compiled;
} GschedShaderCache;

/* Returns a reference. Specialization constants keep their defaults. If @text uses matrices, it was written for
 * @matrix. */
GschedCachedShader *
gsched_shader_cache_get (GschedShaderCache *cache, const char *text, const GschedMatrixShape *matrix, GError **error);
void gsched_shader_cache_clear (GschedShaderCache *cache);

void gsched_cached_shader_unref (GschedCachedShader *shader);
