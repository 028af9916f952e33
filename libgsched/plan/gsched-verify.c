/* Checks a finished schedule by symbolic execution, as gsched-verifier.h describes. Each read must find the version
 * that running the nodes in order would give, and each two conflicting accesses must be ordered.
 *
 * A run through the steps costs the number of cells under all the operands, times their depth in loops. A straight
 * schedule needs one run, and one with loops a few.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verifier.h"

/* Whether @place holds the piece as it must be seen at that moment. */
static gboolean
has_value_at (const GschedVerifier *verifier, const GschedPlace *place, guint32 piece, GschedMoment moment)
{
  guint32 version = gsched_verifier_version_at (verifier, piece, moment);

  return gsched_verifier_is_undefined (verifier, piece, version) ||
         gsched_verifier_version_in (verifier, place, piece) == version;
}

static gboolean
require_order (GschedVerifier *verifier, guint32 earlier, guint32 later)
{
  const GschedStep *steps = verifier->schedule->steps.data;

  if (earlier == GSCHED_NONE || earlier == later || gsched_precedence_holds (verifier->precedence, earlier, later))
    return TRUE;
  return gsched_fail (verifier->error, VALIDATION, "Step %u, for node %u, races step %u, for node %u", later,
                      steps[later].node, earlier, steps[earlier].node);
}

/* Checks that the step is ordered after each earlier access to the cell that it conflicts with. */
static gboolean
record_access (GschedVerifier *verifier, GschedCell *cell, guint32 step, const GschedOperand *operand)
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
version_written (const GschedVerifier *verifier, const GschedStep *step, guint32 piece)
{
  const GschedSchedule *schedule = verifier->schedule;

  if (step->kind == GSCHED_STEP_TRANSFER || step->kind == GSCHED_STEP_CONVERT)
    return gsched_verifier_version_in (
        verifier, &schedule->places.data[schedule->operands.data[step->first_operand].place], piece);
  return step->kind == GSCHED_STEP_NODE ? step->node + 1 : GSCHED_NONE;
}

/* Accesses each cell under an operand, and leaves the new version in those that it writes. */
static gboolean
run_operand (GschedVerifier *verifier, guint32 index, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];

  GSCHED_EACH_PIECE (piece, verifier, place->root, operand->offset, operand->size)
    {
      guint32 version = version_written (verifier, &verifier->schedule->steps.data[index], piece);

      GSCHED_EACH_CELL (cell, verifier, place, piece)
        {
          if (!record_access (verifier, cell, index, operand))
            return FALSE;
          if (!(operand->access & GSCHED_ACCESS_WRITE))
            continue;
          cell->contents.piece = version != GSCHED_NONE ? piece : GSCHED_NONE;
          cell->contents.version = version;
        }
    }
  return TRUE;
}

/* Accesses the memory of an image in an arena. A fresh operand starts the image's life there, with no value, and any
 * other must find it alive. */
static gboolean
run_image_memory (GschedVerifier *verifier, guint32 index, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];
  GschedOperand access = *operand;

  if (operand->is_fresh)
    {
      access.access = GSCHED_ACCESS_WRITE;
      GSCHED_EACH_PIECE (piece, verifier, place->root, place->start, place->size)
        GSCHED_EACH_CELL (cell, verifier, place, piece)
          cell->contents.piece = GSCHED_NONE;
    }
  GSCHED_EACH_IMAGE_CELL (cell, verifier, place)
    {
      if (!record_access (verifier, cell, index, &access))
        return FALSE;
      if (operand->is_fresh)
        cell->contents.image = operand->place;
      if (cell->contents.image != operand->place)
        return gsched_fail (verifier->error, VALIDATION,
                            "Step %u uses image %u, which was not marked fresh, or has lost its memory to another",
                            index, operand->place);
    }
  return TRUE;
}

/* Whether @operand is the bytes of @use, in a pool where a node on @device can work. */
static gboolean
gives_argument (const GschedVerifier *verifier, const GschedOperand *operand, const GschedUse *use, guint device)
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
check_argument (const GschedVerifier *verifier,
                const GschedStep *step,
                const GschedUse *use,
                const GschedOperand *operand)
{
  GschedMoment moment = { .node = step->node, .loop = verifier->loops[step->node] };

  if (use->size == 0)
    return TRUE;
  if (!gives_argument (verifier, operand, use, gsched_queue_device (step->queue)))
    return gsched_fail (verifier->error, VALIDATION, "Node %u is not given its argument", step->node);
  if (use->access == GSCHED_ACCESS_NONE || use->replaces)
    return TRUE;

  GSCHED_EACH_PIECE (piece, verifier, use->root, use->offset, use->size)
    if (!has_value_at (verifier, &verifier->schedule->places.data[operand->place], piece, moment))
      return gsched_fail (verifier->error, VALIDATION,
                          "Node %u does not see the last write to byte %" PRIu64 " of tensor %u", step->node,
                          verifier->pieces.data[piece].offset, use->root);
  return TRUE;
}

/* Checks that the step is its node's only one, and comes after those that the node is to follow. */
static gboolean
check_turn (GschedVerifier *verifier, guint32 index)
{
  const GschedProblem *problem = verifier->problem;
  const GschedStep *step = &verifier->schedule->steps.data[index];
  const GschedNode *node = &problem->nodes.data[step->node];

  if (verifier->node_steps[step->node] != GSCHED_NONE || (step->kind == GSCHED_STEP_LOOP) != (node->n_inner > 0))
    return gsched_fail (verifier->error, VALIDATION, "Node %u runs twice, or as the wrong kind of step", step->node);
  verifier->node_steps[step->node] = index;

  for (guint32 i = 0; i < node->n_after; i++)
    {
      guint32 earlier = verifier->node_steps[problem->after.data[node->first_after + i]];

      if (earlier == GSCHED_NONE)
        return gsched_fail (verifier->error, VALIDATION, "Node %u runs before one that it is to follow", step->node);
      if (!require_order (verifier, earlier, index))
        return FALSE;
    }
  return TRUE;
}

static gboolean
check_node (GschedVerifier *verifier, guint32 index)
{
  const GschedProblem *problem = verifier->problem;
  const GschedStep *step = &verifier->schedule->steps.data[index];
  const GschedNode *node = &problem->nodes.data[step->node];

  if (!check_turn (verifier, index))
    return FALSE;
  if (step->n_operands != node->n_uses || !(node->devices & GSCHED_BIT (gsched_queue_device (step->queue))))
    return gsched_fail (verifier->error, VALIDATION,
                        "Node %u has the wrong number of operands, or runs on a device that cannot run it", step->node);
  for (guint32 i = 0; i < node->n_uses; i++)
    if (!check_argument (verifier, step, &problem->uses.data[node->first_use + i],
                         &verifier->schedule->operands.data[step->first_operand + i]))
      return FALSE;
  return TRUE;
}

static gboolean
check_step (GschedVerifier *verifier, guint32 index)
{
  const GschedStep *step = &verifier->schedule->steps.data[index];

  switch (step->kind)
    {
    case GSCHED_STEP_NODE:
      return check_node (verifier, index);
    case GSCHED_STEP_TRANSFER:
      return gsched_verifier_check_transfer (verifier, step);
    case GSCHED_STEP_CONVERT:
      return gsched_verifier_check_conversion (verifier, step);
    case GSCHED_STEP_POISON:
    default:
      return TRUE;
    }
}

static gboolean
run_step (GschedVerifier *verifier, guint32 index)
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

static gboolean run_chunks (GschedVerifier *verifier, guint32 first, guint32 past, guint32 loop);

static gboolean
run_loop (GschedVerifier *verifier, guint32 index)
{
  const GschedStep *step = &verifier->schedule->steps.data[index];
  guint32 first = step->chunk + 1;
  GschedAssumptions assumptions = { 0 };
  gboolean is_sound;

  if (!check_turn (verifier, index))
    return FALSE;
  is_sound = gsched_verifier_enter_loop (verifier, index, &assumptions);
  if (is_sound)
    is_sound = run_chunks (verifier, first, first + verifier->schedule->chunks.data[step->chunk].n_inner, step->node);
  if (is_sound)
    gsched_verifier_leave_loop (verifier, index, &assumptions);
  gsched_vector_clear (&assumptions);
  if (!is_sound)
    return gsched_fail_in (verifier->error, "In the loop of node %u: ", step->node);
  return TRUE;
}

/* Runs the chunks from @first up to @past, which are the body of @loop. */
static gboolean
run_chunks (GschedVerifier *verifier, guint32 first, guint32 past, guint32 loop)
{
  const GschedSchedule *schedule = verifier->schedule;

  for (guint32 at = first; at < past; at += 1 + schedule->chunks.data[at].n_inner)
    {
      const GschedChunk *chunk = &schedule->chunks.data[at];

      for (guint32 index = chunk->first_step; index < chunk->first_step + chunk->n_steps; index++)
        {
          const GschedStep *step = &schedule->steps.data[index];
          gboolean is_sound;

          if (verifier->loops[step->node] != loop)
            return gsched_fail (verifier->error, VALIDATION, "Step %u is not in the loop of its node %u", index,
                                step->node);
          is_sound = step->kind == GSCHED_STEP_LOOP ? run_loop (verifier, index) : run_step (verifier, index);
          if (!is_sound)
            return FALSE;
        }
    }
  return TRUE;
}

/* Checks what the run leaves: each slot has its root's last version, each written root that outlives the run has a
 * slot, and each side effect happened. */
static gboolean
check_results (const GschedVerifier *verifier)
{
  const GschedProblem *problem = verifier->problem;
  GschedMoment end = { .node = problem->nodes.len, .loop = GSCHED_NONE };
  g_autofree guint8 *bound = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (place, &verifier->schedule->places)
    {
      if (place->arena != GSCHED_NONE)
        continue;
      bound[place->root] = TRUE;
      GSCHED_EACH_PIECE (piece, verifier, place->root, 0, problem->roots.data[place->root].bytes)
        if (!has_value_at (verifier, place, piece, end))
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

/* Each node's loop is the last one before it that has not ended. */
static void
find_loops (GschedVerifier *verifier)
{
  for (guint32 node = 1; node < verifier->problem->nodes.len; node++)
    {
      guint32 loop = node - 1;

      while (!gsched_verifier_is_within (verifier, node, loop))
        loop = verifier->loops[loop];
      verifier->loops[node] = loop;
    }
}

static void
start_run (GschedVerifier *verifier)
{
  gsched_verifier_reset_cells (verifier);
  for (guint32 node = 0; node < verifier->problem->nodes.len; node++)
    verifier->node_steps[node] = GSCHED_NONE;
  for (guint32 arena = 0; arena < verifier->schedule->arenas.len; arena++)
    verifier->arena_claims[arena].step = GSCHED_NONE;
  verifier->n_assumptions = 0;
  verifier->has_refuted = FALSE;
}

static gboolean
verify (GschedVerifier *verifier)
{
  verifier->precedence = gsched_precedence_new (verifier->schedule, verifier->model, verifier->error);
  if (verifier->precedence == NULL)
    return FALSE;
  if (!gsched_verifier_check_operands (verifier))
    return FALSE;
  find_loops (verifier);
  gsched_verifier_cut (verifier);

  /* A run proves nothing if it relied on what it then refuted. A fault that it finds is real even so. */
  do
    {
      start_run (verifier);
      if (!run_chunks (verifier, 0, verifier->schedule->chunks.len, GSCHED_NONE))
        return FALSE;
    }
  while (verifier->has_refuted);
  return check_results (verifier);
}

static void
verifier_clear (GschedVerifier *verifier)
{
  for (guint32 piece = 0; verifier->writers != NULL && piece < verifier->pieces.len; piece++)
    gsched_vector_clear (&verifier->writers[piece]);
  for (guint32 cell = 0; verifier->cells != NULL && cell < verifier->cell_starts.len; cell++)
    gsched_vector_clear (&verifier->cells[cell].readers);
  g_free (verifier->writers);
  g_free (verifier->cells);
  g_free (verifier->node_steps);
  g_free (verifier->loops);
  g_free (verifier->arena_claims);
  gsched_vector_clear (&verifier->is_refuted);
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
  GschedVerifier verifier = {
    .schedule = schedule,
    .problem = problem,
    .model = model,
    .node_steps = gsched_indices_new (problem->nodes.len, GSCHED_NONE),
    .loops = gsched_indices_new (problem->nodes.len, GSCHED_NONE),
    .arena_claims = g_new0 (GschedClaim, schedule->arenas.len + 1),
    .error = error,
  };
  gboolean is_sound = verify (&verifier);

  verifier_clear (&verifier);
  if (!is_sound)
    return gsched_fail_in (error, "The plan is unsound: ");
  return TRUE;
}
