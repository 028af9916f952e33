/* Finds the tensors that may be read before they are written, and those that start as zeros.
 *
 * It is one pass over the nodes. A root counts as written from its first write on. The writes made in a block are
 * logged, so that its end can take back those that may not have happened. That costs the uses times the depth of
 * nesting.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-control-flow.h"
#include "graph/gsched-graph-analysis.h"

typedef struct
{
  const GschedNodeDef *first;     /* the node that uses it first */
  const GschedNodeDef *loop;      /* the innermost around that use which may run no round */
  const GschedNodeDef *condition; /* the last of which only one branch wrote it */

  /* The first node that reads it too early, and @condition as it was then. */
  const GschedNodeDef *early_reader;
  const GschedNodeDef *early_condition;

  guint8 access;     /* by the node in hand, through all of its arguments */
  guint8 is_written; /* on every path to that node */
  guint8 needs_zeros;
} Root;

typedef struct
{
  const GschedGraphDef *graph;
  Root *roots;               /* by tensor */
  GschedIndices log;         /* the roots that became written inside the open blocks */
  guint32 next;              /* the index of the node to visit */
  const GschedNodeDef *loop; /* the innermost open one that may run no round */
} Walk;

static gboolean
may_run_no_round (const GschedNodeDef *loop)
{
  guint64 rounds = 0;

  /* A count with names may change from run to run. */
  if (loop->flag != NULL || gsched_value_has_names (&loop->value))
    return TRUE;
  return !gsched_value_to_rounds (&loop->value, &GSCHED_EMPTY_SCOPE, &rounds, NULL) || rounds == 0;
}

/* Whether @node is in the "else" of a condition whose first branch has @earlier. */
static gboolean
are_alternatives (const GschedNodeDef *earlier, const GschedNodeDef *node)
{
  for (; earlier->parent != NULL; earlier = earlier->parent)
    for (const GschedNodeDef *later = node; later->parent != NULL; later = later->parent)
      if (later->parent == earlier->parent)
        return later->is_in_else && !earlier->is_in_else;
  return FALSE;
}

static void
note_access (Walk *walk, const GschedNodeDef *node, guint32 index, GschedAccess access)
{
  Root *root = &walk->roots[index];

  if (root->first == NULL)
    {
      root->first = node;
      root->loop = walk->loop;
    }
  if (root->is_written || root->needs_zeros)
    return;

  if (root->loop != NULL && root->loop != node && !gsched_node_def_is_inside (node, root->loop))
    root->needs_zeros = TRUE;
  if (access == GSCHED_ACCESS_READ_WRITE && (root->first == node || are_alternatives (root->first, node)))
    root->needs_zeros = TRUE;
  else if ((access & GSCHED_ACCESS_READ) && root->early_reader == NULL)
    {
      root->early_reader = node;
      root->early_condition = root->condition;
    }
  if (!(access & GSCHED_ACCESS_WRITE))
    return;

  root->is_written = TRUE;
  if (node->parent != NULL || node->kind == GSCHED_NODE_LOOP)
    gsched_vector_push (&walk->log, index);
}

static void
visit_work (Walk *walk, const GschedNodeDef *node)
{
  /* One node may have the same root as several of its arguments. */
  GSCHED_EACH (arg, &node->args)
    walk->roots[arg->tensor->root->index].access |= arg->access;
  if (node->size_from != NULL)
    note_access (walk, node, node->size_from->root->index, GSCHED_ACCESS_READ);

  GSCHED_EACH (arg, &node->args)
    {
      guint32 index = arg->tensor->root->index;

      if (walk->roots[index].access != GSCHED_ACCESS_NONE)
        note_access (walk, node, index, walk->roots[index].access);
      walk->roots[index].access = GSCHED_ACCESS_NONE;
    }
}

static void visit_nodes (Walk *walk, const GschedNodeDef *parent, gboolean is_in_else);

/* Takes back the writes in the log from @first on, and leaves them in it. A @condition gets the blame for them. */
static void
take_back (const Walk *walk, guint32 first, const GschedNodeDef *condition)
{
  for (guint32 i = first; i < walk->log.len; i++)
    {
      Root *root = &walk->roots[walk->log.data[i]];

      root->is_written = FALSE;
      if (condition != NULL)
        root->condition = condition;
    }
}

static void
visit_loop (Walk *walk, const GschedNodeDef *loop)
{
  const GschedNodeDef *outer = walk->loop;
  guint32 first = walk->log.len;

  if (loop->flag != NULL)
    note_access (walk, loop, loop->flag->root->index, GSCHED_ACCESS_READ);
  if (may_run_no_round (loop))
    walk->loop = loop;
  if (loop->round != NULL)
    note_access (walk, loop, loop->round->root->index, GSCHED_ACCESS_WRITE);
  visit_nodes (walk, loop, FALSE);

  if (walk->loop == loop)
    {
      take_back (walk, first, NULL);
      walk->log.len = first;
    }
  walk->loop = outer;
}

static void
visit_condition (Walk *walk, const GschedNodeDef *condition)
{
  guint32 first = walk->log.len;
  guint32 past_both = first;
  guint32 first_of_else;

  note_access (walk, condition, condition->flag->root->index, GSCHED_ACCESS_READ);
  visit_nodes (walk, condition, FALSE);
  take_back (walk, first, condition);
  first_of_else = walk->log.len;
  visit_nodes (walk, condition, TRUE);

  /* Only what both branches have written stays written, and in the log. */
  for (guint32 i = first; i < first_of_else; i++)
    if (walk->roots[walk->log.data[i]].is_written)
      walk->log.data[past_both++] = walk->log.data[i];
  take_back (walk, first_of_else, condition);
  walk->log.len = past_both;
  for (guint32 i = first; i < past_both; i++)
    walk->roots[walk->log.data[i]].is_written = TRUE;
}

static void
visit_nodes (Walk *walk, const GschedNodeDef *parent, gboolean is_in_else)
{
  while (walk->next < walk->graph->nodes.len)
    {
      const GschedNodeDef *node = walk->graph->nodes.data[walk->next];

      if (node->parent != parent || node->is_in_else != is_in_else)
        return;
      walk->next++;
      if (node->kind == GSCHED_NODE_LOOP)
        visit_loop (walk, node);
      else if (node->kind == GSCHED_NODE_CONDITION)
        visit_condition (walk, node);
      else
        visit_work (walk, node);
    }
}

static gboolean
is_written_by_graph (const GschedTensorDef *tensor)
{
  return tensor->base == NULL && (tensor->role == GSCHED_ROLE_TEMPORARY || tensor->role == GSCHED_ROLE_OUTPUT);
}

static gboolean
starts_as_zeros (const GschedTensorDef *tensor, const Root *root)
{
  gboolean may_be_skipped = tensor->role == GSCHED_ROLE_OUTPUT && root->loop != NULL;

  return tensor->starts_as_zeros || root->needs_zeros || may_be_skipped;
}

static gboolean
check_root (const GschedTensorDef *tensor, const Root *root, GError **error)
{
  if (tensor->starts_as_zeros)
    return TRUE;
  if (root->first == NULL)
    return gsched_fail (error, INVALID, "Tensor “%s”: No node writes it", tensor->name);

  /* Zeros that a loop brings about do not excuse reading what nothing has written. */
  if (root->early_reader == root->first)
    return gsched_fail (error, INVALID, "Node “%s”: It reads “%s” before any node has written it", root->first->name,
                        tensor->name);
  if (starts_as_zeros (tensor, root))
    return TRUE;

  if (root->early_reader != NULL)
    return gsched_fail (error, INVALID, "Node “%s”: It reads “%s”, which only one branch of “%s” writes",
                        root->early_reader->name, tensor->name, root->early_condition->name);
  if (tensor->role == GSCHED_ROLE_OUTPUT && !root->is_written)
    return gsched_fail (error, INVALID, "Node “%s”: Only one of its branches writes the output “%s”",
                        root->condition->name, tensor->name);
  return TRUE;
}

gboolean
gsched_graph_def_check_writes (const GschedGraphDef *graph, guint8 *needs_zeros, GError **error)
{
  g_autofree Root *roots = g_new0 (Root, graph->tensors.len + 1);
  Walk walk = { .graph = graph, .roots = roots };
  gboolean is_sound = TRUE;

  visit_nodes (&walk, NULL, FALSE);
  gsched_assert (walk.next == graph->nodes.len);
  gsched_vector_clear (&walk.log);

  for (guint32 index = 0; index < graph->tensors.len; index++)
    {
      const GschedTensorDef *tensor = graph->tensors.data[index];

      if (!is_written_by_graph (tensor))
        continue;
      if (needs_zeros != NULL)
        needs_zeros[index] = starts_as_zeros (tensor, &roots[index]);
      if (is_sound)
        is_sound = check_root (tensor, &roots[index], error);
    }
  return is_sound;
}
