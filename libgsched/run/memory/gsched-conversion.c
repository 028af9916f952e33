/* Chooses the way between an image and any other replica, and adds its jobs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-conversion.h"

#include "run/memory/gsched-transfer.h"

/* A conversion to or from staging memory keeps the compute queue waiting for the bus. Below this size that is shorter
 * than the 15 µs of a further submission to a transfer queue. */
#define BUS_BOUND_BYTES (256 * GSCHED_KIB)

static GschedPool *
get_staging_pool (const GschedReplica *image)
{
  return gsched_memory_manager_get_staging_pool (image->pool->memory, image->pool->device);
}

GschedPool *
gsched_image_choose_linear_pool (const GschedReplica *image)
{
  gsched_assert (gsched_replica_is_image (image));

  return gsched_pool_has_room (image->pool, image->size) ? image->pool : get_staging_pool (image);
}

/* Adds a job of the image's compute queue. */
static GschedJob *
add_job (GschedTransaction *transaction, const GschedJobClass *klass, const GschedReplica *image, GschedAccess traffic)
{
  GschedJob *job = gsched_transaction_add_job (transaction, klass, sizeof (GschedJob), 2);
  const GschedDeviceState *gpu = image->pool->device;

  job->runner = gpu->runner;
  job->queue = GSCHED_QUEUE_COMPUTE;
  job->cost_us = (float) gsched_cost_command_us (&gpu->speed, gsched_cost_traffic (image->size, traffic));
  return job;
}

static void
describe_start (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_FILL;
}

static void
describe_clear (GschedJob *job, GschedCommand *command)
{
  static const guint8 zeros[8] = { 0 };

  command->kind = GSCHED_COMMAND_FILL;
  command->data = zeros;
  command->n_data = sizeof zeros;
}

void
gsched_add_image_start (GschedTransaction *transaction, GschedReplica *image, gboolean is_cleared)
{
  static const GschedJobClass start_class = { .describe = describe_start };
  static const GschedJobClass clear_class = { .describe = describe_clear };
  GschedJob *job = add_job (transaction, is_cleared ? &clear_class : &start_class, image,
                            is_cleared ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_NONE);

  gsched_job_add_use (job, gsched_replica_use (image, 0, image->size, GSCHED_ACCESS_WRITE,
                                               GSCHED_USE_ESTABLISHES | GSCHED_USE_STARTS_IMAGE));
}

static void
describe_conversion (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_COPY;
}

/* Adds a copy between an image and linear bytes that its GPU reaches. It waits for @gate unless that is NULL. */
static GschedJob *
add_conversion (GschedTransaction *transaction, GschedResourceUse from, GschedResourceUse to, GschedJob *gate)
{
  static const GschedJobClass conversion_class = { .describe = describe_conversion };
  gboolean writes_image = to.resource->image != NULL;
  const GschedReplica *image = gsched_use_get_replica (writes_image ? &to : &from);
  GschedJob *job = add_job (transaction, &conversion_class, image, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE);

  gsched_assert (writes_image != (from.resource->image != NULL));
  gsched_assert (from.size == image->size && to.size == image->size);

  if (gate != NULL)
    gsched_job_depend_on (job, gate, GSCHED_EDGE_DATA);
  to.flags |= GSCHED_USE_REPLACES | (writes_image ? GSCHED_USE_STARTS_IMAGE : 0);
  gsched_job_add_use (job, from);
  gsched_job_add_use (job, to);
  return job;
}

/* Returns the new replica, which the caller drops. */
static GschedReplica *
new_temporary (GschedTransaction *transaction, const GschedReplica *image, GError **error)
{
  GschedReplica *temporary = NULL;

  /* The driver may have less than the budget says. */
  if (gsched_pool_has_room (image->pool, image->size))
    temporary = gsched_replica_new (transaction, image->pool, image->size, NULL);
  if (temporary == NULL)
    temporary = gsched_replica_new (transaction, get_staging_pool (image), image->size, error);
  return temporary;
}

/* Finds the replica through which the bytes of @image pass to or from @other. @temporary is NULL if they need none. */
static gboolean
find_way (GschedTransaction *transaction,
          const GschedReplica *image,
          const GschedResourceUse *other,
          GschedReplica **temporary,
          GError **error)
{
  const GschedReplica *end = gsched_use_get_replica (other);
  gboolean is_near = end->pool == image->pool || end->pool == get_staging_pool (image);
  gboolean crosses_bus = end->pool != image->pool && !gsched_pool_is_mapped (image->pool);

  gsched_assert (other->offset == 0);

  if (!is_near || end->is_borrowed || gsched_replica_is_image (end))
    {
      *temporary = new_temporary (transaction, image, error);
      return *temporary != NULL;
    }

  /* One conversion would do, but a transfer queue crosses the bus while kernels run. */
  *temporary = NULL;
  if (crosses_bus && image->size >= BUS_BOUND_BYTES && gsched_pool_has_room (image->pool, image->size))
    *temporary = gsched_replica_new (transaction, image->pool, image->size, NULL);
  return TRUE;
}

static GschedResourceUse
use_whole (GschedReplica *replica, GschedAccess access, GschedUseFlags flags)
{
  return gsched_replica_use (replica, 0, replica->size, access, flags);
}

static gboolean
transfer_linear_bytes (GschedTransaction *transaction,
                       GschedResourceUse from,
                       GschedResourceUse to,
                       GschedJob *gate,
                       GschedJob *join,
                       GError **error)
{
  GschedReplica *temporary;
  gboolean is_added;

  if (to.resource->image == NULL)
    return gsched_add_transfer (transaction, from, to, gate, join, error);

  gsched_assert (to.flags & GSCHED_USE_ESTABLISHES);

  if (!find_way (transaction, gsched_use_get_replica (&to), &from, &temporary, error))
    return FALSE;
  if (temporary == NULL)
    {
      gsched_job_depend_on (join, add_conversion (transaction, from, to, gate), GSCHED_EDGE_DATA);
      return TRUE;
    }

  /* A transfer that fails breaks the temporary, and so fails the conversion. */
  is_added =
      gsched_add_transfer (transaction, from, use_whole (temporary, GSCHED_ACCESS_WRITE, to.flags), gate, join, error);
  from = use_whole (temporary, GSCHED_ACCESS_READ, from.flags);
  if (is_added)
    gsched_job_depend_on (join, add_conversion (transaction, from, to, NULL), GSCHED_EDGE_DATA);
  gsched_replica_drop (transaction, temporary);
  return is_added;
}

gboolean
gsched_add_converting_transfer (GschedTransaction *transaction,
                                GschedResourceUse from,
                                GschedResourceUse to,
                                GschedJob *gate,
                                GschedJob *join,
                                GError **error)
{
  GschedReplica *temporary;
  GschedJob *conversion;
  gboolean is_added;

  if (from.resource->image == NULL)
    return transfer_linear_bytes (transaction, from, to, gate, join, error);

  if (!find_way (transaction, gsched_use_get_replica (&from), &to, &temporary, error))
    return FALSE;
  if (temporary == NULL)
    {
      gsched_job_depend_on (join, add_conversion (transaction, from, to, gate), GSCHED_EDGE_DATA);
      return TRUE;
    }

  /* If the rest cannot be added, this conversion writes only a temporary that nobody reads. */
  conversion = add_conversion (transaction, from,
                               use_whole (temporary, GSCHED_ACCESS_WRITE, to.flags & GSCHED_USE_CARRIES), gate);
  is_added = transfer_linear_bytes (transaction, use_whole (temporary, GSCHED_ACCESS_READ, from.flags), to, conversion,
                                    join, error);
  gsched_replica_drop (transaction, temporary);
  return is_added;
}
