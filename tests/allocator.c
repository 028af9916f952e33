/* The allocator, over real host blocks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu.h"
#include "device/gsched-allocator.h"
#include "plan/gsched-random.h"
#include "support/harness.h"

#define N_STEPS 20000

static void
free_backend (gpointer data)
{
  GschedBackend *backend = data;

  backend->klass->stop (backend);
  backend->klass->free (backend);
}

static GschedAllocator *
new_allocator (guint64 budget, GschedBackend **backend)
{
  *backend = keep_full (gsched_cpu_new (1, NULL, NULL), free_backend);
  return keep_full (gsched_allocator_new (*backend, GSCHED_MEMORY_KIND_HOST, budget, GSCHED_UNLIMITED),
                    (GDestroyNotify) gsched_allocator_free);
}

static guint8 *
memory_of (const GschedAllocation *allocation)
{
  return allocation->block->mapped + allocation->offset;
}

static GschedAllocation *
allocate (GschedAllocator *allocator, guint64 size, GError **error)
{
  return gsched_allocator_allocate (allocator, size, 0, gsched_allocator_get_usage (allocator).budget, error);
}

TEST (live_allocations_never_overlap_and_all_coalesce, ONCE)
{
  GschedAllocation *live[250] = { 0 };
  GschedRandom random = { 1 };
  GschedBackend *backend;
  GschedAllocator *allocator = new_allocator (GSCHED_UNLIMITED, &backend);

  /* Each step fills or empties a random slot, and the last steps empty every slot in turn. */
  for (guint step = 0; step < N_STEPS; step++)
    {
      gboolean is_draining = step >= N_STEPS - G_N_ELEMENTS (live);
      guint slot = step % G_N_ELEMENTS (live);
      guint64 size;

      if (!is_draining)
        slot = gsched_random_below (&random, G_N_ELEMENTS (live));
      size = 1 + gsched_random_below (&random, 1 << gsched_random_below (&random, 19));

      if (live[slot] != NULL)
        {
          g_assert_cmpuint (memory_of (live[slot])[0], ==, slot);
          g_assert_cmpint (memcmp (memory_of (live[slot]), memory_of (live[slot]) + 1, live[slot]->size - 1), ==, 0);
          gsched_allocator_release (allocator, g_steal_pointer (&live[slot]));
        }
      else if (!is_draining)
        {
          live[slot] = OK (allocate (allocator, size, ERROR));
          g_assert_cmpuint (live[slot]->size, >=, size);
          g_assert_cmpuint (live[slot]->offset % backend->alignment, ==, 0);
          memset (memory_of (live[slot]), (int) slot, live[slot]->size);
        }
    }

  g_assert_cmpuint (backend->n_blocks, <, 20);
  g_assert_cmpuint (gsched_allocator_get_usage (allocator).used, ==, 0);
  gsched_allocator_trim (allocator);
  g_assert_cmpuint (gsched_allocator_get_usage (allocator).reserved, ==, 0);
}

TEST (the_budget_can_be_used_to_the_byte_and_no_further, ONCE)
{
  GschedBackend *backend;
  GschedAllocator *allocator = new_allocator (4 * GSCHED_MIB, &backend);
  GschedAllocation *large = OK (allocate (allocator, 3 * GSCHED_MIB, ERROR));
  GschedAllocation *small = OK (allocate (allocator, GSCHED_MIB, ERROR));

  FAILS (allocate (allocator, 1, ERROR), NO_MEMORY, "4194304");
  gsched_allocator_release (allocator, large);
  gsched_allocator_release (allocator, OK (allocate (allocator, 2 * GSCHED_MIB, ERROR)));
  g_assert_cmpuint (gsched_allocator_get_usage (allocator).used, ==, GSCHED_MIB);
  g_assert_cmpuint (gsched_allocator_get_usage (allocator).peak, ==, 4 * GSCHED_MIB);
  g_assert_cmpuint (gsched_allocator_get_usage (allocator).reserved, <=, 4 * GSCHED_MIB);
  gsched_allocator_release (allocator, small);
}
