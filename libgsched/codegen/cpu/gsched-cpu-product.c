/* Products, blocked for the caches as in Goto and van de Geijn's "Anatomy of High-Performance Matrix Multiplication".
 *
 * A unit is one tile of results. For each block of the inner axes, it packs both operands through their formulas unless
 * memory has them as the microkernel wants them, and adds their product to the tile, a strip of rows at a time. After
 * the last block, the epilogue takes each strip while that is in the first-level cache, or a chain takes the sums
 * while they are in registers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-product.h"

/* Of a result, that are added one after another. */
#define MAX_BLOCKS_IN_TURN 32

typedef struct
{
  GschedInterpreter a;
  GschedInterpreter b;
  GschedEpilogue epilogue;
  const GschedCpuKernel *kernel;
  const GschedProductPlan *plan;
  gint64 lane_size;
  GschedLaneBlock tile;
  const float *panels; /* the tile's first, if b has them */
  guint8 *packed_a;    /* or the starts of its taps */
  guint8 *packed_b;
} Product;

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
  const GschedProductPlan *plan = self->plan;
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

  if (self->panels != NULL)
    return (GschedMatrix){ .data = self->panels + terms.first * self->plan->panels.width,
                           .pitch = self->plan->panels.width };
  if (self->plan->method == GSCHED_METHOD_DOTS)
    return find_or_pack (&self->b, self->tile.columns, terms, self->packed_b);
  if (self->plan->method == GSCHED_METHOD_ROWS && gsched_interpreter_find (&self->b, &block, &matrix))
    return matrix;

  if (self->plan->method == GSCHED_METHOD_PACKED)
    clear_padding (self, terms.count);
  if (self->plan->n_taps > 1)
    pack_taps (self, terms);
  else
    gsched_interpreter_copy (&self->b, &block, self->packed_b, matrix.pitch);
  return matrix;
}

static void
find_a (Product *self, GschedAxisSpan terms, GschedBlockProduct *product)
{
  gint64 run_length = self->plan->run_length;
  GschedAxisSpan taps;

  if (self->kernel->taps == NULL)
    {
      product->a = find_or_pack (&self->a, self->tile.rows, terms, self->packed_a);
      return;
    }

  taps = (GschedAxisSpan){ .first = terms.first / run_length, .count = MAX (terms.count / run_length, 1) };
  gsched_tap_table_point (self->kernel->taps, &self->a.cursor, self->a.arguments, self->tile.rows, taps,
                          terms.first % run_length, (gpointer) self->packed_a);
  product->starts = (gconstpointer) self->packed_a;
  product->n_taps = taps.count;
}

/* Weights come from memory, since a network has more than a cache holds. So the rows of one block share out the
 * fetching of the next, which lies further down the same panels, or else at the top of the next tile's. */
static void
fetch_next_panels (const Product *self, GschedAxisSpan terms, GschedBlockProduct *product)
{
  const GschedPanels *panels = &self->plan->panels;
  gint64 row_size = panels->width * self->lane_size;
  gint64 n_passes = (gint64) gsched_divide_up (self->tile.rows.count, GSCHED_TILE_ROWS);
  gint64 n_panels = (gint64) gsched_divide_up (self->tile.columns.count, panels->width);

  product->ahead_step = MIN ((row_size + n_passes - 1) / n_passes, GSCHED_VECTOR_BYTES);
  if (terms.first + terms.count < self->plan->inner.count)
    product->ahead = terms.count * row_size;
  else
    product->ahead = n_panels * panels->pitch * self->lane_size - terms.first * row_size;
}

static void
multiply_block (Product *self, GschedAxisSpan terms, guint8 *sums, gboolean accumulates, gboolean is_final)
{
  const GschedProductPlan *plan = self->plan;
  GschedBlockProduct product = {
    .b = get_b (self, terms),
    .sums = sums,
    .pitch = plan->sums_pitch,
    .n_columns = self->tile.columns.count,
    .depth = terms.count,
    .accumulates = accumulates,
    .panel_pitch = plan->panels.pitch,
  };

  find_a (self, terms, &product);
  if (self->panels != NULL)
    fetch_next_panels (self, terms, &product);
  if (is_final && plan->runs_chain)
    product.chain = &self->epilogue.chain;

  for (gint64 done = 0; done < self->tile.rows.count; done += product.n_rows)
    {
      product.n_rows = MIN (plan->n_strip_rows, self->tile.rows.count - done);
      /* The strips of an only block all use the same memory. */
      if (plan->depth < plan->inner.count)
        product.sums = sums + done * plan->sums_pitch * self->lane_size;
      plan->multiply (&product);
      if (is_final && product.chain == NULL)
        gsched_epilogue_store (&self->epilogue, done, product.n_rows,
                               (GschedMatrix){ .data = product.sums, .pitch = plan->sums_pitch });

      if (product.starts != NULL)
        product.starts += product.n_rows * product.n_taps;
      else if (done + product.n_rows < self->tile.rows.count)
        product.a.data = (const guint8 *) product.a.data + product.n_rows * product.a.pitch * self->lane_size;
      product.ahead += product.ahead_step * terms.count * (product.n_rows / GSCHED_TILE_ROWS);
    }
}

/* If the span is all of the inner axes, this also runs the epilogue. */
static void
multiply_span (gpointer data, GschedAxisSpan span, gpointer sums)
{
  Product *self = data;
  const GschedProductPlan *plan = self->plan;
  gboolean is_whole = span.count == plan->inner.count;
  GschedAxisSpan terms;

  /* Spans are added to each other with their padding. */
  if (!is_whole)
    memset (sums, 0, self->tile.rows.count * plan->sums_pitch * self->lane_size);

  for (gint64 done = 0; done < span.count; done += terms.count)
    {
      /* A block is several whole runs, or lies within one. */
      terms = gsched_span_cut (span, done, plan->depth);
      if (plan->run_length > plan->depth)
        terms.count = MIN (terms.count, plan->run_length - terms.first % plan->run_length);
      multiply_block (self, terms, sums, done > 0, is_whole && done + terms.count == span.count);
    }
}

static void
multiply_in_halves (Product *self, gpointer sums)
{
  GschedPairwise pairwise = {
    .combine_span = multiply_span,
    .data = self,
    .max_terms = MAX_BLOCKS_IN_TURN * self->plan->depth,
    .combine = self->kernel->loops->find_opcode (GSCHED_OPCODE_ADD, self->kernel->ir->combined),
    .n_totals = self->tile.rows.count * self->plan->sums_pitch,
  };

  gsched_pairwise_run (&pairwise, self->plan->inner, sums);
  gsched_epilogue_store (&self->epilogue, 0, self->tile.rows.count,
                         (GschedMatrix){ .data = sums, .pitch = self->plan->sums_pitch });
}

static void
run_tile (Product *self, gint64 unit, gpointer sums)
{
  const GschedCpuKernel *kernel = self->kernel;
  const GschedPanels *panels = &self->plan->panels;
  GschedAxes outer = gsched_axes_of_role (kernel->ir, GSCHED_AXIS_OUTER);
  gint64 n_interleaved = self->plan->n_interleaved;
  gint64 number = unit / n_interleaved;
  gint64 matrix = number / kernel->blocks.count * n_interleaved + unit % n_interleaved;

  self->tile = gsched_blocks_get (&kernel->blocks, number % kernel->blocks.count);
  gsched_cursor_seek (&self->a.cursor, outer, matrix);
  gsched_cursor_seek (&self->b.cursor, outer, matrix);
  gsched_epilogue_enter (&self->epilogue, outer, matrix, &self->tile);
  if (panels->width > 0)
    self->panels = (const float *) self->b.arguments[panels->argument] +
                   gsched_cursor_evaluate (&self->b.cursor, panels->address) +
                   self->tile.columns.first / panels->width * panels->pitch;

  if (self->plan->inner.count > MAX_BLOCKS_IN_TURN * self->plan->depth)
    multiply_in_halves (self, sums);
  else
    multiply_span (self, self->plan->inner, sums);
}

static gint64
count_bytes_of_a (const GschedCpuKernel *kernel, const GschedProductPlan *plan)
{
  if (kernel->taps != NULL)
    return kernel->blocks.n_rows * MAX (plan->depth / plan->run_length, 1) * (gint64) sizeof (gpointer);
  return kernel->blocks.n_rows * plan->depth * gsched_lane_size (kernel->ir->combined);
}

void
gsched_cpu_run_product (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  const GschedProductPlan *plan = kernel->plan;
  const GschedLaneBlocks *blocks = &kernel->blocks;
  gint64 lane_size = gsched_lane_size (kernel->ir->combined);
  gint64 n_sums_rows = plan->depth < plan->inner.count ? blocks->n_rows : plan->n_strip_rows;
  gint64 sums_size = n_sums_rows * plan->sums_pitch * lane_size;
  gint64 b_size = plan->depth * plan->pitch * lane_size;
  GschedScratch scratch;
  guint8 *sums = gsched_scratch_init (&scratch, sums_size + b_size + count_bytes_of_a (kernel, plan));
  Product self;

  self.kernel = kernel;
  self.plan = plan;
  self.lane_size = lane_size;
  self.panels = NULL;
  self.packed_b = sums + sums_size;
  self.packed_a = self.packed_b + b_size;
  gsched_interpreter_init (&self.a, &kernel->operands[plan->a], arguments, blocks->n_rows * plan->depth);
  gsched_interpreter_init (&self.b, &kernel->operands[1 - plan->a], arguments, MAX (plan->pitch * plan->depth, 1));
  gsched_epilogue_init (&self.epilogue, &plan->epilogue, arguments, plan->n_strip_rows * blocks->n_columns);

  for (gint64 unit = first_unit; unit < past_unit; unit++)
    run_tile (&self, unit, sums);

  gsched_interpreter_clear (&self.a);
  gsched_interpreter_clear (&self.b);
  gsched_epilogue_clear (&self.epilogue);
  gsched_scratch_clear (&scratch);
}
