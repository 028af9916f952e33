/* Builds models of machines, and finds the route between their pools.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-machine-model.h"

GschedMachineModel *
gsched_machine_model_new (void)
{
  GschedMachineModel *model = gsched_refcounted_new (GschedMachineModel);
  GschedDeviceModel *host = gsched_machine_model_add (model, "cpu", GSCHED_DEVICE_KIND_CPU);

  host->usable = FALSE;
  return model;
}

GschedMachineModel *
gsched_machine_model_copy (const GschedMachineModel *model)
{
  GschedMachineModel *copy = gsched_refcounted_new (GschedMachineModel);

  *copy = *model;

  for (guint device = 0; device < model->n_devices; device++)
    {
      copy->ids[device] = g_strdup (model->ids[device]);
      copy->names[device] = g_strdup (model->names[device]);
    }
  return copy;
}

GschedMachineModel *
gsched_machine_model_ref (GschedMachineModel *model)
{
  return gsched_refcounted_ref (model);
}

static void
model_clear (gpointer data)
{
  GschedMachineModel *model = data;

  for (guint device = 0; device < model->n_devices; device++)
    {
      g_free (model->ids[device]);
      g_free (model->names[device]);
    }
}

void
gsched_machine_model_unref (GschedMachineModel *model)
{
  gsched_refcounted_unref (model, model_clear);
}

GschedDeviceModel *
gsched_machine_model_add (GschedMachineModel *model, const char *id, GschedDeviceKind kind)
{
  GschedDeviceModel *device = &model->devices[model->n_devices];

  g_assert (model->n_devices < GSCHED_MAX_DEVICES);
  model->ids[model->n_devices++] = g_strdup (id);
  *device = (GschedDeviceModel){ .kind = kind, .usable = TRUE, .memory_bytes = GSCHED_UNLIMITED, .coherence_bytes = 1 };
  gsched_limits_init (&device->limits);
  return device;
}

guint32
gsched_machine_model_select (const GschedMachineModel *model, const char *id, GError **error)
{
  g_autoptr (GString) known = NULL;
  guint32 gpus = 0;

  for (guint device = 0; device < model->n_devices; device++)
    {
      if (!model->devices[device].usable)
        continue;
      if (g_str_equal (model->ids[device], id))
        return GSCHED_BIT (device);
      if (model->devices[device].kind == GSCHED_DEVICE_KIND_GPU)
        gpus |= GSCHED_BIT (device);
    }
  if (gpus != 0 && g_str_equal (id, "gpu"))
    return gpus;

  /* The rest only words the error. */
  if (error == NULL)
    return 0;

  known = g_string_new (NULL);
  for (guint device = 0; device < model->n_devices; device++)
    if (model->devices[device].usable)
      g_string_append_printf (known, "%s%s", known->len > 0 ? ", " : "", model->ids[device]);
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("There is no device “%s” to use; there is %s"), id,
               known->len > 0 ? known->str : "none");
  return 0;
}

guint64
gsched_machine_model_alignment (const GschedMachineModel *model, guint pool)
{
  const GschedDeviceModel *device = &model->devices[gsched_pool_device (pool)];

  return MAX (MAX (device->limits.alignment, device->limits.uniform_alignment),
              MAX (device->coherence_bytes, device->placing_alignment));
}

guint64
gsched_machine_model_coherence_bytes (const GschedMachineModel *model, guint pool)
{
  const GschedDeviceModel *device = &model->devices[gsched_pool_device (pool)];

  if (gsched_pool_is_own (pool) && device->sharing != GSCHED_SHARING_SHARED)
    return 1;
  return device->coherence_bytes;
}

guint64
gsched_machine_model_budget (const GschedMachineModel *model, guint pool)
{
  return model->devices[gsched_pool_is_own (pool) ? gsched_pool_device (pool) : GSCHED_HOST].memory_bytes;
}

guint64
gsched_machine_model_max_allocation (const GschedMachineModel *model, guint pool)
{
  return model->devices[gsched_pool_device (pool)].limits.max_allocation;
}

gboolean
gsched_machine_model_host_reaches (const GschedMachineModel *model, guint pool)
{
  return !gsched_pool_is_own (pool) || model->devices[gsched_pool_device (pool)].sharing == GSCHED_SHARING_SHARED;
}

static gboolean
is_own_pool_of (const GschedMachineModel *model, guint pool, GschedSharing sharing)
{
  return gsched_pool_is_own (pool) && model->devices[gsched_pool_device (pool)].sharing == sharing;
}

GschedHop
gsched_machine_model_last_hop (const GschedMachineModel *model, guint from, guint to)
{
  guint sender = gsched_pool_device (from);
  guint receiver = gsched_pool_device (to);

  /* A staged device's own pool is reached only through its staging pool. */
  if (is_own_pool_of (model, to, GSCHED_SHARING_STAGED))
    return (GschedHop){ .source = gsched_staging_pool (receiver),
                        .queue = gsched_queue (receiver, GSCHED_QUEUE_UPLOAD) };
  if (is_own_pool_of (model, from, GSCHED_SHARING_STAGED))
    {
      if (to == gsched_staging_pool (sender))
        return (GschedHop){ .source = from, .queue = gsched_queue (sender, GSCHED_QUEUE_DOWNLOAD) };
      return gsched_machine_model_last_hop (model, gsched_staging_pool (sender), to);
    }

  /* A linked device copies from and to any other pool. */
  if (is_own_pool_of (model, to, GSCHED_SHARING_LINKED))
    return (GschedHop){ .source = from, .queue = gsched_queue (receiver, GSCHED_QUEUE_UPLOAD) };
  if (is_own_pool_of (model, from, GSCHED_SHARING_LINKED))
    return (GschedHop){ .source = from, .queue = gsched_queue (sender, GSCHED_QUEUE_DOWNLOAD) };

  /* The host reaches both pools, and copies by itself. */
  return (GschedHop){ .source = from, .queue = gsched_queue (GSCHED_HOST, GSCHED_QUEUE_UPLOAD) };
}

guint
gsched_machine_model_count_hops (const GschedMachineModel *model, guint from, guint to)
{
  guint count = 0;

  for (; to != from; to = gsched_machine_model_last_hop (model, from, to).source)
    count++;
  return count;
}
