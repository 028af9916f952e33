/* How fast a device is: the measurable figures of the machine model. They are guessed from the device's type until
 * run/gsched-calibration.c has measured them, and then kept in the cache on disk.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vulkan.h"
#include "plan/gsched-cost-model.h"

/* In both, a NULL @adapter is the CPU with that option for its workers. The first returns FALSE if it had to guess. */
gboolean gsched_speed_load (GschedSpeed *speed, const GschedAdapter *adapter, guint n_workers);
void gsched_speed_save (const GschedSpeed *speed, const GschedAdapter *adapter, guint n_workers);
