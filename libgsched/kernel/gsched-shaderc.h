/* Runs shaderc, the GLSL compiler. The process has one, which any number of threads may use at once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-glsl-includes.h"

/* @text is that of @glsl after gsched_glsl_clean_text(). Files that @includes already lists are not read again, and the
 * others are appended, so that two calls with one list see the same text. */
GBytes *gsched_shaderc_compile (const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error);
/* Returns the text with its includes in place and its macros expanded. It does not end with a NUL. */
GBytes *gsched_shaderc_preprocess (const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error);
