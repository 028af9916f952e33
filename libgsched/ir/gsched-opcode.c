/* The table of opcodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-opcode.h"

#include <math.h>

const GschedOpcodeInfo *
gsched_opcode_get_info (GschedOpcode opcode)
{
#define DESCRIBE(constant, name, n_operands, kinds, flags) { name, n_operands, GSCHED_KINDS_##kinds, flags },
  static const GschedOpcodeInfo infos[] = { GSCHED_FOR_EACH_OPCODE (DESCRIBE) };
#undef DESCRIBE

  gsched_assert (opcode < GSCHED_N_OPCODES);

  return &infos[opcode];
}

static GschedNumber
get_lowest (const GschedDtype *dtype)
{
  if (dtype->kind == GSCHED_NUMBER_FLOAT)
    return gsched_number_from_double (-INFINITY);
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return gsched_number_from_int (G_MININT64 >> (64 - dtype->bits));
  return gsched_number_from_int (0);
}

static GschedNumber
get_highest (const GschedDtype *dtype)
{
  if (dtype->kind == GSCHED_NUMBER_FLOAT)
    return gsched_number_from_double (INFINITY);
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return gsched_number_from_int (G_MAXINT64 >> (64 - dtype->bits));
  return gsched_number_from_uint (G_MAXUINT64 >> (64 - dtype->bits));
}

GschedNumber
gsched_opcode_get_identity (GschedOpcode opcode, const GschedDtype *dtype)
{
  gsched_assert (dtype->kind != GSCHED_NUMBER_BOOL);

  if (opcode == GSCHED_OPCODE_MAX)
    return get_lowest (dtype);
  if (opcode == GSCHED_OPCODE_MIN)
    return get_highest (dtype);

  gsched_assert (opcode == GSCHED_OPCODE_ADD || opcode == GSCHED_OPCODE_MUL);
  return gsched_number_from_int (opcode == GSCHED_OPCODE_MUL);
}

const GschedDtype *
gsched_dtype_widen (const GschedDtype *dtype)
{
  if (dtype->kind == GSCHED_NUMBER_BOOL || dtype->bits >= 32)
    return dtype;
  return gsched_dtype_find (dtype->kind, 32);
}
