/* Combines each element of a row with those before it. The lanes take ITEMS consecutive elements each, chunk by chunk.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Hillis and Steele's scan. Returns what the lanes before this one give, and sets @whole to what all give. */
COMBINED
scan_lanes (int lane, COMBINED own, out COMBINED whole)
{
  COMBINED before = IDENTITY;

  whole = own;
  if (LANES == 1)
    return before;

  partial[MEMBER] = own;
  barrier ();
  for (int distance = 1; distance < LANES; distance *= 2)
    {
      if (lane >= distance)
        own = combine (partial[MEMBER - distance * LANE_STEP], own);
      barrier ();
      partial[MEMBER] = own;
      barrier ();
    }

  if (lane > 0)
    before = partial[MEMBER - LANE_STEP];
  whole = partial[MEMBER + (LANES - 1 - lane) * LANE_STEP];
  barrier ();
  return before;
}

void
main ()
{
  int row = find_row ();
  int lane = find_lane ();
  /* Every invocation must reach the barriers, so one past the last row repeats that, and stores nothing. */
  Place outer = outer_place (min (row, N_OUTER - 1));
  COMBINED earlier_chunks = IDENTITY;

  for (int start = 0; start < N_INNER; start += ITEMS * LANES)
    {
      int first = start + ITEMS * lane;
      COMBINED items[ITEMS];
      COMBINED before, chunk;

      items[0] = fetch (outer, first);
      UNROLL
      for (int item = 1; item < ITEMS; item++)
        items[item] = combine (items[item - 1], fetch (outer, first + item));
      before = scan_lanes (lane, items[ITEMS - 1], chunk);

      UNROLL
      for (int item = 0; item < ITEMS; item++)
        if (row < N_OUTER && first + item < N_INNER)
          {
            Place place = join (outer, inner_place (first + item));

            store (place, compute (place, combine (earlier_chunks, combine (before, items[item]))));
          }
      earlier_chunks = combine (earlier_chunks, chunk);
    }
}
