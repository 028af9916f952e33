/* Recovers the tree of loops and conditions from a plan's flat lists.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-outline.h"

#include "report/gsched-steps.h"

typedef struct
{
  const GschedCompilation *compilation;
  const GschedProgram *program;
  GschedOutline outline;
  guint32 *bodies;        /* by node: a loop's block, or a condition's first */
  guint32 *else_branches; /* by node: a condition's second */
} Outliner;

static const char *
find_flag (const GschedProgram *program, guint32 test)
{
  const GschedUse *use = &program->problem.uses.data[program->problem.nodes.data[test].first_use + GSCHED_TEST_FLAG];

  gsched_assert (program->actions.data[test].kind == GSCHED_COMMAND_TEST);

  return use->size > 0 ? program->root_names.data[use->root] : NULL;
}

static GschedOutlineBlock
describe_loop (const Outliner *self, guint32 node)
{
  const GschedAction *action = &self->program->actions.data[node];
  const guint8 *data = g_bytes_get_data (self->compilation->params->data, NULL);
  GschedOutlineBlock block = { .keyword = "repeat", .is_loop = TRUE };

  memcpy (&block.count, data + action->first_data, sizeof block.count);
  if (action->may_stop)
    block.flag = find_flag (self->program, node + 1);
  return block;
}

static guint32 ensure_enclosing_block (Outliner *self, guint32 node);

static guint32
ensure_block (Outliner *self, guint32 node, gboolean is_else)
{
  guint32 *index = is_else ? &self->else_branches[node] : &self->bodies[node];
  GschedOutlineBlock block;

  if (*index != GSCHED_NONE)
    return *index;
  if (is_else)
    ensure_block (self, node, FALSE);

  if (self->program->problem.nodes.data[node].n_inner > 0)
    block = describe_loop (self, node);
  else
    block = (GschedOutlineBlock){ .keyword = is_else ? "else" : "if", .flag = find_flag (self->program, node) };
  block.node = node;
  block.parent = ensure_enclosing_block (self, node);

  *index = self->outline.blocks.len;
  gsched_vector_push (&self->outline.blocks, block);
  return *index;
}

static guint32
ensure_enclosing_block (Outliner *self, guint32 node)
{
  const GschedAction *action = &self->program->actions.data[node];

  if (action->parent == GSCHED_NONE)
    return GSCHED_NONE;
  return ensure_block (self, action->parent, action->is_in_else);
}

/* Such a step has no predicate, even if it serves a node that has: it is a transfer, or starts a loop's state. */
static gboolean
ignores_conditions (const GschedProgram *program, const GschedStep *step)
{
  const GschedAction *action = &program->actions.data[step->node];

  if (!gsched_step_is_node (step))
    return TRUE;
  return action->is_inserted && !action->has_predicate && action->kind != GSCHED_COMMAND_TEST;
}

/* Leaves only loops around those steps. */
static void
place_inserted_steps (Outliner *self)
{
  const GschedSchedule *schedule = self->compilation->schedule;
  guint32 loops[GSCHED_MAX_NESTING + 1] = { GSCHED_NONE }; /* by depth */

  GSCHED_EACH (step, &schedule->steps)
    {
      guint32 depth = schedule->chunks.data[step->chunk].depth;

      if (step->kind == GSCHED_STEP_LOOP)
        loops[depth + 1] = ensure_block (self, step->node, FALSE);
      else if (ignores_conditions (self->program, step))
        self->outline.step_blocks[step - schedule->steps.data] = loops[depth];
    }
}

GschedOutline
gsched_outline_make (const GschedCompilation *compilation)
{
  const GschedSchedule *schedule = compilation->schedule;
  guint32 n_nodes = compilation->program->actions.len;
  g_autofree guint32 *bodies = gsched_indices_new (n_nodes, GSCHED_NONE);
  g_autofree guint32 *else_branches = gsched_indices_new (n_nodes, GSCHED_NONE);
  Outliner self = {
    .compilation = compilation, .program = compilation->program, .bodies = bodies, .else_branches = else_branches
  };
  GschedOutline *outline = &self.outline;

  outline->node_steps = gsched_indices_new (n_nodes, GSCHED_NONE);
  outline->step_blocks = gsched_indices_new (schedule->steps.len, GSCHED_NONE);
  GSCHED_EACH (step, &schedule->steps)
    if (gsched_step_is_node (step))
      outline->node_steps[step->node] = step - schedule->steps.data;

  /* The nodes are in the order of the graph, which the steps are not. */
  for (guint32 node = 0; node < n_nodes; node++)
    if (outline->node_steps[node] != GSCHED_NONE)
      outline->step_blocks[outline->node_steps[node]] = ensure_enclosing_block (&self, node);
  place_inserted_steps (&self);
  return self.outline;
}

void
gsched_outline_clear (GschedOutline *outline)
{
  gsched_vector_clear (&outline->blocks);
  g_clear_pointer (&outline->node_steps, g_free);
  g_clear_pointer (&outline->step_blocks, g_free);
}

char *
gsched_outline_block_dup_heading (const GschedOutlineBlock *block)
{
  GString *heading = g_string_new (block->keyword);

  if (block->is_loop)
    g_string_append_printf (heading, " %" G_GUINT64_FORMAT, block->count);
  if (block->flag != NULL && !g_str_equal (block->keyword, "else"))
    g_string_append_printf (heading, " %s%s", block->is_loop ? "while " : "", block->flag);
  return g_string_free (heading, FALSE);
}
