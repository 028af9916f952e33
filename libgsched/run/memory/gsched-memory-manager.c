/* Gives each device its pools, and keeps the machine model up to date.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-memory-manager.h"

#include "device/cpu/gsched-cpu.h"
#include "run/memory/gsched-describe-machine.h"

static void
add_pool (GschedMemoryManager *memory, GschedDeviceState *device, guint index, GschedMemoryKind kind, guint64 budget)
{
  memory->pools[index] =
      (GschedPool){ .memory = memory, .device = device, .index = index, .kind = kind, .budget = budget };
}

static void
device_added (GschedDeviceState *device, gpointer data)
{
  GschedMemoryManager *memory = data;

  if (device->index == GSCHED_HOST)
    {
      add_pool (memory, device, GSCHED_HOST, GSCHED_MEMORY_KIND_HOST, gsched_cpu_get_memory_bytes ());
      return;
    }

  add_pool (memory, device, gsched_own_pool (device->index), GSCHED_MEMORY_KIND_DEVICE,
            MIN (device->adapter->memory_bytes, memory->gpu_budget));
  add_pool (memory, device, gsched_staging_pool (device->index), GSCHED_MEMORY_KIND_STAGING,
            gsched_cpu_get_memory_bytes ());
}

GschedMemoryManager *
gsched_memory_manager_new (GschedDeviceList *devices, guint64 gpu_budget)
{
  GschedMemoryManager *memory = gsched_refcounted_new (GschedMemoryManager);

  memory->system = devices->system;
  memory->devices = gsched_device_list_ref (devices);
  memory->gpu_budget = gpu_budget;
  memory->constants = g_hash_table_new (NULL, NULL);
  gsched_device_list_watch (devices, device_added, memory);
  return memory;
}

GschedMemoryManager *
gsched_memory_manager_ref (GschedMemoryManager *memory)
{
  return gsched_refcounted_ref (memory);
}

/* The host has one pool, and each GPU two. */
static guint
count_pools (const GschedMemoryManager *memory)
{
  return 2 * memory->devices->count - 1;
}

static void
manager_clear (gpointer data)
{
  GschedMemoryManager *memory = data;

  gsched_assert (g_hash_table_size (memory->constants) == 0 && memory->file_bytes == 0);

  for (guint pool = 0; pool < count_pools (memory); pool++)
    gsched_pool_clear (&memory->pools[pool]);
  g_clear_pointer (&memory->model, gsched_machine_model_unref);
  g_hash_table_unref (memory->constants);
  gsched_device_list_unref (memory->devices);
}

void
gsched_memory_manager_unref (GschedMemoryManager *memory)
{
  gsched_refcounted_unref (memory, manager_clear);
}

void
gsched_memory_manager_trim (GschedMemoryManager *memory)
{
  for (guint pool = 0; pool < count_pools (memory); pool++)
    gsched_pool_trim (&memory->pools[pool]);
}

const GschedMachineModel *
gsched_memory_manager_get_model_locked (GschedMemoryManager *memory)
{
  guint n_devices = memory->devices->count;

  gsched_assert_locked (&memory->system->order_lock);

  if (memory->model == NULL || memory->model->n_devices != n_devices)
    {
      g_clear_pointer (&memory->model, gsched_machine_model_unref);
      memory->model = gsched_describe_machine (memory->pools, n_devices);
    }
  return memory->model;
}

static gboolean
has_lost_a_device (const GschedMemoryManager *memory)
{
  for (guint device = 0; device < memory->model->n_devices; device++)
    if (memory->model->devices[device].usable && memory->devices->items[device]->failure != NULL)
      return TRUE;
  return FALSE;
}

GschedMachineModel *
gsched_memory_manager_get_model (GschedMemoryManager *memory)
{
  GSCHED_LOCKED (&memory->system->order_lock);

  if (memory->model != NULL && has_lost_a_device (memory))
    g_clear_pointer (&memory->model, gsched_machine_model_unref);
  return gsched_machine_model_ref ((GschedMachineModel *) gsched_memory_manager_get_model_locked (memory));
}

void
gsched_memory_manager_forget_model (GschedMemoryManager *memory)
{
  GSCHED_LOCKED (&memory->system->order_lock);

  g_clear_pointer (&memory->model, gsched_machine_model_unref);
}
