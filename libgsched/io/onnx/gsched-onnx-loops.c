/* Adds a Loop or a Scan as a loop of the graph.
 *
 * A loop has the same shapes in every round. One that does not, or whose results decide a shape, is unrolled, which
 * needs its count and its flags to be known.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-rounds.h"

#include "graph/gsched-control-flow.h"
#include "graph/gsched-graph-builder.h"

#define apply(...) gsched_onnx_apply (self, __VA_ARGS__)

/* As a loop */

static gboolean
is_known_true (GschedTensorDef *flag)
{
  GschedNumber known;

  return gsched_onnx_recall_number (flag, &known) && gsched_number_to_double (known) != 0;
}

/* A loop that is being added. */
typedef struct
{
  const GschedOnnxNode *node;
  const GschedOnnxCount *count;
  GschedTensorDef *flag;     /* NULL for a Scan */
  GschedTensorDef *n_rounds; /* that have run; only for a Loop with sequences */
  gboolean may_stop;         /* before its count */
  GschedTensorDef *round;    /* an i64, in the body */
  guint32 first_of_body;     /* the index of its first tensor */
} Repeat;

static gboolean
gives_sequences (const GschedOnnxLoop *loop)
{
  GSCHED_EACH (output, &loop->outputs)
    if (output->whole->is_used)
      return TRUE;
  return FALSE;
}

/* Whether the round of that number is to run. A count that comes from data becomes part of this. */
static GschedTensorDef *
find_flag (GschedOnnxBuilder *self, Repeat *repeat, const GschedOnnxValue *given, GschedTensorDef *round)
{
  GschedTensorDef *flag = given != NULL ? gsched_onnx_make_scalar (self, gsched_onnx_read (self, given))
                                        : gsched_onnx_add_scalar (self, "bool", "1");

  if (repeat->count->tensor != NULL)
    flag = apply ("And", "", flag, apply ("Less", "", round, repeat->count->tensor));
  repeat->may_stop |= !is_known_true (flag);
  return flag;
}

static void
add_variables (GschedOnnxBuilder *self, Repeat *repeat)
{
  const GschedOnnxLoop *loop = repeat->node->loop;
  GschedTensorDef *zero;

  GSCHED_EACH (carried, &loop->carried)
    {
      carried->final->tensor = gsched_onnx_add_variable (self, carried->final, carried->initial->tensor);
      carried->current->tensor = carried->final->tensor;
    }
  if (loop->round == NULL)
    return;

  zero = gsched_onnx_add_scalar (self, "i64", "0");
  repeat->flag = gsched_onnx_add_variable (self, NULL, find_flag (self, repeat, loop->first_flag, zero));
  if (gives_sequences (loop))
    repeat->n_rounds = gsched_onnx_add_variable (self, NULL, zero);
}

static GschedNodeDef *
begin_loop (GschedOnnxBuilder *self, Repeat *repeat)
{
  g_auto (GschedValue) count = { 0 };
  GschedTensorDef *index;
  GschedNodeDef *block;

  if (repeat->count->text == NULL)
    gsched_value_add_number (&count, gsched_number_from_int (GSCHED_MAX_ROUNDS));
  if (self->error != NULL || (count.len == 0 && !gsched_value_add_text (&count, repeat->count->text, &self->error)))
    return NULL;

  index = gsched_graph_def_add_tensor (self->graph, gsched_onnx_name_tensor (self, NULL, "round"),
                                       gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 32), &(GschedValue){ 0 },
                                       GSCHED_ROLE_TEMPORARY, &self->error);
  if (index == NULL)
    return NULL;
  block = gsched_graph_def_begin_loop (self->graph, &count, repeat->flag, index,
                                       gsched_onnx_name_node (self, repeat->node), &self->error);
  repeat->first_of_body = self->graph->tensors.len;
  repeat->round = apply ("Cast", "to=i64", index);
  return block;
}

/* The output gets a tensor with room for every round, in which each writes its own slice. */
static void
write_slice (GschedOnnxBuilder *self, const Repeat *repeat, const GschedOnnxSequence *output)
{
  GschedTensorDef *slice = output->slice->tensor;
  g_auto (GschedValue) shape = { 0 };
  GschedTensorDef *position =
      apply ("Reshape", "shape=1", gsched_onnx_find_position (self, output, repeat->count, repeat->round));
  GschedTensorDef *stack;

  if (self->error != NULL || !gsched_value_add_text (&shape, repeat->count->text, &self->error))
    return;
  GSCHED_EACH (length, &slice->shape)
    gsched_vector_push (&shape, (GschedTerm){ .expression = g_strdup (length->expression), .number = length->number });

  /* Where the stack is the output as it stands, it has that name, which saves a copy. */
  stack = gsched_graph_def_add_tensor (
      self->graph,
      gsched_onnx_name_tensor (self, repeat->may_stop || output->axis != 0 ? NULL : output->whole, "stack"),
      slice->dtype, &shape, GSCHED_ROLE_TEMPORARY, &self->error);
  if (stack == NULL || !gsched_tensor_def_start_as_zeros (stack, &self->error))
    return;
  output->whole->tensor =
      gsched_onnx_add_formula (self, stack->name, "ScatterND", "", GSCHED_ONNX_ARGS (stack, position, slice));
}

/* All are assigned at once, so one that is another's variable is copied before that changes. */
static void
carry (GschedOnnxBuilder *self, const Repeat *repeat)
{
  const GschedOnnxLoop *loop = repeat->node->loop;
  g_autofree GschedTensorDef **sources = g_new (GschedTensorDef *, loop->carried.len + 1);

  for (guint i = 0; i < loop->carried.len && self->error == NULL; i++)
    {
      sources[i] = loop->carried.data[i].next->tensor;
      if (sources[i]->index < repeat->first_of_body && sources[i] != loop->carried.data[i].final->tensor)
        sources[i] = apply ("Identity", "", sources[i]);
    }
  for (guint i = 0; i < loop->carried.len && self->error == NULL; i++)
    gsched_onnx_assign (self, loop->carried.data[i].final->tensor, sources[i], "Its rounds give");
}

static void
end_round (GschedOnnxBuilder *self, Repeat *repeat)
{
  const GschedOnnxLoop *loop = repeat->node->loop;

  if (repeat->flag != NULL)
    {
      GschedTensorDef *next = apply ("Add", "", repeat->round, gsched_onnx_add_scalar (self, "i64", "1"));

      gsched_onnx_assign (self, repeat->flag, find_flag (self, repeat, loop->next_flag, next), "Its rounds give");
      if (repeat->may_stop && repeat->n_rounds != NULL)
        gsched_onnx_assign (self, repeat->n_rounds, next, "Its rounds give");
    }
  GSCHED_EACH (output, &loop->outputs)
    if (output->whole->is_used)
      write_slice (self, repeat, output);
  carry (self, repeat);
}

/* The slices of the rounds that have run. */
static GschedTensorDef *
trim (GschedOnnxBuilder *self, const Repeat *repeat, GschedTensorDef *stack)
{
  GschedTensorDef *rounds =
      apply ("Range", "", gsched_onnx_add_scalar (self, "i64", "0"),
             gsched_onnx_add_scalar (self, "i64", repeat->count->text), gsched_onnx_add_scalar (self, "i64", "1"));

  return apply ("Compress", "axis=0", stack, apply ("Less", "", rounds, repeat->n_rounds));
}

static void
add_repeated (GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxCount *count)
{
  Repeat repeat = { .node = node, .count = count };
  GschedNodeDef *block;

  if (count->text == NULL && gives_sequences (node->loop))
    {
      gsched_onnx_fail (self, UNSUPPORTED,
                        "Its scan outputs need room for every round, so its count must be known before it runs");
      return;
    }

  add_variables (self, &repeat);
  block = begin_loop (self, &repeat);
  gsched_onnx_add_body (self, node, count, repeat.round);
  end_round (self, &repeat);
  if (self->error != NULL || !gsched_graph_def_end_block (self->graph, GSCHED_NODE_LOOP, &self->error))
    return;

  /* Only the body could tell that the flag never falls. Without one, kernels are dispatched directly. */
  if (!repeat.may_stop)
    block->flag = NULL;
  GSCHED_EACH (output, &node->loop->outputs)
    if (output->whole->is_used)
      gsched_onnx_finish_output (self, output,
                                 repeat.may_stop ? trim (self, &repeat, output->whole->tensor) : output->whole->tensor);
}

/* Unrolled */

typedef GSCHED_VECTOR (GschedTensorDef *) Slices;

static void
add_round (
    GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxCount *count, guint64 round, Slices *slices)
{
  const GschedOnnxLoop *loop = node->loop;
  g_autofree char *number = g_strdup_printf ("%" G_GUINT64_FORMAT, round);

  if (!gsched_onnx_may_add (self, gsched_onnx_node_get_size (node)))
    return;
  GSCHED_EACH (carried, &loop->carried)
    carried->current->tensor = carried->final->tensor;
  gsched_onnx_add_body (self, node, count, gsched_onnx_add_scalar (self, "i64", number));
  GSCHED_EACH (carried, &loop->carried)
    carried->final->tensor = carried->next->tensor;
  for (guint i = 0; i < loop->outputs.len; i++)
    if (loop->outputs.data[i].whole->is_used)
      gsched_vector_push (&slices[i], apply ("Unsqueeze", "axes=0", loop->outputs.data[i].slice->tensor));
}

static void
join_slices (GschedOnnxBuilder *self, const GschedOnnxSequence *output, const Slices *slices)
{
  g_autofree GschedTensorDef **ordered = g_new (GschedTensorDef *, slices->len + 1);

  if (slices->len == 0)
    gsched_onnx_fail (self, UNSUPPORTED, "It runs no round, so nothing tells the shape of its scan outputs");
  for (guint i = 0; i < slices->len; i++)
    ordered[output->is_reversed ? slices->len - 1 - i : i] = slices->data[i];
  gsched_onnx_finish_output (self, output,
                             gsched_onnx_add_formula (self, NULL, "Concat", "axis=0", ordered, slices->len));
}

/* Returns FALSE, with no error, on meeting a flag that is not known. */
static gboolean
add_rounds (
    GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxCount *count, guint64 n_rounds, Slices *slices)
{
  GschedOnnxValue *flag = node->loop->first_flag;
  GschedNumber known = gsched_number_from_int (1);

  GSCHED_EACH (carried, &node->loop->carried)
    carried->final->tensor = carried->initial->tensor;
  for (guint64 round = 0; round < n_rounds && self->error == NULL; round++)
    {
      if (flag != NULL && !gsched_onnx_recall_number (gsched_onnx_read (self, flag), &known))
        {
          gsched_onnx_suggest_setting (self, flag);
          return FALSE;
        }
      if (gsched_number_to_double (known) == 0)
        break;
      add_round (self, node, count, round, slices);
      flag = node->loop->next_flag;
    }
  return TRUE;
}

/* Returns FALSE, with no error, if the rounds are not known. */
static gboolean
add_unrolled (GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxCount *count)
{
  const GschedOnnxLoop *loop = node->loop;
  g_autofree Slices *slices = g_new0 (Slices, loop->outputs.len + 1);
  guint64 n_rounds = GSCHED_MAX_ROUNDS;
  gboolean are_known;

  if (count->tensor != NULL ||
      (count->text != NULL && !g_ascii_string_to_unsigned (count->text, 10, 0, G_MAXINT64, &n_rounds, NULL)))
    {
      gsched_onnx_suggest_setting (self, loop->count);
      return FALSE;
    }

  are_known = add_rounds (self, node, count, n_rounds, slices);
  for (guint i = 0; i < loop->outputs.len; i++)
    {
      if (are_known && loop->outputs.data[i].whole->is_used)
        join_slices (self, &loop->outputs.data[i], &slices[i]);
      gsched_vector_clear (&slices[i]);
    }
  return are_known;
}

/* Choosing */

static gboolean
gives_deciding_value (const GschedOnnxNode *node)
{
  GSCHED_EACH (output, &node->outputs)
    if ((*output)->decides)
      return TRUE;
  return FALSE;
}

/* If that fails it gives the error, and leaves the graph as it was. */
static GError *
try_repeated (GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxCount *count)
{
  const GschedGraphDef before = *self->graph;

  if (gives_deciding_value (node))
    gsched_onnx_fail (self, UNSUPPORTED,
                      "Its results decide a shape, so its rounds must be known as the model is loaded");
  add_repeated (self, node, count);
  if (self->error == NULL)
    return NULL;

  while (self->graph->open_block != before.open_block)
    gsched_graph_def_retract_block (self->graph, NULL);
  gsched_graph_def_truncate (self->graph, before.tensors.len, before.nodes.len, before.params.len);
  return g_steal_pointer (&self->error);
}

void
gsched_onnx_add_loop (GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  g_auto (GschedOnnxCount) count = gsched_onnx_find_count (self, node->loop);
  g_autoptr (GError) cause = NULL;

  if (self->error != NULL)
    return;
  cause = try_repeated (self, node, &count);
  if (cause != NULL && !add_unrolled (self, node, &count) && self->error == NULL)
    self->error = g_steal_pointer (&cause);
}
