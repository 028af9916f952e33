/* Loads and saves buffers as .npy files or pictures, and makes up random ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

GschedBuffer *
load_array (GschedContext *context, const char *path, GschedTensor *tensor, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  if (holds_picture (path))
    return load_picture (context, file, tensor, error);
  return gsched_buffer_new_from_npy (context, file, tensor != NULL ? gsched_tensor_get_dtype (tensor) : NULL,
                                     interruption, error);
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
  return picture_format (path) == NULL || check_picture (path, dtype, shape, rank, error);
}

gboolean
save_array (GschedBuffer *buffer, const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  if (picture_format (path) != NULL)
    return save_picture (buffer, file, picture_format (path), error);
  return gsched_buffer_save_npy (buffer, file, NULL, error);
}
