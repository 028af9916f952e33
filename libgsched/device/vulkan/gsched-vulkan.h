/* The Vulkan backend, in terms that need no Vulkan header. Only this folder includes one.
 *
 * A GschedVulkan is the loaded library with its instance. It lists a GschedAdapter for each GPU, and opening an adapter
 * gives a GschedBackend (device/gsched-backend.h). gsched-vk.h tells which file does what.
 *
 * The engine owns the GschedVulkan, and that its adapters. The list and the adapters never change, so any thread may
 * read them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-address.h"
#include "device/gsched-backend.h"

typedef struct _GschedVulkan GschedVulkan;

/* Best first. */
typedef enum
{
  GSCHED_ADAPTER_DISCRETE,
  GSCHED_ADAPTER_INTEGRATED,
  GSCHED_ADAPTER_OTHER,
  GSCHED_ADAPTER_SOFTWARE
} GschedAdapterType;

/* What is known of a GPU without opening it. It lasts as long as its GschedVulkan. */
typedef struct
{
  char *name;
  char *driver;
  char *identity; /* of the device and the driver's version, for caches */
  char *refusal;  /* why it cannot be used, or NULL */
  GschedAdapterType type;
  guint vendor_id; /* these two are those of PCI, for a GPU on that bus */
  guint device_id;
  GschedGpuAddress address;
  GschedInterop interop; /* what it can share with other programs */
  GschedLimits limits;
  guint n_cores;           /* each runs whole workgroups */
  guint subgroup_size;     /* of a kernel that asks for none */
  guint n_queues;          /* the distinct VkQueues behind the compute, upload and download queues */
  guint64 memory_bytes;    /* how much of its memory the library may use */
  gboolean shares_memory;  /* the host reads and writes its memory at full speed */
  guint64 coherence_bytes; /* the host and the device must not write within one aligned range of this size at once */
  /* What gsched itself places starts at a multiple of this too. A user's view need only suit @limits. */
  guint64 placing_alignment;
} GschedAdapter;

/* Tells that the device was lost. It runs once, on the thread whose call to the driver found that out. */
typedef void (*GschedLostFunc) (const GError *error, gpointer data);

/* Loads Vulkan and lists its devices. */
GschedVulkan *gsched_vulkan_new (GschedDebugFlags debug, GError **error);
/* After all its backends. */
void gsched_vulkan_free (GschedVulkan *vulkan);
/* Best first; NULL past the last. */
const GschedAdapter *gsched_vulkan_get_adapter (const GschedVulkan *vulkan, guint index);
/* Whether it may be the GPU at @address, whose PCI ids are 0 on another bus. An old driver tells no address. */
gboolean
gsched_adapter_may_be (const GschedAdapter *adapter, const GschedGpuAddress *address, guint vendor_id, guint device_id);
/* @adapter must have no refusal. */
GschedBackend *
gsched_vulkan_open (const GschedAdapter *adapter, GschedLostFunc lost, gpointer lost_data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedVulkan, gsched_vulkan_free)
