/* A map whose formula has totals. The lanes of a row keep all of its elements in registers, ITEMS each, so memory is
 * read once. The generated combine() and compute_row() follow this file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* The shares of a row with more lanes are first joined this many at a time. WORKGROUP is at most its square. */
#define RADIX 16

/* By total: each row's shares side by side, so that four are one load, and after them those that have been joined. */
shared float shares[N_TOTALS][WORKGROUP + RADIX];

int lane, row_in_group;
Place places[ITEMS];

float combine (int total, float a, float b);

/* Those past the end repeat the last, so that loads need no test. */
bool
has_item (int item)
{
  return lane + item * LANES < N_INNER;
}

/* For a total of what is the same all along a row. */
float[ITEMS] repeat (float element)
{
  float elements[ITEMS];

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    elements[item] = element;
  return elements;
}

/* These combine the shares from 4 × @quad on. */

float
combine_4 (int total, int quad)
{
  return combine (total, combine (total, shares[total][4 * quad], shares[total][4 * quad + 1]),
                  combine (total, shares[total][4 * quad + 2], shares[total][4 * quad + 3]));
}

float
combine_8 (int total, int quad)
{
  return combine (total, combine_4 (total, quad), combine_4 (total, quad + 1));
}

/* A total takes these three steps, with a barrier after each of the first two. All lanes then have the same number. */

void
give_share (int total, float identity, float elements[ITEMS])
{
  float share = identity;

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    share = combine (total, share, mix (identity, elements[item], has_item (item)));
  shares[total][row_in_group * LANES + lane] = share;
}

void
join_shares (int total)
{
  if (LANES > RADIX && MEMBER < WORKGROUP / RADIX)
    shares[total][WORKGROUP + MEMBER] =
        combine (total, combine_8 (total, 4 * MEMBER), combine_8 (total, 4 * MEMBER + 2));
}

float
take_total (int total)
{
  int count = LANES > RADIX ? LANES / RADIX : LANES;
  int first = row_in_group * count + (LANES > RADIX ? WORKGROUP : 0);
  float result;

  if (count == 1)
    return shares[total][first];
  if (count == 2)
    return combine (total, shares[total][first], shares[total][first + 1]);

  result = combine_4 (total, first >> 2);
  if (count > 4)
    result = combine (total, result, combine_4 (total, (first >> 2) + 1));
  if (count > 8)
    result = combine (total, result, combine_8 (total, (first >> 2) + 2));
  return result;
}

void compute_row (Place place, out VALUE values[ITEMS]);

void
main ()
{
  int row = find_row ();
  Place outer = outer_place (min (row, N_OUTER - 1));
  VALUE values[ITEMS];

  lane = find_lane ();
  row_in_group = find_row_in_group ();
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
