/* Sorts each row of a kernel's operand, by keys that are unsigned integers in the same order.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

#include <math.h>

#define SIGN ((guint64) 1 << 63)

typedef struct
{
  guint64 key;
  gint32 index;
} Entry;

static guint64
find_float_key (double value)
{
  guint64 bits;

  if (isnan (value))
    return G_MAXUINT64;
  if (value == 0)
    return SIGN;
  memcpy (&bits, &value, sizeof bits);
  return value < 0 ? ~bits : bits | SIGN;
}

static guint64
find_key (GschedScalar type, gconstpointer lanes, guint lane)
{
  switch (type)
    {
    case GSCHED_SCALAR_I32:
      return (guint64) ((const gint32 *) lanes)[lane] ^ SIGN;
    case GSCHED_SCALAR_BOOL:
      return ((const guint8 *) lanes)[lane];
    case GSCHED_SCALAR_U32:
      return ((const guint32 *) lanes)[lane];
    case GSCHED_SCALAR_I64:
      return ((const guint64 *) lanes)[lane] ^ SIGN;
    case GSCHED_SCALAR_F32:
      return find_float_key (((const float *) lanes)[lane]);
    case GSCHED_SCALAR_F64:
      return find_float_key (((const double *) lanes)[lane]);
    default:
      return ((const guint64 *) lanes)[lane];
    }
}

static int
compare_entries (const void *first, const void *second)
{
  const Entry *a = first;
  const Entry *b = second;

  if (a->key != b->key)
    return GSCHED_COMPARE (a->key, b->key);
  return GSCHED_COMPARE (a->index, b->index);
}

static void
read_row (const GschedKernelIr *ir, GschedInterpreter *operand, const GschedLaneBlock *row, Entry *entries)
{
  guint64 flip = ir->is_descending ? G_MAXUINT64 : 0;

  for (gint64 done = 0; done < row->columns.count; done += GSCHED_MAX_LANES)
    {
      GschedLaneBlock part = { .rows = row->rows, .columns = gsched_span_cut (row->columns, done, GSCHED_MAX_LANES) };
      gconstpointer lanes = gsched_interpreter_run (operand, &part);

      for (guint i = 0; i < part.columns.count; i++)
        entries[done + i] = (Entry){ .key = find_key (ir->combined, lanes, i) ^ flip, .index = (gint32) (done + i) };
    }
}

static void
sort_rows (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_row, gint64 past_row)
{
  gint64 length = self->blocks.n_columns;
  g_autofree Entry *entries = g_new (Entry, length);
  g_autofree gint32 *indices = g_new (gint32, length);
  GschedInterpreter operand, result;

  gsched_interpreter_init (&operand, &self->operands[0], arguments, length);
  gsched_interpreter_init (&result, &self->result, arguments, length);
  for (gint64 number = first_row; number < past_row; number++)
    {
      GschedLaneBlock row = gsched_blocks_get (&self->blocks, number);

      read_row (self->ir, &operand, &row, entries);
      qsort (entries, length, sizeof *entries, compare_entries);
      for (gint64 i = 0; i < length; i++)
        indices[i] = entries[i].index;
      gsched_interpreter_store (&result, &row, (GschedMatrix){ .data = indices, .pitch = length });
    }
  gsched_interpreter_clear (&operand);
  gsched_interpreter_clear (&result);
}

void
gsched_cpu_plan_sort (GschedCpuKernel *self)
{
  GschedLaneBlock whole = {
    .rows = gsched_span_of_role (self->ir, GSCHED_AXIS_OUTER),
    .columns = gsched_span_of_role (self->ir, GSCHED_AXIS_INNER),
  };

  self->blocks = gsched_blocks_new (whole, 1, whole.columns.count);
  self->n_units = self->blocks.count;
  self->run = sort_rows;
}
