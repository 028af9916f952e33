/* The contents of a sampler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-sampler.h"
#include "kernel/gsched-binding.h"

/* The defaults for NULL. */
GschedSamplerState gsched_sampler_get_state (GschedSampler *self);
