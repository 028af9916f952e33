/* Tells the sanitizers about the libraries that are not instrumented. Nothing here hides a fault in gsched's own code.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <dlfcn.h>
#include <gsched.h>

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

/* What GLib allocates and frees between these two is its own, and is guarded by a lock that cannot be seen. */
#define BEGIN_IGNORING begin_ignoring (__FILE__, __LINE__)
#define END_IGNORING end_ignoring (__FILE__, __LINE__)

static GSourceFuncs idle_funcs;
static void (*real_bytes_unref) (GBytes *bytes);
static void (*real_object_unref) (gpointer object);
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
find_unref_functions (void)
{
  real_bytes_unref = dlsym (RTLD_NEXT, "g_bytes_unref");
  real_object_unref = dlsym (RTLD_NEXT, "g_object_unref");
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

/* The same for an object. Only the last thread acquires, so that mere references put no two threads in order. Toggle
 * references would need GLib's own function, and only bindings have those. */
EXPORTED void
g_object_unref (gpointer object)
{
  guint *count = &((GObject *) object)->ref_count;
  guint seen = __atomic_load_n (count, __ATOMIC_RELAXED);

  while (seen > 1)
    if (__atomic_compare_exchange_n (count, &seen, seen - 1, TRUE, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return;

  /* A weak reference may still give the object to another thread, which is then the last. */
  __tsan_release (count);
  __tsan_acquire (count);
  real_object_unref (object);
}

/* A thread hands its results to a main context in an idle source, as GTask does. GLib locks the context, and its tables
 * of sources, out of sight. */
EXPORTED guint
g_source_attach (GSource *source, GMainContext *context)
{
  guint id;

  __tsan_release (source);
  BEGIN_IGNORING;
  id = REAL (g_source_attach) (source, context);
  END_IGNORING;
  return id;
}

static gboolean
dispatch_idle (GSource *source, GSourceFunc callback, gpointer data)
{
  __tsan_acquire (source);
  return g_idle_funcs.dispatch (source, callback, data);
}

__attribute__ ((constructor)) static void
make_idle_funcs (void)
{
  idle_funcs = g_idle_funcs;
  idle_funcs.dispatch = dispatch_idle;
}

EXPORTED GSource *
g_idle_source_new (void)
{
  GSource *source = REAL (g_idle_source_new) ();

  g_source_set_funcs (source, &idle_funcs);
  return source;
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

/* It publishes a class in the same way, and a filter's threads may be the first to use these. */
__attribute__ ((constructor)) static void
use_classes (void)
{
  const GType types[] = {
    GSCHED_TYPE_BUFFER, GSCHED_TYPE_DEVICE, GSCHED_TYPE_GRAPH,        GSCHED_TYPE_KERNEL,      GSCHED_TYPE_OPERATION,
    GSCHED_TYPE_PLAN,   GSCHED_TYPE_RUN,    GSCHED_TYPE_PLAN_OPTIONS, GSCHED_TYPE_RUN_OPTIONS, GSCHED_TYPE_TENSOR,
  };

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    g_type_class_ref (types[i]);
}

typedef struct
{
  GFunc func;
  gpointer data;
} PoolWork;

static void
run_pooled (gpointer task, gpointer data)
{
  const PoolWork *work = data;

  __tsan_acquire (task);
  work->func (task, work->data);
  __tsan_release (data);
}

/* GTask has a pool, and so has each element. */
EXPORTED GThreadPool *
g_thread_pool_new (GFunc func, gpointer data, int max_threads, gboolean exclusive, GError **error)
{
  PoolWork *work = g_memdup2 (&(PoolWork){ func, data }, sizeof *work);
  GThreadPool *pool;

  BEGIN_IGNORING;
  pool = REAL (g_thread_pool_new) (run_pooled, work, max_threads, exclusive, error);
  END_IGNORING;
  return pool;
}

EXPORTED gboolean
g_thread_pool_push (GThreadPool *pool, gpointer task, GError **error)
{
  gboolean is_pushed;

  __tsan_release (task);
  BEGIN_IGNORING;
  is_pushed = REAL (g_thread_pool_push) (pool, task, error);
  END_IGNORING;
  return is_pushed;
}

EXPORTED void
g_thread_pool_free (GThreadPool *pool, gboolean immediate, gboolean wait)
{
  PoolWork *work;

  g_assert_true (wait);
  BEGIN_IGNORING;
  work = pool->user_data;
  REAL (g_thread_pool_free) (pool, immediate, wait);
  END_IGNORING;
  __tsan_acquire (work);
  g_free (work);
}
#endif
