/* Names the image formats in Vulkan's terms, and finds what an adapter can do with each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

VkFormat
gsched_vk_format (GschedFormat format)
{
#define VULKAN_FORMAT(constant, glsl, dtype, channels, texel, vulkan) VK_FORMAT_##vulkan,
  static const VkFormat formats[] = { GSCHED_FOR_EACH_FORMAT (VULKAN_FORMAT) };
#undef VULKAN_FORMAT

  gsched_assert (format < GSCHED_N_FORMATS);

  return formats[format];
}

VkFormat
gsched_vk_srgb_format (GschedFormat format)
{
  switch ((guint) format)
    {
    case GSCHED_FORMAT_R8:
      return VK_FORMAT_R8_SRGB;
    case GSCHED_FORMAT_RG8:
      return VK_FORMAT_R8G8_SRGB;
    case GSCHED_FORMAT_RGBA8:
      return VK_FORMAT_R8G8B8A8_SRGB;
    default:
      return VK_FORMAT_UNDEFINED;
    }
}

GschedFormat
gsched_vk_get_bits_format (GschedFormat format)
{
  guint texel_bytes = gsched_format_get_texel_bytes (format);

  gsched_assert (gsched_format_get_info (format)->channels == 4);

  if (texel_bytes == 4)
    return GSCHED_FORMAT_RGBA8UI;
  return texel_bytes == 8 ? GSCHED_FORMAT_RGBA16UI : GSCHED_FORMAT_RGBA32UI;
}

guint32
gsched_vk_get_opaque_alpha (GschedFormat format)
{
  switch ((guint) format)
    {
    case GSCHED_FORMAT_RGBA8:
      return G_MAXUINT8;
    case GSCHED_FORMAT_RGBA8_SNORM:
      return G_MAXINT8;
    case GSCHED_FORMAT_RGBA16:
      return G_MAXUINT16;
    case GSCHED_FORMAT_RGBA16_SNORM:
      return G_MAXINT16;
    case GSCHED_FORMAT_RGBA16F:
      return 0x3c00;
    case GSCHED_FORMAT_RGBA32F:
      return 0x3f800000;
    default:
      return 1;
    }
}

static VkFormatFeatureFlags
query_features (const GschedVkAdapter *adapter, VkFormat format)
{
  VkFormatProperties properties = { 0 };

  if (format != VK_FORMAT_UNDEFINED)
    adapter->vulkan->GetPhysicalDeviceFormatProperties (adapter->handle, format, &properties);
  return properties.optimalTilingFeatures;
}

void
gsched_vk_adapter_read_formats (GschedVkAdapter *adapter)
{
  static const VkFormatFeatureFlags copied = VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT;
  static const VkFormatFeatureFlags needs[GSCHED_N_FORMAT_USES] = {
    [GSCHED_FORMAT_USE_SAMPLED] = VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    [GSCHED_FORMAT_USE_FILTERED] =
        VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT | VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
    [GSCHED_FORMAT_USE_SRGB] = VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT | VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
    [GSCHED_FORMAT_USE_STORAGE] = VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
    [GSCHED_FORMAT_USE_ATOMIC] = VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT | VK_FORMAT_FEATURE_STORAGE_IMAGE_ATOMIC_BIT,
  };
  GschedLimits *limits = &adapter->adapter.limits;

  for (GschedFormat format = 0; format < GSCHED_N_FORMATS; format++)
    {
      VkFormatFeatureFlags own = query_features (adapter, gsched_vk_format (format));
      VkFormatFeatureFlags srgb = own & query_features (adapter, gsched_vk_srgb_format (format));

      /* An image that cannot be copied could never get a tensor's values. */
      if ((own & copied) != copied)
        continue;
      for (GschedFormatUse use = 0; use < GSCHED_N_FORMAT_USES; use++)
        {
          VkFormatFeatureFlags features = use == GSCHED_FORMAT_USE_SRGB ? srgb : own;

          if ((features & needs[use]) == needs[use])
            limits->formats[use] |= GSCHED_FORMAT_BIT (format);
        }
    }
}
