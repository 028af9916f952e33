/* A reduction of at most 32 elements that lie far apart, such as the parts of a product. Each invocation has one
 * result. Such a kernel is as quick as one round trip to memory, so no loop and no barrier stands between its loads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* @bound is a constant, and no less than N_INNER. */
void
reduce_up_to (Place outer, const int bound)
{
  COMBINED total = IDENTITY;

  UNROLL
  for (int i = 0; i < bound; i++)
    {
      COMBINED element = operand0 (join (outer, inner_place (min (i, N_INNER - 1))));

      total = combine (total, i < N_INNER ? element : IDENTITY);
    }
  store (outer, compute (outer, total));
}

void
main ()
{
  int index = GROUP * WORKGROUP + MEMBER;
  Place outer = outer_place (index);

  if (index >= N_OUTER)
    return;

  if (N_INNER <= 4)
    reduce_up_to (outer, 4);
  else if (N_INNER <= 8)
    reduce_up_to (outer, 8);
  else if (N_INNER <= 16)
    reduce_up_to (outer, 16);
  else
    reduce_up_to (outer, 32);
}
