/* Finds attention from its end, in the primitives that any way of writing it comes to:
 *
 *   scores  = queries × keys
 *   logits  = maps and reshapes of the scores, such as a scale and a mask
 *   powers  = exp (logits − the maximum of their row)
 *   weights = powers / the sum of their row, perhaps cast, and perhaps with 0 for NaN
 *   result  = weights × values
 *
 * Nothing else may use what lies between the two products.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "codegen/gsched-enclosing.h"
#include "codegen/gsched-fusion.h"
#include "ir/gsched-ir-values.h"

/* The features of a query, and the columns of a value. An invocation keeps its share of those in registers. */
#define MAX_HEAD_SIZE 256
/* The scores are looked for among this many values before the logits. */
#define MAX_DISTANCE 512
/* lavapipe ends an invocation's loops after 65,535 iterations in all. */
#define MAX_SOFTWARE_KEYS 2048
/* With few queries the scores are small, and two products can share the keys among more workgroups, or need not pack
 * them. So one kernel is quicker only while the keys are few too. */
#define FEW_QUERIES 4
#define FEW_WORKGROUPS 32
#define FEW_GPU_KEYS 512
#define FEW_CPU_KEYS 32
/* A smaller scale of the queries or the keys may be what keeps their scores in range. */
#define MIN_MOVED_SCALE 0x1p-8

typedef GschedIrValue *Value;

typedef struct
{
  Value result;
  Value logits;
  Value scores;
  gboolean zeroes_nan;
  guint n_inputs;
  gint64 n_batches;
  gint64 n_queries;
  gint64 n_keys;
  gint64 n_features;
  gint64 n_columns;
} Attention;

typedef struct
{
  const GschedTarget *target;
  Value *values;      /* these three by the indices that values had at first */
  guint32 *last_uses; /* the index of the last user that is needed; GSCHED_NONE if that is a statement */
  Value *copies;      /* of those that depend on the scores in hand */
} Search;

guint64
gsched_attention_count_shared_bytes (guint n_queries, gint64 n_features, gboolean has_matrices)
{
  const guint64 pack = 16; /* the bytes of one vector, and of the gap after each line */
  guint64 element = has_matrices ? sizeof (guint16) : sizeof (float);
  guint64 step = GSCHED_ATTENTION_STEP * element + pack;
  guint64 features = gsched_align_up (n_features, GSCHED_ATTENTION_STEP) * element + pack;
  guint64 shares = GSCHED_ATTENTION_STEP * element / pack * sizeof (float);
  guint64 product = has_matrices ? GSCHED_ATTENTION_STEP * sizeof (float) + pack : 0;

  return GSCHED_ATTENTION_STEP * step + n_queries * (features + step + shares + product);
}

/* The softmax */

static gboolean
is_summed_as_f32 (const GschedIrValue *value)
{
  return gsched_dtype_widen (value->dtype) == GSCHED_F32 && value->dtype->bits >= 16;
}

static Value
skip_casts (Value value)
{
  while (is_summed_as_f32 (value) && (value->kind == GSCHED_IR_RESHAPE || gsched_ir_is_map (value, GSCHED_OPCODE_CAST)))
    value = value->operands[0];
  return value;
}

/* An operator may cast its argument anew for each use. */
static gboolean
are_alike (const GschedIrValue *a, const GschedIrValue *b)
{
  if (a == NULL || b == NULL)
    return FALSE;
  if (gsched_ir_is_map (a, GSCHED_OPCODE_CAST) && gsched_ir_is_map (b, GSCHED_OPCODE_CAST))
    return a->dtype == b->dtype && a->operands[0] == b->operands[0];
  return a == b;
}

/* These return the x of their pattern, or NULL. They take NULL too. */

/* x, reduced along its last axis and spread over that again. */
static Value
match_spread (const GschedIrValue *value, GschedOpcode opcode)
{
  const GschedIrValue *reduce;

  if (value->rank == 0 || gsched_ir_find_spread_axes (value) != 1U << (value->rank - 1))
    return NULL;
  reduce = gsched_ir_skip_reshapes (value->operands[0]);
  if (reduce->kind != GSCHED_IR_REDUCE || reduce->opcode != opcode || reduce->rank + 1 != reduce->operands[0]->rank)
    return NULL;
  return reduce->operands[0];
}

/* exp (x − max (x)) */
static Value
match_powers (const GschedIrValue *value)
{
  Value *terms;

  if (value == NULL || !gsched_ir_is_map (value, GSCHED_OPCODE_EXP) ||
      !gsched_ir_is_map (value->operands[0], GSCHED_OPCODE_SUB))
    return NULL;
  terms = value->operands[0]->operands;
  return are_alike (terms[0], match_spread (terms[1], GSCHED_OPCODE_MAX)) ? terms[0] : NULL;
}

static Value
match_softmax (const GschedIrValue *value)
{
  Value logits;

  if (!gsched_ir_is_map (value, GSCHED_OPCODE_DIV) || !is_summed_as_f32 (value))
    return NULL;
  logits = match_powers (value->operands[0]);
  return are_alike (logits, match_powers (match_spread (value->operands[1], GSCHED_OPCODE_ADD))) ? logits : NULL;
}

/* where (x ≠ x, 0, x) */
static Value
match_nan_guard (const GschedIrValue *value)
{
  const GschedIrValue *zero, *comparison;

  if (!gsched_ir_is_map (value, GSCHED_OPCODE_WHERE) || !gsched_ir_is_map (value->operands[0], GSCHED_OPCODE_NOT))
    return NULL;
  comparison = value->operands[0]->operands[0];
  zero = gsched_ir_find_literal (value->operands[1]);
  if (zero == NULL || gsched_number_to_double (zero->literal.number) != 0 ||
      !gsched_ir_is_map (comparison, GSCHED_OPCODE_EQUAL))
    return NULL;
  if (comparison->operands[0] != value->operands[2] || comparison->operands[1] != value->operands[2])
    return NULL;
  return value->operands[2];
}

/* The products */

static gboolean
match_weights (Value product, Attention *attention)
{
  GschedProductLengths lengths;
  Value weights, guarded;

  if (product->kind != GSCHED_IR_PRODUCT || !is_summed_as_f32 (product->operands[0]))
    return FALSE;

  lengths = gsched_ir_measure_product (product);
  *attention = (Attention){
    .result = product,
    .n_batches = lengths.n_matrices,
    .n_queries = lengths.n_rows,
    .n_keys = lengths.depth,
    .n_columns = lengths.n_columns,
  };

  weights = skip_casts (product->operands[0]);
  guarded = match_nan_guard (weights);
  attention->zeroes_nan = guarded != NULL;
  if (guarded != NULL)
    weights = skip_casts (guarded);
  attention->logits = match_softmax (weights);
  return attention->logits != NULL &&
         gsched_ir_get_length (attention->logits, attention->logits->rank - 1) == attention->n_keys;
}

/* Finds the latest product of the right lengths from which only maps and reshapes lead to the logits. */
static gboolean
find_scores (const Search *search, Attention *attention)
{
  guint32 last = attention->logits->index;
  guint8 leads_there[MAX_DISTANCE] = { TRUE }; /* by distance from the logits */

  for (guint32 distance = 0; distance < MIN (MAX_DISTANCE, last); distance++)
    {
      Value value = search->values[last - distance];

      if (!leads_there[distance])
        continue;
      if (value->kind == GSCHED_IR_PRODUCT && is_summed_as_f32 (value->operands[0]))
        {
          GschedProductLengths own = gsched_ir_measure_product (value);

          attention->scores = value;
          attention->n_features = own.depth;
          if (own.n_matrices == attention->n_batches && own.n_columns == attention->n_keys)
            return TRUE;
        }
      if (value->kind != GSCHED_IR_MAP && value->kind != GSCHED_IR_RESHAPE)
        continue;
      for (guint32 i = 0; i < value->n_operands; i++)
        if (value->operands[i]->kind != GSCHED_IR_ATTENTION && last - value->operands[i]->index < MAX_DISTANCE)
          leads_there[last - value->operands[i]->index] = TRUE;
    }
  return FALSE;
}

static gboolean
suits_target (const GschedTarget *target, const Attention *attention)
{
  gint64 n_workgroups = attention->n_batches * (gint64) gsched_divide_up (attention->n_queries, GSCHED_ATTENTION_TEAMS);

  if (MAX (attention->n_features, attention->n_columns) > MAX_HEAD_SIZE)
    return FALSE;
  if (!gsched_target_may_use_gpu (target, attention->result->origin))
    return attention->n_queries >= FEW_QUERIES || attention->n_keys <= FEW_CPU_KEYS;

  if (gsched_attention_count_shared_bytes (GSCHED_ATTENTION_TEAMS, attention->n_features, FALSE) >
      target->limits.max_shared_bytes)
    return FALSE;
  if (gsched_target_get_workgroup (target) < GSCHED_USUAL_WORKGROUP)
    return FALSE;
  if (target->has_software_gpu && attention->n_keys > MAX_SOFTWARE_KEYS)
    return FALSE;
  return attention->n_keys <= FEW_GPU_KEYS ||
         (attention->n_queries >= FEW_QUERIES && (n_workgroups >= FEW_WORKGROUPS || !target->has_gpu));
}

/* What lies between them */

/* NULL if @value does not depend on the scores. It may be one that this pass has added, whose index says nothing. */
static Value
get_copy (const Search *search, const Attention *attention, const GschedIrValue *value)
{
  gboolean is_between = value->index >= attention->scores->index && value->index < attention->result->index;

  return is_between && search->values[value->index] == value ? search->copies[value->index] : NULL;
}

static gboolean
uses_scores (const Search *search, const Attention *attention, const GschedIrValue *value)
{
  for (guint32 i = 0; i < value->n_operands; i++)
    if (get_copy (search, attention, value->operands[i]) != NULL)
      return TRUE;
  return value == attention->scores;
}

/* Marks each value that depends on the scores, by making it its own copy. Returns whether one kernel can hold all. */
static gboolean
mark_between (const Search *search, Attention *attention)
{
  const GschedIrValue *result = attention->result;

  /* The queries, the keys and the values. Each mask or bias of the logits is one more. */
  attention->n_inputs = 3;
  for (guint32 index = attention->scores->index; index < result->index; index++)
    {
      Value value = search->values[index];
      gboolean gives_logits = index > attention->scores->index && index <= attention->logits->index;

      search->copies[index] = NULL;
      if (search->last_uses[index] == 0 || !uses_scores (search, attention, value))
        continue;
      if (search->last_uses[index] > result->index || value->block != result->block ||
          !gsched_may_share_a_kernel (search->target, value->origin, result->origin))
        return FALSE;
      search->copies[index] = value;

      if (!gives_logits || value->kind != GSCHED_IR_MAP)
        continue;
      for (guint32 i = 0; i < value->n_operands; i++)
        if (get_copy (search, attention, value->operands[i]) == NULL &&
            gsched_ir_find_literal (value->operands[i]) == NULL)
          attention->n_inputs++;
    }
  return get_copy (search, attention, result->operands[1]) == NULL &&
         attention->n_inputs < search->target->max_arguments;
}

/* Whether only maps and reshapes lie between the scores and the logits. It keeps the marks of just those. */
static gboolean
keep_logits (const Search *search, const Attention *attention)
{
  guint32 first = attention->scores->index;
  g_autofree guint8 *is_kept = g_malloc0 (attention->logits->index - first + 1);

  is_kept[attention->logits->index - first] = TRUE;
  for (guint32 index = attention->logits->index; index > first; index--)
    {
      const GschedIrValue *value = search->values[index];

      if (!is_kept[index - first])
        search->copies[index] = NULL;
      else if (value->kind != GSCHED_IR_MAP && value->kind != GSCHED_IR_RESHAPE)
        return FALSE;
      for (guint32 i = 0; is_kept[index - first] && i < value->n_operands; i++)
        if (get_copy (search, attention, value->operands[i]) != NULL)
          is_kept[value->operands[i]->index - first] = TRUE;
    }
  return TRUE;
}

/* Whether @product is the end of an attention that one kernel should compute. If so, its logits are marked. */
static gboolean
find_attention (const Search *search, Value product, Attention *attention)
{
  gboolean is_needed = search->last_uses[product->index] != 0;

  if (!is_needed)
    return FALSE;
  if (!match_weights (product, attention))
    return FALSE;
  if (!find_scores (search, attention))
    return FALSE;
  if (!suits_target (search->target, attention))
    return FALSE;
  if (!mark_between (search, attention))
    return FALSE;
  return keep_logits (search, attention);
}

/* Replacing them */

static GschedShape
make_shape (gint64 n_batches, gint64 n_rows, gint64 n_columns)
{
  return (GschedShape){ .rank = 3, .dims = { gsched_dim (n_batches), gsched_dim (n_rows), gsched_dim (n_columns) } };
}

/* Scores or an attention, whose axes are those of a product of matrices. */
static Value
add_product (GschedIrKind kind, const GschedShape *shape, Value *operands)
{
  Value product = gsched_ir_add_value (operands[0]->ir, kind, GSCHED_F32, shape, operands, 2);

  product->product.n_batch = product->product.n_inner = 1;
  return product;
}

static Value
copy_map (const Search *search, const Attention *attention, const GschedIrValue *map, const GschedShape *shape)
{
  Value operands[GSCHED_MAX_OPCODE_OPERANDS] = { NULL };
  Value copy;

  map->ir->origin = map->origin;
  for (guint32 i = 0; i < map->n_operands; i++)
    {
      operands[i] = get_copy (search, attention, map->operands[i]);
      if (operands[i] == NULL)
        operands[i] = gsched_ir_reshape (map->operands[i], shape);
    }
  if (map->kind == GSCHED_IR_RESHAPE)
    return operands[0];

  copy = gsched_ir_add_value (map->ir, GSCHED_IR_MAP, map->dtype, shape, operands, map->n_operands);
  copy->opcode = map->opcode;
  return copy;
}

/* The product with a moderate number of which @factor is only a reshape, or NULL. */
static Value
find_scaling (const Search *search, const Attention *attention, Value factor)
{
  Value map = gsched_ir_skip_reshapes (factor);
  const GschedIrValue *scale;
  double size;

  if (!gsched_ir_is_map (map, GSCHED_OPCODE_MUL) ||
      !gsched_may_share_a_kernel (search->target, map->origin, attention->result->origin))
    return NULL;
  scale = gsched_ir_find_literal (map->operands[1]);
  if (scale == NULL)
    return NULL;
  size = gsched_number_to_double (scale->literal.number);
  return size >= MIN_MOVED_SCALE && size <= 1 ? map : NULL;
}

/* PyTorch scales the queries and the keys after it has transposed them. With their scores scaled instead, both are only
 * views of what a linear layer stores, and are loaded as they lie. */
static Value
copy_scores (const Search *search, const Attention *attention, const GschedShape *shape)
{
  GschedIr *ir = attention->scores->ir;
  const GschedShape shapes[] = {
    make_shape (attention->n_batches, attention->n_queries, attention->n_features),
    make_shape (attention->n_batches, attention->n_features, attention->n_keys),
  };
  Value scalings[2], factors[2];
  Value scores;

  ir->origin = attention->scores->origin;
  for (guint i = 0; i < G_N_ELEMENTS (factors); i++)
    {
      factors[i] = attention->scores->operands[i];
      scalings[i] = find_scaling (search, attention, factors[i]);
      if (scalings[i] != NULL)
        factors[i] = scalings[i]->operands[0];
      factors[i] = gsched_ir_reshape (factors[i], &shapes[i]);
    }
  scores = add_product (GSCHED_IR_SCORES, shape, factors);

  for (guint i = 0; i < G_N_ELEMENTS (scalings); i++)
    if (scalings[i] != NULL)
      {
        GschedNumber scale = gsched_ir_find_literal (scalings[i]->operands[1])->literal.number;

        ir->origin = scalings[i]->origin;
        scores = gsched_ir_map (GSCHED_OPCODE_MUL, scores, gsched_ir_parameter (ir, GSCHED_F32, scale), NULL);
      }
  return scores;
}

/* Gives them as [batches, queries, keys], in f32. */
static Value
copy_logits (const Search *search, const Attention *attention)
{
  const GschedIrValue *scores = attention->scores;
  GschedShape shape = make_shape (attention->n_batches, attention->n_queries, attention->n_keys);

  search->copies[scores->index] = copy_scores (search, attention, &shape);
  for (guint32 index = scores->index + 1; index <= attention->logits->index; index++)
    if (search->copies[index] != NULL)
      search->copies[index] = copy_map (search, attention, search->values[index], &shape);

  /* This names the softmax among the kernel's parts. */
  scores->ir->origin = skip_casts (attention->result->operands[0])->origin;
  return gsched_ir_cast (search->copies[attention->logits->index], GSCHED_F32);
}

static void
enclose (Value product, gpointer data)
{
  const Search *search = data;
  Attention attention;
  GschedShape shape;
  Value operands[2];
  Value result;

  if (!find_attention (search, product, &attention))
    return;

  operands[0] = copy_logits (search, &attention);
  product->ir->origin = product->origin;
  shape = make_shape (attention.n_batches, attention.n_keys, attention.n_columns);
  operands[1] = gsched_ir_reshape (product->operands[1], &shape);
  shape = make_shape (attention.n_batches, attention.n_queries, attention.n_columns);
  result = add_product (GSCHED_IR_ATTENTION, &shape, operands);
  result->product.zeroes_nan = attention.zeroes_nan;
  result->product.n_inputs = attention.n_inputs;
  gsched_ir_replace (product, result);
}

/* By value: as in a search's @last_uses. One that nothing needs gets 0. */
static guint32 *
find_last_uses (const GschedIr *ir)
{
  guint32 *last_uses = g_new0 (guint32, ir->values.len);

  GSCHED_EACH (statement, &ir->statements)
    if (statement->kind == GSCHED_IR_STORE)
      last_uses[statement->value->index] = GSCHED_NONE;
  for (guint32 index = ir->values.len; index-- > 0;)
    for (guint32 i = 0; last_uses[index] != 0 && i < ir->values.data[index]->n_operands; i++)
      {
        guint32 *last_use = &last_uses[ir->values.data[index]->operands[i]->index];

        *last_use = MAX (*last_use, index);
      }
  return last_uses;
}

static gboolean
has_weights (const GschedIr *ir)
{
  Attention unused;

  GSCHED_EACH (value, &ir->values)
    if (match_weights (*value, &unused))
      return TRUE;
  return FALSE;
}

void
gsched_enclose_attention (GschedIr *ir, const GschedTarget *target)
{
  Search search = { .target = target };

  if (!target->fuses || !has_weights (ir))
    return;

  search.values = g_memdup2 (ir->values.data, ir->values.len * sizeof (Value));
  search.last_uses = find_last_uses (ir);
  search.copies = g_new0 (Value, ir->values.len);
  gsched_ir_rewrite (ir, enclose, &search);
  gsched_ir_drop_unneeded (ir);
  g_free (search.values);
  g_free (search.last_uses);
  g_free (search.copies);
}
