/* Compiles graphs into plans, on the caller's thread or on a helper.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-context-private.h"
#include "api/gsched-graph-private.h"
#include "api/gsched-late-plan-private.h"
#include "api/gsched-machine-private.h"
#include "base/gsched-async.h"
#include "compile/gsched-planning.h"
#include "compile/gsched-resolve.h"
#include "compile/gsched-tuning.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-nesting.h"
#include "report/gsched-dump.h"
#include "tile/gsched-tile-search.h"

static gboolean
check_same (const GschedNamedValue *fixed, const GschedValue *given, GError **error)
{
  gboolean is_same = given->len == fixed->value.len;

  for (guint32 i = 0; is_same && i < given->len; i++)
    is_same = memcmp (&given->data[i].number.u, &fixed->value.data[i].number.u, sizeof (guint64)) == 0;
  if (is_same)
    return TRUE;
  return gsched_fail (error, INVALID,
                      "“%s” decides a shape, and was fixed when the model was loaded; load it again for another value",
                      fixed->name);
}

/* The options that a model was loaded with may be given again. This removes the dimensions that it
 * has fixed, and checks that those and its fixed inputs are the same. */
static gboolean
drop_fixed (const GschedGraphDef *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error)
{
  GSCHED_EACH (fixed, &graph->fixed)
    {
      const GschedNumber *dimension = g_hash_table_lookup (options->dimensions, fixed->name);
      GschedBuffer *input = gsched_named_buffers_find (&options->inputs, fixed->name);
      g_auto (GschedValue) given = { 0 };

      if (dimension != NULL && !check_same (fixed, &GSCHED_VALUE_OF (*dimension), error))
        return FALSE;
      g_hash_table_remove (options->dimensions, fixed->name);
      if (input == NULL)
        continue;
      if (!gsched_buffer_read_value (input, &given, cancellable, error) || !check_same (fixed, &given, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
add_inputs (GschedContext *self,
            const GschedGraphDef *graph,
            const GschedPlanOptions *options,
            GschedCompileRequest *request,
            GError **error)
{
  GSCHED_EACH (input, &options->inputs)
    {
      GschedGivenInput given = { .name = input->name,
                                 .type = &input->buffer->type,
                                 .resident = GSCHED_BIT (GSCHED_HOST) };
      g_auto (GschedExtent) extent = { 0 };

      if (gsched_named_values_find (&graph->fixed, input->name) != NULL)
        continue;
      if (!gsched_buffer_get_extent (input->buffer, self, &extent, error))
        return gsched_blame_tensor (error, input->name);

      /* Where a buffer is on the context's devices says nothing about a described machine. */
      if (options->machine == NULL)
        given.resident = gsched_storage_get_residence (extent.storage);
      gsched_vector_push (&request->inputs, given);
    }
  return TRUE;
}

/* A plan whose compilation is still to be finished. */
static GschedPlan *
resolve (GschedContext *self,
         GschedGraphDef *graph,
         const GschedCompileRequest *request,
         const GschedTileRequest *tiles,
         GCancellable *cancellable,
         GError **error)
{
  GschedEngine *engine = gsched_context_get_engine (self);
  GschedCompilation *compilation;
  GschedTiling *tiling;

  if (tiles->dims.len > 0)
    {
      tiling = gsched_tiling_new (engine, graph, request, tiles, cancellable, error);
      return tiling != NULL ? gsched_plan_new_take_tiling (self, tiling) : NULL;
    }
  if (!gsched_tune (engine, graph, request, error))
    return NULL;
  compilation = gsched_compilation_resolve (engine, graph, request, error);
  return compilation != NULL ? gsched_plan_new_take (self, compilation) : NULL;
}

/* Finishes the plan's compilation. If it is too large, the error tells of tiles. */
static gboolean
finish (GschedPlan *plan, GCancellable *cancellable, GError **error)
{
  g_autoptr (GError) cause = NULL;
  gboolean is_too_large;

  if (gsched_compilation_finish (plan->compilation, cancellable, &cause))
    return TRUE;

  is_too_large = g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY);
  if (g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED))
    is_too_large = gsched_compilation_exceeds_limits (plan->compilation, TRUE);
  if (!is_too_large || plan->tiling != NULL)
    return gsched_propagate_copy (error, cause);

  g_set_error (error, cause->domain, cause->code, _ ("%s. A plan that runs in tiles needs less at once"),
               cause->message);
  return FALSE;
}

/* For a graph that has no late lengths. */
static GschedPlan *
compile_whole (
    GschedContext *self, GschedGraphDef *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error)
{
  GschedCompileRequest request = {
    .dimensions = options->dimensions,
    .params = &options->params,
    .effort = options->effort,
    .precision = options->precision,
    .model = options->machine != NULL ? gsched_machine_get_model (options->machine) : NULL,
    .cancellable = cancellable,
    .keeps_ir = options->keeps_ir,
  };
  GschedEngine *engine = gsched_context_get_engine (self);
  g_autoptr (GschedPlan) plan = NULL;
  g_autofree char *dump_stem = gsched_dump_graph (graph);

  if (options->is_incremental && options->tiles.dims.len > 0)
    return gsched_fail_null (error, INVALID,
                             "A plan cannot both be incremental and run in tiles; compile one for each use");
  if (gsched_engine_check_process (engine, error) && drop_fixed (graph, options, cancellable, error) &&
      add_inputs (self, graph, options, &request, error))
    plan = resolve (self, graph, &request, &options->tiles, cancellable, error);
  gsched_vector_clear (&request.inputs);
  if (plan == NULL)
    return NULL;

  /* Inputs are bound before planning, which may take long, so that a wrong one fails at once. */
  GSCHED_EACH (input, &options->inputs)
    if (gsched_named_values_find (&graph->fixed, input->name) == NULL &&
        !gsched_plan_bind (plan, input->name, input->buffer, error))
      return NULL;
  if (!finish (plan, cancellable, error))
    return NULL;
  if (options->is_incremental && plan->compilation->replayer != NULL)
    plan->incremental = gsched_incremental_new (plan->compilation, options->incremental_budget);
  if (dump_stem != NULL)
    gsched_dump_plan (plan->compilation, dump_stem);
  plan->dump_stem = g_steal_pointer (&dump_stem);
  return g_steal_pointer (&plan);
}

GschedPlan *
gsched_context_compile_def (
    GschedContext *self, GschedGraphDef *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedLatePlan) late = NULL;
  GschedPlan *plan;

  if (!gsched_graph_def_has_late_lengths (graph))
    return compile_whole (self, graph, options, cancellable, error);

  if (!gsched_graph_def_check_closed (graph, error) || !gsched_graph_def_check_writes (graph, NULL, error))
    return NULL;
  late = gsched_late_plan_new (graph, options, error);
  if (late == NULL)
    return NULL;
  plan = compile_whole (self, late->cut.head, options, cancellable, error);
  if (plan == NULL)
    return NULL;
  gsched_late_plan_finish (late, plan->compilation);
  plan->late = g_steal_pointer (&late);
  return plan;
}

/**
 * gsched_context_compile:
 * @self: a context
 * @graph: what to compute
 * @options: (nullable): dimensions, inputs and parameters
 * @cancellable: (nullable): ends the work early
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
  g_autoptr (GschedPlanOptions) own = NULL;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (self) && GSCHED_IS_GRAPH (graph) &&
                            (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)),
                        NULL);

  own = gsched_plan_options_copy (options);
  return gsched_context_compile_def (self, graph->def, own, cancellable, error);
}

/* Copies for the helper thread, so that the caller may change its own meanwhile. */
typedef struct
{
  GschedGraphDef *graph;
  GschedPlanOptions *options;
} Snapshot;

static void
snapshot_free (gpointer data)
{
  g_autofree Snapshot *snapshot = data;

  gsched_graph_def_free (snapshot->graph);
  g_object_unref (snapshot->options);
}

static gpointer
compile_in_thread (gpointer self, gpointer data, GCancellable *cancellable, GError **error)
{
  const Snapshot *snapshot = data;

  return gsched_context_compile_def (self, snapshot->graph, snapshot->options, cancellable, error);
}

static const GschedAsyncClass compiling = {
  .work = compile_in_thread,
  .free_data = snapshot_free,
  .free_result = g_object_unref,
};

/**
 * gsched_context_compile_async:
 * @self: a context
 * @graph: what to compute
 * @options: (nullable): dimensions, inputs and parameters
 * @cancellable: (nullable): ends the work early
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
  Snapshot *snapshot;

  g_return_if_fail (GSCHED_IS_CONTEXT (self) && GSCHED_IS_GRAPH (graph) &&
                    (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)));

  snapshot = g_new (Snapshot, 1);
  *snapshot = (Snapshot){
    .graph = gsched_graph_def_copy (graph->def),
    .options = gsched_plan_options_copy (options),
  };
  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_context_compile_async);
  gsched_async_run_in_thread (task, &compiling, snapshot);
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
