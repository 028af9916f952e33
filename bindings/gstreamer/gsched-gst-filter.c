/* The element as an object: its properties, and the filter that they load.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter-private.h"

#include "gsched-gst-formats.h"

/* One is uploaded while one is filtered and one is downloaded. */
#define DEFAULT_FRAMES_IN_FLIGHT 3
#define MAX_FRAMES_IN_FLIGHT 16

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

G_DEFINE_FINAL_TYPE_WITH_CODE (GschedGstFilter,
                               gsched_gst_filter,
                               GST_TYPE_BASE_TRANSFORM,
                               G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, gsched_gst_filter_init_child_proxy))

GschedFilter *
gsched_gst_filter_dup_filter (GschedGstFilter *self, GError **error)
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

GstFlowReturn
gsched_gst_filter_post_error (GschedGstFilter *self, const GError *error)
{
  GST_ELEMENT_ERROR (self, LIBRARY, FAILED, ("%s", error->message), (NULL));
  return GST_FLOW_ERROR;
}

/* Loading */

static GschedFilter *
load (GschedGstFilter *self, const char *location, GError **error)
{
  g_autoptr (GschedFilter) old = gsched_gst_filter_dup_filter (self, NULL);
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
  g_autoptr (GPtrArray) children = gsched_gst_make_children (filter);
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

  gsched_gst_filter_announce_children (self, old_children, children);
}

/* The object */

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

  gsched_gst_filter_init_negotiation (GST_BASE_TRANSFORM_CLASS (klass));
  gsched_gst_filter_init_flow (GST_BASE_TRANSFORM_CLASS (klass));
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
