/* A map or a scatter. An invocation computes all its items before it stores any, so that their loads overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

void
main ()
{
  int first = GROUP * (WORKGROUP * ITEMS) + MEMBER;
  VALUE values[ITEMS];

  /* An item past the end repeats the last, and is not stored. */
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    values[item] = compute (outer_place (min (first + item * WORKGROUP, N_OUTER - 1)));
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (first + item * WORKGROUP < N_OUTER)
      store (outer_place (min (first + item * WORKGROUP, N_OUTER - 1)), values[item]);
}
