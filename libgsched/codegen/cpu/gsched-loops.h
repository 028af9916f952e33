/* The innermost loops of the CPU's kernels. The files gsched-loops-*.c are built once for each instruction set, and a
 * kernel takes the best that the processor has. Their results are the same, but for the one thing that
 * @fuses says.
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
/* Gives each lane combined with all before it. @carry takes the total from call to call, as an f64 for floats. */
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

/* A chain is an epilogue of f32 in which each link changes the one value x, so that this stays in a register. */
typedef enum
{
  GSCHED_LINK_ADD,
  GSCHED_LINK_SUB, /* these two with x on the left */
  GSCHED_LINK_DIV,
  GSCHED_LINK_MUL,
  GSCHED_LINK_MIN, /* these two with one operand for all rows, which is neither a NaN nor a zero */
  GSCHED_LINK_MAX,
  GSCHED_LINK_LEAK, /* multiplies where x is below 0 */

  /* The rest have no operand. */
  GSCHED_LINK_RECTIFY, /* the maximum of x and 0 */
  GSCHED_LINK_CALL,    /* a function of x */
  GSCHED_LINK_KEEP,    /* these two enclose the links of f, and make x × f (x) of it, as in SiLU and GELU */
  GSCHED_LINK_GATE,
} GschedLinkKind;

typedef struct
{
  GschedLinkKind kind;
  gboolean is_broadcast; /* the operand has one element for each row */
  const float *operand;
  gint64 pitch;
  GschedLanesFunc function;
} GschedChainLink;

#define GSCHED_MAX_LINKS 10

typedef struct
{
  guint n_links;
  GschedChainLink links[GSCHED_MAX_LINKS];
  float *results;
  gint64 pitch;
} GschedChain;

/* A rectangle of a chain's arrays. */
typedef struct
{
  gint64 row;
  gint64 column;
  gint64 n_rows;
  gint64 n_columns;
} GschedChainPart;

/* multiply_packed() is quickest for a multiple of this many rows. */
#define GSCHED_TILE_ROWS 6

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

  /* The rest is for multiply_packed(), and may be left 0. */

  /* In place of @a: each of its rows is @n_taps runs of equal length, which begin at @starts[row × n_taps + tap]. */
  const gconstpointer *starts;
  gint64 n_taps;
  /* b is cut into panels of @b.pitch columns, with this many elements from one to the next. */
  gint64 panel_pitch;
  /* For each term and each GSCHED_TILE_ROWS it fetches a cache line: the first is @ahead bytes from the start of the
   * panel, and each further one @ahead_step bytes on. They need not exist. */
  gint64 ahead;
  gint64 ahead_step;
  /* Only for f32. It takes the sums, as its rows from @first_row on. What @sums then holds is undefined. */
  const GschedChain *chain;
  gint64 first_row;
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
  /* b is [depth, n_columns]. Its rows and those of the sums are padded to GSCHED_VECTOR_BYTES. */
  GschedMultiplyFunc multiply_packed;
  /* These two are for few rows, and ask for no padding. b is [depth, n_columns], and [n_columns, depth]. */
  GschedMultiplyFunc multiply_rows;
  GschedMultiplyFunc multiply_dots;
  void (*weigh_taps) (const GschedTaps *taps);
} GschedProductLoops;

typedef struct
{
  const char *name;
  gboolean fuses;     /* multiply and add, within products and the functions of f32. Only x86's baseline does not */
  gint64 panel_width; /* of f32, that multiply_packed() reads best; a multiple of GSCHED_VECTOR_BYTES */
  /* For any opcode but the two casts. @type is that of its last operand. */
  GschedLanesFunc (*find_opcode) (GschedOpcode opcode, GschedScalar type);
  GschedLanesFunc (*find_cast) (GschedScalar from, GschedScalar to);
  const GschedFormatLoops *(*find_format) (const GschedDtype *dtype);
  /* These two for ADD, MUL, MIN and MAX. */
  GschedFoldFunc (*find_fold) (GschedOpcode opcode, GschedScalar type);
  GschedScanFunc (*find_scan) (GschedOpcode opcode, GschedScalar type);
  const GschedProductLoops *(*find_product) (GschedScalar type);
  /* A depthwise convolution of f32: sums[row, column] = Σ b[tap, column] × starts[row × n_taps + tap][column]. Only the
   * rows of the sums are padded. It takes a chain too. */
  GschedMultiplyFunc weigh_channels;
  /* The sums are only those of @part. */
  void (*run_chain) (const GschedChain *chain, GschedMatrix sums, GschedChainPart part);
  /* 1 / (exp (-a) + 1) for f32, in one pass and with the same bits. */
  GschedLanesFunc sigmoid;
  /* Between arrays of lanes. With strides of 0 it fills a rectangle with one value. */
  void (*copy) (gpointer to, gconstpointer from, GschedScalar type, const GschedLaneRect *rectangle);
} GschedCpuLoops;

/* Of the instruction sets that this processor has, the best has @rank 0. Returns NULL after the last. */
const GschedCpuLoops *gsched_cpu_loops_get (guint rank);
