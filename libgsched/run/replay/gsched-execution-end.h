/* The end job of an execution, which cleans up after it. It ends after every batch, even in a run that was withdrawn.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* The caller has a reference and the hold, and makes it wait for the batches. */
GschedJob *gsched_execution_new_end_job (GschedExecution *execution, GschedPriority priority);
