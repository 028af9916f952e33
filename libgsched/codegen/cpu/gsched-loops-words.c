/* Loads rectangles of 32-bit elements. This packs nearly every product's operands, whose rows are often too short for
 * the compiler's own vector loops, so each kind of rectangle has a loop of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

#define VECTOR_WORDS (VECTOR_BYTES / 4)

typedef guint32 Quad __attribute__ ((vector_size (16), aligned (4)));

/* In pieces of @width, which no row is shorter than. The last piece overlaps the one before it. */
ALWAYS_INLINE void
move_piece (guint32 *to, const guint32 *from, gint64 column, const gint64 stride, const int width)
{
  guint32 piece[VECTOR_WORDS];

  if (stride == 1)
    {
      memcpy (piece, from + column, width * sizeof *piece);
    }
  else
    {
      for (int i = 0; i < width; i++)
        piece[i] = *from;
    }
  memcpy (to + column, piece, width * sizeof *piece);
}

ALWAYS_INLINE void
move_in_pieces (guint32 *to, const guint32 *from, GschedLaneRect r, const gint64 stride, const int width)
{
  for (gint64 row = 0; row < r.n_rows; row++)
    {
      for (gint64 column = 0; column + width < r.n_columns; column += width)
        {
          /* The processor does not foresee the jump to a later row. */
          if (stride == 1)
            PREFETCH_NEAR (from + row * r.row_stride + column, 2 * r.row_stride);
          move_piece (to + row * r.pitch, from + row * r.row_stride, column, stride, width);
        }
      move_piece (to + row * r.pitch, from + row * r.row_stride, r.n_columns - width, stride, width);
    }
}

/* @stride is 0 or 1. */
ALWAYS_INLINE void
move_rows (guint32 *to, const guint32 *from, GschedLaneRect r, const gint64 stride)
{
  if (r.n_columns >= VECTOR_WORDS)
    move_in_pieces (to, from, r, stride, VECTOR_WORDS);
  else if (r.n_columns >= VECTOR_WORDS / 2)
    move_in_pieces (to, from, r, stride, VECTOR_WORDS / 2);
  else
    move_in_pieces (to, from, r, stride, 4);
}

/* The second half is read one element early, so that nothing is read after the last one that counts. */
ALWAYS_INLINE void
move_even_quad (guint32 *to, const guint32 *from)
{
  *(Quad *) to = __builtin_shufflevector (*(const Quad *) from, *(const Quad *) (from + 3), 0, 2, 5, 7);
}

static void
move_every_other (guint32 *to, const guint32 *from, GschedLaneRect r)
{
  for (gint64 row = 0; row < r.n_rows; row++, to += r.pitch, from += r.row_stride)
    {
      for (gint64 column = 0; column + 4 < r.n_columns; column += 4)
        move_even_quad (to + column, from + 2 * column);
      move_even_quad (to + r.n_columns - 4, from + 2 * (r.n_columns - 4));
    }
}

ALWAYS_INLINE void
transpose_square (guint32 *to, gint64 pitch, const guint32 *from, gint64 stride)
{
  Quad a = *(const Quad *) from;
  Quad b = *(const Quad *) (from + stride);
  Quad c = *(const Quad *) (from + 2 * stride);
  Quad d = *(const Quad *) (from + 3 * stride);
  Quad ab_low = __builtin_shufflevector (a, b, 0, 4, 1, 5);
  Quad ab_high = __builtin_shufflevector (a, b, 2, 6, 3, 7);
  Quad cd_low = __builtin_shufflevector (c, d, 0, 4, 1, 5);
  Quad cd_high = __builtin_shufflevector (c, d, 2, 6, 3, 7);

  *(Quad *) to = __builtin_shufflevector (ab_low, cd_low, 0, 1, 4, 5);
  *(Quad *) (to + pitch) = __builtin_shufflevector (ab_low, cd_low, 2, 3, 6, 7);
  *(Quad *) (to + 2 * pitch) = __builtin_shufflevector (ab_high, cd_high, 0, 1, 4, 5);
  *(Quad *) (to + 3 * pitch) = __builtin_shufflevector (ab_high, cd_high, 2, 3, 6, 7);
}

static void
transpose (guint32 *to, const guint32 *from, GschedLaneRect r)
{
  for (gint64 next_column = 0; next_column < r.n_columns; next_column += 4)
    for (gint64 next_row = 0; next_row < r.n_rows; next_row += 4)
      {
        gint64 column = MIN (next_column, r.n_columns - 4);
        gint64 row = MIN (next_row, r.n_rows - 4);

        transpose_square (to + row * r.pitch + column, r.pitch, from + column * r.stride + row, r.stride);
      }
}

static void
move_by_columns (guint32 *to, const guint32 *from, GschedLaneRect r)
{
  for (gint64 column = 0; column < r.n_columns; column++)
    for (gint64 row = 0; row < r.n_rows; row++)
      to[row * r.pitch + column] = from[row * r.row_stride + column * r.stride];
}

ALWAYS_INLINE void
move_by_rows (guint32 *to, const guint32 *from, GschedLaneRect r, const gint64 stride)
{
  for (gint64 row = 0; row < r.n_rows; row++, to += r.pitch, from += r.row_stride)
    {
      INDEPENDENT
      for (gint64 column = 0; column < r.n_columns; column++)
        to[column] = from[column * stride];
    }
}

void
ISA_SYMBOL (load_words) (gpointer lanes, gconstpointer elements, const GschedLaneRect *rectangle)
{
  GschedLaneRect r = *rectangle;

  if (r.n_columns < 4)
    move_by_columns (lanes, elements, r);
  else if (r.stride == 1)
    move_rows (lanes, elements, r, 1);
  else if (r.stride == 0)
    move_rows (lanes, elements, r, 0);
  else if (r.stride == 2)
    move_every_other (lanes, elements, r);
  else if (r.row_stride == 1 && r.n_rows >= 4)
    transpose (lanes, elements, r);
  else if (r.stride == 3) /* a channel of a picture */
    move_by_rows (lanes, elements, r, 3);
  else
    move_by_rows (lanes, elements, r, r.stride);
}
