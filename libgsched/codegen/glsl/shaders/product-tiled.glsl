/* A tile in which each invocation has a block of BLOCK_DOWN × BLOCK_ACROSS sums. Along each side those belong to one or
 * two runs of four, which it reads from shared memory at once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define RESULT_RUNS (BLOCK_ACROSS / RESULT_RUN)
#define OWN_BLOCK (N_SLICES > 1 ? MEMBER & (N_BLOCKS - 1) : MEMBER)
#define OWN_SLICE (N_SLICES > 1 ? int (uint (MEMBER) / N_BLOCKS) : 0)

COMBINED sums[BLOCK_DOWN * BLOCK_ACROSS];

/* Its position across and down. 32 neighbours cover 8 × 4 of those, which takes the fewest reads of shared memory. */
ivec2
find_own_block ()
{
  const uint width = min (8, N_ACROSS_BLOCKS);
  uint block = uint (OWN_BLOCK);

  return ivec2 (block % width + block / (4 * width) * width % N_ACROSS_BLOCKS,
                block / width % 4 + block / (4 * N_ACROSS_BLOCKS) * 4);
}

void
clear_sums ()
{
  UNROLL
  for (int i = 0; i < BLOCK_DOWN * BLOCK_ACROSS; i++)
    sums[i] = IDENTITY;
}

void
accumulate (int start)
{
  ivec2 own = start + find_own_block () + OWN_SLICE * SLICE * ivec2 (ACROSS_PITCH, DOWN_PITCH);

  UNROLL_STEP
  for (int inner = 0; inner < SLICE; inner++)
    {
      PACK down[BLOCK_DOWN / RUN], across[BLOCK_ACROSS / RUN];

      UNROLL
      for (int run = 0; run < BLOCK_DOWN / RUN; run++)
        down[run] = packs[own.y + inner * DOWN_PITCH + run * N_DOWN_BLOCKS];
      UNROLL
      for (int run = 0; run < BLOCK_ACROSS / RUN; run++)
        across[run] = packs[own.x + ACROSS_START + inner * ACROSS_PITCH + run * N_ACROSS_BLOCKS];

      UNROLL
      for (int y = 0; y < BLOCK_DOWN; y++)
        {
          UNROLL
          for (int x = 0; x < BLOCK_ACROSS; x++)
            sums[y * BLOCK_ACROSS + x] =
                multiply_add (down[y / RUN][y % RUN], across[x / RUN][x % RUN], sums[y * BLOCK_ACROSS + x]);
        }
    }
}

/* Runs the epilogue for line @y of the block, whose sums are those from @first on. */
void
store_line (Tile tile, int y, const int first)
{
  ivec2 own = find_own_block ();
  int down = DOWN_LINES * tile.down + find_line (own.y + (y >> 2) * N_DOWN_BLOCKS, y & 3, DOWN_LINES, DOWN_IS_SPREAD);
  Place line = join (tile.matrix, clamped_down_place (down));
  Place places[RESULT_RUNS];
  VALUE values[RESULT_RUNS][RESULT_RUN];
  bool is_inside[RESULT_RUNS];

  /* No test stands between the epilogue's loads, so they are in flight together. */
  UNROLL
  for (int run = 0; run < RESULT_RUNS; run++)
    {
      int x = run * RESULT_RUN;
      int across = ACROSS_LINES * tile.across +
                   find_line (own.x + x / RUN * N_ACROSS_BLOCKS, x % RUN, ACROSS_LINES, ACROSS_IS_SPREAD);
      COMBINED totals[RESULT_RUN];

      UNROLL
      for (int i = 0; i < RESULT_RUN; i++)
        totals[i] = sums[first + x + i];
      is_inside[run] = down < N_DOWN && across < N_ACROSS;
      places[run] = join (line, across_place (min (across, N_ACROSS - RESULT_RUN)));
      compute_run (places[run], totals, values[run]);
    }
  UNROLL
  for (int run = 0; run < RESULT_RUNS; run++)
    if (is_inside[run])
      store_run (places[run], values[run]);
}

#if N_SLICES == 1

void
store_sums (Tile tile)
{
  UNROLL
  for (int y = 0; y < BLOCK_DOWN; y++)
    store_line (tile, y, y * BLOCK_ACROSS);
}

#else

/* Makes the first sums those of all slices for line @y of the block. */
void
add_slices (int y)
{
  UNROLL
  for (int i = 0; i < N_SLICES * BLOCK_ACROSS / RUN; i++)
    {
      int slice = i / (BLOCK_ACROSS / RUN), run = i % (BLOCK_ACROSS / RUN);
      PACK part = packs[(y * (BLOCK_ACROSS / RUN) + run) * WORKGROUP + slice * N_BLOCKS + OWN_BLOCK];

      UNROLL
      for (int x = 0; x < RUN; x++)
        sums[run * RUN + x] = slice == 0 ? part[x] : combine (sums[run * RUN + x], part[x]);
    }
}

/* The invocations that have the same block share out its lines. */
void
store_sums (Tile tile)
{
  release_buffers ();
  UNROLL
  for (int i = 0; i < BLOCK_DOWN * BLOCK_ACROSS; i += RUN)
    packs[i / RUN * WORKGROUP + MEMBER] = PACK (sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
  barrier ();

  DONT_UNROLL
  for (int y = OWN_SLICE; y < BLOCK_DOWN; y += N_SLICES)
    {
      add_slices (y);
      store_line (tile, y, 0);
    }
}

#endif
