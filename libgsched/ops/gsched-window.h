/* How the window of a convolution or a pooling moves over the axes of [N, C, …] after the first two.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ops/gsched-op-call.h"

#define GSCHED_MAX_WINDOW_RANK 3
/* Far above any real one, and low enough that a shader's sums of them fit 32 bits. */
#define GSCHED_MAX_WINDOW_NUMBER (1 << 24)

/* Tap t of the window at place p is element p × stride + t × dilation − pad. */
typedef struct
{
  gint64 kernel;
  gint64 stride;
  gint64 dilation;
  gint64 pad; /* where named lengths decide these two they are 0, since no length of a result depends on them */
  gint64 pad_end;
  GschedDim input;
  GschedDim output;
} GschedWindowAxis;

typedef struct
{
  guint rank;
  GschedWindowAxis axes[GSCHED_MAX_WINDOW_RANK];
} GschedWindow;

static inline gint64
gsched_window_axis_get_span (const GschedWindowAxis *axis)
{
  return (axis->kernel - 1) * axis->dilation + 1;
}

/* One of a list of @count numbers, none of which is below @least. That is also the default. */
gint64 gsched_window_read_number (GschedOpCall *call, const char *name, guint count, guint index, gint64 least);

/* Reads all but the outputs, and the pads that "auto_pad" leaves open. The kernel is the attribute @kernel_name, or
 * that of @weights, which may be NULL. After a failure the window has no axes. */
GschedWindow
gsched_window_read (GschedOpCall *call, const GschedIrValue *x, const GschedIrValue *weights, const char *kernel_name);

/* These two find the rest, for a convolution and for its transpose. With @rounds_up a last window may be partial, as
 * long as it starts before the padding at the end. */
void gsched_window_slide (GschedOpCall *call, GschedWindow *window, gboolean rounds_up);
void gsched_window_spread (GschedOpCall *call, GschedWindow *window);

/* The view [N, C, places…, taps…] of @x, which has @fill around it. A dilation may be negative here. */
GschedIrValue *gsched_window_view (const GschedWindow *window, GschedIrValue *x, GschedNumber fill);
