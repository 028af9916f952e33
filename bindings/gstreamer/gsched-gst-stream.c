/* A result is the memory that the GPU has copied it to, so the host copies nothing on the way out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-stream.h"

#include "gsched-gst-allocator.h"
#include "gsched-gst-formats.h"
#include "gsched-gst-planes.h"

typedef struct
{
  GstBuffer *frame;
  guint64 download; /* a ticket, or 0 for a frame that stays as it is */
} Pending;

struct _GschedGstStream
{
  GschedContext *context;
  GschedScheduler *scheduler;
  GstVideoInfo in;
  GstVideoInfo out;
  GschedPlan *unpacking; /* NULL for RGBA, and so is the next */
  GschedPlan *packing;
  GQueue pending;
};

/* Takes over @graph, which may be NULL after an error. A conversion is pinned: the planner sees it alone, and would
 * save its transfers by leaving it to the CPU. */
static GschedPlan *
compile (GschedContext *context, GschedGraph *graph, GError **error)
{
  g_autoptr (GschedGraph) conversion = graph;
  g_autoptr (GschedDevice) gpu = gsched_gst_find_gpu (context);
  g_autoptr (GPtrArray) operations = NULL;

  if (conversion == NULL)
    return NULL;

  operations = gsched_graph_list_operations (conversion);
  for (guint i = 0; gpu != NULL && i < operations->len; i++)
    if (!gsched_operation_set_device (operations->pdata[i], gsched_device_get_id (gpu), error))
      return NULL;
  return gsched_context_compile (context, conversion, NULL, NULL, error);
}

GschedGstStream *
gsched_gst_stream_new (GschedContext *context, const GstVideoInfo *in, const GstVideoInfo *out, GError **error)
{
  GschedGstStream *self = g_new0 (GschedGstStream, 1);

  g_assert (GST_VIDEO_INFO_FORMAT (in) == GST_VIDEO_INFO_FORMAT (out));

  self->context = g_object_ref (context);
  self->scheduler = gsched_scheduler_new (context);
  self->in = *in;
  self->out = *out;
  if (GST_VIDEO_INFO_FORMAT (in) == GST_VIDEO_FORMAT_RGBA)
    return self;

  self->unpacking = compile (context, gsched_gst_make_unpacking (in, error), error);
  if (self->unpacking != NULL)
    self->packing = compile (context, gsched_gst_make_packing (out, error), error);
  if (self->packing == NULL)
    g_clear_pointer (&self, gsched_gst_stream_free);
  return self;
}

void
gsched_gst_stream_free (GschedGstStream *self)
{
  gsched_gst_stream_discard (self);
  g_clear_object (&self->packing);
  g_clear_object (&self->unpacking);
  g_object_unref (self->scheduler);
  g_object_unref (self->context);
  g_free (self);
}

gboolean
gsched_gst_stream_suits (const GschedGstStream *self, GschedFilter *filter)
{
  int width, height;

  return gsched_filter_get_output_size (filter, self->in.width, self->in.height, &width, &height, NULL) &&
         width == self->out.width && height == self->out.height;
}

/* Sending */

static GschedBuffer *
convert (GschedPlan *plan, GschedRunOptions *options, GError **error)
{
  g_autoptr (GschedRun) run = gsched_plan_submit_full (plan, options, NULL, error);
  GschedBuffer *output = run != NULL ? gsched_run_get_output (run, "output", error) : NULL;

  return output != NULL ? g_object_ref (output) : NULL;
}

static GschedBuffer *
unpack (const GschedGstStream *self, GstBuffer *frame, GError **error)
{
  g_autoptr (GschedRunOptions) options = NULL;

  if (self->unpacking == NULL)
    return gsched_gst_import_plane (self->context, frame, &self->in, 0, error);

  options = gsched_run_options_new ();
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (&self->in); plane++)
    {
      g_autoptr (GschedBuffer) pixels = gsched_gst_import_plane (self->context, frame, &self->in, plane, error);

      if (pixels == NULL || !gsched_run_options_bind (options, gsched_gst_get_plane_name (plane), pixels, error))
        return NULL;
    }
  return convert (self->unpacking, options, error);
}

static GschedBuffer *
pack (const GschedGstStream *self, GschedBuffer *picture, GError **error)
{
  g_autoptr (GschedRunOptions) options = NULL;

  if (self->packing == NULL)
    return g_object_ref (picture);

  options = gsched_run_options_new ();
  if (!gsched_run_options_bind (options, "input", picture, error))
    return NULL;
  return convert (self->packing, options, error);
}

static gboolean
has_size_of (GschedBuffer *picture, const GstVideoInfo *info)
{
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (picture, &rank);

  return shape[0] == info->height && shape[1] == info->width;
}

gboolean
gsched_gst_stream_send (GschedGstStream *self, GschedFilter *filter, GstBuffer *frame, GError **error)
{
  g_autoptr (GstBuffer) held = frame;
  g_autoptr (GschedBuffer) picture = unpack (self, held, error);
  g_autoptr (GschedBuffer) result = NULL;
  g_autoptr (GschedBuffer) bytes = NULL;
  Pending pending = { 0 };

  if (picture != NULL)
    result = gsched_filter_apply (filter, picture, NULL, error);
  if (result == NULL)
    return FALSE;
  if (!has_size_of (result, &self->out))
    return TRUE;

  bytes = pack (self, result, error);
  if (bytes != NULL)
    pending.download = gsched_scheduler_download (self->scheduler, bytes, NULL, error);
  if (pending.download == 0)
    return FALSE;

  pending.frame = g_steal_pointer (&held);
  g_queue_push_tail (&self->pending, g_memdup2 (&pending, sizeof pending));
  return TRUE;
}

gboolean
gsched_gst_stream_pass (GschedGstStream *self, GstBuffer *frame)
{
  Pending pending = { .frame = frame };

  if (self->in.width != self->out.width || self->in.height != self->out.height)
    return FALSE;
  g_queue_push_tail (&self->pending, g_memdup2 (&pending, sizeof pending));
  return TRUE;
}

/* Receiving */

/* Downstream may know nothing of the strides that upstream was allowed. */
static GstBuffer *
copy_frame (GschedGstStream *self, GstBuffer *frame, GError **error)
{
  g_autoptr (GstBuffer) result = gst_buffer_new_allocate (NULL, self->out.size, NULL);
  gboolean is_copied = FALSE;
  GstVideoFrame from, to;

  if (gst_video_frame_map (&from, &self->in, frame, GST_MAP_READ))
    {
      if (gst_video_frame_map (&to, &self->out, result, GST_MAP_WRITE))
        {
          is_copied = gst_video_frame_copy (&to, &from);
          gst_video_frame_unmap (&to);
        }
      gst_video_frame_unmap (&from);
    }
  if (is_copied)
    return g_steal_pointer (&result);

  gsched_gst_set_unreadable (error);
  return NULL;
}

guint
gsched_gst_stream_count_frames (const GschedGstStream *self)
{
  return self->pending.length;
}

GstBuffer *
gsched_gst_stream_receive (GschedGstStream *self, GstBuffer **frame, GError **error)
{
  g_autofree Pending *pending = g_queue_pop_head (&self->pending);
  g_autoptr (GBytes) bytes = NULL;

  *frame = pending->frame;
  if (pending->download == 0)
    return copy_frame (self, *frame, error);

  bytes = gsched_scheduler_take_bytes (self->scheduler, pending->download, NULL, error);
  return bytes != NULL ? gst_buffer_new_wrapped_bytes (bytes) : NULL;
}

/* It waits, since upstream may write a frame again as soon as it has that back. */
void
gsched_gst_stream_discard (GschedGstStream *self)
{
  while (self->pending.length > 0)
    {
      GstBuffer *frame;
      GstBuffer *result = gsched_gst_stream_receive (self, &frame, NULL);

      gst_clear_buffer (&result);
      gst_buffer_unref (frame);
    }
}
