/* A short transform is a product with its matrix. A longer one is factored into short ones (Cooley and Tukey, 1965),
 * and one of a large prime length becomes a convolution (Bluestein, 1970). So any length takes time n log n and memory
 * n.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-fourier.h"

#include "ops/gsched-notation.h"

/* Up to here the matrix of complex f32 is a constant small enough to be made while compiling. */
#define MAX_RADIX 64
/* About here Bluestein's transforms, of two to four times the length, become less work than the matrix. */
#define MAX_DIRECT_PRIME 512
/* Angles are counted in i32, also those of Bluestein's longer transforms. */
#define MAX_LENGTH (1 << 26)

static Value transform_rows (Value x, GschedFourierSign sign);

/* The angle is reduced in integers to within a quarter turn of zero, so its error does not grow with the exponent. */
GschedIrValue *
gsched_roots_of_unity (GschedIrValue *exponents, GschedDim order, const GschedDtype *dtype)
{
  /* In these units a whole turn is four times the order. A sine is the cosine of three quarters more. */
  Value quarter = length_like (exponents, order);
  Value part = cast (gsched_ir_iota (exponents->ir, GSCHED_I32, gsched_dim (2)), exponents->dtype);
  Value angle = mul (rem (insert_axis (exponents, exponents->rank), quarter), 4);

  angle = rem (add (angle, mul (quarter, add (mul (part, 3), 4))), mul (quarter, 4));
  angle = sub (abs_of (sub (angle, mul (quarter, 2))), quarter);
  return sin_of (mul (divide (cast (angle, dtype), cast (quarter, dtype)), G_PI_2));
}

/* @a may be real. */
static Value
multiply_complex (Value a, Value b)
{
  Value signs = sub (mul (cast (gsched_ir_iota (a->ir, GSCHED_I32, gsched_dim (2)), a->dtype), 2), 1);
  Value swapped = gsched_ir_slice (b, -1, gsched_dim (1), gsched_dim (2), -1);

  if (gsched_dim_is (dim (a, -1), 1))
    return mul (a, b);
  return add (mul (slice_at (a, -1, 0), b), mul (mul (slice_at (a, -1, 1), swapped), signs));
}

static Value
transform_directly (Value x, GschedFourierSign sign)
{
  GschedIr *ir = x->ir;
  GschedDim length = dim (x, 1);
  Value exponents = mul (mul (indices_along (ir, length, 0, 3), indices_along (ir, length, 2, 3)), 4 * sign);

  /* The imaginary part's factor is a quarter turn further. */
  exponents = add (exponents, mul (indices_along (ir, dim (x, 2), 1, 3), length_like (exponents, length)));
  return gsched_ir_product (
      x, gsched_roots_of_unity (exponents, gsched_dim_affine (ir->algebra, length, 4, 0, 1), x->dtype), 0, 2);
}

/* Takes the signal as a matrix of @radix rows. It transforms the columns, turns each element, and transforms the rows.
 */
static Value
transform_factored (Value x, gint64 radix, GschedFourierSign sign)
{
  GschedDim length = dim (x, 1);
  GschedDim n_rows = gsched_dim (radix);
  GschedDim n_columns = gsched_dim (length.addend / radix);
  Value exponents = mul (mul (indices_along (x->ir, n_columns, 0, 2), indices_along (x->ir, n_rows, 1, 2)), sign);
  Value y = gsched_ir_split_axis (x, 1, SHAPE (n_rows, n_columns));

  y = gsched_fourier_transform (gsched_ir_move_axis (y, 1, 2), sign);
  y = multiply_complex (y, gsched_roots_of_unity (exponents, length, x->dtype));
  y = gsched_fourier_transform (gsched_ir_move_axis (y, 1, 2), sign);
  return gsched_ir_merge_axes (gsched_ir_move_axis (y, 1, 2), 1, 3);
}

/* exp (sign × πi × j² / length) */
static Value
chirp (Value x, Value j, int sign)
{
  j = cast (j, GSCHED_I64);
  return gsched_roots_of_unity (mul (square (j), sign), gsched_dim (2 * dim (x, 1).addend), x->dtype);
}

/* Since 2jk = j² + k² − (k − j)², the transform is a convolution with a chirp, which may have any greater length. */
static Value
transform_by_convolution (Value x, GschedFourierSign sign)
{
  GschedDim length = dim (x, 1);
  GschedDim padded = gsched_dim ((gint64) 1 << g_bit_storage (2 * length.addend - 2));
  Value factors = chirp (x, gsched_ir_iota (x->ir, GSCHED_I32, length), sign);
  Value lag = gsched_ir_iota (x->ir, GSCHED_I32, padded);
  Value filter = chirp (x, minimum (lag, sub (length_like (lag, padded), lag)), -sign);
  Value y = gsched_ir_pad (multiply_complex (x, factors), 1, gsched_dim (0), gsched_dim (padded.addend - length.addend),
                           ZERO);

  y = multiply_complex (transform_rows (y, GSCHED_FOURIER_FORWARD),
                        gsched_fourier_transform (filter, GSCHED_FOURIER_FORWARD));
  y = slice_first (transform_rows (y, GSCHED_FOURIER_BACKWARD), 1, length);
  return divide (multiply_complex (y, factors), length_like (y, padded));
}

/* The largest factor up to the square root and MAX_RADIX, or else the smallest. It is 1 for a prime. */
static gint64
choose_radix (gint64 length)
{
  gint64 radix = 1;

  for (gint64 factor = 2; factor * factor <= length && (factor <= MAX_RADIX || radix == 1); factor++)
    if (length % factor == 0)
      radix = factor;
  return radix;
}

/* Of [rows, length, parts]. */
static Value
transform_rows (Value x, GschedFourierSign sign)
{
  GschedDim length = dim (x, 1);
  gint64 radix;

  if (length.atoms != NULL || length.addend <= MAX_RADIX)
    return transform_directly (x, sign);

  radix = choose_radix (length.addend);
  if (radix > 1)
    return transform_factored (x, radix, sign);
  if (length.addend <= MAX_DIRECT_PRIME)
    return transform_directly (x, sign);
  return transform_by_convolution (x, sign);
}

GschedIrValue *
gsched_fourier_transform (GschedIrValue *x, GschedFourierSign sign)
{
  GschedShape shape = gsched_ir_get_shape (x);
  GschedDim length = dim (x, -2);

  if (length.atoms == NULL && length.addend > MAX_LENGTH)
    gsched_ir_fail (x->ir, "It transforms at most %d elements along an axis", MAX_LENGTH);
  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;

  shape.dims[shape.rank - 1] = gsched_dim (2);
  return gsched_ir_reshape (transform_rows (gsched_ir_merge_axes (x, 0, x->rank - 2), sign), &shape);
}
