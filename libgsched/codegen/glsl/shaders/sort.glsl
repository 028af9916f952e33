/* Sorts short rows in shared memory with Batcher's bitonic network, in O(n log² n) comparisons. A workgroup has SLOTS
 * elements, and each row is padded to 2^ROW_BITS of them. Equal keys go by their index, which makes the sort stable.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* A key is unsigned, and has the order of its element. A NaN is the highest, and the zeros are equal. */
#if defined SORTS_i64 || defined SORTS_u64 || defined SORTS_f64
#define KEY uvec2
#define IS_BELOW(a, b) (a.y < b.y || (a.y == b.y && a.x < b.x))
#else
#define KEY uint
#define IS_BELOW(a, b) (a < b)
#endif

KEY
find_key (OPERAND element)
{
#if defined SORTS_f32
  uint bits = floatBitsToUint (element);
  uint magnitude = bits & 0x7fffffffu;

  if (magnitude > 0x7f800000u)
    return ~0u;
  return bits > 0x80000000u ? ~bits : magnitude | 0x80000000u;
#elif defined SORTS_f64
  uvec2 bits = unpackDouble2x32 (element);
  bool is_negative = bits.y >= 0x80000000u && bits != uvec2 (0, 0x80000000u);

  if (isnan (element))
    return uvec2 (~0u);
  return is_negative ? ~bits : bits | uvec2 (0, 0x80000000u);
#elif defined SORTS_i64
  return to_words (element) ^ uvec2 (0, 0x80000000u);
#elif defined SORTS_u64
  return to_words (element);
#elif defined SORTS_i32
  return uint (element) ^ 0x80000000u;
#else
  return uint (element);
#endif
}

shared KEY keys[SLOTS];
shared int indices[SLOTS];

#define ROW_OF(slot) (GROUP * (SLOTS >> ROW_BITS) + (slot >> ROW_BITS))
#define INDEX_OF(slot) (slot & ((1 << ROW_BITS) - 1))

bool
is_padding (int slot)
{
  return ROW_OF (slot) >= N_OUTER || INDEX_OF (slot) >= N_INNER;
}

Place
find_place (int slot)
{
  return join (outer_place (ROW_OF (slot)), inner_place (INDEX_OF (slot)));
}

void
put_in_order (int first, int second)
{
  KEY a = keys[first];
  KEY b = keys[second];
  int a_index = indices[first];
  int b_index = indices[second];

  if (IS_BELOW (b, a) || (a == b && b_index < a_index))
    {
      keys[first] = b;
      keys[second] = a;
      indices[first] = b_index;
      indices[second] = a_index;
    }
}

void
main ()
{
  /* Padding has the highest key and the highest indices, so it stays at the end of its row. */
  for (int slot = MEMBER; slot < SLOTS; slot += WORKGROUP)
    {
      keys[slot] = KEY (~0u);
      if (!is_padding (slot))
        keys[slot] = find_key (operand0 (find_place (slot))) ^ uint (FLIP);
      indices[slot] = INDEX_OF (slot);
    }
  barrier ();

  /* Each round merges pairs of sorted runs. Its first step compares a run with the other one reversed. */
  for (int run = 1; run < 1 << ROW_BITS; run *= 2)
    for (int distance = run; distance > 0; distance /= 2)
      {
        UNROLL
        for (int i = 0; i < SLOTS / 2; i += WORKGROUP)
          {
            int first = 2 * (i + MEMBER) - ((i + MEMBER) & (distance - 1));

            put_in_order (first, first ^ (distance == run ? 2 * run - 1 : distance));
          }
        barrier ();
      }

  for (int slot = MEMBER; slot < SLOTS; slot += WORKGROUP)
    if (!is_padding (slot))
      {
        Place place = find_place (slot);

        store (place, compute (place, indices[slot]));
      }
}
