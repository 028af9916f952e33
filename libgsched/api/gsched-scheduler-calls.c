/* A scheduler's kernels and callbacks: checks their arguments, and makes a call of them for eager/gsched-dispatch.h.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-callback-private.h"
#include "api/gsched-launch-private.h"
#include "api/gsched-scheduler-private.h"
#include "eager/gsched-call-images.h"
#include "eager/gsched-checked-work.h"
#include "eager/gsched-dispatch.h"

/* An error names the argument by its @position. */
static gboolean
add_arg (GschedCall *call,
         GschedContext *context,
         GschedBuffer *buffer,
         guint32 position,
         GschedAccess access,
         GError **error)
{
  GschedExtent extent;

  if (!gsched_buffer_get_extent (buffer, context, &extent, error))
    return gsched_fail_in (error, "Argument %u: ", position + 1);
  gsched_call_add_arg (call, extent, access);
  call->args[call->n_args - 1].type = &buffer->type;
  return TRUE;
}

static guint64
dispatch (GschedScheduler *self, GschedCall *call, const GschedWorkSettings *settings, GError **error)
{
  if (gsched_tracker_checks_nans (self->tracker))
    return gsched_dispatch_checked (self->tracker, call, settings, error);
  return gsched_dispatch (self->tracker, call, settings, error);
}

/* The index among the user's arguments of the call's argument @index. */
static guint32
get_position (const guint32 *positions, guint32 index)
{
  return positions != NULL ? positions[index] : index;
}

static gboolean
infer_size (GschedCall *call, const guint32 *positions, GError **error)
{
  gboolean writes_image = FALSE;

  if (call->kernel->has_images && !gsched_call_find_image_size (call, &writes_image, error))
    return FALSE;
  if (writes_image)
    return TRUE;
  if (call->n_args == 0)
    return gsched_fail (error, INVALID, "It needs a size, since it has no arguments");

  call->size[0] = call->args[0].type->n_elements;
  call->size[1] = call->size[2] = 1;
  for (guint32 i = 1; i < call->n_args; i++)
    if (call->args[i].type->n_elements != call->size[0])
      return gsched_fail (error, INVALID,
                          "It needs a size, since argument %u has %" PRIu64 " elements and argument %u has %" PRIu64,
                          get_position (positions, 0) + 1, call->size[0], get_position (positions, i) + 1,
                          call->args[i].type->n_elements);

  gsched_variant_warn_of_no_size (&call->kernel->variant, call->size[0]);
  return TRUE;
}

static gboolean
add_count (GschedCall *call, GschedContext *context, GschedBuffer *count, GError **error)
{
  GschedExtent extent;

  if (!gsched_buffer_get_extent (count, context, &extent, error))
    return FALSE;
  gsched_call_add_arg (call, extent, GSCHED_ACCESS_READ);
  call->has_size_from = TRUE;
  call->is_size_signed = count->type.dtype->kind == GSCHED_NUMBER_SIGNED;
  return gsched_call_check_count_layout (call, error);
}

static gboolean
describe_launch (
    GschedScheduler *self, GschedLaunch *launch, GschedBuffer **args, gsize n_args, GschedCall *call, GError **error)
{
  GschedBuffer *count = gsched_launch_get_size_from (launch);
  const GschedBindings *bindings;
  const guint32 *positions;
  gboolean has_size;

  if (!gsched_launch_match_args (launch, args, n_args, &positions, error) ||
      !gsched_launch_describe (launch, self->tracker->engine, call, &has_size, error))
    return FALSE;

  bindings = call->kernel->variant.bindings;
  gsched_assert (bindings->len <= n_args);
  for (guint32 i = 0; i < bindings->len; i++)
    if (!add_arg (call, self->context, args[get_position (positions, i)], get_position (positions, i),
                  bindings->data[i].access, error) ||
        !gsched_binding_check_length (&bindings->data[i], call->args[i].extent.size, error))
      return FALSE;
  if (G_UNLIKELY (call->kernel->has_images) && !gsched_call_find_images (call, error))
    return FALSE;
  if (!has_size && !infer_size (call, positions, error))
    return FALSE;

  for (guint32 i = 0; i < call->n_args; i++)
    gsched_variant_warn_of_arg (&call->kernel->variant, i, call->args[i].type, call->size);

  if (count != NULL && !add_count (call, self->context, count, error))
    return gsched_fail_in (error, "The buffer that its size comes from: ");
  return TRUE;
}

/**
 * gsched_scheduler_launch:
 * @self: a scheduler
 * @launch: the kernel and its values
 * @args: (array length=n_args) (nullable): a buffer for each of the kernel's bindings, or of the launch's names
 * @n_args: their number
 * @options: (nullable): a priority, a device and tickets to wait for
 * @error: return location for an error
 *
 * Runs a kernel on the device that would finish it first, and moves its arguments there.
 *
 * An item of @args may be %NULL for a binding that the shader never uses, and for a uniform block, whose members are
 * then parameters. For an array of images it is the first element; [method@Gsched.Launch.set_arg_names] takes more.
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
  GschedWorkSettings settings;
  GschedCall call;
  guint64 ticket = 0;

  if (def == NULL || gsched_scheduler_begin (self, options, &settings, error) == NULL)
    return 0;

  /* One more is for a count. */
  gsched_call_init (&call, n_args + 1);
  if (describe_launch (self, launch, args, n_args, &call, error))
    ticket = dispatch (self, &call, &settings, error);
  gsched_call_clear (&call);
  if (ticket == 0)
    g_prefix_error (error, _ ("Launch of “%s”: "), def->name);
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
      if (!add_arg (call, self->context, buffers[i], call->n_args, access, error))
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
  GschedWorkSettings settings;
  guint64 ticket = 0;
  GschedCall call;

  g_return_val_if_fail (func != NULL, 0);

  if (gsched_scheduler_begin (self, options, &settings, error) == NULL)
    return 0;

  gsched_call_init (&call, n_reads + n_writes);
  if (add_args (self, &call, reads, n_reads, GSCHED_ACCESS_READ, types, error) &&
      add_args (self, &call, writes, n_writes, GSCHED_ACCESS_WRITE, types, error))
    {
      call.callback = gsched_callback_routine_new (callback, types, call.n_args);
      g_clear_pointer (&callback, gsched_callback_def_unref);
      ticket = dispatch (self, &call, &settings, error);
      if (ticket == 0)
        gsched_callback_routine_free (call.callback);
    }
  gsched_call_clear (&call);
  return ticket;
}
