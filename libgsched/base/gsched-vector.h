/* Growing arrays whose elements keep their type, which a GArray's do not, and arrays of indices.
 *
 *   GSCHED_VECTOR (double) costs = { 0 };
 *
 *   gsched_vector_push (&costs, 1.5);
 *   GSCHED_EACH (cost, &costs)
 *     total += *cost;
 *   gsched_vector_clear (&costs);
 *
 * A vector owns its array, but not what the elements point to. It has no lock. The macros take a pointer to it, and
 * evaluate that more than once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* An index that refers to nothing. */
#define GSCHED_NONE G_MAXUINT32

/* All zeros is an empty vector. */
#define GSCHED_VECTOR(Type)                                                                                            \
  struct                                                                                                               \
  {                                                                                                                    \
    Type *data;                                                                                                        \
    guint32 len;                                                                                                       \
    guint32 capacity;                                                                                                  \
  }

typedef GSCHED_VECTOR (guint32) GschedIndices;

/* Returns @data with room for one element more than @len. */
static inline gpointer
gsched_vector_grow (gpointer data, guint32 len, guint32 *capacity, gsize element_size)
{
  if (G_LIKELY (len < *capacity))
    return data;
  *capacity = MAX (4, len + len / 2 + 1);
  return g_realloc_n (data, *capacity, element_size);
}

/* Appends one element. Pointers to earlier elements become invalid. */
#define gsched_vector_push(vector, ...)                                                                                \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    (vector)->data = gsched_vector_grow ((vector)->data, (vector)->len, &(vector)->capacity,                           \
                                         sizeof (__typeof__ (*(vector)->data)));                                       \
    (vector)->data[(vector)->len] = (__VA_ARGS__);                                                                     \
    (vector)->len++;                                                                                                   \
  }                                                                                                                    \
  G_STMT_END

/* Frees the array, and leaves an empty vector. */
#define gsched_vector_clear(vector)                                                                                    \
  (g_free ((vector)->data), (vector)->data = NULL, (vector)->len = (vector)->capacity = 0)
/* A pointer to the last element of a vector that is not empty. */
#define gsched_vector_last(vector) (&(vector)->data[(vector)->len - 1])

/* Loops over pointers to the elements of a vector that does not grow meanwhile. */
#define GSCHED_EACH(item, vector)                                                                                      \
  for (__typeof__ (&*(vector)->data) (item) = (vector)->data;                                                          \
       (item) != NULL && (item) < (vector)->data + (vector)->len; (item)++)

/* The first @index from @first up to @past for which @is_before is false, or @past. That expression must hold for the
 * start of the range and nowhere else. It is a binary search, which takes logarithmic time:
 *
 *   guint32 n_cheaper = GSCHED_BISECT (i, 0, costs.len, costs.data[i] < limit);
 */
#define GSCHED_BISECT(index, first, past, is_before)                                                                   \
  ({                                                                                                                   \
    guint32 low_ = (first);                                                                                            \
    guint32 high_ = (past);                                                                                            \
                                                                                                                       \
    while (low_ < high_)                                                                                               \
      {                                                                                                                \
        guint32 (index) = low_ + (high_ - low_) / 2;                                                                   \
                                                                                                                       \
        if (is_before)                                                                                                 \
          low_ = (index) + 1;                                                                                          \
        else                                                                                                           \
          high_ = (index);                                                                                             \
      }                                                                                                                \
    low_;                                                                                                              \
  })

/* Sorts @indices by @keys[index], lowest first, keeping the order of equals. */
void gsched_sort_indices (guint32 *indices, guint32 count, const double *keys);

/* A new array of @count indices and a spare one, each set to @value. So it is never NULL. */
guint32 *gsched_indices_new (gsize count, guint32 value);
