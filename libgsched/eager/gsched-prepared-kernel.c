/* Makes and frees prepared kernels and their pipelines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-prepared-kernel.h"

GschedPreparedKernel *
gsched_prepared_kernel_new (GschedEngine *engine,
                            GschedKernelDef *kernel,
                            const guint8 *constants,
                            const GschedArgSettings *settings,
                            GError **error)
{
  GschedVariant variant;
  GschedPreparedKernel *prepared;

  if (!gsched_variant_init (&variant, kernel, constants, settings, error))
    return NULL;

  prepared = gsched_refcounted_new (GschedPreparedKernel);
  prepared->engine = gsched_engine_ref (engine);
  prepared->variant = variant;
  prepared->variant.kernel = gsched_kernel_def_ref (kernel);
  prepared->variant.constants = g_memdup2 (constants, kernel->constants->bytes);
  GSCHED_EACH (binding, variant.bindings)
    if (gsched_binding_is_image (binding))
      prepared->has_images = TRUE;
  return prepared;
}

static void
prepared_kernel_clear (gpointer data)
{
  GschedPreparedKernel *prepared = data;
  GschedKernelDef *kernel = (GschedKernelDef *) prepared->variant.kernel;

  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (prepared->engine, NULL))
    return;

  for (guint device = 0; device < GSCHED_MAX_DEVICES; device++)
    if (prepared->pipelines[device] != NULL)
      gsched_engine_get_device (prepared->engine, device)->backend->klass->unref_pipeline (prepared->pipelines[device]);

  gsched_variant_clear (&prepared->variant);

  /* A closure of the user is freed on the thread of the context. */
  if (kernel->has_closure)
    gsched_main_queue_defer (prepared->engine->system->main_queue, (GDestroyNotify) gsched_kernel_def_unref, kernel);
  else
    gsched_kernel_def_unref (kernel);
  g_free ((guint8 *) prepared->variant.constants);
  gsched_engine_unref (prepared->engine);
}

void
gsched_prepared_kernel_unref (GschedPreparedKernel *prepared)
{
  gsched_refcounted_unref (prepared, prepared_kernel_clear);
}

GschedPipeline *
gsched_prepared_kernel_get_pipeline (GschedPreparedKernel *prepared, GschedDeviceState *device, GError **error)
{
  if (prepared->pipelines[device->index] == NULL)
    prepared->pipelines[device->index] = device->backend->klass->get_pipeline (
        device->backend, prepared->variant.shader, prepared->variant.constants, error);
  return prepared->pipelines[device->index];
}
