/* Normalisations. Their statistics are at least f32, and nothing as large as the argument is stored on the way: each
 * pass widens and centres it anew.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

/* Argument @index, which is a scale, a bias or the like, in the type that @x is computed in. */
static Value
get_wide_arg (GschedOpCall *call, guint index, Value x)
{
  gsched_ir_check_kinds (arg (call, index), GSCHED_KINDS_FLOATS);
  return cast (arg (call, index), gsched_dtype_widen (x->dtype));
}

/* The same for one with a value for each channel, ready to be broadcast. */
static Value
get_by_channel (GschedOpCall *call, guint index, Value x)
{
  Value list = arg (call, index);

  gsched_op_check_channels (x);
  if (list->rank != 1 || gsched_dims_differ (dim (list, 0), dim (x, 1)))
    gsched_op_fail (call, "%s has not one value for each channel of %s", gsched_ir_describe (list),
                    gsched_ir_describe (x));
  return gsched_ir_lay_along (get_wide_arg (call, index, x), 1, x->rank);
}

/* The same for one that broadcasts to @x. */
static Value
get_by_element (GschedOpCall *call, guint index, Value x)
{
  GschedShape shape = gsched_ir_get_shape (x);

  return gsched_ir_broadcast (get_wide_arg (call, index, x), &shape);
}

static Value
centre (Value x, Value mean)
{
  return sub (widen (x), mean);
}

/* From the differences, since the mean of squares less the square of the mean can lose all its digits. */
static Value
find_variance (Value x, Value mean, guint32 axes)
{
  return mean_over (square (centre (x, mean)), axes);
}

static Value
find_deviation (GschedOpCall *call, Value variance)
{
  return sqrt_of (add (variance, gsched_op_get_scalar (call, "epsilon", variance->dtype)));
}

/* With constant statistics the factor and the offset fold, which leaves one product and one sum. */
static void
define_batch_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value scale = get_by_channel (call, 1, x);
  Value bias = get_by_channel (call, 2, x);
  Value mean = get_by_channel (call, 3, x);
  Value factor = divide (scale, find_deviation (call, get_by_channel (call, 4, x)));
  Value offset = sub (bias, mul (mean, factor));

  give (call, cast (add (mul (widen (x), factor), offset), x->dtype));
}

static void
define_instance_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint32 axes = axes_between (2, x->rank);
  Value scale = get_by_channel (call, 1, x);
  Value bias = get_by_channel (call, 2, x);
  Value mean = mean_over (widen (x), axes);
  Value factor = divide (scale, find_deviation (call, find_variance (x, mean, axes)));

  give (call, cast (add (mul (centre (x, mean), factor), bias), x->dtype));
}

/* Before opset 21 the scale and the bias have a value for each group, and since then one for each channel. */
static Value
get_by_group (GschedOpCall *call, guint index, Value grouped)
{
  Value list = arg (call, index);

  if (list->rank == 1 && gsched_dims_equal (dim (list, 0), dim (grouped, 1)))
    return gsched_ir_lay_along (get_wide_arg (call, index, grouped), 1, grouped->rank);
  return gsched_ir_split_axis (get_by_channel (call, index, arg (call, 0)), 1,
                               SHAPE (dim (grouped, 1), dim (grouped, 2)));
}

static void
define_group_normalization (GschedOpCall *call)
{
  GschedShape shape = gsched_ir_get_shape (arg (call, 0));
  GschedDim groups = gsched_dim (gsched_op_get_int (call, "num_groups"));
  GschedDim channels = dim (arg (call, 0), 1);
  guint32 axes = axes_between (2, shape.rank + 1);
  Value x, mean, factor, y;

  if (groups.addend < 1 || (channels.atoms == NULL && channels.addend % groups.addend != 0))
    gsched_op_fail (call, "“num_groups” must divide the channels of %s", gsched_ir_describe (arg (call, 0)));

  x = gsched_ir_split_axis (arg (call, 0), 1, SHAPE (groups, gsched_dim_divide (call->ir->algebra, channels, groups)));
  mean = mean_over (widen (x), axes);
  factor = divide_into (1, find_deviation (call, find_variance (x, mean, axes)));
  y = mul (mul (centre (x, mean), factor), get_by_group (call, 1, x));
  y = add (y, get_by_group (call, 2, x));
  give (call, gsched_ir_reshape (cast (y, x->dtype), &shape));
}

static guint32
get_trailing_axes (GschedOpCall *call, Value x)
{
  return axes_between (gsched_op_get_axis (call, "axis", x->rank), x->rank);
}

static void
define_layer_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint32 axes = get_trailing_axes (call, x);
  Value mean = mean_over (widen (x), axes);
  Value factor = divide_into (1, find_deviation (call, find_variance (x, mean, axes)));
  Value y = mul (mul (centre (x, mean), factor), get_by_element (call, 1, x));

  if (arg (call, 2) != NULL)
    y = add (y, get_by_element (call, 2, x));
  give (call, cast (y, x->dtype));
  gsched_op_give_optional (call, cast (mean, GSCHED_F32));
  gsched_op_give_optional (call, cast (factor, GSCHED_F32));
}

static void
define_rms_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value factor = divide_into (1, find_deviation (call, mean_over (square (widen (x)), get_trailing_axes (call, x))));

  give (call, cast (mul (mul (widen (x), factor), get_by_element (call, 1, x)), arg (call, 1)->dtype));
}

static void
define_lp_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint32 axes = 1U << gsched_op_get_axis (call, "axis", x->rank);
  Value norm;

  if (gsched_op_get_int (call, "p") == 1)
    norm = sum_over (abs_of (widen (x)), axes);
  else
    norm = sqrt_of (sum_over (square (widen (x)), axes));

  /* Zeros stay zeros. */
  give (call, cast (where (equal (norm, 0), like (norm, 0), divide (widen (x), norm)), x->dtype));
}

static void
define_mean_variance_normalization (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint32 axes = 1U << 0 | 1U << 2 | 1U << 3;
  Value mean;

  if (gsched_op_has (call, "axes"))
    axes = gsched_op_get_axis_set (call, "axes", x->rank);
  else
    gsched_ir_check_axis (call->ir, 3, x->rank);

  mean = mean_over (widen (x), axes);
  give (call, cast (divide (centre (x, mean), add (sqrt_of (find_variance (x, mean, axes)), 1e-9)), x->dtype));
}

/* A view of @x with a last axis more, along which lie the @size channels around each. */
static Value
view_neighbours (Value x, gint64 size)
{
  GschedView view = gsched_ir_get_plain_view (x);

  gsched_ir_shape_append (x->ir, &view.shape, gsched_dim (size));
  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;

  view.axes[x->rank].source_axis = 1;
  view.starts[1] = gsched_dim (-((size - 1) / 2));
  view.padded_axes = 1U << 1;
  view.fill = ZERO;
  return gsched_ir_view (x, &view);
}

static void
define_lrn (GschedOpCall *call)
{
  Value x = arg (call, 0);
  gint64 size = gsched_op_get_int (call, "size");
  Value sums, base;

  gsched_op_check_channels (x);
  if (size < 1 || size > G_MAXINT32)
    gsched_op_fail (call, "“size” must be 1 or more, and fit 32 bits");

  sums = gsched_ir_reduce (GSCHED_OPCODE_ADD, square (widen (view_neighbours (x, size))), 1U << x->rank, FALSE);
  base = mul (sums, gsched_op_get_float (call, "alpha") / (double) MAX (size, 1));
  base = add (base, gsched_op_get_float (call, "bias"));
  give (call, cast (mul (power (base, -gsched_op_get_float (call, "beta")), widen (x)), x->dtype));
}

const GschedOpType gsched_normalisation_ops[] = {
  { "BatchNormalization", "X scale B mean var", "epsilon=1e-5 momentum spatial=1| training_mode=0|",
    GSCHED_KINDS_FLOATS, define_batch_normalization },
  { "GroupNormalization", "X scale bias", "num_groups epsilon=1e-5 stash_type=1|", GSCHED_KINDS_FLOATS,
    define_group_normalization },
  { "InstanceNormalization", "X scale B", "epsilon=1e-5", GSCHED_KINDS_FLOATS, define_instance_normalization },
  { "LRN", "X", "size alpha=0.0001 beta=0.75 bias=1", GSCHED_KINDS_FLOATS, define_lrn },
  { "LayerNormalization", "X Scale B?", "axis=-1 epsilon=1e-5 stash_type=1|", GSCHED_KINDS_FLOATS,
    define_layer_normalization },
  { "LpNormalization", "X", "axis=-1 p=2|1", GSCHED_KINDS_FLOATS, define_lp_normalization },
  { "MeanVarianceNormalization", "X", "axes", GSCHED_KINDS_FLOATS, define_mean_variance_normalization },
  { "RMSNormalization", "X scale", "axis=-1 epsilon=1e-5 stash_type=1|", GSCHED_KINDS_FLOATS,
    define_rms_normalization },
  { NULL },
};
