/* Frees problems and schedules, and words the reasons for a node's device. Planning starts in gsched-loops.c.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-schedule.h"

void
gsched_problem_clear (GschedProblem *problem)
{
  gsched_vector_clear (&problem->roots);
  gsched_vector_clear (&problem->nodes);
  gsched_vector_clear (&problem->uses);
  gsched_vector_clear (&problem->after);
  gsched_vector_clear (&problem->costs);
  gsched_vector_clear (&problem->concurrency);
  gsched_vector_clear (&problem->images);
  gsched_vector_clear (&problem->image_memory);
}

const char *
gsched_reason_describe (GschedReason reason)
{
  static const char *const texts[] = {
    [GSCHED_REASON_DROPPED] = "nothing uses its result",
    [GSCHED_REASON_ONLY] = "no other device can run it",
    [GSCHED_REASON_MEMORY] = "its arguments fit no other device",
    [GSCHED_REASON_SOFTWARE] = "the other devices that can run it are software ones",
    [GSCHED_REASON_TOGETHER] = "keeping the work together here is estimated to be fastest",
    [GSCHED_REASON_EARLIEST] = "it is estimated to end soonest here, counting transfers",
    [GSCHED_REASON_SEARCH] = "moving it here shortened the estimate of the whole run",
    [GSCHED_REASON_READER] = "its result is needed here first",
    [GSCHED_REASON_DATA] = "its loop only moves data, most of which is expected here",
    [GSCHED_REASON_BODY] = "its body has most of its data here",
  };

  gsched_assert (reason < G_N_ELEMENTS (texts));
  return texts[reason];
}

GschedSchedule *
gsched_schedule_ref (GschedSchedule *schedule)
{
  return gsched_refcounted_ref (schedule);
}

static void
schedule_clear (gpointer data)
{
  GschedSchedule *schedule = data;

  GSCHED_EACH (chunk, &schedule->chunks)
    gsched_vector_clear (&chunk->after);
  gsched_vector_clear (&schedule->places);
  gsched_vector_clear (&schedule->operands);
  gsched_vector_clear (&schedule->steps);
  gsched_vector_clear (&schedule->chunks);
  gsched_vector_clear (&schedule->arenas);
  gsched_lists_clear (&schedule->waits);
  g_free (schedule->reasons);
}

void
gsched_schedule_unref (GschedSchedule *schedule)
{
  gsched_refcounted_unref (schedule, schedule_clear);
}
