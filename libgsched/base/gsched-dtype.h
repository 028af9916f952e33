/* The types of data: a dtype is the type of one element, such as f32, and an array type is a dtype with a shape, such
 * as f32 [3, 5]. A number is one value on its way to or from an element of any dtype.
 *
 * All are plain values that need no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

#define GSCHED_MAX_RANK 16
/* 256 TiB. Sums of many thousands of sizes below it cannot overflow. */
#define GSCHED_MAX_BYTES ((guint64) 1 << 48)

typedef enum
{
  GSCHED_NUMBER_SIGNED,
  GSCHED_NUMBER_UNSIGNED,
  GSCHED_NUMBER_FLOAT,
  GSCHED_NUMBER_BOOL
} GschedNumberKind;

/* There is one static GschedDtype for each dtype, so they are compared by address and never freed. */
typedef struct
{
  const char *name;
  const char *numpy_name;
  GschedNumberKind kind;
  guint bits;
  guint fraction_bits; /* of a float */
} GschedDtype;

/* An integer or a float. An integer is SIGNED wherever that can hold it, so UNSIGNED means above G_MAXINT64. The kind
 * is never BOOL. */
typedef struct
{
  GschedNumberKind kind;
  union
  {
    gint64 i;
    guint64 u;
    double f;
  };
} GschedNumber;

/* Elements lie in C order with no gaps, 4-bit ones two to a byte. It owns @shape: see gsched_array_type_clear(). */
typedef struct
{
  const GschedDtype *dtype;
  guint rank;
  gint64 *shape;
  guint64 n_elements;
  guint64 bytes;
} GschedArrayType;

/* By gsched's name or NumPy's: "f32" or "float32". */
const GschedDtype *gsched_dtype_lookup (const char *name, GError **error);
/* The IEEE or integer type of that size, or NULL. */
const GschedDtype *gsched_dtype_find (GschedNumberKind kind, guint bits);

/* The bytes that one element occupies alone. */
static inline guint
gsched_dtype_size (const GschedDtype *dtype)
{
  return (dtype->bits + 7) / 8;
}

static inline GschedNumber
gsched_number_from_int (gint64 value)
{
  return (GschedNumber){ .kind = GSCHED_NUMBER_SIGNED, .i = value };
}

static inline GschedNumber
gsched_number_from_uint (guint64 value)
{
  return (GschedNumber){ .kind = value > G_MAXINT64 ? GSCHED_NUMBER_UNSIGNED : GSCHED_NUMBER_SIGNED, .u = value };
}

static inline GschedNumber
gsched_number_from_double (double value)
{
  return (GschedNumber){ .kind = GSCHED_NUMBER_FLOAT, .f = value };
}

double gsched_number_to_double (GschedNumber number);
/* Text that reads back as the same number in any locale. */
char *gsched_number_to_string (GschedNumber number);
/* Requires a whole number from 0 to G_MAXINT64. */
gboolean gsched_number_to_count (GschedNumber number, guint64 *count, GError **error);
/* Writes one element. Floats are rounded; an integer must fit. A 4-bit element fills both halves of its byte. */
gboolean gsched_number_store (GschedNumber number, const GschedDtype *dtype, gpointer element, GError **error);
/* Reads one element. A 4-bit one is the low half of its byte. */
GschedNumber gsched_number_load (const GschedDtype *dtype, gconstpointer element);

/* Checks and copies @shape, and works out the sizes. On failure there is nothing to clear. */
gboolean gsched_array_type_init (
    GschedArrayType *type, const GschedDtype *dtype, const gint64 *shape, gsize rank, GError **error);
/* The same, with the dtype given by its name. */
gboolean gsched_array_type_parse (
    GschedArrayType *type, const char *dtype_name, const gint64 *shape, gsize rank, GError **error);
/* Fails unless the two are equal, with an error that shows both. */
gboolean gsched_array_type_check (const GschedArrayType *given, const GschedArrayType *needed, GError **error);
void gsched_array_type_copy (GschedArrayType *to, const GschedArrayType *from);
void gsched_array_type_clear (GschedArrayType *type);
gboolean gsched_array_type_equal (const GschedArrayType *a, const GschedArrayType *b);
/* As in "f32 [3, 5]". */
char *gsched_array_type_to_string (const GschedArrayType *type);
/* The byte offset of @part, which starts at element @first of @whole and must lie within it. */
gboolean gsched_array_type_locate (
    const GschedArrayType *whole, guint64 first, const GschedArrayType *part, guint64 *offset, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedArrayType, gsched_array_type_clear)
