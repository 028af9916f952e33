/* The operators of transformers: Attention and RotaryEmbedding. Both work on [batch, heads, tokens, size], and also
 * take [batch, tokens, heads × size].
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"

#include <math.h>

/* The attribute gives the number of heads if @x has no axis for them. */
static Value
split_heads (GschedOpCall *call, Value x, const char *attribute)
{
  GschedDim n_heads;

  if (!gsched_op_check_rank (x, 3, 4) || x->rank == 4)
    return x;

  n_heads = gsched_op_get_dim (call, attribute, 0);
  if (n_heads.atoms == NULL && n_heads.addend < 1)
    return gsched_op_fail (call, "“%s” must be at least 1", attribute);
  x = gsched_ir_split_axis (x, 2, SHAPE (n_heads, gsched_dim_divide (call->ir->algebra, dim (x, 2), n_heads)));
  return gsched_ir_move_axis (x, 2, 1);
}

/* Gives it in the form and the dtype of the first argument. */
static void
give_heads (GschedOpCall *call, Value y)
{
  if (arg (call, 0)->rank == 3)
    y = gsched_ir_merge_axes (gsched_ir_move_axis (y, 1, 2), 2, 4);
  give (call, cast (y, arg (call, 0)->dtype));
}

/* Attention */

enum
{
  ARG_Q,
  ARG_K,
  ARG_V,
  ARG_MASK,
  ARG_PAST_KEY,
  ARG_PAST_VALUE,
  ARG_N_KEYS
};

/* The keys or the values, after those of the past. */
static Value
read_present (GschedOpCall *call, guint place, guint past_place)
{
  Value x = split_heads (call, arg (call, place), "kv_num_heads");

  if (arg (call, past_place) == NULL)
    return x;
  return gsched_ir_concat ((Value[]){ arg (call, past_place), x }, 2, 2);
}

/* Multiplies each head of @a by its group's head of @b, which is not repeated for that. */
static Value
multiply_heads (Value a, Value b)
{
  GschedDim n_groups = dim (b, 1);
  GschedDim group_size = gsched_dim_divide (a->ir->algebra, dim (a, 1), n_groups);
  Value y = gsched_ir_product (gsched_ir_split_axis (a, 1, SHAPE (n_groups, group_size)), b, 2, 1);

  return gsched_ir_reshape (y, SHAPE (dim (a, 0), dim (a, 1), dim (a, 2), dim (b, 3)));
}

static Value
read_scale (GschedOpCall *call, Value scores, GschedDim head_size)
{
  if (gsched_op_has (call, "scale"))
    return gsched_op_get_scalar (call, "scale", scores->dtype);
  return divide_into (1, sqrt_of (length_like (scores, head_size)));
}

static Value
keep_if (Value condition, Value scores)
{
  return where (condition, scores, like (scores, -INFINITY));
}

/* The number of each score's query or key. Spread over all scores, it needs no memory. */
static Value
number_along (Value scores, guint axis)
{
  GschedShape shape = gsched_ir_get_shape (scores);

  return gsched_ir_broadcast (indices_along (scores->ir, dim (scores, axis), axis, 4), &shape);
}

/* A mask that is too short hides the keys past its end. */
static Value
apply_mask (Value scores, Value mask)
{
  GschedShape shape = gsched_ir_get_shape (scores);
  GschedDim n_missing = gsched_dim_subtract (scores->ir->algebra, dim (scores, 3), dim (mask, -1));
  gboolean is_bool = mask->dtype == GSCHED_BOOL;

  if (n_missing.atoms == NULL && n_missing.addend < 0)
    return gsched_ir_fail (scores->ir, "Its mask, which is %s, has too many keys", gsched_ir_describe (mask));
  if (!is_bool)
    mask = cast (mask, scores->dtype);

  mask = gsched_ir_pad (mask, -1, gsched_dim (0), n_missing, gsched_number_from_double (is_bool ? 0 : -INFINITY));
  mask = gsched_ir_broadcast (mask, &shape);
  return is_bool ? keep_if (mask, scores) : add (scores, mask);
}

static Value
hide_keys (GschedOpCall *call, Value scores)
{
  Value key = number_along (scores, 3);
  Value n_keys = arg (call, ARG_N_KEYS);

  if (arg (call, ARG_MASK) != NULL)
    scores = apply_mask (scores, arg (call, ARG_MASK));
  if (gsched_op_get_int (call, "is_causal") != 0)
    {
      Value query = number_along (scores, 2);

      if (arg (call, ARG_PAST_KEY) != NULL)
        query = add (query, length_like (query, dim (arg (call, ARG_PAST_KEY), 2)));
      scores = keep_if (less_equal (key, query), scores);
    }
  if (n_keys != NULL)
    {
      gsched_op_check_arg (call, ARG_N_KEYS, GSCHED_I64, SHAPE (dim (scores, 0)));
      n_keys = cast (clamp (gsched_ir_lay_along (n_keys, 0, 4), 0, G_MAXINT32), GSCHED_I32);
      scores = keep_if (less (key, n_keys), scores);
    }
  return scores;
}

static Value
cap_softly (GschedOpCall *call, Value scores)
{
  Value cap = gsched_op_get_scalar (call, "softcap", scores->dtype);

  if (gsched_op_get_float (call, "softcap") <= 0)
    return scores;
  return mul (tanh_of (divide (scores, cap)), cap);
}

/* A lower “softmax_precision” than that of the scores is not followed. */
static Value
weigh (GschedOpCall *call, Value scores)
{
  if (gsched_op_has (call, "softmax_precision") && gsched_op_get_dtype (call, "softmax_precision") == GSCHED_F64)
    scores = cast (scores, GSCHED_F64);

  /* As in ONNX Runtime, a query whose keys are all hidden weighs them alike, and spreads no NaN to later layers. */
  if (arg (call, ARG_MASK) != NULL || arg (call, ARG_N_KEYS) != NULL)
    scores = maximum (scores, -G_MAXFLOAT);
  return gsched_op_softmax (scores, 3);
}

static void
define_attention (GschedOpCall *call)
{
  Value q = split_heads (call, arg (call, ARG_Q), "q_num_heads");
  Value k = read_present (call, ARG_K, ARG_PAST_KEY);
  Value v = read_present (call, ARG_V, ARG_PAST_VALUE);
  Value product = multiply_heads (q, gsched_ir_move_axis (k, 2, 3));
  Value scaled = mul (product, read_scale (call, product, dim (q, 3)));
  Value masked = hide_keys (call, scaled);
  Value capped = cap_softly (call, masked);
  Value weights = weigh (call, capped);
  Value stages[] = { scaled, masked, capped, weights };

  gsched_ir_check_kinds (v, GSCHED_KINDS_FLOATS);
  give_heads (call, multiply_heads (cast (weights, v->dtype), v));
  gsched_op_give_optional (call, k);
  gsched_op_give_optional (call, v);
  gsched_op_give_optional (
      call, cast (stages[gsched_op_get_int (call, "qk_matmul_output_mode") % G_N_ELEMENTS (stages)], q->dtype));
}

/* RotaryEmbedding */

/* The cosines or the sines of the tokens' angles, as [batch, 1, tokens, pairs]. */
static Value
read_cache (GschedOpCall *call, guint place, GschedDim n_pairs)
{
  Value cache = arg (call, place);

  gsched_op_check_dtype (cache, arg (call, 0));
  if (arg (call, 3) != NULL)
    cache = gsched_take (cache, arg (call, 3), 0);
  if (gsched_op_check_rank (cache, 3, 3) && gsched_dims_differ (dim (cache, 2), n_pairs))
    gsched_op_fail (call, "Its cache is %s, and must have an angle for each pair that turns",
                    gsched_ir_describe (arg (call, place)));
  return widen (insert_axis (cache, 1));
}

/* Turns pairs of numbers as points of a plane. They are neighbours, or else half of the turning ones apart. */
static Value
rotate (GschedOpCall *call, Value x)
{
  gboolean is_interleaved = gsched_op_get_int (call, "interleaved") != 0;
  GschedDim two = gsched_dim (2);
  GschedDim n_pairs = gsched_dim_divide (call->ir->algebra, dim (x, 3), two);
  guint axis = is_interleaved ? 4 : 3;
  Value pairs = gsched_ir_split_axis (x, 3, is_interleaved ? SHAPE (n_pairs, two) : SHAPE (two, n_pairs));
  GschedShape shape = gsched_ir_get_shape (pairs);
  Value cosine = gsched_ir_broadcast (insert_axis (read_cache (call, 1, n_pairs), axis), &shape);
  Value sine = gsched_ir_broadcast (insert_axis (read_cache (call, 2, n_pairs), axis), &shape);
  Value across = mul (widen (gsched_ir_slice (pairs, axis, gsched_dim (1), two, -1)), sine);
  Value is_first = equal (gsched_ir_broadcast (indices_along (call->ir, two, axis, 5), &shape), 0);
  Value y = add (mul (widen (pairs), cosine), where (is_first, neg (across), across));

  shape = gsched_ir_get_shape (x);
  return cast (gsched_ir_reshape (y, &shape), x->dtype);
}

static void
define_rotary_embedding (GschedOpCall *call)
{
  Value x = split_heads (call, arg (call, 0), "num_heads");
  GschedDim n_turning = gsched_op_get_dim (call, "rotary_embedding_dim", 0);
  GschedDim n_others = gsched_dim_subtract (call->ir->algebra, dim (x, 3), n_turning);
  Value parts[2];

  if (gsched_dim_is (n_turning, 0) || gsched_dim_is (n_others, 0))
    {
      give_heads (call, rotate (call, x));
      return;
    }

  parts[0] = rotate (call, slice_first (x, 3, n_turning));
  parts[1] = gsched_ir_slice (x, 3, n_turning, n_others, 1);
  give_heads (call, gsched_ir_concat (parts, G_N_ELEMENTS (parts), 3));
}

const GschedOpType gsched_attention_ops[] = {
  { "Attention", "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?",
    "q_num_heads kv_num_heads scale is_causal=0 softcap=0 qk_matmul_output_mode=0|1|2|3 "
    "softmax_precision=|" GSCHED_OP_DTYPES,
    GSCHED_KINDS_FLOATS, define_attention },
  { "RotaryEmbedding", "X cos_cache sin_cache position_ids?", "num_heads rotary_embedding_dim=0 interleaved=0",
    GSCHED_KINDS_FLOATS, define_rotary_embedding },
  { NULL },
};
