/* Reads If, Loop and Scan with their subgraphs, and finds the part that each of their values plays.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-reader.h"

static void
check_attributes (GschedOnnxReader *self, const GschedOnnxCall *call, const char *const *known)
{
  GSCHED_EACH (attribute, &call->attributes)
    if (!g_strv_contains (known, attribute->name))
      gsched_onnx_note_problem (self, "%s has no attribute “%s”", call->proto->op, attribute->name);
}

static gboolean
check_given_from (const GschedOnnxCall *call, guint first, GError **error)
{
  for (guint i = first; i < call->inputs.len; i++)
    if (call->inputs.data[i] == NULL)
      return gsched_fail (error, INVALID, "Input %u of a %s is left out", i + 1, call->proto->op);
  return TRUE;
}

/* The body may have more outputs than the node. */
static gboolean
read_body (GschedOnnxReader *self,
           const GschedOnnxCall *call,
           const char *name,
           GschedOnnxGraph *body,
           gsize n_inputs,
           gsize n_outputs,
           GError **error)
{
  const GschedOnnxAttribute *attribute = gsched_onnx_find_attribute (call, name);

  if (attribute == NULL || attribute->proto->graph == NULL)
    return gsched_fail (error, INVALID, "%s: It has no graph “%s”", call->proto->op, name);
  if (!gsched_onnx_read_subgraph (self, attribute, body, error))
    return FALSE;
  if (body->inputs.len != n_inputs || body->outputs.len < n_outputs)
    return gsched_fail (error, INVALID, "%s: Its “%s” has %u inputs and %u outputs, and needs %zu and %zu",
                        call->proto->op, name, body->inputs.len, body->outputs.len, n_inputs, n_outputs);
  return TRUE;
}

gboolean
gsched_onnx_read_if (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  static const char *const branches[] = { "then_branch", "else_branch", NULL };
  GschedOnnxNode *node = gsched_onnx_add_call (self, call, GSCHED_ONNX_IF);

  check_attributes (self, call, branches);
  if (call->inputs.len != 1 || call->inputs.data[0] == NULL || node->outputs.len == 0)
    return gsched_fail (error, INVALID, "If: It takes one input, and gives at least one output");

  for (guint branch = 0; branch < 2; branch++)
    {
      if (!read_body (self, call, branches[branch], &node->bodies[branch], 0, node->outputs.len, error))
        return FALSE;
      for (guint i = 0; i < node->outputs.len; i++)
        gsched_onnx_value_add_source (node->outputs.data[i], node->bodies[branch].outputs.data[i]);
    }
  GSCHED_EACH (output, &node->outputs)
    gsched_onnx_value_add_source (*output, node->inputs.data[0]);
  return TRUE;
}

/* Sorts a loop's values. In each of its four lists the carried ones come first, and sequences follow. Before them, a
 * Loop has two inputs, and its body two inputs and one output. */
static void
sort_values (GschedOnnxReader *self, GschedOnnxNode *node, guint n_carried)
{
  GschedOnnxLoop *loop = node->loop;
  const GschedOnnxGraph *body = &node->bodies[0];
  gboolean is_scan = loop->round == NULL;
  guint first_input = is_scan ? 0 : 2;
  guint first_output = is_scan ? 0 : 1;

  while (node->outputs.len < n_carried)
    gsched_vector_push (&node->outputs, gsched_onnx_model_add_value (self->model));
  for (guint i = 0; i < n_carried; i++)
    gsched_vector_push (&loop->carried, (GschedOnnxCarried){
                                            .initial = node->inputs.data[first_input + i],
                                            .current = body->inputs.data[first_input + i],
                                            .next = body->outputs.data[first_output + i],
                                            .final = node->outputs.data[i],
                                        });
  for (guint i = first_input + n_carried; i < node->inputs.len; i++)
    gsched_vector_push (&loop->inputs,
                        (GschedOnnxSequence){ .whole = node->inputs.data[i], .slice = body->inputs.data[i] });
  for (guint i = n_carried; i < node->outputs.len; i++)
    gsched_vector_push (&loop->outputs, (GschedOnnxSequence){ .whole = node->outputs.data[i],
                                                              .slice = body->outputs.data[first_output + i] });
}

static void
connect_loop (const GschedOnnxNode *node)
{
  const GschedOnnxLoop *loop = node->loop;

  GSCHED_EACH (input, &loop->inputs)
    gsched_onnx_value_add_source (input->slice, input->whole);
  GSCHED_EACH (carried, &loop->carried)
    {
      gsched_onnx_value_add_source (carried->current, carried->initial);
      gsched_onnx_value_add_source (carried->current, carried->next);
      gsched_onnx_value_add_source (carried->final, carried->current);
    }
  GSCHED_EACH (output, &loop->outputs)
    gsched_onnx_value_add_source (output->whole, output->slice);

  GSCHED_EACH (output, &node->outputs)
    {
      gsched_onnx_value_add_source (*output, loop->count);
      gsched_onnx_value_add_source (*output, loop->first_flag);
      gsched_onnx_value_add_source (*output, loop->next_flag);
    }
}

gboolean
gsched_onnx_read_loop (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  GschedOnnxNode *node = gsched_onnx_add_call (self, call, GSCHED_ONNX_LOOP);
  GschedOnnxGraph *body = &node->bodies[0];
  guint n_carried;

  while (node->inputs.len < 2)
    gsched_vector_push (&node->inputs, NULL);
  n_carried = node->inputs.len - 2;

  check_attributes (self, call, (const char *[]){ "body", NULL });
  if (!check_given_from (call, 2, error) ||
      !read_body (self, call, "body", body, node->inputs.len, 1 + MAX (n_carried, node->outputs.len), error))
    return FALSE;

  node->loop = g_new (GschedOnnxLoop, 1);
  *node->loop = (GschedOnnxLoop){
    .count = node->inputs.data[0],
    .first_flag = node->inputs.data[1],
    .round = body->inputs.data[0],
    .flag = body->inputs.data[1],
    .next_flag = body->outputs.data[0],
  };
  sort_values (self, node, n_carried);
  connect_loop (node);
  return TRUE;
}

/* Reads one of a Scan's lists of axes or of directions. It may be longer, for outputs that the node leaves out. */
static gboolean
read_layout (const GschedOnnxCall *call, const char *name, GschedOnnxSequence *sequences, guint count, GError **error)
{
  const GschedOnnxAttribute *list = gsched_onnx_find_attribute (call, name);

  if (list == NULL)
    return TRUE;
  if (list->proto->n_integers < count)
    return gsched_fail (error, INVALID, "Scan: “%s” takes %u values, and %zu were given", name, count,
                        list->proto->n_integers);
  for (guint i = 0; i < count; i++)
    {
      if (g_str_has_suffix (name, "axes"))
        sequences[i].axis = list->proto->integers[i];
      else
        sequences[i].is_reversed = list->proto->integers[i] != 0;
    }
  return TRUE;
}

/* @node has the inputs and outputs of a Scan from opset 9 on. */
static gboolean
read_scan (GschedOnnxReader *self, const GschedOnnxCall *call, GschedOnnxNode *node, GError **error)
{
  const GschedOnnxAttribute *n_sequences = gsched_onnx_find_attribute (call, "num_scan_inputs");
  GschedOnnxLoop *loop;
  guint n_carried;

  if (n_sequences == NULL || n_sequences->proto->integer < 1 || n_sequences->proto->integer > node->inputs.len)
    return gsched_fail (error, INVALID, "Scan: “num_scan_inputs” must be from 1 to its %u inputs", node->inputs.len);
  n_carried = node->inputs.len - n_sequences->proto->integer;
  if (!read_body (self, call, "body", &node->bodies[0], node->inputs.len, MAX (n_carried, node->outputs.len), error))
    return FALSE;

  loop = node->loop = g_new0 (GschedOnnxLoop, 1);
  sort_values (self, node, n_carried);
  connect_loop (node);
  return read_layout (call, "directions", loop->inputs.data, loop->inputs.len, error) &&
         read_layout (call, "scan_input_axes", loop->inputs.data, loop->inputs.len, error) &&
         read_layout (call, "scan_input_directions", loop->inputs.data, loop->inputs.len, error) &&
         read_layout (call, "scan_output_axes", loop->outputs.data, loop->outputs.len, error) &&
         read_layout (call, "scan_output_directions", loop->outputs.data, loop->outputs.len, error);
}

/* In opset 8 each input and output has a batch as its first axis. That is a Scan over the batch, around a plain one. */
static gboolean
read_batched_scan (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  GschedOnnxNode *outer;
  GschedOnnxNode *inner;
  GschedOnnxGraph *body;

  check_attributes (self, call, (const char *[]){ "body", "directions", "num_scan_inputs", NULL });
  if (!check_given_from (call, 1, error))
    return FALSE;
  if (call->inputs.data[0] != NULL)
    gsched_onnx_note_problem (self, "Scan with “sequence_lens”");
  call->inputs.len--;
  memmove (call->inputs.data, call->inputs.data + 1, call->inputs.len * sizeof (GschedOnnxValue *));

  outer = gsched_onnx_add_call (self, call, GSCHED_ONNX_LOOP);
  body = &outer->bodies[0];
  while (body->inputs.len < outer->inputs.len)
    gsched_vector_push (&body->inputs, gsched_onnx_model_add_value (self->model));
  inner = gsched_onnx_model_add_node (self->model, body, GSCHED_ONNX_LOOP, &body->inputs, outer->outputs.len);
  GSCHED_EACH (output, &inner->outputs)
    {
      (*output)->is_used = TRUE;
      gsched_vector_push (&body->outputs, *output);
    }
  if (!read_scan (self, call, inner, error))
    return FALSE;

  outer->loop = g_new0 (GschedOnnxLoop, 1);
  sort_values (self, outer, 0);
  connect_loop (outer);
  return TRUE;
}

gboolean
gsched_onnx_read_scan (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  static const char *const attributes[] = {
    "body", "num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions",
    NULL,
  };

  if (call->inputs.len == 0)
    return gsched_fail (error, INVALID, "Scan: It has no input");
  if (call->scope->opset < 9)
    return read_batched_scan (self, call, error);

  check_attributes (self, call, attributes);
  return check_given_from (call, 0, error) &&
         read_scan (self, call, gsched_onnx_add_call (self, call, GSCHED_ONNX_LOOP), error);
}
