/* Makes a device's samplers. There are few different ones, so each is made at its first use and then kept.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

static gboolean
create_sampler (GschedVkDevice *device, GschedVkSampler *sampler, GError **error)
{
  static const VkSamplerAddressMode modes[] = {
    [GSCHED_SAMPLER_ADDRESS_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    [GSCHED_SAMPLER_ADDRESS_REPEAT] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
    [GSCHED_SAMPLER_ADDRESS_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    [GSCHED_SAMPLER_ADDRESS_BORDER] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
  };
  GschedSamplerState state = sampler->state;
  VkFilter filter = state.filter == GSCHED_SAMPLER_FILTER_LINEAR ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
  VkSamplerCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
    .magFilter = filter,
    .minFilter = filter,
    .mipmapMode = VK_SAMPLER_MIPMAP_MODE_NEAREST,
    .addressModeU = modes[state.address],
    .addressModeV = modes[state.address],
    .addressModeW = modes[state.address],
    .borderColor =
        sampler->is_for_integers ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
    .unnormalizedCoordinates = state.coordinates == GSCHED_SAMPLER_COORDINATES_PIXELS,
  };

  return GSCHED_VK_CALL (device, error, CreateSampler, device->handle, &info, NULL, &sampler->handle);
}

gboolean
gsched_vk_get_sampler (
    GschedVkDevice *device, GschedSamplerState state, gboolean is_for_integers, VkSampler *handle, GError **error)
{
  GschedVkSampler wanted = { .state = state, .is_for_integers = is_for_integers };

  /* Decoding sRGB is the view's work, and integers are never filtered. */
  wanted.state.is_srgb = FALSE;
  if (is_for_integers)
    wanted.state.filter = GSCHED_SAMPLER_FILTER_NEAREST;

  GSCHED_EACH (sampler, &device->samplers)
    if (memcmp (&sampler->state, &wanted.state, sizeof state) == 0 && sampler->is_for_integers == is_for_integers)
      {
        *handle = sampler->handle;
        return TRUE;
      }

  if (!create_sampler (device, &wanted, error))
    return FALSE;
  gsched_vector_push (&device->samplers, wanted);
  *handle = wanted.handle;
  return TRUE;
}

void
gsched_vk_samplers_clear (GschedVkDevice *device)
{
  GSCHED_EACH (sampler, &device->samplers)
    device->DestroySampler (device->handle, sampler->handle, NULL);
  gsched_vector_clear (&device->samplers);
}
