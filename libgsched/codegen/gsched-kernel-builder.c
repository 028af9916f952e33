/* Evaluates the formulas of a kernel: first that of its result, and then those of the template which that has met.
 *
 * It starts with one axis for each of the result's, and one for each that is summed over. Where a reshape would be
 * affine if an axis were two, it splits that axis and starts again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-builder.h"

#include "codegen/gsched-kernel-axes.h"

/* What stays from one attempt to the next. */
typedef struct
{
  GschedIrValue *value;
  gboolean is_computed;
  const GschedDestination *destination;

  GschedKernelAxes axes;
  const GschedIrValue *inner_owner; /* the template whose inner axes it has, or NULL */
} Request;

GschedDestination
gsched_destination_new (const GschedIrValue *value, GschedLocation location)
{
  GschedDestination destination = { .location = location };

  for (guint axis = 0; axis < value->rank; axis++)
    destination.strides[axis] = gsched_location_get_stride (location, value, axis);
  return destination;
}

void
gsched_bound_kernel_clear (GschedBoundKernel *kernel)
{
  g_clear_pointer (&kernel->ir, gsched_kernel_ir_unref);
  gsched_vector_clear (&kernel->memories);
  gsched_vector_clear (&kernel->computed);
}

/* The result */

static gboolean
is_scatter (const Request *request)
{
  return request->value->kind == GSCHED_IR_SCATTER && request->is_computed;
}

/* The value that has an element for each index of the outer loops. */
static GschedIrValue *
get_domain (const Request *request)
{
  if (is_scatter (request))
    return request->value->operands[1];
  return request->value;
}

/* The indices along rows that are reduced. It is NULL until an earlier attempt has met the template. */
static const GschedElement *
make_row_element (const Request *request, GschedEvaluation *evaluation)
{
  const GschedIrValue *rows = request->inner_owner;
  GschedElement *element;

  if (rows == NULL || rows->rank == 0)
    return NULL;
  element = gsched_evaluation_new_element (evaluation, rows->rank);
  for (guint axis = 0; axis < rows->rank; axis++)
    element->indices[axis] = gsched_kernel_axes_get_index (&request->axes, GSCHED_WHOLE_FIRST_INNER + axis);
  return element;
}

/* Evaluates the result's formula. Its address still counts from the destination's first element. */
static void
evaluate_result (const Request *request, GschedEvaluation *evaluation, GschedIndex *address)
{
  GschedKernelIr *kernel = evaluation->builder.kernel;
  GschedIrValue *domain = get_domain (request);
  GschedElement *element = gsched_evaluation_new_element (evaluation, domain->rank);
  const GschedElement *target = element;
  const GschedDtype *stored = request->destination->location.buffer->dtype;

  for (guint axis = 0; axis < domain->rank; axis++)
    element->indices[axis] = gsched_kernel_axes_get_index (&request->axes, axis);

  evaluation->row_element = make_row_element (request, evaluation);
  gsched_evaluation_begin (evaluation, &kernel->result);
  kernel->result.value = gsched_evaluate (evaluation, domain, element);
  if (stored != domain->dtype)
    kernel->result.value = gsched_formula_narrow (&evaluation->builder, kernel->result.value, stored);
  if (is_scatter (request))
    {
      target = gsched_evaluate_indices (evaluation, request->value, &request->value->operands[2], element);
      kernel->result.mask = target->mask;
      kernel->template = GSCHED_TEMPLATE_SCATTER;
      kernel->opcode = request->value->opcode;
      kernel->combined = gsched_scalar_for_dtype (request->value->dtype);
      gsched_vector_push (&evaluation->computed, request->value);
    }

  for (guint axis = 0; axis < request->value->rank; axis++)
    gsched_index_add (&evaluation->builder, address, &target->indices[axis], request->destination->strides[axis]);
}

/* The elements from the first that the kernel writes to the last. */
static gint64
count_destination_span (const Request *request)
{
  gint64 span = 1;

  for (guint axis = 0; axis < request->value->rank; axis++)
    span += (gsched_ir_get_length (request->value, axis) - 1) * request->destination->strides[axis];
  return span;
}

/* The template */

/* The number of axes at the end of the first operand that the template sums over. */
static guint
count_inner_axes (const GschedIrValue *combined)
{
  if (gsched_ir_is_product (combined))
    return combined->product.n_inner;
  return combined->operands[0]->rank - combined->rank;
}

static void
evaluate_operand (const Request *request, GschedEvaluation *evaluation, guint number)
{
  const GschedIrValue *combined = evaluation->combined;
  GschedIrValue *operand = combined->operands[number];
  GschedFormula *formula = &evaluation->builder.kernel->operands[number];
  GschedElement *element = gsched_evaluation_new_element (evaluation, operand->rank);
  guint n_inner = count_inner_axes (combined);
  guint first_inner = operand->rank - n_inner;
  guint first_later = combined->operands[0]->rank - n_inner; /* the first column, among the axes of the product */

  if (number == 1)
    first_inner = combined->product.n_batch;

  for (guint axis = 0; axis < operand->rank; axis++)
    {
      if (axis < first_inner)
        element->indices[axis] = evaluation->combined_element->indices[axis];
      else if (axis < first_inner + n_inner)
        element->indices[axis] =
            gsched_kernel_axes_get_index (&request->axes, GSCHED_WHOLE_FIRST_INNER + axis - first_inner);
      else
        element->indices[axis] = evaluation->combined_element->indices[first_later + axis - first_inner - n_inner];
    }

  gsched_evaluation_begin (evaluation, formula);
  formula->value = gsched_evaluate (evaluation, operand, element);
}

/* The queries or the keys of the scores that an attention's logits have met. Their features are on @axis. */
static void
evaluate_factor (const Request *request, GschedEvaluation *evaluation, guint number, guint axis)
{
  GschedIrValue *factor = evaluation->scores->operands[number - GSCHED_OPERAND_QUERIES];
  GschedFormula *formula = &evaluation->builder.kernel->operands[number];
  GschedElement *element = gsched_evaluation_new_element (evaluation, factor->rank);

  memcpy (element->indices, evaluation->scores_element->indices, factor->rank * sizeof (GschedIndex));
  element->indices[axis] = gsched_kernel_axes_get_index (&request->axes, GSCHED_WHOLE_FEATURES);
  gsched_evaluation_begin (evaluation, formula);
  formula->value = gsched_evaluate (evaluation, factor, element);
}

static void
evaluate_scores (Request *request, GschedEvaluation *evaluation, gboolean adds_axes)
{
  GschedKernelIr *kernel = evaluation->builder.kernel;
  const GschedDtype *factors = evaluation->scores->operands[0]->dtype;

  if (factors == evaluation->combined->operands[1]->dtype)
    kernel->operand_dtype = factors;
  if (adds_axes)
    gsched_kernel_axes_add (&request->axes, evaluation->scores->operands[0], 2, 3, GSCHED_WHOLE_FEATURES);
  gsched_kernel_axes_copy_to (&request->axes, kernel);
  kernel->n_operands = GSCHED_MAX_TEMPLATE_OPERANDS;
  evaluate_factor (request, evaluation, GSCHED_OPERAND_QUERIES, 2);
  evaluate_factor (request, evaluation, GSCHED_OPERAND_KEYS, 1);
  kernel->max_index = MAX (kernel->max_index, gsched_ir_get_length (evaluation->scores->operands[0], 2));
}

/* The operands of a template with parts. */
static void
evaluate_in_parts (Request *request, GschedEvaluation *evaluation, gboolean adds_axes)
{
  const GschedIrValue *combined = evaluation->combined;
  GschedKernelIr *kernel = evaluation->builder.kernel;
  guint last_operand = combined->n_operands - 1;
  guint last_axis = combined->rank - 1;

  if (adds_axes)
    gsched_kernel_axes_add (&request->axes, combined->operands[last_operand], last_axis, last_axis + 1,
                            GSCHED_WHOLE_FEATURES);
  gsched_kernel_axes_copy_to (&request->axes, kernel);

  for (guint number = 0; number <= last_operand; number++)
    {
      GschedIrValue *operand = combined->operands[number];
      GschedElement *element = gsched_evaluation_new_element (evaluation, operand->rank);

      memcpy (element->indices, evaluation->combined_element->indices, operand->rank * sizeof (GschedIndex));
      if (number == last_operand)
        element->indices[last_axis] = gsched_kernel_axes_get_index (&request->axes, GSCHED_WHOLE_FEATURES);
      gsched_evaluation_begin (evaluation, &kernel->operands[number]);
      kernel->operands[number].value = gsched_evaluate (evaluation, operand, element);
      kernel->max_index = MAX (kernel->max_index, gsched_ir_get_length (operand, last_axis));
    }
}

static void
describe_template (const GschedIrValue *combined, GschedKernelIr *kernel)
{
  static const GschedTemplate templates[] = {
    [GSCHED_IR_REDUCE] = GSCHED_TEMPLATE_REDUCE,       [GSCHED_IR_PRODUCT] = GSCHED_TEMPLATE_PRODUCT,
    [GSCHED_IR_SCAN] = GSCHED_TEMPLATE_SCAN,           [GSCHED_IR_SORT] = GSCHED_TEMPLATE_SORT,
    [GSCHED_IR_HISTOGRAM] = GSCHED_TEMPLATE_HISTOGRAM, [GSCHED_IR_DISTRIBUTE] = GSCHED_TEMPLATE_DISTRIBUTE,
    [GSCHED_IR_ATTENTION] = GSCHED_TEMPLATE_ATTENTION,
  };

  kernel->template = templates[combined->kind];
  kernel->combined = gsched_scalar_for_dtype (combined->operands[0]->dtype);
  kernel->operand_dtype = combined->operands[0]->dtype;
  kernel->n_operands = combined->n_operands;
  kernel->part_length = combined->part_length;
  kernel->opcode = GSCHED_OPCODE_ADD;
  if (combined->kind == GSCHED_IR_SORT)
    kernel->is_descending = combined->is_descending;
  else if (gsched_ir_is_product (combined))
    kernel->zeroes_nan = combined->product.zeroes_nan;
  else if (combined->kind == GSCHED_IR_REDUCE || combined->kind == GSCHED_IR_SCAN)
    kernel->opcode = combined->opcode;
  else
    kernel->opcode = GSCHED_OPCODE_REPLACE;
}

static void
evaluate_template (Request *request, GschedEvaluation *evaluation)
{
  const GschedIrValue *combined = evaluation->combined;
  const GschedIrValue *first = combined->operands[0];
  gboolean adds_axes = request->inner_owner == NULL;

  request->inner_owner = combined;
  describe_template (combined, evaluation->builder.kernel);
  if (combined->part_length != 0)
    {
      evaluate_in_parts (request, evaluation, adds_axes);
      return;
    }

  if (adds_axes)
    gsched_kernel_axes_add (&request->axes, first, first->rank - count_inner_axes (combined), first->rank,
                            GSCHED_WHOLE_FIRST_INNER);
  gsched_kernel_axes_copy_to (&request->axes, evaluation->builder.kernel);
  for (guint32 number = 0; number < combined->n_operands; number++)
    evaluate_operand (request, evaluation, number);
  if (combined->kind == GSCHED_IR_ATTENTION)
    evaluate_scores (request, evaluation, adds_axes);
}

/* Returns whether it has added axes, which the result's formula lacks so far: those along which it reduces. */
static gboolean
describe_rows (Request *request, const GschedIrValue *rows, GschedKernelIr *kernel)
{
  const GschedIrValue *operand = rows->operands[0];

  kernel->template = GSCHED_TEMPLATE_ROWS;
  kernel->combined = GSCHED_SCALAR_F32;
  kernel->reduces_rows = gsched_ir_get_n_elements (rows) < gsched_ir_get_volume (operand, 0, rows->rank);
  if (!kernel->reduces_rows || request->inner_owner != NULL)
    return FALSE;

  for (guint axis = 0; axis < rows->rank; axis++)
    if (rows->rows.axes & 1U << axis)
      gsched_kernel_axes_add (&request->axes, operand, axis, axis + 1, GSCHED_WHOLE_FIRST_INNER + axis);
  request->inner_owner = rows;
  return TRUE;
}

/* Building */

typedef enum
{
  ATTEMPT_DONE,
  ATTEMPT_HAS_NEW_AXES,
  ATTEMPT_NEEDS_STORE, /* the reshapes after the template do not fit its axes */
} Attempt;

static Attempt
attempt (Request *request, GschedEvaluation *evaluation)
{
  GschedKernelIr *kernel = evaluation->builder.kernel;
  GschedLocation location = request->destination->location;
  gint64 span = count_destination_span (request);
  gint64 n_results = gsched_ir_get_n_elements (get_domain (request));
  GschedIndex address = GSCHED_INDEX_ZERO;
  GschedAxisOrder order;
  gboolean has_rows;

  gsched_kernel_axes_copy_to (&request->axes, kernel);
  address.affine.offset = gsched_location_get_skip (location);
  evaluate_result (request, evaluation, &address);
  kernel->result.address = gsched_index_emit (&evaluation->builder, &address);
  if (gsched_kernel_axes_try_split (&request->axes, &evaluation->builder))
    return ATTEMPT_HAS_NEW_AXES;

  /* The operands use the indices at which the result met the template, so those must be affine. */
  if (!gsched_kernel_axes_order (&request->axes, evaluation, location.minor_axes, &order))
    return ATTEMPT_NEEDS_STORE;
  has_rows = evaluation->combined != NULL && evaluation->combined->kind == GSCHED_IR_ROWS;
  if (has_rows)
    {
      gboolean has_added_axes = describe_rows (request, evaluation->combined, kernel);

      if (has_added_axes)
        return ATTEMPT_HAS_NEW_AXES;
    }
  else if (evaluation->combined != NULL)
    {
      evaluate_template (request, evaluation);
    }
  if (gsched_kernel_axes_try_split (&request->axes, &evaluation->builder))
    return ATTEMPT_HAS_NEW_AXES;

  gsched_evaluation_add_argument (evaluation, location, span);
  kernel->writes_all = !is_scatter (request) && gsched_vector_last (&kernel->arguments)->count == n_results;

  /* There may be more axes by now. */
  gsched_kernel_axes_order (&request->axes, evaluation, location.minor_axes, &order);
  gsched_kernel_ir_simplify (kernel, order.roles, order.order);
  kernel->max_index = MAX (kernel->max_index, MAX (n_results, gsched_kernel_ir_count (kernel, GSCHED_AXIS_INNER)));
  return ATTEMPT_DONE;
}

GschedIrValue *
gsched_build_kernel (GschedIrValue *value,
                     gboolean is_computed,
                     const GschedDestination *destination,
                     const GschedLocation *homes,
                     GschedBoundKernel *kernel)
{
  Request request = {
    .value = value,
    .is_computed = is_computed || homes[value->index].buffer == NULL,
    .destination = destination,
  };

  gsched_kernel_axes_add (&request.axes, get_domain (&request), 0, get_domain (&request)->rank, 0);
  for (;;)
    {
      g_autoptr (GschedKernelIr) ir = gsched_kernel_ir_new ();
      g_auto (GschedEvaluation) evaluation = { 0 };
      Attempt outcome;

      gsched_evaluation_init (&evaluation, ir, homes, is_computed ? value : NULL);
      outcome = attempt (&request, &evaluation);
      if (outcome == ATTEMPT_NEEDS_STORE)
        return evaluation.combined;
      if (outcome == ATTEMPT_HAS_NEW_AXES)
        continue;

      *kernel = (GschedBoundKernel){
        .ir = g_steal_pointer (&ir),
        .memories = evaluation.memories,
        .computed = evaluation.computed,
      };
      evaluation.memories = (GschedArgumentMemories){ 0 };
      evaluation.computed = (GschedIrValues){ 0 };
      return NULL;
    }
}
