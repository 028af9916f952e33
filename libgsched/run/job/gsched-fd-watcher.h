/* Polls file descriptors on a thread of its own, so that work which waits for one needs no main loop.
 * The job system owns it. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-main-queue.h"

typedef struct _GschedFdWatcher GschedFdWatcher;

/* Runs once, with no lock held, while @fd is still open. @error says why the wait was given up. */
typedef void (*GschedWatchFunc) (int fd, const GError *error, gpointer data);

/* Its thread starts with the first watch. */
GschedFdWatcher *gsched_fd_watcher_new (GschedMainQueue *main_queue);
/* Cancels every watch, and all later ones. Not from its own thread. */
void gsched_fd_watcher_stop (GschedFdWatcher *watcher);
void gsched_fd_watcher_free (GschedFdWatcher *watcher);

/* Takes over @fd. If it cannot be watched, @func runs before this returns. */
void gsched_fd_watcher_add (
    GschedFdWatcher *watcher, int fd, short events, GCancellable *cancellable, GschedWatchFunc func, gpointer data);
