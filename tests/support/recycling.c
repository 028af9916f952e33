/* Lets contexts that follow each other use the same real instance and devices. To gsched they look new.
 *
 * A sweep makes a context for each fault, and NVIDIA's driver takes 0.2 s to open a device. No fault reaches the
 * driver, so the real device is as good as before.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"
#include "support/layer.h"

#define WRAPPED(X) X (CreateInstance) X (DestroyInstance) X (CreateDevice) X (DestroyDevice)

typedef struct
{
  VkDevice handle;
  guint32 n_extensions; /* a fault while those are listed gives another kind of device */
  gboolean is_in_use;
} Device;

static struct
{
  WRAPPED (LAYER_DECLARE)
} real;

static GschedLock lock; /* guards the rest */
static gboolean is_recycling;
static VkInstance shared_instance;
static guint n_users; /* of that */
static GSCHED_VECTOR (Device) devices;

static void
destroy_if_unwanted_locked (void)
{
  if (is_recycling || n_users > 0 || shared_instance == NULL)
    return;
  GSCHED_EACH (device, &devices)
    real.DestroyDevice (device->handle, NULL);
  gsched_vector_clear (&devices);
  real.DestroyInstance (g_steal_pointer (&shared_instance), NULL);
}

void
shim_set_recycling (gboolean recycles)
{
  gsched_vk_begin_destroying ();
  gsched_lock (&lock);
  is_recycling = recycles;
  destroy_if_unwanted_locked ();
  gsched_unlock (&lock);
  gsched_vk_end_destroying ();
}

static VkResult
CreateInstance (const VkInstanceCreateInfo *info, const VkAllocationCallbacks *callbacks, VkInstance *instance)
{
  VkResult result = VK_SUCCESS;
  GSCHED_LOCKED (&lock);

  if (is_recycling && shared_instance != NULL)
    *instance = shared_instance;
  else
    result = real.CreateInstance (info, callbacks, instance);
  if (is_recycling && result == VK_SUCCESS)
    {
      shared_instance = *instance;
      n_users++;
    }
  return result;
}

static void
DestroyInstance (VkInstance instance, const VkAllocationCallbacks *callbacks)
{
  GSCHED_LOCKED (&lock);

  if (instance != shared_instance)
    {
      real.DestroyInstance (instance, callbacks);
      return;
    }
  n_users--;
  destroy_if_unwanted_locked ();
}

static VkDevice
take_spare_device (guint32 n_extensions)
{
  GSCHED_LOCKED (&lock);

  GSCHED_EACH (device, &devices)
    if (is_recycling && !device->is_in_use && device->n_extensions == n_extensions)
      {
        device->is_in_use = TRUE;
        return device->handle;
      }
  return NULL;
}

static VkResult
CreateDevice (VkPhysicalDevice physical,
              const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *callbacks,
              VkDevice *handle)
{
  VkResult result;

  *handle = take_spare_device (info->enabledExtensionCount);
  if (*handle != NULL)
    return VK_SUCCESS;

  result = real.CreateDevice (physical, info, callbacks, handle);
  gsched_lock (&lock);
  if (is_recycling && result == VK_SUCCESS)
    gsched_vector_push (&devices, (Device){ *handle, info->enabledExtensionCount, .is_in_use = TRUE });
  gsched_unlock (&lock);
  return result;
}

static gboolean
keep_as_spare (VkDevice handle)
{
  GSCHED_LOCKED (&lock);

  GSCHED_EACH (device, &devices)
    if (device->handle == handle)
      {
        device->is_in_use = FALSE;
        return TRUE;
      }
  return FALSE;
}

static void
DestroyDevice (VkDevice handle, const VkAllocationCallbacks *callbacks)
{
  if (!keep_as_spare (handle))
    real.DestroyDevice (handle, callbacks);
}

PFN_vkVoidFunction
recycling_wrap (const char *name, PFN_vkVoidFunction function)
{
  WRAPPED (LAYER_WRAP)
  return function;
}
