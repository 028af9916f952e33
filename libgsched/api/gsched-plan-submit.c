/* Takes a snapshot of a plan's bindings and parameters, checks it, and starts a run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-late-plan-private.h"
#include "api/gsched-run-private.h"
#include "report/gsched-dump.h"

/* What one run is given. It holds references, so other threads may change the plan meanwhile. */
typedef struct
{
  GschedPlan *plan;
  const GschedProgram *program;
  GschedParams *params;
  GschedBuffer **buffers; /* by port */
  GschedJob **after;
  GschedRunRequest request;
} Snapshot;

static void
snapshot_init (Snapshot *snapshot, GschedPlan *plan, GCancellable *cancellable)
{
  const GschedProgram *program = plan->compilation->program;
  GSCHED_LOCKED (&plan->lock);

  *snapshot = (Snapshot){
    .plan = plan,
    .program = program,
    .params = gsched_params_share (plan->params),
    .buffers = gsched_new0 (GschedBuffer *, program->ports.len + 1),
    .request.ports = gsched_new0 (GschedPortBinding, program->ports.len + 1),
    .request.cancellable = cancellable,
  };
  for (guint32 port = 0; port < program->ports.len; port++)
    g_set_object (&snapshot->buffers[port], plan->buffers[port]);
}

static void
snapshot_clear (Snapshot *snapshot)
{
  if (snapshot->plan == NULL)
    return;

  for (guint32 port = 0; port < snapshot->program->ports.len; port++)
    {
      gsched_extent_clear (&snapshot->request.ports[port].extent);
      g_clear_object (&snapshot->buffers[port]);
    }
  g_clear_pointer (&snapshot->params, gsched_params_unref);
  g_free (snapshot->buffers);
  g_free (snapshot->request.ports);
  g_free (snapshot->after);
  g_free (snapshot->request.trace.path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Snapshot, snapshot_clear)

static gboolean
apply_options (Snapshot *snapshot, const GschedRunOptions *options, GError **error)
{
  GSCHED_EACH (binding, &options->bindings)
    if (!gsched_plan_bind_into (snapshot->plan, snapshot->buffers, binding->name, binding->buffer, error))
      return FALSE;

  GSCHED_EACH_AS_SET (param, &options->params)
    if (!gsched_late_plan_check_param (snapshot->plan->late, param->name, error) ||
        !gsched_params_change (snapshot->plan->compilation, &snapshot->params, param->name, &param->value, error))
      return FALSE;

  snapshot->after = g_new0 (GschedJob *, options->after->len + 1);
  for (guint i = 0; i < options->after->len; i++)
    {
      snapshot->after[i] = gsched_event_find_job (options->after->pdata[i], snapshot->plan->context, error);
      if (snapshot->after[i] == NULL)
        return FALSE;
    }

  snapshot->request.after = snapshot->after;
  snapshot->request.n_after = options->after->len;
  snapshot->request.priority = options->priority;
  snapshot->request.is_profiled = options->profiled;
  return TRUE;
}

static gboolean
bind_port (Snapshot *snapshot, guint32 index, GError **error)
{
  const GschedPort *port = &snapshot->program->ports.data[index];
  GschedRole role = gsched_program_get_port_role (snapshot->program, index);
  GschedPortBinding *binding = &snapshot->request.ports[index];
  GschedBuffer **buffer = &snapshot->buffers[index];

  if (role == GSCHED_ROLE_CONSTANT)
    return TRUE;
  if (role == GSCHED_ROLE_INPUT && *buffer == NULL)
    return gsched_fail (error, INVALID, "The input “%s” has no buffer bound to it", port->name);

  /* An output without a buffer gets a new one in each run. */
  if (*buffer == NULL)
    {
      GschedMemoryManager *memory = snapshot->plan->compilation->engine->memory;
      const GschedArrayType *type = gsched_plan_get_port_type (snapshot->plan, index);
      GschedStorage *storage = gsched_storage_new (memory, type->bytes, GSCHED_CONTENTS_UNSPECIFIED);

      *buffer = gsched_buffer_new_take (snapshot->plan->context, type, storage, 0);
      binding->is_own = TRUE;
    }

  if (!gsched_buffer_get_extent (*buffer, NULL, &binding->extent, error))
    return gsched_blame_tensor (error, port->name);
  return TRUE;
}

/**
 * gsched_plan_submit_full:
 * @self: a plan
 * @options: (nullable): what this run has in place of the plan's own bindings and parameters
 * @cancellable: (nullable): cancels the run as [method@Gsched.Run.cancel] does
 * @error: return location for an error
 *
 * Starts a run as [method@Gsched.Plan.submit] does.
 *
 * Returns: (transfer full): the run
 */
GschedRun *
gsched_plan_submit_full (GschedPlan *self, GschedRunOptions *options, GCancellable *cancellable, GError **error)
{
  const GschedCompilation *compilation = gsched_plan_get_compilation (self, error);
  g_auto (Snapshot) snapshot = { 0 };

  g_return_val_if_fail (options == NULL || GSCHED_IS_RUN_OPTIONS (options), NULL);

  if (compilation == NULL || !gsched_propagate_copy (error, compilation->run_error))
    return NULL;

  snapshot_init (&snapshot, self, cancellable);
  if (options != NULL && !apply_options (&snapshot, options, error))
    return NULL;
  for (guint32 port = 0; port < snapshot.program->ports.len; port++)
    if (!bind_port (&snapshot, port, error))
      return NULL;
  if (!gsched_port_bindings_check_overlap (snapshot.request.ports, snapshot.program, error))
    return NULL;

  snapshot.request.data = snapshot.params->data;
  snapshot.request.data_serial = snapshot.params->serial;
  if (G_UNLIKELY (self->dump_stem != NULL))
    gsched_dump_run (self->dump_stem, &self->n_traces, &snapshot.request);
  return gsched_run_start (self, &snapshot.request, snapshot.params, snapshot.buffers, error);
}

/**
 * gsched_plan_submit:
 * @self: a plan
 * @error: return location for an error
 *
 * Starts a run with the bindings and parameters that the plan has now, and returns at once.
 *
 * The run follows all earlier work that uses its buffers. No signal is emitted before this returns.
 *
 * Returns: (transfer full): the run
 */
GschedRun *
gsched_plan_submit (GschedPlan *self, GError **error)
{
  return gsched_plan_submit_full (self, NULL, NULL, error);
}
