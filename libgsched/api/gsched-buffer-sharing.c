/* Buffers of memory that others use too: dma-bufs, memfds and the caller's own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-context-private.h"
#include "api/gsched-device-private.h"
#include "run/memory/gsched-import.h"

/* Takes over @memory, also on failure. @owner is the GPU that allocated it, or NULL. */
static GschedBuffer *
new_shared (GschedContext *context,
            const GschedArrayType *type,
            const GschedForeignMemory *memory,
            GschedBorrowedMemory borrowed,
            GschedDeviceState *owner,
            GError **error)
{
  GschedEngine *engine = gsched_context_get_engine (context);
  GschedReplica *replica;

  borrowed.is_writable = memory->is_writable;
  replica = gsched_replica_new_shared (engine->memory, memory, type->bytes, &borrowed, owner, error);
  if (replica == NULL)
    return NULL;
  return gsched_buffer_new_take (context, type, gsched_storage_new_shared (replica), 0);
}

static GschedBuffer *
new_from_fd (GschedContext *context,
             const GschedArrayType *type,
             int fd,
             gboolean is_dma_buf,
             gint64 offset,
             GschedDeviceState *owner,
             GError **error)
{
  GschedForeignMemory memory;

  if (offset < 0 || offset % gsched_dtype_size (type->dtype) != 0)
    return gsched_fail_null (error, INVALID, "%s cannot start at byte %" PRId64, type->dtype->name, offset);
  if (!gsched_engine_check_process (gsched_context_get_engine (context), error) ||
      !gsched_foreign_memory_open (&memory, fd, is_dma_buf, offset, type->bytes, error))
    return NULL;
  return new_shared (context, type, &memory, (GschedBorrowedMemory){ 0 }, owner, error);
}

static GschedBuffer *
new_wrapped (GschedContext *context,
             const char *dtype,
             const gint64 *shape,
             gsize rank,
             gpointer memory,
             gsize size,
             GschedWrapFlags flags,
             GDestroyNotify release,
             gpointer user_data,
             GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  GschedForeignMemory foreign = {
    .fd = -1,
    .is_writable = !(flags & GSCHED_WRAP_READ_ONLY),
    .is_volatile = (flags & GSCHED_WRAP_VOLATILE) != 0,
    .mapped = size > 0 ? memory : NULL,
    .size = size,
  };
  GschedBorrowedMemory borrowed = {
    .releases_on_main = !(flags & GSCHED_WRAP_RELEASE_ON_ANY_THREAD),
    .release = release,
    .data = user_data,
  };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context) && (memory != NULL || size == 0), NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error) || !gsched_check_bytes (&type, size, error))
    return NULL;
  return new_shared (context, &type, &foreign, borrowed, NULL, error);
}

/**
 * gsched_buffer_new_wrapped: (skip)
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @memory: writable memory, aligned for @dtype
 * @size: its size, which is exactly the buffer's
 * @release: (nullable): called on the context's thread after the last use; not called on failure
 * @user_data: data for @release
 * @error: return location for an error
 *
 * Makes a buffer of the caller's own memory. Work that writes the buffer on a GPU ends only when the
 * result is in @memory. To change @memory yourself, map the buffer for writing.
 *
 * A GPU that shares the host's memory uses @memory in place if it starts on a page.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_wrapped (GschedContext *context,
                           const char *dtype,
                           const gint64 *shape,
                           gsize rank,
                           gpointer memory,
                           gsize size,
                           GDestroyNotify release,
                           gpointer user_data,
                           GError **error)
{
  return new_wrapped (context, dtype, shape, rank, memory, size, GSCHED_WRAP_NONE, release, user_data, error);
}

/**
 * gsched_buffer_new_wrapped_full: (skip)
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @memory: (array length=size) (element-type guint8): memory that is aligned for @dtype
 * @size: its size, which is exactly the buffer's
 * @flags: how @memory is used and released
 * @release: (nullable) (scope async) (closure user_data): called once: after the last use, or on failure
 * @user_data: data for @release
 * @error: return location for an error
 *
 * As gsched_buffer_new_wrapped(), with flags. A producer that has a pool of frames wants
 * %GSCHED_WRAP_RELEASE_ON_ANY_THREAD, so that it gets them back while the main loop is busy.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_buffer_new_wrapped_full (GschedContext *context,
                                const char *dtype,
                                const gint64 *shape,
                                gsize rank,
                                gpointer memory,
                                gsize size,
                                GschedWrapFlags flags,
                                GschedReleaseFunc release,
                                gpointer user_data,
                                GError **error)
{
  GschedBuffer *self = new_wrapped (context, dtype, shape, rank, memory, size, flags, release, user_data, error);

  if (self == NULL && release != NULL)
    release (user_data);
  return self;
}

static gboolean
check_address (const GschedArrayType *type, guint64 address, GError **error)
{
  gboolean is_possible = address != 0 && address <= G_MAXSIZE && address % gsched_dtype_size (type->dtype) == 0;

  if (type->bytes > 0 && !is_possible)
    return gsched_fail (error, INVALID, "%s cannot start at the address 0x%" PRIx64, type->dtype->name, address);
  return TRUE;
}

/**
 * gsched_buffer_new_from_address:
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @address: where the elements are, which must be aligned for @dtype
 * @flags: how the memory is used and released
 * @release: (nullable) (scope async) (closure user_data): called once: after the last use, or on failure
 * @user_data: data for @release
 * @error: return location for an error
 *
 * As gsched_buffer_new_wrapped_full(), for a binding that knows memory by a number, as NumPy's array interface gives
 * it. The caller vouches that the memory is there, and keeps it until @release is called.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_buffer_new_from_address (GschedContext *context,
                                const char *dtype,
                                const gint64 *shape,
                                gsize rank,
                                guint64 address,
                                GschedWrapFlags flags,
                                GschedReleaseFunc release,
                                gpointer user_data,
                                GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  gpointer memory = GSIZE_TO_POINTER (address); /* NOLINT(performance-no-int-to-ptr) */

  if (gsched_array_type_parse (&type, dtype, shape, rank, error) && check_address (&type, address, error))
    return gsched_buffer_new_wrapped_full (context, dtype, shape, rank, memory, type.bytes, flags, release, user_data,
                                           error);

  if (release != NULL)
    release (user_data);
  return NULL;
}

/**
 * gsched_buffer_new_from_dma_buf:
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @fd: a dma-buf of linear layout, which stays the caller's: gsched keeps a duplicate
 * @offset: the byte of the dma-buf at which the buffer starts
 * @error: return location for an error
 *
 * Makes a buffer of a dma-buf, such as a camera's frame. Each piece of work sees the bytes as they are
 * when it starts, and first waits for the fences on the dma-buf. If @fd is read-only, so is the buffer.
 *
 * A dma-buf that the host cannot map is imported into a GPU at once, which opens that GPU.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_dma_buf (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, int fd, gint64 offset, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error))
    return NULL;
  return new_from_fd (context, &type, fd, TRUE, offset, NULL, error);
}

/**
 * gsched_buffer_new_from_memfd:
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @fd: a memfd or other shared memory, which stays the caller's: gsched keeps a duplicate
 * @offset: the byte of the file at which the buffer starts
 * @error: return location for an error
 *
 * Makes a buffer of shared memory. Each piece of work sees the bytes as they are when it starts. If
 * @fd is read-only or sealed against writing, the buffer is read-only.
 *
 * The file must not shrink. Take it from another process only if it has `F_SEAL_SHRINK`.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_from_memfd (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, int fd, gint64 offset, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error))
    return NULL;
  return new_from_fd (context, &type, fd, FALSE, offset, NULL, error);
}

/**
 * gsched_buffer_new_exportable:
 * @context: a context
 * @dtype: the type of the elements
 * @shape: (nullable) (array length=rank): the length of each dimension
 * @rank: the number of dimensions
 * @device: (nullable): the device whose memory is preferred; it is opened
 * @error: return location for an error
 *
 * Makes a buffer in a new dma-buf, for [method@Gsched.Buffer.export_dma_buf]. Its contents are unspecified.
 *
 * The memory is @device's if its driver exports dma-bufs. Otherwise it is the host's, from udmabuf or
 * the system's dma-heap. With none of these the error is %GSCHED_ERROR_UNSUPPORTED.
 *
 * Returns: (transfer full): the buffer
 */
GschedBuffer *
gsched_buffer_new_exportable (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GschedDevice *device, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  GSCHED_AUTO_FD int fd = -1;
  GschedDeviceState *preferred = NULL;
  GschedDeviceState *owner;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context) && (device == NULL || GSCHED_IS_DEVICE (device)), NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error))
    return NULL;
  if (device != NULL)
    {
      preferred = gsched_device_open_state (device, context, error);
      if (preferred == NULL)
        return NULL;
    }

  fd = gsched_allocate_exportable (preferred, type.bytes, &owner, error);
  if (fd < 0)
    return NULL;
  return new_from_fd (context, &type, fd, TRUE, 0, owner, error);
}

/**
 * gsched_buffer_export_dma_buf:
 * @self: a buffer that is exportable or was made of a dma-buf, or a slice of one
 * @offset: (out) (optional): the byte of the dma-buf at which the buffer starts
 * @error: return location for an error
 *
 * Gets the dma-buf behind the buffer. It waits for nothing: whoever gets it must not read it before the
 * work that writes it has ended.
 *
 * Returns: a new file descriptor, which the caller must close; or -1
 */
int
gsched_buffer_export_dma_buf (GschedBuffer *self, guint64 *offset, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };
  const GschedReplica *replica;

  if (!gsched_buffer_get_extent (self, NULL, &extent, error) || !gsched_buffer_check_packed (self, "exported", error))
    return -1;
  replica = extent.storage->shared_replica;
  if (replica == NULL || !replica->resource.shared->memory.is_dma_buf)
    {
      g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED,
                           _ ("The buffer is not in a dma-buf; make it with gsched_buffer_new_exportable()"));
      return -1;
    }
  if (offset != NULL)
    *offset = replica->resource.offset + extent.offset;
  return gsched_duplicate_fd (replica->resource.shared->memory.fd, error);
}

/**
 * gsched_buffer_get_import_path:
 * @self: a buffer
 * @device: a device of its context; it is opened
 * @path: (out): the way
 * @error: return location for an error
 *
 * Gets the way by which @device reaches a buffer of shared memory. If the device has not used the
 * buffer yet, this imports it.
 *
 * Returns: whether it succeeded
 */
gboolean
gsched_buffer_get_import_path (GschedBuffer *self, GschedDevice *device, GschedImportPath *path, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };
  GschedDeviceState *state;

  g_return_val_if_fail (GSCHED_IS_DEVICE (device) && path != NULL, FALSE);

  if (!gsched_buffer_get_extent (self, NULL, &extent, error))
    return FALSE;
  state = gsched_device_open_state (device, self->context, error);
  if (state == NULL)
    return FALSE;

  if (extent.storage->shared_replica != NULL)
    *path = gsched_replica_import (extent.storage->shared_replica, state);
  else
    *path = GSCHED_IMPORT_PATH_NONE;
  return TRUE;
}
