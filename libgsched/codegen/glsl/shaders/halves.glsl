/* Converts f16 by the GPU's own instructions, in the place of the functions of narrow.glsl.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

/* RoundingModeRTE, for 16 bits. */
spirv_execution_mode (capabilities = [4467], 4462, 16);

#define f16_to_bits(a) packFloat2x16 (f16vec2 (a, 0))
#define f16_pair_to_bits(a, b) packFloat2x16 (f16vec2 (a, b))
#define f16_from_bits(bits) float (unpackFloat2x16 (bits).x)
#define f16_narrow(a) float (float16_t (a))
