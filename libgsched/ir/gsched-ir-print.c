/* Writes a tensor IR as text, for people to read.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-queries.h"

static void
print_dims (GschedIr *ir, const GschedDim *dims, guint count, GString *text)
{
  g_auto (GschedValue) terms = { 0 };
  g_auto (GStrv) texts = NULL;
  g_autofree char *list = NULL;

  for (guint i = 0; i < count; i++)
    gsched_dim_append_to (ir->algebra, dims[i], &terms);
  texts = gsched_value_to_texts (&terms);
  list = g_strjoinv (", ", texts);
  g_string_append (text, list);
}

const char *
gsched_ir_describe_type (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape)
{
  g_autoptr (GString) text = g_string_new (dtype->name);

  g_string_append (text, " [");
  print_dims (ir, shape->dims, shape->rank, text);
  g_string_append_c (text, ']');
  return gsched_algebra_keep (ir->algebra, text->str);
}

const char *
gsched_ir_describe (const GschedIrValue *value)
{
  GschedShape shape = gsched_ir_get_shape (value);

  return gsched_ir_describe_type (value->ir, value->dtype, &shape);
}

static void
print_number (GschedNumber number, GString *text)
{
  g_autofree char *digits = gsched_number_to_string (number);

  g_string_append_printf (text, " %s", digits);
}

static void
print_buffer (const GschedIrBuffer *buffer, gint64 first, GString *text)
{
  if (buffer->name != NULL)
    g_string_append_printf (text, " “%s”", buffer->name);
  else
    g_string_append_printf (text, " @%u", buffer->index);
  if (first != 0)
    g_string_append_printf (text, " from %" G_GINT64_FORMAT, first);
}

/* As in "at [i1, -1 + 2 i0 + i2]", where i0 is the index along the view's first axis. */
static void
print_view (const GschedIrValue *value, GString *text)
{
  g_string_append (text, " at [");
  for (guint source = 0; source < value->operands[0]->rank; source++)
    {
      gsize start;

      if (source > 0)
        g_string_append (text, ", ");
      start = text->len;
      if (!gsched_dim_is (value->view.starts[source], 0))
        print_dims (value->ir, &value->view.starts[source], 1, text);

      for (guint axis = 0; axis < value->rank; axis++)
        {
          if (value->view.axes[axis].source_axis != source)
            continue;
          if (text->len > start)
            g_string_append (text, " + ");
          if (value->view.axes[axis].step != 1)
            g_string_append_printf (text, "%" G_GINT64_FORMAT " ", value->view.axes[axis].step);
          g_string_append_printf (text, "i%u", axis);
        }
      if (text->len == start)
        g_string_append_c (text, '0');
    }
  g_string_append_c (text, ']');

  if (value->view.padded_axes != 0)
    {
      g_string_append (text, " or");
      print_number (value->view.fill, text);
    }
}

static void
print_details (const GschedIrValue *value, GString *text)
{
  switch (value->kind)
    {
    case GSCHED_IR_READ:
      print_buffer (value->read.buffer, value->read.first, text);
      break;
    case GSCHED_IR_LITERAL:
      print_number (value->literal.number, text);
      break;
    case GSCHED_IR_LENGTH:
      g_string_append_c (text, ' ');
      print_dims (value->ir, value->length, 1, text);
      break;
    case GSCHED_IR_VIEW:
      print_view (value, text);
      break;
    case GSCHED_IR_CONCAT:
      g_string_append_printf (text, " along %u", value->axis);
      break;
    case GSCHED_IR_SCATTER:
    case GSCHED_IR_REDUCE:
    case GSCHED_IR_SCAN:
    case GSCHED_IR_TOTAL:
      if (value->opcode != GSCHED_OPCODE_REPLACE)
        g_string_append_printf (text, " by %s", gsched_opcode_get_info (value->opcode)->name);
      break;
    case GSCHED_IR_PRODUCT:
      g_string_append_printf (text, " with %u batch and %u inner axes", value->product.n_batch, value->product.n_inner);
      break;
    case GSCHED_IR_ROWS:
      g_string_append (text, " along");
      for (guint axis = 0; axis < value->rank; axis++)
        if (value->rows.axes & 1U << axis)
          g_string_append_printf (text, " %u", axis);
      break;
    case GSCHED_IR_ATTENTION:
      g_string_append (text, value->product.zeroes_nan ? " with 0 for NaN" : "");
      break;
    case GSCHED_IR_SORT:
      g_string_append (text, value->is_descending ? " descending" : " ascending");
      break;
    default:
      break;
    }
}

static void
print_storage (const GschedIrValue *value, GString *text)
{
  if (value->storage.is_forced)
    g_string_append (text, ", stored");
  if (gsched_ir_is_stored_rounded (value))
    g_string_append (text, ", as f16");
  for (guint axis = 0; axis < value->rank; axis++)
    if (value->storage.minor_axes & 1U << axis)
      g_string_append_printf (text, ", i%u last", axis);
}

static void
print_value (const GschedIrValue *value, guint depth, GString *text)
{
  static const char *const names[] = {
    [GSCHED_IR_READ] = "read",
    [GSCHED_IR_LITERAL] = "literal",
    [GSCHED_IR_LENGTH] = "length",
    [GSCHED_IR_IOTA] = "iota",
    [GSCHED_IR_RESHAPE] = "reshape",
    [GSCHED_IR_VIEW] = "view",
    [GSCHED_IR_CONCAT] = "concat",
    [GSCHED_IR_GATHER] = "gather",
    [GSCHED_IR_SCATTER] = "scatter",
    [GSCHED_IR_REDUCE] = "reduce",
    [GSCHED_IR_PRODUCT] = "product",
    [GSCHED_IR_SCAN] = "scan",
    [GSCHED_IR_SORT] = "sort",
    [GSCHED_IR_ROWS] = "rows",
    [GSCHED_IR_ATTENTION] = "attention",
    [GSCHED_IR_TOTAL] = "total",
    [GSCHED_IR_SCORES] = "scores",
    [GSCHED_IR_HISTOGRAM] = "histogram",
    [GSCHED_IR_DISTRIBUTE] = "distribute",
  };
  const char *name = value->kind == GSCHED_IR_MAP ? gsched_opcode_get_info (value->opcode)->name : names[value->kind];

  g_string_append_printf (text, "%*s%%%u: %s = %s", 2 * depth, "", value->index, gsched_ir_describe (value), name);
  for (guint32 i = 0; i < value->n_operands; i++)
    g_string_append_printf (text, "%s%%%u", i == 0 ? " " : ", ", value->operands[i]->index);
  print_details (value, text);
  if (value->part_length != 0)
    g_string_append_printf (text, " in parts of %" G_GINT64_FORMAT, value->part_length);
  print_storage (value, text);
  if (value->name != NULL)
    g_string_append_printf (text, "  # “%s”", value->name);
  g_string_append_c (text, '\n');
}

static void
print_statement (GschedIr *ir, const GschedIrStatement *statement, guint depth, GString *text)
{
  static const char *const names[] = {
    [GSCHED_IR_STORE] = "store",   [GSCHED_IR_NODE] = "node", [GSCHED_IR_LOOP] = "loop",
    [GSCHED_IR_BRANCH] = "branch", [GSCHED_IR_END] = "end",
  };

  g_string_append_printf (text, "%*s%s", 2 * depth, "", names[statement->kind]);
  if (statement->node != NULL && statement->origin != NULL)
    g_string_append_printf (text, " “%s”", statement->origin->name);
  if (statement->kind == GSCHED_IR_LOOP && statement->node == NULL)
    {
      g_string_append_c (text, ' ');
      print_dims (ir, &statement->n_rounds, 1, text);
    }
  if (statement->kind == GSCHED_IR_STORE)
    g_string_append_printf (text, " %%%u", statement->value->index);

  for (guint32 i = 0; i < statement->n_uses; i++)
    {
      g_string_append (text, statement->uses[i].access & GSCHED_ACCESS_WRITE ? ", writing" : ", reading");
      print_buffer (statement->uses[i].buffer, statement->first, text);
    }
  g_string_append_c (text, '\n');
}

void
gsched_ir_print (GschedIr *ir, GString *text)
{
  g_autofree guint8 *is_needed = gsched_ir_find_needed (ir);
  guint32 next_value = 0;
  guint depth = 0;

  for (guint32 position = 0; position < ir->statements.len; position++)
    {
      const GschedIrStatement *statement = &ir->statements.data[position];

      for (; next_value < ir->values.len && ir->values.data[next_value]->position <= position; next_value++)
        if (is_needed[next_value])
          print_value (ir->values.data[next_value], depth, text);

      if (statement->kind == GSCHED_IR_END)
        depth--;
      print_statement (ir, statement, depth, text);
      if (statement->kind == GSCHED_IR_LOOP || statement->kind == GSCHED_IR_BRANCH)
        depth++;
    }
}
