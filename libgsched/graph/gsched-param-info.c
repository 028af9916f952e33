/* Keeps the descriptions of parameters, and checks values against their ranges.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-param-info.h"

#include <math.h>

#include "base/gsched-number-math.h"

static void
info_free (gpointer data)
{
  GschedParamInfo *info = data;

  g_free (info->label);
  g_free (info->description);
  g_free (info);
}

GHashTable *
gsched_param_infos_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, info_free);
}

void
gsched_param_infos_set (GHashTable *infos, const char *name, const GschedParamInfo *info)
{
  GschedParamInfo *copy = g_memdup2 (info, sizeof *info);

  copy->label = g_strdup (info->label);
  copy->description = g_strdup (info->description);
  g_hash_table_insert (infos, g_strdup (name), copy);
}

gboolean
gsched_param_info_validate (const GschedParamInfo *info, GError **error)
{
  if (info->label != NULL && !g_utf8_validate (info->label, -1, NULL))
    return gsched_fail (error, INVALID, "Its label must be UTF-8");
  if (info->description != NULL && !g_utf8_validate (info->description, -1, NULL))
    return gsched_fail (error, INVALID, "Its description must be UTF-8");
  if (info->has_minimum && !isfinite (gsched_number_to_double (info->minimum)))
    return gsched_fail (error, INVALID, "Its minimum must be finite");
  if (info->has_maximum && !isfinite (gsched_number_to_double (info->maximum)))
    return gsched_fail (error, INVALID, "Its maximum must be finite");
  if (info->has_minimum && info->has_maximum && gsched_number_is_less (info->maximum, info->minimum))
    return gsched_fail (error, INVALID, "Its minimum is above its maximum");
  return TRUE;
}

/* A caller whose type is float cannot come nearer to a maximum of 0.1 than 0.1f, which is a little above it. */
static gboolean
is_rounded_end (GschedNumber number, GschedNumber end)
{
  if (number.kind != GSCHED_NUMBER_FLOAT || !isfinite (number.f))
    return FALSE;
  return number.f == (double) (float) gsched_number_to_double (end);
}

static gboolean
fail_beyond (GschedNumber number, GschedNumber end, GError **error)
{
  g_autofree char *given = gsched_number_to_string (number);
  g_autofree char *limit = gsched_number_to_string (end);

  if (gsched_number_is_less (number, end))
    return gsched_fail (error, INVALID, "%s is below its minimum, %s", given, limit);
  return gsched_fail (error, INVALID, "%s is above its maximum, %s", given, limit);
}

gboolean
gsched_param_info_check (const GschedParamInfo *info, GschedNumber number, GError **error)
{
  if ((info->has_minimum || info->has_maximum) && isnan (gsched_number_to_double (number)))
    return gsched_fail (error, INVALID, "NaN is outside its range");
  if (info->has_minimum && gsched_number_is_less (number, info->minimum) && !is_rounded_end (number, info->minimum))
    return fail_beyond (number, info->minimum, error);
  if (info->has_maximum && gsched_number_is_less (info->maximum, number) && !is_rounded_end (number, info->maximum))
    return fail_beyond (number, info->maximum, error);
  return TRUE;
}
