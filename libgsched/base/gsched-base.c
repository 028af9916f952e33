/* The helpers of gsched-base.h that are not inline.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-base.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/**
 * gsched_error_quark:
 *
 * Gets the domain of [error@Gsched.Error].
 *
 * Returns: the quark
 */
GQuark
gsched_error_quark (void)
{
  return g_quark_from_static_string ("gsched-error-quark");
}

/* Locks are held for well under a microsecond, and sleeping on one costs both threads several. */
#define LOCK_ATTEMPTS 8

void
gsched_lock_contended (GschedLock *lock)
{
  for (guint attempt = 0; attempt < LOCK_ATTEMPTS; attempt++)
    {
      for (guint turn = 0; turn < 1U << attempt; turn++)
        gsched_relax ();
      if (pthread_mutex_trylock (lock) == 0)
        return;
    }
  pthread_mutex_lock (lock);
}

double
gsched_now_us (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec * 1e6 + (double) now.tv_nsec / 1e3;
}

static int
compare_keys (gconstpointer a, gconstpointer b, gpointer data)
{
  const double *keys = data;

  return GSCHED_COMPARE (keys[*(const guint32 *) a], keys[*(const guint32 *) b]);
}

void
gsched_sort_indices (guint32 *indices, guint32 count, const double *keys)
{
  g_qsort_with_data (indices, (int) count, sizeof *indices, compare_keys, (gpointer) keys);
}

guint32 *
gsched_indices_new (gsize count, guint32 value)
{
  guint32 *indices = g_new (guint32, count + 1);

  for (gsize i = 0; i <= count; i++)
    indices[i] = value;
  return indices;
}

void
gsched_shared_unref (gpointer shared, GDestroyNotify clear)
{
  if (atomic_fetch_sub (gsched_shared_count (shared), 1) != 1)
    return;
  if (clear != NULL)
    clear (shared);
  g_free ((gpointer) gsched_shared_count (shared));
}

static _Thread_local gboolean is_helper;

gboolean
gsched_thread_is_helper (void)
{
  return is_helper;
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
  is_helper = TRUE;
  return start.func (start.data);
}

gboolean
gsched_thread_start (pthread_t *thread, const char *name, gpointer (*func) (gpointer), gpointer data, GError **error)
{
  static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF };
  Start *start = g_memdup2 (&(Start){ func, data }, sizeof (Start));
  sigset_t blocked, previous;
  int code;

  sigfillset (&blocked);
  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++)
    sigdelset (&blocked, faults[i]);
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

gboolean
gsched_check_name (const char *name, const char *what, GError **error)
{
  if (name == NULL || name[0] == '\0')
    return gsched_fail (error, INVALID, "A %s needs a name", what);
  if (!g_utf8_validate (name, -1, NULL))
    return gsched_fail (error, INVALID, "The name of a %s must be UTF-8", what);
  return TRUE;
}

gboolean
gsched_fail_errno (GError **error, const char *what)
{
  int cause = errno;

  g_set_error (error, G_IO_ERROR, g_io_error_from_errno (cause), "%s: %s", what, g_strerror (cause));
  return FALSE;
}

int
gsched_duplicate_fd (int fd, GError **error)
{
  int duplicate = fcntl (fd, F_DUPFD_CLOEXEC, 0);

  if (duplicate < 0)
    gsched_fail_errno (error, "Cannot duplicate a file descriptor");
  return duplicate;
}

void
gsched_clear_fd (int *fd)
{
  int cause = errno;

  if (*fd >= 0)
    close (g_steal_fd (fd));
  errno = cause;
}
