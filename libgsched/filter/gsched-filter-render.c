/* A filter at full size: an export of its source, and the frames of a stream.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

/* Exports */

typedef struct
{
  GschedFilter *filter;
  GTask *task; /* so that a late report is not taken for a later export's */
  double fraction;
} Report;

static void
set_progress (GschedFilter *self, double fraction)
{
  if (self->export_progress == fraction)
    return;
  self->export_progress = fraction;
  g_object_notify (G_OBJECT (self), "export-progress");
}

static gboolean
deliver_report (gpointer data)
{
  const Report *report = data;

  if (report->task == report->filter->export)
    set_progress (report->filter, report->fraction);
  return G_SOURCE_REMOVE;
}

static void
report_free (gpointer report)
{
  g_object_unref (((Report *) report)->task);
  g_free (report);
}

static void
post_report (double fraction, gpointer filter)
{
  Report report = { .filter = filter, .task = g_object_ref (((GschedFilter *) filter)->export), .fraction = fraction };
  g_autoptr (GSource) source = g_idle_source_new ();

  g_source_set_priority (source, G_PRIORITY_DEFAULT);
  g_source_set_callback (source, deliver_report, g_memdup2 (&report, sizeof report), report_free);
  g_source_attach (source, report.filter->main_context);
}

static gpointer
export_in_thread (gpointer filter, gpointer request, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedRenderer) renderer = gsched_renderer_new ();

  return gsched_renderer_run (renderer, request, error);
}

static const GschedAsyncClass exporting = {
  .work = export_in_thread,
  .free_data = (GDestroyNotify) gsched_render_request_free,
  .free_result = g_object_unref,
};

static void
finish_export (GObject *filter, GAsyncResult *rendering, gpointer data)
{
  GschedFilter *self = GSCHED_FILTER (filter);
  g_autoptr (GTask) task = g_steal_pointer (&self->export);
  GError *error = NULL;
  GschedBuffer *result = g_task_propagate_pointer (G_TASK (rendering), &error);

  if (result == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  set_progress (self, 1);
  g_task_return_pointer (task, result, g_object_unref);
}

static gboolean
check_can_export (GschedFilter *self, GError **error)
{
  if (self->preview.source == NULL)
    return gsched_fail (error, INVALID, "The filter has no source to export");
  if (self->export != NULL)
    return gsched_fail (error, INVALID, "The filter is still exporting");
  return TRUE;
}

/**
 * gsched_filter_export_async:
 * @self: a filter with a source
 * @cancellable: (nullable): stops it at its next tile
 * @callback: (scope async): called when the picture is there
 * @user_data: data for @callback
 *
 * Renders the source at its full size, with the parameters as they are now. Previews go on meanwhile, and overtake it.
 *
 * It runs in tiles if the [property@Gsched.Filter:tile-overlap] is known, and [property@Gsched.Filter:export-progress]
 * follows it. A filter does one export at a time.
 *
 * Since: 0.2
 */
void
gsched_filter_export_async (GschedFilter *self,
                            GCancellable *cancellable,
                            GAsyncReadyCallback callback,
                            gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GschedRenderRequest *request;
  GError *error = NULL;

  g_return_if_fail (GSCHED_IS_FILTER (self));

  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_filter_export_async);
  if (!check_can_export (self, &error))
    {
      g_task_return_error (task, error);
      return;
    }

  self->export = g_steal_pointer (&task);
  request = gsched_filter_make_request (self, GSCHED_RENDER_EXPORT);
  request->picture = g_object_ref (self->preview.source);
  g_set_object (&request->cancellable, cancellable);
  request->report = post_report;
  request->report_data = self;
  gsched_filter_run_in_thread (self, &exporting, request, NULL, finish_export);
  set_progress (self, 0);
}

/**
 * gsched_filter_export_finish:
 * @self: a filter
 * @result: what the callback got
 * @error: return location for an error
 *
 * Ends [method@Gsched.Filter.export_async].
 *
 * Returns: (transfer full): the picture
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_filter_export_finish (GschedFilter *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * gsched_filter_get_export_progress:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:export-progress].
 *
 * Returns: the share that is done
 *
 * Since: 0.2
 */
double
gsched_filter_get_export_progress (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), 0);

  return self->export_progress;
}

/* Streams */

/**
 * gsched_filter_apply:
 * @self: a filter
 * @picture: a picture in the filter's context
 * @target: (nullable): a `u8` buffer in the shape of the result, or `NULL` for a new one
 * @error: return location for an error
 *
 * Submits one frame of a stream, with the parameters as they are now. It needs no main loop, and leaves the preview
 * alone.
 *
 * It blocks only to compile, for the first picture of a size. Reading the result waits for it, and gives any error of
 * the device.
 *
 * Returns: (transfer full): the buffer that gets the result
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_filter_apply (GschedFilter *self, GschedBuffer *picture, GschedBuffer *target, GError **error)
{
  g_autoptr (GschedRenderRequest) request = NULL;
  GschedBuffer *result;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && GSCHED_IS_BUFFER (picture), NULL);
  g_return_val_if_fail (target == NULL || GSCHED_IS_BUFFER (target), NULL);

  request = gsched_filter_make_request (self, GSCHED_RENDER_STREAM);
  request->picture = g_object_ref (picture);
  g_set_object (&request->target, target);

  gsched_lock (&self->stream_lock);
  result = gsched_renderer_run (self->stream, request, error);
  gsched_unlock (&self->stream_lock);
  return result;
}

/**
 * gsched_filter_get_output_size:
 * @self: a filter
 * @width: of a picture
 * @height: of that picture
 * @output_width: (out): the width of its result
 * @output_height: (out): the height of its result
 * @error: return location for an error
 *
 * Tells the size of a result, with the parameters as they are now. It compiles nothing, and any thread may ask.
 *
 * Returns: whether that size has a result
 *
 * Since: 0.2
 */
gboolean
gsched_filter_get_output_size (
    GschedFilter *self, int width, int height, int *output_width, int *output_height, GError **error)
{
  gint64 sides[] = { [GSCHED_DOWN] = height, [GSCHED_ACROSS] = width };
  g_autoptr (GschedRenderRequest) request = NULL;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && output_width != NULL && output_height != NULL, FALSE);

  if (width < 1 || height < 1)
    return gsched_fail (error, INVALID, "A picture cannot be %d × %d", width, height);
  request = gsched_filter_make_request (self, GSCHED_RENDER_STREAM);
  if (!gsched_render_request_find_size (request, sides, error))
    return FALSE;
  if (MIN (sides[GSCHED_DOWN], sides[GSCHED_ACROSS]) < 1 || MAX (sides[GSCHED_DOWN], sides[GSCHED_ACROSS]) > G_MAXINT)
    return gsched_fail (error, INVALID, "A picture of %d × %d would give one of %" PRId64 " × %" PRId64, width, height,
                        sides[GSCHED_ACROSS], sides[GSCHED_DOWN]);

  *output_width = (int) sides[GSCHED_ACROSS];
  *output_height = (int) sides[GSCHED_DOWN];
  return TRUE;
}
