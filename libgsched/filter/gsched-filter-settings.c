/* The properties that say how a filter runs. Any thread may use them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

#include "gsched-enum-types.h"

enum
{
  PROP_TILE_OVERLAP = GSCHED_FILTER_FIRST_SETTING,
  PROP_PRECISION,
  PROP_MODEL_LAYOUT,
  PROP_MODEL_BGR,
  PROP_MODEL_MINIMUM,
  PROP_MODEL_MAXIMUM,
};

gboolean
gsched_filter_get_setting (GschedFilter *self, guint id, GValue *value)
{
  GSCHED_LOCKED (&self->lock);

  if (id == PROP_TILE_OVERLAP)
    g_value_set_int (value, self->settings.overlap);
  else if (id == PROP_PRECISION)
    g_value_set_enum (value, self->settings.precision);
  else if (id == PROP_MODEL_LAYOUT)
    g_value_set_enum (value, self->settings.layout);
  else if (id == PROP_MODEL_BGR)
    g_value_set_boolean (value, self->settings.is_bgr);
  else if (id == PROP_MODEL_MINIMUM)
    g_value_set_double (value, self->settings.minimum);
  else if (id == PROP_MODEL_MAXIMUM)
    g_value_set_double (value, self->settings.maximum);
  else
    return FALSE;
  return TRUE;
}

gboolean
gsched_filter_set_setting (GschedFilter *self, guint id, const GValue *value)
{
  GSCHED_LOCKED (&self->lock);

  if (id == PROP_TILE_OVERLAP)
    self->settings.overlap = g_value_get_int (value);
  else if (id == PROP_PRECISION)
    self->settings.precision = g_value_get_enum (value);
  else if (id == PROP_MODEL_LAYOUT)
    self->settings.layout = g_value_get_enum (value);
  else if (id == PROP_MODEL_BGR)
    self->settings.is_bgr = g_value_get_boolean (value);
  else if (id == PROP_MODEL_MINIMUM)
    self->settings.minimum = g_value_get_double (value);
  else if (id == PROP_MODEL_MAXIMUM)
    self->settings.maximum = g_value_get_double (value);
  else
    return FALSE;
  return TRUE;
}

void
gsched_filter_install_settings (GObjectClass *object_class)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  /**
   * GschedFilter:tile-overlap:
   *
   * How many pixels it reads around each, which lets it run in tiles.
   *
   * With -1 that is the graph's parameter `tile_overlap`, or 32 for a model. Any other filter then runs in one piece.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_TILE_OVERLAP,
                                   g_param_spec_int ("tile-overlap", NULL, NULL, -1, G_MAXINT, -1, flags));

  /**
   * GschedFilter:precision:
   *
   * As [property@Gsched.PlanOptions:precision].
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_PRECISION,
      g_param_spec_enum ("precision", NULL, NULL, GSCHED_TYPE_PRECISION, GSCHED_PRECISION_EXACT, flags));

  /**
   * GschedFilter:model-layout:
   *
   * Where a model's pictures have their channels.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_LAYOUT,
      g_param_spec_enum ("model-layout", NULL, NULL, GSCHED_TYPE_MODEL_LAYOUT, GSCHED_MODEL_LAYOUT_AUTO, flags));

  /**
   * GschedFilter:model-bgr:
   *
   * Whether a model has blue first, and red third.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_MODEL_BGR,
                                   g_param_spec_boolean ("model-bgr", NULL, NULL, FALSE, flags));

  /**
   * GschedFilter:model-minimum:
   *
   * The value of black in a model's floats.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_MINIMUM,
      g_param_spec_double ("model-minimum", NULL, NULL, -G_MAXFLOAT, G_MAXFLOAT, 0, flags));

  /**
   * GschedFilter:model-maximum:
   *
   * The value of white in a model's floats, such as 1 or 255.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_MAXIMUM,
      g_param_spec_double ("model-maximum", NULL, NULL, -G_MAXFLOAT, G_MAXFLOAT, 1, flags));
}
