/* Turns a graph's nodes into a program's, and inserts those that the graph implies.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower.h"

#include "compile/gsched-lower-control.h"
#include "compile/gsched-lower-copy.h"
#include "compile/gsched-lower-kernel.h"
#include "compile/gsched-lower-steps.h"
#include "compile/gsched-nan-check.h"
#include "compile/gsched-predicates.h"
#include "graph/gsched-graph-analysis.h"

/* It keeps the offsets into the nodes' data well within 32 bits. */
#define MAX_DATA_BYTES (1024 * GSCHED_MIB)

/* Zeros are written just before a tensor's first use, so that it takes memory no sooner. For a use inside a loop or a
 * condition, that is before the outermost, so that it happens exactly once. */
static void
insert_zeros_for (const GschedLowerer *lowerer, const GschedNodeDef *outermost)
{
  for (guint32 index = outermost->index; index < lowerer->graph->nodes.len; index++)
    {
      const GschedNodeDef *node = lowerer->graph->nodes.data[index];

      if (node != outermost && node->parent == NULL)
        return;
      GSCHED_EACH_TENSOR_USE (use, node)
        gsched_lowerer_insert_zeros (lowerer, use.tensor->root);
    }
}

static gboolean
lower_fill (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  gsched_lowerer_begin_with_args (lowerer, node, sizeof (guint64));
  gsched_lowerer_last_constraints (lowerer)->dtype = gsched_lowerer_get_arg (lowerer, node, 0)->type.dtype;
  return gsched_lowerer_add_node_param (lowerer, NULL, &node->value, error);
}

/* Makes the last node run @routine, which it takes over, as a C kernel of size 1. Nodes with the same @function share
 * their measured times. */
static void
set_routine (const GschedLowerer *lowerer, GschedRoutine *routine, guintptr function)
{
  static const guint64 size[] = { 1, 1, 1 };
  GschedAction *action = gsched_lowerer_last_action (lowerer);

  action->routine = gsched_program_hold (lowerer->program, routine, (GDestroyNotify) gsched_callback_routine_free);
  action->cost_key = gsched_hash_mix (action->cost_key, function);
  memcpy (gsched_lowerer_last_data (lowerer), size, sizeof size);
}

static void
lower_callback (const GschedLowerer *lowerer, const GschedNodeDef *node)
{
  g_autofree const GschedArrayType **types = g_new0 (const GschedArrayType *, node->args.len + 1);

  for (guint32 i = 0; i < node->args.len; i++)
    types[i] = &gsched_lowerer_get_arg (lowerer, node, i)->type;
  gsched_lowerer_begin_with_args (lowerer, node, GSCHED_SIZE_BYTES);
  set_routine (lowerer, gsched_callback_routine_new (node->callback, types, node->args.len), (guintptr) node->callback);
  lowerer->program->holds_closures = TRUE;
}

/* An opaque node has costs and no code. */
static void
lower_opaque (const GschedLowerer *lowerer, const GschedNodeDef *node)
{
  GError **run_error = &lowerer->compilation->run_error;

  gsched_lowerer_begin_with_args (lowerer, node, 0);
  gsched_lowerer_last_action (lowerer)->cost_key = 0;
  if (*run_error == NULL)
    g_set_error (run_error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                 _ ("Node “%s”: It is opaque, so its graph can be planned and not run"), node->name);
}

static gboolean
lower_node (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  switch (node->kind)
    {
    case GSCHED_NODE_KERNEL:
      return gsched_lower_kernel (lowerer, node, error);
    case GSCHED_NODE_COPY:
      return gsched_lower_copy (lowerer, node, error);
    case GSCHED_NODE_FILL:
      return lower_fill (lowerer, node, error);
    case GSCHED_NODE_CALLBACK:
      lower_callback (lowerer, node);
      return TRUE;
    case GSCHED_NODE_OPAQUE:
      lower_opaque (lowerer, node);
      return TRUE;
    default:
      /* Its kernels are among the expansion's steps. */
      gsched_assert (node->kind == GSCHED_NODE_OPERATOR);
      return TRUE;
    }
}

/* Inserts a routine of a NaN check, which it takes over. It counts as writing @tensors, so that their readers wait for
 * it, and so that it is dropped with the node that it checks. */
static void
insert_check (const GschedLowerer *lowerer, const char *verb, GschedRoutine *routine, const GschedIndices *tensors)
{
  gsched_lowerer_begin_inserted (lowerer, verb, routine->label, GSCHED_NODE_CALLBACK, GSCHED_SIZE_BYTES);
  gsched_lowerer_last_node (lowerer)->side_effect = FALSE;
  set_routine (lowerer, routine, (guintptr) routine->run);
  GSCHED_EACH (tensor, tensors)
    gsched_lowerer_add_use (lowerer, &lowerer->resolved[*tensor], GSCHED_ACCESS_WRITE);
}

/* Lowers a node between the two routines of its NaN check. */
static gboolean
lower_checked (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  g_auto (GschedResolvedTensors) copies = { 0 };
  GschedIndices tensors = { 0 };
  g_autoptr (GschedNanCheck) check = gsched_nan_check_new_for_node (node, lowerer->resolved, &tensors);
  gboolean writes_all = node->kind == GSCHED_NODE_OPERATOR || node->kind == GSCHED_NODE_FILL;
  gboolean is_lowered;

  if (tensors.len > 0 && !writes_all)
    {
      insert_check (lowerer, "save for", gsched_nan_check_new_save (check), &tensors);
      GSCHED_EACH (tensor, &tensors)
        {
          GschedResolvedTensor copy = { .type.bytes = lowerer->resolved[*tensor].type.bytes };

          copy.root = gsched_lowerer_add_temporary (lowerer, copy.type.bytes);
          gsched_lowerer_add_use (lowerer, &copy, GSCHED_ACCESS_WRITE);
          gsched_vector_push (&copies, copy);
        }
    }

  is_lowered = lower_node (lowerer, node, error);
  if (is_lowered && tensors.len > 0)
    {
      insert_check (lowerer, "check", gsched_nan_check_new_inspect (check), &tensors);
      gsched_lowerer_last_node (lowerer)->side_effect = node->kind == GSCHED_NODE_CALLBACK;
      GSCHED_EACH (copy, &copies)
        gsched_lowerer_add_use (lowerer, copy, GSCHED_ACCESS_READ);
    }
  gsched_vector_clear (&tensors);
  return is_lowered;
}

static gboolean lower_nodes (const GschedLowerer *lowerer, const GschedNodeDef *parent, guint32 *next, GError **error);

/* NULL for NULL. */
static const GschedResolvedTensor *
find_resolved (const GschedLowerer *lowerer, const GschedTensorDef *tensor)
{
  return tensor != NULL ? &lowerer->resolved[tensor->index] : NULL;
}

static gboolean
lower_block (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 *next, GError **error)
{
  GschedBlockHead head = {
    .node = node,
    .flag = find_resolved (lowerer, node->flag),
    .round = find_resolved (lowerer, node->round),
  };
  GschedLowerer inner;

  if (!gsched_lower_block_head (lowerer, &head, &inner, error))
    return gsched_blame_node (error, node->name);
  if (!lower_nodes (&inner, node, next, error))
    return FALSE;
  if (node->kind == GSCHED_NODE_CONDITION)
    {
      inner.is_in_else = TRUE;
      if (!gsched_lower_steps (&inner, error) || !lower_nodes (&inner, node, next, error))
        return FALSE;
    }
  gsched_lower_block_end (&inner, node);
  return TRUE;
}

static gboolean
checks_for_nan (const GschedLowerer *lowerer)
{
  return (lowerer->program->problem.debug & GSCHED_DEBUG_NAN) != 0;
}

/* For any node but a loop or a condition. */
static gboolean
lower_work (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  gboolean is_lowered;

  if (checks_for_nan (lowerer))
    is_lowered = lower_checked (lowerer, node, error);
  else
    is_lowered = lower_node (lowerer, node, error);
  if (!is_lowered)
    return gsched_blame_node (error, node->name);
  return TRUE;
}

/* Lowers the nodes from index @next on, as long as they are in the lowerer's block, which is one of @parent. */
static gboolean
lower_nodes (const GschedLowerer *lowerer, const GschedNodeDef *parent, guint32 *next, GError **error)
{
  while (*next < lowerer->graph->nodes.len)
    {
      const GschedNodeDef *node = lowerer->graph->nodes.data[*next];
      gboolean is_statement = node->kind != GSCHED_NODE_OPERATOR || checks_for_nan (lowerer);
      gboolean is_lowered;

      if (node->parent != parent || node->is_in_else != lowerer->is_in_else)
        break;
      ++*next;
      if (parent == NULL)
        insert_zeros_for (lowerer, node);

      /* The kernels that come before it in the expansion's steps come before it here. */
      if (is_statement && !gsched_lower_steps (lowerer, error))
        return FALSE;
      if (lowerer->data->len > MAX_DATA_BYTES)
        return gsched_fail (error, UNSUPPORTED, "The parameters of a graph's nodes take at most 1 GiB");

      if (gsched_node_def_is_block (node))
        is_lowered = lower_block (lowerer, node, next, error);
      else
        is_lowered = lower_work (lowerer, node, error);
      if (!is_lowered)
        return FALSE;
    }
  return gsched_lower_steps (lowerer, error);
}

/* The user may still ask the plan about an operator that needed no work, such as a reshape. */
static void
list_eliminated (const GschedLowerer *lowerer)
{
  GschedCompilation *compilation = lowerer->compilation;

  GSCHED_EACH (node, &lowerer->graph->nodes)
    if (!g_hash_table_contains (compilation->nodes_by_name, (*node)->name))
      g_hash_table_add (compilation->eliminated_names, g_strdup ((*node)->name));
}

/* Makes the operators' kernels. From then on the lowerer finds tensors where fusion has put them. */
static gboolean
expand_operators (GschedLowerer *lowerer, GschedExpansion *expansion, GCancellable *cancellable, GError **error)
{
  const GschedCompilation *compilation = lowerer->compilation;
  GschedExpansionRequest request = {
    .engine = compilation->engine,
    .described = compilation->model,
    .debug = compilation->program->problem.debug,
    .precision = compilation->precision,
    .graph = lowerer->graph,
    .resolved = lowerer->resolved,
    .needs_zeros = lowerer->needs_zeros,
    .scope = lowerer->shape_scope,
    .trial = compilation->trial,
    .cancellable = cancellable,
  };

  lowerer->expansion = expansion;
  if (!gsched_expansion_init (expansion, &request, error))
    return FALSE;
  if (!gsched_lower_buffers (lowerer, error))
    return FALSE;
  if (!gsched_generate_kernels (lowerer, cancellable, error))
    return FALSE;
  lowerer->resolved = expansion->tensors;
  return TRUE;
}

gboolean
gsched_compilation_lower (GschedCompilation *compilation,
                          GschedGraphDef *graph,
                          const GschedResolvedTensor *resolved,
                          const GschedScope *shape_scope,
                          const GschedScope *data_scope,
                          GByteArray *data,
                          GCancellable *cancellable,
                          GError **error)
{
  g_autoptr (GHashTable) variants = g_hash_table_new (g_bytes_hash, g_bytes_equal);
  g_autoptr (GByteArray) key = g_byte_array_new ();
  g_autofree guint32 *lowered_indices = gsched_indices_new (graph->nodes.len, 0);
  g_autofree guint32 *lowered_ends = gsched_indices_new (graph->nodes.len, 0);
  g_autofree guint8 *needs_zeros = g_malloc0 (graph->tensors.len + 1);
  g_auto (GschedExpansion) expansion = { 0 };
  guint32 next = 0;
  GschedLowerer lowerer = {
    .compilation = compilation,
    .program = compilation->program,
    .graph = graph,
    .resolved = resolved,
    .shape_scope = shape_scope,
    .data_scope = data_scope,
    .data = data,
    .variants = variants,
    .key = key,
    .lowered_indices = lowered_indices,
    .lowered_ends = lowered_ends,
    .needs_zeros = needs_zeros,
    .parent = GSCHED_NONE,
  };

  if (!gsched_graph_def_check_writes (graph, needs_zeros, error))
    return FALSE;
  if (gsched_graph_has_operators (graph) && !expand_operators (&lowerer, &expansion, cancellable, error))
    return FALSE;

  if (!lower_nodes (&lowerer, NULL, &next, error))
    return FALSE;
  if (lowerer.expansion != NULL)
    list_eliminated (&lowerer);
  gsched_assert (next == graph->nodes.len);

  /* What is left are the tensors that start as zeros and that no node uses. */
  GSCHED_EACH (tensor, &graph->tensors)
    gsched_lowerer_insert_zeros (&lowerer, *tensor);
  gsched_compilation_add_predicates (compilation);
  return TRUE;
}
