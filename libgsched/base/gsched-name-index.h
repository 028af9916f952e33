/* Finds an element of a vector by its name, in a time that does not grow with the vector.
 *
 * The elements are structs that start with a `char *name`, and no name is there twice. A short vector is searched from
 * its start, so it allocates nothing. The vector's owner keeps the index beside it, and guards both.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* All zeros is the index of an empty vector. */
typedef struct
{
  GHashTable *positions; /* name → position + 1; NULL while the vector is short. It borrows the names */
} GschedNameIndex;

/* The elements of a vector, as the three arguments that these functions take. */
#define GSCHED_ELEMENTS(vector) (vector)->data, (vector)->len, sizeof *(vector)->data

/* The position of the element called @name, or GSCHED_NONE. */
guint32
gsched_name_index_find (const GschedNameIndex *index, gconstpointer data, guint32 len, gsize size, const char *name);
/* To be called after each element is appended. */
void gsched_name_index_add_last (GschedNameIndex *index, gconstpointer data, guint32 len, gsize size);
/* To be called before the last element, which is called @name, is removed. */
void gsched_name_index_remove_last (GschedNameIndex *index, const char *name);
void gsched_name_index_clear (GschedNameIndex *index);
