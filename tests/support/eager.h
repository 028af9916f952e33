/* Short ways to call a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-statistics-private.h"
#include "support/words.h"

#define BUFFERS(...) (GschedBuffer *[]){ __VA_ARGS__ }, G_N_ELEMENTS (((GschedBuffer *[]){ __VA_ARGS__ }))

/* All that these return is kept. 0 stands for a property's default. */
GschedScheduler *new_scheduler (guint n_streams, guint max_pending);
/* For one of the tests' kernels. */
GschedLaunch *new_launch (const char *kernel, guint32 a, guint32 b);
GschedWorkOptions *on (const char *device);
GschedWorkOptions *with_priority (GschedPriority priority);
GschedWorkOptions *after (guint64 ticket);
const GschedCounts *statistics (GschedScheduler *scheduler);

/* Launches on the_device where @options is NULL. */
guint64 enqueue (
    GschedScheduler *scheduler, GschedLaunch *launch, GschedBuffer **args, gsize n_args, GschedWorkOptions *options);
/* Returns the ticket of a manual event. */
guint64 add_gate (GschedScheduler *scheduler, GschedEvent **gate);
void drain (GschedScheduler *scheduler);
gboolean has_ended (GschedScheduler *scheduler, guint64 ticket);
