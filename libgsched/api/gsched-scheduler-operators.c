/* A scheduler's standard operators: turns buffers into extents for eager/gsched-operator-call.h, and back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-scheduler-private.h"

typedef struct
{
  GschedScheduler *scheduler;
  GschedWorkOptions *options;
  GschedWorkSettings settings; /* as they were when the call began */
  gboolean blocks;             /* the same */
  GPtrArray *results;
} Request;

/* Each holds its storage. */
typedef GSCHED_VECTOR (GschedTypedExtent) Arguments;

static void
arguments_clear (Arguments *args)
{
  GSCHED_EACH (arg, args)
    gsched_extent_clear (&arg->extent);
  gsched_vector_clear (args);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Arguments, arguments_clear)

static gboolean
add_argument (GschedScheduler *self, Arguments *args, GschedBuffer *buffer, GError **error)
{
  GschedTypedExtent array = { 0 };

  if (buffer != NULL)
    {
      if (!gsched_buffer_get_extent (buffer, self->context, &array.extent, error))
        return FALSE;
      array.type = &buffer->type;
    }
  gsched_vector_push (args, array);
  return TRUE;
}

/* An operator may take views of its arguments, which know no strides, so it gets packed copies. They wait for @gate,
 * which is made for the first. */
static gboolean
pack_arguments (
    GschedScheduler *self, Arguments *args, const GschedWorkSettings *settings, GschedJob **gate, GError **error)
{
  GSCHED_EACH (arg, args)
    {
      g_auto (GschedExtent) rows = { 0 };
      g_autoptr (GschedJob) copy = NULL;

      if (!gsched_extent_is_strided (arg->extent))
        continue;
      if (*gate == NULL)
        *gate = gsched_tracker_new_gate (self->tracker, settings, error);
      if (*gate == NULL)
        return FALSE;

      rows = arg->extent;
      arg->extent =
          gsched_storage_get_extent (gsched_storage_new (rows.storage->memory, rows.size, GSCHED_CONTENTS_UNSPECIFIED));
      copy = gsched_extent_copy (rows, arg->extent, *gate, settings->priority, error);
      if (copy == NULL)
        return FALSE;
    }
  return TRUE;
}

static void
add_result (gpointer data, const GschedTypedExtent *result)
{
  const Request *request = data;
  GschedStorage *storage = gsched_storage_ref (result->extent.storage);

  g_ptr_array_add (request->results,
                   gsched_buffer_new_take (request->scheduler->context, result->type, storage, result->extent.offset));
}

static gboolean
begin_node (gpointer data, GschedWorkSettings *settings, GError **error)
{
  const Request *request = data;

  if (request->blocks)
    return gsched_scheduler_begin (request->scheduler, request->options, settings, error) != NULL;

  /* The call has found room, and may go over the limit. If it were refused halfway, its first nodes would stay queued,
   * and one with more nodes than the limit could be refused each time. */
  *settings = request->settings;
  settings->start_us = gsched_now_us ();
  return TRUE;
}

/**
 * gsched_scheduler_apply:
 * @self: a scheduler
 * @op: a standard operator, by its ONNX name
 * @args: (array length=n_args) (nullable): its arguments; an optional one may be %NULL
 * @n_args: their number
 * @attributes: (array zero-terminated=1) (nullable): texts such as `strides=2,2`
 * @options: (nullable): a priority, a device, or tickets to wait for
 * @ticket: (out) (optional): a ticket that stands for all its work
 * @error: return location for an error
 *
 * Queues a standard operator. What decides a shape, such as Reshape's `shape`, is given as an attribute.
 *
 * The first call with given shapes and attributes generates the kernels, on the caller's thread.
 *
 * Returns: (transfer container) (element-type GschedBuffer): a new buffer for each result, which later work may use at
 * once
 */
GPtrArray *
gsched_scheduler_apply (GschedScheduler *self,
                        const char *op,
                        GschedBuffer **args,
                        gsize n_args,
                        const char *const *attributes,
                        GschedWorkOptions *options,
                        guint64 *ticket,
                        GError **error)
{
  static const GschedOperatorCaller caller = {
    .add_result = add_result,
    .begin_node = begin_node,
  };
  g_autoptr (GschedScheduler) held = NULL;
  g_autoptr (GPtrArray) results = g_ptr_array_new_with_free_func (g_object_unref);
  g_auto (Arguments) arrays = { 0 };
  g_autoptr (GschedJob) packing_gate = NULL;
  Request request = { .scheduler = self, .options = options, .results = results };
  GschedWorkSettings settings;
  GschedOperatorCall call;
  guint64 last = 0;

  if (gsched_scheduler_get_tracker (self, error) == NULL)
    return NULL;

  /* Waiting for room runs callbacks, which may drop the caller's reference. */
  held = g_object_ref (self);
  if (!gsched_check_name (op, "operator", error) || gsched_scheduler_begin (held, options, &settings, error) == NULL)
    return NULL;
  request.settings = settings;
  request.blocks = self->blocks;

  for (gsize i = 0; i < n_args; i++)
    if (!add_argument (self, &arrays, args[i], error))
      {
        g_prefix_error (error, _ ("%s: Argument %zu: "), op, i + 1);
        return NULL;
      }

  call = (GschedOperatorCall){
    .request = { .op = op, .args = arrays.data, .n_args = n_args, .attributes = attributes, .device = settings.device },
    .priority = settings.priority,
    .caller = &caller,
    .data = &request,
  };
  if (pack_arguments (self, &arrays, &settings, &packing_gate, error))
    last = gsched_operator_call_queue (&call, self->tracker, &self->operators, error);
  if (last == 0 && packing_gate != NULL)
    gsched_job_abandon (packing_gate, NULL);

  if (ticket != NULL)
    *ticket = last;
  return last != 0 ? g_steal_pointer (&results) : NULL;
}
