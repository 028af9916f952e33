/* The only header that a program includes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#define GSCHED_INSIDE

#include "gsched-buffer.h"
#include "gsched-bytes.h"
#include "gsched-context.h"
#include "gsched-device.h"
#include "gsched-drm-device.h"
#include "gsched-enum-types.h"
#include "gsched-enums.h"
#include "gsched-event-watcher.h"
#include "gsched-event.h"
#include "gsched-filter.h"
#include "gsched-graph.h"
#include "gsched-invocation.h"
#include "gsched-kernel-options.h"
#include "gsched-kernel.h"
#include "gsched-launch.h"
#include "gsched-machine.h"
#include "gsched-mapping.h"
#include "gsched-memory-pool.h"
#include "gsched-operation.h"
#include "gsched-parameter.h"
#include "gsched-plan-options.h"
#include "gsched-plan.h"
#include "gsched-run-options.h"
#include "gsched-run.h"
#include "gsched-sampler.h"
#include "gsched-scheduler.h"
#include "gsched-statistics.h"
#include "gsched-tensor.h"
#include "gsched-values.h"
#include "gsched-version.h"
#include "gsched-work-options.h"

#undef GSCHED_INSIDE
