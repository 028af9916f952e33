/* Counts the references to a set of parameter values.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-param-values.h"

GschedParams *
gsched_params_share (GschedParams *params)
{
  /* Other threads may be reading the flag of a set that is shared already. */
  if (!params->is_shared)
    params->is_shared = TRUE;
  return gsched_refcounted_ref (params);
}

static void
params_clear (gpointer data)
{
  GschedParams *params = data;

  g_bytes_unref (params->data);
  g_hash_table_unref (params->numbers);
  g_free (params->is_overridden);
}

void
gsched_params_unref (GschedParams *params)
{
  gsched_refcounted_unref (params, params_clear);
}
