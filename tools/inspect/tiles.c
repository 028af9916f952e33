/* The options --tile, --overlap and --tile-step, and the line that tells of the tiles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

/* @item is NAME or NAME=N. */
static gboolean
set_tile (GschedPlanOptions *options, const char *item, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (item, "=", 2);
  gboolean has_name = parts[0] != NULL && parts[0][0] != '\0';
  gint64 length = 0;

  if (!has_name || (parts[1] != NULL && !g_ascii_string_to_signed (parts[1], 10, 1, G_MAXINT64, &length, NULL)))
    return usage_error (error, "--tile takes dimensions, as in h,w or h=512,w=512, and “%s” was given", item);
  return gsched_plan_options_set_tile (options, parts[0], length, error);
}

gboolean
set_tiles (GschedPlanOptions *options, const Arguments *arguments, GError **error)
{
  g_auto (GStrv) items = g_strsplit (arguments->tiles != NULL ? arguments->tiles : "", ",", -1);
  gboolean wants_tiles = arguments->tiles != NULL || arguments->overlap != 0 || arguments->tile_step != 1;

  if (arguments->overlap < 0)
    return usage_error (error, "--overlap needs a number from 0 up");
  if (arguments->tile_step < 1)
    return usage_error (error, "--tile-step needs a number from 1 up");
  if (wants_tiles && items[0] == NULL)
    return usage_error (error, "Tiles need the dimensions to cut, as in --tile h,w");

  for (char **item = items; *item != NULL; item++)
    if (!set_tile (options, *item, error))
      return FALSE;
  gsched_plan_options_set_tile_overlap (options, arguments->overlap);
  gsched_plan_options_set_tile_step (options, arguments->tile_step);
  return TRUE;
}

void
print_tiles (GschedPlan *plan, const Arguments *arguments)
{
  g_autoptr (GString) lengths = g_string_new (NULL);
  g_auto (GStrv) items = NULL;

  if (arguments->tiles == NULL)
    return;

  items = g_strsplit (arguments->tiles, ",", -1);
  for (char **item = items; *item != NULL; item++)
    {
      g_autofree char *name = g_strndup (*item, strcspn (*item, "="));

      g_string_append_printf (lengths, "%s%s = %" G_GINT64_FORMAT, item != items ? ", " : "", name,
                              gsched_plan_get_tile_length_with_overlap (plan, name, NULL));
    }
  print_line ("Tiles           %u, each with %s", gsched_plan_get_n_tiles (plan), lengths->str);
}
