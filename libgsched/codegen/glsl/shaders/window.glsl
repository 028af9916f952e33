/* A reduction of a few elements, as in pooling. Each invocation has one result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

void
main ()
{
  int index = GROUP * WORKGROUP + MEMBER;
  Place outer = outer_place (index);
  COMBINED total = IDENTITY;

  if (index >= N_OUTER)
    return;
  UNROLL
  for (int i = 0; i < N_INNER; i++)
    total = combine (total, operand0 (join (outer, inner_place (i))));
  store (outer, compute (outer, total));
}
