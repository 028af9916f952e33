/* A scheduler: the public face of a tracker, with its properties.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-scheduler-private.h"
#include "api/gsched-statistics-private.h"

#include "api/gsched-context-private.h"
#include "api/gsched-options-private.h"
#include "eager/gsched-checked-work.h"
#include "run/memory/gsched-storage.h"

/**
 * GschedScheduler:
 *
 * Runs operations as they are called, for work that is not known in advance.
 *
 * The result is that of running them one by one in the order called, together with the runs of plans
 * that share their buffers. Each call returns at once with a ticket, and the work starts by itself.
 *
 * ```c
 * gsched_scheduler_upload (scheduler, bytes, x, NULL, &error);
 * gsched_scheduler_launch (scheduler, launch, (GschedBuffer *[]) { x, y }, 2, NULL, &error);
 * ticket = gsched_scheduler_download (scheduler, y, NULL, &error);
 * result = gsched_scheduler_take_bytes (scheduler, ticket, NULL, &error);
 * ```
 *
 * A ticket is a number, and never 0. A scheduler may be used from any thread, and dropped while its
 * work goes on.
 */

#define DEFAULT_MAX_PENDING 4096
#define MAX_STREAMS 4096

enum
{
  PROP_CONTEXT = 1,
  PROP_N_STREAMS,
  PROP_MAX_PENDING,
  PROP_BLOCKS,
  PROP_MAX_INLINE_US
};

static guint idle_signal;

G_DEFINE_FINAL_TYPE (GschedScheduler, gsched_scheduler, G_TYPE_OBJECT)

static void
emit_idle (gpointer object)
{
  if (GSCHED_SCHEDULER (object)->tracker->pressure.n_unfinished == 0)
    g_signal_emit (object, idle_signal, 0);
}

static void
gsched_scheduler_constructed (GObject *object)
{
  GschedScheduler *self = GSCHED_SCHEDULER (object);
  GschedEngine *engine = self->context != NULL ? gsched_context_get_engine (self->context) : NULL;

  G_OBJECT_CLASS (gsched_scheduler_parent_class)->constructed (object);
  if (engine == NULL || !gsched_engine_check_process (engine, NULL))
    return;

  self->tracker = gsched_tracker_new (engine, self->n_streams, self->max_pending,
                                      gsched_notice_new (engine->system->main_queue, self, emit_idle));
  self->n_streams = self->tracker->streams.n_streams;
}

static void
gsched_scheduler_finalize (GObject *object)
{
  GschedScheduler *self = GSCHED_SCHEDULER (object);

  g_hash_table_unref (self->downloads);
  gsched_operator_cache_clear (&self->operators);
  if (gsched_scheduler_get_tracker (self, NULL) != NULL)
    {
      gsched_notice_close (gsched_notice_ref (self->tracker->idle_notice));
      gsched_tracker_unref (self->tracker);
    }
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_scheduler_parent_class)->finalize (object);
}

static void
gsched_scheduler_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedScheduler *self = GSCHED_SCHEDULER (object);

  switch (id)
    {
    case PROP_CONTEXT:
      g_value_set_object (value, self->context);
      break;
    case PROP_N_STREAMS:
      g_value_set_uint (value, self->n_streams);
      break;
    case PROP_MAX_PENDING:
      g_value_set_uint (value, self->max_pending);
      break;
    case PROP_BLOCKS:
      g_value_set_boolean (value, self->blocks);
      break;
    case PROP_MAX_INLINE_US:
      g_value_set_uint (value, self->max_inline_us);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_scheduler_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedScheduler *self = GSCHED_SCHEDULER (object);

  switch (id)
    {
    case PROP_CONTEXT:
      self->context = g_value_dup_object (value);
      break;
    case PROP_N_STREAMS:
      self->n_streams = g_value_get_uint (value);
      break;
    case PROP_MAX_PENDING:
      self->max_pending = g_value_get_uint (value);
      break;
    case PROP_BLOCKS:
      self->blocks = g_value_get_boolean (value);
      break;
    case PROP_MAX_INLINE_US:
      self->max_inline_us = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_scheduler_class_init (GschedSchedulerClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags fixed = G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS;

  object_class->constructed = gsched_scheduler_constructed;
  object_class->finalize = gsched_scheduler_finalize;
  object_class->get_property = gsched_scheduler_get_property;
  object_class->set_property = gsched_scheduler_set_property;

  /**
   * GschedScheduler:context:
   *
   * The context whose devices it uses.
   */
  g_object_class_install_property (object_class, PROP_CONTEXT,
                                   g_param_spec_object ("context", NULL, NULL, GSCHED_TYPE_CONTEXT, fixed));

  /**
   * GschedScheduler:n-streams:
   *
   * How many of its kernels may run at once on each device. With 0 the scheduler chooses.
   */
  g_object_class_install_property (object_class, PROP_N_STREAMS,
                                   g_param_spec_uint ("n-streams", NULL, NULL, 0, MAX_STREAMS, 0, fixed));

  /**
   * GschedScheduler:max-pending:
   *
   * How many operations may be unfinished before the scheduler is full. It is also full
   * when they hold 256 MiB of temporary memory.
   */
  g_object_class_install_property (
      object_class, PROP_MAX_PENDING,
      g_param_spec_uint ("max-pending", NULL, NULL, 1, G_MAXUINT, DEFAULT_MAX_PENDING, fixed));

  /**
   * GschedScheduler:blocks:
   *
   * Whether a call on a full scheduler waits until it is half empty.
   *
   * If not, the call fails with `G_IO_ERROR_WOULD_BLOCK`; see
   * [method@Gsched.Scheduler.wait_for_room_async]. A call from a callback or a kernel never waits, and goes
   * over the limit instead.
   */
  g_object_class_install_property (
      object_class, PROP_BLOCKS,
      g_param_spec_boolean ("blocks", NULL, NULL, TRUE,
                            G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS));

  /**
   * GschedScheduler:max-inline-us:
   *
   * A kernel for the CPU that has been taking less than this many microseconds runs in the call that launches it, if it
   * is ready. With 0, the default, none does.
   *
   * Handing a kernel to a worker takes longer than a tiny kernel itself:
   *
   * ```c
   * scheduler = g_object_new (GSCHED_TYPE_SCHEDULER, "context", context, "max-inline-us", 2, NULL);
   * ```
   *
   * The caller must hold no lock that the kernel takes.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_MAX_INLINE_US,
                                   g_param_spec_uint ("max-inline-us", NULL, NULL, 0, G_MAXUINT, 0, fixed));

  /**
   * GschedScheduler::idle:
   *
   * Emitted on the context's thread after the last operation has ended, unless there are new ones by then.
   */
  idle_signal =
      g_signal_new ("idle", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
gsched_scheduler_init (GschedScheduler *self)
{
  self->downloads = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, (GDestroyNotify) gsched_storage_unref);
}

/**
 * gsched_scheduler_new:
 * @context: a context
 *
 * Makes a scheduler with the default properties.
 *
 * Returns: (transfer full): the scheduler
 */
GschedScheduler *
gsched_scheduler_new (GschedContext *context)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  return g_object_new (GSCHED_TYPE_SCHEDULER, "context", context, NULL);
}

GschedTracker *
gsched_scheduler_get_tracker (GschedScheduler *self, GError **error)
{
  if (!GSCHED_IS_SCHEDULER (self) || self->context == NULL)
    return gsched_fail_null (error, INVALID, "A scheduler with a context is needed");
  if (!gsched_engine_check_process (gsched_context_get_engine (self->context), error))
    return NULL;
  return self->tracker;
}

static gboolean
make_room (GschedScheduler *self, GError **error)
{
  if (self->blocks || gsched_job_system_is_within_work (self->tracker->engine->system))
    return gsched_scheduler_wait_for_room (self, NULL, error);
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, _ ("The scheduler is full"));
  return FALSE;
}

GschedTracker *
gsched_scheduler_begin (GschedScheduler *self, GschedWorkOptions *options, GschedWorkSettings *settings, GError **error)
{
  GschedTracker *tracker = gsched_scheduler_get_tracker (self, error);

  g_return_val_if_fail (options == NULL || GSCHED_IS_WORK_OPTIONS (options), NULL);

  if (tracker == NULL)
    return NULL;
  if (G_UNLIKELY (gsched_back_pressure_is_full (&tracker->pressure)) && !make_room (self, error))
    return NULL;

  *settings = (GschedWorkSettings){ .priority = GSCHED_PRIORITY_NORMAL, .start_us = gsched_now_us () };
  /* A NaN check goes on using the tracker after the kernel, which could have dropped it. */
  if (self->max_inline_us > 0 && !gsched_tracker_checks_nans (tracker))
    settings->max_inline_us = self->max_inline_us;
  if (options != NULL)
    {
      settings->priority = options->priority;
      settings->device = options->device;
      settings->after = options->after.data;
      settings->n_after = options->after.len;
    }
  return tracker;
}

/**
 * gsched_scheduler_get_context:
 * @self: a scheduler
 *
 * Gets the context that the scheduler belongs to.
 *
 * Returns: (transfer none): the context
 */
GschedContext *
gsched_scheduler_get_context (GschedScheduler *self)
{
  g_return_val_if_fail (GSCHED_IS_SCHEDULER (self), NULL);

  return self->context;
}

/**
 * gsched_scheduler_get_blocks:
 * @self: a scheduler
 *
 * Gets [property@Gsched.Scheduler:blocks].
 *
 * Returns: whether a call waits for room when the scheduler is full
 */
gboolean
gsched_scheduler_get_blocks (GschedScheduler *self)
{
  g_return_val_if_fail (GSCHED_IS_SCHEDULER (self), FALSE);

  return self->blocks;
}

/**
 * gsched_scheduler_set_blocks:
 * @self: a scheduler
 * @blocks: whether a call waits for room when the scheduler is full
 *
 * Sets [property@Gsched.Scheduler:blocks].
 */
void
gsched_scheduler_set_blocks (GschedScheduler *self, gboolean blocks)
{
  g_return_if_fail (GSCHED_IS_SCHEDULER (self));

  g_object_set (self, "blocks", !!blocks, NULL);
}

/**
 * gsched_scheduler_is_full:
 * @self: a scheduler
 *
 * Tells whether an operation would have to wait for room.
 *
 * Returns: whether it would
 */
gboolean
gsched_scheduler_is_full (GschedScheduler *self)
{
  return gsched_scheduler_get_tracker (self, NULL) != NULL && gsched_back_pressure_is_full (&self->tracker->pressure);
}

/**
 * gsched_scheduler_dup_statistics:
 * @self: a scheduler
 *
 * Counts the operations as they are now, in time that grows with the unfinished ones.
 *
 * Returns: (transfer full): the statistics
 */
GschedStatistics *
gsched_scheduler_dup_statistics (GschedScheduler *self)
{
  GschedStatistics *statistics = g_object_new (GSCHED_TYPE_STATISTICS, NULL);

  if (gsched_scheduler_get_tracker (self, NULL) != NULL)
    statistics->counts = gsched_count_operations (self->tracker);
  return statistics;
}
