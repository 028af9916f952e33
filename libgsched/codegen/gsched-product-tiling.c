/* Chooses the path and the tile of a product. The device's limits decide which tiles it can run, and an estimate of
 * their times ranks those.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-product-tiling.h"

#include <math.h>

#include "base/gsched-arithmetic.h"

#define STRIP 4
/* With fewer rows or columns, or fewer results in a matrix, over seven eighths of a small tile would be empty. */
#define MIN_TILED_SIDE 8
#define MIN_TILED_RESULTS 512

/* Shared memory is laid out in vectors of this size. */
#define VECTOR_BYTES 16
#define HALVES_IN_A_VECTOR 8
/* What leaves enough registers for an operand that is read element by element. */
#define MAX_NARROW_SUMS 64
#define MAX_NARROW_STEP 64
/* A step that is longer than the whole sum is shortened, but each length is another shader. */
#define MIN_SHORTENED_STEP 64

/* The estimates are in the clocks of a core, with round figures for an H100. */
#define USUAL_CORES 132
#define LATENCY 700.0      /* of a load that misses the caches */
#define JOIN_CLOCKS 6500.0 /* a barrier, and the launch that sums the parts of a product */
#define SHARED_BYTES_A_CLOCK 128.0
#define MEMORY_BYTES_A_CLOCK 24.0 /* while all cores use the second-level cache */
#define MATRIX_TERMS_A_CLOCK 2048.0
#define RESULTS_A_CLOCK 6.0
/* Plain tiles with blocks above 4 × 4 load less for each result, but pay only with this many invocations for a core. */
#define MIN_LARGE_INVOCATIONS 480
#define MIN_MATRIX_PART 128

typedef struct
{
  guint rows, columns, workgroup, step;
  guint n_resident; /* on one core, as registers and shared memory allow */
} Shape;

/* Each also serves with its rows and columns exchanged. */
static const Shape matrix_shapes[] = {
  { 256, 128, 256, 32, 1 }, { 128, 128, 128, 32, 2 }, { 256, 64, 128, 32, 2 }, { 128, 64, 128, 32, 3 },
  { 128, 64, 128, 64, 2 },  { 128, 32, 128, 32, 4 },  { 64, 64, 128, 64, 4 },  { 64, 64, 128, 128, 3 },
  { 64, 32, 128, 128, 4 },  { 32, 32, 128, 256, 3 },
};
static const Shape plain_shapes[] = {
  { 64, 64, 256, 16, 4 },
  { 128, 128, 256, 16, 2 },
  { 128, 64, 128, 16, 3 },
  { 128, 32, 128, 16, 4 },
};

/* Fitting a shape to the device */

/* Halves the longer side of the block until the tile has @n_blocks. Returns whether a block is at least that large. */
static gboolean
divide_tile (GschedProductTiling *tiling, guint64 n_blocks, guint64 least_rows, guint64 least_columns)
{
  tiling->block_rows = tiling->rows;
  tiling->block_columns = tiling->columns;
  for (; n_blocks > 1; n_blocks /= 2)
    {
      gboolean can_halve_rows = tiling->block_rows > least_rows;

      if (can_halve_rows && (tiling->block_rows >= tiling->block_columns || tiling->block_columns <= least_columns))
        tiling->block_rows /= 2;
      else
        tiling->block_columns /= 2;
    }
  return tiling->block_rows >= least_rows && tiling->block_columns >= least_columns;
}

/* Of one step of both operands, whichever way they run. */
static guint64
count_matrix_bytes (const GschedProductTiling *tiling)
{
  guint64 n_gaps = MAX (tiling->rows, tiling->step) + MAX (tiling->columns, tiling->step);

  return ((guint64) (tiling->rows + tiling->columns) * tiling->step / HALVES_IN_A_VECTOR + n_gaps) * VECTOR_BYTES;
}

/* The epilogue has a row of matrices from each block in shared memory. */
static guint64
count_staging_bytes (const GschedProductTiling *tiling, const GschedMatrixShape *matrix)
{
  return tiling->workgroup / matrix->subgroup_size * matrix->rows *
         (tiling->block_columns * sizeof (float) + VECTOR_BYTES);
}

static gboolean
fit_matrices (GschedProductTiling *tiling, const GschedProductSize *size, const GschedLimits *limits)
{
  const GschedMatrixShape *matrix = &limits->matrix;
  /* Each invocation fetches whole vectors of both operands. */
  guint least_step =
      MAX ((guint) matrix->depth, HALVES_IN_A_VECTOR * tiling->workgroup / MIN (tiling->rows, tiling->columns));

  if (!divide_tile (tiling, tiling->workgroup / matrix->subgroup_size, matrix->rows, matrix->columns))
    return FALSE;
  if (size->has_narrow_loads && tiling->rows * tiling->columns / tiling->workgroup > MAX_NARROW_SUMS)
    return FALSE;

  if (size->has_narrow_loads)
    tiling->step = MIN (tiling->step, MAX_NARROW_STEP);
  while (tiling->step / 2 >= MAX (size->depth, MAX (least_step, MIN_SHORTENED_STEP)))
    tiling->step /= 2;
  while (tiling->step >= least_step && count_matrix_bytes (tiling) > limits->max_shared_bytes)
    tiling->step /= 2;
  tiling->n_buffers = 2 * count_matrix_bytes (tiling) <= limits->max_shared_bytes ? 2 : 1;
  tiling->has_gaps = TRUE;

  return tiling->step >= least_step && count_staging_bytes (tiling, matrix) <= limits->max_shared_bytes;
}

/* One buffer without gaps takes at most the 16 KiB that every GPU has. */
static gboolean
fit_plain (GschedProductTiling *tiling, const GschedProductSize *size, const GschedLimits *limits)
{
  guint64 bytes_with_gaps = (guint64) tiling->step * (tiling->rows + tiling->columns + 2 * 4) * size->sum_bytes;

  divide_tile (tiling, tiling->workgroup, 4, 4);
  tiling->has_gaps = bytes_with_gaps <= limits->max_shared_bytes;
  tiling->n_buffers = 2 * bytes_with_gaps <= limits->max_shared_bytes ? 2 : 1;

  /* Larger blocks of 64 bits would take too many registers. */
  return size->sum_bytes <= sizeof (float) || tiling->block_rows * tiling->block_columns == 4 * 4;
}

/* Estimates */

static double
count_cores (const GschedLimits *limits)
{
  return limits->n_cores != 0 ? (double) limits->n_cores : USUAL_CORES;
}

/* A core takes as long as its shared memory and its multipliers are busy, or as its tiles wait for their loads. */
static double
estimate_matrices (const GschedProductTiling *tiling, const GschedProductSize *size, guint n_resident, double n_cores)
{
  double n_results = (double) tiling->rows * tiling->columns;
  double n_blocks = n_results / tiling->block_rows / tiling->block_columns;
  double line_clocks = tiling->step * sizeof (guint16) / SHARED_BYTES_A_CLOCK;
  double publishing = (tiling->rows + tiling->columns) * line_clocks;
  double multiplying = n_blocks * (tiling->block_rows + tiling->block_columns) * line_clocks +
                       n_results * tiling->step / MATRIX_TERMS_A_CLOCK;
  double storing = n_results / RESULTS_A_CLOCK;
  double n_steps = ceil ((double) size->depth / tiling->step);
  double n_in_turn = ceil ((double) tiling->n_tiles / n_cores);

  /* The first-level cache is the same memory, so fetching costs as much as publishing. */
  double busy = n_steps * (2 * publishing + multiplying) + storing;
  double alone =
      n_steps * (publishing + MAX (LATENCY, multiplying)) + storing + (1 + tiling->block_rows / 16.0) * LATENCY;

  return MAX (n_in_turn * busy, ceil (n_in_turn / n_resident) * alone);
}

/* In instructions for each inner index, where a load from shared memory counts as 2 for each element, and one from
 * memory as 8. */
static double
estimate_plain (const GschedProductTiling *tiling, double n_cores)
{
  guint n_sums = tiling->block_rows * tiling->block_columns;
  double each = n_sums + 2 * (tiling->block_rows + tiling->block_columns);
  double tile = each * tiling->workgroup + 8 * (tiling->rows + tiling->columns);
  gboolean leaves_cores_idle =
      n_sums > 4 * 4 && (double) tiling->n_tiles * tiling->workgroup < MIN_LARGE_INVOCATIONS * n_cores;

  return ceil ((double) tiling->n_tiles / n_cores) * tile * (leaves_cores_idle ? 4 : 1);
}

/* The list */

typedef struct
{
  GschedProductTiling tilings[GSCHED_MAX_PRODUCT_TILINGS];
  double times[GSCHED_MAX_PRODUCT_TILINGS];
  guint count;
} Ranking;

static void
rank (Ranking *ranking, const GschedProductTiling *tiling, double time)
{
  guint place = ranking->count;

  /* Two shapes may come out alike once their steps are shortened. */
  for (guint i = 0; i < ranking->count; i++)
    if (ranking->tilings[i].rows == tiling->rows && ranking->tilings[i].columns == tiling->columns &&
        ranking->tilings[i].step == tiling->step)
      return;

  for (; place > 0 && time < ranking->times[place - 1]; place--)
    if (place < GSCHED_MAX_PRODUCT_TILINGS)
      {
        ranking->tilings[place] = ranking->tilings[place - 1];
        ranking->times[place] = ranking->times[place - 1];
      }
  if (place == GSCHED_MAX_PRODUCT_TILINGS)
    return;

  ranking->tilings[place] = *tiling;
  ranking->times[place] = time;
  ranking->count = MIN (ranking->count + 1, GSCHED_MAX_PRODUCT_TILINGS);
}

static void
try_shape (
    Ranking *ranking, GschedProductPath path, Shape shape, const GschedProductSize *size, const GschedLimits *limits)
{
  guint64 n_in_matrix = gsched_divide_up (size->n_rows, shape.rows) * gsched_divide_up (size->n_columns, shape.columns);
  GschedProductTiling tiling = {
    .path = path,
    .n_tiles = size->n_matrices * (gint64) n_in_matrix,
    .rows = shape.rows,
    .columns = shape.columns,
    .workgroup = shape.workgroup,
    .step = shape.step,
  };

  if (path == GSCHED_PRODUCT_MATRICES && fit_matrices (&tiling, size, limits))
    rank (ranking, &tiling, estimate_matrices (&tiling, size, shape.n_resident, count_cores (limits)));
  if (path == GSCHED_PRODUCT_TILED && fit_plain (&tiling, size, limits))
    rank (ranking, &tiling, estimate_plain (&tiling, count_cores (limits)));
}

static Ranking
rank_tiles (GschedProductPath path, const GschedProductSize *size, const GschedLimits *limits)
{
  const Shape *shapes = path == GSCHED_PRODUCT_MATRICES ? matrix_shapes : plain_shapes;
  gsize n_shapes = path == GSCHED_PRODUCT_MATRICES ? G_N_ELEMENTS (matrix_shapes) : G_N_ELEMENTS (plain_shapes);
  Ranking ranking = { .count = 0 };

  for (gsize i = 0; i < n_shapes; i++)
    {
      Shape turned = shapes[i];

      turned.rows = shapes[i].columns;
      turned.columns = shapes[i].rows;
      try_shape (&ranking, path, turned, size, limits);
      if (turned.rows != turned.columns)
        try_shape (&ranking, path, shapes[i], size, limits);
    }
  return ranking;
}

static GschedProductTiling
choose_strips (const GschedProductSize *size)
{
  gint64 shorter = MIN (size->n_rows, size->n_columns);
  GschedProductTiling tiling = { .path = GSCHED_PRODUCT_THIN, .side = shorter == 1 ? 1 : STRIP };

  tiling.n_tiles =
      size->n_matrices * (gint64) gsched_divide_up (shorter, tiling.side) * MAX (size->n_rows, size->n_columns);
  return tiling;
}

guint
gsched_product_list_tilings (const GschedProductSize *size,
                             const GschedTarget *target,
                             GschedProductTiling tilings[GSCHED_MAX_PRODUCT_TILINGS])
{
  Ranking ranking = { .count = 0 };

  if (MIN (size->n_rows, size->n_columns) < MIN_TILED_SIDE || size->n_rows * size->n_columns < MIN_TILED_RESULTS)
    {
      tilings[0] = choose_strips (size);
      return 1;
    }

  if (size->multiplies_f16 && target->limits.matrix.rows != 0)
    ranking = rank_tiles (GSCHED_PRODUCT_MATRICES, size, &target->limits);
  if (ranking.count == 0)
    ranking = rank_tiles (GSCHED_PRODUCT_TILED, size, &target->limits);
  memcpy (tilings, ranking.tilings, sizeof ranking.tilings);
  return ranking.count;
}

GschedProductTiling
gsched_product_choose_tiling (const GschedProductSize *size, const GschedTarget *target)
{
  GschedProductTiling tilings[GSCHED_MAX_PRODUCT_TILINGS];

  gsched_product_list_tilings (size, target, tilings);
  return tilings[0];
}

gint64
gsched_product_count_matrix_parts (const GschedProductSize *size, const GschedTarget *target)
{
  /* A window of 3 × 3 divides by 3 and 9. */
  static const gint64 counts[] = { 2, 3, 4, 6, 9, 12, 16, 32, 64, 128 };
  double n_results = (double) size->n_matrices * (double) size->n_rows * (double) size->n_columns;
  /* Each part's sums are written once and read once. */
  double clocks_a_part = 2 * n_results * sizeof (float) / (count_cores (&target->limits) * MEMORY_BYTES_A_CLOCK);
  double best_time = rank_tiles (GSCHED_PRODUCT_MATRICES, size, &target->limits).times[0];
  gint64 best = 1;

  for (gsize i = 0; i < G_N_ELEMENTS (counts) && size->depth / counts[i] >= MIN_MATRIX_PART; i++)
    {
      GschedProductSize parts = *size;
      double time = JOIN_CLOCKS + (double) counts[i] * clocks_a_part;

      parts.n_matrices *= counts[i];
      parts.depth = (gint64) gsched_divide_up (size->depth, counts[i]);
      time += rank_tiles (GSCHED_PRODUCT_MATRICES, &parts, &target->limits).times[0];
      if (time < best_time)
        {
          best_time = time;
          best = counts[i];
        }
    }
  return best;
}
