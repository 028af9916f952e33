/* A scheduler's kernels and callbacks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-callback-private.h"
#include "api/gsched-launch-private.h"
#include "api/gsched-scheduler-private.h"
#include "run/memory/gsched-bounce.h"

#define FEW_ARGS 8

/* A call whose arguments hold references. Most need no allocation. */
typedef struct
{
  GschedCall call;
  GschedInput few[FEW_ARGS];
} Draft;

static void
draft_init (Draft *draft, gsize n_args)
{
  draft->call = (GschedCall){ .args = n_args > FEW_ARGS ? g_new (GschedInput, n_args) : draft->few };
}

static void
draft_clear (Draft *draft)
{
  for (guint32 i = 0; i < draft->call.n_args; i++)
    gsched_extent_clear (&draft->call.args[i].extent);
  if (draft->call.args != draft->few)
    g_free (draft->call.args);
}

static gboolean
add_arg (GschedCall *call, GschedContext *context, GschedBuffer *buffer, GschedAccess access, GError **error)
{
  GschedInput *arg = &call->args[call->n_args];

  if (!gsched_buffer_get_extent (buffer, context, &arg->extent, error))
    return gsched_fail_in (error, "Argument %u: ", call->n_args + 1);
  arg->access = access;
  call->n_args++;
  return TRUE;
}

static gboolean
infer_size (GschedCall *call, GschedBuffer **args, GError **error)
{
  if (call->n_args == 0)
    return gsched_fail (error, INVALID, "It needs a size, since it has no arguments");

  call->size[0] = args[0]->type.n_elements;
  call->size[1] = call->size[2] = 1;
  for (guint32 i = 1; i < call->n_args; i++)
    if (args[i]->type.n_elements != call->size[0])
      return gsched_fail (error, INVALID,
                          "It needs a size, since argument 1 has %" G_GUINT64_FORMAT
                          " elements and argument %u has %" G_GUINT64_FORMAT,
                          call->size[0], i + 1, args[i]->type.n_elements);
  return TRUE;
}

static gboolean
describe_launch (
    GschedScheduler *self, GschedLaunch *launch, GschedBuffer **args, gsize n_args, GschedCall *call, GError **error)
{
  const GschedBindings *bindings;
  gboolean has_size;

  if (!gsched_launch_describe (launch, self->ledger->engine, call, &has_size, error) ||
      !gsched_kernel_def_check_count (call->form->variant.kernel, n_args, error))
    return FALSE;

  bindings = call->form->variant.kernel->bindings;
  for (gsize i = 0; i < n_args; i++)
    if (!add_arg (call, self->context, args[i], bindings->data[i].access, error) ||
        !gsched_binding_check_length (&bindings->data[i], call->args[i].extent.size, error))
      return FALSE;
  return has_size || infer_size (call, args, error);
}

typedef struct
{
  GschedTracker *ledger;
  const GschedCall *call;
  const GschedWorkSettings *wishes;
  guint64 ticket;
} Attempt;

static gboolean
attempt (gpointer data, GError **error)
{
  Attempt *self = data;

  self->ticket = gsched_dispatch (self->ledger, self->call, self->wishes, error);
  return self->ticket != 0;
}

/* The copies back are a second operation, whose ticket stands for both. */
static guint64
retry (Attempt *state, const GError *cause, GError **error)
{
  const GschedCall *call = state->call;
  g_autofree GschedBounceCandidate *claims = g_new0 (GschedBounceCandidate, call->n_args + 1);
  g_autoptr (GschedJob) join = gsched_job_new_join (state->ledger->engine->system);
  g_autoptr (GschedJob) kernel = NULL;
  guint64 bytes = 0;

  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedExtent *extent = &call->args[i].extent;

      claims[i] = (GschedBounceCandidate){ &call->args[i].extent, (call->args[i].access & GSCHED_ACCESS_WRITE) != 0 };
      bytes += extent->size < extent->storage->size ? extent->size : 0;
    }
  if (gsched_retry_with_bounce_buffers (claims, call->n_args, state->wishes->priority, attempt, state, join, cause,
                                        error))
    kernel = gsched_tracker_join (state->ledger, &(GschedWorkSettings){ GSCHED_PRIORITY_LOW, NULL, &state->ticket, 1 },
                                  FALSE, error);
  if (kernel != NULL)
    gsched_job_depend_on (join, kernel, GSCHED_EDGE_DATA);
  gsched_job_release (join, NULL);
  return kernel != NULL
             ? gsched_tracker_adopt (state->ledger, g_steal_pointer (&join), FALSE, bytes, state->wishes->start_us)
             : 0;
}

static guint64
dispatch_launch (GschedTracker *ledger, const GschedCall *call, const GschedWorkSettings *wishes, GError **error)
{
  Attempt state = { ledger, call, wishes };
  g_autoptr (GError) cause = NULL;

  return G_LIKELY (attempt (&state, &cause)) ? state.ticket : retry (&state, cause, error);
}

guint64
gsched_scheduler_queue_launch (GschedScheduler *self,
                               const GschedCall *call,
                               GschedWorkOptions *options,
                               GError **error)
{
  GschedWorkSettings settings;
  guint64 ticket;

  if (gsched_scheduler_begin (self, options, &settings, error) == NULL)
    return 0;
  ticket = dispatch_launch (self->ledger, call, &settings, error);
  if (ticket == 0)
    g_prefix_error (error, "Launch of “%s”: ", call->form->variant.kernel->name);
  return ticket;
}

/**
 * gsched_scheduler_launch:
 * @self: a scheduler
 * @launch: the kernel and its values
 * @args: (array length=n_args) (nullable): a buffer for each of the kernel's bindings
 * @n_args: their number
 * @options: (nullable): a priority, a device and tickets to wait for
 * @error: return location for an error
 *
 * Runs a kernel on the device that would finish it first, and moves its arguments there.
 *
 * The first call that needs a GPU opens it, which can take half a second unless
 * [method@Gsched.Device.open_async] has done so.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_launch (GschedScheduler *self,
                         GschedLaunch *launch,
                         GschedBuffer **args,
                         gsize n_args,
                         GschedWorkOptions *options,
                         GError **error)
{
  const GschedKernelDef *def = gsched_launch_get_kernel (launch, error);
  GschedWorkSettings wishes;
  guint64 ticket;
  Draft draft;

  if (def == NULL || gsched_scheduler_begin (self, options, &wishes, error) == NULL)
    return 0;

  draft_init (&draft, n_args);
  ticket = describe_launch (self, launch, args, n_args, &draft.call, error)
               ? dispatch_launch (self->ledger, &draft.call, &wishes, error)
               : 0;
  draft_clear (&draft);
  if (ticket == 0)
    g_prefix_error (error, "Launch of “%s”: ", def->name);
  return ticket;
}

static gboolean
add_args (GschedScheduler *self,
          GschedCall *call,
          GschedBuffer **buffers,
          gsize count,
          GschedAccess access,
          const GschedArrayType **types,
          GError **error)
{
  for (gsize i = 0; i < count; i++)
    {
      if (!add_arg (call, self->context, buffers[i], access, error))
        return FALSE;
      types[call->n_args - 1] = &buffers[i]->type;
    }
  return TRUE;
}

/**
 * gsched_scheduler_call:
 * @self: a scheduler
 * @reads: (array length=n_reads) (nullable): the buffers that it reads
 * @n_reads: their number
 * @writes: (array length=n_writes) (nullable): the buffers that it writes; one that it updates is in both lists
 * @n_writes: their number
 * @options: (nullable): a priority and tickets to wait for
 * @func: (scope notified) (closure user_data) (destroy destroy): what to call
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, on the context's thread unless this call fails
 * @error: return location for an error
 *
 * Calls @func on the context's thread, with the buffers mapped.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_call (GschedScheduler *self,
                       GschedBuffer **reads,
                       gsize n_reads,
                       GschedBuffer **writes,
                       gsize n_writes,
                       GschedWorkOptions *options,
                       GschedCallbackFunc func,
                       gpointer user_data,
                       GDestroyNotify destroy,
                       GError **error)
{
  g_autoptr (GschedCallbackDef) callback = gsched_callback_new (self, func, user_data, destroy);
  g_autofree const GschedArrayType **types = g_new0 (const GschedArrayType *, n_reads + n_writes + 1);
  GschedWorkSettings wishes;
  guint64 ticket = 0;
  Draft draft;

  g_return_val_if_fail (func != NULL, 0);

  if (gsched_scheduler_begin (self, options, &wishes, error) == NULL)
    return 0;

  draft_init (&draft, n_reads + n_writes);
  draft.call.size[0] = draft.call.size[1] = draft.call.size[2] = 1;
  if (add_args (self, &draft.call, reads, n_reads, GSCHED_ACCESS_READ, types, error) &&
      add_args (self, &draft.call, writes, n_writes, GSCHED_ACCESS_WRITE, types, error))
    {
      draft.call.callback = gsched_callback_routine_new (callback, types, draft.call.n_args);
      g_clear_pointer (&callback, gsched_callback_def_unref);
      ticket = gsched_dispatch (self->ledger, &draft.call, &wishes, error);
      if (ticket == 0)
        gsched_callback_routine_free (draft.call.callback);
    }
  draft_clear (&draft);
  return ticket;
}
