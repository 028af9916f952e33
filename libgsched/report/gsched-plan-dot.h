/* The picture of a plan, which gsched_plan_to_dot() gives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* The compilation is finished. The text is to be freed. */
char *gsched_plan_dot_write (const GschedCompilation *compilation);
