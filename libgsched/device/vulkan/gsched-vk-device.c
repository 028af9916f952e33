/* Opens and closes a Vulkan device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-layer.h"

/* When a parameter first changes, this many commands are recorded again, at 1 to 4 µs each. Fewer would need more
 * command buffers, and on an H100 each further one adds 10 to 20 µs to every replay. */
#define COMMANDS_IN_A_RECORDING 1024

static void
device_stop (GschedBackend *backend)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;

  gsched_vk_note_thread ();
  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    gsched_vk_queue_stop (&device->queues[kind]);
  device->DeviceWaitIdle (device->handle);
  gsched_vk_pipelines_save (device);
}

/* It also frees a device that device_init() has only partly made. */
static void
device_free (GschedBackend *backend)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    gsched_vk_queue_clear (&device->queues[kind]);
  gsched_vk_pipelines_clear (device);
  gsched_vk_samplers_clear (device);
  gsched_vk_zero_images_clear (device);
  gsched_vk_images_clear (&device->images);
  g_clear_pointer (&device->data_block, gsched_vk_data_block_unref);
  g_clear_pointer (&device->scratch, gsched_vk_data_block_unref);
  if (device->byte_table != NULL)
    gsched_vk_free_block (&device->byte_table->block);
  gsched_vk_begin_destroying ();
  device->DestroyDevice (device->handle, NULL);
  gsched_vk_end_destroying ();
  if (atomic_load (&device->loss) != NULL)
    g_error_free (atomic_load (&device->loss));
  g_free (device);
}

static const GschedBackendClass vulkan_class = {
  .allocate = gsched_vk_allocate,
  .free_block = gsched_vk_free_block,
  .import = gsched_vk_import,
  .export = gsched_vk_export,
  .measure_image = gsched_vk_measure_image,
  .allocate_for_images = gsched_vk_allocate_for_images,
  .release_images = gsched_vk_release_images,
  .sync = gsched_vk_sync,
  .get_pipeline = gsched_vk_get_pipeline,
  .unref_pipeline = gsched_vk_unref_pipeline,
  .prepare_size = gsched_vk_prepare_size,
  .trim_pipelines = gsched_vk_trim_pipelines,
  .record = gsched_vk_record,
  .free_recording = gsched_vk_free_recording,
  .submit = gsched_vk_submit,
  .poll = gsched_vk_poll,
  .stop = device_stop,
  .free = device_free,
};

static gboolean
create_device (const GschedVkAdapter *adapter, VkDevice *handle, GError **error)
{
  static const float priorities[GSCHED_N_QUEUE_KINDS] = { 0.5F, 0.5F, 0.5F };
  const GschedVkQueueChoice *compute = &adapter->queues[GSCHED_QUEUE_COMPUTE];
  const GschedVkQueueChoice *transfer = &adapter->queues[GSCHED_QUEUE_DOWNLOAD];
  /* The download queue has the highest index in its family. If that is the compute family, one entry covers all. */
  VkDeviceQueueCreateInfo queues[] = {
    {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = transfer->family,
        .queueCount = transfer->index + 1,
        .pQueuePriorities = priorities,
    },
    {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = compute->family,
        .queueCount = 1,
        .pQueuePriorities = priorities,
    },
  };
  VkDeviceCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
    .pNext = &adapter->features.core,
    .queueCreateInfoCount = compute->family == transfer->family ? 1 : 2,
    .pQueueCreateInfos = queues,
    .enabledExtensionCount = adapter->extensions->len,
    .ppEnabledExtensionNames = (const char *const *) adapter->extensions->pdata,
  };

  return gsched_vk_check (adapter->vulkan->CreateDevice (adapter->handle, &info, NULL, handle), "vkCreateDevice",
                          error);
}

static gboolean
make_byte_table (GschedVkDevice *device, GError **error)
{
  GschedRegion region = {
    .size = GSCHED_VK_RGB_TAIL_OFFSET + GSCHED_VK_RGB_TAIL_SIZE,
    .access = GSCHED_ACCESS_WRITE,
  };

  region.block = gsched_vk_allocate (&device->backend, GSCHED_MEMORY_KIND_STAGING, region.size, error);
  if (region.block == NULL)
    return FALSE;

  device->byte_table = (GschedVkBlock *) region.block;
  for (guint i = 0; i < region.size; i++)
    region.block->mapped[i] = i < GSCHED_VK_BYTE_TABLE_SIZE ? i : 0;
  return gsched_region_sync (&region, GSCHED_ACCESS_WRITE, error);
}

static gboolean
device_init (GschedVkDevice *device, GError **error)
{
#define LOAD(name)                                                                                                     \
  device->name = (PFN_vk##name) device->adapter->vulkan->GetDeviceProcAddr (device->handle, "vk" #name);
  GSCHED_VK_DEVICE_FUNCTIONS (LOAD)
#undef LOAD

  gsched_vk_images_init (&device->images);
  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    if (!gsched_vk_queue_init (device, kind, error))
      return FALSE;
  if (!gsched_vk_pipelines_init (device, error))
    return FALSE;
  if (!make_byte_table (device, error))
    return FALSE;
  return gsched_vk_check_validation (device->adapter->vulkan, error);
}

GschedBackend *
gsched_vulkan_open (const GschedAdapter *adapter, GschedLostFunc lost, gpointer lost_data, GError **error)
{
  const GschedVkAdapter *self = (const GschedVkAdapter *) adapter;
  GschedVkDevice *device;
  VkDevice handle;

  gsched_assert (adapter->refusal == NULL);

  if (!create_device (self, &handle, error))
    return NULL;

  device = g_new0 (GschedVkDevice, 1);
  device->backend.klass = &vulkan_class;
  device->backend.max_commands_per_recording = gsched_vk_watches_shaders (self->vulkan) ? 1 : COMMANDS_IN_A_RECORDING;
  device->backend.alignment = MAX (MAX (adapter->limits.alignment, adapter->limits.uniform_alignment),
                                   MAX (adapter->coherence_bytes, adapter->placing_alignment));
  device->adapter = self;
  device->handle = handle;
  device->lost = lost;
  device->lost_data = lost_data;
  if (device_init (device, error))
    return &device->backend;

  device_free (&device->backend);
  return NULL;
}
