/* What reductions, scans and maps with totals share. A row is the elements that have the same outer indices, and its
 * LANES invocations lie LANE_STEP apart in the workgroup. Both are powers of two. The step is 1 where a row runs along
 * memory, and otherwise neighbours take neighbouring rows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

int
find_lane ()
{
  return MEMBER >> findLSB (LANE_STEP) & (LANES - 1);
}

int
find_row_in_group ()
{
  return MEMBER >> findLSB (LANE_STEP * LANES) | MEMBER & (LANE_STEP - 1);
}

/* It may be past the last. */
int
find_row ()
{
  return GROUP * (WORKGROUP >> findLSB (LANES)) + find_row_in_group ();
}

#ifdef COMBINED

shared COMBINED partial[WORKGROUP];

/* It loads the last element in the place of one past the end, so that no branch keeps loads from overlapping. */
COMBINED
fetch (Place outer, int index)
{
  COMBINED element = operand0 (join (outer, inner_place (min (index, N_INNER - 1))));

  return index < N_INNER ? element : IDENTITY;
}

#endif
