/* Calls each operator with named lengths, as when it was added, and looks at the primitives that it is made of.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tile-spans.h"

#include "base/gsched-value-names.h"
#include "compile/gsched-op-node.h"
#include "ir/gsched-ir-statements.h"
#include "ops/gsched-op-call.h"

static void
append_lengths (const GschedIrValue *value, guint first, guint past, GschedValue *lengths)
{
  for (guint axis = first; axis < past; axis++)
    gsched_dim_append_to (value->ir->algebra, value->dims[axis], lengths);
}

/* Appends the lengths of the axes along which an element of @value may come from anywhere. */
static void
append_spanned_lengths (const GschedIrValue *value, GschedValue *lengths)
{
  const GschedIrValue *operand;

  switch (value->kind)
    {
    case GSCHED_IR_REDUCE:
      operand = value->operands[0];
      append_lengths (operand, value->rank, operand->rank, lengths);
      break;
    case GSCHED_IR_PRODUCT:
      operand = value->operands[0];
      append_lengths (operand, operand->rank - value->product.n_inner, operand->rank, lengths);
      break;
    case GSCHED_IR_SCAN:
    case GSCHED_IR_SORT:
      append_lengths (value, value->rank - 1, value->rank, lengths);
      break;
    case GSCHED_IR_VIEW:
      for (guint axis = 0; axis < value->rank; axis++)
        if (value->view.axes[axis].source_axis != GSCHED_NONE && value->view.axes[axis].step < 0)
          append_lengths (value, axis, axis + 1, lengths);
      break;
    default:
      break;
    }
}

/* Adds the operator's values to @ir. If it fails, compiling will say why. */
static gboolean
call_operator (GschedIr *ir, const GschedNodeDef *node)
{
  guint n_given = node->places.len;
  guint n_places = n_given > 0 ? node->places.data[n_given - 1] + 1 : 0;
  g_autofree GschedIrValue **args = g_new0 (GschedIrValue *, n_places + 1);
  g_auto (GschedNamedValues) attributes = { 0 };
  GschedOpCall call = {
    .type = node->type,
    .attributes = &attributes,
    .ir = ir,
    .args = args,
    .n_args = n_places,
    .n_wanted = node->args.len - n_given,
  };
  gboolean is_called;

  gsched_named_values_copy (&attributes, &node->attributes);
  gsched_op_add_defaults (node->type, &attributes);
  for (guint arg = 0; arg < n_given; arg++)
    args[node->places.data[arg]] = gsched_ir_read_tensor (ir, node->args.data[arg].tensor);
  is_called = gsched_op_call (&call, NULL);
  gsched_vector_clear (&call.results);
  return is_called;
}

static gboolean
spans (GschedAlgebra *algebra, const GschedNodeDef *node, const char *name)
{
  g_autoptr (GschedIr) ir = gsched_ir_new (algebra);
  g_auto (GschedValue) lengths = { 0 };

  if (!call_operator (ir, node))
    return FALSE;
  GSCHED_EACH (value, &ir->values)
    append_spanned_lengths (*value, &lengths);
  return gsched_value_mentions (&lengths, name);
}

const GschedNodeDef *
gsched_find_operator_that_spans (const GschedGraphDef *graph, const char *name)
{
  g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();

  GSCHED_EACH (node, &graph->nodes)
    if ((*node)->kind == GSCHED_NODE_OPERATOR && spans (algebra, *node, name))
      return *node;
  return NULL;
}
