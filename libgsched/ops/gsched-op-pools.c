/* Poolings, which reduce a view of windows, and the operators that put windows back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"
#include "ops/gsched-window.h"

static GschedWindow
read_pool (GschedOpCall *call)
{
  GschedWindow window = gsched_window_read (call, arg (call, 0), NULL, "kernel_shape");
  double n_taps = 1;

  for (guint i = 0; i < window.rank; i++)
    n_taps *= (double) window.axes[i].kernel;
  if (n_taps > GSCHED_MAX_WINDOW_NUMBER)
    gsched_op_fail (call, "A window holds at most %d elements", GSCHED_MAX_WINDOW_NUMBER);
  gsched_window_slide (call, &window, gsched_op_get_int (call, "ceil_mode") != 0);
  return window;
}

static guint32
get_tap_axes (const GschedWindow *window)
{
  return axes_between (2 + window->rank, 2 + 2 * window->rank);
}

static Value
reduce_taps (GschedOpcode opcode, const GschedWindow *window, Value windows)
{
  return gsched_ir_reduce (opcode, windows, get_tap_axes (window), FALSE);
}

/* For each place along axis @index of the window, the taps that an average counts. */
static Value
count_taps (GschedOpCall *call, const GschedWindow *window, guint index, const GschedDtype *dtype)
{
  GschedWindow line = { .rank = 1, .axes = { window->axes[index] } };
  GschedWindowAxis *axis = line.axes;
  GschedShape shape = { .rank = 3, .dims = { gsched_dim (1), gsched_dim (1), axis->input } };
  Value ones;

  if (gsched_op_get_int (call, "count_include_pad"))
    {
      shape.dims[2] = gsched_dim_add (call->ir->algebra, axis->input, gsched_dim (axis->pad + axis->pad_end));
      axis->pad = 0;
    }
  ones = gsched_window_view (&line, gsched_ir_full (call->ir, dtype, &shape, gsched_number_from_int (1)), ZERO);

  /* No window reaches outside. */
  if (gsched_ir_find_literal (ones) != NULL)
    return gsched_ir_length (call->ir, dtype, gsched_dim (axis->kernel));
  return gsched_ir_lay_along (reduce_taps (GSCHED_OPCODE_ADD, &line, ones), 2 + index, 2 + window->rank);
}

static void
define_average_pool (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedWindow window = read_pool (call);
  Value sums = reduce_taps (GSCHED_OPCODE_ADD, &window, widen (gsched_window_view (&window, x, ZERO)));
  Value counts = like (sums, 1);

  for (guint i = 0; i < window.rank; i++)
    counts = mul (counts, count_taps (call, &window, i, sums->dtype));
  give (call, cast (divide (sums, counts), x->dtype));
}

/* The position of each element of @x in a row-major array, or in one whose axes after [N, C] are in reverse. */
static Value
number_elements (Value x, gboolean is_reversed)
{
  GschedShape shape = gsched_ir_get_shape (x);
  guint order[GSCHED_MAX_RANK] = { 0 };

  for (guint axis = 0; axis < x->rank; axis++)
    {
      order[axis] = is_reversed && axis >= 2 ? x->rank + 1 - axis : axis;
      shape.dims[axis] = x->dims[order[axis]];
    }
  return gsched_ir_permute (
      gsched_ir_reshape (gsched_ir_iota (x->ir, GSCHED_I64, gsched_ir_count_elements (x)), &shape), order);
}

/* The first element of each window that is its peak. */
static Value
find_peaks (GschedOpCall *call, const GschedWindow *window, Value windows, Value peaks)
{
  Value x = arg (call, 0);
  GschedNumber none = gsched_number_from_int (G_MAXINT64);
  Value positions = gsched_window_view (window, number_elements (x, FALSE), none);
  Value is_peak, first;

  while (peaks->rank < windows->rank && !gsched_op_has_failed (call))
    peaks = insert_axis (peaks, peaks->rank);
  is_peak = either (equal (windows, peaks), is_nan (windows));
  first = reduce_taps (GSCHED_OPCODE_MIN, window,
                       where (is_peak, positions, gsched_ir_literal (call->ir, GSCHED_I64, none)));

  if (gsched_op_get_int (call, "storage_order") == 0)
    return first;
  return gsched_ir_gather (gsched_ir_merge_axes (number_elements (x, TRUE), 0, x->rank), &first);
}

static void
define_max_pool (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedWindow window = read_pool (call);
  Value windows = gsched_window_view (&window, x, gsched_opcode_get_identity (GSCHED_OPCODE_MAX, x->dtype));
  Value peaks = reduce_taps (GSCHED_OPCODE_MAX, &window, windows);

  give (call, peaks);
  if (call->n_wanted > 1)
    give (call, find_peaks (call, &window, windows, peaks));
}

/* The "p"-norm over the @axes. */
static Value
find_norm (GschedOpCall *call, Value x, guint32 axes, gboolean keeps_axes)
{
  double p = gsched_op_get_float (call, "p");
  Value wide = widen (x);
  Value sums;

  if (!(p > 0))
    return gsched_op_fail (call, "“p” must be above 0");
  if (p == 1)
    return cast (gsched_ir_reduce (GSCHED_OPCODE_ADD, abs_of (wide), axes, keeps_axes), x->dtype);

  sums = gsched_ir_reduce (GSCHED_OPCODE_ADD, power (abs_of (wide), p), axes, keeps_axes);
  return cast (p == 2 ? sqrt_of (sums) : power (sums, 1 / p), x->dtype);
}

static void
define_lp_pool (GschedOpCall *call)
{
  GschedWindow window = read_pool (call);

  give (call, find_norm (call, gsched_window_view (&window, arg (call, 0), ZERO), get_tap_axes (&window), FALSE));
}

static guint32
get_image_axes (Value x)
{
  gsched_op_check_channels (x);
  return axes_between (2, x->rank);
}

static void
define_global_average_pool (GschedOpCall *call)
{
  Value x = arg (call, 0);

  give (call, cast (mean_over (widen (x), get_image_axes (x)), x->dtype));
}

static void
define_global_max_pool (GschedOpCall *call)
{
  give (call, max_over (arg (call, 0), get_image_axes (arg (call, 0))));
}

static void
define_global_lp_pool (GschedOpCall *call)
{
  give (call, find_norm (call, arg (call, 0), get_image_axes (arg (call, 0)), TRUE));
}

/* The indices count in the result, as those of MaxPool do in its argument. */
static void
define_max_unpool (GschedOpCall *call)
{
  GschedAlgebra *algebra = call->ir->algebra;
  Value x = arg (call, 0);
  GschedWindow window = gsched_window_read (call, x, NULL, "kernel_shape");
  GschedShape shape = gsched_ir_get_shape (x);
  Value indices = gsched_ir_broadcast (arg (call, 1), &shape);
  Value y;

  for (guint i = 0; i < window.rank; i++)
    {
      const GschedWindowAxis *axis = &window.axes[i];

      shape.dims[2 + i] = gsched_dim_affine (algebra, axis->input, axis->stride,
                                             axis->kernel - axis->stride - axis->pad - axis->pad_end, 1);
    }
  if (gsched_op_has_list (call, "output_shape", shape.rank))
    shape = gsched_op_get_shape (call, "output_shape");

  y = gsched_ir_merge_axes (gsched_ir_full (call->ir, x->dtype, &shape, ZERO), 0, shape.rank);
  give (call, gsched_ir_reshape (gsched_ir_scatter (GSCHED_OPCODE_REPLACE, y, &indices, x), &shape));
}

/* The place of the window whose @tap is the @element, or −1. */
static Value
find_place (const GschedWindowAxis *axis, Value element, Value tap)
{
  Value stride = length_like (tap, gsched_dim (axis->stride));
  Value start = sub (add (element, length_like (tap, gsched_dim (axis->pad))),
                     mul (tap, length_like (tap, gsched_dim (axis->dilation))));

  return where (equal (rem (start, stride), 0), divide (start, stride), like (tap, -1));
}

/* Each element of the image collects what the windows have for it, so no two sums meet in memory. */
static void
define_col2im (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedShape image = gsched_op_get_shape (call, "image_shape");
  GschedShape shape = { .rank = 2, .dims = { dim (x, 0), dim (x, 1) } };
  Value indices[GSCHED_MAX_RANK] = { NULL };
  GschedWindow window;

  gsched_op_check_rank (x, 3, 3);
  for (guint i = 0; i < image.rank; i++)
    gsched_ir_shape_append (call->ir, &shape, image.dims[i]);
  window = gsched_window_read (call, gsched_ir_full (call->ir, x->dtype, &shape, ZERO), NULL, "block_shape");
  gsched_window_slide (call, &window, FALSE);

  /* The columns are [N, C, taps…, places…], and they are gathered to [N, C, elements…, taps…]. */
  shape.rank = 2 + 2 * window.rank;
  for (guint i = 0; i < window.rank; i++)
    {
      const GschedWindowAxis *axis = &window.axes[i];
      guint later = 2 + window.rank + i;

      shape.dims[1] = gsched_dim_divide (call->ir->algebra, shape.dims[1], gsched_dim (axis->kernel));
      shape.dims[2 + i] = gsched_dim (axis->kernel);
      shape.dims[later] = axis->output;
      indices[2 + i] = indices_along (call->ir, shape.dims[2 + i], later, shape.rank);
      indices[later] = find_place (axis, indices_along (call->ir, axis->input, 2 + i, shape.rank), indices[2 + i]);
    }
  if (gsched_dims_differ (dim (x, 2),
                          gsched_dims_multiply (call->ir->algebra, &shape.dims[2 + window.rank], window.rank)))
    gsched_op_fail (call, "%s has not one column for each place of the block", gsched_ir_describe (x));

  for (guint axis = 0; axis < 2; axis++)
    indices[axis] = indices_along (call->ir, shape.dims[axis], axis, shape.rank);
  give (call, reduce_taps (GSCHED_OPCODE_ADD, &window, gsched_ir_gather (gsched_ir_reshape (x, &shape), indices)));
}

#define POOL GSCHED_OP_WINDOW " ceil_mode=0|1"

const GschedOpType gsched_pool_ops[] = {
  { "AveragePool", "X", POOL " count_include_pad=0|1", GSCHED_KINDS_FLOATS, define_average_pool },
  { "Col2Im", "X #image_shape #block_shape", "image_shape block_shape strides dilations pads", GSCHED_KINDS_NUMBERS,
    define_col2im },
  { "GlobalAveragePool", "X", "", GSCHED_KINDS_FLOATS, define_global_average_pool },
  { "GlobalLpPool", "X", "p=2", GSCHED_KINDS_FLOATS, define_global_lp_pool },
  { "GlobalMaxPool", "X", "", GSCHED_KINDS_FLOATS, define_global_max_pool },
  { "LpPool", "X", POOL " p=2", GSCHED_KINDS_FLOATS, define_lp_pool },
  { "MaxPool", "X", POOL " storage_order=0|1", GSCHED_KINDS_NUMBERS, define_max_pool },
  { "MaxUnpool", "X I #output_shape", "kernel_shape strides pads output_shape", GSCHED_KINDS_FLOATS,
    define_max_unpool },
  { NULL },
};
