/* What a graph says of one of its parameters beyond its default: words for people, and the range of its values.
 *
 * It owns its strings, says nothing when all zeros, and has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

typedef struct
{
  char *label;       /* may be NULL */
  char *description; /* may be NULL */
  gboolean has_minimum;
  gboolean has_maximum;
  GschedNumber minimum; /* both ends belong to the range, which holds for each number of a list */
  GschedNumber maximum;
} GschedParamInfo;

/* An empty table: a parameter's name → its GschedParamInfo. */
GHashTable *gsched_param_infos_new (void);
/* Copies both. */
void gsched_param_infos_set (GHashTable *infos, const char *name, const GschedParamInfo *info);

/* Fails unless the words are UTF-8, and the range has finite ends in the right order. */
gboolean gsched_param_info_validate (const GschedParamInfo *info, GError **error);
/* Fails unless @number is in the range. */
gboolean gsched_param_info_check (const GschedParamInfo *info, GschedNumber number, GError **error);
