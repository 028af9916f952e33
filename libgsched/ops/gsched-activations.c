/* The formulas of the activation functions that an attribute can name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-activations.h"

#include "ops/gsched-notation.h"

#include <math.h>

static const struct
{
  guint count;
  double alpha;
  double beta;
} parameters[GSCHED_N_ACTIVATIONS] = {
  [GSCHED_ACTIVATION_AFFINE] = { .count = 2, .alpha = 1, .beta = 0 },
  [GSCHED_ACTIVATION_LEAKY_RELU] = { .count = 1, .alpha = 0.01 },
  [GSCHED_ACTIVATION_THRESHOLDED_RELU] = { .count = 1, .alpha = 1 },
  [GSCHED_ACTIVATION_SCALED_TANH] = { .count = 2, .alpha = 1, .beta = 1 },
  [GSCHED_ACTIVATION_HARD_SIGMOID] = { .count = 2, .alpha = 0.2, .beta = 0.5 },
  [GSCHED_ACTIVATION_ELU] = { .count = 1, .alpha = 1 },
  [GSCHED_ACTIVATION_CLIP] = { .count = 2, .alpha = -INFINITY, .beta = INFINITY },
};

guint
gsched_activation_count_parameters (GschedActivation activation)
{
  gsched_assert (activation < GSCHED_N_ACTIVATIONS);

  return parameters[activation].count;
}

GschedIrValue *
gsched_activate (GschedActivation activation, Value x, Value alpha, Value beta)
{
  if (alpha == NULL && gsched_activation_count_parameters (activation) >= 1)
    alpha = like (x, parameters[activation].alpha);
  if (beta == NULL && gsched_activation_count_parameters (activation) >= 2)
    beta = like (x, parameters[activation].beta);

  switch (activation)
    {
    case GSCHED_ACTIVATION_RELU:
      return maximum (x, 0);
    case GSCHED_ACTIVATION_TANH:
      return tanh_of (x);
    case GSCHED_ACTIVATION_SIGMOID:
      return sigmoid (x);
    case GSCHED_ACTIVATION_AFFINE:
      return add (mul (x, alpha), beta);
    case GSCHED_ACTIVATION_LEAKY_RELU:
      return where (less (x, 0), mul (x, alpha), x);
    case GSCHED_ACTIVATION_THRESHOLDED_RELU:
      return where (greater (x, alpha), x, like (x, 0));
    case GSCHED_ACTIVATION_SCALED_TANH:
      return mul (tanh_of (mul (x, beta)), alpha);
    case GSCHED_ACTIVATION_HARD_SIGMOID:
      return clamp (add (mul (x, alpha), beta), 0, 1);
    case GSCHED_ACTIVATION_ELU:
      return where (less (x, 0), mul (expm1_of (x), alpha), x);
    case GSCHED_ACTIVATION_SOFTSIGN:
      return divide (x, add (abs_of (x), 1));
    case GSCHED_ACTIVATION_SOFTPLUS:
      /* log (1 + eˣ), in a form that cannot overflow. */
      return add (maximum (x, 0), log1p_of (exp_of (neg (abs_of (x)))));
    case GSCHED_ACTIVATION_HARD_SWISH:
      return mul (x, clamp (add (mul (x, 1.0 / 6), 0.5), 0, 1));
    case GSCHED_ACTIVATION_CLIP:
    default:
      return clamp (x, alpha, beta);
    }
}
