/* A scheduler's counts, as an object.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-statistics-private.h"

/**
 * GschedStatistics:
 *
 * The state of a [class@Gsched.Scheduler] at one moment. It never changes. Each figure is also a property.
 */

/* In the order of the members of GschedCounts. The mean comes after them. */
static const char *const count_names[] = { "scheduled", "pending",      "executing",  "completed",
                                           "failed",    "busy-streams", "submissions" };

G_DEFINE_FINAL_TYPE (GschedStatistics, gsched_statistics, G_TYPE_OBJECT)

static void
gsched_statistics_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const GschedCounts *counts = &GSCHED_STATISTICS (object)->counts;

  if (id <= G_N_ELEMENTS (count_names))
    g_value_set_uint64 (value, G_STRUCT_MEMBER (guint64, counts, (id - 1) * sizeof (guint64)));
  else
    g_value_set_double (value, counts->mean_scheduling_us);
}

static void
gsched_statistics_class_init (GschedStatisticsClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->get_property = gsched_statistics_get_property;
  for (guint i = 0; i < G_N_ELEMENTS (count_names); i++)
    g_object_class_install_property (object_class, i + 1,
                                     g_param_spec_uint64 (count_names[i], NULL, NULL, 0, G_MAXUINT64, 0, flags));
  g_object_class_install_property (object_class, G_N_ELEMENTS (count_names) + 1,
                                   g_param_spec_double ("mean-scheduling-us", NULL, NULL, 0, G_MAXDOUBLE, 0, flags));
}

static void
gsched_statistics_init (GschedStatistics *self)
{
}

/**
 * GschedStatistics:scheduled:
 *
 * The operations that have got a ticket, which is the sum of the pending, executing, completed and failed ones.
 */

/**
 * gsched_statistics_get_scheduled:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:scheduled].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_scheduled (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.scheduled;
}

/**
 * GschedStatistics:pending:
 *
 * The operations that wait.
 */

/**
 * gsched_statistics_get_pending:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:pending].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_pending (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.pending;
}

/**
 * GschedStatistics:executing:
 *
 * The operations that a worker has started, or that a GPU has been given.
 */

/**
 * gsched_statistics_get_executing:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:executing].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_executing (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.executing;
}

/**
 * GschedStatistics:completed:
 *
 * The operations that have ended well.
 */

/**
 * gsched_statistics_get_completed:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:completed].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_completed (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.completed;
}

/**
 * GschedStatistics:failed:
 *
 * The operations that have failed.
 */

/**
 * gsched_statistics_get_failed:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:failed].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_failed (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.failed;
}

/**
 * GschedStatistics:busy-streams:
 *
 * The streams that have a kernel executing.
 */

/**
 * gsched_statistics_get_busy_streams:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:busy-streams].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_busy_streams (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.busy_streams;
}

/**
 * GschedStatistics:submissions:
 *
 * What the context has submitted to its devices since the scheduler was made.
 */

/**
 * gsched_statistics_get_submissions:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:submissions].
 *
 * Returns: the count
 */
guint64
gsched_statistics_get_submissions (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.submissions;
}

/**
 * GschedStatistics:mean-scheduling-us:
 *
 * The caller's mean time for an operation up to its ticket, without waits for room.
 */

/**
 * gsched_statistics_get_mean_scheduling_us:
 * @self: statistics
 *
 * Gets [property@Gsched.Statistics:mean-scheduling-us].
 *
 * Returns: microseconds
 */
double
gsched_statistics_get_mean_scheduling_us (GschedStatistics *self)
{
  g_return_val_if_fail (GSCHED_IS_STATISTICS (self), 0);

  return self->counts.mean_scheduling_us;
}
