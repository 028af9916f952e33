/* Reads and writes NumPy's .npy files. One holds, in this order:
 *
 *   the magic        "\x93NUMPY"
 *   the version      a byte each for major and minor
 *   a length         of the dictionary; 2 bytes in version 1 and 4 later, little-endian
 *   a dictionary     Python text, such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 5)}
 *   the elements
 *
 * 'descr' is the byte order, the kind of number, and the bytes in an element.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-npy.h"

#include <gio/gio.h>

#include "base/gsched-files.h"

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define ZIP_MAGIC "PK\3\4"
#define MAGIC "\x93NUMPY"
#define MAGIC_LENGTH 6
#define LENGTH_OFFSET (MAGIC_LENGTH + 2)
/* The header is padded to a multiple of this, so that the elements are aligned. */
#define HEADER_ALIGNMENT 64
/* The file pool counts local files of this size or more. */
#define MIN_COUNTED_BYTES (64 * GSCHED_KIB)
/* The limit for what cannot be mapped: a pipe, or a file on another machine. */
#define MAX_READ_BYTES (4095 * GSCHED_MIB)

/* NumPy's letter for each GschedNumberKind. */
static const char kind_letters[] = "iufb";

/* How an array's elements are stored. */
typedef struct
{
  GschedArrayType type;
  gboolean is_swapped; /* big-endian */
  gboolean is_fortran; /* the first axis varies fastest, not the last */
} Encoding;

/* The first group of @pattern, where it follows @key in the header's dictionary. */
static char *
find_entry (const char *header, const char *key, const char *pattern)
{
  g_autofree char *whole = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  if (!g_regex_match (regex, header, 0, &match))
    return NULL;
  return g_match_info_fetch (match, 1);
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
  if (dtype == NULL)
    return gsched_fail_null (
        error, UNSUPPORTED, "Its elements are of type “%s”; booleans, integers and floats of up to 64 bits can be read",
        descr);
  return dtype;
}

static gboolean
parse_dictionary (const char *header, Encoding *encoding, GError **error)
{
  /* 'descr' is printable ASCII in quotes. The “L” is from Python 2, which wrote a shape as (3L, 5L). */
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
    {
      if (**part == '\0')
        continue;
      if (!g_ascii_string_to_signed (*part, 10, 0, G_MAXINT64, &shape[rank], NULL))
        return gsched_fail (error, INVALID, "The dimension %s is too large", *part);
      rank++;
    }

  encoding->is_swapped = descr[0] == '>' && dtype->bits > 8;
  encoding->is_fortran = order[0] == 'T' && rank > 1;
  return gsched_array_type_init (&encoding->type, dtype, shape, rank, error);
}

/* Fills @encoding from the header, and returns the part of @contents that holds the elements. */
static GBytes *
parse_file (GBytes *contents, Encoding *encoding, GError **error)
{
  gsize size, start, length_bytes;
  const char *data = g_bytes_get_data (contents, &size);
  g_autofree char *header = NULL;
  guint32 length = 0;
  guint8 version;

  if (size >= strlen (ZIP_MAGIC) && memcmp (data, ZIP_MAGIC, strlen (ZIP_MAGIC)) == 0)
    return gsched_fail_null (error, INVALID, "It is not a .npy file but a zip archive, as .npz is; unzip it first");
  if (size < LENGTH_OFFSET + sizeof length || memcmp (data, MAGIC, MAGIC_LENGTH) != 0)
    return gsched_fail_null (error, INVALID, "It is not a .npy file");
  version = data[MAGIC_LENGTH];
  if (version < 1 || version > 3)
    return gsched_fail_null (error, UNSUPPORTED, "It has version %d of the .npy format; 1 to 3 can be read", version);

  length_bytes = version == 1 ? sizeof (guint16) : sizeof (guint32);
  memcpy (&length, data + LENGTH_OFFSET, length_bytes);
  start = LENGTH_OFFSET + length_bytes;
  if (length > size - start)
    return gsched_fail_null (error, INVALID, "It ends within its header");

  header = g_strndup (data + start, length);
  start += length;
  if (!parse_dictionary (header, encoding, error))
    return NULL;
  if (encoding->type.bytes > size - start)
    return gsched_fail_null (error, INVALID, "It is cut short: its array takes %" PRIu64 " bytes, and %zu are there",
                             encoding->type.bytes, size - start);
  return g_bytes_new_from_bytes (contents, start, encoding->type.bytes);
}

/* Where the element with @index in C order lies in Fortran order. */
static guint64
fortran_index (const GschedArrayType *type, guint64 index)
{
  guint64 place = 0;

  /* The last axis is the lowest digit of @index, and becomes the highest of the result. */
  for (guint axis = type->rank; axis-- > 0;)
    {
      place = place * type->shape[axis] + index % type->shape[axis];
      index /= type->shape[axis];
    }
  return place;
}

/* Copies the element with @index in C order into @element, in the host's byte order. */
static void
fetch_element (const Encoding *encoding, const guint8 *data, guint64 index, guint8 *element)
{
  guint size = gsched_dtype_size (encoding->type.dtype);

  if (encoding->is_fortran)
    index = fortran_index (&encoding->type, index);
  if (encoding->type.dtype->bits == 4)
    element[0] = data[index / 2] >> (index % 2 * 4);
  else
    for (guint byte = 0; byte < size; byte++)
      element[byte] = data[index * size + (encoding->is_swapped ? size - 1 - byte : byte)];
}

/* Rewrites @data in C order, in the host's byte order and as the type @to, which has the same shape. @converted starts
 * as zeros. Fails for a value that the new dtype cannot hold. */
static gboolean
convert (const Encoding *encoding, const guint8 *data, const GschedArrayType *to, guint8 *converted, GError **error)
{
  guint size = gsched_dtype_size (to->dtype);

  gsched_assert (to->n_elements == encoding->type.n_elements);

  for (guint64 index = 0; index < to->n_elements; index++)
    {
      guint8 element[8] = { 0 };

      fetch_element (encoding, data, index, element);
      if (to->dtype != encoding->type.dtype)
        {
          GschedNumber number = gsched_number_load (encoding->type.dtype, element);

          if (!gsched_number_store (number, to->dtype, element, error))
            return gsched_fail_in (error, "Element %" PRIu64 ": ", index);
        }
      if (to->dtype->bits == 4)
        converted[index / 2] |= (element[0] & 0xf) << (index % 2 * 4);
      else
        memcpy (converted + index * size, element, size);
    }
  return TRUE;
}

/* Zeros. The spare byte keeps an empty array from looking like a failure. */
static guint8 *
allocate (guint64 size, GError **error)
{
  guint8 *memory = g_try_malloc0 (size + 1);

  if (memory == NULL)
    return gsched_fail_null (error, NO_MEMORY, "There is no memory for its %" PRIu64 " bytes", size);
  return memory;
}

static gboolean
decode (GBytes *contents, const GschedDtype *wanted, GschedArray *array, GError **error)
{
  Encoding encoding = { 0 };
  g_autoptr (GBytes) elements = parse_file (contents, &encoding, error);
  g_auto (GschedArrayType) stored = encoding.type;
  const guint8 *data;
  gboolean is_native, is_aligned;
  guint8 *converted;

  if (elements == NULL)
    return FALSE;
  if (!gsched_array_type_init (&array->type, wanted != NULL ? wanted : stored.dtype, stored.shape, stored.rank, error))
    return FALSE;

  /* Most files can be used as they lie, with no copy. */
  data = g_bytes_get_data (elements, NULL);
  is_native = !encoding.is_swapped && !encoding.is_fortran;
  is_aligned = (guintptr) data % gsched_dtype_size (stored.dtype) == 0;
  if (array->type.dtype == stored.dtype && is_native && is_aligned)
    {
      array->bytes = g_steal_pointer (&elements);
      return TRUE;
    }

  converted = allocate (array->type.bytes, error);
  if (converted == NULL)
    return FALSE;
  array->bytes = g_bytes_new_take (converted, array->type.bytes);
  array->is_file = FALSE;
  return convert (&encoding, data, &array->type, converted, error);
}

gboolean
gsched_npy_load (GFile *file, const char *dtype, GschedArray *array, GCancellable *cancellable, GError **error)
{
  const GschedDtype *wanted = NULL;
  g_autoptr (GBytes) contents = NULL;

  if (dtype != NULL)
    {
      wanted = gsched_dtype_lookup (dtype, error);
      if (wanted == NULL)
        return FALSE;
    }
  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;

  contents = gsched_file_load_or_map (file, MAX_READ_BYTES, cancellable, error);
  if (contents == NULL)
    return FALSE;
  array->is_file = g_bytes_get_size (contents) >= MIN_COUNTED_BYTES && g_file_is_native (file);

  if (!decode (contents, wanted, array, error))
    return gsched_fail_in_file (file, error);
  return TRUE;
}

static GString *
write_header (const GschedArrayType *type)
{
  guint16 length;
  /* Version 1.0, and room for the length. */
  GString *header = g_string_new_len (MAGIC "\1\0\0\0", LENGTH_OFFSET + sizeof length);

  g_string_append_printf (header, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                          type->dtype->bits > 8 ? '<' : '|', kind_letters[type->dtype->kind], type->dtype->bits / 8);
  for (guint axis = 0; axis < type->rank; axis++)
    g_string_append_printf (header, "%" G_GINT64_FORMAT ", ", type->shape[axis]);
  g_string_append (header, ")}");
  while ((header->len + 1) % HEADER_ALIGNMENT != 0)
    g_string_append_c (header, ' ');
  g_string_append_c (header, '\n');

  length = header->len - LENGTH_OFFSET - sizeof length;
  memcpy (header->str + LENGTH_OFFSET, &length, sizeof length);
  return header;
}

/* @dtype itself if NumPy has it, or else the one of twice its size, which holds each of its values exactly. */
static const GschedDtype *
choose_saved_dtype (const GschedDtype *dtype)
{
  gboolean numpy_has_it = dtype->bits >= 8 && gsched_dtype_find (dtype->kind, dtype->bits) == dtype;

  if (numpy_has_it)
    return dtype;
  return gsched_dtype_find (dtype->kind, 2 * dtype->bits);
}

gboolean
gsched_npy_save (GFile *file, const GschedArray *array, GCancellable *cancellable, GError **error)
{
  const GschedDtype *dtype = choose_saved_dtype (array->type.dtype);
  const guint8 *data = g_bytes_get_data (array->bytes, NULL);
  g_auto (GschedArrayType) saved = { 0 };
  g_autoptr (GString) header = NULL;
  g_autofree guint8 *contents = NULL;

  if (!gsched_array_type_init (&saved, dtype, array->type.shape, array->type.rank, error))
    return gsched_fail_in_file (file, error);

  header = write_header (&saved);
  contents = allocate (header->len + saved.bytes, error);
  if (contents == NULL)
    return gsched_fail_in_file (file, error);

  memcpy (contents, header->str, header->len);
  if (dtype != array->type.dtype)
    convert (&(Encoding){ .type = array->type }, data, &saved, contents + header->len, NULL);
  else if (saved.bytes > 0)
    memcpy (contents + header->len, data, saved.bytes);
  return gsched_file_replace (file, contents, header->len + saved.bytes, cancellable, error);
}
