/* Counts the digits of one part of a row. There is an invocation for each digit.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Neighbours count in different copies, since they take turns where they add to the same word. The highest digits of
 * floats are nearly all the same. */
#define COPIES 4

shared int counts[COPIES * WORKGROUP];

void
main ()
{
  int row = GROUP;
  int part = split (row, PARTS);
  int first = part * PART_LENGTH + MEMBER;
  Place outer = outer_place (row);
  Place bin = join (outer, inner_place (MEMBER * PARTS.value + part));
  int digits[ITEMS];
  int count = 0;

  /* An item past the end repeats the last, so that no branch keeps loads from overlapping. */
  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    digits[item] = operand0 (join (outer, feature_place (min (first + item * WORKGROUP, N_FEATURE - 1))));
  MAY_UNROLL
  for (int copy = 0; copy < COPIES; copy++)
    counts[copy * WORKGROUP + MEMBER] = 0;
  barrier ();

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (first + item * WORKGROUP < N_FEATURE)
      atomicAdd (counts[digits[item] * COPIES + (MEMBER & (COPIES - 1))], 1);
  barrier ();

  MAY_UNROLL
  for (int copy = 0; copy < COPIES; copy++)
    count += counts[MEMBER * COPIES + copy];
  store (bin, compute (bin, count));
}
