/* Starts the library's threads, and reads the clock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-thread.h"

#include <signal.h>
#include <time.h>

#include "base/gsched-errors.h"

static _Thread_local gboolean is_library_thread;

gboolean
gsched_thread_is_ours (void)
{
  return is_library_thread;
}

void
gsched_thread_borrow (void)
{
  is_library_thread = TRUE;
}

void
gsched_thread_give_back (void)
{
  is_library_thread = FALSE;
}

typedef struct
{
  gpointer (*func) (gpointer);
  gpointer data;
} Start;

static gpointer
enter_thread (gpointer data)
{
  Start start = *(Start *) data;

  g_free (data);
  is_library_thread = TRUE;
  return start.func (start.data);
}

gboolean
gsched_thread_start (pthread_t *thread, const char *name, gpointer (*func) (gpointer), gpointer data, GError **error)
{
  /* These concern the thread in which they arise: its crashes, and a profiler's ticks. */
  static const int own_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF };
  Start *start = g_memdup2 (&(Start){ .func = func, .data = data }, sizeof (Start));
  sigset_t blocked, previous;
  int code;

  /* A thread inherits its creator's mask. Setting it here leaves no moment at which the new thread has none. */
  sigfillset (&blocked);
  for (gsize i = 0; i < G_N_ELEMENTS (own_signals); i++)
    sigdelset (&blocked, own_signals[i]);
  pthread_sigmask (SIG_SETMASK, &blocked, &previous);
  code = pthread_create (thread, NULL, enter_thread, start);
  pthread_sigmask (SIG_SETMASK, &previous, NULL);
  if (code != 0)
    {
      g_free (start);
      return gsched_fail (error, NO_MEMORY, "Cannot start the thread %s: %s", name, g_strerror (code));
    }

  pthread_setname_np (*thread, name);
  return TRUE;
}

double
gsched_now_us (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec * 1e6 + (double) now.tv_nsec / 1e3;
}
