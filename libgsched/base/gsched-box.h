/* A box describes a copy between two strided layouts, such as that of a rectangle from one picture into another.
 *
 * It is made of rows, which are runs of bytes that are contiguous on both sides, and of the outer axes along which the
 * rows repeat. Copying 10 × 20 pixels of 4 bytes from a picture that is 100 pixels wide into a packed tile is:
 *
 *   { .row_bytes = 40, .n_axes = 1, .axes = { { .count = 20, .strides = { 400, 40 } } } }
 *
 * The rows of the target never overlap. Those of the source may: a stride of 0 repeats a row.
 *
 * It is a plain value that needs no lock. All zeros is an empty box.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

typedef enum
{
  GSCHED_BOX_FROM,
  GSCHED_BOX_TO,
  GSCHED_BOX_N_SIDES
} GschedBoxSide;

typedef struct
{
  guint64 count;                       /* at least 2 */
  guint64 strides[GSCHED_BOX_N_SIDES]; /* in bytes */
} GschedBoxAxis;

typedef struct
{
  guint64 offsets[GSCHED_BOX_N_SIDES]; /* of the first row */
  guint64 row_bytes;                   /* 0 if the box is empty */
  guint64 n_axes;
  GschedBoxAxis axes[GSCHED_MAX_RANK]; /* the innermost first */
} GschedBox;

/* Describes the copy of @shape elements at @from_origin in an array of type @from, to @to_origin in one of type @to.
 * The three lists have an item for each axis, and an origin that is NULL is all zeros. Fails if the dtypes or the ranks
 * differ, if the box leaves an array, or if a row of 4-bit elements starts or ends within a byte. */
gboolean gsched_box_init (GschedBox *box,
                          const GschedArrayType *from,
                          const gint64 *from_origin,
                          const GschedArrayType *to,
                          const gint64 *to_origin,
                          const gint64 *shape,
                          GError **error);
/* Repeats the box along a new outermost axis, which is merged with the one below where the two are contiguous. */
void gsched_box_add_axis (GschedBox *box, guint64 count, guint64 from_stride, guint64 to_stride);

/* The bytes of an array for each index of its first dimension. */
guint64 gsched_array_type_get_row_bytes (const GschedArrayType *type);

guint64 gsched_box_count_rows (const GschedBox *box);
/* The bytes that it copies. */
guint64 gsched_box_count_bytes (const GschedBox *box);
/* The bytes from the start of one side's first row to the end of its last. */
guint64 gsched_box_get_span (const GschedBox *box, GschedBoxSide side);
/* Whether the rows of one side follow each other with no gap. */
gboolean gsched_box_is_packed (const GschedBox *box, GschedBoxSide side);
/* Where a row starts on each side. */
void gsched_box_locate_row (const GschedBox *box, guint64 row, guint64 offsets[GSCHED_BOX_N_SIDES]);

/* The same copy, but with the rows of one side packed from offset 0. */
GschedBox gsched_box_pack (const GschedBox *box, GschedBoxSide side);
/* Moves one side from packed rows of @row_bytes to the same rows, @row_stride apart. Returns FALSE, and changes
 * nothing, if the result is no box. A box from gsched_box_init() for an array that has those rows always gives one. */
gboolean gsched_box_spread (GschedBox *box, GschedBoxSide side, guint64 row_bytes, guint64 row_stride);
/* The largest box of at most @max_bytes that goes on after the first @done bytes of the copy. */
GschedBox gsched_box_cut (const GschedBox *box, guint64 done, guint64 max_bytes);

/* Copies on the calling thread, from byte @first of the copy up to byte @past. */
void gsched_box_copy (const GschedBox *box, const guint8 *from, guint8 *to, guint64 first, guint64 past);
