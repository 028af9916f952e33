/* Chooses how a product runs: which operand has the vectors, which microkernel multiplies, and how large the blocks and
 * the tiles are.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-product.h"

/* Blocks of a and b, the next block of b and a tile of sums stay in a second-level cache of 1 MiB. */
#define MAX_DEPTH 256
#define MAX_ROWS 264
#define MAX_B_BYTES (128 * 1024)
#define MAX_PACKED_B_BYTES (256 * 1024)

/* Bringing its operands into the cache costs a tile as much as this many more rows and columns would. Packing b costs
 * more than reading its panels. */
#define ROWS_FOR_PANELS 8
#define ROWS_FOR_PACKING 24
#define COLUMNS_FOR_A 8
/* Workers do not start together, and differ in speed, so the last is late by about this share of a tile. */
#define LATE_SHARE 0.25
/* Of the times that the rows or the columns are cut for the workers: for each further one, and in all. */
#define CUTS_FOR_A_WORKER 4
#define MAX_EXTRA_CUTS 64

static gint64
divide_up (gint64 a, gint64 b)
{
  return (a + b - 1) / b;
}

static gboolean
lies_along (const GschedCpuFormula *operand, GschedAxes axes, GschedAxes others)
{
  return gsched_cpu_formula_count_jumps (operand, axes) < gsched_cpu_formula_count_jumps (operand, others);
}

/* In the result, along the fastest of @axes. */
static gint64
get_stored_stride (const GschedKernelIr *ir, GschedAxes axes)
{
  const GschedInstruction *address = &ir->result.instructions.data[ir->result.address];

  return ir->affines.data[address->affine].strides[axes.past - 1];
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

  /* With channels last, the windows of a convolution are read where they lie, and its results stored as they are. */
  if (n_rows >= width / 2 && get_stored_stride (self->ir, whole->rows.axes) == 1)
    return TRUE;

  /* A linear layer's weights are then read where they lie, and only its few inputs and results are transposed. */
  if (n_rows <= GSCHED_FEW_ROWS || inner.axes.past - inner.axes.first != 1 || b->window == NULL ||
      b->window->n_affines > 1)
    return FALSE;
  if (!lies_along (b, inner.axes, whole->columns.axes))
    return FALSE;
  return n_rows <= MAX_ROWS && 2 * n_rows <= MIN (inner.count, whole->columns.count);
}

static GschedProductMethod
choose_method (const GschedCpuKernel *self, const GschedProductPlan *plan, const GschedLaneBlock *whole, gint64 width)
{
  const GschedCpuFormula *b = &self->operands[1 - plan->a];
  gboolean has_long_dots = plan->inner.count >= width;
  gboolean lies_along_inner = lies_along (b, plan->inner.axes, whole->columns.axes);

  if (whole->rows.count > GSCHED_FEW_ROWS || plan->panels.width > 0)
    return GSCHED_METHOD_PACKED;
  if (has_long_dots && (lies_along_inner || whole->columns.count < width / 2))
    return GSCHED_METHOD_DOTS;
  return GSCHED_METHOD_ROWS;
}

/* Reads a through a table of its taps, unless it is a plain matrix or has no runs. */
static void
choose_taps (GschedCpuKernel *self, GschedProductPlan *plan, GschedAxes rows)
{
  const GschedCpuWindow *window = self->operands[plan->a].window;
  GschedAxes run, taps;
  gint64 pitch;

  if (window == NULL || plan->method != GSCHED_METHOD_PACKED)
    return;

  run = gsched_tap_table_find_run (window, self->ir, plan->inner.axes);
  taps = (GschedAxes){ .first = plan->inner.axes.first, .past = run.first };
  if (taps.first == taps.past && window->n_affines == 1 &&
      gsched_axes_find_stride (self->ir, rows, window->affines[0], &pitch))
    return;
  self->taps = gsched_tap_table_new (window, self->ir, taps, run);
  if (self->taps != NULL)
    plan->run_length = gsched_axes_count (self->ir, run);
}

static void
choose_depth (const GschedKernelIr *ir, GschedProductPlan *plan)
{
  GschedAxes inner = plan->inner.axes;
  /* A dot product has a sum in each lane of a vector, so it can be longer for the same error. */
  gint64 max_depth = plan->method == GSCHED_METHOD_DOTS ? 8 * MAX_DEPTH : MAX_DEPTH;
  gboolean packs_b = plan->method != GSCHED_METHOD_DOTS && plan->panels.width == 0;

  plan->n_taps = 1;
  if (plan->run_length > max_depth)
    {
      plan->depth = gsched_share_out (plan->run_length, divide_up (plan->run_length, max_depth), 1);
      return;
    }

  if (packs_b && plan->run_length == 0 && inner.past - inner.first > 1)
    {
      gint64 n_taps = plan->inner.count / ir->lengths[inner.first];

      if (n_taps * ir->lengths[inner.past - 1] <= MIN (max_depth, plan->inner.count))
        plan->n_taps = n_taps;
    }
  plan->depth = gsched_share_out (plan->inner.count, divide_up (plan->inner.count, max_depth),
                                  MAX (plan->n_taps, plan->run_length));
}

static gint64
count_max_columns (const GschedCpuKernel *self, const GschedProductPlan *plan, gint64 width)
{
  gint64 max_bytes = plan->panels.width > 0 ? MAX_B_BYTES : MAX_PACKED_B_BYTES;
  gint64 n_columns = max_bytes / gsched_lane_size (self->ir->combined) / plan->depth;

  /* This reads b where it lies, and memory is quickest in long runs. */
  if (plan->method == GSCHED_METHOD_ROWS)
    return GSCHED_MAX_LANES;
  return CLAMP (n_columns, width, GSCHED_MAX_LANES / 2);
}

/* When the last worker ends, in the time of one result. */
static double
estimate_time (const GschedCpuKernel *self, const GschedProductPlan *plan, const GschedLaneBlocks *tiles)
{
  gint64 n_units = gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER) * tiles->count;
  gint64 n_rows = tiles->n_rows + (plan->panels.width > 0 ? ROWS_FOR_PANELS : ROWS_FOR_PACKING);
  double n_turns = (double) divide_up (n_units, self->n_workers) + LATE_SHARE;

  return n_turns * (double) n_rows * (double) (tiles->n_columns + COLUMNS_FOR_A);
}

/* The largest tiles that suit the caches, or smaller ones that go round the workers more evenly. */
static GschedLaneBlocks
choose_tiles (const GschedCpuKernel *self, const GschedProductPlan *plan, GschedLaneBlock whole, gint64 width)
{
  gint64 step = MAX (plan->panels.width, width);
  gint64 min_down = divide_up (whole.rows.count, MAX_ROWS);
  gint64 min_across = divide_up (whole.columns.count, MAX (count_max_columns (self, plan, width) / step, 1) * step);
  gint64 n_cuts = MIN (CUTS_FOR_A_WORKER * (self->n_workers - 1), MAX_EXTRA_CUTS);
  gint64 max_down = MIN (min_down + n_cuts, divide_up (whole.rows.count, GSCHED_TILE_ROWS));
  gint64 max_across = MIN (min_across + n_cuts, divide_up (whole.columns.count, step));
  GschedLaneBlocks best = { .count = 0 };
  double best_time = G_MAXDOUBLE;

  for (gint64 n_across = min_across; n_across <= max_across; n_across++)
    for (gint64 n_down = min_down; n_down <= max_down && (n_down - min_down) * (n_across - min_across) <= n_cuts;
         n_down++)
      {
        GschedLaneBlocks tiles =
            gsched_blocks_new (whole, gsched_share_out (whole.rows.count, n_down, GSCHED_TILE_ROWS),
                               gsched_share_out (whole.columns.count, n_across, step));
        double time = estimate_time (self, plan, &tiles);

        if (time < best_time)
          {
            best = tiles;
            best_time = time;
          }
      }
  return best;
}

/* With channels last, the groups of a convolution share cache lines. So one worker takes a tile of each in turn. */
static gint64
count_interleaved (const GschedKernelIr *ir, GschedAxes rows)
{
  GschedAxes outer = gsched_axes_of_role (ir, GSCHED_AXIS_OUTER);

  if (outer.first == outer.past || rows.first == rows.past ||
      get_stored_stride (ir, outer) > get_stored_stride (ir, rows))
    return 1;
  return ir->lengths[outer.past - 1];
}

void
gsched_cpu_plan_product (GschedCpuKernel *self)
{
  const GschedKernelIr *ir = self->ir;
  const GschedProductLoops *loops = self->loops->find_product (ir->combined);
  const GschedMultiplyFunc functions[] = { loops->multiply_packed, loops->multiply_rows, loops->multiply_dots };
  gint64 width = GSCHED_VECTOR_BYTES / gsched_lane_size (ir->combined);
  GschedLaneBlock whole = {
    .rows = gsched_span_of_role (ir, GSCHED_AXIS_ROW),
    .columns = gsched_span_of_role (ir, GSCHED_AXIS_COLUMN),
  };
  gboolean has_panels = ir->panel_width > 0;
  GschedProductPlan *plan;

  if (!has_panels && gsched_cpu_plan_depthwise (self))
    return;
  if (!has_panels && whole.rows.count <= GSCHED_FEW_ROWS && gsched_cpu_plan_stencil (self))
    return;

  plan = g_new0 (GschedProductPlan, 1);
  if (has_panels)
    {
      plan->panels = gsched_cpu_get_panels (ir);
      plan->a = 1 - ir->panel_operand;
    }
  else
    {
      plan->a = suits_transposed (self, &whole, width) ? 1 : 0;
    }
  if (plan->a == 1)
    whole = (GschedLaneBlock){ .rows = whole.columns, .columns = whole.rows };

  plan->inner = gsched_span_of_role (ir, GSCHED_AXIS_INNER);
  plan->method = choose_method (self, plan, &whole, width);
  plan->multiply = functions[plan->method];
  choose_taps (self, plan, whole.rows.axes);
  choose_depth (ir, plan);
  self->blocks = choose_tiles (self, plan, whole, width);
  plan->n_interleaved = count_interleaved (ir, whole.rows.axes);
  plan->sums_pitch = (gint64) gsched_align_up (self->blocks.n_columns, width);
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  plan->pitch = has_panels ? 0 : plan->sums_pitch | width;
  gsched_epilogue_plan_init (&plan->epilogue, &self->result, whole.rows.axes, whole.columns.axes);
  plan->runs_chain = plan->epilogue.is_chain && plan->method == GSCHED_METHOD_PACKED;
  plan->n_strip_rows = self->blocks.n_rows;
  if (!plan->runs_chain)
    plan->n_strip_rows = MIN (plan->n_strip_rows, gsched_count_strip_rows (plan->sums_pitch));

  self->plan = plan;
  self->n_units = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER) * self->blocks.count;
  self->run = gsched_cpu_run_product;
}
