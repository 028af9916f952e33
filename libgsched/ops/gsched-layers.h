/* Convolution, the product of matrices and softmax as functions on values, for the operators that are built on them.
 *
 * All give their results in the type that gsched_dtype_widen() says, so that the caller rounds once, at its end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ops/gsched-op-call.h"

#define GSCHED_OP_WINDOW "kernel_shape strides dilations pads auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID"

/* As Conv, with zeros for padding. The operator has the attributes GSCHED_OP_WINDOW and "group=1". @bias, which may be
 * NULL, has the type of @x or that of the sums. */
GschedIrValue *gsched_op_convolve (GschedOpCall *call, GschedIrValue *x, GschedIrValue *weights, GschedIrValue *bias);

/* As MatMul. */
GschedIrValue *gsched_op_multiply_matrices (GschedIrValue *a, GschedIrValue *b);

GschedIrValue *gsched_op_softmax (GschedIrValue *x, guint axis);
GschedIrValue *gsched_op_log_softmax (GschedIrValue *x, guint axis);

/* Where along @axis the element is that MIN or MAX finds, as an i32. The axis stays, with length 1. A NaN counts as
 * both the lowest and the highest. */
GschedIrValue *gsched_locate_extreme (GschedOpcode opcode, GschedIrValue *x, guint axis, gboolean takes_last);
