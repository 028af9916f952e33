/* Allocating small structs, and finding the struct around a member.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>
#include <stddef.h>
#include <string.h>

/* As g_malloc0(), for what every run allocates: glibc's calloc() passes over the thread's cache, and takes a lock. */
static inline gpointer
gsched_alloc0 (gsize size)
{
  return memset (g_malloc (MAX (size, 1)), 0, size);
}

#define gsched_new0(Type, count) ((Type *) gsched_alloc0 (sizeof (Type) * (count)))

/* The @Type whose @member @pointer points to. */
#define GSCHED_CONTAINER_OF(pointer, Type, member) ((Type *) (void *) ((char *) (pointer) -offsetof (Type, member)))
