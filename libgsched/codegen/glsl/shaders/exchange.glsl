/* Changes an element that other invocations may change too, or whose word they may: it tries until none came between.
 * With FROM_BITS the value is combined with the element, and otherwise it replaces it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if ELEMENT_BITS == 64
#define WORD uint64_t
#define PARTS 1
#else
#define WORD uint
#define PARTS (32 / ELEMENT_BITS)
#endif

void
put (int address, VALUE value)
{
  int shift = (address & (PARTS - 1)) * ELEMENT_BITS;
  WORD mask = ~WORD (0) >> (PARTS - 1) * ELEMENT_BITS;
  WORD found = result[uint (address) / PARTS];
  WORD expected;

  do
    {
#ifdef FROM_BITS
      WORD bits = TO_BITS (combine (FROM_BITS (found >> shift & mask), value));
#else
      WORD bits = TO_BITS (value);
#endif

      expected = found;
      found = atomicCompSwap (result[uint (address) / PARTS], expected, expected & ~(mask << shift) | bits << shift);
    }
  while (found != expected);
}
