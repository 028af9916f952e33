/* Takes elements along an axis by a table of indices, or weighted sums of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* Gives -1 for one that is out of range. */
int
read_index (int place)
{
#if HAS_WIDE_INDICES
  ivec2 halves = input1[place];
  int index = halves.y == halves.x >> 31 ? halves.x : LENGTH;
#else
  int index = input1[place];
#endif

  return index < -LENGTH || index >= LENGTH ? -1 : index < 0 ? index + LENGTH : index;
}

float
from_bits (float type, int bits)
{
  return intBitsToFloat (bits);
}

int
from_bits (int type, int bits)
{
  return bits;
}

HEAD
take (int start, int place)
{
  HEAD total = 0;

  for (int tap = place * TAPS; tap < (place + 1) * TAPS; tap++)
    {
      int index = read_index (tap);

      if (index < 0)
        return from_bits (total, FILL);
#if IS_WEIGHTED
      if (input2[tap] != 0)
        total += input2[tap] * input0[start + index * INNER];
#else
      total = HEAD (input0[start + index * INNER]);
#endif
    }
  return total;
}

void
main ()
{
  int i = GROUP * WORKGROUP + MEMBER, row = quotient (i, INNER);

  if (i < COUNT)
    store (i, compute (i, take (quotient (row, PLACES) * LENGTH * INNER + rest (i, INNER), rest (row, PLACES))));
}
