/* The devices of one context: the CPU, and then the GPUs that the context may use, best first.
 *
 * Even listing GPUs wakes a laptop's discrete one, so they are listed only when something asks for them. From then on
 * the list never changes. The engine and the memory manager hold references to it. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/queue/gsched-device-state.h"

typedef struct
{
  const char *const *allowed; /* ids and addresses, of which "gpu" means every GPU; NULL allows all */
  gboolean low_power;
  GschedDebugFlags debug;
  guint n_workers;
} GschedDeviceOptions;

/* Is told of each device, before any other thread can see it. */
typedef void (*GschedDeviceAddedFunc) (GschedDeviceState *device, gpointer data);

typedef struct
{
  GschedJobSystem *system;
  GschedDeviceOptions options;
  GschedDeviceAddedFunc added;
  gpointer added_data;

  /* By index. An item is set before it is counted, so they are read without a lock. */
  GschedDeviceState *items[GSCHED_MAX_DEVICES];
  atomic_uint count;

  GschedLock lock; /* guards the next three until @has_gpus_listed */
  GschedVulkan *vulkan;
  GError *vulkan_error;
  GPtrArray *refusals; /* text on each GPU that is passed over */
  atomic_bool has_gpus_listed;
} GschedDeviceList;

/* A list of the CPU alone. It calls no driver. */
GschedDeviceList *gsched_device_list_new (GschedJobSystem *system, const GschedDeviceOptions *options);
GschedDeviceList *gsched_device_list_ref (GschedDeviceList *devices);
void gsched_device_list_unref (GschedDeviceList *devices);
/* Once, before the list is used. @added is called at once for the CPU. */
void gsched_device_list_watch (GschedDeviceList *devices, GschedDeviceAddedFunc added, gpointer data);

/* Loads Vulkan, unless only the CPU is allowed, and adds each allowed GPU. Later calls do nothing. */
void gsched_device_list_add_gpus (GschedDeviceList *devices);
/* The same for work that may use a GPU. It fails if validation was asked for and is missing. */
gboolean gsched_device_list_require_gpus (GschedDeviceList *devices, GError **error);
/* Frees the pipelines that no plan, launch or job holds. */
void gsched_device_list_trim_pipelines (GschedDeviceList *devices);
/* By its id, its render node or its PCI address. */
GschedDeviceState *gsched_device_list_find (GschedDeviceList *devices, const char *name, GError **error);
/* Checks that the allowed devices exist. */
gboolean gsched_device_list_check_allowed (GschedDeviceList *devices, GError **error);
/* Why there may be no GPU to use, as sentences to append to a message; empty if there is nothing to say. */
char *gsched_device_list_explain_gpus (GschedDeviceList *devices);
