/* Convolutions and poolings, over one to three axes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

enum
{
  NOTSET,
  SAME_UPPER,
  SAME_LOWER,
  VALID
};

/* Far above any real one, and low enough that a shader's sums of them fit 32 bits. */
#define MAX_WINDOW_NUMBER (1 << 24)

static gint64
read_number (GschedOpCall *call, const char *name, guint count, guint index, gint64 least)
{
  gint64 value = gsched_op_has_list (call, name, count) ? gsched_op_get_int_at (call, name, index) : least;

  if (value >= least && value <= MAX_WINDOW_NUMBER)
    return value;
  gsched_op_fail (call, "“%s” takes numbers from %" G_GINT64_FORMAT " to %d", name, least, MAX_WINDOW_NUMBER);
  return least;
}

/* All but the output, and the pads that "auto_pad" leaves to be found. The kernel is that of @weights, if there are
 * any. */
static gboolean
read_window (GschedOpCall *call, const GschedOpArray *weights, GschedWindow *window)
{
  const GschedOpArray *x = call->args;
  guint rank = x->rank - 2;

  *window = (GschedWindow){ { 1, 1, 1 }, { 1, 1, 1 }, { 1, 1, 1 }, { 1, 1, 1 }, { 1, 1, 1 } };
  if (x->rank < 3 || rank > GSCHED_WINDOW_RANK || (weights != NULL && weights->rank != x->rank))
    return gsched_op_fail (call, "It takes [N, C] and one to three more axes, in the weights too, and %s was given",
                           gsched_op_describe (call, x));
  if (weights == NULL && gsched_op_count (call, "kernel_shape") < 0)
    return gsched_op_fail (call, "It needs “kernel_shape”");
  for (guint i = 0, axis = GSCHED_WINDOW_RANK - rank; i < rank; i++, axis++)
    {
      gboolean is_padded = gsched_op_get_int (call, "auto_pad") == NOTSET;

      window->input[axis] = x->shape[i + 2];
      window->kernel[axis] = read_number (call, "kernel_shape", rank, i, 1);
      window->stride[axis] = read_number (call, "strides", rank, i, 1);
      window->dilation[axis] = read_number (call, "dilations", rank, i, 1);
      window->pad[axis] = is_padded ? read_number (call, "pads", 2 * rank, i, 0) : 0;
      window->pad_end[axis] = is_padded ? read_number (call, "pads", 2 * rank, rank + i, 0) : 0;
      if (weights != NULL && gsched_op_count (call, "kernel_shape") < 0)
        window->kernel[axis] = CLAMP (weights->dims[i + 2].addend, 1, MAX_WINDOW_NUMBER);
      if (weights != NULL && !gsched_dim_is (weights->dims[i + 2], window->kernel[axis]))
        return gsched_op_fail (call, "The weights %s need a kernel of fixed lengths, which “kernel_shape” must repeat",
                               gsched_op_describe (call, weights));
      if (window->kernel[axis] * window->dilation[axis] > MAX_WINDOW_NUMBER)
        return gsched_op_fail (call, "A window spans more than %d elements", MAX_WINDOW_NUMBER);
    }
  return call->error == NULL;
}

static gint64
find_span (const GschedWindow *window, guint axis)
{
  return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

static void
share_padding (GschedWindow *window, guint axis, gint64 total, gboolean puts_more_last)
{
  total = MAX (total, 0);
  window->pad[axis] = puts_more_last ? total / 2 : total - total / 2;
  window->pad_end[axis] = total - window->pad[axis];
}

/* With @rounds_up, a last window may be partial, as long as it starts before the padding at the end. */
static void
slide (GschedOpCall *call, GschedWindow *window, gboolean rounds_up, GschedOpArray *y)
{
  gint64 padding = gsched_op_get_int (call, "auto_pad");

  for (guint i = 2, axis = GSCHED_WINDOW_RANK + 2 - y->rank; i < y->rank; i++, axis++)
    {
      gint64 stride = window->stride[axis], beyond = window->pad_end[axis] - find_span (window, axis) + stride;

      if (padding == SAME_UPPER || padding == SAME_LOWER)
        beyond = stride - 1;
      else if (rounds_up && padding == NOTSET)
        beyond = MIN (beyond + stride - 1, stride - 1);
      y->dims[i] = gsched_dim_affine (call->algebra, y->dims[i], 1, window->pad[axis] + beyond, stride);
      window->output[axis] = y->dims[i].addend;
      if (call->recipe != NULL && (padding == SAME_UPPER || padding == SAME_LOWER))
        share_padding (window, axis,
                       (window->output[axis] - 1) * stride + find_span (window, axis) - window->input[axis],
                       padding == SAME_UPPER);
    }
}

static void
spread (GschedOpCall *call, GschedWindow *window, GschedOpArray *y)
{
  gint64 padding = gsched_op_get_int (call, "auto_pad");
  int n_given = gsched_op_count (call, "output_shape");

  if (n_given != (int) y->rank)
    gsched_op_has_list (call, "output_shape", y->rank - 2);
  for (guint i = 2, axis = GSCHED_WINDOW_RANK + 2 - y->rank; i < y->rank; i++, axis++)
    {
      gint64 stride = window->stride[axis];
      GschedDim full = gsched_dim_affine (
          call->algebra, y->dims[i], stride,
          find_span (window, axis) - stride + read_number (call, "output_padding", y->rank - 2, i - 2, 0), 1);

      if (n_given >= 0)
        y->dims[i] = gsched_op_get_dim (call, "output_shape", i + n_given - y->rank);
      else if (padding == SAME_UPPER || padding == SAME_LOWER)
        y->dims[i] = gsched_dim_affine (call->algebra, y->dims[i], stride, 0, 1);
      else
        y->dims[i] = gsched_dim_affine (call->algebra, full, 1, -window->pad[axis] - window->pad_end[axis], 1);
      window->output[axis] = y->dims[i].addend;
      if (call->recipe != NULL && window->output[axis] >= 0 &&
          (n_given >= 0 || padding == SAME_UPPER || padding == SAME_LOWER))
        share_padding (window, axis, full.addend - window->output[axis], padding == SAME_UPPER);
    }
}

static gboolean
define_pool (GschedOpCall *call)
{
  GschedHead head = { GSCHED_HEAD_POOL, call->type->variant };
  GschedOpArray y = *call->args;
  GschedStore *result;

  if (!read_window (call, NULL, &head.window))
    return FALSE;
  if ((double) head.window.kernel[0] * (double) head.window.kernel[1] * (double) head.window.kernel[2] >
      MAX_WINDOW_NUMBER)
    return gsched_op_fail (call, "A window holds at most %d elements", MAX_WINDOW_NUMBER);
  if (head.flags == 0 && gsched_op_get_int (call, "count_include_pad"))
    head.flags = GSCHED_HEAD_COUNTS_PADDING;
  slide (call, &head.window, gsched_op_get_int (call, "ceil_mode") != 0, &y);
  result = gsched_op_add_result (call, &y)->store;
  if (gsched_op_is_lowering (call) && gsched_op_check_loop (call, (double) gsched_volume (head.window.kernel)))
    gsched_op_new_stage (call, result, &head, (GschedStore *[]){ call->args->store, NULL });
  return TRUE;
}

static gboolean
check_channels (GschedOpCall *call, gint64 groups, gboolean transposes, GschedOpArray *y)
{
  const GschedOpArray *x = &call->args[0], *weights = &call->args[1], *bias = gsched_op_get_arg (call, 2);
  GschedDim grouped = gsched_dim_affine (call->algebra, weights->dims[1], groups, 0, 1);

  y->dims[1] = transposes ? grouped : weights->dims[0];
  if (gsched_dims_differ (x->dims[1], transposes ? weights->dims[0] : grouped) ||
      (weights->dims[0].atoms == NULL && weights->dims[0].addend % groups != 0))
    return gsched_op_fail (call, "The weights %s do not suit %s in %" G_GINT64_FORMAT " groups",
                           gsched_op_describe (call, weights), gsched_op_describe (call, x), groups);
  if (bias != NULL && (bias->rank != 1 || gsched_dims_differ (bias->dims[0], y->dims[1])))
    return gsched_op_fail (call, "The bias %s does not suit the weights %s", gsched_op_describe (call, bias),
                           gsched_op_describe (call, weights));
  return TRUE;
}

/* Whether each window is one element, in order, so that the image is the matrix. */
static gboolean
is_pointwise (const GschedWindow *window)
{
  return gsched_volume (window->kernel) == 1 && gsched_volume (window->stride) == 1 &&
         window->pad[0] + window->pad[1] + window->pad[2] == 0 &&
         memcmp (window->input, window->output, sizeof window->input) == 0;
}

/* For each image and group, its weights are [outputs, inputs × taps], and its windows [inputs × taps, places]. */
static void
add_convolution (GschedOpCall *call, GschedHead head, gint64 groups, const GschedOpArray *y)
{
  const GschedOpArray *x = &call->args[0], *bias = gsched_op_get_arg (call, 2);
  gint64 n_inputs = x->shape[1] / groups, m = y->shape[1] / groups, taps = gsched_volume (head.window.kernel),
         k = n_inputs * taps, n = gsched_volume (head.window.output);
  gint64 batches[] = { x->shape[0], groups }, image = n_inputs * gsched_volume (head.window.input);
  GschedStore *weights = call->args[1].store;
  GschedStage *stage;

  if (head.flags & GSCHED_HEAD_TRANSPOSES)
    weights = gsched_op_add_move (call, weights,
                                  gsched_walk_new (0, 4, (gint64[]){ groups, m, n_inputs, taps },
                                                   (gint64[]){ m * k, taps, m * taps, 1 }),
                                  gsched_op_new_store (call, weights->dtype, weights->count))
                  ->result.store;
  head.flags = is_pointwise (&head.window) ? 0 : head.flags | GSCHED_HEAD_CONVOLVES;
  head.product = (GschedProduct){ x->shape[0] * groups,
                                  m,
                                  n,
                                  k,
                                  .a_strides = { k, 1 },
                                  .b_strides = { n, 1 },
                                  .a_batches = gsched_walk_new (0, 2, batches, (gint64[]){ 0, m * k }),
                                  .b_batches = gsched_walk_new (0, 2, batches, (gint64[]){ groups * image, image }) };
  stage = gsched_op_add_product (call, head, weights, x->store, y->store);
  if (bias != NULL)
    {
      guint32 sum = stage->value;

      gsched_op_compute (stage, GSCHED_CODE_ADD, sum, gsched_op_load_repeated (stage, bias->store, n));
    }
}

static gboolean
define_convolution (GschedOpCall *call)
{
  GschedHead head = { .flags = call->type->variant };
  gint64 groups = read_number (call, "group", 1, 0, 1);
  GschedOpArray y = *call->args, *result;

  if (!read_window (call, &call->args[1], &head.window) || !check_channels (call, groups, head.flags != 0, &y))
    return FALSE;
  if (head.flags != 0)
    spread (call, &head.window, &y);
  else
    slide (call, &head.window, FALSE, &y);
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call) && result->store->count > 0)
    add_convolution (call, head, groups, result);
  return TRUE;
}

#define WINDOW "kernel_shape strides dilations pads auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID"

const GschedOpType gsched_window_ops[] = {
  { "AveragePool", "X", WINDOW " ceil_mode=0|1 count_include_pad=0|1", define_pool, GSCHED_OP_FLOATS },
  { "Conv", "X W B?", WINDOW " group=1", define_convolution, GSCHED_OP_FLOATS },
  { "ConvTranspose", "X W B?", WINDOW " group=1 output_padding output_shape", define_convolution, GSCHED_OP_FLOATS,
    GSCHED_HEAD_TRANSPOSES },
  { "MaxPool", "X", WINDOW " ceil_mode=0|1 storage_order=0|1", define_pool, GSCHED_OP_FLOATS,
    GSCHED_HEAD_TAKES_MAXIMUM },
  { NULL },
};
