/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsched-gst-sizes.h"

/* Whether the result is a whole multiple of the picture. Two sizes with nothing in common stand for all. */
static gboolean
find_factors (GschedFilter *filter, int *across, int *down)
{
  static const int sizes[][2] = { { 640, 480 }, { 1279, 721 } };
  int width, height;

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    {
      if (!gsched_filter_get_output_size (filter, sizes[i][0], sizes[i][1], &width, &height, NULL))
        return FALSE;
      if (i == 0)
        {
          *across = width / sizes[i][0];
          *down = height / sizes[i][1];
        }
      if (width != (gint64) *across * sizes[i][0] || height != (gint64) *down * sizes[i][1])
        return FALSE;
    }
  return TRUE;
}

/* Lets a side be the one that gives it when multiplied by @factor, or else any. With 0 the factor is not known. */
static void
divide_side (GstStructure *structure, const char *side, int factor)
{
  int length;

  if (factor == 1)
    return;
  if (factor > 0 && gst_structure_get_int (structure, side, &length) && length % factor == 0)
    gst_structure_set (structure, side, G_TYPE_INT, length / factor, NULL);
  else
    gst_structure_set (structure, side, GST_TYPE_INT_RANGE, 1, G_MAXINT, NULL);
}

void
gsched_gst_transform_size (GschedFilter *filter, GstPadDirection direction, GstStructure *structure)
{
  int width, height, across = 0, down = 0;
  gboolean is_known = direction == GST_PAD_SINK &&
                      gst_structure_get (structure, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, NULL);

  if (is_known && gsched_filter_get_output_size (filter, width, height, &width, &height, NULL))
    {
      gst_structure_set (structure, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
      return;
    }

  /* Only what downstream asks for is divided. */
  if (!find_factors (filter, &across, &down) || (direction == GST_PAD_SINK && MAX (across, down) > 1))
    across = down = 0;
  divide_side (structure, "width", across);
  divide_side (structure, "height", down);
}
