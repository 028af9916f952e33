/* Each round merges pairs of sorted runs. Every element of the merged run finds its own source, by a binary search for
 * how many of those before it come from the first run (Odeh, Green and others, "Merge Path", 2012). A row of n takes
 * n log² n steps in all.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-merge-sort.h"

#include "ir/gsched-ir-values.h"

typedef GschedIrValue *Value;

#define MAP(opcode, a, b) gsched_ir_map (GSCHED_OPCODE_##opcode, a, b, NULL)
#define NOT(a) MAP (NOT, a, NULL)
#define WHERE(condition, a, b) gsched_ir_map (GSCHED_OPCODE_WHERE, condition, a, b)

typedef struct
{
  Value rows;
  gboolean is_descending;
  gint64 longest_run; /* that is merged. All rounds search as far, and so share a kernel */
} Sort;

static Value
parameter (const Sort *sort, gint64 number)
{
  return gsched_ir_parameter (sort->rows->ir, GSCHED_I32, gsched_number_from_int (number));
}

static Value
literal (const Sort *sort, gint64 number)
{
  return gsched_ir_literal (sort->rows->ir, GSCHED_I32, gsched_number_from_int (number));
}

/* For each row of a matrix, its elements at those @columns. */
static Value
take (Value matrix, Value columns)
{
  Value indices[] = { gsched_ir_lay_along (gsched_ir_iota (matrix->ir, GSCHED_I64, matrix->dims[0]), 0, 2), columns };

  return gsched_ir_gather (matrix, indices);
}

static Value
count_columns (const Sort *sort)
{
  return gsched_ir_broadcast (gsched_ir_iota (sort->rows->ir, GSCHED_I32, sort->rows->dims[1]),
                              &(GschedShape){ .rank = 2, .dims = { sort->rows->dims[0], sort->rows->dims[1] } });
}

/* Whether @a sorts strictly before @b. */
static Value
comes_before (const Sort *sort, Value a, Value b)
{
  Value lower = sort->is_descending ? b : a;
  Value higher = sort->is_descending ? a : b;

  if (!gsched_dtype_is_float (a->dtype))
    return MAP (LESS, lower, higher);
  return MAP (AND, MAP (EQUAL, lower, lower), NOT (MAP (LESS_EQUAL, higher, lower)));
}

/* A key that no other sorts after. */
static GschedNumber
get_last_key (const Sort *sort)
{
  if (sort->is_descending)
    return gsched_opcode_get_identity (GSCHED_OPCODE_MAX, sort->rows->dtype);
  if (gsched_dtype_is_float (sort->rows->dtype))
    return gsched_number_from_double (__builtin_nan (""));
  return gsched_opcode_get_identity (GSCHED_OPCODE_MIN, sort->rows->dtype);
}

/* The columns in the order that sorts each block. The sort is stable, so the padding stays at the end. */
static Value
sort_blocks (const Sort *sort, gint64 block_length)
{
  gint64 length = gsched_ir_get_length (sort->rows, 1);
  gint64 n_blocks = (gint64) gsched_divide_up (length, block_length);
  GschedShape blocks = { .rank = 2, .dims = { gsched_dim (n_blocks), gsched_dim (block_length) } };
  Value padded =
      gsched_ir_pad (sort->rows, 1, gsched_dim (0), gsched_dim (n_blocks * block_length - length), get_last_key (sort));
  Value order = gsched_ir_sort (gsched_ir_split_axis (padded, 1, &blocks), 2, sort->is_descending);

  order = gsched_ir_slice (gsched_ir_merge_axes (order, 1, 3), 1, gsched_dim (0), gsched_dim (length), 1);
  return MAP (ADD, order, MAP (AND, count_columns (sort), literal (sort, -block_length)));
}

/* For @keys that are sorted in runs of @run_length: the column from which each element of the merged runs comes. */
static Value
find_sources (const Sort *sort, Value keys, gint64 run_length)
{
  Value length = parameter (sort, gsched_ir_get_length (keys, 1));
  Value run = parameter (sort, run_length);
  Value column = count_columns (sort);
  Value first_start = MAP (AND, column, parameter (sort, -2 * run_length));
  Value first_end = MAP (MIN, MAP (ADD, first_start, run), length);
  Value second_end = MAP (ADD, first_end, MAP (MIN, run, MAP (SUB, length, first_end)));

  /* Where the two runs have got to when this element's turn comes. As one goes forward the other goes back. */
  Value second = MAP (ADD, first_end, MAP (MIN, MAP (SUB, column, first_start), MAP (SUB, second_end, first_end)));
  Value first = MAP (SUB, column, MAP (SUB, second, first_end));
  Value takes_second;

  for (gint64 step = sort->longest_run; step > 0; step /= 2)
    {
      Value next_first = MAP (ADD, first, literal (sort, step));
      Value next_second = MAP (SUB, second, literal (sort, step));
      Value fits = MAP (AND, MAP (LESS_EQUAL, next_first, first_end), MAP (LESS_EQUAL, first_end, next_second));
      Value is_too_far =
          comes_before (sort, take (keys, next_second), take (keys, MAP (SUB, next_first, literal (sort, 1))));
      Value advances = MAP (AND, fits, NOT (is_too_far));

      first = WHERE (advances, next_first, first);
      second = WHERE (advances, next_second, second);
    }

  /* Of equal keys the first run's goes first, which keeps the sort stable. */
  takes_second =
      MAP (AND, MAP (LESS, second, second_end), comes_before (sort, take (keys, second), take (keys, first)));
  return WHERE (MAP (OR, takes_second, MAP (EQUAL, first, first_end)), second, first);
}

GschedIrValue *
gsched_merge_sort (GschedIrValue *rows, gboolean is_descending, gint64 block_length)
{
  Sort sort = { .rows = rows, .is_descending = is_descending, .longest_run = block_length };
  gint64 length = gsched_ir_get_length (rows, 1);
  Value order;

  gsched_assert (rows->rank == 2 && block_length < length && length <= GSCHED_MAX_MERGED_LENGTH);

  while (2 * sort.longest_run < length)
    sort.longest_run *= 2;

  order = sort_blocks (&sort, block_length);
  for (gint64 run_length = block_length; run_length < length; run_length *= 2)
    order = take (order, find_sources (&sort, take (rows, order), run_length));
  return order;
}
