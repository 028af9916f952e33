/* A map whose formula has totals. The lanes of a row keep all of its elements in registers, ITEMS each, so memory is
 * read once. compute_row() follows this file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Each lane combines at most this many shares at a time, in two rounds. */
#define RADIX 16

shared float shares[N_TOTALS][WORKGROUP];

int lane;
Place places[ITEMS];

/* Those past the end repeat the last, so that loads need no test. */
bool
has_item (int item)
{
  return lane + item * LANES < N_INNER;
}

/* The slot of another lane of the same row. */
int
find_slot (int other_lane)
{
  return MEMBER + (other_lane - lane) * LANE_STEP;
}

/* A total takes these three steps, with a barrier after each of the first two. All lanes then have the same number. */

/* clang-format off */
#define GIVE_SHARE(total, combine, identity, element)                      \
  {                                                                        \
    float share = identity;                                                \
    UNROLL                                                                 \
    for (int item = 0; item < ITEMS; item++)                               \
      share = combine (share, has_item (item) ? element : identity);       \
    shares[total][MEMBER] = share;                                         \
  }

/* Combines in pairs the shares of RADIX lanes, from @first on. No branch keeps their loads from overlapping. */
#define COMBINE_SHARES(total, combine, identity, first, stride, result)    \
  {                                                                        \
    float terms[2 * RADIX - 1];                                            \
    UNROLL                                                                 \
    for (int i = 0; i < RADIX; i++)                                        \
      {                                                                    \
        int other = first + i * stride;                                    \
        float share = shares[total][find_slot (other & (LANES - 1))];      \
        terms[i] = mix (identity, share, other < LANES);                   \
      }                                                                    \
    UNROLL                                                                 \
    for (int i = 0; i + 1 < RADIX; i++)                                    \
      terms[RADIX + i] = combine (terms[2 * i], terms[2 * i + 1]);         \
    result = terms[2 * RADIX - 2];                                         \
  }

/* No other lane reads the slot that it writes. */
#define JOIN_SHARES(total, combine, identity)                              \
  if (lane < RADIX && LANES > RADIX)                                       \
    COMBINE_SHARES (total, combine, identity, lane, RADIX, shares[total][MEMBER])

#define TAKE_TOTAL(total, combine, identity, variable)                     \
  COMBINE_SHARES (total, combine, identity, 0, 1, variable)
/* clang-format on */

void compute_row (Place place, out VALUE values[ITEMS]);

void
main ()
{
  int row = find_row ();
  Place outer = outer_place (min (row, N_OUTER - 1));
  VALUE values[ITEMS];

  lane = find_lane ();
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    places[item] = join (outer, inner_place (min (lane + item * LANES, N_INNER - 1)));

  compute_row (outer, values);
  if (row >= N_OUTER)
    return;

#if REDUCES_ROWS
  if (lane == 0)
    store (outer, values[0]);
#else
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (has_item (item))
      store (places[item], values[item]);
#endif
}
