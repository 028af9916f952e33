/* What the files of the Vulkan backend share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include "device/vulkan/gsched-vulkan.h"

/* clang-format off */
#define GSCHED_VK_INSTANCE_FUNCTIONS(X) \
  X (DestroyInstance) X (EnumeratePhysicalDevices) X (EnumerateDeviceExtensionProperties) \
  X (GetPhysicalDeviceProperties) X (GetPhysicalDeviceProperties2) X (GetPhysicalDeviceFeatures2) \
  X (GetPhysicalDeviceMemoryProperties2) X (GetPhysicalDeviceQueueFamilyProperties) X (CreateDevice) \
  X (GetDeviceProcAddr) X (CreateDebugUtilsMessengerEXT) X (DestroyDebugUtilsMessengerEXT) \
  X (CmdBeginDebugUtilsLabelEXT) X (CmdEndDebugUtilsLabelEXT) \
  X (GetPhysicalDeviceExternalBufferProperties) X (GetPhysicalDeviceExternalFenceProperties)

#define GSCHED_VK_DEVICE_FUNCTIONS(X) \
  X (DestroyDevice) X (GetDeviceQueue) X (QueueSubmit) X (DeviceWaitIdle) X (CreateSemaphore) X (DestroySemaphore) \
  X (WaitSemaphores) X (GetSemaphoreCounterValue) X (CreateBuffer) X (DestroyBuffer) X (GetBufferMemoryRequirements) \
  X (AllocateMemory) X (FreeMemory) X (BindBufferMemory) X (MapMemory) X (FlushMappedMemoryRanges) \
  X (InvalidateMappedMemoryRanges) X (CreateShaderModule) X (DestroyShaderModule) X (CreateDescriptorSetLayout) \
  X (DestroyDescriptorSetLayout) X (CreatePipelineLayout) X (DestroyPipelineLayout) X (CreateComputePipelines) \
  X (DestroyPipeline) X (CreatePipelineCache) X (DestroyPipelineCache) X (GetPipelineCacheData) \
  X (CreateDescriptorPool) X (DestroyDescriptorPool) X (AllocateDescriptorSets) X (UpdateDescriptorSets) \
  X (CreateCommandPool) X (DestroyCommandPool) X (AllocateCommandBuffers) X (FreeCommandBuffers) \
  X (BeginCommandBuffer) X (EndCommandBuffer) X (CmdBindPipeline) X (CmdBindDescriptorSets) \
  X (CmdPushDescriptorSetKHR) X (CmdPushConstants) X (CmdDispatch) X (CmdPipelineBarrier) X (CmdCopyBuffer) \
  X (CreateQueryPool) X (DestroyQueryPool) X (ResetQueryPool) X (CmdWriteTimestamp) X (GetQueryPoolResults) \
  X (GetMemoryFdKHR) X (GetMemoryFdPropertiesKHR) X (GetMemoryHostPointerPropertiesEXT) X (CreateFence) \
  X (DestroyFence) X (GetFenceFdKHR) X (GetCalibratedTimestampsEXT)
/* clang-format on */

#define GSCHED_VK_DECLARE(name) PFN_vk##name name;

/* The features that are asked about and then enabled, as one chain. */
typedef struct
{
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDeviceVulkan11Features v11;
  VkPhysicalDeviceVulkan12Features v12;
  VkPhysicalDeviceVulkan13Features v13;
  VkPhysicalDeviceRobustness2FeaturesEXT robustness;
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
  VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2;
} GschedVkFeatures;

typedef struct
{
  guint32 family;
  guint32 index;
  guint32 timestamp_bits;
} GschedVkQueueChoice;

typedef struct
{
  GschedAdapter adapter;
  GschedVulkan *vulkan;
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  GschedVkFeatures features;
  GPtrArray *extensions; /* the names of those to enable */
  guint8 uuid[VK_UUID_SIZE];
  VkDriverId driver_id;
  guint32 max_push_descriptors;
  guint64 host_pointer_alignment;
  gboolean dedicates_dma_bufs;

  GschedVkQueueChoice queues[GSCHED_N_QUEUE_KINDS];
} GschedVkAdapter;

struct _GschedVulkan
{
  GschedDebugFlags debug;
  VkInstance instance;
  guint32 version;
  gboolean has_labels;
  gboolean layer_knows_timelines;
  VkDebugUtilsMessengerEXT messenger;
  _Atomic (char *) complaint; /* the first error of the validation layer that nobody has been told */
  GPtrArray *adapters;
  GSCHED_VK_INSTANCE_FUNCTIONS (GSCHED_VK_DECLARE)
};

typedef struct _GschedVkDevice GschedVkDevice;

typedef struct
{
  GschedBlock block;
  VkBuffer buffer;
  VkDeviceMemory memory;
  guint64 buffer_alignment;
  VkExternalMemoryHandleTypeFlags handle_type; /* 0 for the device's private memory */
} GschedVkBlock;

struct _GschedPipeline
{
  GschedVkDevice *device;
  atomic_uint references;
  GschedShader *shader;
  GschedFootprint footprint;
  VkPipeline handle;
  VkPipelineLayout layout;
  GSCHED_VECTOR (VkDescriptorSetLayout) sets;
  gboolean pushes_descriptors;
};

typedef struct _GschedVkCommandPool GschedVkCommandPool;

typedef struct
{
  VkCommandBuffer handle;
  GschedVkCommandPool *pool;
} GschedVkCommands;

typedef struct
{
  GschedRecording recording;
  GschedQueueKind queue;
  GschedVkCommands commands;
  gboolean writes_mapped; /* the host may read what it writes */
  VkQueryPool timestamps;
  GSCHED_VECTOR (VkDescriptorPool) descriptor_pools;
  guint32 sets_left; /* in the last descriptor pool */
  guint32 descriptors_left;
  GSCHED_VECTOR (VkBuffer) buffers;
} GschedVkRecording;

/* Several of these may share one VkQueue. */
typedef struct
{
  GschedVkDevice *device;
  VkQueue handle;
  VkSemaphore timeline;
  GSList *pools;           /* of command buffers, the latest first */
  VkCommandBuffer to_host; /* makes all earlier writes available to the host */
  atomic_bool is_polled;   /* by a caller, since the last submission */

  GschedLock lock; /* guards the rest */
  GschedCond wake;
  GSCHED_VECTOR (GschedVkCommands) spares;
  GschedTaskList in_flight;
  _Atomic guint64 submitted;
  _Atomic guint64 reached;
  gboolean has_waiter;
  gboolean stopping;
  pthread_t waiter;
} GschedVkQueue;

enum
{
  GSCHED_VK_COPY_WORDS,
  GSCHED_VK_COPY_VECTORS,
  GSCHED_VK_FILL,
  GSCHED_VK_N_BUILTINS
};

struct _GschedVkDevice
{
  GschedBackend backend;
  const GschedVkAdapter *adapter;
  VkDevice handle;
  GschedVkQueue queues[GSCHED_N_QUEUE_KINDS];
  GschedVkBlock *byte_table;                      /* byte i holds i; after it comes a stand-in for empty arguments */
  GschedPipeline *builtins[GSCHED_VK_N_BUILTINS]; /* made at their first use */

  atomic_uint n_allocations;
  _Atomic (GError *) loss;
  GschedLostFunc lost;
  gpointer lost_data;

  GschedLock pipelines_lock; /* guards the next three */
  GHashTable *pipelines;
  VkPipelineCache pipeline_cache;
  gboolean pipeline_cache_grew;

  GSCHED_VK_DEVICE_FUNCTIONS (GSCHED_VK_DECLARE)
};

#define GSCHED_VK_BUFFER_USAGE                                                                                         \
  (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |        \
   VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT)
#define GSCHED_VK_BYTE_TABLE_SIZE 256
#define GSCHED_VK_STAND_IN_SIZE 256

/* The one place where a VkResult becomes a GError. @call names the function. */
gboolean gsched_vk_check (VkResult result, const char *call, GError **error);
/* As gsched_vk_check(), and records the loss of the device. */
gboolean gsched_vk_device_check (GschedVkDevice *device, VkResult result, const char *call, GError **error);
gboolean gsched_vk_check_present (GschedVkDevice *device, GError **error);
/* Fails if the validation layer has reported an error since the last call. */
gboolean gsched_vk_check_complaints (GschedVulkan *vulkan, GError **error);

#define GSCHED_VK_CALL(device, error, name, ...)                                                                       \
  gsched_vk_device_check (device, (device)->name (__VA_ARGS__), "vk" #name, error)

/* These two are for the thread that records. */
gboolean gsched_vk_commands_begin (GschedVkQueue *queue, GschedVkCommands *commands, GError **error);
void gsched_vk_commands_free (GschedVkQueue *queue, GschedVkCommands commands);
/* From any thread, for one that has been ended. */
void gsched_vk_commands_give_back (GschedVkQueue *queue, GschedVkCommands commands);
void gsched_vk_commands_clear (GschedVkQueue *queue);

/* For every thread that calls the driver. Checking a result does it too. */
void gsched_vk_note_thread (void);
/* Around destroying a device or an instance. */
void gsched_vk_begin_destroying (void);
void gsched_vk_end_destroying (void);

GschedVkAdapter *gsched_vk_adapter_new (GschedVulkan *vulkan, VkPhysicalDevice handle);
void gsched_vk_adapter_free (GschedVkAdapter *adapter);
gboolean gsched_vk_adapter_has (const GschedVkAdapter *adapter, const char *extension);
/* Asks for the adapter's features, keeps those that are to be enabled, and returns them as GschedFeature bits. */
guint64 gsched_vk_adapter_choose_features (GschedVkAdapter *adapter);

/* The best of the @allowed memory types for that use, or GSCHED_NONE. */
guint32 gsched_vk_choose_memory_type (const GschedVkAdapter *adapter, GschedMemoryKind kind, guint32 allowed);
gboolean gsched_vk_create_buffer (GschedVkDevice *device,
                                  guint64 size,
                                  VkExternalMemoryHandleTypeFlags handle_type,
                                  VkBuffer *buffer,
                                  GError **error);
/* It has a buffer, and no memory yet. */
GschedVkBlock *
gsched_vk_block_new (GschedVkDevice *device, guint64 size, VkExternalMemoryHandleTypeFlags handle_type, GError **error);
GschedBlock *gsched_vk_allocate (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error);
/* Allocates the block's memory, and binds its buffer to that. */
gboolean gsched_vk_block_bind (GschedVkBlock *block, const VkMemoryAllocateInfo *info, GError **error);
void gsched_vk_free_block (GschedBlock *block);
gboolean gsched_vk_sync (const GschedRegion *region, GschedAccess direction, GError **error);

void gsched_vk_adapter_read_address (GschedVkAdapter *adapter);
void gsched_vk_adapter_read_interop (GschedVkAdapter *adapter);
GschedBlock *gsched_vk_import (GschedBackend *backend, const GschedImport *import, GError **error);
int gsched_vk_export (GschedBackend *backend, guint64 size, GError **error);
/* Records that the queue takes a dma-buf over from its other users, or gives it back. */
void gsched_vk_pass_ownership (const GschedVkRecording *recording, const GschedVkBlock *block, gboolean acquires);
gboolean gsched_vk_create_fence (GschedVkDevice *device, VkFence *fence, GError **error);
/* A sync_file, or -1 if the driver gives none. */
int gsched_vk_export_fence (GschedVkDevice *device, VkFence fence);

gboolean gsched_vk_pipelines_init (GschedVkDevice *device, GError **error);
void gsched_vk_pipelines_save (GschedVkDevice *device);
void gsched_vk_pipelines_clear (GschedVkDevice *device);
GschedPipeline *
gsched_vk_get_pipeline (GschedBackend *backend, GschedShader *shader, const guint8 *constants, GError **error);
GschedPipeline *gsched_vk_get_builtin (GschedVkDevice *device, guint builtin, GError **error);
void gsched_vk_unref_pipeline (GschedPipeline *pipeline);

/* Binds the arguments of a kernel. */
gboolean gsched_vk_bind (GschedVkRecording *recording,
                         const GschedPipeline *pipeline,
                         const GschedRegion *regions,
                         GError **error);

GschedVkRecording *gsched_vk_record_timed (
    GschedVkDevice *device, GschedQueueKind queue, const GschedCommandList *list, gboolean timed, GError **error);
GschedRecording *
gsched_vk_record (GschedBackend *backend, GschedQueueKind queue, const GschedCommandList *list, GError **error);
gboolean gsched_vk_record_to_host (GschedVkDevice *device, GschedQueueKind queue, GError **error);
void gsched_vk_free_recording (GschedRecording *recording);

gboolean gsched_vk_queue_init (GschedVkDevice *device, GschedQueueKind kind, GError **error);
void gsched_vk_queue_stop (GschedVkQueue *queue);
void gsched_vk_queue_clear (GschedVkQueue *queue);
gboolean gsched_vk_submit (GschedBackend *backend, GschedSubmission *submission, GError **error);
void gsched_vk_poll (GschedBackend *backend);
