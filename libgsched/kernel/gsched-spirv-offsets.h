/* Makes the offsets in a shader's blocks follow its specialization constants.
 *
 *   buffer X { float a[N]; float b[N]; };
 *
 * has the offset of b as a plain number in SPIR-V, worked out for the default of N. With a larger N the two would
 * overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-shader.h"

/* Returns a copy of the shader's code in which the blocks that it uses are laid out for @constants, or fails if that
 * cannot be done for certain. It adds to @features what a device needs for the new offsets.
 *
 * Where the module's own offsets leave room they stay, since a host that knows Vulkan lays its data out by those. Then
 * @has_gaps tells whether the members would have moved closer. */
GBytes *gsched_spirv_move_members (
    const GschedShader *shader, const guint8 *constants, guint64 *features, gboolean *has_gaps, GError **error);
