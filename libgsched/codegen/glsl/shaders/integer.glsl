/* The opcodes of the integer type T for which GLSL leaves a case undefined.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

bool
is_shift_in_range (T count)
{
  return count >= T (0) && count < T (BITS);
}

T
op_shl (T a, T count)
{
  return is_shift_in_range (count) ? a << int (count) : T (0);
}

T
op_shr (T a, T count)
{
  return is_shift_in_range (count) ? a >> int (count) : a >> (BITS - 1) >> 1;
}

#if IS_SIGNED

T
op_abs (T a)
{
  return a < T (0) ? -a : a;
}

/* The lowest number overflows when it is divided by -1. */
T
op_div (T a, T b)
{
  if (b == T (0) || b == T (-1))
    return a * b;
  return a / b;
}

#else

T
op_abs (T a)
{
  return a;
}

T
op_div (T a, T b)
{
  return b == T (0) ? T (0) : a / b;
}

#endif

T
op_rem (T a, T b)
{
  return b == T (0) ? T (0) : a - op_div (a, b) * b;
}

T
op_pow (T base, T exponent)
{
  T power = T (1);

#if IS_SIGNED
  if (exponent < T (0) && op_abs (base) != T (1))
    return T (0);
  if (exponent < T (0))
    exponent &= T (1);
#endif
  for (; exponent != T (0); exponent >>= 1)
    {
      if ((exponent & T (1)) != T (0))
        power *= base;
      base *= base;
    }
  return power;
}
