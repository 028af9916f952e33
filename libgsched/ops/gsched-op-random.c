/* Random bits as a pure function of a key and a counter, so that every device gives the same.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

#define N_ROUNDS 20
#define ROUNDS_PER_KEY 4
#define KEY_PARITY 0x1BD11BDA

static Value
rotate_left (Value word, int count)
{
  return either (MAP (SHL, word, count), MAP (SHR, word, 32 - count));
}

/* Threefry-2×32 (Salmon and others, "Parallel Random Numbers: As Easy as 1, 2, 3", 2011), which needs no wide product.
 * The counter is the element's index and the stream, and the result is the exclusive or of its two words. */
static void
define_random_bits (GschedOpCall *call)
{
  static const int rotations[] = { 13, 15, 26, 6, 17, 29, 16, 24 };
  GschedShape shape = gsched_op_get_shape (call, "shape");
  GschedDim count = gsched_dims_multiply (call->ir->algebra, shape.dims, shape.rank);
  Value keys[] = { arg (call, 0), arg (call, 1), MAP (XOR, MAP (XOR, arg (call, 0), arg (call, 1)), KEY_PARITY) };
  Value a = add (cast (gsched_ir_iota (call->ir, GSCHED_I32, count), GSCHED_U32), keys[0]);
  Value b = add (arg (call, 2), keys[1]);

  for (guint i = 0; i < call->n_args; i++)
    gsched_op_check_arg (call, i, GSCHED_U32, &(GschedShape){ .rank = 0 });

  for (guint round = 1; round <= N_ROUNDS; round++)
    {
      guint injection = round / ROUNDS_PER_KEY;

      a = add (a, b);
      b = MAP (XOR, rotate_left (b, rotations[(round - 1) % G_N_ELEMENTS (rotations)]), a);
      if (round % ROUNDS_PER_KEY != 0)
        continue;
      a = add (a, keys[injection % G_N_ELEMENTS (keys)]);
      b = add (add (b, keys[(injection + 1) % G_N_ELEMENTS (keys)]), injection);
    }
  give (call, gsched_ir_reshape (MAP (XOR, a, b), &shape));
}

const GschedOpType gsched_random_ops[] = {
  { "gsched.RandomBits", "key_low key_high stream", "shape", GSCHED_KINDS_UNSIGNED, define_random_bits },
  { NULL },
};
