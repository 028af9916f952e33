/* Estimates how large the elements of each value of a tensor IR are, to tell which would not survive f16.
 *
 * It is no bound. The graph's inputs and a network's activations are taken to be of the order of 1, and the estimate
 * says what the graph itself does to that: a mask of -3.4e38, a count, a square, or a factor of 1e-9.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-value-facts.h"
#include "graph/gsched-constant-cache.h"

/* By value: about the largest finite element, or INFINITY if that may be anything. It reads each large constant only
 * once, and keeps what it found in @cache, which may be NULL. */
double *gsched_estimate_magnitudes (const GschedIr *ir, const GschedValueFacts *facts, GschedConstantCache *cache);

/* Whether an array of that magnitude keeps the 11 bits of f16, and has room for elements above the estimate. */
gboolean gsched_magnitude_suits_half (double magnitude);
