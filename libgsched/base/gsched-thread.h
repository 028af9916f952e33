/* The library's own threads, and the clock that they time work with.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>
#include <pthread.h>

/* Starts a thread that receives no asynchronous signal, so that the program's handlers run on its own threads. @name
 * has at most 15 bytes. */
gboolean
gsched_thread_start (pthread_t *thread, const char *name, gpointer (*func) (gpointer), gpointer data, GError **error);

/* Whether gsched_thread_start() started the calling thread. */
gboolean gsched_thread_is_ours (void);

/* The monotonic clock in microseconds, with their fractions. */
double gsched_now_us (void);
