/* Invents the axes, reads and epilogue of a kernel, and writes its formulas.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/kernel-samples.h"

#define MAX_INDICES 60000
#define MAX_LAYER_INDICES 120000

gint64
below (const Sample *sample, gint64 limit)
{
  return g_rand_int_range (sample->random, 0, (gint32) limit);
}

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

GschedNumber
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

const gint64 link_literals[] = {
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

void
sample_invent (Sample *sample, guint32 seed, GschedTemplate template, guint n_operands, guint roles)
{
  static const char *const dtypes[] = { "f32", "f32", "f32", "f32", "f32", "f32", "f64", "f16", "bf16",
                                        "i8",  "u8",  "i16", "u16", "i32", "u32", "i64", "u64" };
  static const GschedOpcode opcodes[] = { GSCHED_OPCODE_ADD, GSCHED_OPCODE_ADD, GSCHED_OPCODE_MIN, GSCHED_OPCODE_MAX };
  const guint n_floats = 9;
  GschedKernelIr *ir = gsched_kernel_ir_new ();

  *sample = (Sample){ .random = g_rand_new_with_seed (seed), .ir = ir, .is_layer = roles == 0 };
  sample->dtype =
      OK (gsched_dtype_lookup (dtypes[below (sample, sample->is_layer ? n_floats : G_N_ELEMENTS (dtypes))], ERROR));
  sample->has_window = n_operands > 0 && (sample->is_layer || seed % 2 == 1);
  ir->template = template;
  ir->n_operands = n_operands;
  ir->opcode = opcodes[n_operands == 1 ? below (sample, G_N_ELEMENTS (opcodes)) : 0];
  ir->combined = gsched_scalar_for_dtype (sample->dtype);
  if (sample->is_layer)
    invent_layer_axes (sample);
  else
    invent_axes (sample, roles | 1 << GSCHED_AXIS_OUTER);
  invent_formulas (sample);
}

void
sample_clear (Sample *sample)
{
  for (guint i = 0; i < G_N_ELEMENTS (sample->arguments); i++)
    g_free (sample->arguments[i]);
  g_free (sample->operands[0].values);
  g_free (sample->operands[1].values);
  g_free (sample->bias.values);
  gsched_kernel_ir_unref (sample->ir);
  g_rand_free (sample->random);
}

GschedKernelIr *
make_sum_of_copies (GschedTemplate template, gint64 n_results, gint64 count)
{
  GschedKernelIr *ir = gsched_kernel_ir_new ();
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
  return ir;
}
