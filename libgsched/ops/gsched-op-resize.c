/* Resizing, one axis at a time. Every mode is a table of indices and weights, so the kernels know none of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "ops/gsched-op.h"

enum
{
  NEAREST,
  LINEAR,
  CUBIC
};
enum
{
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  TF_HALF_PIXEL_FOR_NN,
  TF_CROP_AND_RESIZE
};
enum
{
  ROUND_PREFER_FLOOR,
  ROUND_PREFER_CEIL,
  FLOOR,
  CEIL
};
enum
{
  STRETCH,
  NOT_LARGER,
  NOT_SMALLER
};

typedef struct
{
  gint64 mode;
  gint64 transformation;
  gint64 rounding;
  gboolean antialiases;
  gboolean excludes_outside;
  double cubic;
  double extrapolation;
} Method;

typedef struct
{
  gint64 from;
  gint64 to;
  double scale;
  double region[2];
} Line;

/* Where a place of the result lies in the input. */
static double
find_source (const Method *method, const Line *line, gint64 place)
{
  double x = (double) place, from = (double) line->from, to = (double) line->to,
         centred = (x + 0.5) / line->scale - 0.5;

  if (method->mode == NEAREST)
    centred = (float) (centred + 0.5) - 0.5;
  switch (method->transformation)
    {
    case HALF_PIXEL_SYMMETRIC:
      return centred + from / 2 * (1 - to / (line->scale * from));
    case PYTORCH_HALF_PIXEL:
      return to > 1 ? centred : 0;
    case ALIGN_CORNERS:
      return to > 1 ? x * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
      return x / line->scale;
    case TF_HALF_PIXEL_FOR_NN:
      return centred + 0.5;
    case TF_CROP_AND_RESIZE:
      return (from - 1) * (line->region[0] + (line->region[1] - line->region[0]) * (to > 1 ? x / (to - 1) : 0.5));
    default:
      return centred;
    }
}

/* In single precision, as the scales are, so that a place that is meant to be whole is. */
static double
round_source (gint64 rounding, double source)
{
  float x = (float) source;

  source = fabs (source) < 0x1p20 ? x : source;
  switch (rounding)
    {
    case ROUND_PREFER_CEIL:
      return floor (source + 0.5);
    case FLOOR:
      return floor (source);
    case CEIL:
      return ceil (source);
    default:
      return ceil (source - 0.5);
    }
}

/* A triangle, or Keys's cubic. */
static double
weigh (const Method *method, double distance)
{
  double x = fabs (distance), a = method->cubic;

  if (method->mode == LINEAR)
    return MAX (1 - x, 0);
  if (x <= 1)
    return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static void
fill_taps (const Method *method,
           const Line *line,
           double source,
           double sharpness,
           gint64 taps,
           gint32 *indices,
           float *weights)
{
  gint64 first = (gint64) floor (source) - taps / 2 + 1;
  double total = 0;

  for (gint64 tap = 0; tap < taps; tap++)
    {
      indices[tap] = CLAMP (first + tap, 0, line->from - 1);
      if (!method->excludes_outside || indices[tap] == first + tap)
        weights[tap] = (float) weigh (method, ((double) (first + tap) - source) * sharpness);
      total += weights[tap];
    }
  for (gint64 tap = 0; total != 0 && tap < taps; tap++)
    weights[tap] = (float) (weights[tap] / total);
}

static void
resize_axis (GschedOpCall *call, const Method *method, GschedOpArray *x, guint axis, const Line *line)
{
  double sharpness = method->antialiases ? MIN (line->scale, 1) : 1;
  gint64 taps = method->mode == NEAREST ? 1 : 2 * (gint64) ceil ((double) method->mode / MAX (sharpness, 0x1p-30));
  GschedSampling sampling;

  if (!gsched_sampling_init (call, &sampling, line->from, line->to, taps, method->mode != NEAREST))
    return;
  for (gint64 place = 0; place < line->to; place++)
    {
      double source = find_source (method, line, place), last = (double) line->from - 1;

      if (line->from == 0 || !isfinite (source) ||
          (method->transformation == TF_CROP_AND_RESIZE && (source < 0 || source > last)))
        sampling.indices[place * taps] = line->from;
      else if (method->mode == NEAREST)
        sampling.indices[place] = (gint32) CLAMP (round_source (method->rounding, source), 0, last);
      else
        fill_taps (method, line, source, sharpness, taps, sampling.indices + place * taps,
                   sampling.weights + place * taps);
    }
  gsched_op_add_sampling (call, x, axis, line->to, &sampling, method->extrapolation);
}

/* The one scale of all the axes that keeps their proportions, or 0 if each has its own. */
static double
find_common_scale (GschedOpCall *call, const guint *axes, guint count)
{
  gint64 policy = call->type->variant == 0 ? gsched_op_get_int (call, "keep_aspect_ratio_policy") : STRETCH;
  double common = 0;

  for (guint i = 0; policy != STRETCH && i < count; i++)
    {
      GschedDim length = call->args->dims[axes[i]];
      double scale = gsched_op_get_float_at (call, "sizes", i) / (double) MAX (length.addend, 1);

      if (length.atoms != NULL)
        gsched_op_fail (call, "It cannot keep the proportions of named lengths");
      common = i == 0 ? scale : policy == NOT_LARGER ? MIN (common, scale) : MAX (common, scale);
    }
  return common;
}

static gboolean
resize (GschedOpCall *call, Method method)
{
  GschedOpArray x = *call->args, y = x, *result;
  guint axes[GSCHED_MAX_RANK], count = gsched_op_get_axes (call, "axes", x.rank, axes);
  gboolean has_sizes = gsched_op_count (call, "sizes") > 0, crops = method.transformation == TF_CROP_AND_RESIZE;
  double common = has_sizes ? find_common_scale (call, axes, count) : 0;

  if (has_sizes == (gsched_op_count (call, "scales") > 0) ||
      !gsched_op_has_list (call, has_sizes ? "sizes" : "scales", count))
    return gsched_op_fail (call, "It needs either “scales” or “sizes”");
  if (method.mode != NEAREST && !gsched_dtype_is_float (x.dtype))
    return gsched_op_fail (call, "It interpolates only f32, and %s was given", x.dtype->name);
  for (guint i = 0; i < count; i++)
    {
      if (common > 0)
        y.dims[axes[i]] = gsched_dim ((gint64) MIN (round (common * (double) x.dims[axes[i]].addend), 0x1p62));
      else
        y.dims[axes[i]] = has_sizes ? gsched_op_get_dim (call, "sizes", i)
                                    : gsched_dim_scale (call->algebra, x.dims[axes[i]],
                                                        (float) gsched_op_get_float_at (call, "scales", i));
    }
  result = gsched_op_add_result (call, &y);

  /* From the last axis, whose elements are the dearest to gather, while there are still few of them. */
  for (guint i = count; gsched_op_is_lowering (call) && i-- > 0;)
    {
      Line line = { x.shape[axes[i]], result->shape[axes[i]], common, { 0, 1 } };

      if (common == 0)
        line.scale = has_sizes ? (double) line.to / (double) MAX (line.from, 1)
                               : (float) gsched_op_get_float_at (call, "scales", i);
      for (guint end = 0; crops && end < 2; end++)
        line.region[end] = (float) gsched_op_get_float_at (call, "roi", end * count + i);
      if (call->type->variant != 0)
        method.rounding = line.scale < 1 ? CEIL : FLOOR;
      if (line.scale != 1 || line.region[0] != 0 || line.region[1] != 1 ||
          (method.transformation == TF_HALF_PIXEL_FOR_NN && method.rounding % 2 == 1))
        resize_axis (call, &method, &x, axes[i], &line);
    }
  result->store = x.store;
  return TRUE;
}

static gboolean
define_resize (GschedOpCall *call)
{
  return resize (
      call, (Method){ gsched_op_get_int (call, "mode"), gsched_op_get_int (call, "coordinate_transformation_mode"),
                      gsched_op_get_int (call, "nearest_mode"), gsched_op_get_int (call, "antialias") != 0,
                      gsched_op_get_int (call, "exclude_outside") != 0, gsched_op_get_float (call, "cubic_coeff_a"),
                      gsched_op_get_float (call, "extrapolation_value") });
}

static gboolean
define_upsample (GschedOpCall *call)
{
  return resize (call, (Method){ MIN (gsched_op_get_int (call, "mode"), LINEAR), ASYMMETRIC });
}

const GschedOpType gsched_resize_ops[] = {
  { "Resize", "X #roi #scales #sizes",
    "roi scales sizes axes mode=nearest|linear|cubic antialias=0|1 exclude_outside=0|1 cubic_coeff_a=-0.75 "
    "extrapolation_value=0 "
    "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_"
    "half_pixel_for_nn|tf_crop_and_resize "
    "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
    "keep_aspect_ratio_policy=stretch|not_larger|not_smaller",
    define_resize, GSCHED_OP_NUMBERS },
  { "Upsample", "X #scales", "scales mode=nearest|linear|bilinear", define_upsample, GSCHED_OP_NUMBERS, 1 },
  { NULL },
};
