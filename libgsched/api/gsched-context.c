/* The context: an engine with its properties, and its devices as a list.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"

#include "api/gsched-device-private.h"
#include "api/gsched-machine-private.h"
#include "api/gsched-memory-pool-private.h"
#include "base/gsched-async.h"
#include "gsched-enum-types.h"
#include "run/memory/gsched-storage-cache.h"

/**
 * GschedContext:
 *
 * Owns the devices, their pools, the worker threads and the plan cache.
 *
 * A context belongs to the main context that was thread-default when it was made. Every signal,
 * callback and destroy-notify runs there.
 *
 * As a [iface@Gio.ListModel] it lists its [class@Gsched.Device]s: `cpu`, and then the GPUs, best
 * first. Vulkan is first touched by that listing, or by work that may use a GPU.
 *
 * Buffers, events and plans keep their context alive. When the last reference goes, work that is
 * still pending is cancelled.
 *
 * ```c
 * g_autoptr (GschedContext) context = gsched_context_new (&error);
 * g_autoptr (GschedPlan) plan = gsched_context_compile (context, graph, NULL, NULL, &error);
 * ```
 */
struct _GschedContext
{
  GObject parent_instance;
  GschedDeviceOptions options;
  guint64 memory_limit;
  GschedEngine *engine;
  GschedMemoryPool *file_pool;

  GschedLock lock; /* guards @devices */
  GschedDevice *devices[GSCHED_MAX_DEVICES];
};

enum
{
  PROP_DEVICES = 1,
  PROP_LOW_POWER,
  PROP_DEBUG,
  PROP_MEMORY_LIMIT,
  PROP_N_WORKERS,
  N_PROPS
};

static gboolean
context_init_blocking (GInitable *initable, GCancellable *cancellable, GError **error)
{
  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  return gsched_device_list_check_allowed (GSCHED_CONTEXT (initable)->engine->devices, error);
}

static void
initable_iface_init (GInitableIface *iface)
{
  iface->init = context_init_blocking;
}

static gpointer
init_in_thread (gpointer self, gpointer none, GCancellable *cancellable, GError **error)
{
  context_init_blocking (self, cancellable, error);
  return NULL;
}

static void
context_init_async (
    GAsyncInitable *self, int io_priority, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  static const GschedAsyncClass initializing = { .work = init_in_thread };
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);

  g_task_set_source_tag (task, context_init_async);
  g_task_set_priority (task, io_priority);
  gsched_async_run_in_thread (task, &initializing, NULL);
}

/* GIO's own init_finish() takes the boolean of any GTask. */
static void
async_initable_iface_init (GAsyncInitableIface *iface)
{
  iface->init_async = context_init_async;
}

/* The public object of a device, which is made when it is first asked for. */
static GschedDevice *
wrap_device (GschedContext *self, guint index)
{
  GSCHED_LOCKED (&self->lock);

  if (self->devices[index] == NULL)
    self->devices[index] = gsched_device_new (self, gsched_engine_get_device (self->engine, index));
  return self->devices[index];
}

/* The index of the first device in the list. The engine has the CPU even where it is not allowed to run nodes. */
static guint
first_listed (const GschedContext *self)
{
  return gsched_engine_get_device (self->engine, GSCHED_HOST)->is_allowed ? 0 : 1;
}

static GType
list_get_item_type (GListModel *list)
{
  return GSCHED_TYPE_DEVICE;
}

static guint
list_get_n_items (GListModel *list)
{
  GschedContext *self = GSCHED_CONTEXT (list);

  gsched_device_list_add_gpus (self->engine->devices);
  return self->engine->devices->count - first_listed (self);
}

static gpointer
list_get_item (GListModel *list, guint position)
{
  GschedContext *self = GSCHED_CONTEXT (list);

  if (position >= list_get_n_items (list))
    return NULL;
  return g_object_ref (wrap_device (self, first_listed (self) + position));
}

static void
list_model_iface_init (GListModelInterface *iface)
{
  iface->get_item_type = list_get_item_type;
  iface->get_n_items = list_get_n_items;
  iface->get_item = list_get_item;
}

G_DEFINE_FINAL_TYPE_WITH_CODE (GschedContext,
                               gsched_context,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init)
                                   G_IMPLEMENT_INTERFACE (G_TYPE_ASYNC_INITABLE, async_initable_iface_init)
                                       G_IMPLEMENT_INTERFACE (G_TYPE_LIST_MODEL, list_model_iface_init))

static GschedDebugFlags
read_debug_variable (void)
{
  static const GDebugKey keys[] = {
    { "validate", GSCHED_DEBUG_VALIDATE }, { "twin", GSCHED_DEBUG_TWIN },     { "discrete", GSCHED_DEBUG_DISCRETE },
    { "poison", GSCHED_DEBUG_POISON },     { "serial", GSCHED_DEBUG_SERIAL }, { "unfused", GSCHED_DEBUG_UNFUSED },
    { "printf", GSCHED_DEBUG_PRINTF },     { "bounds", GSCHED_DEBUG_BOUNDS }, { "nan", GSCHED_DEBUG_NAN },
  };

  return g_parse_debug_string (g_getenv ("GSCHED_DEBUG"), keys, G_N_ELEMENTS (keys));
}

static void
gsched_context_constructed (GObject *object)
{
  GschedContext *self = GSCHED_CONTEXT (object);

  G_OBJECT_CLASS (gsched_context_parent_class)->constructed (object);
  self->options.debug |= read_debug_variable ();
  self->engine = gsched_engine_new (&self->options, self->memory_limit);
  self->file_pool = gsched_memory_pool_new (self->engine, NULL);
}

static void
gsched_context_finalize (GObject *object)
{
  GschedContext *self = GSCHED_CONTEXT (object);

  for (guint index = 0; index < GSCHED_MAX_DEVICES; index++)
    g_clear_object (&self->devices[index]);
  g_clear_object (&self->file_pool);
  g_strfreev ((char **) self->options.allowed);
  gsched_engine_close (self->engine);
  G_OBJECT_CLASS (gsched_context_parent_class)->finalize (object);
}

static void
gsched_context_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const GschedDeviceOptions *options = &GSCHED_CONTEXT (object)->options;

  switch (id)
    {
    case PROP_DEVICES:
      g_value_set_boxed (value, options->allowed);
      break;
    case PROP_LOW_POWER:
      g_value_set_boolean (value, options->low_power);
      break;
    case PROP_DEBUG:
      g_value_set_flags (value, options->debug);
      break;
    case PROP_MEMORY_LIMIT:
      g_value_set_uint64 (value, MIN (GSCHED_CONTEXT (object)->memory_limit, GSCHED_NO_LIMIT));
      break;
    case PROP_N_WORKERS:
      g_value_set_uint (value, options->n_workers);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_context_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedDeviceOptions *options = &GSCHED_CONTEXT (object)->options;

  switch (id)
    {
    case PROP_DEVICES:
      options->allowed = g_value_dup_boxed (value);
      break;
    case PROP_LOW_POWER:
      options->low_power = g_value_get_boolean (value);
      break;
    case PROP_DEBUG:
      options->debug = g_value_get_flags (value);
      break;
    case PROP_MEMORY_LIMIT:
      GSCHED_CONTEXT (object)->memory_limit = g_value_get_uint64 (value);
      break;
    case PROP_N_WORKERS:
      options->n_workers = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_context_class_init (GschedContextClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS;

  object_class->constructed = gsched_context_constructed;
  object_class->finalize = gsched_context_finalize;
  object_class->get_property = gsched_context_get_property;
  object_class->set_property = gsched_context_set_property;

  /**
   * GschedContext:devices:
   *
   * The ids of the devices that may be used, such as `cpu` and `gpu0`; `gpu` means every GPU. A GPU may
   * also be named by its render node, as in `/dev/dri/renderD128`, or by its PCI address.
   * %NULL allows all. Callbacks and copies on the host run even if `cpu` is left out.
   */
  g_object_class_install_property (object_class, PROP_DEVICES,
                                   g_param_spec_boxed ("devices", NULL, NULL, G_TYPE_STRV, flags));

  /**
   * GschedContext:low-power:
   *
   * Whether to prefer an integrated GPU. If there is one, it is `gpu0`, and a discrete GPU is used
   * only if [property@Gsched.Context:devices] names it.
   */
  g_object_class_install_property (object_class, PROP_LOW_POWER,
                                   g_param_spec_boolean ("low-power", NULL, NULL, FALSE, flags));

  /**
   * GschedContext:debug:
   *
   * Debugging aids. Those that the `GSCHED_DEBUG` environment variable names are added.
   */
  g_object_class_install_property (
      object_class, PROP_DEBUG,
      g_param_spec_flags ("debug", NULL, NULL, GSCHED_TYPE_DEBUG_FLAGS, GSCHED_DEBUG_NONE, flags));

  /**
   * GschedContext:memory-limit:
   *
   * The most bytes that each GPU's own pool starts with as its budget, or %GSCHED_NO_LIMIT.
   */
  g_object_class_install_property (
      object_class, PROP_MEMORY_LIMIT,
      g_param_spec_uint64 ("memory-limit", NULL, NULL, 0, G_MAXUINT64, GSCHED_NO_LIMIT, flags));

  /**
   * GschedContext:n-workers:
   *
   * The number of threads that run C kernels; 0 means one for each core that the process may use.
   */
  g_object_class_install_property (object_class, PROP_N_WORKERS,
                                   g_param_spec_uint ("n-workers", NULL, NULL, 0, 1024, 0, flags));
}

static void
gsched_context_init (GschedContext *self)
{
}

GschedEngine *
gsched_context_get_engine (GschedContext *self)
{
  return self->engine;
}

gboolean
gsched_context_check_owns (GschedContext *self, GschedContext *owner, const char *what, GError **error)
{
  if (owner != self)
    return gsched_fail (error, INVALID, "The %s belongs to another context", what);
  return TRUE;
}

/**
 * gsched_context_new:
 * @error: return location for an error
 *
 * Makes a context that may use every device. It touches no driver yet.
 *
 * Returns: (transfer full): the context
 */
GschedContext *
gsched_context_new (GError **error)
{
  return gsched_context_new_for_devices (NULL, error);
}

/**
 * gsched_context_new_for_devices:
 * @devices: (nullable) (array zero-terminated=1): see [property@Gsched.Context:devices]
 * @error: return location for an error
 *
 * Makes a context that uses only some devices. Naming a GPU loads Vulkan, to check that it exists.
 *
 * Returns: (transfer full): the context
 */
GschedContext *
gsched_context_new_for_devices (const char *const *devices, GError **error)
{
  return g_initable_new (GSCHED_TYPE_CONTEXT, NULL, error, "devices", devices, NULL);
}

/**
 * gsched_context_new_async:
 * @devices: (nullable) (array zero-terminated=1): see [property@Gsched.Context:devices]
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the context is made
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Context.new_for_devices], without blocking.
 */
void
gsched_context_new_async (const char *const *devices,
                          GCancellable *cancellable,
                          GAsyncReadyCallback callback,
                          gpointer user_data)
{
  g_async_initable_new_async (GSCHED_TYPE_CONTEXT, G_PRIORITY_DEFAULT, cancellable, callback, user_data, "devices",
                              devices, NULL);
}

/**
 * gsched_context_new_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Gsched.Context.new_async].
 *
 * Returns: (transfer full): the context
 */
GschedContext *
gsched_context_new_finish (GAsyncResult *result, GError **error)
{
  g_autoptr (GObject) source = g_async_result_get_source_object (result);

  return (GschedContext *) g_async_initable_new_finish (G_ASYNC_INITABLE (source), result, error);
}

/**
 * gsched_context_get_device:
 * @self: a context
 * @id: `cpu`, `gpu0`, `gpu1`…; or a GPU's render node or PCI address
 * @error: return location for an error
 *
 * Finds a device. Asking for `cpu` always succeeds, and does not load Vulkan.
 *
 * Returns: (transfer none): the device
 */
GschedDevice *
gsched_context_get_device (GschedContext *self, const char *id, GError **error)
{
  const GschedDeviceState *state;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (self) && id != NULL, NULL);

  state = gsched_device_list_find (self->engine->devices, id, error);
  if (state == NULL)
    return NULL;
  return wrap_device (self, state->index);
}

/**
 * gsched_context_list_skipped:
 * @self: a context
 *
 * Says why Vulkan, some GPU or some render node is not used, and the usual cure.
 *
 * Returns: (transfer full): a sentence for each
 */
char **
gsched_context_list_skipped (GschedContext *self)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  g_return_val_if_fail (GSCHED_IS_CONTEXT (self), NULL);

  gsched_device_list_add_gpus (self->engine->devices);
  for (guint i = 0; i < self->engine->devices->refusals->len; i++)
    g_strv_builder_add (builder, self->engine->devices->refusals->pdata[i]);
  return g_strv_builder_end (builder);
}

/**
 * gsched_context_get_file_pool:
 * @self: a context
 *
 * Gets the pool that counts the files that buffers and constants use with no conversion, whether read or
 * mapped: local `.npy` files of 64 KiB or more, and the external weights of models.
 *
 * Returns: (transfer none): the pool
 */
GschedMemoryPool *
gsched_context_get_file_pool (GschedContext *self)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (self), NULL);

  return self->file_pool;
}

/**
 * gsched_context_describe_machine:
 * @self: a context
 *
 * Lists the devices, and describes them as the planner sees them now.
 *
 * Returns: (transfer full): the description
 */
GschedMachine *
gsched_context_describe_machine (GschedContext *self)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (self), NULL);

  gsched_device_list_add_gpus (self->engine->devices);
  return gsched_machine_new_take (gsched_memory_manager_get_model (self->engine->memory));
}

/**
 * gsched_context_trim:
 * @self: a context
 *
 * Gives unused memory back from every pool, drops the values that incremental plans keep,
 * empties the caches of plans and of operators' shaders, and frees the pipelines that no plan,
 * launch or unfinished work holds.
 */
void
gsched_context_trim (GschedContext *self)
{
  g_return_if_fail (GSCHED_IS_CONTEXT (self));

  gsched_plan_cache_clear (&self->engine->plan_cache);
  gsched_shader_cache_clear (&self->engine->shader_cache);
  gsched_storage_cache_trim (self->engine->memory, NULL);
  gsched_memory_manager_trim (self->engine->memory);
  gsched_device_list_trim_pipelines (self->engine->devices);
}

/**
 * gsched_context_get_fd:
 * @self: a context
 * @error: return location for an error
 *
 * Gets a file descriptor that is readable while signals or callbacks are waiting to run. An event loop
 * other than GLib's polls it, and calls [method@Gsched.Context.dispatch].
 *
 * Returns: the descriptor, which stays the context's and is not to be read; or -1
 */
int
gsched_context_get_fd (GschedContext *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (self), -1);

  if (!gsched_engine_check_process (self->engine, error))
    return -1;
  return gsched_main_queue_get_fd (self->engine->system->main_queue, error);
}

/**
 * gsched_context_dispatch:
 * @self: a context
 *
 * Runs the signals and callbacks that are waiting, and nothing else of the main loop. If the context's
 * thread has ended, any thread that can acquire its main context stands for it.
 *
 * Returns: %FALSE, having done nothing, if this is not the context's thread
 */
gboolean
gsched_context_dispatch (GschedContext *self)
{
  g_autoptr (GschedContext) held = NULL;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (self), FALSE);

  if (!gsched_engine_check_process (self->engine, NULL))
    return FALSE;

  /* A handler may drop the caller's reference. */
  held = g_object_ref (self);
  return gsched_main_queue_serve (held->engine->system->main_queue);
}
