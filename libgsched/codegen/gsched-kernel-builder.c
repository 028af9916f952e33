/* Chooses a kernel's axes, evaluates its formulas over them, and gives the axes their roles in its template.
 *
 * It starts with one axis for each of the result's, and one for each that is summed over. Where a reshape would be
 * affine if an axis were two, it splits that axis and starts again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-builder.h"

/* The axes that are summed over are numbered from here, after those of the result. */
#define FIRST_INNER GSCHED_MAX_RANK
/* The features come after those. */
#define FEATURES (2 * GSCHED_MAX_RANK)

/* What stays from one attempt to the next. */
typedef struct
{
  GschedIrValue *value;
  gboolean is_computed;
  const GschedDestination *destination;
  const GschedLocation *homes;

  guint n_axes;
  gint64 lengths[GSCHED_MAX_KERNEL_AXES];
  guint wholes[GSCHED_MAX_KERNEL_AXES]; /* the axis of the result, or the inner one, that each is a part of */
  const GschedIrValue *inner_owner;     /* the template whose inner axes it has, or NULL */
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

/* Axes */

/* Adds an axis for each of @value's from @first up to @past, and numbers them from @first_whole. */
static void
add_axes (Request *request, const GschedIrValue *value, guint first, guint past, guint first_whole)
{
  for (guint axis = first; axis < past; axis++)
    {
      if (gsched_ir_get_length (value, axis) == 1)
        continue;
      request->lengths[request->n_axes] = gsched_ir_get_length (value, axis);
      request->wholes[request->n_axes] = first_whole + axis - first;
      request->n_axes++;
    }
}

static void
split_axis (Request *request, guint axis, gint64 faster_length)
{
  guint n_moved = request->n_axes - axis;

  memmove (&request->lengths[axis + 1], &request->lengths[axis], n_moved * sizeof *request->lengths);
  memmove (&request->wholes[axis + 1], &request->wholes[axis], n_moved * sizeof *request->wholes);
  request->lengths[axis] /= faster_length;
  request->lengths[axis + 1] = faster_length;
  request->n_axes++;
}

static void
use_axes (const Request *request, GschedKernelIr *kernel)
{
  kernel->n_axes = request->n_axes;
  memcpy (kernel->lengths, request->lengths, sizeof kernel->lengths);
}

/* The index along a whole axis, from those of its parts. */
static GschedIndex
get_whole_index (const Request *request, guint whole)
{
  GschedIndex index = GSCHED_INDEX_ZERO;
  gint64 stride = 1;

  for (guint axis = request->n_axes; axis-- > 0;)
    if (request->wholes[axis] == whole)
      {
        index.affine.strides[axis] = stride;
        stride *= request->lengths[axis];
      }
  return index;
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

/* It is NULL until the template has been met. */
static const GschedElement *
make_row_element (const Request *request, GschedEvaluation *evaluation)
{
  guint rank = request->inner_owner != NULL ? request->inner_owner->rank : 0;
  GschedElement *element;

  if (rank == 0)
    return NULL;
  element = gsched_evaluation_new_element (evaluation, rank);
  for (guint axis = 0; axis < rank; axis++)
    element->indices[axis] = get_whole_index (request, FIRST_INNER + axis);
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
    element->indices[axis] = get_whole_index (request, axis);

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

static gboolean
multiplies (const GschedIrValue *combined)
{
  return combined->kind == GSCHED_IR_PRODUCT || combined->kind == GSCHED_IR_ATTENTION;
}

static GschedAxisRole
get_role (const GschedIrValue *combined, guint axis)
{
  if (multiplies (combined) && axis >= combined->operands[0]->rank - combined->product.n_inner)
    return GSCHED_AXIS_COLUMN;
  if (multiplies (combined) && axis >= combined->product.n_batch)
    return GSCHED_AXIS_ROW;
  if (combined->kind == GSCHED_IR_ROWS && (combined->rows.axes & 1U << axis))
    return GSCHED_AXIS_INNER;
  if (combined->kind >= GSCHED_IR_SCAN && combined->kind <= GSCHED_IR_DISTRIBUTE && axis + 1 == combined->rank)
    return GSCHED_AXIS_INNER;
  return GSCHED_AXIS_OUTER;
}

typedef struct
{
  GschedAxisRole roles[GSCHED_MAX_KERNEL_AXES]; /* by axis */
  guint order[GSCHED_MAX_KERNEL_AXES];
  guint count;
} AxisOrder;

static void
append_axis (AxisOrder *order, guint axis, GschedAxisRole role)
{
  order->roles[axis] = role;
  order->order[order->count++] = axis;
}

/* Appends the axes of which @index is made, the slowest first. Returns whether they count from 0 up to @length. */
static gboolean
append_parts (const Request *request, const GschedIndex *index, gint64 length, GschedAxisRole role, AxisOrder *order)
{
  if (index->rest != GSCHED_NONE || index->affine.offset != 0)
    return FALSE;

  while (length > 1)
    {
      guint axis = 0;

      while (axis < request->n_axes && index->affine.strides[axis] * request->lengths[axis] != length)
        axis++;
      if (axis == request->n_axes)
        return FALSE;
      append_axis (order, axis, role);
      length = index->affine.strides[axis];
    }
  return TRUE;
}

/* Appends the parts of those @axes of what the template combines, as bits. */
static gboolean
append_combined_axes (const Request *request, const GschedEvaluation *evaluation, guint32 axes, AxisOrder *order)
{
  const GschedIrValue *combined = evaluation->combined;

  for (guint axis = 0; axis < combined->rank; axis++)
    if ((axes & 1U << axis) && !append_parts (request, &evaluation->combined_element->indices[axis],
                                              gsched_ir_get_length (combined, axis), get_role (combined, axis), order))
      return FALSE;
  return TRUE;
}

/* The same for the axes of a result that no template combines. */
static void
append_result_axes (const Request *request, guint32 axes, AxisOrder *order)
{
  for (guint axis = 0; axis < request->n_axes; axis++)
    if (axes & 1U << request->wholes[axis])
      append_axis (order, axis, GSCHED_AXIS_OUTER);
}

/* The axes take the order that they have in what the template combines, whatever the epilogue does to it. In a map or a
 * reduction the minor ones come last, so that it runs along memory. */
static gboolean
order_axes (const Request *request, const GschedEvaluation *evaluation, AxisOrder *order)
{
  const GschedIrValue *combined = evaluation->combined;

  if (combined == NULL)
    {
      append_result_axes (request, ~request->destination->location.minor_axes, order);
      append_result_axes (request, request->destination->location.minor_axes, order);
    }
  else
    {
      gboolean has_rows = combined->kind == GSCHED_IR_ROWS;
      guint32 minor = combined->kind == GSCHED_IR_REDUCE || has_rows ? combined->storage.minor_axes : 0;
      guint32 inner = has_rows ? combined->rows.axes : 0;
      const guint32 groups[] = { ~inner & ~minor, ~inner & minor, inner & ~minor, inner & minor };

      for (guint i = 0; i < G_N_ELEMENTS (groups); i++)
        if (!append_combined_axes (request, evaluation, groups[i], order))
          return FALSE;
    }

  for (guint axis = 0; axis < request->n_axes; axis++)
    if (request->wholes[axis] >= FIRST_INNER)
      append_axis (order, axis, request->wholes[axis] == FEATURES ? GSCHED_AXIS_FEATURE : GSCHED_AXIS_INNER);
  return order->count == request->n_axes;
}

/* The number of axes at the end of the first operand that the template sums over. */
static guint
count_inner_axes (const GschedIrValue *combined)
{
  if (multiplies (combined))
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
        element->indices[axis] = get_whole_index (request, FIRST_INNER + axis - first_inner);
      else
        element->indices[axis] = evaluation->combined_element->indices[first_later + axis - first_inner - n_inner];
    }

  gsched_evaluation_begin (evaluation, formula);
  formula->value = gsched_evaluate (evaluation, operand, element);
}

/* The queries and the keys of the scores that an attention's logits have met. Their features are on @axis. */
static void
evaluate_factor (const Request *request, GschedEvaluation *evaluation, guint number, guint axis)
{
  GschedIrValue *factor = evaluation->scores->operands[number - GSCHED_OPERAND_QUERIES];
  GschedFormula *formula = &evaluation->builder.kernel->operands[number];
  GschedElement *element = gsched_evaluation_new_element (evaluation, factor->rank);

  memcpy (element->indices, evaluation->scores_element->indices, factor->rank * sizeof (GschedIndex));
  element->indices[axis] = get_whole_index (request, FEATURES);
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
    add_axes (request, evaluation->scores->operands[0], 2, 3, FEATURES);
  use_axes (request, kernel);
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
    add_axes (request, combined->operands[last_operand], last_axis, last_axis + 1, FEATURES);
  use_axes (request, kernel);

  for (guint number = 0; number <= last_operand; number++)
    {
      GschedIrValue *operand = combined->operands[number];
      GschedElement *element = gsched_evaluation_new_element (evaluation, operand->rank);

      memcpy (element->indices, evaluation->combined_element->indices, operand->rank * sizeof (GschedIndex));
      if (number == last_operand)
        element->indices[last_axis] = get_whole_index (request, FEATURES);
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
  else if (multiplies (combined))
    kernel->zeroes_nan = combined->product.zeroes_nan;
  else if (combined->kind == GSCHED_IR_REDUCE || combined->kind == GSCHED_IR_SCAN)
    kernel->opcode = combined->opcode;
  else
    kernel->opcode = GSCHED_N_OPCODES;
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
    add_axes (request, first, first->rank - count_inner_axes (combined), first->rank, FIRST_INNER);
  use_axes (request, evaluation->builder.kernel);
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
  kernel->reduces_rows = gsched_ir_get_volume (rows, 0, rows->rank) < gsched_ir_get_volume (operand, 0, rows->rank);
  if (!kernel->reduces_rows || request->inner_owner != NULL)
    return FALSE;

  for (guint axis = 0; axis < rows->rank; axis++)
    if (rows->rows.axes & 1U << axis)
      add_axes (request, operand, axis, axis + 1, FIRST_INNER + axis);
  request->inner_owner = rows;
  return TRUE;
}

/* Building */

typedef enum
{
  ATTEMPT_DONE,
  ATTEMPT_HAS_NEW_AXES,
  ATTEMPT_MISFITS,
} Attempt;

static gboolean
grant_split (Request *request, const GschedFormulaBuilder *builder)
{
  /* Room stays for the inner axes, which may be still to come. */
  if (builder->split_axis == GSCHED_NONE || request->n_axes + GSCHED_MAX_RANK >= GSCHED_MAX_KERNEL_AXES)
    return FALSE;
  split_axis (request, builder->split_axis, builder->split_length);
  return TRUE;
}

static Attempt
attempt (Request *request, GschedEvaluation *evaluation)
{
  GschedKernelIr *kernel = evaluation->builder.kernel;
  GschedLocation location = request->destination->location;
  gint64 span = count_destination_span (request);
  gint64 n_results = gsched_ir_get_volume (get_domain (request), 0, get_domain (request)->rank);
  GschedIndex address = GSCHED_INDEX_ZERO;
  AxisOrder order = { .count = 0 };
  gboolean has_rows;

  use_axes (request, kernel);
  address.affine.offset = gsched_location_get_skip (location);
  evaluate_result (request, evaluation, &address);
  kernel->result.address = gsched_index_emit (&evaluation->builder, &address);
  if (grant_split (request, &evaluation->builder))
    return ATTEMPT_HAS_NEW_AXES;

  /* The operands use the indices at which the result met the template, so those must be affine. */
  if (!order_axes (request, evaluation, &order))
    return ATTEMPT_MISFITS;
  has_rows = evaluation->combined != NULL && evaluation->combined->kind == GSCHED_IR_ROWS;
  if (has_rows && describe_rows (request, evaluation->combined, kernel))
    return ATTEMPT_HAS_NEW_AXES;
  if (evaluation->combined != NULL && !has_rows)
    evaluate_template (request, evaluation);
  if (grant_split (request, &evaluation->builder))
    return ATTEMPT_HAS_NEW_AXES;

  gsched_evaluation_add_argument (evaluation, location, span);
  kernel->writes_all = !is_scatter (request) && gsched_vector_last (&kernel->arguments)->count == n_results;

  /* There may be more axes by now. */
  order.count = 0;
  order_axes (request, evaluation, &order);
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
    .homes = homes,
  };

  add_axes (&request, get_domain (&request), 0, get_domain (&request)->rank, 0);
  for (;;)
    {
      g_autoptr (GschedKernelIr) ir = gsched_kernel_ir_new ();
      g_auto (GschedEvaluation) evaluation = { 0 };
      Attempt outcome;

      gsched_evaluation_init (&evaluation, ir, homes, is_computed ? value : NULL);
      outcome = attempt (&request, &evaluation);
      if (outcome == ATTEMPT_MISFITS)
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
