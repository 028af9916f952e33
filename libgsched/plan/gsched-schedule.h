/* The planner's question, a problem, and its answer, a schedule. Planning touches no driver, thread, clock or file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"

/* The elements of a problem have no pointers and no padding: the plan cache compares them as bytes. */

/* A tensor that is not a view. */
typedef struct
{
  guint64 bytes;
  GschedRole role;
  guint32 resident; /* the devices that an input is on before the run */
} GschedRoot;

/* One argument of a node. */
typedef struct
{
  guint64 offset;
  guint64 size;
  guint32 root;
  guint16 access;   /* a GschedAccess */
  guint16 replaces; /* every byte is written, so the earlier ones are not needed */
} GschedUse;

typedef struct
{
  guint32 first_use;
  guint32 n_uses;
  guint32 first_after;
  guint32 n_after;
  guint32 devices;     /* those that may run it; never none */
  guint16 side_effect; /* it is never dropped */
  guint16 guessed;     /* its costs were neither given nor measured */
} GschedNode;

typedef struct
{
  GSCHED_VECTOR (GschedRoot) roots;
  GSCHED_VECTOR (GschedNode) nodes;
  GSCHED_VECTOR (GschedUse) uses;
  GschedIndices after;
  GSCHED_VECTOR (float) costs;    /* microseconds, by node and then by device */
  GSCHED_VECTOR (guint8) abreast; /* beside @costs: how many such nodes the device runs at once */
  GschedEffort effort;
  GschedDebugFlags debug;
} GschedProblem;

/* Memory in one pool for the bytes of a root from @start on. */
typedef struct
{
  guint64 start;
  guint64 size;
  guint64 offset; /* in the arena */
  guint32 root;
  guint32 pool;
  guint32 arena; /* GSCHED_NONE for a slot: the buffer that a run binds to the root */
} GschedPlace;

typedef struct
{
  guint64 offset; /* in the root */
  guint64 size;
  guint32 place; /* GSCHED_NONE where @size is 0 */
  GschedAccess access;
} GschedOperand;

typedef enum
{
  GSCHED_STEP_NODE,     /* an operand for each use */
  GSCHED_STEP_TRANSFER, /* from its first operand to its second */
  GSCHED_STEP_POISON,   /* fills its operand with a pattern */
} GschedStepKind;

typedef struct
{
  double start_us;
  float cost_us;
  GschedStepKind kind;
  guint32 node; /* for an inserted step, the node that it serves */
  guint32 queue;
  guint32 first_operand;
  guint32 n_operands;
  guint32 chunk;
  guint32 layer;
} GschedStep;

/* Consecutive steps on one queue, ascending by layer. It starts when all of @after have ended. */
typedef struct
{
  guint32 queue;
  guint32 first_step;
  guint32 n_steps;
  GschedIndices after; /* earlier chunks: at most one of each queue, and always the previous one of its own */
} GschedChunk;

typedef struct
{
  guint32 pool;
  guint64 bytes;
} GschedArena;

typedef enum
{
  GSCHED_REASON_DROPPED,
  GSCHED_REASON_ONLY,
  GSCHED_REASON_MEMORY,
  GSCHED_REASON_SOFTWARE,
  GSCHED_REASON_TOGETHER,
  GSCHED_REASON_EARLIEST,
  GSCHED_REASON_SEARCH,
} GschedReason;

/* A list for each of some items: item i has @list.data[@first[i]] up to @list.data[@first[i + 1]]. */
typedef struct
{
  guint32 *first;
  GschedIndices list;
} GschedLists;

#define GSCHED_EACH_IN(at, lists, item)                                                                                \
  for (guint32 (at) = (lists)->first[item]; (at) < (lists)->first[(item) + 1]; (at)++)

/* Immutable once planned. */
typedef struct
{
  GSCHED_VECTOR (GschedPlace) places;
  GSCHED_VECTOR (GschedOperand) operands;
  GSCHED_VECTOR (GschedStep) steps;
  GSCHED_VECTOR (GschedChunk) chunks; /* each after those that it waits for */
  GSCHED_VECTOR (GschedArena) arenas;
  GschedLists links; /* for a step in a chunk that is not layered, the steps of that chunk that it waits for */
  guint8 *reasons;   /* a GschedReason for each node */
  double makespan_us;
  guint64 peak_bytes[GSCHED_MAX_POOLS]; /* arenas and slots */
} GschedSchedule;

void gsched_problem_clear (GschedProblem *problem);

/* On failure @culprit is the node that the error is about, or GSCHED_NONE. */
GschedSchedule *
gsched_schedule_new (const GschedProblem *problem, const GschedMachineModel *model, guint32 *culprit, GError **error);
GschedSchedule *gsched_schedule_ref (GschedSchedule *schedule);
void gsched_schedule_unref (GschedSchedule *schedule);

/* Proves that the schedule has no race and gives the result of running the nodes in order. */
gboolean gsched_schedule_verify (const GschedSchedule *schedule,
                                 const GschedProblem *problem,
                                 const GschedMachineModel *model,
                                 GError **error);

const char *gsched_reason_describe (GschedReason reason);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedProblem, gsched_problem_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedSchedule, gsched_schedule_unref)
