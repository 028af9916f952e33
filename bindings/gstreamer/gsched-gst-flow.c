/* Frames, events and changes of state on their way through the element. gsched-gst-stream.c moves the pixels.
 *
 * It holds frames back, so that their transfers overlap. Whatever must stay in order with them first pushes them out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter-private.h"

/* Frames */

guint
gsched_gst_filter_count_held_frames (GschedGstFilter *self, GstClockTime *latency)
{
  guint count = 0;

  GST_OBJECT_LOCK (self);
  if (GST_CLOCK_TIME_IS_VALID (self->frame_duration))
    count = self->frames_in_flight - 1;
  if (latency != NULL)
    *latency = count * self->frame_duration;
  GST_OBJECT_UNLOCK (self);
  return count;
}

static GstFlowReturn
receive (GschedGstFilter *self, GstBuffer **result)
{
  g_autoptr (GstBuffer) frame = NULL;
  g_autoptr (GError) error = NULL;

  *result = gsched_gst_stream_receive (self->stream, &frame, &error);
  if (*result == NULL)
    return gsched_gst_filter_post_error (self, error);
  PARENT_CLASS->copy_metadata (GST_BASE_TRANSFORM (self), frame, *result);
  self->has_given_frame = TRUE;
  return GST_FLOW_OK;
}

void
gsched_gst_filter_drain (GschedGstFilter *self)
{
  GstFlowReturn flow = GST_FLOW_OK;

  if (self->stream == NULL)
    return;
  while (flow == GST_FLOW_OK && gsched_gst_stream_count_frames (self->stream) > 0)
    {
      GstBuffer *result;

      flow = receive (self, &result);
      if (flow == GST_FLOW_OK)
        flow = gst_pad_push (GST_BASE_TRANSFORM_SRC_PAD (self), result);
    }
  gsched_gst_stream_discard (self->stream);
}

static gboolean
has_location (GschedGstFilter *self)
{
  gboolean is_set;

  GST_OBJECT_LOCK (self);
  is_set = self->location != NULL;
  GST_OBJECT_UNLOCK (self);
  return is_set;
}

static GstFlowReturn
submit_input_buffer (GstBaseTransform *transform, gboolean is_discont, GstBuffer *frame)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  g_autoptr (GError) error = NULL;
  g_autoptr (GschedFilter) filter = gsched_gst_filter_dup_filter (self, &error);
  GstFlowReturn flow;

  if (error != NULL)
    {
      gst_buffer_unref (frame);
      return gsched_gst_filter_post_error (self, error);
    }

  /* A parameter or another location may have changed the size of the result. */
  if (transform->segment.format == GST_FORMAT_TIME)
    gsched_gst_filter_follow_controllers (self, frame);
  if (self->stream != NULL && !gsched_gst_stream_suits (self->stream, filter))
    gst_base_transform_reconfigure_src (transform);

  /* This negotiates, and drops a frame that would be late. */
  flow = PARENT_CLASS->submit_input_buffer (transform, is_discont, frame);
  if (flow != GST_FLOW_OK)
    return flow;
  frame = g_steal_pointer (&transform->queued_buf);

  /* YUV has colours that would not survive the way through RGBA. */
  if (!has_location (self) && gsched_gst_stream_pass (self->stream, frame))
    return GST_FLOW_OK;
  if (!gsched_gst_stream_send (self->stream, filter, frame, &error))
    return gsched_gst_filter_post_error (self, error);
  return GST_FLOW_OK;
}

static GstFlowReturn
generate_output (GstBaseTransform *transform, GstBuffer **result)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  guint n_held = 0;

  /* The sink prerolls on the first frame, and until then another branch of a tee may block those that follow. */
  if (self->has_given_frame)
    n_held = gsched_gst_filter_count_held_frames (self, NULL);

  *result = NULL;
  if (gsched_gst_stream_count_frames (self->stream) <= n_held)
    return GST_FLOW_OK;
  return receive (self, result);
}

/* The base class takes an element without this for one that changes nothing. */
static GstFlowReturn
transform_never (GstBaseTransform *transform, GstBuffer *frame, GstBuffer *result)
{
  g_return_val_if_reached (GST_FLOW_ERROR);
}

/* Events and queries */

static gboolean
handle_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP && self->stream != NULL)
    {
      gsched_gst_stream_discard (self->stream);
      self->has_given_frame = FALSE;
    }
  else if (GST_EVENT_IS_SERIALIZED (event))
    {
      gsched_gst_filter_drain (self);
    }
  return PARENT_CLASS->sink_event (transform, event);
}

static void
add_latency (GschedGstFilter *self, GstQuery *query)
{
  GstClockTime own, least, most;
  gboolean is_live;

  gsched_gst_filter_count_held_frames (self, &own);
  gst_query_parse_latency (query, &is_live, &least, &most);
  gst_query_set_latency (query, is_live, least + own, GST_CLOCK_TIME_IS_VALID (most) ? most + own : most);
}

static gboolean
handle_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query))
    gsched_gst_filter_drain (GSCHED_GST_FILTER (transform));
  if (!PARENT_CLASS->query (transform, direction, query))
    return FALSE;
  if (direction == GST_PAD_SRC && GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    add_latency (GSCHED_GST_FILTER (transform), query);
  return TRUE;
}

/* States */

/* A paused sink needs a frame to preroll on, and upstream may be blocked by another sink that has one. */
static void
drain_for_pause (gpointer element, gpointer unused)
{
  GschedGstFilter *self = element;
  GstPad *pad = GST_BASE_TRANSFORM_SINK_PAD (self);
  gboolean is_flushing;

  GST_PAD_STREAM_LOCK (pad);
  GST_OBJECT_LOCK (pad);
  is_flushing = GST_PAD_IS_FLUSHING (pad);
  GST_OBJECT_UNLOCK (pad);
  if (!is_flushing)
    {
      gsched_gst_filter_drain (self);
      self->has_given_frame = FALSE;
    }
  GST_PAD_STREAM_UNLOCK (pad);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange change)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (element);

  /* Pushing blocks until the pipeline plays again, so it needs a thread. */
  if (change == GST_STATE_CHANGE_PLAYING_TO_PAUSED && self->drainer != NULL)
    g_thread_pool_push (self->drainer, self, NULL);
  return GST_ELEMENT_CLASS (PARENT_CLASS)->change_state (element, change);
}

static gboolean
start (GstBaseTransform *transform)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  g_autoptr (GError) error = NULL;
  GschedFilter *filter = gsched_gst_filter_dup_filter (self, &error);

  g_clear_object (&filter);
  if (error != NULL)
    {
      gsched_gst_filter_post_error (self, error);
      return FALSE;
    }
  gsched_gst_filter_warn_of_missed_names (self);
  self->drainer = g_thread_pool_new (drain_for_pause, NULL, 1, FALSE, NULL);
  return TRUE;
}

static gboolean
stop (GstBaseTransform *transform)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);

  if (self->drainer != NULL)
    g_thread_pool_free (g_steal_pointer (&self->drainer), TRUE, TRUE);
  g_clear_pointer (&self->stream, gsched_gst_stream_free);
  self->has_given_frame = FALSE;
  return TRUE;
}

void
gsched_gst_filter_init_flow (GstBaseTransformClass *klass)
{
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  klass->start = start;
  klass->stop = stop;
  klass->query = handle_query;
  klass->sink_event = handle_sink_event;
  klass->submit_input_buffer = submit_input_buffer;
  klass->generate_output = generate_output;
  klass->transform = transform_never;
}
