/* Joins the schedules of all levels into one, in which each body follows its loop. Every place, step and chunk is
 * copied once, from the outermost level in.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-loops.h"

/* Where an arena of a level lies in the joined schedule. */
typedef struct
{
  guint32 arena;
  guint64 offset;
  guint32 place; /* one that lies in it, once there is one */
} Site;

typedef struct
{
  GschedSchedule *joined;
  GschedIndices *waits; /* pairs, of the joined steps */
  const GschedLevel *level;
  guint32 depth;
  double start_us;
  guint32 *places; /* by place of the level: the joined one, or GSCHED_NONE for the arena of an inner loop */
  Site *sites;     /* by arena of the level */
} Splicer;

static void splice (Splicer *splicer);

static void
splicer_init (Splicer *splicer)
{
  splicer->places = gsched_indices_new (splicer->level->schedule->places.len, GSCHED_NONE);
  splicer->sites = g_new0 (Site, splicer->level->schedule->arenas.len + 1);
}

static void
splicer_clear (Splicer *splicer)
{
  g_free (splicer->places);
  g_free (splicer->sites);
}

/* Adds the places that are the level's own. A body's slots are places of the level around it. */
static void
add_places (Splicer *splicer)
{
  const GschedLevel *level = splicer->level;

  for (guint32 index = 0; index < level->schedule->places.len; index++)
    {
      GschedPlace place = level->schedule->places.data[index];
      const GschedOrigin *origin = &level->origins.data[place.root];

      if (splicer->places[index] != GSCHED_NONE || origin->root == GSCHED_NONE)
        continue;
      splicer->places[index] = splicer->joined->places.len;
      place.root = origin->root;
      place.start += origin->base;
      if (place.arena != GSCHED_NONE)
        {
          Site *site = &splicer->sites[place.arena];

          place.arena = site->arena;
          place.offset += site->offset;
          site->place = splicer->places[index];
        }
      gsched_vector_push (&splicer->joined->places, place);
    }
}

static void
add_step (Splicer *splicer, const GschedStep *step, guint32 chunk)
{
  const GschedLevel *level = splicer->level;
  GschedStep joined = *step;

  joined.start_us += splicer->start_us;
  joined.node = level->nodes.data[step->node];
  joined.first_operand = splicer->joined->operands.len;
  joined.chunk = chunk;
  gsched_vector_push (&splicer->joined->steps, joined);

  for (guint32 i = 0; i < step->n_operands; i++)
    {
      GschedOperand operand = level->schedule->operands.data[step->first_operand + i];

      if (operand.place != GSCHED_NONE)
        {
          operand.offset += level->origins.data[level->schedule->places.data[operand.place].root].base;
          operand.place = splicer->places[operand.place];
        }
      gsched_vector_push (&splicer->joined->operands, operand);
    }
}

/* Adds the body of the loop whose step is the last so far. @own is that step in the level's own schedule. */
static void
add_body (Splicer *splicer, const GschedLevel *body, const GschedStep *own)
{
  GschedSchedule *joined = splicer->joined;
  const GschedPlace *places = splicer->level->schedule->places.data;
  const GschedOperand *operands = splicer->level->schedule->operands.data;
  GschedStep *step = gsched_vector_last (&joined->steps);
  guint32 first_operand = step->first_operand;
  guint32 chunk = step->chunk;
  Splicer inner = {
    .joined = joined,
    .waits = splicer->waits,
    .level = body,
    .depth = splicer->depth + 1,
    .start_us = step->start_us,
  };

  gsched_assert (joined->chunks.data[chunk].n_steps == 1 && step->n_operands == body->ports.len);
  step->kind = GSCHED_STEP_LOOP;
  splicer_init (&inner);
  for (guint32 i = 0; i < body->ports.len; i++)
    {
      const GschedPort *port = &body->ports.data[i];
      guint32 index = operands[own->first_operand + i].place;
      const GschedPlace *place = &places[index];

      if (port->use.root != GSCHED_NONE)
        inner.places[port->index] = splicer->places[index];
      else
        inner.sites[port->index] = (Site){ .arena = splicer->sites[place->arena].arena,
                                           .offset = splicer->sites[place->arena].offset + place->offset };
    }
  splice (&inner);
  joined->chunks.data[chunk].n_inner = joined->chunks.len - chunk - 1;

  /* An arena of the body is no place of the whole problem, so the loop's operand names one that lies in it. */
  for (guint32 i = 0; i < body->ports.len; i++)
    if (body->ports.data[i].use.root == GSCHED_NONE)
      {
        guint32 place = inner.sites[body->ports.data[i].index].place;

        splicer->sites[places[operands[own->first_operand + i].place].arena].place = place;
        joined->operands.data[first_operand + i] = (GschedOperand){
          .offset = joined->places.data[place].start,
          .size = joined->places.data[place].size,
          .place = place,
          .access = GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE,
        };
      }
  splicer_clear (&inner);
}

/* @numbers has the joined index of each chunk before it. */
static void
add_chunk (Splicer *splicer, const GschedChunk *chunk, const guint32 *numbers)
{
  const GschedSchedule *schedule = splicer->level->schedule;
  const GschedStep *first = &schedule->steps.data[chunk->first_step];
  const GschedLevel *body = splicer->level->bodies.data[first->node];
  GschedChunk joined = {
    .queue = chunk->queue,
    .first_step = splicer->joined->steps.len,
    .n_steps = chunk->n_steps,
    .depth = splicer->depth,
  };
  guint32 shift = joined.first_step - chunk->first_step;

  GSCHED_EACH (earlier, &chunk->after)
    gsched_vector_push (&joined.after, numbers[*earlier]);
  gsched_vector_push (&splicer->joined->chunks, joined);

  for (guint32 step = chunk->first_step; step < chunk->first_step + chunk->n_steps; step++)
    {
      add_step (splicer, &schedule->steps.data[step], splicer->joined->chunks.len - 1);
      GSCHED_EACH_IN (at, &schedule->waits, step)
        gsched_pairs_add (splicer->waits, step + shift, schedule->waits.list.data[at] + shift);
    }
  if (body != NULL && first->kind == GSCHED_STEP_NODE)
    add_body (splicer, body, first);
}

static void
splice (Splicer *splicer)
{
  const GschedLevel *level = splicer->level;
  const GschedSchedule *schedule = level->schedule;
  g_autofree guint32 *numbers = gsched_indices_new (schedule->chunks.len, 0);

  for (guint32 node = 0; node < level->nodes.len; node++)
    {
      GschedReason reason = schedule->reasons[node];

      if (level->follows_data && reason == GSCHED_REASON_ONLY)
        reason = GSCHED_REASON_DATA;
      splicer->joined->reasons[level->nodes.data[node]] = reason;
    }
  add_places (splicer);
  for (guint32 chunk = 0; chunk < schedule->chunks.len; chunk++)
    {
      numbers[chunk] = splicer->joined->chunks.len;
      add_chunk (splicer, &schedule->chunks.data[chunk], numbers);
    }
}

GschedSchedule *
gsched_level_splice (const GschedLevel *outermost, const GschedLoops *loops)
{
  GschedSchedule *joined = gsched_refcounted_new (GschedSchedule);
  const GschedSchedule *schedule = outermost->schedule;
  GschedIndices waits = { 0 };
  Splicer splicer = { .joined = joined, .waits = &waits, .level = outermost };

  /* The outermost level's memory and time include those of its loops. */
  splicer_init (&splicer);
  for (guint32 arena = 0; arena < schedule->arenas.len; arena++)
    {
      gsched_vector_push (&joined->arenas, schedule->arenas.data[arena]);
      splicer.sites[arena].arena = arena;
    }
  memcpy (joined->peak_bytes, schedule->peak_bytes, sizeof joined->peak_bytes);
  joined->makespan_us = schedule->makespan_us;

  joined->reasons = g_malloc0 (loops->problem->nodes.len + 1);
  splice (&splicer);
  gsched_lists_from_pairs (&joined->waits, joined->steps.len, &waits);

  splicer_clear (&splicer);
  gsched_vector_clear (&waits);
  return joined;
}
