/* The life of a form, and its pipelines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-form.h"

GschedForm *
gsched_form_new (GschedEngine *engine, GschedCode *code, const guint8 *constants, GError **error)
{
  GschedVariant variant;
  GschedForm *form;

  if (!gsched_variant_init (&variant, code, constants, error))
    return NULL;

  form = gsched_shared_new (GschedForm);
  form->engine = gsched_engine_ref (engine);
  form->variant = variant;
  form->variant.code = gsched_code_ref (code);
  form->variant.constants = g_memdup2 (constants, code->constants->bytes);
  return form;
}

static void
form_clear (gpointer data)
{
  GschedForm *form = data;
  GschedCode *code = (GschedCode *) form->variant.code;

  if (!gsched_engine_check_process (form->engine, NULL))
    return;

  for (guint unit = 0; unit < GSCHED_MAX_DEVICES; unit++)
    if (form->pipelines[unit] != NULL)
      form->engine->units[unit]->backend->klass->unref_pipeline (form->pipelines[unit]);
  if (code->has_closure)
    gsched_main_queue_defer (form->engine->main_queue, (GDestroyNotify) gsched_code_unref, code);
  else
    gsched_code_unref (code);
  g_free ((guint8 *) form->variant.constants);
  gsched_engine_unref (form->engine);
}

void
gsched_form_unref (GschedForm *form)
{
  gsched_shared_unref (form, form_clear);
}

GschedPipeline *
gsched_form_get_pipeline (GschedForm *form, GschedUnit *unit, GError **error)
{
  if (form->pipelines[unit->index] == NULL)
    form->pipelines[unit->index] =
        unit->backend->klass->get_pipeline (unit->backend, form->variant.code->shader, form->variant.constants, error);
  return form->pipelines[unit->index];
}
