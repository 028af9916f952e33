/* A provenance is all that decides the values of one run: the data of its nodes, and a stamp for each of its buffers.
 * Two runs make the same value unless a difference between their provenances reaches it. They are compared exactly, not
 * by a hash.
 *
 * It is reference-counted, never changes, and keeps no buffer alive.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-dataflow.h"
#include "run/replay/gsched-execution.h"

/* Names the bytes that an extent has once the work submitted so far has run. */
typedef struct
{
  guint64 storage_id; /* 0 for memory that others may write, whose stamp matches none */
  guint64 version;
  guint64 offset;
  guint64 row_bytes;
  guint64 row_stride;
} GschedStamp;

typedef struct
{
  GBytes *data;
  GschedStamp stamps[]; /* by port */
} GschedProvenance;

/* For stamps of extents of one size. */
gboolean gsched_stamps_match (const GschedStamp *a, const GschedStamp *b);

/* Under the order lock. */
GschedProvenance *gsched_provenance_new_locked (const GschedDataflow *flow, const GschedRunRequest *request);
void gsched_provenance_unref (GschedProvenance *provenance);
/* Initializes @reach with what differs between two runs. Given one provenance twice, that is the work which every run
 * must do. */
void gsched_provenances_compare (const GschedProvenance *a,
                                 const GschedProvenance *b,
                                 const GschedDataflow *flow,
                                 GschedReach *reach);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedProvenance, gsched_provenance_unref)
