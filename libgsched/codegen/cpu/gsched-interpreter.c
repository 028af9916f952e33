/* Runs the instructions of a formula, and among them those that know of indices and memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-interpreter.h"

static guint8 *
get_slot (const GschedInterpreter *self, guint32 instruction)
{
  return self->slots + (gsize) self->formula->steps[instruction].slot * self->max_lanes * sizeof (guint64);
}

static const GschedInstruction *
get_instruction (const GschedInterpreter *self, guint32 index)
{
  return &self->formula->formula->instructions.data[index];
}

void
gsched_interpreter_init (GschedInterpreter *self,
                         const GschedCpuFormula *formula,
                         gpointer const *arguments,
                         gint64 max_lanes)
{
  guint32 n_instructions = formula->formula->instructions.len;

  *self =
      (GschedInterpreter){ .formula = formula, .arguments = arguments, .max_lanes = MIN (max_lanes, GSCHED_MAX_LANES) };
  self->slots = g_malloc ((gsize) formula->n_slots * self->max_lanes * sizeof (guint64));
  self->lanes = g_new0 (gconstpointer, n_instructions);

  for (guint32 index = 0; index < n_instructions; index++)
    {
      const GschedInstruction *literal = get_instruction (self, index);

      if (!formula->steps[index].is_steady)
        continue;
      gsched_lanes_fill (get_slot (self, index), literal->type, literal->number, self->max_lanes);
      self->lanes[index] = get_slot (self, index);
    }
}

void
gsched_interpreter_clear (GschedInterpreter *self)
{
  g_clear_pointer (&self->slots, g_free);
  g_clear_pointer (&self->lanes, g_free);
}

void
gsched_interpreter_seek (GschedInterpreter *self, GschedAxes axes, gint64 position)
{
  const gint64 *lengths = self->formula->kernel->lengths;

  for (guint axis = axes.past; axis-- > axes.first;)
    {
      self->indices[axis] = position % lengths[axis];
      position /= lengths[axis];
    }
}

/* Runs */

/* The lanes from @lane on, in which an affine is @start, @start + @stride, and so on. Arithmetic on those wraps round.
 */
typedef struct
{
  const GschedInterpreter *interpreter;
  const GschedAffine *affine;
  gint64 indices[GSCHED_MAX_KERNEL_AXES]; /* of the moving axes */
  guint lane;
  guint count;
  guint64 start;
  gint64 stride;
} Run;

static void
run_begin (Run *run, const GschedInterpreter *self, guint32 instruction)
{
  const GschedKernelIr *kernel = self->formula->kernel;
  guint last = self->moving.past - 1;

  run->interpreter = self;
  run->affine = &kernel->affines.data[get_instruction (self, instruction)->affine];
  run->lane = 0;
  run->start = run->affine->offset;
  for (guint axis = 0; axis < kernel->n_axes; axis++)
    {
      run->indices[axis] = self->indices[axis];
      run->start += (guint64) self->indices[axis] * run->affine->strides[axis];
    }

  run->count = 1;
  run->stride = 1;
  if (self->moving.first == self->moving.past)
    return;
  run->count = MIN (self->n_lanes, kernel->lengths[last] - self->indices[last]);
  run->stride = run->affine->strides[last];
}

static void
run_advance (Run *run)
{
  const GschedInterpreter *self = run->interpreter;
  const gint64 *lengths = self->formula->kernel->lengths;
  guint axis = self->moving.past - 1;

  run->lane += run->count;
  run->count = 0;
  if (run->lane == self->n_lanes)
    return;
  run->count = MIN (self->n_lanes - run->lane, lengths[axis]);

  /* Each axis that is at its end starts again, and the next slower one takes a step. */
  do
    {
      run->start -= (guint64) run->indices[axis] * run->affine->strides[axis];
      run->indices[axis--] = 0;
    }
  while (run->indices[axis] + 1 == lengths[axis]);
  run->indices[axis]++;
  run->start += run->affine->strides[axis];
}

#define EACH_RUN(run, self, instruction) for (run_begin (run, self, instruction); (run)->count > 0; run_advance (run))

static inline guint64
run_get (const Run *run, guint lane)
{
  return run->start + (guint64) run->stride * lane;
}

/* Narrows the lanes from @first up to @past to those in which the affine is below @length. They are consecutive. */
static void
run_find_inside (const Run *run, guint64 length, guint *first, guint *past)
{
  *first = 0;
  *past = run->count;
  if (run->stride == 0 && run->start >= length)
    *past = 0;
  while (*first < *past && run_get (run, *first) >= length)
    ++*first;
  while (*first < *past && run_get (run, *past - 1) >= length)
    --*past;
}

/* Instructions */

static gboolean
is_affine (const GschedInterpreter *self, guint32 instruction)
{
  return get_instruction (self, instruction)->kind == GSCHED_INSTRUCTION_AFFINE;
}

static void
run_affine (const GschedInterpreter *self, guint32 index, guint64 *lanes)
{
  Run run;

  EACH_RUN (&run, self, index)
  {
    for (guint i = 0; i < run.count; i++)
      lanes[run.lane + i] = run_get (&run, i);
  }
}

static void
run_inside (const GschedInterpreter *self, const GschedInstruction *instruction, guint8 *lanes)
{
  const guint64 *indices = self->lanes[instruction->operands[0]];
  guint64 length = instruction->number.u;
  Run run;

  if (!is_affine (self, instruction->operands[0]))
    {
      for (guint i = 0; i < self->n_lanes; i++)
        lanes[i] = indices[i] < length;
      return;
    }

  memset (lanes, 0, self->n_lanes);
  EACH_RUN (&run, self, instruction->operands[0])
  {
    guint first, past;

    run_find_inside (&run, length, &first, &past);
    memset (lanes + run.lane + first, 1, past - first);
  }
}

static void
run_quotient (const GschedInterpreter *self, const GschedInstruction *instruction, guint64 *lanes)
{
  const guint64 *dividends = self->lanes[instruction->operands[0]];

  for (guint i = 0; i < self->n_lanes; i++)
    lanes[i] = dividends[i] / instruction->number.u;
}

static void
zero_masked (guint8 *lanes, guint size, const guint8 *mask, guint count)
{
  for (guint i = 0; size == sizeof (guint8) && i < count; i++)
    lanes[i] &= mask[i];
  for (guint i = 0; size == sizeof (guint32) && i < count; i++)
    ((guint32 *) (gpointer) lanes)[i] &= -(guint32) mask[i];
  for (guint i = 0; size == sizeof (guint64) && i < count; i++)
    ((guint64 *) (gpointer) lanes)[i] &= -(guint64) mask[i];
}

/* Returns the lanes, which are the argument's own memory if that has them as they are. */
static gconstpointer
run_load (const GschedInterpreter *self, guint32 index, guint8 *lanes)
{
  const GschedInstruction *load = get_instruction (self, index);
  const GschedKernelArgument *argument = &self->formula->kernel->arguments.data[load->argument];
  GschedLoadFunc func = self->formula->steps[index].load;
  const guint8 *elements = self->arguments[load->argument];
  const guint8 *mask = load->operands[1] != GSCHED_NONE ? self->lanes[load->operands[1]] : NULL;
  const guint64 *addresses = self->lanes[load->operands[0]];
  gsize element_size = gsched_dtype_size (argument->dtype);
  gsize lane_size = gsched_lane_size (load->type);
  Run run;

  if (!is_affine (self, load->operands[0]))
    {
      for (guint i = 0; i < self->n_lanes; i++)
        if (mask == NULL || mask[i])
          func (lanes + i * lane_size, elements + addresses[i] * element_size, 1, 1);
    }
  else
    {
      EACH_RUN (&run, self, load->operands[0])
      {
        guint first = 0;
        guint past = run.count;

        if (mask == NULL && run.count == self->n_lanes && run.stride == 1 && element_size >= sizeof (guint32))
          return elements + run.start * element_size;

        /* It is quicker to read masked elements too, as long as they are the argument's. */
        if (mask != NULL)
          run_find_inside (&run, argument->count, &first, &past);
        if (first < past)
          func (lanes + (run.lane + first) * lane_size, elements + run_get (&run, first) * element_size, run.stride,
                past - first);
      }
    }

  if (mask != NULL)
    zero_masked (lanes, lane_size, mask, self->n_lanes);
  return lanes;
}

static gconstpointer
get_operand (const GschedInterpreter *self, const GschedInstruction *instruction, guint i)
{
  return instruction->operands[i] != GSCHED_NONE ? self->lanes[instruction->operands[i]] : NULL;
}

static gconstpointer
run_instruction (const GschedInterpreter *self, guint32 index, gconstpointer combined)
{
  const GschedInstruction *instruction = get_instruction (self, index);
  gpointer lanes = get_slot (self, index);

  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMBINED:
      return combined;
    case GSCHED_INSTRUCTION_LOAD:
      return run_load (self, index, lanes);
    case GSCHED_INSTRUCTION_LITERAL:
      gsched_lanes_fill (lanes, instruction->type, instruction->number, self->n_lanes);
      break;
    case GSCHED_INSTRUCTION_AFFINE:
      run_affine (self, index, lanes);
      break;
    case GSCHED_INSTRUCTION_INSIDE:
      run_inside (self, instruction, lanes);
      break;
    case GSCHED_INSTRUCTION_QUOTIENT:
      run_quotient (self, instruction, lanes);
      break;
    default:
      self->formula->steps[index].compute (lanes, get_operand (self, instruction, 0),
                                           get_operand (self, instruction, 1), get_operand (self, instruction, 2),
                                           self->n_lanes);
    }
  return lanes;
}

gconstpointer
gsched_interpreter_run (GschedInterpreter *self, GschedAxes axes, gint64 first, guint count, gconstpointer combined)
{
  const GschedFormula *formula = self->formula->formula;

  gsched_assert (count > 0 && count <= self->max_lanes);

  gsched_interpreter_seek (self, axes, first);
  self->moving = axes;
  self->n_lanes = count;
  for (guint32 index = 0; index < formula->instructions.len; index++)
    if (self->formula->steps[index].slot != GSCHED_NONE && !self->formula->steps[index].is_steady)
      self->lanes[index] = run_instruction (self, index, combined);
  return self->lanes[formula->value];
}

void
gsched_interpreter_store (GschedInterpreter *self, GschedAxes axes, gint64 first, gint64 count, gconstpointer combined)
{
  const GschedKernelIr *kernel = self->formula->kernel;
  const GschedDtype *dtype = gsched_vector_last (&kernel->arguments)->dtype;
  GschedStoreFunc store = gsched_lanes_find_store (dtype);
  guint8 *elements = self->arguments[kernel->arguments.len - 1];
  gsize lane_size = gsched_lane_size (get_instruction (self, kernel->result.value)->type);
  gsize combined_size =
      gsched_lane_size (kernel->template == GSCHED_TEMPLATE_SORT ? GSCHED_SCALAR_I32 : kernel->combined);

  for (gint64 done = 0; done < count; done += self->max_lanes)
    {
      const guint8 *part = combined != NULL ? (const guint8 *) combined + done * combined_size : NULL;
      const guint8 *lanes =
          gsched_interpreter_run (self, axes, first + done, MIN (count - done, self->max_lanes), part);
      Run run;

      EACH_RUN (&run, self, kernel->result.address)
      {
        store (elements + run.start * gsched_dtype_size (dtype), run.stride, lanes + run.lane * lane_size, run.count);
      }
    }
}
