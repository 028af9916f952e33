/* Element types, and conversion of numbers to and from them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-dtype.h"

#include <math.h>

/* Elements are stored by copying the low bytes of a 64-bit pattern. */
G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const GschedDtype dtypes[] = {
  { "bool", "bool_", GSCHED_NUMBER_BOOL, 8, 0 },      { "i4", "int4", GSCHED_NUMBER_SIGNED, 4, 0 },
  { "u4", "uint4", GSCHED_NUMBER_UNSIGNED, 4, 0 },    { "i8", "int8", GSCHED_NUMBER_SIGNED, 8, 0 },
  { "u8", "uint8", GSCHED_NUMBER_UNSIGNED, 8, 0 },    { "i16", "int16", GSCHED_NUMBER_SIGNED, 16, 0 },
  { "u16", "uint16", GSCHED_NUMBER_UNSIGNED, 16, 0 }, { "i32", "int32", GSCHED_NUMBER_SIGNED, 32, 0 },
  { "u32", "uint32", GSCHED_NUMBER_UNSIGNED, 32, 0 }, { "i64", "int64", GSCHED_NUMBER_SIGNED, 64, 0 },
  { "u64", "uint64", GSCHED_NUMBER_UNSIGNED, 64, 0 }, { "f16", "float16", GSCHED_NUMBER_FLOAT, 16, 10 },
  { "bf16", "bfloat16", GSCHED_NUMBER_FLOAT, 16, 7 }, { "f32", "float32", GSCHED_NUMBER_FLOAT, 32, 23 },
  { "f64", "float64", GSCHED_NUMBER_FLOAT, 64, 52 },
};

const GschedDtype *
gsched_dtype_lookup (const char *name, GError **error)
{
  for (gsize i = 0; name != NULL && i < G_N_ELEMENTS (dtypes); i++)
    if (g_str_equal (name, dtypes[i].name) || g_str_equal (name, dtypes[i].numpy_name))
      return &dtypes[i];

  return gsched_fail_null (error, INVALID,
                           "“%s” is not a dtype; use one of bool i4 u4 i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64",
                           name != NULL ? name : "");
}

const GschedDtype *
gsched_dtype_find (GschedNumberKind kind, guint bits)
{
  for (gsize i = 0; i < G_N_ELEMENTS (dtypes); i++)
    if (dtypes[i].kind == kind && dtypes[i].bits == bits)
      return &dtypes[i];
  return NULL;
}

double
gsched_number_to_double (GschedNumber number)
{
  if (number.kind == GSCHED_NUMBER_FLOAT)
    return number.f;
  return number.kind == GSCHED_NUMBER_UNSIGNED ? (double) number.u : (double) number.i;
}

char *
gsched_number_to_string (GschedNumber number)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (number.kind == GSCHED_NUMBER_UNSIGNED)
    return g_strdup_printf ("%" G_GUINT64_FORMAT, number.u);
  if (number.kind != GSCHED_NUMBER_FLOAT)
    return g_strdup_printf ("%" G_GINT64_FORMAT, number.i);

  g_ascii_formatd (text, sizeof text, "%.15g", number.f);
  if (g_ascii_strtod (text, NULL) != number.f)
    g_ascii_dtostr (text, sizeof text, number.f);
  return g_strconcat (text, strpbrk (text, ".en") != NULL ? "" : ".0", NULL);
}

/* Turns a float with a whole value into an integer; FALSE for any other float. */
static gboolean
make_whole (GschedNumber *number)
{
  if (number->kind != GSCHED_NUMBER_FLOAT)
    return TRUE;
  if (number->f != floor (number->f) || number->f < -0x1p63 || number->f >= 0x1p64)
    return FALSE;

  *number = number->f < 0 ? gsched_number_from_int ((gint64) number->f) : gsched_number_from_uint ((guint64) number->f);
  return TRUE;
}

gboolean
gsched_number_to_count (GschedNumber number, guint64 *count, GError **error)
{
  if (!make_whole (&number) || number.i < 0)
    {
      g_autofree char *text = gsched_number_to_string (number);

      return gsched_fail (error, INVALID, "%s was given where a whole number from 0 to 2⁶³ − 1 is needed", text);
    }
  *count = number.u;
  return TRUE;
}

static gboolean
integer_fits (GschedNumber number, const GschedDtype *dtype)
{
  guint value_bits = dtype->kind == GSCHED_NUMBER_BOOL ? 1 : dtype->bits - (dtype->kind == GSCHED_NUMBER_SIGNED);
  guint64 highest = G_MAXUINT64 >> (64 - value_bits);

  if (number.kind == GSCHED_NUMBER_SIGNED && number.i < 0)
    return dtype->kind == GSCHED_NUMBER_SIGNED && ~number.u <= highest;
  return number.u <= highest;
}

/* Rounds to the nearest 16-bit float, ties to even. */
static guint16
encode_half (double value, int fraction_bits)
{
  int bias = (1 << (14 - fraction_bits)) - 1;
  guint sign = signbit (value) ? 0x8000 : 0;
  guint infinity = 0x7fffU >> fraction_bits << fraction_bits;
  int exponent;
  double steps;

  if (!isfinite (value))
    return sign | infinity | (isnan (value) ? 1U << (fraction_bits - 1) : 0);

  exponent = MAX (ilogb (value), 1 - bias);
  steps = nearbyint (ldexp (fabs (value), fraction_bits - exponent)) + ldexp (exponent + bias - 1, fraction_bits);
  return sign | (guint) MIN (steps, infinity);
}

static double
decode_half (guint16 bits, int fraction_bits)
{
  int bias = (1 << (14 - fraction_bits)) - 1;
  int exponent = (bits & 0x7fff) >> fraction_bits;
  int fraction = bits & ((1 << fraction_bits) - 1);
  double magnitude;

  if (exponent == 2 * bias + 1)
    magnitude = fraction != 0 ? NAN : INFINITY;
  else
    magnitude = ldexp (fraction + (exponent > 0 ? 1 << fraction_bits : 0), MAX (exponent, 1) - bias - fraction_bits);
  return bits & 0x8000 ? -magnitude : magnitude;
}

gboolean
gsched_number_store (GschedNumber number, const GschedDtype *dtype, gpointer element, GError **error)
{
  union
  {
    guint64 u;
    double f64;
    float f32;
  } pattern = { 0 };

  if (dtype->kind != GSCHED_NUMBER_FLOAT)
    {
      if (!make_whole (&number) || !integer_fits (number, dtype))
        {
          g_autofree char *text = gsched_number_to_string (number);

          return gsched_fail (error, INVALID, "%s does not fit the type %s", text, dtype->name);
        }
      pattern.u = dtype->bits == 4 ? (number.u & 0xf) * 0x11 : number.u;
    }
  else if (dtype->bits == 64)
    pattern.f64 = gsched_number_to_double (number);
  else if (dtype->bits == 32)
    pattern.f32 = (float) gsched_number_to_double (number);
  else
    pattern.u = encode_half (gsched_number_to_double (number), (int) dtype->fraction_bits);

  memcpy (element, &pattern, gsched_dtype_size (dtype));
  return TRUE;
}

GschedNumber
gsched_number_load (const GschedDtype *dtype, gconstpointer element)
{
  union
  {
    guint64 u;
    double f64;
    float f32;
  } pattern = { 0 };
  guint spare = 64 - dtype->bits;

  memcpy (&pattern, element, gsched_dtype_size (dtype));
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return gsched_number_from_int ((gint64) (pattern.u << spare) >> spare);
  if (dtype->kind != GSCHED_NUMBER_FLOAT)
    return gsched_number_from_uint (pattern.u << spare >> spare);
  if (dtype->bits == 16)
    return gsched_number_from_double (decode_half (pattern.u, (int) dtype->fraction_bits));
  return gsched_number_from_double (dtype->bits == 32 ? pattern.f32 : pattern.f64);
}

gboolean
gsched_array_type_init (
    GschedArrayType *type, const GschedDtype *dtype, const gint64 *shape, gsize rank, GError **error)
{
  guint64 count = 1;

  if (rank > GSCHED_MAX_RANK)
    return gsched_fail (error, INVALID, "The shape has %zu dimensions, and the limit is %d", rank, GSCHED_MAX_RANK);
  for (gsize i = 0; i < rank; i++)
    {
      if (shape[i] < 0)
        return gsched_fail (error, INVALID, "The dimension %" G_GINT64_FORMAT " is negative", shape[i]);
      if (!g_uint64_checked_mul (&count, count, shape[i]))
        count = G_MAXUINT64;
    }
  if (count > GSCHED_MAX_BYTES * 8 / dtype->bits)
    {
      g_autofree char *text = gsched_array_type_to_string (&(GschedArrayType){ dtype, rank, (gint64 *) shape, 0, 0 });

      return gsched_fail (error, INVALID, "%s is larger than the limit of 2⁴⁸ bytes", text);
    }

  *type = (GschedArrayType){ dtype, rank, g_memdup2 (shape, rank * sizeof *shape), count,
                             gsched_divide_up (count * dtype->bits, 8) };
  return TRUE;
}

gboolean
gsched_array_type_parse (GschedArrayType *type, const char *dtype_name, const gint64 *shape, gsize rank, GError **error)
{
  const GschedDtype *dtype = gsched_dtype_lookup (dtype_name, error);

  return dtype != NULL && gsched_array_type_init (type, dtype, shape, rank, error);
}

gboolean
gsched_array_type_check (const GschedArrayType *given, const GschedArrayType *needed, GError **error)
{
  g_autofree char *given_text = NULL, *needed_text = NULL;

  if (gsched_array_type_equal (given, needed))
    return TRUE;
  given_text = gsched_array_type_to_string (given);
  needed_text = gsched_array_type_to_string (needed);
  return gsched_fail (error, INVALID, "%s is needed, and %s was given", needed_text, given_text);
}

void
gsched_array_type_copy (GschedArrayType *to, const GschedArrayType *from)
{
  *to = *from;
  to->shape = g_memdup2 (from->shape, from->rank * sizeof *from->shape);
}

void
gsched_array_type_clear (GschedArrayType *type)
{
  g_clear_pointer (&type->shape, g_free);
}

gboolean
gsched_array_type_equal (const GschedArrayType *a, const GschedArrayType *b)
{
  return a->dtype == b->dtype && a->rank == b->rank &&
         (a->rank == 0 || memcmp (a->shape, b->shape, a->rank * sizeof *a->shape) == 0);
}

char *
gsched_array_type_to_string (const GschedArrayType *type)
{
  GString *text = g_string_new (type->dtype->name);

  g_string_append (text, " [");
  for (guint i = 0; i < type->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", type->shape[i]);
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

gboolean
gsched_array_type_locate (
    const GschedArrayType *whole, guint64 first, const GschedArrayType *part, guint64 *offset, GError **error)
{
  guint bits = whole->dtype->bits;
  guint64 end = first + part->n_elements;

  if (first > whole->n_elements || end > whole->n_elements)
    return gsched_fail (error, INVALID,
                        "%" G_GUINT64_FORMAT " elements from element %" G_GUINT64_FORMAT
                        " do not lie within the %" G_GUINT64_FORMAT " of the whole",
                        part->n_elements, first, whole->n_elements);
  if (first * bits % 8 != 0 || (end < whole->n_elements && end * bits % 8 != 0))
    return gsched_fail (error, INVALID, "A part of a %s array must start and end on a whole byte", whole->dtype->name);

  *offset = first * bits / 8;
  return TRUE;
}
