/* Finds a loop's count, and adds one of its rounds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-rounds.h"

#include "base/gsched-control.h"

#define apply(...) gsched_onnx_apply (self, __VA_ARGS__)

GschedTensorDef *
gsched_onnx_make_scalar (GschedOnnxBuilder *self, GschedTensorDef *tensor)
{
  if (self->error == NULL && tensor->shape.len == 0)
    return tensor;
  return apply ("Reshape", "shape=[]", tensor);
}

/* The axis of a sequence, counted from the front. */
static guint
find_axis (GschedOnnxBuilder *self, const GschedOnnxSequence *sequence, guint rank)
{
  if (sequence->axis >= -(gint64) rank && sequence->axis < rank)
    return (sequence->axis + rank) % rank;
  gsched_onnx_fail (self, INVALID, "It scans axis %" PRId64 " of %u", sequence->axis, rank);
  return 0;
}

/* A Reshape fails at once for numbers that differ, and when the graph is compiled for names that do. */
static void
check_same_length (GschedOnnxBuilder *self, const char *needed, const char *given)
{
  g_autofree char *from = g_strdup_printf ("dtype=bool;shape=%s", given);
  g_autofree char *to = g_strdup_printf ("allowzero=1;shape=%s", needed);

  apply ("Reshape", to, gsched_onnx_add_formula (self, NULL, "ConstantOfShape", from, NULL, 0));
  g_prefix_error (&self->error, _ ("Its scan inputs have the lengths %s and %s: "), needed, given);
}

/* A Scan's inputs must all have the length of the first. */
static char *
find_scanned_length (GschedOnnxBuilder *self, const GschedOnnxLoop *loop)
{
  char *length = NULL;

  GSCHED_EACH (input, &loop->inputs)
    {
      GschedTensorDef *whole = input->whole->tensor;
      guint axis = find_axis (self, input, whole->shape.len);
      g_auto (GStrv) lengths = gsched_value_to_texts (&whole->shape);

      if (self->error != NULL)
        break;
      if (length == NULL)
        length = g_strdup (lengths[axis]);
      if (!g_str_equal (length, lengths[axis]))
        check_same_length (self, length, lengths[axis]);
    }
  return length;
}

GschedOnnxCount
gsched_onnx_find_count (GschedOnnxBuilder *self, const GschedOnnxLoop *loop)
{
  GschedTensorDef *count = gsched_onnx_read (self, loop->count);
  g_autofree char *expression = NULL;
  GschedNumber number;

  if (loop->inputs.len > 0)
    return (GschedOnnxCount){ .text = find_scanned_length (self, loop) };
  if (count == NULL)
    return (GschedOnnxCount){ 0 };
  if (count->dtype != gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64))
    {
      gsched_onnx_fail (self, INVALID, "Its count is %s, and must be i64", count->dtype->name);
      return (GschedOnnxCount){ 0 };
    }

  /* Exporters write the largest number for a loop that only its flag ends. */
  if (gsched_onnx_recall_number (count, &number))
    {
      if (number.i >= GSCHED_MAX_ROUNDS)
        return (GschedOnnxCount){ 0 };
      return (GschedOnnxCount){ .text = g_strdup_printf ("%" G_GINT64_FORMAT, MAX (number.i, 0)) };
    }
  expression = gsched_onnx_recall_text (count);
  if (expression != NULL)
    return (GschedOnnxCount){ .text = g_strdup_printf ("max(0, %s)", expression) };
  return (GschedOnnxCount){ .tensor = gsched_onnx_make_scalar (self, count) };
}

GschedTensorDef *
gsched_onnx_find_position (GschedOnnxBuilder *self,
                           const GschedOnnxSequence *sequence,
                           const GschedOnnxCount *count,
                           GschedTensorDef *round)
{
  g_autofree char *last = NULL;

  if (!sequence->is_reversed)
    return round;
  last = g_strdup_printf ("(%s) - 1", count->text);
  return apply ("Sub", "", gsched_onnx_add_scalar (self, "i64", last), round);
}

static void
bind_scalar (GschedOnnxBuilder *self, GschedOnnxValue *input, GschedTensorDef *scalar)
{
  gboolean is_list = input->declared != NULL && input->declared->shape != NULL && input->declared->shape->n_dims == 1;

  input->tensor = is_list ? apply ("Reshape", "shape=1", scalar) : scalar;
}

void
gsched_onnx_add_body (GschedOnnxBuilder *self,
                      const GschedOnnxNode *node,
                      const GschedOnnxCount *count,
                      GschedTensorDef *round)
{
  const GschedOnnxLoop *loop = node->loop;

  /* A round runs only if its flag is true. */
  if (loop->round != NULL)
    {
      bind_scalar (self, loop->round, round);
      bind_scalar (self, loop->flag, gsched_onnx_add_scalar (self, "bool", "1"));
    }
  GSCHED_EACH (input, &loop->inputs)
    {
      g_autofree char *axis = g_strdup_printf ("axis=%" G_GINT64_FORMAT, input->axis);

      input->slice->tensor =
          apply ("Gather", axis, input->whole->tensor, gsched_onnx_find_position (self, input, count, round));
    }
  gsched_onnx_add_nodes (self, &node->bodies[0]);
}

void
gsched_onnx_finish_output (GschedOnnxBuilder *self, const GschedOnnxSequence *output, GschedTensorDef *stack)
{
  g_autoptr (GString) order = g_string_new ("perm=");
  guint place;

  if (self->error != NULL)
    return;
  place = find_axis (self, output, stack->shape.len);

  /* The rounds lie along the stack's first axis. That moves to @place, and the others keep their order. */
  for (guint axis = 1; axis <= place; axis++)
    g_string_append_printf (order, "%u,", axis);
  g_string_append (order, "0");
  for (guint axis = place + 1; axis < stack->shape.len; axis++)
    g_string_append_printf (order, ",%u", axis);
  output->whole->tensor = place == 0 ? stack : apply ("Transpose", order->str, stack);
}
