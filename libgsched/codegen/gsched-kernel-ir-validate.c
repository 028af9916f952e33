/* Checks a kernel against what gsched-kernel-ir.h says of it, and that no affine address leaves its argument.
 *
 * Each check returns NULL, or else what is wrong.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-ir.h"
#include "ir/gsched-index-range.h"

/* Instructions */

static const GschedInstruction *
get_operand (const GschedFormula *formula, const GschedInstruction *instruction, guint i)
{
  return &formula->instructions.data[instruction->operands[i]];
}

static guint
count_operands (const GschedInstruction *instruction)
{
  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMPUTE:
      return gsched_opcode_get_info (instruction->opcode)->n_operands;
    case GSCHED_INSTRUCTION_LITERAL:
    case GSCHED_INSTRUCTION_AFFINE:
    case GSCHED_INSTRUCTION_COMBINED:
      return 0;
    case GSCHED_INSTRUCTION_LOAD:
      return instruction->operands[1] == GSCHED_NONE ? 1 : 2;
    default:
      return 1;
    }
}

static gboolean
takes_type (GschedOpcode opcode, GschedScalar type)
{
  static const GschedKinds kinds[] = {
    [GSCHED_SCALAR_BOOL] = GSCHED_KINDS_BOOL,    [GSCHED_SCALAR_I32] = GSCHED_KINDS_SIGNED,
    [GSCHED_SCALAR_U32] = GSCHED_KINDS_UNSIGNED, [GSCHED_SCALAR_I64] = GSCHED_KINDS_SIGNED,
    [GSCHED_SCALAR_U64] = GSCHED_KINDS_UNSIGNED, [GSCHED_SCALAR_F32] = GSCHED_KINDS_FLOATS,
    [GSCHED_SCALAR_F64] = GSCHED_KINDS_FLOATS,
  };

  if (type == GSCHED_SCALAR_INDEX)
    return opcode == GSCHED_OPCODE_ADD || opcode == GSCHED_OPCODE_SUB || opcode == GSCHED_OPCODE_MUL;
  return opcode != GSCHED_OPCODE_BITCAST && (gsched_opcode_get_info (opcode)->kinds & kinds[type]) != 0;
}

static gboolean
is_well_typed_compute (const GschedFormula *formula, const GschedInstruction *instruction)
{
  const GschedOpcodeInfo *info = gsched_opcode_get_info (instruction->opcode);
  GschedScalar type = get_operand (formula, instruction, info->n_operands - 1)->type;

  if (instruction->opcode == GSCHED_OPCODE_CAST)
    return TRUE;

  for (guint i = 0; i < info->n_operands; i++)
    {
      gboolean is_condition = instruction->opcode == GSCHED_OPCODE_WHERE && i == 0;

      if (get_operand (formula, instruction, i)->type != (is_condition ? GSCHED_SCALAR_BOOL : type))
        return FALSE;
    }
  if (info->flags & GSCHED_OPCODE_COMPARES)
    return takes_type (instruction->opcode, type) && instruction->type == GSCHED_SCALAR_BOOL;
  return takes_type (instruction->opcode, type) && instruction->type == type;
}

/* For NARROW, TO_BITS and FROM_BITS. */
static gboolean
is_well_typed_reformat (const GschedInstruction *instruction, GschedScalar operand)
{
  GschedScalar number, bits;

  if (instruction->dtype == NULL)
    return FALSE;

  number = gsched_scalar_for_dtype (instruction->dtype);
  bits = instruction->dtype->bits == 64 ? GSCHED_SCALAR_U64 : GSCHED_SCALAR_U32;
  if (instruction->kind == GSCHED_INSTRUCTION_NARROW)
    return instruction->dtype->bits < 32 && operand == number && instruction->type == number;
  if (instruction->kind == GSCHED_INSTRUCTION_TO_BITS)
    return operand == number && instruction->type == bits;
  return operand == bits && instruction->type == number;
}

static gboolean
is_well_typed (const GschedKernelIr *kernel, const GschedFormula *formula, const GschedInstruction *instruction)
{
  gboolean takes_index =
      count_operands (instruction) > 0 && get_operand (formula, instruction, 0)->type == GSCHED_SCALAR_INDEX;
  gboolean is_sort = kernel->template == GSCHED_TEMPLATE_SORT;

  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMPUTE:
      return is_well_typed_compute (formula, instruction);
    case GSCHED_INSTRUCTION_LITERAL:
      return gsched_scalar_is_float (instruction->type) == (instruction->number.kind == GSCHED_NUMBER_FLOAT);
    case GSCHED_INSTRUCTION_AFFINE:
      return instruction->type == GSCHED_SCALAR_INDEX;
    case GSCHED_INSTRUCTION_QUOTIENT:
      return takes_index && instruction->type == GSCHED_SCALAR_INDEX && instruction->number.i > 1;
    case GSCHED_INSTRUCTION_INSIDE:
      return takes_index && instruction->type == GSCHED_SCALAR_BOOL;
    case GSCHED_INSTRUCTION_LOAD:
      if (instruction->operands[1] != GSCHED_NONE && get_operand (formula, instruction, 1)->type != GSCHED_SCALAR_BOOL)
        return FALSE;
      return takes_index &&
             instruction->type == gsched_scalar_for_dtype (kernel->arguments.data[instruction->argument].dtype);
    case GSCHED_INSTRUCTION_COMBINED:
      return instruction->type == (is_sort ? GSCHED_SCALAR_I32 : kernel->combined);
    case GSCHED_INSTRUCTION_TOTAL:
      return instruction->type == GSCHED_SCALAR_F32 && get_operand (formula, instruction, 0)->type == GSCHED_SCALAR_F32;
    default:
      return is_well_typed_reformat (instruction, get_operand (formula, instruction, 0)->type);
    }
}

/* An address that is not affine is taken on trust. */
static gboolean
may_stay_inside (const GschedKernelIr *kernel, const GschedInstruction *address, guint32 argument)
{
  const GschedAffine *affine;
  GschedIndexRange range;

  if (address->kind != GSCHED_INSTRUCTION_AFFINE)
    return TRUE;

  affine = &kernel->affines.data[address->affine];
  range = gsched_index_range_at (affine->offset);
  for (guint axis = 0; axis < kernel->n_axes; axis++)
    if (!gsched_index_range_add_axis (&range, kernel->lengths[axis], affine->strides[axis]))
      return FALSE;
  return gsched_index_range_is_within (range, kernel->arguments.data[argument].count);
}

#define ROLE(name) (1U << GSCHED_AXIS_##name)

/* The roles, as bits, along which a formula is not computed. */
static guint
find_missing_roles (const GschedKernelIr *kernel, const GschedFormula *formula)
{
  static const guint of_operands[GSCHED_MAX_TEMPLATE_OPERANDS] = {
    [GSCHED_OPERAND_LOGITS] = ROLE (COLUMN) | ROLE (FEATURE),
    [GSCHED_OPERAND_VALUES] = ROLE (ROW) | ROLE (FEATURE),
    [GSCHED_OPERAND_QUERIES] = ROLE (COLUMN) | ROLE (INNER),
    [GSCHED_OPERAND_KEYS] = ROLE (ROW) | ROLE (COLUMN),
  };
  gboolean multiplies = kernel->template == GSCHED_TEMPLATE_PRODUCT || kernel->template == GSCHED_TEMPLATE_ATTENTION;

  if (formula == &kernel->result && (multiplies || kernel->template == GSCHED_TEMPLATE_REDUCE))
    return ROLE (INNER) | ROLE (FEATURE);
  if (kernel->part_length != 0)
    return formula == &kernel->operands[kernel->n_operands - 1] ? ROLE (INNER) : ROLE (FEATURE);
  return multiplies ? of_operands[formula - kernel->operands] : 0;
}

static const char *
check_affine (const GschedKernelIr *kernel, const GschedFormula *formula, guint32 affine)
{
  guint missing = find_missing_roles (kernel, formula);

  if (affine >= kernel->affines.len)
    return "There is no such affine";

  for (guint role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    for (guint axis = kernel->first_axes[role]; (missing & 1U << role) && axis < kernel->first_axes[role + 1]; axis++)
      if (kernel->affines.data[affine].strides[axis] != 0)
        return "It moves along an axis that its formula lacks";
  return NULL;
}

static gboolean
has_combined (const GschedKernelIr *kernel, const GschedFormula *formula)
{
  if (kernel->template == GSCHED_TEMPLATE_ATTENTION && formula == &kernel->operands[GSCHED_OPERAND_LOGITS])
    return TRUE;
  return formula == &kernel->result && kernel->n_operands > 0;
}

static const char *
check_instruction (const GschedKernelIr *kernel, const GschedFormula *formula, guint32 index)
{
  const GschedInstruction *instruction = &formula->instructions.data[index];
  gboolean is_load = instruction->kind == GSCHED_INSTRUCTION_LOAD;

  if (instruction->kind > GSCHED_INSTRUCTION_TOTAL || instruction->type > GSCHED_SCALAR_F64 ||
      instruction->opcode >= GSCHED_N_OPCODES)
    return "Its kind, type or opcode is unknown";
  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
    {
      gboolean is_taken = i < count_operands (instruction);

      if ((is_taken && instruction->operands[i] >= index) || (!is_taken && instruction->operands[i] != GSCHED_NONE))
        return "Its operands are not the right number of earlier instructions";
    }
  if (is_load && instruction->argument >= kernel->arguments.len - 1)
    return "It reads no argument before the last";
  if (instruction->kind == GSCHED_INSTRUCTION_COMBINED && !has_combined (kernel, formula))
    return "Nothing has been combined there";
  if (instruction->kind == GSCHED_INSTRUCTION_TOTAL && kernel->template != GSCHED_TEMPLATE_ROWS)
    return "Its template has no totals";
  if (!is_well_typed (kernel, formula, instruction))
    return "It or an operand has the wrong type";

  if (is_load && count_operands (instruction) == 1 &&
      !may_stay_inside (kernel, get_operand (formula, instruction, 0), instruction->argument))
    return "It reads outside its argument";
  if (instruction->kind == GSCHED_INSTRUCTION_AFFINE)
    return check_affine (kernel, formula, instruction->affine);
  return NULL;
}

/* Formulas */

static gboolean
has_type (const GschedFormula *formula, guint32 instruction, GschedScalar type)
{
  return instruction < formula->instructions.len && formula->instructions.data[instruction].type == type;
}

static gboolean
has_operand_type (const GschedKernelIr *kernel, const GschedFormula *operand)
{
  gboolean is_first = operand == &kernel->operands[0];
  gboolean may_be_wider =
      kernel->template == GSCHED_TEMPLATE_SCAN && !is_first && kernel->combined == GSCHED_SCALAR_F32;

  if (kernel->template == GSCHED_TEMPLATE_DISTRIBUTE && !is_first)
    return has_type (operand, operand->value, GSCHED_SCALAR_I32);
  if (may_be_wider && has_type (operand, operand->value, GSCHED_SCALAR_F64))
    return TRUE;
  return has_type (operand, operand->value, kernel->combined);
}

static const char *
check_ends (const GschedKernelIr *kernel, const GschedFormula *formula)
{
  guint32 last = kernel->arguments.len - 1;
  gboolean is_masked = formula->mask != GSCHED_NONE;

  if (formula != &kernel->result)
    return has_operand_type (kernel, formula) ? NULL : "Its value has not the type that is combined";

  if (!has_type (formula, formula->value, gsched_scalar_for_dtype (kernel->arguments.data[last].dtype)))
    return "Its value has not the type of the last argument";
  if (!has_type (formula, formula->address, GSCHED_SCALAR_INDEX))
    return "Its address is no index";
  if (!is_masked && !may_stay_inside (kernel, &formula->instructions.data[formula->address], last))
    return "It writes outside its argument";
  if (is_masked &&
      (kernel->template != GSCHED_TEMPLATE_SCATTER || !has_type (formula, formula->mask, GSCHED_SCALAR_BOOL)))
    return "Its mask is no bool of a scatter";
  return NULL;
}

static const char *
check_all_needed (const GschedFormula *formula)
{
  g_autofree guint8 *is_needed = g_malloc0 (formula->instructions.len);

  for (guint32 index = formula->instructions.len; index-- > 0;)
    {
      const GschedInstruction *instruction = &formula->instructions.data[index];

      if (!is_needed[index] && index != formula->value && index != formula->address && index != formula->mask)
        return "It has an instruction that nothing needs";
      for (guint i = 0; i < count_operands (instruction); i++)
        is_needed[instruction->operands[i]] = TRUE;
    }
  return NULL;
}

static gboolean
validate_formula (const GschedKernelIr *kernel, const GschedFormula *formula, const char *name, GError **error)
{
  const char *fault;

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      fault = check_instruction (kernel, formula, index);
      if (fault != NULL)
        return gsched_fail (error, VALIDATION, "The kernel IR is wrong at %%%u of its %s: %s", index, name, fault);
    }

  fault = check_ends (kernel, formula);
  if (fault == NULL)
    fault = check_all_needed (formula);
  if (fault != NULL)
    return gsched_fail (error, VALIDATION, "The kernel IR is wrong in its %s: %s", name, fault);
  return TRUE;
}

/* The kernel */

static const char *
check_axes (const GschedKernelIr *kernel)
{
  const guint *firsts = kernel->first_axes;
  gboolean has_rows = kernel->template == GSCHED_TEMPLATE_ROWS;

  if (kernel->n_axes > GSCHED_MAX_KERNEL_AXES || firsts[0] != 0 || firsts[GSCHED_N_AXIS_ROLES] != kernel->n_axes)
    return "Its roles do not cover its axes";
  for (guint role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    if (firsts[role] > firsts[role + 1])
      return "Its roles are out of order";
  for (guint axis = 0; axis < kernel->n_axes; axis++)
    if (kernel->lengths[axis] < 2)
      return "It has an axis shorter than 2";

  if (kernel->template != GSCHED_TEMPLATE_ATTENTION && kernel->part_length == 0 &&
      firsts[GSCHED_AXIS_FEATURE] != kernel->n_axes)
    return "It has features, but is no attention and has no parts";
  if (kernel->n_operands < 2 && firsts[GSCHED_AXIS_ROW] != firsts[GSCHED_AXIS_INNER])
    return "It has rows or columns, and is no product";
  if (kernel->n_operands == 0 && !has_rows && firsts[GSCHED_AXIS_INNER] != kernel->n_axes)
    return "It has inner axes, and combines nothing";
  if (has_rows && gsched_kernel_ir_count (kernel, GSCHED_AXIS_INNER) > GSCHED_MAX_ROW_LENGTH)
    return "Its rows are too long";
  for (guint role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    if (gsched_kernel_ir_count (kernel, role) > kernel->max_index)
      return "A role has more indices than its largest index";
  return NULL;
}

static const char *
check_head (const GschedKernelIr *kernel)
{
  static const guint n_operands[] = {
    [GSCHED_TEMPLATE_REDUCE] = 1,
    [GSCHED_TEMPLATE_PRODUCT] = 2,
    [GSCHED_TEMPLATE_SCAN] = 1,
    [GSCHED_TEMPLATE_SORT] = 1,
    [GSCHED_TEMPLATE_HISTOGRAM] = 1,
    [GSCHED_TEMPLATE_DISTRIBUTE] = 3,
    [GSCHED_TEMPLATE_ATTENTION] = GSCHED_MAX_TEMPLATE_OPERANDS,
  };
  gboolean has_carries = kernel->template == GSCHED_TEMPLATE_SCAN && kernel->part_length != 0;

  if (kernel->template >= G_N_ELEMENTS (n_operands) || kernel->n_operands != n_operands[kernel->template] + has_carries)
    return "It has not the operands of its template";
  if (kernel->arguments.len == 0)
    return "It has no argument for its result";
  GSCHED_EACH (argument, &kernel->arguments)
    if (argument->dtype->bits < 8 || argument->count < 1 || argument->count > kernel->max_index)
      return "An argument is packed, empty, or longer than its largest index";
  return check_axes (kernel);
}

gboolean
gsched_kernel_ir_validate (const GschedKernelIr *kernel, GError **error)
{
  static const char *const names[GSCHED_MAX_TEMPLATE_OPERANDS] = { "first operand", "second operand", "queries",
                                                                   "keys" };
  const char *fault = check_head (kernel);

  if (fault != NULL)
    return gsched_fail (error, VALIDATION, "The kernel IR is wrong: %s", fault);

  for (guint i = 0; i < MIN (kernel->n_operands, G_N_ELEMENTS (names)); i++)
    if (!validate_formula (kernel, &kernel->operands[i], names[i], error))
      return FALSE;
  return validate_formula (kernel, &kernel->result, "result", error);
}
