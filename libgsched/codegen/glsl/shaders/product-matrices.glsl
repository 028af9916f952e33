/* A tile in which each subgroup has a block of BLOCK_DOWN × BLOCK_ACROSS sums, as cooperative matrices.
 *
 * Which invocation holds which sum of a matrix is not known. So for the epilogue a subgroup stages one row of its
 * matrices at a time in shared memory, from where neighbours take neighbouring runs of RESULT_RUN sums.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define N_DOWN_MATRICES (BLOCK_DOWN / MATRIX_ROWS)
#define N_ACROSS_MATRICES (BLOCK_ACROSS / MATRIX_COLUMNS)
#define OWN_BLOCK (N_SLICES > 1 ? OWN_SUBGROUP & (N_BLOCKS - 1) : OWN_SUBGROUP)
#define OWN_SLICE (N_SLICES > 1 ? int (gl_SubgroupID / N_BLOCKS) : 0)

#define RUNS_IN_A_LINE (BLOCK_ACROSS / RESULT_RUN)
#define STAGED_RUNS (MATRIX_ROWS * RUNS_IN_A_LINE)
/* The invocations that share out a block's runs. */
#define N_SHARERS (N_SLICES * SUBGROUP)
/* Of an invocation, whose loads are then in flight together. */
#define RUNS_AT_ONCE clamp (STAGED_RUNS / N_SHARERS, 1, 4)

#if N_SLICES > 1
#define sharers_barrier barrier
#else
#define sharers_barrier subgroup_barrier
#endif

SumMatrix sums[N_DOWN_MATRICES * N_ACROSS_MATRICES];

/* Its first line across and down. */
ivec2
find_own_block ()
{
  return ivec2 (uint (OWN_BLOCK) % N_ACROSS_BLOCKS * BLOCK_ACROSS, uint (OWN_BLOCK) / N_ACROSS_BLOCKS * BLOCK_DOWN);
}

/* Where a matrix starts within an operand's step. */
int
locate (int line, int inner, const int pitch, const bool along_inner)
{
  return along_inner ? line * pitch + (inner >> 3) : inner * pitch + (line >> 3);
}

void
clear_sums ()
{
  UNROLL
  for (int i = 0; i < N_DOWN_MATRICES * N_ACROSS_MATRICES; i++)
    sums[i] = SumMatrix (0);
}

void
accumulate (int start)
{
  ivec2 block = find_own_block ();
  int down = start + locate (block.y, OWN_SLICE * SLICE, DOWN_PITCH, DOWN_ALONG_INNER);
  int across = start + ACROSS_START + locate (block.x, OWN_SLICE * SLICE, ACROSS_PITCH, ACROSS_ALONG_INNER);

  UNROLL_STEP
  for (int inner = 0; inner < SLICE; inner += MATRIX_DEPTH)
    {
      LeftMatrix left[N_DOWN_MATRICES];
      RightMatrix right;

      UNROLL
      for (int y = 0; y < N_DOWN_MATRICES; y++)
        LOAD_MATRIX (left[y], packs, down + locate (y * MATRIX_ROWS, inner, DOWN_PITCH, DOWN_ALONG_INNER), DOWN_PITCH,
                     !DOWN_ALONG_INNER);
      UNROLL
      for (int x = 0; x < N_ACROSS_MATRICES; x++)
        {
          LOAD_MATRIX (right, packs, across + locate (x * MATRIX_COLUMNS, inner, ACROSS_PITCH, ACROSS_ALONG_INNER),
                       ACROSS_PITCH, ACROSS_ALONG_INNER);
          UNROLL
          for (int y = 0; y < N_DOWN_MATRICES; y++)
            sums[y * N_ACROSS_MATRICES + x] = MULTIPLY_ADD (left[y], right, sums[y * N_ACROSS_MATRICES + x]);
        }
    }
}

/* Four neighbours in line @y, added over the slices. */
vec4
read_four (int y, int index)
{
  int first = OWN_BLOCK * STAGE_LENGTH + y * STAGE_PITCH + index;
  vec4 four = uintBitsToFloat (packs[first]);

  UNROLL
  for (int slice = 1; slice < N_SLICES; slice++)
    four += uintBitsToFloat (packs[first + slice * N_BLOCKS * STAGE_LENGTH]);
  return four;
}

void
read_staged (int y, int x, out float totals[RESULT_RUN])
{
#if RESULT_RUN == 1
  totals[0] = read_four (y, x >> 2)[x & 3];
#else
  UNROLL
  for (int first = 0; first < RESULT_RUN; first += 4)
    {
      vec4 four = read_four (y, (x >> 2) + first / 4);

      UNROLL
      for (int i = 0; i < 4; i++)
        totals[first + i] = four[i];
    }
#endif
}

/* Of a staged run, across and down. */
ivec2
locate_run (int index)
{
  return ivec2 (uint (index) % RUNS_IN_A_LINE * RESULT_RUN, uint (index) / RUNS_IN_A_LINE);
}

/* Runs the epilogue for @count runs, which are N_SHARERS apart. The staged sums start at @corner in the @matrix. */
void
store_runs (Place matrix, ivec2 corner, int first, const int count)
{
  Place places[RUNS_AT_ONCE];
  VALUE values[RUNS_AT_ONCE][RESULT_RUN];

  UNROLL
  for (int run = 0; run < count; run++)
    {
      ivec2 within = locate_run (first + run * N_SHARERS);
      float totals[RESULT_RUN];

      places[run] = join (matrix, join (down_place (corner.y + within.y), across_place (corner.x + within.x)));
      read_staged (within.y, within.x, totals);
      compute_run (places[run], totals, values[run]);
    }
  UNROLL
  for (int run = 0; run < count; run++)
    store_run (places[run], values[run]);
}

/* Only at the edges is each run tested. A driver moves a run's loads behind its test, and so waits for each in turn. */
void
store_staged (Place matrix, ivec2 corner)
{
  ivec2 room = ivec2 (N_ACROSS, N_DOWN) - corner;
  int own = OWN_SLICE * SUBGROUP + OWN_LANE;

  if (RUNS_AT_ONCE > 1 && room.x >= BLOCK_ACROSS && room.y >= MATRIX_ROWS)
    {
      DONT_UNROLL
      for (int first = own; first < STAGED_RUNS; first += RUNS_AT_ONCE * N_SHARERS)
        store_runs (matrix, corner, first, RUNS_AT_ONCE);
      return;
    }

  DONT_UNROLL
  for (int index = own; index < STAGED_RUNS; index += N_SHARERS)
    if (all (lessThan (locate_run (index), room)))
      store_runs (matrix, corner, index, 1);
}

void
store_sums (Tile tile)
{
  ivec2 corner = ivec2 (ACROSS_LINES * tile.across, DOWN_LINES * tile.down) + find_own_block ();

  release_buffers ();

  /* The epilogue is in the code once, and yet each matrix has a constant index. */
  DONT_UNROLL
  for (int staged = 0; staged < N_DOWN_MATRICES; staged++)
    {
      UNROLL
      for (int i = 0; i < N_DOWN_MATRICES * N_ACROSS_MATRICES; i++)
        if (i / N_ACROSS_MATRICES == staged)
          STORE_MATRIX (sums[i], packs, OWN_SUBGROUP * STAGE_LENGTH + i % N_ACROSS_MATRICES * (MATRIX_COLUMNS / 4),
                        STAGE_PITCH, false);
      sharers_barrier ();
      store_staged (tile.matrix, corner + ivec2 (0, staged * MATRIX_ROWS));
      sharers_barrier ();
    }
}
