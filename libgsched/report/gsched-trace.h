/* Writes a profiled run in Chrome's trace format.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* The run has succeeded. The text is to be freed. */
char *gsched_trace_write (const GschedExecution *execution);
