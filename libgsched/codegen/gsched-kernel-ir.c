/* Makes and frees a kernel, and answers questions about it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-ir.h"

/* An H100 does about 12 float operations in the time that it moves a byte, and a CPU about 8. */
#define OPERATIONS_IN_A_BYTE 10
/* For an element that is in a cache, with its address. */
#define OPERATIONS_IN_A_LOAD 30

GschedKernelIr *
gsched_kernel_ir_new (void)
{
  return gsched_refcounted_new (GschedKernelIr);
}

GschedKernelIr *
gsched_kernel_ir_ref (GschedKernelIr *kernel)
{
  return gsched_refcounted_ref (kernel);
}

static void
kernel_clear (gpointer data)
{
  GschedKernelIr *kernel = data;

  for (guint i = 0; i < GSCHED_MAX_TEMPLATE_OPERANDS; i++)
    gsched_vector_clear (&kernel->operands[i].instructions);
  gsched_vector_clear (&kernel->result.instructions);
  gsched_vector_clear (&kernel->affines);
  gsched_vector_clear (&kernel->arguments);
}

void
gsched_kernel_ir_unref (GschedKernelIr *kernel)
{
  gsched_refcounted_unref (kernel, kernel_clear);
}

gint64
gsched_kernel_ir_count (const GschedKernelIr *kernel, GschedAxisRole role)
{
  gint64 count = 1;

  for (guint axis = kernel->first_axes[role]; axis < kernel->first_axes[role + 1]; axis++)
    count *= kernel->lengths[axis];
  return count;
}

static gboolean
is_axis_of_logits (const GschedKernelIr *kernel, guint axis)
{
  const guint *firsts = kernel->first_axes;

  return axis < firsts[GSCHED_AXIS_COLUMN] || (axis >= firsts[GSCHED_AXIS_INNER] && axis < firsts[GSCHED_AXIS_FEATURE]);
}

guint64
gsched_kernel_ir_estimate_work (const GschedKernelIr *kernel)
{
  double n_indices = 1;
  double n_operations = kernel->result.instructions.len;

  for (guint axis = 0; axis < kernel->n_axes; axis++)
    if (kernel->template != GSCHED_TEMPLATE_ATTENTION || is_axis_of_logits (kernel, axis))
      n_indices *= (double) kernel->lengths[axis];

  /* The bins or the carries of a row are few beside its elements. */
  if (kernel->part_length != 0)
    n_indices /= (double) MIN (gsched_kernel_ir_count (kernel, GSCHED_AXIS_INNER),
                               gsched_kernel_ir_count (kernel, GSCHED_AXIS_FEATURE));

  /* A product loads each element once for many multiplications. */
  if (kernel->template == GSCHED_TEMPLATE_PRODUCT)
    n_operations = 2;
  else if (kernel->template == GSCHED_TEMPLATE_ATTENTION)
    n_operations = OPERATIONS_IN_A_LOAD + 2 * (double) (gsched_kernel_ir_count (kernel, GSCHED_AXIS_FEATURE) +
                                                        gsched_kernel_ir_count (kernel, GSCHED_AXIS_COLUMN));
  else if (kernel->template == GSCHED_TEMPLATE_ROWS)
    n_operations += OPERATIONS_IN_A_LOAD;
  else if (kernel->n_operands > 0)
    n_operations = OPERATIONS_IN_A_LOAD + kernel->operands[0].instructions.len;
  return (guint64) MIN (n_indices * n_operations / OPERATIONS_IN_A_BYTE, (double) GSCHED_MAX_BYTES);
}

/* Whether an address of a kernel with at most one axis runs through consecutive elements. */
static gboolean
is_consecutive (const GschedKernelIr *kernel, guint32 address, gint64 *first)
{
  const GschedInstruction *instruction = &kernel->result.instructions.data[address];
  const GschedAffine *affine;

  if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
    return FALSE;
  affine = &kernel->affines.data[instruction->affine];
  *first = affine->offset;
  return kernel->n_axes == 0 || affine->strides[0] == 1;
}

gboolean
gsched_kernel_ir_is_copy (const GschedKernelIr *kernel, gint64 *source_first, gint64 *target_first)
{
  const GschedInstruction *value = &kernel->result.instructions.data[kernel->result.value];

  if (kernel->template != GSCHED_TEMPLATE_MAP || kernel->n_axes > 1 || kernel->arguments.len != 2)
    return FALSE;
  if (kernel->arguments.data[0].dtype != kernel->arguments.data[1].dtype)
    return FALSE;
  if (value->kind != GSCHED_INSTRUCTION_LOAD || value->operands[1] != GSCHED_NONE)
    return FALSE;
  return is_consecutive (kernel, value->operands[0], source_first) &&
         is_consecutive (kernel, kernel->result.address, target_first);
}

/* Adds the numbers that follow @checksum. */
#define ADD_NUMBERS(checksum, ...)                                                                                     \
  g_checksum_update (checksum, (const guchar *) (const guint64[]){ __VA_ARGS__ },                                      \
                     sizeof ((const guint64[]){ __VA_ARGS__ }))

static void
add_formula_to_checksum (const GschedFormula *formula, GChecksum *checksum)
{
  ADD_NUMBERS (checksum, formula->instructions.len, formula->value, formula->address, formula->mask);
  GSCHED_EACH (instruction, &formula->instructions)
    {
      ADD_NUMBERS (checksum, instruction->kind | instruction->type << 8 | instruction->opcode << 16,
                   (guint64) instruction->affine << 32 | instruction->argument, (guintptr) instruction->dtype,
                   instruction->number.u);
      g_checksum_update (checksum, (const guchar *) instruction->operands, sizeof instruction->operands);
    }
}

void
gsched_kernel_ir_add_to_checksum (const GschedKernelIr *kernel, GChecksum *checksum)
{
  gssize axes_bytes = (gssize) (kernel->n_axes * sizeof (gint64));

  ADD_NUMBERS (checksum, kernel->template, kernel->opcode, kernel->is_descending, kernel->zeroes_nan, kernel->combined,
               kernel->part_length, kernel->affines.len, kernel->arguments.len);
  g_checksum_update (checksum, (const guchar *) kernel->first_axes, sizeof kernel->first_axes);
  g_checksum_update (checksum, (const guchar *) kernel->lengths, axes_bytes);
  GSCHED_EACH (affine, &kernel->affines)
    {
      ADD_NUMBERS (checksum, affine->offset);
      g_checksum_update (checksum, (const guchar *) affine->strides, axes_bytes);
    }
  GSCHED_EACH (argument, &kernel->arguments)
    ADD_NUMBERS (checksum, (guintptr) argument->dtype, argument->count);

  for (guint i = 0; i < kernel->n_operands; i++)
    add_formula_to_checksum (&kernel->operands[i], checksum);
  add_formula_to_checksum (&kernel->result, checksum);
}

GschedScalar
gsched_scalar_for_dtype (const GschedDtype *dtype)
{
  static const GschedScalar types[][2] = {
    [GSCHED_NUMBER_SIGNED] = { GSCHED_SCALAR_I32, GSCHED_SCALAR_I64 },
    [GSCHED_NUMBER_UNSIGNED] = { GSCHED_SCALAR_U32, GSCHED_SCALAR_U64 },
    [GSCHED_NUMBER_FLOAT] = { GSCHED_SCALAR_F32, GSCHED_SCALAR_F64 },
    [GSCHED_NUMBER_BOOL] = { GSCHED_SCALAR_BOOL },
  };

  return types[dtype->kind][dtype->bits == 64];
}

const char *
gsched_scalar_get_name (GschedScalar type)
{
  static const char *const names[] = { "bool", "index", "i32", "u32", "i64", "u64", "f32", "f64" };

  return names[type];
}
