/* Unpacks a model. protobuf-c recurses without a limit and takes any bytes for text, so the file is checked first.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-private.h"

/* Of messages within messages. It bounds the stack that unpacking takes. */
#define MAX_DEPTH 32
/* An empty message takes two bytes in the file, and about 200 in memory. */
#define MAX_MESSAGES (1 << 24)

typedef struct
{
  const guint8 *at;
  const guint8 *end;
} Span;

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

static gboolean
check_message (Span span, const ProtobufCMessageDescriptor *descriptor, guint depth, guint *n_messages)
{
  ++*n_messages;
  if (depth > MAX_DEPTH || *n_messages > MAX_MESSAGES)
    return FALSE;
  while (span.at < span.end)
    {
      const ProtobufCFieldDescriptor *field;
      Span payload;
      guint64 key;

      /* A key has the field's number above three bits of wire type. */
      if (!read_varint (&span, &key) || key > G_MAXUINT32 || !read_payload (&span, key & 7, &payload))
        return FALSE;
      field = protobuf_c_message_descriptor_get_field (descriptor, key >> 3);
      if (field == NULL)
        continue;
      if (field->type == PROTOBUF_C_TYPE_MESSAGE && !check_message (payload, field->descriptor, depth + 1, n_messages))
        return FALSE;
      if (field->type == PROTOBUF_C_TYPE_STRING && !g_str_equal (field->name, "doc_string") &&
          !g_utf8_validate_len ((const char *) payload.at, payload.end - payload.at, NULL))
        return FALSE;
    }
  return TRUE;
}

static gboolean
has_names (const Onnx__GraphProto *graph)
{
  gboolean are_set = TRUE;

  for (gsize i = 0; i < graph->n_input; i++)
    are_set &= graph->input[i]->name != NULL;
  for (gsize i = 0; i < graph->n_output; i++)
    are_set &= graph->output[i]->name != NULL;
  for (gsize i = 0; i < graph->n_initializer; i++)
    are_set &= graph->initializer[i]->name != NULL;
  for (gsize i = 0; i < graph->n_node; i++)
    {
      are_set &= graph->node[i]->op_type != NULL;
      for (gsize j = 0; j < graph->node[i]->n_attribute; j++)
        are_set &= graph->node[i]->attribute[j]->name != NULL;
    }
  return are_set;
}

Onnx__ModelProto *
gsched_onnx_parse (GBytes *bytes, GError **error)
{
  g_autoptr (Onnx__ModelProto) model = NULL;
  guint n_messages = 0;
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  if (size > 0 && size <= G_MAXINT32 &&
      check_message ((Span){ .at = data, .end = data + size }, &onnx__model_proto__descriptor, 0, &n_messages))
    model = onnx__model_proto__unpack (NULL, size, data);
  if (model == NULL || model->graph == NULL || model->graph->n_output == 0 || !has_names (model->graph))
    return gsched_fail_null (error, INVALID, "It is not an ONNX model, or it is damaged");
  return g_steal_pointer (&model);
}
