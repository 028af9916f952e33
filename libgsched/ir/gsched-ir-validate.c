/* Checks a tensor IR against what gsched-ir.h says of it. Lengths with names are taken on trust.
 *
 * Each check returns NULL, or else what is wrong.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-index-range.h"
#include "ir/gsched-ir.h"

/* Shapes */

static gboolean
have_same_axes (const GschedIrValue *a, guint first_of_a, const GschedIrValue *b, guint first_of_b, guint count)
{
  if (first_of_a + count > a->rank || first_of_b + count > b->rank)
    return FALSE;
  for (guint i = 0; i < count; i++)
    if (gsched_dims_differ (a->dims[first_of_a + i], b->dims[first_of_b + i]))
      return FALSE;
  return TRUE;
}

static gboolean
have_same_shape (const GschedIrValue *a, const GschedIrValue *b)
{
  return a->rank == b->rank && have_same_axes (a, 0, b, 0, a->rank);
}

/* Whether the value's elements lie within the buffer from @first on. */
static gboolean
fits_buffer (const GschedIrValue *value, const GschedIrBuffer *buffer, gint64 first)
{
  GschedDim count = gsched_ir_count_elements (value);

  if (value->dtype != buffer->dtype || first < 0)
    return FALSE;
  return count.atoms != NULL || buffer->count.atoms != NULL || count.addend <= buffer->count.addend - first;
}

static gboolean
owns_buffer (const GschedIr *ir, const GschedIrBuffer *buffer)
{
  return buffer != NULL && buffer->index < ir->buffers.len && ir->buffers.data[buffer->index] == buffer;
}

/* The kinds of value */

static const char *
check_leaf (const GschedIrValue *value)
{
  if (value->kind == GSCHED_IR_READ)
    {
      if (!owns_buffer (value->ir, value->read.buffer) || !fits_buffer (value, value->read.buffer, value->read.first))
        return "It does not fit its buffer";
      return NULL;
    }
  if (value->rank != (value->kind == GSCHED_IR_IOTA ? 1 : 0))
    return "It has the wrong rank";
  if (value->kind != GSCHED_IR_LITERAL && value->dtype != GSCHED_I32 && value->dtype != GSCHED_I64)
    return "It is neither i32 nor i64";
  return NULL;
}

static const char *
check_map (const GschedIrValue *value)
{
  const GschedOpcodeInfo *info;
  const GschedDtype *dtype;

  if (value->opcode >= GSCHED_N_OPCODES || gsched_opcode_get_info (value->opcode)->n_operands != value->n_operands)
    return "Its opcode does not take that many operands";

  info = gsched_opcode_get_info (value->opcode);
  dtype = value->operands[value->n_operands - 1]->dtype;
  for (guint32 i = 0; i < value->n_operands; i++)
    {
      gboolean is_condition = value->opcode == GSCHED_OPCODE_WHERE && i == 0;

      if (!have_same_shape (value, value->operands[i]))
        return "An operand has another shape";
      if (value->operands[i]->dtype != (is_condition ? GSCHED_BOOL : dtype) ||
          !gsched_dtype_is_among (dtype, info->kinds))
        return "An operand has the wrong dtype";
    }

  if (value->opcode == GSCHED_OPCODE_BITCAST && value->dtype->bits != dtype->bits)
    return "Its operand has another size";
  if (value->opcode == GSCHED_OPCODE_CAST || value->opcode == GSCHED_OPCODE_BITCAST)
    return NULL;
  if (info->flags & GSCHED_OPCODE_COMPARES)
    dtype = GSCHED_BOOL;
  return value->dtype == dtype ? NULL : "It has the wrong dtype";
}

static const char *
check_reshape (const GschedIrValue *value)
{
  if (gsched_dims_differ (gsched_ir_count_elements (value), gsched_ir_count_elements (value->operands[0])))
    return "Its operand has another number of elements";
  return NULL;
}

static gboolean
may_stay_inside (const GschedIrValue *value, guint source_axis)
{
  GschedDim start = value->view.starts[source_axis];
  GschedDim length = value->operands[0]->dims[source_axis];
  GschedIndexRange range = gsched_index_range_at (start.addend);

  if (start.atoms != NULL || length.atoms != NULL)
    return TRUE;

  for (guint axis = 0; axis < value->rank; axis++)
    {
      GschedViewAxis moved = value->view.axes[axis];

      if (moved.source_axis != source_axis)
        continue;
      if (value->dims[axis].atoms != NULL)
        return TRUE;
      if (!gsched_index_range_add_axis (&range, value->dims[axis].addend, moved.step))
        return FALSE;
    }
  return gsched_index_range_is_within (range, length.addend);
}

static const char *
check_view (const GschedIrValue *value)
{
  const GschedIrValue *source = value->operands[0];

  for (guint axis = 0; axis < value->rank; axis++)
    if (value->view.axes[axis].source_axis != GSCHED_NONE && value->view.axes[axis].source_axis >= source->rank)
      return "It moves along an axis that its source lacks";
  for (guint axis = 0; axis < source->rank && !gsched_ir_is_empty (value); axis++)
    if (!(value->view.padded_axes & 1U << axis) && !may_stay_inside (value, axis))
      return "It reaches outside on an axis that is not padded";
  return NULL;
}

static const char *
check_concat (const GschedIrValue *value)
{
  guint after = value->axis + 1;
  GschedDim length = gsched_dim (0);

  if (value->axis >= value->rank)
    return "It lacks its axis";

  for (guint32 i = 0; i < value->n_operands; i++)
    {
      const GschedIrValue *part = value->operands[i];

      if (part->dtype != value->dtype || part->rank != value->rank)
        return "A part has another dtype or rank";
      if (!have_same_axes (value, 0, part, 0, value->axis) ||
          !have_same_axes (value, after, part, after, value->rank - after))
        return "A part differs along another axis";
      length = gsched_dim_add (value->ir->algebra, length, part->dims[value->axis]);
    }
  return gsched_dims_differ (length, value->dims[value->axis]) ? "Its parts do not add up to it" : NULL;
}

/* The operands from @first on index the first, and have the shape of @like. */
static const char *
check_indices (const GschedIrValue *value, guint32 first, const GschedIrValue *like)
{
  if (value->n_operands != first + value->operands[0]->rank)
    return "It has not one index for each axis";
  for (guint32 i = first; i < value->n_operands; i++)
    if (!gsched_dtype_is_among (value->operands[i]->dtype, GSCHED_KINDS_INTEGERS) ||
        !have_same_shape (like, value->operands[i]))
      return "An index has the wrong dtype or shape";
  return NULL;
}

static const char *
check_gather (const GschedIrValue *value)
{
  return check_indices (value, 1, value);
}

static const char *
check_combining_opcode (const GschedIrValue *value)
{
  GschedOpcode opcode = value->opcode;

  if (opcode != GSCHED_OPCODE_ADD && opcode != GSCHED_OPCODE_MUL && opcode != GSCHED_OPCODE_MIN &&
      opcode != GSCHED_OPCODE_MAX)
    return "Its opcode does not combine";
  return gsched_dtype_is_among (value->dtype, GSCHED_KINDS_NUMBERS) ? NULL : "It combines what are no numbers";
}

static const char *
check_scatter (const GschedIrValue *value)
{
  const char *fault = check_indices (value, 2, value->operands[1]);

  if (!have_same_shape (value, value->operands[0]) || value->operands[1]->dtype != value->dtype)
    return "Its base or its updates do not suit it";
  if (fault != NULL || value->opcode == GSCHED_OPCODE_REPLACE)
    return fault;
  return check_combining_opcode (value);
}

static const char *
check_reduce (const GschedIrValue *value)
{
  if (value->rank >= value->operands[0]->rank || !have_same_axes (value, 0, value->operands[0], 0, value->rank))
    return "Its axes are not the first of its operand's";
  return check_combining_opcode (value);
}

static const char *
check_product (const GschedIrValue *value)
{
  const GschedIrValue *a = value->operands[0];
  const GschedIrValue *b = value->operands[1];
  guint n_batch = value->product.n_batch;
  guint n_inner = value->product.n_inner;
  guint first_column = a->rank - n_inner;
  guint n_columns = b->rank - n_batch - n_inner;

  if (a->dtype != b->dtype || value->dtype != gsched_dtype_widen (a->dtype))
    return "It or an operand has the wrong dtype";
  if (MIN (a->rank, b->rank) < n_batch + n_inner || value->rank != first_column + n_columns)
    return "It or an operand has the wrong rank";
  if (!have_same_axes (a, 0, b, 0, n_batch) || !have_same_axes (a, first_column, b, n_batch, n_inner))
    return "Its operands differ in their batch or inner axes";
  if (!have_same_axes (value, 0, a, 0, first_column) ||
      !have_same_axes (value, first_column, b, n_batch + n_inner, n_columns))
    return "It has not the axes of its operands";
  return NULL;
}

/* Whether @table has the rows of @elements, each with @n_per_part entries for each part, less @n_missing. */
static gboolean
is_table_of_parts (
    const GschedIrValue *table, const GschedIrValue *elements, gint64 part_length, gint64 n_per_part, gint64 n_missing)
{
  guint last = elements->rank - 1;
  gint64 n_parts;

  if (part_length < 1 || elements->rank == 0 || table->rank != elements->rank)
    return FALSE;
  n_parts = (gint64) gsched_divide_up (gsched_ir_get_length (elements, last), part_length);
  return have_same_axes (table, 0, elements, 0, last) &&
         gsched_ir_get_length (table, last) == n_parts * n_per_part - n_missing;
}

static const char *
check_scan_or_sort (const GschedIrValue *value)
{
  if (value->rank == 0 || !have_same_shape (value, value->operands[0]))
    return "It has no axis, or not its operand's shape";
  if (value->n_operands == 2 && !is_table_of_parts (value->operands[1], value, value->part_length, 1, 1))
    return "It has not a carry for each part but the last";
  if (value->kind == GSCHED_IR_SCAN)
    return check_combining_opcode (value);
  return value->dtype == GSCHED_I32 ? NULL : "It is not i32";
}

static const char *
check_bins (const GschedIrValue *bins, const GschedIrValue *digits, gint64 part_length)
{
  if (bins->dtype != GSCHED_I32 || digits->dtype != GSCHED_I32)
    return "Its digits or its bins are not i32";
  if (!is_table_of_parts (bins, digits, part_length, GSCHED_N_DIGITS, 0))
    return "It has not a bin for each digit and part";
  return NULL;
}

static const char *
check_histogram (const GschedIrValue *value)
{
  return check_bins (value, value->operands[0], value->part_length);
}

static const char *
check_distribute (const GschedIrValue *value)
{
  if (!have_same_shape (value, value->operands[0]) || !have_same_shape (value, value->operands[1]))
    return "It has not the shape of its elements and their digits";
  return check_bins (value->operands[2], value->operands[1], value->part_length);
}

static const char *
check_rows (const GschedIrValue *value)
{
  const GschedIrValue *operand = value->operands[0];

  if (value->rank != operand->rank || value->rows.axes == 0 || value->rows.axes >> value->rank != 0)
    return "It has not its operand's rank, or lacks the axes of its rows";
  for (guint axis = 0; axis < value->rank; axis++)
    {
      gboolean is_reduced = (value->rows.axes & 1U << axis) && gsched_dim_is (value->dims[axis], 1);

      if (!is_reduced && !have_same_axes (value, axis, operand, axis, 1))
        return "It has not its operand's shape";
    }
  return NULL;
}

static const char *
check_total (const GschedIrValue *value)
{
  if (!have_same_shape (value, value->operands[0]) || gsched_dtype_widen (value->dtype) != GSCHED_F32)
    return "It has not its operand's shape, or is not combined as f32";
  return check_combining_opcode (value);
}

/* For an attention and its scores. */
static const char *
check_matrices (const GschedIrValue *value)
{
  const GschedIrValue *a = value->operands[0];
  const GschedIrValue *b = value->operands[1];

  if (value->dtype != GSCHED_F32 || gsched_dtype_widen (a->dtype) != GSCHED_F32 ||
      gsched_dtype_widen (b->dtype) != GSCHED_F32)
    return "It or an operand has the wrong dtype";
  if (value->rank != 3 || a->rank != 3 || b->rank != 3)
    return "It or an operand has the wrong rank";
  if (!have_same_axes (value, 0, a, 0, 2) || !have_same_axes (a, 0, b, 0, 1) || !have_same_axes (a, 2, b, 1, 1) ||
      !have_same_axes (value, 2, b, 2, 1))
    return "It has not the axes of its operands";
  return NULL;
}

typedef struct
{
  guint32 min_operands;
  guint32 max_operands;
  gboolean keeps_dtype; /* of its first operand */
  const char *(*check) (const GschedIrValue *value);
} KindRules;

static const KindRules kind_rules[] = {
  [GSCHED_IR_READ] = { 0, 0, FALSE, check_leaf },
  [GSCHED_IR_LITERAL] = { 0, 0, FALSE, check_leaf },
  [GSCHED_IR_LENGTH] = { 0, 0, FALSE, check_leaf },
  [GSCHED_IR_IOTA] = { 0, 0, FALSE, check_leaf },
  [GSCHED_IR_MAP] = { 1, GSCHED_MAX_OPCODE_OPERANDS, FALSE, check_map },
  [GSCHED_IR_RESHAPE] = { 1, 1, TRUE, check_reshape },
  [GSCHED_IR_VIEW] = { 1, 1, TRUE, check_view },
  [GSCHED_IR_CONCAT] = { 1, G_MAXUINT32, TRUE, check_concat },
  [GSCHED_IR_GATHER] = { 1, 1 + GSCHED_MAX_RANK, TRUE, check_gather },
  [GSCHED_IR_SCATTER] = { 2, 2 + GSCHED_MAX_RANK, TRUE, check_scatter },
  [GSCHED_IR_REDUCE] = { 1, 1, TRUE, check_reduce },
  [GSCHED_IR_PRODUCT] = { 2, 2, FALSE, check_product },
  [GSCHED_IR_SCAN] = { 1, 2, TRUE, check_scan_or_sort },
  [GSCHED_IR_SORT] = { 1, 1, FALSE, check_scan_or_sort },
  [GSCHED_IR_HISTOGRAM] = { 1, 1, TRUE, check_histogram },
  [GSCHED_IR_DISTRIBUTE] = { 3, 3, TRUE, check_distribute },
  [GSCHED_IR_ROWS] = { 1, 1, TRUE, check_rows },
  [GSCHED_IR_ATTENTION] = { 2, 2, FALSE, check_matrices },
  [GSCHED_IR_TOTAL] = { 1, 1, TRUE, check_total },
  [GSCHED_IR_SCORES] = { 2, 2, FALSE, check_matrices },
};

/* Order and scopes */

/* Whether what is in @block, after @position statements, may use the value. */
static gboolean
is_available (const GschedIr *ir, const GschedIrValue *value, guint32 position, guint32 block)
{
  if (value == NULL || value->index >= ir->values.len || ir->values.data[value->index] != value)
    return FALSE;
  while (block != value->block && block != GSCHED_NONE)
    block = ir->statements.data[block].block;
  return block == value->block && value->position <= position;
}

/* The innermost block that is open after @position statements. */
static guint32
find_block (const GschedIr *ir, guint32 position)
{
  if (position == ir->statements.len)
    return ir->block;
  return ir->statements.data[position].block;
}

static const char *
check_value (const GschedIr *ir, guint32 index)
{
  const GschedIrValue *value = ir->values.data[index];
  const KindRules *rules;

  if (value->ir != ir || value->index != index || value->kind >= G_N_ELEMENTS (kind_rules) ||
      value->rank > GSCHED_MAX_RANK)
    return "It is not a value of this IR";
  if (value->position > ir->statements.len || (index > 0 && value->position < ir->values.data[index - 1]->position))
    return "It is out of order";
  if (value->block != find_block (ir, value->position))
    return "It is not in the block that is open at its position";
  for (guint axis = 0; axis < value->rank; axis++)
    if (value->dims[axis].atoms == NULL && value->dims[axis].addend < 0)
      return "It has a negative length";

  rules = &kind_rules[value->kind];
  if (value->n_operands < rules->min_operands || value->n_operands > rules->max_operands)
    return "It has the wrong number of operands";
  for (guint32 i = 0; i < value->n_operands; i++)
    if (!is_available (ir, value->operands[i], value->position, value->block) || value->operands[i]->index >= index)
      return "An operand comes after it, or from a block that has ended";
  if (rules->keeps_dtype && value->dtype != value->operands[0]->dtype)
    return "It has not its operand's dtype";
  return rules->check (value);
}

/* Statements */

static const char *
check_store (const GschedIr *ir, guint32 position)
{
  const GschedIrStatement *store = &ir->statements.data[position];

  if (store->n_uses != 1 || store->uses->access != GSCHED_ACCESS_WRITE)
    return "It has not one target";
  if (!is_available (ir, store->value, position, store->block))
    return "Its value comes after it, or from a block that has ended";
  return fits_buffer (store->value, store->uses->buffer, store->first) ? NULL : "Its value does not fit its buffer";
}

/* @open is the innermost block so far, which this updates. */
static const char *
check_statement (const GschedIr *ir, guint32 position, guint32 *open)
{
  const GschedIrStatement *statement = &ir->statements.data[position];
  gboolean is_own_loop = statement->kind == GSCHED_IR_LOOP && statement->node == NULL;

  if (statement->block != *open || (statement->kind == GSCHED_IR_END && *open == GSCHED_NONE))
    return "It is not in the block that is open";
  for (guint32 i = 0; i < statement->n_uses; i++)
    {
      const GschedIrUse *use = &statement->uses[i];

      if (!owns_buffer (ir, use->buffer))
        return "It uses a buffer of another IR";
      if (use->buffer->constant != NULL && (use->access & GSCHED_ACCESS_WRITE))
        return "It writes a constant";
    }
  if (is_own_loop && (statement->n_uses == 0 || statement->n_uses > 2 || statement->uses->buffer->dtype != GSCHED_U32))
    return "It has no counter";

  if (statement->kind == GSCHED_IR_LOOP || statement->kind == GSCHED_IR_BRANCH)
    *open = position;
  else if (statement->kind == GSCHED_IR_END)
    *open = ir->statements.data[*open].block;
  return NULL;
}

static gboolean
report (GError **error, const char *what, guint32 index, const GschedIrOrigin *origin, const char *fault)
{
  if (fault == NULL)
    return TRUE;
  if (origin == NULL)
    return gsched_fail (error, VALIDATION, "The tensor IR is wrong at %s%u: %s", what, index, fault);
  return gsched_fail (error, VALIDATION, "Node “%s”: The tensor IR is wrong at %s%u: %s", origin->name, what, index,
                      fault);
}

gboolean
gsched_ir_validate (GschedIr *ir, GError **error)
{
  guint32 open = GSCHED_NONE;

  /* The checks of scopes count on the blocks, and those of stores on the values. */
  for (guint32 position = 0; position < ir->statements.len; position++)
    if (!report (error, "statement ", position, ir->statements.data[position].origin,
                 check_statement (ir, position, &open)))
      return FALSE;
  if (open != GSCHED_NONE)
    return report (error, "statement ", open, ir->statements.data[open].origin, "Its block has no end");

  for (guint32 index = 0; index < ir->values.len; index++)
    if (!report (error, "%", index, ir->values.data[index]->origin, check_value (ir, index)))
      return FALSE;

  for (guint32 position = 0; position < ir->statements.len; position++)
    {
      const GschedIrStatement *statement = &ir->statements.data[position];

      if (statement->kind == GSCHED_IR_STORE &&
          !report (error, "statement ", position, statement->origin, check_store (ir, position)))
        return FALSE;
    }
  return TRUE;
}
