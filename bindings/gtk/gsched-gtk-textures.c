/* Makes buffers of textures, and textures of buffers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gtk-textures.h"

#include "base/gsched-i18n.h"
#include "gsched-gtk-dma-buf-private.h"

#if GTK_CHECK_VERSION(4, 10, 0)

static gboolean
is_deep (GdkMemoryFormat format)
{
  g_autoptr (GEnumClass) formats = g_type_class_ref (GDK_TYPE_MEMORY_FORMAT);

  /* GTK keeps adding formats, and tells their depth only in their names. */
  return strchr (g_enum_get_value (formats, format)->value_nick, '8') == NULL;
}

static GBytes *
download (GdkTexture *texture, const char **dtype, gsize *stride)
{
  g_autoptr (GdkTextureDownloader) downloader = gdk_texture_downloader_new (texture);

  if (is_deep (gdk_texture_get_format (texture)))
    {
      *dtype = "u16";
      gdk_texture_downloader_set_format (downloader, GDK_MEMORY_R16G16B16A16);
    }
  else
    {
      *dtype = "u8";
      gdk_texture_downloader_set_format (downloader, GDK_MEMORY_R8G8B8A8);
    }
  return gdk_texture_downloader_download_bytes (downloader, stride);
}

#else

static guint8
unpremultiply (guint8 colour, guint8 alpha)
{
  if (alpha == 0 || alpha == 255)
    return colour;
  return MIN (255, (colour * 255 + alpha / 2) / alpha);
}

/* This GTK gives only Cairo's format: a word of premultiplied ARGB for each pixel. */
static GBytes *
download (GdkTexture *texture, const char **dtype, gsize *stride)
{
  gsize n_pixels = (gsize) gdk_texture_get_width (texture) * gdk_texture_get_height (texture);
  guint32 *words = g_new (guint32, n_pixels);

  *dtype = "u8";
  *stride = (gsize) gdk_texture_get_width (texture) * 4;
  gdk_texture_download (texture, (guchar *) words, *stride);
  for (gsize i = 0; i < n_pixels; i++)
    {
      guint32 word = words[i];
      guint8 alpha = word >> 24;
      guint8 *pixel = (guint8 *) &words[i];

      pixel[0] = unpremultiply (word >> 16, alpha);
      pixel[1] = unpremultiply (word >> 8, alpha);
      pixel[2] = unpremultiply (word, alpha);
      pixel[3] = alpha;
    }
  return g_bytes_new_take (words, n_pixels * 4);
}

#endif

/**
 * gsched_gtk_buffer_from_texture:
 * @context: a context
 * @texture: a texture of any kind
 * @error: return location for an error
 *
 * Makes a picture of a texture's pixels, such as a [property@Gsched.Filter:source].
 *
 * The buffer's shape is [height, width, 4], and it holds RGBA with straight alpha. Its dtype is `u8`, or `u16` for a
 * texture of more than 8 bits a channel. Built for GTK 4.8, it is always `u8`, and translucent pixels have only the
 * precision of premultiplied ones.
 *
 * This may convert every pixel, so call it for a large texture on the thread that loaded it.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_gtk_buffer_from_texture (GschedContext *context, GdkTexture *texture, GError **error)
{
  g_autoptr (GschedBuffer) memory = NULL;
  g_autoptr (GBytes) bytes = NULL;
  const char *dtype;
  gsize stride;

  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);
  g_return_val_if_fail (GDK_IS_TEXTURE (texture), NULL);

  bytes = download (texture, &dtype, &stride);
  memory =
      gsched_buffer_new_from_bytes (context, "u8", (gint64[]){ (gint64) g_bytes_get_size (bytes) }, 1, bytes, error);
  if (memory == NULL)
    return NULL;
  return gsched_buffer_view_rows (memory, dtype,
                                  (gint64[]){ gdk_texture_get_height (texture), gdk_texture_get_width (texture), 4 }, 3,
                                  0, (gint64) stride, error);
}

static const struct
{
  const char *dtype;
  gint64 n_channels;
  GdkMemoryFormat format;
} formats[] = {
  { "u8", 3, GDK_MEMORY_R8G8B8 },           { "u8", 4, GDK_MEMORY_R8G8B8A8 },
  { "u16", 3, GDK_MEMORY_R16G16B16 },       { "u16", 4, GDK_MEMORY_R16G16B16A16 },
  { "f16", 3, GDK_MEMORY_R16G16B16_FLOAT }, { "f16", 4, GDK_MEMORY_R16G16B16A16_FLOAT },
  { "f32", 3, GDK_MEMORY_R32G32B32_FLOAT }, { "f32", 4, GDK_MEMORY_R32G32B32A32_FLOAT },
};

typedef struct
{
  GschedBuffer *buffer;
  int width, height;
  GdkMemoryFormat format;
} Picture;

static void
picture_free (gpointer data)
{
  Picture *picture = data;

  g_object_unref (picture->buffer);
  g_free (picture);
}

static gboolean
describe (Picture *picture, GError **error)
{
  g_autoptr (GString) lengths = g_string_new (NULL);
  const char *dtype = gsched_buffer_get_dtype (picture->buffer);
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (picture->buffer, &rank);
  gboolean has_area = rank == 3 && MIN (shape[0], shape[1]) > 0 && MAX (shape[0], shape[1]) <= G_MAXINT;

  for (gsize i = 0; has_area && i < G_N_ELEMENTS (formats); i++)
    if (g_str_equal (dtype, formats[i].dtype) && shape[2] == formats[i].n_channels)
      {
        picture->height = (int) shape[0];
        picture->width = (int) shape[1];
        picture->format = formats[i].format;
        return TRUE;
      }

  for (gsize i = 0; i < rank; i++)
    g_string_append_printf (lengths, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", shape[i]);
  g_set_error (
      error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
      _ ("A texture needs u8, u16, f16 or f32 [height, width, 3 or 4] with at least one pixel, and %s [%s] was given"),
      dtype, lengths->str);
  return FALSE;
}

/* The texture holds the bytes that a worker or the device has filled, so this thread copies nothing. */
static void
on_read (GObject *buffer, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;
  Picture *picture = g_task_get_task_data (task);
  GError *error = NULL;
  g_autoptr (GBytes) bytes = gsched_buffer_read_finish (picture->buffer, result, &error);

  if (bytes == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  g_task_return_pointer (task,
                         gdk_memory_texture_new (picture->width, picture->height, picture->format, bytes,
                                                 g_bytes_get_size (bytes) / picture->height),
                         g_object_unref);
}

static void
on_exported (GObject *buffer, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;
  GdkTexture *texture = gsched_gtk_dma_buf_texture_new_finish (result);

  /* If the buffer itself is at fault, the read says so. */
  if (texture != NULL)
    g_task_return_pointer (task, texture, g_object_unref);
  else
    gsched_buffer_read_async (GSCHED_BUFFER (buffer), g_task_get_cancellable (task), on_read, g_object_ref (task));
}

/**
 * gsched_gtk_texture_from_buffer_async:
 * @buffer: RGB or RGBA with straight alpha: [height, width, 3 or 4] of `u8`, `u16`, `f16` or `f32`
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the texture is there
 * @user_data: data for @callback
 *
 * Makes a texture of a picture, once the work that writes it has ended. Call it on GTK's thread, which copies no
 * pixels. Submit nothing that writes @buffer until @callback is called; after that, writes leave the texture as it is.
 *
 * From GTK 4.14, `u8` RGBA becomes a dma-buf texture if the driver of the context's GPU has dma-bufs and the default
 * display takes them. Anything else becomes a [class@Gdk.MemoryTexture].
 *
 * Since: 0.2
 */
void
gsched_gtk_texture_from_buffer_async (GschedBuffer *buffer,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;
  Picture *picture;

  g_return_if_fail (GSCHED_IS_BUFFER (buffer));
  g_return_if_fail (cancellable == NULL || G_IS_CANCELLABLE (cancellable));

  picture = g_new0 (Picture, 1);
  picture->buffer = g_object_ref (buffer);
  task = g_task_new (NULL, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_gtk_texture_from_buffer_async);
  g_task_set_task_data (task, picture, picture_free);

  if (!describe (picture, &error))
    g_task_return_error (task, error);
  else if (picture->format == GDK_MEMORY_R8G8B8A8 && gsched_gtk_dma_buf_is_possible (buffer))
    gsched_gtk_dma_buf_texture_new_async (buffer, cancellable, on_exported, g_steal_pointer (&task));
  else
    gsched_buffer_read_async (buffer, cancellable, on_read, g_steal_pointer (&task));
}

/**
 * gsched_gtk_texture_from_buffer_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@GschedGtk.texture_from_buffer_async].
 *
 * Returns: (transfer full): the texture
 *
 * Since: 0.2
 */
GdkTexture *
gsched_gtk_texture_from_buffer_finish (GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, NULL), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
