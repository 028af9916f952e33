/* The types of 64 bits. Where a device has no such integers, one is a vector of its low and its high word.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if HAS_INT64

#define i64_from_words(words) int64_t (packUint2x32 (words))
#define u64_from_words(words) packUint2x32 (words)

uvec2
to_words (int64_t a)
{
  return unpackUint2x32 (uint64_t (a));
}

uvec2
to_words (uint64_t a)
{
  return unpackUint2x32 (a);
}

#define SATURATE_i64(F, a)                                                                                             \
  SATURATE (int64_t, a, int64_t (1ul << 63), int64_t (~0ul >> 1), F (-9223372036854775808.0), F (9223372036854775808.0))
#define SATURATE_u64(F, a) SATURATE (uint64_t, a, 0ul, ~0ul, F (0), F (18446744073709551616.0))

#else

#define i64_from_words ivec2
#define u64_from_words uvec2

uvec2
to_words (ivec2 a)
{
  return uvec2 (a);
}

uvec2
to_words (uvec2 a)
{
  return a;
}

#endif

#define f64_from_words packDouble2x32

#define i64_to_bits(a) u64_from_words (to_words (a))
#define i64_from_bits(bits) i64_from_words (to_words (bits))
#define u64_to_bits(a) (a)
#define u64_from_bits(bits) (bits)
#define f64_to_bits(a) u64_from_words (unpackDouble2x32 (a))
#define f64_from_bits(bits) f64_from_words (to_words (bits))
