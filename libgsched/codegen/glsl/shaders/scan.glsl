/* Combines each element of a row with those before it, chunk by chunk. Neighbouring lanes load and store neighbouring
 * elements, but each scans ITEMS consecutive ones, so a chunk passes through shared memory on its way in and out.
 *
 * With parts, each part counts as a row of its own, which starts from the carry of the part before it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if !HAS_PARTS
#define PART_LENGTH N_INNER
#endif

shared COMBINED staged[ITEMS * WORKGROUP];

/* The place in shared memory of an element of this row's chunk. */
int
find_slot (int index)
{
  return (MEMBER & -(LANE_STEP * LANES)) * ITEMS + (MEMBER & (LANE_STEP - 1)) + index * LANE_STEP;
}

/* Hillis and Steele's scan. Returns what the lanes before this one give, and sets @whole to what all give. A
 * barrier must come before the next call. */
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
  return before;
}

/* Scans the chunk in shared memory, from @carry on. Returns the chunk's own total. */
COMBINED
scan_chunk (int lane, COMBINED carry)
{
  COMBINED items[ITEMS];
  COMBINED before, whole;

  items[0] = staged[find_slot (ITEMS * lane)];
  UNROLL
  for (int item = 1; item < ITEMS; item++)
    items[item] = combine (items[item - 1], staged[find_slot (ITEMS * lane + item)]);
  before = scan_lanes (lane, items[ITEMS - 1], whole);

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    staged[find_slot (ITEMS * lane + item)] = combine (carry, combine (before, items[item]));
  return whole;
}

void
main ()
{
  int row = find_row ();
  int lane = find_lane ();
  int first = 0;
  COMBINED carry = IDENTITY;

  /* Every invocation must reach the barriers, so one past the last row repeats an earlier one, and stores nothing. */
#if HAS_PARTS
  int part = row;
  Place outer = outer_place (split (part, OUTER_DIVISOR));
  bool is_real = part <= N_FEATURE;

  /* The last parts go first, since the kernel that took their totals has left those in the cache. */
  part = N_FEATURE - part;
  if (part > 0)
    {
      first = part * PART_LENGTH;
      carry = COMBINED (operand1 (join (outer, feature_place (part - 1))));
    }
#else
  Place outer = outer_place (min (row, N_OUTER - 1));
  bool is_real = row < N_OUTER;
#endif
  int past = is_real ? min (first + PART_LENGTH, N_INNER) : 0;

  for (int done = 0; done < PART_LENGTH; done += ITEMS * LANES)
    {
      int start = first + done + lane;

      /* These are the slots that this invocation alone has read since the last barrier. */
      UNROLL
      for (int item = 0; item < ITEMS; item++)
        staged[find_slot (item * LANES + lane)] = fetch (outer, start + item * LANES);
      barrier ();
      carry = combine (carry, scan_chunk (lane, carry));
      barrier ();

      UNROLL
      for (int item = 0; item < ITEMS; item++)
        if (start + item * LANES < past)
          {
            Place place = join (outer, inner_place (start + item * LANES));

            store (place, compute (place, staged[find_slot (item * LANES + lane)]));
          }
    }
}
