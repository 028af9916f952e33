/* A tile in which each invocation has a block of BLOCK_DOWN × BLOCK_ACROSS sums. Along each side those belong to one or
 * two runs of four, which it reads from shared memory at once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* The invocations along each side. */
#define N_DOWN_BLOCKS (DOWN_LINES / BLOCK_DOWN)
#define N_ACROSS_BLOCKS (ACROSS_LINES / BLOCK_ACROSS)
#define RESULT_RUNS (BLOCK_ACROSS / RESULT_RUN)

COMBINED sums[BLOCK_DOWN * BLOCK_ACROSS];

/* Its position across and down. 32 neighbours cover 8 × 4 of those, which takes the fewest reads of shared memory. */
ivec2
find_own_block ()
{
  const uint width = min (8, N_ACROSS_BLOCKS);
  uint member = uint (MEMBER);

  return ivec2 (member % width + member / (4 * width) * width % N_ACROSS_BLOCKS,
                member / width % 4 + member / (4 * N_ACROSS_BLOCKS) * 4);
}

void
accumulate (int start, ivec2 own)
{
  UNROLL_STEP
  for (int inner = 0; inner < STEP; inner++)
    {
      PACK down[BLOCK_DOWN / RUN], across[BLOCK_ACROSS / RUN];

      UNROLL
      for (int run = 0; run < BLOCK_DOWN / RUN; run++)
        down[run] = packs[start + own.y + inner * DOWN_PITCH + run * N_DOWN_BLOCKS];
      UNROLL
      for (int run = 0; run < BLOCK_ACROSS / RUN; run++)
        across[run] = packs[start + own.x + ACROSS_START + inner * ACROSS_PITCH + run * N_ACROSS_BLOCKS];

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

void
store_sums (Tile tile, ivec2 own)
{
  Place places[RESULT_RUNS];
  bool is_inside[RESULT_RUNS];

  UNROLL
  for (int x = 0; x < BLOCK_ACROSS; x += RESULT_RUN)
    {
      int across = ACROSS_LINES * tile.across +
                   find_line (own.x + x / RUN * N_ACROSS_BLOCKS, x % RUN, ACROSS_LINES, ACROSS_IS_SPREAD);

      places[x / RESULT_RUN] = join (tile.matrix, across_place (min (across, N_ACROSS - RESULT_RUN)));
      is_inside[x / RESULT_RUN] = across < N_ACROSS;
    }

  UNROLL
  for (int y = 0; y < BLOCK_DOWN; y++)
    {
      int down =
          DOWN_LINES * tile.down + find_line (own.y + y / RUN * N_DOWN_BLOCKS, y % RUN, DOWN_LINES, DOWN_IS_SPREAD);
      Place line = clamped_down_place (down);
      VALUE values[RESULT_RUNS][RESULT_RUN];

      /* No test stands between the epilogue's loads, so they are in flight together. */
      UNROLL
      for (int run = 0; run < RESULT_RUNS; run++)
        {
          COMBINED totals[RESULT_RUN];

          UNROLL
          for (int i = 0; i < RESULT_RUN; i++)
            totals[i] = sums[y * BLOCK_ACROSS + run * RESULT_RUN + i];
          compute_run (join (line, places[run]), totals, values[run]);
        }
      UNROLL
      for (int run = 0; run < RESULT_RUNS; run++)
        if (down < N_DOWN && is_inside[run])
          store_run (join (line, places[run]), values[run]);
    }
}

void
main ()
{
  Tile tile = find_tile (GROUP);
  ivec2 own = find_own_block ();
  int start = 0;

  UNROLL
  for (int i = 0; i < BLOCK_DOWN * BLOCK_ACROSS; i++)
    sums[i] = IDENTITY;

  down_prepare (tile);
  across_prepare (tile);
  down_fetch (0);
  across_fetch (0);
  for (int first = 0; first < N_INNER; first += STEP)
    {
      down_publish (start);
      across_publish (start);
      barrier ();
      if (first + STEP < N_INNER)
        {
          down_fetch (first + STEP);
          across_fetch (first + STEP);
        }
      accumulate (start, own);
      start = end_step (start);
    }
  store_sums (tile, own);
}
