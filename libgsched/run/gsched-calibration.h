/* Measures a device's speed, which the cost model needs when several devices could run a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"

/* For an open device. Unless @again, it does nothing for one that has been measured, by this or an earlier process. */
gboolean gsched_engine_calibrate (GschedEngine *engine, GschedDeviceState *device, gboolean again, GError **error);
