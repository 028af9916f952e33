/* Loads and saves buffers as .npy files or pictures, and makes up random ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-dtype.h"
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

/* A 16-bit float lies from 1/16 up to 1. These are the bits of 1/16, and the number of values in that range. */
#define BF16_FIRST 0x3d80
#define BF16_COUNT 0x200
#define F16_FIRST 0x2c00
#define F16_COUNT 0x1000
/* Integers wider than a byte are often indices, so they stay below this. */
#define INTEGER_LIMIT 100

static void
make_element (GRand *random, const GschedDtype *dtype, guint8 *element)
{
  union
  {
    guint64 whole;
    float single;
    double wide;
  } value = { .whole = g_rand_int (random) };

  if (g_str_equal (dtype->name, "f32"))
    value.single = (float) g_rand_double (random);
  else if (g_str_equal (dtype->name, "f64"))
    value.wide = g_rand_double (random);
  else if (g_str_equal (dtype->name, "bf16"))
    value.whole = BF16_FIRST + value.whole % BF16_COUNT;
  else if (g_str_equal (dtype->name, "f16"))
    value.whole = F16_FIRST + value.whole % F16_COUNT;
  else if (dtype->kind == GSCHED_NUMBER_BOOL)
    value.whole %= 2;
  else if (dtype->bits > 8)
    value.whole %= INTEGER_LIMIT;
  memcpy (element, &value, gsched_dtype_size (dtype));
}

GschedBuffer *
make_random_array (GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  static guint32 seed;
  const GschedDtype *element_type = gsched_dtype_lookup (dtype, NULL);
  g_autoptr (GschedBuffer) buffer = gsched_buffer_new (context, dtype, shape, rank, error);
  g_autoptr (GschedMapping) mapping = NULL;
  g_autoptr (GRand) random = g_rand_new_with_seed (++seed);
  guint8 *elements;
  gsize size;

  if (buffer == NULL)
    return NULL;
  mapping = gsched_buffer_map (buffer, GSCHED_ACCESS_WRITE, interruption, error);
  if (mapping == NULL)
    return NULL;

  elements = gsched_mapping_get_memory (mapping, &size);
  for (gsize at = 0; at < size; at += gsched_dtype_size (element_type))
    make_element (random, element_type, elements + at);
  gsched_mapping_unmap (mapping);
  return g_steal_pointer (&buffer);
}

gboolean
check_savable (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error)
{
  if (!check_folder (path, error))
    return FALSE;
  if (picture_format (path) == NULL)
    return TRUE;
  for (gsize axis = 0; axis < rank; axis++)
    if (shape[axis] < 0)
      return TRUE;
  return check_picture (path, dtype, shape, rank, error);
}

gboolean
save_array (GschedBuffer *buffer, const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (buffer, &rank);

  if (!check_savable (path, gsched_buffer_get_dtype (buffer), shape, rank, error))
    return FALSE;
  if (picture_format (path) != NULL)
    return save_picture (buffer, file, picture_format (path), error);
  return gsched_buffer_save_npy (buffer, file, NULL, error);
}
