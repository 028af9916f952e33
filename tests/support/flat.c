/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/flat.h"

#include <malloc.h>

#include "support/sharing.h"
#include "support/shim.h"

#define N_WARMING_STEPS 300
#define MAX_STRETCHES 3
/* The heap has varied by 43 KiB with the threads' timing. */
#define HEAP_SLACK 65536
/* What lies in malloc()'s caches for each thread counts as used. They fill slowly, and have come to 160 KiB. So Meson
 * turns them off with this tunable. */
#define WITHOUT_CACHES "glibc.malloc.tcache_count=0"
#define CACHES_SLACK 524288
/* The command pools and the idle images vary with the threads' timing, and 12 more have been seen. */
#define OBJECTS_SLACK 64
/* A sanitizer has a heap of its own, and finds leaks by itself. */
#define N_SANITIZED_STEPS 50

typedef struct
{
  size_t heap;
  guint n_fds;
  int n_objects;
} Usage;

static Usage
measure (void)
{
  struct mallinfo2 heap = mallinfo2 ();

  return (Usage){ .heap = heap.uordblks + heap.hblkhd, .n_fds = count_fds (), .n_objects = shim.n_live_objects };
}

void
assert_flat (void (*step) (gpointer data, guint number), gpointer data, guint quick, guint thorough)
{
  guint count = g_test_thorough () ? thorough : quick;
  size_t slack = HEAP_SLACK;
  Usage before, after;

  g_assert_false (the_flags & GSCHED_DEBUG_VALIDATE);
  for (guint number = 0; number < (IS_SANITIZED ? N_SANITIZED_STEPS : N_WARMING_STEPS); number++)
    step (data, number);
  if (IS_SANITIZED)
    return;

  if (g_strcmp0 (g_getenv ("GLIBC_TUNABLES"), WITHOUT_CACHES) != 0)
    slack += CACHES_SLACK;

  /* A leak shows in every stretch, and a recording that the timing asks for late in only one. */
  for (guint stretch = 0; stretch < MAX_STRETCHES; stretch++)
    {
      before = measure ();
      for (guint number = 0; number < count; number++)
        step (data, N_WARMING_STEPS + stretch * count + number);
      after = measure ();

      g_test_message ("In %u steps the heap went from %zu to %zu bytes, fds from %u to %u, and objects from %d to %d",
                      count, before.heap, after.heap, before.n_fds, after.n_fds, before.n_objects, after.n_objects);
      g_assert_cmpuint (after.n_fds, <=, before.n_fds + 1);
      g_assert_cmpint (after.n_objects, <=, before.n_objects + OBJECTS_SLACK);
      if (after.heap < before.heap + slack)
        break;
    }
  g_assert_cmpuint (after.heap, <, before.heap + slack);
}
