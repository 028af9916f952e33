/* The public class of an event, around a job.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-event-private.h"

#include "api/gsched-context-private.h"
#include "gsched-enum-types.h"
#include "run/job/gsched-job-fd.h"

/**
 * GschedEvent:
 *
 * The end of some work.
 *
 * An event ends once, well or with an error, and can be waited for any number of times, before or
 * after that, from any thread. Work that waits for a failed event fails with the same error.
 *
 * Dropping an event does not cancel its work. An event with a handler for
 * [signal@Gsched.Event::completed] stays alive until that has been emitted.
 */
typedef struct
{
  GschedContext *context;
  GschedJob *job; /* NULL if g_object_new() made the event */
  GschedNotice *notice;
  const GschedEventHooks *hooks;
  atomic_bool is_open; /* a manual event that is not completed yet */
  atomic_bool has_emitted;
  atomic_bool holds_itself;   /* its last owner has let go, and a handler still waits for ::completed */
  _Atomic (GschedJobFd *) fd; /* NULL until it is asked for */
} GschedEventPrivate;

enum
{
  PROP_CONTEXT = 1,
  PROP_STATE,
  PROP_ERROR,
  N_PROPS
};

static GParamSpec *properties[N_PROPS];
static guint completed_signal;

G_DEFINE_TYPE_WITH_PRIVATE (GschedEvent, gsched_event, G_TYPE_OBJECT)

/* Runs on the context's thread, each time that the event's notice is posted. */
static void
emit_signals (gpointer object)
{
  GschedEventPrivate *priv = gsched_event_get_instance_private (object);
  gboolean has_ended = priv->job != NULL && gsched_job_has_ended (priv->job);

  if (priv->job == NULL || priv->has_emitted)
    return;
  if (priv->hooks != NULL)
    priv->hooks->update (object);
  if (!has_ended || atomic_exchange (&priv->has_emitted, TRUE))
    return;

  g_object_notify_by_pspec (object, properties[PROP_STATE]);
  if (priv->job->error != NULL)
    g_object_notify_by_pspec (object, properties[PROP_ERROR]);
  g_signal_emit (object, completed_signal, 0);
  if (atomic_exchange (&priv->holds_itself, FALSE))
    g_object_unref (object);
}

static gboolean
has_listeners (GschedEvent *self)
{
  GschedEventPrivate *priv = gsched_event_get_instance_private (self);

  if (g_signal_has_handler_pending (self, completed_signal, 0, TRUE))
    return TRUE;
  return priv->hooks != NULL && priv->hooks->has_listeners (self);
}

static void
gsched_event_dispose (GObject *object)
{
  GschedEvent *self = GSCHED_EVENT (object);
  GschedEventPrivate *priv = gsched_event_get_instance_private (self);

  if (priv->job != NULL && gsched_job_system_check_process (priv->job->system, NULL))
    {
      GError dropped = {
        .domain = GSCHED_ERROR,
        .code = GSCHED_ERROR_RELEASED,
        .message = (char *) "A manual event was dropped before it was completed",
      };

      /* Nobody can complete it any more, so the work that waits for it fails. */
      if (atomic_exchange (&priv->is_open, FALSE))
        gsched_job_release (priv->job, &dropped);

      /* A handler is called even if the user has dropped the event, which keeps itself alive until then. */
      if (!priv->has_emitted && has_listeners (self))
        {
          if (!atomic_exchange (&priv->holds_itself, TRUE))
            gsched_notice_revive (priv->notice, g_object_ref (self));
          return;
        }
    }
  G_OBJECT_CLASS (gsched_event_parent_class)->dispose (object);
}

static void
gsched_event_finalize (GObject *object)
{
  GschedEventPrivate *priv = gsched_event_get_instance_private (GSCHED_EVENT (object));

  if (priv->context != NULL && gsched_engine_check_process (gsched_context_get_engine (priv->context), NULL))
    gsched_notice_close (priv->notice);
  if (priv->fd != NULL)
    gsched_job_fd_unref (priv->fd);
  g_clear_pointer (&priv->job, gsched_job_unref);
  g_clear_object (&priv->context);
  G_OBJECT_CLASS (gsched_event_parent_class)->finalize (object);
}

static void
gsched_event_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  switch (id)
    {
    case PROP_CONTEXT:
      g_value_set_object (value, gsched_event_get_context (GSCHED_EVENT (object)));
      break;
    case PROP_STATE:
      g_value_set_enum (value, gsched_event_get_state (GSCHED_EVENT (object)));
      break;
    case PROP_ERROR:
      g_value_set_boxed (value, gsched_event_get_error (GSCHED_EVENT (object)));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_event_class_init (GschedEventClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->dispose = gsched_event_dispose;
  object_class->finalize = gsched_event_finalize;
  object_class->get_property = gsched_event_get_property;

  /**
   * GschedEvent:context:
   *
   * The context that the event belongs to.
   */
  properties[PROP_CONTEXT] =
      g_param_spec_object ("context", NULL, NULL, GSCHED_TYPE_CONTEXT, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

  /**
   * GschedEvent:state:
   *
   * Whether the work has ended, and how. It changes before the main context is told.
   */
  properties[PROP_STATE] = g_param_spec_enum ("state", NULL, NULL, GSCHED_TYPE_EVENT_STATE, GSCHED_EVENT_STATE_PENDING,
                                              G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

  /**
   * GschedEvent:error:
   *
   * Why the work failed; %NULL unless it has.
   */
  properties[PROP_ERROR] =
      g_param_spec_boxed ("error", NULL, NULL, G_TYPE_ERROR, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  g_object_class_install_properties (object_class, N_PROPS, properties);

  /**
   * GschedEvent::completed:
   * @self: the event
   *
   * The work has ended, well or not.
   *
   * It is emitted once, on the context's thread, and never inside the call that started the work. So
   * on that thread a handler that is connected right after the call cannot miss it. On other threads
   * use [method@Gsched.Event.wait_async].
   */
  completed_signal =
      g_signal_new ("completed", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
gsched_event_init (GschedEvent *self)
{
}

GschedNotice *
gsched_event_new_notice (GschedContext *context)
{
  return gsched_notice_new (gsched_context_get_engine (context)->system->main_queue, NULL, emit_signals);
}

void
gsched_event_setup (
    GschedEvent *self, GschedContext *context, GschedJob *job, GschedNotice *notice, const GschedEventHooks *hooks)
{
  GschedEventPrivate *priv = gsched_event_get_instance_private (self);

  priv->context = g_object_ref (context);
  priv->hooks = hooks;
  priv->notice = notice;
  priv->job = job;
  gsched_notice_set_object (notice, self);
  gsched_job_set_notice (job, notice);
}

GschedEvent *
gsched_event_new_take (GschedContext *context, GschedJob *job)
{
  GschedEvent *self;

  if (job == NULL)
    return NULL;
  self = g_object_new (GSCHED_TYPE_EVENT, NULL);
  gsched_event_setup (self, context, job, gsched_event_new_notice (context), NULL);
  return self;
}

/**
 * gsched_event_get_context:
 * @self: an event
 *
 * Gets the context that the event belongs to.
 *
 * Returns: (transfer none) (nullable): the context; %NULL for an event that gsched did not make
 */
GschedContext *
gsched_event_get_context (GschedEvent *self)
{
  g_return_val_if_fail (GSCHED_IS_EVENT (self), NULL);

  return ((GschedEventPrivate *) gsched_event_get_instance_private (self))->context;
}

static GschedJob *
get_job (GschedEvent *self, GError **error)
{
  GschedEventPrivate *priv = GSCHED_IS_EVENT (self) ? gsched_event_get_instance_private (self) : NULL;

  if (priv == NULL || priv->job == NULL)
    return gsched_fail_null (error, INVALID, "An event that gsched has made is needed");
  if (!gsched_job_system_check_process (priv->job->system, error))
    return NULL;
  return priv->job;
}

GschedJob *
gsched_event_find_job (GschedEvent *self, GschedContext *context, GError **error)
{
  GschedJob *job = get_job (self, error);

  if (job == NULL)
    return NULL;
  if (context != NULL && !gsched_context_check_owns (context, gsched_event_get_context (self), "event", error))
    return NULL;
  return job;
}

/**
 * gsched_event_new_manual:
 * @context: a context
 *
 * Makes an event that [method@Gsched.Event.complete] ends. If it is dropped first, it fails.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_event_new_manual (GschedContext *context)
{
  GschedEvent *self;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  self = gsched_event_new_take (context, gsched_job_new_latch (gsched_context_get_engine (context)->system));
  ((GschedEventPrivate *) gsched_event_get_instance_private (self))->is_open = TRUE;
  return self;
}

/**
 * gsched_event_new_all:
 * @context: a context
 * @events: (nullable) (array length=n_events): events of @context
 * @n_events: their number
 * @error: return location for an error
 *
 * Makes an event that ends when all of @events have, and fails if any of them does.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_event_new_all (GschedContext *context, GschedEvent **events, gsize n_events, GError **error)
{
  GschedJob *join;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  for (gsize i = 0; i < n_events; i++)
    if (gsched_event_find_job (events[i], context, error) == NULL)
      return NULL;

  join = gsched_job_new_join (gsched_context_get_engine (context)->system);
  for (gsize i = 0; i < n_events; i++)
    gsched_job_depend_on (join, get_job (events[i], NULL), GSCHED_EDGE_DATA);
  gsched_job_release (join, NULL);
  return gsched_event_new_take (context, join);
}

static gboolean
end_manual (GschedEvent *self, const GError *failure, GError **error)
{
  GschedJob *job = get_job (self, error);

  if (job == NULL)
    return FALSE;
  if (!atomic_exchange (&((GschedEventPrivate *) gsched_event_get_instance_private (self))->is_open, FALSE))
    return gsched_fail (error, INVALID, "Only a manual event can be completed, and only once");

  gsched_job_release (job, failure);
  return TRUE;
}

/**
 * gsched_event_complete:
 * @self: a manual event
 * @error: return location for an error
 *
 * Ends a manual event well, from any thread.
 *
 * Returns: %FALSE if the event is not a manual one, or has been ended before
 */
gboolean
gsched_event_complete (GschedEvent *self, GError **error)
{
  return end_manual (self, NULL, error);
}

/**
 * gsched_event_fail:
 * @self: a manual event
 * @cause: what its waiters get
 * @error: return location for an error
 *
 * Ends a manual event with an error, from any thread.
 *
 * Returns: %FALSE if the event is not a manual one, or has been ended before
 */
gboolean
gsched_event_fail (GschedEvent *self, const GError *cause, GError **error)
{
  g_return_val_if_fail (cause != NULL, FALSE);

  return end_manual (self, cause, error);
}

/**
 * gsched_event_get_state:
 * @self: an event
 *
 * Gets [property@Gsched.Event:state].
 *
 * Returns: the state
 */
GschedEventState
gsched_event_get_state (GschedEvent *self)
{
  GschedJob *job = get_job (self, NULL);

  if (job != NULL && !gsched_job_has_ended (job))
    return GSCHED_EVENT_STATE_PENDING;
  return job != NULL && job->error == NULL ? GSCHED_EVENT_STATE_SUCCEEDED : GSCHED_EVENT_STATE_FAILED;
}

/**
 * gsched_event_get_error:
 * @self: an event
 *
 * Gets [property@Gsched.Event:error].
 *
 * Returns: (transfer none) (nullable): the error
 */
const GError *
gsched_event_get_error (GschedEvent *self)
{
  GschedJob *job = get_job (self, NULL);

  return job != NULL && gsched_job_has_ended (job) ? job->error : NULL;
}

/**
 * gsched_event_get_fd:
 * @self: an event
 * @error: return location for an error
 *
 * Gets a file descriptor that becomes readable when the work has ended, with no help from the main
 * context. It belongs to the event: poll it, but neither read nor close it. For many events, a
 * [class@Gsched.EventWatcher] needs only one.
 *
 * Returns: the file descriptor, or -1 on failure
 */
int
gsched_event_get_fd (GschedEvent *self, GError **error)
{
  GschedJob *job = get_job (self, error);
  GschedEventPrivate *priv;

  if (job == NULL)
    return -1;

  priv = gsched_event_get_instance_private (self);
  if (priv->fd == NULL)
    {
      GschedJobFd *made = gsched_job_fd_new (error);
      GschedJobFd *none = NULL;

      if (made == NULL)
        return -1;
      gsched_job_fd_watch (made, job, 0);

      /* Another thread may have made one meanwhile, and all callers get the same. */
      if (!atomic_compare_exchange_strong (&priv->fd, &none, made))
        gsched_job_fd_unref (made);
    }
  return atomic_load (&priv->fd)->fd;
}

/**
 * gsched_event_wait:
 * @self: an event
 * @cancellable: (nullable): ends the wait, not the work
 * @error: return location for the work's error
 *
 * Blocks until the work has ended.
 *
 * On the context's thread it meanwhile runs gsched's own callbacks and signals, and no other source
 * of the main context. On other threads it only sleeps, unless the context's thread has ended and left
 * callbacks to run. A callback that waits for work that depends on it gets %GSCHED_ERROR_DEADLOCK.
 *
 * Returns: whether the work succeeded
 */
gboolean
gsched_event_wait (GschedEvent *self, GCancellable *cancellable, GError **error)
{
  return gsched_event_wait_timeout (self, -1, cancellable, error);
}

/**
 * gsched_event_wait_timeout:
 * @self: an event
 * @timeout_us: the most microseconds to wait; negative for no limit
 * @cancellable: (nullable): ends the wait, not the work
 * @error: return location for the work's error, or for %G_IO_ERROR_TIMED_OUT
 *
 * As [method@Gsched.Event.wait], with a limit.
 *
 * Returns: whether the work succeeded in time
 */
gboolean
gsched_event_wait_timeout (GschedEvent *self, gint64 timeout_us, GCancellable *cancellable, GError **error)
{
  GschedJob *job = get_job (self, error);
  gboolean has_succeeded;

  if (job == NULL)
    return FALSE;

  /* A handler that runs during the wait may drop the caller's reference. */
  g_object_ref (self);
  has_succeeded = gsched_job_wait (job, timeout_us, FALSE, cancellable, error);
  g_object_unref (self);
  return has_succeeded;
}

/**
 * gsched_event_wait_async:
 * @self: an event
 * @cancellable: (nullable): ends the wait, not the work
 * @callback: (scope async): called in the calling thread's default main context
 * @user_data: data for @callback
 *
 * Waits without blocking, from any thread.
 */
void
gsched_event_wait_async (GschedEvent *self, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  GError *error = NULL;
  GschedJob *job = get_job (self, &error);

  g_task_set_source_tag (task, gsched_event_wait_async);
  if (job != NULL)
    gsched_task_await (task, job, gsched_task_return_true);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_event_wait_finish:
 * @self: an event
 * @result: the result that the callback got
 * @error: return location for the work's error
 *
 * Finishes [method@Gsched.Event.wait_async].
 *
 * Returns: whether the work succeeded
 */
gboolean
gsched_event_wait_finish (GschedEvent *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}
