/* Turns the three kinds of failure into GErrors: a call's result, the loss of a device, and what the validation layer
 * reports.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

static const struct
{
  VkResult result;
  GschedError code;
  const char *text;
} known[] = {
  { VK_ERROR_OUT_OF_HOST_MEMORY, GSCHED_ERROR_NO_MEMORY, N_ ("the host is out of memory") },
  { VK_ERROR_OUT_OF_DEVICE_MEMORY, GSCHED_ERROR_NO_MEMORY, N_ ("the device is out of memory") },
  { VK_ERROR_OUT_OF_POOL_MEMORY, GSCHED_ERROR_NO_MEMORY, N_ ("a descriptor pool is full") },
  { VK_ERROR_TOO_MANY_OBJECTS, GSCHED_ERROR_NO_MEMORY, N_ ("there are too many objects") },
  { VK_ERROR_MEMORY_MAP_FAILED, GSCHED_ERROR_NO_MEMORY, N_ ("the memory cannot be mapped") },
  { VK_ERROR_DEVICE_LOST, GSCHED_ERROR_DEVICE_LOST, N_ ("the device was lost") },
  { VK_ERROR_INITIALIZATION_FAILED, GSCHED_ERROR_DRIVER, N_ ("the driver could not start") },
  { VK_ERROR_INCOMPATIBLE_DRIVER, GSCHED_ERROR_DRIVER,
    N_ ("no Vulkan driver is installed (Debian's are in mesa-vulkan-drivers)") },
  { VK_ERROR_LAYER_NOT_PRESENT, GSCHED_ERROR_VALIDATION,
    "the layer " GSCHED_VK_VALIDATION_LAYER " is missing (Debian's is in vulkan-validationlayers)" },
  { VK_ERROR_EXTENSION_NOT_PRESENT, GSCHED_ERROR_UNSUPPORTED, N_ ("an extension is missing") },
  { VK_ERROR_FEATURE_NOT_PRESENT, GSCHED_ERROR_UNSUPPORTED, N_ ("a feature is missing") },
};

gboolean
gsched_vk_check (VkResult result, const char *call, GError **error)
{
  gsched_vk_note_thread ();
  if (result >= VK_SUCCESS)
    return TRUE;

  for (gsize i = 0; i < G_N_ELEMENTS (known); i++)
    if (known[i].result == result)
      {
        g_set_error (error, GSCHED_ERROR, known[i].code, _ ("%s failed: %s"), call, _ (known[i].text));
        return FALSE;
      }
  return gsched_fail (error, DRIVER, "%s failed with code %d", call, result);
}

/* Several threads may find the loss at once. Only the first is kept and told to the device's owner. */
static void
note_loss (GschedVkDevice *device, const char *call)
{
  GError *loss = NULL;
  GError *none = NULL;

  gsched_vk_check (VK_ERROR_DEVICE_LOST, call, &loss);
  g_prefix_error (&loss, "%s: ", device->adapter->adapter.name);
  if (atomic_compare_exchange_strong (&device->loss, &none, loss))
    device->lost (loss, device->lost_data);
  else
    g_error_free (loss);
}

gboolean
gsched_vk_device_check (GschedVkDevice *device, VkResult result, const char *call, GError **error)
{
  if (G_UNLIKELY (result == VK_ERROR_DEVICE_LOST))
    note_loss (device, call);
  return gsched_vk_check (result, call, error);
}

gboolean
gsched_vk_check_not_lost (GschedVkDevice *device, GError **error)
{
  return gsched_propagate_copy (error, atomic_load (&device->loss));
}

gboolean
gsched_vk_check_validation (GschedVulkan *vulkan, GError **error)
{
  g_autofree char *message = NULL;

  if (vulkan->messenger == VK_NULL_HANDLE)
    return TRUE;

  message = atomic_exchange (&vulkan->validation_error, NULL);
  if (message != NULL)
    return gsched_fail (error, VALIDATION, "%s", message);
  return TRUE;
}

gboolean
gsched_vk_fail_in (const GschedCommand *command, GError **error)
{
  if (command->label != NULL)
    g_prefix_error (error, _ ("Node “%s”: "), command->label);
  return FALSE;
}
