/* Gives drivers the cooperative matrices of generated shaders in the dialect of SPV_KHR_cooperative_matrix.
 *
 * Debian 12's glslang and validator know only SPV_NV_cooperative_matrix. So a generated shader is written, validated
 * and reflected in that dialect, with any version of those tools, and translated as its pipeline is made. Users'
 * shaders are not.
 *
 * A KHR type also says whether it is for the left operand, the right one or the sums. A shader tells that by its
 * only specialization constant, the product's depth: that is the columns of the left, and the rows of the right.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* @code is valid, and the layouts of its loads and stores are constants. The result is only for a driver. */
GBytes *gsched_spirv_translate_matrices (GBytes *code);
