/* Passes its value on to the filter's parameter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-parameter.h"

struct _GschedGstParameter
{
  GstObject parent_instance;
  GschedParameter *parameter;
};

enum
{
  PROP_VALUE = 1,
  PROP_PARAMETER,
};

G_DEFINE_FINAL_TYPE (GschedGstParameter, gsched_gst_parameter, GST_TYPE_OBJECT)

static void
gsched_gst_parameter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedGstParameter *self = GSCHED_GST_PARAMETER (object);

  if (id == PROP_VALUE)
    g_value_set_double (value, gsched_parameter_get_value (self->parameter));
  else if (id == PROP_PARAMETER)
    g_value_set_object (value, self->parameter);
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_gst_parameter_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  if (id == PROP_VALUE)
    gsched_parameter_set_value (GSCHED_GST_PARAMETER (object)->parameter, g_value_get_double (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_gst_parameter_finalize (GObject *object)
{
  g_clear_object (&GSCHED_GST_PARAMETER (object)->parameter);
  G_OBJECT_CLASS (gsched_gst_parameter_parent_class)->finalize (object);
}

static void
gsched_gst_parameter_class_init (GschedGstParameterClass *klass)
{
  const GParamFlags controllable = G_PARAM_READWRITE | GST_PARAM_CONTROLLABLE | GST_PARAM_MUTABLE_PLAYING;
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gsched_gst_parameter_get_property;
  object_class->set_property = gsched_gst_parameter_set_property;
  object_class->finalize = gsched_gst_parameter_finalize;

  g_object_class_install_property (object_class, PROP_VALUE,
                                   g_param_spec_double ("value", "Value", "It is kept within the parameter's range",
                                                        -G_MAXDOUBLE, G_MAXDOUBLE, 0,
                                                        controllable | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_PARAMETER,
                                   g_param_spec_object ("parameter", "Parameter", "Has its label and its range",
                                                        GSCHED_TYPE_PARAMETER,
                                                        G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void
gsched_gst_parameter_init (GschedGstParameter *self)
{
}

GstObject *
gsched_gst_parameter_new (GschedParameter *parameter)
{
  GschedGstParameter *self =
      g_object_new (GSCHED_GST_TYPE_PARAMETER, "name", gsched_parameter_get_name (parameter), NULL);

  self->parameter = g_object_ref (parameter);
  return gst_object_ref_sink (self);
}
