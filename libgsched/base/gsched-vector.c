/* Makes and sorts arrays of indices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-vector.h"

#include "base/gsched-arithmetic.h"

static int
compare_keys (gconstpointer a, gconstpointer b, gpointer data)
{
  const double *keys = data;

  return GSCHED_COMPARE (keys[*(const guint32 *) a], keys[*(const guint32 *) b]);
}

void
gsched_sort_indices (guint32 *indices, guint32 count, const double *keys)
{
  g_qsort_with_data (indices, (int) count, sizeof *indices, compare_keys, (gpointer) keys);
}

guint32 *
gsched_indices_new (gsize count, guint32 value)
{
  guint32 *indices = g_new (guint32, count + 1);

  for (gsize i = 0; i <= count; i++)
    indices[i] = value;
  return indices;
}
