/* Changes one field of a protobuf message, at any depth, and keeps the lengths of those around it right.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

enum
{
  WIRE_VARINT = 0,
  WIRE_BYTES = 2,
  WIRE_32_BITS = 5,
};

static const gint64 telling_numbers[] = {
  0,  1,  1,  2,  2,   3,     4,  6,  7,          8,           9,          10,         11,
  13, 16, 19, 21, 100, 65536, -1, -2, G_MAXINT32, G_MAXUINT32, G_MAXINT64, G_MININT64,
};

typedef struct
{
  const guint8 *start, *end;
} Span;

typedef struct
{
  guint64 tag;
  Span whole, value;
} Field;

void
fuzz_append_varint (GByteArray *bytes, guint64 value)
{
  do
    {
      guint8 byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);

      g_byte_array_append (bytes, &byte, 1);
      value >>= 7;
    }
  while (value > 0);
}

void
fuzz_append_field (GByteArray *bytes, guint64 number, gconstpointer data, guint size)
{
  fuzz_append_varint (bytes, number << 3 | WIRE_BYTES);
  fuzz_append_varint (bytes, size);
  g_byte_array_append (bytes, data, size);
}

static void
append_span (GByteArray *bytes, Span span)
{
  g_byte_array_append (bytes, span.start, span.end - span.start);
}

static gboolean
take_varint (Span *rest, guint64 *value)
{
  *value = 0;
  for (guint shift = 0; shift < 64 && rest->start < rest->end; shift += 7)
    {
      guint8 byte = *rest->start++;

      *value |= (guint64) (byte & 0x7f) << shift;
      if (byte < 0x80)
        return TRUE;
    }
  return FALSE;
}

static gboolean
take_field (Span *rest, Field *field)
{
  guint64 number = 0, size;

  field->whole.start = rest->start;
  if (!take_varint (rest, &field->tag))
    return FALSE;
  if (field->tag % 8 == WIRE_32_BITS)
    size = 4;
  else if ((field->tag % 8 == WIRE_VARINT || field->tag % 8 == WIRE_BYTES) && take_varint (rest, &number))
    size = field->tag % 8 == WIRE_BYTES ? number : 0;
  else
    return FALSE;
  if (size > (guint64) (rest->end - rest->start))
    return FALSE;

  field->value = (Span){ rest->start, rest->start + size };
  field->whole.end = rest->start = field->value.end;
  return TRUE;
}

/* Chooses a field with @tag, or any for 0. A larger one is likelier, so that deep fields get their turn. It fails if
 * @message has none, or is no message. */
static gboolean
choose (Span message, guint64 tag, GRand *random, Field *chosen)
{
  gint32 total = 0;
  Field field;

  while (message.start < message.end)
    {
      gint32 size;

      if (!take_field (&message, &field))
        return FALSE;
      if (tag != 0 && field.tag != tag)
        continue;
      size = (gint32) (field.whole.end - field.whole.start);
      total += size;
      if (g_rand_int_range (random, 0, total) < size)
        *chosen = field;
    }
  return total > 0;
}

/* Appends what takes the place of @field. @donor is a message of the same type as the one that has it. */
static void
change_field (GByteArray *result, const Field *field, Span donor, GRand *random)
{
  gint32 kind = g_rand_int_range (random, 0, 8);
  Field given = { 0 };

  if (kind == 0)
    return;
  if (kind > 2 && field->tag % 8 == WIRE_VARINT)
    {
      fuzz_append_varint (result, field->tag);
      fuzz_append_varint (result, telling_numbers[g_rand_int_range (random, 0, G_N_ELEMENTS (telling_numbers))]);
      return;
    }

  /* The donor's field comes after this one, or in its place. */
  if (kind <= 2)
    append_span (result, field->whole);
  if (choose (donor, kind == 1 ? 0 : field->tag, random, &given))
    append_span (result, given.whole);
}

static gboolean
mutate_message (GByteArray *result, Span message, Span donor, GRand *random)
{
  g_autoptr (GByteArray) inner = g_byte_array_new ();
  Field field = { 0 }, given = { 0 };
  gboolean goes_deeper;

  if (!choose (message, 0, random, &field))
    return FALSE;
  if (!choose (donor, field.tag, random, &given))
    given = field;
  goes_deeper = field.tag % 8 == WIRE_BYTES && g_rand_int_range (random, 0, 8) > 0;

  append_span (result, (Span){ message.start, field.whole.start });
  if (goes_deeper && mutate_message (inner, field.value, given.value, random))
    fuzz_append_field (result, field.tag / 8, inner->data, inner->len);
  else
    change_field (result, &field, donor, random);
  append_span (result, (Span){ field.whole.end, message.end });
  return TRUE;
}

static Span
get_span (GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  return size > 0 ? (Span){ data, data + size } : (Span){ 0 };
}

GBytes *
fuzz_mutate_protobuf (GBytes *input, GBytes *donor, GRand *random)
{
  g_autoptr (GByteArray) result = g_byte_array_new ();

  if (!mutate_message (result, get_span (input), get_span (donor), random))
    return NULL;
  return g_byte_array_free_to_bytes (g_steal_pointer (&result));
}
