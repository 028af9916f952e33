/* The verifier's picture of memory and of the problem's meaning: pieces, cells, and which version is right when.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verifier.h"

/* The memory of an image's values is this plus the index of its place. Arenas and slots have lower numbers. */
#define FIRST_IMAGE_SPACE ((guint64) 1 << 62)

static int
compare_points (const void *first, const void *second)
{
  const GschedPoint *a = first;
  const GschedPoint *b = second;

  return a->space != b->space ? GSCHED_COMPARE (a->space, b->space) : GSCHED_COMPARE (a->offset, b->offset);
}

/* Sorts, drops duplicates, and adds a last point that is past all others. */
static void
sort_points (GschedPoints *points)
{
  guint32 kept = 1;

  gsched_vector_push (points, (GschedPoint){ .space = G_MAXUINT64, .offset = G_MAXUINT64 });
  qsort (points->data, points->len, sizeof (GschedPoint), compare_points);
  for (guint32 i = 1; i < points->len; i++)
    if (compare_points (&points->data[i], &points->data[kept - 1]) != 0)
      points->data[kept++] = points->data[i];
  points->len = kept;
}

guint32
gsched_points_find (const GschedPoints *points, GschedPoint point)
{
  const GschedPoint *found = bsearch (&point, points->data, points->len, sizeof (GschedPoint), compare_points);

  g_assert (found != NULL);
  return found - points->data;
}

GschedPoint
gsched_verifier_locate (const GschedVerifier *verifier, const GschedPlace *place, guint64 offset)
{
  if (place->image != 0)
    return (GschedPoint){ .space = FIRST_IMAGE_SPACE + (place - verifier->schedule->places.data), .offset = offset };
  if (place->arena == GSCHED_NONE)
    return (GschedPoint){ .space = ((guint64) place->pool + 1) << 32 | place->root, .offset = offset };
  return (GschedPoint){ .space = place->arena, .offset = place->offset + offset - place->start };
}

static void
add_range (GschedPoints *points, guint64 space, guint64 offset, guint64 size)
{
  gsched_vector_push (points, (GschedPoint){ .space = space, .offset = offset });
  gsched_vector_push (points, (GschedPoint){ .space = space, .offset = offset + size });
}

/* Cuts the roots at both ends of every use and operand, and lists each piece's writers. */
static void
cut_pieces (GschedVerifier *verifier)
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
          GSCHED_EACH_PIECE (piece, verifier, use->root, use->offset, use->size)
            gsched_vector_push (&verifier->writers[piece], node);
      }
}

/* Cuts memory wherever a place has the end of a piece. */
static void
cut_cells (GschedVerifier *verifier)
{
  GSCHED_EACH (place, &verifier->schedule->places)
    {
      guint32 piece = gsched_points_find (&verifier->pieces, (GschedPoint){ .space = place->root });

      for (; verifier->pieces.data[piece].space == place->root &&
             verifier->pieces.data[piece].offset <= place->start + place->size;
           piece++)
        if (verifier->pieces.data[piece].offset >= place->start)
          gsched_vector_push (&verifier->cell_starts,
                              gsched_verifier_locate (verifier, place, verifier->pieces.data[piece].offset));
      if (place->image != 0 && place->arena != GSCHED_NONE)
        add_range (&verifier->cell_starts, place->arena, place->offset,
                   gsched_verifier_get_image_memory (verifier, place)->bytes);
    }
  sort_points (&verifier->cell_starts);
}

void
gsched_verifier_cut (GschedVerifier *verifier)
{
  cut_pieces (verifier);
  cut_cells (verifier);
  verifier->cells = g_new0 (GschedCell, verifier->cell_starts.len);
}

void
gsched_verifier_reset_cells (GschedVerifier *verifier)
{
  for (GschedCell *cell = verifier->cells; cell < verifier->cells + verifier->cell_starts.len; cell++)
    {
      gsched_vector_clear (&cell->readers);
      *cell = (GschedCell){
        .contents = { .piece = GSCHED_NONE, .image = GSCHED_NONE },
        .writer = GSCHED_NONE,
        .last_step = GSCHED_NONE,
        .last_loop = GSCHED_NONE,
        .claim.step = GSCHED_NONE,
      };
    }

  /* Inputs and constants come with their values. */
  GSCHED_EACH (place, &verifier->schedule->places)
    if (place->arena == GSCHED_NONE && verifier->problem->roots.data[place->root].role != GSCHED_ROLE_OUTPUT)
      GSCHED_EACH_PIECE (piece, verifier, place->root, place->start, place->size)
        GSCHED_EACH_CELL (cell, verifier, place, piece)
          cell->contents.piece = piece;
}

/* How many of the writers come before @node. */
static guint32
count_before (const GschedIndices *writers, guint32 node)
{
  return GSCHED_BISECT (i, 0, writers->len, writers->data[i] < node);
}

guint32
gsched_verifier_version_at (const GschedVerifier *verifier, guint32 piece, GschedMoment moment)
{
  const GschedIndices *writers = &verifier->writers[piece];
  guint32 count = count_before (writers, moment.node);
  guint32 next = count < writers->len ? writers->data[count] : GSCHED_NONE;
  guint32 last = count > 0 ? writers->data[count - 1] : GSCHED_NONE;

  /* Until a round has written the piece, it has what the round before left, if that writes it later. */
  for (guint32 loop = moment.loop; loop != GSCHED_NONE && !gsched_verifier_is_within (verifier, last, loop);
       loop = verifier->loops[loop])
    if (gsched_verifier_is_within (verifier, next, loop))
      return loop + 1;
  if (last == GSCHED_NONE)
    return GSCHED_INITIAL_VERSION;

  /* A write in a loop that has ended may have happened any number of times. */
  while (!gsched_verifier_is_within (verifier, moment.loop, verifier->loops[last]))
    last = verifier->loops[last];
  return last + 1;
}

guint32
gsched_verifier_version_in (const GschedVerifier *verifier, const GschedPlace *place, guint32 piece)
{
  guint32 version = GSCHED_NONE;

  GSCHED_EACH_CELL (cell, verifier, place, piece)
    {
      if (cell->contents.piece != piece || (version != GSCHED_NONE && version != cell->contents.version))
        return GSCHED_NONE;
      version = cell->contents.version;
    }
  return version;
}

gboolean
gsched_verifier_is_undefined (const GschedVerifier *verifier, guint32 piece, guint32 version)
{
  GschedRole role = verifier->problem->roots.data[verifier->pieces.data[piece].space].role;

  return version == GSCHED_INITIAL_VERSION && (role == GSCHED_ROLE_TEMPORARY || role == GSCHED_ROLE_OUTPUT);
}
