/* Products, blocked for the caches as in Goto and van de Geijn's "Anatomy of High-Performance Matrix Multiplication".
 *
 * A unit is one tile of results. For each block of the inner axes, it packs both operands through their formulas unless
 * memory has them as the microkernel wants them, and adds their product to the tile. The result's formula then reads
 * the tile from the cache. The operand whose elements are broadcast is called a, and its axes the rows; it may be
 * either of the kernel's.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

/* A tile of f32 and a block of b take 600 KiB at most, and stay in the second-level cache. */
#define MAX_ROWS 512
#define MAX_COLUMN_BYTES 896
#define MAX_DEPTH 256
/* Tiles are not cut smaller than this for more workers, since each packs its own operands. */
#define MIN_ROWS 24
#define MIN_COLUMN_BYTES 192
/* Up to here, packing b takes longer than it saves. */
#define FEW_ROWS 3
/* Of a result, that are added one after another. */
#define MAX_BLOCKS_IN_TURN 32

typedef enum
{
  METHOD_PACKED,
  METHOD_ROWS,
  METHOD_DOTS,
} Method;

typedef struct
{
  Method method;
  GschedMultiplyFunc multiply;
  guint a; /* which operand that is */
  GschedAxisSpan inner;
  gint64 depth;  /* of a block */
  gint64 n_taps; /* if above 1, a block has this many positions of the faster inner axes for each of the slowest */
  gint64 pitch;  /* of a block of b that is packed */
  gint64 sums_pitch;
} Plan;

typedef struct
{
  const GschedCpuKernel *kernel;
  const Plan *plan;
  gint64 lane_size;
  GschedInterpreter a;
  GschedInterpreter b;
  GschedInterpreter result;
  GschedLaneBlock tile;
  guint8 *packed_a;
  guint8 *packed_b;
} Product;

/* Running */

static GschedMatrix
find_or_pack (GschedInterpreter *operand, GschedAxisSpan rows, GschedAxisSpan columns, gpointer packed)
{
  GschedLaneBlock block = { .rows = rows, .columns = columns };
  GschedMatrix matrix = { .data = packed, .pitch = columns.count };

  if (!gsched_interpreter_find (operand, &block, &matrix))
    gsched_interpreter_copy (operand, &block, packed, columns.count);
  return matrix;
}

/* One tap of a convolution has the same padding in each channel, so its channels are copied together. */
static void
pack_taps (Product *self, GschedAxisSpan terms)
{
  const Plan *plan = self->plan;
  GschedAxes channels = { .first = terms.axes.first, .past = terms.axes.first + 1 };
  GschedAxes taps = { .first = channels.past, .past = terms.axes.past };
  GschedLaneBlock block = {
    .rows = { .axes = channels, .first = terms.first / plan->n_taps, .count = terms.count / plan->n_taps },
    .columns = self->tile.columns,
  };

  gsched_assert (terms.first % plan->n_taps == 0 && terms.count % plan->n_taps == 0);

  for (gint64 tap = 0; tap < plan->n_taps; tap++)
    {
      gsched_cursor_seek (&self->b.cursor, taps, tap);
      gsched_interpreter_copy (&self->b, &block, self->packed_b + tap * plan->pitch * self->lane_size,
                               plan->n_taps * plan->pitch);
    }
}

/* The microkernel reads whole vectors. What it makes of the rest is unused, but stray subnormals would slow it. */
static void
clear_padding (const Product *self, gint64 depth)
{
  static const guint64 zero = 0;
  gint64 width = GSCHED_VECTOR_BYTES / self->lane_size;
  gint64 n_whole = self->tile.columns.count & -width;
  GschedLaneRect padding = { .n_rows = depth, .n_columns = width, .pitch = self->plan->pitch };

  if (n_whole < self->tile.columns.count)
    self->kernel->loops->copy (self->packed_b + n_whole * self->lane_size, &zero, self->kernel->ir->combined, &padding);
}

static GschedMatrix
get_b (Product *self, GschedAxisSpan terms)
{
  GschedLaneBlock block = { .rows = terms, .columns = self->tile.columns };
  GschedMatrix matrix = { .data = self->packed_b, .pitch = self->plan->pitch };

  if (self->plan->method == METHOD_DOTS)
    return find_or_pack (&self->b, self->tile.columns, terms, self->packed_b);
  if (self->plan->method == METHOD_ROWS && gsched_interpreter_find (&self->b, &block, &matrix))
    return matrix;

  if (self->plan->method == METHOD_PACKED)
    clear_padding (self, terms.count);
  if (self->plan->n_taps > 1)
    pack_taps (self, terms);
  else
    gsched_interpreter_copy (&self->b, &block, self->packed_b, matrix.pitch);
  return matrix;
}

static void
multiply_span (gpointer data, GschedAxisSpan span, gpointer sums)
{
  Product *self = data;

  /* Spans are added to each other with their padding. */
  if (span.count < self->plan->inner.count)
    memset (sums, 0, self->tile.rows.count * self->plan->sums_pitch * self->lane_size);

  for (gint64 done = 0; done < span.count; done += self->plan->depth)
    {
      GschedAxisSpan terms = gsched_span_cut (span, done, self->plan->depth);
      GschedBlockProduct product = {
        .a = find_or_pack (&self->a, self->tile.rows, terms, self->packed_a),
        .b = get_b (self, terms),
        .sums = sums,
        .pitch = self->plan->sums_pitch,
        .n_rows = self->tile.rows.count,
        .n_columns = self->tile.columns.count,
        .depth = terms.count,
        .accumulates = done > 0,
      };

      self->plan->multiply (&product);
    }
}

static void
run_tile (Product *self, gint64 unit, gpointer sums)
{
  const GschedCpuKernel *kernel = self->kernel;
  GschedAxes outer = gsched_axes_of_role (kernel->ir, GSCHED_AXIS_OUTER);
  gint64 matrix = unit / kernel->blocks.count;
  GschedPairwise pairwise = {
    .combine_span = multiply_span,
    .data = self,
    .max_terms = MAX_BLOCKS_IN_TURN * self->plan->depth,
    .combine = kernel->loops->find_opcode (GSCHED_OPCODE_ADD, kernel->ir->combined),
  };

  self->tile = gsched_blocks_get (&kernel->blocks, unit % kernel->blocks.count);
  gsched_cursor_seek (&self->a.cursor, outer, matrix);
  gsched_cursor_seek (&self->b.cursor, outer, matrix);
  gsched_cursor_seek (&self->result.cursor, outer, matrix);

  pairwise.n_totals = self->tile.rows.count * self->plan->sums_pitch;
  gsched_pairwise_run (&pairwise, self->plan->inner, sums);
  gsched_interpreter_store (&self->result, &self->tile,
                            (GschedMatrix){ .data = sums, .pitch = self->plan->sums_pitch });
}

static void
run_tiles (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  const Plan *plan = kernel->plan;
  const GschedLaneBlocks *blocks = &kernel->blocks;
  gint64 lane_size = gsched_lane_size (kernel->ir->combined);
  gint64 sums_size = blocks->n_rows * plan->sums_pitch * lane_size;
  gint64 b_size = plan->depth * plan->pitch * lane_size;
  GschedScratch scratch;
  guint8 *sums = gsched_scratch_init (&scratch, sums_size + b_size + blocks->n_rows * plan->depth * lane_size);
  Product self;

  self.kernel = kernel;
  self.plan = plan;
  self.lane_size = lane_size;
  self.packed_b = sums + sums_size;
  self.packed_a = self.packed_b + b_size;
  gsched_interpreter_init (&self.a, &kernel->operands[plan->a], arguments, blocks->n_rows * plan->depth);
  gsched_interpreter_init (&self.b, &kernel->operands[1 - plan->a], arguments, blocks->n_columns * plan->depth);
  gsched_interpreter_init (&self.result, &kernel->result, arguments, blocks->n_rows * blocks->n_columns);

  for (gint64 unit = first_unit; unit < past_unit; unit++)
    run_tile (&self, unit, sums);

  gsched_interpreter_clear (&self.a);
  gsched_interpreter_clear (&self.b);
  gsched_interpreter_clear (&self.result);
  gsched_scratch_clear (&scratch);
}

/* Planning */

static gint64
divide_up (gint64 a, gint64 b)
{
  return (a + b - 1) / b;
}

/* The size of about equal parts of @count, which is a multiple of @multiple. */
static gint64
share_out (gint64 count, gint64 n_parts, gint64 multiple)
{
  return divide_up (divide_up (count, n_parts), multiple) * multiple;
}

static gboolean
lies_along (const GschedCpuFormula *operand, GschedAxes axes, GschedAxes others)
{
  return gsched_cpu_formula_count_jumps (operand, axes) < gsched_cpu_formula_count_jumps (operand, others);
}

/* Whether the kernel's rows should be the columns, along which vectors lie. */
static gboolean
suits_transposed (const GschedCpuKernel *self, const GschedLaneBlock *whole, gint64 width)
{
  GschedAxisSpan inner = gsched_span_of_role (self->ir, GSCHED_AXIS_INNER);
  const GschedCpuFormula *b = &self->operands[1];
  gint64 n_rows = whole->rows.count;

  if (whole->columns.count < width / 2)
    return whole->columns.count < n_rows;

  /* A linear layer's weights are then read where they lie, and only its few inputs and results are transposed. */
  if (n_rows <= FEW_ROWS || inner.axes.past - inner.axes.first != 1 || b->window == NULL || b->window->n_affines > 1)
    return FALSE;
  if (!lies_along (b, inner.axes, whole->columns.axes))
    return FALSE;
  return 2 * n_rows <= MIN (MAX_ROWS, MIN (inner.count, whole->columns.count));
}

static Method
choose_method (const GschedCpuKernel *self, const Plan *plan, const GschedLaneBlock *whole, gint64 width)
{
  const GschedCpuFormula *b = &self->operands[1 - plan->a];
  gboolean has_long_dots = plan->inner.count >= width;
  gboolean lies_along_inner = lies_along (b, plan->inner.axes, whole->columns.axes);

  if (whole->rows.count > FEW_ROWS)
    return METHOD_PACKED;
  if (has_long_dots && (lies_along_inner || whole->columns.count < width / 2))
    return METHOD_DOTS;
  return METHOD_ROWS;
}

static void
choose_depth (const GschedKernelIr *ir, Plan *plan)
{
  GschedAxes inner = plan->inner.axes;
  /* A dot product has a sum in each lane of a vector, so it can be longer for the same error. */
  gint64 max_depth = plan->method == METHOD_DOTS ? 8 * MAX_DEPTH : MAX_DEPTH;

  plan->n_taps = 1;
  if (plan->method != METHOD_DOTS && inner.past - inner.first > 1)
    {
      gint64 n_taps = plan->inner.count / ir->lengths[inner.first];

      if (n_taps * ir->lengths[inner.past - 1] <= MIN (max_depth, plan->inner.count))
        plan->n_taps = n_taps;
    }
  plan->depth = share_out (plan->inner.count, divide_up (plan->inner.count, max_depth), plan->n_taps);
}

static GschedLaneBlocks
choose_tiles (const GschedCpuKernel *self, const Plan *plan, GschedLaneBlock whole, gint64 width)
{
  gint64 lane_size = gsched_lane_size (self->ir->combined);
  gint64 n_wanted = divide_up (self->n_workers, gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER));
  gint64 max_columns = MAX_COLUMN_BYTES / lane_size;
  gint64 n_down = divide_up (whole.rows.count, MAX_ROWS);
  gint64 n_across;

  /* These read b where it lies, and memory is quickest in long runs. */
  if (plan->method == METHOD_ROWS)
    max_columns = GSCHED_MAX_LANES;
  else if (plan->method == METHOD_DOTS)
    max_columns = CLAMP (MAX_DEPTH * max_columns / plan->depth, width, GSCHED_MAX_LANES);
  n_across = divide_up (whole.columns.count, max_columns);

  /* A few tiles must go round the workers evenly. Narrower ones cost nothing, and lower ones pack b again. */
  while (n_down * n_across % n_wanted != 0 && n_down * n_across < 4 * n_wanted)
    {
      gint64 n_rows = whole.rows.count / (n_down + 1);
      gint64 n_columns = whole.columns.count / (n_across + 1);

      if (n_columns * lane_size >= MIN_COLUMN_BYTES && 4 * n_columns >= n_rows)
        n_across++;
      else if (n_rows >= MIN_ROWS)
        n_down++;
      else
        break;
    }
  return gsched_blocks_new (whole, share_out (whole.rows.count, n_down, 8),
                            share_out (whole.columns.count, n_across, width));
}

void
gsched_cpu_plan_product (GschedCpuKernel *self)
{
  const GschedProductLoops *loops = self->loops->find_product (self->ir->combined);
  const GschedMultiplyFunc functions[] = { loops->multiply_packed, loops->multiply_rows, loops->multiply_dots };
  gint64 width = GSCHED_VECTOR_BYTES / gsched_lane_size (self->ir->combined);
  GschedLaneBlock whole = {
    .rows = gsched_span_of_role (self->ir, GSCHED_AXIS_ROW),
    .columns = gsched_span_of_role (self->ir, GSCHED_AXIS_COLUMN),
  };
  Plan *plan;

  if (whole.rows.count <= FEW_ROWS && gsched_cpu_plan_stencil (self))
    return;

  plan = g_new0 (Plan, 1);
  if (suits_transposed (self, &whole, width))
    {
      whole = (GschedLaneBlock){ .rows = whole.columns, .columns = whole.rows };
      plan->a = 1;
    }

  plan->inner = gsched_span_of_role (self->ir, GSCHED_AXIS_INNER);
  plan->method = choose_method (self, plan, &whole, width);
  plan->multiply = functions[plan->method];
  choose_depth (self->ir, plan);
  self->blocks = choose_tiles (self, plan, whole, width);
  plan->sums_pitch = divide_up (self->blocks.n_columns, width) * width;
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  plan->pitch = plan->sums_pitch | width;

  self->plan = plan;
  self->n_units = gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER) * self->blocks.count;
  self->run = run_tiles;
}
