/* The public class of a filter's parameters.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-parameter-private.h"

#include <math.h>

#include "base/gsched-lock.h"

/**
 * GschedParameter:
 *
 * A number that a person sets on a [class@Gsched.Filter], with what a slider needs to show it.
 *
 * ```c
 * GschedParameter *gain = gsched_filter_get_parameter (filter, "gain", &error);
 *
 * g_object_bind_property (gain, "value", adjustment, "value", G_BINDING_BIDIRECTIONAL | G_BINDING_SYNC_CREATE);
 * ```
 *
 * Any thread may get and set its value. Its other properties change only when its filter is reloaded.
 *
 * Since: 0.2
 */

/* The largest number up to which a double holds every integer. */
#define MAX_EXACT_INTEGER 0x1p53

typedef struct
{
  double minimum;
  double maximum;
  double default_value;
  double value;
  gboolean is_integer;
} Numbers;

struct _GschedParameter
{
  GObject parent_instance;
  char *name;
  char *label;
  char *description;

  GschedLock lock; /* guards the next */
  Numbers numbers;
};

typedef enum
{
  PROP_NAME = 1,
  PROP_LABEL,
  PROP_DESCRIPTION,
  PROP_MINIMUM,
  PROP_MAXIMUM,
  PROP_DEFAULT_VALUE,
  PROP_INTEGER,
  PROP_VALUE,
} Property;

static GParamSpec *properties[PROP_VALUE + 1];

G_DEFINE_FINAL_TYPE (GschedParameter, gsched_parameter, G_TYPE_OBJECT)

static Numbers
get_numbers (GschedParameter *self)
{
  GSCHED_LOCKED (&self->lock);

  return self->numbers;
}

static void
gsched_parameter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedParameter *self = GSCHED_PARAMETER (object);
  Numbers numbers = get_numbers (self);

  switch ((Property) id)
    {
    case PROP_NAME:
      g_value_set_string (value, self->name);
      break;
    case PROP_LABEL:
      g_value_set_string (value, self->label);
      break;
    case PROP_DESCRIPTION:
      g_value_set_string (value, self->description);
      break;
    case PROP_MINIMUM:
      g_value_set_double (value, numbers.minimum);
      break;
    case PROP_MAXIMUM:
      g_value_set_double (value, numbers.maximum);
      break;
    case PROP_DEFAULT_VALUE:
      g_value_set_double (value, numbers.default_value);
      break;
    case PROP_INTEGER:
      g_value_set_boolean (value, numbers.is_integer);
      break;
    case PROP_VALUE:
      g_value_set_double (value, numbers.value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_parameter_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  if (id == PROP_VALUE)
    gsched_parameter_set_value (GSCHED_PARAMETER (object), g_value_get_double (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_parameter_finalize (GObject *object)
{
  GschedParameter *self = GSCHED_PARAMETER (object);

  g_free (self->name);
  g_free (self->label);
  g_free (self->description);
  G_OBJECT_CLASS (gsched_parameter_parent_class)->finalize (object);
}

static GParamSpec *
make_double_spec (const char *name, double default_value, GParamFlags flags)
{
  return g_param_spec_double (name, NULL, NULL, -G_MAXDOUBLE, G_MAXDOUBLE, default_value, flags);
}

static void
gsched_parameter_class_init (GschedParameterClass *klass)
{
  const GParamFlags readable = G_PARAM_READABLE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS;
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gsched_parameter_get_property;
  object_class->set_property = gsched_parameter_set_property;
  object_class->finalize = gsched_parameter_finalize;

  /**
   * GschedParameter:name:
   *
   * Its name in the graph or the shader.
   *
   * Since: 0.2
   */
  properties[PROP_NAME] = g_param_spec_string ("name", NULL, NULL, NULL, readable);

  /**
   * GschedParameter:label:
   *
   * What to call it in a user interface, as plain text. It is the name where the graph gives no label.
   *
   * Since: 0.2
   */
  properties[PROP_LABEL] = g_param_spec_string ("label", NULL, NULL, NULL, readable);

  /**
   * GschedParameter:description:
   *
   * What it does, as plain text.
   *
   * Since: 0.2
   */
  properties[PROP_DESCRIPTION] = g_param_spec_string ("description", NULL, NULL, NULL, readable);

  /**
   * GschedParameter:minimum:
   *
   * The lowest value, as the graph states it. Where it states none, that is 0 if a kernel takes it as a `uint`, and
   * otherwise `-G_MAXDOUBLE`. A slider then needs a range of your choice.
   *
   * Since: 0.2
   */
  properties[PROP_MINIMUM] = make_double_spec ("minimum", -G_MAXDOUBLE, readable);

  /**
   * GschedParameter:maximum:
   *
   * The highest value, or `G_MAXDOUBLE` where none is stated.
   *
   * Since: 0.2
   */
  properties[PROP_MAXIMUM] = make_double_spec ("maximum", G_MAXDOUBLE, readable);

  /**
   * GschedParameter:default-value:
   *
   * The value that it starts with.
   *
   * Since: 0.2
   */
  properties[PROP_DEFAULT_VALUE] = make_double_spec ("default-value", 0, readable);

  /**
   * GschedParameter:integer:
   *
   * Whether it takes only whole numbers.
   *
   * Since: 0.2
   */
  properties[PROP_INTEGER] = g_param_spec_boolean ("integer", NULL, NULL, FALSE, readable);

  /**
   * GschedParameter:value:
   *
   * What the filter uses. A value that is set is brought into the range, and for an integer rounded.
   *
   * Since: 0.2
   */
  properties[PROP_VALUE] = make_double_spec ("value", 0, readable | G_PARAM_WRITABLE);

  g_object_class_install_properties (object_class, G_N_ELEMENTS (properties), properties);
}

static void
gsched_parameter_init (GschedParameter *self)
{
  self->numbers = (Numbers){ .minimum = -G_MAXDOUBLE, .maximum = G_MAXDOUBLE };
}

/* From a graph */

gboolean
gsched_parameter_is_for_people (const GschedNamedValue *param)
{
  static const char *const reserved[] = {
    GSCHED_PLACE_PARAMS,
    GSCHED_PARAM_PREVIEW_SCALE,
    GSCHED_PARAM_TILE_OVERLAP,
    NULL,
  };

  if (param->value.len != 1 || param->value.data->expression != NULL)
    return FALSE;
  return !g_strv_contains (reserved, param->name) && isfinite (gsched_number_to_double (param->value.data->number));
}

/* Whether some kernel takes the parameter as that kind of number. */
static gboolean
is_given_as (GschedNumberKind kind, const GschedGraphDef *graph, const char *name)
{
  GSCHED_EACH (node, &graph->nodes)
    GSCHED_EACH (setting, &(*node)->params)
      GSCHED_EACH (term, &setting->value)
        if (setting->field->dtype->kind == kind && g_strcmp0 (term->expression, name) == 0)
          return TRUE;
  return FALSE;
}

static double
fit (const Numbers *numbers, double value)
{
  if (!numbers->is_integer)
    return CLAMP (value, numbers->minimum, numbers->maximum);
  value = CLAMP (round (value), ceil (numbers->minimum), floor (numbers->maximum));
  return CLAMP (value, -MAX_EXACT_INTEGER, MAX_EXACT_INTEGER);
}

static Numbers
read_numbers (const GschedGraphDef *graph, const GschedNamedValue *param)
{
  const GschedParamInfo *info = gsched_graph_def_get_param_info (graph, param->name);
  GschedNumber first = param->value.data->number;
  Numbers numbers = {
    .minimum = -G_MAXDOUBLE,
    .maximum = G_MAXDOUBLE,
    .default_value = gsched_number_to_double (first),
    .value = gsched_number_to_double (first),
    /* So `"gain": 1` may be set to 1.5, if a kernel takes it as a float. */
    .is_integer = first.kind != GSCHED_NUMBER_FLOAT && !is_given_as (GSCHED_NUMBER_FLOAT, graph, param->name),
  };

  if (is_given_as (GSCHED_NUMBER_UNSIGNED, graph, param->name))
    numbers.minimum = 0;
  if (info != NULL && info->has_minimum)
    numbers.minimum = fmax (gsched_number_to_double (info->minimum), -G_MAXDOUBLE);
  if (info != NULL && info->has_maximum)
    numbers.maximum = fmin (gsched_number_to_double (info->maximum), G_MAXDOUBLE);
  return numbers;
}

void
gsched_parameter_describe (GschedParameter *self, const GschedGraphDef *graph, const GschedNamedValue *param)
{
  const GschedParamInfo *info = gsched_graph_def_get_param_info (graph, param->name);
  Numbers numbers = read_numbers (graph, param);

  g_free (self->label);
  g_free (self->description);
  self->label = g_strdup (info != NULL && info->label != NULL ? info->label : self->name);
  self->description = g_strdup (info != NULL ? info->description : NULL);

  gsched_lock (&self->lock);
  if (self->numbers.value != self->numbers.default_value)
    numbers.value = fit (&numbers, self->numbers.value);
  self->numbers = numbers;
  gsched_unlock (&self->lock);

  /* The range comes before the value, so that a slider that is bound to both has room for that. */
  for (guint id = PROP_LABEL; id <= PROP_VALUE; id++)
    g_object_notify_by_pspec (G_OBJECT (self), properties[id]);
}

GschedParameter *
gsched_parameter_new (const GschedGraphDef *graph, const GschedNamedValue *param)
{
  GschedParameter *self = g_object_new (GSCHED_TYPE_PARAMETER, NULL);

  self->name = g_strdup (param->name);
  gsched_parameter_describe (self, graph, param);
  return self;
}

gboolean
gsched_parameter_check_value (GschedParameter *self, double value, GError **error)
{
  Numbers numbers = get_numbers (self);
  g_autofree char *given = NULL, *nearest = NULL;

  if (isnan (value))
    return gsched_fail (error, INVALID, "The parameter “%s” cannot be NaN", self->name);
  if (fit (&numbers, value) == value)
    return TRUE;

  given = gsched_number_to_string (gsched_number_from_double (value));
  nearest = gsched_number_to_string (gsched_number_from_double (fit (&numbers, value)));
  return gsched_fail (error, INVALID, "The parameter “%s” cannot be %s; the nearest value that it takes is %s",
                      self->name, given, nearest);
}

GschedNumber
gsched_parameter_get_number (GschedParameter *self)
{
  Numbers numbers = get_numbers (self);

  if (numbers.is_integer)
    return gsched_number_from_int ((gint64) fit (&numbers, numbers.value));
  return gsched_number_from_double (numbers.value);
}

/**
 * gsched_parameter_get_name:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:name].
 *
 * Returns: its name
 *
 * Since: 0.2
 */
const char *
gsched_parameter_get_name (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), NULL);

  return self->name;
}

/**
 * gsched_parameter_get_label:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:label].
 *
 * Returns: its label
 *
 * Since: 0.2
 */
const char *
gsched_parameter_get_label (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), NULL);

  return self->label;
}

/**
 * gsched_parameter_get_description:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:description].
 *
 * Returns: (nullable): its description
 *
 * Since: 0.2
 */
const char *
gsched_parameter_get_description (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), NULL);

  return self->description;
}

/**
 * gsched_parameter_get_minimum:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:minimum].
 *
 * Returns: the lowest value
 *
 * Since: 0.2
 */
double
gsched_parameter_get_minimum (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), 0);

  return get_numbers (self).minimum;
}

/**
 * gsched_parameter_get_maximum:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:maximum].
 *
 * Returns: the highest value
 *
 * Since: 0.2
 */
double
gsched_parameter_get_maximum (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), 0);

  return get_numbers (self).maximum;
}

/**
 * gsched_parameter_get_default_value:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:default-value].
 *
 * Returns: the value that it starts with
 *
 * Since: 0.2
 */
double
gsched_parameter_get_default_value (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), 0);

  return get_numbers (self).default_value;
}

/**
 * gsched_parameter_get_integer:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:integer].
 *
 * Returns: whether it takes only whole numbers
 *
 * Since: 0.2
 */
gboolean
gsched_parameter_get_integer (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), FALSE);

  return get_numbers (self).is_integer;
}

/**
 * gsched_parameter_get_value:
 * @self: a parameter
 *
 * Gets [property@Gsched.Parameter:value].
 *
 * Returns: its value
 *
 * Since: 0.2
 */
double
gsched_parameter_get_value (GschedParameter *self)
{
  g_return_val_if_fail (GSCHED_IS_PARAMETER (self), 0);

  return get_numbers (self).value;
}

/**
 * gsched_parameter_set_value:
 * @self: a parameter
 * @value: a number. NaN changes nothing
 *
 * Sets [property@Gsched.Parameter:value].
 *
 * Since: 0.2
 */
void
gsched_parameter_set_value (GschedParameter *self, double value)
{
  gboolean has_changed;

  g_return_if_fail (GSCHED_IS_PARAMETER (self));

  if (isnan (value))
    return;
  gsched_lock (&self->lock);
  value = fit (&self->numbers, value);
  has_changed = value != self->numbers.value;
  self->numbers.value = value;
  gsched_unlock (&self->lock);

  if (has_changed)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_VALUE]);
}

/**
 * gsched_parameter_reset:
 * @self: a parameter
 *
 * Gives it its default value.
 *
 * Since: 0.2
 */
void
gsched_parameter_reset (GschedParameter *self)
{
  g_return_if_fail (GSCHED_IS_PARAMETER (self));

  gsched_parameter_set_value (self, get_numbers (self).default_value);
}
