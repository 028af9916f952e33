/* Counts the digits of one part of a row. Each invocation then adds up one digit, or two.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Neighbours count in different copies, since they take turns where they add to the same word. The highest digits of
 * floats are nearly all the same. */
#define COPIES 4

shared int counts[COPIES * N_DIGITS];

void
store_count (Place outer, int part, int digit)
{
  Place bin = join (outer, inner_place (digit * PARTS.value + part));
  int count = 0;

  MAY_UNROLL
  for (int copy = 0; copy < COPIES; copy++)
    count += counts[digit * COPIES + copy];
  store (bin, compute (bin, count));
}

void
main ()
{
  int row = GROUP;
  int part = split (row, PARTS);
  int first = part * PART_LENGTH + MEMBER;
  Place outer = outer_place (row);
  int digits[ITEMS];

  /* An item past the end repeats the last, so that no branch keeps loads from overlapping. */
  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    digits[item] = operand0 (join (outer, feature_place (min (first + item * WORKGROUP, N_FEATURE - 1))));
  MAY_UNROLL
  for (int i = 0; i < COPIES * N_DIGITS; i += WORKGROUP)
    counts[i + MEMBER] = 0;
  barrier ();

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (first + item * WORKGROUP < N_FEATURE)
      atomicAdd (counts[digits[item] * COPIES + (MEMBER & (COPIES - 1))], 1);
  barrier ();

  UNROLL
  for (int i = 0; i < N_DIGITS; i += WORKGROUP)
    store_count (outer, part, i + MEMBER);
}
