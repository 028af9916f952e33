/* Runs one filter on pictures, and keeps its plan for as long as that serves.
 *
 * A stage belongs to one renderer, and has no lock. Its functions may compile, and so block.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-run.h"
#include "filter/gsched-stage-graph.h"

typedef enum
{
  GSCHED_RENDER_PREVIEW, /* the picture stays and the parameters change, so the plan is incremental */
  GSCHED_RENDER_STREAM,  /* each picture is new */
  GSCHED_RENDER_EXPORT,  /* it runs once, in tiles where it can */
} GschedRenderKind;

/* All zeros is a stage that has run nothing. */
typedef struct
{
  GschedFilterDef *def;
  char *graph_key;
  GschedGraph *graph;
  char *plan_key;
  GschedPlan *plan;
  gboolean is_tiled;
  GHashTable *compiled_numbers; /* the parameters' values that the plan was compiled with */
} GschedStage;

typedef struct
{
  GschedStageSpec spec;
  GschedRenderKind kind;
  GHashTable *numbers;  /* the name of a parameter that follows no other → its GschedNumber */
  GschedBuffer *target; /* may be NULL */
  GCancellable *cancellable;
} GschedStageWork;

/* The run's output is GSCHED_STAGE_OUTPUT. */
GschedRun *gsched_stage_submit (GschedStage *stage, const GschedStageWork *work, GError **error);
void gsched_stage_clear (GschedStage *stage);

gboolean gsched_numbers_are_equal (GHashTable *a, GHashTable *b);
