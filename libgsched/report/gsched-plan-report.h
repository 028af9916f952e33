/* Describes a plan for programs, and draws it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

char *gsched_plan_report_write (const GschedCompilation *compilation);
char *gsched_plan_dot_write (const GschedCompilation *compilation);
