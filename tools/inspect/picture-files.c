/* Reads and writes picture files, through gdk-pixbuf, or through libpng where that has no grey or too few bits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "picture-files.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <png.h>

#include "base/gsched-errors.h"
#include "base/gsched-files.h"

/* A PNG starts with its signature and its header, which has the bits of a sample at this byte. */
#define PNG_DEPTH_OFFSET 24

#define JPEG_START "\xff\xd8"
#define JPEG_SAMPLES "\xff\xda"
#define JPEG_END "\xff\xd9"

static gsize
get_row_bytes (const Picture *picture)
{
  return (gsize) picture->width * picture->n_channels * (picture->is_deep ? 2 : 1);
}

static void
on_png_error (png_structp png, const char *message)
{
  g_set_error (png_get_error_ptr (png), G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "The PNG failed: %s", message);
  png_longjmp (png, 1);
}

/* Warnings are about what is not read, such as colour profiles. */
static void
on_png_warning (png_structp png, const char *message)
{
}

/* Leaves @stream at its start. */
static gboolean
is_deep_png (FILE *stream)
{
  guint8 start[PNG_DEPTH_OFFSET + 1];
  gboolean is_deep = fread (start, sizeof start, 1, stream) == 1 && png_sig_cmp (start, 0, sizeof start) == 0 &&
                     start[PNG_DEPTH_OFFSET] == 16;

  return fseek (stream, 0, SEEK_SET) == 0 && is_deep;
}

/* libpng jumps out of this if it fails. */
static void
decode_deep (Picture *picture, png_structp png, png_infop info, gboolean stays_deep)
{
  guint8 *samples;
  int n_passes;

  png_read_info (png, info);
  png_set_expand (png);
  png_set_gray_to_rgb (png);
  png_set_add_alpha (png, G_MAXUINT16, PNG_FILLER_AFTER);
  png_set_swap (png);
  /* gdk-pixbuf would do this too, but its versions round differently. */
  if (!stays_deep)
    png_set_strip_16 (png);
  n_passes = png_set_interlace_handling (png);
  png_read_update_info (png, info);

  *picture = (Picture){
    .height = png_get_image_height (png, info),
    .width = png_get_image_width (png, info),
    .n_channels = 4,
    .is_deep = stays_deep,
  };
  samples = g_try_malloc0_n (picture->height, get_row_bytes (picture));
  if (samples == NULL)
    png_error (png, "There is no memory for it");
  picture->samples = g_bytes_new_take (samples, picture->height * get_row_bytes (picture));

  for (int pass = 0; pass < n_passes; pass++)
    for (guint row = 0; row < picture->height; row++)
      png_read_row (png, samples + row * get_row_bytes (picture), NULL);
}

static gboolean
read_with_libpng (Picture *picture, FILE *stream, gboolean stays_deep, GError **error)
{
  png_structp png = png_create_read_struct (PNG_LIBPNG_VER_STRING, error, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct (png);

  if (setjmp (png_jmpbuf (png)) != 0)
    {
      png_destroy_read_struct (&png, &info, NULL);
      return FALSE;
    }
  png_init_io (png, stream);
  decode_deep (picture, png, info, stays_deep);
  png_destroy_read_struct (&png, &info, NULL);
  return TRUE;
}

/* gdk-pixbuf makes up the rest of such a JPEG, and says nothing. */
static gboolean
is_cut_jpeg (const char *path)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);
  const guint8 *data = file != NULL ? (const guint8 *) g_mapped_file_get_contents (file) : NULL;
  gsize size = data != NULL ? g_mapped_file_get_length (file) : 0;
  gsize at = 2;

  if (size < at || memcmp (data, JPEG_START, 2) != 0)
    return FALSE;

  /* Each segment before the samples states its length. One may hold a thumbnail, which has an end of its own. */
  while (at + 4 <= size && data[at] == 0xff && data[at + 1] != 0xff && memcmp (data + at, JPEG_SAMPLES, 2) != 0)
    at += 2 + 256 * (gsize) data[at + 2] + data[at + 3];
  return at >= size || memmem (data + at, size - at, JPEG_END, 2) == NULL;
}

static gboolean
read_with_pixbuf (Picture *picture, const char *path, GError **error)
{
  g_autoptr (GdkPixbuf) stored = gdk_pixbuf_new_from_file (path, error);
  g_autoptr (GdkPixbuf) upright = NULL;
  g_autoptr (GdkPixbuf) image = NULL;

  if (stored == NULL)
    return FALSE;
  if (g_file_test (path, G_FILE_TEST_IS_REGULAR) && is_cut_jpeg (path))
    g_printerr ("%s: %s: The JPEG is cut short, so a part of the picture is made up\n", g_get_prgname (), path);

  /* A fresh image with four channels has no padding between its rows. */
  upright = gdk_pixbuf_apply_embedded_orientation (stored);
  if (upright != NULL)
    image = gdk_pixbuf_add_alpha (upright, FALSE, 0, 0, 0);
  if (image == NULL)
    return gsched_fail (error, NO_MEMORY, "There is no memory for the image");

  *picture = (Picture){
    .height = gdk_pixbuf_get_height (image),
    .width = gdk_pixbuf_get_width (image),
    .n_channels = 4,
    .samples = gdk_pixbuf_read_pixel_bytes (image),
  };
  return TRUE;
}

gboolean
picture_read (Picture *picture, GFile *file, gboolean may_be_deep, GError **error)
{
  const char *path = g_file_peek_path (file);
  FILE *stream = NULL;
  gboolean is_read;

  /* A pipe can be read only once. */
  if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
    stream = fopen (path, "rbe");
  if (stream != NULL && is_deep_png (stream))
    is_read = read_with_libpng (picture, stream, may_be_deep, error);
  else
    is_read = read_with_pixbuf (picture, path, error);
  if (stream != NULL)
    fclose (stream);

  if (!is_read)
    return gsched_fail_in_file (file, error);
  return TRUE;
}

static void
append_encoded (png_structp png, png_bytep data, size_t size)
{
  g_string_append_len (png_get_io_ptr (png), (const char *) data, (gssize) size);
}

static void
flush_nothing (png_structp png)
{
}

/* libpng jumps out of this if it fails. */
static void
encode (const Picture *picture, png_structp png, png_infop info)
{
  static const int types[] = { [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [4] = PNG_COLOR_TYPE_RGBA };
  const guint8 *samples = g_bytes_get_data (picture->samples, NULL);

  png_set_IHDR (png, info, picture->width, picture->height, picture->is_deep ? 16 : 8, types[picture->n_channels],
                PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info (png, info);
  png_set_swap (png);
  for (guint row = 0; row < picture->height; row++)
    png_write_row (png, samples + row * get_row_bytes (picture));
  png_write_end (png, info);
}

static gboolean
encode_with_libpng (const Picture *picture, GString *encoded, GError **error)
{
  png_structp png = png_create_write_struct (PNG_LIBPNG_VER_STRING, error, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct (png);

  if (setjmp (png_jmpbuf (png)) != 0)
    {
      png_destroy_write_struct (&png, &info);
      return FALSE;
    }
  png_set_write_fn (png, encoded, append_encoded, flush_nothing);
  encode (picture, png, info);
  png_destroy_write_struct (&png, &info);
  return TRUE;
}

static gboolean
append_saved (const char *data, gsize size, GError **error, gpointer encoded)
{
  g_string_append_len (encoded, data, (gssize) size);
  return TRUE;
}

static gboolean
encode_with_pixbuf (const Picture *picture, const char *format, GString *encoded, GError **error)
{
  g_autoptr (GdkPixbuf) image =
      gdk_pixbuf_new_from_bytes (picture->samples, GDK_COLORSPACE_RGB, picture->n_channels == 4, 8,
                                 (int) picture->width, (int) picture->height, (int) get_row_bytes (picture));

  return gdk_pixbuf_save_to_callback (image, append_saved, encoded, format, error,
                                      g_str_equal (format, "jpeg") ? "quality" : NULL, "95", NULL);
}

gboolean
picture_write (const Picture *picture, GFile *file, const char *format, GError **error)
{
  g_autoptr (GString) encoded = g_string_new (NULL);
  gboolean is_encoded;

  if (picture->is_deep || picture->n_channels == 1)
    is_encoded = encode_with_libpng (picture, encoded, error);
  else
    is_encoded = encode_with_pixbuf (picture, format, encoded, error);
  if (!is_encoded)
    return gsched_fail_in_file (file, error);
  return gsched_file_replace (file, encoded->str, encoded->len, NULL, error);
}
