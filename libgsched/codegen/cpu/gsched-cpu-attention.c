/* Attention in blocks that stay in the caches, with the running softmax of Milakov and Gimelshein's "Online normalizer
 * calculation for softmax".
 *
 * A unit is some queries of one head. It packs a block of keys and their values once, and then takes its queries in
 * strips: a product gives a strip's scores, those become weights, and a second product adds the weighed values to the
 * sums. Each query has the highest logit so far, and its sums are scaled down whenever that rises.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "base/gsched-arithmetic.h"
#include "codegen/cpu/gsched-cpu-templates.h"

/* Of a unit. */
#define MAX_QUERIES 512
#define QUERIES_MULTIPLE 8
/* Units are not cut smaller than this for more workers, since each packs its own keys. */
#define MIN_QUERIES 48
/* With this many units for each worker, a last round that is not full costs little. */
#define MAX_UNITS_FOR_A_WORKER 4
/* That are scored at a time. */
#define MAX_KEYS 256
/* A multiple of the rows of each microkernel. */
#define STRIP 24
#define WIDTH ((gint64) (GSCHED_VECTOR_BYTES / sizeof (float)))

typedef struct
{
  GschedLanesFunc subtract;
  GschedLanesFunc exp;
  GschedFoldFunc find_peaks;
  GschedFoldFunc find_totals;
  GschedMultiplyFunc multiply;
  GschedAxisSpan features;
  GschedAxisSpan keys;
  gint64 n_keys;       /* of a block */
  gint64 key_pitch;    /* of the packed keys, and of the scores */
  gint64 column_pitch; /* of the packed values, and of the sums */
} Plan;

typedef struct
{
  GschedInterpreter operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedInterpreter result;
  const GschedCpuKernel *kernel;
  const Plan *plan;
  GschedLaneBlock unit;
  GschedAxisSpan keys; /* the block in hand */

  float *packed_keys;
  float *packed_values;
  float *packed_queries; /* these three of a strip */
  float *scores;
  float *weights;
  float *sums; /* these three of the unit */
  float *peaks;
  float *totals;
} Attention;

/* The microkernel reads whole vectors. What it makes of the rest is unused, but stray subnormals would slow it. */
static void
pack (Attention *self, guint operand, GschedLaneBlock block, float *packed, gint64 pitch)
{
  static const float zero = 0;
  gint64 n_whole = block.columns.count & -WIDTH;
  GschedLaneRect padding = { .n_rows = block.rows.count, .n_columns = WIDTH, .pitch = pitch };

  if (n_whole < block.columns.count)
    self->kernel->loops->copy (packed + n_whole, &zero, GSCHED_SCALAR_F32, &padding);
  gsched_interpreter_copy (&self->operands[operand], &block, packed, pitch);
}

static void
find_scores (Attention *self, GschedAxisSpan queries)
{
  const Plan *plan = self->plan;
  GschedInterpreter *operand = &self->operands[GSCHED_OPERAND_QUERIES];
  GschedLaneBlock block = { .rows = queries, .columns = plan->features };
  GschedBlockProduct product = {
    .a = { .data = self->packed_queries, .pitch = plan->features.count },
    .b = { .data = self->packed_keys, .pitch = plan->key_pitch },
    .sums = self->scores,
    .pitch = plan->key_pitch,
    .n_rows = queries.count,
    .n_columns = self->keys.count,
    .depth = plan->features.count,
  };

  if (!gsched_interpreter_find (operand, &block, &product.a))
    gsched_interpreter_copy (operand, &block, self->packed_queries, plan->features.count);
  plan->multiply (&product);
}

static void
scale_sums (const Attention *self, gint64 query, float factor)
{
  float *sums = self->sums + query * self->plan->column_pitch;

  for (gint64 column = 0; column < self->unit.columns.count; column++)
    sums[column] *= factor;
}

/* Takes in the highest logit of a query's new keys, and returns what is subtracted from those. */
static float
raise_peak (const Attention *self, gint64 query, float peak)
{
  float earlier = self->keys.first == 0 ? -INFINITY : self->peaks[query];
  float base;

  /* A NaN need not become the peak, since its own weight spoils the total. */
  self->peaks[query] = peak > earlier ? peak : earlier;

  /* Keys that are hidden weigh nothing, also while no other has come. */
  base = self->peaks[query] == -INFINITY ? 0 : self->peaks[query];
  if (self->keys.first == 0)
    {
      self->totals[query] = 0;
    }
  else if (base != earlier)
    {
      float factor = expf (earlier - base);

      self->totals[query] *= factor;
      scale_sums (self, query, factor);
    }
  return base;
}

/* For as many queries as the interpreter takes at once. They are @skip into their strip. */
static void
find_weights (Attention *self, GschedAxisSpan queries, gint64 skip)
{
  const Plan *plan = self->plan;
  gint64 n_keys = self->keys.count;
  gint64 first = queries.first - self->unit.rows.first;
  GschedLaneBlock block = { .rows = queries, .columns = self->keys };
  GschedMatrix scores = { .data = self->scores + skip * plan->key_pitch, .pitch = plan->key_pitch };
  GschedLaneRect spread = { .n_rows = queries.count, .n_columns = n_keys, .pitch = n_keys, .row_stride = 1 };
  const float *logits = gsched_interpreter_run_on (&self->operands[GSCHED_OPERAND_LOGITS], &block, scores);
  float *weights = self->weights + skip * n_keys;
  float by_query[STRIP];

  plan->find_peaks (by_query, logits, queries.count, n_keys);
  for (gint64 i = 0; i < queries.count; i++)
    by_query[i] = raise_peak (self, first + i, by_query[i]);

  self->kernel->loops->copy (weights, by_query, GSCHED_SCALAR_F32, &spread);
  plan->subtract (weights, logits, weights, NULL, queries.count * n_keys);
  plan->exp (weights, weights, NULL, NULL, queries.count * n_keys);

  plan->find_totals (by_query, weights, queries.count, n_keys);
  for (gint64 i = 0; i < queries.count; i++)
    self->totals[first + i] += by_query[i];
}

static void
run_strip (Attention *self, gint64 skip)
{
  const Plan *plan = self->plan;
  GschedAxisSpan queries = gsched_span_cut (self->unit.rows, skip, STRIP);
  gint64 n_at_once = GSCHED_MAX_LANES / plan->n_keys;
  GschedBlockProduct product = {
    .a = { .data = self->weights, .pitch = self->keys.count },
    .b = { .data = self->packed_values, .pitch = plan->column_pitch },
    .sums = self->sums + skip * plan->column_pitch,
    .pitch = plan->column_pitch,
    .n_rows = queries.count,
    .n_columns = self->unit.columns.count,
    .depth = self->keys.count,
    .accumulates = self->keys.first > 0,
  };

  find_scores (self, queries);
  for (gint64 done = 0; done < queries.count; done += n_at_once)
    find_weights (self, gsched_span_cut (queries, done, n_at_once), done);
  plan->multiply (&product);
}

static void
store_unit (Attention *self)
{
  gint64 pitch = self->plan->column_pitch;

  for (gint64 query = 0; query < self->unit.rows.count; query++)
    {
      if (self->kernel->ir->zeroes_nan && !(self->totals[query] > 0))
        memset (self->sums + query * pitch, 0, pitch * sizeof (float));
      else
        scale_sums (self, query, 1 / self->totals[query]);
    }
  gsched_interpreter_store (&self->result, &self->unit, (GschedMatrix){ .data = self->sums, .pitch = pitch });
}

static void
run_unit (Attention *self, gint64 number)
{
  const GschedCpuKernel *kernel = self->kernel;
  const Plan *plan = self->plan;
  GschedAxes outer = gsched_axes_of_role (kernel->ir, GSCHED_AXIS_OUTER);

  self->unit = gsched_blocks_get (&kernel->blocks, number % kernel->blocks.count);
  for (guint i = 0; i < GSCHED_MAX_TEMPLATE_OPERANDS; i++)
    gsched_cursor_seek (&self->operands[i].cursor, outer, number / kernel->blocks.count);
  gsched_cursor_seek (&self->result.cursor, outer, number / kernel->blocks.count);

  for (gint64 first_key = 0; first_key < plan->keys.count; first_key += plan->n_keys)
    {
      self->keys = gsched_span_cut (plan->keys, first_key, plan->n_keys);
      pack (self, GSCHED_OPERAND_KEYS, (GschedLaneBlock){ .rows = plan->features, .columns = self->keys },
            self->packed_keys, plan->key_pitch);
      pack (self, GSCHED_OPERAND_VALUES, (GschedLaneBlock){ .rows = self->keys, .columns = self->unit.columns },
            self->packed_values, plan->column_pitch);
      for (gint64 skip = 0; skip < self->unit.rows.count; skip += STRIP)
        run_strip (self, skip);
    }
  store_unit (self);
}

static void
allocate_arrays (Attention *self, GschedScratch *scratch)
{
  const Plan *plan = self->plan;
  gint64 n_queries = self->kernel->blocks.n_rows;
  const struct
  {
    float **array;
    gint64 count;
  } parts[] = {
    { &self->packed_keys, plan->features.count * plan->key_pitch },
    { &self->packed_values, plan->n_keys * plan->column_pitch },
    { &self->packed_queries, STRIP * plan->features.count },
    { &self->scores, STRIP * plan->key_pitch },
    { &self->weights, STRIP * plan->n_keys },
    { &self->sums, n_queries * plan->column_pitch },
    { &self->peaks, n_queries },
    { &self->totals, n_queries },
  };
  gsize count = 0;
  float *next;

  for (guint i = 0; i < G_N_ELEMENTS (parts); i++)
    count += gsched_align_up (parts[i].count, WIDTH);
  next = gsched_scratch_init (scratch, count * sizeof (float));
  for (guint i = 0; i < G_N_ELEMENTS (parts); i++)
    {
      *parts[i].array = next;
      next += gsched_align_up (parts[i].count, WIDTH);
    }
}

static void
run_units (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  GschedScratch scratch;
  Attention self;

  self.kernel = kernel;
  self.plan = kernel->plan;
  allocate_arrays (&self, &scratch);
  for (guint i = 0; i < GSCHED_MAX_TEMPLATE_OPERANDS; i++)
    gsched_interpreter_init (&self.operands[i], &kernel->operands[i], arguments, GSCHED_MAX_LANES);
  gsched_interpreter_init (&self.result, &kernel->result, arguments, GSCHED_MAX_LANES);

  for (gint64 unit = first_unit; unit < past_unit; unit++)
    run_unit (&self, unit);

  for (guint i = 0; i < GSCHED_MAX_TEMPLATE_OPERANDS; i++)
    gsched_interpreter_clear (&self.operands[i]);
  gsched_interpreter_clear (&self.result);
  gsched_scratch_clear (&scratch);
}

void
gsched_cpu_plan_attention (GschedCpuKernel *self)
{
  const GschedCpuLoops *loops = self->loops;
  gint64 n_heads = gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER);
  GschedLaneBlock whole = {
    .rows = gsched_span_of_role (self->ir, GSCHED_AXIS_ROW),
    .columns = gsched_span_of_role (self->ir, GSCHED_AXIS_COLUMN),
  };
  gint64 n_down = (gint64) gsched_divide_up (whole.rows.count, MAX_QUERIES);
  Plan *plan = g_new (Plan, 1);

  /* A few units must go round the workers evenly. */
  while (n_heads * n_down % self->n_workers != 0 &&
         n_heads * n_down < MAX_UNITS_FOR_A_WORKER * (gint64) self->n_workers &&
         whole.rows.count / (n_down + 1) >= MIN_QUERIES)
    n_down++;

  *plan = (Plan){
    .subtract = loops->find_opcode (GSCHED_OPCODE_SUB, GSCHED_SCALAR_F32),
    .exp = loops->find_opcode (GSCHED_OPCODE_EXP, GSCHED_SCALAR_F32),
    .find_peaks = loops->find_fold (GSCHED_OPCODE_MAX, GSCHED_SCALAR_F32),
    .find_totals = loops->find_fold (GSCHED_OPCODE_ADD, GSCHED_SCALAR_F32),
    .multiply = loops->find_product (GSCHED_SCALAR_F32)->multiply_packed,
    .features = gsched_span_of_role (self->ir, GSCHED_AXIS_FEATURE),
    .keys = gsched_span_of_role (self->ir, GSCHED_AXIS_INNER),
    .column_pitch = (gint64) gsched_align_up (whole.columns.count, WIDTH),
  };
  plan->n_keys = gsched_share_out (plan->keys.count, (gint64) gsched_divide_up (plan->keys.count, MAX_KEYS), WIDTH);
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  plan->key_pitch = plan->n_keys | WIDTH;

  self->plan = plan;
  self->blocks =
      gsched_blocks_new (whole, gsched_share_out (whole.rows.count, n_down, QUERIES_MULTIPLE), whole.columns.count);
  self->n_units = n_heads * self->blocks.count;
  self->run = run_units;
}
