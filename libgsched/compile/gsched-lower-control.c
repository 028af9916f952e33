/* Appends the tests of loops and conditions, and the nodes that stand for loops.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower-control.h"

/* The count of a loop with a flag is often only a safeguard, so estimates expect no more rounds than this. */
#define EXPECTED_ROUNDS_WITH_FLAG 32

static guint64
get_flag_mask (const GschedDtype *dtype)
{
  guint64 all_bits = G_MAXUINT64 >> (64 - dtype->bits);

  /* Without its sign, -0.0 is zero too. */
  return dtype->kind == GSCHED_NUMBER_FLOAT ? all_bits >> 1 : all_bits;
}

/* Makes the last node the test of @node. @outer is the lowerer of the block around that. */
static void
make_test (const GschedLowerer *outer, const GschedBlockHead *head, const GschedResolvedTensor *state)
{
  const GschedNodeDef *node = head->node;
  const GschedResolvedTensor nothing = { .root = state->root };
  GschedTest test = { .is_loop = node->kind == GSCHED_NODE_LOOP };

  /* It must run where its block is skipped too, to say that the block inside is. */
  gsched_lowerer_last_action (outer)->has_predicate = FALSE;
  gsched_lowerer_last_node (outer)->affinity = GSCHED_AFFINITY_READER;
  gsched_lowerer_add_use (outer, state, test.is_loop ? GSCHED_ACCESS_READ_WRITE : GSCHED_ACCESS_WRITE);
  gsched_lowerer_last_use (outer)->replaces = !test.is_loop;

  /* A test always has the same uses, of which those that it lacks are empty. */
  if (head->flag != NULL)
    {
      const GschedResolvedTensor *flag = head->flag;

      gsched_assert (flag->type.n_elements == 1 && flag->offset % flag->type.bytes == 0);
      test.flag_mask = get_flag_mask (flag->type.dtype);
      gsched_lowerer_add_use (outer, flag, GSCHED_ACCESS_READ);
    }
  else
    gsched_lowerer_add_use (outer, &nothing, GSCHED_ACCESS_NONE);

  if (outer->may_skip)
    {
      GschedUse word = gsched_program_get_predicate (outer->program, outer->parent, outer->is_in_else);
      GschedResolvedTensor enclosing = { .root = word.root, .offset = word.offset, .type.bytes = word.size };

      gsched_lowerer_add_use (outer, &enclosing, GSCHED_ACCESS_READ);
    }
  else
    gsched_lowerer_add_use (outer, &nothing, GSCHED_ACCESS_NONE);

  if (head->round != NULL)
    gsched_lowerer_add_use (outer, head->round, GSCHED_ACCESS_WRITE);
  else
    gsched_lowerer_add_use (outer, &nothing, GSCHED_ACCESS_NONE);

  gsched_assert (gsched_lowerer_last_node (outer)->n_uses == GSCHED_N_TEST_REGIONS);
  memcpy (gsched_lowerer_last_data (outer), &test, sizeof test);
}

static void
add_condition (const GschedLowerer *lowerer, const GschedBlockHead *head, GschedLowerer *inner)
{
  const GschedNodeDef *node = head->node;
  GschedResolvedTensor state = { .type.bytes = sizeof (GschedConditionState) };

  inner->parent = lowerer->program->actions.len;
  inner->may_skip = TRUE;
  gsched_lowerer_begin_graph_node (lowerer, node, sizeof (GschedTest));
  state.root = gsched_lowerer_add_temporary (lowerer, state.type.bytes);
  make_test (lowerer, head, &state);
}

/* Inserts the fill of a new loop state, and returns that state. */
static GschedResolvedTensor
insert_loop_state (const GschedLowerer *lowerer, const GschedNodeDef *node)
{
  static const GschedLoopState first = { .is_running = 1 };
  GschedResolvedTensor state = { .type.bytes = sizeof first };

  gsched_lowerer_begin_inserted (lowerer, "start", node->name, GSCHED_NODE_FILL, sizeof first);
  gsched_lowerer_pin_like (lowerer, node);
  gsched_lowerer_last_node (lowerer)->affinity = GSCHED_AFFINITY_READER;
  gsched_lowerer_last_action (lowerer)->has_predicate = FALSE;
  memcpy (gsched_lowerer_last_data (lowerer), &first, sizeof first);
  state.root = gsched_lowerer_add_temporary (lowerer, state.type.bytes);
  gsched_lowerer_add_use (lowerer, &state, GSCHED_ACCESS_WRITE);
  return state;
}

/* Appends the node that has the loop's name and its count. */
static gboolean
add_count (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  gsched_lowerer_begin_graph_node (lowerer, node, sizeof (guint64));
  gsched_lowerer_last_action (lowerer)->has_predicate = FALSE;
  gsched_lowerer_last_action (lowerer)->cost_key = 0;
  return gsched_lowerer_add_node_param (lowerer, NULL, &node->value, error);
}

static gboolean
add_loop (const GschedLowerer *lowerer, const GschedBlockHead *head, GschedLowerer *inner, GError **error)
{
  const GschedNodeDef *node = head->node;
  gboolean may_stop = head->flag != NULL || lowerer->may_skip;
  gboolean has_test = may_stop || head->round != NULL;
  GschedResolvedTensor state = { 0 };
  guint64 count;

  if (has_test)
    state = insert_loop_state (lowerer, node);

  inner->parent = lowerer->program->actions.len;
  inner->may_skip = may_stop;
  if (!add_count (lowerer, node, error))
    return FALSE;
  gsched_lowerer_last_action (lowerer)->may_stop = may_stop;
  memcpy (&count, gsched_lowerer_last_data (lowerer), sizeof count);
  if (head->flag != NULL)
    count = MIN (count, EXPECTED_ROUNDS_WITH_FLAG);
  gsched_lowerer_last_node (lowerer)->n_rounds = count;

  if (has_test)
    {
      gsched_lowerer_begin_inserted (inner, "test", node->name, GSCHED_NODE_CONDITION, sizeof (GschedTest));
      gsched_lowerer_pin_like (lowerer, node);
      make_test (lowerer, head, &state);
    }
  return TRUE;
}

gboolean
gsched_lower_block_head (const GschedLowerer *lowerer,
                         const GschedBlockHead *head,
                         GschedLowerer *inner,
                         GError **error)
{
  const GschedNodeDef *node = head->node;

  *inner = *lowerer;
  inner->is_in_else = FALSE;
  if (node->kind == GSCHED_NODE_CONDITION)
    {
      add_condition (lowerer, head, inner);
      return TRUE;
    }
  return add_loop (lowerer, head, inner, error);
}

void
gsched_lower_block_end (const GschedLowerer *inner, const GschedNodeDef *node)
{
  GschedProblem *problem = &inner->program->problem;

  inner->lowered_ends[node->index] = problem->nodes.len;
  if (node->kind != GSCHED_NODE_LOOP)
    return;
  problem->nodes.data[inner->parent].n_inner = problem->nodes.len - inner->parent - 1;

  /* A loop with nothing to repeat is a fill of no bytes, so that its count is checked and "after" can name it. */
  if (problem->nodes.data[inner->parent].n_inner == 0)
    gsched_lowerer_add_use (inner, &(GschedResolvedTensor){ .root = gsched_lowerer_add_temporary (inner, 0) },
                            GSCHED_ACCESS_WRITE);
}
