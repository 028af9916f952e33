/* Reads and writes NumPy's .npy files.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-npy.h"

#include "base/gsched-files.h"

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define MAGIC "\x93NUMPY"
#define MAGIC_LENGTH 6
#define HEADER_ALIGNMENT 64
/* A smaller file is read, so that it may change afterwards. */
#define LEAST_MAPPED (64 * GSCHED_KIB)
/* From a pipe, or from another machine. */
#define MOST_UNMAPPED (4095 * GSCHED_MIB)

/* NumPy's letter for each GschedNumberKind. */
static const char kind_letters[] = "iufb";

/* How the elements lie in memory. */
typedef struct
{
  GschedArrayType type;
  gboolean is_swapped;
  gboolean is_fortran;
} Form;

/* The first group of @pattern, where it follows @key in the header's dictionary. */
static char *
find_entry (const char *header, const char *key, const char *pattern)
{
  g_autofree char *whole = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (regex, header, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static const GschedDtype *
parse_dtype (const char *descr, GError **error)
{
  const char *code = descr + strspn (descr, "<>|=");
  const char *letter = *code != '\0' ? strchr (kind_letters, *code) : NULL;
  const GschedDtype *dtype = NULL;
  guint64 size;

  if (letter != NULL && g_ascii_string_to_unsigned (code + 1, 10, 1, 8, &size, NULL))
    dtype = gsched_dtype_find ((GschedNumberKind) (letter - kind_letters), 8 * (guint) size);
  return dtype != NULL
             ? dtype
             : gsched_fail_null (
                   error, UNSUPPORTED,
                   "Its elements are of type “%s”; booleans, integers and floats of up to 64 bits can be read", descr);
}

static gboolean
parse_dictionary (const char *header, Form *form, GError **error)
{
  g_autofree char *descr = find_entry (header, "descr", "['\"]([ -&(-~]*)['\"]");
  g_autofree char *order = find_entry (header, "fortran_order", "(True|False)");
  g_autofree char *tuple = find_entry (header, "shape", "\\(([0-9L, ]*)\\)");
  g_auto (GStrv) parts = NULL;
  g_autofree gint64 *shape = NULL;
  const GschedDtype *dtype;
  gsize rank = 0;

  if (descr == NULL || order == NULL || tuple == NULL)
    return gsched_fail (error, INVALID, "Its header does not describe an array of plain numbers");
  dtype = parse_dtype (descr, error);
  if (dtype == NULL)
    return FALSE;

  parts = g_strsplit_set (tuple, ", L", -1);
  shape = g_new (gint64, g_strv_length (parts) + 1);
  for (char **part = parts; *part != NULL; part++)
    if (**part != '\0' && !g_ascii_string_to_signed (*part, 10, 0, G_MAXINT64, &shape[rank++], NULL))
      return gsched_fail (error, INVALID, "The dimension %s is too large", *part);

  form->is_swapped = descr[0] == '>' && dtype->bits > 8;
  form->is_fortran = order[0] == 'T' && rank > 1;
  return gsched_array_type_init (&form->type, dtype, shape, rank, error);
}

/* Returns the elements. */
static GBytes *
parse (GBytes *contents, Form *form, GError **error)
{
  gsize size, start;
  const char *data = g_bytes_get_data (contents, &size);
  g_autofree char *header = NULL;
  guint32 length = 0;

  if (size < MAGIC_LENGTH + 6 || memcmp (data, MAGIC, MAGIC_LENGTH) != 0)
    return gsched_fail_null (error, INVALID, "It is not a .npy file");
  if (data[MAGIC_LENGTH] < 1 || data[MAGIC_LENGTH] > 3)
    return gsched_fail_null (error, UNSUPPORTED, "It has version %d of the .npy format; 1 to 3 can be read",
                             (guchar) data[MAGIC_LENGTH]);

  start = MAGIC_LENGTH + 2 + (data[MAGIC_LENGTH] == 1 ? 2 : 4);
  memcpy (&length, data + MAGIC_LENGTH + 2, start - MAGIC_LENGTH - 2);
  if (length > size - start)
    return gsched_fail_null (error, INVALID, "It ends within its header");

  header = g_strndup (data + start, length);
  start += length;
  if (!parse_dictionary (header, form, error))
    return NULL;
  if (form->type.bytes > size - start)
    return gsched_fail_null (error, INVALID,
                             "It is cut short: its array takes %" G_GUINT64_FORMAT " bytes, and %zu are there",
                             form->type.bytes, size - start);
  return g_bytes_new_from_bytes (contents, start, form->type.bytes);
}

/* Where the element with @index in C order lies in Fortran order. */
static guint64
fortran_index (const GschedArrayType *type, guint64 index)
{
  guint64 place = 0;

  for (guint axis = type->rank; axis-- > 0; index /= type->shape[axis])
    place = place * type->shape[axis] + index % type->shape[axis];
  return place;
}

static void
fetch_element (const Form *form, const guint8 *data, guint64 index, guint8 *element)
{
  guint size = gsched_dtype_size (form->type.dtype);

  if (form->is_fortran)
    index = fortran_index (&form->type, index);
  if (form->type.dtype->bits == 4)
    element[0] = data[index / 2] >> (index % 2 * 4);
  else
    for (guint byte = 0; byte < size; byte++)
      element[byte] = data[index * size + (form->is_swapped ? size - 1 - byte : byte)];
}

/* @to has the shape of @form, and its bytes start as zeros. */
static gboolean
convert (const Form *form, const guint8 *data, const GschedArrayType *to, guint8 *converted, GError **error)
{
  guint size = gsched_dtype_size (to->dtype);

  for (guint64 index = 0; index < to->n_elements; index++)
    {
      guint8 element[8] = { 0 };

      fetch_element (form, data, index, element);
      if (to->dtype != form->type.dtype &&
          !gsched_number_store (gsched_number_load (form->type.dtype, element), to->dtype, element, error))
        return gsched_fail_in (error, "Element %" G_GUINT64_FORMAT ": ", index);
      if (to->dtype->bits == 4)
        converted[index / 2] |= (element[0] & 0xf) << (index % 2 * 4);
      else
        memcpy (converted + index * size, element, size);
    }
  return TRUE;
}

static guint8 *
allocate (guint64 size, GError **error)
{
  guint8 *memory = g_try_malloc0 (size + 1);

  return memory != NULL
             ? memory
             : gsched_fail_null (error, NO_MEMORY, "There is no memory for its %" G_GUINT64_FORMAT " bytes", size);
}

static gboolean
decode (GBytes *contents, const GschedDtype *wanted, GschedArray *array, GError **error)
{
  Form form = { 0 };
  g_autoptr (GBytes) elements = parse (contents, &form, error);
  g_auto (GschedArrayType) stored = form.type;
  const guint8 *data;
  guint8 *converted;

  if (elements == NULL ||
      !gsched_array_type_init (&array->type, wanted != NULL ? wanted : stored.dtype, stored.shape, stored.rank, error))
    return FALSE;

  data = g_bytes_get_data (elements, NULL);
  if (array->type.dtype == stored.dtype && !form.is_swapped && !form.is_fortran &&
      (guintptr) data % gsched_dtype_size (stored.dtype) == 0)
    {
      array->bytes = g_steal_pointer (&elements);
      return TRUE;
    }

  converted = allocate (array->type.bytes, error);
  if (converted == NULL)
    return FALSE;
  array->bytes = g_bytes_new_take (converted, array->type.bytes);
  array->is_file = FALSE;
  return convert (&form, data, &array->type, converted, error);
}

static GBytes *
map_if_large (GFile *file)
{
  const char *path = g_file_peek_path (file);
  g_autoptr (GMappedFile) mapping =
      path != NULL && g_file_test (path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new (path, FALSE, NULL) : NULL;

  return mapping != NULL && g_mapped_file_get_length (mapping) >= LEAST_MAPPED ? g_mapped_file_get_bytes (mapping)
                                                                               : NULL;
}

gboolean
gsched_npy_load (GFile *file, const char *dtype, GschedArray *array, GCancellable *cancellable, GError **error)
{
  const GschedDtype *wanted = dtype != NULL ? gsched_dtype_lookup (dtype, error) : NULL;
  g_autoptr (GBytes) contents = NULL;

  if ((dtype != NULL && wanted == NULL) || g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;

  contents = map_if_large (file);

  array->is_file = contents != NULL;
  if (contents == NULL)
    contents = gsched_file_load (file, MOST_UNMAPPED, cancellable, error);
  return contents != NULL && (decode (contents, wanted, array, error) || gsched_file_blame (file, error));
}

static GString *
write_header (const GschedArrayType *type)
{
  GString *header = g_string_new_len (MAGIC "\1\0\0\0", MAGIC_LENGTH + 4);
  guint16 length;

  g_string_append_printf (header, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                          type->dtype->bits > 8 ? '<' : '|', kind_letters[type->dtype->kind], type->dtype->bits / 8);
  for (guint axis = 0; axis < type->rank; axis++)
    g_string_append_printf (header, "%" G_GINT64_FORMAT ", ", type->shape[axis]);
  g_string_append (header, ")}");
  while ((header->len + 1) % HEADER_ALIGNMENT != 0)
    g_string_append_c (header, ' ');
  g_string_append_c (header, '\n');

  length = header->len - MAGIC_LENGTH - 4;
  memcpy (header->str + MAGIC_LENGTH + 2, &length, sizeof length);
  return header;
}

gboolean
gsched_npy_save (GFile *file, const GschedArray *array, GCancellable *cancellable, GError **error)
{
  const GschedDtype *dtype = array->type.dtype;
  const guint8 *data = g_bytes_get_data (array->bytes, NULL);
  g_auto (GschedArrayType) saved = { 0 };
  g_autoptr (GString) header = NULL;
  g_autofree guint8 *contents = NULL;

  if (dtype->bits == 4 || gsched_dtype_find (dtype->kind, dtype->bits) != dtype)
    dtype = gsched_dtype_find (dtype->kind, 2 * dtype->bits);
  if (!gsched_array_type_init (&saved, dtype, array->type.shape, array->type.rank, error))
    return gsched_file_blame (file, error);

  header = write_header (&saved);
  contents = allocate (header->len + saved.bytes, error);
  if (contents == NULL)
    return gsched_file_blame (file, error);

  memcpy (contents, header->str, header->len);
  if (dtype != array->type.dtype)
    convert (&(Form){ array->type }, data, &saved, contents + header->len, NULL);
  else if (saved.bytes > 0)
    memcpy (contents + header->len, data, saved.bytes);
  return gsched_file_replace (file, contents, header->len + saved.bytes, cancellable, error);
}
