/* The element's part in GStreamer's protocols: caps, allocation, latency and events. gsched-gst-stream.c moves the
 * frames.
 *
 * It holds frames back, so that their transfers overlap. Whatever must stay in order with them first pushes them out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter.h"

#include "gsched-gst-allocator.h"
#include "gsched-gst-formats.h"
#include "gsched-gst-parameter.h"
#include "gsched-gst-sizes.h"
#include "gsched-gst-stream.h"

/* One is uploaded while one is filtered and one is downloaded. */
#define DEFAULT_FRAMES_IN_FLIGHT 3
#define MAX_FRAMES_IN_FLIGHT 16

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

/* Those from PROP_PRECISION on are the filter's, under the same names. */
enum
{
  PROP_LOCATION = 1,
  PROP_FRAMES_IN_FLIGHT,
  PROP_CONTEXT,
  PROP_PRECISION,
  PROP_TILE_OVERLAP,
  PROP_MODEL_LAYOUT,
  PROP_MODEL_BGR,
  PROP_MODEL_MINIMUM,
  PROP_MODEL_MAXIMUM,
  N_PROPERTIES
};

static GParamSpec *properties[N_PROPERTIES];

static void init_child_proxy (GstChildProxyInterface *interface);

G_DEFINE_FINAL_TYPE_WITH_CODE (GschedGstFilter,
                               gsched_gst_filter,
                               GST_TYPE_BASE_TRANSFORM,
                               G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, init_child_proxy))

#define PARENT_CLASS (GST_BASE_TRANSFORM_CLASS (gsched_gst_filter_parent_class))

/* Gives NULL only if there is an @error to set. */
static GschedFilter *
dup_filter (GschedGstFilter *self, GError **error)
{
  GschedFilter *filter = NULL;

  GST_OBJECT_LOCK (self);
  if (self->load_error != NULL && error != NULL)
    g_propagate_error (error, g_error_copy (self->load_error));
  else
    filter = g_object_ref (self->filter);
  GST_OBJECT_UNLOCK (self);
  return filter;
}

static GstFlowReturn
post_error (GschedGstFilter *self, const GError *error)
{
  GST_ELEMENT_ERROR (self, LIBRARY, FAILED, ("%s", error->message), (NULL));
  return GST_FLOW_ERROR;
}

/* Children */

static GPtrArray *
dup_children (GschedGstFilter *self)
{
  GPtrArray *children;

  GST_OBJECT_LOCK (self);
  children = g_ptr_array_ref (self->children);
  GST_OBJECT_UNLOCK (self);
  return children;
}

static GObject *
get_child_by_index (GstChildProxy *proxy, guint index)
{
  g_autoptr (GPtrArray) children = dup_children (GSCHED_GST_FILTER (proxy));

  return index < children->len ? g_object_ref (children->pdata[index]) : NULL;
}

static guint
count_children (GstChildProxy *proxy)
{
  g_autoptr (GPtrArray) children = dup_children (GSCHED_GST_FILTER (proxy));

  return children->len;
}

static GObject *
find_child (GPtrArray *children, const char *name)
{
  for (guint i = 0; i < children->len; i++)
    if (g_str_equal (GST_OBJECT_NAME (children->pdata[i]), name))
      return children->pdata[i];
  return NULL;
}

static GObject *
get_child_by_name (GstChildProxy *proxy, const char *name)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (proxy);
  GObject *child = NULL;

  GST_OBJECT_LOCK (self);
  g_set_object (&child, find_child (self->children, name));
  if (child == NULL)
    g_hash_table_add (self->missed_names, g_strdup (name));
  GST_OBJECT_UNLOCK (self);
  return child;
}

/* A launch line keeps a value for a child that may come later, and says nothing if that never does. */
static void
warn_of_missed_names (GschedGstFilter *self)
{
  g_autoptr (GPtrArray) children = dup_children (self);
  g_autoptr (GString) known = g_string_new (NULL);
  g_autofree gpointer *names = NULL;

  GST_OBJECT_LOCK (self);
  names = g_hash_table_get_keys_as_array (self->missed_names, NULL);
  g_hash_table_steal_all (self->missed_names);
  GST_OBJECT_UNLOCK (self);

  for (guint i = 0; i < children->len; i++)
    g_string_append_printf (known, "%s%s", i > 0 ? ", " : "", GST_OBJECT_NAME (children->pdata[i]));
  if (children->len == 0)
    g_string_append (known, "none");

  for (guint i = 0; names[i] != NULL; i++)
    {
      g_autofree char *name = names[i];

      if (find_child (children, name) == NULL)
        GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("The filter has no parameter “%s”. It has %s", name, known->str),
                             (NULL));
    }
}

static void
init_child_proxy (GstChildProxyInterface *interface)
{
  interface->get_child_by_name = get_child_by_name;
  interface->get_child_by_index = get_child_by_index;
  interface->get_children_count = count_children;
}

static GPtrArray *
make_children (GschedFilter *filter)
{
  GListModel *parameters = gsched_filter_get_parameters (filter);
  GPtrArray *children = g_ptr_array_new_with_free_func (gst_object_unref);

  for (guint i = 0; i < g_list_model_get_n_items (parameters); i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (parameters, i);

      g_ptr_array_add (children, gsched_gst_parameter_new (parameter));
    }
  return children;
}

/* Loading */

static GschedFilter *
load (GschedGstFilter *self, const char *location, GError **error)
{
  g_autoptr (GschedFilter) old = dup_filter (self, NULL);
  g_autoptr (GFile) file = location != NULL ? g_file_new_for_commandline_arg (location) : NULL;
  GschedFilter *filter = NULL;

  if (file != NULL)
    filter = gsched_filter_new_from_file (self->context, file, NULL, error);
  if (filter == NULL)
    filter = gsched_filter_new (self->context);

  for (guint id = PROP_PRECISION; id < N_PROPERTIES; id++)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      g_object_get_property (G_OBJECT (old), properties[id]->name, &value);
      g_object_set_property (G_OBJECT (filter), properties[id]->name, &value);
    }
  return filter;
}

/* It loads at once, so that the parameters can be set. An error waits for a bus to be posted on. */
static void
set_location (GschedGstFilter *self, const char *location)
{
  GError *error = NULL;
  g_autoptr (GschedFilter) filter = load (self, location, &error);
  g_autoptr (GPtrArray) children = make_children (filter);
  g_autoptr (GPtrArray) old_children = NULL;

  GST_OBJECT_LOCK (self);
  g_free (self->location);
  self->location = g_strdup (location);
  g_clear_error (&self->load_error);
  self->load_error = error;
  g_set_object (&self->filter, filter);
  old_children = self->children;
  self->children = g_ptr_array_ref (children);
  GST_OBJECT_UNLOCK (self);

  for (guint i = 0; i < old_children->len; i++)
    gst_child_proxy_child_removed (GST_CHILD_PROXY (self), old_children->pdata[i],
                                   GST_OBJECT_NAME (old_children->pdata[i]));
  for (guint i = 0; i < children->len; i++)
    gst_child_proxy_child_added (GST_CHILD_PROXY (self), children->pdata[i], GST_OBJECT_NAME (children->pdata[i]));
}

/* Frames */

/* How many frames stay when one has been sent. Without a rate the next may never come, so none does. */
static guint
count_held_frames (GschedGstFilter *self, GstClockTime *latency)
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
    return post_error (self, error);
  PARENT_CLASS->copy_metadata (GST_BASE_TRANSFORM (self), frame, *result);
  self->has_given_frame = TRUE;
  return GST_FLOW_OK;
}

/* If downstream takes no more, upstream learns that with its next frame. */
static void
drain (GschedGstFilter *self)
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

static void
follow_controllers (GschedGstFilter *self, GstBuffer *frame)
{
  GstClockTime time =
      gst_segment_to_stream_time (&GST_BASE_TRANSFORM (self)->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (frame));
  g_autoptr (GPtrArray) children = dup_children (self);

  for (guint i = 0; GST_CLOCK_TIME_IS_VALID (time) && i < children->len; i++)
    gst_object_sync_values (children->pdata[i], time);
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
  g_autoptr (GschedFilter) filter = dup_filter (self, &error);
  GstFlowReturn flow;

  if (error != NULL)
    {
      gst_buffer_unref (frame);
      return post_error (self, error);
    }

  /* A parameter or another location may have changed the size of the result. */
  if (transform->segment.format == GST_FORMAT_TIME)
    follow_controllers (self, frame);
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
    return post_error (self, error);
  return GST_FLOW_OK;
}

static GstFlowReturn
generate_output (GstBaseTransform *transform, GstBuffer **result)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (transform);
  guint n_held = 0;

  /* The sink prerolls on the first frame, and until then another branch of a tee may block those that follow. */
  if (self->has_given_frame)
    n_held = count_held_frames (self, NULL);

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
      drain (self);
    }
  return PARENT_CLASS->sink_event (transform, event);
}

static void
add_latency (GschedGstFilter *self, GstQuery *query)
{
  GstClockTime own, least, most;
  gboolean is_live;

  count_held_frames (self, &own);
  gst_query_parse_latency (query, &is_live, &least, &most);
  gst_query_set_latency (query, is_live, least + own, GST_CLOCK_TIME_IS_VALID (most) ? most + own : most);
}

static gboolean
handle_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query))
    drain (GSCHED_GST_FILTER (transform));
  if (!PARENT_CLASS->query (transform, direction, query))
    return FALSE;
  if (direction == GST_PAD_SRC && GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    add_latency (GSCHED_GST_FILTER (transform), query);
  return TRUE;
}

/* Caps */

static GstCaps *
transform_caps (GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *allowed)
{
  g_autoptr (GschedFilter) filter = dup_filter (GSCHED_GST_FILTER (transform), NULL);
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

  count_held_frames (self, &before);
  GST_OBJECT_LOCK (self);
  self->frame_duration =
      numerator > 0 ? gst_util_uint64_scale_int_ceil (GST_SECOND, denominator, numerator) : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK (self);

  count_held_frames (self, &after);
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

  drain (self);
  stream = gsched_gst_stream_new (self->context, &in, &out, &error);
  if (stream == NULL)
    {
      post_error (self, error);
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
  guint n_frames = count_held_frames (self, NULL) + 1;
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

/* The object */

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
      drain (self);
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
  GschedFilter *filter = dup_filter (self, &error);

  g_clear_object (&filter);
  if (error != NULL)
    {
      post_error (self, error);
      return FALSE;
    }
  warn_of_missed_names (self);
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

static void
gsched_gst_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION)
    g_value_set_string (value, self->location);
  else if (id == PROP_FRAMES_IN_FLIGHT)
    g_value_set_uint (value, self->frames_in_flight);
  else if (id == PROP_CONTEXT)
    g_value_set_object (value, self->context);
  else
    g_object_get_property (G_OBJECT (self->filter), pspec->name, value);
  GST_OBJECT_UNLOCK (self);
}

static void
gsched_gst_filter_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (object);

  if (id == PROP_LOCATION)
    {
      set_location (self, g_value_get_string (value));
      return;
    }
  if (id == PROP_CONTEXT)
    {
      self->context = g_value_dup_object (value);
      if (self->context == NULL)
        self->context = gsched_context_new (NULL);
      self->filter = gsched_filter_new (self->context);
      return;
    }

  GST_OBJECT_LOCK (self);
  if (id == PROP_FRAMES_IN_FLIGHT)
    self->frames_in_flight = g_value_get_uint (value);
  else
    g_object_set_property (G_OBJECT (self->filter), pspec->name, value);
  GST_OBJECT_UNLOCK (self);
}

static void
gsched_gst_filter_finalize (GObject *object)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (object);

  g_hash_table_unref (self->missed_names);
  g_ptr_array_unref (self->children);
  g_clear_error (&self->load_error);
  g_clear_object (&self->filter);
  g_free (self->location);
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_gst_filter_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *object_class)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
  const GParamFlags live = flags | GST_PARAM_MUTABLE_PLAYING;

  properties[PROP_LOCATION] = g_param_spec_string (
      "location", "Location", "The path or the URI of a shader, a graph file or an ONNX model", NULL, live);
  properties[PROP_FRAMES_IN_FLIGHT] =
      g_param_spec_uint ("frames-in-flight", "Frames in flight", "Each but the first adds a frame of latency", 1,
                         MAX_FRAMES_IN_FLIGHT, DEFAULT_FRAMES_IN_FLIGHT, flags | GST_PARAM_MUTABLE_READY);
  properties[PROP_CONTEXT] = g_param_spec_object ("context", "Context", "Where it runs; without one it makes its own",
                                                  GSCHED_TYPE_CONTEXT, flags | G_PARAM_CONSTRUCT_ONLY);
  properties[PROP_PRECISION] = g_param_spec_enum ("precision", "Precision", "Whether a model may compute in f16",
                                                  GSCHED_TYPE_PRECISION, GSCHED_PRECISION_EXACT, live);
  properties[PROP_TILE_OVERLAP] =
      g_param_spec_int ("tile-overlap", "Tile overlap", "The pixels that tiles share, or -1 for the filter's own", -1,
                        G_MAXINT, -1, live);
  properties[PROP_MODEL_LAYOUT] = g_param_spec_enum ("model-layout", "Model layout", "Where a model has its channels",
                                                     GSCHED_TYPE_MODEL_LAYOUT, GSCHED_MODEL_LAYOUT_AUTO, live);
  properties[PROP_MODEL_BGR] =
      g_param_spec_boolean ("model-bgr", "Model BGR", "Whether a model has blue first", FALSE, live);
  properties[PROP_MODEL_MINIMUM] = g_param_spec_double (
      "model-minimum", "Model minimum", "The value of black in a model", -G_MAXFLOAT, G_MAXFLOAT, 0, live);
  properties[PROP_MODEL_MAXIMUM] = g_param_spec_double (
      "model-maximum", "Model maximum", "The value of white in a model", -G_MAXFLOAT, G_MAXFLOAT, 1, live);
  g_object_class_install_properties (object_class, N_PROPERTIES, properties);
}

static void
gsched_gst_filter_class_init (GschedGstFilterClass *klass)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (GST_VIDEO_CAPS_MAKE (GSCHED_GST_FORMATS));
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gsched_gst_filter_get_property;
  object_class->set_property = gsched_gst_filter_set_property;
  object_class->finalize = gsched_gst_filter_finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "gsched filter", "Filter/Effect/Video",
                                         "Runs a compute shader, a graph or an ONNX model on a Vulkan GPU",
                                         "The gsched project");
  gst_element_class_add_pad_template (element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));

  element_class->change_state = change_state;
  transform_class->start = start;
  transform_class->stop = stop;
  transform_class->transform_caps = transform_caps;
  transform_class->set_caps = set_caps;
  transform_class->propose_allocation = propose_allocation;
  transform_class->decide_allocation = decide_allocation;
  transform_class->query = handle_query;
  transform_class->sink_event = handle_sink_event;
  transform_class->submit_input_buffer = submit_input_buffer;
  transform_class->generate_output = generate_output;
  transform_class->transform = transform_never;
}

static void
gsched_gst_filter_init (GschedGstFilter *self)
{
  self->children = g_ptr_array_new ();
  self->missed_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->frames_in_flight = DEFAULT_FRAMES_IN_FLIGHT;
  self->frame_duration = GST_CLOCK_TIME_NONE;
  gst_base_transform_set_qos_enabled (GST_BASE_TRANSFORM (self), TRUE);
}
