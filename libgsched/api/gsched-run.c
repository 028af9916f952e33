/* A run: the public face of an execution.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-run-private.h"

#include "api/gsched-buffer.h"
#include "api/gsched-event-private.h"
#include "api/gsched-late-plan-private.h"
#include "report/gsched-executed-nodes.h"
#include "report/gsched-node-times.h"
#include "report/gsched-trace.h"
#include "run/replay/gsched-execution-start.h"
#include "tile/gsched-tiled-run.h"

/**
 * GschedRun:
 *
 * One submission of a [class@Gsched.Plan]: an event with outputs and progress.
 *
 * Dropping a run does not cancel it. No later run overwrites an output that belongs to this one.
 */
struct _GschedRun
{
  GschedEvent parent_instance;
  GschedExecution *execution; /* NULL if g_object_new() made the run */
  GHashTable *outputs;        /* name → GschedBuffer; the execution's program owns the names */
  GschedPlan *late_plan;      /* these two are NULL unless the data decides a length */
  GschedLateRun *late;
  double emitted_fraction; /* the last that was emitted; for the context's thread */

  GschedLock lock;        /* guards the next */
  GHashTable *node_times; /* a node's name → its GschedTiming; NULL until one is asked for */
};

struct _GschedRunClass
{
  GschedEventClass parent_class;
};

enum
{
  PROP_FRACTION = 1
};

static GParamSpec *fraction_property;
static guint progress_signal;

G_DEFINE_FINAL_TYPE (GschedRun, gsched_run, GSCHED_TYPE_EVENT)

static void
gsched_run_finalize (GObject *object)
{
  GschedRun *self = GSCHED_RUN (object);

  g_hash_table_unref (self->outputs);
  g_clear_pointer (&self->node_times, g_hash_table_unref);
  g_clear_pointer (&self->execution, gsched_execution_unref);
  g_clear_pointer (&self->late, gsched_late_run_unref);
  g_clear_object (&self->late_plan);
  G_OBJECT_CLASS (gsched_run_parent_class)->finalize (object);
}

static void
gsched_run_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_FRACTION)
    g_value_set_double (value, gsched_run_get_fraction (GSCHED_RUN (object)));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_run_class_init (GschedRunClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = gsched_run_finalize;
  object_class->get_property = gsched_run_get_property;

  /**
   * GschedRun:fraction:
   *
   * The share of the run's steps that have ended, from 0 to 1.
   */
  fraction_property = g_param_spec_double ("fraction", NULL, NULL, 0, 1, 0, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  g_object_class_install_property (object_class, PROP_FRACTION, fraction_property);

  /**
   * GschedRun::progress:
   * @self: the run
   * @fraction: the share of its steps that have ended
   *
   * Emitted on the context's thread when more of the run has ended, and with 1 before it completes
   * well. A busy main loop sees only the latest value.
   */
  progress_signal = g_signal_new ("progress", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                  G_TYPE_NONE, 1, G_TYPE_DOUBLE);
}

static void
gsched_run_init (GschedRun *self)
{
  self->outputs = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_object_unref);
}

static void
emit_progress (GschedEvent *event)
{
  GschedRun *self = GSCHED_RUN (event);
  double fraction = gsched_run_get_fraction (self);

  if (fraction <= self->emitted_fraction)
    return;
  self->emitted_fraction = fraction;
  g_object_notify_by_pspec (G_OBJECT (self), fraction_property);
  g_signal_emit (self, progress_signal, 0, fraction);
}

static gboolean
has_listeners (GschedEvent *event)
{
  return g_signal_has_handler_pending (event, progress_signal, 0, TRUE);
}

/* Whether the user knows the port as an output. The head of a late plan has others, for its rest. */
static gboolean
is_users_output (const GschedPlan *plan, guint32 port)
{
  const GschedCompilation *compilation = plan->compilation;

  if (gsched_program_get_port_role (compilation->program, port) != GSCHED_ROLE_OUTPUT)
    return FALSE;
  return plan->late == NULL ||
         g_hash_table_contains (compilation->ports_by_name, compilation->program->ports.data[port].name);
}

GschedRun *
gsched_run_start (
    GschedPlan *plan, GschedRunRequest *request, GschedParams *params, GschedBuffer *const *buffers, GError **error)
{
  static const GschedEventHooks hooks = { emit_progress, has_listeners };
  const GschedProgram *program = plan->compilation->program;
  GschedExecution *execution;
  GschedJob *result;
  GschedRun *self;

  request->notice = gsched_event_new_notice (plan->context);
  if (gsched_plan_is_tiled (plan))
    execution = gsched_tiled_run_start (plan->tiling, request, params, error);
  else if (plan->incremental != NULL)
    execution = gsched_incremental_start (plan->incremental, request, error);
  else
    execution = gsched_execution_start (plan->compilation->replayer, request, error);
  if (execution == NULL)
    {
      gsched_notice_close (request->notice);
      return NULL;
    }

  /* The device works while the object is made. */
  self = g_object_new (GSCHED_TYPE_RUN, NULL);
  self->execution = execution;

  for (guint32 index = 0; index < program->ports.len; index++)
    if (is_users_output (plan, index))
      g_hash_table_insert (self->outputs, (char *) program->ports.data[index].name, g_object_ref (buffers[index]));

  result = execution->result;
  if (G_UNLIKELY (plan->late != NULL))
    {
      self->late_plan = g_object_ref (plan);
      self->late = gsched_late_run_start (plan, execution, buffers, request, params);
      result = gsched_late_run_get_result (self->late);
    }
  gsched_event_setup (GSCHED_EVENT (self), plan->context, gsched_job_ref (result), request->notice, &hooks);
  return self;
}

/**
 * gsched_run_get_output:
 * @self: a run
 * @name: an output of the graph
 * @error: return location for an error
 *
 * Gets the buffer that was bound to an output, or else the run's own.
 *
 * It can be used at once: reading it, or binding it to another plan, waits for this run. But an output that waits for
 * a length from the data, as that of NonZero does, exists only once the run has succeeded.
 *
 * Returns: (transfer none): the buffer
 */
GschedBuffer *
gsched_run_get_output (GschedRun *self, const char *name, GError **error)
{
  GschedBuffer *buffer;

  g_return_val_if_fail (GSCHED_IS_RUN (self) && name != NULL, NULL);

  if (gsched_plan_find_late_output (self->late_plan, name) != NULL)
    return gsched_late_run_get_output (self->late, name, error);

  buffer = g_hash_table_lookup (self->outputs, name);
  if (buffer == NULL)
    (void) gsched_fail_near_key (error, name, self->outputs, "The graph has no output “%s”", name);
  return buffer;
}

/**
 * gsched_run_get_fraction:
 * @self: a run
 *
 * Tells how far the run has come.
 *
 * Returns: the share of its steps that have ended, from 0 to 1
 */
double
gsched_run_get_fraction (GschedRun *self)
{
  g_return_val_if_fail (GSCHED_IS_RUN (self), 0);

  if (self->execution == NULL)
    return 0;
  if (gsched_event_get_state (GSCHED_EVENT (self)) == GSCHED_EVENT_STATE_SUCCEEDED)
    return 1;
  return gsched_execution_get_fraction (self->execution);
}

/**
 * gsched_run_cancel:
 * @self: a run
 *
 * Ends the run soon with `G_IO_ERROR_CANCELLED`, unless it is about to end anyway.
 *
 * Work that a GPU has been given runs to its end, which takes about 100 ms. If the run has started,
 * reading what it was still to write gives the error.
 */
void
gsched_run_cancel (GschedRun *self)
{
  g_return_if_fail (GSCHED_IS_RUN (self));

  if (self->execution != NULL)
    gsched_execution_cancel (self->execution, FALSE);
  if (self->late != NULL)
    gsched_late_run_cancel (self->late);
}

/**
 * gsched_run_withdraw:
 * @self: a run
 *
 * Cancels the run only if none of it has started. The buffers that were bound to it then stay as they
 * were.
 *
 * Returns: whether it was cancelled
 */
gboolean
gsched_run_withdraw (GschedRun *self)
{
  g_return_val_if_fail (GSCHED_IS_RUN (self), FALSE);

  if (self->execution == NULL)
    return FALSE;
  return gsched_execution_cancel (self->execution, TRUE);
}

/**
 * gsched_run_list_executed:
 * @self: a run
 *
 * Lists the graph's operations that the run executes. For an [property@Gsched.PlanOptions:incremental] plan
 * those are the ones that it does not skip, and for any other all whose results are used.
 *
 * The list is known as soon as the run is submitted. So it has all of a loop or a condition, whatever the flag
 * turns out to be, and stays the same if the run fails. Operators that were fused are each there by name.
 * Those that wait for a length that the data decides follow the others, and only once the run has succeeded.
 *
 * ```c
 * g_auto (GStrv) names = gsched_run_list_executed (run);
 *
 * g_print ("%u operations\n", g_strv_length (names));
 * ```
 *
 * Returns: (transfer full) (array zero-terminated=1): the names, in the order of the graph
 *
 * Since: 0.2
 */
char **
gsched_run_list_executed (GschedRun *self)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();
  g_auto (GStrv) head = NULL;
  const char **rest;

  g_return_val_if_fail (GSCHED_IS_RUN (self), NULL);

  if (self->execution == NULL)
    return g_new0 (char *, 1);
  head = gsched_executed_nodes_list (self->execution->bindings.executable);
  rest = self->late != NULL ? gsched_late_run_get_executed (self->late) : NULL;
  if (rest == NULL)
    return g_steal_pointer (&head);

  g_strv_builder_addv (names, (const char **) head);
  g_strv_builder_addv (names, rest);
  return g_strv_builder_end (names);
}

static gboolean
check_profiled (GschedRun *self, GError **error)
{
  gboolean has_succeeded = gsched_event_get_state (GSCHED_EVENT (self)) == GSCHED_EVENT_STATE_SUCCEEDED;

  if (!has_succeeded || self->execution->timings == NULL)
    return gsched_fail (error, INVALID, "Only a profiled run that has succeeded has times");
  return TRUE;
}

static const GschedTiming *
find_timing (GschedRun *self, const char *node)
{
  GSCHED_LOCKED (&self->lock);

  if (self->node_times == NULL)
    self->node_times = gsched_node_times_collect (self->execution);
  return g_hash_table_lookup (self->node_times, node);
}

/**
 * gsched_run_get_node_time:
 * @self: a profiled run that has succeeded
 * @node: an operation's name
 * @start_us: (out): when it started, on the clock of `g_get_monotonic_time()`
 * @end_us: (out): when it ended
 * @error: return location for an error
 *
 * Gets what [method@Gsched.RunOptions.set_profiled] measured.
 *
 * Returns: whether the node was measured
 */
gboolean
gsched_run_get_node_time (GschedRun *self, const char *node, double *start_us, double *end_us, GError **error)
{
  const GschedTiming *timing;

  g_return_val_if_fail (GSCHED_IS_RUN (self) && node != NULL && start_us != NULL && end_us != NULL, FALSE);

  if (!check_profiled (self, error))
    return FALSE;
  timing = find_timing (self, node);
  if (timing == NULL)
    return gsched_fail (error, NOT_FOUND, "No node “%s” has run", node);

  *start_us = timing->start_us;
  *end_us = timing->end_us;
  return TRUE;
}

/**
 * gsched_run_to_trace:
 * @self: a profiled run that has succeeded
 * @error: return location for an error
 *
 * Writes the measured time of every step, on all devices and on one clock, in Chrome's trace format,
 * which Perfetto opens.
 *
 * Returns: (transfer full): JSON text
 */
char *
gsched_run_to_trace (GschedRun *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_RUN (self), NULL);

  if (!check_profiled (self, error))
    return NULL;
  return gsched_trace_write (self->execution);
}
