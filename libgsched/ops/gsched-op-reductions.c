/* Reductions, and the normalisations that are made of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

enum
{
  SUM,
  MEAN,
  MAXIMUM
};

static GschedStage *
add_mean (GschedOpCall *call, GschedStore *from, GschedAxis axis, GschedStore *result)
{
  GschedStage *stage = gsched_op_add_reduction (call, from, axis, 0, result);

  gsched_op_compute_with (stage, GSCHED_CODE_DIV, stage->value, (double) axis.length);
  return stage;
}

/* Each run of neighbouring axes is one reduction, from the last. */
static gboolean
reduce (GschedOpCall *call, guint set, gboolean keeps_axes, int kind)
{
  GschedOpArray x = *call->args, y = { x.dtype }, *result;

  for (guint axis = 0; axis < x.rank; axis++)
    if (keeps_axes || !(set & (1U << axis)))
      y.dims[y.rank++] = (set & (1U << axis)) ? gsched_dim (1) : x.dims[axis];
  result = gsched_op_add_result (call, &y);

  for (guint past = x.rank, first; gsched_op_is_lowering (call) && past > 0; past = MIN (first, past - 1))
    {
      GschedAxis axis;

      for (first = past; first > 0 && (set & (1U << (first - 1)));)
        first--;
      if (first == past)
        continue;
      axis = gsched_op_split_shape (&x, first, past);
      x.store = (kind == MEAN ? add_mean (call, x.store, axis, NULL)
                              : gsched_op_add_reduction (call, x.store, axis,
                                                         kind == MAXIMUM ? GSCHED_HEAD_TAKES_MAXIMUM : 0, NULL))
                    ->result.store;
      for (guint i = first; i < past; i++)
        x.shape[i] = 1;
    }
  result->store = x.store;
  return TRUE;
}

static gboolean
define_reduction (GschedOpCall *call)
{
  guint set = gsched_op_get_axis_set (call, "axes", call->args->rank);

  if (gsched_op_count (call, "axes") <= 0)
    set = gsched_op_get_int (call, "noop_with_empty_axes") ? 0 : G_MAXUINT;
  return reduce (call, set, gsched_op_get_int (call, "keepdims") != 0, call->type->variant);
}

/* That the first argument has channels, and that the others have a value for each. */
static gboolean
check_channels (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;

  if (x->rank < 2)
    return gsched_op_fail (call, "It takes [N, C, …], and %s was given", gsched_op_describe (call, x));
  for (const GschedOpArray *arg = x + 1; arg < x + call->n_args; arg++)
    if (arg->rank != 1 || gsched_dims_differ (arg->dims[0], x->dims[1]))
      return gsched_op_fail (call, "%s has not one value for each channel of %s", gsched_op_describe (call, arg),
                             gsched_op_describe (call, x));
  return TRUE;
}

static gboolean
define_global_average_pool (GschedOpCall *call)
{
  return check_channels (call) && reduce (call, ~3U, TRUE, MEAN);
}

/* A new stage that combines each element with what its axis was reduced to. */
static GschedStage *
add_against (GschedOpCall *call,
             GschedOpcode code,
             GschedStore *whole,
             GschedStore *reduced,
             GschedAxis axis,
             GschedStore *result)
{
  GschedWalk walk =
      gsched_walk_new (0, 3, (gint64[]){ axis.outer, axis.length, axis.inner }, (gint64[]){ axis.inner, 0, 1 });
  GschedStage *stage =
      gsched_op_add_move (call, whole, gsched_walk_flat (whole->count),
                          result != NULL ? result : gsched_op_new_store (call, whole->dtype, whole->count));
  guint32 element = stage->value;

  gsched_op_compute (stage, code, element, gsched_stage_load (stage, reduced, &walk));
  return stage;
}

static gboolean
define_softmax (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  guint first = gsched_op_check_axis (call, gsched_op_get_int (call, "axis"), x->rank);
  GschedStore *result = gsched_op_add_result (call, x)->store, *peaks;
  GschedStage *powers;
  GschedAxis axis;

  if (!gsched_op_is_lowering (call))
    return TRUE;
  axis = gsched_op_split_shape (x, first, gsched_op_get_int (call, "flatten") ? x->rank : first + 1);
  peaks = gsched_op_add_reduction (call, x->store, axis, GSCHED_HEAD_TAKES_MAXIMUM, NULL)->result.store;
  powers = add_against (call, GSCHED_CODE_SUB, x->store, peaks, axis, NULL);
  gsched_op_compute (powers, GSCHED_CODE_EXP, powers->value, GSCHED_NONE);
  add_against (call, GSCHED_CODE_DIV, powers->result.store,
               gsched_op_add_reduction (call, powers->result.store, axis, 0, NULL)->result.store, axis, result);
  return TRUE;
}

/* Turns a stage that gives variances into one that gives what to multiply by. */
static GschedStore *
find_factors (GschedOpCall *call, GschedStage *variances)
{
  guint32 deviation = gsched_op_compute (
      variances, GSCHED_CODE_SQRT,
      gsched_op_compute_with (variances, GSCHED_CODE_ADD, variances->value, gsched_op_get_float (call, "epsilon")),
      GSCHED_NONE);

  gsched_op_compute (variances, GSCHED_CODE_DIV, gsched_op_load_repeated (variances, call->args[1].store, 1),
                     deviation);
  return variances->result.store;
}

static void
add_repeated (GschedStage *stage, GschedOpcode code, GschedStore *store, gint64 inner)
{
  guint32 so_far = stage->value;

  gsched_op_compute (stage, code, so_far, gsched_op_load_repeated (stage, store, inner));
}

static GschedStage *
add_copy (GschedOpCall *call, GschedStore *from, GschedStore *result)
{
  return gsched_op_add_move (call, from, gsched_walk_flat (from->count),
                             result != NULL ? result : gsched_op_new_store (call, from->dtype, from->count));
}

/* With constant statistics the factors fold, which leaves a subtraction, a product and a sum. */
static gboolean
define_batch_normalization (GschedOpCall *call)
{
  GschedStore *result = check_channels (call) ? gsched_op_add_result (call, call->args)->store : NULL, *factors;
  GschedStage *stage;
  gint64 inner;

  if (!gsched_op_is_lowering (call))
    return TRUE;
  inner = gsched_op_split_shape (call->args, 1, 2).inner;
  factors = find_factors (call, add_copy (call, call->args[4].store, NULL));
  stage = add_copy (call, call->args[0].store, result);
  add_repeated (stage, GSCHED_CODE_SUB, call->args[3].store, inner);
  add_repeated (stage, GSCHED_CODE_MUL, factors, inner);
  add_repeated (stage, GSCHED_CODE_ADD, call->args[2].store, inner);
  return TRUE;
}

static gboolean
define_instance_normalization (GschedOpCall *call)
{
  GschedStore *result = check_channels (call) ? gsched_op_add_result (call, call->args)->store : NULL,
              *x = call->args->store, *means, *factors;
  GschedStage *stage;
  GschedAxis axis;

  if (!gsched_op_is_lowering (call))
    return TRUE;
  axis = gsched_op_split_shape (call->args, 2, call->args->rank);
  means = add_mean (call, x, axis, NULL)->result.store;
  stage = add_against (call, GSCHED_CODE_SUB, x, means, axis, NULL);
  gsched_op_compute (stage, GSCHED_CODE_MUL, stage->value, stage->value);
  factors = find_factors (call, add_mean (call, stage->result.store, axis, NULL));
  stage = add_against (call, GSCHED_CODE_SUB, x, means, axis, result);
  add_repeated (stage, GSCHED_CODE_MUL, factors, axis.length);
  add_repeated (stage, GSCHED_CODE_ADD, call->args[2].store, axis.length);
  return TRUE;
}

static gboolean
define_lrn (GschedOpCall *call)
{
  gint64 size = gsched_op_get_int (call, "size"), n_channels = call->args->shape[1];
  GschedOpArray *result = check_channels (call) ? gsched_op_add_result (call, call->args) : NULL, squares = *call->args;
  GschedSampling sampling;
  GschedStage *stage;

  if (result == NULL || size < 1)
    return gsched_op_fail (call, "“size” must be 1 or more");
  if (!gsched_op_is_lowering (call) || !gsched_sampling_init (call, &sampling, n_channels, n_channels, size, TRUE))
    return TRUE;
  for (gint64 tap = 0; tap < n_channels * size; tap++)
    {
      gint64 channel = tap / size + tap % size - (size - 1) / 2;

      sampling.indices[tap] = CLAMP (channel, 0, n_channels - 1);
      sampling.weights[tap] = sampling.indices[tap] == channel ? 1 : 0;
    }
  stage = add_copy (call, squares.store, NULL);
  gsched_op_compute (stage, GSCHED_CODE_MUL, stage->value, stage->value);
  squares.store = stage->result.store;

  stage = gsched_op_add_sampling (call, &squares, 1, n_channels, &sampling, 0);
  gsched_op_compute_with (stage, GSCHED_CODE_MUL, stage->value, gsched_op_get_float (call, "alpha") / (double) size);
  gsched_op_compute_with (stage, GSCHED_CODE_ADD, stage->value, gsched_op_get_float (call, "bias"));
  gsched_op_compute_with (stage, GSCHED_CODE_POW, stage->value, -gsched_op_get_float (call, "beta"));
  add_repeated (stage, GSCHED_CODE_MUL, call->args->store, 1);
  result->store = squares.store;
  return TRUE;
}

#define REDUCTION "axes keepdims=1|0 noop_with_empty_axes=0|1"

const GschedOpType gsched_reduction_ops[] = {
  { "BatchNormalization", "X scale B mean var", "epsilon=1e-5 momentum spatial=1| training_mode=0|",
    define_batch_normalization, GSCHED_OP_FLOATS },
  { "GlobalAveragePool", "X", "", define_global_average_pool, GSCHED_OP_FLOATS },
  { "InstanceNormalization", "X scale B", "epsilon=1e-5", define_instance_normalization, GSCHED_OP_FLOATS },
  { "LRN", "X", "size alpha=0.0001 beta=0.75 bias=1", define_lrn, GSCHED_OP_FLOATS },
  { "ReduceMax", "X #axes", REDUCTION, define_reduction, GSCHED_OP_FLOATS, MAXIMUM },
  { "ReduceMean", "X #axes", REDUCTION, define_reduction, GSCHED_OP_FLOATS, MEAN },
  { "ReduceSum", "X #axes", REDUCTION, define_reduction, GSCHED_OP_FLOATS, SUM },
  { "Softmax", "X", "axis=-1 flatten=0|1", define_softmax, GSCHED_OP_FLOATS },
  { NULL },
};
