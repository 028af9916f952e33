/* Runs a job again and again in a new context, with a fault at its first Vulkan call, then at its second, and so on.
 *
 * The job checks its own values. After each round the context must still run another job, and leave no Vulkan object
 * behind.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "support/shim.h"
#include "support/words.h"

/* In the place of a fault, shim.fault.cancellable is cancelled at each submission. */
#define CANCELLATION VK_SUCCESS

void sweep (void (*job) (void), VkResult result);
/* With a lack of memory, and with the loss of the device. */
void sweep_both (void (*job) (void));
/* The same for a long job, which finds gpu0 open. Unless the test is thorough, it takes only each @stride-th
 * call from a random start, and the device is lost only where drivers report that: in submissions and waits. */
void sweep_long_job (void (*job) (void), int stride);

/* Requires that @error, unless it is NULL, comes from the fault. */
void assert_from_fault (const GError *error);
/* Takes the error of the last call, which must be the fault's. Returns whether there was none. */
gboolean went_well (void);
/* Keeps the result of the last call, or gives NULL if that met the fault. */
gpointer keep_if_made (gpointer object);
/* No fault comes after this in the round, and gsched knows of any that came. */
void disarm_fault (void);
/* Whether no device has been lost. */
gboolean keeps_devices (void);
