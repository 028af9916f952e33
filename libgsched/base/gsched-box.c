/* Makes, measures and cuts boxes, and copies them on the host.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-box.h"

#define FROM GSCHED_BOX_FROM
#define TO GSCHED_BOX_TO

void
gsched_box_add_axis (GschedBox *box, guint64 count, guint64 from_stride, guint64 to_stride)
{
  if (count == 0 || box->row_bytes == 0)
    {
      *box = (GschedBox){ 0 };
      return;
    }
  if (count == 1)
    return;

  if (box->n_axes == 0 && from_stride == box->row_bytes && to_stride == box->row_bytes)
    {
      box->row_bytes *= count;
      return;
    }
  if (box->n_axes > 0)
    {
      GschedBoxAxis *below = &box->axes[box->n_axes - 1];

      if (from_stride == below->count * below->strides[FROM] && to_stride == below->count * below->strides[TO])
        {
          below->count *= count;
          return;
        }
    }

  gsched_assert (box->n_axes < GSCHED_MAX_RANK);
  box->axes[box->n_axes++] = (GschedBoxAxis){ .count = count, .strides = { from_stride, to_stride } };
}

static gboolean
check_within (const GschedArrayType *type, const gint64 *origin, const gint64 *shape, const char *role, GError **error)
{
  for (guint axis = 0; axis < type->rank; axis++)
    {
      gint64 first = origin != NULL ? origin[axis] : 0;
      g_autofree char *text = NULL;

      if (first >= 0 && shape[axis] >= 0 && shape[axis] <= type->shape[axis] - first)
        continue;
      text = gsched_array_type_to_string (type);
      return gsched_fail (error, INVALID,
                          "The rectangle does not lie within the %s, which is %s: along axis %u it starts at "
                          "%" PRId64 " and has a size of %" PRId64,
                          role, text, axis, first, shape[axis]);
    }
  return TRUE;
}

/* Turns a count of elements into one of bytes. Returns FALSE if that is not whole. */
static gboolean
scale (guint64 *count, guint bits)
{
  guint64 n_bits = *count * bits;

  *count = n_bits / 8;
  return n_bits % 8 == 0;
}

/* Turns a box that is measured in elements into one in bytes. */
static gboolean
scale_box (GschedBox *box, const GschedDtype *dtype, GError **error)
{
  gboolean is_whole = scale (&box->row_bytes, dtype->bits);

  for (guint side = 0; side < GSCHED_BOX_N_SIDES; side++)
    {
      is_whole &= scale (&box->offsets[side], dtype->bits);
      for (guint axis = 0; axis < box->n_axes; axis++)
        is_whole &= scale (&box->axes[axis].strides[side], dtype->bits);
    }
  if (!is_whole)
    return gsched_fail (error, INVALID, "Each row of a rectangle of %s must start and end on a whole byte",
                        dtype->name);
  return TRUE;
}

gboolean
gsched_box_init (GschedBox *box,
                 const GschedArrayType *from,
                 const gint64 *from_origin,
                 const GschedArrayType *to,
                 const gint64 *to_origin,
                 const gint64 *shape,
                 GError **error)
{
  guint64 from_stride = 1;
  guint64 to_stride = 1;

  if (from->dtype != to->dtype || from->rank != to->rank)
    {
      g_autofree char *from_text = gsched_array_type_to_string (from);
      g_autofree char *to_text = gsched_array_type_to_string (to);

      return gsched_fail (error, INVALID, "A rectangle of %s cannot be copied into %s: the dtypes or the ranks differ",
                          from_text, to_text);
    }
  if (!check_within (from, from_origin, shape, "source", error) ||
      !check_within (to, to_origin, shape, "target", error))
    return FALSE;

  /* It is built in elements, from the innermost axis outwards. */
  *box = (GschedBox){ .row_bytes = 1 };
  for (guint axis = from->rank; axis-- > 0;)
    {
      if (from_origin != NULL)
        box->offsets[FROM] += from_origin[axis] * from_stride;
      if (to_origin != NULL)
        box->offsets[TO] += to_origin[axis] * to_stride;
      gsched_box_add_axis (box, shape[axis], from_stride, to_stride);
      from_stride *= from->shape[axis];
      to_stride *= to->shape[axis];
    }
  return scale_box (box, from->dtype, error);
}

guint64
gsched_array_type_get_row_bytes (const GschedArrayType *type)
{
  if (type->rank == 0 || type->bytes == 0)
    return type->bytes;
  return gsched_divide_up (type->n_elements / type->shape[0] * type->dtype->bits, 8);
}

guint64
gsched_box_count_rows (const GschedBox *box)
{
  guint64 count = box->row_bytes > 0;

  for (guint axis = 0; axis < box->n_axes; axis++)
    count *= box->axes[axis].count;
  return count;
}

guint64
gsched_box_count_bytes (const GschedBox *box)
{
  return gsched_box_count_rows (box) * box->row_bytes;
}

guint64
gsched_box_get_span (const GschedBox *box, GschedBoxSide side)
{
  guint64 span = box->row_bytes;

  for (guint axis = 0; axis < box->n_axes; axis++)
    span += (box->axes[axis].count - 1) * box->axes[axis].strides[side];
  return span;
}

gboolean
gsched_box_is_packed (const GschedBox *box, GschedBoxSide side)
{
  guint64 stride = box->row_bytes;

  for (guint axis = 0; axis < box->n_axes; axis++)
    {
      if (box->axes[axis].strides[side] != stride)
        return FALSE;
      stride *= box->axes[axis].count;
    }
  return TRUE;
}

void
gsched_box_locate_row (const GschedBox *box, guint64 row, guint64 offsets[GSCHED_BOX_N_SIDES])
{
  offsets[FROM] = box->offsets[FROM];
  offsets[TO] = box->offsets[TO];
  for (const GschedBoxAxis *axis = box->axes; axis < box->axes + box->n_axes; axis++)
    {
      offsets[FROM] += row % axis->count * axis->strides[FROM];
      offsets[TO] += row % axis->count * axis->strides[TO];
      row /= axis->count;
    }
}

GschedBox
gsched_box_pack (const GschedBox *box, GschedBoxSide side)
{
  GschedBox packed = { .offsets = { box->offsets[FROM], box->offsets[TO] }, .row_bytes = box->row_bytes };

  packed.offsets[side] = 0;
  for (guint i = 0; i < box->n_axes; i++)
    {
      GschedBoxAxis axis = box->axes[i];

      axis.strides[side] = gsched_box_count_bytes (&packed);
      gsched_box_add_axis (&packed, axis.count, axis.strides[FROM], axis.strides[TO]);
    }
  return packed;
}

gboolean
gsched_box_spread (GschedBox *box, GschedBoxSide side, guint64 row_bytes, guint64 row_stride)
{
  GschedBox spread = { .offsets = { box->offsets[FROM], box->offsets[TO] }, .row_bytes = 1 };
  guint64 reach = box->offsets[side] % row_bytes; /* the last byte that the box has of any row */

  spread.offsets[side] = box->offsets[side] / row_bytes * row_stride + reach;

  /* The bytes of the box's own row count as its innermost axis. */
  for (guint i = 0; i <= box->n_axes; i++)
    {
      GschedBoxAxis axis = i > 0 ? box->axes[i - 1] : (GschedBoxAxis){ .count = box->row_bytes, .strides = { 1, 1 } };

      /* The part of an axis that stays within a row keeps its strides. */
      if (axis.strides[side] % row_bytes != 0)
        {
          guint64 count = MIN (axis.count, gsched_divide_up (row_bytes, axis.strides[side]));

          if (count == 0 || axis.count % count != 0 || spread.n_axes == GSCHED_MAX_RANK)
            return FALSE;
          gsched_box_add_axis (&spread, count, axis.strides[FROM], axis.strides[TO]);
          reach += (count - 1) * axis.strides[side];
          axis.count /= count;
          axis.strides[FROM] *= count;
          axis.strides[TO] *= count;
        }
      if (axis.count == 1)
        continue;

      /* The rest goes from row to row. */
      if (axis.strides[side] % row_bytes != 0 || spread.n_axes == GSCHED_MAX_RANK)
        return FALSE;
      axis.strides[side] = axis.strides[side] / row_bytes * row_stride;
      gsched_box_add_axis (&spread, axis.count, axis.strides[FROM], axis.strides[TO]);
    }

  if (reach >= row_bytes)
    return FALSE;
  *box = spread;
  return TRUE;
}

GschedBox
gsched_box_cut (const GschedBox *box, guint64 done, guint64 max_bytes)
{
  guint64 row = done / box->row_bytes;
  guint64 within = done % box->row_bytes;
  GschedBox piece = { .row_bytes = MIN (box->row_bytes - within, max_bytes) };
  gboolean is_whole = piece.row_bytes == box->row_bytes;
  guint64 room = max_bytes / box->row_bytes; /* how often the piece so far fits */

  gsched_assert (max_bytes > 0 && done < gsched_box_count_bytes (box));

  gsched_box_locate_row (box, row, piece.offsets);
  piece.offsets[FROM] += within;
  piece.offsets[TO] += within;

  /* The piece can grow along an axis only if it has all of those below. */
  for (const GschedBoxAxis *axis = box->axes; is_whole && axis < box->axes + box->n_axes; axis++)
    {
      guint64 count = MIN (axis->count - row % axis->count, room);

      gsched_box_add_axis (&piece, count, axis->strides[FROM], axis->strides[TO]);
      is_whole = count == axis->count;
      room /= axis->count;
      row /= axis->count;
    }
  return piece;
}

void
gsched_box_copy (const GschedBox *box, const guint8 *from, guint8 *to, guint64 first, guint64 past)
{
  GschedBoxAxis inner = box->n_axes > 0 ? box->axes[0] : (GschedBoxAxis){ .count = 1 };

  while (first < past)
    {
      guint64 row = first / box->row_bytes;
      guint64 within = first % box->row_bytes;
      guint64 offsets[GSCHED_BOX_N_SIDES];

      /* Rows may be a few bytes long, so those along the innermost axis are found without dividing. */
      gsched_box_locate_row (box, row, offsets);
      for (guint64 i = row % inner.count; i < inner.count && first < past; i++)
        {
          guint64 bytes = MIN (box->row_bytes - within, past - first);

          memcpy (to + offsets[TO] + within, from + offsets[FROM] + within, bytes);
          offsets[FROM] += inner.strides[FROM];
          offsets[TO] += inner.strides[TO];
          first += bytes;
          within = 0;
        }
    }
}
