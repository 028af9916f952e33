/* Loads and saves buffers as .npy files and images.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include "base/gsched-files.h"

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
  gsched_fail_in_file (file, error);
  return NULL;
}

GschedBuffer *
load_array (GschedContext *context, const char *path, const char *dtype, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  if (image_format (path) != NULL || (g_file_test (path, G_FILE_TEST_IS_REGULAR) && !g_str_has_suffix (path, ".npy") &&
                                      gdk_pixbuf_get_file_info (path, NULL, NULL) != NULL))
    return load_image (context, file, error);
  return gsched_buffer_new_from_npy (context, file, dtype, interruption, error);
}

static void
make_element (GRand *random, const char *dtype, guint8 *element, gsize size)
{
  union
  {
    guint64 whole;
    float single;
    double wide;
  } value = { .whole = g_rand_int (random) };

  if (g_str_equal (dtype, "f32"))
    value.single = (float) g_rand_double (random);
  else if (g_str_equal (dtype, "f64"))
    value.wide = g_rand_double (random);
  else if (strchr (dtype, 'f') != NULL) /* the last four powers of two below 1 */
    value.whole = dtype[0] == 'b' ? 0x3d80 + value.whole % 0x200 : 0x2c00 + value.whole % 0x1000;
  else if (size > 1 || dtype[0] == 'b')
    value.whole %= size > 1 ? 100 : 2;
  memcpy (element, &value, size);
}

GschedBuffer *
make_random_array (GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  static guint32 seed;
  g_autoptr (GschedBuffer) buffer = gsched_buffer_new (context, dtype, shape, rank, error);
  g_autoptr (GschedMapping) mapping =
      buffer != NULL ? gsched_buffer_map (buffer, GSCHED_ACCESS_WRITE, interruption, error) : NULL;
  g_autoptr (GRand) random = g_rand_new_with_seed (++seed);
  gsize size, element_size = MAX (g_ascii_strtoull (dtype + strcspn (dtype, "0123456789"), NULL, 10) / 8, 1);
  guint8 *elements;

  if (mapping == NULL)
    return NULL;
  elements = gsched_mapping_get_memory (mapping, &size);
  for (gsize at = 0; at < size; at += element_size)
    make_element (random, dtype, elements + at, element_size);
  gsched_mapping_unmap (mapping);
  return g_steal_pointer (&buffer);
}

gboolean
check_savable (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  if (!check_folder (path, error))
    return FALSE;
  if (image_format (path) != NULL && (!g_str_equal (dtype, "u8") || rank != 3 || shape[2] != CHANNELS ||
                                      MIN (shape[0], shape[1]) < 1 || MAX (shape[0], shape[1]) > G_MAXINT / CHANNELS))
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
    return gsched_fail_in_file (file, error);
  return gsched_file_replace (file, encoded, size, NULL, error);
}

gboolean
save_array (GschedBuffer *buffer, const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  return image_format (path) != NULL ? save_image (buffer, file, image_format (path), error)
                                     : gsched_buffer_save_npy (buffer, file, NULL, error);
}
