/* Agrees on caps and on memory with the element's neighbours.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter-private.h"

#include "gsched-gst-allocator.h"
#include "gsched-gst-sizes.h"

/* Caps */

static GstCaps *
transform_caps (GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *allowed)
{
  g_autoptr (GschedFilter) filter = gsched_gst_filter_dup_filter (GSCHED_GST_FILTER (transform), NULL);
  g_autoptr (GstCaps) result = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (result); i++)
    gsched_gst_transform_size (filter, direction, gst_caps_get_structure (result, i));
  if (allowed != NULL)
    return gst_caps_intersect_full (allowed, result, GST_CAPS_INTERSECT_FIRST);
  return g_steal_pointer (&result);
}

static void
set_frame_rate (GschedGstFilter *self, int numerator, int denominator)
{
  GstClockTime before, after;

  gsched_gst_filter_count_held_frames (self, &before);
  GST_OBJECT_LOCK (self);
  self->frame_duration =
      numerator > 0 ? gst_util_uint64_scale_int_ceil (GST_SECOND, denominator, numerator) : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK (self);

  gsched_gst_filter_count_held_frames (self, &after);
  if (after != before)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

static gboolean
set_caps (GstBaseTransform *transform, GstCaps *in_caps, GstCaps *out_caps)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  g_autoptr (GError) error = NULL;
  GschedGstStream *stream;
  GstVideoInfo in, out;

  if (!gst_video_info_from_caps (&in, in_caps) || !gst_video_info_from_caps (&out, out_caps))
    return FALSE;

  gsched_gst_filter_drain (self);
  stream = gsched_gst_stream_new (self->context, &in, &out, &error);
  if (stream == NULL)
    {
      gsched_gst_filter_post_error (self, error);
      return FALSE;
    }
  g_clear_pointer (&self->stream, gsched_gst_stream_free);
  self->stream = stream;
  set_frame_rate (self, in.fps_n, in.fps_d);
  return TRUE;
}

/* Allocation */

static gboolean
propose_allocation (GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  g_autoptr (GstAllocator) allocator = gsched_gst_allocator_new (self->context);
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  guint n_frames = gsched_gst_filter_count_held_frames (self, NULL) + 1;
  GstStructure *config;
  GstVideoInfo info;
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  if (caps == NULL || !gst_video_info_from_caps (&info, caps) ||
      !PARENT_CLASS->propose_allocation (transform, decided, query))
    return FALSE;

  config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, info.size, n_frames, 0);
  gst_buffer_pool_config_set_allocator (config, allocator, NULL);
  if (!gst_buffer_pool_set_config (pool, config))
    return FALSE;

  gst_query_add_allocation_pool (query, pool, info.size, n_frames, 0);
  gst_query_add_allocation_param (query, allocator, NULL);
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* A result lies where the GPU has put it, so it needs no pool. */
static gboolean
decide_allocation (GstBaseTransform *transform, GstQuery *query)
{
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  return PARENT_CLASS->decide_allocation (transform, query);
}

void
gsched_gst_filter_init_negotiation (GstBaseTransformClass *klass)
{
  klass->transform_caps = transform_caps;
  klass->set_caps = set_caps;
  klass->propose_allocation = propose_allocation;
  klass->decide_allocation = decide_allocation;
}
