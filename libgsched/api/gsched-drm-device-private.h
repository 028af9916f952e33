/* What other classes need of a DRM device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-drm-device.h"
#include "device/drm/gsched-drm.h"

GschedDrmDevice *gsched_drm_device_new (GschedDrmNode *node);
