/* Declares tests, gives each a context and a graph, and checks errors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

/* Where a test runs. Every context has the flags validate and poison. */
typedef enum
{
  ONCE = 1 << 0, /* on the first GPU, with nothing added to its path */
  ON_CPU = 1 << 1,
  ON_GPU = 1 << 2,
  ON_STAGED = 1 << 3, /* a GPU whose memory the host cannot map */
  ON_TWINS = 1 << 4,  /* gpu0 and gpu1, both staged */
  ON_GPUS = ON_GPU | ON_STAGED,
  ON_EACH = ON_CPU | ON_GPUS,
} Where;

void harness_add (const char *file, const char *name, Where where, void (*body) (void));

/* The test "slow_upload" in order.c is /order/slow-upload. */
#define TEST(name, where)                                                                                              \
  static void name (void);                                                                                             \
  __attribute__ ((constructor)) static void add_##name (void) { harness_add (__FILE__, #name, where, name); }          \
  static void name (void)

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

/* How many seeds a property test tries: @quick, or @thorough with "-m thorough". A sanitizer gets a third of the quick
 * ones, since the plain build has tried them all. */
guint count_seeds (guint quick, guint thorough);

/* These are fresh for each test. The context is made when it is first asked for. */
GschedContext *the_context (void);
extern GschedGraph *the_graph;
extern const char *the_device;
extern GschedDebugFlags the_flags;
extern guint64 the_memory_limit;
/* An empty folder. */
GFile *scratch_file (const char *name);

/* Holds @object until the test ends, or until drop(). Safe from any thread. */
gpointer keep (gpointer object);
gpointer keep_full (gpointer data, GDestroyNotify release);
void drop (gpointer object);
/* Also forgets the context, so that the next one is fresh. */
void drop_everything (void);

/* Iterates the default main context until @condition holds. */
#define ITERATE_UNTIL(condition)                                                                                       \
  while (!(condition))                                                                                                 \
  g_main_context_iteration (NULL, TRUE)
void iterate_pending (void);
/* A GAsyncReadyCallback that keeps its result in a GAsyncResult *. */
void store_result (GObject *source, GAsyncResult *result, gpointer slot);
/* A handler, to be connected swapped, that adds one to an int. */
void count_call (int *counter);

/* What the calls within OK() and FAILS() pass as their last argument. */
extern _Thread_local GError *harness_error;
#define ERROR (&harness_error)

void harness_check (const char *place, const char *call, GQuark domain, int code, const char *text);

/* Gives the call's result, and requires that it set no error. */
#define OK(call) OK_NAMED (call, G_PASTE (result_, __COUNTER__))
#define OK_NAMED(call, result)                                                                                         \
  ({                                                                                                                   \
    __auto_type(result) = (call);                                                                                      \
    harness_check (G_STRLOC, #call, 0, 0, NULL);                                                                       \
    (result);                                                                                                          \
  })
#define KEEP(call) ((__typeof__ (call)) keep (OK (call)))
/* Requires a false result, and an error whose message holds @text. */
#define FAILS_WITH(call, domain, code, text)                                                                           \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    g_assert_false (!!(call));                                                                                         \
    harness_check (G_STRLOC, #call, domain, code, text);                                                               \
  }                                                                                                                    \
  G_STMT_END
#define FAILS(call, code, text) FAILS_WITH (call, GSCHED_ERROR, GSCHED_ERROR_##code, text)
#define IS_CANCELLED(call) FAILS_WITH (call, G_IO_ERROR, G_IO_ERROR_CANCELLED, "")

#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* A pointer and a count, as two arguments. */
#define SHAPE(...) (const gint64[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const gint64[]){ __VA_ARGS__ }))
