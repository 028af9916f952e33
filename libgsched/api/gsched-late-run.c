/* Goes on with a run once its head has ended: reads the late lengths, cuts the results down to them, and runs the rest.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-late-plan-private.h"

#include "api/gsched-buffer-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-run.h"

struct _GschedLateRun
{
  GschedJob *result;
  GCancellable *cancellable;
  GHashTable *outputs; /* a late output's name → its buffer; complete once @result has succeeded */
  char **executed;     /* by the rest; the same */

  /* Until it ends. */
  GschedPlan *plan;
  GschedExecution *head;
  GHashTable *head_outputs;
  GschedParams *params;
  GschedPriority priority;
  GCancellable *callers_cancellable; /* may be NULL */
  gulong cancel_handler;
};

typedef struct
{
  GschedJob job;
  GschedLateRun *run;
} HandOverJob;

static void
late_run_clear (gpointer data)
{
  GschedLateRun *self = data;

  gsched_job_unref (self->result);
  g_object_unref (self->cancellable);
  g_hash_table_unref (self->outputs);
  g_strfreev (self->executed);
}

void
gsched_late_run_unref (GschedLateRun *self)
{
  gsched_refcounted_unref (self, late_run_clear);
}

/* On the helper */

/* A new table of the head's numbers, with the late lengths. */
static GHashTable *
read_lengths (const GschedLateRun *self, GError **error)
{
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();

  gsched_numbers_merge (numbers, self->params->numbers);
  GSCHED_EACH (crossing, &self->plan->late->cut.crossings)
    {
      g_auto (GschedValue) length = { 0 };

      if (!crossing->is_length)
        break;
      if (!gsched_buffer_read_value (g_hash_table_lookup (self->head_outputs, crossing->output), &length,
                                     self->cancellable, error))
        return NULL;
      gsched_numbers_set (numbers, crossing->input, length.data->number);
    }
  return g_steal_pointer (&numbers);
}

/* A buffer of @type with the first elements of @whole along each axis. */
static GschedBuffer *
cut_down (const GschedLateRun *self, GschedBuffer *whole, const GschedArrayType *type, GError **error)
{
  g_autoptr (GschedBuffer) part = NULL;
  g_autoptr (GschedJob) copy = NULL;
  g_auto (GschedExtent) from = { 0 };
  g_auto (GschedExtent) to = { 0 };
  GschedBox box;

  if (gsched_array_type_equal (&whole->type, type))
    return g_object_ref (whole);

  part = gsched_buffer_new (self->plan->context, type->dtype->name, type->shape, type->rank, error);
  if (part == NULL || type->bytes == 0)
    return g_steal_pointer (&part);
  if (!gsched_box_init (&box, &whole->type, NULL, type, NULL, type->shape, error) ||
      !gsched_buffer_get_extent (whole, NULL, &from, error) || !gsched_buffer_get_extent (part, NULL, &to, error))
    return NULL;

  copy = gsched_extent_copy_box (from, to, &box, NULL, self->priority, error);
  return copy != NULL ? g_steal_pointer (&part) : NULL;
}

static gboolean
bind_crossings (const GschedLateRun *self, GschedPlan *rest, GschedRunOptions *options, GError **error)
{
  GSCHED_EACH (crossing, &self->plan->late->cut.crossings)
    {
      g_autoptr (GschedBuffer) buffer = NULL;

      if (crossing->is_length)
        continue;
      buffer = cut_down (self, g_hash_table_lookup (self->head_outputs, crossing->output),
                         gsched_plan_get_port_type (rest, gsched_plan_find_port (rest, crossing->input, NULL)), error);
      if (buffer == NULL || !gsched_run_options_bind (options, crossing->input, buffer, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
collect_outputs (const GschedLateRun *self, GschedRun *run, const GschedRunOptions *options, GError **error)
{
  GSCHED_EACH (output, &self->plan->late->cut.late_outputs)
    {
      GschedBuffer *buffer = gsched_named_buffers_find (&options->bindings, (*output)->name);

      if (buffer == NULL)
        buffer = gsched_run_get_output (run, (*output)->name, error);
      if (buffer == NULL)
        return FALSE;
      g_hash_table_insert (self->outputs, g_strdup ((*output)->name), g_object_ref (buffer));
    }
  return TRUE;
}

static gboolean
run_rest (GschedLateRun *self, GError **error)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GHashTable) numbers = NULL;
  g_autoptr (GschedRun) run = NULL;
  GschedPlan *rest;

  if (!gsched_propagate_copy (error, self->head->result->error))
    return FALSE;
  numbers = read_lengths (self, error);
  if (numbers == NULL)
    return FALSE;
  rest = gsched_late_plan_find_rest (self->plan, numbers, self->cancellable, error);
  if (rest == NULL || !bind_crossings (self, rest, options, error))
    return FALSE;

  options->priority = self->priority;
  run = gsched_plan_submit_full (rest, options, self->cancellable, error);
  if (run == NULL || !gsched_event_wait (GSCHED_EVENT (run), NULL, error))
    return FALSE;
  self->executed = gsched_run_list_executed (run);
  return collect_outputs (self, run, options, error);
}

/* Drops what the run needed until its end, and the helper's reference. */
static void
let_go (GschedLateRun *self, GschedMainQueue *main_queue)
{
  GCancellable *cancellable = g_steal_pointer (&self->callers_cancellable);
  GschedPlan *plan = g_steal_pointer (&self->plan);

  /* g_cancellable_disconnect() would wait for the caller's own handlers, which may be waiting for this run. */
  if (self->cancel_handler != 0)
    g_signal_handler_disconnect (cancellable, self->cancel_handler);
  g_clear_pointer (&self->head, gsched_execution_unref);
  g_clear_pointer (&self->head_outputs, g_hash_table_unref);
  g_clear_pointer (&self->params, gsched_params_unref);
  gsched_late_run_unref (self);

  /* These may be the last references to what holds the user's closures, so they go on the context's thread. The outputs
   * do not wait for that thread, which may be busy. */
  if (cancellable != NULL)
    gsched_main_queue_defer (main_queue, g_object_unref, cancellable);
  gsched_main_queue_defer (main_queue, g_object_unref, plan);
}

void
gsched_late_run_go_on (gpointer run, gpointer unused)
{
  GschedLateRun *self = run;
  g_autoptr (GschedJob) result = gsched_job_ref (self->result);
  GschedEngine *engine = gsched_engine_ref (self->plan->compilation->engine);
  g_autoptr (GError) error = NULL;

  run_rest (self, &error);

  /* Whoever waits for the result then also lets go of the plan. */
  let_go (self, engine->system->main_queue);
  gsched_job_release (result, error);
  gsched_engine_unref (engine);
}

/* On any thread */

static void
hand_over (GschedJob *job, const GError *error)
{
  GschedLateRun *self = ((HandOverJob *) job)->run;

  g_thread_pool_push (self->plan->late->helper, self, NULL);
}

static void
forward_cancellation (GCancellable *cancellable, gpointer own)
{
  g_cancellable_cancel (own);
}

GschedLateRun *
gsched_late_run_start (GschedPlan *plan,
                       GschedExecution *head,
                       GschedBuffer *const *buffers,
                       const GschedRunRequest *request,
                       GschedParams *params)
{
  static const GschedJobClass hand_over_class = { .ended = hand_over, .only_joins = TRUE };
  GschedJobSystem *system = plan->compilation->engine->system;
  GschedLateRun *self = gsched_refcounted_new (GschedLateRun);
  HandOverJob *follower = gsched_job_new (system, &hand_over_class, sizeof (HandOverJob), 0);

  *self = (GschedLateRun){
    .result = gsched_job_new_latch (system),
    .cancellable = g_cancellable_new (),
    .outputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_object_unref),
    .plan = g_object_ref (plan),
    .head = gsched_execution_ref (head),
    .head_outputs = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_object_unref),
    .params = gsched_params_share (params),
    .priority = request->priority,
  };
  for (guint32 i = 0; i < plan->late->cut.crossings.len; i++)
    g_hash_table_insert (self->head_outputs, (char *) plan->late->cut.crossings.data[i].output,
                         g_object_ref (buffers[plan->late->crossing_ports[i]]));
  if (g_set_object (&self->callers_cancellable, request->cancellable))
    self->cancel_handler = g_cancellable_connect (request->cancellable, G_CALLBACK (forward_cancellation),
                                                  g_object_ref (self->cancellable), g_object_unref);

  /* With this edge, a wait for the run knows that it waits for the head. */
  gsched_job_depend_on (self->result, head->result, GSCHED_EDGE_DATA);
  follower->run = gsched_refcounted_ref (self);
  gsched_job_depend_on (&follower->job, head->result, GSCHED_EDGE_ORDER);
  gsched_job_release (&follower->job, NULL);
  gsched_job_unref (&follower->job);
  return self;
}

GschedJob *
gsched_late_run_get_result (GschedLateRun *self)
{
  return self->result;
}

void
gsched_late_run_cancel (GschedLateRun *self)
{
  g_cancellable_cancel (self->cancellable);
}

GschedBuffer *
gsched_late_run_get_output (GschedLateRun *self, const char *name, GError **error)
{
  if (!gsched_job_has_ended (self->result))
    return gsched_fail_null (error, INVALID,
                             "“%s” waits for a length that the data decides, so it exists only once the run has ended",
                             name);
  if (!gsched_propagate_copy (error, self->result->error))
    return NULL;
  return g_hash_table_lookup (self->outputs, name);
}

const char **
gsched_late_run_get_executed (GschedLateRun *self)
{
  return gsched_job_has_ended (self->result) ? (const char **) self->executed : NULL;
}
