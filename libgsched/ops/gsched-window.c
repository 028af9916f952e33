/* Reads a window from an operator's attributes, and finds its places and its padding.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-window.h"

#include "ir/gsched-ir-values.h"

/* In the order of the attribute's words. */
typedef enum
{
  NOTSET,
  SAME_UPPER,
  SAME_LOWER,
  VALID,
} AutoPad;

static AutoPad
get_auto_pad (GschedOpCall *call)
{
  if (!gsched_op_has (call, "auto_pad"))
    return NOTSET;
  return gsched_op_get_int (call, "auto_pad");
}

gint64
gsched_window_read_number (GschedOpCall *call, const char *name, guint count, guint index, gint64 least)
{
  gint64 number = least;

  if (gsched_op_has_list (call, name, count))
    number = gsched_op_get_int_at (call, name, index);
  if (number >= least && number <= GSCHED_MAX_WINDOW_NUMBER)
    return number;

  gsched_op_fail (call, "“%s” takes numbers from %" PRId64 " to %d", name, least, GSCHED_MAX_WINDOW_NUMBER);
  return least;
}

static void
check_kernel (GschedOpCall *call, const GschedWindow *window, const GschedIrValue *weights)
{
  for (guint i = 0; i < window->rank; i++)
    {
      const GschedWindowAxis *axis = &window->axes[i];

      if (weights != NULL && !gsched_dim_is (weights->dims[2 + i], axis->kernel))
        gsched_op_fail (call, "The weights %s need a kernel of fixed lengths, which “kernel_shape” must repeat",
                        gsched_ir_describe (weights));
      if (axis->kernel * axis->dilation > GSCHED_MAX_WINDOW_NUMBER)
        gsched_op_fail (call, "A window spans more than %d elements", GSCHED_MAX_WINDOW_NUMBER);
    }
}

GschedWindow
gsched_window_read (GschedOpCall *call, const GschedIrValue *x, const GschedIrValue *weights, const char *kernel_name)
{
  gboolean has_kernel = gsched_op_has (call, kernel_name);
  GschedWindow window = { .rank = x->rank - 2 };

  if (x->rank < 3 || window.rank > GSCHED_MAX_WINDOW_RANK || (weights != NULL && weights->rank != x->rank))
    gsched_op_fail (call, "It takes [N, C] and one to three more axes, in the weights too, and %s was given",
                    gsched_ir_describe (x));
  if (weights == NULL && !has_kernel)
    gsched_op_fail (call, "It needs “%s”", kernel_name);
  if (gsched_op_has_failed (call))
    return (GschedWindow){ .rank = 0 };

  for (guint i = 0; i < window.rank; i++)
    {
      GschedWindowAxis *axis = &window.axes[i];

      axis->input = x->dims[2 + i];
      axis->kernel = gsched_window_read_number (call, kernel_name, window.rank, i, 1);
      axis->stride = gsched_window_read_number (call, "strides", window.rank, i, 1);
      axis->dilation = gsched_window_read_number (call, "dilations", window.rank, i, 1);
      if (weights != NULL && !has_kernel)
        axis->kernel = CLAMP (weights->dims[2 + i].addend, 1, GSCHED_MAX_WINDOW_NUMBER);
      if (get_auto_pad (call) != NOTSET)
        continue;
      axis->pad = gsched_window_read_number (call, "pads", 2 * window.rank, i, 0);
      axis->pad_end = gsched_window_read_number (call, "pads", 2 * window.rank, window.rank + i, 0);
    }

  check_kernel (call, &window, weights);
  if (gsched_op_has_failed (call))
    window.rank = 0;
  return window;
}

/* Pads @length on both sides, so that it is as long as @padded. */
static void
share_padding (GschedAlgebra *algebra, GschedWindowAxis *axis, GschedDim length, GschedDim padded, AutoPad auto_pad)
{
  gint64 total = 0;

  if (length.atoms == NULL && padded.atoms == NULL)
    total = gsched_dim_subtract (algebra, padded, length).addend;
  total = MAX (total, 0);
  axis->pad = auto_pad == SAME_UPPER ? total / 2 : total - total / 2;
  axis->pad_end = total - axis->pad;
}

/* The elements from the first tap to the last, of windows at that many @places, and @more. */
static GschedDim
count_covered (GschedAlgebra *algebra, const GschedWindowAxis *axis, GschedDim places, gint64 more)
{
  return gsched_dim_affine (algebra, places, axis->stride, gsched_window_axis_get_span (axis) - axis->stride + more, 1);
}

void
gsched_window_slide (GschedOpCall *call, GschedWindow *window, gboolean rounds_up)
{
  GschedAlgebra *algebra = call->ir->algebra;
  AutoPad auto_pad = get_auto_pad (call);

  for (GschedWindowAxis *axis = window->axes; axis < window->axes + window->rank; axis++)
    {
      gint64 beyond = axis->pad_end - gsched_window_axis_get_span (axis) + axis->stride;

      if (auto_pad == SAME_UPPER || auto_pad == SAME_LOWER)
        {
          axis->output = gsched_dim_affine (algebra, axis->input, 1, axis->stride - 1, axis->stride);
          share_padding (algebra, axis, axis->input, count_covered (algebra, axis, axis->output, 0), auto_pad);
          continue;
        }
      if (rounds_up && auto_pad == NOTSET)
        beyond = MIN (beyond, 0) + axis->stride - 1;
      axis->output = gsched_dim_affine (algebra, axis->input, 1, axis->pad + beyond, axis->stride);
    }
}

void
gsched_window_spread (GschedOpCall *call, GschedWindow *window)
{
  GschedAlgebra *algebra = call->ir->algebra;
  AutoPad auto_pad = get_auto_pad (call);
  gboolean has_shape = gsched_op_has (call, "output_shape");
  guint first = 0;

  /* The shape may have N and C too. */
  if (gsched_op_count (call, "output_shape") == (int) window->rank + 2)
    first = 2;
  gsched_op_has_list (call, "output_shape", first + window->rank);

  for (guint i = 0; i < window->rank; i++)
    {
      GschedWindowAxis *axis = &window->axes[i];
      gint64 more = gsched_window_read_number (call, "output_padding", window->rank, i, 0);
      GschedDim full = count_covered (algebra, axis, axis->input, more);

      if (!has_shape && (auto_pad == NOTSET || auto_pad == VALID))
        {
          axis->output = gsched_dim_affine (algebra, full, 1, -axis->pad - axis->pad_end, 1);
          continue;
        }
      axis->output = gsched_dim_affine (algebra, axis->input, axis->stride, 0, 1);
      if (has_shape)
        axis->output = gsched_op_get_dim (call, "output_shape", first + i);
      share_padding (algebra, axis, axis->output, full, auto_pad);
    }
}

GschedIrValue *
gsched_window_view (const GschedWindow *window, GschedIrValue *x, GschedNumber fill)
{
  GschedView view = gsched_ir_get_plain_view (x);

  view.shape.rank = 2 + 2 * window->rank;
  view.fill = fill;
  for (guint i = 0; i < window->rank; i++)
    {
      const GschedWindowAxis *axis = &window->axes[i];
      guint place = 2 + i;
      guint tap = place + window->rank;

      view.shape.dims[place] = axis->output;
      view.shape.dims[tap] = gsched_dim (axis->kernel);
      view.axes[place] = (GschedViewAxis){ .source_axis = place, .step = axis->stride };
      view.axes[tap] = (GschedViewAxis){ .source_axis = place, .step = axis->dilation };
      view.starts[place] = gsched_dim (-axis->pad);
      view.padded_axes |= 1U << place;
    }
  return gsched_ir_view (x, &view);
}
