/* Combines each row into one result. Items, blocks and lanes are combined apart, so that a sum keeps its low bits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define STEPS_IN_BLOCK 16

COMBINED
reduce_lane (Place outer, int lane)
{
  int step = ITEMS * LANES;
  COMBINED total = IDENTITY;

  for (int start = lane; start < N_INNER; start += STEPS_IN_BLOCK * step)
    {
      int past = min (start + STEPS_IN_BLOCK * step, N_INNER);
      COMBINED block = IDENTITY;

      for (int first = start; first < past; first += step)
        {
          COMBINED items = fetch (outer, first);

          UNROLL
          for (int item = 1; item < ITEMS; item++)
            items = combine (items, fetch (outer, first + item * LANES));
          block = combine (block, items);
        }
      total = combine (total, block);
    }
  return total;
}

void
main ()
{
  int row = find_row ();
  int lane = find_lane ();
  Place outer = outer_place (row);
  COMBINED total = IDENTITY;

  if (row < N_OUTER)
    total = reduce_lane (outer, lane);

  /* In each round the upper half of the lanes hands over to the lower. No slot is written twice. */
  for (int n_kept = LANES >> 1; n_kept > 0; n_kept >>= 1)
    {
      if (lane >= n_kept && lane < 2 * n_kept)
        partial[MEMBER] = total;
      barrier ();
      if (lane < n_kept)
        total = combine (total, partial[MEMBER + n_kept * LANE_STEP]);
    }

  if (row < N_OUTER && lane == 0)
    store (outer, compute (outer, total));
}
