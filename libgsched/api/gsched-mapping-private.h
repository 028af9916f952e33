/* A mapping is bytes that the host may use for a while. That of a buffer owns a host lock, which keeps conflicting work
 * away. That of a callback's argument needs none, since the callback's own job does so. One thread uses it at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-mapping.h"
#include "run/memory/gsched-host-lock.h"

/* The bytes are not there until its entry has succeeded and gsched_mapping_enter() has been called. */
GschedMapping *gsched_mapping_new_for_buffer (GschedBuffer *buffer, GschedAccess access, GError **error);
GschedJob *gsched_mapping_get_entry (GschedMapping *self);
gboolean gsched_mapping_enter (GschedMapping *self, GError **error);

/* For the argument of a callback. */
GschedMapping *
gsched_mapping_new_for_region (const GschedArrayType *type, const GschedRegion *region, const GschedJob *job);
