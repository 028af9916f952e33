/* The public class of a machine, around a machine model that never changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-machine-private.h"

#include "base/gsched-files.h"
#include "io/gsched-machine-file.h"

/**
 * GschedMachine:
 *
 * An unchanging description of devices, their speeds and the links between them.
 *
 * A plan depends only on its graph and on such a description. So the JSON from a user's
 * [method@Gsched.Context.describe_machine] reproduces their plans without their hardware: give it to
 * [method@Gsched.PlanOptions.set_machine].
 */
struct _GschedMachine
{
  GObject parent_instance;
  GschedMachineModel *model;
};

G_DEFINE_FINAL_TYPE (GschedMachine, gsched_machine, G_TYPE_OBJECT)

static void
gsched_machine_finalize (GObject *object)
{
  gsched_machine_model_unref (GSCHED_MACHINE (object)->model);
  G_OBJECT_CLASS (gsched_machine_parent_class)->finalize (object);
}

static void
gsched_machine_class_init (GschedMachineClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_machine_finalize;
}

static void
gsched_machine_init (GschedMachine *self)
{
  self->model = gsched_machine_model_new ();
}

GschedMachine *
gsched_machine_new_take (GschedMachineModel *model)
{
  GschedMachine *self;

  if (model == NULL)
    return NULL;
  self = g_object_new (GSCHED_TYPE_MACHINE, NULL);
  gsched_machine_model_unref (self->model);
  self->model = model;
  return self;
}

GschedMachineModel *
gsched_machine_get_model (GschedMachine *self)
{
  return self->model;
}

/**
 * gsched_machine_new_from_json:
 * @json: the text of a machine file
 * @error: return location for an error
 *
 * Reads a description from text.
 *
 * Returns: (transfer full): the machine
 */
GschedMachine *
gsched_machine_new_from_json (const char *json, GError **error)
{
  g_autoptr (GBytes) text = NULL;

  g_return_val_if_fail (json != NULL, NULL);

  text = g_bytes_new_static (json, strlen (json));
  return gsched_machine_new_take (gsched_machine_file_read (text, error));
}

/**
 * gsched_machine_new_from_file:
 * @file: a machine file
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Reads a description from a file.
 *
 * Returns: (transfer full): the machine
 */
GschedMachine *
gsched_machine_new_from_file (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GBytes) text = NULL;
  GschedMachineModel *model;

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  text = gsched_file_load (file, GSCHED_MAX_JSON_BYTES, cancellable, error);
  if (text == NULL)
    return NULL;
  model = gsched_machine_file_read (text, error);
  if (model == NULL)
    gsched_fail_in_file (file, error);
  return gsched_machine_new_take (model);
}

/**
 * gsched_machine_with_devices:
 * @self: a machine
 * @devices: (array zero-terminated=1): ids, of which `gpu` means every GPU
 * @error: return location for an error
 *
 * Describes the same machine with only some of its devices in use.
 *
 * Returns: (transfer full): the new machine
 */
GschedMachine *
gsched_machine_with_devices (GschedMachine *self, const char *const *devices, GError **error)
{
  GschedMachineModel *model;
  guint32 kept = 0;

  g_return_val_if_fail (GSCHED_IS_MACHINE (self), NULL);

  for (gsize i = 0; devices != NULL && devices[i] != NULL; i++)
    {
      guint32 named = gsched_machine_model_select (self->model, devices[i], error);

      if (named == 0)
        return NULL;
      kept |= named;
    }

  model = gsched_machine_model_copy (self->model);
  for (guint device = 0; device < model->n_devices; device++)
    model->devices[device].usable = (kept & GSCHED_BIT (device)) != 0;
  return gsched_machine_new_take (model);
}

/**
 * gsched_machine_with_memory_limit:
 * @self: a machine
 * @limit: the most bytes in each GPU's own pool
 *
 * Describes the same machine with less memory.
 *
 * Returns: (transfer full): the new machine
 */
GschedMachine *
gsched_machine_with_memory_limit (GschedMachine *self, guint64 limit)
{
  GschedMachineModel *model;

  g_return_val_if_fail (GSCHED_IS_MACHINE (self), NULL);

  model = gsched_machine_model_copy (self->model);
  for (guint device = 0; device < model->n_devices; device++)
    if (model->devices[device].kind == GSCHED_DEVICE_KIND_GPU)
      model->devices[device].memory_bytes = MIN (model->devices[device].memory_bytes, limit);
  return gsched_machine_new_take (model);
}

/**
 * gsched_machine_to_json:
 * @self: a machine
 *
 * Writes the description as a machine file.
 *
 * Returns: (transfer full): the text
 */
char *
gsched_machine_to_json (GschedMachine *self)
{
  g_return_val_if_fail (GSCHED_IS_MACHINE (self), NULL);

  return gsched_machine_file_write (self->model);
}
