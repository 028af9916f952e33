/* The planner's input, a problem, and its output, a schedule. Both are plain arrays whose elements refer to each
 * other by index.
 *
 * A problem is a graph reduced to numbers: roots (tensors), nodes, the uses that say which bytes a node reads or
 * writes, and costs. Its caller owns it, and the planner only reads it.
 *
 * A schedule says how to run the problem on a machine:
 *
 *   chunk    a run of steps on one queue, which waits for chunks of other queues
 *   layer    the steps of a chunk that have no barrier between them
 *   step     a node, or a copy or a conversion that the planner inserted; its operands name bytes of places
 *   place    where a root, or a part of one, lies in one pool: in an arena or in a slot, linear or as an image
 *   arena    one allocation, which places with disjoint lifetimes share
 *   slot     the caller's buffer for an input, an output or a constant
 *
 * A schedule is reference counted and never changes, so any thread may read it without a lock. Planning calls no
 * driver, and uses no thread, clock or file. gsched-planner.h lists the passes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-lists.h"
#include "plan/gsched-machine-model.h"

/* The elements of a problem have no pointers and no padding: the plan cache compares them as bytes. */

/* A tensor that owns its bytes. A view of it is a use with an offset. */
typedef struct
{
  guint64 bytes;
  GschedRole role;
  guint32 resident; /* the devices that an input is on before the run */
} GschedRoot;

/* One argument of a node: a byte range of a root, with an access. */
typedef struct
{
  guint64 offset;
  guint64 size;
  guint32 root;
  guint16 access;   /* a GschedAccess */
  guint16 replaces; /* every byte is written, so the earlier ones are not needed */
  guint32 image;    /* 0 for linear bytes, or else 1 + the index of their type in the problem's @images */
  guint32 pool;     /* 0, except in the uses that the planner gives a loop: 1 + the pool that its body needs it in */
} GschedUse;

/* What decides a node's device, where its costs say little. */
typedef enum
{
  GSCHED_AFFINITY_NONE,
  GSCHED_AFFINITY_DATA,   /* a copy or a fill: a loop of nothing else runs where its data is */
  GSCHED_AFFINITY_READER, /* a test, or the fill of its state: it goes to the next node that uses what it writes */
} GschedAffinity;

/* One piece of work. The problem means its nodes run one by one, in the order of their indices. */
typedef struct
{
  guint32 first_use; /* in the problem's @uses */
  guint32 n_uses;
  guint32 first_after; /* in the problem's @after: earlier nodes that it must follow, whatever bytes it uses */
  guint32 n_after;
  guint32 devices;     /* those that may run it; never none */
  guint16 side_effect; /* it is never dropped */
  guint8 guessed;      /* its costs were neither given nor measured */
  guint8 affinity;     /* a GschedAffinity */

  /* A loop has no uses of its own. Its body is the @n_inner nodes after it, which may be loops too. */
  guint32 n_inner;  /* 0 for any other node */
  guint32 n_rounds; /* to expect, for estimates. A run may have any number, or none */
} GschedNode;

/* All zeros is an empty problem. */
typedef struct
{
  GSCHED_VECTOR (GschedRoot) roots;
  GSCHED_VECTOR (GschedNode) nodes;
  GSCHED_VECTOR (GschedUse) uses;
  GschedIndices after;
  GSCHED_VECTOR (float) costs;            /* microseconds, by node and then by device */
  GSCHED_VECTOR (guint8) concurrency;     /* beside @costs: how many nodes like it the device runs concurrently */
  GSCHED_VECTOR (GschedImageType) images; /* each type once */
  GSCHED_VECTOR (GschedImageMemory) image_memory; /* by image and then by device */
  GschedEffort effort;
  GschedDebugFlags debug;
  gboolean has_linear_ports; /* the slot of an input or an output is never an image */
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
  guint32 image; /* as in a use. An image holds exactly these bytes of the root, in the memory that its type needs */
} GschedPlace;

/* The bytes of a place that a step reads or writes. */
typedef struct
{
  guint64 offset; /* in the root */
  guint64 size;
  guint32 place; /* GSCHED_NONE where @size is 0 */
  GschedAccess access;
  gboolean is_fresh; /* the first use of an image in an arena. It counts as a write */
} GschedOperand;

typedef enum
{
  GSCHED_STEP_NODE,     /* an operand for each use */
  GSCHED_STEP_TRANSFER, /* from its first operand to its second */
  GSCHED_STEP_CONVERT,  /* the same, between an image and linear bytes in one pool, on its compute queue */
  GSCHED_STEP_POISON,   /* fills its operand with a pattern, for debugging or to start an image before a loop */
  GSCHED_STEP_LOOP,     /* repeats a body. It is alone in its chunk, and its operands cover all that the body uses */
} GschedStepKind;

/* One command on one queue. Its times are estimates. */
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
  guint32 layer; /* counted from 0 in each chunk */
} GschedStep;

/* Consecutive steps on one queue, ascending by layer. It starts when all of @after have ended. */
typedef struct
{
  guint32 queue;
  guint32 first_step;
  guint32 n_steps;
  GschedIndices after; /* earlier chunks: at most one of each queue, and always the previous one of its own */

  /* The chunks of a body follow that of their loop's step, and wait only for each other. A round starts when all of
   * the one before has ended, and a chunk that waits for the loop waits for all rounds. */
  guint32 n_inner; /* for a loop's chunk, those of its body with their inner ones; otherwise 0 */
  guint32 depth;   /* the number of loops around it */
} GschedChunk;

/* One allocation in a pool. */
typedef struct
{
  guint32 pool;
  gboolean holds_images; /* and nothing else */
  guint64 bytes;
} GschedArena;

/* Why a node is on its device. gsched_reason_describe() gives each in words. */
typedef enum
{
  GSCHED_REASON_DROPPED,
  GSCHED_REASON_ONLY,
  GSCHED_REASON_MEMORY,
  GSCHED_REASON_SOFTWARE,
  GSCHED_REASON_TOGETHER,
  GSCHED_REASON_EARLIEST,
  GSCHED_REASON_SEARCH,
  GSCHED_REASON_READER,
  GSCHED_REASON_DATA,
  GSCHED_REASON_BODY,
} GschedReason;

/* Immutable once planned. */
typedef struct
{
  GSCHED_VECTOR (GschedPlace) places;
  GSCHED_VECTOR (GschedOperand) operands;
  GSCHED_VECTOR (GschedStep) steps;
  GSCHED_VECTOR (GschedChunk) chunks; /* each after those that it waits for */
  GSCHED_VECTOR (GschedArena) arenas;
  GschedLists waits; /* for a step in a chunk that is not layered, the steps of that chunk that it waits for */
  guint8 *reasons;   /* a GschedReason for each node */
  double makespan_us;
  guint64 peak_bytes[GSCHED_MAX_POOLS]; /* arenas and slots */
} GschedSchedule;

/* Loops over the operands of a step that have a place. */
#define GSCHED_EACH_OPERAND(operand, schedule, step)                                                                   \
  for (const GschedOperand *(operand) = (step)->n_operands > 0 ? &(schedule)->operands.data[(step)->first_operand]     \
                                                               : NULL;                                                 \
       (operand) != NULL && (operand) < (schedule)->operands.data + (step)->first_operand + (step)->n_operands;        \
       (operand)++)                                                                                                    \
    if ((operand)->place != GSCHED_NONE)

void gsched_problem_clear (GschedProblem *problem);

/* @image is as in a use or a place, and not 0. */
static inline const GschedImageType *
gsched_problem_get_image (const GschedProblem *problem, guint32 image)
{
  gsched_assert (image > 0 && image <= problem->images.len);
  return &problem->images.data[image - 1];
}

static inline const GschedImageMemory *
gsched_problem_get_image_memory (const GschedProblem *problem,
                                 const GschedMachineModel *model,
                                 guint32 image,
                                 guint device)
{
  gsched_assert (image > 0 && image <= problem->images.len);
  return &problem->image_memory.data[(gsize) (image - 1) * model->n_devices + device];
}

/* Plans @problem. It fails only for lack of memory, and then @culprit is the node to name in the message, or
 * GSCHED_NONE. */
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
