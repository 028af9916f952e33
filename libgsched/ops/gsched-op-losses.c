/* Losses of a classification, for scores that are [batch, classes, …] and a label for each place of the other axes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"

/* In the order of the attribute's words. */
typedef enum
{
  MEAN,
  SUM,
  NONE
} Reduction;

/* @x, or 0 where the label is to be ignored. */
static Value
drop_ignored (GschedOpCall *call, Value x)
{
  if (!gsched_op_has (call, "ignore_index"))
    return x;
  return where (equal (cast (arg (call, 1), GSCHED_I64), gsched_op_get_scalar (call, "ignore_index", GSCHED_I64)),
                like (x, 0), x);
}

static Value
sum_all (Value x)
{
  return gsched_ir_reduce (GSCHED_OPCODE_ADD, x, axes_between (0, x->rank), FALSE);
}

static void
give_loss (GschedOpCall *call, Value log_probabilities)
{
  Reduction reduction = gsched_op_get_int (call, "reduction");
  Value scores = arg (call, 0);
  Value labels = arg (call, 1);
  GschedShape shape = *SHAPE (dim (scores, 0));
  Value weight;
  Value loss;

  if (!gsched_op_check_rank (scores, 2, GSCHED_MAX_RANK))
    return;
  gsched_ir_shape_append_axes (&shape, scores, 2, scores->rank);
  gsched_op_check_arg (call, 1, labels->dtype, &shape);
  gsched_op_check_arg (call, 2, scores->dtype, SHAPE (dim (scores, 1)));

  loss = gsched_ir_reshape (gsched_take_along (log_probabilities, insert_axis (labels, 1), 1), &shape);
  if (arg (call, 2) != NULL)
    weight = widen (gsched_take (arg (call, 2), labels, 0));
  else
    weight = gsched_ir_broadcast (like (loss, 1), &shape);
  loss = drop_ignored (call, mul (neg (loss), weight));

  if (reduction != NONE)
    loss = sum_all (loss);
  if (reduction == MEAN)
    loss = divide (loss, sum_all (drop_ignored (call, weight)));
  give (call, cast (loss, scores->dtype));
}

static void
define_negative_log_likelihood (GschedOpCall *call)
{
  give_loss (call, widen (arg (call, 0)));
}

static void
define_softmax_cross_entropy (GschedOpCall *call)
{
  Value log_probabilities = gsched_op_log_softmax (arg (call, 0), 1);

  give_loss (call, log_probabilities);
  gsched_op_give_optional (call, cast (log_probabilities, arg (call, 0)->dtype));
}

#define ATTRIBUTES "ignore_index reduction=mean|sum|none"

const GschedOpType gsched_loss_ops[] = {
  { "NegativeLogLikelihoodLoss", "input target weight?", ATTRIBUTES, GSCHED_KINDS_FLOATS,
    define_negative_log_likelihood },
  { "SoftmaxCrossEntropyLoss", "scores labels weights?", ATTRIBUTES, GSCHED_KINDS_FLOATS,
    define_softmax_cross_entropy },
  { NULL },
};
