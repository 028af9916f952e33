/* Vectors of f32, with the few operations that the vector extensions of C lack.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-loops-private.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define N_FLOATS ((gint64) (VECTOR_BYTES / sizeof (float)))

typedef float Floats __attribute__ ((vector_size (VECTOR_BYTES), aligned (sizeof (float))));
typedef guint32 Words __attribute__ ((vector_size (VECTOR_BYTES)));
typedef gint32 Truths __attribute__ ((vector_size (VECTOR_BYTES)));

ALWAYS_INLINE Floats
repeat_float (float value)
{
  /* Subtracting 0 changes no number, not even -0. */
  return value - (Floats){ 0 };
}

#if defined(__AVX2__) && !defined(__AVX512F__)
ALWAYS_INLINE __m256i
mask_first (gint64 count)
{
  return (__m256i) ((Truths){ 0, 1, 2, 3, 4, 5, 6, 7 } < (gint32) count);
}
#endif

/* These two touch only the first @count elements. The other lanes are 0. */
ALWAYS_INLINE Floats
load_floats (const float *from, gint64 count)
{
  if (count == N_FLOATS)
    return *(const Floats *) from;
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps ((1U << count) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps (from, mask_first (count));
#else
  Floats lanes = { 0 };

  memcpy (&lanes, from, count * sizeof (float));
  return lanes;
#endif
}

ALWAYS_INLINE void
store_floats (float *to, Floats lanes, gint64 count)
{
  if (count == N_FLOATS)
    {
      *(Floats *) to = lanes;
      return;
    }
#ifdef __AVX512F__
  _mm512_mask_storeu_ps (to, (1U << count) - 1, lanes);
#else
  /* AMD's masked stores are slow, and so is a call of memcpy(). */
  UNROLLED
  for (int i = 0; i < N_FLOATS - 1; i++)
    if (i < count)
      to[i] = lanes[i];
#endif
}

/* For each lane: a < b ? chosen : other, and a <= b ? chosen : other. */
#ifdef __AVX512F__
#define CHOOSE_IF_LESS(a, b, chosen, other) _mm512_mask_blend_ps (_mm512_cmp_ps_mask (a, b, _CMP_LT_OQ), other, chosen)
#define CHOOSE_IF_AT_MOST(a, b, chosen, other)                                                                         \
  _mm512_mask_blend_ps (_mm512_cmp_ps_mask (a, b, _CMP_LE_OQ), other, chosen)
#else
#define CHOOSE_IF_LESS(a, b, chosen, other) choose_floats ((a) < (b), chosen, other)
#define CHOOSE_IF_AT_MOST(a, b, chosen, other) choose_floats ((a) <= (b), chosen, other)

ALWAYS_INLINE Floats
choose_floats (Truths truths, Floats chosen, Floats other)
{
  return (Floats) (((Truths) chosen & truths) | ((Truths) other & ~truths));
}
#endif

/* These two are a × b + c. They fuse it wherever the processor can, which a compiler would do only here and there. */
ALWAYS_INLINE float
multiply_add (float a, float b, float c)
{
  return FUSES ? __builtin_fmaf (a, b, c) : a * b + c;
}

ALWAYS_INLINE Floats
multiply_add_floats (Floats a, Floats b, Floats c)
{
#if defined(__AVX512F__)
  return _mm512_fmadd_ps (a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps (a, b, c);
#else
  UNROLLED
  for (int i = 0; i < N_FLOATS; i++)
    c[i] = multiply_add (a[i], b[i], c[i]);
  return c;
#endif
}

/* For each lane: limit < x ? limit : x, and limit > x ? limit : x. These keep a NaN in x. */
#if defined(__AVX512F__)
#define lower_floats(x, limit) _mm512_min_ps (limit, x)
#define raise_floats(x, limit) _mm512_max_ps (limit, x)
#elif defined(__AVX2__)
#define lower_floats(x, limit) _mm256_min_ps (limit, x)
#define raise_floats(x, limit) _mm256_max_ps (limit, x)
#else
#define lower_floats(x, limit) CHOOSE_IF_LESS (limit, x, limit, x)
#define raise_floats(x, limit) CHOOSE_IF_LESS (x, limit, limit, x)
#endif
