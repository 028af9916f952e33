/* A map or a scatter. Each invocation has ITEMS elements, a workgroup apart.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if UNROLLED_ITEMS > 1

/* It computes all before it stores any, so that their loads overlap. An item past the end repeats the last. */
void
map_unrolled (int first)
{
  Place places[UNROLLED_ITEMS];
  VALUE values[UNROLLED_ITEMS];

  UNROLL
  for (int item = 0; item < UNROLLED_ITEMS; item++)
    {
      places[item] = outer_place (min (first + item * WORKGROUP, N_OUTER - 1));
      values[item] = compute (places[item]);
    }
  UNROLL
  for (int item = 0; item < UNROLLED_ITEMS; item++)
    if (first + item * WORKGROUP < N_OUTER)
      store (places[item], values[item]);
}

#endif

void
main ()
{
  int first = GROUP * WORKGROUP * ITEMS + MEMBER;

#if UNROLLED_ITEMS > 1
  if (ITEMS == UNROLLED_ITEMS)
    {
      map_unrolled (first);
      return;
    }
#endif

  DONT_UNROLL
  for (int index = first; index < min (first + WORKGROUP * ITEMS, N_OUTER); index += WORKGROUP)
    {
      Place place = outer_place (index);

      store (place, compute (place));
    }
}
