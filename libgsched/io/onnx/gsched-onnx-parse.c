/* Unpacks a model's messages.
 *
 * protobuf-c recurses without a limit, takes any bytes for text, and copies all that it unpacks. So it is given an
 * outline of the file: the fields that we read, checked, and without the weights. Those move to blocks of their own,
 * where they are aligned, and the file's pages are given back on the way. So memory never holds a weight twice.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-file.h"

#include <sys/mman.h>
#include <unistd.h>

/* Of messages within messages. It bounds the stack that unpacking takes. A branch or a loop's body takes three. */
#define MAX_DEPTH 110
/* An empty message takes two bytes in the file, and about 200 in memory. */
#define MAX_MESSAGES (1 << 24)
/* How much of a weight is copied before the pages that it came from are given back. */
#define CHUNK_BYTES ((gsize) 256 << 10)
/* A list of floats that is this long is the whole of a tensor, and moves as raw bytes do. */
#define MIN_MOVED_LIST_BYTES 4096
/* A length in the outline always has this many bytes, so that it can be filled in afterwards. */
#define LENGTH_BYTES 5

typedef struct
{
  const guint8 *at;
  const guint8 *end;
} Span;

typedef struct
{
  GByteArray *outline;
  GPtrArray *blocks;
  guint8 *kept; /* the file's first byte that has not been given back */
  guint n_messages;
} Outliner;

static gboolean
read_varint (Span *span, guint64 *value)
{
  *value = 0;
  for (guint shift = 0; shift < 64 && span->at < span->end; shift += 7)
    {
      *value |= (guint64) (*span->at & 0x7f) << shift;
      if (*span->at++ < 0x80)
        return TRUE;
    }
  return FALSE;
}

/* The bytes of a field after its key; none for a varint. */
static gboolean
read_payload (Span *span, guint wire_type, Span *payload)
{
  guint64 length = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;

  if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT || wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
    {
      if (!read_varint (span, &length))
        return FALSE;
      if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        length = 0;
    }
  else if (wire_type != PROTOBUF_C_WIRE_TYPE_64BIT && wire_type != PROTOBUF_C_WIRE_TYPE_32BIT)
    return FALSE;
  if (length > (guint64) (span->end - span->at))
    return FALSE;
  *payload = (Span){ .at = span->at, .end = span->at + length };
  span->at += length;
  return TRUE;
}

/* Nothing before @end will be read again. */
static void
release_pages (Outliner *self, const guint8 *end)
{
  gsize page = (gsize) sysconf (_SC_PAGESIZE);
  guint8 *first = self->kept + (page - (guintptr) self->kept % page) % page;
  gsize size;

  if (end < first + CHUNK_BYTES)
    return;
  size = (gsize) (end - first) / page * page;
  madvise (first, size, MADV_DONTNEED);
  self->kept = first + size;
}

static gboolean
move_weights (Outliner *self, Span payload, guint32 raw_field)
{
  gsize size = payload.end - payload.at;
  guint8 *block = g_try_malloc (size);
  guint8 head[] = { raw_field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, sizeof (guint32) };
  guint32 index = self->blocks->len;

  if (block == NULL)
    return FALSE;
  for (gsize done = 0; done < size; done += CHUNK_BYTES)
    {
      gsize count = MIN (CHUNK_BYTES, size - done);

      memcpy (block + done, payload.at + done, count);
      release_pages (self, payload.at + done + count);
    }

  g_ptr_array_add (self->blocks, g_bytes_new_take (block, size));
  g_byte_array_append (self->outline, head, sizeof head);
  g_byte_array_append (self->outline, (const guint8 *) &index, sizeof index);
  return TRUE;
}

static gboolean outline_message (Outliner *self, Span span, const ProtobufCMessageDescriptor *descriptor, guint depth);

static gboolean
outline_inner_message (
    Outliner *self, Span key, Span payload, const ProtobufCMessageDescriptor *descriptor, guint depth)
{
  guint start;
  guint64 length;

  g_byte_array_append (self->outline, key.at, key.end - key.at);
  start = self->outline->len;
  g_byte_array_set_size (self->outline, start + LENGTH_BYTES);
  if (!outline_message (self, payload, descriptor, depth))
    return FALSE;

  length = self->outline->len - start - LENGTH_BYTES;
  for (guint i = 0; i < LENGTH_BYTES; i++)
    self->outline->data[start + i] = (length >> (7 * i) & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0);
  return TRUE;
}

static gboolean
holds_weights (const ProtobufCFieldDescriptor *field, Span payload)
{
  if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE)
    return payload.end - payload.at >= MIN_MOVED_LIST_BYTES;
  return field->type == PROTOBUF_C_TYPE_BYTES && payload.end > payload.at;
}

/* Takes the next field off @span. */
static gboolean
outline_field (Outliner *self, Span *span, const ProtobufCMessageDescriptor *descriptor, guint depth)
{
  Span key = { .at = span->at };
  const ProtobufCFieldDescriptor *field;
  Span payload;
  guint64 number;

  /* A key has the field's number above three bits of wire type. */
  if (!read_varint (span, &number) || number > G_MAXUINT32 || number >> 3 == 0)
    return FALSE;
  key.end = span->at;
  if (!read_payload (span, number & 7, &payload))
    return FALSE;
  field = protobuf_c_message_descriptor_get_field (descriptor, number >> 3);
  if (field == NULL)
    return TRUE;

  if (field->type == PROTOBUF_C_TYPE_MESSAGE)
    return (number & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
           outline_inner_message (self, key, payload, field->descriptor, depth + 1);
  if (descriptor == &onnx__tensor__descriptor && holds_weights (field, payload))
    return move_weights (self, payload, protobuf_c_message_descriptor_get_field_by_name (descriptor, "raw")->id);
  if (field->type == PROTOBUF_C_TYPE_STRING &&
      !g_utf8_validate_len ((const char *) payload.at, payload.end - payload.at, NULL))
    return FALSE;
  g_byte_array_append (self->outline, key.at, payload.end - key.at);
  release_pages (self, payload.end);
  return TRUE;
}

static gboolean
outline_message (Outliner *self, Span span, const ProtobufCMessageDescriptor *descriptor, guint depth)
{
  self->n_messages++;
  if (depth > MAX_DEPTH || self->n_messages > MAX_MESSAGES)
    return FALSE;
  while (span.at < span.end)
    if (self->outline->len > G_MAXINT32 || self->blocks->len > MAX_MESSAGES ||
        !outline_field (self, &span, descriptor, depth))
      return FALSE;
  return TRUE;
}

gboolean
gsched_onnx_file_parse (GschedOnnxFile *file, guint8 *data, gsize size, GError **error)
{
  g_autoptr (GByteArray) outline = g_byte_array_new ();
  Outliner self = { .outline = outline, .blocks = file->blocks, .kept = data };

  gsched_assert (size <= G_MAXINT32);

  if (size > 0 && outline_message (&self, (Span){ .at = data, .end = data + size }, &onnx__model__descriptor, 0))
    file->proto = onnx__model__unpack (NULL, outline->len, outline->data);
  if (file->proto == NULL || file->proto->graph->n_outputs == 0)
    return gsched_fail (error, INVALID, "It is not an ONNX model, or it is damaged");
  return TRUE;
}
