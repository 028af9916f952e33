/* Names a plan's steps, and follows the data between them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-steps.h"

#include "base/gsched-hazards.h"

/* What the planner's own steps are called. The verb starts a step's name. */
static const struct
{
  const char *verb;
  const char *action;
} inserted_steps[] = {
  [GSCHED_STEP_TRANSFER] = { .verb = "move", .action = "move" },
  [GSCHED_STEP_CONVERT] = { .verb = "convert", .action = "convert" },
  [GSCHED_STEP_POISON] = { .verb = "poison", .action = "fill" },
};

gboolean
gsched_step_is_node (const GschedStep *step)
{
  return step->kind == GSCHED_STEP_NODE || step->kind == GSCHED_STEP_LOOP;
}

gboolean
gsched_step_is_graph_node (const GschedProgram *program, const GschedStep *step)
{
  return gsched_step_is_node (step) && !program->actions.data[step->node].is_inserted;
}

gboolean
gsched_step_is_predicate (const GschedProgram *program, const GschedStep *step, guint32 operand)
{
  const GschedAction *action = &program->actions.data[step->node];

  if (step->kind != GSCHED_STEP_NODE)
    return FALSE;
  if (action->kind == GSCHED_COMMAND_TEST)
    return operand == GSCHED_TEST_STATE || operand == GSCHED_TEST_ENCLOSING;
  return action->has_predicate && operand + 1 == step->n_operands;
}

/* The step's number keeps inserted steps apart, and primes keep them apart from the graph's nodes. */
char *
gsched_step_dup_name (const GschedProgram *program,
                      const GschedSchedule *schedule,
                      const GschedStep *step,
                      GHashTable *taken)
{
  GString *name = g_string_new (program->actions.data[step->node].name);

  if (gsched_step_is_graph_node (program, step))
    return g_string_free (name, FALSE);

  if (!gsched_step_is_node (step))
    {
      guint32 place = schedule->operands.data[step->first_operand].place;
      const char *tensor = program->root_names.data[schedule->places.data[place].root];

      g_string_printf (name, "%s %s", inserted_steps[step->kind].verb, tensor);
    }
  g_string_append_printf (name, " (step %td)", step - schedule->steps.data);
  while (taken != NULL && g_hash_table_contains (taken, name->str))
    g_string_append_c (name, '\'');
  return g_string_free (name, FALSE);
}

const char *
gsched_step_get_action (const GschedProgram *program, const GschedStep *step)
{
  const GschedAction *action = &program->actions.data[step->node];

  if (step->kind == GSCHED_STEP_LOOP)
    return "repeat";
  if (step->kind != GSCHED_STEP_NODE)
    return inserted_steps[step->kind].action;
  if (action->kind == GSCHED_COMMAND_TEST)
    return "test";
  if (action->kind != GSCHED_COMMAND_KERNEL)
    return action->kind == GSCHED_COMMAND_COPY ? "copy" : "fill";
  return action->routine != NULL && action->routine->on_main ? "call" : "launch";
}

char *
gsched_step_describe_conversion (const GschedProgram *program, const GschedSchedule *schedule, const GschedStep *step)
{
  g_autofree char *type = NULL;
  guint32 from, to;

  if (step->kind != GSCHED_STEP_CONVERT)
    return NULL;
  from = schedule->places.data[schedule->operands.data[step->first_operand].place].image;
  to = schedule->places.data[schedule->operands.data[step->first_operand + 1].place].image;
  type = gsched_image_type_to_string (gsched_problem_get_image (&program->problem, to != 0 ? to : from));
  return g_strconcat (to != 0 ? "to " : "from ", type, NULL);
}

gboolean
gsched_step_was_timed (const GschedSchedule *schedule, guint32 index, const GschedTiming *timings)
{
  return schedule->chunks.data[schedule->steps.data[index].chunk].depth == 0 || timings[index].end_us > 0;
}

const char *
gsched_queue_kind_name (GschedQueueKind kind)
{
  static const char *const names[] = {
    [GSCHED_QUEUE_COMPUTE] = "compute", [GSCHED_QUEUE_UPLOAD] = "upload", [GSCHED_QUEUE_DOWNLOAD] = "download"
  };

  return names[kind];
}

typedef struct
{
  const GschedStep *steps;
  GschedIndices *list;
  guint32 *last_readers; /* by step: the last that was found to read from it, so that none is listed twice */
  gboolean is_reading;   /* the operand at hand */
} SourceFinder;

static void
note_source (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  SourceFinder *finder = data;
  guint32 reader = (const GschedStep *) user - finder->steps;
  guint32 writer = (const GschedStep *) earlier - finder->steps;
  gboolean reads_result = finder->is_reading && written > 0 && finder->steps[writer].kind != GSCHED_STEP_POISON;

  if (!reads_result || finder->last_readers[writer] == reader)
    return;
  finder->last_readers[writer] = reader;
  gsched_vector_push (finder->list, writer);
}

GschedLists
gsched_steps_find_sources (const GschedSchedule *schedule)
{
  static const GschedHazardClass klass = { .follow = note_source };
  g_autofree GschedHazards *hazards = g_new0 (GschedHazards, schedule->places.len + 1);
  g_autofree guint32 *last_readers = gsched_indices_new (schedule->steps.len, GSCHED_NONE);
  GschedLists sources = { .first = gsched_indices_new (schedule->steps.len, 0) };
  SourceFinder finder = { .steps = schedule->steps.data, .list = &sources.list, .last_readers = last_readers };

  /* A hazard map for each place knows which step last wrote each of its bytes. */
  GSCHED_EACH (step, &schedule->steps)
    {
      for (guint32 i = 0; i < step->n_operands && step->kind != GSCHED_STEP_LOOP; i++)
        {
          const GschedOperand *operand = &schedule->operands.data[step->first_operand + i];

          finder.is_reading = (operand->access & GSCHED_ACCESS_READ) != 0;
          if (operand->place != GSCHED_NONE && operand->access != GSCHED_ACCESS_NONE)
            gsched_hazards_access (&hazards[operand->place], &klass, operand->offset, operand->size, operand->access,
                                   step, &finder);
        }
      sources.first[step - schedule->steps.data + 1] = sources.list.len;
    }
  for (guint32 place = 0; place < schedule->places.len; place++)
    gsched_hazards_clear (&hazards[place], &klass);
  return sources;
}
