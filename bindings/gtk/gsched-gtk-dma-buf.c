/* Copies a picture into a dma-buf on the GPU, and makes a texture of that. It needs GTK 4.14.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gtk-dma-buf-private.h"

#include "base/gsched-async.h"

#include <glib/gstdio.h>

#if GTK_CHECK_VERSION(4, 14, 0)

/* DRM_FORMAT_ABGR8888, whose bytes are R, G, B and A, and DRM_FORMAT_MOD_LINEAR. */
#define FOURCC_RGBA ('A' | 'B' << 8 | '2' << 16 | '4' << 24)
#define MODIFIER_LINEAR 0
/* AMD's drivers import a linear image only if its stride is a multiple of this. Others need less. */
#define STRIDE_ALIGNMENT 256

typedef struct
{
  int fd;
  guint64 offset;
  gint64 width, height, stride;
} Plane;

/* Set on a context whose GPU, or the display, has no dma-bufs of this kind. */
static G_DEFINE_QUARK (gsched_gtk_has_no_dma_bufs, has_no_dma_bufs)

static void
plane_free (gpointer data)
{
  Plane *plane = data;

  if (plane->fd >= 0)
    g_close (plane->fd, NULL);
  g_free (plane);
}

/* The best GPU that has been given work, or NULL. Showing a picture is no reason to wake another. */
static GschedDevice *
find_gpu (GschedContext *context)
{
  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);
      GschedDeviceKind kind;
      gboolean is_opened;

      g_object_get (device, "kind", &kind, "opened", &is_opened, NULL);
      if (kind != GSCHED_DEVICE_KIND_CPU && is_opened)
        return g_steal_pointer (&device);
    }
  return NULL;
}

gboolean
gsched_gtk_dma_buf_is_possible (GschedBuffer *picture)
{
  GschedContext *context = gsched_buffer_get_context (picture);
  g_autoptr (GschedDevice) gpu = find_gpu (context);

  return gpu != NULL && gdk_display_get_default () != NULL &&
         g_object_get_qdata (G_OBJECT (context), has_no_dma_bufs_quark ()) == NULL;
}

static GschedBuffer *
allocate (GschedContext *context, gint64 size, GError **error)
{
  g_autoptr (GschedDevice) gpu = find_gpu (context);
  g_autoptr (GschedBuffer) memory = gsched_buffer_new_exportable (context, "u8", &size, 1, gpu, error);
  GschedImportPath path;

  if (memory == NULL || !gsched_buffer_get_import_path (memory, gpu, &path, error))
    return NULL;
  if (path != GSCHED_IMPORT_PATH_DMA_BUF)
    {
      g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, "The GPU's driver has no dma-bufs");
      return NULL;
    }
  return g_steal_pointer (&memory);
}

/* A texture never changes, so each has a dma-buf of its own, which lives as long as its descriptor. */
static gboolean
fill_plane (Plane *plane, GschedBuffer *picture, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedBuffer) memory = NULL;
  g_autoptr (GschedBuffer) rows = NULL;
  g_autoptr (GschedEvent) copied = NULL;
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (picture, &rank);

  plane->height = shape[0];
  plane->width = shape[1];
  plane->stride = (4 * plane->width + STRIDE_ALIGNMENT - 1) / STRIDE_ALIGNMENT * STRIDE_ALIGNMENT;
  memory = allocate (gsched_buffer_get_context (picture), plane->height * plane->stride, error);
  if (memory == NULL)
    return FALSE;
  rows = gsched_buffer_view_rows (memory, "u8", shape, rank, 0, plane->stride, error);
  if (rows == NULL)
    return FALSE;

  /* GTK takes no fence with a texture, so the copy must have ended. */
  copied = gsched_buffer_copy_from (rows, picture, error);
  if (copied == NULL || !gsched_event_wait (copied, cancellable, error))
    return FALSE;
  plane->fd = gsched_buffer_export_dma_buf (memory, &plane->offset, error);
  return plane->fd >= 0;
}

/* Allocating and importing call the driver and the kernel, which may take milliseconds. */
static gpointer
export_in_thread (gpointer picture, gpointer none, GCancellable *cancellable, GError **error)
{
  Plane *plane = g_new0 (Plane, 1);

  plane->fd = -1;
  if (!fill_plane (plane, picture, cancellable, error))
    g_clear_pointer (&plane, plane_free);
  return plane;
}

static const GschedAsyncClass exporting = {
  .work = export_in_thread,
  .free_result = plane_free,
};

void
gsched_gtk_dma_buf_texture_new_async (GschedBuffer *picture,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (picture, cancellable, callback, user_data);

  g_task_set_source_tag (task, gsched_gtk_dma_buf_texture_new_async);
  gsched_async_run_in_thread (task, &exporting, NULL);
}

/* Takes @plane. */
static GdkTexture *
build_texture (Plane *plane, GError **error)
{
  g_autoptr (GdkDmabufTextureBuilder) builder = gdk_dmabuf_texture_builder_new ();
  GdkTexture *texture;

  gdk_dmabuf_texture_builder_set_display (builder, gdk_display_get_default ());
  gdk_dmabuf_texture_builder_set_width (builder, plane->width);
  gdk_dmabuf_texture_builder_set_height (builder, plane->height);
  gdk_dmabuf_texture_builder_set_fourcc (builder, FOURCC_RGBA);
  gdk_dmabuf_texture_builder_set_modifier (builder, MODIFIER_LINEAR);
  gdk_dmabuf_texture_builder_set_premultiplied (builder, FALSE);
  gdk_dmabuf_texture_builder_set_n_planes (builder, 1);
  gdk_dmabuf_texture_builder_set_fd (builder, 0, plane->fd);
  gdk_dmabuf_texture_builder_set_offset (builder, 0, plane->offset);
  gdk_dmabuf_texture_builder_set_stride (builder, 0, plane->stride);

  texture = gdk_dmabuf_texture_builder_build (builder, plane_free, plane, error);
  if (texture == NULL)
    plane_free (plane);
  return texture;
}

GdkTexture *
gsched_gtk_dma_buf_texture_new_finish (GAsyncResult *result)
{
  GschedContext *context = gsched_buffer_get_context (g_task_get_source_object (G_TASK (result)));
  g_autoptr (GError) error = NULL;
  Plane *plane = g_task_propagate_pointer (G_TASK (result), &error);
  GdkTexture *texture = NULL;

  if (plane != NULL)
    texture = build_texture (plane, &error);
  if (texture != NULL)
    return texture;

  /* Other failures, such as a lack of memory, are this picture's alone. */
  g_debug ("No dma-buf texture: %s", error->message);
  if (plane != NULL || g_error_matches (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED))
    g_object_set_qdata (G_OBJECT (context), has_no_dma_bufs_quark (), GINT_TO_POINTER (TRUE));
  return NULL;
}

#else

gboolean
gsched_gtk_dma_buf_is_possible (GschedBuffer *picture)
{
  return FALSE;
}

void
gsched_gtk_dma_buf_texture_new_async (GschedBuffer *picture,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  g_assert_not_reached ();
}

GdkTexture *
gsched_gtk_dma_buf_texture_new_finish (GAsyncResult *result)
{
  g_assert_not_reached ();
}

#endif
