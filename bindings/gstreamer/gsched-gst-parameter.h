/* A filter's parameter as a child of the element. Only a GstObject can have control bindings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/gst.h>

#define GSCHED_GST_TYPE_PARAMETER (gsched_gst_parameter_get_type ())
G_DECLARE_FINAL_TYPE (GschedGstParameter, gsched_gst_parameter, GSCHED_GST, PARAMETER, GstObject)

/* It has the parameter's name, and is not floating. */
GstObject *gsched_gst_parameter_new (GschedParameter *parameter);
