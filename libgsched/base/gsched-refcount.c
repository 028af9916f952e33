/* Frees a struct when its last reference goes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-refcount.h"

#include "base/gsched-assert.h"

void
gsched_refcounted_unref (gpointer shared, GDestroyNotify clear)
{
  guint count_before = atomic_fetch_sub (gsched_refcounted_count (shared), 1);

  gsched_assert (count_before > 0);
  if (count_before != 1)
    return;

  if (clear != NULL)
    clear (shared);
  g_free ((gpointer) gsched_refcounted_count (shared));
}
