/* Adds standard operators to a graph, to convert pictures. A picture here is a tensor [h, w, channels].
 *
 * The channels are grey, grey and alpha, RGB, or RGBA. An integer's values span its range, and a float's go from 0
 * to 1.
 *
 * After a failure the builder keeps the error, and all functions give NULL. So a caller checks once, at the end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"

typedef struct
{
  GschedGraph *graph;
  GError *error;
} GschedPictureBuilder;

/* @b may be NULL. The attributes have a semicolon between them. */
G_GNUC_PRINTF (5, 6)
GschedTensor *gsched_picture_apply (
    GschedPictureBuilder *builder, const char *op, GschedTensor *a, GschedTensor *b, const char *attributes, ...);

/* Gives @picture itself if it has that type and those channels. */
GschedTensor *
gsched_picture_convert (GschedPictureBuilder *builder, GschedTensor *picture, const char *dtype, guint channels);

/* These take f32. */
GschedTensor *gsched_picture_scale (GschedPictureBuilder *builder, GschedTensor *picture, double factor, double offset);
GschedTensor *gsched_picture_get_alpha (GschedPictureBuilder *builder, GschedTensor *rgba);
/* From RGB to BGR, or back. */
GschedTensor *gsched_picture_swap_colours (GschedPictureBuilder *builder, GschedTensor *picture);

gboolean gsched_is_picture_dtype (const char *name);
