/* Depthwise convolutions and pools of planes: products with few rows, and reductions, whose windows are short and
 * overlap.
 *
 * The results are planes, of one or two axes. Where a few steps along an inner axis go as far as a few along an axis of
 * the plane, the one tap reads what the other reads for a later result. So the operand is evaluated only for the first
 * tap of each such kind, its phase, over a plane with a margin, and each tap is that plane shifted. A window with a
 * stride of 1 has one phase, and one of 2 has two for each axis.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

#define MAX_TAPS 128
/* Of the phases of a unit together. With its results, they stay in the first-level cache. */
#define MAX_BYTES 16384
#define MAX_WIDTH 512
/* These cover the strides and the dilations that networks have. */
#define MAX_PERIOD 4
#define MAX_SHIFT 36

enum
{
  Y,
  X,
};

/* An axis of the plane, along which @shift steps go as far as @period steps along @inner_axis. */
typedef struct
{
  guint axis;
  guint inner_axis; /* GSCHED_NONE if there is no such axis */
  gint64 period;
  gint64 shift;
} Side;

typedef struct
{
  gint64 tap; /* its first, as a position along the inner axes */
  gint64 margins[2];
} Phase;

typedef struct
{
  guint phase;
  gint64 shifts[2];
} Tap;

typedef struct
{
  guint operand; /* that has the windows */
  Side sides[2];
  GschedAxisSpan planes;
  gint64 n_planes; /* of a unit. If there are several, they are whole */
  gint64 pitch;
  gint64 phase_size; /* in lanes */

  guint n_phases;
  guint n_taps;
  Phase phases[MAX_TAPS];
  Tap taps[MAX_TAPS];
} Plan;

typedef struct
{
  const GschedCpuKernel *kernel;
  const Plan *plan;
  gint64 lane_size;
  GschedInterpreter operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedInterpreter result;
  gint64 lengths[GSCHED_MAX_KERNEL_AXES]; /* the kernel's, with the margins of one phase */

  GschedAxisSpan planes; /* these two of the unit */
  GschedLaneBlock part;
  guint8 *phases;
  guint8 *totals;
  guint8 *spare; /* for a product's weights, or a reduction's totals with their margins */
} Stencil;

/* Running */

static void
evaluate_phase (Stencil *self, guint number)
{
  const GschedKernelIr *ir = self->kernel->ir;
  const Plan *plan = self->plan;
  const Phase *phase = &plan->phases[number];
  GschedInterpreter *operand = &self->operands[plan->operand];
  GschedLaneBlock block = self->part;

  /* The planes lie one below the other. */
  block.rows.axes.first = 0;
  block.rows.first += self->planes.first * (self->kernel->blocks.whole.rows.count + phase->margins[Y]);
  block.rows.count = self->planes.count * (block.rows.count + phase->margins[Y]);
  block.columns.count += phase->margins[X];

  for (const Side *side = plan->sides; side <= &plan->sides[X]; side++)
    if (side->inner_axis != GSCHED_NONE)
      self->lengths[side->axis] = ir->lengths[side->axis] + phase->margins[side - plan->sides];
  gsched_cursor_seek (&operand->cursor, gsched_axes_of_role (ir, GSCHED_AXIS_INNER), phase->tap);
  gsched_interpreter_copy (operand, &block, self->phases + number * plan->phase_size * self->lane_size, plan->pitch);
}

/* The rows are taken as one long one, margins and all, and then closed up. */
static void
reduce_taps (const Stencil *self, const GschedTaps *taps)
{
  const GschedCpuKernel *kernel = self->kernel;
  GschedLanesFunc combine = kernel->loops->find_opcode (kernel->ir->opcode, kernel->ir->combined);
  gint64 count = (taps->n_rows - 1) * taps->pitch + taps->n_columns;
  GschedLaneRect rows = {
    .n_rows = taps->n_rows,
    .n_columns = taps->n_columns,
    .pitch = taps->n_columns,
    .row_stride = taps->pitch,
    .stride = 1,
  };

  gsched_assert (taps->n_taps > 1);

  for (gint64 i = 1; i < taps->n_taps; i++)
    combine (self->spare, i == 1 ? taps->taps[0] : self->spare, taps->taps[i], NULL, count);
  kernel->loops->copy (taps->sums, self->spare, kernel->ir->combined, &rows);
}

static void
combine_planes (const Stencil *self)
{
  const GschedCpuKernel *kernel = self->kernel;
  const Plan *plan = self->plan;
  gint64 row_size = plan->pitch * self->lane_size;
  const guint8 *starts[MAX_TAPS];
  gint64 plane_sizes[MAX_TAPS];
  gint64 n_taps = plan->n_taps;
  GschedTaps taps = {
    .taps = (gconstpointer) starts,
    .pitch = plan->pitch,
    .n_taps = n_taps,
    .n_rows = self->part.rows.count,
    .n_columns = self->part.columns.count,
  };

  for (gint64 i = 0; i < n_taps; i++)
    {
      const Tap *tap = &plan->taps[i];

      starts[i] = self->phases + (tap->phase * plan->phase_size + tap->shifts[X]) * self->lane_size;
      starts[i] += tap->shifts[Y] * row_size;
      plane_sizes[i] = (taps.n_rows + plan->phases[tap->phase].margins[Y]) * row_size;
    }

  for (gint64 plane = 0; plane < self->planes.count; plane++)
    {
      taps.sums = self->totals + plane * taps.n_rows * taps.n_columns * self->lane_size;
      taps.weights = self->spare + plane * taps.n_taps * self->lane_size;
      if (kernel->ir->template == GSCHED_TEMPLATE_PRODUCT)
        kernel->loops->find_product (kernel->ir->combined)->weigh_taps (&taps);
      else
        reduce_taps (self, &taps);
      for (gint64 i = 0; i < n_taps; i++)
        starts[i] += plane_sizes[i];
    }
}

/* Where it can, it makes a row of each plane, so that what belongs to a channel is loaded once. */
static void
store_planes (Stencil *self)
{
  const GschedLaneBlock *whole = &self->kernel->blocks.whole;
  GschedLaneBlock block = self->part;

  if (block.columns.count == whole->columns.count)
    {
      block.columns.axes.first = block.rows.axes.first;
      block.columns.first = block.rows.first * whole->columns.count;
      block.columns.count *= block.rows.count;
      block.rows = self->planes;
    }
  else
    {
      gsched_cursor_seek (&self->result.cursor, self->planes.axes, self->planes.first);
    }
  gsched_interpreter_store (&self->result, &block,
                            (GschedMatrix){ .data = self->totals, .pitch = block.columns.count });
}

static void
run_unit (Stencil *self, gint64 unit)
{
  const GschedCpuKernel *kernel = self->kernel;
  const Plan *plan = self->plan;

  self->planes = gsched_span_cut (plan->planes, unit / kernel->blocks.count * plan->n_planes, plan->n_planes);
  self->part = gsched_blocks_get (&kernel->blocks, unit % kernel->blocks.count);

  for (guint phase = 0; phase < plan->n_phases; phase++)
    evaluate_phase (self, phase);
  if (kernel->ir->template == GSCHED_TEMPLATE_PRODUCT)
    {
      GschedLaneBlock weights = { .rows = self->planes,
                                  .columns = gsched_span_of_role (kernel->ir, GSCHED_AXIS_INNER) };

      gsched_interpreter_copy (&self->operands[0], &weights, self->spare, plan->n_taps);
    }
  combine_planes (self);
  store_planes (self);
}

static void
run_units (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  const Plan *plan = kernel->plan;
  gint64 lane_size = gsched_lane_size (kernel->ir->combined);
  gint64 phase_bytes = plan->phase_size * lane_size;
  gint64 n_spare = MAX (plan->n_planes * plan->n_taps, plan->phase_size);
  GschedScratch scratch;
  Stencil self;

  self.kernel = kernel;
  self.plan = plan;
  self.lane_size = lane_size;
  self.phases = gsched_scratch_init (&scratch, (plan->n_phases + 1) * phase_bytes + n_spare * lane_size);
  self.totals = self.phases + plan->n_phases * phase_bytes;
  self.spare = self.totals + phase_bytes;
  /* Lanes between the rows are computed on too, and stray subnormals would slow that. */
  memset (self.phases, 0, plan->n_phases * phase_bytes);

  for (guint i = 0; i < kernel->ir->n_operands; i++)
    gsched_interpreter_init (&self.operands[i], &kernel->operands[i], arguments, plan->phase_size);
  gsched_interpreter_init (&self.result, &kernel->result, arguments, plan->phase_size);
  memcpy (self.lengths, kernel->ir->lengths, kernel->ir->n_axes * sizeof *self.lengths);
  self.operands[plan->operand].cursor.lengths = self.lengths;

  for (gint64 unit = first_unit; unit < past_unit; unit++)
    run_unit (&self, unit);

  for (guint i = 0; i < kernel->ir->n_operands; i++)
    gsched_interpreter_clear (&self.operands[i]);
  gsched_interpreter_clear (&self.result);
  gsched_scratch_clear (&scratch);
}

/* Planning */

static gboolean
steps_agree (const GschedKernelIr *ir, const GschedFormula *formula, const Side *side)
{
  GSCHED_EACH (instruction, &formula->instructions)
    {
      const gint64 *strides;

      if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
        continue;
      strides = ir->affines.data[instruction->affine].strides;
      if ((guint64) strides[side->inner_axis] * side->period != (guint64) strides[side->axis] * side->shift)
        return FALSE;
    }
  return TRUE;
}

/* Tries each period and shift. The taps' planes must meet, since a gap may not be readable. */
static Side
find_side (const GschedKernelIr *ir, const GschedFormula *formula, guint axis, guint taken_axis)
{
  const gint64 max_shift = MIN (ir->lengths[axis], MAX_SHIFT);
  Side side = { .axis = axis };

  for (side.inner_axis = ir->first_axes[GSCHED_AXIS_INNER]; side.inner_axis < ir->n_axes; side.inner_axis++)
    for (side.period = 1; side.period <= MIN (MAX_PERIOD, ir->lengths[side.inner_axis] - 1); side.period++)
      for (side.shift = 1; side.shift <= max_shift; side.shift++)
        if (side.inner_axis != taken_axis && steps_agree (ir, formula, &side))
          return side;
  return (Side){ .axis = axis, .inner_axis = GSCHED_NONE };
}

static void
add_tap (const GschedKernelIr *ir, Plan *plan)
{
  gint64 position = plan->n_taps++;
  Tap *tap = &plan->taps[position];
  gint64 first = position;

  for (guint i = Y; i <= X; i++)
    {
      const Side *side = &plan->sides[i];
      gint64 step, n_periods;

      if (side->inner_axis == GSCHED_NONE)
        continue;
      step = gsched_axes_count (ir, (GschedAxes){ .first = side->inner_axis + 1, .past = ir->n_axes });
      n_periods = position / step % ir->lengths[side->inner_axis] / side->period;
      tap->shifts[i] = n_periods * side->shift;
      first -= n_periods * side->period * step;
    }

  if (first == position)
    tap->phase = plan->n_phases++;
  else
    tap->phase = plan->taps[first].phase;
  plan->phases[tap->phase].tap = first;
  for (guint i = Y; i <= X; i++)
    plan->phases[tap->phase].margins[i] = MAX (plan->phases[tap->phase].margins[i], tap->shifts[i]);
}

static void
choose_units (GschedCpuKernel *self, Plan *plan)
{
  const gint64 *margins = plan->phases[0].margins; /* the first phase has the most taps */
  gint64 width = GSCHED_VECTOR_BYTES / gsched_lane_size (self->ir->combined);
  guint x = plan->sides[X].axis;
  guint y = plan->sides[Y].inner_axis != GSCHED_NONE ? x - 1 : x;
  GschedLaneBlock whole = {
    .rows = gsched_span_of_axes (self->ir, (GschedAxes){ .first = y, .past = x }),
    .columns = gsched_span_of_axes (self->ir, (GschedAxes){ .first = x, .past = x + 1 }),
  };
  gint64 n_rows;

  gsched_assert (plan->n_phases > 0);

  plan->planes = gsched_span_of_axes (self->ir, (GschedAxes){ .past = y });
  plan->pitch = MIN (whole.columns.count, MAX_WIDTH) + margins[X];
  n_rows = MAX_BYTES / gsched_lane_size (self->ir->combined) / plan->n_phases / plan->pitch;

  /* Each band of a plane evaluates the margin again. */
  self->blocks = gsched_blocks_new (whole, MAX (n_rows - margins[Y], 2 * margins[Y] + 1), MAX_WIDTH);
  plan->n_planes = 1;
  if (self->blocks.count == 1)
    plan->n_planes = CLAMP (n_rows / (whole.rows.count + margins[Y]), 1, plan->planes.count);

  /* With room for the last vector of the last tap. */
  plan->phase_size = plan->n_planes * (self->blocks.n_rows + margins[Y]) * plan->pitch;
  plan->phase_size = (plan->phase_size / width + 2) * width;
  self->n_units = (gint64) gsched_divide_up (plan->planes.count, plan->n_planes) * self->blocks.count;
}

gboolean
gsched_cpu_plan_stencil (GschedCpuKernel *self)
{
  const GschedKernelIr *ir = self->ir;
  gboolean is_product = ir->template == GSCHED_TEMPLATE_PRODUCT;
  GschedAxes axes = gsched_axes_of_role (ir, is_product ? GSCHED_AXIS_COLUMN : GSCHED_AXIS_OUTER);
  const GschedFormula *formula = &ir->operands[ir->n_operands - 1];
  gint64 n_taps = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  Side y = { .inner_axis = GSCHED_NONE };
  Side x;
  Plan *plan;

  if (axes.first == axes.past || n_taps > MAX_TAPS)
    return FALSE;
  x = find_side (ir, formula, axes.past - 1, GSCHED_NONE);
  if (x.axis > axes.first)
    y = find_side (ir, formula, x.axis - 1, x.inner_axis);
  if (x.inner_axis == GSCHED_NONE && y.inner_axis == GSCHED_NONE)
    return FALSE;

  plan = g_new0 (Plan, 1);
  plan->operand = ir->n_operands - 1;
  plan->sides[Y] = y;
  plan->sides[X] = x;
  while (plan->n_taps < n_taps)
    add_tap (ir, plan);
  choose_units (self, plan);
  self->plan = plan;
  self->run = run_units;
  return TRUE;
}
