/* Brings a call's arguments to the best device that has room, and makes its job.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-dispatch.h"

#include "graph/gsched-callback-def.h"
#include "run/memory/gsched-acquire.h"
#include "run/queue/gsched-gpu-queue.h"

typedef struct
{
  GschedTicketJob entry; /* its ledger is NULL where another job has the ticket */
  GschedPreparedKernel *form;
  GschedRoutine *callback;
  GschedDeviceState *device;
  guint64 key;
  gboolean is_guess;
  guint64 size[3];
  guint64 params[]; /* aligned for any type */
} CallJob;

static gboolean
call_compile (GschedJob *job, GError **error)
{
  CallJob *self = (CallJob *) job;

  if (self->is_guess)
    gsched_cost_history_lookup (&self->device->history, self->key, &job->cost_us);
  return gsched_prepared_kernel_get_pipeline (self->form, self->device, error) != NULL ||
         gsched_fail_in (error, "Kernel “%s”: ", self->form->variant.kernel->name);
}

static void
call_describe (GschedJob *job, GschedCommand *command)
{
  CallJob *self = (CallJob *) job;
  const GschedKernelDef *kernel = self->form != NULL ? self->form->variant.kernel : NULL;

  command->kind = GSCHED_COMMAND_KERNEL;
  command->routine = kernel != NULL ? &kernel->routine : self->callback;
  command->label = kernel != NULL ? kernel->name : "callback";
  memcpy (command->size, self->size, sizeof command->size);
  if (kernel == NULL)
    return;

  command->data = (const guint8 *) self->params;
  command->n_data = kernel->params->bytes;
  command->pipeline = self->form->pipelines[self->device->index];
  command->constants = self->form->variant.constants;
}

static void
call_measured (GschedJob *job, double elapsed_us)
{
  gsched_cost_history_add (&((CallJob *) job)->device->history, ((CallJob *) job)->key, (float) elapsed_us);
}

static void
call_ended (GschedJob *job, const GError *error)
{
  CallJob *self = (CallJob *) job;

  if (self->form != NULL)
    gsched_prepared_kernel_unref (self->form);
  else
    gsched_main_queue_defer (job->system->main_queue, (GDestroyNotify) gsched_callback_routine_free, self->callback);
  if (self->entry.ledger != NULL)
    gsched_ticket_job_end (job, error);
  else
    gsched_job_forget_stream (job);
}

static gboolean
acquire (GschedTransaction *transaction, GschedInput *arg, GschedDeviceState *unit, GError **error)
{
  GschedStorage *storage = arg->extent.storage;

  if (unit->adapter == NULL)
    arg->replica = gsched_storage_acquire_for_host (transaction, storage, arg->access, error);
  else
    arg->replica =
        gsched_storage_acquire (transaction, storage, gsched_memory_manager_get_own_pool (storage->memory, unit),
                                (arg->access & GSCHED_ACCESS_WRITE) ? GSCHED_INTENT_WRITE : GSCHED_INTENT_READ, error);
  if (arg->replica != NULL)
    storage->last_pool = arg->replica->pool;
  return arg->replica != NULL;
}

/* Writing may replace a read-only replica, so readers of the same storage come second. */
static gboolean
acquire_all (GschedTransaction *transaction, const GschedCall *call, GschedDeviceState *unit, GError **error)
{
  for (guint32 i = 0; i < call->n_args; i++)
    {
      call->args[i].replica = NULL;
      gsched_storage_reserve (transaction, call->args[i].extent.storage,
                              gsched_memory_manager_get_own_pool (call->args[i].extent.storage->memory, unit));
    }
  for (guint32 i = 0; i < call->n_args; i++)
    if (call->args[i].extent.size > 0 && (call->args[i].access & GSCHED_ACCESS_WRITE) &&
        !acquire (transaction, &call->args[i], unit, error))
      return FALSE;
  for (guint32 i = 0; i < call->n_args; i++)
    if (call->args[i].extent.size > 0 && !(call->args[i].access & GSCHED_ACCESS_WRITE) &&
        !acquire (transaction, &call->args[i], unit, error))
      return FALSE;
  return TRUE;
}

static CallJob *
add_job (GschedTransaction *transaction, const GschedCall *call, guint64 key, const GschedOption *option)
{
  static const GschedJobClass plain_class = { .compile = call_compile, .describe = call_describe, .ended = call_ended };
  static const GschedJobClass measured_class = {
    .compile = call_compile, .describe = call_describe, .measured = call_measured, .ended = call_ended
  };
  gsize n_params = call->form != NULL ? call->form->variant.kernel->params->bytes : 0;
  CallJob *self = gsched_transaction_add_job (transaction, option->is_worth_measuring ? &measured_class : &plain_class,
                                              sizeof (CallJob) + n_params, call->n_args);

  self->device = option->unit;
  self->entry.job.runner = option->unit->runner;
  self->entry.job.cost_us = option->is_guess ? MAX (option->cost_us, GSCHED_UNKNOWN_COST_US) : option->cost_us;
  self->form = call->form != NULL ? gsched_shared_ref (call->form) : NULL;
  self->callback = call->callback;
  self->key = key;
  self->is_guess = option->is_guess;
  memcpy (self->size, call->size, sizeof self->size);
  if (n_params > 0)
    memcpy (self->params, call->params, n_params);

  for (const GschedInput *arg = call->args; arg < call->args + call->n_args; arg++)
    gsched_job_add_use (
        &self->entry.job,
        (GschedResourceUse){ (GschedResource *) arg->replica, arg->extent.offset, arg->extent.size, arg->access,
                             arg->replica != NULL && (arg->access & GSCHED_ACCESS_WRITE) ? GSCHED_USE_ANNOUNCED : 0 });
  return self;
}

/* Returns the entry for the ticket: the job's own, unless results are still to be copied back to wrapped memory. */
static GschedTicketJob *
commit (GschedTransaction *transaction, const GschedCall *call, CallJob *self, double end_us)
{
  GschedTicketJob *entry = &self->entry;

  for (const GschedInput *arg = call->args; arg < call->args + call->n_args; arg++)
    {
      GschedStorage *storage = arg->extent.storage;

      if (arg->replica == NULL || !(arg->access & GSCHED_ACCESS_WRITE))
        continue;
      if (storage->shared_replica != NULL && storage->shared_replica != arg->replica && entry == &self->entry)
        {
          entry = gsched_ticket_job_new (transaction);
          entry->moves_bytes = TRUE;
          gsched_job_depend_on (&entry->job, &self->entry.job, GSCHED_EDGE_DATA);
        }
      storage->written_us = end_us;
      gsched_storage_commit (transaction, arg->extent, arg->replica, &entry->job);
    }
  return entry;
}

static guint64
place (GschedTransaction *transaction,
       GschedTracker *ledger,
       const GschedCall *call,
       const GschedWorkSettings *wishes,
       guint64 key,
       const GschedOption *option)
{
  CallJob *self = add_job (transaction, call, key, option);
  GschedTicketJob *entry;

  gsched_tracker_restrain (ledger, &self->entry.job, wishes->after, wishes->n_after);
  if (call->form != NULL)
    gsched_tracker_assign_stream (ledger, &self->entry.job, wishes->start_us, option);
  entry = commit (transaction, call, self, option->end_us);

  /* The replicas that it has superseded last until about its end. */
  GSCHED_EACH (replica, &transaction->dropped)
    entry->bytes += !((GschedReplica *) *replica)->is_borrowed ? ((GschedReplica *) *replica)->size : 0;
  return gsched_tracker_enter (ledger, entry, wishes->start_us);
}

/* The threads that end earlier calls write all of these. */
static void
fetch_shared_lines (const GschedTracker *ledger, const GschedCall *call, guint unit)
{
  const GschedForecast *forecast = &ledger->forecasts[unit];

  for (const GschedInput *arg = call->args; arg < call->args + call->n_args; arg++)
    {
      const GschedReplica *replica = arg->extent.storage->replicas;

      gsched_prefetch (arg->extent.storage->pending_writes);
      if (replica != NULL)
        gsched_prefetch_range (gsched_shared_count (replica), offsetof (GschedReplica, origin));
    }
  if (forecast->last != NULL)
    gsched_prefetch_range (&forecast->last->references, 2 * (gsize) GSCHED_CACHE_LINE);
  if (call->form != NULL)
    gsched_prefetch (gsched_shared_count (call->form));
  gsched_prefetch (&ledger->n_unfinished);
  gsched_prefetch (&ledger->engine->system->n_unfinished);
}

/* Without a ticket or an error, *@closed is a unit that must be opened first. */
static guint64
try_units (GschedTransaction *transaction,
           GschedTracker *ledger,
           const GschedCall *call,
           const GschedWorkSettings *wishes,
           guint32 units,
           GschedDeviceState **closed,
           GError **error)
{
  GschedRanking ranking;

  if (!gsched_tracker_check_tickets (ledger, wishes->after, wishes->n_after, error) ||
      !gsched_call_rank (ledger, call, units, wishes->start_us, &ranking, error))
    return 0;

  for (guint i = 0; i < ranking.count; i++)
    {
      const GschedOption *option = &ranking.options[i];

      *closed = option->unit->backend == NULL ? option->unit : NULL;
      if (*closed != NULL)
        return 0;
      if (acquire_all (transaction, call, option->unit, i + 1 == ranking.count ? error : NULL))
        return place (transaction, ledger, call, wishes, ranking.key, option);
    }
  return 0;
}

guint64
gsched_dispatch (GschedTracker *ledger, const GschedCall *call, const GschedWorkSettings *given, GError **error)
{
  GschedWorkSettings wishes = *given;

  for (;;)
    {
      guint32 units = gsched_call_find_devices (ledger->engine, call, wishes.device, error);
      GschedDeviceState *closed = NULL;
      GschedTransaction transaction;
      guint64 ticket;

      if (units == 0)
        return 0;
      gsched_transaction_begin (&transaction, ledger->engine->system, wishes.priority);
      fetch_shared_lines (ledger, call, 31 - __builtin_clz (units));
      ticket = try_units (&transaction, ledger, call, &wishes, units, &closed, error);
      gsched_transaction_end (&transaction);
      if (closed == NULL)
        return ticket;

      /* If this fails, the unit is no candidate next time. */
      gsched_device_state_open (closed, NULL);
      wishes.start_us = gsched_now_us ();
    }
}
