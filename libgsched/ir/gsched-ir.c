/* Makes and frees a tensor IR, and keeps its values, their shapes and its first failure.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir.h"

GschedIr *
gsched_ir_new (GschedAlgebra *algebra)
{
  GschedIr *ir = g_new0 (GschedIr, 1);

  ir->algebra = algebra;
  ir->block = GSCHED_NONE;
  ir->allocations = g_ptr_array_new_with_free_func (g_free);
  ir->placeholder = gsched_ir_allocate (ir, sizeof (GschedIrValue));
  *ir->placeholder = (GschedIrValue){ .ir = ir, .index = GSCHED_NONE, .kind = GSCHED_IR_LITERAL, .dtype = GSCHED_F32 };
  return ir;
}

void
gsched_ir_free (GschedIr *ir)
{
  GSCHED_EACH (buffer, &ir->buffers)
    g_clear_pointer (&(*buffer)->constant, g_bytes_unref);
  gsched_vector_clear (&ir->values);
  gsched_vector_clear (&ir->buffers);
  gsched_vector_clear (&ir->statements);
  g_clear_error (&ir->error);
  g_ptr_array_unref (ir->allocations);
  g_free (ir);
}

gpointer
gsched_ir_allocate (GschedIr *ir, gsize size)
{
  gpointer memory = g_malloc0 (MAX (size, 1));

  g_ptr_array_add (ir->allocations, memory);
  return memory;
}

gpointer
gsched_ir_keep (GschedIr *ir, gconstpointer bytes, gsize size)
{
  if (size == 0)
    return NULL;
  return memcpy (gsched_ir_allocate (ir, size), bytes, size);
}

GschedIrValue *
gsched_ir_fail (GschedIr *ir, const char *format, ...)
{
  va_list args;

  if (gsched_ir_has_failed (ir))
    return ir->placeholder;

  va_start (args, format);
  ir->error = g_error_new_valist (GSCHED_ERROR, GSCHED_ERROR_INVALID, _ (format), args);
  va_end (args);
  return ir->placeholder;
}

gboolean
gsched_ir_has_failed (GschedIr *ir)
{
  /* The algebra forgets its failure when it is asked, so it is asked even after one of the IR's own. */
  gsched_algebra_check (ir->algebra, ir->error == NULL ? &ir->error : NULL);
  return ir->error != NULL;
}

static gboolean
check_shape (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape)
{
  gint64 count = 1;

  for (guint axis = 0; axis < shape->rank; axis++)
    {
      GschedDim length = shape->dims[axis];

      if (length.atoms != NULL || length.addend == 0)
        continue;
      if (length.addend < 0 || __builtin_mul_overflow (count, length.addend, &count) || count > GSCHED_IR_MAX_ELEMENTS)
        {
          gsched_ir_fail (ir, "Its result would be %s", gsched_ir_describe_type (ir, dtype, shape));
          return FALSE;
        }
    }
  return TRUE;
}

/* Most values have the shape of their first operand, and share its array. */
static const GschedDim *
keep_dims (GschedIr *ir, const GschedShape *shape, const GschedIrValue *like)
{
  gboolean is_alike = like != NULL && like->rank == shape->rank;

  for (guint axis = 0; is_alike && axis < shape->rank; axis++)
    is_alike = gsched_dims_equal (like->dims[axis], shape->dims[axis]);
  if (is_alike)
    return like->dims;
  return gsched_ir_keep (ir, shape->dims, shape->rank * sizeof (GschedDim));
}

GschedIrValue *
gsched_ir_add_value (GschedIr *ir,
                     GschedIrKind kind,
                     const GschedDtype *dtype,
                     const GschedShape *shape,
                     GschedIrValue *const *operands,
                     guint32 n_operands)
{
  GschedIrValue *value;

  if (gsched_ir_has_failed (ir) || !check_shape (ir, dtype, shape))
    return ir->placeholder;

  value = gsched_ir_allocate (ir, sizeof (GschedIrValue) + n_operands * sizeof (GschedIrValue *));
  *value = (GschedIrValue){
    .ir = ir,
    .index = ir->values.len,
    .kind = kind,
    .dtype = dtype,
    .rank = shape->rank,
    .dims = keep_dims (ir, shape, n_operands > 0 ? operands[0] : NULL),
    .n_operands = n_operands,
    .operands = (GschedIrValue **) (value + 1),
    .position = ir->position,
    .block = ir->block,
    .origin = ir->origin,
  };
  for (guint32 i = 0; i < n_operands; i++)
    value->operands[i] = operands[i];
  gsched_vector_push (&ir->values, value);
  return value;
}

guint8 *
gsched_ir_find_needed (const GschedIr *ir)
{
  guint8 *is_needed = g_malloc0 (ir->values.len + 1);

  GSCHED_EACH (statement, &ir->statements)
    if (statement->kind == GSCHED_IR_STORE)
      is_needed[statement->value->index] = TRUE;

  for (guint32 index = ir->values.len; index-- > 0;)
    for (guint32 i = 0; is_needed[index] && i < ir->values.data[index]->n_operands; i++)
      is_needed[ir->values.data[index]->operands[i]->index] = TRUE;
  return is_needed;
}

void
gsched_ir_drop_unneeded (GschedIr *ir)
{
  g_autofree guint8 *is_needed = gsched_ir_find_needed (ir);
  guint32 n_kept = 0;

  for (guint32 index = 0; index < ir->values.len; index++)
    if (is_needed[index])
      {
        ir->values.data[index]->index = n_kept;
        ir->values.data[n_kept++] = ir->values.data[index];
      }
  ir->values.len = n_kept;
}

void
gsched_ir_replace (GschedIrValue *value, GschedIrValue *replacement)
{
  gsched_assert (value->n_operands > 0);

  replacement->name = value->name;
  replacement->storage = value->storage;
  value->kind = GSCHED_IR_RESHAPE;
  value->n_operands = 1;
  value->operands[0] = replacement;
}

GschedIrValue *
gsched_ir_add_like (const GschedIrValue *value, GschedIrValue *operand)
{
  GschedShape shape = gsched_ir_get_shape (value);
  GschedIrValue *like = gsched_ir_add_value (value->ir, value->kind, value->dtype, &shape, &operand, 1);

  gsched_assert (value->n_operands == 1 && value->ir->error == NULL);

  like->storage = value->storage;
  if (value->kind == GSCHED_IR_VIEW)
    like->view = value->view;
  else
    like->opcode = value->opcode;
  return like;
}

void
gsched_ir_rewrite (GschedIr *ir, GschedIrRewriteFunc function, gpointer data)
{
  GschedIr before = *ir;

  memset (&ir->values, 0, sizeof ir->values);
  GSCHED_EACH (value, &before.values)
    {
      ir->position = (*value)->position;
      ir->block = (*value)->block;
      ir->origin = (*value)->origin;
      function (*value, data);
      gsched_vector_push (&ir->values, *value);
    }
  gsched_assert (ir->error == NULL);

  for (guint32 index = 0; index < ir->values.len; index++)
    ir->values.data[index]->index = index;
  gsched_vector_clear (&before.values);
  ir->position = before.position;
  ir->block = before.block;
  ir->origin = before.origin;
}

GschedShape
gsched_ir_get_shape (const GschedIrValue *value)
{
  GschedShape shape = { 0 };

  gsched_ir_shape_append_axes (&shape, value, 0, value->rank);
  return shape;
}

void
gsched_ir_shape_append (GschedIr *ir, GschedShape *shape, GschedDim length)
{
  if (shape->rank == GSCHED_MAX_RANK)
    {
      gsched_ir_fail (ir, "It would need more than %d axes", GSCHED_MAX_RANK);
      return;
    }
  shape->dims[shape->rank++] = length;
}

void
gsched_ir_shape_append_axes (GschedShape *shape, const GschedIrValue *value, guint first, guint past)
{
  /* The placeholder lacks the axes that its caller counts on. */
  for (guint axis = first; axis < MIN (past, value->rank); axis++)
    gsched_ir_shape_append (value->ir, shape, value->dims[axis]);
}

guint
gsched_ir_check_axis (GschedIr *ir, gint64 axis, guint rank)
{
  if (axis < -(gint64) rank || axis >= (gint64) rank)
    {
      gsched_ir_fail (ir, "There is no axis %" PRId64 " among %u", axis, rank);
      return 0;
    }
  return axis < 0 ? axis + rank : axis;
}

GschedDim
gsched_ir_get_dim (const GschedIrValue *value, gint64 axis)
{
  guint index = gsched_ir_check_axis (value->ir, axis, value->rank);

  if (value->ir->error != NULL)
    return gsched_dim (1);
  return value->dims[index];
}

GschedDim
gsched_ir_count_elements (const GschedIrValue *value)
{
  return gsched_dims_multiply (value->ir->algebra, value->dims, value->rank);
}

gboolean
gsched_ir_may_have_type (const GschedIrValue *value, const GschedDtype *dtype, const GschedShape *shape)
{
  if (value->dtype != dtype || value->rank != shape->rank)
    return FALSE;
  for (guint axis = 0; axis < shape->rank; axis++)
    if (gsched_dims_differ (value->dims[axis], shape->dims[axis]))
      return FALSE;
  return TRUE;
}

gboolean
gsched_ir_is_empty (const GschedIrValue *value)
{
  for (guint axis = 0; axis < value->rank; axis++)
    if (gsched_dim_is (value->dims[axis], 0))
      return TRUE;
  return FALSE;
}

gint64
gsched_ir_get_volume (const GschedIrValue *value, guint first, guint past)
{
  gint64 volume = 1;

  for (guint axis = first; axis < past; axis++)
    volume *= gsched_ir_get_length (value, axis);
  return volume;
}
