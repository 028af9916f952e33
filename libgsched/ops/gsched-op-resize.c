/* Resize and Upsample. Where the result's elements lie in the input, and their weights, are f64 arithmetic on indices
 * alone. That is folded into a table for each axis, so the kernels know no mode.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "ops/gsched-notation.h"

/* These four are in the order of their attributes' choices. */
typedef enum
{
  NEAREST,
  LINEAR,
  CUBIC,
} Mode;

typedef enum
{
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  TF_HALF_PIXEL_FOR_NN,
  TF_CROP_AND_RESIZE,
} Transformation;

typedef enum
{
  ROUND_PREFER_FLOOR,
  ROUND_PREFER_CEIL,
  FLOOR,
  CEIL,
  FLOOR_UNLESS_SHRINKING, /* Upsample's */
} Rounding;

typedef enum
{
  STRETCH,
  NOT_LARGER,
  NOT_SMALLER,
} Policy;

typedef struct
{
  Mode mode;
  Transformation transformation;
  Rounding rounding;
  Policy policy;
  gboolean antialiases;
  gboolean excludes_outside;
  double cubic;
} Method;

/* What happens to one axis. */
typedef struct
{
  guint axis;
  GschedDim from;
  GschedDim to;
  double scale; /* 1 if named lengths decide it, since no length of the result depends on it then */
  double start; /* of the region, from 0 to 1 */
  double end;
} Line;

/* Places */

static Value
parameter (GschedIr *ir, double number)
{
  return gsched_ir_parameter (ir, GSCHED_F64, gsched_number_from_double (number));
}

static Value
round_to_single (Value x)
{
  return cast (cast (x, GSCHED_F32), GSCHED_F64);
}

static Value
get_last (GschedIr *ir, const Line *line)
{
  return sub (gsched_ir_length (ir, GSCHED_F64, line->from), 1);
}

/* Where each element of the result lies in the input. */
static Value
find_sources (GschedIr *ir, const Method *method, const Line *line)
{
  Value x = cast (gsched_ir_iota (ir, GSCHED_I32, line->to), GSCHED_F64);
  Value from = length_like (x, line->from);
  Value to = length_like (x, line->to);
  Value scale = parameter (ir, line->scale);
  Value has_several = greater (to, 1);
  Value centre = divide (add (x, 0.5), scale);
  Value part;

  if (method->mode == NEAREST)
    centre = round_to_single (centre);

  switch (method->transformation)
    {
    case HALF_PIXEL_SYMMETRIC:
      return add (sub (centre, 0.5), mul (mul (from, 0.5), sub_from (1, divide (to, mul (scale, from)))));
    case PYTORCH_HALF_PIXEL:
      return where (has_several, sub (centre, 0.5), like (x, 0));
    case ALIGN_CORNERS:
      return where (has_several, divide (mul (x, sub (from, 1)), sub (to, 1)), like (x, 0));
    case ASYMMETRIC:
      return divide (x, scale);
    case TF_HALF_PIXEL_FOR_NN:
      return centre;
    case TF_CROP_AND_RESIZE:
      part = where (has_several, divide (x, sub (to, 1)), like (x, 0.5));
      return mul (sub (from, 1),
                  add (parameter (ir, line->start), mul (part, parameter (ir, line->end - line->start))));
    default:
      return sub (centre, 0.5);
    }
}

static Value
to_index (Value source, const Line *line)
{
  return cast (clamp (source, 0, get_last (source->ir, line)), GSCHED_I32);
}

/* The nearest element */

static Rounding
get_rounding (const Method *method, const Line *line)
{
  if (method->rounding != FLOOR_UNLESS_SHRINKING)
    return method->rounding;
  return line->scale < 1 ? CEIL : FLOOR;
}

/* It rounds to single precision first, as the scales are, so that a place that is meant to be whole is. */
static Value
round_sources (Value sources, Rounding rounding)
{
  Value x = where (less (abs_of (sources), 0x1p20), round_to_single (sources), sources);

  switch (rounding)
    {
    case ROUND_PREFER_CEIL:
      return floor_of (add (x, 0.5));
    case FLOOR:
      return floor_of (x);
    case CEIL:
      return ceil_of (x);
    default:
      return ceil_of (sub (x, 0.5));
    }
}

/* Whether each element is only repeated a whole number of times. */
static gboolean
only_repeats (GschedIr *ir, const Method *method, const Line *line)
{
  Rounding rounding = get_rounding (method, line);
  gboolean is_whole = line->scale >= 1 && line->scale <= G_MAXINT32 && line->scale == floor (line->scale);
  gboolean is_half_pixel = method->transformation == HALF_PIXEL || method->transformation == HALF_PIXEL_SYMMETRIC ||
                           method->transformation == PYTORCH_HALF_PIXEL;

  if (!is_whole ||
      !gsched_dims_equal (line->to, gsched_dim_affine (ir->algebra, line->from, (gint64) line->scale, 0, 1)))
    return FALSE;
  if (method->transformation == ASYMMETRIC || method->transformation == TF_HALF_PIXEL_FOR_NN)
    return rounding == FLOOR;
  return is_half_pixel && (rounding == ROUND_PREFER_FLOOR || rounding == ROUND_PREFER_CEIL);
}

static Value
repeat (Value x, const Line *line)
{
  Value runs = insert_axis (x, line->axis + 1);
  GschedShape shape = gsched_ir_get_shape (runs);

  if (gsched_ir_has_failed (x->ir))
    return runs;
  shape.dims[line->axis + 1] = gsched_dim ((gint64) line->scale);
  return gsched_ir_merge_axes (gsched_ir_broadcast (runs, &shape), line->axis, line->axis + 2);
}

/* One gather serves all the axes that need one, and a view the others. */
static Value
pick_nearest (Value x, const Method *method, const Line *lines, guint n_lines)
{
  Value indices[GSCHED_MAX_RANK] = { NULL };
  gboolean gathers = FALSE;

  for (const Line *line = lines; line < lines + n_lines; line++)
    {
      Value nearest;

      if (only_repeats (x->ir, method, line))
        {
          x = repeat (x, line);
          continue;
        }
      nearest = round_sources (find_sources (x->ir, method, line), get_rounding (method, line));
      indices[line->axis] = gsched_ir_lay_along (to_index (nearest, line), line->axis, x->rank);
      gathers = TRUE;
    }
  if (!gathers)
    return x;

  for (guint axis = 0; axis < x->rank; axis++)
    if (indices[axis] == NULL)
      indices[axis] = indices_along (x->ir, dim (x, axis), axis, x->rank);
  return gsched_ir_gather (x, indices);
}

/* Interpolation */

/* A triangle, or the cubic of Keys (1981). */
static Value
weigh (const Method *method, Value distance)
{
  Value x = abs_of (distance);
  double a = method->cubic;
  Value inner, outer;

  if (method->mode == LINEAR)
    return maximum (sub_from (1, x), 0);

  inner = add (mul (mul (sub (mul (x, a + 2), a + 3), x), x), 1);
  outer = mul (sub (mul (add (mul (sub (x, 5), x), 8), x), 4), a);
  return where (less_equal (x, 1), inner, where (less (x, 2), outer, like (x, 0)));
}

/* The taps of each element lie along a new last axis, which is summed over. */
static Value
interpolate (Value x, const Method *method, const Line *line)
{
  GschedIr *ir = x->ir;
  guint rank = x->rank + 1;
  double sharpness = method->antialiases ? CLAMP (line->scale, 0x1p-28, 1) : 1;
  gint64 radius = (gint64) ceil ((method->mode == CUBIC ? 2 : 1) / sharpness);
  Value sources = gsched_ir_lay_along (find_sources (ir, method, line), line->axis, rank);
  Value steps = cast (indices_along (ir, gsched_dim (2 * radius), -1, rank), GSCHED_F64);
  Value taps = add (sub (floor_of (sources), length_like (sources, gsched_dim (radius - 1))), steps);
  Value weights = weigh (method, mul (sub (taps, sources), parameter (ir, sharpness)));
  Value indices[GSCHED_MAX_RANK] = { NULL };
  Value total, samples;

  if (method->excludes_outside)
    weights = where (both (greater_equal (taps, 0), less_equal (taps, get_last (ir, line))), weights, like (taps, 0));
  total = sum_over (weights, 1U << x->rank);
  weights = divide (weights, where (equal (total, 0), like (total, 1), total));

  for (guint axis = 0; axis < x->rank; axis++)
    indices[axis] = indices_along (ir, dim (x, axis), axis, rank);
  indices[line->axis] = to_index (taps, line);
  samples = gsched_ir_gather (x, indices);

  /* An f32 holds any integer of 16 bits. */
  if (gsched_dtype_is_float (x->dtype) || x->dtype->bits <= 16)
    samples = cast (samples, x->dtype == GSCHED_F64 ? GSCHED_F64 : GSCHED_F32);
  else
    samples = cast (samples, GSCHED_F64);
  return gsched_ir_reduce (GSCHED_OPCODE_ADD, mul (samples, cast (weights, samples->dtype)), 1U << x->rank, FALSE);
}

/* From the last axis, whose elements are the dearest to gather, while there are still few of them. */
static Value
interpolate_all (Value x, const Method *method, const Line *lines, guint n_lines)
{
  Value y = x;

  gsched_ir_check_kinds (x, GSCHED_KINDS_NUMBERS);
  for (guint i = n_lines; i-- > 0;)
    y = interpolate (y, method, &lines[i]);
  if (gsched_dtype_is_float (y->dtype) && !gsched_dtype_is_float (x->dtype))
    y = round_of (y);
  return cast (y, x->dtype);
}

/* Reading the attributes */

static void
read_size (GschedOpCall *call, guint index, Line *line)
{
  line->to = gsched_op_get_dim (call, "sizes", index);
  line->scale = 1;
  if (line->from.atoms == NULL && line->to.atoms == NULL)
    line->scale = (double) line->to.addend / (double) MAX (line->from.addend, 1);
}

/* Gives all the axes the lowest or the highest of their scales. */
static void
keep_proportions (GschedOpCall *call, Policy policy, Line *lines, guint n_lines)
{
  double scale = lines->scale;

  for (const Line *line = lines; line < lines + n_lines; line++)
    {
      if (line->from.atoms != NULL || line->to.atoms != NULL)
        gsched_op_fail (call, "It cannot keep the proportions of named lengths");
      scale = policy == NOT_LARGER ? MIN (scale, line->scale) : MAX (scale, line->scale);
    }
  for (Line *line = lines; scale > 0 && line < lines + n_lines; line++)
    {
      line->scale = scale;
      line->to = gsched_dim ((gint64) CLAMP (round (scale * (double) line->from.addend), 0, 0x1p62));
    }
}

static guint
read_lines (GschedOpCall *call, const Method *method, Line *lines)
{
  Value x = arg (call, 0);
  guint axes[GSCHED_MAX_RANK] = { 0 };
  guint count = gsched_op_get_axes (call, "axes", x->rank, axes);
  gboolean has_sizes = gsched_op_count (call, "sizes") > 0;
  gboolean has_scales = gsched_op_count (call, "scales") > 0;

  if (has_sizes == has_scales || !gsched_op_has_list (call, has_sizes ? "sizes" : "scales", count))
    gsched_op_fail (call, "It needs either “scales” or “sizes”");

  for (guint i = 0; i < count; i++)
    {
      Line *line = &lines[i];

      *line = (Line){ .axis = axes[i], .from = dim (x, axes[i]), .end = 1 };
      if (has_sizes)
        {
          read_size (call, i, line);
        }
      else
        {
          line->scale = (float) gsched_op_get_float_at (call, "scales", i);
          line->to = gsched_dim_scale (call->ir->algebra, line->from, (float) line->scale);
        }
      if (method->transformation != TF_CROP_AND_RESIZE)
        continue;
      line->start = (float) gsched_op_get_float_at (call, "roi", i);
      line->end = (float) gsched_op_get_float_at (call, "roi", count + i);
    }

  if (has_sizes && method->policy != STRETCH)
    keep_proportions (call, method->policy, lines, count);
  return gsched_op_has_failed (call) ? 0 : count;
}

static gboolean
changes_nothing (const Method *method, const Line *line)
{
  gboolean rounds_up = method->rounding == ROUND_PREFER_CEIL || method->rounding == CEIL;

  if (method->transformation == TF_HALF_PIXEL_FOR_NN && rounds_up)
    return FALSE;
  return line->scale == 1 && gsched_dims_equal (line->from, line->to) && line->start == 0 && line->end == 1;
}

/* Replaces the elements that lie outside the input. */
static Value
extrapolate (GschedOpCall *call, Value y, const Method *method, const Line *line)
{
  Value sources, is_inside, outside;

  if (method->transformation != TF_CROP_AND_RESIZE && !gsched_dim_is (line->from, 0))
    return y;
  if (!gsched_op_has (call, "extrapolation_value"))
    return y;

  sources = gsched_ir_lay_along (find_sources (call->ir, method, line), line->axis, y->rank);
  is_inside = both (greater_equal (sources, 0), less_equal (sources, get_last (call->ir, line)));
  outside = gsched_op_get_scalar (call, "extrapolation_value", GSCHED_F32);
  return where (both (is_inside, greater (length_like (sources, line->from), 0)), y, cast (outside, y->dtype));
}

static void
resize (GschedOpCall *call, const Method *method)
{
  Line lines[GSCHED_MAX_RANK] = { 0 };
  guint n_given = read_lines (call, method, lines);
  guint n_lines = 0;
  Value y;

  for (guint i = 0; i < n_given; i++)
    if (!changes_nothing (method, &lines[i]))
      lines[n_lines++] = lines[i];

  if (method->mode == NEAREST)
    y = pick_nearest (arg (call, 0), method, lines, n_lines);
  else
    y = interpolate_all (arg (call, 0), method, lines, n_lines);
  for (guint i = 0; i < n_lines; i++)
    y = extrapolate (call, y, method, &lines[i]);
  give (call, y);
}

static void
define_resize (GschedOpCall *call)
{
  Method method = {
    .mode = gsched_op_get_int (call, "mode"),
    .transformation = gsched_op_get_int (call, "coordinate_transformation_mode"),
    .rounding = gsched_op_get_int (call, "nearest_mode"),
    .policy = gsched_op_get_int (call, "keep_aspect_ratio_policy"),
    .antialiases = gsched_op_get_int (call, "antialias") != 0,
    .excludes_outside = gsched_op_get_int (call, "exclude_outside") != 0,
    .cubic = gsched_op_get_float (call, "cubic_coeff_a"),
  };

  resize (call, &method);
}

static void
define_upsample (GschedOpCall *call)
{
  Method method = {
    .mode = gsched_op_get_int (call, "mode") == NEAREST ? NEAREST : LINEAR,
    .transformation = ASYMMETRIC,
    .rounding = FLOOR_UNLESS_SHRINKING,
  };

  resize (call, &method);
}

const GschedOpType gsched_resize_ops[] = {
  { "Resize", "X #roi #scales #sizes",
    "roi scales sizes axes mode=nearest|linear|cubic antialias=0|1 exclude_outside=0|1 cubic_coeff_a=-0.75 "
    "extrapolation_value=0 "
    "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"
    "tf_half_pixel_for_nn|tf_crop_and_resize "
    "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
    "keep_aspect_ratio_policy=stretch|not_larger|not_smaller",
    GSCHED_KINDS_ALL, define_resize },
  { "Upsample", "X #scales", "scales mode=nearest|linear|bilinear", GSCHED_KINDS_ALL, define_upsample },
  { NULL },
};
