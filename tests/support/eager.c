/* Short ways to call a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/eager.h"

#define PATIENCE_US 20000

GschedScheduler *
new_scheduler (guint n_streams, guint max_pending)
{
  return keep (g_object_new (GSCHED_TYPE_SCHEDULER, "context", the_context (), "n-streams", n_streams,
                             max_pending > 0 ? "max-pending" : NULL, max_pending, NULL));
}

GschedLaunch *
new_launch (const char *kernel, guint32 a, guint32 b)
{
  GschedLaunch *launch = KEEP (gsched_launch_new (test_kernel (kernel), ERROR));

  OK (gsched_launch_set_param (launch, "a", GSCHED_INT (a), ERROR));
  OK (gsched_launch_set_param (launch, "b", GSCHED_INT (b), ERROR));
  return launch;
}

GschedWorkOptions *
on (const char *device)
{
  GschedWorkOptions *options = keep (gsched_work_options_new ());

  gsched_work_options_set_device (options, device);
  return options;
}

GschedWorkOptions *
with_priority (GschedPriority priority)
{
  GschedWorkOptions *options = on (the_device);

  gsched_work_options_set_priority (options, priority);
  return options;
}

GschedWorkOptions *
after (guint64 ticket)
{
  GschedWorkOptions *options = on (the_device);

  gsched_work_options_set_after (options, &ticket, 1);
  return options;
}

const GschedCounts *
statistics (GschedScheduler *scheduler)
{
  return &GSCHED_STATISTICS (keep (gsched_scheduler_dup_statistics (scheduler)))->counts;
}

guint64
enqueue (
    GschedScheduler *scheduler, GschedLaunch *launch, GschedBuffer **args, gsize n_args, GschedWorkOptions *options)
{
  return OK (
      gsched_scheduler_launch (scheduler, launch, args, n_args, options != NULL ? options : on (the_device), ERROR));
}

guint64
add_gate (GschedScheduler *scheduler, GschedEvent **gate)
{
  *gate = keep (gsched_event_new_manual (the_context ()));
  return OK (gsched_scheduler_import_event (scheduler, *gate, ERROR));
}

void
drain (GschedScheduler *scheduler)
{
  OK (gsched_scheduler_wait_all (scheduler, NULL, ERROR));
}

gboolean
has_ended (GschedScheduler *scheduler, guint64 ticket)
{
  return gsched_event_wait_timeout (KEEP (gsched_scheduler_export_event (scheduler, ticket, ERROR)), PATIENCE_US, NULL,
                                    NULL);
}
