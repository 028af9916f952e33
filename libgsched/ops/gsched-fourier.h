/* The discrete Fourier transform as tensor IR. A complex number is a last axis of length 2.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* The sign of the exponent. */
typedef enum
{
  GSCHED_FOURIER_FORWARD = -1,
  GSCHED_FOURIER_BACKWARD = 1,
} GschedFourierSign;

/* exp (2πi × exponent / order) for integers, as complex numbers of @dtype. */
GschedIrValue *gsched_roots_of_unity (GschedIrValue *exponents, GschedDim order, const GschedDtype *dtype);

/* Transforms the last axis but one, with no scaling. @x is f32 or f64, and is real if its last axis has length 1. */
GschedIrValue *gsched_fourier_transform (GschedIrValue *x, GschedFourierSign sign);
