/* Operators whose results depend on one element of each argument.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

static void
define_unary (GschedOpCall *call)
{
  give (call, map_one (call->type->variant, arg (call, 0)));
}

/* From left to right, for any number of arguments. */
static void
define_combining (GschedOpCall *call)
{
  Value y = arg (call, 0);

  for (guint i = 1; i < call->n_args; i++)
    y = map_two (call->type->variant, y, arg (call, i));
  give (call, y);
}

static void
define_identity (GschedOpCall *call)
{
  give (call, arg (call, 0));
}

static void
define_relu (GschedOpCall *call)
{
  give (call, maximum (arg (call, 0), 0));
}

static void
define_hard_swish (GschedOpCall *call)
{
  Value x = widen (arg (call, 0));

  give (call, cast (mul (x, clamp (add (mul (x, 1.0 / 6), 0.5), 0, 1)), arg (call, 0)->dtype));
}

const GschedOpType gsched_elementwise_ops[] = {
  { "Add", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_ADD },
  { "Div", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_DIV },
  { "Exp", "X", "", GSCHED_KINDS_FLOATS, define_unary, GSCHED_OPCODE_EXP },
  { "HardSwish", "X", "", GSCHED_KINDS_FLOATS, define_hard_swish },
  { "Identity", "X", "", GSCHED_KINDS_ALL, define_identity },
  { "Mul", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_MUL },
  { "Relu", "X", "", GSCHED_KINDS_NUMBERS, define_relu },
  { "Sub", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_SUB },
  { NULL },
};
