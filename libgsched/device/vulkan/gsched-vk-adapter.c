/* Describes a physical device without opening it: its extensions, limits and queues.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A driver rounds a buffer's size up, which must not take it past the limit. */
#define ALLOCATION_GRAIN 65536
/* What a GPU is taken to have if its driver does not tell. */
#define FEW_DISCRETE_CORES 16
#define FEW_INTEGRATED_CORES 4

/* AMD and Intel bind a buffer at any word, where a 64-bit atomic would be misaligned. So on hardware, all that gsched
 * places starts on a cache line. */
#define HARDWARE_PLACING_ALIGNMENT 64

#define FIRST_LAYER_WITH_MATRICES VK_MAKE_API_VERSION (0, 1, 3, 261)
#define FIRST_LAYER_WITH_RECONVERGENCE VK_MAKE_API_VERSION (0, 1, 3, 280)

gboolean
gsched_vk_adapter_has (const GschedVkAdapter *adapter, const char *extension)
{
  return g_ptr_array_find_with_equal_func (adapter->extensions, extension, g_str_equal, NULL);
}

/* A validation layer rejects all uses of an extension that is newer than itself. */
static gboolean
layer_knows (const GschedVulkan *vulkan, const char *extension)
{
  guint32 needed = 0;

  if (g_str_equal (extension, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME))
    needed = FIRST_LAYER_WITH_MATRICES;
  else if (g_str_equal (extension, VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME))
    needed = FIRST_LAYER_WITH_RECONVERGENCE;
  return vulkan->layer_version == 0 || vulkan->layer_version >= needed;
}

/* Every extension is optional, and is enabled where the device has it. */
static gboolean
choose_extensions (GschedVkAdapter *adapter, GError **error)
{
  static const char *const wanted[] = {
    VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
    VK_EXT_ROBUSTNESS_2_EXTENSION_NAME,
    VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
    VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
    VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME,
    VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME,
    VK_KHR_SHADER_CLOCK_EXTENSION_NAME,
    VK_EXT_SHADER_SUBGROUP_BALLOT_EXTENSION_NAME,
    VK_EXT_SHADER_SUBGROUP_VOTE_EXTENSION_NAME,
    VK_NV_SHADER_SUBGROUP_PARTITIONED_EXTENSION_NAME,
    VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME,
    VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME,
    VK_AMD_SHADER_BALLOT_EXTENSION_NAME,
    VK_AMD_GCN_SHADER_EXTENSION_NAME,
    VK_AMD_SHADER_TRINARY_MINMAX_EXTENSION_NAME,
    VK_NV_COMPUTE_SHADER_DERIVATIVES_EXTENSION_NAME,
    VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME,
    VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME,
    VK_EXT_IMAGE_ROBUSTNESS_EXTENSION_NAME,
    VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
    VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME,
    VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME,
    VK_EXT_PCI_BUS_INFO_EXTENSION_NAME,
    VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
    VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
    VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME,
    VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME,
    VK_KHR_EXTERNAL_FENCE_FD_EXTENSION_NAME,
    VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME,
    VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME,
    VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME,
    VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME,
  };
  PFN_vkEnumerateDeviceExtensionProperties enumerate = adapter->vulkan->EnumerateDeviceExtensionProperties;
  g_autofree VkExtensionProperties *present = NULL;
  guint32 count = 0;

  if (!gsched_vk_check (enumerate (adapter->handle, NULL, &count, NULL), "vkEnumerateDeviceExtensionProperties", error))
    return FALSE;
  present = g_new0 (VkExtensionProperties, count + 1);
  if (!gsched_vk_check (enumerate (adapter->handle, NULL, &count, present), "vkEnumerateDeviceExtensionProperties",
                        error))
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (wanted); i++)
    for (guint32 j = 0; j < count; j++)
      if (g_str_equal (present[j].extensionName, wanted[i]) && layer_knows (adapter->vulkan, wanted[i]))
        g_ptr_array_add (adapter->extensions, (gpointer) wanted[i]);
  return TRUE;
}

static guint64
subgroup_features (const VkPhysicalDeviceVulkan11Properties *properties)
{
  /* GschedFeature lists the subgroup operations in the order of their Vulkan bits. */
  guint64 operations = properties->subgroupSupportedOperations & (2 * VK_SUBGROUP_FEATURE_QUAD_BIT - 1);

  if (!(properties->subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT))
    return 0;
  return operations << GSCHED_FEATURE_SUBGROUP_BASIC;
}

static void
copy_limits (GschedLimits *to, const VkPhysicalDeviceLimits *from)
{
  to->alignment = from->minStorageBufferOffsetAlignment;
  to->uniform_alignment = from->minUniformBufferOffsetAlignment;
  to->max_storage_range = from->maxStorageBufferRange;
  to->max_uniform_range = from->maxUniformBufferRange;
  /* Both kinds together count against a further limit, of which uniform buffers get at most half. */
  to->max_uniform_buffers = MIN (MIN (from->maxPerStageDescriptorUniformBuffers, from->maxDescriptorSetUniformBuffers),
                                 from->maxPerStageResources / 2);
  to->max_storage_buffers = MIN (MIN (from->maxPerStageDescriptorStorageBuffers, from->maxDescriptorSetStorageBuffers),
                                 from->maxPerStageResources - to->max_uniform_buffers);
  to->max_sets = from->maxBoundDescriptorSets;
  to->max_push_bytes = from->maxPushConstantsSize;
  to->max_shared_bytes = from->maxComputeSharedMemorySize;
  to->max_invocations = from->maxComputeWorkGroupInvocations;
  for (guint axis = 0; axis < 3; axis++)
    {
      to->max_workgroup_size[axis] = from->maxComputeWorkGroupSize[axis];
      to->max_workgroups[axis] = from->maxComputeWorkGroupCount[axis];
    }

  to->max_image_1d = from->maxImageDimension1D;
  to->max_image_2d = from->maxImageDimension2D;
  to->max_image_3d = from->maxImageDimension3D;
  to->max_image_cube = from->maxImageDimensionCube;
  to->max_image_layers = from->maxImageArrayLayers;
  to->max_storage_images = MIN (from->maxPerStageDescriptorStorageImages, from->maxDescriptorSetStorageImages);
  to->max_textures = MIN (from->maxPerStageDescriptorSampledImages, from->maxDescriptorSetSampledImages);
  to->max_samplers = MIN (from->maxPerStageDescriptorSamplers, from->maxDescriptorSetSamplers);
}

/* A kernel can ask only for the @usual size, unless the driver lets compute shaders choose. */
static void
read_subgroup_sizes (GschedVkAdapter *self, guint32 usual)
{
  GschedLimits *limits = &self->adapter.limits;
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT control = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT,
  };
  VkPhysicalDeviceProperties2 all = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &control };

  self->adapter.subgroup_size = usual;
  limits->min_subgroup_size = limits->max_subgroup_size = usual;
  if (limits->features & GSCHED_FEATURE_BIT (SUBGROUP_SIZE_CONTROL))
    self->vulkan->GetPhysicalDeviceProperties2 (self->handle, &all);
  if (!(control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
    {
      limits->features &= ~GSCHED_FEATURE_BIT (SUBGROUP_SIZE_CONTROL);
      return;
    }

  limits->min_subgroup_size = control.minSubgroupSize;
  limits->max_subgroup_size = control.maxSubgroupSize;
  self->max_subgroups = control.maxComputeWorkgroupSubgroups;
}

static void
read_properties (GschedVkAdapter *self)
{
  GschedAdapter *adapter = &self->adapter;
  VkPhysicalDevicePushDescriptorPropertiesKHR push = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PUSH_DESCRIPTOR_PROPERTIES_KHR,
  };
  VkPhysicalDeviceVulkan12Properties v12 = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES };
  VkPhysicalDeviceVulkan11Properties v11 = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
    .pNext = &v12,
  };
  VkPhysicalDeviceVulkan13Properties v13 = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
    .pNext = &v11,
    .maxBufferSize = G_MAXUINT64,
  };
  VkPhysicalDeviceProperties2 all = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &v11 };
  g_autofree char *driver = NULL;
  g_autofree char *cache_uuid = g_base64_encode (self->properties.pipelineCacheUUID, VK_UUID_SIZE);

  /* Ask only for the structs that the driver knows. The others keep their initial values. */
  if (gsched_vk_adapter_has (self, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME))
    v12.pNext = &push;
  if (MIN (self->properties.apiVersion, self->vulkan->version) >= VK_API_VERSION_1_3)
    all.pNext = &v13;
  self->vulkan->GetPhysicalDeviceProperties2 (self->handle, &all);

  memcpy (self->uuid, v11.deviceUUID, VK_UUID_SIZE);
  self->driver_id = v12.driverID;
  self->max_push_descriptors = push.maxPushDescriptors;
  driver = g_strjoin (" ", v12.driverName, v12.driverInfo, NULL);
  adapter->driver = g_utf8_make_valid (g_strstrip (driver), -1);
  adapter->identity = g_strdup_printf ("%x %x %x %s %s %s", self->properties.vendorID, self->properties.deviceID,
                                       self->properties.driverVersion, cache_uuid, adapter->name, adapter->driver);

  copy_limits (&adapter->limits, &self->properties.limits);
  adapter->placing_alignment = adapter->type == GSCHED_ADAPTER_SOFTWARE ? 1 : HARDWARE_PLACING_ALIGNMENT;
  adapter->limits.max_allocation =
      MIN (v11.maxMemoryAllocationSize, v13.maxBufferSize) / ALLOCATION_GRAIN * ALLOCATION_GRAIN;
  adapter->limits.features = subgroup_features (&v11);
  gsched_vk_adapter_choose_features (self);
  if (v12.shaderRoundingModeRTEFloat32 && v12.shaderSignedZeroInfNanPreserveFloat32 &&
      v12.shaderRoundingModeRTEFloat16 && v12.shaderSignedZeroInfNanPreserveFloat16)
    adapter->limits.features |= GSCHED_FEATURE_BIT (FLOAT_CONTROLS);
  read_subgroup_sizes (self, v11.subgroupSize);
  gsched_vk_adapter_choose_matrices (self);
  gsched_vk_adapter_read_formats (self);
}

/* Only vendors' extensions tell. Other GPUs are taken for small ones, and a software one runs a dispatch at a time. */
static guint
count_cores (const GschedVkAdapter *self)
{
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
  };
  VkPhysicalDeviceShaderCoreProperties2AMD amd = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD,
  };
  VkPhysicalDeviceProperties2 all = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2 };

  if (gsched_vk_adapter_has (self, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    all.pNext = &nvidia;
  else if (gsched_vk_adapter_has (self, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
    all.pNext = &amd;
  else if (self->adapter.type == GSCHED_ADAPTER_SOFTWARE)
    return 1;
  else
    return self->adapter.type == GSCHED_ADAPTER_DISCRETE ? FEW_DISCRETE_CORES : FEW_INTEGRATED_CORES;
  self->vulkan->GetPhysicalDeviceProperties2 (self->handle, &all);
  return nvidia.shaderSMCount + amd.activeComputeUnitCount;
}

/* The first family with all of @wanted and none of @unwanted. */
static guint32
find_family (const VkQueueFamilyProperties *families, guint32 count, VkQueueFlags wanted, VkQueueFlags unwanted)
{
  for (guint32 family = 0; family < count; family++)
    if (families[family].queueCount > 0 && (families[family].queueFlags & (wanted | unwanted)) == wanted)
      return family;
  return GSCHED_NONE;
}

/* A compute family without graphics leaves the desktop its own queue. A family that only transfers is a copy
 * engine, which one that also decodes video is not. */
static gboolean
choose_queues (GschedVkAdapter *self, GError **error)
{
  const VkQueueFlags of_a_copy_engine = VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
  VkQueueFamilyProperties families[32];
  guint32 count = G_N_ELEMENTS (families);
  guint32 compute, transfer, first_free, last;
  gboolean is_one_family;

  self->vulkan->GetPhysicalDeviceQueueFamilyProperties (self->handle, &count, families);
  compute = find_family (families, count, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
  if (compute == GSCHED_NONE)
    compute = find_family (families, count, VK_QUEUE_COMPUTE_BIT, 0);
  if (compute == GSCHED_NONE)
    return gsched_fail (error, UNSUPPORTED, "It has no compute queue");

  transfer = find_family (families, count, VK_QUEUE_TRANSFER_BIT, ~of_a_copy_engine);
  if (transfer == GSCHED_NONE)
    transfer = compute;

  /* Uploads and downloads each get a queue of their own as far as the family has any, and otherwise share its last. */
  is_one_family = transfer == compute;
  first_free = is_one_family ? 1 : 0;
  last = families[transfer].queueCount - 1;
  self->queues[GSCHED_QUEUE_COMPUTE] = (GschedVkQueueChoice){ .family = compute, .index = 0 };
  self->queues[GSCHED_QUEUE_UPLOAD] = (GschedVkQueueChoice){ .family = transfer, .index = MIN (first_free, last) };
  self->queues[GSCHED_QUEUE_DOWNLOAD] =
      (GschedVkQueueChoice){ .family = transfer, .index = MIN (first_free + 1, last) };
  self->adapter.n_queues = self->queues[GSCHED_QUEUE_DOWNLOAD].index + 1;
  if (!is_one_family)
    self->adapter.n_queues++;

  /* Timing needs queries that the host can reset. */
  for (guint kind = 0; self->features.v12.hostQueryReset && kind < GSCHED_N_QUEUE_KINDS; kind++)
    self->queues[kind].timestamp_bits = families[self->queues[kind].family].timestampValidBits;
  return TRUE;
}

/* Fills in the adapter, or says why it cannot be used. Its address comes first, for its DRM node to find. */
static gboolean
describe (GschedVkAdapter *self, GError **error)
{
  guint32 version = self->properties.apiVersion;

  if (!choose_extensions (self, error))
    return FALSE;
  if (version >= VK_API_VERSION_1_1)
    gsched_vk_adapter_read_address (self);
  if (version < VK_API_VERSION_1_2)
    return gsched_fail (error, UNSUPPORTED, "Its driver has Vulkan %u.%u, and 1.2 is needed",
                        VK_API_VERSION_MAJOR (version), VK_API_VERSION_MINOR (version));

  read_properties (self);
  self->adapter.n_cores = count_cores (self);
  if (self->adapter.type != GSCHED_ADAPTER_SOFTWARE)
    self->adapter.limits.n_cores = self->adapter.n_cores;
  gsched_vk_adapter_read_interop (self);
  if (!self->features.v12.timelineSemaphore)
    return gsched_fail (error, UNSUPPORTED, "It has no timeline semaphores");
  if (!gsched_vk_adapter_read_memory (self, error))
    return FALSE;
  return choose_queues (self, error);
}

static GschedAdapterType
classify (VkPhysicalDeviceType type)
{
  switch ((guint) type)
    {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
      return GSCHED_ADAPTER_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
      return GSCHED_ADAPTER_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
      return GSCHED_ADAPTER_SOFTWARE;
    default:
      return GSCHED_ADAPTER_OTHER;
    }
}

GschedVkAdapter *
gsched_vk_adapter_new (GschedVulkan *vulkan, VkPhysicalDevice handle)
{
  GschedVkAdapter *self = g_new0 (GschedVkAdapter, 1);
  g_autoptr (GError) error = NULL;

  self->vulkan = vulkan;
  self->handle = handle;
  self->extensions = g_ptr_array_new ();
  vulkan->GetPhysicalDeviceProperties (handle, &self->properties);
  self->adapter.name = g_utf8_make_valid (self->properties.deviceName, -1);
  self->adapter.type = classify (self->properties.deviceType);
  self->adapter.vendor_id = self->properties.vendorID;
  self->adapter.device_id = self->properties.deviceID;
  if (!describe (self, &error))
    self->adapter.refusal = g_strdup (error->message);
  return self;
}

gboolean
gsched_adapter_may_be (const GschedAdapter *adapter, const GschedGpuAddress *address, guint vendor_id, guint device_id)
{
  const GschedGpuAddress *own = &adapter->address;

  if (own->render != 0 || own->primary != 0 || own->pci[0] != '\0')
    return gsched_address_matches (own, address);
  if (adapter->type == GSCHED_ADAPTER_SOFTWARE)
    return FALSE;
  if (vendor_id == 0)
    return adapter->type == GSCHED_ADAPTER_INTEGRATED;
  return vendor_id == adapter->vendor_id && device_id == adapter->device_id;
}

void
gsched_vk_adapter_free (GschedVkAdapter *adapter)
{
  g_ptr_array_unref (adapter->extensions);
  g_free (adapter->adapter.name);
  g_free (adapter->adapter.driver);
  g_free (adapter->adapter.identity);
  g_free (adapter->adapter.refusal);
  g_free (adapter);
}
