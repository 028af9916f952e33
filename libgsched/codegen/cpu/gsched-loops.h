/* The innermost loops of the CPU's kernels. The files gsched-loops-*.c are built once for each instruction set, and a
 * kernel takes the best that the processor has. Only products differ in their results, by fusing multiply and add.
 *
 * Most loops do one instruction for a block of elements, its lanes. Lanes are an array of the C type of a GschedScalar.
 * A bool is a byte of 0 or 1, and an index has 64 bits. A pitch is the number of elements from one row to the next.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"

/* The arrays that a formula has in use at one time stay in the first-level cache. */
#define GSCHED_MAX_LANES 1024
/* Of the widest vector, and of a cache line. */
#define GSCHED_VECTOR_BYTES 64

static inline gint64
gsched_lane_size (GschedScalar type)
{
  static const guint8 sizes[] = { 1, 8, 4, 4, 8, 8, 4, 8 };

  return sizes[type];
}

/* The result may be the same array as an operand of its type, but overlaps none otherwise. */
typedef void (*GschedLanesFunc) (gpointer result, gconstpointer a, gconstpointer b, gconstpointer c, gint64 count);
/* Combines the lanes of each row into one total. */
typedef void (*GschedFoldFunc) (gpointer totals, gconstpointer lanes, gint64 n_rows, gint64 n_columns);
/* Gives each lane combined with all before it. @carry has 8 bytes, and takes the total from one call to the next. */
typedef void (*GschedScanFunc) (gpointer totals, gconstpointer lanes, gint64 count, gpointer carry, gboolean is_first);

/* A rectangle of lanes, and the elements in memory that it stands for. */
typedef struct
{
  gint64 n_rows;
  gint64 n_columns;
  gint64 pitch;      /* of the lanes */
  gint64 row_stride; /* these two of the elements */
  gint64 stride;
} GschedLaneRect;

/* The loops for a dtype in memory. */
typedef struct
{
  void (*load) (gpointer lanes, gconstpointer elements, const GschedLaneRect *rectangle);
  void (*store) (gpointer elements, gconstpointer lanes, const GschedLaneRect *rectangle);
  /* @mask may be NULL. */
  void (*gather) (gpointer lanes, gconstpointer elements, const gint64 *addresses, const guint8 *mask, gint64 count);
  GschedLanesFunc narrow;
  GschedLanesFunc to_bits;
  GschedLanesFunc from_bits;
} GschedFormatLoops;

typedef struct
{
  gconstpointer data;
  gint64 pitch;
} GschedMatrix;

/* sums [n_rows, n_columns] = a [n_rows, depth] × b */
typedef struct
{
  GschedMatrix a;
  GschedMatrix b;
  gpointer sums;
  gint64 pitch; /* of the sums */
  gint64 n_rows;
  gint64 n_columns;
  gint64 depth;
  gboolean accumulates; /* it adds to what the sums hold */
} GschedBlockProduct;

/* sums [n_rows, n_columns] = Σ weights[tap] × taps[tap]. Each array has GSCHED_VECTOR_BYTES to spare at its end. */
typedef struct
{
  const gconstpointer *taps;
  gint64 pitch; /* of the taps; the sums have no gaps */
  gconstpointer weights;
  gint64 n_taps;
  gpointer sums;
  gint64 n_rows;
  gint64 n_columns;
} GschedTaps;

typedef void (*GschedMultiplyFunc) (const GschedBlockProduct *product);

typedef struct
{
  /* b is [depth, n_columns]. It and the sums are aligned, and their rows padded, to GSCHED_VECTOR_BYTES. */
  GschedMultiplyFunc multiply_packed;
  /* These two are for few rows, and ask for no alignment. b is [depth, n_columns], and [n_columns, depth]. */
  GschedMultiplyFunc multiply_rows;
  GschedMultiplyFunc multiply_dots;
  void (*weigh_taps) (const GschedTaps *taps);
} GschedProductLoops;

typedef struct
{
  const char *name;
  /* For any opcode but the two casts. @type is that of its last operand. */
  GschedLanesFunc (*find_opcode) (GschedOpcode opcode, GschedScalar type);
  GschedLanesFunc (*find_cast) (GschedScalar from, GschedScalar to);
  const GschedFormatLoops *(*find_format) (const GschedDtype *dtype);
  /* These two for ADD, MUL, MIN and MAX. */
  GschedFoldFunc (*find_fold) (GschedOpcode opcode, GschedScalar type);
  GschedScanFunc (*find_scan) (GschedOpcode opcode, GschedScalar type);
  const GschedProductLoops *(*find_product) (GschedScalar type);
  /* Between arrays of lanes. With strides of 0 it fills a rectangle with one value. */
  void (*copy) (gpointer to, gconstpointer from, GschedScalar type, const GschedLaneRect *rectangle);
} GschedCpuLoops;

/* Of the instruction sets that this processor has, the best has @rank 0. Returns NULL after the last. */
const GschedCpuLoops *gsched_cpu_loops_get (guint rank);
