/* The passes of the planner, in the order that they run, and what they hand to each other.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-schedule.h"

/* A twentieth of a 2 s watchdog, which leaves room for wrong estimates and keeps cancelling prompt. */
#define GSCHED_MAX_CHUNK_US 100000.0

/* What to trade for memory. */
typedef struct
{
  gboolean lean;    /* keep the steps in sequence, and reuse bytes across queues */
  guint64 spilling; /* the pools that hold only what is used soon */
  double share;     /* how much of its budget a spilling pool fills; at 0 it holds one node's arguments */
} GschedThrift;

enum
{
  GSCHED_OPERAND_FOLLOWS = 1 << 0,  /* its step waits for another user of the place */
  GSCHED_OPERAND_FOLLOWED = 1 << 1, /* another user of the place waits for its step */
};

typedef struct
{
  const GschedProblem *problem;
  const GschedMachineModel *model;

  GschedIndices order;                /* the nodes that are not dropped, each after its predecessors */
  GschedLists predecessors;           /* by node */
  GSCHED_VECTOR (guint64) edge_bytes; /* beside @predecessors.list: how many bytes pass along the edge */

  guint8 *devices; /* by node */
  guint8 *reasons;
  float *arrivals;            /* by node and device: when its inputs can be there; NULL if always at once */
  float *departures;          /* by node and device: how long its outputs take to reach the host; NULL with @arrivals */
  guint32 best_single_device; /* the fastest that can run every node, or GSCHED_NONE */
  double best_single_us;

  /* These are made again for each thrift that is tried. */
  GschedThrift thrift;
  GschedSchedule *schedule;
  GschedLists waits; /* by step */
  guint8 *operand_flags;
  guint32 *sequence; /* the steps in the order that they run; finally they are moved into that order */
  double *chunk_starts;
  double *chunk_ends;
  guint32 *births; /* by place: its rank in the order that bytes are handed out */
} GschedPlanner;

/* Bytes of one root that a node needs side by side in its device's pool. */
typedef struct
{
  guint32 root;
  guint64 start;
  guint64 end;
} GschedByteRange;

typedef GSCHED_VECTOR (GschedByteRange) GschedByteRanges;

void gsched_plan_dependencies (GschedPlanner *planner);
gboolean gsched_plan_placement (GschedPlanner *planner, guint32 *culprit, GError **error);
void gsched_plan_single_device (GschedPlanner *planner);
void gsched_plan_lean_order (GschedPlanner *planner);
void gsched_plan_transfers (GschedPlanner *planner);
void gsched_plan_timing (GschedPlanner *planner);
void gsched_plan_chunks (GschedPlanner *planner);
void gsched_plan_layers (GschedPlanner *planner);
/* Returns the pools that are over their budget. */
guint64 gsched_plan_memory (GschedPlanner *planner);
void gsched_plan_reuse (GschedPlanner *planner);

/* The node's uses, with those that overlap joined. */
void gsched_problem_list_windows (const GschedProblem *problem, guint32 node, GschedByteRanges *windows);
/* The most bytes of @device that are live at once when the nodes run in @order. */
guint64 gsched_problem_live_peak (const GschedProblem *problem,
                                  const GschedIndices *order,
                                  const guint8 *devices,
                                  guint device);
void gsched_chunk_wait_for (GschedSchedule *schedule, GschedChunk *chunk, guint32 earlier);

/* Sorts pairs, given as item and member in turn, into lists. */
void gsched_lists_from_pairs (GschedLists *lists, guint32 n_items, const GschedIndices *pairs);
void gsched_lists_clear (GschedLists *lists);

static inline void
gsched_pairs_add (GschedIndices *pairs, guint32 item, guint32 member)
{
  gsched_vector_push (pairs, item);
  gsched_vector_push (pairs, member);
}

static inline double
gsched_planner_cost (const GschedPlanner *planner, guint32 node, guint device)
{
  return planner->problem->costs.data[(gsize) node * planner->model->n_devices + device];
}

/* The part of its cost for which a node keeps the device from starting others. On a GPU, those abreast share a chunk.
 */
static inline double
gsched_planner_load (const GschedPlanner *planner, guint32 node, guint device)
{
  const GschedDeviceModel *model = &planner->model->devices[device];
  guint abreast = planner->problem->abreast.data[(gsize) node * planner->model->n_devices + device];
  double cost_us = gsched_planner_cost (planner, node, device);

  if (model->kind == GSCHED_DEVICE_KIND_GPU && abreast * cost_us > GSCHED_MAX_CHUNK_US)
    abreast = (guint) (GSCHED_MAX_CHUNK_US / cost_us);
  return abreast > 1 ? CLAMP (model->launch_us, cost_us / abreast, cost_us) : cost_us;
}

/* The estimated times of the nodes on one processor so far. */
typedef struct
{
  double free_us;    /* for the next start */
  double drained_us; /* when all have ended */
  double fenced_us;  /* of the last barrier */
} GschedTrack;

/* Returns the node's start. @followed_us is the last end among its predecessors on the same device. On a GPU it waits
 * for that at a barrier, which holds it until all nodes before it have ended. */
static inline double
gsched_track_add (
    GschedTrack *track, const GschedPlanner *planner, guint32 node, guint device, double ready_us, double followed_us)
{
  double start_us;

  if (followed_us > track->fenced_us && planner->model->devices[device].kind == GSCHED_DEVICE_KIND_GPU)
    track->free_us = track->fenced_us = MAX (track->free_us, track->drained_us);
  start_us = MAX (ready_us, track->free_us);
  track->free_us = start_us + gsched_planner_load (planner, node, device);
  track->drained_us = MAX (track->drained_us, start_us + gsched_planner_cost (planner, node, device));
  return start_us;
}

/* The size of a window once it is padded, so that offsets in the root keep their alignment. */
static inline guint64
gsched_window_bytes (const GschedByteRange *window, guint64 alignment)
{
  return gsched_align_up (window->end, alignment) - window->start / alignment * alignment;
}

static inline gboolean
gsched_use_needs_bytes (const GschedUse *use)
{
  return use->access != GSCHED_ACCESS_NONE && !use->replaces;
}

#define GSCHED_EACH_USE(use, problem, node)                                                                            \
  for (const GschedUse *(use) = (problem)->nodes.data[node].n_uses > 0                                                 \
                                    ? &(problem)->uses.data[(problem)->nodes.data[node].first_use]                     \
                                    : NULL;                                                                            \
       (use) != NULL &&                                                                                                \
       (use) < (problem)->uses.data + (problem)->nodes.data[node].first_use + (problem)->nodes.data[node].n_uses;      \
       (use)++)

/* Loops over the operands of a step that have a place. */
#define GSCHED_EACH_OPERAND(operand, schedule, step)                                                                   \
  for (const GschedOperand *(operand) = (step)->n_operands > 0 ? &(schedule)->operands.data[(step)->first_operand]     \
                                                               : NULL;                                                 \
       (operand) != NULL && (operand) < (schedule)->operands.data + (step)->first_operand + (step)->n_operands;        \
       (operand)++)                                                                                                    \
    if ((operand)->place != GSCHED_NONE)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedLists, gsched_lists_clear)
