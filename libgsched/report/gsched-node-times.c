/* Gathers the times of steps under the names of their nodes and operators.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-node-times.h"

#include "report/gsched-steps.h"

/* An operator lasts from the start of its first node to the end of its last. */
static void
add_timing (GHashTable *times, const char *name, GschedTiming timing)
{
  const GschedTiming *earlier = g_hash_table_lookup (times, name);

  if (earlier != NULL)
    {
      timing.start_us = MIN (earlier->start_us, timing.start_us);
      timing.end_us = MAX (earlier->end_us, timing.end_us);
    }
  g_hash_table_insert (times, (char *) name, g_memdup2 (&timing, sizeof timing));
}

GHashTable *
gsched_node_times_collect (const GschedExecution *execution)
{
  const GschedProgram *program = execution->bindings.executable->program;
  const GschedSchedule *schedule = execution->bindings.executable->schedule;
  GHashTable *times = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);

  gsched_assert (execution->timings != NULL);

  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];
      const GschedAction *action = &program->actions.data[step->node];

      if (!gsched_step_is_graph_node (program, step) || !gsched_step_was_timed (schedule, index, execution->timings))
        continue;
      add_timing (times, action->name, execution->timings[index]);
      for (guint32 i = 0; i < action->n_parts; i++)
        add_timing (times, program->parts.data[action->first_part + i], execution->timings[index]);
    }
  return times;
}
