/* Fourier transforms, and the windows and filters that go with them. The last axis of a signal has length 1 if that is
 * real, and 2 if it is complex.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-fourier.h"
#include "ops/gsched-notation.h"

/* An attribute that is one length of at least 1, or @otherwise if it is left out. */
static GschedDim
read_length (GschedOpCall *call, const char *name, const GschedDim *otherwise)
{
  GschedDim length;

  if (gsched_op_has_list (call, name, 1) || otherwise == NULL)
    length = gsched_op_get_dim (call, name, 0);
  else
    length = *otherwise;

  if (length.atoms == NULL && length.addend < 1)
    gsched_op_fail (call, "“%s” must be at least 1, and is %" PRId64, name, length.addend);
  return length;
}

static void
check_parts (GschedOpCall *call, Value x)
{
  if (!gsched_dim_is (dim (x, -1), 1) && gsched_dims_differ (dim (x, -1), gsched_dim (2)))
    gsched_op_fail (call, "The last axis of a signal has length 1 or 2, and %s was given", gsched_ir_describe (x));
}

/* Cuts the signal's axis, or pads it with zeros. */
static Value
fit (Value x, GschedDim length)
{
  GschedView view = gsched_ir_get_plain_view (x);
  guint axis = gsched_ir_check_axis (x->ir, -2, x->rank);

  view.shape.dims[axis] = length;
  view.padded_axes = 1U << axis;
  return gsched_ir_view (x, &view);
}

/* The frequencies of a real signal that are not conjugates of lower ones. */
static GschedDim
count_bins (GschedOpCall *call, GschedDim length)
{
  return gsched_dim_affine (call->ir->algebra, length, 1, 2, 2);
}

static Value
transform_forward (GschedOpCall *call, Value x)
{
  Value y = gsched_fourier_transform (x, GSCHED_FOURIER_FORWARD);

  if (gsched_op_get_int (call, "onesided") != 0)
    return fit (y, count_bins (call, dim (x, -2)));
  return y;
}

static Value
transform_back (Value x)
{
  return divide (gsched_fourier_transform (x, GSCHED_FOURIER_BACKWARD), length_like (x, dim (x, -2)));
}

/* A frequency and its missing conjugate add up to twice its real part. */
static Value
transform_back_to_real (GschedOpCall *call, Value x, GschedDim length)
{
  GschedDim n_bins = count_bins (call, length);
  Value bin = indices_along (call->ir, n_bins, 0, 2);
  Value is_own_conjugate = equal (rem (mul (bin, 2), length_like (bin, length)), 0);
  Value y = mul (fit (x, n_bins), where (is_own_conjugate, like (x, 1), like (x, 2)));

  return slice_at (transform_back (fit (y, length)), -1, 0);
}

static void
define_dft (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  gboolean is_inverse = gsched_op_get_int (call, "inverse") != 0;
  gboolean gives_real = is_inverse && gsched_op_get_int (call, "onesided") != 0;
  GschedDim length = dim (x, axis);
  Value y = gsched_ir_move_axis (widen (x), axis, -2);

  check_parts (call, x);
  if (axis + 1 == x->rank)
    gsched_op_fail (call, "“axis” cannot be the last, which holds the parts of a number");
  if (gives_real)
    length = gsched_dim_affine (call->ir->algebra, length, 2, -2, 1);
  length = read_length (call, "dft_length", &length);

  if (gives_real)
    y = transform_back_to_real (call, y, length);
  else if (is_inverse)
    y = transform_back (fit (y, length));
  else
    y = transform_forward (call, fit (y, length));
  give (call, cast (gsched_ir_move_axis (y, -2, axis), x->dtype));
}

/* [batch, frames, length, parts] of a signal that is [batch, samples, parts]. */
static Value
cut_frames (GschedOpCall *call, Value x, GschedDim length, gint64 step)
{
  GschedDim spare = gsched_dim_subtract (call->ir->algebra, dim (x, 1), length);
  GschedView view = gsched_ir_get_plain_view (x);

  if (spare.atoms == NULL && spare.addend < 0)
    gsched_op_fail (call, "Its signal, which is %s, is shorter than a frame", gsched_ir_describe (x));
  if (gsched_op_has_failed (call))
    return call->ir->placeholder;

  view.shape = *SHAPE (dim (x, 0), gsched_dim_affine (call->ir->algebra, spare, 1, step, step), length, dim (x, 2));
  view.axes[1].step = step;
  view.axes[2].source_axis = 1;
  view.axes[3].source_axis = 2;
  return gsched_ir_view (x, &view);
}

static void
define_stft (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value window = arg (call, 2);
  GschedDim length = window != NULL ? dim (window, 0) : dim (x, 1);
  Value frames;

  /* PyTorch exports a real signal without its last axis. */
  if (x->rank == 2)
    x = insert_axis (x, 2);
  gsched_op_check_rank (x, 3, 3);
  check_parts (call, x);
  read_length (call, "frame_step", NULL);
  length = read_length (call, "frame_length", &length);
  gsched_op_check_arg (call, 2, x->dtype, SHAPE (length));

  frames = widen (cut_frames (call, x, length, gsched_op_get_int (call, "frame_step")));
  if (window != NULL)
    frames = mul (frames, widen (gsched_ir_lay_along (window, 0, 2)));
  give (call, cast (transform_forward (call, frames), x->dtype));
}

typedef enum
{
  BLACKMAN,
  HAMMING,
  HANN
} WindowKind;

/* A sum of cosines. */
static void
define_window (GschedOpCall *call)
{
  static const double coefficients[][3] = {
    [BLACKMAN] = { 0.42, -0.5, 0.08 },
    [HAMMING] = { 25.0 / 46, -21.0 / 46 },
    [HANN] = { 0.5, -0.5 },
  };
  const double *terms = coefficients[call->type->variant];
  const GschedDtype *dtype = gsched_op_get_dtype (call, "output_datatype");
  const GschedDtype *precision = dtype == GSCHED_F64 ? GSCHED_F64 : GSCHED_F32;
  GschedDim size = read_length (call, "size", NULL);
  GschedDim period =
      gsched_dim_subtract (call->ir->algebra, size, gsched_dim (gsched_op_get_int (call, "periodic") == 0));
  Value y = gsched_ir_literal (call->ir, precision, gsched_number_from_double (terms[0]));

  for (guint harmonic = 1; harmonic < G_N_ELEMENTS (coefficients[0]); harmonic++)
    {
      Value roots =
          gsched_roots_of_unity (mul (gsched_ir_iota (call->ir, GSCHED_I64, size), harmonic), period, precision);

      y = add (y, mul (slice_at (roots, 1, 0), terms[harmonic]));
    }
  give (call, cast (gsched_ir_merge_axes (y, 0, 2), dtype));
}

/* The mel scale, but for a constant factor. */
static Value
read_as_mel (GschedOpCall *call, const char *name)
{
  return log1p_of (divide (gsched_op_get_scalar (call, name, GSCHED_F64), 700));
}

/* The frequency bins at which the triangles start, peak and end. They are found in f64, since they are rounded down. */
static Value
find_mel_corners (GschedOpCall *call, GschedDim n_corners, GschedDim dft_length)
{
  Value low = read_as_mel (call, "lower_edge_hertz");
  Value step = divide (sub (read_as_mel (call, "upper_edge_hertz"), low), length_like (low, n_corners));
  Value hertz =
      mul (expm1_of (add (low, mul (cast (gsched_ir_iota (call->ir, GSCHED_I32, n_corners), GSCHED_F64), step))), 700);
  Value rate = length_like (low, read_length (call, "sample_rate", NULL));

  return floor_of (divide (mul (add (length_like (low, dft_length), 1), hertz), rate));
}

static void
define_mel_weight_matrix (GschedOpCall *call)
{
  const GschedDtype *dtype = gsched_op_get_dtype (call, "output_datatype");
  const GschedDtype *precision = dtype == GSCHED_F64 ? GSCHED_F64 : GSCHED_F32;
  GschedDim n_filters = read_length (call, "num_mel_bins", NULL);
  GschedDim dft_length = read_length (call, "dft_length", NULL);
  Value corners = cast (
      find_mel_corners (call, gsched_dim_add (call->ir->algebra, n_filters, gsched_dim (2)), dft_length), precision);
  Value start = slice_first (corners, 0, n_filters);
  Value peak = gsched_ir_slice (corners, 0, gsched_dim (1), n_filters, 1);
  Value end = gsched_ir_slice (corners, 0, gsched_dim (2), n_filters, 1);
  Value bin = cast (indices_along (call->ir, count_bins (call, dft_length), 0, 2), precision);
  Value rising = divide (sub (bin, start), maximum (sub (peak, start), 1));
  Value falling = divide (sub (end, bin), maximum (sub (end, peak), 1));
  Value y = maximum (where (less (bin, peak), rising, falling), 0);

  give (call, cast (where (equal (bin, peak), like (y, 1), y), dtype));
}

#define WINDOW_ATTRIBUTES "size periodic=1 output_datatype=" GSCHED_OP_DTYPES

const GschedOpType gsched_signal_ops[] = {
  { "BlackmanWindow", "#size", WINDOW_ATTRIBUTES, GSCHED_KINDS_ALL, define_window, BLACKMAN },
  { "DFT", "input #dft_length #axis", "dft_length axis=-2 inverse=0 onesided=0", GSCHED_KINDS_FLOATS, define_dft },
  { "HammingWindow", "#size", WINDOW_ATTRIBUTES, GSCHED_KINDS_ALL, define_window, HAMMING },
  { "HannWindow", "#size", WINDOW_ATTRIBUTES, GSCHED_KINDS_ALL, define_window, HANN },
  { "MelWeightMatrix", "#num_mel_bins #dft_length #sample_rate #lower_edge_hertz #upper_edge_hertz",
    "num_mel_bins dft_length sample_rate lower_edge_hertz upper_edge_hertz output_datatype=" GSCHED_OP_DTYPES,
    GSCHED_KINDS_ALL, define_mel_weight_matrix },
  { "STFT", "signal #frame_step window? #frame_length", "frame_step frame_length onesided=1", GSCHED_KINDS_FLOATS,
    define_stft },
  { NULL },
};
