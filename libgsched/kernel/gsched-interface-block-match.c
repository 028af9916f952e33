/* Compares a tensor with the block that it is bound to, and explains a difference.
 *
 * A tensor is only bytes to a shader, and programs make use of that: they give four pixels as a uint, or a struct as
 * words. So this looks for signs of a mistake, and passes whatever has a plausible meaning. docs/kernels.md has the
 * rules.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-interface-block.h"

#define WORD_BYTES 4

static gboolean
is_integer (const GschedDtype *dtype)
{
  return dtype->kind == GSCHED_NUMBER_SIGNED || dtype->kind == GSCHED_NUMBER_UNSIGNED;
}

/* Whether the block is of 32-bit integers that the code takes as true or false. */
static gboolean
holds_bools (const GschedInterfaceBlock *block)
{
  gboolean is_words = block->scalars == gsched_scalar_bit (GSCHED_NUMBER_UNSIGNED, WORD_BYTES);

  return is_words && (block->usage & (GSCHED_USAGE_BOOLEAN | GSCHED_USAGE_COMPUTED)) == GSCHED_USAGE_BOOLEAN;
}

/* Whether a tensor whose elements are wider than the block's integers, of @bytes each, is split on purpose. */
static gboolean
is_split (const GschedInterfaceBlock *block, GschedNumberKind kind, guint bytes, const GschedArrayType *tensor)
{
  guint element_bytes = gsched_dtype_size (tensor->dtype);
  guint64 vector_bytes = block->inner.data_bytes;
  gboolean has_row_for_vector = tensor->rank >= 2 && (guint64) tensor->shape[tensor->rank - 1] * bytes == vector_bytes;

  /* As u64 for uvec2[], but not as i64 [n, 2] for ivec2[]. */
  if (vector_bytes == element_bytes)
    return !has_row_for_vector;

  /* As pixels, whose channels the shader reads one by one. */
  if (kind == GSCHED_NUMBER_UNSIGNED && tensor->dtype == gsched_dtype_find (kind, 8 * WORD_BYTES))
    return TRUE;

  /* As a set of bits, or as the bytes of anything. */
  if (kind != GSCHED_NUMBER_UNSIGNED || (block->usage & GSCHED_USAGE_BITS) == 0)
    return FALSE;
  return tensor->dtype->kind == GSCHED_NUMBER_UNSIGNED || bytes == 1;
}

/* Whether the tensor's elements have a meaning as the block's scalars of @kind and @bytes. */
static gboolean
suits_scalar (const GschedInterfaceBlock *block, GschedNumberKind kind, guint bytes, const GschedArrayType *tensor)
{
  const GschedDtype *dtype = tensor->dtype;
  gboolean is_same_width = dtype->bits == 8 * bytes;
  gboolean is_float = dtype->kind == GSCHED_NUMBER_FLOAT;
  gboolean casts_floats = (block->usage & GSCHED_USAGE_FLOAT_BITS) != 0;
  gboolean works_on_bits = (block->usage & GSCHED_USAGE_BITS) != 0;
  gboolean only_copies = (block->usage & GSCHED_USAGE_COMPUTED) == 0;

  /* f16 and bf16 have one width, so floats are compared by their dtype. */
  if (kind == GSCHED_NUMBER_FLOAT && is_float && dtype->bits >= 8 * bytes)
    return dtype == gsched_dtype_find (kind, 8 * bytes);
  if (kind == GSCHED_NUMBER_FLOAT)
    return casts_floats && dtype->bits <= 8 * bytes && !is_float;

  if (dtype->bits > 8 * bytes)
    return is_split (block, kind, bytes, tensor);
  if (is_same_width && is_float)
    return only_copies || casts_floats || (works_on_bits && (kind == GSCHED_NUMBER_UNSIGNED || bytes < WORD_BYTES));

  /* Several narrow elements may be packed into an integer. Bools seldom are, so the code must show it. */
  return is_same_width || dtype->kind != GSCHED_NUMBER_BOOL || works_on_bits;
}

static gboolean
suits_dtype (const GschedInterfaceBlock *block, const GschedArrayType *tensor)
{
  const GschedDtype *dtype = tensor->dtype;
  gboolean is_mixed = (block->scalars & (block->scalars - 1)) != 0;
  gboolean is_raw = is_integer (dtype) && (dtype->bits == 8 || dtype->bits == 8 * WORD_BYTES);

  /* No dtype is a struct, so one is given as bytes or words. */
  if (block->has_struct && is_raw && (is_mixed || dtype->bits == 8 || dtype->kind == GSCHED_NUMBER_UNSIGNED))
    return TRUE;

  /* This undoes gsched_scalar_bit(). */
  for (guint32 left = block->scalars; left != 0; left &= left - 1)
    {
      guint bit = __builtin_ctz (left);

      if (suits_scalar (block, bit / 4, 1U << bit % 4, tensor))
        return TRUE;
    }
  return block->scalars == 0;
}

/* The bytes of the tensor's rows that stand for @element. A row is some of the last axes, but not all axes. It is one
 * as long as the stride if there is one, else the shortest that holds the element's data, else 0. */
static guint64
find_row_bytes (const GschedArrayElement *element, const GschedArrayType *tensor)
{
  guint64 bits = tensor->dtype->bits;
  guint64 found = 0;

  for (guint axis = tensor->rank; axis > 1; axis--)
    {
      bits *= tensor->shape[axis - 1];
      if (bits == 8 * element->stride)
        return element->stride;
      if (found == 0 && bits >= 8 * element->data_bytes)
        found = bits / 8;
    }
  return found;
}

/* Whether @bytes of a tensor whose shape tells nothing are elements without their padding. */
static gboolean
is_packed (const GschedInterfaceBlock *block, const GschedArrayElement *element, guint64 bytes, guint64 n_invocations)
{
  guint64 n_packed = bytes / element->data_bytes;
  guint64 n_padded = (bytes + element->stride - element->extent) / element->stride;
  gboolean is_whole_block = !block->is_unsized && block->array_offset + bytes < block->bytes + element->stride;

  if (is_whole_block || bytes % element->data_bytes != 0 || n_padded == n_invocations || n_padded == n_packed)
    return FALSE;
  if (bytes % element->stride != 0)
    return TRUE;

  /* The length suits both, so the launch decides. Few people pad scalars, so for those it must show that they did. */
  if (element->is_scalar)
    return n_invocations < n_padded || n_invocations >= n_packed;
  return n_invocations == n_packed;
}

/* Whether each invocation has a row, and the rows lie across the elements, as those of [n, 3] do for vec4[]. */
static gboolean
has_other_rows (const GschedInterfaceBlock *block,
                const GschedArrayElement *element,
                const GschedArrayType *tensor,
                guint64 n_invocations)
{
  guint64 row_bytes = tensor->bytes / MAX (n_invocations, 1);
  gboolean has_row_for_each =
      tensor->rank >= 2 && tensor->n_elements / tensor->shape[tensor->rank - 1] == n_invocations;

  if (element->is_scalar || block->array_offset > 0 || !has_row_for_each || n_invocations == 1 || row_bytes == 0)
    return FALSE;

  /* Integers may hold several of the tensor's elements each, whatever its rows. */
  if (tensor->dtype->bits < 8 * WORD_BYTES &&
      (block->scalars & gsched_scalar_bit (tensor->dtype->kind, tensor->dtype->bits / 8)) == 0)
    return FALSE;
  return row_bytes % element->stride != 0 && element->stride % row_bytes != 0;
}

static gboolean
suits_stride (const GschedInterfaceBlock *block,
              const GschedArrayElement *element,
              const GschedArrayType *tensor,
              guint64 n_invocations)
{
  guint64 row_bytes;

  if (element->stride == 0 || element->data_bytes == 0 || element->extent > element->stride ||
      tensor->bytes <= block->array_offset)
    return TRUE;

  row_bytes = block->array_offset == 0 ? find_row_bytes (element, tensor) : 0;
  if (row_bytes == element->stride)
    return TRUE;
  if (element->data_bytes >= element->stride)
    return !has_other_rows (block, element, tensor, n_invocations);

  /* A single element needs no padding after it. */
  if (tensor->bytes - block->array_offset == element->extent)
    return TRUE;
  if (row_bytes != 0 && row_bytes < element->stride)
    return FALSE;
  if (has_other_rows (block, element, tensor, n_invocations))
    return FALSE;
  return !is_packed (block, element, tensor->bytes - block->array_offset, n_invocations);
}

/* Whether the tensor is whole elements after the header's data, and not after the header's padding. */
static gboolean
lacks_header_padding (const GschedInterfaceBlock *block, guint64 bytes)
{
  const GschedArrayElement *element = &block->outer;
  guint64 rest;

  if (!block->is_unsized || block->header_data_bytes >= block->array_offset || bytes <= block->array_offset)
    return FALSE;
  if (element->stride == 0 || element->data_bytes == 0)
    return FALSE;

  rest = (bytes - block->array_offset) % element->stride;
  if (rest == 0 || rest == element->extent)
    return FALSE;
  return (bytes - block->header_data_bytes) % element->stride == 0;
}

GschedMismatch
gsched_interface_block_match (const GschedInterfaceBlock *block, const GschedArrayType *tensor, guint64 n_invocations)
{
  if (tensor->bytes == 0)
    return GSCHED_MISMATCH_NONE;

  if (tensor->dtype->bits < 8 * WORD_BYTES && holds_bools (block) && !(block->has_struct && is_integer (tensor->dtype)))
    return GSCHED_MISMATCH_BOOL;
  if (!suits_dtype (block, tensor))
    return GSCHED_MISMATCH_DTYPE;
  if (tensor->bytes < block->bytes)
    return GSCHED_MISMATCH_SHORT;
  if (block->has_gaps)
    return GSCHED_MISMATCH_GAPS;
  if (lacks_header_padding (block, tensor->bytes))
    return GSCHED_MISMATCH_HEADER;
  if (!suits_stride (block, &block->inner, tensor, n_invocations))
    return GSCHED_MISMATCH_INNER;
  if (block->outer.stride != block->inner.stride && !suits_stride (block, &block->outer, tensor, n_invocations))
    return GSCHED_MISMATCH_OUTER;
  return GSCHED_MISMATCH_NONE;
}

static void
explain_dtype (GString *text, const GschedInterfaceBlock *block)
{
  const char *separator = "";

  g_string_append (text, "Its bytes are not converted: cast it to ");
  for (GschedNumberKind kind = GSCHED_NUMBER_SIGNED; kind <= GSCHED_NUMBER_FLOAT; kind++)
    for (guint bytes = 1; bytes <= sizeof (guint64); bytes *= 2)
      if ((block->scalars & gsched_scalar_bit (kind, bytes)) != 0)
        {
          g_string_append_printf (text, "%s%s", separator, gsched_dtype_find (kind, 8 * bytes)->name);
          separator = " or ";
        }
  g_string_append (text, ", or declare the block with the tensor's type");
}

static void
explain_stride (GString *text, const GschedArrayElement *element, const GschedArrayType *tensor)
{
  guint64 row_bytes = element->data_bytes;

  if (element->data_bytes >= element->stride)
    {
      row_bytes = tensor->shape[tensor->rank - 1] * tensor->dtype->bits / 8;
      g_string_append_printf (text,
                              "The tensor's rows are %" G_GUINT64_FORMAT
                              " bytes apart, and the shader's %" G_GUINT64_FORMAT
                              ": give it rows of that length, or declare an array of scalars",
                              row_bytes, element->stride);
      return;
    }
  g_string_append_printf (text,
                          "The tensor has no room for the padding, so its %s are %" G_GUINT64_FORMAT
                          " bytes apart, and the shader's %" G_GUINT64_FORMAT ": pad each to that, or ",
                          element->is_scalar ? "elements" : "rows", row_bytes, element->stride);
  if (element->is_scalar)
    g_string_append (text, "declare the block as a buffer with layout (std430)");
  else
    g_string_append (text, "declare the block with layout (scalar), from GL_EXT_scalar_block_layout");
}

char *
gsched_interface_block_explain (const GschedInterfaceBlock *block,
                                const GschedArrayType *tensor,
                                GschedMismatch mismatch)
{
  g_autofree char *given = gsched_array_type_to_string (tensor);
  GString *text = g_string_new (NULL);

  g_string_append_printf (text, "the tensor is %s, and the shader declares %s", given, block->text);
  if (block->outer.stride > 0)
    g_string_append_printf (text, " with a stride of %" G_GUINT64_FORMAT " bytes", block->outer.stride);
  g_string_append (text, ". ");

  switch (mismatch)
    {
    case GSCHED_MISMATCH_DTYPE:
      g_string_append_printf (text, "The tensor's elements have %u bits. ", tensor->dtype->bits);
      explain_dtype (text, block);
      break;
    case GSCHED_MISMATCH_BOOL:
      g_string_append_printf (text,
                              "The shader uses it as bools of 4 bytes each, and the tensor's elements have %u bits: "
                              "cast it to u32, or declare uint8_t in the block",
                              tensor->dtype->bits);
      break;
    case GSCHED_MISMATCH_OUTER:
      explain_stride (text, &block->outer, tensor);
      break;
    case GSCHED_MISMATCH_INNER:
      explain_stride (text, &block->inner, tensor);
      break;
    case GSCHED_MISMATCH_HEADER:
      g_string_append_printf (text,
                              "The array starts at byte %" G_GUINT64_FORMAT
                              ", and the tensor's length fits one that starts at %" G_GUINT64_FORMAT
                              ": pad what comes before the array",
                              block->array_offset, block->header_data_bytes);
      break;
    case GSCHED_MISMATCH_SHORT:
      g_string_append_printf (text,
                              "The block has %" G_GUINT64_FORMAT " bytes, and the tensor %" G_GUINT64_FORMAT
                              ": lengthen the tensor, or declare the last array without a length",
                              block->bytes, tensor->bytes);
      break;
    case GSCHED_MISMATCH_GAPS:
      g_string_append (text,
                       "A specialization constant is below its default, and the members keep the offsets of the "
                       "default: lay the tensor out for that, or make the default 1, so that they follow the constant");
      break;
    case GSCHED_MISMATCH_NONE:
    default:
      g_assert_not_reached ();
    }
  return g_string_free (text, FALSE);
}
