/* Checks a finished schedule by symbolic execution: it runs the steps with "the value that node N wrote" in place of
 * data. It shares no logic with the passes, so that it does not share their faults.
 *
 * Roots are cut into pieces, and memory into cells, which every operand covers wholly or not at all. A cell
 * remembers which version of which piece it holds, which step wrote it, and which have read it since. Each read must
 * find the version that running the nodes in order would give, and each two conflicting accesses must be ordered.
 *
 * An image's layout is unknown, so its values have cells of their own. The cells of its arena only say which image is
 * alive in them, and each step that uses the image accesses all of them.
 *
 * The cost is the number of cells under all the operands.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verify-order.h"

/* The version of bytes that no node has written. A node's own version is its index plus 1. */
#define INITIAL 0

/* The memory of an image's values is this plus the index of its place. Arenas and slots have lower numbers. */
#define FIRST_IMAGE_SPACE ((guint64) 1 << 62)

/* A position in a root, or in a memory: an arena, a slot or an image. */
typedef struct
{
  guint64 space;
  guint64 offset;
} Point;

typedef GSCHED_VECTOR (Point) Points;

typedef struct
{
  guint32 piece; /* of a root, whose value it holds; GSCHED_NONE if it holds none */
  guint32 version;
  guint32 writer; /* a step, or GSCHED_NONE */
  GschedIndices readers;
  guint32 last_step; /* the last to access it, and through which place */
  guint32 last_place;
  guint32 image; /* in an arena of images: the place that is alive here, or GSCHED_NONE */
} Cell;

typedef struct
{
  const GschedSchedule *schedule;
  const GschedProblem *problem;
  const GschedMachineModel *model;
  GschedPrecedence *precedence;
  Points pieces;          /* each starts a piece of a root */
  Points cell_starts;     /* each starts a cell */
  GschedIndices *writers; /* by piece: the nodes that write it, in order */
  Cell *cells;
  guint32 *node_steps; /* by node: its step, or GSCHED_NONE until that has run */
  GError **error;
} Verifier;

static int
compare_points (const void *first, const void *second)
{
  const Point *a = first;
  const Point *b = second;

  return a->space != b->space ? GSCHED_COMPARE (a->space, b->space) : GSCHED_COMPARE (a->offset, b->offset);
}

/* Sorts, drops duplicates, and adds a last point that is past all others. */
static void
sort_points (Points *points)
{
  guint32 kept = 1;

  gsched_vector_push (points, (Point){ .space = G_MAXUINT64, .offset = G_MAXUINT64 });
  qsort (points->data, points->len, sizeof (Point), compare_points);
  for (guint32 i = 1; i < points->len; i++)
    if (compare_points (&points->data[i], &points->data[kept - 1]) != 0)
      points->data[kept++] = points->data[i];
  points->len = kept;
}

static guint32
find_point (const Points *points, Point point)
{
  const Point *found = bsearch (&point, points->data, points->len, sizeof (Point), compare_points);

  g_assert (found != NULL);
  return found - points->data;
}

/* Loops over the pieces of @size bytes of a root. */
#define EACH_PIECE(piece, verifier, root, from, size)                                                                  \
  for (guint32 (piece) = find_point (&(verifier)->pieces, (Point){ .space = (root), .offset = (from) });               \
       (verifier)->pieces.data[piece].offset < (from) + (size); (piece)++)

/* Where byte @offset of the root lies. Slots of one root in one pool are the same memory. */
static Point
locate (const Verifier *verifier, const GschedPlace *place, guint64 offset)
{
  if (place->image != 0)
    return (Point){ .space = FIRST_IMAGE_SPACE + (place - verifier->schedule->places.data), .offset = offset };
  if (place->arena == GSCHED_NONE)
    return (Point){ .space = ((guint64) place->pool + 1) << 32 | place->root, .offset = offset };
  return (Point){ .space = place->arena, .offset = place->offset + offset - place->start };
}

/* Loops over the cells where @place keeps a piece. */
#define EACH_CELL(cell, verifier, place, piece)                                                                        \
  for (Cell * (cell) = &(verifier)->cells[find_point (                                                                 \
           &(verifier)->cell_starts, locate (verifier, place, (verifier)->pieces.data[piece].offset))];                \
       (verifier)->cell_starts.data[(cell) - (verifier)->cells].offset <                                               \
       locate (verifier, place, (verifier)->pieces.data[(piece) + 1].offset).offset;                                   \
       (cell)++)

static const GschedImageMemory *
get_image_memory (const Verifier *verifier, const GschedPlace *place)
{
  return gsched_problem_get_image_memory (verifier->problem, verifier->model, place->image,
                                          gsched_pool_device (place->pool));
}

/* What only an image, or only linear bytes, must keep to. */
static gboolean
check_layout (const Verifier *verifier, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];
  gboolean is_image = place->image != 0;
  gboolean is_slot = place->arena == GSCHED_NONE;

  if (!is_slot && verifier->schedule->arenas.data[place->arena].holds_images != is_image)
    return gsched_fail (verifier->error, VALIDATION, "Place %u mixes images and linear bytes in an arena",
                        operand->place);
  if (operand->is_fresh && (!is_image || is_slot))
    return gsched_fail (verifier->error, VALIDATION, "Place %u is marked fresh, but is no image in an arena",
                        operand->place);
  if (is_image && (operand->size != place->size || !gsched_pool_is_own (place->pool)))
    return gsched_fail (verifier->error, VALIDATION, "Image %u is used in part, or is not in a device's own pool",
                        operand->place);
  if (is_image && is_slot && place->size != verifier->problem->roots.data[place->root].bytes)
    return gsched_fail (verifier->error, VALIDATION, "Image %u is a slot for a part of a tensor", operand->place);
  return TRUE;
}

static gboolean
check_operand (const Verifier *verifier, const GschedOperand *operand)
{
  const GschedSchedule *schedule = verifier->schedule;
  const GschedPlace *place = &schedule->places.data[operand->place];
  const GschedArena *arena;
  guint64 bytes = place->size;
  gboolean fits, is_aligned;

  if (operand->offset < place->start || operand->offset + operand->size > place->start + place->size)
    return gsched_fail (verifier->error, VALIDATION, "An operand lies outside place %u", operand->place);
  if (!check_layout (verifier, operand))
    return FALSE;
  if (place->arena == GSCHED_NONE)
    {
      if (verifier->problem->roots.data[place->root].role == GSCHED_ROLE_TEMPORARY)
        return gsched_fail (verifier->error, VALIDATION, "Place %u is a slot for a temporary", operand->place);
      return TRUE;
    }

  arena = &schedule->arenas.data[place->arena];
  if (place->image != 0)
    {
      bytes = get_image_memory (verifier, place)->bytes;
      is_aligned = place->offset % get_image_memory (verifier, place)->alignment == 0;
    }
  else
    is_aligned = (place->offset - place->start) % gsched_machine_model_alignment (verifier->model, place->pool) == 0;
  fits = arena->pool == place->pool && place->offset + bytes <= arena->bytes &&
         arena->bytes <= gsched_machine_model_max_allocation (verifier->model, place->pool);
  if (!fits || !is_aligned)
    return gsched_fail (verifier->error, VALIDATION, "Place %u is misaligned, or does not fit its arena",
                        operand->place);
  return TRUE;
}

static void
add_range (Points *points, guint64 space, guint64 offset, guint64 size)
{
  gsched_vector_push (points, (Point){ .space = space, .offset = offset });
  gsched_vector_push (points, (Point){ .space = space, .offset = offset + size });
}

/* Cuts the roots at both ends of every use and operand, and lists each piece's writers. */
static gboolean
cut_pieces (Verifier *verifier)
{
  const GschedProblem *problem = verifier->problem;

  for (guint32 root = 0; root < problem->roots.len; root++)
    add_range (&verifier->pieces, root, 0, problem->roots.data[root].bytes);
  GSCHED_EACH (use, &problem->uses)
    add_range (&verifier->pieces, use->root, use->offset, use->size);
  GSCHED_EACH (operand, &verifier->schedule->operands)
    {
      if (operand->place == GSCHED_NONE)
        continue;
      if (!check_operand (verifier, operand))
        return FALSE;
      add_range (&verifier->pieces, verifier->schedule->places.data[operand->place].root, operand->offset,
                 operand->size);
    }
  sort_points (&verifier->pieces);

  verifier->writers = g_new0 (GschedIndices, verifier->pieces.len);
  for (guint32 node = 0; node < problem->nodes.len; node++)
    for (guint32 i = 0; i < problem->nodes.data[node].n_uses; i++)
      {
        const GschedUse *use = &problem->uses.data[problem->nodes.data[node].first_use + i];

        if (use->access & GSCHED_ACCESS_WRITE)
          EACH_PIECE (piece, verifier, use->root, use->offset, use->size)
            gsched_vector_push (&verifier->writers[piece], node);
      }
  return TRUE;
}

/* Cuts memory wherever a place has the end of a piece, and gives inputs and constants their initial values. */
static void
cut_cells (Verifier *verifier)
{
  GSCHED_EACH (place, &verifier->schedule->places)
    {
      guint32 piece = find_point (&verifier->pieces, (Point){ .space = place->root });

      for (; verifier->pieces.data[piece].space == place->root &&
             verifier->pieces.data[piece].offset <= place->start + place->size;
           piece++)
        if (verifier->pieces.data[piece].offset >= place->start)
          gsched_vector_push (&verifier->cell_starts, locate (verifier, place, verifier->pieces.data[piece].offset));
      if (place->image != 0 && place->arena != GSCHED_NONE)
        add_range (&verifier->cell_starts, place->arena, place->offset, get_image_memory (verifier, place)->bytes);
    }
  sort_points (&verifier->cell_starts);

  verifier->cells = g_new (Cell, verifier->cell_starts.len);
  for (guint32 cell = 0; cell < verifier->cell_starts.len; cell++)
    verifier->cells[cell] =
        (Cell){ .piece = GSCHED_NONE, .writer = GSCHED_NONE, .last_step = GSCHED_NONE, .image = GSCHED_NONE };
  GSCHED_EACH (place, &verifier->schedule->places)
    if (place->arena == GSCHED_NONE && verifier->problem->roots.data[place->root].role != GSCHED_ROLE_OUTPUT)
      EACH_PIECE (piece, verifier, place->root, place->start, place->size)
        EACH_CELL (cell, verifier, place, piece)
          cell->piece = piece;
}

/* The version of a piece once the nodes before @node have run in order. */
static guint32
version_before (const Verifier *verifier, guint32 piece, guint32 node)
{
  const GschedIndices *writers = &verifier->writers[piece];
  guint32 low = 0, high = writers->len;

  while (low < high)
    {
      guint32 middle = low + (high - low) / 2;

      if (writers->data[middle] < node)
        low = middle + 1;
      else
        high = middle;
    }
  return low > 0 ? writers->data[low - 1] + 1 : INITIAL;
}

/* The version that @place has of a piece, or GSCHED_NONE. */
static guint32
version_in (const Verifier *verifier, const GschedPlace *place, guint32 piece)
{
  guint32 version = GSCHED_NONE;

  EACH_CELL (cell, verifier, place, piece)
    {
      if (cell->piece != piece || (version != GSCHED_NONE && version != cell->version))
        return GSCHED_NONE;
      version = cell->version;
    }
  return version;
}

/* Whether @place holds the piece as @node must see it. Bytes of a temporary or an output that nobody has written may
 * hold anything. */
static gboolean
has_value_before (const Verifier *verifier, const GschedPlace *place, guint32 piece, guint32 node)
{
  GschedRole role = verifier->problem->roots.data[place->root].role;
  guint32 version = version_before (verifier, piece, node);

  return (version == INITIAL && (role == GSCHED_ROLE_TEMPORARY || role == GSCHED_ROLE_OUTPUT)) ||
         version_in (verifier, place, piece) == version;
}

static gboolean
require_order (Verifier *verifier, guint32 earlier, guint32 later)
{
  const GschedStep *steps = verifier->schedule->steps.data;

  if (earlier == GSCHED_NONE || earlier == later || gsched_precedence_holds (verifier->precedence, earlier, later))
    return TRUE;
  return gsched_fail (verifier->error, VALIDATION, "Step %u, for node %u, races step %u, for node %u", later,
                      steps[later].node, earlier, steps[earlier].node);
}

/* Checks that the step is ordered after each earlier access to the cell that it conflicts with. */
static gboolean
record_access (Verifier *verifier, Cell *cell, guint32 step, const GschedOperand *operand)
{
  if (cell->last_step == step && cell->last_place != operand->place)
    return gsched_fail (verifier->error, VALIDATION, "Step %u uses places %u and %u, which share bytes", step,
                        cell->last_place, operand->place);
  cell->last_step = step;
  cell->last_place = operand->place;

  if (!require_order (verifier, cell->writer, step))
    return FALSE;
  if (!(operand->access & GSCHED_ACCESS_WRITE))
    {
      gsched_vector_push (&cell->readers, step);
      return TRUE;
    }
  GSCHED_EACH (reader, &cell->readers)
    if (!require_order (verifier, *reader, step))
      return FALSE;
  cell->readers.len = 0;
  cell->writer = step;
  return TRUE;
}

/* The version that a step leaves in a piece that it writes. */
static guint32
version_written (const Verifier *verifier, const GschedStep *step, guint32 piece)
{
  const GschedSchedule *schedule = verifier->schedule;

  if (step->kind == GSCHED_STEP_TRANSFER || step->kind == GSCHED_STEP_CONVERT)
    return version_in (verifier, &schedule->places.data[schedule->operands.data[step->first_operand].place], piece);
  return step->kind == GSCHED_STEP_NODE ? step->node + 1 : GSCHED_NONE;
}

/* Accesses each cell under an operand, and leaves the new version in those that it writes. */
static gboolean
run_operand (Verifier *verifier, guint32 index, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];

  EACH_PIECE (piece, verifier, place->root, operand->offset, operand->size)
    {
      guint32 version = version_written (verifier, &verifier->schedule->steps.data[index], piece);

      EACH_CELL (cell, verifier, place, piece)
        {
          if (!record_access (verifier, cell, index, operand))
            return FALSE;
          if (!(operand->access & GSCHED_ACCESS_WRITE))
            continue;
          cell->piece = version != GSCHED_NONE ? piece : GSCHED_NONE;
          cell->version = version;
        }
    }
  return TRUE;
}

/* Accesses the memory of an image in an arena. A fresh operand starts the image's life there, with no value, and any
 * other must find it alive. */
static gboolean
run_image_memory (Verifier *verifier, guint32 index, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];
  guint64 end = place->offset + get_image_memory (verifier, place)->bytes;
  guint32 at = find_point (&verifier->cell_starts, (Point){ .space = place->arena, .offset = place->offset });
  GschedOperand access = *operand;

  if (operand->is_fresh)
    {
      access.access = GSCHED_ACCESS_WRITE;
      EACH_PIECE (piece, verifier, place->root, place->start, place->size)
        EACH_CELL (cell, verifier, place, piece)
          cell->piece = GSCHED_NONE;
    }
  for (; verifier->cell_starts.data[at].offset < end; at++)
    {
      Cell *cell = &verifier->cells[at];

      if (!record_access (verifier, cell, index, &access))
        return FALSE;
      if (operand->is_fresh)
        cell->image = operand->place;
      if (cell->image != operand->place)
        return gsched_fail (verifier->error, VALIDATION,
                            "Step %u uses image %u, which was not marked fresh, or has lost its memory to another",
                            index, operand->place);
    }
  return TRUE;
}

/* Whether @operand is the bytes of @use, in a pool where a node on @device can work. */
static gboolean
gives_argument (const Verifier *verifier, const GschedOperand *operand, const GschedUse *use, guint device)
{
  const GschedPlace *place;

  if (operand->place == GSCHED_NONE)
    return FALSE;
  place = &verifier->schedule->places.data[operand->place];
  if (place->root != use->root || operand->offset != use->offset || operand->size != use->size ||
      operand->access != use->access || place->image != use->image)
    return FALSE;
  if (device == GSCHED_HOST)
    return gsched_machine_model_host_reaches (verifier->model, place->pool);
  return place->pool == gsched_own_pool (device);
}

static gboolean
check_argument (const Verifier *verifier, const GschedStep *step, const GschedUse *use, const GschedOperand *operand)
{
  if (use->size == 0)
    return TRUE;
  if (!gives_argument (verifier, operand, use, gsched_queue_device (step->queue)))
    return gsched_fail (verifier->error, VALIDATION, "Node %u is not given its argument", step->node);
  if (use->access == GSCHED_ACCESS_NONE || use->replaces)
    return TRUE;

  EACH_PIECE (piece, verifier, use->root, use->offset, use->size)
    if (!has_value_before (verifier, &verifier->schedule->places.data[operand->place], piece, step->node))
      return gsched_fail (verifier->error, VALIDATION,
                          "Node %u does not see the last write to byte %" G_GUINT64_FORMAT " of tensor %u", step->node,
                          verifier->pieces.data[piece].offset, use->root);
  return TRUE;
}

static gboolean
check_node (Verifier *verifier, guint32 index)
{
  const GschedProblem *problem = verifier->problem;
  const GschedStep *step = &verifier->schedule->steps.data[index];
  const GschedNode *node = &problem->nodes.data[step->node];

  if (verifier->node_steps[step->node] != GSCHED_NONE || step->n_operands != node->n_uses ||
      !(node->devices & GSCHED_BIT (gsched_queue_device (step->queue))))
    return gsched_fail (verifier->error, VALIDATION, "Node %u runs twice, or on a device that cannot run it",
                        step->node);
  verifier->node_steps[step->node] = index;

  for (guint32 i = 0; i < node->n_after; i++)
    {
      guint32 earlier = verifier->node_steps[problem->after.data[node->first_after + i]];

      if (earlier == GSCHED_NONE)
        return gsched_fail (verifier->error, VALIDATION, "Node %u runs before one that it is to follow", step->node);
      if (!require_order (verifier, earlier, index))
        return FALSE;
    }
  for (guint32 i = 0; i < node->n_uses; i++)
    if (!check_argument (verifier, step, &problem->uses.data[node->first_use + i],
                         &verifier->schedule->operands.data[step->first_operand + i]))
      return FALSE;
  return TRUE;
}

/* A device copies within the pools that it reaches: its own and its staging pool, or its own and any other by a link.
 */
static gboolean
check_transfer (const Verifier *verifier, const GschedStep *step)
{
  const GschedOperand *operands = &verifier->schedule->operands.data[step->first_operand];
  const GschedPlace *from = &verifier->schedule->places.data[operands[0].place];
  const GschedPlace *to = &verifier->schedule->places.data[operands[1].place];
  gboolean has_same_bytes =
      from->root == to->root && operands[0].offset == operands[1].offset && operands[0].size == operands[1].size;
  guint device = gsched_queue_device (step->queue);
  guint64 pools = GSCHED_BIT (from->pool) | GSCHED_BIT (to->pool);
  gboolean reached = (pools & GSCHED_BIT (gsched_own_pool (device))) != 0;

  if (device == GSCHED_HOST)
    reached = gsched_machine_model_host_reaches (verifier->model, from->pool) &&
              gsched_machine_model_host_reaches (verifier->model, to->pool);
  else if (verifier->model->devices[device].sharing != GSCHED_SHARING_LINKED)
    reached &= (pools & GSCHED_BIT (gsched_staging_pool (device))) != 0;
  if (!reached || !has_same_bytes || from->image != 0 || to->image != 0)
    return gsched_fail (verifier->error, VALIDATION, "A transfer for node %u is not one that its queue can make",
                        step->node);
  return TRUE;
}

/* A device converts on its compute queue, between an image and the same bytes of its own pool. */
static gboolean
check_conversion (const Verifier *verifier, const GschedStep *step)
{
  const GschedOperand *operands = &verifier->schedule->operands.data[step->first_operand];
  const GschedPlace *from = &verifier->schedule->places.data[operands[0].place];
  const GschedPlace *to = &verifier->schedule->places.data[operands[1].place];
  gboolean has_same_bytes =
      from->root == to->root && operands[0].offset == operands[1].offset && operands[0].size == operands[1].size;
  gboolean has_one_image = (from->image != 0) != (to->image != 0);
  gboolean reached =
      from->pool == to->pool && step->queue == gsched_queue (gsched_pool_device (to->pool), GSCHED_QUEUE_COMPUTE);

  if (!has_same_bytes || !has_one_image || !reached)
    return gsched_fail (verifier->error, VALIDATION, "A conversion for node %u is not one that its queue can make",
                        step->node);
  if (locate (verifier, from->image != 0 ? to : from, operands[0].offset).offset % GSCHED_TEXEL_ALIGNMENT != 0)
    return gsched_fail (verifier->error, VALIDATION, "A conversion for node %u has misaligned linear bytes",
                        step->node);
  return TRUE;
}

static gboolean
check_step (Verifier *verifier, guint32 index)
{
  const GschedStep *step = &verifier->schedule->steps.data[index];

  switch (step->kind)
    {
    case GSCHED_STEP_NODE:
      return check_node (verifier, index);
    case GSCHED_STEP_TRANSFER:
      return check_transfer (verifier, step);
    case GSCHED_STEP_CONVERT:
      return check_conversion (verifier, step);
    case GSCHED_STEP_POISON:
    default:
      return TRUE;
    }
}

static gboolean
run_step (Verifier *verifier, guint32 index)
{
  const GschedSchedule *schedule = verifier->schedule;
  const GschedStep *step = &schedule->steps.data[index];

  /* A fresh image loses its value before the step reads anything. */
  for (guint32 i = step->first_operand; i < step->first_operand + step->n_operands; i++)
    {
      const GschedOperand *operand = &schedule->operands.data[i];
      const GschedPlace *place = operand->place != GSCHED_NONE ? &schedule->places.data[operand->place] : NULL;

      if (place == NULL || place->image == 0 || place->arena == GSCHED_NONE)
        continue;
      if (!run_image_memory (verifier, index, operand))
        return FALSE;
    }
  if (!check_step (verifier, index))
    return FALSE;

  for (guint32 i = step->first_operand; i < step->first_operand + step->n_operands; i++)
    {
      const GschedOperand *operand = &schedule->operands.data[i];

      if (operand->place == GSCHED_NONE || operand->access == GSCHED_ACCESS_NONE)
        continue;
      if (!run_operand (verifier, index, operand))
        return FALSE;
    }
  return TRUE;
}

/* Checks what the run leaves: each slot has its root's last version, each written root that outlives the run has a
 * slot, and each side effect happened. */
static gboolean
check_results (const Verifier *verifier)
{
  const GschedProblem *problem = verifier->problem;
  g_autofree guint8 *bound = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (place, &verifier->schedule->places)
    {
      if (place->arena != GSCHED_NONE)
        continue;
      bound[place->root] = TRUE;
      EACH_PIECE (piece, verifier, place->root, 0, problem->roots.data[place->root].bytes)
        if (!has_value_before (verifier, place, piece, problem->nodes.len))
          return gsched_fail (verifier->error, VALIDATION, "Tensor %u does not end with its last write", place->root);
    }
  for (guint32 piece = 0; piece + 1 < verifier->pieces.len; piece++)
    {
      guint32 root = verifier->pieces.data[piece].space;

      if (verifier->writers[piece].len > 0 && !bound[root] && problem->roots.data[root].role != GSCHED_ROLE_TEMPORARY)
        return gsched_fail (verifier->error, VALIDATION, "Tensor %u is written, but not kept", root);
    }
  for (guint32 node = 0; node < problem->nodes.len; node++)
    if (problem->nodes.data[node].side_effect && verifier->node_steps[node] == GSCHED_NONE)
      return gsched_fail (verifier->error, VALIDATION, "Node %u has a side effect, but does not run", node);
  return TRUE;
}

static gboolean
verify (Verifier *verifier)
{
  verifier->precedence = gsched_precedence_new (verifier->schedule, verifier->model, verifier->error);
  if (verifier->precedence == NULL)
    return FALSE;
  if (!cut_pieces (verifier))
    return FALSE;
  cut_cells (verifier);
  for (guint32 index = 0; index < verifier->schedule->steps.len; index++)
    if (!run_step (verifier, index))
      return FALSE;
  return check_results (verifier);
}

static void
verifier_clear (Verifier *verifier)
{
  for (guint32 piece = 0; verifier->writers != NULL && piece < verifier->pieces.len; piece++)
    gsched_vector_clear (&verifier->writers[piece]);
  for (guint32 cell = 0; verifier->cells != NULL && cell < verifier->cell_starts.len; cell++)
    gsched_vector_clear (&verifier->cells[cell].readers);
  g_free (verifier->writers);
  g_free (verifier->cells);
  g_free (verifier->node_steps);
  gsched_vector_clear (&verifier->pieces);
  gsched_vector_clear (&verifier->cell_starts);
  g_clear_pointer (&verifier->precedence, gsched_precedence_free);
}

gboolean
gsched_schedule_verify (const GschedSchedule *schedule,
                        const GschedProblem *problem,
                        const GschedMachineModel *model,
                        GError **error)
{
  Verifier verifier = {
    .schedule = schedule,
    .problem = problem,
    .model = model,
    .node_steps = gsched_indices_new (problem->nodes.len, GSCHED_NONE),
    .error = error,
  };
  gboolean is_sound = verify (&verifier);

  verifier_clear (&verifier);
  if (!is_sound)
    return gsched_fail_in (error, "The plan is unsound: ");
  return TRUE;
}
