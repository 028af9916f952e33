/* How a shader reads a texture.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_SAMPLER (gsched_sampler_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedSampler, gsched_sampler, GSCHED, SAMPLER, GObject)

GSCHED_AVAILABLE_IN_0_2
GschedSampler *gsched_sampler_new (void);
GSCHED_AVAILABLE_IN_0_2
GschedSamplerFilter gsched_sampler_get_filter (GschedSampler *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_sampler_set_filter (GschedSampler *self, GschedSamplerFilter filter);
GSCHED_AVAILABLE_IN_0_2
GschedSamplerAddress gsched_sampler_get_address (GschedSampler *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_sampler_set_address (GschedSampler *self, GschedSamplerAddress address);
GSCHED_AVAILABLE_IN_0_2
GschedSamplerCoordinates gsched_sampler_get_coordinates (GschedSampler *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_sampler_set_coordinates (GschedSampler *self, GschedSamplerCoordinates coordinates);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_sampler_get_srgb (GschedSampler *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_sampler_set_srgb (GschedSampler *self, gboolean srgb);

G_END_DECLS
