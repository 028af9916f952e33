/* The GschedProductLoops for the type T, with the tiles in FOR_EACH_TILE, which run chains if RUNS_CHAINS is defined.
 * gsched-loops-products.c includes this once for each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* clang-format off */

#define TYPED(name) G_PASTE (name##_, T)
#define Vector TYPED (Vector)
#define WIDTH ((gint64) (VECTOR_BYTES / sizeof (T)))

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
TYPED (find_dots) (const GschedBlockProduct *p, gint64 row, gint64 column, const int count)
{
  const T *a = (const T *) p->a.data + row * p->a.pitch;
  const T *b = (const T *) p->b.data + column * p->b.pitch;
  T *to = (T *) p->sums + row * p->pitch + column;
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

      to[j] = p->accumulates ? to[j] + sum : sum;
    }
}

static void
TYPED (find_all_dots) (const GschedBlockProduct *p)
{
  gint64 column = 0;

  for (; column + N_SUMS <= p->n_columns; column += N_SUMS)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, N_SUMS);
  for (; column < p->n_columns; column++)
    for (gint64 row = 0; row < p->n_rows; row++)
      TYPED (find_dots) (p, row, column, 1);
}

static void
TYPED (multiply_dots) (const GschedBlockProduct *p)
{
  if (p->depth >= WIDTH)
    {
      TYPED (find_all_dots) (p);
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
 * lies, one element at a time, so a convolution needs no copy of its windows. */
ALWAYS_INLINE void
TYPED (multiply_tile) (const Tile *tile, const int n_rows, const int n_vectors)
{
  const T *b = tile->b;
  guintptr ahead = tile->ahead;
  Vector sums[GSCHED_TILE_ROWS][TILE_VECTORS];

  UNROLLED for (int i = 0; i < n_rows; i++)
    UNROLLED for (int j = 0; j < n_vectors; j++)
      sums[i][j] = (Vector){ 0 };

  for (gint64 tap = 0; tap < tile->n_taps; tap++)
    {
      const T *a[GSCHED_TILE_ROWS];
      gint64 k = 0;

      UNROLLED for (int i = 0; i < n_rows; i++)
        a[i] = tile->starts[i][tap];
      do
        {
          PREFETCH_FAR (ahead);
          UNROLLED for (int i = 0; i < n_rows; i++)
            UNROLLED for (int j = 0; j < n_vectors; j++)
              sums[i][j] += a[i][k] * ((const Vector *) b)[j];
          b += tile->b_pitch;
          ahead += tile->ahead_step;
        }
      while (++k < tile->run_length);
    }

  const Tile shape = *tile;

  if (shape.accumulates)
    UNROLLED for (int i = 0; i < n_rows; i++)
      UNROLLED for (int j = 0; j < n_vectors; j++)
        sums[i][j] += ((Vector *) ((T *) shape.sums + MIN (i, shape.n_rows - 1) * shape.pitch))[j];

#ifdef RUNS_CHAINS
  if (INLINES_CHAIN (n_rows, n_vectors) && shape.chain != NULL)
    {
      run_chain_on_tile (shape.chain, sums, (ChainTile){ shape.row, shape.column, n_rows, n_vectors, WIDTH });
      return;
    }
#endif

  UNROLLED for (int i = 0; i < n_rows; i++)
    if (i < shape.n_rows)
      UNROLLED for (int j = 0; j < n_vectors; j++)
        ((Vector *) ((T *) shape.sums + i * shape.pitch))[j] = sums[i][j];
}

#define DEFINE_TILE(n_rows, n_vectors) \
  static void TYPED (multiply_##n_rows##_by_##n_vectors) (const Tile *tile) \
  { \
    TYPED (multiply_tile) (tile, n_rows, n_vectors); \
  }
#define LIST_TILE(n_rows, n_vectors) [n_rows][n_vectors] = TYPED (multiply_##n_rows##_by_##n_vectors),

FOR_EACH_TILE (DEFINE_TILE)

static void
TYPED (multiply_packed) (const GschedBlockProduct *p)
{
  static const TileFunc tiles[GSCHED_TILE_ROWS + 1][TILE_VECTORS + 1] = { FOR_EACH_TILE (LIST_TILE) };

  multiply_in_tiles (p, tiles, sizeof (T));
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

#undef LIST_TILE
#undef DEFINE_TILE
#undef WIDTH
#undef Vector
#undef TYPED
#undef T
