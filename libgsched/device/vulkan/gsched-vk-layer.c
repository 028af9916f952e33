/* Sets the validation layer up for the debug flags.
 *
 * From version 1.4 on it takes its settings through VK_EXT_layer_settings, and ignores them if it also meets the older
 * kind. Before, it takes VK_EXT_validation_features and the environment.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-layer.h"

/* From this version on, one setting turns each check on, and printf and bounds work together. */
#define FIRST_LAYER_WITH_SETTINGS VK_MAKE_API_VERSION (0, 1, 4, 0)
/* For what one dispatch prints: some 20,000 short lines. The layer allocates it for each recorded dispatch. */
#define PRINTF_BYTES (1024 * 1024)
/* No driver may ask more of a descriptor's offset, and none is known to ask more of a VkBuffer's. */
#define BUFFER_ALIGNMENT 256

/* VK_EXT_layer_settings, which Debian 12's headers lack. Its loader refuses the extension's name too, and the layer
 * reads the settings without that. */
#define LAYER_SETTINGS_STRUCTURE ((VkStructureType) 1000496000)

typedef enum
{
  SETTING_BOOL32 = 0,
  SETTING_UINT32 = 3,
  SETTING_STRING = 7,
} SettingType;

typedef struct
{
  const char *layer;
  const char *name;
  SettingType type;
  guint32 n_values;
  const void *values;
} Setting;

typedef struct
{
  VkStructureType structure;
  const void *next;
  guint32 n_settings;
  const Setting *settings;
} SettingsInfo;

/* Each setting is given if one of its @flags is. */
static const struct
{
  GschedDebugFlags flags;
  const char *name;
  SettingType type;
  guint32 value;
} all_settings[] = {
  { GSCHED_DEBUG_VALIDATE, "validate_sync", SETTING_BOOL32, VK_TRUE },
  { GSCHED_DEBUG_VALIDATE, "syncval_shader_accesses_heuristic", SETTING_BOOL32, VK_TRUE },
  { GSCHED_DEBUG_PRINTF, "printf_enable", SETTING_BOOL32, VK_TRUE },
  { GSCHED_DEBUG_PRINTF, "printf_to_stdout", SETTING_BOOL32, VK_FALSE },
  { GSCHED_DEBUG_PRINTF, "printf_buffer_size", SETTING_UINT32, PRINTF_BYTES },
  { GSCHED_DEBUG_BOUNDS, "gpuav_enable", SETTING_BOOL32, VK_TRUE },
  /* Without robustness, only this keeps a stray access from being carried out. */
  { GSCHED_DEBUG_BOUNDS, "gpuav_safe_mode", SETTING_BOOL32, VK_TRUE },
  { GSCHED_DEBUG_BOUNDS, "gpuav_shader_sanitizer", SETTING_BOOL32, VK_FALSE },
  { GSCHED_DEBUG_PRINTF | GSCHED_DEBUG_BOUNDS, "enable_message_limit", SETTING_BOOL32, VK_FALSE },
};

/* 0 if the layer is missing. */
static guint32
find_version (PFN_vkGetInstanceProcAddr get_address)
{
  PFN_vkEnumerateInstanceLayerProperties enumerate =
      (PFN_vkEnumerateInstanceLayerProperties) get_address (NULL, "vkEnumerateInstanceLayerProperties");
  g_autofree VkLayerProperties *layers = NULL;
  guint32 count = 0;

  if (enumerate (&count, NULL) != VK_SUCCESS)
    return 0;
  layers = g_new0 (VkLayerProperties, count + 1);
  enumerate (&count, layers);
  for (guint32 i = 0; i < count; i++)
    if (g_str_equal (layers[i].layerName, GSCHED_VK_VALIDATION_LAYER))
      return layers[i].specVersion;
  return 0;
}

/* Returns their number. @settings has room for all and one more. */
static guint32
list_settings (GschedDebugFlags debug, Setting *settings)
{
  static const char *const no_action = "VK_DBG_LAYER_ACTION_IGNORE";
  guint32 count = 0;

  /* The layer would otherwise write notes on its settings to stdout, which is the program's. */
  settings[count++] = (Setting){
    .layer = GSCHED_VK_VALIDATION_LAYER,
    .name = "debug_action",
    .type = SETTING_STRING,
    .n_values = 1,
    .values = &no_action,
  };
  for (gsize i = 0; i < G_N_ELEMENTS (all_settings); i++)
    if (debug & all_settings[i].flags)
      settings[count++] = (Setting){
        .layer = GSCHED_VK_VALIDATION_LAYER,
        .name = all_settings[i].name,
        .type = all_settings[i].type,
        .n_values = 1,
        .values = &all_settings[i].value,
      };
  return count;
}

/* Turns on an older layer's checks across command buffers, for which the environment is the only way. The last two
 * variables are the names that its later versions use. */
static void
set_variables (void)
{
  static const char *const variables[][2] = {
    { "VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:VALIDATION_CHECK_ENABLE_"
                          "SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT" },
    { "VK_LAYER_VALIDATE_SYNC", "1" },
    { "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (variables); i++)
    if (g_getenv (variables[i][0]) == NULL)
      g_setenv (variables[i][0], variables[i][1], FALSE);
}

/* An older layer instruments shaders in one way only. */
static VkValidationFeatureEnableEXT
choose_instrumentation (const GschedVulkan *vulkan)
{
  if (!(vulkan->debug & GSCHED_DEBUG_BOUNDS))
    return VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT;

  if ((vulkan->debug & GSCHED_DEBUG_PRINTF) && vulkan->layer_version != 0)
    g_message ("Shaders print nothing: printf together with bounds needs version 1.4 of the validation layer");
  return VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT;
}

VkResult
gsched_vk_layer_create_instance (GschedVulkan *vulkan,
                                 PFN_vkGetInstanceProcAddr get_address,
                                 const VkInstanceCreateInfo *plain,
                                 VkInstance *instance)
{
  static const char *const layer = GSCHED_VK_VALIDATION_LAYER;
  PFN_vkCreateInstance create = (PFN_vkCreateInstance) get_address (NULL, "vkCreateInstance");
  const char *extensions[2] = { plain->ppEnabledExtensionNames[0] };
  VkInstanceCreateInfo info = *plain;
  Setting settings[G_N_ELEMENTS (all_settings) + 1];
  SettingsInfo settings_info = { .structure = LAYER_SETTINGS_STRUCTURE, .settings = settings };
  VkValidationFeatureEnableEXT instrumentation;
  VkValidationFeaturesEXT features = {
    .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
    .enabledValidationFeatureCount = 1,
    .pEnabledValidationFeatures = &instrumentation,
  };

  gsched_assert (plain->pNext == NULL && plain->enabledExtensionCount == 1);

  vulkan->layer_version = find_version (get_address);
  info.enabledLayerCount = 1;
  info.ppEnabledLayerNames = &layer;
  info.ppEnabledExtensionNames = extensions;

  if (vulkan->layer_version >= FIRST_LAYER_WITH_SETTINGS)
    {
      settings_info.n_settings = list_settings (vulkan->debug, settings);
      info.pNext = &settings_info;
      return create (&info, NULL, instance);
    }

  if (vulkan->debug & GSCHED_DEBUG_VALIDATE)
    set_variables ();
  if (gsched_vk_watches_shaders (vulkan))
    {
      instrumentation = choose_instrumentation (vulkan);
      info.pNext = &features;
      extensions[info.enabledExtensionCount++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    }
  return create (&info, NULL, instance);
}

void
gsched_vk_layer_restrict_adapter (GschedVkAdapter *adapter)
{
  /* An older layer uses no set beyond this many, whatever the device allows. */
  static const guint64 max_layer_sets = 32;
  GschedLimits *limits = &adapter->adapter.limits;

  if (!gsched_vk_watches_shaders (adapter->vulkan))
    return;

  /* The layer takes the last descriptor set, and leaves alone a shader that uses it. Some versions also miss what
   * pushed descriptors hold. */
  limits->max_sets = MIN (limits->max_sets, max_layer_sets) - 1;
  adapter->max_push_descriptors = 0;

  /* With these a stray access is valid, so the layer does not look for one. Images stay robust: it never checks their
   * coordinates. */
  if (adapter->vulkan->debug & GSCHED_DEBUG_BOUNDS)
    {
      adapter->features.core.features.robustBufferAccess = VK_FALSE;
      adapter->features.robustness.robustBufferAccess2 = VK_FALSE;
    }

  /* An older layer compares with the size of the VkBuffer, so each argument must start where one of its own can. */
  if ((adapter->vulkan->debug & GSCHED_DEBUG_BOUNDS) && adapter->vulkan->layer_version < FIRST_LAYER_WITH_SETTINGS)
    limits->alignment = limits->uniform_alignment = BUFFER_ALIGNMENT;
}
