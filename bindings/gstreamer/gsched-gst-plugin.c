/* The entry by which GStreamer finds the element.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter.h"

#define PACKAGE "gsched"

static gboolean
init_plugin (GstPlugin *plugin)
{
  return gst_element_register (plugin, "gschedfilter", GST_RANK_NONE, GSCHED_GST_TYPE_FILTER);
}

GST_PLUGIN_EXPORT const GstPluginDesc *gst_plugin_gsched_get_desc (void);

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR,
                   GST_VERSION_MINOR,
                   gsched,
                   "Shaders, graphs and models on any Vulkan GPU",
                   init_plugin,
                   GSCHED_VERSION_STRING,
                   "LGPL",
                   PACKAGE,
                   "Unknown package origin")
