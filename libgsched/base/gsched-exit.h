/* Exit handlers: cleanup that runs when its owner ends, or else when the process exits.
 *
 * A program may call exit() with work in flight. A GPU driver's own exit handlers then free its state under any thread
 * that is still inside it, so the library's threads must stop first. An engine adds a handler that stops them, and runs
 * that handler itself if it is freed in time.
 *
 * The C library keeps the handlers, and any thread may call these functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Has @func run once, at gsched_exit_run() for @owner or at exit(), whichever comes first. @owner is only a key. */
void gsched_exit_add (gpointer owner, void (*func) (gpointer data), gpointer data);

/* Runs the owner's handlers, the latest first, and forgets them. */
void gsched_exit_run (gpointer owner);

/* Makes an exit() of the main thread run the owner's handlers before all others, even those that a driver adds later.
 * It does nothing on another thread. */
void gsched_exit_run_first (gpointer owner);

/* Runs @func when the calling thread ends, before the destructors of its pthread keys. It does nothing on the main
 * thread. */
void gsched_exit_add_to_thread (void (*func) (gpointer unused));
