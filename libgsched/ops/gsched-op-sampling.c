/* Operators that read a picture at places which the data decides: on a grid, or within regions of interest.
 *
 * A tap is one of the pixels that an interpolated value is made of. Their indices and weights along each axis of the
 * picture are found once for all channels, and then each tap is a gather.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

#include <math.h>

/* Coordinates are clamped to this, so that arithmetic on them as i32 cannot wrap. */
#define MAX_COORDINATE (1 << 30)

#define MAX_SAMPLED_AXES 3

/* Along one axis of the picture. The first axis of both values counts them. */
typedef struct
{
  Value index;
  Value weight;
} Taps;

/* 0, 1, … with the dtype of @x, along one of its axes. */
static Value
count_along (Value x, GschedDim length, guint axis)
{
  return cast (indices_along (x->ir, length, axis, x->rank), x->dtype);
}

/* Combines the weighted taps of the last @n_axes of @x. @indices has those of the earlier axes. */
static Value
combine_taps (GschedOpcode opcode, Value x, Value *indices, const Taps *taps, guint n_axes)
{
  Value y = NULL;

  if (n_axes == 0)
    return cast (gsched_ir_gather (x, indices), x->dtype->bits == 64 ? GSCHED_F64 : GSCHED_F32);

  for (gint64 tap = 0; tap == 0 || tap < dim (taps->index, 0).addend; tap++)
    {
      Value term;

      indices[x->rank - n_axes] = slice_at (taps->index, 0, tap);
      term = combine_taps (opcode, x, indices, taps + 1, n_axes - 1);
      term = mul (term, cast (slice_at (taps->weight, 0, tap), term->dtype));
      y = tap == 0 ? term : map_two (opcode, y, term);
    }
  return y;
}

/* GridSample and AffineGrid */

/* In the order of the attribute's words. */
typedef enum
{
  LINEAR,
  NEAREST,
  CUBIC
} Interpolation;

/* In the order of the attribute's words. */
typedef enum
{
  ZEROS,
  BORDER,
  REFLECTION
} Padding;

/* Keys' cubic convolution (1981), with the a = -0.75 that ONNX takes. */
static Value
weigh_cubic (Value distance)
{
  const double a = -0.75;
  Value near = add (mul (sub (mul (distance, a + 2), a + 3), square (distance)), 1);
  Value far = mul (sub (mul (add (mul (sub (distance, 5), distance), 8), distance), 4), a);

  return where (less_equal (distance, 1), near, far);
}

/* The index of the pixel that stands for one which may lie outside. A gather gives the zeros by itself. */
static Value
pad_index (GschedOpCall *call, Value index, GschedDim length)
{
  Padding padding = gsched_op_get_int (call, "padding_mode");
  Value last = sub (length_like (index, length), 1);
  Value span;

  if (padding == ZEROS)
    return index;
  if (padding == BORDER)
    return clamp (index, 0, last);

  /* The mirrors stand at the centres of the outer pixels, or else at their edges, which repeats those pixels. */
  if (gsched_op_get_int (call, "align_corners") != 0)
    {
      span = mul (last, 2);
      index = rem (abs_of (index), span);
    }
  else
    {
      span = add (mul (last, 2), 1);
      index = rem (maximum (index, sub_from (-1, index)), add (span, 1));
    }
  return minimum (index, sub (span, index));
}

/* From the grid's range of -1 to 1, to pixels. */
static Value
denormalize (GschedOpCall *call, Value coordinate, GschedDim length)
{
  Value size = length_like (coordinate, length);

  if (gsched_op_get_int (call, "align_corners") != 0)
    return mul (mul (add (coordinate, 1), 0.5), sub (size, 1));
  return mul (sub (mul (add (coordinate, 1), size), 1), 0.5);
}

static Taps
find_grid_taps (GschedOpCall *call, Value coordinate, GschedDim length)
{
  Interpolation mode = gsched_op_get_int (call, "mode");
  Value x = denormalize (call, coordinate, length);
  Value tap = round_of (x);
  Value weight = like (x, 1);

  if (mode == LINEAR)
    {
      Value offset = count_along (x, gsched_dim (2), 0);

      tap = add (floor_of (x), offset);
      weight = abs_of (sub (sub (x, floor_of (x)), sub_from (1, offset)));
    }
  else if (mode == CUBIC)
    {
      Value offset = sub (count_along (x, gsched_dim (4), 0), 1);

      tap = add (floor_of (x), offset);
      weight = weigh_cubic (abs_of (sub (sub (x, floor_of (x)), offset)));
    }
  tap = cast (clamp (tap, -MAX_COORDINATE, MAX_COORDINATE), GSCHED_I32);
  return (Taps){ .index = pad_index (call, tap, length), .weight = weight };
}

/* It works on [taps, batch, channels, points]. */
static void
define_grid_sample (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value grid = arg (call, 1);
  guint n_axes = x->rank - 2;
  Value indices[GSCHED_MAX_RANK] = { 0 };
  Taps taps[MAX_SAMPLED_AXES] = { 0 };
  GschedShape shape = gsched_ir_get_shape (grid);
  Value y;

  if (!gsched_op_check_rank (x, 3, 2 + MAX_SAMPLED_AXES) || !gsched_op_check_rank (grid, x->rank, x->rank))
    return;
  shape.dims[0] = dim (x, 0);
  shape.dims[x->rank - 1] = gsched_dim (n_axes);
  gsched_ir_check_kinds (grid, GSCHED_KINDS_FLOATS);
  gsched_op_check_arg (call, 1, grid->dtype, &shape);

  indices[0] = indices_along (call->ir, dim (x, 0), 1, 4);
  indices[1] = indices_along (call->ir, dim (x, 1), 2, 4);
  for (guint axis = 0; axis < n_axes; axis++)
    {
      /* A point's coordinates are in the order x, y, z, which is the reverse of the axes'. */
      Value coordinate = slice_at (grid, -1, n_axes - 1 - axis);

      coordinate = gsched_ir_merge_axes (coordinate, 1, x->rank);
      coordinate =
          gsched_ir_reshape (coordinate, SHAPE (gsched_dim (1), dim (x, 0), gsched_dim (1), dim (coordinate, 1)));
      taps[axis] = find_grid_taps (call, widen (coordinate), dim (x, 2 + axis));
      indices[2 + axis] = taps[axis].index;
    }

  if (gsched_op_get_int (call, "mode") == NEAREST)
    y = gsched_ir_gather (x, indices);
  else
    y = cast (combine_taps (GSCHED_OPCODE_ADD, x, indices, taps, n_axes), x->dtype);

  shape = *SHAPE (dim (x, 0), dim (x, 1));
  gsched_ir_shape_append_axes (&shape, grid, 1, x->rank - 1);
  give (call, gsched_ir_reshape (y, &shape));
}

/* One column of the matrices, as [batch, 1, …, 1, rows]. */
static Value
take_column (Value theta, guint column, guint n_axes)
{
  Value y = gsched_ir_merge_axes (slice_at (theta, 2, column), 1, 3);

  for (guint i = 0; i < n_axes; i++)
    y = insert_axis (y, 1);
  return widen (y);
}

static void
define_affine_grid (GschedOpCall *call)
{
  Value theta = arg (call, 0);
  GschedShape size = gsched_op_get_shape (call, "size");
  gboolean aligns_corners = gsched_op_get_int (call, "align_corners") != 0;
  guint n_axes = size.rank - 2;
  Value y;

  if (size.rank != 4 && size.rank != 5)
    {
      gsched_op_fail (call, "“size” takes 4 or 5 values, and %u were given", size.rank);
      return;
    }
  gsched_op_check_arg (call, 0, theta->dtype, SHAPE (size.dims[0], gsched_dim (n_axes), gsched_dim (n_axes + 1)));

  y = take_column (theta, n_axes, n_axes);
  for (guint axis = 0; axis < n_axes; axis++)
    {
      Value length = length_like (y, size.dims[2 + axis]);
      Value from_centre = sub (mul (count_along (y, size.dims[2 + axis], 1 + axis), 2), sub (length, 1));
      Value coordinate = divide (from_centre, aligns_corners ? maximum (sub (length, 1), 1) : length);

      y = add (y, mul (take_column (theta, n_axes - 1 - axis, n_axes), coordinate));
    }
  give (call, cast (y, theta->dtype));
}

/* RoiAlign, which works on [taps, regions, channels, bins down and across, samples down and across] */

enum
{
  REGION_AXIS = 1,
  CHANNEL_AXIS = 2,
  BIN_AXIS = 3,
  SAMPLE_AXIS = 5,
  ROI_RANK = 7
};

/* How the regions are divided along one axis of the picture. */
typedef struct
{
  guint axis; /* 0 is down, and 1 across */
  GschedDim length;
  Value bin_start;
  Value bin_size;
  Value n_samples; /* in a bin, as a float */
} Bins;

/* One number of each region, scaled to the picture. */
static Value
take_corner (GschedOpCall *call, guint column, guint axis, guint rank)
{
  Value x = widen (gsched_ir_lay_along (slice_at (arg (call, 1), 1, column), axis, rank));

  return mul (x, gsched_op_get_scalar (call, "spatial_scale", x->dtype));
}

static Bins
divide_regions (GschedOpCall *call, guint axis, GschedDim n_bins)
{
  gboolean is_half_pixel = gsched_op_get_int (call, "coordinate_transformation_mode") == 0;
  double offset = is_half_pixel ? 0.5 : 0;
  Value start = sub (take_corner (call, 1 - axis, REGION_AXIS, ROI_RANK), offset);
  Value size = sub (sub (take_corner (call, 3 - axis, REGION_AXIS, ROI_RANK), offset), start);
  Bins bins = { .axis = axis, .length = dim (arg (call, 0), 2 + axis) };

  if (!is_half_pixel)
    size = maximum (size, 1);
  bins.bin_size = divide (size, length_like (size, n_bins));
  bins.bin_start = add (start, mul (count_along (size, n_bins, BIN_AXIS + axis), bins.bin_size));
  if (gsched_op_get_int (call, "sampling_ratio") > 0)
    bins.n_samples = gsched_op_get_scalar (call, "sampling_ratio", size->dtype);
  else
    bins.n_samples = maximum (ceil_of (bins.bin_size), 0);
  return bins;
}

/* A sample that is more than a pixel outside is 0. One that is nearer gets the border's value. */
static Taps
find_bin_taps (const Bins *bins, Value sample)
{
  Value x = add (bins->bin_start, divide (mul (add (sample, 0.5), bins->bin_size), bins->n_samples));
  Value length = length_like (x, bins->length);
  Value is_inside = both (greater_equal (x, -1), less_equal (x, length));
  Value clamped = clamp (x, 0, sub (length, 1));
  Value tap = add (floor_of (clamped), count_along (x, gsched_dim (2), 0));

  return (Taps){
    .index = cast (where (is_inside, tap, like (x, -1)), GSCHED_I32),
    .weight = where (is_inside, sub_from (1, abs_of (sub (clamped, tap))), like (x, 0)),
  };
}

/* Combines the weighted taps of those samples. ONNX takes the maximum of the taps, and not that of their sums. */
static Value
pool_samples (GschedOpCall *call, GschedOpcode opcode, const Bins *bins, Value row, Value column)
{
  Value x = arg (call, 0);
  Taps taps[] = { find_bin_taps (&bins[0], row), find_bin_taps (&bins[1], column) };
  Value indices[GSCHED_MAX_RANK] = {
    gsched_ir_lay_along (arg (call, 2), REGION_AXIS, ROI_RANK),
    indices_along (call->ir, dim (x, 1), CHANNEL_AXIS, ROI_RANK),
  };

  return gsched_ir_reduce (opcode, combine_taps (opcode, x, indices, taps, 2), axes_between (SAMPLE_AXIS, ROI_RANK),
                           TRUE);
}

/* Adaptive samples are over half a pixel apart. So this many span the picture, with some of the zeros on each side. */
static GschedDim
bound_samples (const Bins *bins)
{
  return gsched_dim_affine (bins->bin_size->ir->algebra, bins->length, 2, 8, 1);
}

static Value
count_useful_samples (const Bins *bins)
{
  return cast (minimum (bins->n_samples, length_like (bins->n_samples, bound_samples (bins))), GSCHED_I32);
}

/* The number in its bin of one of the useful samples. Only in a bin much larger than the picture are some skipped. */
static Value
find_useful_sample (const Bins *bins, Value index)
{
  Value n_before = floor_of (divide (mul (sub_from (-1, bins->bin_start), bins->n_samples), bins->bin_size));
  Value n_spare = sub (bins->n_samples, length_like (n_before, bound_samples (bins)));

  return add (maximum (minimum (sub (n_before, 1), n_spare), 0), cast (index, n_before->dtype));
}

/* Each region has its own number of samples in a bin, so a round takes one sample of all bins, until none is left. */
static Value
pool_adaptively (GschedOpCall *call, GschedOpcode opcode, const Bins *bins, const GschedShape *shape)
{
  GschedIr *ir = call->ir;
  Value n_across = count_useful_samples (&bins[1]);
  Value count = mul (count_useful_samples (&bins[0]), n_across);
  Value n_rounds = max_over (count, 1U << REGION_AXIS);
  GschedIrVariable pooled = gsched_ir_add_variable (gsched_ir_broadcast (like (bins->bin_size, 0), shape));
  GschedIrVariable goes_on = gsched_ir_add_variable (cast (greater (n_rounds, 0), GSCHED_U32));
  GschedDim most = gsched_dim_multiply (ir->algebra, bound_samples (&bins[0]), bound_samples (&bins[1]));
  Value round = cast (gsched_ir_begin_loop (ir, most, &goes_on), GSCHED_I32);
  Value sample = pool_samples (call, opcode, bins, find_useful_sample (&bins[0], divide (round, n_across)),
                               find_useful_sample (&bins[1], rem (round, n_across)));
  Value so_far = gsched_ir_get (&pooled);
  Value combined = where (equal (round, 0), sample, map_two (opcode, so_far, sample));

  gsched_ir_assign (&pooled, where (less (round, count), combined, so_far));
  gsched_ir_assign (&goes_on, cast (less (add (round, 1), n_rounds), GSCHED_U32));
  gsched_ir_end_block (ir);
  return gsched_ir_get (&pooled);
}

static void
define_roi_align (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedDim n_regions = dim (arg (call, 1), 0);
  GschedDim one = gsched_dim (1);
  GschedShape shape = *SHAPE (one, n_regions, dim (x, 1), gsched_op_get_dim (call, "output_height", 0),
                              gsched_op_get_dim (call, "output_width", 0), one, one);
  GschedOpcode opcode = gsched_op_get_int (call, "mode") == 0 ? GSCHED_OPCODE_ADD : GSCHED_OPCODE_MAX;
  GschedDim ratio = gsched_dim (gsched_op_get_int (call, "sampling_ratio"));
  Bins bins[2];
  Value y;

  if (!gsched_op_check_rank (x, 4, 4))
    return;
  gsched_op_check_arg (call, 1, x->dtype, SHAPE (n_regions, gsched_dim (4)));
  gsched_op_check_arg (call, 2, arg (call, 2)->dtype, SHAPE (n_regions));
  for (guint axis = 0; axis < 2; axis++)
    bins[axis] = divide_regions (call, axis, shape.dims[BIN_AXIS + axis]);

  if (ratio.addend > 0)
    y = pool_samples (call, opcode, bins, count_along (bins->bin_size, ratio, SAMPLE_AXIS),
                      count_along (bins->bin_size, ratio, SAMPLE_AXIS + 1));
  else
    y = pool_adaptively (call, opcode, bins, &shape);
  if (opcode == GSCHED_OPCODE_ADD)
    y = divide (y, maximum (mul (bins[0].n_samples, bins[1].n_samples), 1));
  give (call,
        cast (gsched_ir_reshape (y, SHAPE (n_regions, dim (x, 1), shape.dims[BIN_AXIS], shape.dims[BIN_AXIS + 1])),
              x->dtype));
}

/* MaxRoiPool */

/* Halves go away from zero. */
static Value
round_corner (GschedOpCall *call, guint column)
{
  Value x = take_corner (call, column, 0, 5);

  return where (less (x, 0), ceil_of (sub (x, 0.5)), floor_of (add (x, 0.5)));
}

/* Takes [regions, channels, n, pixels] to [regions, channels, bins, n], so that the second call does the other axis. An
 * empty bin gives minus infinity. */
static Value
pool_last_axis (GschedOpCall *call, Value x, guint axis)
{
  GschedDim n_bins = gsched_op_get_dim (call, "pooled_shape", axis);
  Value start = round_corner (call, 2 - axis);
  Value bin_size =
      divide (maximum (add (sub (round_corner (call, 4 - axis), start), 1), 1), length_like (start, n_bins));
  Value bin = count_along (start, n_bins, 2);
  Value pixel = sub (count_along (start, dim (x, 3), 4), start);
  Value is_in_bin = both (greater_equal (pixel, floor_of (mul (bin, bin_size))),
                          less (pixel, ceil_of (mul (add (bin, 1), bin_size))));

  x = insert_axis (x, 2);
  return gsched_ir_reduce (GSCHED_OPCODE_MAX, where (is_in_bin, x, like (x, -INFINITY)), 1U << 4, FALSE);
}

static void
define_max_roi_pool (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value rois = arg (call, 1);
  Value picture = gsched_ir_merge_axes (slice_at (rois, 1, 0), 0, 2);
  Value y;

  gsched_op_check_rank (x, 4, 4);
  gsched_op_check_arg (call, 1, x->dtype, SHAPE (dim (rois, 0), gsched_dim (5)));
  gsched_op_has_list (call, "pooled_shape", 2);

  y = gsched_take (x, cast (picture, GSCHED_I32), 0);
  y = pool_last_axis (call, pool_last_axis (call, y, 1), 0);
  give (call, where (equal (y, -INFINITY), like (y, 0), y));
}

const GschedOpType gsched_sampling_ops[] = {
  { "AffineGrid", "theta #size", "size align_corners=0", GSCHED_KINDS_FLOATS, define_affine_grid },
  { "GridSample", "X grid", "mode=linear|nearest|cubic padding_mode=zeros|border|reflection align_corners=0",
    GSCHED_KINDS_ALL, define_grid_sample },
  { "MaxRoiPool", "X rois", "pooled_shape spatial_scale=1", GSCHED_KINDS_FLOATS, define_max_roi_pool },
  { "RoiAlign", "X rois batch_indices",
    "mode=avg|max output_height=1 output_width=1 sampling_ratio=0 spatial_scale=1 "
    "coordinate_transformation_mode=half_pixel|output_half_pixel",
    GSCHED_KINDS_FLOATS, define_roi_align },
  { NULL },
};
