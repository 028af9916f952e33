/* Operators that cut elements from the ends of axes, or add some there.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

/* Slices */

/* No axis is this long, and sums of two such numbers do not overflow. */
#define FAR ((gint64) 1 << 61)

/* A start or an end of a slice. */
typedef struct
{
  GschedDim index; /* from the front of the axis. It may lie outside */
  gboolean is_from_end;
} Bound;

static Bound
get_bound (GschedOpCall *call, const char *name, guint i, GschedDim length)
{
  GschedAlgebra *algebra = call->ir->algebra;
  GschedDim given = gsched_op_get_dim (call, name, i);
  gboolean is_from_end = given.addend < 0;

  /* One with names counts from the end only if it is evidently not positive. */
  if (given.atoms != NULL)
    {
      is_from_end = gsched_dim_is_at_most (algebra, given, gsched_dim (0));
      if (!gsched_dim_is_at_most (algebra, gsched_dim (0), given) &&
          !gsched_dim_is_at_most (algebra, given, gsched_dim (-1)))
        gsched_algebra_guess (algebra);
    }
  else if (length.atoms != NULL && (given.addend >= G_MAXINT32 || given.addend <= -G_MAXINT32))
    {
      /* Exporters write such a number for "all the way". */
      return (Bound){ .index = is_from_end ? gsched_dim (-1) : length, .is_from_end = is_from_end };
    }
  else
    {
      given.addend = CLAMP (given.addend, -FAR, FAR);
    }

  if (is_from_end)
    given = gsched_dim_add (algebra, length, given);
  return (Bound){ .index = given, .is_from_end = is_from_end };
}

/* A bound is clamped only on the side where that matters, so that a named length stays short. */
static Value
slice_axis (Value x, guint axis, Bound start, Bound end, gint64 step)
{
  GschedAlgebra *algebra = x->ir->algebra;
  GschedDim length = dim (x, axis);
  GschedDim first = start.index;
  GschedDim span;
  GschedDim count;

  if (start.is_from_end)
    first = gsched_dim_maximum (algebra, first, gsched_dim (0));

  if (step > 0)
    {
      GschedDim past = end.is_from_end ? end.index : gsched_dim_minimum (algebra, end.index, length);

      span = gsched_dim_subtract (algebra, past, start.index);
      if (start.is_from_end)
        span = gsched_dim_minimum (algebra, span, past);
    }
  else if (start.is_from_end && !end.is_from_end)
    {
      span = gsched_dim_subtract (algebra, start.index, end.index);
    }
  else
    {
      GschedDim past = end.is_from_end ? gsched_dim_maximum (algebra, end.index, gsched_dim (-1)) : end.index;

      first = gsched_dim_minimum (algebra, first, gsched_dim_affine (algebra, length, 1, -1, 1));
      span = gsched_dim_subtract (algebra, first, past);
    }

  count =
      gsched_dim_maximum (algebra, gsched_dim_affine (algebra, span, 1, ABS (step) - 1, ABS (step)), gsched_dim (0));
  if (gsched_dim_is (count, 0))
    first = gsched_dim (0);
  if (gsched_dim_is (count, 0) || gsched_dim_is (count, 1))
    step = 1;
  return gsched_ir_slice (x, axis, first, count, step);
}

static void
define_slice (GschedOpCall *call)
{
  Value y = arg (call, 0);
  guint count = MAX (gsched_op_count (call, "starts"), 0);
  gboolean has_steps = gsched_op_has_list (call, "steps", count);
  guint axes[GSCHED_MAX_RANK] = { 0 };

  gsched_op_has_list (call, "axes", count);
  if (!gsched_op_has_list (call, "ends", count) || gsched_op_get_axes (call, "axes", y->rank, axes) < count)
    gsched_op_fail (call, "It needs “starts” and “ends”, for at most %u axes", y->rank);

  for (guint i = 0; i < count && !gsched_op_has_failed (call); i++)
    {
      gint64 step = has_steps ? gsched_op_get_int_at (call, "steps", i) : 1;
      Bound start = get_bound (call, "starts", i, dim (y, axes[i]));
      Bound end = get_bound (call, "ends", i, dim (y, axes[i]));

      if (step == 0)
        gsched_op_fail (call, "A step cannot be 0");
      y = slice_axis (y, axes[i], start, end, CLAMP (step, -(gint64) GSCHED_MAX_BYTES, (gint64) GSCHED_MAX_BYTES));
    }
  give (call, y);
}

/* Pads */

/* In the order of the attribute's words. */
typedef enum
{
  PAD_CONSTANT,
  PAD_REFLECT,
  PAD_EDGE,
  PAD_WRAP,
} PadMode;

/* What is added at the two ends of an axis. A negative amount is cut. */
typedef struct
{
  GschedDim before;
  GschedDim after;
} Margins;

static GschedDim
add_margins (GschedAlgebra *algebra, GschedDim length, Margins margins)
{
  return gsched_dim_add (algebra, length, gsched_dim_add (algebra, margins.before, margins.after));
}

static Value
pad_with_number (Value x, const Margins *margins, GschedNumber fill)
{
  GschedView view = gsched_ir_get_plain_view (x);

  for (guint axis = 0; axis < x->rank; axis++)
    {
      view.shape.dims[axis] = add_margins (x->ir->algebra, x->dims[axis], margins[axis]);
      view.starts[axis] = gsched_dim_negate (x->ir->algebra, margins[axis].before);
      if (!gsched_dim_is (margins[axis].before, 0) || !gsched_dim_is (margins[axis].after, 0))
        view.padded_axes |= 1U << axis;
    }
  view.fill = fill;
  return gsched_ir_view (x, &view);
}

/* As in ONNX Runtime, what wraps round is what the negative margins leave. */
static Value
wrap_places (Value places, GschedDim length, Margins margins)
{
  Value before = length_like (places, margins.before);
  Value cut = neg (minimum (before, 0));
  Value period = add (sub (length_like (places, length), cut), minimum (length_like (places, margins.after), 0));
  Value offsets = rem (sub (places, maximum (before, 0)), period);

  if (length.atoms == NULL && margins.before.atoms == NULL && margins.after.atoms == NULL &&
      length.addend + MIN (margins.before.addend, 0) + MIN (margins.after.addend, 0) <= 0 &&
      !gsched_ir_is_empty (places))
    return gsched_ir_fail (places->ir, "Its negative “pads” leave nothing to wrap round");
  return add (where (less (offsets, 0), add (offsets, period), offsets), cut);
}

/* For each place along a padded axis, the index of the element that it repeats. */
static Value
find_sources (GschedIr *ir, PadMode mode, GschedDim length, Margins margins)
{
  GschedDim padded = add_margins (ir->algebra, length, margins);
  gboolean is_long = MAX (length.addend, padded.addend) > G_MAXINT32 / 4 || margins.before.addend > G_MAXINT32 / 4 ||
                     margins.before.addend < -G_MAXINT32 / 4;
  Value places = gsched_ir_iota (ir, is_long ? GSCHED_I64 : GSCHED_I32, padded);
  Value indices;
  Value last;

  if (gsched_dim_is (margins.before, 0) && gsched_dim_is (margins.after, 0))
    return places;
  if (gsched_ir_has_failed (ir))
    return ir->placeholder;
  if (mode == PAD_WRAP)
    return wrap_places (places, length, margins);

  indices = sub (places, length_like (places, margins.before));
  last = length_like (places, gsched_dim_affine (ir->algebra, length, 1, -1, 1));
  if (mode == PAD_EDGE)
    return clamp (indices, 0, last);

  /* A reflection has the period 2 × last. The remainder of a division by 0 is 0, which suits a single element. */
  return sub (last, abs_of (sub (rem (abs_of (indices), mul (last, 2)), last)));
}

static void
define_pad (GschedOpCall *call)
{
  Value x = arg (call, 0);
  PadMode mode = gsched_op_get_int (call, "mode");
  guint axes[GSCHED_MAX_RANK] = { 0 };
  guint count = gsched_op_get_axes (call, "axes", x->rank, axes);
  Margins margins[GSCHED_MAX_RANK];
  Value sources[GSCHED_MAX_RANK] = { NULL };
  gboolean changes_nothing = TRUE;
  Value fill;

  if (!gsched_op_has_list (call, "pads", 2 * count))
    gsched_op_fail (call, "It needs “pads”");
  for (guint axis = 0; axis < GSCHED_MAX_RANK; axis++)
    margins[axis] = (Margins){ .before = gsched_dim (0), .after = gsched_dim (0) };
  for (guint i = 0; i < count; i++)
    margins[axes[i]] = (Margins){
      .before = gsched_op_get_dim (call, "pads", i),
      .after = gsched_op_get_dim (call, "pads", count + i),
    };

  /* A value that is not used need not fit the type. */
  for (guint axis = 0; axis < x->rank; axis++)
    changes_nothing &= gsched_dim_is (margins[axis].before, 0) && gsched_dim_is (margins[axis].after, 0);
  if (changes_nothing)
    {
      give (call, x);
      return;
    }

  fill = gsched_op_get_scalar (call, "value", x->dtype);
  if (mode == PAD_CONSTANT || gsched_ir_is_empty (x))
    {
      give (call, pad_with_number (x, margins, fill->literal.number));
      return;
    }
  for (guint axis = 0; axis < x->rank; axis++)
    sources[axis] = gsched_ir_lay_along (find_sources (call->ir, mode, x->dims[axis], margins[axis]), axis, x->rank);
  give (call, gsched_ir_gather (x, sources));
}

/* ⌊max (a − b, 0) / 2⌋ */
static GschedDim
halve_excess (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dim_affine (algebra, gsched_dim_maximum (algebra, gsched_dim_subtract (algebra, a, b), gsched_dim (0)),
                            1, 0, 2);
}

static void
define_center_crop_pad (GschedOpCall *call)
{
  GschedAlgebra *algebra = call->ir->algebra;
  Value x = arg (call, 0);
  GschedView view = gsched_ir_get_plain_view (x);
  guint axes[GSCHED_MAX_RANK] = { 0 };
  guint count = gsched_op_get_axes (call, "axes", x->rank, axes);

  gsched_op_has_list (call, "shape", count);
  for (guint i = 0; i < count; i++)
    {
      GschedDim length = x->dims[axes[i]];
      GschedDim wanted = gsched_op_get_dim (call, "shape", i);

      view.shape.dims[axes[i]] = wanted;
      view.starts[axes[i]] =
          gsched_dim_subtract (algebra, halve_excess (algebra, length, wanted), halve_excess (algebra, wanted, length));
      view.padded_axes |= 1U << axes[i];
    }
  give (call, gsched_ir_view (x, &view));
}

const GschedOpType gsched_border_ops[] = {
  { "CenterCropPad", "X #shape", "shape axes", GSCHED_KINDS_ALL, define_center_crop_pad },
  { "Pad", "X #pads #value #axes", "pads value=0 axes mode=constant|reflect|edge|wrap", GSCHED_KINDS_ALL, define_pad },
  { "Slice", "X #starts #ends #axes #steps", "starts ends axes steps", GSCHED_KINDS_ALL, define_slice },
  { NULL },
};
