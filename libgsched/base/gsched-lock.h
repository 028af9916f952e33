/* Locks. They are POSIX mutexes, since ThreadSanitizer cannot see a GMutex. All zeros is an unlocked lock.
 *
 * A lock is not recursive. A function whose name ends in _locked is called with its lock held, and starts with
 * gsched_assert_locked().
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <pthread.h>

#include "base/gsched-assert.h"

typedef pthread_mutex_t GschedLock;
typedef pthread_cond_t GschedCond;

/* The slow path of gsched_lock(): spins briefly, and then sleeps. */
void gsched_lock_contended (GschedLock *lock);

static inline void
gsched_lock (GschedLock *lock)
{
  if (G_UNLIKELY (pthread_mutex_trylock (lock) != 0))
    gsched_lock_contended (lock);
}

static inline void
gsched_unlock (GschedLock *lock)
{
  pthread_mutex_unlock (lock);
}

/* The cleanup function of GSCHED_LOCKED(). */
static inline void
gsched_unlock_scope (GschedLock **lock)
{
  gsched_unlock (*lock);
}

/* Whether some thread holds @lock. That it is the caller is left to ThreadSanitizer. */
static inline gboolean
gsched_lock_is_held (GschedLock *lock)
{
  if (pthread_mutex_trylock (lock) != 0)
    return TRUE;
  gsched_unlock (lock);
  return FALSE;
}

#define gsched_assert_locked(lock) gsched_assert (gsched_lock_is_held ((GschedLock *) (lock)))

/* Holds @lock until the end of the block. */
#define GSCHED_LOCKED(lock)                                                                                            \
  G_GNUC_UNUSED __attribute__ ((cleanup (gsched_unlock_scope))) GschedLock *G_PASTE (held_, __LINE__) =                \
      (gsched_lock (lock), (lock))
