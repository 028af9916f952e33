/* The public class around a GschedSamplerState.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-sampler-private.h"

#include "gsched-enum-types.h"

/**
 * GschedSampler:
 *
 * How a shader reads a texture: its filter, its edges, its coordinates and its colour encoding.
 *
 * An operation or a launch copies the values, so a sampler can be changed and used again.
 *
 * ```c
 * g_autoptr (GschedSampler) sampler = gsched_sampler_new ();
 *
 * gsched_sampler_set_address (sampler, GSCHED_SAMPLER_ADDRESS_MIRROR);
 * gsched_operation_set_sampler (blur, "source", sampler, &error);
 * ```
 *
 * Since: 0.2
 */
struct _GschedSampler
{
  GObject parent_instance;
  GschedSamplerState state;
};

typedef enum
{
  PROP_FILTER = 1,
  PROP_ADDRESS,
  PROP_COORDINATES,
  PROP_SRGB,
} Property;

G_DEFINE_FINAL_TYPE (GschedSampler, gsched_sampler, G_TYPE_OBJECT)

static void
gsched_sampler_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedSampler *self = GSCHED_SAMPLER (object);

  switch ((Property) id)
    {
    case PROP_FILTER:
      g_value_set_enum (value, self->state.filter);
      break;
    case PROP_ADDRESS:
      g_value_set_enum (value, self->state.address);
      break;
    case PROP_COORDINATES:
      g_value_set_enum (value, self->state.coordinates);
      break;
    case PROP_SRGB:
      g_value_set_boolean (value, self->state.is_srgb);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_sampler_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedSampler *self = GSCHED_SAMPLER (object);

  switch ((Property) id)
    {
    case PROP_FILTER:
      gsched_sampler_set_filter (self, g_value_get_enum (value));
      break;
    case PROP_ADDRESS:
      gsched_sampler_set_address (self, g_value_get_enum (value));
      break;
    case PROP_COORDINATES:
      gsched_sampler_set_coordinates (self, g_value_get_enum (value));
      break;
    case PROP_SRGB:
      gsched_sampler_set_srgb (self, g_value_get_boolean (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_sampler_class_init (GschedSamplerClass *klass)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS;
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gsched_sampler_get_property;
  object_class->set_property = gsched_sampler_set_property;

  /**
   * GschedSampler:filter:
   *
   * What a shader gets between the centres of texels.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_FILTER,
      g_param_spec_enum ("filter", NULL, NULL, GSCHED_TYPE_SAMPLER_FILTER, GSCHED_SAMPLER_FILTER_LINEAR, flags));

  /**
   * GschedSampler:address:
   *
   * What a shader gets outside the image.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_ADDRESS,
      g_param_spec_enum ("address", NULL, NULL, GSCHED_TYPE_SAMPLER_ADDRESS, GSCHED_SAMPLER_ADDRESS_CLAMP, flags));

  /**
   * GschedSampler:coordinates:
   *
   * The unit of the coordinates that a shader gives.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_COORDINATES,
                                   g_param_spec_enum ("coordinates", NULL, NULL, GSCHED_TYPE_SAMPLER_COORDINATES,
                                                      GSCHED_SAMPLER_COORDINATES_NORMALIZED, flags));

  /**
   * GschedSampler:srgb:
   *
   * Whether 8-bit texels are decoded from sRGB to linear light before they are filtered. Alpha stays as it is.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_SRGB, g_param_spec_boolean ("srgb", NULL, NULL, FALSE, flags));
}

static void
gsched_sampler_init (GschedSampler *self)
{
}

GschedSamplerState
gsched_sampler_get_state (GschedSampler *self)
{
  return self != NULL ? self->state : (GschedSamplerState){ 0 };
}

static void
set_member (GschedSampler *self, guint8 *member, guint8 value, const char *property)
{
  if (*member == value)
    return;
  *member = value;
  g_object_notify (G_OBJECT (self), property);
}

/**
 * gsched_sampler_new:
 *
 * Makes a sampler with the defaults: a linear filter, clamped edges, normalized coordinates, and no decoding.
 *
 * Returns: (transfer full): the sampler
 *
 * Since: 0.2
 */
GschedSampler *
gsched_sampler_new (void)
{
  return g_object_new (GSCHED_TYPE_SAMPLER, NULL);
}

/**
 * gsched_sampler_get_filter:
 * @self: a sampler
 *
 * Gets [property@Gsched.Sampler:filter].
 *
 * Returns: the filter
 *
 * Since: 0.2
 */
GschedSamplerFilter
gsched_sampler_get_filter (GschedSampler *self)
{
  g_return_val_if_fail (GSCHED_IS_SAMPLER (self), GSCHED_SAMPLER_FILTER_LINEAR);

  return self->state.filter;
}

/**
 * gsched_sampler_set_filter:
 * @self: a sampler
 * @filter: the filter
 *
 * Sets [property@Gsched.Sampler:filter].
 *
 * Since: 0.2
 */
void
gsched_sampler_set_filter (GschedSampler *self, GschedSamplerFilter filter)
{
  g_return_if_fail (GSCHED_IS_SAMPLER (self) && (guint) filter <= GSCHED_SAMPLER_FILTER_NEAREST);

  set_member (self, &self->state.filter, filter, "filter");
}

/**
 * gsched_sampler_get_address:
 * @self: a sampler
 *
 * Gets [property@Gsched.Sampler:address].
 *
 * Returns: the address mode
 *
 * Since: 0.2
 */
GschedSamplerAddress
gsched_sampler_get_address (GschedSampler *self)
{
  g_return_val_if_fail (GSCHED_IS_SAMPLER (self), GSCHED_SAMPLER_ADDRESS_CLAMP);

  return self->state.address;
}

/**
 * gsched_sampler_set_address:
 * @self: a sampler
 * @address: the address mode
 *
 * Sets [property@Gsched.Sampler:address].
 *
 * Since: 0.2
 */
void
gsched_sampler_set_address (GschedSampler *self, GschedSamplerAddress address)
{
  g_return_if_fail (GSCHED_IS_SAMPLER (self) && (guint) address <= GSCHED_SAMPLER_ADDRESS_BORDER);

  set_member (self, &self->state.address, address, "address");
}

/**
 * gsched_sampler_get_coordinates:
 * @self: a sampler
 *
 * Gets [property@Gsched.Sampler:coordinates].
 *
 * Returns: the unit
 *
 * Since: 0.2
 */
GschedSamplerCoordinates
gsched_sampler_get_coordinates (GschedSampler *self)
{
  g_return_val_if_fail (GSCHED_IS_SAMPLER (self), GSCHED_SAMPLER_COORDINATES_NORMALIZED);

  return self->state.coordinates;
}

/**
 * gsched_sampler_set_coordinates:
 * @self: a sampler
 * @coordinates: the unit
 *
 * Sets [property@Gsched.Sampler:coordinates].
 *
 * Since: 0.2
 */
void
gsched_sampler_set_coordinates (GschedSampler *self, GschedSamplerCoordinates coordinates)
{
  g_return_if_fail (GSCHED_IS_SAMPLER (self) && (guint) coordinates <= GSCHED_SAMPLER_COORDINATES_PIXELS);

  set_member (self, &self->state.coordinates, coordinates, "coordinates");
}

/**
 * gsched_sampler_get_srgb:
 * @self: a sampler
 *
 * Gets [property@Gsched.Sampler:srgb].
 *
 * Returns: whether texels are decoded
 *
 * Since: 0.2
 */
gboolean
gsched_sampler_get_srgb (GschedSampler *self)
{
  g_return_val_if_fail (GSCHED_IS_SAMPLER (self), FALSE);

  return self->state.is_srgb;
}

/**
 * gsched_sampler_set_srgb:
 * @self: a sampler
 * @srgb: whether texels are decoded
 *
 * Sets [property@Gsched.Sampler:srgb].
 *
 * Since: 0.2
 */
void
gsched_sampler_set_srgb (GschedSampler *self, gboolean srgb)
{
  g_return_if_fail (GSCHED_IS_SAMPLER (self));

  set_member (self, &self->state.is_srgb, srgb != FALSE, "srgb");
}
