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
          prefetch (a[0] + k, (TILE_ROWS + i) * p->a.pitch * (gint64) sizeof (T));

      for (; k < past; k++, b += p->b.pitch)
        UNROLLED for (int i = 0; i < TILE_ROWS; i++)
          UNROLLED for (int j = 0; j < n_vectors; j++)
            sums[i][j] += a[i][k] * ((const Vector *) b)[j];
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
TYPED (multiply_packed) (const GschedBlockProduct *p)
{
  for (gint64 row = 0; row < p->n_rows; row += TILE_ROWS)
    for (gint64 column = 0; column < p->n_columns;)
      {
        gint64 n_left = (p->n_columns - column + WIDTH - 1) / WIDTH;
        /* Two and two are quicker than three and one. */
        gint64 n_vectors = n_left == 4 ? 2 : MIN (n_left, TILE_VECTORS);

        if (n_vectors == TILE_VECTORS)
          TYPED (multiply_tile) (p, row, column, TILE_VECTORS);
        else if (n_vectors == 2)
          TYPED (multiply_tile) (p, row, column, 2);
        else
          TYPED (multiply_tile) (p, row, column, 1);
        column += n_vectors * WIDTH;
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

ALWAYS_INLINE void
TYPED (find_dots) (const GschedBlockProduct *p, gint64 row, gint64 column, const int count)
{
  const T *a = (const T *) p->a.data + row * p->a.pitch;
  const T *b = (const T *) p->b.data + column * p->b.pitch;
  T *to = (T *) p->sums + row * p->pitch + column;
  gint64 n_whole = p->depth / WIDTH * WIDTH;
  Vector sums[N_SUMS] = { 0 };

  for (gint64 k = 0; k < n_whole; k += WIDTH)
    UNROLLED for (int j = 0; j < count; j++)
      sums[j] += *(const Vector *) (a + k) * *(const Vector *) (b + j * p->b.pitch + k);

  UNROLLED for (int j = 0; j < count; j++)
    {
      T sum = TYPED (add_lanes) (sums[j]);

      for (gint64 k = n_whole; k < p->depth; k++)
        sum += a[k] * b[j * p->b.pitch + k];
      to[j] = p->accumulates ? to[j] + sum : sum;
    }
}

static void
TYPED (multiply_dots) (const GschedBlockProduct *p)
{
  gint64 column = 0;

  for (; column + N_SUMS <= p->n_columns; column += N_SUMS)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, N_SUMS);
  for (; column < p->n_columns; column++)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, 1);
}

ALWAYS_INLINE void
TYPED (weigh_vectors) (T *to, const gconstpointer *taps, const T *weights, gint64 n_taps, gint64 first, const int count)
{
  Vector sums[N_SUMS] = { 0 };

  for (gint64 tap = 0; tap < n_taps; tap++)
    UNROLLED for (int j = 0; j < count; j++)
      sums[j] += weights[tap] * ((const Vector *) ((const T *) taps[tap] + first))[j];
  UNROLLED for (int j = 0; j < count; j++)
    ((Vector *) (to + first))[j] = sums[j];
}

static void
TYPED (weigh_taps) (gpointer sums, const gconstpointer *taps, gconstpointer weights, gint64 n_taps, gint64 count)
{
  gint64 done = 0;

  for (; done + (N_SUMS - 1) * WIDTH < count; done += N_SUMS * WIDTH)
    TYPED (weigh_vectors) (sums, taps, weights, n_taps, done, N_SUMS);
  for (; done < count; done += WIDTH)
    TYPED (weigh_vectors) (sums, taps, weights, n_taps, done, 1);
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
