/* Makes a machine model from the devices' limits and speeds, and their pools' budgets.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-describe-machine.h"

#include "device/cpu/gsched-cpu.h"

static void
describe_gpu (GschedMachineModel *model, const GschedDeviceState *gpu)
{
  GschedDeviceModel *described = &model->devices[gpu->index];
  const GschedAdapter *adapter = gpu->adapter;

  model->names[gpu->index] = g_strdup (adapter->name);
  described->sharing = adapter->shares_memory ? GSCHED_SHARING_SHARED : GSCHED_SHARING_STAGED;
  described->software = gsched_device_state_is_software (gpu);
  described->coherence_bytes = adapter->coherence_bytes;
  described->placing_alignment = adapter->placing_alignment;
  described->limits = adapter->limits;
  if (adapter->shares_memory)
    return;

  model->links[GSCHED_HOST][gpu->index] =
      (GschedLink){ .latency_us = gpu->speed.submit_us, .bytes_per_us = gpu->speed.upload_bytes_per_us };
  model->links[gpu->index][GSCHED_HOST] =
      (GschedLink){ .latency_us = gpu->speed.submit_us, .bytes_per_us = gpu->speed.download_bytes_per_us };
}

static void
describe_device (GschedMachineModel *model, const GschedPool *own_pool)
{
  const GschedDeviceState *device = own_pool->device;
  GschedDeviceModel *described = &model->devices[device->index];

  /* Every model starts with the host. */
  if (device->index != GSCHED_HOST)
    gsched_machine_model_add (model, device->id, GSCHED_DEVICE_KIND_GPU);
  gsched_assert (model->n_devices == device->index + 1);

  described->usable = device->is_allowed && device->failure == NULL;
  described->memory_bytes = own_pool->budget;
  described->launch_us = device->speed.launch_us;
  described->barrier_us = device->speed.barrier_us;
  described->submit_us = device->speed.submit_us;
  described->bytes_per_us = device->speed.bytes_per_us;
  if (device->index == GSCHED_HOST)
    described->limits.alignment = GSCHED_CPU_ALIGNMENT;
  else
    describe_gpu (model, device);
}

/* Between two GPUs, bytes go down, through a copy on the host that reads and writes each, and up. */
static GschedLink
link_through_host (const GschedMachineModel *model, guint from, guint to)
{
  const GschedLink *down = &model->links[from][GSCHED_HOST];
  const GschedLink *up = &model->links[GSCHED_HOST][to];
  const GschedDeviceModel *host = &model->devices[GSCHED_HOST];
  double byte_us = gsched_bytes_us (1, down->bytes_per_us) + gsched_bytes_us (2, host->bytes_per_us) +
                   gsched_bytes_us (1, up->bytes_per_us);

  return (GschedLink){ .latency_us = down->latency_us + host->submit_us + up->latency_us, .bytes_per_us = 1 / byte_us };
}

GschedMachineModel *
gsched_describe_machine (const GschedPool *pools, guint n_devices)
{
  GschedMachineModel *model = gsched_machine_model_new ();

  for (guint device = 0; device < n_devices; device++)
    describe_device (model, &pools[gsched_own_pool (device)]);

  for (guint from = 1; from < n_devices; from++)
    for (guint to = 1; to < n_devices; to++)
      if (from != to)
        model->links[from][to] = link_through_host (model, from, to);
  return model;
}
