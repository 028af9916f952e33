/* Loads and saves buffers as .npy files and images.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include "io/gsched-files.h"

#define CHANNELS 4

/* gdk-pixbuf's name for the format that the path asks for, or NULL. */
static const char *
image_format (const char *path)
{
  g_autofree char *lower = g_ascii_strdown (path, -1);

  if (g_str_has_suffix (lower, ".png"))
    return "png";
  return g_str_has_suffix (lower, ".jpg") || g_str_has_suffix (lower, ".jpeg") ? "jpeg" : NULL;
}

static GschedBuffer *
load_image (GschedContext *context, GFile *file, GError **error)
{
  g_autoptr (GdkPixbuf) stored = gdk_pixbuf_new_from_file (g_file_peek_path (file), error);
  g_autoptr (GdkPixbuf) upright = stored != NULL ? gdk_pixbuf_apply_embedded_orientation (stored) : NULL;
  /* A fresh image with four channels has no padding between its rows. */
  g_autoptr (GdkPixbuf) image = upright != NULL ? gdk_pixbuf_add_alpha (upright, FALSE, 0, 0, 0) : NULL;
  g_autoptr (GBytes) bytes = image != NULL ? gdk_pixbuf_read_pixel_bytes (image) : NULL;

  if (bytes != NULL)
    return gsched_buffer_new_from_bytes (
        context, "u8", (gint64[]){ gdk_pixbuf_get_height (image), gdk_pixbuf_get_width (image), CHANNELS }, 3, bytes,
        error);
  if (stored != NULL)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY, "There is no memory for the image");
  gsched_file_blame (file, error);
  return NULL;
}

GschedBuffer *
load_array (GschedContext *context, const char *path, const char *dtype, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  if (image_format (path) != NULL || (g_file_test (path, G_FILE_TEST_IS_REGULAR) && !g_str_has_suffix (path, ".npy") &&
                                      gdk_pixbuf_get_file_info (path, NULL, NULL) != NULL))
    return load_image (context, file, error);
  return gsched_buffer_new_from_npy (context, file, dtype, error);
}

gboolean
check_savable (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);

  if (!g_file_test (folder, G_FILE_TEST_IS_DIR))
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, "%s: There is no folder %s", path, folder);
  else if (image_format (path) != NULL &&
           (!g_str_equal (dtype, "u8") || rank != 3 || shape[2] != CHANNELS || MIN (shape[0], shape[1]) < 1 ||
            MAX (shape[0], shape[1]) > G_MAXINT / CHANNELS))
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                 "%s: An image needs a u8 tensor of shape [height, width, 4] that is not empty; a .npy file takes any",
                 path);
  else
    return TRUE;
  return FALSE;
}

static gboolean
save_image (GschedBuffer *buffer, GFile *file, const char *format, GError **error)
{
  g_autoptr (GBytes) bytes = gsched_buffer_read (buffer, NULL, error);
  g_autoptr (GdkPixbuf) image = NULL;
  g_autofree char *encoded = NULL;
  gsize rank, size;
  const gint64 *shape = gsched_buffer_get_shape (buffer, &rank);

  if (bytes == NULL)
    return FALSE;
  image = gdk_pixbuf_new_from_bytes (bytes, GDK_COLORSPACE_RGB, TRUE, 8, (int) shape[1], (int) shape[0],
                                     (int) shape[1] * CHANNELS);
  if (!gdk_pixbuf_save_to_buffer (image, &encoded, &size, format, error,
                                  g_str_equal (format, "jpeg") ? "quality" : NULL, "95", NULL))
    return gsched_file_blame (file, error);
  return gsched_file_replace (file, encoded, size, NULL, error);
}

gboolean
save_array (GschedBuffer *buffer, const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  return image_format (path) != NULL ? save_image (buffer, file, image_format (path), error)
                                     : gsched_buffer_save_npy (buffer, file, NULL, error);
}
