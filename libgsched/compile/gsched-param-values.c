/* The life of the values of a plan's parameters.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-param-values.h"

GschedParams *
gsched_params_ref (GschedParams *tuning)
{
  return gsched_shared_ref (tuning);
}

static void
tuning_clear (gpointer data)
{
  GschedParams *tuning = data;

  g_bytes_unref (tuning->data);
  g_hash_table_unref (tuning->numbers);
  g_free (tuning->is_overridden);
}

void
gsched_params_unref (GschedParams *tuning)
{
  gsched_shared_unref (tuning, tuning_clear);
}
