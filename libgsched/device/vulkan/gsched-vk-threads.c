/* Keeps the end of a thread that has used Vulkan apart from the destruction of any device or instance.
 *
 * NVIDIA's driver forgets an ending thread under two locks. Destroying a device holds the second of them while it joins
 * the driver's own threads, which need the first to end. If both happen at once, neither returns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-exit.h"
#include "device/vulkan/gsched-vk.h"

/* The destructors of a thread's keys run in rounds. The driver's has had its turn before this many have begun. */
#define N_ROUNDS 3
/* Someone else's destructor may wait for the destroying thread. */
#define PATIENCE_SECONDS 2

/* Ending threads share it. It is of the whole process, as the driver's locks are. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static GschedLock one_at_a_time = PTHREAD_MUTEX_INITIALIZER; /* so that other destructions use up no patience */
static pthread_key_t key;
static gboolean has_key;

static _Thread_local struct
{
  gboolean is_noted;
  gboolean is_destroying;
  guint rounds_left; /* it shares the lock while there are any */
} this_thread;

/* exit() runs no destructors of keys, so it is also a handler for that. */
static void
finish_ending (gpointer thread)
{
  if (thread != &this_thread)
    return;
  this_thread.rounds_left = 0;
  pthread_rwlock_unlock (&lock);
}

static void
pass_round (gpointer value)
{
  if (--this_thread.rounds_left > 0)
    pthread_setspecific (key, value);
  else
    gsched_exit_run (&this_thread);
}

static void
begin_ending (gpointer unused)
{
  if (!has_key || pthread_setspecific (key, &key) != 0)
    return;
  pthread_rwlock_rdlock (&lock);
  this_thread.rounds_left = N_ROUNDS;
  gsched_exit_add (&this_thread, finish_ending, &this_thread);
}

/* The threads that held the locks are not in the child. */
static void
reset_after_fork (void)
{
  pthread_rwlock_init (&lock, NULL);
  pthread_mutex_init (&one_at_a_time, NULL);
}

static void
set_up (void)
{
  has_key = pthread_key_create (&key, pass_round) == 0;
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
  if (this_thread.rounds_left > 0)
    pthread_rwlock_unlock (&lock);
  gsched_lock (&one_at_a_time);
  clock_gettime (CLOCK_REALTIME, &deadline);
  deadline.tv_sec += PATIENCE_SECONDS;
  this_thread.is_destroying = pthread_rwlock_timedwrlock (&lock, &deadline) == 0;
}

void
gsched_vk_end_destroying (void)
{
  if (this_thread.is_destroying)
    pthread_rwlock_unlock (&lock);
  gsched_unlock (&one_at_a_time);
  if (this_thread.rounds_left > 0)
    pthread_rwlock_rdlock (&lock);
}
