/* A tile in which each subgroup has a block of BLOCK_DOWN × BLOCK_ACROSS sums, as cooperative matrices.
 *
 * Which invocation holds which sum of a matrix is not known. So for the epilogue a subgroup stages one row of its
 * matrices at a time in shared memory, from where neighbours take neighbouring runs of RESULT_RUN sums.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define N_DOWN_MATRICES (BLOCK_DOWN / MATRIX_ROWS)
#define N_ACROSS_MATRICES (BLOCK_ACROSS / MATRIX_COLUMNS)
#define N_ACROSS_BLOCKS (ACROSS_LINES / BLOCK_ACROSS)

#define RUNS_IN_A_LINE (BLOCK_ACROSS / RESULT_RUN)
#define STAGED_RUNS (MATRIX_ROWS * RUNS_IN_A_LINE)
/* Of an invocation, whose loads are then in flight together. */
#define RUNS_AT_ONCE clamp (STAGED_RUNS / SUBGROUP, 1, 4)

/* Where a matrix starts within an operand's step. */
int
locate (int line, int inner, const int pitch, const bool along_inner)
{
  return along_inner ? line * pitch + inner / RUN : inner * pitch + (line >> 3);
}

void
read_staged (int y, int x, out float totals[RESULT_RUN])
{
  int line = OWN_SUBGROUP * STAGE_LENGTH + y * STAGE_PITCH;

#if RESULT_RUN == 1
  totals[0] = uintBitsToFloat (packs[line + (x >> 2)][x & 3]);
#else
  UNROLL
  for (int first = 0; first < RESULT_RUN; first += 4)
    {
      vec4 four = uintBitsToFloat (packs[line + (x >> 2) + first / 4]);

      UNROLL
      for (int i = 0; i < 4; i++)
        totals[first + i] = four[i];
    }
#endif
}

/* The staged sums are those from @corner on, across and down in the @matrix. */
void
store_staged (Place matrix, ivec2 corner)
{
  DONT_UNROLL
  for (int first = OWN_LANE; first < STAGED_RUNS; first += RUNS_AT_ONCE * SUBGROUP)
    {
      Place places[RUNS_AT_ONCE];
      VALUE values[RUNS_AT_ONCE][RESULT_RUN];
      bool is_inside[RUNS_AT_ONCE];

      UNROLL
      for (int run = 0; run < RUNS_AT_ONCE; run++)
        {
          uint index = uint (first + run * SUBGROUP);
          ivec2 within = ivec2 (index % RUNS_IN_A_LINE * RESULT_RUN, index / RUNS_IN_A_LINE);
          ivec2 at = corner + within;
          float totals[RESULT_RUN];

          is_inside[run] = at.x < N_ACROSS && at.y < N_DOWN;
          places[run] =
              join (matrix, join (clamped_down_place (at.y), across_place (min (at.x, N_ACROSS - RESULT_RUN))));
          read_staged (within.y, within.x, totals);
          compute_run (places[run], totals, values[run]);
        }
      UNROLL
      for (int run = 0; run < RUNS_AT_ONCE; run++)
        if (is_inside[run])
          store_run (places[run], values[run]);
    }
}

/* The matrices stay in one function, since drivers are surest to keep those in registers. */
void
main ()
{
  Tile tile = find_tile (GROUP);
  ivec2 block = ivec2 (gl_SubgroupID % N_ACROSS_BLOCKS * BLOCK_ACROSS, gl_SubgroupID / N_ACROSS_BLOCKS * BLOCK_DOWN);
  ivec2 corner = ivec2 (ACROSS_LINES * tile.across, DOWN_LINES * tile.down) + block;
  SumMatrix sums[N_DOWN_MATRICES * N_ACROSS_MATRICES];
  int start = 0;

  UNROLL
  for (int i = 0; i < N_DOWN_MATRICES * N_ACROSS_MATRICES; i++)
    sums[i] = SumMatrix (0);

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

      UNROLL_STEP
      for (int inner = 0; inner < STEP; inner += MATRIX_DEPTH)
        {
          int down = start + locate (block.y, inner, DOWN_PITCH, DOWN_ALONG_INNER);
          int across = start + ACROSS_START + locate (block.x, inner, ACROSS_PITCH, ACROSS_ALONG_INNER);
          LeftMatrix left[N_DOWN_MATRICES];
          RightMatrix right;

          UNROLL
          for (int y = 0; y < N_DOWN_MATRICES; y++)
            LOAD_MATRIX (left[y], packs, down + locate (y * MATRIX_ROWS, 0, DOWN_PITCH, DOWN_ALONG_INNER), DOWN_PITCH,
                         !DOWN_ALONG_INNER);
          UNROLL
          for (int x = 0; x < N_ACROSS_MATRICES; x++)
            {
              LOAD_MATRIX (right, packs, across + locate (x * MATRIX_COLUMNS, 0, ACROSS_PITCH, ACROSS_ALONG_INNER),
                           ACROSS_PITCH, ACROSS_ALONG_INNER);
              UNROLL
              for (int y = 0; y < N_DOWN_MATRICES; y++)
                sums[y * N_ACROSS_MATRICES + x] = MULTIPLY_ADD (left[y], right, sums[y * N_ACROSS_MATRICES + x]);
            }
        }
      start = end_step (start);
    }

  if (N_BUFFERS == 2)
    barrier ();

  /* The epilogue is in the code once, and yet each matrix has a constant index. */
  DONT_UNROLL
  for (int staged = 0; staged < N_DOWN_MATRICES; staged++)
    {
      UNROLL
      for (int i = 0; i < N_DOWN_MATRICES * N_ACROSS_MATRICES; i++)
        if (i / N_ACROSS_MATRICES == staged)
          STORE_MATRIX (sums[i], packs, OWN_SUBGROUP * STAGE_LENGTH + i % N_ACROSS_MATRICES * (MATRIX_COLUMNS / 4),
                        STAGE_PITCH, false);
      subgroup_barrier ();
      store_staged (tile.matrix, corner + ivec2 (0, staged * MATRIX_ROWS));
      subgroup_barrier ();
    }
}
