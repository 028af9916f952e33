/* Reads each new pipeline's statistics through VK_KHR_pipeline_executable_properties.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "drivers/spills.h"

#include "support/layer.h"

#define MAX_STATISTICS 64
#define WRAPPED(X) X (CreateDevice) X (GetDeviceProcAddr) X (CreateComputePipelines)

static struct
{
  WRAPPED (LAYER_DECLARE)
} real;

static const char *watched;

static VkResult
CreateDevice (VkPhysicalDevice physical,
              const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *callbacks,
              VkDevice *device)
{
  g_autofree const char **extensions = g_new (const char *, info->enabledExtensionCount + 1);
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR feature = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
    .pNext = (void *) info->pNext,
    .pipelineExecutableInfo = VK_TRUE,
  };
  VkDeviceCreateInfo extended = *info;

  for (guint32 i = 0; i < info->enabledExtensionCount; i++)
    extensions[i] = info->ppEnabledExtensionNames[i];
  extensions[extended.enabledExtensionCount++] = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  extended.ppEnabledExtensionNames = extensions;
  extended.pNext = &feature;
  return real.CreateDevice (physical, &extended, callbacks, device);
}

/* It is wrapped only so that the real one is at hand. */
static PFN_vkVoidFunction
GetDeviceProcAddr (VkDevice device, const char *name)
{
  return real.GetDeviceProcAddr (device, name);
}

/* Each driver has its own names. Scratch memory also holds arrays whose indices are not constant. */
static gboolean
counts_spills (const VkPipelineExecutableStatisticKHR *statistic)
{
  static const char *const names[] = {
    "Spilled VGPRs",    "Scratch size", /* RADV */
    "Spills to memory", "SLM size",     /* NVK */
    "Spills",           "Scratch",      /* Asahi */
    "STP Count",        NULL,           /* Turnip */
  };

  return g_strv_contains (names, statistic->name);
}

static void
report_spills (VkDevice device, VkPipeline pipeline)
{
  PFN_vkGetPipelineExecutableStatisticsKHR get_statistics =
      (PFN_vkGetPipelineExecutableStatisticsKHR) real.GetDeviceProcAddr (device,
                                                                         "vkGetPipelineExecutableStatisticsKHR");
  VkPipelineExecutableInfoKHR info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline };
  VkPipelineExecutableStatisticKHR statistics[MAX_STATISTICS];
  g_autoptr (GString) text = g_string_new (NULL);
  guint32 count = MAX_STATISTICS;
  guint n_known = 0;

  for (guint32 i = 0; i < count; i++)
    statistics[i] = (VkPipelineExecutableStatisticKHR){ .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR };
  g_assert_cmpint (get_statistics (device, &info, &count, statistics), ==, VK_SUCCESS);

  for (guint32 i = 0; i < count; i++)
    if (counts_spills (&statistics[i]))
      {
        n_known++;
        if (statistics[i].value.u64 != 0)
          g_string_append_printf (text, ", %s: %" G_GUINT64_FORMAT, statistics[i].name, statistics[i].value.u64);
      }

  /* A driver that has renamed its statistics must not pass for one that never spills. */
  g_assert_cmpuint (n_known, >, 0);
  if (text->len > 0)
    g_test_message ("Spills in “%s”%s", watched, text->str);
  else
    g_test_message ("No spills in “%s”", watched);
}

static VkResult
CreateComputePipelines (VkDevice device,
                        VkPipelineCache cache,
                        guint32 count,
                        const VkComputePipelineCreateInfo *infos,
                        const VkAllocationCallbacks *callbacks,
                        VkPipeline *pipelines)
{
  VkComputePipelineCreateInfo info = infos[0];
  VkResult result;

  g_assert_cmpuint (count, ==, 1);
  info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  result = real.CreateComputePipelines (device, cache, 1, &info, callbacks, pipelines);
  if (result == VK_SUCCESS)
    report_spills (device, pipelines[0]);
  return result;
}

static PFN_vkVoidFunction
wrap (const char *name, PFN_vkVoidFunction function)
{
  WRAPPED (LAYER_WRAP)
  return function;
}

void
watch_spills (const char *name)
{
  g_test_message ("Trying “%s”", name);
  watched = name;
  shim.wrap = wrap;
}
