/* Reads a model's tensors: from raw bytes, from lists of numbers, or from files in its folder.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-private.h"

#include "base/gsched-files.h"

#include <stdlib.h>

const GschedDtype *
gsched_onnx_find_dtype (gint64 code, GError **error)
{
  static const char *const names[] = { NULL,   "f32", "u8",  "i8",  "u16", "i16", "i32", "i64", NULL,
                                       "bool", "f16", "f64", "u32", "u64", NULL,  NULL,  "bf16" };

  if ((guint64) code < G_N_ELEMENTS (names) && names[code] != NULL)
    return gsched_dtype_lookup (names[code], error);
  return gsched_fail_null (error, UNSUPPORTED, "ONNX's element type %" G_GINT64_FORMAT " is not supported", code);
}

static void
array_free (gpointer array)
{
  gsched_array_clear (array);
  g_free (array);
}

void
gsched_onnx_weights_init (GschedOnnxWeights *weights, GFile *model, GCancellable *cancellable)
{
  *weights = (GschedOnnxWeights){
    .folder = g_file_get_parent (model),
    .cancellable = cancellable,
    .files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) gsched_file_parts_free),
    .arrays = g_hash_table_new_full (NULL, NULL, NULL, array_free),
  };
}

void
gsched_onnx_weights_clear (GschedOnnxWeights *weights)
{
  g_clear_object (&weights->folder);
  g_clear_pointer (&weights->files, g_hash_table_unref);
  g_clear_pointer (&weights->arrays, g_hash_table_unref);
}

static gboolean
is_inside (const char *path, const char *folder)
{
  return g_str_has_prefix (path, folder) && (path[strlen (folder)] == '/' || g_str_equal (folder, "/"));
}

/* Links are followed first, so that a model cannot name a file elsewhere through one. */
static char *
locate (const GschedOnnxWeights *weights, const char *location, GError **error)
{
  const char *folder = weights->folder != NULL ? g_file_peek_path (weights->folder) : NULL;
  g_autofree char *inside = folder != NULL ? realpath (folder, NULL) : NULL;
  g_autofree char *joined = NULL;
  g_autofree char *path = NULL;

  if (inside == NULL)
    return gsched_fail_null (error, UNSUPPORTED, "Its data is in “%s”, and the model is not in a local folder",
                             location);
  joined = g_canonicalize_filename (location, inside);
  path = realpath (joined, NULL);
  if (!is_inside (joined, inside) || (path != NULL && !is_inside (path, inside)))
    return gsched_fail_null (error, INVALID, "Its data is in “%s”, which lies outside the model's folder", location);
  if (path == NULL || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return gsched_fail_null (error, NOT_FOUND, "Its data is in “%s”, and there is no such file beside the model",
                             location);
  return g_steal_pointer (&path);
}

static GschedFileParts *
find_file (GschedOnnxWeights *weights, const char *location, GError **error)
{
  g_autofree char *path = locate (weights, location, error);
  g_autoptr (GFile) file = NULL;
  GschedFileParts *parts;

  if (path == NULL)
    return NULL;
  parts = g_hash_table_lookup (weights->files, path);
  if (parts != NULL)
    return parts;

  file = g_file_new_for_path (path);
  parts = gsched_file_parts_new (file, weights->cancellable, error);
  if (parts != NULL)
    g_hash_table_insert (weights->files, g_steal_pointer (&path), parts);
  return parts;
}

static const char *
find_entry (const Onnx__TensorProto *tensor, const char *key, const char *otherwise)
{
  for (gsize i = 0; i < tensor->n_external_data; i++)
    if (g_strcmp0 (tensor->external_data[i]->key, key) == 0 && tensor->external_data[i]->value != NULL)
      return tensor->external_data[i]->value;
  return otherwise;
}

static gboolean
read_external (GschedOnnxWeights *weights, const Onnx__TensorProto *tensor, GschedArray *array, GError **error)
{
  const char *location = find_entry (tensor, "location", "");
  const char *length_text = find_entry (tensor, "length", NULL);
  GschedFileParts *parts = find_file (weights, location, error);
  g_autoptr (GBytes) part = NULL;
  guint64 length = array->type.bytes;
  guint64 offset;

  if (parts == NULL)
    return FALSE;
  if (!g_ascii_string_to_unsigned (find_entry (tensor, "offset", "0"), 10, 0, parts->version.size, &offset, NULL) ||
      (length_text != NULL && !g_ascii_string_to_unsigned (length_text, 10, 0, G_MAXINT64, &length, NULL)) ||
      length > parts->version.size - offset)
    return gsched_fail (error, INVALID, "Its data lies past the end of “%s”", location);

  if (!gsched_check_bytes (&array->type, length, error))
    return FALSE;
  part = gsched_file_parts_get (parts, offset, length, weights->cancellable, error);
  if (part == NULL)
    return FALSE;

  /* A part of a mapping may start anywhere, and elements that are not aligned are copied. */
  array->is_file = (guintptr) g_bytes_get_data (part, NULL) % gsched_dtype_size (array->type.dtype) == 0;
  if (array->is_file)
    array->bytes = g_steal_pointer (&part);
  else
    array->bytes = g_bytes_new (g_bytes_get_data (part, NULL), length);
  return TRUE;
}

/* One of a tensor's lists of numbers. */
typedef struct
{
  gconstpointer data;
  gsize count;
  gsize size; /* of one number */
} List;

#define LIST_OF(tensor, member)                                                                                        \
  ((List){ .data = (tensor)->member, .count = (tensor)->n_##member, .size = sizeof *(tensor)->member })

/* Types of fewer than 32 bits, the 16-bit floats too, are listed as 32-bit integers, and u32 as 64-bit ones. */
static List
find_list (const Onnx__TensorProto *tensor, const GschedDtype *dtype)
{
  if (dtype->bits < 32)
    return LIST_OF (tensor, int32_data);
  if (dtype->kind == GSCHED_NUMBER_UNSIGNED)
    return LIST_OF (tensor, uint64_data);
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return dtype->bits == 64 ? LIST_OF (tensor, int64_data) : LIST_OF (tensor, int32_data);
  return dtype->bits == 64 ? LIST_OF (tensor, double_data) : LIST_OF (tensor, float_data);
}

/* The machine is little-endian, so an element is the first bytes of its number. */
static GBytes *
read_list (const Onnx__TensorProto *tensor, const GschedDtype *dtype)
{
  List list = find_list (tensor, dtype);
  gsize size = gsched_dtype_size (dtype);
  guint8 *bytes = g_malloc_n (list.count + 1, size);

  gsched_assert (size <= list.size);
  for (gsize i = 0; i < list.count; i++)
    memcpy (bytes + i * size, (const guint8 *) list.data + i * list.size, size);
  return g_bytes_new_take (bytes, list.count * size);
}

static gboolean
read_array (GschedOnnxWeights *weights, Onnx__TensorProto *tensor, GschedArray *array, GError **error)
{
  const GschedDtype *dtype = gsched_onnx_find_dtype (tensor->data_type, error);

  if (dtype == NULL || !gsched_array_type_init (&array->type, dtype, tensor->dims, tensor->n_dims, error))
    return FALSE;
  if (G_BYTE_ORDER != G_LITTLE_ENDIAN)
    return gsched_fail (error, UNSUPPORTED, "Weights can be read only on a little-endian machine");
  if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
    {
      if (!read_external (weights, tensor, array, error))
        return FALSE;
    }
  else if (tensor->raw_data.len > 0 && tensor->raw_data.len != array->type.bytes)
    return gsched_check_bytes (&array->type, tensor->raw_data.len, error);
  else if (tensor->raw_data.len > 0)
    array->bytes = g_bytes_new_take (g_steal_pointer (&tensor->raw_data.data), tensor->raw_data.len);
  else
    array->bytes = read_list (tensor, dtype);
  return gsched_check_bytes (&array->type, g_bytes_get_size (array->bytes), error);
}

const GschedArray *
gsched_onnx_read_tensor (GschedOnnxWeights *weights, Onnx__TensorProto *tensor, GError **error)
{
  GschedArray *array = g_hash_table_lookup (weights->arrays, tensor);

  if (array != NULL)
    return array;
  array = g_new0 (GschedArray, 1);
  if (read_array (weights, tensor, array, error))
    {
      g_hash_table_insert (weights->arrays, tensor, array);
      return array;
    }
  array_free (array);
  return NULL;
}
