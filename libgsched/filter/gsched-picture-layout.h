/* Where a filter's tensor has the rows, columns and channels of its picture, and what size comes out for a size that
 * goes in. All here is plain data.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "filter/gsched-filter-def.h"

/* The two axes of a picture, in the order of its shape. */
enum
{
  GSCHED_DOWN,
  GSCHED_ACROSS,
  GSCHED_N_SIDES
};

typedef struct
{
  const GschedTensorDef *tensor;
  guint axes[GSCHED_N_SIDES];
  guint channel_axis; /* GSCHED_NONE if it has none */
  guint channels;
  gint64 fixed[GSCHED_N_SIDES]; /* its length if that is a number, and otherwise 0 */
} GschedPictureLayout;

typedef struct
{
  GschedPictureLayout in;
  GschedPictureLayout out;
} GschedFilterLayout;

gboolean gsched_picture_layout_init (GschedPictureLayout *layout,
                                     const GschedTensorDef *tensor,
                                     gboolean is_model,
                                     GschedModelLayout stated,
                                     GError **error);
gboolean gsched_filter_layout_init (GschedFilterLayout *layout,
                                    const GschedFilterDef *def,
                                    GschedModelLayout stated,
                                    GError **error);

/* The expression for one side of the result, given those of the picture. The graph's own parameters get @prefix. A
 * filter of a fixed size runs in tiles, so its result is in proportion to the picture. */
char *gsched_filter_layout_describe_side (const GschedFilterLayout *layout,
                                          guint side,
                                          const char *const *picture_sides,
                                          const char *prefix);
/* A new table with @numbers, the whole picture's lengths, and the parameters that follow from those, lists aside. */
GHashTable *
gsched_filter_layout_complete_numbers (const GschedFilterLayout *layout, GHashTable *numbers, const gint64 *sides);
/* Changes the lengths of a picture to those of its result. @numbers has the graph's parameters. */
gboolean
gsched_filter_layout_find_size (const GschedFilterLayout *layout, GHashTable *numbers, gint64 *sides, GError **error);
