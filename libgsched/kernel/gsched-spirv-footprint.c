/* Works out a shader's workgroup size and shared memory, for given values of its specialization constants.
 *
 * Both may be formulas over those constants, as in "shared float tile[SIDE * SIDE]". So this evaluates the module's
 * declarations in one pass: each refers only to constants and types before it. Types are taken as having no padding.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

#include "kernel/gsched-spirv-arithmetic.h"

/* Of a vector, in Vulkan. */
#define MAX_COMPONENTS 4

/* What is known about one id, which is a type or a constant. */
typedef struct
{
  guint64 bytes;       /* of a type */
  guint8 bits;         /* of a scalar, or of each component of a vector */
  guint8 n_components; /* 1 for a scalar, and 0 for what is neither that nor a vector */
  guint8 is_signed;
  guint8 is_unknown; /* the constant's value, or the type's size, comes from an operation that is not evaluated */
  guint32 n_parts;
  const guint32 *parts;            /* the ids in a constant array, struct or matrix */
  guint64 numbers[MAX_COMPONENTS]; /* the value of a constant scalar or vector */
  const guint8 *specialized;       /* the value given for a specialization constant, or NULL */
} Definition;

typedef struct
{
  const GschedShader *shader;
  const guint8 *constants;
  Definition *definitions; /* by id */
  guint64 shared_bytes;
  gboolean is_shared_unknown;

  /* A module has three ways to give its workgroup size. The first of these that it uses holds. */
  guint32 size_builtin;         /* the id of a composite constant that is decorated as WorkgroupSize, or 0 */
  const guint32 *size_ids;      /* the ids of three constants, from LocalSizeId */
  const guint32 *size_literals; /* three numbers, from LocalSize */
} Evaluator;

static void
read_execution_mode (Evaluator *evaluator, const GschedSpirvInstruction *instruction)
{
  SpvExecutionMode mode = instruction->operands[1];
  const guint32 *arguments = &instruction->operands[2];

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
  if (decoration != SpvDecorationSpecId || evaluator->constants == NULL)
    return;

  GSCHED_EACH (field, &evaluator->shader->constants.fields)
    if (field->id == arguments[0])
      evaluator->definitions[target].specialized = evaluator->constants + field->offsets.data[0];
}

/* @arguments are a composite and the indices of a part of it. */
static void
extract (const Definition *definitions, const guint32 *arguments, guint32 n_arguments, Definition *result)
{
  const Definition *part = &definitions[arguments[0]];
  guint32 next = 1;

  while (next < n_arguments && arguments[next] < part->n_parts)
    part = &definitions[part->parts[arguments[next++]]];

  /* An index that is left picks a component of a vector, or some zero from an OpConstantNull. */
  if (next == n_arguments)
    *result = *part;
  else if (arguments[next] < part->n_components)
    result->numbers[0] = part->numbers[arguments[next]];
  result->is_unknown = part->is_unknown;
}

/* @arguments are a value, a composite, and the indices of the part that the value replaces. */
static void
insert (const Definition *definitions, const guint32 *arguments, guint32 n_arguments, Definition *result)
{
  const Definition *value = &definitions[arguments[0]];

  *result = definitions[arguments[1]];
  result->is_unknown |= value->is_unknown;
  if (n_arguments == 3 && arguments[2] < result->n_components)
    result->numbers[arguments[2]] = value->numbers[0];
  else
    *result = (Definition){ .is_unknown = TRUE };
}

/* @arguments are two vectors, and for each component of the result an index that counts through both. */
static void
shuffle (const Definition *definitions, const guint32 *arguments, guint32 n_arguments, Definition *result)
{
  const Definition *first = &definitions[arguments[0]];
  const Definition *second = &definitions[arguments[1]];

  result->is_unknown = first->is_unknown || second->is_unknown;
  for (guint32 i = 0; i < MIN (n_arguments - 2, MAX_COMPONENTS); i++)
    {
      guint32 index = arguments[2 + i];

      if (index < first->n_components)
        result->numbers[i] = first->numbers[index];
      else if (index - first->n_components < second->n_components)
        result->numbers[i] = second->numbers[index - first->n_components];
    }
}

static void
compute_components (
    const Definition *definitions, SpvOp operation, const guint32 *arguments, guint32 n_arguments, Definition *result)
{
  result->is_unknown = result->n_components == 0;
  for (guint component = 0; component < result->n_components; component++)
    {
      guint64 numbers[3] = { 0 };
      guint64 number = 0;

      for (guint32 i = 0; i < MIN (n_arguments, G_N_ELEMENTS (numbers)); i++)
        {
          const Definition *argument = &definitions[arguments[i]];

          /* One boolean may select between two vectors. */
          numbers[i] = argument->numbers[argument->n_components > 1 ? component : 0];
          result->is_unknown |= argument->is_unknown;
        }
      if (!gsched_spirv_compute (operation, numbers, definitions[arguments[0]].bits, &number))
        result->is_unknown = TRUE;
      result->numbers[component] = gsched_spirv_truncate (number, result->bits);
    }
}

/* An OpSpecConstantOp has a type, a result, the opcode of its operation, and that operation's arguments. */
static void
evaluate_operation (const Definition *definitions, const GschedSpirvInstruction *instruction, Definition *result)
{
  SpvOp operation = instruction->operands[2];
  const guint32 *arguments = &instruction->operands[3];
  guint32 n_arguments = instruction->n_operands - 3;

  if (operation == SpvOpCompositeExtract)
    extract (definitions, arguments, n_arguments, result);
  else if (operation == SpvOpCompositeInsert)
    insert (definitions, arguments, n_arguments, result);
  else if (operation == SpvOpVectorShuffle)
    shuffle (definitions, arguments, n_arguments, result);
  else if (operation == SpvOpSelect && result->n_components == 0 && !definitions[arguments[0]].is_unknown)
    *result = definitions[arguments[definitions[arguments[0]].numbers[0] != 0 ? 1 : 2]];
  else
    compute_components (definitions, operation, arguments, n_arguments, result);
}

static void
evaluate_composite (const Definition *definitions, const guint32 *parts, guint32 n_parts, Definition *result)
{
  if (result->n_components == 0)
    {
      result->parts = parts;
      result->n_parts = n_parts;
    }
  for (guint32 i = 0; i < MIN (n_parts, result->n_components); i++)
    {
      result->numbers[i] = definitions[parts[i]].numbers[0];
      result->is_unknown |= definitions[parts[i]].is_unknown;
    }
}

/* Each constant's operands start with its type and its result. */
static void
evaluate_constant (Definition *definitions, const GschedSpirvInstruction *instruction)
{
  const guint32 *rest = &instruction->operands[2];
  guint32 n_rest = instruction->n_operands - 2;
  const Definition *type = &definitions[instruction->operands[0]];
  const guint8 *specialized = definitions[instruction->operands[1]].specialized;
  Definition result = { .bits = type->bits, .n_components = type->n_components, .is_signed = type->is_signed };

  switch ((guint) instruction->opcode)
    {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
      result.numbers[0] = 1;
      break;
    case SpvOpConstant:
    case SpvOpSpecConstant:
      result.numbers[0] = rest[0] | (n_rest > 1 ? (guint64) rest[1] << 32 : 0);
      break;
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
      evaluate_composite (definitions, rest, n_rest, &result);
      break;
    case SpvOpSpecConstantOp:
      evaluate_operation (definitions, instruction, &result);
      break;
    default: /* false, null or undefined */
      break;
    }

  if (specialized != NULL)
    memcpy (&result.numbers[0], specialized, sizeof result.numbers[0]);
  result.numbers[0] = gsched_spirv_truncate (result.numbers[0], result.bits);
  definitions[instruction->operands[1]] = result;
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
  Definition type = { 0 };

  switch ((guint) instruction->opcode)
    {
    case SpvOpTypeBool: /* result */
      type = (Definition){ .bytes = sizeof (guint32), .bits = 1, .n_components = 1 };
      break;
    case SpvOpTypeInt: /* result, bits, and for an integer whether it is signed */
    case SpvOpTypeFloat:
      type = (Definition){ .bytes = operands[1] / 8, .bits = operands[1], .n_components = 1 };
      type.is_signed = instruction->opcode == SpvOpTypeInt && operands[2] != 0;
      break;
    case SpvOpTypeVector: /* result, component type, count */
      type = definitions[operands[1]];
      type.bytes *= operands[2];
      type.n_components = MIN (operands[2], MAX_COMPONENTS);
      break;
    case SpvOpTypeMatrix: /* result, column type, count */
      type.bytes = definitions[operands[1]].bytes * operands[2];
      break;
    case SpvOpTypeArray: /* result, element type, the constant that is its length */
      type.bytes = multiply_saturating (definitions[operands[1]].bytes, definitions[operands[2]].numbers[0]);
      type.is_unknown = definitions[operands[1]].is_unknown || definitions[operands[2]].is_unknown;
      break;
    case SpvOpTypePointer: /* result, storage class, type; it is a variable's type, so it counts as what it points to */
      type.bytes = definitions[operands[2]].bytes;
      type.is_unknown = definitions[operands[2]].is_unknown;
      break;
    case SpvOpTypeStruct: /* result, member types */
      for (guint32 i = 1; i < instruction->n_operands; i++)
        {
          type.bytes = gsched_add_saturating (type.bytes, definitions[operands[i]].bytes);
          type.is_unknown |= definitions[operands[i]].is_unknown;
        }
      break;
    default:
      return;
    }
  definitions[operands[0]] = type;
}

static void
evaluate_declaration (Evaluator *evaluator, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  Definition *definitions = evaluator->definitions;

  switch ((guint) instruction->opcode)
    {
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      read_execution_mode (evaluator, instruction);
      break;
    case SpvOpDecorate:
      read_decoration (evaluator, instruction);
      break;
    case SpvOpUndef:
    case SpvOpConstantNull:
    case SpvOpConstantTrue:
    case SpvOpConstantFalse:
    case SpvOpConstant:
    case SpvOpConstantComposite:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
    case SpvOpSpecConstant:
    case SpvOpSpecConstantComposite:
    case SpvOpSpecConstantOp:
      evaluate_constant (definitions, instruction);
      break;
    case SpvOpVariable: /* type, result, storage class */
      if (operands[2] != SpvStorageClassWorkgroup)
        break;
      evaluator->shared_bytes = gsched_add_saturating (evaluator->shared_bytes, definitions[operands[0]].bytes);
      evaluator->is_shared_unknown |= definitions[operands[0]].is_unknown;
      break;
    default:
      evaluate_type (definitions, instruction);
    }
}

guint32 *
gsched_shader_evaluate_constants (const GschedShader *shader, const guint8 *constants)
{
  guint32 bound = gsched_spirv_get_id_bound (shader->code);
  g_autofree Definition *definitions = g_new0 (Definition, bound);
  Evaluator evaluator = { .shader = shader, .constants = constants, .definitions = definitions };
  guint32 *values = g_new (guint32, bound);

  GSCHED_EACH_INSTRUCTION (instruction, shader->code)
    {
      if (instruction.opcode == SpvOpFunction)
        break;
      evaluate_declaration (&evaluator, &instruction);
    }
  for (guint32 id = 0; id < bound; id++)
    values[id] = definitions[id].is_unknown ? 0 : MIN (definitions[id].numbers[0], G_MAXUINT32);
  return values;
}

/* The validator saw only the default of a length that is a specialization constant. Another value may be invalid. */
static gboolean
check_array_length (const Definition *length, GError **error)
{
  /* An unsigned length of 2³¹ or more is a difference that fell below zero, so it is shown as one. */
  gboolean has_sign = length->is_signed || length->bits >= 32;
  gint64 count = has_sign ? gsched_spirv_to_signed (length->numbers[0], length->bits) : (gint64) length->numbers[0];

  if (!length->is_unknown && (count <= 0 || count > G_MAXINT32))
    return gsched_fail (error, INVALID, "The specialization constants give an array %" PRId64 " elements", count);
  return TRUE;
}

static gboolean
find_workgroup_size (const Evaluator *evaluator, guint64 size[3], GError **error)
{
  const Definition *builtin = &evaluator->definitions[evaluator->size_builtin];

  for (guint axis = 0; axis < 3; axis++)
    {
      gboolean is_unknown = FALSE;

      size[axis] = 0;
      if (builtin->n_components == 3)
        {
          size[axis] = builtin->numbers[axis];
          is_unknown = builtin->is_unknown;
        }
      else if (evaluator->size_ids != NULL)
        {
          size[axis] = evaluator->definitions[evaluator->size_ids[axis]].numbers[0];
          is_unknown = evaluator->definitions[evaluator->size_ids[axis]].is_unknown;
        }
      else if (evaluator->size_literals != NULL)
        size[axis] = evaluator->size_literals[axis];

      if (is_unknown)
        return gsched_fail (error, UNSUPPORTED, "The workgroup size must come from constants by integer operations");
      if (size[axis] == 0)
        return gsched_fail (error, INVALID, "The workgroup size in %c is 0, and must be at least 1", "xyz"[axis]);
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

  if (evaluator.is_shared_unknown)
    return gsched_fail (error, UNSUPPORTED, "A shared array's length must come from constants by integer operations");
  footprint->shared_bytes = evaluator.shared_bytes;
  return find_workgroup_size (&evaluator, footprint->workgroup, error);
}
