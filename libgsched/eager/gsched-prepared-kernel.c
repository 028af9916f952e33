/* The life of a form, and its pipelines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-prepared-kernel.h"

GschedPreparedKernel *
gsched_prepared_kernel_new (GschedEngine *engine, GschedKernelDef *kernel, const guint8 *constants, GError **error)
{
  GschedVariant variant;
  GschedPreparedKernel *form;

  if (!gsched_variant_init (&variant, kernel, constants, error))
    return NULL;

  form = gsched_shared_new (GschedPreparedKernel);
  form->engine = gsched_engine_ref (engine);
  form->variant = variant;
  form->variant.kernel = gsched_kernel_def_ref (kernel);
  form->variant.constants = g_memdup2 (constants, kernel->constants->bytes);
  return form;
}

static void
form_clear (gpointer data)
{
  GschedPreparedKernel *form = data;
  GschedKernelDef *kernel = (GschedKernelDef *) form->variant.kernel;

  if (!gsched_engine_check_process (form->engine, NULL))
    return;

  for (guint unit = 0; unit < GSCHED_MAX_DEVICES; unit++)
    if (form->pipelines[unit] != NULL)
      gsched_engine_get_device (form->engine, unit)->backend->klass->unref_pipeline (form->pipelines[unit]);
  if (kernel->has_closure)
    gsched_main_queue_defer (form->engine->system->main_queue, (GDestroyNotify) gsched_kernel_def_unref, kernel);
  else
    gsched_kernel_def_unref (kernel);
  g_free ((guint8 *) form->variant.constants);
  gsched_engine_unref (form->engine);
}

void
gsched_prepared_kernel_unref (GschedPreparedKernel *form)
{
  gsched_shared_unref (form, form_clear);
}

GschedPipeline *
gsched_prepared_kernel_get_pipeline (GschedPreparedKernel *form, GschedDeviceState *unit, GError **error)
{
  if (form->pipelines[unit->index] == NULL)
    form->pipelines[unit->index] = unit->backend->klass->get_pipeline (unit->backend, form->variant.kernel->shader,
                                                                       form->variant.constants, error);
  return form->pipelines[unit->index];
}
