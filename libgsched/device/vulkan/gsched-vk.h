/* What the files of the Vulkan backend share. Each is gsched-vk-NAME.c:
 *
 *   instance, adapter             load Vulkan, and describe each GPU
 *   features, formats, matrices   what it can do
 *   memory-types                  whether it shares memory with the host, and which type suits each use
 *   device                        opens one, and holds its GschedBackendClass
 *   memory, external              blocks: the device's own, and shared ones
 *   images, image-table           make VkImages, and keep them by their place in a block
 *   pipeline, layout, builtins    compile shaders, the backend's own among them
 *   record                        turns commands into a command buffer, barriers included
 *   record-dispatch, -copies      record a kernel, and copies and fills of linear bytes
 *   record-images, -convert       record conversions and fills of images
 *   indirect, record-control      tests, predicates and sizes from tensors; see gsched-vk-indirect.h
 *   descriptors, command-buffers  what recording needs, as are samplers, zero-images and data-blocks
 *   submit, queue, timestamps     start a submission, see it end, and read how long it took
 *   layer, messages, stray-access the validation layer; see gsched-vk-layer.h
 *   errors, threads               turn failures into GErrors, and avoid a driver's deadlock
 *
 * Three kinds of thread meet here. The submitting thread is whichever is in @record or @submit, which the caller allows
 * only one at a time, so what only it uses has no lock. Each queue has a waiter thread that ends submissions. And any
 * thread may allocate, compile, poll and free. No two of the locks below are held at once, but the layer's.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vk-headers.h"
#include "device/vulkan/gsched-vulkan.h"
#include "kernel/gsched-fold.h"

/* The functions that are called, without their "vk". Each becomes a member of GschedVulkan or GschedVkDevice, which is
 * NULL if its extension is missing. */
/* clang-format off */
#define GSCHED_VK_INSTANCE_FUNCTIONS(X) \
  X (DestroyInstance) X (EnumeratePhysicalDevices) X (EnumerateDeviceExtensionProperties) \
  X (GetPhysicalDeviceProperties) X (GetPhysicalDeviceProperties2) X (GetPhysicalDeviceFeatures2) \
  X (GetPhysicalDeviceMemoryProperties2) X (GetPhysicalDeviceQueueFamilyProperties) X (CreateDevice) \
  X (GetDeviceProcAddr) X (CreateDebugUtilsMessengerEXT) X (DestroyDebugUtilsMessengerEXT) \
  X (CmdBeginDebugUtilsLabelEXT) X (CmdEndDebugUtilsLabelEXT) \
  X (GetPhysicalDeviceExternalBufferProperties) X (GetPhysicalDeviceExternalFenceProperties) \
  X (GetPhysicalDeviceFormatProperties) X (GetPhysicalDeviceImageFormatProperties) \
  X (GetPhysicalDeviceCooperativeMatrixPropertiesKHR)

#define GSCHED_VK_DEVICE_FUNCTIONS(X) \
  X (QueueWaitIdle) \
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
  X (DestroyFence) X (GetFenceFdKHR) X (GetCalibratedTimestampsEXT) X (CmdUpdateBuffer) X (GetBufferDeviceAddress) \
  X (CreateImage) X (DestroyImage) X (GetImageMemoryRequirements) X (BindImageMemory) X (CreateImageView) \
  X (DestroyImageView) X (CreateSampler) X (DestroySampler) X (CmdCopyBufferToImage) X (CmdCopyImageToBuffer) \
  X (CmdClearColorImage) X (CmdDispatchIndirect)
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
  VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT image_int64;
  VkPhysicalDeviceShaderClockFeaturesKHR clock;
  VkPhysicalDeviceComputeShaderDerivativesFeaturesNV derivatives;
  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR control_flow;
  VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence;
  VkPhysicalDeviceCooperativeMatrixFeaturesNV nv_matrices;
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
  /* Only before Vulkan 1.3, whose own struct has these. */
  VkPhysicalDeviceImageRobustnessFeaturesEXT image_robustness;
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control;
} GschedVkFeatures;

typedef struct _GschedVkRecording GschedVkRecording;

/* The VkQueue that serves one GschedQueueKind. */
typedef struct
{
  guint32 family;
  guint32 index;
  guint32 timestamp_bits; /* 0 if its commands cannot be timed */
} GschedVkQueueChoice;

/* A physical device. Its GschedVulkan owns it. Immutable once it is listed. */
typedef struct
{
  GschedAdapter adapter;
  GschedVulkan *vulkan;
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  guint64 heap_budgets[VK_MAX_MEMORY_HEAPS];
  GschedVkFeatures features; /* those to enable */
  GPtrArray *extensions;     /* the names of those to enable */
  guint8 uuid[VK_UUID_SIZE];
  VkDriverId driver_id;
  guint32 max_push_descriptors; /* 0 without the extension */
  guint64 host_pointer_alignment;
  gboolean dedicates_dma_bufs;                         /* a dma-buf's memory can be bound to only one VkBuffer */
  VkExternalMemoryHandleTypeFlags addressable_handles; /* the shared memory whose address a shader can be given */
  guint32 max_subgroups;                               /* in a workgroup whose subgroup size is asked for */

  GschedVkQueueChoice queues[GSCHED_N_QUEUE_KINDS];
} GschedVkAdapter;

/* Immutable once it is made, but for @validation_error and @watched. */
struct _GschedVulkan
{
  GschedDebugFlags debug;
  VkInstance instance;
  guint32 version;
  gboolean has_labels; /* commands get labels for a debugger */
  guint32 layer_version;
  VkDebugUtilsMessengerEXT messenger; /* only under the validation layer */
  _Atomic (char *) validation_error;  /* the first of the validation layer that nobody has been told */
  GschedLock watching_lock;           /* held while a watched recording runs */
  GschedLock watched_lock;            /* guards the next; the holder of the other may read it without */
  const GschedVkRecording *watched;   /* what the layer's messages are about, or NULL */
  GPtrArray *adapters;
  GSCHED_VK_INSTANCE_FUNCTIONS (GSCHED_VK_DECLARE)
};

typedef struct _GschedVkDevice GschedVkDevice;

/* A VkDeviceMemory, with one VkBuffer over all of it unless it is for images. Immutable once it is made. */
typedef struct
{
  GschedBlock block;
  VkBuffer buffer;
  VkDeviceMemory memory;
  guint32 heap;
  guint64 heap_bytes;                          /* that @memory takes there */
  VkDeviceAddress address;                     /* of the buffer, or 0 if shaders cannot be given one */
  guint64 buffer_alignment;                    /* of the offset at which a further VkBuffer can be bound */
  VkExternalMemoryHandleTypeFlags handle_type; /* 0 for the device's private memory */
} GschedVkBlock;

static inline gboolean
gsched_vk_block_holds_images (const GschedVkBlock *block)
{
  return block->buffer == VK_NULL_HANDLE;
}

/* One way in which shaders see an image. */
typedef struct
{
  VkImageViewType type;
  VkFormat format;
  VkImageUsageFlags usage;
  VkImageView handle;
} GschedVkView;

/* A VkImage at a place in a block. The device's table owns it: gsched-vk-image-table.c says for how long. */
typedef struct
{
  guint64 block_id;
  guint64 offset;
  GschedImageType type;
  VkImage handle;
  GSCHED_VECTOR (GschedVkView) views; /* the submitting thread adds them, while its recording holds the image */
  atomic_bool is_live;                /* its bytes may hold values; submitting sets this without the lock */

  /* The lock of the device's images guards these. */
  guint32 n_recordings;     /* that name it */
  guint64 latest_recording; /* the number of the last that did */
  gboolean has_lost_block;  /* so it has left the table */
  GList idle_link;          /* its data is NULL unless the image is idle */
} GschedVkImage;

typedef GSCHED_VECTOR (GschedVkImage *) GschedVkImageList;

/* What a device knows of images. */
typedef struct
{
  GschedLock lock;          /* guards the rest */
  GTree *table;             /* of GschedVkImage, by block, offset and type */
  GQueue idle;              /* those that nothing needs, the oldest first */
  GHashTable *measurements; /* the memory that each type takes; NULL until there is one */
} GschedVkImages;

typedef struct
{
  GschedSamplerState state;
  gboolean is_for_integers;
  VkSampler handle;
} GschedVkSampler;

/* An image of one zero texel, in a block of its own. */
typedef struct
{
  GschedImageType type;
  gboolean is_written; /* it is for bindings that shaders write */
  GschedBlock *block;
  guint64 cleared_by; /* the number of the last recording that did */
} GschedVkZeroImage;

/* Memory that recordings share, and count references to. */
typedef struct _GschedVkDataBlock GschedVkDataBlock;

/* One descriptor of a pipeline. */
typedef struct
{
  const GschedBinding *binding;
  guint32 region; /* the index among a command's regions, or GSCHED_NONE for a fixed binding */
  VkDescriptorType type;
} GschedVkDescriptor;

/* Immutable once it is made, but for @folded. The device's table holds one of its references, unless it is folded. */
struct _GschedPipeline
{
  GschedVkDevice *device;
  atomic_uint references;
  GschedShader *shader;
  GBytes *code; /* the module that the driver was given */
  guint8 *constants;
  GschedFootprint footprint;
  GSCHED_VECTOR (GschedVkDescriptor) descriptors; /* ascending by set, binding and element */
  GschedIndices addresses;                        /* the shader's bindings that are addresses */
  gboolean has_images;                            /* or samplers */
  GschedBinding counts;                           /* if it is folded */
  gboolean is_folded;
  _Atomic (GschedPipeline *) folded; /* the same for too many workgroups, which it owns; set once, when needed */
  VkPipeline handle;
  VkPipelineLayout layout;
  GSCHED_VECTOR (VkDescriptorSetLayout) sets;
  gboolean pushes_descriptors; /* it needs no descriptor sets */
};

typedef struct _GschedVkCommandPool GschedVkCommandPool;

typedef struct
{
  VkCommandBuffer handle;
  GschedVkCommandPool *pool;
} GschedVkCommandBuffer;

/* A command buffer, and the objects that only it uses. The submitting thread fills it. Then it is immutable, and
 * whichever thread drops the last reference frees it. */
struct _GschedVkRecording
{
  GschedRecording recording;
  guint64 number; /* counts the device's recordings from 1 */
  GschedQueueKind queue;
  GschedVkCommandBuffer command_buffer;
  gboolean needs_host_barrier; /* the host may read what it writes */
  gboolean binds_more;         /* some binding has neighbouring bytes that it does not use */
  VkQueryPool timestamps;      /* if it is timed: one before the first command, and one after each */
  GSCHED_VECTOR (VkDescriptorPool) descriptor_pools;
  guint32 sets_left; /* in the last descriptor pool */
  guint32 descriptors_left;
  gboolean pool_has_images;
  GSCHED_VECTOR (VkBuffer) buffers; /* of arguments that need their own */
  GschedVkImageList images;         /* that it names, each once */
  GSCHED_VECTOR (GschedVkDataBlock *) data_blocks;

  /* Of its last command and its last dispatch, for the validation layer's messages. Borrowed, and may be NULL. */
  const char *label;
  const GschedPipeline *pipeline;
};

typedef struct _GschedVkIndirect GschedVkIndirect;
typedef GSCHED_VECTOR (VkDispatchIndirectCommand) GschedVkGrids;

/* The state of one recording while it is being made. */
typedef struct
{
  GschedVkDevice *device;
  GschedVkRecording *recording;
  VkCommandBuffer commands;
  const GschedPipeline *bound; /* the last that was bound, or NULL */
  GError **error;

  GschedVkIndirect *indirect;  /* NULL for a list without tests, predicates and sizes from tensors */
  gboolean is_indirect;        /* the dispatches that are being recorded are */
  gboolean has_kernel_barrier; /* so later kernels follow all earlier recordings */
  gboolean has_new_arguments;  /* of indirect dispatches, written since the last such barrier */
  GschedVkGrids *listed_grids; /* if not NULL, nothing is recorded, and each indirect dispatch adds its grid here */
} GschedVkRecorder;

/* One kind of queue of a device, with its timeline and its waiter thread. Several of these may share one VkQueue. */
typedef struct
{
  GschedVkDevice *device;
  VkQueue handle;
  VkSemaphore timeline;
  GSList *pools;                /* of command buffers, the latest first; only for the submitting thread */
  VkCommandBuffer host_barrier; /* makes all earlier writes available to the host */
  _Atomic guint64 bound_more;   /* the point of the latest submission with a recording that binds more */
  atomic_bool is_polled;        /* by a caller, since the last submission */

  GschedLock lock; /* guards the next six; the two points may be read without it */
  GschedCond wake; /* for the waiter */
  GSCHED_VECTOR (GschedVkCommandBuffer) spares;
  GschedTaskList in_flight;  /* submissions that are not yet seen to have ended, the oldest first */
  _Atomic guint64 submitted; /* the point of the latest submission */
  _Atomic guint64 reached;   /* that of the latest that is seen to have ended */
  gboolean stopping;

  /* The first submission starts the waiter. */
  gboolean has_waiter;
  pthread_t waiter;
} GschedVkQueue;

/* The kernels that carry out copies, fills and control flow, in the order in which meson.build lists them. */
typedef enum
{
  GSCHED_VK_COPY_BOX_BYTES,
  GSCHED_VK_COPY_BOX_ATOMIC_BYTES,
  GSCHED_VK_COPY_BOX_WORDS,
  GSCHED_VK_COPY_BOX_VECTORS,
  GSCHED_VK_COPY_WORDS,
  GSCHED_VK_COPY_VECTORS,
  GSCHED_VK_FILL,
  GSCHED_VK_FILL_BYTES,
  GSCHED_VK_TEST,
  GSCHED_VK_SIZE,
  /* The first of nine each: for 1, 2 and 3 dimensions, and within those for channels of 8, 16 and 32 bits. */
  GSCHED_VK_CONVERT_LOAD,
  GSCHED_VK_CONVERT_STORE = GSCHED_VK_CONVERT_LOAD + 9,
  GSCHED_VK_N_BUILTINS = GSCHED_VK_CONVERT_STORE + 9
} GschedVkBuiltin;

/* An open GPU: the GschedBackend that gsched_vulkan_open() returns. */
struct _GschedVkDevice
{
  GschedBackend backend;
  const GschedVkAdapter *adapter;
  VkDevice handle;
  GschedVkQueue queues[GSCHED_N_QUEUE_KINDS];

  /* Byte i holds i, so that a fill can copy any single byte. After those come a placeholder for empty arguments, the
   * counts of the folded dispatch that is running, and the last texels of a conversion of three channels. */
  GschedVkBlock *byte_table;
  GschedPipeline *builtins[GSCHED_VK_N_BUILTINS]; /* made at their first use, by the submitting thread */

  GschedVkImages images;

  /* Only for the submitting thread, which makes each at its first use. */
  GSCHED_VECTOR (GschedVkSampler) samplers;
  GSCHED_VECTOR (GschedVkZeroImage) zero_images;
  GschedVkDataBlock *data_block; /* the one that is being handed out */
  GschedVkDataBlock *scratch;    /* for the arguments of indirect dispatches */

  atomic_uint n_allocations;                       /* VkDeviceMemory objects that exist */
  _Atomic guint64 heap_usage[VK_MAX_MEMORY_HEAPS]; /* their bytes */
  _Atomic (GError *) loss;                         /* set once, when the device is lost */
  GschedLostFunc lost;
  gpointer lost_data;

  GschedLock pipelines_lock;      /* guards the next three */
  GHashTable *pipelines;          /* by the shader's checksum and the constants */
  VkPipelineCache pipeline_cache; /* compiling uses it without the lock, since the driver has its own */
  gboolean pipeline_cache_grew;

  GSCHED_VK_DEVICE_FUNCTIONS (GSCHED_VK_DECLARE)
};

#define GSCHED_VK_BUFFER_USAGE                                                                                         \
  (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |        \
   VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT)
#define GSCHED_VK_WORD_BYTES 4
#define GSCHED_VK_BYTE_TABLE_SIZE 256
#define GSCHED_VK_PLACEHOLDER_SIZE 256
#define GSCHED_VK_FOLD_COUNTS_OFFSET (GSCHED_VK_BYTE_TABLE_SIZE + GSCHED_VK_PLACEHOLDER_SIZE)
#define GSCHED_VK_RGB_TAIL_OFFSET (GSCHED_VK_FOLD_COUNTS_OFFSET + 256)
#define GSCHED_VK_RGB_TAIL_SIZE 32
#define GSCHED_VK_VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

/* gsched-vk-errors.c */

/* The one place where a VkResult becomes a GError. @call names the function. */
gboolean gsched_vk_check (VkResult result, const char *call, GError **error);
/* As gsched_vk_check(), and records the loss of the device. */
gboolean gsched_vk_device_check (GschedVkDevice *device, VkResult result, const char *call, GError **error);
gboolean gsched_vk_check_not_lost (GschedVkDevice *device, GError **error);
/* Fails if the validation layer has reported an error since the last call. */
gboolean gsched_vk_check_validation (GschedVulkan *vulkan, GError **error);

/* Adds the name of the command's node to an error that is set. Returns FALSE. */
gboolean gsched_vk_fail_in (const GschedCommand *command, GError **error);

/* Calls a function of the device, and gives whether it succeeded. */
#define GSCHED_VK_CALL(device, error, name, ...)                                                                       \
  gsched_vk_device_check (device, (device)->name (__VA_ARGS__), "vk" #name, error)

/* gsched-vk-threads.c */

/* Every thread that calls the driver must call this. Checking a result does it too. */
void gsched_vk_note_thread (void);
/* These two go around destroying a device or an instance. */
void gsched_vk_begin_destroying (void);
void gsched_vk_end_destroying (void);

/* gsched-vk-adapter.c, gsched-vk-features.c and gsched-vk-matrices.c */

/* A device that cannot be used gets an adapter too, with a refusal. */
GschedVkAdapter *gsched_vk_adapter_new (GschedVulkan *vulkan, VkPhysicalDevice handle);
void gsched_vk_adapter_free (GschedVkAdapter *adapter);
/* Only an extension that gsched-vk-adapter.c lists as wanted is ever found. */
gboolean gsched_vk_adapter_has (const GschedVkAdapter *adapter, const char *extension);
/* Asks for the adapter's features, keeps those that are to be enabled, and adds them to its limits. */
void gsched_vk_adapter_choose_features (GschedVkAdapter *adapter);
/* Fills in the matrix of the adapter's limits, after its features and subgroups. */
void gsched_vk_adapter_choose_matrices (GschedVkAdapter *adapter);

/* gsched-vk-formats.c */

VkFormat gsched_vk_format (GschedFormat format);
/* VK_FORMAT_UNDEFINED if it has none. */
VkFormat gsched_vk_srgb_format (GschedFormat format);
/* For a format of four channels: the unsigned one of the same size, and the bits of an alpha of 1. */
GschedFormat gsched_vk_get_bits_format (GschedFormat format);
guint32 gsched_vk_get_opaque_alpha (GschedFormat format);
/* Fills in the formats of the adapter's limits. */
void gsched_vk_adapter_read_formats (GschedVkAdapter *adapter);

static inline gboolean
gsched_vk_format_allows (const GschedVkAdapter *adapter, GschedFormat format, GschedFormatUse use)
{
  return (adapter->adapter.limits.formats[use] & GSCHED_FORMAT_BIT (format)) != 0;
}

/* gsched-vk-memory-types.c. A set of types has a bit for each. */

typedef enum
{
  GSCHED_VK_MEMORY_PRIVATE, /* only the GPU reaches it */
  GSCHED_VK_MEMORY_SHARED,  /* the GPU and the host both work on it */
  GSCHED_VK_MEMORY_STAGING, /* the host works on it, and the GPU copies it */
} GschedVkMemoryUse;

/* That of buffers in such a pool. */
static inline GschedVkMemoryUse
gsched_vk_get_memory_use (const GschedVkAdapter *adapter, GschedMemoryKind kind)
{
  if (kind == GSCHED_MEMORY_KIND_STAGING)
    return GSCHED_VK_MEMORY_STAGING;
  return adapter->adapter.shares_memory ? GSCHED_VK_MEMORY_SHARED : GSCHED_VK_MEMORY_PRIVATE;
}

gboolean gsched_vk_adapter_read_memory (GschedVkAdapter *adapter, GError **error);
/* The set of those that have all of the @wanted flags. */
guint32 gsched_vk_find_memory_types (const GschedVkAdapter *adapter, VkMemoryPropertyFlags wanted);
/* The best of the @allowed types for that use, or GSCHED_NONE. */
guint32 gsched_vk_choose_memory_type (const GschedVkAdapter *adapter, GschedVkMemoryUse use, guint32 allowed);
/* The same, but a GPU that shares its memory turns to another heap when the best is full. */
guint32 gsched_vk_choose_memory_type_with_room (const GschedVkDevice *device,
                                                GschedVkMemoryUse use,
                                                const VkMemoryRequirements *needs);

/* gsched-vk-memory.c */

gboolean gsched_vk_create_buffer (GschedVkDevice *device,
                                  guint64 size,
                                  VkExternalMemoryHandleTypeFlags handle_type,
                                  VkBuffer *buffer,
                                  GError **error);
/* Gives the block its memory, and binds nothing to that. */
gboolean gsched_vk_allocate_memory (GschedVkBlock *block, const VkMemoryAllocateInfo *info, GError **error);
/* It has a buffer, and no memory yet. */
GschedVkBlock *
gsched_vk_block_new (GschedVkDevice *device, guint64 size, VkExternalMemoryHandleTypeFlags handle_type, GError **error);
/* Allocates the block's memory, and binds its buffer to that. */
gboolean gsched_vk_block_allocate_memory (GschedVkBlock *block, const VkMemoryAllocateInfo *info, GError **error);
GschedBlock *gsched_vk_allocate (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error);
void gsched_vk_free_block (GschedBlock *block);
gboolean gsched_vk_sync (const GschedRegion *region, GschedAccess direction, GError **error);

/* gsched-vk-external.c */

void gsched_vk_adapter_read_address (GschedVkAdapter *adapter);
void gsched_vk_adapter_read_interop (GschedVkAdapter *adapter);
GschedBlock *gsched_vk_import (GschedBackend *backend, const GschedImport *import, GError **error);
int gsched_vk_export (GschedBackend *backend, guint64 size, GError **error);
/* Records that the queue acquires a dma-buf from its other users, or releases it to them. */
void
gsched_vk_record_ownership_transfer (const GschedVkRecording *recording, const GschedVkBlock *block, gboolean acquires);
/* A fence that can be exported. */
gboolean gsched_vk_create_fence (GschedVkDevice *device, VkFence *fence, GError **error);
/* A sync_file, or -1 if the driver gives none. */
int gsched_vk_export_fence (GschedVkDevice *device, VkFence fence);

/* gsched-vk-images.c */

/* It has no memory yet. */
gboolean gsched_vk_create_image (GschedVkDevice *device, const GschedImageType *type, VkImage *image, GError **error);
gboolean gsched_vk_measure_image (GschedBackend *backend,
                                  const GschedImageType *type,
                                  GschedImageMemory *memory,
                                  GError **error);
GschedBlock *gsched_vk_allocate_for_images (GschedBackend *backend, guint64 size, GError **error);
/* The view that @binding needs, which lasts as long as the image. For the submitting thread. */
gboolean gsched_vk_image_get_view (
    GschedVkDevice *device, GschedVkImage *image, const GschedBinding *binding, VkImageView *handle, GError **error);

static inline VkImageSubresourceRange
gsched_vk_image_get_range (const GschedVkImage *image)
{
  return (VkImageSubresourceRange){
    .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
    .levelCount = 1,
    .layerCount = image->type.layers,
  };
}

/* gsched-vk-image-table.c */

void gsched_vk_images_init (GschedVkImages *images);
/* After all blocks of images are freed. */
void gsched_vk_images_clear (GschedVkImages *images);
/* Finds or makes the region's image, which the recording then holds. */
GschedVkImage *gsched_vk_use_image (GschedVkRecorder *recorder, const GschedRegion *region);
void gsched_vk_recording_drop_images (GschedVkRecording *recording);
void gsched_vk_release_images (GschedBlock *block, guint64 offset, guint64 size);
/* For a block that is being freed. */
void gsched_vk_forget_images (GschedBlock *block);

/* gsched-vk-layout.c and gsched-vk-builtins.c */

/* Fills in the pipeline's descriptors, addresses, sets and layout. */
gboolean gsched_vk_pipeline_make_layout (GschedPipeline *pipeline, GError **error);
/* For the submitting thread. The device keeps the reference. */
GschedPipeline *gsched_vk_get_builtin (GschedVkDevice *device, GschedVkBuiltin builtin, GError **error);

/* gsched-vk-pipeline.c */

gboolean gsched_vk_pipelines_init (GschedVkDevice *device, GError **error);
/* Writes the driver's pipeline cache to disk. */
void gsched_vk_pipelines_save (GschedVkDevice *device);
void gsched_vk_pipelines_clear (GschedVkDevice *device);
GschedPipeline *
gsched_vk_get_pipeline (GschedBackend *backend, GschedShader *shader, const guint8 *constants, GError **error);
/* The first call compiles. @pipeline keeps the reference. */
GschedPipeline *gsched_vk_get_folded (GschedPipeline *pipeline, GError **error);
gboolean gsched_vk_prepare_size (GschedPipeline *pipeline, const guint64 size[3], GError **error);
void gsched_vk_unref_pipeline (GschedPipeline *pipeline);
void gsched_vk_trim_pipelines (GschedBackend *backend);

/* gsched-vk-command-buffers.c */

/* These two are for the submitting thread. */
gboolean gsched_vk_command_buffer_begin (GschedVkQueue *queue, GschedVkCommandBuffer *buffer, GError **error);
void gsched_vk_command_buffer_free (GschedVkQueue *queue, GschedVkCommandBuffer buffer);
/* From any thread, for one that has been ended and does not run. */
void gsched_vk_command_buffer_recycle (GschedVkQueue *queue, GschedVkCommandBuffer buffer);
void gsched_vk_command_pools_clear (GschedVkQueue *queue);

/* gsched-vk-descriptors.c */

/* The smallest region around @region that can be bound as an array of words. */
GschedRegion gsched_vk_widen_to_words (const GschedVkDevice *device, const GschedRegion *region);
/* @regions has one for each of the shader's bindings, and @params is all of its parameters. */
gboolean gsched_vk_bind_arguments (GschedVkRecorder *recorder,
                                   const GschedPipeline *pipeline,
                                   const GschedRegion *regions,
                                   const guint8 *params);

/* gsched-vk-samplers.c, gsched-vk-zero-images.c and gsched-vk-data-blocks.c, for the submitting thread */

/* The device keeps the sampler. */
gboolean gsched_vk_get_sampler (
    GschedVkDevice *device, GschedSamplerState state, gboolean is_for_integers, VkSampler *handle, GError **error);
void gsched_vk_samplers_clear (GschedVkDevice *device);
/* An image that suits @binding, and is zero for the next dispatch. */
GschedVkImage *gsched_vk_use_zero_image (GschedVkRecorder *recorder, const GschedBinding *binding);
void gsched_vk_zero_images_clear (GschedVkDevice *device);
/* Gives @region, of which only the size is set, bytes that last as long as the recording: @data, and then zeros. */
gboolean gsched_vk_store_data (GschedVkRecorder *recorder, const guint8 *data, guint64 n_data, GschedRegion *region);
/* At least @size bytes of the device's memory, which last as long as the recording. Other recordings use them too. */
GschedBlock *gsched_vk_use_scratch (GschedVkRecorder *recorder, guint64 size);
/* From any thread. */
void gsched_vk_data_block_unref (GschedVkDataBlock *self);

/* gsched-vk-record-images.c and gsched-vk-record-convert.c */

/* The barrier that starts an image's life. */
VkImageMemoryBarrier gsched_vk_image_get_transition (const GschedVkImage *image);
/* Records the one barrier before commands that have none between them, if they need one: it starts the lives of all
 * their fresh images. @waits says that they must follow earlier commands in any case. */
gboolean
gsched_vk_record_layer_start (GschedVkRecorder *recorder, const GschedCommand *commands, guint32 count, gboolean waits);
gboolean gsched_vk_record_conversion (GschedVkRecorder *recorder, const GschedCommand *command);
gboolean gsched_vk_record_image_fill (GschedVkRecorder *recorder, const GschedCommand *command);
/* Sets all of the tensor's values to zero. */
void gsched_vk_record_clear (const GschedVkRecorder *recorder, const GschedVkImage *image);
static inline gboolean
gsched_vk_is_converted_by_kernel (const GschedImageType *type)
{
  return gsched_format_get_info (type->format)->channels == 4;
}

gboolean gsched_vk_record_kernel_conversion (GschedVkRecorder *recorder,
                                             const GschedRegion *image,
                                             const GschedRegion *linear,
                                             gboolean makes_image);
/* Follows a kernel: sets alpha to 1 in each image of three channels that it writes. */
gboolean gsched_vk_record_alpha_resets (GschedVkRecorder *recorder, const GschedCommand *command);

/* gsched-vk-record-dispatch.c */

gboolean gsched_vk_record_dispatch (GschedVkRecorder *recorder,
                                    GschedPipeline *pipeline,
                                    const GschedRegion *regions,
                                    const guint8 *params,
                                    const guint64 size[3]);

/* gsched-vk-record-copies.c */

/* Records vkCmdCopyBuffer between barriers of its own. */
void gsched_vk_record_transfer (const GschedVkRecorder *recorder,
                                const GschedBlock *from,
                                const GschedBlock *to,
                                guint32 count,
                                const VkBufferCopy *ranges);
gboolean gsched_vk_record_copy (GschedVkRecorder *recorder, const GschedCommand *command);
gboolean gsched_vk_record_box (GschedVkRecorder *recorder, const GschedCommand *command);
gboolean gsched_vk_record_fill (GschedVkRecorder *recorder, const GschedCommand *command);

/* gsched-vk-record.c */

/* Makes later kernels wait for earlier ones, with any number of images' transitions between them. */
void
gsched_vk_record_kernel_barrier (GschedVkRecorder *recorder, const VkImageMemoryBarrier *transitions, guint32 count);
/* Goes on both sides of a kernel, which @binds_more if it binds bytes of a neighbour that it leaves alone. */
void gsched_vk_record_neighbour_barrier (GschedVkRecorder *recorder, gboolean binds_more);
/* These go around a transfer command. The barriers between kernels do not cover one, so among those it brings its own.
 */
void gsched_vk_begin_transfer (const GschedVkRecorder *recorder);
void gsched_vk_end_transfer (const GschedVkRecorder *recorder);
/* Adds to @grids that of each indirect dispatch that recording @command would make, in their order. */
gboolean gsched_vk_list_indirect_grids (GschedVkDevice *device,
                                        const GschedCommand *command,
                                        GschedVkGrids *grids,
                                        GError **error);
GschedRecording *
gsched_vk_record (GschedBackend *backend, GschedQueueKind queue, const GschedCommandList *list, GError **error);
/* As gsched_vk_record(), with timestamps if @timed and the queue has them. */
GschedVkRecording *gsched_vk_record_timed (
    GschedVkDevice *device, GschedQueueKind queue, const GschedCommandList *list, gboolean timed, GError **error);
/* Makes the queue's @host_barrier. */
gboolean gsched_vk_record_host_barrier (GschedVkDevice *device, GschedQueueKind queue, GError **error);
void gsched_vk_free_recording (GschedRecording *recording);

/* gsched-vk-submit.c */

gboolean gsched_vk_submit (GschedBackend *backend, GschedSubmission *submission, GError **error);
/* Destroys the fence that submitting made for it, if any. */
void gsched_vk_submission_destroy_fence (GschedVkDevice *device, GschedSubmission *submission);

/* gsched-vk-queue.c */

gboolean gsched_vk_queue_init (GschedVkDevice *device, GschedQueueKind kind, GError **error);
/* Starts the waiter thread, unless it runs already. */
gboolean gsched_vk_queue_start (GschedVkQueue *queue, GError **error);
/* Takes over a submission that the driver has accepted. Its @done may run before this returns. */
void gsched_vk_queue_watch (GschedVkQueue *queue, GschedSubmission *submission);
/* Waits until all submissions have ended, and joins the waiter. */
void gsched_vk_queue_stop (GschedVkQueue *queue);
void gsched_vk_queue_clear (GschedVkQueue *queue);
void gsched_vk_poll (GschedBackend *backend);

/* gsched-vk-timestamps.c */

/* Fills the @timings of a submission that has ended. */
void gsched_vk_read_timings (GschedVkDevice *device, const GschedSubmission *submission);
