/* Works out the workgroup size and the shared memory of a module for given specialization constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv.h"

typedef struct
{
  guint64 number;       /* a constant's value, or a type's size in bytes */
  const guint32 *parts; /* the ids in a composite constant */
  guint32 n_parts;
  const guint8 *given; /* the value of a specialization constant */
  gboolean unknown;    /* it comes from an operation that is not evaluated here */
} Id;

typedef struct
{
  const GschedShader *shader;
  const guint8 *constants;
  Id *ids;
  guint32 entry_point;
  guint32 size_builtin;
  const guint32 *size_literals;
  const guint32 *size_ids;
  guint64 shared_bytes;
} Evaluator;

static void
decorate (Evaluator *evaluator, const guint32 *operands)
{
  if (operands[1] == SpvDecorationBuiltIn && operands[2] == SpvBuiltInWorkgroupSize)
    evaluator->size_builtin = operands[0];
  if (operands[1] != SpvDecorationSpecId)
    return;

  GSCHED_EACH (field, &evaluator->shader->constants.fields)
    if (field->id == operands[2])
      evaluator->ids[operands[0]].given = evaluator->constants + field->offsets.data[0];
}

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

static void
evaluate_operation (Id *ids, const GschedSpirvWalk *walk)
{
  const guint32 *operands = walk->operands;
  Id *result = &ids[operands[1]];

  if (operands[2] == SpvOpCompositeExtract && walk->n_operands == 5 && operands[4] < ids[operands[3]].n_parts)
    *result = ids[ids[operands[3]].parts[operands[4]]];
  else if (operands[2] == SpvOpCompositeExtract || walk->n_operands != 5)
    result->unknown = TRUE;
  else
    result->unknown = ids[operands[3]].unknown || ids[operands[4]].unknown ||
                      !compute (operands[2], ids[operands[3]].number, ids[operands[4]].number, &result->number);
}

static guint64
array_size (guint64 element, guint64 count)
{
  guint64 size;

  return g_uint64_checked_mul (&size, element, count) ? size : G_MAXUINT64;
}

static void
evaluate_type (Id *ids, const GschedSpirvWalk *walk)
{
  const guint32 *operands = walk->operands;

  switch ((guint) walk->opcode)
    {
    case SpvOpTypeBool:
      ids[operands[0]].number = 4;
      break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
      ids[operands[0]].number = operands[1] / 8;
      break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
      ids[operands[0]].number = array_size (ids[operands[1]].number, operands[2]);
      break;
    case SpvOpTypeArray:
      ids[operands[0]].number = array_size (ids[operands[1]].number, ids[operands[2]].number);
      break;
    case SpvOpTypePointer:
      ids[operands[0]].number = ids[operands[2]].number;
      break;
    case SpvOpTypeStruct:
      for (guint32 i = 1; i < walk->n_operands; i++)
        ids[operands[0]].number = gsched_add_saturating (ids[operands[0]].number, ids[operands[i]].number);
      break;
    default:
      break;
    }
}

static void
evaluate (Evaluator *evaluator, const GschedSpirvWalk *walk)
{
  const guint32 *operands = walk->operands;
  Id *ids = evaluator->ids;

  switch ((guint) walk->opcode)
    {
    case SpvOpEntryPoint:
      if (operands[0] == SpvExecutionModelGLCompute &&
          g_str_equal ((const char *) &operands[2], evaluator->shader->entry_point))
        evaluator->entry_point = operands[1];
      break;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      if (operands[0] == evaluator->entry_point && operands[1] == SpvExecutionModeLocalSize)
        evaluator->size_literals = &operands[2];
      if (operands[0] == evaluator->entry_point && operands[1] == SpvExecutionModeLocalSizeId)
        evaluator->size_ids = &operands[2];
      break;
    case SpvOpDecorate:
      decorate (evaluator, operands);
      break;
    case SpvOpConstant:
    case SpvOpSpecConstant:
      ids[operands[1]].number = operands[2];
      if (ids[operands[1]].given != NULL)
        memcpy (&ids[operands[1]].number, ids[operands[1]].given, 4);
      break;
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
      ids[operands[1]].parts = &operands[2];
      ids[operands[1]].n_parts = walk->n_operands - 2;
      break;
    case SpvOpSpecConstantOp:
      evaluate_operation (ids, walk);
      break;
    case SpvOpVariable:
      if (operands[2] == SpvStorageClassWorkgroup)
        evaluator->shared_bytes = gsched_add_saturating (evaluator->shared_bytes, ids[operands[0]].number);
      break;
    default:
      evaluate_type (ids, walk);
    }
}

/* An array whose length is a specialization constant is valid only while that is positive. */
static gboolean
check_array_length (const Id *ids, const GschedSpirvWalk *walk, GError **error)
{
  const Id *length = walk->opcode == SpvOpTypeArray ? &ids[walk->operands[2]] : NULL;

  if (length != NULL && !length->unknown && (length->number == 0 || length->number > G_MAXINT32))
    return gsched_fail (error, INVALID, "The specialization constants give an array %d elements",
                        (gint32) length->number);
  return TRUE;
}

gboolean
gsched_shader_measure (const GschedShader *shader, const guint8 *constants, GschedFootprint *footprint, GError **error)
{
  GschedSpirvWalk walk = gsched_spirv_walk (shader->code);
  g_autofree Id *ids = g_new0 (Id, walk.id_bound);
  Evaluator evaluator = { .shader = shader, .constants = constants, .ids = ids };

  while (gsched_spirv_next (&walk) && walk.opcode != SpvOpFunction)
    {
      if (!check_array_length (ids, &walk, error))
        return FALSE;
      evaluate (&evaluator, &walk);
    }
  if (ids[evaluator.size_builtin].n_parts == 3)
    evaluator.size_ids = ids[evaluator.size_builtin].parts;

  footprint->shared_bytes = evaluator.shared_bytes;
  for (guint axis = 0; axis < 3; axis++)
    {
      if (evaluator.size_ids != NULL && ids[evaluator.size_ids[axis]].unknown)
        return gsched_fail (error, UNSUPPORTED, "The workgroup size must come from constants by + − × ÷ and shifts");
      if (evaluator.size_ids != NULL)
        footprint->workgroup[axis] = ids[evaluator.size_ids[axis]].number;
      else
        footprint->workgroup[axis] = evaluator.size_literals != NULL ? evaluator.size_literals[axis] : 0;
      if (footprint->workgroup[axis] == 0)
        return gsched_fail (error, INVALID, "The workgroup size in %c is 0, and must be at least 1", "xyz"[axis]);
    }
  return TRUE;
}
