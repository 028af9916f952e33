/* Makes buffers and their slices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"

#include "api/gsched-context-private.h"
#include "io/gsched-npy.h"

/**
 * GschedBuffer:
 *
 * An array of one dtype, in row-major order.
 *
 * A buffer has no fixed place. Its bytes follow the work between pools, and several devices can hold
 * a copy while nothing writes it. All uses of a buffer take effect in the order that they were
 * submitted, and its memory is freed only after the last of them.
 *
 * If work fails, reading the bytes that it would have written gives its error, until they are
 * written anew.
 *
 * ```c
 * g_autoptr (GschedBuffer) x = gsched_buffer_new_from_bytes (context, "f32", (gint64[]) { 4 }, 1, bytes, &error);
 * g_autoptr (GBytes) result = gsched_buffer_read (x, NULL, &error);
 * ```
 */

enum
{
  PROP_CONTEXT = 1,
  PROP_DTYPE,
  PROP_SIZE
};

static guint ready_signal;

G_DEFINE_FINAL_TYPE (GschedBuffer, gsched_buffer, G_TYPE_OBJECT)

static void
gsched_buffer_finalize (GObject *object)
{
  GschedBuffer *self = GSCHED_BUFFER (object);

  gsched_buffer_release (self);
  gsched_array_type_clear (&self->type);
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_buffer_parent_class)->finalize (object);
}

static void
gsched_buffer_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedBuffer *self = GSCHED_BUFFER (object);

  switch (id)
    {
    case PROP_CONTEXT:
      g_value_set_object (value, self->context);
      break;
    case PROP_DTYPE:
      g_value_set_static_string (value, gsched_buffer_get_dtype (self));
      break;
    case PROP_SIZE:
      g_value_set_uint64 (value, self->type.bytes);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_buffer_class_init (GschedBufferClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags readable = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_buffer_finalize;
  object_class->get_property = gsched_buffer_get_property;

  /**
   * GschedBuffer:context:
   *
   * The context that the buffer belongs to.
   */
  g_object_class_install_property (object_class, PROP_CONTEXT,
                                   g_param_spec_object ("context", NULL, NULL, GSCHED_TYPE_CONTEXT, readable));

  /**
   * GschedBuffer:dtype:
   *
   * The type of the elements, such as `f32`.
   */
  g_object_class_install_property (object_class, PROP_DTYPE, g_param_spec_string ("dtype", NULL, NULL, NULL, readable));

  /**
   * GschedBuffer:size:
   *
   * The size in bytes.
   */
  g_object_class_install_property (object_class, PROP_SIZE,
                                   g_param_spec_uint64 ("size", NULL, NULL, 0, G_MAXUINT64, 0, readable));

  /**
   * GschedBuffer::ready:
   * @self: the buffer
   *
   * The pending writes to the buffer, and to any that it shares its bytes with, have ended, well or not.
   * It is emitted on the context's thread. While writes keep overlapping, it is put off.
   */
  ready_signal =
      g_signal_new ("ready", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
gsched_buffer_init (GschedBuffer *self)
{
}

/* Returns whether no write is pending. Another may have been submitted since the notice was posted, and then its end
 * posts the notice again. */
static gboolean
listen_again (GschedBuffer *self)
{
  if (!gsched_engine_check_process (gsched_context_get_engine (self->context), NULL))
    return FALSE;

  GSCHED_LOCKED (&self->lock);

  if (self->storage == NULL)
    return FALSE;
  gsched_pending_writes_listen (self->storage->pending_writes, &self->listener);
  return self->storage->pending_writes->count == 0;
}

static void
emit_ready (gpointer object)
{
  gboolean has_handler = g_signal_has_handler_pending (object, ready_signal, 0, FALSE);

  /* Eager work posts this for each buffer that it writes, so the common case leaves the storage's cache lines alone. */
  if (!has_handler && ((GschedBuffer *) object)->listener.is_permanent)
    return;
  if (listen_again (object) && has_handler)
    g_signal_emit (object, ready_signal, 0);
}

GschedBuffer *
gsched_buffer_new_take (GschedContext *context, const GschedArrayType *type, GschedStorage *storage, guint64 offset)
{
  GschedBuffer *self = g_object_new (GSCHED_TYPE_BUFFER, NULL);

  self->context = g_object_ref (context);
  gsched_array_type_copy (&self->type, type);
  self->offset = offset;
  self->storage = storage;
  self->listener.notice = gsched_notice_new (storage->memory->system->main_queue, self, emit_ready);
  gsched_pending_writes_listen (storage->pending_writes, &self->listener);
  return self;
}

gboolean
gsched_buffer_get_extent (GschedBuffer *self, GschedContext *context, GschedExtent *extent, GError **error)
{
  if (!GSCHED_IS_BUFFER (self) || self->context == NULL)
    return gsched_fail (error, INVALID, "A buffer that gsched has made is needed");
  if (context != NULL && !gsched_context_check_owns (context, self->context, "buffer", error))
    return FALSE;
  if (!gsched_engine_check_process (gsched_context_get_engine (self->context), error))
    return FALSE;

  gsched_lock (&self->lock);
  *extent = (GschedExtent){
    .offset = self->offset,
    .size = self->type.bytes,
    .row_bytes = self->row_bytes,
    .row_stride = self->row_stride,
  };
  if (self->storage != NULL)
    extent->storage = gsched_storage_ref (self->storage);
  gsched_unlock (&self->lock);

  if (extent->storage == NULL)
    return gsched_fail (error, RELEASED, "The buffer was released");
  return TRUE;
}

/**
 * gsched_buffer_new:
 * @context: a context
 * @dtype: the type of the elements, such as `f32` or `float32`
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @error: return location for an error
 *
 * Makes a buffer of zeros. It takes memory only when it is first used, and where.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new (GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error))
    return NULL;
  return gsched_buffer_new_take (
      context, &type,
      gsched_storage_new (gsched_context_get_engine (context)->memory, type.bytes, GSCHED_CONTENTS_ZEROS), 0);
}

/**
 * gsched_buffer_new_from_bytes:
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @bytes: the contents, of exactly the buffer's size
 * @error: return location for an error
 *
 * Makes a buffer that starts as @bytes, without copying them. Writing the buffer never changes @bytes.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_bytes (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GBytes *bytes, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context) && bytes != NULL, NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error) ||
      !gsched_check_bytes (&type, g_bytes_get_size (bytes), error))
    return NULL;
  return gsched_buffer_new_take (
      context, &type, gsched_storage_new_from_bytes (gsched_context_get_engine (context)->memory, bytes, FALSE), 0);
}

/**
 * gsched_buffer_new_from_npy:
 * @context: a context
 * @file: a NumPy `.npy` file, of any order and byte order
 * @dtype: (nullable): the type to convert to, or %NULL for the file's
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Makes a buffer from a file. Floats are rounded to a float @dtype; integers must fit.
 *
 * A file of up to 256 MiB is read at once, and may then change. A larger local one that needs no
 * conversion stays mapped: writing it in place changes the buffer, and cutting it short kills the process
 * with `SIGBUS`. Replace such a file by renaming another over it. Writing the buffer never changes the file.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_npy (
    GschedContext *context, GFile *file, const char *dtype, GCancellable *cancellable, GError **error)
{
  g_auto (GschedArray) array = { 0 };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context) && G_IS_FILE (file), NULL);

  if (!gsched_npy_load (file, dtype, &array, cancellable, error))
    return NULL;
  return gsched_buffer_new_take (
      context, &array.type,
      gsched_storage_new_from_bytes (gsched_context_get_engine (context)->memory, array.bytes, array.is_file), 0);
}

/**
 * gsched_buffer_slice:
 * @self: a buffer
 * @offset: the first element, counted in row-major order
 * @shape: (nullable) (array length=rank): the slice's shape
 * @rank: its number of dimensions
 * @error: return location for an error
 *
 * Makes a buffer that shares a contiguous part of this one's bytes. Work on slices that do not overlap
 * is not ordered, but they move between pools together.
 *
 * Returns: (transfer full): the slice
 */
GschedBuffer *
gsched_buffer_slice (GschedBuffer *self, gint64 offset, const gint64 *shape, gsize rank, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  g_auto (GschedExtent) extent = { 0 };
  guint64 first, start;

  if (!gsched_buffer_get_extent (self, NULL, &extent, error) || !gsched_buffer_check_packed (self, "sliced", error) ||
      !gsched_number_to_count (gsched_number_from_int (offset), &first, error) ||
      !gsched_array_type_init (&type, self->type.dtype, shape, rank, error) ||
      !gsched_array_type_locate (&self->type, first, &type, &start, error))
    return NULL;
  return gsched_buffer_new_take (self->context, &type, g_steal_pointer (&extent.storage), extent.offset + start);
}

/**
 * gsched_buffer_reinterpret:
 * @self: a buffer
 * @dtype: another type of element
 * @shape: (nullable) (array length=rank): a shape that gives the same size
 * @rank: its number of dimensions
 * @error: return location for an error
 *
 * Makes a buffer that shares all of this one's bytes, and sees them as another type.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_reinterpret (GschedBuffer *self, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  g_auto (GschedExtent) extent = { 0 };

  if (!gsched_buffer_get_extent (self, NULL, &extent, error) ||
      !gsched_buffer_check_packed (self, "reinterpreted", error) ||
      !gsched_array_type_parse (&type, dtype, shape, rank, error) || !gsched_check_bytes (&type, extent.size, error))
    return NULL;
  if (extent.offset % gsched_dtype_size (type.dtype) != 0)
    return gsched_fail_null (error, INVALID, "The slice starts at byte %" PRIu64 ", which is not aligned for %s",
                             extent.offset, type.dtype->name);
  return gsched_buffer_new_take (self->context, &type, g_steal_pointer (&extent.storage), extent.offset);
}

/**
 * gsched_buffer_release:
 * @self: a buffer
 *
 * Lets go of the memory now, for callers whose garbage collector would do so much later. Work that
 * was submitted, and slices, are not affected. Later uses of this buffer give %GSCHED_ERROR_RELEASED.
 */
void
gsched_buffer_release (GschedBuffer *self)
{
  g_autoptr (GschedStorage) storage = NULL;

  g_return_if_fail (GSCHED_IS_BUFFER (self));

  if (self->context == NULL || !gsched_engine_check_process (gsched_context_get_engine (self->context), NULL))
    return;

  gsched_lock (&self->lock);
  storage = g_steal_pointer (&self->storage);
  gsched_unlock (&self->lock);
  if (storage == NULL)
    return;

  gsched_pending_writes_stop_listening (storage->pending_writes, &self->listener);
  gsched_notice_close (self->listener.notice);
}

/**
 * gsched_buffer_get_context:
 * @self: a buffer
 *
 * Gets the context that the buffer belongs to.
 *
 * Returns: (transfer none): the context
 */
GschedContext *
gsched_buffer_get_context (GschedBuffer *self)
{
  g_return_val_if_fail (GSCHED_IS_BUFFER (self), NULL);

  return self->context;
}

/**
 * gsched_buffer_get_dtype:
 * @self: a buffer
 *
 * Gets [property@Gsched.Buffer:dtype].
 *
 * Returns: the type's short name
 */
const char *
gsched_buffer_get_dtype (GschedBuffer *self)
{
  g_return_val_if_fail (GSCHED_IS_BUFFER (self), NULL);

  return self->type.dtype != NULL ? self->type.dtype->name : "";
}

/**
 * gsched_buffer_get_shape:
 * @self: a buffer
 * @rank: (out): return location for the number of dimensions
 *
 * Gets the length of each dimension.
 *
 * Returns: (transfer none) (array length=rank): the lengths
 */
const gint64 *
gsched_buffer_get_shape (GschedBuffer *self, gsize *rank)
{
  g_return_val_if_fail (GSCHED_IS_BUFFER (self) && rank != NULL, NULL);

  *rank = self->type.rank;
  return self->type.shape;
}

/**
 * gsched_buffer_get_size:
 * @self: a buffer
 *
 * Gets [property@Gsched.Buffer:size].
 *
 * Returns: the bytes
 */
guint64
gsched_buffer_get_size (GschedBuffer *self)
{
  g_return_val_if_fail (GSCHED_IS_BUFFER (self), 0);

  return self->type.bytes;
}
