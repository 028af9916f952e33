/* A stage with no head. An invocation computes all its items before it stores any, so that their loads overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

void
main ()
{
  int first = GROUP * (WORKGROUP * ITEMS) + MEMBER;
  VALUE values[ITEMS];

  UNROLL
  for (int item = 0; item < ITEMS; item++)
    values[item] = compute (min (first + item * WORKGROUP, COUNT - 1), 0);
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (first + item * WORKGROUP < COUNT)
      store (first + item * WORKGROUP, values[item]);
}
