/* What each primitive of the tensor IR is as instructions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-evaluation.h"

#include <math.h>

#include "codegen/gsched-value-facts.h"

typedef struct
{
  const GschedElement *element;
  guint32 instruction;
} Latest;

void
gsched_evaluation_init (GschedEvaluation *evaluation,
                        GschedKernelIr *kernel,
                        const GschedLocation *homes,
                        const GschedIrValue *result)
{
  *evaluation = (GschedEvaluation){
    .builder = { .kernel = kernel, .split_axis = GSCHED_NONE },
    .homes = homes,
    .result = result,
    .latest = g_hash_table_new_full (NULL, NULL, NULL, g_free),
    .elements = g_ptr_array_new_with_free_func (g_free),
  };
}

void
gsched_evaluation_clear (GschedEvaluation *evaluation)
{
  gsched_formula_builder_clear (&evaluation->builder);
  gsched_vector_clear (&evaluation->memories);
  gsched_vector_clear (&evaluation->computed);
  g_clear_pointer (&evaluation->latest, g_hash_table_unref);
  g_clear_pointer (&evaluation->elements, g_ptr_array_unref);
}

void
gsched_evaluation_begin (GschedEvaluation *evaluation, GschedFormula *formula)
{
  gsched_formula_builder_begin (&evaluation->builder, formula);
  g_hash_table_remove_all (evaluation->latest);
}

GschedElement *
gsched_evaluation_new_element (GschedEvaluation *evaluation, guint rank)
{
  GschedElement *element = g_malloc (sizeof (GschedElement) + rank * sizeof (GschedIndex));

  element->mask = GSCHED_NONE;
  for (guint axis = 0; axis < rank; axis++)
    element->indices[axis] = GSCHED_INDEX_ZERO;
  g_ptr_array_add (evaluation->elements, element);
  return element;
}

/* Loads */

guint32
gsched_evaluation_add_argument (GschedEvaluation *evaluation, GschedLocation location, gint64 count)
{
  GschedKernelIr *kernel = evaluation->builder.kernel;
  gint64 skip = gsched_location_get_skip (location);

  gsched_vector_push (
      &evaluation->memories,
      (GschedArgumentMemory){ .buffer = location.buffer, .first = location.first - skip, .skip = skip });
  gsched_vector_push (&kernel->arguments,
                      (GschedKernelArgument){ .dtype = location.buffer->dtype, .count = skip + count });
  kernel->max_index = MAX (kernel->max_index, skip + count);
  return kernel->arguments.len - 1;
}

static guint32
find_argument (GschedEvaluation *evaluation, GschedLocation location, gint64 count)
{
  for (guint32 i = 0; i < evaluation->memories.len; i++)
    {
      const GschedArgumentMemory *memory = &evaluation->memories.data[i];
      gboolean starts_there = memory->buffer == location.buffer && memory->first + memory->skip == location.first;

      if (starts_there && evaluation->builder.kernel->arguments.data[i].count == memory->skip + count)
        return i;
    }
  return gsched_evaluation_add_argument (evaluation, location, count);
}

/* Returns whether the value lies in memory. If that is in row-major order, it may be under another shape. */
static gboolean
find_location (const GschedEvaluation *evaluation, const GschedIrValue *value, GschedLocation *location)
{
  const GschedIrValue *wanted = value;

  for (;; value = value->operands[0])
    {
      *location = evaluation->homes[value->index];
      if (location->buffer != NULL && value != evaluation->result)
        return value == wanted || location->minor_axes == 0;
      if (value->kind != GSCHED_IR_RESHAPE)
        break;
    }

  if (value->kind != GSCHED_IR_READ)
    return FALSE;
  *location = (GschedLocation){ .buffer = value->read.buffer, .first = value->read.first };
  return TRUE;
}

/* Adds the position, in row-major order, that the element has among the axes from @first up to @past. */
static void
flatten (GschedEvaluation *evaluation,
         const GschedIrValue *value,
         const GschedElement *element,
         guint first,
         guint past,
         GschedIndex *sum)
{
  for (guint axis = first; axis < past; axis++)
    gsched_index_add (&evaluation->builder, sum, &element->indices[axis], gsched_ir_get_volume (value, axis + 1, past));
}

static guint32
load (GschedEvaluation *evaluation, const GschedIrValue *value, GschedLocation location, const GschedElement *element)
{
  GschedIndex address = GSCHED_INDEX_ZERO;
  GschedInstruction instruction = {
    .kind = GSCHED_INSTRUCTION_LOAD,
    .type = gsched_scalar_for_dtype (value->dtype),
    .argument = find_argument (evaluation, location, gsched_ir_get_n_elements (value)),
  };

  address.affine.offset = evaluation->memories.data[instruction.argument].skip;
  for (guint axis = 0; axis < value->rank; axis++)
    gsched_index_add (&evaluation->builder, &address, &element->indices[axis],
                      gsched_location_get_stride (location, value, axis));
  return gsched_formula_add (&evaluation->builder, instruction, gsched_index_emit (&evaluation->builder, &address),
                             element->mask);
}

/* Following views and reshapes */

/* Sets the indices of the axes from @first up to @past, from the position among them. */
static void
unflatten (GschedEvaluation *evaluation,
           GschedIndex *position,
           const GschedIrValue *value,
           guint first,
           guint past,
           GschedElement *element)
{
  while (first + 1 < past && gsched_ir_get_length (value, first) == 1)
    first++;
  for (guint axis = past - 1; axis > first; axis--)
    if (gsched_ir_get_length (value, axis) > 1)
      gsched_index_divide (&evaluation->builder, position, gsched_ir_get_length (value, axis), &element->indices[axis]);
  element->indices[first] = *position;
}

/* The two shapes fall into groups of axes with the same number of elements. Only within a group is there arithmetic. */
static GschedElement *
follow_reshape (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element)
{
  const GschedIrValue *source = value->operands[0];
  GschedElement *found = gsched_evaluation_new_element (evaluation, source->rank);
  guint past = 0;
  guint source_past = 0;

  found->mask = element->mask;
  while (past < value->rank && source_past < source->rank)
    {
      guint first = past++;
      guint source_first = source_past++;
      GschedIndex position = GSCHED_INDEX_ZERO;

      for (;;)
        {
          gint64 volume = gsched_ir_get_volume (value, first, past);
          gint64 source_volume = gsched_ir_get_volume (source, source_first, source_past);

          if (volume == source_volume)
            break;
          if (volume < source_volume)
            past++;
          else
            source_past++;
        }
      flatten (evaluation, value, element, first, past, &position);
      unflatten (evaluation, &position, source, source_first, source_past, found);
    }
  return found;
}

/* Sets @inside to the mask for the element's not being padding. */
static GschedElement *
follow_view (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element, guint32 *inside)
{
  GschedFormulaBuilder *builder = &evaluation->builder;
  const GschedIrValue *source = value->operands[0];
  GschedElement *found = gsched_evaluation_new_element (evaluation, source->rank);

  for (guint axis = 0; axis < value->rank; axis++)
    {
      GschedViewAxis moved = value->view.axes[axis];

      if (moved.source_axis != GSCHED_NONE && gsched_ir_get_length (value, axis) > 1)
        gsched_index_add (builder, &found->indices[moved.source_axis], &element->indices[axis], moved.step);
    }

  *inside = GSCHED_NONE;
  for (guint axis = 0; axis < source->rank; axis++)
    {
      GschedIndex *index = &found->indices[axis];

      index->affine.offset += value->view.starts[axis].addend;
      if (value->view.padded_axes & 1U << axis)
        *inside = gsched_formula_join_masks (
            builder, *inside, gsched_index_emit_inside (builder, index, gsched_ir_get_length (source, axis)));
    }
  found->mask = gsched_formula_join_masks (builder, element->mask, *inside);
  return found;
}

/* Gives @value where @mask holds, and else a number. */
static guint32
select_or (GschedEvaluation *evaluation, guint32 mask, guint32 value, const GschedDtype *dtype, GschedNumber otherwise)
{
  GschedFormulaBuilder *builder = &evaluation->builder;
  const GschedInstruction *instruction = &builder->formula->instructions.data[value];

  /* A masked load gives 0 by itself. */
  if (mask == GSCHED_NONE || (instruction->kind == GSCHED_INSTRUCTION_LOAD && otherwise.u == 0))
    return value;
  return gsched_formula_compute (builder, GSCHED_OPCODE_WHERE, mask, value,
                                 gsched_formula_literal (builder, gsched_scalar_for_dtype (dtype), otherwise, FALSE));
}

static guint32
evaluate_view (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element)
{
  const GschedElement *found;
  guint32 inside;

  if (gsched_ir_is_empty (value->operands[0]))
    return gsched_formula_literal (&evaluation->builder, gsched_scalar_for_dtype (value->dtype), value->view.fill,
                                   FALSE);

  found = follow_view (evaluation, value, element, &inside);
  return select_or (evaluation, inside, gsched_evaluate (evaluation, value->operands[0], found), value->dtype,
                    value->view.fill);
}

/* Gathers */

static gboolean
is_moved_iota (const GschedEvaluation *evaluation, const GschedIrValue *value)
{
  while (gsched_ir_only_moves (value) && evaluation->homes[value->index].buffer == NULL)
    {
      if (value->kind == GSCHED_IR_VIEW && value->view.padded_axes != 0)
        return FALSE;
      value = value->operands[0];
    }
  return value->kind == GSCHED_IR_IOTA;
}

/* The axes that a gather only passes through have iotas for their indices, and those stay affine. */
static GschedIndex
evaluate_index (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  guint32 unused;

  if (!is_moved_iota (evaluation, value))
    {
      guint32 number = gsched_evaluate (evaluation, value, element);

      /* An index that comes from data may be anything. */
      return (GschedIndex){
        .rest = gsched_formula_cast (&evaluation->builder, number, GSCHED_SCALAR_INDEX),
        .rest_low = -INFINITY,
        .rest_high = INFINITY,
      };
    }

  for (; value->kind != GSCHED_IR_IOTA; value = value->operands[0])
    {
      if (value->kind == GSCHED_IR_VIEW)
        element = follow_view (evaluation, value, element, &unused);
      else
        element = follow_reshape (evaluation, value, element);
    }
  return element->indices[0];
}

GschedElement *
gsched_evaluate_indices (GschedEvaluation *evaluation,
                         const GschedIrValue *array,
                         GschedIrValue *const *indices,
                         const GschedElement *element)
{
  GschedFormulaBuilder *builder = &evaluation->builder;
  GschedElement *found = gsched_evaluation_new_element (evaluation, array->rank);

  found->mask = element->mask;
  for (guint axis = 0; axis < array->rank; axis++)
    {
      GschedIndex *index = &found->indices[axis];
      gint64 length = gsched_ir_get_length (array, axis);

      *index = evaluate_index (evaluation, indices[axis], element);
      found->mask = gsched_formula_join_masks (builder, found->mask, gsched_index_emit_inside (builder, index, length));

      /* Wherever the mask holds, an index from data lies within the axis. */
      if (isinf (index->rest_high))
        *index = (GschedIndex){ .rest = index->rest, .rest_high = (double) (length - 1) };
    }
  return found;
}

static guint32
evaluate_gather (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element)
{
  GschedIrValue *source = value->operands[0];
  const GschedElement *found = gsched_evaluate_indices (evaluation, source, &value->operands[1], element);

  return select_or (evaluation, found->mask, gsched_evaluate (evaluation, source, found), value->dtype,
                    gsched_number_from_int (0));
}

/* Maps */

static guint32
reinterpret (GschedFormulaBuilder *builder, guint32 value, const GschedDtype *from, const GschedDtype *to)
{
  GschedInstruction to_bits = {
    .kind = GSCHED_INSTRUCTION_TO_BITS,
    .type = from->bits == 64 ? GSCHED_SCALAR_U64 : GSCHED_SCALAR_U32,
    .dtype = from,
  };
  GschedInstruction from_bits = {
    .kind = GSCHED_INSTRUCTION_FROM_BITS,
    .type = gsched_scalar_for_dtype (to),
    .dtype = to,
  };
  guint32 bits = gsched_formula_add (builder, to_bits, value, GSCHED_NONE);

  return gsched_formula_add (builder, from_bits, bits, GSCHED_NONE);
}

static guint32
evaluate_map (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element)
{
  GschedFormulaBuilder *builder = &evaluation->builder;
  guint32 operands[GSCHED_MAX_OPCODE_OPERANDS] = { GSCHED_NONE, GSCHED_NONE, GSCHED_NONE };
  guint32 wide;

  for (guint32 i = 0; i < value->n_operands; i++)
    operands[i] = gsched_evaluate (evaluation, value->operands[i], element);

  if (value->opcode == GSCHED_OPCODE_CAST)
    return gsched_formula_convert (builder, operands[0], value->operands[0]->dtype, value->dtype);
  if (value->opcode == GSCHED_OPCODE_BITCAST)
    return reinterpret (builder, operands[0], value->operands[0]->dtype, value->dtype);

  /* Each step is rounded as if it were stored, so fusing changes no result. */
  wide = gsched_formula_compute (builder, value->opcode, operands[0], operands[1], operands[2]);
  if (gsched_opcode_get_info (value->opcode)->flags & GSCHED_OPCODE_IS_EXACT)
    return wide;
  return gsched_formula_narrow (builder, wide, value->dtype);
}

static guint32
evaluate_combined (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  GschedInstruction combined = { .kind = GSCHED_INSTRUCTION_COMBINED, .type = gsched_scalar_for_dtype (value->dtype) };

  gsched_assert (evaluation->combined == NULL && element->mask == GSCHED_NONE);

  evaluation->combined = value;
  evaluation->combined_element = element;
  return gsched_formula_narrow (&evaluation->builder,
                                gsched_formula_add (&evaluation->builder, combined, GSCHED_NONE, GSCHED_NONE),
                                value->dtype);
}

/* What ROWS enclose is a part of the result's formula. */
static guint32
evaluate_rows (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  GschedIrValue *operand = value->operands[0];
  GschedElement *found = gsched_evaluation_new_element (evaluation, operand->rank);

  gsched_assert (evaluation->combined == NULL && element->mask == GSCHED_NONE);

  evaluation->combined = value;
  evaluation->combined_element = element;
  for (guint axis = 0; axis < value->rank; axis++)
    {
      gboolean is_reduced = gsched_ir_get_length (value, axis) < gsched_ir_get_length (operand, axis);

      found->indices[axis] = element->indices[axis];
      if (is_reduced && evaluation->row_element != NULL)
        found->indices[axis] = evaluation->row_element->indices[axis];
    }
  return gsched_evaluate (evaluation, operand, found);
}

static guint32
evaluate_total (GschedEvaluation *evaluation, const GschedIrValue *value, const GschedElement *element)
{
  GschedInstruction total = { .kind = GSCHED_INSTRUCTION_TOTAL, .type = GSCHED_SCALAR_F32, .opcode = value->opcode };
  guint32 operand = gsched_evaluate (evaluation, value->operands[0], element);

  return gsched_formula_narrow (&evaluation->builder,
                                gsched_formula_add (&evaluation->builder, total, operand, GSCHED_NONE), value->dtype);
}

static guint32
evaluate_scores (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  GschedInstruction combined = { .kind = GSCHED_INSTRUCTION_COMBINED, .type = GSCHED_SCALAR_F32 };

  evaluation->scores = value;
  evaluation->scores_element = element;
  return gsched_formula_add (&evaluation->builder, combined, GSCHED_NONE, GSCHED_NONE);
}

static guint32
compute (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  GschedFormulaBuilder *builder = &evaluation->builder;
  GschedScalar type = gsched_scalar_for_dtype (value->dtype);

  switch (value->kind)
    {
    case GSCHED_IR_LITERAL:
      return gsched_formula_literal (builder, type, value->literal.number, value->literal.varies);
    case GSCHED_IR_IOTA:
      builder->kernel->max_index = MAX (builder->kernel->max_index, gsched_ir_get_length (value, 0));
      return gsched_formula_cast (builder, gsched_index_emit (builder, &element->indices[0]), type);
    case GSCHED_IR_MAP:
      return evaluate_map (evaluation, value, element);
    case GSCHED_IR_RESHAPE:
      return gsched_evaluate (evaluation, value->operands[0], follow_reshape (evaluation, value, element));
    case GSCHED_IR_VIEW:
      return evaluate_view (evaluation, value, element);
    case GSCHED_IR_GATHER:
      return evaluate_gather (evaluation, value, element);
    case GSCHED_IR_ROWS:
      return evaluate_rows (evaluation, value, element);
    case GSCHED_IR_TOTAL:
      return evaluate_total (evaluation, value, element);
    case GSCHED_IR_SCORES:
      return evaluate_scores (evaluation, value, element);
    default:
      gsched_assert (gsched_ir_combines (value));
      return evaluate_combined (evaluation, value, element);
    }
}

guint32
gsched_evaluate (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element)
{
  const Latest *latest = g_hash_table_lookup (evaluation->latest, value);
  Latest found = { .element = element };
  GschedLocation location;

  if (latest != NULL && (latest->element == element || value->kind == GSCHED_IR_LITERAL))
    return latest->instruction;

  if (find_location (evaluation, value, &location))
    {
      found.instruction = load (evaluation, value, location, element);
    }
  else
    {
      found.instruction = compute (evaluation, value, element);
      gsched_vector_push (&evaluation->computed, value);
    }
  g_hash_table_insert (evaluation->latest, value, g_memdup2 (&found, sizeof found));
  return found.instruction;
}
