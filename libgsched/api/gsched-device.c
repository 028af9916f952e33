/* The public class of a device: what it tells about itself. gsched-device-open.c opens it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-device-private.h"

#include "api/gsched-context-private.h"
#include "api/gsched-drm-device-private.h"
#include "api/gsched-memory-pool-private.h"
#include "device/cpu/gsched-cpu.h"
#include "gsched-enum-types.h"

/**
 * GschedDevice:
 *
 * The CPU, or a Vulkan GPU.
 *
 * A device belongs to its [class@Gsched.Context], and is opened on first use. It can still be asked
 * about itself after the context has gone.
 */

enum
{
  PROP_ID = 1,
  PROP_NAME,
  PROP_DRIVER,
  PROP_KIND,
  PROP_SOFTWARE,
  PROP_SHARES_MEMORY,
  PROP_N_QUEUES,
  PROP_SUBGROUP_SIZE,
  PROP_OPENED,
  PROP_ERROR,
  PROP_CALIBRATED,
  PROP_LAUNCH_US,
  PROP_BYTES_PER_US,
};

static guint lost_signal;

G_DEFINE_FINAL_TYPE (GschedDevice, gsched_device, G_TYPE_OBJECT)

static void
gsched_device_finalize (GObject *object)
{
  GschedDevice *self = GSCHED_DEVICE (object);

  g_weak_ref_clear (&self->context);
  g_clear_object (&self->drm_device);
  g_clear_object (&self->pool);
  g_clear_object (&self->staging_pool);
  g_free (self->name);
  if (self->state != NULL)
    {
      gsched_notice_close (gsched_notice_ref (self->state->lost_notice));
      gsched_engine_unref (self->engine);
    }
  G_OBJECT_CLASS (gsched_device_parent_class)->finalize (object);
}

static void
get_speed (GschedDeviceState *state, guint id, GValue *value)
{
  GSCHED_LOCKED (&state->system->order_lock);

  if (id == PROP_CALIBRATED)
    g_value_set_boolean (value, state->is_calibrated);
  else
    g_value_set_double (value, id == PROP_LAUNCH_US ? state->speed.launch_us : state->speed.bytes_per_us);
}

static void
gsched_device_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedDevice *self = GSCHED_DEVICE (object);
  GschedDeviceState *state = self->state;
  GschedBackend *backend = state != NULL ? state->backend : NULL;

  if (state == NULL)
    return;
  switch (id)
    {
    case PROP_ID:
      g_value_set_string (value, state->id);
      break;
    case PROP_NAME:
      g_value_set_string (value, self->name);
      break;
    case PROP_DRIVER:
      g_value_set_string (value, gsched_device_get_driver (self));
      break;
    case PROP_KIND:
      g_value_set_enum (value, gsched_device_get_kind (self));
      break;
    case PROP_SOFTWARE:
      g_value_set_boolean (value, state->adapter != NULL && state->adapter->type == GSCHED_ADAPTER_SOFTWARE);
      break;
    case PROP_SHARES_MEMORY:
      g_value_set_boolean (value, self->staging_pool == NULL);
      break;
    case PROP_N_QUEUES:
      g_value_set_uint (value, state->adapter != NULL ? state->adapter->n_queues : 0);
      break;
    case PROP_SUBGROUP_SIZE:
      g_value_set_uint (value, gsched_device_get_subgroup_size (self));
      break;
    case PROP_OPENED:
      g_value_set_boolean (value, backend != NULL);
      break;
    case PROP_ERROR:
      g_value_set_boxed (value, state->failure);
      break;
    case PROP_CALIBRATED:
    case PROP_LAUNCH_US:
    case PROP_BYTES_PER_US:
      get_speed (state, id, value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

#define READABLE (G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)

static void
install_identity (GObjectClass *klass)
{
  /**
   * GschedDevice:id:
   *
   * `cpu`, or `gpu0`, `gpu1`…, best first and software ones last.
   */
  g_object_class_install_property (klass, PROP_ID, g_param_spec_string ("id", NULL, NULL, NULL, READABLE));

  /**
   * GschedDevice:name:
   *
   * A name to show to people.
   */
  g_object_class_install_property (klass, PROP_NAME, g_param_spec_string ("name", NULL, NULL, NULL, READABLE));

  /**
   * GschedDevice:driver:
   *
   * The Vulkan driver and its version; %NULL for the CPU.
   */
  g_object_class_install_property (klass, PROP_DRIVER, g_param_spec_string ("driver", NULL, NULL, NULL, READABLE));

  /**
   * GschedDevice:kind:
   *
   * What the device can run.
   */
  g_object_class_install_property (
      klass, PROP_KIND,
      g_param_spec_enum ("kind", NULL, NULL, GSCHED_TYPE_DEVICE_KIND, GSCHED_DEVICE_KIND_CPU, READABLE));

  /**
   * GschedDevice:software:
   *
   * Whether it is a GPU that the CPU emulates. One gets no work that a real GPU can run, unless the work is pinned.
   */
  g_object_class_install_property (klass, PROP_SOFTWARE,
                                   g_param_spec_boolean ("software", NULL, NULL, FALSE, READABLE));

  /**
   * GschedDevice:shares-memory:
   *
   * Whether the host reads and writes the device's pool without a copy.
   */
  g_object_class_install_property (klass, PROP_SHARES_MEMORY,
                                   g_param_spec_boolean ("shares-memory", NULL, NULL, FALSE, READABLE));

  /**
   * GschedDevice:n-queues:
   *
   * How many of a GPU's queues gsched uses: one for everything, a second for transfers, or a third so that
   * uploads and downloads overlap too. It is 0 for the CPU.
   */
  g_object_class_install_property (klass, PROP_N_QUEUES,
                                   g_param_spec_uint ("n-queues", NULL, NULL, 0, G_MAXUINT, 0, READABLE));

  /**
   * GschedDevice:subgroup-size:
   *
   * The invocations in a subgroup of a kernel that asks for no size. It is 0 for the CPU. The limits
   * `min_subgroup_size` and `max_subgroup_size` tell which sizes a kernel may ask for.
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_SUBGROUP_SIZE,
                                   g_param_spec_uint ("subgroup-size", NULL, NULL, 0, G_MAXUINT, 0, READABLE));
}

static void
install_state (GObjectClass *klass)
{
  /**
   * GschedDevice:opened:
   *
   * Whether the device has been opened. It is not notified.
   */
  g_object_class_install_property (klass, PROP_OPENED, g_param_spec_boolean ("opened", NULL, NULL, FALSE, READABLE));

  /**
   * GschedDevice:error:
   *
   * Why the device could not be opened, or was lost; %NULL while it can be used.
   */
  g_object_class_install_property (klass, PROP_ERROR, g_param_spec_boxed ("error", NULL, NULL, G_TYPE_ERROR, READABLE));

  /**
   * GschedDevice:calibrated:
   *
   * Whether the device's speed was measured, now or earlier, and is not a guess. It is not notified.
   */
  g_object_class_install_property (klass, PROP_CALIBRATED,
                                   g_param_spec_boolean ("calibrated", NULL, NULL, FALSE, READABLE));

  /**
   * GschedDevice:launch-us:
   *
   * The microseconds that the smallest kernel takes.
   */
  g_object_class_install_property (klass, PROP_LAUNCH_US,
                                   g_param_spec_double ("launch-us", NULL, NULL, 0, G_MAXDOUBLE, 0, READABLE));

  /**
   * GschedDevice:bytes-per-us:
   *
   * How fast the device reads and writes its own memory.
   */
  g_object_class_install_property (klass, PROP_BYTES_PER_US,
                                   g_param_spec_double ("bytes-per-us", NULL, NULL, 0, G_MAXDOUBLE, 0, READABLE));
}

static void
gsched_device_class_init (GschedDeviceClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = gsched_device_finalize;
  object_class->get_property = gsched_device_get_property;
  install_identity (object_class);
  install_state (object_class);

  /**
   * GschedDevice::lost:
   * @self: the device
   *
   * The device was reset or removed, or could not be opened; [property@Gsched.Device:error] says which.
   * Its work has failed. Plans that are compiled from now on use the other devices.
   */
  lost_signal =
      g_signal_new ("lost", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
gsched_device_init (GschedDevice *self)
{
  g_weak_ref_init (&self->context, NULL);
}

static void
emit_lost (gpointer self)
{
  g_object_notify (self, "error");
  g_signal_emit (self, lost_signal, 0);
}

GschedDevice *
gsched_device_new (GschedContext *context, GschedDeviceState *state)
{
  GschedDevice *self = g_object_new (GSCHED_TYPE_DEVICE, NULL);
  GschedEngine *engine = gsched_engine_ref (gsched_context_get_engine (context));
  GschedPool *pool = gsched_memory_manager_get_own_pool (engine->memory, state);

  g_weak_ref_set (&self->context, context);
  self->engine = engine;
  self->state = state;
  if (state->node != NULL)
    self->drm_device = gsched_drm_device_new (state->node);
  if (state->adapter != NULL)
    self->name = g_strdup (state->adapter->name);
  else
    self->name = g_strdup_printf ("CPU, %u threads", gsched_cpu_get_n_workers (state->backend));
  self->pool = gsched_memory_pool_new (engine, pool);
  if (!gsched_pool_is_mapped (pool))
    self->staging_pool =
        gsched_memory_pool_new (engine, gsched_memory_manager_get_staging_pool (engine->memory, state));
  state->lost_notice = gsched_notice_new (engine->system->main_queue, self, emit_lost);
  return self;
}

/**
 * gsched_device_get_id:
 * @self: a device
 *
 * Gets [property@Gsched.Device:id].
 *
 * Returns: the id
 */
const char *
gsched_device_get_id (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->state != NULL ? self->state->id : "";
}

/**
 * gsched_device_get_name:
 * @self: a device
 *
 * Gets [property@Gsched.Device:name].
 *
 * Returns: the name
 */
const char *
gsched_device_get_name (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->name != NULL ? self->name : "";
}

static const GschedAdapter *
get_adapter (const GschedDevice *self)
{
  return self->state != NULL ? self->state->adapter : NULL;
}

/**
 * gsched_device_get_driver:
 * @self: a device
 *
 * Gets [property@Gsched.Device:driver].
 *
 * Returns: (nullable): the driver
 */
const char *
gsched_device_get_driver (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return get_adapter (self) != NULL ? get_adapter (self)->driver : NULL;
}

/**
 * gsched_device_get_kind:
 * @self: a device
 *
 * Gets [property@Gsched.Device:kind].
 *
 * Returns: the kind
 */
GschedDeviceKind
gsched_device_get_kind (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), GSCHED_DEVICE_KIND_CPU);

  return get_adapter (self) != NULL ? GSCHED_DEVICE_KIND_GPU : GSCHED_DEVICE_KIND_CPU;
}

/**
 * gsched_device_get_subgroup_size:
 * @self: a device
 *
 * Gets [property@Gsched.Device:subgroup-size].
 *
 * Returns: the size
 *
 * Since: 0.2
 */
guint
gsched_device_get_subgroup_size (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), 0);

  return get_adapter (self) != NULL ? get_adapter (self)->subgroup_size : 0;
}

/**
 * gsched_device_get_error:
 * @self: a device
 *
 * Gets why the device could not be opened, or was lost.
 *
 * Returns: (transfer none) (nullable): the error; %NULL while the device can be used
 */
const GError *
gsched_device_get_error (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->state != NULL ? self->state->failure : NULL;
}

/**
 * gsched_device_get_pci_address:
 * @self: a device
 *
 * Gets a GPU's PCI address, such as `0000:01:00.0`.
 *
 * Returns: (nullable): the address, if it has one
 */
const char *
gsched_device_get_pci_address (GschedDevice *self)
{
  const char *address;

  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  if (get_adapter (self) == NULL)
    return NULL;
  address = gsched_device_state_get_address (self->state)->pci;
  return address[0] != '\0' ? address : NULL;
}

/**
 * gsched_device_get_drm_device:
 * @self: a device
 *
 * Gets the GPU as the kernel knows it.
 *
 * Returns: (transfer none) (nullable): the DRM device, if one matches
 */
GschedDrmDevice *
gsched_device_get_drm_device (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->drm_device;
}

/**
 * gsched_device_get_interop:
 * @self: a device
 *
 * Gets what a GPU's driver can share with the rest of the system.
 *
 * Returns: the abilities; none for the CPU, which maps shared memory
 */
GschedInterop
gsched_device_get_interop (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), GSCHED_INTEROP_NONE);

  return get_adapter (self) != NULL ? get_adapter (self)->interop : GSCHED_INTEROP_NONE;
}

/**
 * gsched_device_get_pool:
 * @self: a device
 *
 * Gets the pool that the device's kernels work in.
 *
 * Returns: (transfer none): the pool
 */
GschedMemoryPool *
gsched_device_get_pool (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->pool;
}

/**
 * gsched_device_get_staging_pool:
 * @self: a device
 *
 * Gets the host memory through which data reaches a GPU.
 *
 * Returns: (transfer none) (nullable): the pool, or %NULL if the device shares its memory
 */
GschedMemoryPool *
gsched_device_get_staging_pool (GschedDevice *self)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), NULL);

  return self->staging_pool;
}

/**
 * gsched_device_has_feature:
 * @self: a device
 * @feature: a name as in a machine file, such as `shaderFloat64`
 *
 * Tells whether shaders on the device may use an optional feature.
 *
 * Returns: whether they may
 */
gboolean
gsched_device_has_feature (GschedDevice *self, const char *feature)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self) && feature != NULL, FALSE);

  return get_adapter (self) != NULL && gsched_limits_have_feature (&get_adapter (self)->limits, feature);
}

/**
 * gsched_device_get_limit:
 * @self: a device
 * @name: a name as in a machine file, such as `alignment` or `max_shared_bytes`
 * @limit: (out): return location for the limit
 * @error: return location for an error
 *
 * Gets one of the device's limits. The CPU has an alignment of 1, and %GSCHED_NO_LIMIT for the others.
 *
 * Returns: whether there is a limit of that name
 */
gboolean
gsched_device_get_limit (GschedDevice *self, const char *name, guint64 *limit, GError **error)
{
  GschedLimits limits;

  g_return_val_if_fail (GSCHED_IS_DEVICE (self) && name != NULL && limit != NULL, FALSE);

  if (get_adapter (self) != NULL)
    limits = get_adapter (self)->limits;
  else
    gsched_limits_init (&limits);
  for (guint index = 0; index < GSCHED_N_LIMITS; index++)
    if (g_str_equal (gsched_limit_name (index), name))
      {
        *limit = MIN (*gsched_limit_at (&limits, index), GSCHED_NO_LIMIT);
        return TRUE;
      }
  return gsched_fail (error, NOT_FOUND, "There is no limit “%s”", name);
}
