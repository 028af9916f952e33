/* Puts the channels of convolutions last: in the order of their sums, in their weights, and as the minor axes of their
 * inputs and results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-layouts.h"

#include "codegen/gsched-value-facts.h"
#include "ir/gsched-ir-values.h"

/* A GPU reads a tensor of the graph with fewer channels, such as a picture, as it lies. One with more is converted. */
#define MIN_CONVERTED_CHANNELS 8

/* The weights are [group, output, channel, taps…], and the windows [group, channel, taps…, batch, places…]. */
#define GROUP_AXIS 0
#define OUTPUT_AXIS 1
#define WEIGHTS_CHANNEL_AXIS 2
#define WINDOWS_CHANNEL_AXIS 1

typedef GschedIrValue *Value;

typedef struct
{
  const GschedTarget *target;
  const GschedValueFacts *facts;
  gboolean has_arranged;
} Arranger;

static gboolean
is_convolution (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_PRODUCT && value->product.is_convolution;
}

static gboolean
wants_channels_last (const Arranger *self, const GschedIrValue *convolution)
{
  const GschedIrValue *weights = convolution->operands[0];

  /* Weights that are not constant would be converted in each run. */
  if (!self->facts[weights->index].is_constant || self->facts[convolution->index].is_constant)
    return FALSE;
  if (!gsched_target_may_use_gpu (self->target, convolution->origin))
    return TRUE;

  /* A GPU gains only in f16, whose matrices are loaded along the inner axis. */
  return self->target->may_use_half || weights->dtype == GSCHED_F16;
}

static gboolean
only_passes_on (const GschedIrValue *value)
{
  return gsched_ir_only_moves (value) || gsched_ir_is_rounded_at_load (value);
}

/* The read of which the windows are a view, or NULL. */
static const GschedIrValue *
find_read (const GschedIrValue *windows)
{
  while (only_passes_on (windows))
    windows = windows->operands[0];
  return windows->kind == GSCHED_IR_READ ? windows : NULL;
}

/* The same views, of a stored copy of their read. */
static Value
view_a_copy (Value value)
{
  if (value->kind == GSCHED_IR_READ)
    return gsched_ir_add_stored_copy (value);
  return gsched_ir_add_like (value, view_a_copy (value->operands[0]));
}

/* The view that pads the windows, or NULL. */
static const GschedIrValue *
find_padding (const GschedIrValue *windows)
{
  for (; only_passes_on (windows); windows = windows->operands[0])
    if (windows->kind == GSCHED_IR_VIEW && windows->view.padded_axes != 0)
      return windows;
  return NULL;
}

/* The view that has all that @padding reaches of its source, padding included, and each element once. */
static GschedView
find_reach (const GschedIrValue *padding)
{
  GschedView reach = gsched_ir_get_plain_view (padding->operands[0]);

  reach.padded_axes = padding->view.padded_axes;
  reach.fill = padding->view.fill;
  for (guint source_axis = 0; source_axis < reach.shape.rank; source_axis++)
    {
      gint64 first = padding->view.starts[source_axis].addend;
      gint64 length = 1;

      if (!(reach.padded_axes & 1U << source_axis))
        continue;
      for (guint axis = 0; axis < padding->rank; axis++)
        if (padding->view.axes[axis].source_axis == source_axis)
          {
            gint64 distance = padding->view.axes[axis].step * (gsched_ir_get_length (padding, axis) - 1);

            first += MIN (distance, 0);
            length += ABS (distance);
          }
      reach.starts[source_axis] = gsched_dim (first);
      reach.shape.dims[source_axis] = gsched_dim (length);
    }
  return reach;
}

/* Wide padding with long strides could make a copy many times as large as its source. */
static gboolean
is_thin (const GschedIrValue *padding)
{
  GschedView reach = find_reach (padding);

  for (guint axis = 0; axis < reach.shape.rank; axis++)
    if (reach.shape.dims[axis].addend / 2 > gsched_ir_get_length (padding->operands[0], axis))
      return FALSE;
  return TRUE;
}

/* The same views, of a stored copy that has the padding in it. */
static Value
view_a_padded_copy (Value value, const GschedIrValue *padding)
{
  GschedDim starts[GSCHED_MAX_RANK];
  GschedView reach;
  Value windows;

  if (value != padding)
    return gsched_ir_add_like (value, view_a_padded_copy (value->operands[0], padding));

  reach = find_reach (padding);
  for (guint axis = 0; axis < reach.shape.rank; axis++)
    starts[axis] = gsched_dim (padding->view.starts[axis].addend - reach.starts[axis].addend);
  windows = gsched_ir_add_like (padding, gsched_ir_add_stored_copy (gsched_ir_view (padding->operands[0], &reach)));
  windows->view.starts = gsched_ir_keep (value->ir, starts, reach.shape.rank * sizeof *starts);
  windows->view.padded_axes = 0;
  return windows;
}

/* Whether it is like a network's first layer, with few channels and many outputs. The CPU's microkernel wants long
 * runs of consecutive elements, and with channels last and no padding each row of a window is one. */
static gboolean
wants_whole_rows (const Arranger *self, const GschedIrValue *product)
{
  const GschedIrValue *weights = product->operands[0];

  if (gsched_target_may_use_gpu (self->target, product->origin) || gsched_ir_is_empty (product->operands[1]))
    return FALSE;
  return gsched_ir_get_length (weights, GROUP_AXIS) == 1 &&
         gsched_ir_get_length (weights, OUTPUT_AXIS) >= MIN_CONVERTED_CHANNELS &&
         gsched_ir_get_length (weights, WEIGHTS_CHANNEL_AXIS) < MIN_CONVERTED_CHANNELS &&
         gsched_ir_get_volume (weights, WEIGHTS_CHANNEL_AXIS + 1, weights->rank) > 1;
}

/* The windows, or the same of a copy, which can have channels last. Returns NULL if they are best read as they lie. */
static Value
prepare_windows (const Arranger *self, const GschedIrValue *product)
{
  Value windows = product->operands[1];
  const GschedIrValue *padding = find_padding (windows);
  gint64 n_channels = gsched_ir_get_volume (windows, GROUP_AXIS, WINDOWS_CHANNEL_AXIS + 1);
  gboolean wants_rows = wants_whole_rows (self, product);

  if (wants_rows && padding != NULL && is_thin (padding))
    return view_a_padded_copy (windows, padding);
  if (find_read (windows) == NULL)
    return windows;
  if (n_channels >= MIN_CONVERTED_CHANNELS || (wants_rows && n_channels > 1))
    return view_a_copy (windows);
  return NULL;
}

static gboolean
is_depthwise (const GschedIrValue *weights)
{
  return gsched_ir_get_length (weights, GROUP_AXIS) > 1 && gsched_ir_get_length (weights, WEIGHTS_CHANNEL_AXIS) == 1;
}

/* [group, output, taps…, channel]. A depthwise convolution's channels are its groups, so those go last in memory. The
 * CPU packs weights into panels of its own, from any strides. */
static Value
pack_weights (const Arranger *self, Value weights)
{
  gboolean has_taps = gsched_ir_get_volume (weights, WEIGHTS_CHANNEL_AXIS + 1, weights->rank) > 1;
  gboolean has_channels = gsched_ir_get_length (weights, WEIGHTS_CHANNEL_AXIS) > 1;
  Value packed = gsched_ir_move_axis (weights, WEIGHTS_CHANNEL_AXIS, -1);

  if (!gsched_target_may_use_gpu (self->target, packed->ir->origin))
    return packed;
  if (!has_taps || (!has_channels && !is_depthwise (weights)))
    return packed;

  packed = gsched_ir_add_stored_copy (packed);
  if (is_depthwise (weights))
    packed->storage.minor_axes = 1U << GROUP_AXIS | 1U << OUTPUT_AXIS;
  return packed;
}

static void
arrange (Value product, gpointer data)
{
  Arranger *self = data;
  guint last_inner;
  Value windows;

  if (!is_convolution (product) || !wants_channels_last (self, product))
    return;

  self->has_arranged = TRUE;
  product->storage.minor_axes = 1U << GROUP_AXIS | 1U << OUTPUT_AXIS;

  windows = prepare_windows (self, product);
  if (windows == NULL)
    return;

  last_inner = product->product.n_inner;
  product->operands[0] = pack_weights (self, product->operands[0]);
  product->operands[1] = gsched_ir_move_axis (windows, WINDOWS_CHANNEL_AXIS, last_inner);
  product->operands[1]->storage.minor_axes = 1U << GROUP_AXIS | 1U << last_inner;
}

static gboolean
has_convolutions (const GschedIr *ir)
{
  GSCHED_EACH (value, &ir->values)
    if (is_convolution (*value))
      return TRUE;
  return FALSE;
}

gboolean
gsched_arrange_convolutions (GschedIr *ir, const GschedTarget *target)
{
  g_autofree GschedValueFacts *facts = NULL;
  Arranger self = { .target = target };

  if (!target->fuses || !has_convolutions (ir))
    return FALSE;

  facts = gsched_value_facts_new (ir);
  self.facts = facts;
  gsched_ir_rewrite (ir, arrange, &self);
  return self.has_arranged;
}
