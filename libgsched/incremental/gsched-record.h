/* A record says where an earlier run left a value or an output, and from which provenance it made that.
 *
 * A record is pending until its run has succeeded, and only then ready to be relied on. The ready one before it stays
 * meanwhile, so a run that fails takes nothing away. No run ever writes to a value that an earlier one has kept.
 *
 * The lock of the incremental plan guards them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-provenance.h"

/* All zeros is none. */
typedef struct
{
  GschedProvenance *provenance;
  GschedStamp stamp;   /* of the bytes as the run leaves them */
  GschedExtent extent; /* with a cache reference; or without a storage, where the plan does not hold the bytes */
  gboolean is_current; /* for the run that is being submitted: no change reaches it */
} GschedRecord;

typedef struct
{
  GschedRecord ready;
  GschedRecord pending;
  GschedExecution *maker; /* of @pending */
} GschedRecords;

/* Drops the bytes, and keeps the stamp. */
void gsched_record_release (GschedRecord *record);
void gsched_records_clear (GschedRecords *records);

/* Makes a record pending, in the place of any other. It holds @extent if that has a storage. */
void gsched_records_add (GschedRecords *records,
                         GschedExecution *maker,
                         GschedProvenance *provenance,
                         GschedStamp stamp,
                         GschedExtent extent);
/* Takes account of how the maker has ended, and forgets bytes that have since been written, discarded or lost. */
void gsched_records_settle (GschedRecords *records);
