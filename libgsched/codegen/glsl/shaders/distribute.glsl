/* Moves the elements of one part of a row to their bins. It first sorts them by their digits in shared memory, so that
 * neighbouring invocations write to neighbouring addresses.
 *
 * That takes a counting sort for each half of a digit. Every invocation counts ITEMS consecutive elements in counters
 * of its own, and one scan of all counters tells where each element goes (Merrill and Grimshaw, "High performance and
 * scalable radix sorting", 2011). So it needs no atomics and no subgroups. An odd ITEMS avoids bank conflicts.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* An entry stands for an element. From the lowest bits up it has the element's index in the part, its digit, and while
 * it is being ranked its new index. */
#define DIGIT_SHIFT 12
#define RANK_SHIFT 20
#define SOURCE_OF(entry) (entry & 0xfffu)
#define DIGIT_OF(entry) (entry >> DIGIT_SHIFT)
#define LAST_DIGIT 255

/* An invocation has 16 counters of 16 bits in 8 words. The high halves are for the half-digits from 8 on. A ninth word
 * stays 0, and makes the number odd. */
#define COUNTER_WORDS 9
#define WORD_OF(entry, shift) ((entry >> shift & 7u) * WORKGROUP + MEMBER)
#define HALF_OF(entry, shift) (entry >> (shift - 1) & 16u)
#define FIRST_SUM (COUNTER_WORDS * WORKGROUP)

/* Holds the entries, then the counters with two rows of sums behind them, and in the end the elements. */
shared uint slots[PART_LENGTH];
/* By digit: at first where its bin ends, and then what takes a sorted entry's index to its place in the row. */
shared int offsets[N_DIGITS];

/* Hillis and Steele's scan, between two rows in turn. Returns the sum of the invocations before this one. */
uint
scan_members (uint own, out uint whole)
{
  int row = FIRST_SUM;
  uint sum = own;

  MAY_UNROLL
  for (int distance = 1; distance < WORKGROUP; distance *= 2)
    {
      slots[row + MEMBER] = sum;
      barrier ();
      if (MEMBER >= distance)
        sum += slots[row + MEMBER - distance];
      row = 2 * FIRST_SUM + WORKGROUP - row;
    }

  slots[row + MEMBER] = sum;
  barrier ();
  whole = slots[row + WORKGROUP - 1];
  return sum - own;
}

/* Replaces each counter by the sum of those before it: of lower half-digits, and of earlier invocations. */
void
scan_counters ()
{
  uint words[COUNTER_WORDS];
  uint sum = 0;
  uint whole;

  MAY_UNROLL
  for (int i = 0; i < COUNTER_WORDS; i++)
    {
      words[i] = sum;
      sum += slots[MEMBER * COUNTER_WORDS + i];
    }

  /* All of the low halves come before the first high one. */
  sum = scan_members (sum, whole);
  sum += whole << 16;

  MAY_UNROLL
  for (int i = 0; i < COUNTER_WORDS; i++)
    slots[MEMBER * COUNTER_WORDS + i] = sum + words[i];
}

/* Sorts the entries in shared memory by their 4 bits from @shift on, and keeps equal ones in order. */
void
sort_entries (int shift)
{
  uint entries[ITEMS];

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    entries[item] = slots[MEMBER * ITEMS + item];
  barrier ();

  MAY_UNROLL
  for (int i = 0; i < COUNTER_WORDS; i++)
    slots[i * WORKGROUP + MEMBER] = 0;
  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      uint entry = entries[item];
      uint counters = slots[WORD_OF (entry, shift)];

      slots[WORD_OF (entry, shift)] = counters + (1u << HALF_OF (entry, shift));
      entries[item] += counters >> HALF_OF (entry, shift) << RANK_SHIFT;
    }
  barrier ();

  scan_counters ();
  barrier ();

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    entries[item] += slots[WORD_OF (entries[item], shift)] >> HALF_OF (entries[item], shift) << RANK_SHIFT;
  barrier ();

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    slots[entries[item] >> RANK_SHIFT] = entries[item] & ((1u << RANK_SHIFT) - 1);
  barrier ();
}

/* From here on an invocation's items are a workgroup apart. */
#define INDEX_OF(item) (item * WORKGROUP + MEMBER)

/* Reads the @count elements from @first on, and puts their entries in shared memory. Padding has the last digit, and so
 * stays at the end. It repeats the last element, so that no branch keeps loads from overlapping. */
void
read_part (Place outer, int first, int count, out uvec2 elements[ITEMS])
{
  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      Place place = join (outer, inner_place (first + min (INDEX_OF (item), count - 1)));
      OPERAND element = operand0 (place);
      int digit = operand1 (place);

      elements[item] = TO_WORDS (element);
      slots[INDEX_OF (item)] = uint ((INDEX_OF (item) < count ? digit : LAST_DIGIT) << DIGIT_SHIFT | INDEX_OF (item));
    }
}

/* Takes the sorted entries from shared memory. The last of each digit goes to the end of its bin. */
void
take_entries (int count, out uint entries[ITEMS])
{
  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    {
      int next = INDEX_OF (item) + 1;
      uint following = slots[min (next, PART_LENGTH - 1)];

      entries[item] = slots[INDEX_OF (item)];
      if (next == count || (next < count && DIGIT_OF (following) != DIGIT_OF (entries[item])))
        offsets[DIGIT_OF (entries[item])] -= next;
    }
}

/* Gives each invocation the elements that its entries stand for. */
void
exchange_elements (uint entries[ITEMS], inout uvec2 elements[ITEMS])
{
  UNROLL
  for (int word = 0; word < ELEMENT_WORDS; word++)
    {
      barrier ();
      MAY_UNROLL
      for (int item = 0; item < ITEMS; item++)
        slots[INDEX_OF (item)] = elements[item][word];
      barrier ();
      MAY_UNROLL
      for (int item = 0; item < ITEMS; item++)
        elements[item][word] = slots[SOURCE_OF (entries[item])];
    }
}

void
main ()
{
  int row = GROUP;
  int part = split (row, PARTS);
  int count = min (N_INNER - part * PART_LENGTH, PART_LENGTH);
  Place outer = outer_place (row);
  int ends[N_DIGITS / WORKGROUP];
  uvec2 elements[ITEMS];
  uint entries[ITEMS];

  UNROLL
  for (int i = 0; i < N_DIGITS / WORKGROUP; i++)
    ends[i] = operand2 (join (outer, feature_place (INDEX_OF (i) * PARTS.value + part)));
  read_part (outer, part * PART_LENGTH, count, elements);
  UNROLL
  for (int i = 0; i < N_DIGITS / WORKGROUP; i++)
    offsets[INDEX_OF (i)] = ends[i];
  barrier ();

  MAY_UNROLL
  for (int shift = DIGIT_SHIFT; shift < RANK_SHIFT; shift += 4)
    sort_entries (shift);
  take_entries (count, entries);
  exchange_elements (entries, elements);

  MAY_UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (INDEX_OF (item) < count)
      {
        Place place = join (outer, inner_place (offsets[DIGIT_OF (entries[item])] + INDEX_OF (item)));

        store (place, compute (place, FROM_WORDS (elements[item])));
      }
}
