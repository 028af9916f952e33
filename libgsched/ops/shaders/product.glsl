/* Products of matrices. In a convolution the second is the windows of an image, which is never laid out in memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

float
load_a (int start, int row, int k)
{
  return input0[start + row * A_DOWN + k * A_ACROSS];
}

float
load_b (int start, int k, int column)
{
#if CONVOLVES
  ivec3 shift = unravel (rest (k, volume (KERNEL)), KERNEL) * DILATION - PAD;
#if TRANSPOSES
  ivec3 spread = unravel (column, OUTPUT) - shift, place = spread / STRIDE;
  bool is_inside = place * STRIDE == spread && is_within (place, INPUT);
#else
  ivec3 place = unravel (column, OUTPUT) * STRIDE + shift;
  bool is_inside = is_within (place, INPUT);
#endif

  return is_inside ? input1[start + quotient (k, volume (KERNEL)) * volume (INPUT) + ravel (place, INPUT)] : 0;
#else
  return input1[start + k * B_DOWN + column * B_ACROSS];
#endif
}

#if TILE == 0

void
main ()
{
  int i = GROUP * WORKGROUP + MEMBER, batch = quotient (i, M * N);
  float sum = 0;

  if (i >= COUNT)
    return;
  for (int k = 0; k < K; k++)
    sum +=
        load_a (locate_a_batch (batch), rest (quotient (i, N), M), k) * load_b (locate_b_batch (batch), k, rest (i, N));
  store (i, compute (i, sum));
}

#else

/* 16 × 16 invocations compute a square tile, in steps of 16 along k. An invocation has QUADS × QUADS blocks of 4 × 4
 * sums. The rows of a block are neighbours, and its columns lie 16 apart, so that neighbours store to neighbours. */
#define QUADS (TILE / 4)
#define SIDE (16 * TILE)
#define STEP 16
/* One more than a row needs, so that a column of these lies in different banks. */
#define PITCH (16 * QUADS + 1)

shared vec4 a_step[STEP * PITCH];
shared vec4 b_step[STEP * PITCH];

/* Where the tile lies, and which k and which block this invocation fetches. Neighbours fetch neighbours in memory. */
int a_start, b_start, first_row, first_column, past_k;
ivec2 a_share, b_share;
vec4 a_next[QUADS], b_next[QUADS];

/* Rows and columns past the end repeat the last, and their sums are not stored. */
void
fetch (int first_k)
{
  int a_k = first_k + a_share.x, b_k = first_k + b_share.x;
  bool is_whole = K % STEP == 0;

  UNROLL
  for (int quad = 0; quad < QUADS; quad++)
    {
      UNROLL
      for (int i = 0; i < 4; i++)
        {
          int row = first_row + 64 * quad + 4 * a_share.y + i, column = first_column + 64 * quad + 16 * i + b_share.y;

          a_next[quad][i] =
              is_whole || a_k < past_k ? load_a (a_start, M % SIDE == 0 ? row : min (row, M - 1), a_k) : 0;
          b_next[quad][i] =
              is_whole || b_k < past_k ? load_b (b_start, b_k, N % SIDE == 0 ? column : min (column, N - 1)) : 0;
        }
    }
}

void
publish ()
{
  UNROLL
  for (int quad = 0; quad < QUADS; quad++)
    {
      a_step[a_share.x * PITCH + 16 * quad + a_share.y] = a_next[quad];
      b_step[b_share.x * PITCH + 16 * quad + b_share.y] = b_next[quad];
    }
}

vec4 sums[TILE][QUADS];

void
accumulate (ivec2 own)
{
  UNROLL
  for (int k = 0; k < STEP; k++)
    {
      UNROLL
      for (int down = 0; down < QUADS; down++)
        {
          vec4 a = a_step[k * PITCH + 16 * down + own.y];

          UNROLL
          for (int across = 0; across < QUADS; across++)
            {
              vec4 b = b_step[k * PITCH + 16 * across + own.x];

              sums[4 * down][across] += a.x * b;
              sums[4 * down + 1][across] += a.y * b;
              sums[4 * down + 2][across] += a.z * b;
              sums[4 * down + 3][across] += a.w * b;
            }
        }
    }
}

void
store_sums (int matrix, ivec2 own)
{
  UNROLL
  for (int down = 0; down < TILE; down++)
    {
      int row = first_row + 64 * (down / 4) + 4 * own.y + down % 4, start = (matrix * M + min (row, M - 1)) * N;
      VALUE values[TILE];

      UNROLL
      for (int across = 0; across < TILE; across++)
        values[across] =
            compute (start + min (first_column + 16 * across + own.x, N - 1), sums[down][across / 4][across % 4]);
      UNROLL
      for (int across = 0; across < TILE; across++)
        if (row < M && first_column + 16 * across + own.x < N)
          store (start + first_column + 16 * across + own.x, values[across]);
    }
}

void
main ()
{
  ivec3 tiles = ivec3 (SPLITS * BATCHES, (M + SIDE - 1) / SIDE, (N + SIDE - 1) / SIDE), tile = unravel (GROUP, tiles);
  ivec2 member = ivec2 (MEMBER & 15, MEMBER >> 4);
  /* 32 neighbours cover 8 × 4 blocks, which takes the fewest reads of shared memory. */
  ivec2 own = ivec2 ((MEMBER & 7) | (MEMBER >> 2 & 8), (MEMBER >> 3 & 3) | (MEMBER >> 4 & 12));
  int first_k = quotient (tile.x, BATCHES) * DEPTH;

  if (tile.x >= tiles.x)
    return;
  a_start = locate_a_batch (rest (tile.x, BATCHES));
  b_start = locate_b_batch (rest (tile.x, BATCHES));
  first_row = tile.y * SIDE;
  first_column = tile.z * SIDE;
  past_k = min (first_k + DEPTH, K);
  a_share = A_ACROSS == 1 ? member.xy : member.yx;
  b_share = CONVOLVES == 1 || B_ACROSS == 1 ? member.yx : member.xy;
  UNROLL
  for (int i = 0; i < TILE * QUADS; i++)
    sums[i / QUADS][i % QUADS] = vec4 (0);

  if (K > 0)
    fetch (first_k);
  for (int k = first_k; k < past_k; k += STEP)
    {
      publish ();
      barrier ();
      if (k + STEP < past_k)
        fetch (k + STEP);
      accumulate (own);
      barrier ();
    }
  store_sums (tile.x, own);
}

#endif
