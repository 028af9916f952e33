/* The two steps of a pass of a radix sort. A unit is one part of a row. A distribution sorts its part in the cache, and
 * then copies each bin to its place in one piece.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

#include "ir/gsched-ir.h"

/* Neighbours count in different copies, so that equal digits do not wait for each other. */
#define N_COPIES 4

typedef struct
{
  GschedLaneBlock elements;
  GschedAxisSpan bins; /* of the whole row */
  gint64 number;       /* in its row */
  gint64 n_parts;
} Part;

static Part
get_part (const GschedCpuKernel *kernel, gint64 unit, GschedAxisRole role_of_bins)
{
  return (Part){
    .elements = gsched_blocks_get (&kernel->blocks, unit),
    .bins = gsched_span_of_role (kernel->ir, role_of_bins),
    .number = unit % kernel->blocks.n_across,
    .n_parts = kernel->blocks.n_across,
  };
}

/* The part's elements from @skip on, as many as an interpreter takes. */
static GschedLaneBlock
get_elements (const Part *part, gint64 skip)
{
  return (GschedLaneBlock){
    .rows = part->elements.rows,
    .columns = gsched_span_cut (part->elements.columns, skip, GSCHED_MAX_LANES),
  };
}

/* The part's bins from @digit on, as far as they are neighbours. They are only in a row of one part. */
static GschedLaneBlock
get_bins (const Part *part, gint64 digit)
{
  gint64 count = part->n_parts == 1 ? GSCHED_N_DIGITS : 1;

  return (GschedLaneBlock){
    .rows = part->elements.rows,
    .columns = gsched_span_cut (part->bins, digit * part->n_parts + part->number, count),
  };
}

/* Sets @counts, and fills @digits unless that is NULL. */
static void
count_digits (GschedInterpreter *operand, const Part *part, gint32 *counts, guint8 *digits)
{
  gint32 copies[GSCHED_N_DIGITS][N_COPIES] = { 0 };

  for (gint64 done = 0; done < part->elements.columns.count; done += GSCHED_MAX_LANES)
    {
      GschedLaneBlock block = get_elements (part, done);
      gint64 n_lanes = block.columns.count;
      const gint32 *lanes = gsched_interpreter_run (operand, &block);

      for (gint64 i = 0; i < n_lanes; i++)
        copies[lanes[i]][(guint64) i % N_COPIES]++;
      for (gint64 i = 0; digits != NULL && i < n_lanes; i++)
        digits[done + i] = (guint8) lanes[i];
    }

  for (guint digit = 0; digit < GSCHED_N_DIGITS; digit++)
    {
      counts[digit] = 0;
      for (guint copy = 0; copy < N_COPIES; copy++)
        counts[digit] += copies[digit][copy];
    }
}

/* Histograms */

static void
run_histogram (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first, gint64 past)
{
  GschedInterpreter digits, result;

  gsched_interpreter_init (&digits, &kernel->operands[0], arguments, kernel->blocks.n_columns);
  gsched_interpreter_init (&result, &kernel->result, arguments, GSCHED_N_DIGITS);
  for (gint64 unit = first; unit < past; unit++)
    {
      Part part = get_part (kernel, unit, GSCHED_AXIS_INNER);
      gint32 counts[GSCHED_N_DIGITS];

      count_digits (&digits, &part, counts, NULL);
      for (gint64 digit = 0; digit < GSCHED_N_DIGITS;)
        {
          GschedLaneBlock bins = get_bins (&part, digit);

          gsched_interpreter_store (&result, &bins,
                                    (GschedMatrix){ .data = &counts[digit], .pitch = bins.columns.count });
          digit += bins.columns.count;
        }
    }
  gsched_interpreter_clear (&digits);
  gsched_interpreter_clear (&result);
}

/* Distributions */

typedef struct
{
  GschedInterpreter operands[GSCHED_OPERAND_ENDS + 1];
  GschedInterpreter result;
  gint64 element_size;

  /* These are of the part that is being moved. */
  guint8 *digits;
  guint8 *sorted;
  gint32 counts[GSCHED_N_DIGITS];
  gint32 ends[GSCHED_N_DIGITS]; /* of its bins in the row */
} Distribution;

/* @next is by digit: where its next element goes. It is inlined, so that @size is a constant. */
static inline __attribute__ ((always_inline)) void
move_lanes (guint8 *sorted, const guint8 *lanes, gint64 size, const guint8 *digits, gint64 count, gint32 *next)
{
  for (gint64 i = 0; i < count; i++)
    memcpy (sorted + next[digits[i]]++ * size, lanes + i * size, size);
}

static void
sort_part (Distribution *self, const Part *part)
{
  gint32 next[GSCHED_N_DIGITS] = { 0 };

  for (guint digit = 1; digit < GSCHED_N_DIGITS; digit++)
    next[digit] = next[digit - 1] + self->counts[digit - 1];

  for (gint64 done = 0; done < part->elements.columns.count; done += GSCHED_MAX_LANES)
    {
      GschedLaneBlock block = get_elements (part, done);
      const guint8 *lanes = gsched_interpreter_run (&self->operands[GSCHED_OPERAND_ELEMENTS], &block);

      if (self->element_size == sizeof (guint32))
        move_lanes (self->sorted, lanes, sizeof (guint32), self->digits + done, block.columns.count, next);
      else
        move_lanes (self->sorted, lanes, sizeof (guint64), self->digits + done, block.columns.count, next);
    }
}

static void
read_ends (Distribution *self, const Part *part)
{
  for (gint64 digit = 0; digit < GSCHED_N_DIGITS;)
    {
      GschedLaneBlock bins = get_bins (part, digit);

      gsched_interpreter_copy (&self->operands[GSCHED_OPERAND_ENDS], &bins, &self->ends[digit], bins.columns.count);
      digit += bins.columns.count;
    }
}

static void
store_bins (Distribution *self, const Part *part)
{
  const guint8 *elements = self->sorted;
  GschedLaneBlock target = part->elements;
  gint64 count = 0;

  for (guint digit = 0; digit < GSCHED_N_DIGITS; digit++)
    {
      gboolean next_adjoins =
          digit + 1 < GSCHED_N_DIGITS && self->ends[digit + 1] - self->counts[digit + 1] == self->ends[digit];

      count += self->counts[digit];
      if (next_adjoins || count == 0)
        continue;

      /* It is negative only if the input has been changed while it was being sorted. */
      target.columns.first = MAX (self->ends[digit] - count, 0);
      target.columns.count = count;
      gsched_interpreter_store (&self->result, &target, (GschedMatrix){ .data = elements, .pitch = count });
      elements += count * self->element_size;
      count = 0;
    }
}

static void
run_distribution (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first, gint64 past)
{
  gint64 length = kernel->blocks.n_columns;
  Distribution self;

  self.element_size = gsched_lane_size (kernel->ir->combined);
  self.digits = g_malloc (length);
  self.sorted = g_malloc (length * self.element_size);
  for (guint i = 0; i < G_N_ELEMENTS (self.operands); i++)
    gsched_interpreter_init (&self.operands[i], &kernel->operands[i], arguments, length);
  gsched_interpreter_init (&self.result, &kernel->result, arguments, length);

  for (gint64 unit = first; unit < past; unit++)
    {
      Part part = get_part (kernel, unit, GSCHED_AXIS_FEATURE);

      count_digits (&self.operands[GSCHED_OPERAND_DIGITS], &part, self.counts, self.digits);
      sort_part (&self, &part);
      read_ends (&self, &part);
      store_bins (&self, &part);
    }

  for (guint i = 0; i < G_N_ELEMENTS (self.operands); i++)
    gsched_interpreter_clear (&self.operands[i]);
  gsched_interpreter_clear (&self.result);
  g_free (self.digits);
  g_free (self.sorted);
}

/* Planning */

static void
plan_parts (GschedCpuKernel *self, GschedAxisRole role_of_elements)
{
  GschedLaneBlock whole = {
    .rows = gsched_span_of_role (self->ir, GSCHED_AXIS_OUTER),
    .columns = gsched_span_of_role (self->ir, role_of_elements),
  };

  self->blocks = gsched_blocks_new (whole, 1, MIN (self->ir->part_length, whole.columns.count));
  self->n_units = self->blocks.count;
}

void
gsched_cpu_plan_histogram (GschedCpuKernel *self)
{
  plan_parts (self, GSCHED_AXIS_FEATURE);
  self->run = run_histogram;
}

void
gsched_cpu_plan_distribute (GschedCpuKernel *self)
{
  plan_parts (self, GSCHED_AXIS_INNER);
  self->run = run_distribution;
}
