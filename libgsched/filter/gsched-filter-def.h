/* What a filter runs: a graph with a picture in and a picture out. It is the plain struct behind a GschedFilter, which
 * gets a new one with each reload.
 *
 * It never changes, and counts references, so a render on any thread may hold it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph-private.h"

/* Parameters of the graph that the filter sets or reads, and people do not. */
#define GSCHED_PARAM_PREVIEW_SCALE "preview_scale"
#define GSCHED_PLACE_PARAMS "h_origin", "h_total", "w_origin", "w_total"
#define GSCHED_PARAM_TILE_OVERLAP "tile_overlap"

typedef struct
{
  GschedGraph *graph;
  const GschedTensorDef *picture; /* the first input that is a picture */
  const GschedTensorDef *result;
  gboolean is_model; /* its pictures may have a batch, channels first, and any range of values */
  GPtrArray *files;  /* the GFiles that it was read from */
} GschedFilterDef;

/* The properties that say how to run one. */
typedef struct
{
  int overlap; /* -1 leaves it to the graph */
  GschedPrecision precision;
  GschedModelLayout layout;
  gboolean is_bgr;
  double minimum;
  double maximum;
} GschedFilterSettings;

#define GSCHED_DEFAULT_FILTER_SETTINGS ((GschedFilterSettings){ .overlap = -1, .maximum = 1 })

GschedFilterDef *gsched_filter_def_load (GFile *file, GCancellable *cancellable, GError **error);
/* Copies the graph. */
GschedFilterDef *gsched_filter_def_new_from_graph (GschedGraph *graph, GError **error);
GschedFilterDef *gsched_filter_def_new_identity (void);
/* For pictures of that type and so many channels. */
GschedFilterDef *gsched_filter_def_new_resize (const char *dtype, gint64 channels, gint64 width, gint64 height);

GschedFilterDef *gsched_filter_def_ref (GschedFilterDef *def);
void gsched_filter_def_unref (GschedFilterDef *def);

/* Whether the graph has that parameter, with a float as its default. */
gboolean gsched_graph_def_has_float_param (const GschedGraphDef *graph, const char *name);

/* Whether a tensor is one of the inputs beyond the picture. */
gboolean gsched_filter_def_is_further_input (const GschedFilterDef *def, const GschedTensorDef *tensor);
/* Whether such an input is a picture of the same size. */
gboolean gsched_filter_def_is_further_picture (const GschedFilterDef *def, const GschedTensorDef *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedFilterDef, gsched_filter_def_unref)
