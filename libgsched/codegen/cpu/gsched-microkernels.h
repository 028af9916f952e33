/* The GschedProductLoops for the type T. gsched-loops-products.c includes this once for each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* clang-format off */

#define TYPED(name) G_PASTE (name##_, T)
#define Vector TYPED (Vector)
#define WIDTH ((gint64) (VECTOR_BYTES / sizeof (T)))
#define LINE ((gint64) (GSCHED_VECTOR_BYTES / sizeof (T)))

typedef T Vector __attribute__ ((vector_size (VECTOR_BYTES), aligned (sizeof (T))));

ALWAYS_INLINE T
TYPED (add_lanes) (Vector vector)
{
  typedef T Part __attribute__ ((vector_size (16)));
  Part parts[VECTOR_BYTES / 16];
  T sum = 0;

  memcpy (parts, &vector, sizeof vector);
  UNROLLED for (int i = 1; i < VECTOR_BYTES / 16; i++)
    parts[0] += parts[i];
  UNROLLED for (gsize i = 0; i < 16 / sizeof (T); i++)
    sum += parts[0][i];
  return sum;
}

/* Of one row of a and @count of b, from @column on. The depth is at least one vector. */
ALWAYS_INLINE void
TYPED (find_dots) (const GschedBlockProduct *p, gint64 row, gint64 column, gint64 sums_stride, const int count)
{
  const T *a = (const T *) p->a.data + row * p->a.pitch;
  const T *b = (const T *) p->b.data + column * p->b.pitch;
  T *to = (T *) p->sums + row * p->pitch + column * sums_stride;
  gint64 last = p->depth - WIDTH;
  Vector sums[N_SUMS] = { 0 };
  Vector places;
  gint64 k = 0;

  for (; k < last; k += WIDTH)
    UNROLLED for (int j = 0; j < count; j++)
      sums[j] += *(const Vector *) (a + k) * *(const Vector *) (b + j * p->b.pitch + k);

  /* The last vector overlaps the one before it, so those of its terms are dropped. */
  UNROLLED for (int i = 0; i < WIDTH; i++)
    places[i] = (T) i;
  __auto_type is_new = places >= (T) (k - last);

  UNROLLED for (int j = 0; j < count; j++)
    {
      Vector terms = *(const Vector *) (a + last) * *(const Vector *) (b + j * p->b.pitch + last);
      T sum = TYPED (add_lanes) (sums[j] + (Vector) ((__typeof__ (is_new)) terms & is_new));

      to[j * sums_stride] = p->accumulates ? to[j * sums_stride] + sum : sum;
    }
}

static void
TYPED (find_all_dots) (const GschedBlockProduct *p, gint64 sums_stride)
{
  gint64 column = 0;

  for (; column + N_SUMS <= p->n_columns; column += N_SUMS)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, sums_stride, N_SUMS);
  for (; column < p->n_columns; column++)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, sums_stride, 1);
}

static void
TYPED (multiply_dots) (const GschedBlockProduct *p)
{
  if (p->depth >= WIDTH)
    {
      TYPED (find_all_dots) (p, 1);
      return;
    }

  for (gint64 row = 0; row < p->n_rows; row++)
    for (gint64 column = 0; column < p->n_columns; column++)
      {
        T *to = (T *) p->sums + row * p->pitch + column;
        T sum = 0;

        for (gint64 k = 0; k < p->depth; k++)
          sum += ((const T *) p->a.data)[row * p->a.pitch + k] * ((const T *) p->b.data)[column * p->b.pitch + k];
        *to = p->accumulates ? *to + sum : sum;
      }
}

/* Each step adds the outer product of a column of a and a row of b to sums that stay in registers. a is read where it
 * lies, since weights that meet few columns would take as long to pack as to multiply. */
ALWAYS_INLINE void
TYPED (multiply_tile) (const GschedBlockProduct *p, gint64 row, gint64 column, const int n_vectors)
{
  const T *b = (const T *) p->b.data + column;
  const T *a[TILE_ROWS];
  Vector sums[TILE_ROWS][TILE_VECTORS];

  /* A row that does not exist repeats the last, and is not stored. */
  UNROLLED for (int i = 0; i < TILE_ROWS; i++)
    {
      a[i] = (const T *) p->a.data + MIN (row + i, p->n_rows - 1) * p->a.pitch;
      UNROLLED for (int j = 0; j < n_vectors; j++)
        sums[i][j] = (Vector){ 0 };
    }

  for (gint64 k = 0; k < p->depth;)
    {
      gint64 past = MIN (k + LINE, p->depth);

      /* The next rows of a come from memory meanwhile. */
      if (column == 0)
        for (int i = 0; i < TILE_ROWS; i++)
          PREFETCH_FAR (a[0] + k, (TILE_ROWS + i) * p->a.pitch);

      for (; k < past; k++, b += p->b.pitch)
        {
          UNROLLED for (gint64 j = 0; j < n_vectors * WIDTH; j += LINE)
            PREFETCH_NEAR (b + j, STEPS_AHEAD * p->b.pitch);
          UNROLLED for (int i = 0; i < TILE_ROWS; i++)
            UNROLLED for (int j = 0; j < n_vectors; j++)
              sums[i][j] += a[i][k] * ((const Vector *) b)[j];
        }
    }

  T *to = (T *) p->sums + row * p->pitch + column;
  const GschedBlockProduct shape = *p;

  UNROLLED for (int i = 0; i < TILE_ROWS; i++)
    UNROLLED for (int j = 0; j < n_vectors; j++)
      if (row + i < shape.n_rows)
        {
          Vector *sum = (Vector *) (to + i * shape.pitch) + j;

          *sum = shape.accumulates ? *sum + sums[i][j] : sums[i][j];
        }
}

static void
TYPED (multiply_strip) (const GschedBlockProduct *p, gint64 row, gint64 n_columns)
{
  for (gint64 column = 0; column < n_columns;)
    {
      gint64 n_left = (n_columns - column + WIDTH - 1) / WIDTH;
      /* Two and two are quicker than three and one. */
      gint64 n_vectors = n_left == 4 ? 2 : MIN (n_left, TILE_VECTORS);

      /* NOLINTBEGIN(bugprone-branch-clone): two branches are alike where a tile has two vectors */
      if (n_vectors == TILE_VECTORS)
        TYPED (multiply_tile) (p, row, column, TILE_VECTORS);
      else if (n_vectors == 2)
        TYPED (multiply_tile) (p, row, column, 2);
      else
        TYPED (multiply_tile) (p, row, column, 1);
      /* NOLINTEND(bugprone-branch-clone) */
      column += n_vectors * WIDTH;
    }
}

/* A few columns after the last whole vector, as pictures of 7 × 7 and 14 × 14 have, are quicker as dot products. */
static void
TYPED (multiply_packed) (const GschedBlockProduct *p)
{
  T last_columns[(WIDTH + 3) / 4 * MAX_DOTTED_DEPTH] __attribute__ ((aligned (VECTOR_BYTES)));
  gint64 n_last = p->n_columns % WIDTH;

  if (n_last > WIDTH / 4 || p->depth < 8 * WIDTH || p->depth > MAX_DOTTED_DEPTH)
    n_last = 0;
  for (gint64 i = 0; i < n_last; i++)
    for (gint64 k = 0; k < p->depth; k++)
      last_columns[i * MAX_DOTTED_DEPTH + k] = ((const T *) p->b.data)[k * p->b.pitch + p->n_columns - n_last + i];

  for (gint64 row = 0; row < p->n_rows; row += TILE_ROWS)
    {
      GschedBlockProduct transposed = {
        .a = { .data = last_columns, .pitch = MAX_DOTTED_DEPTH },
        .b = { .data = (const T *) p->a.data + row * p->a.pitch, .pitch = p->a.pitch },
        .sums = (T *) p->sums + row * p->pitch + p->n_columns - n_last,
        .pitch = 1,
        .n_rows = n_last,
        .n_columns = MIN (TILE_ROWS, p->n_rows - row),
        .depth = p->depth,
        .accumulates = p->accumulates,
      };

      TYPED (multiply_strip) (p, row, p->n_columns - n_last);
      if (n_last > 0)
        TYPED (find_all_dots) (&transposed, p->pitch);
    }
}

/* Adds multiples of @count rows of b to each row of sums. */
ALWAYS_INLINE void
TYPED (add_rows) (GschedBlockProduct p, gint64 k, const int count)
{
  const T *b = (const T *) p.b.data + k * p.b.pitch;

  for (gint64 row = 0; row < p.n_rows; row++)
    {
      const T *a = (const T *) p.a.data + row * p.a.pitch + k;
      T *restrict sums = (T *) p.sums + row * p.pitch;
      T factors[4];

      memcpy (factors, a, count * sizeof (T));
      INDEPENDENT for (gint64 column = 0; column < p.n_columns; column++)
        {
          T sum = factors[0] * b[column];

          UNROLLED for (int i = 1; i < count; i++)
            sum += factors[i] * b[i * p.b.pitch + column];
          sums[column] += sum;
        }
    }
}

static void
TYPED (multiply_rows) (const GschedBlockProduct *p)
{
  gint64 k = 0;

  for (gint64 row = 0; !p->accumulates && row < p->n_rows; row++)
    memset ((T *) p->sums + row * p->pitch, 0, p->n_columns * sizeof (T));
  for (; k + 4 <= p->depth; k += 4)
    TYPED (add_rows) (*p, k, 4);
  for (; k < p->depth; k++)
    TYPED (add_rows) (*p, k, 1);
}

/* The rows from @row on, at one vector's columns. */
ALWAYS_INLINE void
TYPED (weigh_rows) (const GschedTaps *p, gint64 row, gint64 column, const int count)
{
  T *to = (T *) p->sums + row * p->n_columns + column;
  gint64 n_columns = p->n_columns;
  Vector sums[N_SUMS] = { 0 };

  for (gint64 tap = 0; tap < p->n_taps; tap++)
    {
      const T *from = (const T *) p->taps[tap] + row * p->pitch + column;

      UNROLLED for (int i = 0; i < count; i++)
        sums[i] += ((const T *) p->weights)[tap] * *(const Vector *) (from + i * p->pitch);
    }
  UNROLLED for (int i = 0; i < count; i++)
    *(Vector *) (to + i * n_columns) = sums[i];
}

/* A row's last vector reaches into the next row, so those vectors are stored first, and from the top. */
static void
TYPED (weigh_taps) (const GschedTaps *p)
{
  for (gint64 column = (p->n_columns - 1) / WIDTH * WIDTH; column >= 0; column -= WIDTH)
    {
      gint64 row = 0;

      for (; row + N_SUMS <= p->n_rows; row += N_SUMS)
        TYPED (weigh_rows) (p, row, column, N_SUMS);
      if (row + 3 == p->n_rows)
        TYPED (weigh_rows) (p, row, column, 3);
      else
        for (; row < p->n_rows; row++)
          TYPED (weigh_rows) (p, row, column, 1);
    }
}

static const GschedProductLoops TYPED (loops) = {
  .multiply_packed = TYPED (multiply_packed),
  .multiply_rows = TYPED (multiply_rows),
  .multiply_dots = TYPED (multiply_dots),
  .weigh_taps = TYPED (weigh_taps),
};

#undef LINE
#undef WIDTH
#undef Vector
#undef TYPED
#undef T
