/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/flat.h"

#include <malloc.h>

#include "support/sharing.h"
#include "support/shim.h"

#define N_WARMING_STEPS 300
/* What lies in malloc()'s caches for each thread counts as used, and that has come to 44 KiB. */
#define HEAP_SLACK 131072
/* The command pools and the staging blocks that are in use vary with the threads' timing. */
#define OBJECTS_SLACK 16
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
  Usage before, after;

  g_assert_false (the_flags & GSCHED_DEBUG_VALIDATE);
  for (guint number = 0; number < (IS_SANITIZED ? N_SANITIZED_STEPS : N_WARMING_STEPS); number++)
    step (data, number);
  if (IS_SANITIZED)
    return;

  before = measure ();
  for (guint number = 0; number < count; number++)
    step (data, N_WARMING_STEPS + number);
  after = measure ();

  g_test_message ("In %u steps the heap went from %zu to %zu bytes, fds from %u to %u, and objects from %d to %d",
                  count, before.heap, after.heap, before.n_fds, after.n_fds, before.n_objects, after.n_objects);
  g_assert_cmpuint (after.heap, <, before.heap + HEAP_SLACK);
  g_assert_cmpuint (after.n_fds, <=, before.n_fds + 1);
  g_assert_cmpint (after.n_objects, <=, before.n_objects + OBJECTS_SLACK);
}
