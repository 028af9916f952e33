/* The table of dtypes, conversion of numbers to and from elements, and array types.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-dtype.h"

#include <math.h>

/* An element of any dtype lies in the first bytes of this, which are also the low bits of @u. */
typedef union
{
  guint64 u;
  double f64;
  float f32;
} Element;

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const GschedDtype dtypes[] = {
  { .name = "bool", .numpy_name = "bool_", .kind = GSCHED_NUMBER_BOOL, .bits = 8 },
  { .name = "i4", .numpy_name = "int4", .kind = GSCHED_NUMBER_SIGNED, .bits = 4 },
  { .name = "u4", .numpy_name = "uint4", .kind = GSCHED_NUMBER_UNSIGNED, .bits = 4 },
  { .name = "i8", .numpy_name = "int8", .kind = GSCHED_NUMBER_SIGNED, .bits = 8 },
  { .name = "u8", .numpy_name = "uint8", .kind = GSCHED_NUMBER_UNSIGNED, .bits = 8 },
  { .name = "i16", .numpy_name = "int16", .kind = GSCHED_NUMBER_SIGNED, .bits = 16 },
  { .name = "u16", .numpy_name = "uint16", .kind = GSCHED_NUMBER_UNSIGNED, .bits = 16 },
  { .name = "i32", .numpy_name = "int32", .kind = GSCHED_NUMBER_SIGNED, .bits = 32 },
  { .name = "u32", .numpy_name = "uint32", .kind = GSCHED_NUMBER_UNSIGNED, .bits = 32 },
  { .name = "i64", .numpy_name = "int64", .kind = GSCHED_NUMBER_SIGNED, .bits = 64 },
  { .name = "u64", .numpy_name = "uint64", .kind = GSCHED_NUMBER_UNSIGNED, .bits = 64 },
  { .name = "f16", .numpy_name = "float16", .kind = GSCHED_NUMBER_FLOAT, .bits = 16, .fraction_bits = 10 },
  { .name = "bf16", .numpy_name = "bfloat16", .kind = GSCHED_NUMBER_FLOAT, .bits = 16, .fraction_bits = 7 },
  { .name = "f32", .numpy_name = "float32", .kind = GSCHED_NUMBER_FLOAT, .bits = 32, .fraction_bits = 23 },
  { .name = "f64", .numpy_name = "float64", .kind = GSCHED_NUMBER_FLOAT, .bits = 64, .fraction_bits = 52 },
};

/* The dtype that NumPy means by a code such as “<f4”, which counts bytes; or NULL. */
static const GschedDtype *
find_numpy_code (const char *name)
{
  const char *code = name + strspn (name, "<=|");
  g_autofree char *in_bits = NULL;

  if (strlen (code) != 2 || !g_ascii_isdigit (code[1]))
    return NULL;

  in_bits = g_strdup_printf ("%c%d", code[0], 8 * g_ascii_digit_value (code[1]));
  for (gsize i = 0; i < G_N_ELEMENTS (dtypes); i++)
    if (g_str_equal (in_bits, dtypes[i].name))
      return &dtypes[i];
  return NULL;
}

const GschedDtype *
gsched_dtype_lookup (const char *name, GError **error)
{
  const GschedDtype *meant;

  for (gsize i = 0; name != NULL && i < G_N_ELEMENTS (dtypes); i++)
    if (g_str_equal (name, dtypes[i].name) || g_str_equal (name, dtypes[i].numpy_name))
      return &dtypes[i];

  meant = name != NULL ? find_numpy_code (name) : NULL;
  if (meant != NULL)
    return gsched_fail_null (error, INVALID, "“%s” is not a dtype: names count bits, so write “%s” or “%s”", name,
                             meant->name, meant->numpy_name);
  return gsched_fail_null (error, INVALID,
                           "“%s” is not a dtype; use one of bool i4 u4 i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64",
                           name != NULL ? name : "");
}

/* f16 comes before bf16 in the table, so it is the one that is found. */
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

  /* 15 digits give 0.1 as it was typed. Where they are too few to read back exactly, 17 are used. */
  g_ascii_formatd (text, sizeof text, "%.15g", number.f);
  if (g_ascii_strtod (text, NULL) != number.f)
    g_ascii_dtostr (text, sizeof text, number.f);

  /* Text with no point, no exponent and not the "n" of inf and nan would read back as an integer. */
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

  if (number->f < 0)
    *number = gsched_number_from_int ((gint64) number->f);
  else
    *number = gsched_number_from_uint ((guint64) number->f);
  return TRUE;
}

gboolean
gsched_number_to_count (GschedNumber number, guint64 *count, GError **error)
{
  gboolean is_whole = make_whole (&number);

  /* Seen as signed, a number above G_MAXINT64 is negative too. */
  if (!is_whole || number.i < 0)
    {
      g_autofree char *text = gsched_number_to_string (number);

      return gsched_fail (error, INVALID, "%s was given where a whole number from 0 to 2⁶³ − 1 is needed", text);
    }
  *count = number.u;
  return TRUE;
}

static guint64
highest_integer (const GschedDtype *dtype)
{
  if (dtype->kind == GSCHED_NUMBER_BOOL)
    return 1;
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return G_MAXUINT64 >> (64 - dtype->bits + 1);
  return G_MAXUINT64 >> (64 - dtype->bits);
}

static gboolean
integer_fits (GschedNumber number, const GschedDtype *dtype)
{
  gboolean is_negative = number.kind == GSCHED_NUMBER_SIGNED && number.i < 0;

  /* The lowest value of a signed type is the complement of its highest. */
  if (is_negative)
    return dtype->kind == GSCHED_NUMBER_SIGNED && ~number.u <= highest_integer (dtype);
  return number.u <= highest_integer (dtype);
}

/* f16 and bf16 are a sign bit, an exponent and a fraction, and differ in how they share 15 bits between the last two.
 */
#define HALF_SIGN 0x8000U
#define HALF_MAGNITUDE 0x7fffU

static int
half_exponent_bias (int fraction_bits)
{
  int exponent_bits = 15 - fraction_bits;

  return (1 << (exponent_bits - 1)) - 1;
}

/* Rounds to the nearest 16-bit float, ties to even. */
static guint16
encode_half (double value, int fraction_bits)
{
  int bias = half_exponent_bias (fraction_bits);
  guint sign = signbit (value) ? HALF_SIGN : 0;
  guint infinity = HALF_MAGNITUDE >> fraction_bits << fraction_bits;
  int exponent;
  double significand, magnitude;

  if (isnan (value))
    return sign | infinity | 1U << (fraction_bits - 1);
  if (isinf (value))
    return sign | infinity;

  /* Subnormal numbers have the lowest normal exponent, without the leading 1. */
  exponent = MAX (ilogb (value), 1 - bias);
  significand = nearbyint (ldexp (fabs (value), fraction_bits - exponent));

  /* The leading 1 adds one to the exponent's field. So does a carry from the rounding, which may reach infinity. */
  magnitude = ldexp (exponent + bias - 1, fraction_bits) + significand;
  return sign | (guint) MIN (magnitude, infinity);
}

static double
decode_half (guint16 bits, int fraction_bits)
{
  int bias = half_exponent_bias (fraction_bits);
  int exponent = (int) (bits & HALF_MAGNITUDE) >> fraction_bits;
  int leading_one = 1 << fraction_bits;
  int fraction = bits & (leading_one - 1);
  double magnitude;

  if (exponent == 2 * bias + 1)
    magnitude = fraction != 0 ? NAN : INFINITY;
  else if (exponent == 0)
    magnitude = ldexp (fraction, 1 - bias - fraction_bits);
  else
    magnitude = ldexp (leading_one + fraction, exponent - bias - fraction_bits);
  return bits & HALF_SIGN ? -magnitude : magnitude;
}

gboolean
gsched_number_store (GschedNumber number, const GschedDtype *dtype, gpointer element, GError **error)
{
  Element pattern = { 0 };

  if (dtype->kind != GSCHED_NUMBER_FLOAT)
    {
      gboolean is_whole = make_whole (&number);

      if (!is_whole || !integer_fits (number, dtype))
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
  Element pattern = { 0 };
  guint unused_bits = 64 - dtype->bits;

  memcpy (&pattern, element, gsched_dtype_size (dtype));

  /* Shifting up and down again extends the sign, or drops the other half of a 4-bit element's byte. */
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return gsched_number_from_int ((gint64) (pattern.u << unused_bits) >> unused_bits);
  if (dtype->kind != GSCHED_NUMBER_FLOAT)
    return gsched_number_from_uint (pattern.u << unused_bits >> unused_bits);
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
        return gsched_fail (error, INVALID, "The dimension %" PRId64 " is negative", shape[i]);
      /* An overflow is no error yet, since a later dimension may be 0. */
      if (!g_uint64_checked_mul (&count, count, shape[i]))
        count = G_MAXUINT64;
    }
  if (count > GSCHED_MAX_BYTES * 8 / dtype->bits)
    {
      GschedArrayType refused = { .dtype = dtype, .rank = rank, .shape = (gint64 *) shape };
      g_autofree char *text = gsched_array_type_to_string (&refused);

      return gsched_fail (error, INVALID, "%s is larger than the limit of 2⁴⁸ bytes", text);
    }

  *type = (GschedArrayType){
    .dtype = dtype,
    .rank = rank,
    .shape = g_memdup2 (shape, rank * sizeof *shape),
    .n_elements = count,
    .bytes = gsched_divide_up (count * dtype->bits, 8),
  };
  return TRUE;
}

gboolean
gsched_array_type_parse (GschedArrayType *type, const char *dtype_name, const gint64 *shape, gsize rank, GError **error)
{
  const GschedDtype *dtype = gsched_dtype_lookup (dtype_name, error);

  if (dtype == NULL)
    return FALSE;
  return gsched_array_type_init (type, dtype, shape, rank, error);
}

gboolean
gsched_array_type_check (const GschedArrayType *given, const GschedArrayType *needed, GError **error)
{
  g_autofree char *given_text = NULL;
  g_autofree char *needed_text = NULL;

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
  if (a->dtype != b->dtype || a->rank != b->rank)
    return FALSE;
  return a->rank == 0 || memcmp (a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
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
  gboolean starts_on_byte = first * bits % 8 == 0;
  gboolean ends_on_byte = end * bits % 8 == 0 || end == whole->n_elements;

  if (first > whole->n_elements || end > whole->n_elements)
    return gsched_fail (error, INVALID,
                        "%" PRIu64 " elements from element %" PRIu64 " do not lie within the %" PRIu64 " of the whole",
                        part->n_elements, first, whole->n_elements);
  if (!starts_on_byte || !ends_on_byte)
    return gsched_fail (error, INVALID, "A part of a %s array must start and end on a whole byte", whole->dtype->name);

  *offset = first * bits / 8;
  return TRUE;
}
