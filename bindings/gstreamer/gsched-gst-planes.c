/* Memory of our own allocator is a buffer already. A dma-buf is imported once, and any other memory is wrapped for one
 * frame.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-planes.h"

#include <gst/allocators/gstdmabuf.h>

#include "base/gsched-i18n.h"
#include "gsched-gst-allocator.h"

void
gsched_gst_get_plane_shape (const GstVideoInfo *info, guint plane, gint64 shape[3])
{
  int components[GST_VIDEO_MAX_COMPONENTS];

  gst_video_format_info_component (info->finfo, plane, components);
  shape[0] = GST_VIDEO_INFO_COMP_HEIGHT (info, components[0]);
  shape[1] = GST_VIDEO_INFO_COMP_WIDTH (info, components[0]);
  shape[2] = GST_VIDEO_INFO_COMP_PSTRIDE (info, components[0]);
}

void
gsched_gst_set_unreadable (GError **error)
{
  g_set_error_literal (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, _ ("The memory of a frame cannot be read"));
}

/* The memory keeps the buffer, so a pool's dma-bufs are each imported once. Gives NULL if it cannot be imported. */
static GschedBuffer *
import_dma_buf (GschedContext *context, GstMemory *memory)
{
  GQuark key = g_quark_from_static_string ("gsched-gst-dma-buf");
  g_autoptr (GschedBuffer) buffer = NULL;
  gint64 size = (gint64) memory->maxsize;
  static GMutex lock;

  /* After a tee two elements have one memory, on two threads. */
  g_mutex_lock (&lock);
  g_set_object (&buffer, gst_mini_object_get_qdata (GST_MINI_OBJECT (memory), key));
  if (buffer == NULL || gsched_buffer_get_context (buffer) != context)
    {
      g_clear_object (&buffer);
      buffer = gsched_buffer_new_from_dma_buf (context, "u8", &size, 1, gst_dmabuf_memory_get_fd (memory), 0, NULL);
      if (buffer != NULL)
        gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), key, g_object_ref (buffer), g_object_unref);
    }
  g_mutex_unlock (&lock);
  return g_steal_pointer (&buffer);
}

static void
release_map (gpointer data)
{
  GstMapInfo *map = data;
  GstMemory *memory = map->memory;

  gst_memory_unmap (memory, map);
  gst_memory_unref (memory);
  g_free (map);
}

/* Gives @size bytes from @offset on. */
static GschedBuffer *
wrap (GschedContext *context, GstMemory *memory, gsize offset, gint64 size, GError **error)
{
  GschedWrapFlags flags = GSCHED_WRAP_READ_ONLY | GSCHED_WRAP_RELEASE_ON_ANY_THREAD;
  g_autofree GstMapInfo *map = g_new0 (GstMapInfo, 1);
  guint8 *bytes;

  /* This copies memory that cannot be mapped as it is. */
  if (gst_memory_make_mapped (gst_memory_ref (memory), map, GST_MAP_READ) == NULL)
    {
      gsched_gst_set_unreadable (error);
      return NULL;
    }
  bytes = map->data + offset;
  return gsched_buffer_new_wrapped_full (context, "u8", &size, 1, bytes, size, flags, release_map,
                                         g_steal_pointer (&map), error);
}

GschedBuffer *
gsched_gst_import_plane (
    GschedContext *context, GstBuffer *frame, const GstVideoInfo *info, guint plane, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (frame);
  gsize offset = meta != NULL ? meta->offset[plane] : GST_VIDEO_INFO_PLANE_OFFSET (info, plane);
  gint64 stride = meta != NULL ? meta->stride[plane] : GST_VIDEO_INFO_PLANE_STRIDE (info, plane);
  g_autoptr (GschedBuffer) bytes = NULL;
  g_autoptr (GstMemory) memory = NULL;
  guint first, n_memories;
  gint64 shape[3], span;

  gsched_gst_get_plane_shape (info, plane, shape);
  span = (shape[0] - 1) * stride + shape[1] * shape[2];
  if (stride < shape[1] * shape[2] || !gst_buffer_find_memory (frame, offset, span, &first, &n_memories, &offset))
    {
      g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                   _ ("A frame of %zu bytes with a stride of %" PRId64 " cannot hold %d × %d pixels of %s"),
                   gst_buffer_get_size (frame), stride, info->width, info->height, GST_VIDEO_INFO_NAME (info));
      return NULL;
    }

  memory = gst_buffer_get_memory_range (frame, first, (int) n_memories);
  if (gst_is_dmabuf_memory (memory))
    bytes = import_dma_buf (context, memory);
  else
    bytes = gsched_gst_memory_dup_buffer (memory, context);
  if (bytes != NULL)
    return gsched_buffer_view_rows (bytes, "u8", shape, 3, (gint64) (memory->offset + offset), stride, error);

  bytes = wrap (context, memory, offset, span, error);
  return bytes != NULL ? gsched_buffer_view_rows (bytes, "u8", shape, 3, 0, stride, error) : NULL;
}
