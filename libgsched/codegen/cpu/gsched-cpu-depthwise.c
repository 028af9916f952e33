/* Depthwise convolutions and pools with channels last. Vectors lie along the channels, which are the last outer axis,
 * and each pixel combines one run of channels for each tap. A unit is a tile of pixels and channels.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-epilogue.h"
#include "codegen/cpu/gsched-cpu-templates.h"

#define MAX_TAPS 128
#define MIN_CHANNELS 8
/* The weights of a 5 × 5 window for so many stay in the first-level cache. */
#define MAX_CHANNELS 192
#define MAX_RESULTS_IN_A_UNIT 16384
/* Finding the taps of a strip takes as long as weighing a few rows. */
#define MIN_STRIP_ROWS (8 * (gint64) GSCHED_TILE_ROWS)
#define UNITS_FOR_A_WORKER 2

typedef struct
{
  GschedAxes outer; /* the axes that are neither pixels nor channels */
  GschedAxisSpan taps;
  gint64 n_strip_rows;
  gint64 pitch;
  GschedEpiloguePlan epilogue;
} Plan;

typedef struct
{
  const GschedCpuKernel *kernel;
  const Plan *plan;
  gboolean is_product;
  gint64 row_size; /* of the three arrays below, in bytes */
  guint8 *sums;
  guint8 *weights;
  guint8 *runs;
  gconstpointer *starts;
  GschedInterpreter operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedEpilogue epilogue;
} Depthwise;

/* Running */

/* Runs that are not in memory as they are, such as those of f16, are computed for each tap. */
static void
find_runs (Depthwise *self, const GschedLaneBlock *strip)
{
  GschedInterpreter *windows = &self->operands[self->is_product ? 1 : 0];
  GschedAxisSpan taps = self->plan->taps;

  if (self->kernel->taps != NULL)
    {
      gsched_tap_table_point (self->kernel->taps, &windows->cursor, windows->arguments, strip->rows, taps,
                              strip->columns.first, self->starts);
      return;
    }

  for (gint64 tap = 0; tap < taps.count; tap++)
    {
      guint8 *runs = self->runs + tap * strip->rows.count * self->row_size;

      gsched_cursor_seek (&windows->cursor, taps.axes, tap);
      gsched_interpreter_copy (windows, strip, runs, self->plan->pitch);
      for (gint64 row = 0; row < strip->rows.count; row++)
        self->starts[row * taps.count + tap] = runs + row * self->row_size;
    }
}

static void
reduce_runs (const Depthwise *self, const GschedLaneBlock *strip)
{
  const GschedKernelIr *ir = self->kernel->ir;
  GschedLanesFunc combine = self->kernel->loops->find_opcode (ir->opcode, ir->combined);
  gint64 n_taps = self->plan->taps.count;

  for (gint64 row = 0; row < strip->rows.count; row++)
    {
      const gconstpointer *runs = self->starts + row * n_taps;
      guint8 *totals = self->sums + row * self->row_size;

      combine (totals, runs[0], runs[1], NULL, strip->columns.count);
      for (gint64 tap = 2; tap < n_taps; tap++)
        combine (totals, totals, runs[tap], NULL, strip->columns.count);
    }
}

static void
run_unit (Depthwise *self, gint64 unit)
{
  const GschedCpuKernel *kernel = self->kernel;
  const Plan *plan = self->plan;
  GschedLaneBlock tile = gsched_blocks_get (&kernel->blocks, unit % kernel->blocks.count);
  GschedLaneBlock weights = { .rows = plan->taps, .columns = tile.columns };
  GschedBlockProduct product = {
    .b = { .data = self->weights, .pitch = plan->pitch },
    .sums = self->sums,
    .pitch = plan->pitch,
    .n_columns = tile.columns.count,
    .starts = self->starts,
    .n_taps = plan->taps.count,
    .chain = self->is_product && plan->epilogue.is_chain ? &self->epilogue.chain : NULL,
  };

  for (guint i = 0; i < kernel->ir->n_operands; i++)
    gsched_cursor_seek (&self->operands[i].cursor, plan->outer, unit / kernel->blocks.count);
  gsched_epilogue_enter (&self->epilogue, plan->outer, unit / kernel->blocks.count, &tile);
  if (self->is_product && !gsched_interpreter_find (&self->operands[0], &weights, &product.b))
    gsched_interpreter_copy (&self->operands[0], &weights, self->weights, plan->pitch);

  for (gint64 done = 0; done < tile.rows.count; done += plan->n_strip_rows)
    {
      GschedLaneBlock strip = { .rows = gsched_span_cut (tile.rows, done, plan->n_strip_rows),
                                .columns = tile.columns };

      find_runs (self, &strip);
      product.first_row = done;
      product.n_rows = strip.rows.count;
      if (self->is_product)
        kernel->loops->weigh_channels (&product);
      else
        reduce_runs (self, &strip);
      if (product.chain == NULL)
        gsched_epilogue_store (&self->epilogue, done, strip.rows.count,
                               (GschedMatrix){ .data = self->sums, .pitch = plan->pitch });
    }
}

static void
run_units (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  const Plan *plan = kernel->plan;
  gint64 n_starts = plan->n_strip_rows * plan->taps.count;
  gint64 n_lanes = plan->n_strip_rows * kernel->blocks.n_columns;
  gint64 n_runs = kernel->taps == NULL ? n_starts : 0;
  GschedScratch scratch;
  Depthwise self;

  self.kernel = kernel;
  self.plan = plan;
  self.is_product = kernel->ir->template == GSCHED_TEMPLATE_PRODUCT;
  self.row_size = plan->pitch * gsched_lane_size (kernel->ir->combined);
  self.sums = gsched_scratch_init (&scratch, (plan->n_strip_rows + plan->taps.count + n_runs) * self.row_size +
                                                 n_starts * sizeof *self.starts);
  self.weights = self.sums + plan->n_strip_rows * self.row_size;
  self.runs = self.weights + plan->taps.count * self.row_size;
  self.starts = (gpointer) (self.runs + n_runs * self.row_size);
  for (guint i = 0; i < kernel->ir->n_operands; i++)
    gsched_interpreter_init (&self.operands[i], &kernel->operands[i], arguments, n_lanes);
  gsched_epilogue_init (&self.epilogue, &plan->epilogue, arguments, n_lanes);

  for (gint64 unit = first_unit; unit < past_unit; unit++)
    run_unit (&self, unit);

  for (guint i = 0; i < kernel->ir->n_operands; i++)
    gsched_interpreter_clear (&self.operands[i]);
  gsched_epilogue_clear (&self.epilogue);
  gsched_scratch_clear (&scratch);
}

/* Planning */

gboolean
gsched_cpu_has_channels_last (const GschedKernelIr *ir)
{
  const GschedFormula *windows = &ir->operands[ir->n_operands - 1];
  guint n_outer = ir->first_axes[GSCHED_AXIS_ROW];
  gint64 n_taps = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);

  if (n_outer == 0 || ir->lengths[n_outer - 1] < MIN_CHANNELS || n_taps < 2 || n_taps > MAX_TAPS)
    return FALSE;
  if (ir->template == GSCHED_TEMPLATE_PRODUCT &&
      (ir->combined != GSCHED_SCALAR_F32 || gsched_kernel_ir_count (ir, GSCHED_AXIS_ROW) > 1))
    return FALSE;

  /* Neighbouring channels are neighbours in memory, and no padding lies between them. */
  GSCHED_EACH (instruction, &windows->instructions)
    {
      const GschedInstruction *index;
      gint64 stride;

      if (instruction->kind != GSCHED_INSTRUCTION_LOAD && instruction->kind != GSCHED_INSTRUCTION_INSIDE)
        continue;
      index = &windows->instructions.data[instruction->operands[0]];
      if (index->kind != GSCHED_INSTRUCTION_AFFINE)
        return FALSE;
      stride = ir->affines.data[index->affine].strides[n_outer - 1];
      if (stride != (instruction->kind == GSCHED_INSTRUCTION_LOAD))
        return FALSE;
    }
  return TRUE;
}

static GschedLaneBlocks
choose_tiles (const GschedCpuKernel *self, GschedLaneBlock whole, gint64 width)
{
  guint64 n_across = gsched_divide_up (whole.columns.count, MAX_CHANNELS);
  guint64 n_columns = gsched_align_up (gsched_divide_up (whole.columns.count, n_across), 2 * width);
  guint64 n_down = gsched_divide_up (whole.rows.count, MAX_RESULTS_IN_A_UNIT / n_columns);

  if (self->n_workers > 1)
    n_down = MAX (n_down, gsched_divide_up ((guint64) UNITS_FOR_A_WORKER * self->n_workers, n_across));
  return gsched_blocks_new (whole, gsched_share_out (whole.rows.count, (gint64) n_down, GSCHED_TILE_ROWS),
                            (gint64) n_columns);
}

gboolean
gsched_cpu_plan_depthwise (GschedCpuKernel *self)
{
  const GschedKernelIr *ir = self->ir;
  gint64 width = GSCHED_VECTOR_BYTES / gsched_lane_size (ir->combined);
  GschedAxes channels, pixels;
  Plan *plan;

  if (!gsched_cpu_has_channels_last (ir))
    return FALSE;

  channels = (GschedAxes){ .first = ir->first_axes[GSCHED_AXIS_ROW] - 1, .past = ir->first_axes[GSCHED_AXIS_ROW] };
  pixels = (GschedAxes){ .past = channels.first };
  plan = g_new0 (Plan, 1);
  if (ir->template == GSCHED_TEMPLATE_PRODUCT)
    {
      plan->outer = pixels;
      pixels = gsched_axes_of_role (ir, GSCHED_AXIS_COLUMN);
    }

  self->blocks = choose_tiles (
      self,
      (GschedLaneBlock){ .rows = gsched_span_of_axes (ir, pixels), .columns = gsched_span_of_axes (ir, channels) },
      width);
  plan->taps = gsched_span_of_role (ir, GSCHED_AXIS_INNER);
  plan->pitch = (gint64) gsched_align_up (self->blocks.n_columns, width);
  plan->n_strip_rows = MIN (MAX (gsched_count_strip_rows (plan->pitch), MIN_STRIP_ROWS), self->blocks.n_rows);
  gsched_epilogue_plan_init (&plan->epilogue, &self->result, pixels, channels);

  self->taps = gsched_tap_table_new (self->operands[ir->n_operands - 1].window, ir, plan->taps.axes, channels);
  self->plan = plan;
  self->n_units = gsched_axes_count (ir, plan->outer) * self->blocks.count;
  self->run = run_units;
  return TRUE;
}
