/* Stands between gsched and the Vulkan loader, so that the real backend meets drivers and faults that are not at hand.
 * Set the fields before the context lists its devices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <vulkan/vulkan.h>

#define SHIM_MAX_TYPES 4
#define SHIM_ATOM 256

typedef struct
{
  VkMemoryPropertyFlags flags;
  VkDeviceSize heap_bytes; /* types that are of one size, and all local or all not, share a heap */
} ShimMemoryType;

typedef struct
{
  _Atomic VkResult result;       /* a device that is lost stays lost */
  atomic_int countdown;          /* the call that takes this to 0 gives the result */
  const char *only;              /* if not NULL, only calls of this function count */
  GCancellable *cancellable;     /* if not NULL, that call cancels it */
  _Atomic (const char *) victim; /* the function that it was */
} ShimFault;

typedef struct
{
  gboolean has_no_loader;
  gboolean cannot_create_devices;
  gboolean is_hardware;   /* a software device passes for a discrete GPU */
  gboolean is_integrated; /* or for an integrated one */
  gboolean is_vulkan_1_0;
  gboolean is_vulkan_1_2;
  gboolean has_least_limits;     /* on workgroups, shared memory, buffers and push constants, that Vulkan 1.2 allows */
  gboolean lacks_buffer_atomics; /* these two are of 64-bit integers */
  gboolean lacks_shared_atomics;
  gboolean lacks_float64;
  gboolean lacks_storage8; /* storageBuffer8BitAccess */
  gboolean is_listed_twice;
  gboolean has_two_drivers;
  gboolean has_copy_engine;           /* a family of transfer-only queues */
  gboolean copy_engine_decodes_video; /* so it is not to be used */
  gboolean drops_barriers;
  gboolean
      is_laptop; /* it is listed twice: as a discrete GPU at 0000:01:00.0, and as an integrated one at 0000:00:02.0 */
  const char *pci_address; /* of the form 0000:00:05.0 */
  dev_t render_node;
  const char *hidden_extension; /* hides all whose names start so */
  /* If there are any, they take the place of the driver's. Memory that is not coherent really loses what is not
   * flushed. */
  ShimMemoryType types[SHIM_MAX_TYPES];
  guint32 dma_buf_types;  /* if not 0, a bit for each of those that an imported dma-buf can have */
  guint64 max_allocation; /* as stated */
  guint32 max_storage_range;
  guint32 min_storage_alignment;
  guint32 min_uniform_alignment;
  guint32 max_workgroups[3]; /* as stated */
  guint32 max_uniform_buffers;
  guint32 max_storage_buffers;
  guint32 max_image_side; /* along each axis, whatever the dimensions */
  guint32 max_image_layers;
  VkFormat weak_format; /* it lacks the next */
  VkFormatFeatureFlags hidden_format_features;
  gboolean lacks_addresses;        /* bufferDeviceAddress */
  _Atomic guint64 largest_granted; /* whatever is stated */
  atomic_int max_live_allocations; /* whatever is stated */
  guint32 max_allocation_count;    /* as stated */
  ShimFault fault;
  /* If not NULL, it may put a function of the test's own before the one of that name. */
  PFN_vkVoidFunction (*wrap) (const char *name, PFN_vkVoidFunction function);
  atomic_int held_submit;    /* the submit of this number does not return until this changes */
  atomic_int awaited_submit; /* no wait returns before the submit of this number */

  atomic_int sync_file; /* if not 0, the driver's fences are duplicates of this */

  atomic_int n_sync_files;
  atomic_int n_instances;
  atomic_int n_devices;
  atomic_int n_destroyed_devices;
  atomic_int n_submits;
  atomic_int n_transfer_submits;
  atomic_int n_polls;
  atomic_int n_live_objects;
  atomic_int n_compute_barriers;
  atomic_int n_indirect_barriers; /* that hold back the reading of indirect arguments */
  atomic_int n_dispatches;        /* ever recorded, but for indirect ones */
  atomic_int n_images;            /* ever bound to memory */
  atomic_int n_image_copies;      /* ever recorded, to or from a buffer */
  atomic_int n_shader_modules;    /* ever made */
  atomic_int n_live_allocations;
  atomic_int n_flushes;
  atomic_uint mapped_types;       /* a bit for each of @types that was mapped */
  atomic_uint allocated_types;    /* the same for those that were allocated */
  _Atomic guint64 pushed_offsets; /* of all storage buffers in pushed descriptors, ORed together */
  atomic_int n_violations;        /* of the rules for what the shim states */
} Shim;

extern Shim shim;

void shim_reset (void);
/* Gives the GPU the types and the two heaps that RADV makes of an APU's memory. The host cannot map type 0. */
void shim_share_as_amd (guint64 third);
/* Meanwhile all contexts must be alike: they get the real instance and devices that earlier ones have left. */
void shim_set_recycling (gboolean recycles);
