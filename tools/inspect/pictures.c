/* Converts between a picture's samples and a tensor's elements.
 *
 * A level is a value from 0 for black to 1 for white. A float holds the level itself, and an integer its share of the
 * largest value. Nothing converts gamma or colour spaces.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <math.h>

#include "base/gsched-dtype.h"
#include "picture-files.h"

#define RGBA 4
#define NEEDS                                                                                                          \
  "A picture needs a tensor of u8, u16 or floats that is not empty, of shape [height, width, 4], [height, width, 3], " \
  "[height, width, 1] or [height, width]; a .npy file takes any"

const char *
picture_format (const char *path)
{
  g_autofree char *lower = g_ascii_strdown (path, -1);

  if (g_str_has_suffix (lower, ".png"))
    return "png";
  return g_str_has_suffix (lower, ".jpg") || g_str_has_suffix (lower, ".jpeg") ? "jpeg" : NULL;
}

gboolean
holds_picture (const char *path)
{
  if (picture_format (path) != NULL)
    return TRUE;
  return g_file_test (path, G_FILE_TEST_IS_REGULAR) && !g_str_has_suffix (path, ".npy") &&
         gdk_pixbuf_get_file_info (path, NULL, NULL) != NULL;
}

static gboolean
suits_picture (const GschedDtype *dtype, gsize rank, gint64 n_channels)
{
  gboolean is_sample = dtype->kind == GSCHED_NUMBER_UNSIGNED && (dtype->bits == 8 || dtype->bits == 16);

  if (!is_sample && dtype->kind != GSCHED_NUMBER_FLOAT)
    return FALSE;
  return (rank == 2 || rank == 3) && (n_channels == 1 || n_channels == 3 || n_channels == RGBA);
}

static const GschedDtype *
get_sample_dtype (const Picture *picture)
{
  return gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, picture->is_deep ? 16 : 8);
}

static double
get_white (const GschedDtype *dtype)
{
  return dtype->kind == GSCHED_NUMBER_FLOAT ? 1 : (1 << dtype->bits) - 1;
}

static double
load_level (const GschedDtype *dtype, const guint8 *elements, gsize index)
{
  GschedNumber number = gsched_number_load (dtype, elements + index * gsched_dtype_size (dtype));

  return gsched_number_to_double (number) / get_white (dtype);
}

static void
store_level (const GschedDtype *dtype, guint8 *elements, gsize index, double level)
{
  /* fmax() takes 0 for a NaN. */
  double clamped = fmin (fmax (level, 0), 1);
  GschedNumber number = gsched_number_from_double (clamped);

  if (dtype->kind != GSCHED_NUMBER_FLOAT)
    number = gsched_number_from_int (lround (clamped * get_white (dtype)));
  gsched_number_store (number, dtype, elements + index * gsched_dtype_size (dtype), NULL);
}

/* With the weights of BT.601, as in a JPEG. Grey stays exactly what it is. */
static double
load_luma (const GschedDtype *dtype, const guint8 *elements, gsize red)
{
  double green = load_level (dtype, elements, red + 1);

  return green + 0.299 * (load_level (dtype, elements, red) - green) +
         0.114 * (load_level (dtype, elements, red + 2) - green);
}

/* Gives pixels of another type or number of channels. One channel becomes three, but never four. */
static GBytes *
convert (GBytes *pixels, const GschedDtype *from, guint n_from, const GschedDtype *to, guint n_to, GError **error)
{
  const guint8 *source = g_bytes_get_data (pixels, NULL);
  gsize n_pixels = g_bytes_get_size (pixels) / gsched_dtype_size (from) / n_from;
  gsize size = n_pixels * n_to * gsched_dtype_size (to);
  guint8 *target;

  if (from == to && n_from == n_to)
    return g_bytes_ref (pixels);
  target = g_try_malloc (size);
  if (target == NULL)
    return gsched_fail_null (error, NO_MEMORY, "There is no memory for the image");

  for (gsize pixel = 0; pixel < n_pixels; pixel++)
    for (guint channel = 0; channel < n_to; channel++)
      {
        double level = n_to == 1 && n_from > 1 ? load_luma (from, source, pixel * n_from)
                                               : load_level (from, source, pixel * n_from + MIN (channel, n_from - 1));

        store_level (to, target, pixel * n_to + channel, level);
      }
  return g_bytes_new_take (target, size);
}

/* Gives the rank that @tensor has. Channels that are a named dimension are RGBA. */
static gsize
find_channels (GschedTensor *tensor, gint64 *n_channels)
{
  g_auto (GStrv) shape = gsched_tensor_dup_shape (tensor);
  gsize rank = g_strv_length (shape);

  *n_channels = 1;
  if (rank == 3 && !g_ascii_string_to_signed (shape[2], 10, 0, G_MAXINT64, n_channels, NULL))
    *n_channels = RGBA;
  return rank;
}

GschedBuffer *
load_picture (GschedContext *context, GFile *file, GschedTensor *tensor, GError **error)
{
  const GschedDtype *dtype = gsched_dtype_lookup (tensor != NULL ? gsched_tensor_get_dtype (tensor) : "u8", NULL);
  g_auto (Picture) picture = { 0 };
  g_autoptr (GBytes) bytes = NULL;
  gint64 n_channels = RGBA;
  gsize rank = tensor != NULL ? find_channels (tensor, &n_channels) : 3;

  if (!suits_picture (dtype, rank, n_channels))
    return gsched_fail_null (error, INVALID, NEEDS);
  if (!picture_read (&picture, file, dtype->bits > 8, error))
    return NULL;
  bytes = convert (picture.samples, get_sample_dtype (&picture), picture.n_channels, dtype, n_channels, error);
  if (bytes == NULL)
    return NULL;
  return gsched_buffer_new_from_bytes (context, dtype->name, (gint64[]){ picture.height, picture.width, n_channels },
                                       rank, bytes, error);
}

gboolean
check_picture (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  if (!suits_picture (gsched_dtype_lookup (dtype, NULL), rank, rank == 3 ? shape[2] : 1) ||
      MIN (shape[0], shape[1]) < 1 || MAX (shape[0], shape[1]) > G_MAXINT / RGBA)
    return gsched_fail (error, INVALID, "%s: " NEEDS, path);
  return TRUE;
}

gboolean
save_picture (GschedBuffer *buffer, GFile *file, const char *format, GError **error)
{
  const GschedDtype *dtype = gsched_dtype_lookup (gsched_buffer_get_dtype (buffer), NULL);
  g_autoptr (GBytes) bytes = gsched_buffer_read (buffer, NULL, error);
  gboolean is_png = g_str_equal (format, "png");
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (buffer, &rank);
  guint n_channels = rank == 3 ? shape[2] : 1;
  g_auto (Picture) picture = {
    .height = shape[0],
    .width = shape[1],
    .n_channels = is_png ? n_channels : MAX (n_channels, 3),
    .is_deep = is_png && g_str_equal (dtype->name, "u16"),
  };

  if (bytes == NULL)
    return FALSE;
  picture.samples = convert (bytes, dtype, n_channels, get_sample_dtype (&picture), picture.n_channels, error);
  if (picture.samples == NULL)
    return FALSE;
  return picture_write (&picture, file, format, error);
}
