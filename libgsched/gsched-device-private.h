/* What other classes need of a device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-device.h"
#include "run/gsched-engine.h"

GschedDevice *gsched_device_new (GschedContext *context, GschedUnit *unit);
/* Opens the device, which must be one of @engine's. */
GschedUnit *gsched_device_open_unit (GschedDevice *self, GschedEngine *engine, GError **error);
