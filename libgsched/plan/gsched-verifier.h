/* What the parts of the verifier share. It runs a finished schedule with "the value that node N wrote" in place of
 * data, and shares no logic with the passes, so that it does not share their faults.
 *
 * Roots are cut into pieces, and memory into cells, which every operand covers wholly or not at all. A cell
 * remembers which version of which piece it holds, which step wrote it, and which have read it since.
 *
 * An image's layout is unknown, so its values have cells of their own. The cells of its arena only say which image is
 * alive in them, and each step that uses the image accesses all of them.
 *
 * A verifier lives on the stack of one gsched_schedule_verify() call.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-verify-order.h"

/* The version of bytes that no node has written. A node's own version is its index plus 1. A loop's stands for
 * whatever the rounds so far have left, at the start of a round and after the last. */
#define GSCHED_INITIAL_VERSION 0

/* A position in a root, or in a memory: an arena, a slot or an image. */
typedef struct
{
  guint64 space;
  guint64 offset;
} GschedPoint;

typedef GSCHED_VECTOR (GschedPoint) GschedPoints;

typedef struct
{
  guint32 piece; /* of a root, whose value it holds; GSCHED_NONE if it holds none */
  guint32 version;
  guint32 image; /* in an arena of images: the place that is alive here, or GSCHED_NONE */
} GschedContents;

/* What the step of a loop says that its body does to some memory. */
typedef struct
{
  guint32 step;
  GschedAccess access;
} GschedClaim;

typedef struct
{
  GschedContents contents;
  guint32 writer; /* a step, or GSCHED_NONE */
  GschedIndices readers;
  guint32 last_step; /* the last to access it, and through which place */
  guint32 last_place;
  guint32 last_loop; /* the step of the last loop that made an assumption about it */
  GschedClaim claim;
} GschedCell;

/* A point in the problem's meaning: within @loop, or outside all for GSCHED_NONE, once the nodes before @node have run.
 */
typedef struct
{
  guint32 node;
  guint32 loop;
} GschedMoment;

typedef struct
{
  const GschedSchedule *schedule;
  const GschedProblem *problem;
  const GschedMachineModel *model;
  GschedPrecedence *precedence;
  guint32 *loops;           /* by node: the innermost loop around it, or GSCHED_NONE */
  GschedPoints pieces;      /* each starts a piece of a root */
  GschedPoints cell_starts; /* each starts a cell */
  GschedIndices *writers;   /* by piece: the nodes that write it, in order */

  /* Of the current run through the steps. */
  GschedCell *cells;
  GschedClaim *arena_claims;
  guint32 *node_steps; /* by node: its step, or GSCHED_NONE until that has run */
  guint32 n_assumptions;
  gboolean has_refuted; /* an assumption that it had made */

  GSCHED_VECTOR (guint8) is_refuted; /* by assumption, in the order that each run makes them */
  GError **error;
} GschedVerifier;

/* In gsched-verify-memory.c. */

/* Finds the pieces and the cells, for operands that have been checked. */
void gsched_verifier_cut (GschedVerifier *verifier);
/* Gives the cells what they hold before a run. */
void gsched_verifier_reset_cells (GschedVerifier *verifier);
guint32 gsched_points_find (const GschedPoints *points, GschedPoint point);
/* Where byte @offset of the root lies. Slots of one root in one pool are the same memory. */
GschedPoint gsched_verifier_locate (const GschedVerifier *verifier, const GschedPlace *place, guint64 offset);
/* The version that running the nodes in order gives a piece. */
guint32 gsched_verifier_version_at (const GschedVerifier *verifier, guint32 piece, GschedMoment moment);
/* The version that @place has of a piece, or GSCHED_NONE. */
guint32 gsched_verifier_version_in (const GschedVerifier *verifier, const GschedPlace *place, guint32 piece);
/* Whether any bytes will do for that version, as for a temporary or an output that nobody has written. */
gboolean gsched_verifier_is_undefined (const GschedVerifier *verifier, guint32 piece, guint32 version);

/* In gsched-verify-layout.c: what holds whatever the values are. */

gboolean gsched_verifier_check_operands (const GschedVerifier *verifier);
gboolean gsched_verifier_check_transfer (const GschedVerifier *verifier, const GschedStep *step);
gboolean gsched_verifier_check_conversion (const GschedVerifier *verifier, const GschedStep *step);

/* In gsched-verify-loops.c. */

/* What a loop's rounds are taken to find in a cell. */
typedef struct
{
  GschedCell *cell;
  GschedContents contents;
  guint32 number;
} GschedAssumption;

typedef GSCHED_VECTOR (GschedAssumption) GschedAssumptions;

/* Checks that the step of a loop covers its body, and leaves in the cells what any of its rounds starts with. */
gboolean gsched_verifier_enter_loop (GschedVerifier *verifier, guint32 step, GschedAssumptions *assumptions);
/* After a round: refutes the assumptions that it broke, and leaves in the cells what any number of rounds leaves. */
void gsched_verifier_leave_loop (GschedVerifier *verifier, guint32 step, const GschedAssumptions *assumptions);

/* The node after a loop's body. */
static inline guint32
gsched_verifier_loop_end (const GschedVerifier *verifier, guint32 loop)
{
  return loop + 1 + verifier->problem->nodes.data[loop].n_inner;
}

/* Whether @node is @loop or lies in it. Every node lies in GSCHED_NONE, which lies in no loop. */
static inline gboolean
gsched_verifier_is_within (const GschedVerifier *verifier, guint32 node, guint32 loop)
{
  return loop == GSCHED_NONE || (loop <= node && node < gsched_verifier_loop_end (verifier, loop));
}

static inline const GschedImageMemory *
gsched_verifier_get_image_memory (const GschedVerifier *verifier, const GschedPlace *place)
{
  return gsched_problem_get_image_memory (verifier->problem, verifier->model, place->image,
                                          gsched_pool_device (place->pool));
}

/* Loops over the pieces of @size bytes of a root. */
#define GSCHED_EACH_PIECE(piece, verifier, root, from, size)                                                           \
  for (guint32 (piece) = gsched_points_find (&(verifier)->pieces, (GschedPoint){ .space = (root), .offset = (from) }); \
       (verifier)->pieces.data[piece].offset < (from) + (size); (piece)++)

/* Loops over the cells where @place keeps a piece. */
#define GSCHED_EACH_CELL(cell, verifier, place, piece)                                                                 \
  for (GschedCell * (cell) = &(verifier)->cells[gsched_points_find (                                                   \
           &(verifier)->cell_starts,                                                                                   \
           gsched_verifier_locate (verifier, place, (verifier)->pieces.data[piece].offset))];                          \
       (verifier)->cell_starts.data[(cell) - (verifier)->cells].offset <                                               \
       gsched_verifier_locate (verifier, place, (verifier)->pieces.data[(piece) + 1].offset).offset;                   \
       (cell)++)

/* Loops over the cells of the arena that an image lies in. */
#define GSCHED_EACH_IMAGE_CELL(cell, verifier, place)                                                                  \
  for (GschedCell * (cell) = &(verifier)->cells[gsched_points_find (                                                   \
           &(verifier)->cell_starts, (GschedPoint){ .space = (place)->arena, .offset = (place)->offset })];            \
       (verifier)->cell_starts.data[(cell) - (verifier)->cells].offset <                                               \
       (place)->offset + gsched_verifier_get_image_memory (verifier, place)->bytes;                                    \
       (cell)++)
