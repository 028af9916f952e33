/* Recognises windows in a formula, and loads them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-window.h"

/* Up to this width of a patch, filling the whole block is quicker than filling each patch's edges. */
#define MAX_FILLED_WIDTH 64

guint64
gsched_lane_from_number (GschedScalar type, GschedNumber number)
{
  union
  {
    guint64 wide;
    guint32 word;
    float single;
    guint8 truth;
  } lane = { .wide = number.u };

  if (type == GSCHED_SCALAR_F32)
    lane.single = (float) number.f;
  else if (type == GSCHED_SCALAR_BOOL)
    lane.truth = number.u != 0;
  else if (gsched_lane_size (type) == sizeof lane.word)
    lane.word = (guint32) number.u;
  return lane.wide;
}

/* Recognising */

static gboolean
add_affine (GschedCpuWindow *self, const GschedKernelIr *kernel, const GschedInstruction *index, guint64 length)
{
  if (index->kind != GSCHED_INSTRUCTION_AFFINE || self->n_affines == GSCHED_MAX_PATCH_AFFINES)
    return FALSE;
  self->affines[self->n_affines] = &kernel->affines.data[index->affine];
  self->lengths[self->n_affines++] = length;
  return TRUE;
}

static gboolean
add_bounds (GschedCpuWindow *self, const GschedKernelIr *kernel, const GschedInstruction *instructions, guint32 index)
{
  const GschedInstruction *mask = &instructions[index];

  if (mask->kind == GSCHED_INSTRUCTION_INSIDE)
    return add_affine (self, kernel, &instructions[mask->operands[0]], mask->number.u);
  if (!gsched_computes (mask, GSCHED_OPCODE_AND) || !add_bounds (self, kernel, instructions, mask->operands[1]))
    return FALSE;
  return add_bounds (self, kernel, instructions, mask->operands[0]);
}

gboolean
gsched_cpu_window_init (GschedCpuWindow *self,
                        const GschedCpuLoops *loops,
                        const GschedKernelIr *kernel,
                        const GschedFormula *formula,
                        guint32 instruction)
{
  const GschedInstruction *instructions = formula->instructions.data;
  const GschedInstruction *load = &instructions[instruction];
  const GschedDtype *dtype;
  guint64 fill = 0;

  if (gsched_computes (load, GSCHED_OPCODE_WHERE))
    {
      const GschedInstruction *other = &instructions[load->operands[2]];
      guint32 mask = load->operands[0];

      load = &instructions[load->operands[1]];
      if (other->kind != GSCHED_INSTRUCTION_LITERAL || load->operands[1] != mask)
        return FALSE;
      fill = gsched_lane_from_number (other->type, other->number);
    }
  if (load->kind != GSCHED_INSTRUCTION_LOAD)
    return FALSE;

  dtype = kernel->arguments.data[load->argument].dtype;
  *self = (GschedCpuWindow){
    .loops = loops,
    .format = loops->find_format (dtype),
    .argument = load->argument,
    .type = load->type,
    .element_size = (gint64) gsched_dtype_size (dtype),
    .fill = fill,
  };
  if (!add_affine (self, kernel, &instructions[load->operands[0]], 0))
    return FALSE;
  return load->operands[1] == GSCHED_NONE || add_bounds (self, kernel, instructions, load->operands[1]);
}

/* Loading */

gboolean
gsched_cpu_window_find (const GschedCpuWindow *self,
                        const GschedCpuCursor *cursor,
                        gconstpointer elements,
                        GschedMatrix *matrix)
{
  GschedPatch patch;

  /* Narrower elements are converted. */
  if (self->n_affines > 1 || self->element_size < (gint64) sizeof (guint32))
    return FALSE;

  gsched_patch_begin (&patch, cursor, self->affines, 1);
  if (!gsched_patch_is_matrix (&patch))
    return FALSE;
  matrix->data = (const guint8 *) elements + patch.origins[0] * self->element_size;
  matrix->pitch = patch.rows.count > 1 ? patch.rows.strides[0] : patch.columns.count;
  return TRUE;
}

typedef struct
{
  gint64 first;
  gint64 past;
} Range;

/* Narrows @range to where @start + i × @stride is below @length. Those are consecutive, and padding is thin. */
static inline void
clip (Range *range, guint64 start, guint64 stride, guint64 length)
{
  if (stride == 0 && start >= length)
    range->past = range->first;
  while (range->first < range->past && start + range->first * stride >= length)
    range->first++;
  while (range->first < range->past && start + (range->past - 1) * stride >= length)
    range->past--;
}

/* The lanes of one patch. */
typedef struct
{
  const GschedCpuWindow *window;
  const GschedPatch *patch;
  const guint8 *elements;
  guint8 *lanes;
  gint64 pitch;
  gboolean is_filled; /* beforehand */
} Target;

static inline guint8 *
get_lane (const Target *target, gint64 row, gint64 column)
{
  return target->lanes + (row * target->pitch + column) * gsched_lane_size (target->window->type);
}

static inline void
fill_rectangle (const Target *target, Range rows, Range columns)
{
  const GschedCpuWindow *window = target->window;
  GschedLaneRect rectangle = {
    .n_rows = rows.past - rows.first,
    .n_columns = columns.past - columns.first,
    .pitch = target->pitch,
  };

  if (rectangle.n_rows > 0 && rectangle.n_columns > 0)
    window->loops->copy (get_lane (target, rows.first, columns.first), &window->fill, window->type, &rectangle);
}

static inline void
load_rectangle (const Target *target, Range rows, Range columns)
{
  GschedLaneRect rectangle = gsched_patch_get_rectangle (target->patch, target->pitch);
  guint64 address = gsched_patch_get_start (target->patch, 0) + (guint64) rows.first * rectangle.row_stride +
                    (guint64) columns.first * rectangle.stride;

  rectangle.n_rows = rows.past - rows.first;
  rectangle.n_columns = columns.past - columns.first;
  if (rectangle.n_rows > 0 && rectangle.n_columns > 0)
    target->window->format->load (get_lane (target, rows.first, columns.first),
                                  target->elements + address * target->window->element_size, &rectangle);
}

/* In these rows, the part within the bounds is a rectangle. */
static void
load_rows (const Target *target, Range rows)
{
  const GschedPatch *patch = target->patch;
  Range columns = { .past = patch->columns.count };
  Range inner_rows = rows;
  Range inner_columns = columns;

  for (guint i = 1; i < patch->n_affines; i++)
    {
      guint64 start = gsched_patch_get_start (patch, i);
      guint64 row_stride = patch->rows.strides[i];

      if (patch->columns.strides[i] == 0)
        clip (&inner_rows, start, row_stride, target->window->lengths[i]);
      else
        clip (&inner_columns, start + rows.first * row_stride, patch->columns.strides[i], target->window->lengths[i]);
    }

  load_rectangle (target, inner_rows, inner_columns);
  if (target->is_filled)
    return;
  fill_rectangle (target, (Range){ .first = rows.first, .past = inner_rows.first }, columns);
  fill_rectangle (target, inner_rows, (Range){ .first = 0, .past = inner_columns.first });
  fill_rectangle (target, inner_rows, (Range){ .first = inner_columns.past, .past = columns.past });
  fill_rectangle (target, (Range){ .first = inner_rows.past, .past = rows.past }, columns);
}

static gboolean
has_slanted_bound (const GschedPatch *patch)
{
  for (guint i = 1; i < patch->n_affines; i++)
    if (patch->rows.strides[i] != 0 && patch->columns.strides[i] != 0)
      return TRUE;
  return FALSE;
}

void
gsched_cpu_window_load (
    const GschedCpuWindow *self, const GschedCpuCursor *cursor, gconstpointer elements, gpointer lanes, gint64 pitch)
{
  GschedPatch patch;
  Target target = { .window = self, .patch = &patch, .elements = elements, .lanes = lanes, .pitch = pitch };

  gsched_patch_begin (&patch, cursor, self->affines, self->n_affines);
  target.is_filled = self->n_affines > 1 && patch.columns.count <= MAX_FILLED_WIDTH;
  if (target.is_filled)
    fill_rectangle (&target, (Range){ .past = cursor->block.rows.count },
                    (Range){ .past = cursor->block.columns.count });

  do
    {
      Range rows = { .past = patch.rows.count };

      target.lanes = (guint8 *) lanes + gsched_patch_get_lane (&patch, pitch) * gsched_lane_size (self->type);
      if (self->n_affines == 1)
        load_rectangle (&target, rows, (Range){ .past = patch.columns.count });
      else if (!has_slanted_bound (&patch))
        load_rows (&target, rows);
      else
        for (gint64 row = 0; row < rows.past; row++)
          load_rows (&target, (Range){ .first = row, .past = row + 1 });
    }
  while (gsched_patch_next (&patch));
}
