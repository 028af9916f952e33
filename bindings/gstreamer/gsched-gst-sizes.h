/* The sizes that one pad may have, given those of the other.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/gst.h>

/* Changes the width and the height of caps from the pad of that @direction into those of the opposite pad. */
void gsched_gst_transform_size (GschedFilter *filter, GstPadDirection direction, GstStructure *structure);
