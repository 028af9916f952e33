/* Reference counts for plain structs. Any thread may take or drop a reference.
 *
 *   GschedShader *shader = gsched_refcounted_new (GschedShader);
 *   ...
 *   gsched_refcounted_unref (shader, shader_clear);
 *
 * The count lies just before the struct. GLib's g_atomic_rc_box works the same way, but ThreadSanitizer cannot see its
 * count, and would report each last unref as a race.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <stdatomic.h>

#include "base/gsched-alloc.h"

/* The bytes before the struct: enough that it is aligned as malloc() would align it. */
#define GSCHED_REFCOUNTED_HEADER 16

static inline atomic_uint *
gsched_refcounted_count (gconstpointer shared)
{
  return (atomic_uint *) (void *) ((char *) shared - GSCHED_REFCOUNTED_HEADER);
}

static inline gpointer
gsched_refcounted_alloc (gsize size)
{
  char *shared = (char *) gsched_alloc0 (GSCHED_REFCOUNTED_HEADER + size) + GSCHED_REFCOUNTED_HEADER;

  atomic_init (gsched_refcounted_count (shared), 1);
  return shared;
}

/* All zeros, with one reference. */
#define gsched_refcounted_new(Type) ((Type *) gsched_refcounted_alloc (sizeof (Type)))

static inline gpointer
gsched_refcounted_ref (gconstpointer shared)
{
  atomic_fetch_add_explicit (gsched_refcounted_count (shared), 1, memory_order_relaxed);
  return (gpointer) shared;
}

/* The last reference calls @clear, unless that is NULL, and then frees the struct. */
void gsched_refcounted_unref (gpointer shared, GDestroyNotify clear);
