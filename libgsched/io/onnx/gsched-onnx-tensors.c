/* Reads a model's tensors: from raw bytes, from lists of numbers, or from files in its folder.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-file.h"

#include <gio/gio.h>
#include <stdlib.h>

#include "base/gsched-files.h"

/* By ONNX's number. */
static const char *const our_types[] = {
  [1] = "f32",  [2] = "u8",   [3] = "i8",   [4] = "u16",  [5] = "i16",  [6] = "i32",   [7] = "i64",
  [9] = "bool", [10] = "f16", [11] = "f64", [12] = "u32", [13] = "u64", [16] = "bf16",
};
static const char *const missing_types[] = {
  [8] = "string",      [14] = "complex64",      [15] = "complex128", [17] = "float8e4m3fn", [18] = "float8e4m3fnuz",
  [19] = "float8e5m2", [20] = "float8e5m2fnuz", [21] = "uint4",      [22] = "int4",         [23] = "float4e2m1",
  [24] = "float8e8m0", [25] = "uint2",          [26] = "int2",
};

const GschedDtype *
gsched_onnx_find_dtype (gint64 code)
{
  if ((guint64) code >= G_N_ELEMENTS (our_types) || our_types[code] == NULL)
    return NULL;
  return gsched_dtype_lookup (our_types[code], NULL);
}

char *
gsched_onnx_name_missing_type (gint64 code)
{
  if ((guint64) code >= G_N_ELEMENTS (missing_types) || missing_types[code] == NULL)
    return g_strdup_printf ("number %" G_GINT64_FORMAT, code);
  return g_strdup (missing_types[code]);
}

static void
array_free (gpointer array)
{
  gsched_array_clear (array);
  g_free (array);
}

void
gsched_onnx_file_init (GschedOnnxFile *file, GFile *source, GCancellable *cancellable)
{
  *file = (GschedOnnxFile){
    .source = g_object_ref (source),
    .blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref),
    .cancellable = cancellable,
    .files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) gsched_file_parts_free),
    .arrays = g_hash_table_new_full (NULL, NULL, NULL, array_free),
  };
}

void
gsched_onnx_file_clear (GschedOnnxFile *file)
{
  if (file->proto != NULL)
    onnx__model__free_unpacked (g_steal_pointer (&file->proto), NULL);
  g_clear_pointer (&file->blocks, g_ptr_array_unref);
  g_clear_object (&file->source);
  g_clear_pointer (&file->files, g_hash_table_unref);
  g_clear_pointer (&file->arrays, g_hash_table_unref);
}

static gboolean
is_inside (const char *path, const char *folder)
{
  return g_str_has_prefix (path, folder) && (path[strlen (folder)] == '/' || g_str_equal (folder, "/"));
}

/* In a cache of downloads, such as Hugging Face's, a model and its weights are both links into another folder. */
static gboolean
is_beside_target (const GschedOnnxFile *file, const char *path)
{
  g_autofree char *target = realpath (g_file_peek_path (file->source), NULL);
  g_autofree char *targets_folder = g_path_get_dirname (target != NULL ? target : "");
  g_autofree char *folder = g_path_get_dirname (path);

  return g_str_equal (folder, targets_folder);
}

/* Links are followed first, so that a model cannot name a file elsewhere through one. */
static char *
locate (const GschedOnnxFile *file, const char *location, GError **error)
{
  const char *source = g_file_peek_path (file->source);
  g_autofree char *folder = source != NULL ? g_path_get_dirname (source) : NULL;
  g_autofree char *inside = folder != NULL ? realpath (folder, NULL) : NULL;
  g_autofree char *joined = NULL;
  g_autofree char *path = NULL;
  gboolean leads_outside;

  if (inside == NULL)
    return gsched_fail_null (error, UNSUPPORTED, "Its data is in “%s”, and the model is not in a local folder",
                             location);
  joined = g_canonicalize_filename (location, inside);
  path = realpath (joined, NULL);
  leads_outside = path != NULL && !is_inside (path, inside) && !is_beside_target (file, path);
  if (!is_inside (joined, inside) || leads_outside)
    return gsched_fail_null (error, INVALID, "Its data is in “%s”, which lies outside the model's folder", location);
  if (path == NULL || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return gsched_fail_null (error, NOT_FOUND, "Its data is in “%s”, and there is no such file beside the model",
                             location);
  return g_steal_pointer (&path);
}

static GschedFileParts *
find_file (GschedOnnxFile *file, const char *location, GError **error)
{
  g_autofree char *path = locate (file, location, error);
  g_autoptr (GFile) external = NULL;
  GschedFileParts *parts;

  if (path == NULL)
    return NULL;
  parts = g_hash_table_lookup (file->files, path);
  if (parts != NULL)
    return parts;

  external = g_file_new_for_path (path);
  parts = gsched_file_parts_new (external, file->cancellable, error);
  if (parts != NULL)
    g_hash_table_insert (file->files, g_steal_pointer (&path), parts);
  return parts;
}

static const char *
find_entry (const Onnx__Tensor *tensor, const char *key, const char *otherwise)
{
  for (gsize i = 0; i < tensor->n_external; i++)
    if (g_str_equal (tensor->external[i]->key, key))
      return tensor->external[i]->value;
  return otherwise;
}

static gboolean
read_external (GschedOnnxFile *file, const Onnx__Tensor *tensor, GschedArray *array, GError **error)
{
  const char *location = find_entry (tensor, "location", "");
  const char *length_text = find_entry (tensor, "length", NULL);
  GschedFileParts *parts = find_file (file, location, error);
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
  part = gsched_file_parts_get (parts, offset, length, file->cancellable, error);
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
find_list (const Onnx__Tensor *tensor, const GschedDtype *dtype)
{
  if (dtype->bits < 32)
    return LIST_OF (tensor, int32s);
  if (dtype->kind == GSCHED_NUMBER_UNSIGNED)
    return LIST_OF (tensor, uint64s);
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return dtype->bits == 64 ? LIST_OF (tensor, int64s) : LIST_OF (tensor, int32s);
  return dtype->bits == 64 ? LIST_OF (tensor, doubles) : LIST_OF (tensor, floats);
}

/* The machine is little-endian, so an element is the first bytes of its number. */
static GBytes *
read_list (const Onnx__Tensor *tensor, const GschedDtype *dtype)
{
  List list = find_list (tensor, dtype);
  gsize size = gsched_dtype_size (dtype);
  guint8 *bytes = g_malloc_n (list.count + 1, size);

  gsched_assert (size <= list.size);
  for (gsize i = 0; i < list.count; i++)
    memcpy (bytes + i * size, (const guint8 *) list.data + i * list.size, size);
  return g_bytes_new_take (bytes, list.count * size);
}

static GBytes *
find_block (const GschedOnnxFile *file, const Onnx__Tensor *tensor)
{
  guint32 index;

  gsched_assert (tensor->raw.len == sizeof index);
  memcpy (&index, tensor->raw.data, sizeof index);
  return g_bytes_ref (file->blocks->pdata[index]);
}

static gboolean
read_array (GschedOnnxFile *file, const Onnx__Tensor *tensor, GschedArray *array, GError **error)
{
  const GschedDtype *dtype = gsched_onnx_find_dtype (tensor->element_type);

  gsched_assert (dtype != NULL);

  if (!gsched_array_type_init (&array->type, dtype, tensor->dims, tensor->n_dims, error))
    return FALSE;
  if (G_BYTE_ORDER != G_LITTLE_ENDIAN)
    return gsched_fail (error, UNSUPPORTED, "Weights can be read only on a little-endian machine");
  if (tensor->place == ONNX__TENSOR__PLACE__EXTERNAL)
    {
      if (!read_external (file, tensor, array, error))
        return FALSE;
    }
  else if (tensor->raw.len > 0)
    array->bytes = find_block (file, tensor);
  else
    array->bytes = read_list (tensor, dtype);
  return gsched_check_bytes (&array->type, g_bytes_get_size (array->bytes), error);
}

const GschedArray *
gsched_onnx_file_read_tensor (GschedOnnxFile *file, const Onnx__Tensor *tensor, GError **error)
{
  GschedArray *array = g_hash_table_lookup (file->arrays, tensor);

  if (array != NULL)
    return array;
  array = g_new0 (GschedArray, 1);
  if (read_array (file, tensor, array, error))
    {
      g_hash_table_insert (file->arrays, (gpointer) tensor, array);
      return array;
    }
  array_free (array);
  return NULL;
}
