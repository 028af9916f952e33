/* What every internal file uses: errors, arithmetic, typed vectors and locks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/gsched-enums.h"
#include "base/gsched-suggest.h"

/* An index that refers to nothing. */
#define GSCHED_NONE G_MAXUINT32
#define GSCHED_UNLIMITED G_MAXUINT64

/* Between members that different threads write, so that they do not share a line of the cache. */
#define GSCHED_CACHE_LINE 64
#define GSCHED_PADDING char G_PASTE (padding_, __LINE__)[GSCHED_CACHE_LINE]
#define GSCHED_KIB ((guint64) 1 << 10)
#define GSCHED_MIB ((guint64) 1 << 20)

/* About twelve days, and a byte a second. The planner adds costs up as floats, and within these the sums are finite. */
#define GSCHED_MAX_COST_US 1e12
#define GSCHED_MIN_BYTES_PER_US 1e-6

/* States an invariant. It is checked in builds with a sanitizer, without optimisation or with -Dassertions=true. Other
 * builds compile the expression and never evaluate it, so it must have no side effect. */
#ifdef GSCHED_ENABLE_ASSERTIONS
#define gsched_assert(expression) g_assert (expression)
#else
#define gsched_assert(expression) ((void) (0 && (expression)))
#endif

/* Sets a GSCHED_ERROR and gives FALSE. */
#define gsched_fail(error, code, ...) (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_##code, __VA_ARGS__), FALSE)
/* Sets a GSCHED_ERROR and gives NULL. */
#define gsched_fail_null(error, code, ...) (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_##code, __VA_ARGS__), NULL)
/* Sets GSCHED_ERROR_NOT_FOUND, suggests the key of @table that is nearest to @name, and gives FALSE. */
#define gsched_fail_near_key(error, name, table, ...)                                                                  \
  (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, __VA_ARGS__), gsched_suggest_key (error, name, table),    \
   FALSE)

/* Says where the error that is already set arose, and gives FALSE. */
#define gsched_fail_in(error, ...) (g_prefix_error (error, __VA_ARGS__), FALSE)

/* Gives TRUE if @cause is NULL; else sets a copy of it, and gives FALSE. */
static inline gboolean
gsched_propagate_copy (GError **error, const GError *cause)
{
  if (cause != NULL && error != NULL)
    g_propagate_error (error, g_error_copy (cause));
  return cause == NULL;
}

/* Sets a G_IO_ERROR from errno, and gives FALSE. */
gboolean gsched_fail_errno (GError **error, const char *what);

/* With O_CLOEXEC, or -1. */
int gsched_duplicate_fd (int fd, GError **error);
/* Closes it unless it is -1, and leaves errno alone. */
void gsched_clear_fd (int *fd);

/* Before an int that is closed at the end of its block. */
#define GSCHED_AUTO_FD __attribute__ ((cleanup (gsched_clear_fd)))

static inline GError *
gsched_cancelled_error (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, "The work was cancelled");
}

#define GSCHED_CONTAINER(pointer, Type, member) ((Type *) (void *) ((char *) (pointer) -offsetof (Type, member)))

static inline guint64
gsched_divide_up (guint64 value, guint64 divisor)
{
  return value / divisor + (value % divisor != 0);
}

static inline guint64
gsched_align_up (guint64 value, guint64 alignment)
{
  return gsched_divide_up (value, alignment) * alignment;
}

static inline guint64
gsched_add_saturating (guint64 a, guint64 b)
{
  return a > G_MAXUINT64 - b ? G_MAXUINT64 : a + b;
}

static inline gboolean
gsched_ranges_overlap (guint64 start_a, guint64 size_a, guint64 start_b, guint64 size_b)
{
  return MAX (start_a, start_b) < MIN (start_a + size_a, start_b + size_b);
}

static inline guint64
gsched_hash_mix (guint64 hash, guint64 value)
{
  hash = (hash ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return hash ^ hash >> 29;
}

#define GSCHED_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts an array of strings. */
static inline int
gsched_compare_texts (const void *a, const void *b)
{
  return g_strcmp0 (*(char *const *) a, *(char *const *) b);
}

/* A growing array whose elements keep their type, which GArray's do not. All zeros is an empty one. */
#define GSCHED_VECTOR(Type)                                                                                            \
  struct                                                                                                               \
  {                                                                                                                    \
    Type *data;                                                                                                        \
    guint32 len;                                                                                                       \
    guint32 capacity;                                                                                                  \
  }

typedef GSCHED_VECTOR (guint32) GschedIndices;

static inline gpointer
gsched_vector_grow (gpointer data, guint32 len, guint32 *capacity, gsize element_size)
{
  if (G_LIKELY (len < *capacity))
    return data;
  *capacity = MAX (4, len + len / 2 + 1);
  return g_realloc_n (data, *capacity, element_size);
}

/* Appends one element. Pointers to earlier elements become invalid. */
#define gsched_vector_push(vector, ...)                                                                                \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    (vector)->data = gsched_vector_grow ((vector)->data, (vector)->len, &(vector)->capacity,                           \
                                         sizeof (__typeof__ (*(vector)->data)));                                       \
    (vector)->data[(vector)->len] = (__VA_ARGS__);                                                                     \
    (vector)->len++;                                                                                                   \
  }                                                                                                                    \
  G_STMT_END

#define gsched_vector_clear(vector)                                                                                    \
  (g_free ((vector)->data), (vector)->data = NULL, (vector)->len = (vector)->capacity = 0)
#define gsched_vector_last(vector) (&(vector)->data[(vector)->len - 1])

/* Loops over pointers to the elements of a vector that does not grow meanwhile. */
#define GSCHED_EACH(item, vector)                                                                                      \
  for (__typeof__ (&*(vector)->data) (item) = (vector)->data;                                                          \
       (item) != NULL && (item) < (vector)->data + (vector)->len; (item)++)

/* ThreadSanitizer cannot see GMutex, so the library's locks are POSIX ones. All zeros is unlocked. */
typedef pthread_mutex_t GschedLock;
typedef pthread_cond_t GschedCond;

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

/* As g_malloc0(), for what every run allocates: glibc's calloc() passes over the thread's cache, and takes a lock. */
static inline gpointer
gsched_alloc0 (gsize size)
{
  return memset (g_malloc (MAX (size, 1)), 0, size);
}

#define gsched_new0(Type, count) ((Type *) gsched_alloc0 (sizeof (Type) * (count)))

/* Reference-counted structs. ThreadSanitizer cannot see the count of GLib's g_atomic_rc_box, and these it can. */
#define GSCHED_SHARED_HEADER 16

static inline atomic_uint *
gsched_shared_count (gconstpointer shared)
{
  return (atomic_uint *) (void *) ((char *) shared - GSCHED_SHARED_HEADER);
}

static inline gpointer
gsched_shared_alloc (gsize size)
{
  char *shared = (char *) gsched_alloc0 (GSCHED_SHARED_HEADER + size) + GSCHED_SHARED_HEADER;

  atomic_init (gsched_shared_count (shared), 1);
  return shared;
}

/* All zeros, with one reference. */
#define gsched_shared_new(Type) ((Type *) gsched_shared_alloc (sizeof (Type)))

static inline gpointer
gsched_shared_ref (gconstpointer shared)
{
  atomic_fetch_add_explicit (gsched_shared_count (shared), 1, memory_order_relaxed);
  return (gpointer) shared;
}

void gsched_shared_unref (gpointer shared, GDestroyNotify clear);

/* One turn of a spinning wait. */
static inline void
gsched_relax (void)
{
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Fetches the line at @address for writing. Lines that another core has written take about 100 ns each to come, and
 * several that are asked for together take no longer. */
static inline void
gsched_prefetch (gconstpointer address)
{
#ifdef __x86_64__
  __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch (address, 1);
#endif
}

static inline void
gsched_prefetch_range (gconstpointer start, gsize size)
{
  for (gsize offset = 0; offset < size + GSCHED_CACHE_LINE; offset += GSCHED_CACHE_LINE)
    gsched_prefetch ((const char *) start + offset);
}

/* The monotonic clock in microseconds, with their fractions. */
double gsched_now_us (void);

/* Sorts @indices by @keys[index], lowest first, keeping the order of equals. */
void gsched_sort_indices (guint32 *indices, guint32 count, const double *keys);

/* @count indices, each set to @value. */
guint32 *gsched_indices_new (gsize count, guint32 value);

/* Starts a thread that takes no asynchronous signals. */
gboolean
gsched_thread_start (pthread_t *thread, const char *name, gpointer (*func) (gpointer), gpointer data, GError **error);

/* Whether gsched_thread_start() started the calling thread. */
gboolean gsched_thread_is_helper (void);

/* Checks that @name is UTF-8 text and not empty. @what is the kind of thing it names. */
gboolean gsched_check_name (const char *name, const char *what, GError **error);
