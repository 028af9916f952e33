/* Convolutions, which are products of weights and a view of windows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"
#include "ops/gsched-window.h"

static Value
split_into_groups (Value x, guint axis, gint64 groups)
{
  GschedDim each = gsched_dim_divide (x->ir->algebra, dim (x, axis), gsched_dim (groups));

  return gsched_ir_split_axis (x, axis, SHAPE (gsched_dim (groups), each));
}

/* Checks the channels and the types. Gives the number of groups, and the channels of the result. */
static gint64
read_groups (GschedOpCall *call, Value x, Value weights, gboolean is_transposed, GschedDim *n_outputs)
{
  gint64 groups = gsched_window_read_number (call, "group", 1, 0, 1);
  GschedDim whole = dim (weights, 0);
  GschedDim grouped = gsched_dim_affine (call->ir->algebra, dim (weights, 1), groups, 0, 1);
  GschedDim n_inputs = is_transposed ? whole : grouped;
  gboolean is_divisible = whole.atoms != NULL || whole.addend % groups == 0;

  if (gsched_dims_differ (dim (x, 1), n_inputs) || !is_divisible || weights->dtype != x->dtype)
    gsched_op_fail (call, "The weights %s do not suit %s in %" PRId64 " groups", gsched_ir_describe (weights),
                    gsched_ir_describe (x), groups);
  *n_outputs = is_transposed ? grouped : whole;
  return groups;
}

/* Gives the sums [N, M, …] the number of @channels as the weights have it, and adds @bias, which may be NULL. */
static Value
add_bias (Value sums, GschedDim channels, Value weights, Value bias)
{
  sums = gsched_ir_split_axis (sums, 1, SHAPE (channels));
  if (bias == NULL)
    return sums;

  if (bias->rank != 1 || gsched_dims_differ (dim (bias, 0), channels) ||
      (bias->dtype != weights->dtype && bias->dtype != sums->dtype))
    return gsched_ir_fail (sums->ir, "The bias %s does not suit the weights %s", gsched_ir_describe (bias),
                           gsched_ir_describe (weights));
  return add (sums, gsched_ir_lay_along (widen (bias), 1, sums->rank));
}

/* [G, M, C, taps…] × [N, G × C, taps…, places…] → [N, G, M, places…] */
static Value
weigh_windows (Value weights, Value windows, guint rank)
{
  Value columns = gsched_ir_move_axis (split_into_groups (windows, 1, dim (weights, 0).addend), 0, 2 + rank);
  Value sums = gsched_ir_product (weights, columns, 1, 1 + rank);

  if (sums->kind == GSCHED_IR_PRODUCT)
    sums->product.is_convolution = TRUE;
  return gsched_ir_move_axis (sums, 2, 0);
}

static Value
convolve (const GschedWindow *window, Value x, Value weights)
{
  guint order[GSCHED_MAX_RANK] = { 0, 1 };

  for (guint i = 0; i < window->rank; i++)
    {
      order[2 + i] = 2 + window->rank + i;
      order[2 + window->rank + i] = 2 + i;
    }
  return weigh_windows (weights, gsched_ir_permute (gsched_window_view (window, x, ZERO), order), window->rank);
}

Value
gsched_op_convolve (GschedOpCall *call, Value x, Value weights, Value bias)
{
  GschedWindow window = gsched_window_read (call, x, weights, "kernel_shape");
  GschedDim channels;
  gint64 groups = read_groups (call, x, weights, FALSE, &channels);
  Value sums;

  gsched_window_slide (call, &window, FALSE);
  sums = convolve (&window, x, split_into_groups (weights, 0, groups));
  return add_bias (gsched_ir_merge_axes (sums, 1, 3), channels, weights, bias);
}

static void
define_conv (GschedOpCall *call)
{
  give (call, cast (gsched_op_convolve (call, arg (call, 0), arg (call, 1), arg (call, 2)), arg (call, 0)->dtype));
}

/* A transposed convolution with a stride of s is s ordinary ones, whose results take turns. Each of these phases has
 * every s-th tap (Shi et al., "Is the deconvolution layer the same as a convolutional layer?", 2016). So the phases
 * become output channels, and no work goes to the zeros between the elements of the input. */

/* Puts @stride − 1 zeros after each element along an axis. */
static Value
insert_zeros (Value x, guint axis, gint64 stride)
{
  Value runs = insert_axis (x, axis + 1);

  runs = gsched_ir_pad (runs, axis + 1, gsched_dim (0), gsched_dim (stride - 1), ZERO);
  return gsched_ir_merge_axes (runs, axis, axis + 2);
}

/* The taps of a phase, if the first phase of some place starts at tap @pad. */
static gint64
count_taps (const GschedWindowAxis *axis, gint64 pad)
{
  gint64 n_zeros = (axis->stride - pad % axis->stride) % axis->stride;

  return (n_zeros + axis->kernel + axis->stride - 1) / axis->stride;
}

/* The elements that the phases give before the result starts. With none, the result needs no kernel to cut it out, but
 * that is not worth another tap. */
static gint64
count_surplus (const GschedWindowAxis *axis)
{
  if (count_taps (axis, axis->pad) == count_taps (axis, 0))
    return 0;
  return axis->pad % axis->stride;
}

/* The window of the phases over the input. It runs backwards. */
static GschedWindowAxis
find_phase_window (GschedAlgebra *algebra, const GschedWindowAxis *axis)
{
  gint64 surplus = count_surplus (axis);

  return (GschedWindowAxis){
    .kernel = count_taps (axis, 0),
    .stride = 1,
    .dilation = -axis->dilation,
    .pad = (surplus - axis->pad) / axis->stride - ((surplus - axis->pad) % axis->stride != 0),
    .output = gsched_dim_affine (algebra, axis->output, 1, surplus + axis->stride - 1, axis->stride),
  };
}

/* [G, C, M, kernel…] → [G, M × phases…, C, taps…] */
static Value
split_into_phases (Value weights, const GschedWindow *window, const GschedWindow *phases)
{
  GschedView view = gsched_ir_get_plain_view (weights);
  guint channel = 2 + window->rank;

  view.shape.rank = 3 + 2 * window->rank;
  view.shape.dims[1] = dim (weights, 2);
  view.shape.dims[channel] = dim (weights, 1);
  view.axes[1].source_axis = 2;
  view.axes[channel].source_axis = 1;
  view.fill = ZERO;
  for (guint i = 0; i < window->rank; i++)
    {
      const GschedWindowAxis *axis = &window->axes[i];

      view.shape.dims[2 + i] = gsched_dim (axis->stride);
      view.shape.dims[channel + 1 + i] = gsched_dim (phases->axes[i].kernel);
      view.axes[2 + i] = (GschedViewAxis){ .source_axis = 3 + i, .step = 1 };
      view.axes[channel + 1 + i] = (GschedViewAxis){ .source_axis = 3 + i, .step = axis->stride };
      view.starts[3 + i] = gsched_dim (axis->pad - count_surplus (axis) + phases->axes[i].pad * axis->stride);
      view.padded_axes |= 1U << (3 + i);
    }
  return gsched_ir_merge_axes (gsched_ir_view (weights, &view), 1, channel);
}

/* [N, G, M × phases…, places…] → [N, G × M, outputs…] */
static Value
interleave_phases (Value sums, GschedDim channels_in_group, const GschedWindow *window)
{
  GschedShape parts = { .rank = 1 + window->rank, .dims = { channels_in_group } };

  for (guint i = 0; i < window->rank; i++)
    parts.dims[1 + i] = gsched_dim (window->axes[i].stride);
  sums = gsched_ir_merge_axes (gsched_ir_split_axis (sums, 2, &parts), 1, 3);

  /* The last of the phases that are left goes behind its place. */
  for (guint i = window->rank; i-- > 0;)
    sums = gsched_ir_merge_axes (gsched_ir_move_axis (sums, 2 + i, 3 + 2 * i), 2 + 2 * i, 4 + 2 * i);
  for (guint i = 0; i < window->rank; i++)
    sums = gsched_ir_slice (sums, 2 + i, gsched_dim (count_surplus (&window->axes[i])), window->axes[i].output, 1);
  return sums;
}

static void
define_conv_transpose (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value weights = arg (call, 1);
  GschedWindow window = gsched_window_read (call, x, weights, "kernel_shape");
  GschedWindow phases = { .rank = window.rank };
  GschedDim channels;
  gint64 groups = read_groups (call, x, weights, TRUE, &channels);
  Value sums;

  gsched_window_spread (call, &window);
  for (guint i = 0; i < window.rank; i++)
    {
      GschedWindowAxis *axis = &window.axes[i];

      /* Dilated taps do not fall evenly into phases. */
      if (axis->dilation > 1 && axis->stride > 1)
        {
          x = insert_zeros (x, 2 + i, axis->stride);
          axis->stride = 1;
        }
      phases.axes[i] = find_phase_window (call->ir->algebra, axis);
    }

  sums = convolve (&phases, x, split_into_phases (split_into_groups (weights, 0, groups), &window, &phases));
  sums = interleave_phases (sums, dim (weights, 1), &window);
  give (call, cast (add_bias (sums, channels, weights, arg (call, 2)), arg (call, 0)->dtype));
}

/* A deformable convolution moves each tap by an offset of its own, and interpolates. Its channels are in groups that
 * share the offsets, so its samples are [N, groups, channels, taps…, places…]. */

/* Of an argument [N, groups × taps… × @n_parts, places…], one part, ready to be broadcast to the @samples. */
static Value
get_by_tap (GschedOpCall *call, Value x, GschedShape samples, guint part, guint n_parts)
{
  guint rank = (samples.rank - 3) / 2;
  GschedShape parts = { .rank = 2, .dims = { samples.dims[1], gsched_dim (n_parts) } };
  gboolean suits = x->rank == 2 + rank && !gsched_dims_differ (dim (x, 0), samples.dims[0]);

  parts.dims[0] = gsched_dim_multiply (x->ir->algebra, parts.dims[0],
                                       gsched_dims_multiply (x->ir->algebra, &samples.dims[3], rank));
  for (guint i = 0; i < rank; i++)
    suits = suits && !gsched_dims_differ (dim (x, 2 + i), samples.dims[3 + rank + i]);
  if (!suits || gsched_dims_differ (dim (x, 1), gsched_dims_multiply (x->ir->algebra, parts.dims, parts.rank)))
    gsched_op_fail (call, "%s has not %u values for each tap at each place", gsched_ir_describe (x), n_parts);
  gsched_op_check_dtype (x, arg (call, 0));

  samples.dims[2] = gsched_dim (1);
  x = slice_at (gsched_ir_split_axis (x, 1, &parts), 2, part);
  return widen (gsched_ir_reshape (x, &samples));
}

/* Interpolates linearly along the axes of @x from @axis on, at those @positions. The @indices before it are set. */
static Value
interpolate (Value x, Value *indices, guint axis, const Value *positions)
{
  Value below, part, low;

  if (axis >= x->rank)
    return widen (gsched_ir_gather (x, indices));

  below = floor_of (*positions);
  part = sub (*positions, below);
  indices[axis] = cast (below, GSCHED_I32);
  low = mul (interpolate (x, indices, axis + 1, positions + 1), sub_from (1, part));
  indices[axis] = add (indices[axis], 1);
  return add (low, mul (interpolate (x, indices, axis + 1, positions + 1), part));
}

static Value
sample_deformed (GschedOpCall *call, const GschedWindow *window, gint64 groups)
{
  Value x = split_into_groups (arg (call, 0), 1, groups);
  GschedShape shape = { .rank = 3 + 2 * window->rank, .dims = { dim (x, 0), dim (x, 1), dim (x, 2) } };
  Value positions[GSCHED_MAX_WINDOW_RANK] = { NULL };
  Value indices[GSCHED_MAX_RANK] = { NULL };
  Value samples;

  for (guint i = 0; i < window->rank; i++)
    {
      shape.dims[3 + i] = gsched_dim (window->axes[i].kernel);
      shape.dims[3 + window->rank + i] = window->axes[i].output;
    }
  for (guint i = 0; i < window->rank; i++)
    {
      const GschedWindowAxis *axis = &window->axes[i];
      Value offsets = get_by_tap (call, arg (call, 2), shape, i, window->rank);
      Value tap = indices_along (call->ir, gsched_dim (axis->kernel), 3 + i, shape.rank);
      Value place = indices_along (call->ir, axis->output, 3 + window->rank + i, shape.rank);
      Value regular =
          sub (add (mul (place, (double) axis->stride), mul (tap, (double) axis->dilation)), (double) axis->pad);

      positions[i] = add (cast (regular, offsets->dtype), offsets);
    }
  for (guint axis = 0; axis < 3; axis++)
    indices[axis] = indices_along (call->ir, shape.dims[axis], axis, shape.rank);

  samples = interpolate (x, indices, 3, positions);
  if (arg (call, 4) != NULL)
    samples = mul (samples, get_by_tap (call, arg (call, 4), shape, 0, 1));
  return gsched_ir_merge_axes (samples, 1, 3);
}

static void
define_deform_conv (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value weights = arg (call, 1);
  GschedWindow window = gsched_window_read (call, x, weights, "kernel_shape");
  GschedDim channels;
  gint64 groups = read_groups (call, x, weights, FALSE, &channels);
  Value samples, sums;

  gsched_window_slide (call, &window, FALSE);
  samples = sample_deformed (call, &window, gsched_window_read_number (call, "offset_group", 1, 0, 1));
  sums = weigh_windows (widen (split_into_groups (weights, 0, groups)), samples, window.rank);
  give (call, cast (add_bias (gsched_ir_merge_axes (sums, 1, 3), channels, weights, arg (call, 3)), x->dtype));
}

const GschedOpType gsched_convolution_ops[] = {
  { "Conv", "X W B?", GSCHED_OP_WINDOW " group=1", GSCHED_KINDS_FLOATS, define_conv },
  { "ConvTranspose", "X W B?", GSCHED_OP_WINDOW " group=1 output_padding output_shape", GSCHED_KINDS_FLOATS,
    define_conv_transpose },
  { "DeformConv", "X W offset B? mask?", "kernel_shape strides dilations pads group=1 offset_group=1",
    GSCHED_KINDS_FLOATS, define_deform_conv },
  { NULL },
};
