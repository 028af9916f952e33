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
/* Every GPU has this much. */
#define LEAST_SHARED_BYTES 16384
/* The side of a plain tile's smallest block, and the elements in a run of its operands. */
#define PLAIN_RUN 4
/* What leaves enough registers for an operand that is read element by element. */
#define MAX_NARROW_SUMS 64
#define MAX_NARROW_STEP 32
/* Intel has 128 registers of 32 bytes for a subgroup. A plain tile can run in subgroups of 8, so an invocation has 128
 * words for its sums, its operands and the next step's loads. Matrices run in subgroups of 32, which leaves it 32. */
#define MAX_PLAIN_SUMS_IN_FEW_REGISTERS 32
#define MAX_MATRIX_SUMS_IN_FEW_REGISTERS 16
/* A step that is longer than the whole sum is shortened, but each length is another shader. */
#define MIN_SHORTENED_STEP 64

/* What it costs an H200 to sum the parts of a product: a barrier and a launch, and its cores' share of the cache. */
#define JOIN_NS 3100.0
#define JOIN_BYTES_A_NS 40.0
#define MIN_PART_DEPTH 64
/* Parts take memory and another shader, so they must gain more than the estimates err. Unequal parts are padded, which
 * adds a test to each load. */
#define EQUAL_PARTS_FACTOR 1.1
#define PADDED_PARTS_FACTOR 1.4

/* A time that grows with the depth of a product. */
typedef struct
{
  double fixed_ns;
  double ns_a_term;
} Cost;

typedef struct
{
  guint rows, columns, workgroup, step, n_slices;
  guint max_buffers; /* a second one can take the registers that another workgroup needs */

  /* A core runs its tiles in waves of this many. A wave's time is what its tiles spend waiting together, and a tile's
   * is what it adds to that. */
  guint n_in_wave;
  Cost wave, tile;
} Shape;

/* Each also serves with its rows and columns exchanged. The times are fitted to the layers of ResNet-50, MobileNet V2
 * and transformers on an H200. The shape that they choose there is on average 4% slower than the best of about twenty.
 */
/* clang-format off */
static const Shape matrix_shapes[] = {
  /* tile    workgroup step slices buffers    wave               tile */
  { 128, 128,   128,    64,   1,     2,    2, { 3070, 3.3 }, { 2600, 11.8 } },
  { 128,  64,   256,    64,   1,     2,    2, { 1110, 4.8 }, {  910,  7.0 } },
  { 128,  32,   128,    64,   1,     2,    2, { 1590, 6.5 }, {  310,  2.6 } },
  {  64,  64,   128,   128,   1,     2,    2, { 1910, 1.8 }, {  160,  4.1 } },
  {  64,  32,   128,   128,   1,     2,    3, { 1050, 2.2 }, {  140,  3.2 } },
  {  32,  32,   256,   256,   4,     2,    8, {  200, 0.5 }, {  500,  2.6 } },
  {  32,  16,   128,   128,   4,     2,    4, {    0, 3.1 }, {  290,  0.7 } },
  {  16,  16,   128,   256,   4,     2,    3, {  740, 1.7 }, {    0,  0.5 } },
};
static const Shape plain_shapes[] = {
  {  64,  64,   256,    16,   1,     2,    3, {    0, 19.2 }, {  650, 28.2 } },
  { 128,  64,   128,    16,   1,     1,    3, {    0, 33.0 }, { 1770, 37.3 } },
  { 128,  32,   128,    16,   1,     2,    2, {  700, 38.2 }, {  370, 12.4 } },
  {  64,  64,   128,    16,   1,     2,    3, {  460, 28.1 }, {  510, 19.3 } },
  {  64,  32,   256,    64,   4,     2,    2, { 2150,  7.7 }, {    0, 12.3 } },
  {  32,  16,   256,   128,   8,     2,    8, {  110,  1.8 }, {  600,  5.4 } },
  {  32,  16,   128,    64,   4,     2,    3, {    0,  8.9 }, {  380,  2.7 } },
  {  16,  16,   256,   128,  16,     2,    8, {  780,  1.2 }, {  420,  3.6 } },
};
/* It fits any GPU and any type, and is for where no other does. Its times are those of the first, for half the tile. */
static const Shape least_shape =
  {  64,  32,   128,    16,   1,     2,    3, {    0, 19.2 }, {  325, 14.1 } };
/* clang-format on */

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

/* Those that one invocation keeps in registers. */
static guint
count_sums (const GschedProductTiling *tiling)
{
  return tiling->n_slices * tiling->rows * tiling->columns / tiling->workgroup;
}

static gboolean
fit_matrices (GschedProductTiling *tiling, const GschedProductSize *size, const GschedTarget *target)
{
  const GschedLimits *limits = &target->limits;
  const GschedMatrixShape *matrix = &limits->matrix;
  guint64 n_blocks = tiling->workgroup / matrix->subgroup_size / tiling->n_slices;
  /* Each slice has whole matrices, and each invocation fetches whole vectors of both operands. */
  guint least_step = MAX ((guint) matrix->depth * tiling->n_slices,
                          HALVES_IN_A_VECTOR * tiling->workgroup / MIN (tiling->rows, tiling->columns));

  if (n_blocks == 0 || !divide_tile (tiling, n_blocks, matrix->rows, matrix->columns))
    return FALSE;
  if (size->has_narrow_loads && count_sums (tiling) > MAX_NARROW_SUMS)
    return FALSE;
  if (target->has_few_registers && count_sums (tiling) > MAX_MATRIX_SUMS_IN_FEW_REGISTERS)
    return FALSE;

  if (size->has_narrow_loads || target->has_few_registers)
    tiling->step = MIN (tiling->step, MAX (MAX_NARROW_STEP, least_step));
  while (tiling->step / 2 >= MAX (size->depth, MAX (least_step, MIN_SHORTENED_STEP)))
    tiling->step /= 2;
  while (tiling->step >= least_step && count_matrix_bytes (tiling) > limits->max_shared_bytes)
    tiling->step /= 2;
  if (2 * count_matrix_bytes (tiling) > limits->max_shared_bytes)
    tiling->n_buffers = 1;
  tiling->has_gaps = TRUE;

  return tiling->step >= least_step && count_staging_bytes (tiling, matrix) <= limits->max_shared_bytes;
}

static gboolean
fit_plain (GschedProductTiling *tiling, const GschedProductSize *size, const GschedTarget *target)
{
  guint64 shared_bytes = MAX (target->limits.max_shared_bytes, LEAST_SHARED_BYTES);
  guint64 line_bytes = (guint64) tiling->step * size->sum_bytes;
  guint64 bytes = (tiling->rows + tiling->columns) * line_bytes;
  guint64 bytes_with_gaps = bytes + line_bytes * 2 * PLAIN_RUN;
  /* The epilogue adds the sums of all slices in shared memory. */
  guint64 slices_bytes = (guint64) tiling->n_slices * tiling->rows * tiling->columns * size->sum_bytes;

  divide_tile (tiling, tiling->workgroup / tiling->n_slices, PLAIN_RUN, PLAIN_RUN);
  tiling->has_gaps = bytes_with_gaps <= shared_bytes;
  if (2 * bytes_with_gaps > shared_bytes)
    tiling->n_buffers = 1;

  /* Larger blocks of 64 bits would take too many registers. */
  if (size->sum_bytes > sizeof (float) && count_sums (tiling) > PLAIN_RUN * PLAIN_RUN)
    return FALSE;
  if (target->has_few_registers && count_sums (tiling) > MAX_PLAIN_SUMS_IN_FEW_REGISTERS)
    return FALSE;
  return bytes <= shared_bytes && (tiling->n_slices == 1 || slices_bytes <= shared_bytes);
}

/* The time of the busiest core. */
static double
estimate_ns (const Shape *shape, const GschedProductTiling *tiling, gint64 depth, gint64 n_cores)
{
  double n_terms = (double) gsched_align_up (depth, tiling->step);
  double n_tiles = (double) gsched_divide_up (tiling->n_tiles, n_cores);
  double n_waves = ceil (n_tiles / shape->n_in_wave);

  return n_waves * (shape->wave.fixed_ns + n_terms * shape->wave.ns_a_term) +
         n_tiles * (shape->tile.fixed_ns + n_terms * shape->tile.ns_a_term);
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
    Ranking *ranking, GschedProductPath path, Shape shape, const GschedProductSize *size, const GschedTarget *target)
{
  guint64 n_in_matrix = gsched_divide_up (size->n_rows, shape.rows) * gsched_divide_up (size->n_columns, shape.columns);
  GschedProductTiling tiling = {
    .path = path,
    .n_tiles = size->n_matrices * (gint64) n_in_matrix,
    .rows = shape.rows,
    .columns = shape.columns,
    .workgroup = shape.workgroup,
    .step = shape.step,
    .n_slices = shape.n_slices,
    .n_buffers = shape.max_buffers,
  };
  gboolean fits;

  /* Slices give work to idle cores, of which a software GPU has none. */
  if (shape.n_slices > 1 && !target->has_gpu)
    return;
  if (shape.workgroup > gsched_target_get_workgroup (target))
    return;

  if (path == GSCHED_PRODUCT_MATRICES)
    fits = fit_matrices (&tiling, size, target);
  else
    fits = fit_plain (&tiling, size, target);
  if (fits)
    rank (ranking, &tiling, estimate_ns (&shape, &tiling, size->depth, gsched_target_count_cores (target)));
}

static Ranking
rank_shapes (GschedProductPath path, const GschedProductSize *size, const GschedTarget *target)
{
  const Shape *shapes = path == GSCHED_PRODUCT_MATRICES ? matrix_shapes : plain_shapes;
  gsize n_shapes = path == GSCHED_PRODUCT_MATRICES ? G_N_ELEMENTS (matrix_shapes) : G_N_ELEMENTS (plain_shapes);
  Ranking ranking = { .count = 0 };

  for (gsize i = 0; i < n_shapes; i++)
    {
      Shape turned = shapes[i];

      turned.rows = shapes[i].columns;
      turned.columns = shapes[i].rows;
      try_shape (&ranking, path, turned, size, target);
      if (turned.rows != turned.columns)
        try_shape (&ranking, path, shapes[i], size, target);
    }
  return ranking;
}

static Ranking
rank_tiles (const GschedProductSize *size, const GschedTarget *target)
{
  Ranking ranking = { .count = 0 };

  if (size->multiplies_f16 && target->limits.matrix.rows != 0)
    ranking = rank_shapes (GSCHED_PRODUCT_MATRICES, size, target);
  if (ranking.count == 0)
    ranking = rank_shapes (GSCHED_PRODUCT_TILED, size, target);
  if (ranking.count == 0)
    try_shape (&ranking, GSCHED_PRODUCT_TILED, least_shape, size, target);

  gsched_assert (ranking.count > 0);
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
  Ranking ranking;

  if (MIN (size->n_rows, size->n_columns) < MIN_TILED_SIDE || size->n_rows * size->n_columns < MIN_TILED_RESULTS)
    {
      tilings[0] = choose_strips (size);
      return 1;
    }

  ranking = rank_tiles (size, target);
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
gsched_product_count_parts (const GschedProductSize *size, const GschedTarget *target, gint64 first_length)
{
  /* A window of 3 × 3 divides by 3 and 9. */
  static const gint64 counts[] = { 2, 3, 4, 6, 8, 9, 12, 16, 32, 64, 128 };
  double n_results = (double) size->n_matrices * (double) size->n_rows * (double) size->n_columns;
  /* Each part's sums are written once and read once. */
  double ns_a_part = 2 * n_results * size->sum_bytes / ((double) gsched_target_count_cores (target) * JOIN_BYTES_A_NS);
  double best_time = rank_tiles (size, target).times[0];
  gint64 best = 1;

  for (gsize i = 0; i < G_N_ELEMENTS (counts) && size->depth / counts[i] >= MIN_PART_DEPTH; i++)
    {
      gboolean are_equal = first_length % counts[i] == 0 || counts[i] % first_length == 0;
      GschedProductSize parts = *size;
      double time = JOIN_NS + (double) counts[i] * ns_a_part;

      parts.n_matrices *= counts[i];
      parts.depth = (gint64) gsched_divide_up (size->depth, counts[i]);
      time += rank_tiles (&parts, target).times[0];
      time *= are_equal ? EQUAL_PARTS_FACTOR : PADDED_PARTS_FACTOR;
      if (time < best_time)
        {
          best_time = time;
          best = counts[i];
        }
    }
  return best;
}
