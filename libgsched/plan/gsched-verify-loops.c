/* Proves a loop for any number of rounds by induction, with one run through its body.
 *
 * A cell that holds the right version of a piece before the loop is assumed to do so at the start of every round. If
 * it does so again at the end of the round, that is proved, and it holds after the loop too, also after no round. Any
 * other cell that the body touches holds nothing at those times. An assumption that fails is refuted for good, and the
 * verifier starts again without it, as optimistic data-flow analyses do (Click and Cooper, 1995).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verifier.h"

static const GschedContents nothing = { .piece = GSCHED_NONE, .image = GSCHED_NONE };

typedef struct
{
  GschedVerifier *verifier;
  guint32 step; /* the loop's */
  guint32 node;
  GschedAssumptions *assumptions;
} Entry;

static gboolean
holds_at (const GschedVerifier *verifier, const GschedCell *cell, guint32 piece, GschedMoment moment)
{
  guint32 version = gsched_verifier_version_at (verifier, piece, moment);

  return gsched_verifier_is_undefined (verifier, piece, version) ||
         (cell->contents.piece == piece && cell->contents.version == version);
}

/* Makes the loop's one assumption about a cell. @piece is GSCHED_NONE in an arena of images. */
static void
assume (Entry *entry, GschedCell *cell, guint32 piece)
{
  GschedVerifier *verifier = entry->verifier;
  GschedMoment before = { .node = entry->node, .loop = verifier->loops[entry->node] };
  GschedMoment head = { .node = entry->node + 1, .loop = entry->node };
  GschedAssumption assumption = { .cell = cell, .contents = nothing };

  if (cell->last_loop == entry->step)
    return;
  cell->last_loop = entry->step;
  assumption.number = verifier->n_assumptions++;
  if (assumption.number == verifier->is_refuted.len)
    gsched_vector_push (&verifier->is_refuted, FALSE);

  if (!verifier->is_refuted.data[assumption.number])
    {
      assumption.contents.image = cell->contents.image;
      if (piece != GSCHED_NONE && holds_at (verifier, cell, piece, before))
        {
          assumption.contents.piece = piece;
          assumption.contents.version = gsched_verifier_version_at (verifier, piece, head);
        }
    }
  cell->contents = assumption.contents;
  gsched_vector_push (entry->assumptions, assumption);
}

static void
add_claim (GschedClaim *claim, guint32 step, GschedAccess access)
{
  if (claim->step != step)
    *claim = (GschedClaim){ .step = step };
  claim->access |= access;
}

/* An operand of a loop stands for its bytes of a slot, or for the whole of its arena. */
static void
record_claims (Entry *entry, const GschedOperand *operand)
{
  GschedVerifier *verifier = entry->verifier;
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];

  if (place->arena != GSCHED_NONE)
    {
      add_claim (&verifier->arena_claims[place->arena], entry->step, operand->access);
      return;
    }
  GSCHED_EACH_PIECE (piece, verifier, place->root, operand->offset, operand->size)
    GSCHED_EACH_CELL (cell, verifier, place, piece)
      add_claim (&cell->claim, entry->step, operand->access);
}

/* Makes the assumptions about an operand of the body. Returns whether the loop's step covers it. */
static gboolean
visit_operand (Entry *entry, const GschedOperand *operand)
{
  GschedVerifier *verifier = entry->verifier;
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];

  if (place->image != 0 && place->arena != GSCHED_NONE)
    GSCHED_EACH_IMAGE_CELL (cell, verifier, place)
      assume (entry, cell, GSCHED_NONE);

  GSCHED_EACH_PIECE (piece, verifier, place->root, operand->offset, operand->size)
    GSCHED_EACH_CELL (cell, verifier, place, piece)
      {
        const GschedClaim *claim = place->arena != GSCHED_NONE ? &verifier->arena_claims[place->arena] : &cell->claim;

        if (claim->step != entry->step || (operand->access & ~claim->access) != 0)
          return FALSE;
        assume (entry, cell, piece);
      }
  return TRUE;
}

gboolean
gsched_verifier_enter_loop (GschedVerifier *verifier, guint32 step, GschedAssumptions *assumptions)
{
  const GschedSchedule *schedule = verifier->schedule;
  const GschedStep *loop = &schedule->steps.data[step];
  const GschedChunk *last = &schedule->chunks.data[loop->chunk + schedule->chunks.data[loop->chunk].n_inner];
  Entry entry = { .verifier = verifier, .step = step, .node = loop->node, .assumptions = assumptions };

  GSCHED_EACH_OPERAND (operand, schedule, loop)
    {
      if (operand->is_fresh)
        return gsched_fail (verifier->error, VALIDATION, "Step %u is a loop, and cannot start an image's life", step);
      record_claims (&entry, operand);
    }

  for (guint32 inner = step + 1; inner < last->first_step + last->n_steps; inner++)
    {
      if (schedule->steps.data[inner].kind == GSCHED_STEP_LOOP)
        continue;
      GSCHED_EACH_OPERAND (operand, schedule, &schedule->steps.data[inner])
        if (!visit_operand (&entry, operand))
          return gsched_fail (verifier->error, VALIDATION,
                              "The loop's operands do not cover place %u, which step %u uses", operand->place, inner);
    }
  return TRUE;
}

void
gsched_verifier_leave_loop (GschedVerifier *verifier, guint32 step, const GschedAssumptions *assumptions)
{
  guint32 node = verifier->schedule->steps.data[step].node;
  GschedMoment end = { .node = gsched_verifier_loop_end (verifier, node), .loop = node };

  GSCHED_EACH (assumption, assumptions)
    {
      const GschedContents *assumed = &assumption->contents;
      GschedCell *cell = assumption->cell;
      gboolean keeps_piece = assumed->piece == GSCHED_NONE || holds_at (verifier, cell, assumed->piece, end);
      gboolean keeps_image = assumed->image == GSCHED_NONE || cell->contents.image == assumed->image;

      if (keeps_piece && keeps_image)
        {
          cell->contents = *assumed;
          continue;
        }
      cell->contents = nothing;
      verifier->is_refuted.data[assumption->number] = TRUE;
      verifier->has_refuted = TRUE;
    }
}
