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

/* Whether gsched_thread_start() started the calling thread, or it is borrowed. */
gboolean gsched_thread_is_ours (void);
/* Between these two a user's thread counts as ours, so that a kernel which it runs meets the same rules as on a worker.
 */
void gsched_thread_borrow (void);
void gsched_thread_give_back (void);

/* The monotonic clock in microseconds, with their fractions. */
double gsched_now_us (void);
