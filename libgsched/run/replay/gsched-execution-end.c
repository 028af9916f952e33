/* Ends a run: keeps what it measured, and gives back what it held.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-execution-end.h"

#include "run/replay/gsched-learned-costs.h"

typedef struct
{
  GschedJob job;
  GschedExecution *execution;
} EndJob;

static void
end_job_ended (GschedJob *job, const GError *error)
{
  g_autoptr (GschedExecution) execution = ((EndJob *) job)->execution;
  GschedReplayer *replayer = execution->replayer;
  GschedTransaction transaction;

  if (error == NULL && execution->timings != NULL)
    gsched_learn_step_times (replayer->executable, execution->timings);
  if (error == NULL && execution->trace.save != NULL)
    execution->trace.save (execution, execution->trace.path);
  if (execution->cancellable != NULL)
    gsched_execution_unwatch_cancellable (execution);

  /* A plan holds the memory of its temporaries only while it runs. */
  gsched_transaction_begin (&transaction, job->system, job->priority);
  gsched_assert (replayer->n_running > 0);
  replayer->n_running--;
  gsched_replayer_discard_idle_arenas (&transaction, replayer);
  gsched_transaction_end (&transaction);
}

GschedJob *
gsched_execution_new_end_job (GschedExecution *execution, GschedPriority priority)
{
  static const GschedJobClass end_job_class = { .ended = end_job_ended, .only_joins = TRUE };
  EndJob *self = gsched_job_new (execution->bindings.executable->engine->system, &end_job_class, sizeof (EndJob), 0);

  self->execution = gsched_execution_ref (execution);
  gsched_job_raise_priority (&self->job, priority);
  return &self->job;
}
