/* Describes a plan as JSON.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

char *gsched_plan_report_write (const GschedCompilation *compilation);
