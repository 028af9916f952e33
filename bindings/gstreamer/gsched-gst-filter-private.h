/* What the files of the element share: gsched-gst-filter.c has the object, and the others each one of its jobs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-gst-filter.h"
#include "gsched-gst-stream.h"

#define PARENT_CLASS ((GstBaseTransformClass *) g_type_class_peek_static (GST_TYPE_BASE_TRANSFORM))

struct _GschedGstFilter
{
  GstBaseTransform parent_instance;
  GschedContext *context;

  /* The object's lock guards these. */
  char *location;
  GschedFilter *filter; /* one that changes nothing, if there is no location or it could not be loaded */
  GError *load_error;
  GPtrArray *children;      /* it is replaced, and never changed */
  GHashTable *missed_names; /* of the children that were asked for in vain */
  guint frames_in_flight;
  GstClockTime frame_duration; /* GST_CLOCK_TIME_NONE without a rate */

  GThreadPool *drainer; /* between start and stop */

  /* The sink pad's stream lock guards these. */
  GschedGstStream *stream;  /* NULL before the caps */
  gboolean has_given_frame; /* since the start, the last flush or the last pause */
};

/* gsched-gst-filter.c */

/* Gives NULL only if loading has failed, and there is an @error to set. */
GschedFilter *gsched_gst_filter_dup_filter (GschedGstFilter *self, GError **error);
/* Returns GST_FLOW_ERROR. */
GstFlowReturn gsched_gst_filter_post_error (GschedGstFilter *self, const GError *error);

/* gsched-gst-children.c */

void gsched_gst_filter_init_child_proxy (GstChildProxyInterface *interface);
GPtrArray *gsched_gst_make_children (GschedFilter *filter);
void gsched_gst_filter_announce_children (GschedGstFilter *self, GPtrArray *old_children, GPtrArray *children);
void gsched_gst_filter_warn_of_missed_names (GschedGstFilter *self);
/* Sets the parameters to their values at the time of @frame. */
void gsched_gst_filter_follow_controllers (GschedGstFilter *self, GstBuffer *frame);

/* gsched-gst-flow.c */

void gsched_gst_filter_init_flow (GstBaseTransformClass *klass);
/* How many frames stay when one has been sent. Without a rate the next may never come, so none does. @latency may be
 * NULL. */
guint gsched_gst_filter_count_held_frames (GschedGstFilter *self, GstClockTime *latency);
/* Pushes out the frames in flight. If downstream takes no more, upstream learns that with its next frame. */
void gsched_gst_filter_drain (GschedGstFilter *self);

/* gsched-gst-negotiation.c */

void gsched_gst_filter_init_negotiation (GstBaseTransformClass *klass);
