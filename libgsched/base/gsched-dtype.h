/* Element types, numbers of any of them, and the concrete type of an array.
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

typedef struct
{
  const char *name;
  const char *numpy_name;
  GschedNumberKind kind;
  guint bits;
  guint fraction_bits; /* of a float */
} GschedDtype;

/* UNSIGNED is used only above G_MAXINT64, and BOOL never. */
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

typedef struct
{
  const GschedDtype *dtype;
  guint rank;
  gint64 *shape;
  guint64 n_elements;
  guint64 bytes;
} GschedArrayType;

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
GschedNumber gsched_number_load (const GschedDtype *dtype, gconstpointer element);

/* Copies @shape. On failure there is nothing to clear. */
gboolean gsched_array_type_init (
    GschedArrayType *type, const GschedDtype *dtype, const gint64 *shape, gsize rank, GError **error);
gboolean gsched_array_type_parse (
    GschedArrayType *type, const char *dtype_name, const gint64 *shape, gsize rank, GError **error);
/* That the two are equal. */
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
