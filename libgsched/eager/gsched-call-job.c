/* Makes the job of a call, and tells its runner what to compile, run and measure.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-call-job.h"

#include "eager/gsched-tracker.h"
#include "graph/gsched-callback-def.h"
#include "run/queue/gsched-gpu-queue.h"

typedef struct
{
  GschedTicketJob ticket_job;
  GschedPreparedKernel *kernel; /* with a reference; NULL for a callback */
  GschedRoutine *callback;
  GschedDeviceState *device;
  guint64 cost_key;
  gboolean is_cost_guessed;
  gboolean has_size_from;
  gboolean is_size_signed;
  guint64 size[3];
  guint64 params[]; /* aligned for any type */
} CallJob;

static gboolean
call_compile (GschedJob *job, GError **error)
{
  CallJob *self = (CallJob *) job;

  /* An earlier launch may have been measured while this one waited. */
  if (self->is_cost_guessed)
    gsched_cost_history_lookup (&self->device->history, self->cost_key, &job->cost_us);

  if (gsched_prepared_kernel_get_pipeline (self->kernel, self->device, error) == NULL)
    return gsched_fail_in (error, "Kernel “%s”: ", self->kernel->variant.kernel->name);
  return TRUE;
}

static void
call_describe (GschedJob *job, GschedCommand *command)
{
  CallJob *self = (CallJob *) job;
  const GschedKernelDef *def;

  command->kind = GSCHED_COMMAND_KERNEL;
  memcpy (command->size, self->size, sizeof command->size);
  if (self->kernel == NULL)
    {
      command->routine = self->callback;
      command->label = "callback";
      return;
    }

  def = self->kernel->variant.kernel;
  command->routine = &def->routine;
  command->label = def->name;
  command->data = (const guint8 *) self->params;
  command->n_data = def->params->bytes;
  command->pipeline = self->kernel->pipelines[self->device->index];
  command->constants = self->kernel->variant.constants;
  if (self->has_size_from)
    command->size_from = &command->regions[--command->n_regions];
  command->is_size_signed = self->is_size_signed;
}

static void
call_measured (GschedJob *job, double elapsed_us)
{
  CallJob *self = (CallJob *) job;

  gsched_cost_history_add (&self->device->history, self->cost_key, (float) elapsed_us);
}

static void
call_ended (GschedJob *job, const GError *error)
{
  CallJob *self = (CallJob *) job;

  if (self->kernel != NULL)
    gsched_prepared_kernel_unref (self->kernel);
  else
    gsched_main_queue_defer (job->system->main_queue, (GDestroyNotify) gsched_callback_routine_free, self->callback);

  /* Where results are copied back, the job that waits for that has the ticket. */
  if (self->ticket_job.tracker != NULL)
    gsched_ticket_job_ended (job, error);
  else
    gsched_job_forget_stream (job);
}

static GschedResourceUse
make_use (const GschedCallArg *arg)
{
  gboolean is_written = arg->replica != NULL && (arg->access & GSCHED_ACCESS_WRITE);

  gsched_assert ((arg->replica == NULL) == (arg->extent.size == 0));

  return (GschedResourceUse){
    .resource = (GschedResource *) arg->replica,
    .offset = arg->extent.offset,
    .size = arg->extent.size,
    .access = arg->access,
    .flags = is_written ? GSCHED_USE_ANNOUNCED : 0,
  };
}

GschedTicketJob *
gsched_call_job_add (GschedTransaction *transaction,
                     const GschedCall *call,
                     const GschedCandidate *candidate,
                     guint64 cost_key)
{
  static const GschedJobClass plain_class = { .compile = call_compile, .describe = call_describe, .ended = call_ended };
  static const GschedJobClass measured_class = {
    .compile = call_compile,
    .describe = call_describe,
    .measured = call_measured,
    .ended = call_ended,
  };
  const GschedJobClass *klass = candidate->is_worth_measuring ? &measured_class : &plain_class;
  gsize param_bytes = call->kernel != NULL ? call->kernel->variant.kernel->params->bytes : 0;
  CallJob *self = gsched_transaction_add_job (transaction, klass, sizeof (CallJob) + param_bytes, call->n_args);
  GschedJob *job = &self->ticket_job.job;

  gsched_assert ((call->kernel == NULL) != (call->callback == NULL));

  job->runner = candidate->device->runner;
  job->cost_us = candidate->is_guess ? MAX (candidate->cost_us, GSCHED_UNKNOWN_COST_US) : candidate->cost_us;
  if (call->kernel != NULL)
    self->kernel = gsched_refcounted_ref (call->kernel);
  self->callback = call->callback;
  self->device = candidate->device;
  self->cost_key = cost_key;
  self->is_cost_guessed = candidate->is_guess;
  self->has_size_from = call->has_size_from;
  self->is_size_signed = call->is_size_signed;
  memcpy (self->size, call->size, sizeof self->size);
  if (param_bytes > 0)
    memcpy (self->params, call->params, param_bytes);

  for (guint32 i = 0; i < call->n_args; i++)
    gsched_job_add_use (job, make_use (&call->args[i]));
  return &self->ticket_job;
}
