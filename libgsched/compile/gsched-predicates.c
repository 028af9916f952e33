/* Adds predicates, and decides which skippable writes still end the life of earlier bytes: O(uses × nesting).
 *
 * A write that may be skipped replaces nothing, in general. But take a temporary that only one branch uses, like the
 * activations of a model inside it. Whenever the write is skipped so are all its readers, so the earlier bytes are dead
 * all the same, and their memory can serve another tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-predicates.h"

#include "plan/gsched-planner.h"

/* The body of a loop, a branch of a condition, or with no @parent the whole program. */
typedef struct
{
  guint32 parent;
  gboolean is_in_else;
} Block;

typedef struct
{
  gboolean is_used;
  Block home; /* the innermost block that has all of its uses */

  /* One range of the bytes that the nodes of @home itself have replaced so far. */
  guint64 replaced_start;
  guint64 replaced_end;
  gboolean reads_older_bytes; /* some node may read bytes from before the current pass through @home */
} RootUsage;

static Block
get_block (const GschedProgram *program, guint32 node)
{
  const GschedAction *action = &program->actions.data[node];

  return (Block){ .parent = action->parent, .is_in_else = action->is_in_else };
}

static gboolean
is_same_block (Block a, Block b)
{
  return a.parent == b.parent && a.is_in_else == b.is_in_else;
}

static Block
find_common_block (const GschedProgram *program, Block a, Block b)
{
  while (!is_same_block (a, b))
    {
      /* Parents come before their nodes, so the later of the two cannot enclose the other. */
      if (b.parent == GSCHED_NONE || (a.parent != GSCHED_NONE && a.parent > b.parent))
        a = get_block (program, a.parent);
      else
        b = get_block (program, b.parent);
    }
  return a;
}

/* Whether a loop around the block may come back to it after it has been skipped. */
static gboolean
is_revisited (const GschedProgram *program, Block block)
{
  guint32 outer = program->actions.data[block.parent].parent;

  for (; outer != GSCHED_NONE; outer = program->actions.data[outer].parent)
    if (program->problem.nodes.data[outer].n_inner > 0)
      return TRUE;
  return FALSE;
}

static void
find_homes (const GschedProgram *program, RootUsage *roots)
{
  for (guint32 node = 0; node < program->actions.len; node++)
    GSCHED_EACH_USE (use, &program->problem, node)
      {
        RootUsage *root = &roots[use->root];
        Block block = get_block (program, node);

        root->home = root->is_used ? find_common_block (program, root->home, block) : block;
        root->is_used = TRUE;
      }
}

static void
note_replaced (RootUsage *root, const GschedUse *use)
{
  gboolean touches_range = use->offset <= root->replaced_end && use->offset + use->size >= root->replaced_start;

  if (!touches_range)
    root->replaced_start = root->replaced_end = use->offset;
  root->replaced_start = MIN (root->replaced_start, use->offset);
  root->replaced_end = MAX (root->replaced_end, use->offset + use->size);
}

static void
find_older_reads (const GschedProgram *program, RootUsage *roots)
{
  for (guint32 node = 0; node < program->actions.len; node++)
    {
      GSCHED_EACH_USE (use, &program->problem, node)
        {
          RootUsage *root = &roots[use->root];
          gboolean is_within = use->offset >= root->replaced_start && use->offset + use->size <= root->replaced_end;

          if ((use->access & GSCHED_ACCESS_READ) && use->size > 0 && !is_within)
            root->reads_older_bytes = TRUE;
        }
      GSCHED_EACH_USE (use, &program->problem, node)
        if (use->replaces && is_same_block (roots[use->root].home, get_block (program, node)))
          note_replaced (&roots[use->root], use);
    }
}

/* Whether nothing reads a root's earlier bytes once a write of it in @block has been skipped. */
static gboolean
is_dead_if_skipped (const GschedProgram *program, guint32 root, const RootUsage *usage, Block block)
{
  if (program->problem.roots.data[root].role != GSCHED_ROLE_TEMPORARY || !is_same_block (usage->home, block))
    return FALSE;
  return !usage->reads_older_bytes || !is_revisited (program, block);
}

static void
limit_replacing (GschedProgram *program)
{
  GschedProblem *problem = &program->problem;
  g_autofree RootUsage *roots = g_new0 (RootUsage, problem->roots.len + 1);

  find_homes (program, roots);
  find_older_reads (program, roots);
  for (guint32 node = 0; node < problem->nodes.len; node++)
    for (guint32 i = 0; program->actions.data[node].has_predicate && i < problem->nodes.data[node].n_uses; i++)
      {
        GschedUse *use = &problem->uses.data[problem->nodes.data[node].first_use + i];

        if (use->replaces)
          use->replaces = is_dead_if_skipped (program, use->root, &roots[use->root], get_block (program, node));
      }
}

static void
append_predicates (GschedProgram *program)
{
  GschedProblem *problem = &program->problem;
  g_autofree GschedUse *plain = g_steal_pointer (&problem->uses.data);

  problem->uses.len = problem->uses.capacity = 0;
  for (guint32 index = 0; index < problem->nodes.len; index++)
    {
      GschedNode *node = &problem->nodes.data[index];
      const GschedAction *action = &program->actions.data[index];
      guint32 first_plain = node->first_use;
      GschedUse predicate;

      node->first_use = problem->uses.len;
      for (guint32 i = 0; i < node->n_uses; i++)
        gsched_vector_push (&problem->uses, plain[first_plain + i]);
      if (!action->has_predicate)
        continue;

      /* Its test is an earlier node, whose uses have been moved already. */
      predicate = gsched_program_get_predicate (program, action->parent, action->is_in_else);
      gsched_vector_push (&problem->uses, predicate);
      node->n_uses++;
    }
}

void
gsched_compilation_add_predicates (GschedCompilation *compilation)
{
  gboolean has_predicates = FALSE;

  GSCHED_EACH (action, &compilation->program->actions)
    has_predicates |= action->has_predicate;
  if (!has_predicates)
    return;

  limit_replacing (compilation->program);
  append_predicates (compilation->program);
}
