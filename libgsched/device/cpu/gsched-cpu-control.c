/* Tests, predicates and sizes from memory on the CPU, which simply reads them when a command's turn comes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/cpu/gsched-cpu-private.h"

/* Whether the region has a bit of @mask, or is empty. */
static gboolean
allows (const GschedRegion *region, guint64 mask)
{
  guint64 bits = 0;

  gsched_assert (region->size <= sizeof bits);

  if (region->size == 0)
    return TRUE;
  memcpy (&bits, gsched_region_pointer (region), region->size);
  return (bits & mask) != 0;
}

static void
test_loop (const GschedRegion *regions, gboolean may_go_on)
{
  GschedLoopState state;

  memcpy (&state, gsched_region_pointer (&regions[GSCHED_TEST_STATE]), sizeof state);
  state.is_running = state.is_running && may_go_on;
  if (state.is_running && regions[GSCHED_TEST_INDEX].size > 0)
    memcpy (gsched_region_pointer (&regions[GSCHED_TEST_INDEX]), &state.n_rounds, sizeof state.n_rounds);
  state.n_rounds += state.is_running;
  memcpy (gsched_region_pointer (&regions[GSCHED_TEST_STATE]), &state, sizeof state);
}

gboolean
gsched_cpu_run_test (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedRegion *regions = invocation->command->regions;
  gboolean is_reached = allows (&regions[GSCHED_TEST_ENCLOSING], G_MAXUINT32);
  GschedConditionState state;
  GschedTest test;
  gboolean is_true;

  memcpy (&test, invocation->command->data, sizeof test);
  is_true = is_reached && allows (&regions[GSCHED_TEST_FLAG], test.flag_mask);
  if (test.is_loop)
    {
      test_loop (regions, is_true);
      return TRUE;
    }

  state = (GschedConditionState){ .runs_then = is_true, .runs_else = is_reached && !is_true };
  memcpy (gsched_region_pointer (&regions[GSCHED_TEST_STATE]), &state, sizeof state);
  return TRUE;
}

static void
lower_size (GschedCommand *command)
{
  guint32 counts[3];

  gsched_assert (command->size_from->size <= sizeof counts);

  memcpy (counts, gsched_region_pointer (command->size_from), command->size_from->size);
  for (guint axis = 0; axis < command->size_from->size / sizeof *counts; axis++)
    {
      gboolean is_negative = command->is_size_signed && counts[axis] > G_MAXINT32;

      command->size[axis] = is_negative ? 0 : MIN (command->size[axis], counts[axis]);
    }
}

gboolean
gsched_cpu_decide_command (GschedCommand *command, gboolean *runs, GError **error)
{
  *runs = FALSE;
  if (command->predicate != NULL)
    {
      if (!gsched_region_sync (command->predicate, GSCHED_ACCESS_READ, error))
        return FALSE;
      if (!allows (command->predicate, G_MAXUINT32))
        return TRUE;
    }
  if (command->size_from != NULL)
    {
      if (!gsched_region_sync (command->size_from, GSCHED_ACCESS_READ, error))
        return FALSE;
      lower_size (command);
    }
  *runs = TRUE;
  return TRUE;
}
