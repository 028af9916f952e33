/* Converts lanes to other types, and between lanes and the dtypes of memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

#include <math.h>

/* Narrow floats */

ALWAYS_INLINE float
f16_from_bits (guint32 bits)
{
  guint32 sign = (bits & 0x8000) << 16;
  guint32 magnitude = bits & 0x7fff;

  if (magnitude >= 0x7c00)
    return float_from_bits (sign | 0x7f800000 | magnitude << 13);
  if (magnitude < 0x400)
    return float_from_bits (sign | float_to_bits ((float) magnitude * 0x1p-24F));
  return float_from_bits (sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

/* Drops the low @n_dropped bits, rounding to even. */
ALWAYS_INLINE guint32
shift_rounding (guint32 bits, guint n_dropped)
{
  return (bits + (1U << (n_dropped - 1)) - 1 + (bits >> n_dropped & 1)) >> n_dropped;
}

ALWAYS_INLINE guint32
f16_to_bits (float value)
{
  guint32 sign = float_to_bits (value) >> 16 & 0x8000;
  float magnitude = fabsf (value);

  if (isnan (value))
    return sign | 0x7e00;
  if (magnitude >= 65520)
    return sign | 0x7c00;

  /* Beside 0.5, the last bit of a float is worth that of a subnormal f16, so the addition rounds to it. */
  if (magnitude < 0x1p-14F)
    return sign | (float_to_bits (magnitude + 0.5F) - float_to_bits (0.5F));
  return sign | shift_rounding (float_to_bits (magnitude) - ((127 - 15) << 23), 13);
}

ALWAYS_INLINE float
bf16_from_bits (guint32 bits)
{
  return float_from_bits (bits << 16);
}

ALWAYS_INLINE guint32
bf16_to_bits (float value)
{
  if (isnan (value))
    return float_to_bits (value) >> 16 | 0x40;
  return shift_rounding (float_to_bits (value), 16);
}

/* Casts */

/* The lowest and the highest of T are exact as doubles, or round to a power of two that is just outside. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
/* clang-format off */
#define DEFINE_SATURATE(T, lowest, highest) \
  ALWAYS_INLINE T saturate_##T (double a) \
  { \
    if (isnan (a)) \
      return 0; \
    if (a <= (double) (lowest)) \
      return lowest; \
    if (a >= (double) (highest)) \
      return highest; \
    return (T) a; \
  }

DEFINE_SATURATE (gint32, G_MININT32, G_MAXINT32)
DEFINE_SATURATE (guint32, 0, G_MAXUINT32)
DEFINE_SATURATE (gint64, G_MININT64, G_MAXINT64)
DEFINE_SATURATE (guint64, 0, G_MAXUINT64)
/* NOLINTEND(bugprone-macro-parentheses) */

#define CASTS_TO_OTHERS(X, S, A) \
  X (S, A, BOOL, guint8, a != 0) \
  X (S, A, F32, float, a) \
  X (S, A, F64, double, a)

#define CASTS_FROM_INTEGER(X, S, A) \
  CASTS_TO_OTHERS (X, S, A) \
  X (S, A, I32, gint32, a) \
  X (S, A, U32, guint32, a) \
  X (S, A, I64, gint64, a) \
  X (S, A, U64, guint64, a)

#define CASTS_FROM_FLOAT(X, S, A) \
  CASTS_TO_OTHERS (X, S, A) \
  X (S, A, I32, gint32, saturate_gint32 (a)) \
  X (S, A, U32, guint32, saturate_guint32 (a)) \
  X (S, A, I64, gint64, saturate_gint64 (a)) \
  X (S, A, U64, guint64, saturate_guint64 (a))

#define FOR_EACH_CAST(X) \
  CASTS_FROM_INTEGER (X, BOOL, guint8) \
  CASTS_FROM_INTEGER (X, I32, gint32) \
  CASTS_FROM_INTEGER (X, U32, guint32) \
  CASTS_FROM_INTEGER (X, I64, gint64) \
  CASTS_FROM_INTEGER (X, U64, guint64) \
  CASTS_FROM_FLOAT (X, F32, float) \
  CASTS_FROM_FLOAT (X, F64, double)

#define DEFINE_CAST(from, A, to, Result, expression) \
  DEFINE_LANES (cast_##from##_##to, Result, A, A, 1, expression)
#define LIST_CAST(from, A, to, Result, expression) [GSCHED_SCALAR_##from][GSCHED_SCALAR_##to] = cast_##from##_##to,

FOR_EACH_CAST (DEFINE_CAST)
/* clang-format on */

static GschedScalar
index_as_i64 (GschedScalar type)
{
  return type == GSCHED_SCALAR_INDEX ? GSCHED_SCALAR_I64 : type;
}

GschedLanesFunc
ISA_SYMBOL (find_cast) (GschedScalar from, GschedScalar to)
{
  static const GschedLanesFunc casts[][GSCHED_SCALAR_F64 + 1] = { FOR_EACH_CAST (LIST_CAST) };

  /* A u64 that an index cannot hold becomes negative, and so lies outside as it should. */
  return casts[index_as_i64 (from)][index_as_i64 (to)];
}

/* Formats in memory */

#define SAME(x) (x)
#define TRUTH(x) ((x) != 0)
#define AS_I8(x) ((gint8) (x))
#define AS_I16(x) ((gint16) (x))

/* Bits is the unsigned type of an element, and Wide that of TO_BITS. Types of 32 and 64 bits are only ever moved. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
/* clang-format off */
#define DEFINE_LOAD(name, Bits, Lane, decode) \
  static void load_##name (gpointer lanes, gconstpointer elements, const GschedLaneRect *rectangle) \
  { \
    GschedLaneRect r = *rectangle; \
    for (gint64 row = 0; row < r.n_rows; row++) \
      { \
        Lane *restrict to = (Lane *) lanes + row * r.pitch; \
        const Bits *from = (const Bits *) elements + row * r.row_stride; \
        Lane first = decode (from[0]); \
        if (r.stride == 1) \
          INDEPENDENT for (gint64 i = 0; i < r.n_columns; i++) \
            to[i] = decode (from[i]); \
        else if (r.stride == 0) \
          for (gint64 i = 0; i < r.n_columns; i++) \
            to[i] = first; \
        else \
          for (gint64 i = 0; i < r.n_columns; i++) \
            to[i] = decode (from[i * r.stride]); \
      } \
  }

#define DEFINE_STORE(name, Bits, Lane, encode) \
  static void store_##name (gpointer elements, gconstpointer lanes, const GschedLaneRect *rectangle) \
  { \
    GschedLaneRect r = *rectangle; \
    for (gint64 row = 0; row < r.n_rows; row++) \
      { \
        Bits *to = (Bits *) elements + row * r.row_stride; \
        const Lane *from = (const Lane *) lanes + row * r.pitch; \
        if (r.stride == 1) \
          INDEPENDENT for (gint64 i = 0; i < r.n_columns; i++) \
            to[i] = (Bits) encode (from[i]); \
        else \
          for (gint64 i = 0; i < r.n_columns; i++) \
            to[i * r.stride] = (Bits) encode (from[i]); \
      } \
  }

#define DEFINE_GATHER(name, Bits, Lane, decode) \
  static void gather_##name (gpointer lanes, gconstpointer elements, const gint64 *addresses, const guint8 *mask, \
                             gint64 count) \
  { \
    for (gint64 i = 0; i < count; i++) \
      ((Lane *) lanes)[i] = mask == NULL || mask[i] ? decode (((const Bits *) elements)[addresses[i]]) : 0; \
  }

#define DEFINE_REFORMATS(name, Bits, Wide, Lane, decode, encode) \
  DEFINE_LANES (narrow_##name, Lane, Lane, Lane, 1, decode ((Bits) encode (a))) \
  DEFINE_LANES (to_bits_##name, Wide, Lane, Lane, 1, (Bits) encode (a)) \
  DEFINE_LANES (from_bits_##name, Lane, Wide, Wide, 1, decode ((Bits) a))

#define DEFINE_FORMAT(name, Bits, Wide, Lane, decode, encode) \
  DEFINE_LOAD (name, Bits, Lane, decode) \
  DEFINE_STORE (name, Bits, Lane, encode) \
  DEFINE_GATHER (name, Bits, Lane, decode) \
  DEFINE_REFORMATS (name, Bits, Wide, Lane, decode, encode) \
  static const GschedFormatLoops name##_format = { \
    load_##name, store_##name, gather_##name, narrow_##name, to_bits_##name, from_bits_##name, \
  };

DEFINE_FORMAT (truth, guint8, guint32, guint8, TRUTH, SAME)
/* NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, whose sign is to be extended */
DEFINE_FORMAT (i8, guint8, guint32, gint32, AS_I8, SAME)
DEFINE_FORMAT (u8, guint8, guint32, guint32, SAME, SAME)
DEFINE_FORMAT (i16, guint16, guint32, gint32, AS_I16, SAME)
DEFINE_FORMAT (u16, guint16, guint32, guint32, SAME, SAME)
DEFINE_FORMAT (f16, guint16, guint32, float, f16_from_bits, f16_to_bits)
DEFINE_FORMAT (bf16, guint16, guint32, float, bf16_from_bits, bf16_to_bits)
DEFINE_FORMAT (wide, guint64, guint64, guint64, SAME, SAME)

DEFINE_STORE (strided_words, guint32, guint32, SAME)
DEFINE_GATHER (words, guint32, guint32, SAME)
DEFINE_LANES (keep_words, guint32, guint32, guint32, 1, a)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static void
store_words (gpointer elements, gconstpointer lanes, const GschedLaneRect *rectangle)
{
  GschedLaneRect reverse = *rectangle;

  /* Whole rows, or whole columns, are loaded the other way round. */
  if (rectangle->stride == 1)
    {
      reverse.pitch = rectangle->row_stride;
      reverse.row_stride = rectangle->pitch;
    }
  else if (rectangle->row_stride == 1)
    {
      reverse = (GschedLaneRect){
        .n_rows = rectangle->n_columns,
        .n_columns = rectangle->n_rows,
        .pitch = rectangle->stride,
        .row_stride = 1,
        .stride = rectangle->pitch,
      };
    }
  else
    {
      store_strided_words (elements, lanes, rectangle);
      return;
    }
  ISA_SYMBOL (load_words) (elements, lanes, &reverse);
}

static const GschedFormatLoops word_format = {
  ISA_SYMBOL (load_words), store_words, gather_words, keep_words, keep_words, keep_words,
};

const GschedFormatLoops *
ISA_SYMBOL (find_format) (const GschedDtype *dtype)
{
  static const GschedFormatLoops *const narrow_formats[][2] = {
    [GSCHED_NUMBER_SIGNED] = { &i8_format, &i16_format },
    [GSCHED_NUMBER_UNSIGNED] = { &u8_format, &u16_format },
    [GSCHED_NUMBER_FLOAT] = { NULL, &f16_format },
    [GSCHED_NUMBER_BOOL] = { &truth_format },
  };

  if (dtype->bits == 64)
    return &wide_format;
  if (dtype->bits == 32)
    return &word_format;
  if (strcmp (dtype->name, "bf16") == 0)
    return &bf16_format;
  return narrow_formats[dtype->kind][dtype->bits == 16];
}

void
ISA_SYMBOL (copy) (gpointer to, gconstpointer from, GschedScalar type, const GschedLaneRect *rectangle)
{
  if (gsched_lane_size (type) == sizeof (guint32))
    ISA_SYMBOL (load_words) (to, from, rectangle);
  else if (gsched_lane_size (type) == sizeof (guint64))
    load_wide (to, from, rectangle);
  else
    load_truth (to, from, rectangle);
}
