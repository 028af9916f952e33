/* Handlers that run when their owner ends, or else when the process exits.
 *
 * A driver's own handlers for exit() pull its state from under any thread that is still in it, so work must stop first.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* @owner is only a key. */
void gsched_exit_add (gpointer owner, void (*func) (gpointer data), gpointer data);
/* Runs the owner's handlers, the latest first, and forgets them. */
void gsched_exit_run (gpointer owner);
/* On the main thread, makes the owner's handlers run before even those that a driver adds later. */
void gsched_exit_hasten (gpointer owner);
/* Runs @func when this thread ends, before the destructors of its keys. It does nothing on the main thread. */
void gsched_exit_add_to_thread (void (*func) (gpointer unused));
