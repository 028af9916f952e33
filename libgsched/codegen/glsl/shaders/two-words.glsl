/* The opcodes of a 64-bit integer on a device that has none. T is a vector of the low and the high word.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

T
op_add (T a, T b)
{
  uint carry;
  uint low = uaddCarry (uint (a.x), uint (b.x), carry);

  return T (low, uint (a.y + b.y) + carry);
}

T
op_neg (T a)
{
  return op_add (~a, T (1, 0));
}

T
op_sub (T a, T b)
{
  return op_add (a, op_neg (b));
}

T
op_mul (T a, T b)
{
  uint high, low;

  umulExtended (uint (a.x), uint (b.x), high, low);
  return T (low, high + uint (a.x * b.y + a.y * b.x));
}

bool
op_less (T a, T b)
{
  return a.y < b.y || (a.y == b.y && uint (a.x) < uint (b.x));
}

bool
op_less_equal (T a, T b)
{
  return !op_less (b, a);
}

T
op_min (T a, T b)
{
  return op_less (a, b) ? a : b;
}

T
op_max (T a, T b)
{
  return op_less (a, b) ? b : a;
}

T
op_abs (T a)
{
  return op_less (a, T (0)) ? op_neg (a) : a;
}

/* GLSL shifts a word by at most 31 at once. */
T
op_shl (T a, T count)
{
  int n = int (count.x) & 31;

  if (count.y != 0 || uint (count.x) >= 64)
    return T (0);
  if (count.x >= 32)
    return T (0, a.x << n);
  return T (a.x << n, uint (a.y) << n | uint (a.x) >> 1 >> (31 - n));
}

T
op_shr (T a, T count)
{
  int n = int (count.x) & 31;
  T outside = T (a.y >> 31 >> 1);

  if (count.y != 0 || uint (count.x) >= 64)
    return outside;
  if (count.x >= 32)
    return T (a.y >> n, outside.y);
  return T (uint (a.x) >> n | uint (a.y) << 1 << (31 - n), a.y >> n);
}
