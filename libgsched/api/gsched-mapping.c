/* The public class of a mapping, around a host lock or a callback's argument.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-mapping-private.h"

#include "api/gsched-buffer-private.h"
#include "run/memory/gsched-host-access.h"

/**
 * GschedMapping:
 *
 * Bytes that the host may touch for a while.
 *
 * One from [method@Gsched.Buffer.map] ends with [method@Gsched.Mapping.unmap], or when it is dropped.
 * One that a callback operation gets ends when the callback returns. A mapping is for one thread at a time.
 */
struct _GschedMapping
{
  GObject parent_instance;
  GschedContext *context; /* with @host_lock, only for a buffer */
  GschedHostLock host_lock;
  const GschedJob *job; /* whose uses include @region, while it is mapped */
  GschedArrayType type;
  GschedRegion region; /* from the first row to the last */
  guint64 row_stride;  /* 0 unless there are gaps between them */
  gboolean is_mapped;
};

G_DEFINE_FINAL_TYPE (GschedMapping, gsched_mapping, G_TYPE_OBJECT)

static void
gsched_mapping_finalize (GObject *object)
{
  GschedMapping *self = GSCHED_MAPPING (object);

  gsched_mapping_unmap (self);
  gsched_array_type_clear (&self->type);
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_mapping_parent_class)->finalize (object);
}

static void
gsched_mapping_class_init (GschedMappingClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_mapping_finalize;
}

static void
gsched_mapping_init (GschedMapping *self)
{
}

GschedMapping *
gsched_mapping_new_for_buffer (GschedBuffer *buffer, GschedAccess access, GError **error)
{
  g_autoptr (GschedMapping) self = g_object_new (GSCHED_TYPE_MAPPING, NULL);
  g_auto (GschedExtent) extent = { 0 };

  if (access == GSCHED_ACCESS_NONE || (access & ~GSCHED_ACCESS_READ_WRITE))
    return gsched_fail_null (error, INVALID, "A buffer is mapped to be read, written or both");
  if (!gsched_buffer_get_extent (buffer, NULL, &extent, error) ||
      !gsched_host_lock_begin (extent, access, &self->host_lock, error))
    return NULL;

  self->context = g_object_ref (buffer->context);
  self->job = self->host_lock.exit;
  self->row_stride = extent.row_stride;
  gsched_array_type_copy (&self->type, &buffer->type);
  return g_steal_pointer (&self);
}

GschedJob *
gsched_mapping_get_entry (GschedMapping *self)
{
  return self->host_lock.entry;
}

gboolean
gsched_mapping_enter (GschedMapping *self, GError **error)
{
  self->is_mapped = gsched_host_lock_enter (&self->host_lock, &self->region, error);
  return self->is_mapped;
}

GschedMapping *
gsched_mapping_new_for_region (const GschedArrayType *type, const GschedRegion *region, const GschedJob *job)
{
  GschedMapping *self = g_object_new (GSCHED_TYPE_MAPPING, NULL);

  gsched_array_type_copy (&self->type, type);
  self->job = job;
  self->region = *region;
  self->is_mapped = TRUE;
  return self;
}

/**
 * gsched_mapping_get_dtype:
 * @self: a mapping
 *
 * Gets the type of the elements.
 *
 * Returns: the type's short name
 */
const char *
gsched_mapping_get_dtype (GschedMapping *self)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), NULL);

  return self->type.dtype != NULL ? self->type.dtype->name : "";
}

/**
 * gsched_mapping_get_shape:
 * @self: a mapping
 * @rank: (out): return location for the number of dimensions
 *
 * Gets the length of each dimension.
 *
 * Returns: (transfer none) (array length=rank): the lengths
 */
const gint64 *
gsched_mapping_get_shape (GschedMapping *self, gsize *rank)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self) && rank != NULL, NULL);

  *rank = self->type.rank;
  return self->type.shape;
}

/**
 * gsched_mapping_get_size:
 * @self: a mapping
 *
 * Gets the size, without any gaps between the rows.
 *
 * Returns: the bytes
 */
guint64
gsched_mapping_get_size (GschedMapping *self)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), 0);

  return self->type.bytes;
}

/**
 * gsched_mapping_get_row_stride:
 * @self: a mapping
 *
 * Gets how far apart the rows lie in [the mapped memory][method@Gsched.Mapping.get_memory]. Any bytes between them
 * are not the mapping's, and must not be written. A callback's mappings have none.
 *
 * Returns: the bytes from the start of one row to that of the next
 *
 * Since: 0.2
 */
guint64
gsched_mapping_get_row_stride (GschedMapping *self)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), 0);

  return self->row_stride != 0 ? self->row_stride : gsched_array_type_get_row_bytes (&self->type);
}

/**
 * gsched_mapping_get_access:
 * @self: a mapping
 *
 * Tells what may be done to the bytes.
 *
 * Returns: the access, or %GSCHED_ACCESS_NONE once the mapping has ended
 */
GschedAccess
gsched_mapping_get_access (GschedMapping *self)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), GSCHED_ACCESS_NONE);

  return self->is_mapped ? self->region.access : GSCHED_ACCESS_NONE;
}

/**
 * gsched_mapping_get_memory:
 * @self: a mapping
 * @size: (out) (optional): return location for the number of bytes
 *
 * Gets the bytes in place, with any gaps between the rows. They are good until the mapping ends. Python and JavaScript
 * get a copy.
 *
 * Returns: (transfer none) (nullable) (array length=size) (element-type guint8): the bytes; %NULL if the
 *   mapping is empty or has ended
 */
gpointer
gsched_mapping_get_memory (GschedMapping *self, gsize *size)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), NULL);

  if (size != NULL)
    *size = self->is_mapped ? self->region.size : 0;
  return self->is_mapped ? gsched_region_pointer (&self->region) : NULL;
}

/**
 * gsched_mapping_pin:
 * @self: a mapping
 * @error: return location for an error
 *
 * Gets the mapped memory itself, and keeps it from being freed. It is for bindings, whose arrays may
 * outlive the mapping. After the mapping has ended, the bytes mean nothing and must not be written.
 *
 * A pin does not keep the buffer in its pool. When the buffer moves or is freed, the memory is the pin's alone, and
 * counts against no budget.
 *
 * Returns: (transfer full): the memory, which unlike other bytes may change
 */
GBytes *
gsched_mapping_pin (GschedMapping *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_MAPPING (self), NULL);

  if (!self->is_mapped)
    return gsched_fail_null (error, RELEASED, "The mapping has ended");
  return gsched_region_pin (&self->region, self->job);
}

static gboolean
check_access (GschedMapping *self, GschedAccess access, GError **error)
{
  if (!self->is_mapped)
    return gsched_fail (error, RELEASED, "The mapping has ended");
  if (!(self->region.access & access))
    return gsched_fail (error, INVALID, "The bytes are not mapped to be %s",
                        access == GSCHED_ACCESS_READ ? "read" : "written");
  return TRUE;
}

/* Finds byte @offset of the rows, and limits @size to those that follow it with no gap. */
static guint8 *
locate (GschedMapping *self, guint64 offset, gsize *size)
{
  guint8 *memory = gsched_region_pointer (&self->region);
  guint64 row_bytes = gsched_array_type_get_row_bytes (&self->type);

  if (self->row_stride == 0)
    return memory + offset;
  *size = MIN (*size, row_bytes - offset % row_bytes);
  return memory + offset / row_bytes * self->row_stride + offset % row_bytes;
}

/**
 * gsched_mapping_read:
 * @self: a mapping
 * @error: return location for an error
 *
 * Copies the bytes, without any gaps between the rows, for a language that cannot use their address.
 *
 * Returns: (transfer full): the copy
 */
GBytes *
gsched_mapping_read (GschedMapping *self, GError **error)
{
  guint8 *copy;

  g_return_val_if_fail (GSCHED_IS_MAPPING (self), NULL);

  if (!check_access (self, GSCHED_ACCESS_READ, error))
    return NULL;

  copy = g_malloc (self->type.bytes);
  for (gsize done = 0; done < self->type.bytes;)
    {
      gsize count = self->type.bytes - done;
      const guint8 *row = locate (self, done, &count);

      memcpy (copy + done, row, count);
      done += count;
    }
  return g_bytes_new_take (copy, self->type.bytes);
}

/**
 * gsched_mapping_write:
 * @self: a mapping
 * @offset: where to write, in bytes, not counting any gaps between the rows
 * @bytes: what to write
 * @error: return location for an error
 *
 * Copies bytes in, for a language that cannot use their address.
 *
 * Returns: whether they fit
 */
gboolean
gsched_mapping_write (GschedMapping *self, gint64 offset, GBytes *bytes, GError **error)
{
  gsize size;
  const guint8 *data;

  g_return_val_if_fail (GSCHED_IS_MAPPING (self) && bytes != NULL, FALSE);

  data = g_bytes_get_data (bytes, &size);
  if (!check_access (self, GSCHED_ACCESS_WRITE, error))
    return FALSE;
  if (offset < 0 || gsched_add_saturating (offset, size) > self->type.bytes)
    return gsched_fail (error, INVALID, "%zu bytes at %" PRId64 " do not lie within the %" PRIu64 " that are mapped",
                        size, offset, self->type.bytes);

  for (gsize done = 0; done < size;)
    {
      gsize count = size - done;
      guint8 *row = locate (self, offset + done, &count);

      memmove (row, data + done, count);
      done += count;
    }
  return TRUE;
}

/**
 * gsched_mapping_unmap:
 * @self: a mapping
 *
 * Ends the mapping, and lets the work that waits for it go on. A second call does nothing.
 */
void
gsched_mapping_unmap (GschedMapping *self)
{
  g_return_if_fail (GSCHED_IS_MAPPING (self));

  if (self->host_lock.exit != NULL)
    gsched_host_lock_end (&self->host_lock, self->is_mapped ? &self->region : NULL);
  self->is_mapped = FALSE;
}
