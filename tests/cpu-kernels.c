/* The CPU's templates, with each instruction set that this processor has, against plain loops over random kernels.
 * Elements are small integers, so that any order of adding gives the same.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-packing.h"
#include "ir/gsched-ir-statements.h"
#include "support/kernel-samples.h"

#include <math.h>

#define UNWRITTEN 77

/* Plain loops */

static gint64
evaluate (const GschedKernelIr *ir, const GschedAffine *affine, const gint64 *indices)
{
  gint64 value = affine->offset;

  for (guint axis = 0; axis < ir->n_axes; axis++)
    value += affine->strides[axis] * indices[axis];
  return value;
}

static gint64
do_read (const GschedKernelIr *ir, const Read *read, const gint64 *indices)
{
  gint64 value;

  if (read->values == NULL)
    return 0;
  for (guint i = 0; i < read->n_bounds; i++)
    if ((guint64) evaluate (ir, &read->bounds[i], indices) >= (guint64) read->lengths[i])
      return read->fill;
  value = (gint64) read->values[evaluate (ir, &read->address, indices)];
  return read->is_squared ? value * value : value;
}

static gint64
combine (GschedOpcode opcode, gint64 a, gint64 b)
{
  if (opcode == GSCHED_OPCODE_ADD)
    return a + b;
  return opcode == GSCHED_OPCODE_MIN ? MIN (a, b) : MAX (a, b);
}

static gint64
finish (const Sample *sample, gint64 x, gint64 bias)
{
  if (!sample->is_layer)
    return x + bias;

  for (const GschedLinkKind *kind = sample->links; kind < sample->links + sample->n_links; kind++)
    {
      gint64 literal = link_literals[*kind];
      const gint64 results[] = {
        x + bias,
        x - bias,
        -x,
        x * literal,
        MIN (x, literal),
        MAX (x, literal),
        x < 0 ? x * literal : x,
        MAX (x, 0),
        -x,
        x * CLAMP (x, 0, 2),
      };

      x = results[*kind];
    }
  return x;
}

static gboolean
advance (const GschedKernelIr *ir, gint64 *indices)
{
  for (guint axis = ir->n_axes; axis-- > 0;)
    {
      if (++indices[axis] < ir->lengths[axis])
        return TRUE;
      indices[axis] = 0;
    }
  return FALSE;
}

static void
run_plain_loops (const Sample *sample, guint8 *elements)
{
  const GschedKernelIr *ir = sample->ir;
  const GschedDtype *dtype = gsched_vector_last (&ir->arguments)->dtype;
  gint64 n_inner = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  gint64 indices[GSCHED_MAX_KERNEL_AXES] = { 0 };
  gint64 position = 0;
  gint64 total = 0;

  do
    {
      gint64 term = do_read (ir, &sample->operands[0], indices);

      if (ir->n_operands == 2)
        term *= do_read (ir, &sample->operands[1], indices);
      total = position == 0 ? term : combine (ir->opcode, total, term);
      position = (position + 1) % n_inner;
      if (position == 0 || ir->template == GSCHED_TEMPLATE_SCAN)
        g_assert_true (
            gsched_number_store (make_number (dtype, finish (sample, total, do_read (ir, &sample->bias, indices))),
                                 dtype, elements + evaluate (ir, &sample->target, indices) * dtype->bits / 8, NULL));
    }
  while (advance (ir, indices));
}

/* Comparing */

/* A sum of products may be -0 where the integer is 0. */
static void
check_elements (const GschedKernelArgument *result, const guint8 *found, const guint8 *expected, const char *what)
{
  gsize size = gsched_dtype_size (result->dtype);

  if (memcmp (found, expected, result->count * size) == 0)
    return;
  for (gint64 i = 0; i < result->count; i++)
    {
      double a = gsched_number_to_double (gsched_number_load (result->dtype, found + i * size));
      double b = gsched_number_to_double (gsched_number_load (result->dtype, expected + i * size));

      if (a != b)
        g_error ("%s: element %" G_GINT64_FORMAT " is %g, not %g", what, i, a, b);
    }
}

static void
check_instruction_sets (const Sample *sample, const guint8 *expected, guint32 seed)
{
  const GschedKernelArgument *result = gsched_vector_last (&sample->ir->arguments);
  guint8 *found = sample->arguments[sample->ir->arguments.len - 1];
  gsize size = result->count * gsched_dtype_size (result->dtype);

  for (guint rank = 0; gsched_cpu_loops_get (rank) != NULL; rank++)
    {
      const GschedCpuLoops *loops = gsched_cpu_loops_get (rank);
      g_autoptr (GschedCpuKernel) kernel = gsched_cpu_kernel_new_with_loops (sample->ir, 1 + below (sample, 8), loops);
      g_autofree char *what = g_strdup_printf ("Seed %u with %s", seed, loops->name);
      guint64 n_units = gsched_cpu_kernel_count_units (kernel);
      guint64 middle = below (sample, (gint64) n_units);

      memset (found, UNWRITTEN, size);
      gsched_cpu_kernel_run (kernel, sample->arguments, middle, n_units);
      if (middle > 0)
        gsched_cpu_kernel_run (kernel, sample->arguments, 0, middle);
      check_elements (result, found, expected, what);
    }
}

static gboolean
is_for_cpu (const GschedIrOrigin *origin, gconstpointer data)
{
  return TRUE;
}

/* Takes one operand as a constant. Returns whether the pass has packed it, and then the sample reads the copy. */
static gboolean
pack_weights (Sample *sample, guint operand)
{
  g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();
  g_autoptr (GschedIr) ir = gsched_ir_new (algebra);
  g_auto (GschedFusedSteps) steps = { 0 };
  GschedIrOrigin origin = { .name = "product" };
  GschedFusedStep product = { .kernel.ir = gsched_kernel_ir_ref (sample->ir), .origin = &origin };
  g_autofree gpointer weights = NULL;
  gsize size;

  GSCHED_EACH (argument, &sample->ir->arguments)
    {
      GschedIrBuffer *buffer = gsched_ir_add_buffer (ir, argument->dtype, gsched_dim (argument->count));

      buffer->is_external = buffer->index != operand;
      gsched_vector_push (&product.kernel.memories, (GschedArgumentMemory){ .buffer = buffer });
    }
  gsched_vector_push (&steps, product);
  gsched_cpu_pack_weights (ir, &steps, is_for_cpu, NULL);
  if (steps.len == 1)
    return FALSE;

  /* The padding is NaN, which must reach no result. */
  size = sample->ir->arguments.data[operand].count * sizeof (float);
  weights = sample->arguments[operand];
  sample->arguments[operand] = memset (g_malloc (size), 0xff, size);
  for (const GschedFusedStep *step = steps.data; step < gsched_vector_last (&steps); step++)
    {
      g_autoptr (GschedCpuKernel) copy = gsched_cpu_kernel_new (step->kernel.ir, 1);

      OK (gsched_kernel_ir_validate (step->kernel.ir, ERROR));
      gsched_cpu_kernel_run (copy, (gpointer[]){ weights, sample->arguments[operand] }, 0,
                             gsched_cpu_kernel_count_units (copy));
    }
  return TRUE;
}

/* Returns whether it was also checked with packed weights. */
static gboolean
check_sample (Sample *sample, guint32 seed)
{
  const GschedKernelArgument *result = gsched_vector_last (&sample->ir->arguments);
  gsize size = result->count * gsched_dtype_size (result->dtype);
  g_autofree guint8 *expected = memset (g_malloc (size), UNWRITTEN, size);

  run_plain_loops (sample, expected);
  check_instruction_sets (sample, expected, seed);
  if (sample->ir->template != GSCHED_TEMPLATE_PRODUCT || !pack_weights (sample, !sample->is_layer * below (sample, 2)))
    return FALSE;

  check_instruction_sets (sample, expected, seed);
  /* The formula alone must say the same. */
  sample->ir->panel_width = 0;
  check_instruction_sets (sample, expected, seed);
  return TRUE;
}

static void
check_random_kernels (GschedTemplate template, guint n_operands, guint roles, guint32 n_samples)
{
  guint32 n_packed = 0;

  for (guint32 seed = 0; seed < n_samples * (g_test_thorough () ? 30 : 1); seed++)
    {
      g_auto (Sample) sample = { 0 };

      sample_invent (&sample, seed, template, n_operands, roles);
      n_packed += check_sample (&sample, seed);
    }
  g_assert_true (template != GSCHED_TEMPLATE_PRODUCT || n_packed > n_samples / 20);
}

TEST (maps_agree_with_plain_loops, ONCE) { check_random_kernels (GSCHED_TEMPLATE_MAP, 0, 1 << GSCHED_AXIS_OUTER, 150); }

TEST (maps_with_channels_last_agree_with_plain_loops, ONCE) { check_random_kernels (GSCHED_TEMPLATE_MAP, 0, 0, 150); }

TEST (reductions_agree_with_plain_loops, ONCE)
{
  check_random_kernels (GSCHED_TEMPLATE_REDUCE, 1, 1 << GSCHED_AXIS_INNER, 300);
}

TEST (scans_agree_with_plain_loops, ONCE)
{
  check_random_kernels (GSCHED_TEMPLATE_SCAN, 1, 1 << GSCHED_AXIS_INNER, 100);
}

TEST (products_agree_with_plain_loops, ONCE)
{
  check_random_kernels (GSCHED_TEMPLATE_PRODUCT, 2, (1 << GSCHED_AXIS_FEATURE) - 1, 600);
}

TEST (convolutions_with_channels_last_agree_with_plain_loops, ONCE)
{
  check_random_kernels (GSCHED_TEMPLATE_PRODUCT, 2, 0, 300);
}

TEST (pools_with_channels_last_agree_with_plain_loops, ONCE)
{
  check_random_kernels (GSCHED_TEMPLATE_REDUCE, 1, 0, 80);
}

/* Sums @count copies of one f32, or their squares, for each of @n_results. Returns the first. */
static float
sum_copies (GschedTemplate template, gint64 n_results, gint64 count, float term)
{
  g_autoptr (GschedKernelIr) ir = make_sum_of_copies (template, n_results, count);
  g_autoptr (GschedCpuKernel) kernel = gsched_cpu_kernel_new (ir, 1);
  g_autofree float *terms = g_new (float, n_results);
  g_autofree float *sums = g_new (float, n_results);

  for (gint64 i = 0; i < n_results; i++)
    terms[i] = term;
  gsched_cpu_kernel_run (kernel, (gpointer[]){ terms, sums }, 0, gsched_cpu_kernel_count_units (kernel));
  return sums[0];
}

TEST (long_sums_keep_their_precision, ONCE)
{
  const gint64 count = 1 << 25;

  g_assert_cmpfloat (sum_copies (GSCHED_TEMPLATE_PRODUCT, 2, count, 1), ==, count);
  g_assert_cmpfloat (sum_copies (GSCHED_TEMPLATE_REDUCE, 2, count, 1), ==, count);
  g_assert_cmpfloat (fabs (sum_copies (GSCHED_TEMPLATE_PRODUCT, 2, count, 0.1F) / (0.01 * count) - 1), <, 2e-6);
  g_assert_cmpfloat (fabs (sum_copies (GSCHED_TEMPLATE_REDUCE, 2, count, 0.1F) / (0.1 * count) - 1), <, 1e-6);
}
