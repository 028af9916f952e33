/* The report of a plan, which gsched_plan_to_json() gives. Programs read it, so its keys never change.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* The compilation is finished. The text is to be freed. */
char *gsched_plan_report_write (const GschedCompilation *compilation);
