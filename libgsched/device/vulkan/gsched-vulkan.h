/* The Vulkan backend, in terms that need no Vulkan header.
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

/* A GPU that is not opened yet. It lasts as long as its GschedVulkan. */
typedef struct
{
  char *name;
  char *driver;
  char *identity; /* of the device and the driver's version, for caches */
  char *refusal;  /* why it cannot be used, or NULL */
  GschedAdapterType type;
  GschedAddress address;
  GschedInterop interop;
  GschedLimits limits;
  guint n_cores;  /* each takes whole workgroups */
  guint n_queues; /* distinct ones in use */
  guint64 memory_bytes;
  gboolean shares_memory; /* the host reads and writes its memory at full speed */
  guint64 coherence_bytes;
} GschedAdapter;

/* Runs once, on any thread. */
typedef void (*GschedLostFunc) (const GError *error, gpointer data);

/* Loads Vulkan and lists its devices. */
GschedVulkan *gsched_vulkan_new (GschedDebugFlags debug, GError **error);
/* After all its backends. */
void gsched_vulkan_free (GschedVulkan *vulkan);
/* Best first; NULL past the last. */
const GschedAdapter *gsched_vulkan_get_adapter (const GschedVulkan *vulkan, guint index);
GschedBackend *
gsched_vulkan_open (const GschedAdapter *adapter, GschedLostFunc lost, gpointer lost_data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedVulkan, gsched_vulkan_free)
