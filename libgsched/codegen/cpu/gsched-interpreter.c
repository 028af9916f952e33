/* Runs the steps of a formula, and among them those that know of indices and memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-interpreter.h"

/* Up to here, a division of doubles gives the quotient of integers, and is several times as quick. */
#define MAX_EXACT_DIVIDEND ((gint64) 1 << 52)

/* After the formula's slots come spare ones, in which a step's operands are repeated to its extent. */
#define N_SPARE_SLOTS GSCHED_MAX_OPCODE_OPERANDS

static guint8 *
get_spare (const GschedInterpreter *self, guint spare)
{
  return self->slots + (self->formula->n_slots + spare) * self->slot_size;
}

static guint8 *
get_slot (const GschedInterpreter *self, const GschedCpuStep *step)
{
  return self->slots + step->slot * self->slot_size;
}

static void
fill_literal (const GschedInterpreter *self, const GschedInstruction *literal, gpointer lanes, gint64 count)
{
  guint64 lane = gsched_lane_from_number (literal->type, literal->number);

  self->formula->loops->copy (lanes, &lane, literal->type, &(GschedLaneRect){ .n_rows = 1, .n_columns = count });
}

void
gsched_interpreter_init (GschedInterpreter *self,
                         const GschedCpuFormula *formula,
                         gpointer const *arguments,
                         gint64 max_lanes)
{
  gsize table_size = formula->formula->instructions.len * sizeof *self->lanes;
  gsize slots_size;

  gsched_cursor_init (&self->cursor, formula->kernel);
  self->formula = formula;
  self->arguments = arguments;
  self->max_lanes = formula->kernel->template == GSCHED_TEMPLATE_ROWS ? max_lanes : MIN (max_lanes, GSCHED_MAX_LANES);

  /* An odd number of cache lines spreads the slots over the cache's sets. */
  self->slot_size = (gint64) (gsched_divide_up (self->max_lanes * sizeof (guint64), GSCHED_VECTOR_BYTES) | 1);
  self->slot_size *= GSCHED_VECTOR_BYTES;
  slots_size = (formula->n_slots + N_SPARE_SLOTS) * self->slot_size;
  self->slots = gsched_scratch_init (&self->scratch, slots_size + table_size);
  self->lanes = (gpointer) (self->slots + slots_size);

  for (const GschedCpuStep *step = formula->steps.data; step < formula->steps.data + formula->n_steady; step++)
    {
      fill_literal (self, step->instruction, get_slot (self, step), self->max_lanes);
      self->lanes[step->index] = (GschedLanes){ .data = get_slot (self, step), .extent = GSCHED_LANES_ANY };
    }
}

void
gsched_interpreter_clear (GschedInterpreter *self)
{
  gsched_scratch_clear (&self->scratch);
}

/* Steps */

/* The lanes of an instruction, repeated or thinned out to the extent of the cursor's block. */
static inline gconstpointer
get_lanes (const GschedInterpreter *self, guint32 instruction, GschedLaneExtent extent, guint spare)
{
  const GschedLanes *lanes = &self->lanes[instruction];
  GschedLaneRect rectangle;

  if (lanes->extent == extent || lanes->extent == GSCHED_LANES_ANY)
    return lanes->data;

  rectangle = (GschedLaneRect){
    .n_rows = self->cursor.block.rows.count,
    .n_columns = self->cursor.block.columns.count,
    .pitch = self->cursor.block.columns.count,
    .stride = (lanes->extent & GSCHED_LANES_ACROSS) != 0,
  };
  if (lanes->extent & GSCHED_LANES_DOWN)
    rectangle.row_stride = lanes->extent & GSCHED_LANES_ACROSS ? self->n_columns : 1;
  self->formula->loops->copy (get_spare (self, spare), lanes->data, lanes->type, &rectangle);
  return get_spare (self, spare);
}

/* Narrows the cursor's block to what differs along @axes, which are bits. */
static inline GschedLaneExtent
enter_extent (GschedInterpreter *self, guint64 axes)
{
  GschedLaneBlock *block = &self->cursor.block;
  gboolean goes_down = self->n_rows > 1 && (axes & gsched_axes_to_bits (block->rows.axes)) != 0;
  gboolean goes_across = self->n_columns > 1 && (axes & gsched_axes_to_bits (block->columns.axes)) != 0;

  block->rows.count = goes_down ? self->n_rows : 1;
  block->columns.count = goes_across ? self->n_columns : 1;
  return goes_down * GSCHED_LANES_DOWN | goes_across * GSCHED_LANES_ACROSS;
}

static void
run_affine (const GschedInterpreter *self, const GschedAffine *affine, guint64 *lanes)
{
  gint64 pitch = self->cursor.block.columns.count;
  GschedPatch patch;

  gsched_patch_begin (&patch, &self->cursor, &affine, 1);
  do
    {
      GschedLaneRect r = gsched_patch_get_rectangle (&patch, pitch);
      guint64 *to = lanes + gsched_patch_get_lane (&patch, pitch);
      guint64 start = gsched_patch_get_start (&patch, 0);

      for (gint64 row = 0; row < r.n_rows; row++)
        for (gint64 column = 0; column < r.n_columns; column++)
          to[row * pitch + column] = start + (guint64) row * r.row_stride + (guint64) column * r.stride;
    }
  while (gsched_patch_next (&patch));
}

static void
run_inside (const guint64 *indices, guint64 length, guint8 *lanes, gint64 count)
{
  gsched_assert (indices != NULL);

  for (gint64 i = 0; i < count; i++)
    lanes[i] = indices[i] < length;
}

static void
run_quotient (const gint64 *dividends, gint64 divisor, gint64 *lanes, gint64 count)
{
  gsched_assert (dividends != NULL);

  for (gint64 i = 0; i < count; i++)
    {
      if (dividends[i] <= MAX_EXACT_DIVIDEND)
        lanes[i] = (gint64) ((double) dividends[i] / (double) divisor);
      else
        lanes[i] = dividends[i] / divisor;
    }
}

static gconstpointer
run_window (const GschedInterpreter *self, const GschedCpuWindow *window, gpointer lanes)
{
  gconstpointer elements = self->arguments[window->argument];
  gint64 pitch = self->cursor.block.columns.count;
  GschedMatrix matrix;

  if (gsched_cpu_window_find (window, &self->cursor, elements, &matrix) && matrix.pitch == pitch)
    return matrix.data;
  gsched_cpu_window_load (window, &self->cursor, elements, lanes, pitch);
  return lanes;
}

/* A gather whose operands have one lane for each row. */
static void
gather_rows (const GschedInterpreter *self, const GschedCpuStep *step, guint8 *lanes)
{
  static const guint64 zero = 0;
  const GschedInstruction *load = step->instruction;
  const GschedLanes *starts = &self->lanes[step->operands[0]];
  const GschedLanes *mask = load->operands[1] != GSCHED_NONE ? &self->lanes[load->operands[1]] : NULL;
  const guint8 *elements = self->arguments[load->argument];
  gsize element_size = gsched_dtype_size (self->formula->kernel->arguments.data[load->argument].dtype);
  gint64 pitch = self->cursor.block.columns.count;
  GschedPatch patch;

  gsched_patch_begin (&patch, &self->cursor, &step->offsets, 1);
  do
    for (gint64 row = patch.rows.first; row < patch.rows.first + patch.rows.count; row++)
      {
        GschedLaneRect run = { .n_rows = 1, .n_columns = patch.columns.count };
        guint8 *to = lanes + (row * pitch + patch.columns.first) * gsched_lane_size (load->type);
        guint64 address =
            gsched_patch_get_start (&patch, 0) + (guint64) patch.rows.strides[0] * (row - patch.rows.first);

        if (mask != NULL && !((const guint8 *) mask->data)[mask->extent & GSCHED_LANES_DOWN ? row : 0])
          {
            self->formula->loops->copy (to, &zero, load->type, &run);
            continue;
          }
        address += ((const guint64 *) starts->data)[starts->extent & GSCHED_LANES_DOWN ? row : 0];
        run.stride = patch.columns.strides[0];
        step->gathered->load (to, elements + address * element_size, &run);
      }
  while (gsched_patch_next (&patch));
}

static void
run_gather (const GschedInterpreter *self, const GschedCpuStep *step, GschedLaneExtent extent, gpointer lanes)
{
  const GschedInstruction *load = step->instruction;
  gint64 count = self->cursor.block.rows.count * self->cursor.block.columns.count;
  gboolean is_masked = load->operands[1] != GSCHED_NONE;
  GschedLaneExtent operands_extent =
      self->lanes[step->operands[0]].extent | self->lanes[step->operands[is_masked]].extent;
  gconstpointer addresses;

  if (step->offsets != NULL && (extent & ~operands_extent & GSCHED_LANES_ACROSS) != 0)
    {
      gather_rows (self, step, lanes);
      return;
    }

  addresses = get_lanes (self, step->operands[0], extent, 0);
  if (step->offsets != NULL)
    {
      gpointer sums = get_spare (self, 2);

      run_affine (self, step->offsets, sums);
      self->formula->loops->find_opcode (GSCHED_OPCODE_ADD, GSCHED_SCALAR_INDEX) (sums, sums, addresses, NULL, count);
      addresses = sums;
    }
  step->gathered->gather (lanes, self->arguments[load->argument], addresses,
                          is_masked ? get_lanes (self, load->operands[1], extent, 1) : NULL, count);
}

static void
copy_block (const GschedInterpreter *self, GschedScalar type, GschedMatrix from, gpointer to, gint64 pitch)
{
  GschedLaneRect rectangle = {
    .n_rows = self->cursor.block.rows.count,
    .n_columns = self->cursor.block.columns.count,
    .pitch = pitch,
    .row_stride = from.pitch,
    .stride = 1,
  };

  self->formula->loops->copy (to, from.data, type, &rectangle);
}

/* Combines the rows of a block in halves, which keeps the low bits of a sum. */
static void
fold_down (const GschedInterpreter *self, GschedLanesFunc combine, const float *terms, float *totals)
{
  float *halves = (float *) get_spare (self, 1);
  gint64 width = self->n_columns;

  for (gint64 n_left = self->n_rows; n_left > 1; n_left -= n_left / 2)
    {
      gint64 n_pairs = n_left / 2;

      combine (n_left == 2 ? totals : halves, terms, terms + (n_left - n_pairs) * width, NULL, n_pairs * width);
      if (n_left % 2 != 0 && terms != halves)
        memcpy (halves + n_pairs * width, terms + n_pairs * width, width * sizeof (float));
      terms = halves;
    }
}

/* The block has all inner indices, either along its rows or along its columns. */
static gconstpointer
run_total (GschedInterpreter *self, const GschedCpuStep *step, gpointer totals)
{
  const GschedCpuFormula *formula = self->formula;
  gconstpointer terms = gsched_interpreter_get (self, step->operands[0], 0);

  if (self->cursor.block.columns.axes.past == formula->kernel->n_axes)
    formula->loops->find_fold (step->instruction->opcode, GSCHED_SCALAR_F32) (totals, terms, self->n_rows,
                                                                              self->n_columns);
  else
    fold_down (self, step->compute, terms, totals);
  return totals;
}

/* Returns @lanes, or other memory that has them already. */
static gconstpointer
run_step (const GschedInterpreter *self,
          const GschedCpuStep *step,
          GschedLaneExtent extent,
          GschedMatrix combined,
          gpointer lanes)
{
  const GschedInstruction *instruction = step->instruction;
  const GschedLaneBlock *block = &self->cursor.block;
  gint64 count = block->rows.count * block->columns.count;
  gconstpointer operands[GSCHED_MAX_OPCODE_OPERANDS] = { NULL };

  if (step->window != NULL)
    return run_window (self, step->window, lanes);

  for (guint i = 0; step->gathered == NULL && i < GSCHED_MAX_OPCODE_OPERANDS && step->operands[i] != step->index; i++)
    operands[i] = get_lanes (self, step->operands[i], extent, i);

  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMBINED:
      if (block->rows.count == 1 || combined.pitch == block->columns.count)
        return combined.data;
      copy_block (self, instruction->type, combined, lanes, block->columns.count);
      break;
    case GSCHED_INSTRUCTION_LOAD:
      run_gather (self, step, extent, lanes);
      break;
    case GSCHED_INSTRUCTION_LITERAL:
      fill_literal (self, instruction, lanes, count);
      break;
    case GSCHED_INSTRUCTION_AFFINE:
      run_affine (self, &self->formula->kernel->affines.data[instruction->affine], lanes);
      break;
    case GSCHED_INSTRUCTION_INSIDE:
      run_inside (operands[0], instruction->number.u, lanes, count);
      break;
    case GSCHED_INSTRUCTION_QUOTIENT:
      run_quotient (operands[0], instruction->number.i, lanes, count);
      break;
    default:
      step->compute (lanes, operands[0], operands[1], operands[2], count);
    }
  return lanes;
}

/* For the cursor's block. The value is computed into @wanted if that is not NULL, unless it lies somewhere already. */
static gconstpointer
run_steps (GschedInterpreter *self, GschedMatrix combined, gpointer wanted)
{
  const GschedCpuFormula *formula = self->formula;
  guint32 value = formula->formula->value;
  GschedLaneExtent whole;

  self->n_rows = self->cursor.block.rows.count;
  self->n_columns = self->cursor.block.columns.count;
  whole = enter_extent (self, G_MAXUINT64);
  gsched_assert (self->n_rows * self->n_columns <= self->max_lanes);

  for (guint32 i = formula->n_steady; i < formula->steps.len; i++)
    {
      const GschedCpuStep *step = &formula->steps.data[i];
      GschedLanes *lanes = &self->lanes[step->index];
      gpointer room = get_slot (self, step);

      lanes->type = step->instruction->type;
      lanes->extent = enter_extent (self, step->axes);
      if (step->index == value && lanes->extent == whole && wanted != NULL)
        room = wanted;
      if (step->instruction->kind == GSCHED_INSTRUCTION_TOTAL)
        lanes->data = run_total (self, step, room);
      else
        lanes->data = run_step (self, step, lanes->extent, combined, room);
    }
  return gsched_interpreter_get (self, value, 0);
}

gconstpointer
gsched_interpreter_get (GschedInterpreter *self, guint32 instruction, guint spare)
{
  return get_lanes (self, instruction, enter_extent (self, G_MAXUINT64), spare);
}

gconstpointer
gsched_interpreter_run (GschedInterpreter *self, const GschedLaneBlock *block)
{
  gsched_cursor_enter (&self->cursor, block);
  return run_steps (self, (GschedMatrix){ 0 }, NULL);
}

gconstpointer
gsched_interpreter_run_on (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix combined)
{
  gsched_cursor_enter (&self->cursor, block);
  return run_steps (self, combined, NULL);
}

/* Blocks of any size */

static GschedLaneBlocks
cut_into_parts (const GschedInterpreter *self, const GschedLaneBlock *block)
{
  guint32 n_columns = MIN (block->columns.count, self->max_lanes);

  return gsched_blocks_new (*block, (guint32) self->max_lanes / n_columns, n_columns);
}

/* The first lane of @part, among those of @block. */
static gint64
find_lane (const GschedLaneBlock *block, const GschedLaneBlock *part, gint64 pitch)
{
  return (part->rows.first - block->rows.first) * pitch + part->columns.first - block->columns.first;
}

gboolean
gsched_interpreter_find (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix *matrix)
{
  const GschedCpuWindow *window = self->formula->window;

  if (window == NULL)
    return FALSE;
  gsched_cursor_enter (&self->cursor, block);
  return gsched_cpu_window_find (window, &self->cursor, self->arguments[window->argument], matrix);
}

void
gsched_interpreter_copy (GschedInterpreter *self, const GschedLaneBlock *block, gpointer lanes, gint64 pitch)
{
  const GschedCpuWindow *window = self->formula->window;
  GschedScalar type = self->formula->type;
  GschedLaneBlocks parts;

  if (window != NULL)
    {
      gsched_cursor_enter (&self->cursor, block);
      gsched_cpu_window_load (window, &self->cursor, self->arguments[window->argument], lanes, pitch);
      return;
    }

  parts = cut_into_parts (self, block);
  for (gint64 number = 0; number < parts.count; number++)
    {
      GschedLaneBlock part = gsched_blocks_get (&parts, number);
      GschedMatrix values = { .data = gsched_interpreter_run (self, &part), .pitch = part.columns.count };

      copy_block (self, type, values, (guint8 *) lanes + find_lane (block, &part, pitch) * gsched_lane_size (type),
                  pitch);
    }
}

/* Where the cursor's block is stored, if its lanes can be computed right there; or else NULL. */
static gpointer
find_place (const GschedInterpreter *self, const GschedPatch *target, guint8 *elements)
{
  gboolean is_dense = target->rows.count == 1 || target->rows.strides[0] == target->columns.count;
  gboolean is_converted = self->formula->stored_size < (gint64) sizeof (guint32);

  if (!is_dense || is_converted || !gsched_patch_is_matrix (target))
    return NULL;
  /* A window may fill in lanes that it has yet to read. Every other step reads a lane before it writes that one. */
  if (self->formula->window != NULL && self->formula->kernel->is_in_place)
    return NULL;
  return elements + target->origins[0] * self->formula->stored_size;
}

static void
store_part (GschedInterpreter *self, const GschedLaneBlock *part, GschedMatrix combined)
{
  const GschedCpuFormula *formula = self->formula;
  const GschedKernelIr *kernel = formula->kernel;
  const GschedInstruction *instructions = kernel->result.instructions.data;
  const GschedAffine *address = &kernel->affines.data[instructions[kernel->result.address].affine];
  guint8 *elements = self->arguments[kernel->arguments.len - 1];
  GschedMatrix values = combined;
  GschedPatch target;

  gsched_assert (instructions[kernel->result.address].kind == GSCHED_INSTRUCTION_AFFINE);

  gsched_cursor_enter (&self->cursor, part);
  gsched_patch_begin (&target, &self->cursor, &address, 1);
  if (instructions[kernel->result.value].kind != GSCHED_INSTRUCTION_COMBINED)
    {
      gpointer place = find_place (self, &target, elements);

      values = (GschedMatrix){ .data = run_steps (self, combined, place), .pitch = part->columns.count };
      if (values.data == place)
        return;
    }

  do
    {
      GschedLaneRect rectangle = gsched_patch_get_rectangle (&target, values.pitch);
      gint64 lane = gsched_patch_get_lane (&target, values.pitch);

      /* Rows that are reduced have one address for all of their lanes. */
      if (rectangle.stride == 0)
        rectangle.n_columns = 1;
      if (rectangle.row_stride == 0)
        rectangle.n_rows = 1;
      formula->stored->store (elements + gsched_patch_get_start (&target, 0) * formula->stored_size,
                              (const guint8 *) values.data + lane * gsched_lane_size (formula->type), &rectangle);
    }
  while (gsched_patch_next (&target));
}

void
gsched_interpreter_store (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix combined)
{
  const GschedKernelIr *kernel = self->formula->kernel;
  GschedScalar combined_type = kernel->template == GSCHED_TEMPLATE_SORT ? GSCHED_SCALAR_I32 : kernel->combined;
  GschedLaneBlocks parts;

  if (block->rows.count * block->columns.count <= self->max_lanes)
    {
      store_part (self, block, combined);
      return;
    }

  gsched_assert (combined.data != NULL);
  parts = cut_into_parts (self, block);
  for (gint64 number = 0; number < parts.count; number++)
    {
      GschedLaneBlock part = gsched_blocks_get (&parts, number);
      gint64 skip = find_lane (block, &part, combined.pitch) * gsched_lane_size (combined_type);

      store_part (self, &part,
                  (GschedMatrix){ .data = (const guint8 *) combined.data + skip, .pitch = combined.pitch });
    }
}
