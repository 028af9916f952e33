/* Finds the magnitudes in one pass from the operands to their users.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-magnitudes.h"

#include <math.h>

#include "ir/gsched-ir-values.h"

/* Up to here f16 has every integer, and it overflows at 32 times as much. */
#define MAX_HALF_MAGNITUDE 0x1p11
/* The smallest step of f16 is 2⁻¹² of this. */
#define MIN_HALF_MAGNITUDE 0x1p-12

/* The magnitude that the graph's inputs and a network's activations are taken to have. */
#define ACTIVATION 1.0

/* Fewer elements are read again sooner than they are looked up. */
#define MIN_CACHED_ELEMENTS 4096

typedef struct
{
  const GschedValueFacts *facts;
  GschedConstantCache *cache;
  double *magnitudes; /* by value */
  double *stored;     /* by buffer: the most that a statement has stored in it so far */
} Estimator;

gboolean
gsched_magnitude_suits_half (double magnitude)
{
  return magnitude == 0 || (magnitude >= MIN_HALF_MAGNITUDE && magnitude <= MAX_HALF_MAGNITUDE);
}

/* Infinity and NaN do not count, since f16 has them too. */
static double
measure_number (GschedNumber number)
{
  double magnitude = fabs (gsched_number_to_double (number));

  return isfinite (magnitude) ? magnitude : 0;
}

static double
multiply (double a, double b)
{
  return a == 0 || b == 0 ? 0 : a * b;
}

/* Constants */

/* Finite floats without their signs are ordered as their bits are, which a compiler can compare in vectors. */
static double
scan_f32 (const guint8 *elements, gint64 count)
{
  const gint32 infinity = 0x7f800000;
  gint32 highest = 0;
  float found;

  for (gint64 i = 0; i < count; i++)
    {
      gint32 bits;

      memcpy (&bits, elements + i * sizeof bits, sizeof bits);
      bits &= G_MAXINT32;
      bits &= -(bits < infinity); /* infinity and NaN become 0 */
      highest = MAX (highest, bits);
    }
  memcpy (&found, &highest, sizeof found);
  return found;
}

static double
scan (const GschedIrValue *read)
{
  guint size = gsched_dtype_size (read->dtype);
  const guint8 *elements = (const guint8 *) g_bytes_get_data (read->read.buffer->constant, NULL);
  gint64 count = gsched_ir_get_n_elements (read);
  double highest = 0;

  elements += read->read.first * size;
  if (read->dtype == GSCHED_F32)
    return scan_f32 (elements, count);

  for (gint64 i = 0; i < count; i++)
    highest = fmax (highest, measure_number (gsched_number_load (read->dtype, elements + i * size)));
  return highest;
}

/* As in folding, a constant of the graph is known by its address. */
static GschedConstantKey
make_key (const GschedIrValue *read)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  guint64 numbers[] = { (guintptr) read->read.buffer->constant, (guintptr) read->dtype, read->read.first,
                        gsched_ir_get_n_elements (read) };
  GschedConstantKey key;
  gsize size = sizeof key.bytes;

  g_checksum_update (checksum, (const guchar *) "magnitude", -1);
  g_checksum_update (checksum, (const guchar *) numbers, sizeof numbers);
  g_checksum_get_digest (checksum, key.bytes, &size);
  return key;
}

static double
measure_constant (const Estimator *self, const GschedIrValue *read)
{
  gboolean is_large = gsched_ir_get_n_elements (read) >= MIN_CACHED_ELEMENTS;
  GschedCachedConstant *cached;
  GschedConstantKey key;
  double magnitude;

  if (self->cache == NULL || read->read.buffer->tensor == NULL || !is_large)
    return scan (read);

  key = make_key (read);
  cached = gsched_constant_cache_find (self->cache, &key);
  if (cached == NULL)
    {
      g_autoptr (GBytes) bytes = NULL;

      magnitude = scan (read);
      bytes = g_bytes_new (&magnitude, sizeof magnitude);
      cached = gsched_constant_cache_add (self->cache, &key, bytes);
    }
  memcpy (&magnitude, g_bytes_get_data (gsched_cached_constant_get_bytes (cached), NULL), sizeof magnitude);
  gsched_cached_constant_release (cached);
  return magnitude;
}

/* Values */

/* The most that a value of which only the type is known may hold. An integer may be any count or index. */
static double
estimate_dtype (const GschedDtype *dtype)
{
  if (gsched_dtype_is_float (dtype) || dtype == GSCHED_BOOL)
    return ACTIVATION;
  return exp2 (dtype->bits);
}

static double
estimate_read (const Estimator *self, const GschedIrValue *read)
{
  const GschedIrBuffer *buffer = read->read.buffer;

  /* Weights of 16 bits or fewer are not worth reading: their type says enough, but for bf16's. */
  if (buffer->constant != NULL && read->dtype->bits > 8 && read->dtype != GSCHED_F16 && !gsched_ir_is_empty (read))
    return measure_constant (self, read);
  if (self->stored[buffer->index] > 0 && gsched_dtype_is_float (read->dtype))
    return self->stored[buffer->index];
  return estimate_dtype (read->dtype);
}

static double
get_operand (const Estimator *self, const GschedIrValue *value, guint32 operand)
{
  return self->magnitudes[value->operands[operand]->index];
}

static double
find_largest_operand (const Estimator *self, const GschedIrValue *value, guint32 first, guint32 past)
{
  double largest = 0;

  for (guint32 i = first; i < past; i++)
    largest = fmax (largest, get_operand (self, value, i));
  return largest;
}

/* Whether it is a MIN or a MAX with a number. If so, that is its @bound. */
static gboolean
find_bound (const GschedIrValue *value, GschedOpcode opcode, double *bound)
{
  const GschedIrValue *literal;

  if (!gsched_ir_is_map (value, opcode))
    return FALSE;
  literal = gsched_ir_find_literal (value->operands[1]);
  if (literal != NULL)
    *bound = gsched_number_to_double (literal->literal.number);
  return literal != NULL;
}

/* A bound makes nothing larger unless it lies across zero, and two of them hold what is between. */
static double
estimate_extreme (const Estimator *self, const GschedIrValue *value)
{
  double low = -INFINITY;
  double high = INFINITY;
  double magnitude = get_operand (self, value, 0);

  if (find_bound (value, GSCHED_OPCODE_MIN, &high))
    find_bound (value->operands[0], GSCHED_OPCODE_MAX, &low);
  else if (find_bound (value, GSCHED_OPCODE_MAX, &low))
    find_bound (value->operands[0], GSCHED_OPCODE_MIN, &high);
  else
    return find_largest_operand (self, value, 0, value->n_operands);
  return fmin (fmax (magnitude, fmax (low, -high)), fmax (fabs (low), fabs (high)));
}

/* A network divides by what is not constant in order to normalise, as a softmax and a sigmoid do. */
static double
estimate_quotient (const Estimator *self, const GschedIrValue *value)
{
  double divisor = get_operand (self, value, 1);

  if (!self->facts[value->operands[1]->index].is_constant || divisor == 0 || isinf (divisor))
    return ACTIVATION;
  return get_operand (self, value, 0) / divisor;
}

static double
estimate_map (const Estimator *self, const GschedIrValue *value)
{
  double first = get_operand (self, value, 0);

  switch (value->opcode)
    {
    case GSCHED_OPCODE_EXP:
    case GSCHED_OPCODE_POW:
    case GSCHED_OPCODE_SHL:
    case GSCHED_OPCODE_BITCAST:
      return INFINITY;
    case GSCHED_OPCODE_LOG:
    case GSCHED_OPCODE_LOG1P:
    case GSCHED_OPCODE_SIN:
    case GSCHED_OPCODE_COS:
    case GSCHED_OPCODE_TANH:
    case GSCHED_OPCODE_ERF:
    case GSCHED_OPCODE_ATAN2:
      return ACTIVATION;
    case GSCHED_OPCODE_SQRT:
      return isinf (first) ? ACTIVATION : sqrt (first);
    case GSCHED_OPCODE_MUL:
      /* The square of an activation is a variance or a power, and overflows f16 from 256 on. */
      if (value->operands[0] == value->operands[1] && !self->facts[value->index].is_constant)
        return INFINITY;
      return multiply (first, get_operand (self, value, 1));
    case GSCHED_OPCODE_DIV:
      return estimate_quotient (self, value);
    case GSCHED_OPCODE_MIN:
    case GSCHED_OPCODE_MAX:
      return estimate_extreme (self, value);
    case GSCHED_OPCODE_WHERE:
      return find_largest_operand (self, value, 1, value->n_operands);
    default:
      return find_largest_operand (self, value, 0, value->n_operands);
    }
}

static double
estimate_combination (GschedOpcode opcode, double term, gint64 n_terms)
{
  if (opcode == GSCHED_OPCODE_MUL)
    return INFINITY;
  if (opcode == GSCHED_OPCODE_ADD)
    return multiply (term, (double) n_terms);
  return term;
}

/* A layer keeps activations at their order of magnitude, so only an operand that is out of the ordinary counts. */
static double
estimate_product (const Estimator *self, const GschedIrValue *product)
{
  double magnitude = ACTIVATION;

  for (guint32 i = 0; i < product->n_operands; i++)
    if (!gsched_magnitude_suits_half (get_operand (self, product, i)))
      magnitude = multiply (magnitude, get_operand (self, product, i));
  return magnitude;
}

static double
estimate (const Estimator *self, const GschedIrValue *value)
{
  if (value->dtype == GSCHED_BOOL)
    return 1;

  switch (value->kind)
    {
    case GSCHED_IR_READ:
      return estimate_read (self, value);
    case GSCHED_IR_LITERAL:
      return measure_number (value->literal.number);
    case GSCHED_IR_IOTA:
      return (double) gsched_ir_get_length (value, 0);
    case GSCHED_IR_MAP:
      return estimate_map (self, value);
    case GSCHED_IR_VIEW:
      return fmax (get_operand (self, value, 0), measure_number (value->view.fill));
    case GSCHED_IR_RESHAPE:
    case GSCHED_IR_GATHER:
      return get_operand (self, value, 0);
    case GSCHED_IR_CONCAT:
      return find_largest_operand (self, value, 0, value->n_operands);
    case GSCHED_IR_SCATTER:
      if (value->opcode == GSCHED_OPCODE_ADD || value->opcode == GSCHED_OPCODE_MUL)
        return INFINITY;
      return find_largest_operand (self, value, 0, 2);
    case GSCHED_IR_REDUCE:
      return estimate_combination (value->opcode, get_operand (self, value, 0),
                                   gsched_ir_get_volume (value->operands[0], value->rank, value->operands[0]->rank));
    case GSCHED_IR_SCAN:
      return estimate_combination (value->opcode, get_operand (self, value, 0),
                                   gsched_ir_get_length (value, value->rank - 1));
    case GSCHED_IR_PRODUCT:
    case GSCHED_IR_SCORES:
      return estimate_product (self, value);
    case GSCHED_IR_ATTENTION:
      return get_operand (self, value, 1);
    default:
      return INFINITY;
    }
}

static void
note_store (const Estimator *self, const GschedIrStatement *statement)
{
  double *stored;

  if (statement->kind != GSCHED_IR_STORE)
    return;
  stored = &self->stored[statement->uses->buffer->index];
  *stored = fmax (*stored, self->magnitudes[statement->value->index]);
}

double *
gsched_estimate_magnitudes (const GschedIr *ir, const GschedValueFacts *facts, GschedConstantCache *cache)
{
  g_autofree double *stored = g_new0 (double, ir->buffers.len + 1);
  Estimator self = {
    .facts = facts,
    .cache = cache,
    .magnitudes = g_new0 (double, ir->values.len + 1),
    .stored = stored,
  };
  guint32 position = 0;

  GSCHED_EACH (value, &ir->values)
    {
      for (; position < (*value)->position; position++)
        note_store (&self, &ir->statements.data[position]);
      self.magnitudes[(*value)->index] = estimate (&self, *value);
    }
  return self.magnitudes;
}
