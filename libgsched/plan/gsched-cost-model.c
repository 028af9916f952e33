/* The cost model's formulas for moving bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-cost-model.h"

/* The device at whose end of a link a pool lies. Staging memory is the host's. */
static guint
link_end (guint pool)
{
  return gsched_pool_is_own (pool) ? gsched_pool_device (pool) : GSCHED_HOST;
}

static double
host_copy_us (const GschedMachineModel *model, guint64 bytes)
{
  return gsched_bytes_us (gsched_cost_traffic (bytes, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE),
                          model->devices[GSCHED_HOST].bytes_per_us);
}

double
gsched_cost_copy_us (const GschedSpeed *speed, GschedQueueKind queue, guint64 bytes)
{
  if (queue == GSCHED_QUEUE_UPLOAD)
    return speed->launch_us + gsched_bytes_us (bytes, speed->upload_bytes_per_us);
  if (queue == GSCHED_QUEUE_DOWNLOAD)
    return speed->launch_us + gsched_bytes_us (bytes, speed->download_bytes_per_us);
  return gsched_cost_command_us (speed, gsched_cost_traffic (bytes, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE));
}

double
gsched_cost_conversion_us (const GschedMachineModel *model, guint device, guint64 bytes)
{
  GschedSpeed speed = gsched_machine_model_get_speed (model, device);

  return gsched_cost_copy_us (&speed, GSCHED_QUEUE_COMPUTE, bytes);
}

double
gsched_cost_hop_us (const GschedMachineModel *model, GschedHop hop, guint to, guint64 bytes)
{
  if (gsched_queue_device (hop.queue) == GSCHED_HOST)
    return host_copy_us (model, bytes);
  return gsched_cost_link_us (model, link_end (hop.source), link_end (to), bytes);
}

double
gsched_cost_transfer_us (const GschedMachineModel *model, guint from_pool, guint device, guint64 bytes)
{
  double link_us = gsched_cost_link_us (model, link_end (from_pool), device, bytes);

  /* The host makes the last copy into a pool that it reaches. Hops overlap, so the slower one counts. */
  if (gsched_machine_model_host_reaches (model, gsched_own_pool (device)))
    return MAX (link_us, host_copy_us (model, bytes));
  return link_us;
}

double
gsched_cost_eviction_us (const GschedMachineModel *model, guint device, guint64 missing_bytes, guint64 free_bytes)
{
  if (missing_bytes <= free_bytes)
    return 0;

  /* All the missing bytes count, not only the excess. Buffers are evicted whole, so the excess is too little; and the
   * plan cache sees the same costs for as long as the pool stays too full. */
  if (model->devices[device].sharing == GSCHED_SHARING_SHARED)
    return gsched_bytes_us (missing_bytes, model->devices[GSCHED_HOST].bytes_per_us);
  return gsched_bytes_us (missing_bytes, model->links[device][GSCHED_HOST].bytes_per_us);
}
