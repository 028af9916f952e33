/* Learns what each value is made from, and then what it is used for. Marks those that are stored in f16, and casts the
 * operands of the products.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-half.h"

#include "codegen/gsched-magnitudes.h"
#include "ir/gsched-ir-values.h"

/* A smaller product gains nothing, and is often one of coordinates or colours. */
#define MIN_HALF_DEPTH 8
#define MIN_HALF_SIDE 8
/* A smaller constant that no product takes is not worth its digits. */
#define MIN_ROUNDED_BYTES (256 * GSCHED_KIB)

typedef GschedIrValue *Value;

typedef struct
{
  /* From its operands. */
  gboolean is_table;     /* a constant made from indices, such as the basis of a Fourier transform */
  gboolean has_rounding; /* it is a product that rounds its operands */
  gboolean is_feature;   /* it is made from such a convolution, with no sum since */

  /* From its users. */
  gboolean is_rounded;     /* such a product takes it, or a view of it */
  gboolean feeds_rounding; /* such a product depends on it */
  gboolean needs_digits;
  gboolean is_seen;       /* its elements are copied to a tensor */
  gboolean is_summed;     /* only a long sum takes it */
  gboolean has_plain_use; /* it is more than a factor in the terms of such sums, as a recurrent step has them */

  Value rounded_copy; /* of a constant, or NULL */
} Traits;

typedef struct
{
  const GschedTarget *target;
  const GschedValueFacts *facts; /* these three by value */
  const double *magnitudes;
  Traits *traits;
} Chooser;

static gboolean
may_be_half (const Chooser *self, const GschedIrValue *value)
{
  return value->dtype == GSCHED_F32 && gsched_magnitude_suits_half (self->magnitudes[value->index]) &&
         !self->traits[value->index].is_table;
}

static gboolean
is_constant (const Chooser *self, const GschedIrValue *value)
{
  return self->facts[value->index].is_constant;
}

/* What values are made from */

/* Weights take half the time to load. Other operands gain only if they fill the tiles of matrices. */
static gboolean
gains_by_rounding (const Chooser *self, const GschedIrValue *product)
{
  GschedProductLengths lengths = gsched_ir_measure_product (product);
  gboolean has_weights = is_constant (self, product->operands[0]) || is_constant (self, product->operands[1]);

  if (is_constant (self, product) || lengths.depth < MIN_HALF_DEPTH)
    return FALSE;
  return has_weights || MIN (lengths.n_rows, lengths.n_columns) >= MIN_HALF_SIDE;
}

static gboolean
should_round (const Chooser *self, const GschedIrValue *product)
{
  for (guint32 i = 0; i < product->n_operands; i++)
    if (gsched_ir_is_factor (product, i) && !may_be_half (self, product->operands[i]))
      return FALSE;
  return gsched_target_may_use_gpu (self->target, product->origin) && gains_by_rounding (self, product);
}

/* The first operands, whose elements become the value's own. The others are indices. */
static guint32
count_sources (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_GATHER ? 1 : value->n_operands;
}

static gboolean
keeps_features (const GschedIrValue *value)
{
  if (value->kind == GSCHED_IR_REDUCE)
    return value->opcode == GSCHED_OPCODE_MIN || value->opcode == GSCHED_OPCODE_MAX;
  return gsched_ir_is_pointwise (value);
}

static void
learn_from_operands (const Chooser *self, const GschedIrValue *value)
{
  Traits *traits = &self->traits[value->index];

  traits->is_table = value->kind == GSCHED_IR_IOTA;
  for (guint32 i = 0; i < count_sources (value); i++)
    {
      const Traits *operand = &self->traits[value->operands[i]->index];

      traits->is_table |= operand->is_table && is_constant (self, value);
      traits->is_feature |= operand->is_feature && keeps_features (value);
    }

  if (gsched_ir_is_product (value))
    {
      traits->has_rounding = should_round (self, value);
      traits->is_feature = traits->has_rounding && value->product.is_convolution;
    }
  traits->is_feature &= may_be_half (self, value);
}

/* What values are used for */

/* Whether a small change of an operand can change the result by much. A comparison with a constant is a threshold, as
 * in an activation, but one of two values may be how an extreme is found again. */
static gboolean
magnifies_errors (const Chooser *self, const GschedIrValue *map)
{
  Value *operands = map->operands;

  if (gsched_opcode_get_info (map->opcode)->flags & GSCHED_OPCODE_COMPARES)
    return operands[0] != operands[1] && !is_constant (self, operands[0]) && !is_constant (self, operands[1]);

  switch (map->opcode)
    {
    case GSCHED_OPCODE_CAST:
      return !gsched_dtype_is_float (map->dtype);
    case GSCHED_OPCODE_BITCAST:
    case GSCHED_OPCODE_FLOOR:
    case GSCHED_OPCODE_CEIL:
    case GSCHED_OPCODE_ROUND:
    case GSCHED_OPCODE_REM:
    case GSCHED_OPCODE_SIN:
    case GSCHED_OPCODE_COS:
      return TRUE;
    default:
      return FALSE;
    }
}

static gboolean
is_long_sum (const Chooser *self, const GschedIrValue *value)
{
  if (value->kind != GSCHED_IR_REDUCE || value->opcode != GSCHED_OPCODE_ADD || is_constant (self, value))
    return FALSE;
  return gsched_ir_get_volume (value->operands[0], value->rank, value->operands[0]->rank) >= MIN_HALF_DEPTH;
}

/* Whether all that it does with its operands is to make terms of long sums. */
static gboolean
only_weighs (const Chooser *self, const GschedIrValue *value)
{
  const Traits *traits = &self->traits[value->index];

  if (gsched_ir_only_moves (value))
    return !traits->has_plain_use;
  return gsched_ir_is_map (value, GSCHED_OPCODE_MUL) && traits->is_summed;
}

static gboolean
only_copies (const GschedIrValue *value)
{
  return gsched_ir_only_moves (value) || value->kind == GSCHED_IR_CONCAT || value->kind == GSCHED_IR_SCATTER;
}

static void
tell_operands (const Chooser *self, const GschedIrValue *value)
{
  const Traits *traits = &self->traits[value->index];
  gboolean needs_digits = traits->needs_digits && !gsched_ir_is_product (value);

  if (value->kind == GSCHED_IR_MAP)
    needs_digits |= magnifies_errors (self, value);

  for (guint32 i = 0; i < value->n_operands; i++)
    {
      Traits *operand = &self->traits[value->operands[i]->index];

      operand->is_rounded |= traits->has_rounding && gsched_ir_is_factor (value, i);
      operand->is_rounded |= traits->is_rounded && gsched_ir_only_moves (value);
      operand->feeds_rounding |= traits->has_rounding || traits->feeds_rounding;
      operand->needs_digits |= needs_digits;
      operand->is_seen |= traits->is_seen && only_copies (value);
      operand->is_summed = is_long_sum (self, value) && self->facts[value->operands[i]->index].n_users == 1;
      operand->has_plain_use |= !only_weighs (self, value);
    }
}

/* Changing the IR */

/* A constant has its cast folded instead. A scatter updates elements in place, which a GPU does in whole words. */
static gboolean
is_stored_as_half (const Chooser *self, const GschedIrValue *value)
{
  const Traits *traits = &self->traits[value->index];

  if (traits->needs_digits || is_constant (self, value) || value->kind == GSCHED_IR_SCATTER)
    return FALSE;
  if (self->facts[value->index].is_enclosed)
    return FALSE;
  return (traits->is_rounded || traits->is_feature) && may_be_half (self, value) &&
         gsched_target_may_use_gpu (self->target, value->origin);
}

static gboolean
looks_up_embeddings (const Chooser *self, const GschedIrValue *value)
{
  const GschedIrValue *table = value->operands[0];

  if (value->kind != GSCHED_IR_GATHER || is_constant (self, value) || table->rank != 2)
    return FALSE;
  return gsched_ir_get_length (table, 1) >= MIN_HALF_DEPTH && self->traits[value->index].feeds_rounding;
}

/* Whether its first operand is a large constant, of which a copy in f16 serves it as well. */
static gboolean
takes_rounded_constant (const Chooser *self, const GschedIrValue *value)
{
  const GschedIrValue *source;

  if (value->kind != GSCHED_IR_GATHER && !gsched_ir_only_moves (value))
    return FALSE;

  source = value->operands[0];
  if (source->kind != GSCHED_IR_READ || self->facts[source->index].constant_bytes < MIN_ROUNDED_BYTES)
    return FALSE;
  if (self->traits[value->index].needs_digits || !may_be_half (self, source) ||
      !gsched_target_may_use_gpu (self->target, value->origin))
    return FALSE;
  return looks_up_embeddings (self, value) || only_weighs (self, value);
}

/* Its users in one block share a copy. */
static Value
get_rounded_copy (const Chooser *self, Value constant)
{
  Traits *traits = &self->traits[constant->index];

  if (traits->rounded_copy == NULL || traits->rounded_copy->block != constant->ir->block)
    {
      traits->rounded_copy = gsched_ir_add_stored_copy (constant);
      traits->rounded_copy->storage.is_half = TRUE;
    }
  return traits->rounded_copy;
}

static void
round_operands (const Chooser *self, Value product)
{
  gboolean has_weights_second = product->kind == GSCHED_IR_PRODUCT && is_constant (self, product->operands[1]);
  guint first_inner = product->product.n_batch; /* of the second operand */

  for (guint32 i = 0; i < product->n_operands; i++)
    if (gsched_ir_is_factor (product, i))
      product->operands[i] = gsched_ir_cast (product->operands[i], GSCHED_F16);

  /* Matrices are loaded along their inner axes, which the first operand has last already. */
  if (has_weights_second)
    product->operands[1]->storage.minor_axes =
        gsched_axes_between (first_inner, first_inner + product->product.n_inner);
}

static void
change (Value value, gpointer data)
{
  const Chooser *self = data;
  const Traits *traits = &self->traits[value->index];

  value->storage.is_half = is_stored_as_half (self, value);
  value->storage.is_seen = traits->is_seen;
  if (traits->has_rounding)
    round_operands (self, value);

  if (takes_rounded_constant (self, value))
    value->operands[0] = get_rounded_copy (self, value->operands[0]);
}

void
gsched_use_half_precision (GschedIr *ir, const GschedTarget *target, GschedConstantCache *cache)
{
  g_autofree GschedValueFacts *facts = gsched_value_facts_new (ir);
  g_autofree double *magnitudes = gsched_estimate_magnitudes (ir, facts, cache);
  g_autofree Traits *traits = g_new0 (Traits, ir->values.len + 1);
  Chooser self = { .target = target, .facts = facts, .magnitudes = magnitudes, .traits = traits };

  GSCHED_EACH (value, &ir->values)
    learn_from_operands (&self, *value);
  GSCHED_EACH (statement, &ir->statements)
    if (statement->kind == GSCHED_IR_STORE)
      {
        traits[statement->value->index].has_plain_use = TRUE;
        traits[statement->value->index].is_seen |= statement->uses->buffer->tensor != NULL;
      }
  for (guint32 index = ir->values.len; index-- > 0;)
    tell_operands (&self, ir->values.data[index]);
  gsched_ir_rewrite (ir, change, &self);
}
