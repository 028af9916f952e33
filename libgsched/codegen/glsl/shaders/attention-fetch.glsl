/* Reads a run of the queries, the keys or the values of an attention. This file is there once for each of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* The elements of a @line from @first on. Those past its end are 0, as are all unless it @is_wanted. */
PACK
FETCH (Place line, int first, bool is_wanted)
{
#ifdef WIDE_OPERAND
  PACK pack = PACK (0);

  if (is_wanted && first < LENGTH)
    FETCH_WIDE (WIDE_OPERAND, join (line, ALONG (first)), pack);
  return pack;
#else
  float elements[RUN];

  /* It loads the last element in the place of one past the end, so that no branch keeps loads from overlapping. */
  UNROLL
  for (int i = 0; i < RUN; i++)
    {
      float element = NARROW_OPERAND (join (line, ALONG (min (first + i, LENGTH - 1))));

      elements[i] = is_wanted && first + i < LENGTH ? element : 0;
    }
  return pack_run (elements);
#endif
}

#undef FETCH
#undef ALONG
#undef LENGTH
#undef NARROW_OPERAND
#undef WIDE_OPERAND
