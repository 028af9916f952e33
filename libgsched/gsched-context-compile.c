/* Compiles graphs into plans, on the caller's thread or on a helper.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-buffer-private.h"
#include "gsched-context-private.h"
#include "gsched-machine-private.h"
#include "gsched-plan-private.h"

static gboolean
take_samples (GschedContext *self, const GschedPlanOptions *options, GschedRequest *request, GError **error)
{
  GSCHED_EACH (input, &options->inputs)
    {
      g_auto (GschedExtent) extent = { 0 };

      if (!gsched_buffer_get_extent (input->buffer, self, &extent, error))
        return gsched_blame_tensor (error, input->name);
      gsched_vector_push (&request->samples,
                          (GschedSample){ input->name, &input->buffer->type,
                                          options->machine == NULL ? gsched_storage_get_residence (extent.storage)
                                                                   : GSCHED_BIT (GSCHED_HOST) });
    }
  return TRUE;
}

/* Returns a plan whose compilation is not finished. */
static GschedPlan *
resolve (GschedContext *self, GschedGraph *graph, GschedPlanOptions *given, GError **error)
{
  g_autoptr (GschedPlanOptions) options = given != NULL ? g_object_ref (given) : gsched_plan_options_new ();
  GschedRequest request = { options->dimensions, &options->params, .effort = options->effort,
                            .model = options->machine != NULL ? gsched_machine_get_model (options->machine) : NULL };
  GschedEngine *engine = gsched_context_get_engine (self);
  GschedCompilation *compilation = NULL;
  g_autoptr (GschedPlan) plan = NULL;

  if (gsched_engine_check_process (engine, error) && take_samples (self, options, &request, error))
    compilation = gsched_compilation_resolve (engine, graph, &request, error);
  gsched_vector_clear (&request.samples);
  if (compilation == NULL)
    return NULL;

  plan = gsched_plan_new_take (self, compilation);
  GSCHED_EACH (input, &options->inputs)
    if (!gsched_plan_bind (plan, input->name, input->buffer, error))
      return NULL;
  return g_steal_pointer (&plan);
}

/**
 * gsched_context_compile:
 * @self: a context
 * @graph: what to compute
 * @options: (nullable): dimensions, inputs and parameters
 * @cancellable: (nullable): ends the work between its stages
 * @error: return location for an error
 *
 * Plans a graph, opens the devices that it uses and makes its pipelines. The first use of a GPU can
 * take half a second, so a program with a window should use [method@Gsched.Context.compile_async].
 *
 * Later changes to the graph do not reach the plan.
 *
 * Returns: (transfer full): the plan
 */
GschedPlan *
gsched_context_compile (
    GschedContext *self, GschedGraph *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedPlan) plan = NULL;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (self) && GSCHED_IS_GRAPH (graph) &&
                            (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)),
                        NULL);

  plan = resolve (self, graph, options, error);
  return plan != NULL && gsched_compilation_finish (plan->compilation, cancellable, error) ? g_steal_pointer (&plan)
                                                                                           : NULL;
}

static void
finish_in_thread (GTask *task, gpointer context, gpointer plan, GCancellable *cancellable)
{
  GError *error = NULL;

  if (gsched_compilation_finish (GSCHED_PLAN (plan)->compilation, cancellable, &error))
    g_task_return_pointer (task, g_object_ref (plan), g_object_unref);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_context_compile_async:
 * @self: a context
 * @graph: what to compute
 * @options: (nullable): dimensions, inputs and parameters
 * @cancellable: (nullable): ends the work between its stages
 * @callback: (scope async): called when the plan is ready
 * @user_data: data for @callback
 *
 * Does [method@Gsched.Context.compile] on a helper thread. The graph and the options may be changed
 * or dropped as soon as this returns.
 */
void
gsched_context_compile_async (GschedContext *self,
                              GschedGraph *graph,
                              GschedPlanOptions *options,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;
  GschedPlan *plan;

  g_return_if_fail (GSCHED_IS_CONTEXT (self) && GSCHED_IS_GRAPH (graph) &&
                    (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)));

  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_context_compile_async);
  plan = resolve (self, graph, options, &error);
  if (plan == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  g_task_set_task_data (task, plan, g_object_unref);
  g_task_run_in_thread (task, finish_in_thread);
}

/**
 * gsched_context_compile_finish:
 * @self: a context
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Gsched.Context.compile_async].
 *
 * Returns: (transfer full): the plan
 */
GschedPlan *
gsched_context_compile_finish (GschedContext *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
