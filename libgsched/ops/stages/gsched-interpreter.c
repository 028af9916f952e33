/* Runs a formula on the CPU: one instruction at a time over a block of elements, in loops that the compiler vectorises.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "ops/stages/gsched-stage-cpu.h"

struct _GschedInterpreter
{
  const GschedStage *stage;
  gpointer const *operands;
  gpointer result;
  guint32 *slots;             /* by instruction; a slot is used again after the last use of its value */
  const GschedLanes **values; /* by instruction: its slot, or memory that holds the same */
  GschedLanes *lanes;
};

static guint32
assign_slots (const GschedStage *stage, guint32 *slots)
{
  g_autofree guint32 *last_uses = gsched_indices_new (stage->formula.len, 0);
  g_autofree guint32 *unused = gsched_indices_new (stage->formula.len, 0);
  guint32 n_slots = 0, n_unused = 0;

  for (guint32 i = 0; i < stage->formula.len; i++)
    {
      if (stage->formula.data[i].a != GSCHED_NONE)
        last_uses[stage->formula.data[i].a] = i;
      if (stage->formula.data[i].b != GSCHED_NONE)
        last_uses[stage->formula.data[i].b] = i;
    }
  last_uses[stage->value] = GSCHED_NONE;
  for (guint32 i = 0; i < stage->formula.len; i++)
    {
      guint32 a = stage->formula.data[i].a, b = stage->formula.data[i].b;

      slots[i] = n_unused > 0 ? unused[--n_unused] : n_slots++;
      if (a != GSCHED_NONE && last_uses[a] == i)
        unused[n_unused++] = slots[a];
      if (b != GSCHED_NONE && b != a && last_uses[b] == i)
        unused[n_unused++] = slots[b];
    }
  return n_slots;
}

GschedInterpreter *
gsched_interpreter_new (const GschedStage *stage, gpointer const *args)
{
  GschedInterpreter *self = g_new (GschedInterpreter, 1);

  *self = (GschedInterpreter){ stage, args + stage->n_inputs, args[stage->n_inputs + stage->operands.len],
                               gsched_indices_new (stage->formula.len, 0),
                               g_new0 (const GschedLanes *, stage->formula.len) };
  self->lanes = g_new (GschedLanes, assign_slots (stage, self->slots));
  return self;
}

void
gsched_interpreter_free (GschedInterpreter *interpreter)
{
  g_free (interpreter->slots);
  g_free (interpreter->values);
  g_free (interpreter->lanes);
  g_free (interpreter);
}

/* Elements that lie at one stride from each other. */
typedef struct
{
  gint64 place;
  gint64 stride;
  gint64 length;
} Run;

static Run
find_run (const GschedWalk *walk, gint64 index, gint64 most)
{
  gint64 row = walk->dims[walk->rank - 1];

  return (Run){ gsched_walk_locate (walk, index), walk->strides[walk->rank - 1], MIN (most, row - index % row) };
}

#define EACH(count) for (gint64 i = 0; i < (count); i++)

static const GschedLanes *
load (const GschedPath *path, gconstpointer memory, gint64 first, gint64 count, GschedLanes *lanes)
{
  for (gint64 done = 0; done < count;)
    {
      Run run = find_run (&path->walk, first + done, count - done);
      gint32 *restrict to = lanes->i + done;

      if (path->dtype->bits == 8)
        EACH (run.length)
          to[i] = ((const guint8 *) memory)[run.place + i * run.stride];
      else if (run.stride == 1 && run.length == count)
        return (const GschedLanes *) ((const gint32 *) memory + run.place);
      else if (run.stride == 0)
        EACH (run.length)
          to[i] = ((const gint32 *) memory)[run.place];
      else
        EACH (run.length)
          to[i] = ((const gint32 *) memory)[run.place + i * run.stride];
      done += run.length;
    }
  return lanes;
}

static void
store (const GschedPath *path, gpointer memory, gint64 first, gint64 count, const GschedLanes *lanes)
{
  for (gint64 done = 0; done < count;)
    {
      Run run = find_run (&path->walk, first + done, count - done);
      const gint32 *from = lanes->i + done;

      if (path->dtype->bits == 8)
        EACH (run.length)
          ((guint8 *) memory)[run.place + i * run.stride] = from[i];
      else if (run.stride == 1)
        memmove ((gint32 *) memory + run.place, from, run.length * sizeof *from);
      else
        EACH (run.length)
          ((gint32 *) memory)[run.place + i * run.stride] = from[i];
      done += run.length;
    }
}

static inline gint32
wrap_add (gint32 a, gint32 b)
{
  return (gint32) ((guint32) a + (guint32) b);
}

static inline gint32
wrap_mul (gint32 a, gint32 b)
{
  return (gint32) ((guint32) a * (guint32) b);
}

static inline gint32
to_int (float a)
{
  if (a >= 0x1p31F)
    return G_MAXINT32;
  return isnan (a) ? 0 : (gint32) MAX (a, -0x1p31F);
}

#define COMPUTE(Type, member, expression)                                                                              \
  EACH (count)                                                                                                         \
    {                                                                                                                  \
      G_GNUC_UNUSED Type a = first->member[i], b = second->member[i];                                                  \
      to->member[i] = (expression);                                                                                    \
    }

#define DEFINE_ARITHMETIC(name, floats, integers)                                                                      \
  static void compute_##name (gboolean is_float, const GschedLanes *restrict first,                                    \
                              const GschedLanes *restrict second, GschedLanes *restrict to, gint64 count)              \
  {                                                                                                                    \
    if (is_float)                                                                                                      \
      COMPUTE (float, f, floats)                                                                                       \
    else                                                                                                               \
      COMPUTE (gint32, i, integers)                                                                                    \
  }

GSCHED_FOR_EACH_ARITHMETIC (DEFINE_ARITHMETIC)

static void
compute (const GschedInstruction *instruction, const GschedLanes *const *values, GschedLanes *restrict to, gint64 count)
{
#define LIST_ARITHMETIC(name, floats, integers) [GSCHED_CODE_##name] = compute_##name,
  static __typeof__ (compute_ADD) *const arithmetic[] = { GSCHED_FOR_EACH_ARITHMETIC (LIST_ARITHMETIC) };
  gint32 bits = (gint32) instruction->bits;
  const GschedLanes *first;

  if (instruction->code == GSCHED_CODE_LITERAL)
    {
      EACH (count)
        to->i[i] = bits;
      return;
    }
  first = values[instruction->a];
  g_assert (first != NULL);
  if (instruction->code == GSCHED_CODE_TO_FLOAT)
    EACH (count)
      to->f[i] = (float) first->i[i];
  else if (instruction->code == GSCHED_CODE_TO_INT)
    EACH (count)
      to->i[i] = to_int (first->f[i]);
  else
    arithmetic[instruction->code](instruction->is_float, first,
                                  instruction->b != GSCHED_NONE ? values[instruction->b] : first, to, count);
}

static void
run_block (GschedInterpreter *self, gint64 first, gint64 count, const GschedLanes *head)
{
  const GschedStage *stage = self->stage;

  for (guint32 index = 0; index < stage->formula.len; index++)
    {
      const GschedInstruction *instruction = &stage->formula.data[index];
      GschedLanes *lanes = &self->lanes[self->slots[index]];

      if (instruction->code == GSCHED_CODE_HEAD)
        self->values[index] = head;
      else if (instruction->code == GSCHED_CODE_LOAD)
        self->values[index] =
            load (&stage->operands.data[instruction->bits], self->operands[instruction->bits], first, count, lanes);
      else
        {
          compute (instruction, self->values, lanes, count);
          self->values[index] = lanes;
        }
    }
  store (&stage->result, self->result, first, count, self->values[stage->value]);
}

void
gsched_interpreter_run (GschedInterpreter *interpreter, gint64 first, gint64 count, gconstpointer head)
{
  for (gint64 done = 0; done < count; done += GSCHED_BLOCK_LENGTH)
    run_block (interpreter, first + done, MIN (count - done, GSCHED_BLOCK_LENGTH),
               (const GschedLanes *) ((const gint32 *) head + done));
}

gint64
gsched_stage_count_units (const GschedStage *stage)
{
  return stage->head.kind == GSCHED_HEAD_PRODUCT ? gsched_product_count_tiles (stage) : stage->count;
}

void
gsched_stage_run (const GschedStage *stage, gpointer const *args, gint64 first_unit, gint64 past_unit)
{
  g_autoptr (GschedInterpreter) interpreter = gsched_interpreter_new (stage, args);
  GschedLanes head;

  if (stage->head.kind == GSCHED_HEAD_PRODUCT)
    {
      gsched_product_run (stage, args, first_unit, past_unit, interpreter);
      return;
    }
  for (gint64 first = first_unit; first < past_unit; first += GSCHED_BLOCK_LENGTH)
    {
      gint64 count = MIN (past_unit - first, GSCHED_BLOCK_LENGTH);

      gsched_head_compute (stage, args, first, count, &head);
      run_block (interpreter, first, count, &head);
    }
}
