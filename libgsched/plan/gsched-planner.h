/* The planner's passes, in the order that they run, and the state that they hand to each other.
 *
 * Each pass is one function in the file gsched-pass-NAME.c, which opens with what it reads and what it produces.
 * gsched-planner.c calls them. gsched-schedule.h explains the words: root, place, step, chunk, layer.
 *
 * The passes see a straight problem. gsched-loops.c makes one of each loop's body, in which an inner loop is a single
 * node, whose uses name their pools.
 *
 * A GschedPlanner lives on the stack of one gsched_planner_run() call, so it needs no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-cost-model.h"
#include "plan/gsched-schedule.h"

/* The longest chunk on a GPU: a twentieth of a 2 s watchdog, which leaves room for wrong estimates and keeps cancelling
 * prompt. */
#define GSCHED_MAX_CHUNK_US 100000.0
/* The devices' own pools are the odd ones. Only they can spill, since they spill to the host. */
#define GSCHED_OWN_POOLS G_GUINT64_CONSTANT (0xaaaaaaaaaaaaaaaa)

/* What one attempt gives up to save memory. All zeros gives up nothing. */
typedef struct
{
  gboolean sequential; /* keep the steps in sequence, and reuse bytes across queues */
  guint64 spilling;    /* the pools that hold only what is used soon, and move the rest to the host */
  double fill_share;   /* how much of its budget a spilling pool fills; at 0 it holds one node's arguments */
} GschedMemoryStrategy;

enum
{
  GSCHED_OPERAND_HAS_PREDECESSOR = 1 << 0, /* its step waits for another user of the place */
  GSCHED_OPERAND_HAS_SUCCESSOR = 1 << 1,   /* another user of the place waits for its step */
};

/* How a straight problem relates to the whole that it was cut from. All zeros is one that stands alone. */
typedef struct
{
  gboolean is_body;       /* it is one round of a loop */
  guint32 n_other_bodies; /* with which it shares the effort of the search */
  guint32 n_arena_roots;  /* its last roots stand for the arenas of inner loops */
  guint64 tight_pools;    /* where it should leave @spared_share of the budget to what is around it */
  double spared_share;
} GschedSurroundings;

typedef struct
{
  const GschedProblem *problem;
  const GschedMachineModel *model;
  const guint64 *image_alignments; /* by device: one that suits every image of the problem */
  GschedSurroundings surroundings;

  /* From the dependencies pass. */
  GschedIndices order;      /* the nodes that are not dropped, each after its predecessors; later passes reorder it */
  GschedLists predecessors; /* by node */
  GSCHED_VECTOR (guint64) edge_bytes; /* beside @predecessors.list: how many bytes pass along the edge */

  /* From the placement pass. */
  guint8 *devices;            /* by node */
  guint8 *reasons;            /* by node: a GschedReason */
  float *input_delays;        /* by node and device: microseconds until the graph's inputs are there; NULL is none */
  float *output_delays;       /* the same, for the graph's outputs to reach the host; NULL with @input_delays */
  guint32 best_single_device; /* the fastest that can run every node, or GSCHED_NONE */
  double best_single_us;

  GschedMemoryStrategy strategy; /* of the current attempt */

  /* Made again by each attempt, and freed by clear_attempt(). */
  GschedSchedule *schedule;
  GschedLists waits;     /* by step: the earlier steps that it must wait for */
  guint8 *operand_flags; /* by operand: GSCHED_OPERAND_HAS_... */
  guint32 *sequence;     /* the indices of the steps, in the order that they run */
  double *chunk_starts;  /* by chunk, in microseconds */
  double *chunk_ends;
  guint32 *first_ticks; /* by place: when its lifetime starts, counted in layers of all chunks */

  /* From gsched_planner_order_steps(): pairs of a step and one that it waits for, in a chunk that has no barriers. */
  GschedIndices step_waits;
} GschedPlanner;

/* Runs the passes. Fails as gsched_schedule_new() does, and sets @overflowing to the pools that no attempt fitted. */
GschedSchedule *gsched_planner_run (const GschedProblem *problem,
                                    const GschedMachineModel *model,
                                    const guint64 *image_alignments,
                                    GschedSurroundings surroundings,
                                    guint64 *overflowing,
                                    guint32 *culprit,
                                    GError **error);

/* Once for a problem. */

/* Finds the edges between nodes, and drops the nodes whose results are unused. */
void gsched_pass_dependencies (GschedPlanner *planner);
/* Chooses each node's device. Fails if a node's arguments fit none. */
gboolean gsched_pass_placement (GschedPlanner *planner, guint32 *culprit, GError **error);
/* Moves tests and the fills of their states to the nodes that need them. */
void gsched_pass_affinity (GschedPlanner *planner);

/* Once for each attempt to fit the pools' budgets. */

/* Turns nodes into steps, and inserts copies between pools, spills included, and conversions of images. */
void gsched_pass_transfers (GschedPlanner *planner);
/* Finds the steps that each step must wait for. */
void gsched_pass_hazards (GschedPlanner *planner);
/* Estimates when each step starts. */
void gsched_pass_timing (GschedPlanner *planner);
/* Groups each queue's steps into chunks, which decides the waits between queues. */
void gsched_pass_chunks (GschedPlanner *planner);
/* Groups each chunk's steps into layers, which decides the barriers. */
void gsched_pass_barriers (GschedPlanner *planner);
/* Gives each temporary place an offset in an arena. Returns the pools that are over their budget. */
guint64 gsched_pass_arenas (GschedPlanner *planner);

/* Between attempts, where needed. */

/* After an overflow: reorders the nodes so that fewer bytes are live at once. */
void gsched_pass_low_memory_order (GschedPlanner *planner);
/* After a split that turned out slower than one device: moves every node to that device. */
void gsched_pass_single_device (GschedPlanner *planner);

/* Once, on the attempt that fits. */

/* Adds the waits between places that share bytes of an arena. */
void gsched_pass_aliasing (GschedPlanner *planner);
/* Moves the steps into their final order. */
void gsched_pass_finish (GschedPlanner *planner);

/* What the passes share, in gsched-planner-utils.c. */

/* Bytes of one root, from @start up to @end. */
typedef struct
{
  guint32 root;
  guint32 pool; /* as in the use that it comes from */
  guint64 start;
  guint64 end;
} GschedByteRange;

typedef GSCHED_VECTOR (GschedByteRange) GschedByteRanges;

/* Sets @ranges to the node's linear uses, with those that overlap joined. Each must be contiguous in the device's pool.
 */
void gsched_problem_list_ranges (const GschedProblem *problem, guint32 node, GschedByteRanges *ranges);
/* Whether an earlier use of the node is the same image as @use. The two share a place. */
gboolean gsched_problem_repeats_image (const GschedProblem *problem, guint32 node, const GschedUse *use);
/* The most bytes of @device that are live at once when the nodes run in @order. */
guint64 gsched_planner_peak_live_bytes (const GschedPlanner *planner,
                                        const GschedIndices *order,
                                        const guint8 *devices,
                                        guint device);
/* Makes @chunk wait for the chunk @earlier. */
void gsched_chunk_wait_for (GschedSchedule *schedule, GschedChunk *chunk, guint32 earlier);
/* Makes the step @later start after @earlier has ended, once chunks and layers are fixed. */
void gsched_planner_order_steps (GschedPlanner *planner, guint32 earlier, guint32 later);

/* Whether each node of @planner->order comes after its predecessors. For assertions. */
gboolean gsched_planner_order_is_topological (const GschedPlanner *planner);

static inline GschedByteRange
gsched_use_range (const GschedUse *use)
{
  return (
      GschedByteRange){ .root = use->root, .pool = use->pool, .start = use->offset, .end = use->offset + use->size };
}

/* The pool that a use or a range names in @fixed, or else @usual. */
static inline guint
gsched_fixed_pool_or (guint32 fixed, guint usual)
{
  return fixed != 0 ? fixed - 1 : usual;
}

/* The device whose nodes work in the pool. */
static inline guint
gsched_pool_worker (guint pool)
{
  return gsched_pool_is_own (pool) ? gsched_pool_device (pool) : GSCHED_HOST;
}

static inline gboolean
gsched_planner_is_loop (const GschedPlanner *planner, guint32 node)
{
  return planner->problem->nodes.data[node].n_inner > 0;
}

static inline gboolean
gsched_planner_is_arena_root (const GschedPlanner *planner, guint32 root)
{
  return root >= planner->problem->roots.len - planner->surroundings.n_arena_roots;
}

/* The bytes of the pool that the attempts try to stay within. */
static inline guint64
gsched_planner_budget (const GschedPlanner *planner, guint pool)
{
  guint64 budget = gsched_machine_model_budget (planner->model, pool);

  if (!(planner->surroundings.tight_pools & GSCHED_BIT (pool)))
    return budget;
  return (guint64) ((double) MIN (budget, G_MAXINT64) * (1 - planner->surroundings.spared_share));
}

/* The size of a range once it is padded, so that offsets in the root keep their alignment. */
static inline guint64
gsched_range_bytes (const GschedByteRange *range, guint64 alignment)
{
  return gsched_align_up (range->end, alignment) - range->start / alignment * alignment;
}

/* What the offsets and sizes of linear places in the pool are multiples of. Where there are images, it suits their
 * conversions too. */
static inline guint64
gsched_planner_alignment (const GschedPlanner *planner, guint pool)
{
  guint64 alignment = gsched_machine_model_alignment (planner->model, pool);

  if (planner->problem->images.len > 0 && gsched_pool_is_own (pool))
    return MAX (alignment, GSCHED_TEXEL_ALIGNMENT);
  return alignment;
}

/* What an image takes of a device's memory, padded so that any other can follow it. @image is as in a use. */
static inline guint64
gsched_planner_image_bytes (const GschedPlanner *planner, guint32 image, guint device)
{
  return gsched_align_up (gsched_problem_get_image_memory (planner->problem, planner->model, image, device)->bytes,
                          planner->image_alignments[device]);
}

/* What a place takes of its pool, with its padding. */
static inline guint64
gsched_planner_place_bytes (const GschedPlanner *planner, const GschedPlace *place)
{
  if (place->image != 0)
    return gsched_planner_image_bytes (planner, place->image, gsched_pool_device (place->pool));
  return gsched_align_up (place->size, gsched_planner_alignment (planner, place->pool));
}

/* Whether the node needs the value that the bytes had before it. */
static inline gboolean
gsched_use_needs_bytes (const GschedUse *use)
{
  return use->access != GSCHED_ACCESS_NONE && !use->replaces;
}

/* Loops over the uses of a node. */
#define GSCHED_EACH_USE(use, problem, node)                                                                            \
  for (const GschedUse *(use) = (problem)->nodes.data[node].n_uses > 0                                                 \
                                    ? &(problem)->uses.data[(problem)->nodes.data[node].first_use]                     \
                                    : NULL;                                                                            \
       (use) != NULL &&                                                                                                \
       (use) < (problem)->uses.data + (problem)->nodes.data[node].first_use + (problem)->nodes.data[node].n_uses;      \
       (use)++)
