/* The history of an incremental plan is what its earlier runs have left. A decision is what one more run is to do,
 * given that. It lasts for one submission, and borrows the request.
 *
 * The lock of the incremental plan guards both.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-keep-policy.h"
#include "incremental/gsched-part-builder.h"
#include "incremental/gsched-record.h"

typedef struct
{
  const GschedDataflow *flow;
  GschedKeepPolicy policy;
  GschedRecords *values;             /* by value */
  GschedRecords *outputs;            /* by port */
  GschedProvenance *last_provenance; /* NULL before the first run */
} GschedHistory;

/* What differs between an earlier run and the one that is being submitted. */
typedef struct
{
  GschedProvenance *provenance;
  GschedReach reach;
} GschedDifference;

typedef struct
{
  GschedHistory *history;
  const GschedDataflow *flow;
  const GschedRunRequest *request;
  GschedProvenance *provenance;
  GSCHED_VECTOR (GschedDifference) differences;
  guint8 *is_wanted;   /* by value */
  GschedKeepRoom room; /* that the wanted values leave */
  GschedSelection selection;
} GschedDecision;

void gsched_history_init (GschedHistory *history, const GschedDataflow *flow, gint64 budget);
void gsched_history_clear (GschedHistory *history);

/* Sets the selection. The values that it loads are in the history's ready records. */
void gsched_decision_init (GschedDecision *decision, GschedHistory *history, const GschedRunRequest *request);
/* Drops the values that are no longer worth keeping. The caller has references to those that the run loads. */
void gsched_decision_release_unwanted (const GschedDecision *decision);
/* Adds what a run that has started is to leave. @ports are those of the part. */
void gsched_decision_record (GschedDecision *decision,
                             const GschedPart *part,
                             const GschedPortBinding *ports,
                             GschedExecution *execution);
void gsched_decision_clear (GschedDecision *decision);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedDecision, gsched_decision_clear)
