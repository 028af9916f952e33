/* The CPU's templates, with each instruction set that this processor has, against plain loops over random kernels.
 * Elements are small integers, so that any order of adding gives the same.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-block.h"
#include "codegen/cpu/gsched-cpu-kernel.h"
#include "codegen/cpu/gsched-cpu-packing.h"
#include "ir/gsched-ir-statements.h"
#include "support/harness.h"

#include <math.h>

#define MAX_INDICES 60000
#define MAX_LAYER_INDICES 120000
#define MAX_BOUNDS 2
#define MAX_LINKS 4
#define UNWRITTEN 77

/* How a formula reads an argument. */
typedef struct
{
  GschedAffine address;
  guint n_bounds;
  GschedAffine bounds[MAX_BOUNDS];
  gint64 lengths[MAX_BOUNDS];
  gint64 fill;
  gboolean is_squared;
  guint computed_axes; /* as bits: their share of the address is hidden in instructions, as a gather's is */
  gint8 *values;
} Read;

typedef struct
{
  GRand *random;
  GschedKernelIr *ir;
  const GschedDtype *dtype; /* of what it reads */
  gboolean has_window;
  gboolean is_layer; /* of a network with channels last: its reads are mostly plain, and its epilogue is a chain */
  Read operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  Read bias; /* without values if there is none */
  guint n_links;
  GschedLinkKind links[MAX_LINKS]; /* ADD and SUB take the bias, and the others a literal */
  GschedAffine target;
  gpointer arguments[4];
} Sample;

static gint64
below (const Sample *sample, gint64 limit)
{
  return g_rand_int_range (sample->random, 0, (gint32) limit);
}

/* Making a kernel */

static guint32
emit (GschedFormula *formula, GschedInstruction instruction, guint32 a, guint32 b, guint32 c)
{
  instruction.operands[0] = a;
  instruction.operands[1] = b;
  instruction.operands[2] = c;
  gsched_vector_push (&formula->instructions, instruction);
  return formula->instructions.len - 1;
}

static guint32
emit_leaf (GschedFormula *formula, GschedInstruction instruction)
{
  return emit (formula, instruction, GSCHED_NONE, GSCHED_NONE, GSCHED_NONE);
}

static guint32
emit_opcode (GschedFormula *formula, GschedOpcode opcode, guint32 a, guint32 b, guint32 c)
{
  return emit (formula, (GschedInstruction){ .type = formula->instructions.data[b].type, .opcode = opcode }, a, b, c);
}

static guint32
emit_affine (GschedKernelIr *ir, GschedFormula *formula, const GschedAffine *affine)
{
  GschedInstruction index = { GSCHED_INSTRUCTION_AFFINE, GSCHED_SCALAR_INDEX, .affine = ir->affines.len };

  gsched_vector_push (&ir->affines, *affine);
  return emit_leaf (formula, index);
}

static GschedNumber
make_number (const GschedDtype *dtype, gint64 value)
{
  return gsched_dtype_is_float (dtype) ? gsched_number_from_double ((double) value) : gsched_number_from_int (value);
}

static guint32
emit_address (GschedKernelIr *ir, GschedFormula *formula, const Read *read)
{
  GschedInstruction halve = { GSCHED_INSTRUCTION_QUOTIENT, GSCHED_SCALAR_INDEX, .number.i = 2 };
  GschedAffine plain = read->address;
  GschedAffine doubled = { .offset = 0 };
  guint32 computed;

  if (read->computed_axes == 0)
    return emit_affine (ir, formula, &plain);

  for (guint axis = 0; axis < ir->n_axes; axis++)
    if (read->computed_axes & 1 << axis && plain.strides[axis] > 0)
      {
        doubled.strides[axis] = 2 * plain.strides[axis];
        plain.strides[axis] = 0;
      }
  computed = emit (formula, halve, emit_affine (ir, formula, &doubled), GSCHED_NONE, GSCHED_NONE);
  return emit_opcode (formula, GSCHED_OPCODE_ADD, computed, emit_affine (ir, formula, &plain), GSCHED_NONE);
}

static guint32
emit_read (const Sample *sample, GschedFormula *formula, const Read *read)
{
  GschedKernelIr *ir = sample->ir;
  GschedInstruction load = { GSCHED_INSTRUCTION_LOAD, ir->combined, .argument = ir->arguments.len - 1 };
  GschedInstruction fill = { GSCHED_INSTRUCTION_LITERAL, ir->combined };
  guint32 mask = GSCHED_NONE;
  guint32 value;

  for (guint i = 0; i < read->n_bounds; i++)
    {
      GschedInstruction inside = { GSCHED_INSTRUCTION_INSIDE, GSCHED_SCALAR_BOOL, .number.i = read->lengths[i] };
      guint32 bound = emit (formula, inside, emit_affine (ir, formula, &read->bounds[i]), GSCHED_NONE, GSCHED_NONE);

      mask = i == 0 ? bound : emit_opcode (formula, GSCHED_OPCODE_AND, mask, bound, GSCHED_NONE);
    }

  value = emit (formula, load, emit_address (ir, formula, read), mask, GSCHED_NONE);
  if (read->is_squared)
    value = emit_opcode (formula, GSCHED_OPCODE_MUL, value, value, GSCHED_NONE);
  if (mask == GSCHED_NONE || read->fill == 0)
    return value;
  fill.number = make_number (sample->dtype, read->fill);
  return emit_opcode (formula, GSCHED_OPCODE_WHERE, mask, value, emit_leaf (formula, fill));
}

/* A layer's channels are its rows, or else its last outer axis. */
static guint
find_channel_axis (const GschedKernelIr *ir)
{
  return ir->first_axes[GSCHED_AXIS_COLUMN] - 1;
}

/* Lays the axes whose bits are set out in memory, most often in their order. Returns the number of elements. */
static gint64
invent_layout (const Sample *sample, guint axes, gint64 first_stride, GschedAffine *address)
{
  gint64 count = first_stride;
  guint n_axes = sample->ir->n_axes;
  guint turn = below (sample, 2) == 0 ? 0 : below (sample, n_axes + 1);

  if (sample->is_layer && below (sample, 4) > 0)
    turn = find_channel_axis (sample->ir) + 1;
  for (guint i = n_axes; i-- > 0;)
    {
      guint axis = (i + turn) % n_axes;
      gint64 length = sample->ir->lengths[axis];

      if ((axes & 1 << axis) == 0)
        continue;
      address->strides[axis] = count;
      if (below (sample, 12) == 0)
        {
          address->strides[axis] = -count;
          address->offset += count * (length - 1);
        }
      count *= length + (below (sample, 6) == 0);
    }
  return count;
}

/* As a window has: on the sum of a position and a tap. */
static void
invent_bound (const Sample *sample, guint axes, GschedAffine *bound, gint64 *length)
{
  bound->offset = -below (sample, 3);
  *length = 1;
  for (guint i = 0; i < 2; i++)
    {
      guint axis = below (sample, sample->ir->n_axes + 1);

      if ((axes & 1 << axis) == 0)
        continue;
      bound->strides[axis] += 1 + (below (sample, 3) == 0);
      *length += bound->strides[axis] * (sample->ir->lengths[axis] - 1);
    }
  *length -= below (sample, MIN (*length, 5));
}

/* Makes the last axes before the inner ones those of a picture, and the last inner ones those of a window on it.
 * Returns the number of elements. */
static gint64
invent_window (const Sample *sample, guint axes, Read *read)
{
  const GschedKernelIr *ir = sample->ir;
  guint first_inner = ir->first_axes[GSCHED_AXIS_INNER];
  guint past_pixels = first_inner;
  guint past_taps = ir->n_axes;
  gint64 count = 1;

  if (sample->is_layer)
    {
      guint channel = find_channel_axis (ir);

      /* A dense convolution sums over its input's channels, and a pool's come after its pixels. */
      if ((axes & 1 << channel) == 0)
        channel = --past_taps;
      else if (channel + 1 == first_inner)
        past_pixels--;
      read->address.strides[channel] = 1;
      count = ir->lengths[channel];
      axes &= ~(1U << channel);
    }

  for (guint i = 1; i <= MIN (MAX_BOUNDS, MIN (past_pixels, past_taps - first_inner)); i++)
    {
      guint axis = past_pixels - i;
      guint tap = past_taps - i;
      GschedAffine index = { .offset = -below (sample, 2) };
      gint64 length;

      if ((axes & 1 << axis) == 0)
        break;
      index.strides[axis] = 1 + below (sample, 2) * below (sample, 3);
      index.strides[tap] = 1 + below (sample, 2) * below (sample, 3);
      length = index.strides[axis] * (ir->lengths[axis] - 1) + index.strides[tap] * (ir->lengths[tap] - 1) + 1;
      length += 2 * index.offset;
      if (index.offset < 0)
        {
          read->bounds[read->n_bounds] = index;
          read->lengths[read->n_bounds++] = length;
        }
      read->address.offset += count * index.offset;
      read->address.strides[axis] = count * index.strides[axis];
      read->address.strides[tap] = count * index.strides[tap];
      count *= length;
      axes &= ~(1U << axis | 1U << tap);
    }
  return invent_layout (sample, axes, count, &read->address);
}

/* Returns the number of elements. */
static gint64
invent_access (const Sample *sample, guint axes, Read *read)
{
  guint broadcast_axes = below (sample, 4) == 0 ? below (sample, 256) : 0;

  if (sample->has_window && read == &sample->operands[sample->ir->n_operands - 1])
    return invent_window (sample, axes, read);

  if (!sample->is_layer)
    read->n_bounds = below (sample, 2) * below (sample, MAX_BOUNDS + 1);
  for (guint i = 0; i < read->n_bounds; i++)
    invent_bound (sample, axes, &read->bounds[i], &read->lengths[i]);
  return invent_layout (sample, axes & ~broadcast_axes, below (sample, 6) == 0 ? 2 : 1, &read->address);
}

static gpointer
add_argument (Sample *sample, const GschedDtype *dtype, gint64 count)
{
  gpointer elements = g_malloc_n (count, gsched_dtype_size (dtype));

  sample->arguments[sample->ir->arguments.len] = elements;
  gsched_vector_push (&sample->ir->arguments, ((GschedKernelArgument){ .dtype = dtype, .count = count }));
  return elements;
}

static guint32
invent_read (Sample *sample, GschedFormula *formula, guint axes, Read *read)
{
  gint64 count = invent_access (sample, axes, read);
  gsize size = gsched_dtype_size (sample->dtype);
  guint8 *elements = add_argument (sample, sample->dtype, count);
  gint64 lowest = sample->dtype->kind == GSCHED_NUMBER_UNSIGNED ? 0 : -3;
  guint64 choices[7];

  for (guint i = 0; i < G_N_ELEMENTS (choices); i++)
    OK (gsched_number_store (make_number (sample->dtype, lowest + i), sample->dtype, &choices[i], ERROR));
  read->values = g_malloc (count);
  for (gint64 i = 0; i < count; i++)
    {
      gint64 choice = below (sample, G_N_ELEMENTS (choices));

      read->values[i] = (gint8) (lowest + choice);
      memcpy (elements + i * size, &choices[choice], size);
    }

  read->fill = below (sample, 2) * 5;
  if (!sample->is_layer || below (sample, 3) == 0)
    {
      read->computed_axes = below (sample, 5) == 0 ? below (sample, 256) : 0;
      read->is_squared = below (sample, 4) == 0;
    }
  return emit_read (sample, formula, read);
}

static void
invent_axes (const Sample *sample, guint roles)
{
  static const gint64 lengths[] = { 2, 2, 3, 3, 3, 4, 5, 7, 9, 14, 16, 17, 33, 49, 70, 260, 530, 1100, 9000 };
  GschedKernelIr *ir = sample->ir;
  gint64 n_indices;

  do
    {
      ir->n_axes = 0;
      n_indices = 1;
      for (guint role = 0; role < GSCHED_N_AXIS_ROLES; role++)
        {
          gint64 count = (roles >> role & 1) * below (sample, 4);

          for (gint64 i = 0; i < count && n_indices <= MAX_INDICES; i++)
            {
              gboolean is_short = sample->has_window && (role == GSCHED_AXIS_ROW || role == GSCHED_AXIS_INNER);

              ir->lengths[ir->n_axes] = lengths[below (sample, is_short ? 8 : G_N_ELEMENTS (lengths))];
              n_indices *= ir->lengths[ir->n_axes++];
            }
          ir->first_axes[role + 1] = ir->n_axes;
        }
    }
  while (n_indices > MAX_INDICES);
}

static void
append_axes (const Sample *sample, GschedAxisRole role, gint64 count, const gint64 *lengths, guint n_lengths)
{
  GschedKernelIr *ir = sample->ir;

  for (gint64 i = 0; i < count; i++)
    ir->lengths[ir->n_axes++] = lengths[below (sample, n_lengths)];
  for (guint later = role + 1; later <= GSCHED_N_AXIS_ROLES; later++)
    ir->first_axes[later] = ir->n_axes;
}

static void
invent_layer_axes (const Sample *sample)
{
  static const gint64 channels[] = { 3, 8, 16, 21, 40, 64, 83, 150, 200, 300, 2900 };
  static const gint64 sides[] = { 2, 3, 5, 7, 17 };
  GschedKernelIr *ir = sample->ir;
  gboolean is_product = ir->template == GSCHED_TEMPLATE_PRODUCT;
  gboolean is_dense = is_product && below (sample, 3) > 0;

  do
    {
      ir->n_axes = 0;
      append_axes (sample, GSCHED_AXIS_OUTER, is_product ? below (sample, 3) / 2 : below (sample, 3), sides, 4);
      append_axes (sample, is_dense ? GSCHED_AXIS_ROW : GSCHED_AXIS_OUTER, 1, channels, G_N_ELEMENTS (channels));
      append_axes (sample, GSCHED_AXIS_COLUMN, is_product * below (sample, 3), sides, G_N_ELEMENTS (sides));
      append_axes (sample, GSCHED_AXIS_INNER, ir->n_operands > 0 ? below (sample, 3) : 0, sides, 2);
      append_axes (sample, GSCHED_AXIS_INNER, is_dense, channels, G_N_ELEMENTS (channels));
    }
  while (gsched_axes_count (ir, (GschedAxes){ .past = ir->n_axes }) > MAX_LAYER_INDICES);
}

static guint
get_axes (const GschedKernelIr *ir, GschedAxisRole role)
{
  return (1U << ir->first_axes[role + 1]) - (1U << ir->first_axes[role]);
}

static const gint64 link_literals[] = {
  [GSCHED_LINK_DIV] = -1,  [GSCHED_LINK_MUL] = 2,     [GSCHED_LINK_MIN] = 20, [GSCHED_LINK_MAX] = -20,
  [GSCHED_LINK_LEAK] = -2, [GSCHED_LINK_RECTIFY] = 0, [GSCHED_LINK_CALL] = 0, [GSCHED_LINK_KEEP] = 0,
};

static guint32
emit_literal (const Sample *sample, gint64 value)
{
  GschedInstruction literal = { GSCHED_INSTRUCTION_LITERAL, sample->ir->combined };

  literal.number = make_number (sample->dtype, value);
  return emit_leaf (&sample->ir->result, literal);
}

/* A call is a negation, and a kept value is multiplied by itself, clamped to between 0 and 2. */
static guint32
emit_link (const Sample *sample, GschedLinkKind kind, guint32 x, guint32 bias)
{
  static const GschedOpcode opcodes[] = { GSCHED_OPCODE_ADD, GSCHED_OPCODE_SUB, GSCHED_OPCODE_DIV, GSCHED_OPCODE_MUL,
                                          GSCHED_OPCODE_MIN, GSCHED_OPCODE_MAX, GSCHED_OPCODE_MUL, GSCHED_OPCODE_MAX };
  GschedInstruction less = { .type = GSCHED_SCALAR_BOOL, .opcode = GSCHED_OPCODE_LESS };
  GschedFormula *result = &sample->ir->result;
  guint32 operand, changed;

  if (kind == GSCHED_LINK_CALL)
    return emit (result, (GschedInstruction){ .type = sample->ir->combined, .opcode = GSCHED_OPCODE_NEG }, x,
                 GSCHED_NONE, GSCHED_NONE);
  if (kind == GSCHED_LINK_KEEP)
    {
      changed = emit_link (sample, GSCHED_LINK_RECTIFY, x, bias);
      changed = emit_opcode (result, GSCHED_OPCODE_MIN, changed, emit_literal (sample, 2), GSCHED_NONE);
      return emit_opcode (result, GSCHED_OPCODE_MUL, x, changed, GSCHED_NONE);
    }

  operand = kind <= GSCHED_LINK_SUB ? bias : emit_literal (sample, link_literals[kind]);
  if (kind == GSCHED_LINK_ADD && below (sample, 2) == 0)
    return emit_opcode (result, GSCHED_OPCODE_ADD, operand, x, GSCHED_NONE);
  changed = emit_opcode (result, opcodes[kind], x, operand, GSCHED_NONE);
  if (kind != GSCHED_LINK_LEAK)
    return changed;
  return emit_opcode (result, GSCHED_OPCODE_WHERE, emit (result, less, x, emit_literal (sample, 0), GSCHED_NONE),
                      changed, x);
}

static void
invent_chain (Sample *sample, guint axes)
{
  GschedFormula *result = &sample->ir->result;
  guint channel = 1U << find_channel_axis (sample->ir);
  const guint bias_axes[] = { channel, axes & ~channel, axes };
  guint32 bias = invent_read (sample, result, bias_axes[below (sample, 3)], &sample->bias);

  sample->n_links = 1 + below (sample, MAX_LINKS);
  for (guint i = 0; i < sample->n_links; i++)
    {
      sample->links[i] = below (sample, 1 + (i == 0 ? GSCHED_LINK_SUB : GSCHED_LINK_KEEP));
      result->value = emit_link (sample, sample->links[i], result->value, bias);
    }
}

static void
invent_formulas (Sample *sample)
{
  GschedKernelIr *ir = sample->ir;
  GschedFormula *result = &ir->result;
  guint all = (1U << ir->n_axes) - 1;
  guint result_axes = ir->template == GSCHED_TEMPLATE_SCAN ? all : all & ~get_axes (ir, GSCHED_AXIS_INNER);

  for (guint i = 0; i < ir->n_operands; i++)
    {
      GschedFormula *operand = &ir->operands[i];

      operand->address = operand->mask = GSCHED_NONE;
      operand->value =
          invent_read (sample, operand, all & ~get_axes (ir, GSCHED_AXIS_COLUMN - i), &sample->operands[i]);
    }

  if (ir->n_operands == 0)
    result->value = invent_read (sample, result, all, &sample->operands[0]);
  else
    result->value = emit_leaf (result, (GschedInstruction){ GSCHED_INSTRUCTION_COMBINED, ir->combined });
  if (sample->is_layer)
    {
      invent_chain (sample, result_axes);
    }
  else if (below (sample, 2) == 0)
    {
      /* The bias has readers that differ along different axes. */
      guint32 bias = invent_read (sample, result, result_axes, &sample->bias);
      guint32 twice = emit_opcode (result, GSCHED_OPCODE_ADD, bias, bias, GSCHED_NONE);
      guint32 sum = emit_opcode (result, GSCHED_OPCODE_ADD, result->value, twice, GSCHED_NONE);

      result->value = emit_opcode (result, GSCHED_OPCODE_SUB, sum, bias, GSCHED_NONE);
    }

  add_argument (sample, gsched_dtype_widen (sample->dtype), invent_layout (sample, result_axes, 1, &sample->target));
  result->address = emit_affine (ir, result, &sample->target);
  result->mask = GSCHED_NONE;
}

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

/* The @roles of a layer are 0. */
static void
check_random_kernels (GschedTemplate template, guint n_operands, guint roles, guint32 n_samples)
{
  static const char *const dtypes[] = { "f32", "f32", "f32", "f32", "f32", "f32", "f64", "f16", "bf16",
                                        "i8",  "u8",  "i16", "u16", "i32", "u32", "i64", "u64" };
  static const GschedOpcode opcodes[] = { GSCHED_OPCODE_ADD, GSCHED_OPCODE_ADD, GSCHED_OPCODE_MIN, GSCHED_OPCODE_MAX };
  const guint n_floats = 9;
  guint32 n_packed = 0;

  for (guint32 seed = 0; seed < n_samples * (g_test_thorough () ? 30 : 1); seed++)
    {
      g_autoptr (GRand) random = g_rand_new_with_seed (seed);
      g_autoptr (GschedKernelIr) ir = gsched_kernel_ir_new ();
      Sample sample = { .random = random, .ir = ir };

      sample.is_layer = roles == 0;
      sample.dtype =
          OK (gsched_dtype_lookup (dtypes[below (&sample, sample.is_layer ? n_floats : G_N_ELEMENTS (dtypes))], ERROR));
      sample.has_window = n_operands > 0 && (sample.is_layer || seed % 2 == 1);
      ir->template = template;
      ir->n_operands = n_operands;
      ir->opcode = opcodes[n_operands == 1 ? below (&sample, G_N_ELEMENTS (opcodes)) : 0];
      ir->combined = gsched_scalar_for_dtype (sample.dtype);
      if (sample.is_layer)
        invent_layer_axes (&sample);
      else
        invent_axes (&sample, roles | 1 << GSCHED_AXIS_OUTER);
      invent_formulas (&sample);
      n_packed += check_sample (&sample, seed);

      for (guint i = 0; i < G_N_ELEMENTS (sample.arguments); i++)
        g_free (sample.arguments[i]);
      g_free (sample.operands[0].values);
      g_free (sample.operands[1].values);
      g_free (sample.bias.values);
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
  g_autoptr (GschedKernelIr) ir = gsched_kernel_ir_new ();
  g_autoptr (GschedCpuKernel) kernel = NULL;
  g_autofree float *terms = g_new (float, n_results);
  g_autofree float *sums = g_new (float, n_results);
  Sample sample = { .ir = ir };
  Read read = { .address.strides[0] = 1 };

  *ir = (GschedKernelIr){
    .template = template,
    .opcode = GSCHED_OPCODE_ADD,
    .combined = GSCHED_SCALAR_F32,
    .n_axes = 2,
    .lengths = { n_results, count },
    .first_axes = { 0, 1, 1, 1, 2, 2 },
    .n_operands = template == GSCHED_TEMPLATE_PRODUCT ? 2 : 1,
  };
  for (gint64 i = 0; i < n_results; i++)
    terms[i] = term;

  gsched_vector_push (&ir->arguments, ((GschedKernelArgument){ .dtype = GSCHED_F32, .count = n_results }));
  for (guint i = 0; i < ir->n_operands; i++)
    {
      ir->operands[i].value = emit_read (&sample, &ir->operands[i], &read);
      ir->operands[i].address = ir->operands[i].mask = GSCHED_NONE;
    }
  gsched_vector_push (&ir->arguments, ((GschedKernelArgument){ .dtype = GSCHED_F32, .count = n_results }));
  ir->result.value = emit_leaf (&ir->result, (GschedInstruction){ GSCHED_INSTRUCTION_COMBINED, ir->combined });
  ir->result.address = emit_affine (ir, &ir->result, &read.address);
  ir->result.mask = GSCHED_NONE;

  kernel = gsched_cpu_kernel_new (ir, 1);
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
