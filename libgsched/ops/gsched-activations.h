/* The activation functions that an attribute can name, as those of the recurrent layers and of FusedConv do.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* As the choices of an attribute, whose stored value is then a GschedActivation. */
#define GSCHED_OP_ACTIVATIONS                                                                                          \
  "Relu|Tanh|Sigmoid|Affine|LeakyRelu|ThresholdedRelu|ScaledTanh|HardSigmoid|Elu|Softsign|Softplus|HardSwish|Clip"

typedef enum
{
  GSCHED_ACTIVATION_RELU,
  GSCHED_ACTIVATION_TANH,
  GSCHED_ACTIVATION_SIGMOID,
  GSCHED_ACTIVATION_AFFINE,
  GSCHED_ACTIVATION_LEAKY_RELU,
  GSCHED_ACTIVATION_THRESHOLDED_RELU,
  GSCHED_ACTIVATION_SCALED_TANH,
  GSCHED_ACTIVATION_HARD_SIGMOID,
  GSCHED_ACTIVATION_ELU,
  GSCHED_ACTIVATION_SOFTSIGN,
  GSCHED_ACTIVATION_SOFTPLUS,
  GSCHED_ACTIVATION_HARD_SWISH,
  GSCHED_ACTIVATION_CLIP, /* from alpha to beta */
  GSCHED_N_ACTIVATIONS
} GschedActivation;

/* 0 if it takes none, 1 if it takes alpha, and 2 if it also takes beta. */
guint gsched_activation_count_parameters (GschedActivation activation);

/* Computes in the dtype of @x, which @alpha and @beta have too. One that is NULL has ONNX's default. */
GschedIrValue *
gsched_activate (GschedActivation activation, GschedIrValue *x, GschedIrValue *alpha, GschedIrValue *beta);
