/* Takes a snapshot of a plan's bindings and parameters, checks it, and starts a run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-run-private.h"
#include "report/gsched-dump.h"
#include "run/memory/gsched-bounce.h"

typedef struct
{
  GschedPlan *plan;
  const GschedProgram *program;
  GschedParams *tuning;
  GschedBuffer **buffers; /* by port */
  GschedBound *bounds;    /* by port */
  GschedJob **after;
  GschedRunRequest *start;
  GschedRun *run;
} Snapshot;

static void
snapshot_init (Snapshot *snapshot, GschedPlan *plan)
{
  const GschedProgram *program = plan->compilation->program;
  GSCHED_LOCKED (&plan->lock);

  *snapshot =
      (Snapshot){ plan, program, gsched_params_ref (plan->tuning), gsched_new0 (GschedBuffer *, program->ports.len + 1),
                  gsched_new0 (GschedBound, program->ports.len + 1) };
  for (guint32 port = 0; port < program->ports.len; port++)
    g_set_object (&snapshot->buffers[port], plan->buffers[port]);
}

static void
snapshot_clear (Snapshot *snapshot)
{
  for (guint32 port = 0; snapshot->program != NULL && port < snapshot->program->ports.len; port++)
    {
      gsched_extent_clear (&snapshot->bounds[port].extent);
      g_clear_object (&snapshot->buffers[port]);
    }
  g_clear_pointer (&snapshot->tuning, gsched_params_unref);
  g_free (snapshot->buffers);
  g_free (snapshot->bounds);
  g_free (snapshot->after);
  g_clear_object (&snapshot->run);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Snapshot, snapshot_clear)

static gboolean
apply_options (Snapshot *snapshot, const GschedRunOptions *options, GschedRunRequest *start, GError **error)
{
  GSCHED_EACH (binding, &options->bindings)
    if (!gsched_plan_bind_into (snapshot->plan, snapshot->buffers, binding->name, binding->buffer, error))
      return FALSE;

  GSCHED_EACH (param, &options->params)
    {
      g_autoptr (GschedParams) earlier = snapshot->tuning;

      snapshot->tuning = gsched_params_change (snapshot->plan->compilation, earlier, param->name, &param->value, error);
      if (snapshot->tuning == NULL)
        return FALSE;
    }

  snapshot->after = g_new0 (GschedJob *, options->after->len + 1);
  for (guint i = 0; i < options->after->len; i++)
    if ((snapshot->after[i] = gsched_event_find_job (options->after->pdata[i], snapshot->plan->context, error)) == NULL)
      return FALSE;

  start->after = snapshot->after;
  start->n_after = options->after->len;
  start->priority = options->priority;
  start->profiles = options->profiled;
  return TRUE;
}

static gboolean
bind_port (Snapshot *snapshot, guint32 index, GError **error)
{
  const GschedPort *port = &snapshot->program->ports.data[index];
  GschedRole role = snapshot->program->problem.roots.data[port->root].role;
  GschedBuffer **buffer = &snapshot->buffers[index];

  if (role == GSCHED_ROLE_CONSTANT)
    return TRUE;
  if (role == GSCHED_ROLE_INPUT && *buffer == NULL)
    return gsched_fail (error, INVALID, "The input “%s” has no buffer bound to it", port->name);

  snapshot->bounds[index].is_own = *buffer == NULL;
  if (*buffer == NULL)
    *buffer = gsched_buffer_new_take (
        snapshot->plan->context, &port->type,
        gsched_storage_new (snapshot->plan->compilation->engine->memory, port->type.bytes, GSCHED_CONTENTS_UNSPECIFIED),
        0);
  return gsched_buffer_get_extent (*buffer, NULL, &snapshot->bounds[index].extent, error) ||
         gsched_blame_tensor (error, port->name);
}

static gboolean
check_apart (const Snapshot *snapshot, guint32 written, GError **error)
{
  const GschedExtent *mine = &snapshot->bounds[written].extent;

  for (guint32 other = 0; other < snapshot->program->ports.len; other++)
    {
      const GschedExtent *theirs = &snapshot->bounds[other].extent;

      if (other != written && theirs->storage == mine->storage &&
          gsched_ranges_overlap (mine->offset, mine->size, theirs->offset, theirs->size))
        return gsched_fail (error, INVALID, "The plan writes “%s”, so its buffer must not overlap that of “%s”",
                            snapshot->program->ports.data[written].name, snapshot->program->ports.data[other].name);
    }
  return TRUE;
}

static gboolean
attempt (gpointer data, GError **error)
{
  Snapshot *snapshot = data;

  snapshot->run = gsched_run_start (snapshot->plan, snapshot->start, snapshot->buffers, error);
  return snapshot->run != NULL;
}

static gboolean
start_run (Snapshot *snapshot, GError **error)
{
  const GschedProgram *program = snapshot->program;
  g_autofree GschedBounceCandidate *claims = NULL;
  g_autoptr (GError) cause = NULL;

  if (attempt (snapshot, &cause))
    return TRUE;

  claims = g_new (GschedBounceCandidate, program->ports.len + 1);
  for (guint32 port = 0; port < program->ports.len; port++)
    claims[port] = (GschedBounceCandidate){ &snapshot->bounds[port].extent, program->ports.data[port].is_written };
  return gsched_retry_with_bounce_buffers (claims, program->ports.len, snapshot->start->priority, attempt, snapshot,
                                           NULL, cause, error);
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
  GschedRunRequest start = { .cancellable = cancellable };
  g_auto (Snapshot) snapshot = { 0 };
  G_GNUC_UNUSED g_autofree char *trace_path = NULL;

  g_return_val_if_fail (options == NULL || GSCHED_IS_RUN_OPTIONS (options), NULL);

  if (compilation == NULL || !gsched_propagate_copy (error, compilation->run_error))
    return NULL;

  snapshot_init (&snapshot, self);
  if (options != NULL && !apply_options (&snapshot, options, &start, error))
    return NULL;
  for (guint32 port = 0; port < snapshot.program->ports.len; port++)
    if (!bind_port (&snapshot, port, error))
      return NULL;
  for (guint32 port = 0; port < snapshot.program->ports.len; port++)
    if (snapshot.program->ports.data[port].is_written && !snapshot.bounds[port].is_own &&
        !check_apart (&snapshot, port, error))
      return NULL;

  start.ports = snapshot.bounds;
  start.data = snapshot.tuning->data;
  start.data_serial = snapshot.tuning->serial;
  trace_path = gsched_dump_run (self, &start);
  snapshot.start = &start;
  return start_run (&snapshot, error) ? g_steal_pointer (&snapshot.run) : NULL;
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
