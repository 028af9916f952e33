/* Loads Vulkan, makes an instance, and lists its devices.
 *
 * The loader is opened at run time, so that the library works on the CPU where there is none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <dlfcn.h>
#include <link.h>

#include "device/vulkan/gsched-vk-layer.h"

/* Vulkan 1.3 where the loader has it, else 1.2. */
static gboolean
choose_version (GschedVulkan *vulkan, PFN_vkGetInstanceProcAddr get_address, GError **error)
{
  PFN_vkEnumerateInstanceVersion get_version =
      (PFN_vkEnumerateInstanceVersion) get_address (NULL, "vkEnumerateInstanceVersion");
  guint32 version;

  if (get_version == NULL || get_version (&version) != VK_SUCCESS || version < VK_API_VERSION_1_2)
    return gsched_fail (error, UNSUPPORTED, "The Vulkan loader is older than version 1.2");
  vulkan->version = version >= VK_API_VERSION_1_3 ? VK_API_VERSION_1_3 : VK_API_VERSION_1_2;
  return TRUE;
}

static gboolean
create_instance (GschedVulkan *vulkan, PFN_vkGetInstanceProcAddr get_address, GError **error)
{
  static const char *const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  PFN_vkCreateInstance create = (PFN_vkCreateInstance) get_address (NULL, "vkCreateInstance");
  VkApplicationInfo application = {
    .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
    .pApplicationName = g_get_prgname (),
    .pEngineName = "gsched",
    .apiVersion = vulkan->version,
  };
  VkInstanceCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
    .pApplicationInfo = &application,
    .enabledExtensionCount = 1,
    .ppEnabledExtensionNames = &extension,
  };
  VkInstance instance;
  VkResult result;

  if (gsched_vk_uses_layer (vulkan))
    result = gsched_vk_layer_create_instance (vulkan, get_address, &info, &instance);
  else
    result = create (&info, NULL, &instance);
  if (!gsched_vk_check (result, "vkCreateInstance", error))
    return FALSE;

  vulkan->instance = instance;
#define LOAD(name) vulkan->name = (PFN_vk##name) get_address (instance, "vk" #name);
  GSCHED_VK_INSTANCE_FUNCTIONS (LOAD)
#undef LOAD

  /* Labels cost time to record, so they are only for a layer that shows them. */
  vulkan->has_labels = (vulkan->debug & GSCHED_DEBUG_VALIDATE) ||
                       g_getenv ("ENABLE_VULKAN_RENDERDOC_CAPTURE") != NULL ||
                       g_getenv ("VK_INSTANCE_LAYERS") != NULL || g_getenv ("VK_LOADER_LAYERS_ENABLE") != NULL;
  return TRUE;
}

static int
compare_adapters (gconstpointer first, gconstpointer second)
{
  const GschedAdapter *a = *(const GschedAdapter *const *) first;
  const GschedAdapter *b = *(const GschedAdapter *const *) second;

  return GSCHED_COMPARE (a->type, b->type);
}

/* One UUID under two drivers is one GPU. Under one driver it is two GPUs that the driver does not tell apart. */
static void
refuse_second_driver (const GschedVulkan *vulkan, GschedVkAdapter *adapter)
{
  for (guint i = 0; adapter->adapter.refusal == NULL && i < vulkan->adapters->len; i++)
    {
      const GschedVkAdapter *other = vulkan->adapters->pdata[i];

      if (other->adapter.refusal == NULL && other->driver_id != adapter->driver_id &&
          memcmp (other->uuid, adapter->uuid, VK_UUID_SIZE) == 0)
        adapter->adapter.refusal = g_strdup_printf ("It is already listed under the driver %s", other->adapter.driver);
    }
}

static gboolean
list_adapters (GschedVulkan *vulkan, GError **error)
{
  VkPhysicalDevice handles[64];
  guint32 count = G_N_ELEMENTS (handles);

  if (!gsched_vk_check (vulkan->EnumeratePhysicalDevices (vulkan->instance, &count, handles),
                        "vkEnumeratePhysicalDevices", error))
    return FALSE;
  for (guint32 i = 0; i < count; i++)
    {
      GschedVkAdapter *adapter = gsched_vk_adapter_new (vulkan, handles[i]);

      refuse_second_driver (vulkan, adapter);
      gsched_vk_layer_restrict_adapter (adapter);
      g_ptr_array_add (vulkan->adapters, adapter);
    }
  g_ptr_array_sort (vulkan->adapters, compare_adapters);
  return TRUE;
}

GschedVulkan *
gsched_vulkan_new (GschedDebugFlags debug, GError **error)
{
  g_autoptr (GschedVulkan) vulkan = g_new0 (GschedVulkan, 1);
  /* It stays loaded: drivers leave threads and handlers behind. */
  gpointer loader = dlopen ("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  PFN_vkGetInstanceProcAddr get_address = NULL;

  vulkan->debug = debug;
  vulkan->adapters = g_ptr_array_new_with_free_func ((GDestroyNotify) gsched_vk_adapter_free);
  if (loader != NULL)
    get_address = (PFN_vkGetInstanceProcAddr) dlsym (loader, "vkGetInstanceProcAddr");
  if (get_address == NULL)
    return gsched_fail_null (error, UNSUPPORTED, "The Vulkan loader is missing (Debian's is in libvulkan1): %s",
                             dlerror ());

  if (!choose_version (vulkan, get_address, error))
    return NULL;
  if (!create_instance (vulkan, get_address, error))
    return NULL;
  if (gsched_vk_uses_layer (vulkan) && !gsched_vk_messenger_init (vulkan, error))
    return NULL;
  if (!list_adapters (vulkan, error))
    return NULL;
  return g_steal_pointer (&vulkan);
}

/* Adds a loaded library to @paths if it is a driver or a layer. */
static int
list_driver (struct dl_phdr_info *library, size_t size, void *paths)
{
  static const char *const name_parts[] = { "/libvulkan_", "/libVkLayer", "/libnvidia-", "_nvidia.so" };

  for (gsize i = 0; i < G_N_ELEMENTS (name_parts); i++)
    if (strstr (library->dlpi_name, name_parts[i]) != NULL)
      g_ptr_array_add (paths, g_strdup (library->dlpi_name));
  return 0;
}

/* The loader unloads drivers with their last instance. NVIDIA's can be loaded again only a few dozen times. */
static void
keep_drivers_loaded (void)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

  dl_iterate_phdr (list_driver, paths);
  for (guint i = 0; i < paths->len; i++)
    dlopen (paths->pdata[i], RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void
gsched_vulkan_free (GschedVulkan *vulkan)
{
  g_autoptr (GError) error = NULL;

  /* No work is left that a late error of the validation layer could fail. */
  if (!gsched_vk_check_validation (vulkan, &error))
    g_warning ("%s", error->message);
  if (vulkan->messenger != VK_NULL_HANDLE)
    vulkan->DestroyDebugUtilsMessengerEXT (vulkan->instance, vulkan->messenger, NULL);
  if (vulkan->instance != NULL)
    {
      keep_drivers_loaded ();
      gsched_vk_begin_destroying ();
      vulkan->DestroyInstance (vulkan->instance, NULL);
      gsched_vk_end_destroying ();
    }
  g_ptr_array_unref (vulkan->adapters);
  g_free (vulkan);
}

const GschedAdapter *
gsched_vulkan_get_adapter (const GschedVulkan *vulkan, guint index)
{
  return index < vulkan->adapters->len ? vulkan->adapters->pdata[index] : NULL;
}
