/* Tells the sanitizers about the libraries that are not instrumented. Nothing here hides a fault in gsched's own code.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <dlfcn.h>
#include <glib-object.h>

#define EXPORTED __attribute__ ((visibility ("default")))

EXPORTED const char *address_options (void) __asm__("__asan_default_options");
EXPORTED const char *leak_suppressions (void) __asm__("__lsan_default_suppressions");
EXPORTED const char *race_suppressions (void) __asm__("__tsan_default_suppressions");

/* With the default of 256 MiB, the page faults of fresh memory take half of many tests' time. */
const char *
address_options (void)
{
  return "quarantine_size_mb=32";
}

/* The validation layer and lavapipe leak. Vulkan objects that gsched leaks are reported by the layer and the shim. */
const char *
leak_suppressions (void)
{
  return "leak:libVkLayer_khronos_validation.so\nleak:libvulkan_lvp.so\n";
}

/* ThreadSanitizer misses some of their synchronisation. */
const char *
race_suppressions (void)
{
  return "race:libvulkan_lvp.so\nrace:libLLVM\nrace:libVkLayer_khronos_validation.so\n";
}

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

/* GLib's own @function, for those that are called too seldom to keep it. */
#define REAL(function) ((__typeof__ (&(function))) dlsym (RTLD_NEXT, #function))

void begin_ignoring (const char *file, int line) __asm__("AnnotateIgnoreWritesBegin");
void end_ignoring (const char *file, int line) __asm__("AnnotateIgnoreWritesEnd");

static GFunc pool_func;
static void (*real_bytes_unref) (GBytes *bytes);
static void (*real_lock) (GMutex *mutex);
static void (*real_unlock) (GMutex *mutex);

/* A GMutex is a futex, which ThreadSanitizer cannot see. GObject and GIO call these in place of GLib's, first while the
 * process has one thread. */
EXPORTED void (g_mutex_lock) (GMutex *mutex)
{
  if (real_lock == NULL)
    {
      real_lock = dlsym (RTLD_NEXT, "g_mutex_lock");
      real_unlock = dlsym (RTLD_NEXT, "g_mutex_unlock");
    }
  real_lock (mutex);
  __tsan_acquire (mutex);
}

EXPORTED void (g_mutex_unlock) (GMutex *mutex)
{
  __tsan_release (mutex);
  real_unlock (mutex);
}

__attribute__ ((constructor)) static void
find_bytes_unref (void)
{
  real_bytes_unref = dlsym (RTLD_NEXT, "g_bytes_unref");
}

/* Whoever drops the last reference frees the data, after all other holders have finished with it. */
EXPORTED void
g_bytes_unref (GBytes *bytes)
{
  if (bytes == NULL)
    return;
  __tsan_release (bytes);
  __tsan_acquire (bytes);
  real_bytes_unref (bytes);
}

/* Every type is registered between these two. A thread that finds the work done reads @location in our own code. */
EXPORTED
gboolean (g_once_init_enter) (volatile void *location)
{
  gboolean is_first = REAL (g_once_init_enter) (location);

  __tsan_acquire ((void *) location);
  return is_first;
}

EXPORTED void (g_once_init_leave) (volatile void *location, gsize result)
{
  __tsan_release ((void *) location);
  REAL (g_once_init_leave) (location, result);
}

/* GLib allocates a static GRWLock on its first use, and publishes it out of ThreadSanitizer's sight. */
__attribute__ ((constructor)) static void
use_static_locks (void)
{
  GWeakRef reference;

  g_error_free (g_error_new_literal (G_FILE_ERROR, 0, ""));
  g_weak_ref_init (&reference, NULL);
  g_weak_ref_clear (&reference);
}

static void
run_pooled (gpointer task, gpointer data)
{
  __tsan_acquire (task);
  pool_func (task, data);
}

/* GTask's is the only pool. GLib locks its queue where that cannot be seen. */
EXPORTED GThreadPool *
g_thread_pool_new (GFunc func, gpointer data, int max_threads, gboolean exclusive, GError **error)
{
  g_assert_null (pool_func);
  pool_func = func;
  return REAL (g_thread_pool_new) (run_pooled, data, max_threads, exclusive, error);
}

EXPORTED gboolean
g_thread_pool_push (GThreadPool *pool, gpointer task, GError **error)
{
  gboolean is_pushed;

  __tsan_release (task);
  begin_ignoring (__FILE__, __LINE__);
  is_pushed = REAL (g_thread_pool_push) (pool, task, error);
  end_ignoring (__FILE__, __LINE__);
  return is_pushed;
}
#endif
