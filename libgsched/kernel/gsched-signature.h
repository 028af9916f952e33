/* A signature declares the arguments and parameters of a kernel that has no shader to tell them, as in
 * "read x, write y, f32 a, u32 b[3]".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-shader.h"

/* Adds the arguments to @bindings, and lays the parameters out in @params as a C struct. Both are to be cleared, also
 * after a failure. */
gboolean gsched_signature_parse (const char *signature, GschedBindings *bindings, GschedLayout *params, GError **error);
