/* The maximum or the average of each window.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

void
main ()
{
  int i = GROUP * WORKGROUP + MEMBER, image = quotient (i, volume (OUTPUT)) * volume (INPUT), count = 0;
  ivec3 corner = unravel (rest (i, volume (OUTPUT)), OUTPUT) * STRIDE - PAD;
  float total = TAKES_MAXIMUM == 1 ? -INFINITY : 0;

  if (i >= COUNT)
    return;
  for (int tap = 0; tap < volume (KERNEL); tap++)
    {
      ivec3 place = corner + unravel (tap, KERNEL) * DILATION;
      bool is_inside = is_within (place, INPUT);

      count += int (COUNTS_PADDING == 1 ? all (lessThan (place, INPUT + PAD_END)) : is_inside);
      if (is_inside)
        total = TAKES_MAXIMUM == 1 ? larger (total, input0[image + ravel (place, INPUT)])
                                   : total + input0[image + ravel (place, INPUT)];
    }
  store (i, compute (i, TAKES_MAXIMUM == 1 ? total : total / count));
}
