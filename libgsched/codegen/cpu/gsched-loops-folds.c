/* Combines neighbouring lanes, for reductions and scans.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

/* A row is dealt out to this many totals, which are then combined in pairs. The number is the same for each instruction
 * set, so that the results are. */
#define N_PARTS 32
#define N_PARTS_OF_SHORT_ROWS 8

/* Each list is X (opcode, scalar, T, the type of a scan's running total, function). */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
/* clang-format off */
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

#define INTEGER_FOLDS(X, S, T, U) \
  X (ADD, S, U, U, PLUS) X (MUL, S, U, U, TIMES) X (MIN, S, T, T, MIN) X (MAX, S, T, T, MAX)
#define FLOAT_FOLDS(X, S, T) \
  X (ADD, S, T, double, PLUS) X (MUL, S, T, double, TIMES) X (MIN, S, T, double, FLOAT_MIN) X (MAX, S, T, double, FLOAT_MAX)

#define FOR_EACH_FOLD(X) \
  INTEGER_FOLDS (X, I32, gint32, guint32) \
  INTEGER_FOLDS (X, U32, guint32, guint32) \
  INTEGER_FOLDS (X, I64, gint64, guint64) \
  INTEGER_FOLDS (X, U64, guint64, guint64) \
  FLOAT_FOLDS (X, F32, float) \
  FLOAT_FOLDS (X, F64, double)

#define DEFINE_FOLD(opcode, S, T, Total, combine) \
  ALWAYS_INLINE T fold_row_##opcode##_##S (const T *row, gint64 count, const int n_parts) \
  { \
    T parts[N_PARTS]; \
    gint64 done = n_parts; \
    memcpy (parts, row, n_parts * sizeof (T)); \
    for (; done + n_parts <= count; done += n_parts) \
      for (int i = 0; i < n_parts; i++) \
        parts[i] = combine (parts[i], row[done + i]); \
    UNROLLED for (int half = N_PARTS / 2; half > 0; half /= 2) \
      for (int i = 0; i < (half < n_parts ? half : 0); i++) \
        parts[i] = combine (parts[i], parts[half + i]); \
    T total = parts[0]; \
    for (; done < count; done++) \
      total = combine (total, row[done]); \
    return total; \
  } \
  static void fold_##opcode##_##S (gpointer totals, gconstpointer lanes, gint64 n_rows, gint64 n_columns) \
  { \
    const T *row = lanes; \
    for (T *total = totals; total < (T *) totals + n_rows; total++, row += n_columns) \
      if (n_columns >= N_PARTS) \
        *total = fold_row_##opcode##_##S (row, n_columns, N_PARTS); \
      else if (n_columns >= N_PARTS_OF_SHORT_ROWS) \
        *total = fold_row_##opcode##_##S (row, n_columns, N_PARTS_OF_SHORT_ROWS); \
      else \
        *total = fold_row_##opcode##_##S (row, n_columns, 1); \
  }

#define DEFINE_SCAN(opcode, S, T, Total, combine) \
  static void scan_##opcode##_##S (gpointer totals, gconstpointer lanes, gint64 count, gpointer carry, gboolean is_first) \
  { \
    const T *from = lanes; \
    Total total = is_first ? from[0] : combine (*(Total *) carry, from[0]); \
    *(T *) totals = (T) total; \
    for (gint64 i = 1; i < count; i++) \
      { \
        total = combine (total, from[i]); \
        ((T *) totals)[i] = (T) total; \
      } \
    *(Total *) carry = total; \
  }

#define LIST_FOLD(opcode, S, T, Total, combine) [GSCHED_SCALAR_##S][GSCHED_OPCODE_##opcode] = fold_##opcode##_##S,
#define LIST_SCAN(opcode, S, T, Total, combine) [GSCHED_SCALAR_##S][GSCHED_OPCODE_##opcode] = scan_##opcode##_##S,

FOR_EACH_FOLD (DEFINE_FOLD)
FOR_EACH_FOLD (DEFINE_SCAN)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

typedef float FourFloats __attribute__ ((vector_size (4 * sizeof (float))));
typedef double FourDoubles __attribute__ ((vector_size (4 * sizeof (double))));

/* A running sum waits for each addition. This sums four terms among themselves first, and so waits for one in four. */
static void
scan_sums_in_fours (gpointer totals, gconstpointer lanes, gint64 count, gpointer carry, gboolean is_first)
{
  const FourDoubles zeros = { -0.0, -0.0, -0.0, -0.0 };
  const float *from = lanes;
  float *to = totals;
  double start = is_first ? -0.0 : *(double *) carry;
  FourDoubles total = { start, start, start, start };
  gint64 done = 0;

  for (; done + 4 <= count; done += 4)
    {
      FourDoubles sums = { from[done], from[done + 1], from[done + 2], from[done + 3] };
      FourFloats rounded;

      sums += __builtin_shufflevector (zeros, sums, 0, 4, 2, 6);
      sums += __builtin_shufflevector (zeros, sums, 0, 1, 5, 5);
      rounded = __builtin_convertvector(total + sums, FourFloats);
      memcpy (to + done, &rounded, sizeof rounded);
      total += __builtin_shufflevector (sums, sums, 3, 3, 3, 3);
    }

  *(double *) carry = total[0];
  if (done < count)
    scan_ADD_F32 (to + done, from + done, count - done, carry, FALSE);
}

GschedFoldFunc
ISA_SYMBOL (find_fold) (GschedOpcode opcode, GschedScalar type)
{
  static const GschedFoldFunc folds[][GSCHED_N_OPCODES] = { FOR_EACH_FOLD (LIST_FOLD) };

  gsched_assert (folds[type][opcode] != NULL);
  return folds[type][opcode];
}

GschedScanFunc
ISA_SYMBOL (find_scan) (GschedOpcode opcode, GschedScalar type)
{
  static const GschedScanFunc scans[][GSCHED_N_OPCODES] = { FOR_EACH_FOLD (LIST_SCAN) };

  if (opcode == GSCHED_OPCODE_ADD && type == GSCHED_SCALAR_F32)
    return scan_sums_in_fours;
  gsched_assert (scans[type][opcode] != NULL);
  return scans[type][opcode];
}
