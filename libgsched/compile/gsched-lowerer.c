/* Appends nodes, uses and parameters to a program.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lowerer.h"

#include "compile/gsched-params.h"

static GschedAffinity
find_affinity (GschedNodeKind kind)
{
  if (kind == GSCHED_NODE_CONDITION)
    return GSCHED_AFFINITY_READER;
  if (kind == GSCHED_NODE_COPY || kind == GSCHED_NODE_FILL)
    return GSCHED_AFFINITY_DATA;
  return GSCHED_AFFINITY_NONE;
}

static GschedCommandKind
find_command (GschedNodeKind kind)
{
  switch (kind)
    {
    case GSCHED_NODE_COPY:
      return GSCHED_COMMAND_COPY;
    case GSCHED_NODE_FILL:
    case GSCHED_NODE_LOOP: /* only an empty loop runs its own command */
      return GSCHED_COMMAND_FILL;
    case GSCHED_NODE_CONDITION:
      return GSCHED_COMMAND_TEST;
    default:
      return GSCHED_COMMAND_KERNEL;
    }
}

/* Its data starts as zeros. */
static void
begin_node (const GschedLowerer *lowerer, const char *name, GschedNodeKind kind, guint32 n_data)
{
  GschedProgram *program = lowerer->program;
  guint32 first_data = lowerer->data->len;
  GschedNode node = {
    .first_use = program->problem.uses.len,
    .first_after = program->problem.after.len,
    .affinity = find_affinity (kind),
    .side_effect = kind == GSCHED_NODE_CALLBACK || kind == GSCHED_NODE_OPAQUE,
  };
  GschedAction action = {
    .name = g_string_chunk_insert (program->strings, name),
    .first_data = first_data,
    .n_data = n_data,
    .kind = find_command (kind),
    .has_predicate = lowerer->may_skip,
    .parent = lowerer->parent,
    .is_in_else = lowerer->is_in_else,
    .cost_key = gsched_cost_key_new (kind),
  };

  gsched_assert (program->actions.len == program->problem.nodes.len);
  gsched_assert (program->actions.len == lowerer->compilation->constraints.len);

  g_byte_array_set_size (lowerer->data, first_data + gsched_align_up (n_data, sizeof (guint64)));
  if (n_data > 0)
    memset (lowerer->data->data + first_data, 0, lowerer->data->len - first_data);
  gsched_vector_push (&program->problem.nodes, node);
  gsched_vector_push (&program->actions, action);
  gsched_vector_push (&lowerer->compilation->constraints, (GschedNodeConstraints){ .kind = kind });
}

void
gsched_lowerer_add_use (const GschedLowerer *lowerer, const GschedResolvedTensor *tensor, GschedAccess access)
{
  GschedProgram *program = lowerer->program;
  GschedAction *action = gsched_lowerer_last_action (lowerer);
  gboolean writes = (access & GSCHED_ACCESS_WRITE) != 0;
  GschedUse use = {
    .offset = tensor->offset,
    .size = tensor->type.bytes,
    .root = tensor->root,
    .access = access,
    /* A copy or a fill writes every byte, and a kernel may leave some as they are. */
    .replaces = writes && (action->kind == GSCHED_COMMAND_COPY || action->kind == GSCHED_COMMAND_FILL),
  };

  gsched_assert (use.offset + use.size <= program->problem.roots.data[use.root].bytes);

  gsched_vector_push (&program->problem.uses, use);
  gsched_lowerer_last_node (lowerer)->n_uses++;
  action->cost_key = gsched_cost_key_add_argument (action->cost_key, tensor->type.bytes);
  if (writes && program->problem.roots.data[tensor->root].role != GSCHED_ROLE_TEMPORARY)
    program->ports.data[gsched_program_find_port (program, tensor->root)].is_written = TRUE;
}

void
gsched_lowerer_begin_inserted (
    const GschedLowerer *lowerer, const char *verb, const char *subject, GschedNodeKind kind, guint32 n_data)
{
  g_autofree char *name = g_strconcat (verb, " ", subject, NULL);

  begin_node (lowerer, name, kind, n_data);
  gsched_lowerer_last_action (lowerer)->is_inserted = TRUE;
}

void
gsched_lowerer_insert_zeros (const GschedLowerer *lowerer, const GschedTensorDef *root)
{
  if (!lowerer->needs_zeros[root->index])
    return;
  lowerer->needs_zeros[root->index] = FALSE;
  gsched_lowerer_begin_inserted (lowerer, "zero", root->name, GSCHED_NODE_FILL, sizeof (guint64));
  gsched_lowerer_add_use (lowerer, &lowerer->resolved[root->index], GSCHED_ACCESS_WRITE);
}

guint32
gsched_lowerer_add_temporary (const GschedLowerer *lowerer, guint64 bytes)
{
  GschedProgram *program = lowerer->program;

  gsched_vector_push (&program->problem.roots, (GschedRoot){ .bytes = bytes, .role = GSCHED_ROLE_TEMPORARY });
  gsched_vector_push (&program->root_names, gsched_lowerer_last_action (lowerer)->name);
  return program->problem.roots.len - 1;
}

GschedResolvedTensor
gsched_lowerer_insert_copy_aside (const GschedLowerer *lowerer,
                                  const GschedNodeDef *node,
                                  const GschedResolvedTensor *source)
{
  GschedResolvedTensor copy = { .type = source->type };

  gsched_lowerer_begin_inserted (lowerer, "set aside for", node->name, GSCHED_NODE_COPY, 0);
  copy.root = gsched_lowerer_add_temporary (lowerer, source->type.bytes);
  gsched_lowerer_add_use (lowerer, source, GSCHED_ACCESS_READ);
  gsched_lowerer_add_use (lowerer, &copy, GSCHED_ACCESS_WRITE);
  return copy;
}

/* A copy of a device's name that lasts as long as the program; NULL for NULL. */
static const char *
intern_device (const GschedLowerer *lowerer, const char *device)
{
  if (device == NULL)
    return NULL;
  return g_string_chunk_insert_const (lowerer->program->strings, device);
}

void
gsched_lowerer_pin_like (const GschedLowerer *lowerer, const GschedNodeDef *node)
{
  gsched_lowerer_last_constraints (lowerer)->pin = intern_device (lowerer, gsched_node_def_find_pin (node));
}

/* Makes the last node follow the graph's node at index @earlier. */
static void
add_after (const GschedLowerer *lowerer, guint32 earlier)
{
  GschedProblem *problem = &lowerer->program->problem;
  GschedNodeKind kind = lowerer->graph->nodes.data[earlier]->kind;
  guint32 first = lowerer->lowered_indices[earlier];
  guint32 past = first + 1;

  /* The planner sees no conditions, so one stands for its test and all that follows it. A block that has not ended is
   * around the last node, which then follows its start in any case. */
  if (kind == GSCHED_NODE_LOOP || kind == GSCHED_NODE_CONDITION || kind == GSCHED_NODE_OPERATOR)
    past = lowerer->lowered_ends[earlier];
  for (guint32 index = first; index < past; index += 1 + problem->nodes.data[index].n_inner)
    {
      gsched_vector_push (&problem->after, index);
      gsched_lowerer_last_node (lowerer)->n_after++;
    }
}

/* What the user said about a node: its device, its costs, and the nodes that it must follow. */
static void
add_hints (const GschedLowerer *lowerer, const GschedNodeDef *node)
{
  GschedNodeConstraints *constraints = gsched_lowerer_last_constraints (lowerer);

  gsched_lowerer_pin_like (lowerer, node);
  constraints->first_hint = lowerer->compilation->cost_hints.len;
  constraints->n_hints = node->costs.len;
  GSCHED_EACH (cost, &node->costs)
    {
      GschedCostHint hint = { .device = intern_device (lowerer, cost->device), .cost_us = (float) cost->cost_us };

      gsched_vector_push (&lowerer->compilation->cost_hints, hint);
    }

  GSCHED_EACH (earlier, &node->after)
    add_after (lowerer, *earlier);
}

void
gsched_lowerer_begin_graph_node (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 n_data)
{
  GschedProgram *program = lowerer->program;
  GHashTable *nodes_by_name = lowerer->compilation->nodes_by_name;
  guint32 index = program->actions.len;
  GschedAction *action;

  begin_node (lowerer, node->name, node->kind, n_data);
  add_hints (lowerer, node);
  action = gsched_lowerer_last_action (lowerer);
  lowerer->lowered_indices[node->index] = index;
  g_hash_table_insert (nodes_by_name, (char *) action->name, GUINT_TO_POINTER (index + 1));
  action->first_part = program->parts.len;
}

void
gsched_lowerer_add_part (const GschedLowerer *lowerer, const char *name)
{
  GschedProgram *program = lowerer->program;
  char *part = g_string_chunk_insert (program->strings, name);

  gsched_vector_push (&program->parts, part);
  g_hash_table_insert (lowerer->compilation->nodes_by_name, part, GUINT_TO_POINTER (program->actions.len));
  gsched_lowerer_last_action (lowerer)->n_parts++;
}

void
gsched_lowerer_begin_with_args (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 n_data)
{
  gsched_lowerer_begin_graph_node (lowerer, node, n_data);
  for (guint32 i = 0; i < node->args.len; i++)
    gsched_lowerer_add_use (lowerer, gsched_lowerer_get_arg (lowerer, node, i), node->args.data[i].access);
}

gboolean
gsched_lowerer_add_node_param (const GschedLowerer *lowerer,
                               const GschedField *field,
                               const GschedValue *value,
                               GError **error)
{
  GschedNodeParam param = { .node = lowerer->program->actions.len - 1, .field = field, .value = *value };

  if (!gsched_node_param_store (lowerer->compilation, &param, lowerer->data_scope, lowerer->data->data, error))
    return FALSE;
  if (lowerer->graph->params.len == 0 || !gsched_value_has_names (value))
    return TRUE;

  gsched_value_copy (&param.value, value);
  gsched_vector_push (&lowerer->compilation->node_params, param);
  return TRUE;
}
