/* Makes buffers whose rows have a stride.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"

/* Checks the user's numbers, and gives the rows with an offset that counts from the viewed buffer's start. */
static gboolean
describe_rows (const GschedArrayType *type, gint64 offset, gint64 row_stride, GschedExtent *rows, GError **error)
{
  guint64 row_bytes = gsched_array_type_get_row_bytes (type);
  gboolean has_rows = type->rank > 0 && type->shape[0] > 1 && type->bytes > 0;

  if (type->rank == 0)
    return gsched_fail (error, INVALID, "A shape with no dimensions has no rows");
  if (has_rows && type->n_elements / type->shape[0] * type->dtype->bits % 8 != 0)
    return gsched_fail (error, INVALID, "A row of %s must fill whole bytes", type->dtype->name);
  if (offset < 0 || (guint64) offset > GSCHED_MAX_BYTES)
    return gsched_fail (error, INVALID, "Rows cannot start at byte %" PRId64, offset);
  if (row_stride < 0 || (guint64) row_stride < row_bytes || row_stride % gsched_dtype_size (type->dtype) != 0)
    return gsched_fail (error, INVALID,
                        "The row stride must be a multiple of %u that is at least the %" PRIu64
                        " bytes of a row, and %" PRId64 " was given",
                        gsched_dtype_size (type->dtype), row_bytes, row_stride);
  if (has_rows && (guint64) row_stride > GSCHED_MAX_BYTES / type->shape[0])
    return gsched_fail (error, INVALID, "The row stride %" PRId64 " is too large", row_stride);

  *rows = (GschedExtent){ .offset = offset, .size = type->bytes };
  if (has_rows && (guint64) row_stride > row_bytes)
    {
      rows->row_bytes = row_bytes;
      rows->row_stride = row_stride;
    }
  return TRUE;
}

static gboolean
check_within (GschedExtent whole, GschedExtent rows, GError **error)
{
  guint64 span = gsched_extent_get_span (whole).size;
  guint64 row_bytes = gsched_extent_is_strided (rows) ? rows.row_bytes : rows.size;

  if (gsched_extent_get_end (rows) > span)
    return gsched_fail (error, INVALID, "The rows end at byte %" PRIu64 ", and the buffer has %" PRIu64,
                        gsched_extent_get_end (rows), span);
  if (!gsched_extent_is_strided (whole) || rows.size == 0)
    return TRUE;

  /* The bytes between a buffer's rows are not its own. */
  if (rows.row_stride % whole.row_stride != 0 || rows.offset % whole.row_stride + row_bytes > whole.row_bytes)
    return gsched_fail (error, INVALID,
                        "The rows do not lie within those of the buffer, which have %" PRIu64
                        " bytes and a stride of %" PRIu64,
                        whole.row_bytes, whole.row_stride);
  return TRUE;
}

/**
 * gsched_buffer_view_rows:
 * @self: a buffer
 * @dtype: the type of the view's elements
 * @shape: (array length=rank): the view's shape, whose first dimension counts its rows
 * @rank: its number of dimensions
 * @offset: the bytes in memory from this buffer's start to the first row
 * @row_stride: the bytes from the start of one row to that of the next
 * @error: return location for an error
 *
 * Makes a buffer of rows that lie apart in this one's memory: a padded frame, or a rectangle of a picture.
 * No work changes the bytes between the rows, and the last row needs none after it.
 *
 * ```c
 * // The 20 × 10 pixels at x = 5, y = 7 of an RGBA picture.
 * guint64 stride = gsched_buffer_get_row_stride (picture);
 * part = gsched_buffer_view_rows (picture, "u8", (gint64[]) { 10, 20, 4 }, 3, 7 * stride + 5 * 4, stride, &error);
 * ```
 *
 * The view is read, written and given to work as any buffer is, and its size counts only its rows. Kernels and
 * callbacks get a packed copy, which is copied back before their work ends. Only a mapping shows the stride.
 * The view cannot be sliced, reinterpreted or exported, but it can have views of its own.
 *
 * Returns: (transfer full): the view
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_buffer_view_rows (GschedBuffer *self,
                         const char *dtype,
                         const gint64 *shape,
                         gsize rank,
                         gint64 offset,
                         gint64 row_stride,
                         GError **error)
{
  g_auto (GschedArrayType) type = { 0 };
  g_auto (GschedExtent) whole = { 0 };
  GschedExtent rows = { 0 };
  GschedBuffer *view;

  if (!gsched_buffer_get_extent (self, NULL, &whole, error) ||
      !gsched_array_type_parse (&type, dtype, shape, rank, error) ||
      !describe_rows (&type, offset, row_stride, &rows, error) || !check_within (whole, rows, error))
    return NULL;
  if ((whole.offset + rows.offset) % gsched_dtype_size (type.dtype) != 0)
    return gsched_fail_null (error, INVALID, "The rows start at byte %" PRIu64 ", which is not aligned for %s",
                             whole.offset + rows.offset, type.dtype->name);

  view = gsched_buffer_new_take (self->context, &type, g_steal_pointer (&whole.storage), whole.offset + rows.offset);
  view->row_bytes = rows.row_bytes;
  view->row_stride = rows.row_stride;
  return view;
}

/**
 * gsched_buffer_get_row_stride:
 * @self: a buffer
 *
 * Gets how far apart the rows lie, which are counted by the first dimension. Only a buffer from
 * [method@Gsched.Buffer.view_rows] can have gaps between them.
 *
 * Returns: the bytes from the start of one row to that of the next
 *
 * Since: 0.2
 */
guint64
gsched_buffer_get_row_stride (GschedBuffer *self)
{
  g_return_val_if_fail (GSCHED_IS_BUFFER (self), 0);

  return self->row_stride != 0 ? self->row_stride : gsched_array_type_get_row_bytes (&self->type);
}

gboolean
gsched_buffer_check_packed (const GschedBuffer *self, const char *done, GError **error)
{
  if (self->row_stride != 0)
    return gsched_fail (error, INVALID,
                        "A buffer with gaps between its rows cannot be %s; use the buffer that it is a view of, or "
                        "copy it into a new one",
                        done);
  return TRUE;
}
