/* The dataflow of a program is its static single assignment form: which values each unit reads and makes.
 *
 *   unit    what runs or is skipped as a whole: a node, or an outermost loop or condition with all that is in it
 *   piece   a range of a root that each write covers or misses. Most roots are one piece
 *   value   what a piece holds after one unit has written it, or what it holds of an input before the run
 *
 * A kernel may write only some of its bytes, and a block may not run at all. So a unit also reads the earlier value of
 * each piece that it writes, unless it is known to replace that.
 *
 * It never changes, and borrows the compilation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

typedef struct
{
  guint32 first_node;
  guint32 n_nodes;
  guint32 first_read; /* in the dataflow's @reads */
  guint32 n_reads;
  guint32 first_value; /* of those that it makes */
  guint32 n_values;
  gboolean always_runs; /* it has a side effect, or writes an input */
} GschedUnit;

typedef struct
{
  guint64 offset; /* in the root */
  guint64 size;
  guint32 root;
  guint32 port; /* of the root; GSCHED_NONE for a temporary */
  guint32 piece;
  guint32 unit;       /* GSCHED_NONE for an input's */
  guint device;       /* that writes it */
  gboolean is_whole;  /* its piece is all of the root */
  gboolean is_result; /* an output ends with it */
} GschedFlowValue;

typedef struct
{
  const GschedCompilation *compilation;
  const GschedProgram *program;
  GSCHED_VECTOR (GschedUnit) units;       /* in order, without those that the planner dropped */
  GSCHED_VECTOR (GschedFlowValue) values; /* the inputs' first, and then by unit */
  GschedIndices reads;                    /* values */
  GschedIndices results;                  /* the values that outputs end with */
  guint32 n_pieces;
} GschedDataflow;

/* What some changes reach. Each array has a flag for each index. */
typedef struct
{
  guint8 *units;
  guint8 *values;
  guint8 *ports; /* the inputs that changed, and the outputs that are reached */
} GschedReach;

/* The compilation is planned. */
void gsched_dataflow_init (GschedDataflow *flow, const GschedCompilation *compilation);
void gsched_dataflow_clear (GschedDataflow *flow);

/* With nothing marked. */
void gsched_reach_init (GschedReach *reach, const GschedDataflow *flow);
void gsched_reach_clear (GschedReach *reach);
/* Goes on from the units and the inputs that are marked, and from the units that always run, to all that they reach. */
void gsched_reach_spread (GschedReach *reach, const GschedDataflow *flow);

/* Loops over the indices of the values that a unit reads, and of those that it makes. */
#define GSCHED_EACH_READ(value, flow, unit)                                                                            \
  for (guint32 at_ = (unit)->first_read, (value) = 0;                                                                  \
       at_ < (unit)->first_read + (unit)->n_reads && ((value) = (flow)->reads.data[at_], TRUE); at_++)
#define GSCHED_EACH_MADE(value, unit)                                                                                  \
  for (guint32 (value) = (unit)->first_value; (value) < (unit)->first_value + (unit)->n_values; (value)++)
#define GSCHED_EACH_NODE_OF(node, unit)                                                                                \
  for (guint32 (node) = (unit)->first_node; (node) < (unit)->first_node + (unit)->n_nodes; (node)++)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedReach, gsched_reach_clear)
