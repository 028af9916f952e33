/* Avoids a deadlock in NVIDIA's driver, by keeping the end of a thread that has used Vulkan apart from the destruction
 * of any device or instance.
 *
 * The driver forgets an ending thread in the destructor of a pthread key, under two locks. Destroying a device holds
 * the second of them while it joins the driver's own threads, which need the first to end. If both happen at once,
 * neither returns.
 *
 * So an ending thread holds a read lock from before its keys' destructors until after the driver's, and a destruction
 * holds the write lock. Nothing runs after the last destructor, but a key that is set again gets another round of
 * destructors. A key of our own thus counts rounds, and unlocks once the driver's has surely run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-exit.h"
#include "device/vulkan/gsched-vk.h"

/* The destructors of a thread's keys run in rounds. The driver's has had its turn before this many have begun. */
#define N_DESTRUCTOR_ROUNDS 3
/* Someone else's destructor may wait for the destroying thread, so after this long that goes on without the lock. */
#define TIMEOUT_SECONDS 2

/* These are of the whole process, as the driver's locks are. @destruction_lock comes before @lock, so that waiting for
 * other destructions does not count towards the timeout. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static GschedLock destruction_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t key;
static gboolean has_key;

static _Thread_local struct
{
  gboolean is_noted;
  gboolean has_write_lock;
  guint rounds_left; /* it holds the read lock while there are any */
} this_thread;

/* Drops the read lock. It is an exit handler, since a thread that calls exit() runs no destructors of keys. exit() also
 * runs the handlers of other threads that are ending, and those do nothing. */
static void
finish_ending (gpointer thread)
{
  if (thread != &this_thread)
    return;
  this_thread.rounds_left = 0;
  pthread_rwlock_unlock (&lock);
}

/* The destructor of @key. */
static void
count_round (gpointer value)
{
  if (--this_thread.rounds_left > 0)
    pthread_setspecific (key, value);
  else
    gsched_exit_run (&this_thread);
}

/* Runs when a thread ends, before the destructors of its keys. */
static void
begin_ending (gpointer unused)
{
  if (!has_key)
    return;
  if (pthread_setspecific (key, &key) != 0)
    return;
  pthread_rwlock_rdlock (&lock);
  this_thread.rounds_left = N_DESTRUCTOR_ROUNDS;
  gsched_exit_add (&this_thread, finish_ending, &this_thread);
}

/* The threads that held the locks are not in the child. */
static void
reset_after_fork (void)
{
  pthread_rwlock_init (&lock, NULL);
  pthread_mutex_init (&destruction_lock, NULL);
}

static void
set_up (void)
{
  has_key = pthread_key_create (&key, count_round) == 0;
  pthread_atfork (NULL, NULL, reset_after_fork);
}

void
gsched_vk_note_thread (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  if (G_LIKELY (this_thread.is_noted))
    return;
  this_thread.is_noted = TRUE;
  pthread_once (&once, set_up);
  gsched_exit_add_to_thread (begin_ending);
}

void
gsched_vk_begin_destroying (void)
{
  struct timespec deadline;

  gsched_vk_note_thread ();

  /* A destructor of an ending thread may destroy a device, and must not wait for its own read lock. */
  if (this_thread.rounds_left > 0)
    pthread_rwlock_unlock (&lock);
  gsched_lock (&destruction_lock);
  clock_gettime (CLOCK_REALTIME, &deadline);
  deadline.tv_sec += TIMEOUT_SECONDS;
  this_thread.has_write_lock = pthread_rwlock_timedwrlock (&lock, &deadline) == 0;
}

void
gsched_vk_end_destroying (void)
{
  if (this_thread.has_write_lock)
    pthread_rwlock_unlock (&lock);
  gsched_unlock (&destruction_lock);
  if (this_thread.rounds_left > 0)
    pthread_rwlock_rdlock (&lock);
}
