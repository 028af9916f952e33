/* Sums, or takes the maximum of, runs along an axis. Where a run's elements are neighbours, LANES invocations share it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if TAKES_MAXIMUM
#define START (-INFINITY)
#define COMBINE(a, b) larger (a, b)
#else
#define START 0
#define COMBINE(a, b) ((a) + (b))
#endif

#if LANES > 1
shared float partial[WORKGROUP];
#endif

void
main ()
{
  int i = GROUP * (WORKGROUP / LANES) + MEMBER / LANES, lane = MEMBER % LANES, row = quotient (i, INNER);
  int first = rest (row, PLACES) * TAPS, start = (quotient (row, PLACES) * LENGTH + first) * INNER + rest (i, INNER);
  float total = START;

  for (int tap = lane; i < COUNT && tap < TAPS; tap += LANES)
    if (LENGTH % max (TAPS, 1) == 0 || first + tap < LENGTH)
      total = COMBINE (total, input0[start + tap * INNER]);
#if LANES > 1
  partial[MEMBER] = total;
  barrier ();
  for (int other = 1; lane == 0 && other < LANES; other++)
    total = COMBINE (total, partial[MEMBER + other]);
#endif
  if (lane == 0 && i < COUNT)
    store (i, compute (i, total));
}
