/* Waits for a lock that another thread holds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-lock.h"

#include "base/gsched-cpu-hints.h"

/* Locks are held for well under a microsecond, and sleeping on one costs both threads several. So a thread
 * first tries this many times, and spins twice as long before each try. */
#define LOCK_ATTEMPTS 8

void
gsched_lock_contended (GschedLock *lock)
{
  for (guint attempt = 0; attempt < LOCK_ATTEMPTS; attempt++)
    {
      for (guint turn = 0; turn < 1U << attempt; turn++)
        gsched_cpu_pause ();
      if (pthread_mutex_trylock (lock) == 0)
        return;
    }
  pthread_mutex_lock (lock);
}
