/* An event is the public object around a job (run/job/gsched-job.h), and holds a reference to it. Any thread may use
 * it. The job's end posts a notice to the context's thread, which emits ::completed there.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-event.h"
#include "run/job/gsched-await.h"
#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"
#include "run/job/gsched-wait.h"

struct _GschedEvent
{
  GObject parent_instance;
};

struct _GschedEventClass
{
  GObjectClass parent_class;
};

/* For a subclass. */
typedef struct
{
  void (*update) (GschedEvent *self); /* runs on the main context at each notice, before ::completed */
  gboolean (*has_listeners) (GschedEvent *self);
} GschedEventHooks;

/* Takes over the reference to @job, which has no notice yet. Gives NULL for a NULL @job. */
GschedEvent *gsched_event_new_take (GschedContext *context, GschedJob *job);

/* The two halves of that, for work that needs the notice from the start. The second takes over @job and @notice. */
GschedNotice *gsched_event_new_notice (GschedContext *context);
void gsched_event_setup (
    GschedEvent *self, GschedContext *context, GschedJob *job, GschedNotice *notice, const GschedEventHooks *hooks);

/* The job of an event of @context. @self may be NULL, or any object. A NULL @context stands for any. */
GschedJob *gsched_event_find_job (GschedEvent *self, GschedContext *context, GError **error);
