/* Uses the C++ ABI's handlers for exit(), which unlike atexit() take data and can be removed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-exit.h"

#include <unistd.h>

extern int at_process_exit (void (*func) (void *), void *data, void *owner) __asm__("__cxa_atexit");
extern int at_thread_exit (void (*func) (void *), void *data, void *library) __asm__("__cxa_thread_atexit");
extern void finalize (void *owner) __asm__("__cxa_finalize");
extern char this_library __asm__("__dso_handle") __attribute__ ((visibility ("hidden")));

void
gsched_exit_add (gpointer owner, void (*func) (gpointer data), gpointer data)
{
  at_process_exit (func, data, owner);
}

void
gsched_exit_run (gpointer owner)
{
  finalize (owner);
}

/* exit() ends its own thread before it runs any handler of the process. */
void
gsched_exit_hasten (gpointer owner)
{
  if (gettid () == getpid ())
    at_thread_exit (gsched_exit_run, owner, &this_library);
}

void
gsched_exit_add_to_thread (void (*func) (gpointer unused))
{
  if (gettid () != getpid ())
    at_thread_exit (func, NULL, &this_library);
}
