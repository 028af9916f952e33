/* The graph that one filter runs as: its own, between the conversions from the pictures that it is given and to the one
 * that is wanted. Its dimensions are "h" and "w", so one graph serves every size.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-buffer.h"
#include "filter/gsched-picture-layout.h"

#define GSCHED_STAGE_INPUT "input"
#define GSCHED_STAGE_OUTPUT "output"
/* The filter's own names have this before them. */
#define GSCHED_STAGE_PREFIX "filter."
/* The inputs for its further pictures have this before their names. */
#define GSCHED_STAGE_PICTURE_PREFIX "input."

typedef struct
{
  GschedFilterDef *def;
  GschedFilterSettings settings;
  GschedFilterLayout layout;
  GschedBuffer *picture;
  GHashTable *inputs; /* the name of a further input → its GschedBuffer. A picture has the size of the first */
  gboolean is_last;   /* its result is u8 RGBA. Any other keeps its precision for the next filter */
} GschedStageSpec;

/* A text that is equal for two of one def if they give the same graph. */
char *gsched_stage_spec_describe (const GschedStageSpec *spec);
GschedGraph *gsched_stage_graph_new (const GschedStageSpec *spec, GError **error);

const char *gsched_get_side_name (guint side);
gint64 gsched_picture_get_length (GschedBuffer *picture, guint side);
gint64 gsched_picture_get_channels (GschedBuffer *picture);
