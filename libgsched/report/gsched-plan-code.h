/* The code of a plan's operators, as text. The compilation has a listing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* The tensor IR, and then each kernel under the name of its node. */
char *gsched_plan_code_write_ir (const GschedCompilation *compilation);
/* The GLSL that a GPU would run for a node, wherever that is placed. */
char *gsched_plan_code_write_shader (const GschedCompilation *compilation, guint32 node, GError **error);
