/* Works out a shader's workgroup size and shared memory, for given values of its specialization constants.
 *
 * Both may be formulas over those constants, as in "shared float tile[SIDE * SIDE]". So this evaluates the module's
 * declarations in one pass: each refers only to constants and types before it. Constants are taken as unsigned 32-bit
 * integers, and types as having no padding.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

#include "kernel/gsched-spirv.h"

/* What is known about one id. */
typedef struct
{
  guint64 number;       /* a constant's value, or a type's size in bytes */
  gboolean is_unknown;  /* the constant comes from an operation that is not evaluated here */
  const guint32 *parts; /* the ids in a composite constant */
  guint32 n_parts;
  const guint8 *specialized; /* the value given for a specialization constant, or NULL */
} Definition;

typedef struct
{
  const GschedShader *shader;
  const guint8 *constants;
  Definition *definitions; /* by id */
  guint32 entry_point;     /* the id of its function */
  guint64 shared_bytes;

  /* A module has three ways to give its workgroup size. The first of these that it uses holds. */
  guint32 size_builtin;         /* the id of a composite constant that is decorated as WorkgroupSize, or 0 */
  const guint32 *size_ids;      /* the ids of three constants, from LocalSizeId */
  const guint32 *size_literals; /* three numbers, from LocalSize */
} Evaluator;

static void
read_execution_mode (Evaluator *evaluator, const GschedSpirvInstruction *instruction)
{
  guint32 entry_point = instruction->operands[0];
  SpvExecutionMode mode = instruction->operands[1];
  const guint32 *arguments = &instruction->operands[2];

  if (entry_point != evaluator->entry_point)
    return;
  if (mode == SpvExecutionModeLocalSize)
    evaluator->size_literals = arguments;
  else if (mode == SpvExecutionModeLocalSizeId)
    evaluator->size_ids = arguments;
}

static void
read_decoration (Evaluator *evaluator, const GschedSpirvInstruction *instruction)
{
  guint32 target = instruction->operands[0];
  SpvDecoration decoration = instruction->operands[1];
  const guint32 *arguments = &instruction->operands[2];

  if (decoration == SpvDecorationBuiltIn && arguments[0] == SpvBuiltInWorkgroupSize)
    evaluator->size_builtin = target;
  if (decoration != SpvDecorationSpecId)
    return;

  GSCHED_EACH (field, &evaluator->shader->constants.fields)
    if (field->id == arguments[0])
      evaluator->definitions[target].specialized = evaluator->constants + field->offsets.data[0];
}

/* Returns FALSE for an operation that is not evaluated here. */
static gboolean
compute (SpvOp opcode, guint32 a, guint32 b, guint64 *result)
{
  switch ((guint) opcode)
    {
    case SpvOpIAdd:
      *result = a + b;
      return TRUE;
    case SpvOpISub:
      *result = a - b;
      return TRUE;
    case SpvOpIMul:
      *result = (guint32) ((guint64) a * b);
      return TRUE;
    case SpvOpUDiv:
    case SpvOpSDiv:
      *result = b != 0 ? a / b : 0;
      return TRUE;
    case SpvOpShiftLeftLogical:
      *result = a << (b & 31);
      return TRUE;
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic:
      *result = a >> (b & 31);
      return TRUE;
    default:
      return FALSE;
    }
}

/* An OpSpecConstantOp has a type, a result, the opcode of its operation, and that operation's arguments. */
static void
evaluate_operation (Definition *definitions, const GschedSpirvInstruction *instruction)
{
  Definition *result = &definitions[instruction->operands[1]];
  SpvOp operation = instruction->operands[2];
  const guint32 *arguments = &instruction->operands[3];
  guint32 n_arguments = instruction->n_operands - 3;

  result->is_unknown = TRUE;
  if (n_arguments != 2)
    return;

  if (operation == SpvOpCompositeExtract)
    {
      const Definition *composite = &definitions[arguments[0]];
      guint32 index = arguments[1];

      if (index < composite->n_parts)
        *result = definitions[composite->parts[index]];
    }
  else
    {
      const Definition *a = &definitions[arguments[0]];
      const Definition *b = &definitions[arguments[1]];

      if (!a->is_unknown && !b->is_unknown)
        result->is_unknown = !compute (operation, a->number, b->number, &result->number);
    }
}

static guint64
multiply_saturating (guint64 a, guint64 b)
{
  guint64 product;

  if (!g_uint64_checked_mul (&product, a, b))
    return G_MAXUINT64;
  return product;
}

/* Records the size of the type that @instruction declares, if it declares one that shared memory can have. The comment
 * beside an opcode lists its operands. */
static void
evaluate_type (Definition *definitions, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  guint64 bytes = 0;

  switch ((guint) instruction->opcode)
    {
    case SpvOpTypeBool: /* result */
      bytes = sizeof (guint32);
      break;
    case SpvOpTypeInt: /* result, bits */
    case SpvOpTypeFloat:
      bytes = operands[1] / 8;
      break;
    case SpvOpTypeVector: /* result, element type, count */
    case SpvOpTypeMatrix:
      bytes = multiply_saturating (definitions[operands[1]].number, operands[2]);
      break;
    case SpvOpTypeArray: /* result, element type, the constant that is its length */
      bytes = multiply_saturating (definitions[operands[1]].number, definitions[operands[2]].number);
      break;
    case SpvOpTypePointer: /* result, storage class, type; it is a variable's type, so it counts as what it points to */
      bytes = definitions[operands[2]].number;
      break;
    case SpvOpTypeStruct: /* result, member types */
      for (guint32 i = 1; i < instruction->n_operands; i++)
        bytes = gsched_add_saturating (bytes, definitions[operands[i]].number);
      break;
    default:
      return;
    }
  definitions[operands[0]].number = bytes;
}

static void
evaluate_scalar (Definition *constant, guint32 literal)
{
  guint32 value = literal;

  if (constant->specialized != NULL)
    memcpy (&value, constant->specialized, sizeof value);
  constant->number = value;
}

static void
evaluate_declaration (Evaluator *evaluator, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  Definition *definitions = evaluator->definitions;

  switch ((guint) instruction->opcode)
    {
    case SpvOpEntryPoint: /* execution model, function, name */
      if (operands[0] == SpvExecutionModelGLCompute &&
          g_str_equal (gsched_spirv_get_string (instruction, 2), evaluator->shader->entry_point))
        evaluator->entry_point = operands[1];
      break;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      read_execution_mode (evaluator, instruction);
      break;
    case SpvOpDecorate:
      read_decoration (evaluator, instruction);
      break;
    case SpvOpConstant: /* type, result, value */
    case SpvOpSpecConstant:
      evaluate_scalar (&definitions[operands[1]], operands[2]);
      break;
    case SpvOpConstantComposite: /* type, result, parts */
    case SpvOpSpecConstantComposite:
      definitions[operands[1]].parts = &operands[2];
      definitions[operands[1]].n_parts = instruction->n_operands - 2;
      break;
    case SpvOpSpecConstantOp:
      evaluate_operation (definitions, instruction);
      break;
    case SpvOpVariable: /* type, result, storage class */
      if (operands[2] == SpvStorageClassWorkgroup)
        evaluator->shared_bytes = gsched_add_saturating (evaluator->shared_bytes, definitions[operands[0]].number);
      break;
    default:
      evaluate_type (definitions, instruction);
    }
}

/* The validator saw only the default of a length that is a specialization constant. Another value may be invalid. */
static gboolean
check_array_length (const Definition *length, GError **error)
{
  gboolean is_positive = length->number > 0 && length->number <= G_MAXINT32;

  if (!length->is_unknown && !is_positive)
    return gsched_fail (error, INVALID, "The specialization constants give an array %d elements",
                        (gint32) length->number);
  return TRUE;
}

static gboolean
find_workgroup_size (const Evaluator *evaluator, guint64 size[3], GError **error)
{
  const Definition *builtin = &evaluator->definitions[evaluator->size_builtin];
  const guint32 *ids = builtin->n_parts == 3 ? builtin->parts : evaluator->size_ids;

  for (guint axis = 0; axis < 3; axis++)
    {
      Definition side = { 0 };

      if (ids != NULL)
        side = evaluator->definitions[ids[axis]];
      else if (evaluator->size_literals != NULL)
        side.number = evaluator->size_literals[axis];

      if (side.is_unknown)
        return gsched_fail (error, UNSUPPORTED, "The workgroup size must come from constants by + − × ÷ and shifts");
      if (side.number == 0)
        return gsched_fail (error, INVALID, "The workgroup size in %c is 0, and must be at least 1", "xyz"[axis]);
      size[axis] = side.number;
    }
  return TRUE;
}

gboolean
gsched_shader_find_footprint (const GschedShader *shader,
                              const guint8 *constants,
                              GschedFootprint *footprint,
                              GError **error)
{
  g_autofree Definition *definitions = g_new0 (Definition, gsched_spirv_get_id_bound (shader->code));
  Evaluator evaluator = { .shader = shader, .constants = constants, .definitions = definitions };

  GSCHED_EACH_INSTRUCTION (instruction, shader->code)
    {
      if (instruction.opcode == SpvOpFunction)
        break;
      if (instruction.opcode == SpvOpTypeArray && !check_array_length (&definitions[instruction.operands[2]], error))
        return FALSE;
      evaluate_declaration (&evaluator, &instruction);
    }

  footprint->shared_bytes = evaluator.shared_bytes;
  return find_workgroup_size (&evaluator, footprint->workgroup, error);
}
