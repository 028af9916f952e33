/* Which images a program's kernels use, and what those take on each device.
 *
 * A tensor and the binding that it is given for decide an image's type (base/gsched-image.h). The problem lists each
 * type once. Only a driver knows how much memory one takes, so that is measured on a device that is open, and estimated
 * on any other.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "compile/gsched-resolved-tensors.h"

/* These two are for the program's last node, which is the kernel of @node and has its uses. @resolved is by tensor. */

/* Says in each use which image it is. Fails if a tensor does not suit its binding, or is written in two layouts. */
gboolean gsched_compilation_add_images (GschedCompilation *compilation,
                                        const GschedNodeDef *node,
                                        const GschedResolvedTensor *resolved,
                                        GError **error);
/* If the kernel writes images, it appends one invocation for each texel to @size. Fails if they differ in that. */
gboolean gsched_find_image_size (const GschedNodeDef *node,
                                 const GschedVariant *variant,
                                 const GschedResolvedTensor *resolved,
                                 GschedValue *size,
                                 GError **error);

/* Fills the problem's @image_memory and the compilation's @image_refusals and @estimated_devices, for its model. */
void gsched_compilation_measure_images (GschedCompilation *compilation);
/* Whether @device can make the image of @use, and bind it as @binding. The images have been measured. */
gboolean gsched_compilation_check_image (const GschedCompilation *compilation,
                                         const GschedBinding *binding,
                                         const GschedUse *use,
                                         guint device,
                                         GError **error);
