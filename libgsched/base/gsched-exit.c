/* Registers exit handlers through the functions that C++ uses for the destructors of static and thread-local objects.
 *
 * They belong to the Itanium C++ ABI, so they are as stable as compiled C++ programs, but no C header declares them.
 * Nothing in C or POSIX does the same:
 *
 * - atexit() takes no data and cannot be undone, so it would need a global list of engines. And handlers run latest
 *   first: a driver that adds one late, say when it first compiles a shader, would be torn down before ours ran.
 * - A function with the destructor attribute runs later still, after those handlers.
 * - The destructor of a pthread key does not run in the thread that calls exit(). In other threads it may run after the
 *   destructor of the driver's key, and device/vulkan/gsched-vk-threads.c must act before that one.
 *
 * A thread-local destructor runs first in both cases: exit() runs the calling thread's before any handler, and an
 * ending thread runs its own before those of its keys.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-exit.h"

#include <unistd.h>

/* As atexit(), with data and a key. */
extern int __cxa_atexit (void (*func) (void *), void *data, void *key);
/* Runs the handlers that have this key, and removes them. */
extern void __cxa_finalize (void *key);
/* Adds a thread-local destructor. @library stays loaded until it has run. */
extern int __cxa_thread_atexit (void (*func) (void *), void *data, void *library);
/* Its address identifies this library. */
extern void *__dso_handle __attribute__ ((visibility ("hidden")));

static gboolean
is_main_thread (void)
{
  return gettid () == getpid ();
}

void
gsched_exit_add (gpointer owner, void (*func) (gpointer data), gpointer data)
{
  __cxa_atexit (func, data, owner);
}

void
gsched_exit_run (gpointer owner)
{
  __cxa_finalize (owner);
}

/* Another thread may end long before the process does, and its end must not stop the owner. */
void
gsched_exit_run_first (gpointer owner)
{
  if (is_main_thread ())
    __cxa_thread_atexit (gsched_exit_run, owner, (void *) &__dso_handle);
}

void
gsched_exit_add_to_thread (void (*func) (gpointer unused))
{
  if (!is_main_thread ())
    __cxa_thread_atexit (func, NULL, (void *) &__dso_handle);
}
