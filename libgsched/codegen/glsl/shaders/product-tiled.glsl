/* 16 × 16 invocations compute a square of SIDE × SIDE results, in steps of 16 along the inner index. For each step they
 * put both operands in shared memory, and fetch those of the next step while they multiply.
 *
 * An invocation has QUADS × QUADS blocks of 4 × 4 sums. Those of a block are neighbours downwards, and lie 16 apart
 * across, so that neighbouring invocations store to neighbouring addresses. A QUAD is four operands.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define STEP 16
#define QUADS (SIDE / 64)
#define EACH (4 * QUADS)
/* With a GAP of one, the quads of different inner indices lie in different banks. */
#define PITCH (16 * QUADS + GAP)
#define BUFFER_LENGTH (STEP * PITCH)

shared QUAD down_step[N_BUFFERS * BUFFER_LENGTH];
shared QUAD across_step[N_BUFFERS * BUFFER_LENGTH];

/* The index in the tile of the @i-th element of the invocations at that @position, which is from 0 to 15. */
int
count_down (int position, int i)
{
  return 64 * (i / 4) + 4 * position + i % 4;
}

int
count_across (int position, int i)
{
  return 16 * i + position;
}

/* Fetching */

/* What an invocation fetches of one operand in each step: EACH elements that have one inner index. */
struct Share
{
  int inner; /* within the step */
  int position;
};

Share down_share, across_share;
Place down_places[EACH], across_places[EACH];
QUAD down_next[QUADS], across_next[QUADS];

/* Neighbours fetch what lies side by side in memory. */
Share
choose_share (bool runs_along_inner)
{
  if (runs_along_inner)
    return Share (MEMBER & 15, MEMBER >> 4);
  return Share (MEMBER >> 4, MEMBER & 15);
}

/* Does all the arithmetic of addresses and masks that is the same in every step. */
void
prepare_fetching (Tile tile)
{
  down_share = choose_share (DOWN_RUNS_ALONG_INNER != 0);
  across_share = choose_share (ACROSS_RUNS_ALONG_INNER != 0);

  UNROLL
  for (int i = 0; i < EACH; i++)
    {
      int down = SIDE * tile.down + count_down (down_share.position, i);
      int across = SIDE * tile.across + count_across (across_share.position, i);

      down_places[i] = join (tile.matrix, clamped_down_place (down));
      across_places[i] = join (tile.matrix, clamped_across_place (across));
    }
}

/* Past the last inner index both operands are 0. */
void
fetch (int first)
{
  UNROLL
  for (int i = 0; i < EACH; i++)
    down_next[i / 4][i % 4] = across_next[i / 4][i % 4] = IDENTITY;

  if (first + down_share.inner < N_INNER)
    {
      Place inner = inner_place (first + down_share.inner);

      UNROLL
      for (int i = 0; i < EACH; i++)
        down_next[i / 4][i % 4] = down_operand (join (down_places[i], inner));
    }
  if (first + across_share.inner < N_INNER)
    {
      Place inner = inner_place (first + across_share.inner);

      UNROLL
      for (int i = 0; i < EACH; i++)
        across_next[i / 4][i % 4] = across_operand (join (across_places[i], inner));
    }
}

/* Here and below, @start is that of a buffer in shared memory. */
void
publish (int start)
{
  UNROLL
  for (int quad = 0; quad < QUADS; quad++)
    {
      down_step[start + down_share.inner * PITCH + 16 * quad + down_share.position] = down_next[quad];
      across_step[start + across_share.inner * PITCH + 16 * quad + across_share.position] = across_next[quad];
    }
}

/* Summing */

COMBINED sums[EACH * EACH];

/* @own is the invocation's position across and down. */
void
accumulate (int start, ivec2 own)
{
#if UNROLLS_STEP
  UNROLL
#else
  [[dont_unroll]]
#endif
  for (int inner = 0; inner < STEP; inner++)
    {
      QUAD down[QUADS], across[QUADS];

      UNROLL
      for (int quad = 0; quad < QUADS; quad++)
        {
          down[quad] = down_step[start + own.y + inner * PITCH + 16 * quad];
          across[quad] = across_step[start + own.x + inner * PITCH + 16 * quad];
        }

      UNROLL
      for (int y = 0; y < EACH; y++)
        {
          UNROLL
          for (int x = 0; x < EACH; x++)
            sums[y * EACH + x] = multiply_add (down[y / 4][y % 4], across[x / 4][x % 4], sums[y * EACH + x]);
        }
    }
}

void
store_sums (Tile tile, ivec2 own)
{
  Place places[EACH];

  UNROLL
  for (int x = 0; x < EACH; x++)
    places[x] = join (tile.matrix, clamped_across_place (SIDE * tile.across + count_across (own.x, x)));

  UNROLL
  for (int y = 0; y < EACH; y++)
    {
      int down = SIDE * tile.down + count_down (own.y, y);
      Place line = clamped_down_place (down);
      VALUE values[EACH];

      /* No test stands between the epilogue's loads, so they are in flight together. */
      UNROLL
      for (int x = 0; x < EACH; x++)
        values[x] = compute (join (line, places[x]), sums[y * EACH + x]);
      UNROLL
      for (int x = 0; x < EACH; x++)
        if (down < N_DOWN && SIDE * tile.across + count_across (own.x, x) < N_ACROSS)
          store (join (line, places[x]), values[x]);
    }
}

void
main ()
{
  Tile tile = find_tile (GROUP);
  /* 32 neighbours cover 8 × 4 positions, which takes the fewest reads of shared memory. */
  ivec2 own = ivec2 ((MEMBER & 7) | (MEMBER >> 2 & 8), (MEMBER >> 3 & 3) | (MEMBER >> 4 & 12));
  int start = 0;

  UNROLL
  for (int i = 0; i < EACH * EACH; i++)
    sums[i] = IDENTITY;

  prepare_fetching (tile);
  fetch (0);
  for (int first = 0; first < N_INNER; first += STEP)
    {
      publish (start);
      barrier ();
      if (first + STEP < N_INNER)
        fetch (first + STEP);
      accumulate (start, own);

      /* With two buffers, the next step's barrier has been passed before this one is written again. */
#if N_BUFFERS == 2
      start = BUFFER_LENGTH - start;
#else
      barrier ();
#endif
    }
  store_sums (tile, own);
}
