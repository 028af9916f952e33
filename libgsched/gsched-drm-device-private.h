/* What other classes need of a DRM device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/drm/gsched-drm.h"
#include "gsched-drm-device.h"

GschedDrmDevice *gsched_drm_device_new (GschedDrmNode *node);
