/* The element gschedfilter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/base/gstbasetransform.h>

#define GSCHED_GST_TYPE_FILTER (gsched_gst_filter_get_type ())
G_DECLARE_FINAL_TYPE (GschedGstFilter, gsched_gst_filter, GSCHED_GST, FILTER, GstBaseTransform)
