/* How the operands of a tile lie in shared memory. A tile has DOWN_LINES × ACROSS_LINES results, and goes along the
 * inner index in steps. A buffer holds one STEP of the down operand, and then of the across operand.
 *
 * An operand is fetched as rows of runs, each a PACK of RUN elements. If it runs ALONG_INNER a row is one line's step,
 * and otherwise it has all lines for one inner index.
 *
 * The tile is made of N_BLOCKS blocks, and a step of N_SLICES slices. Each block is computed once for each slice, and
 * the epilogue adds those sums. So a small tile still has many invocations.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define N_ACROSS_BLOCKS (ACROSS_LINES / BLOCK_ACROSS)
#define N_DOWN_BLOCKS (DOWN_LINES / BLOCK_DOWN)
#define N_BLOCKS (N_DOWN_BLOCKS * N_ACROSS_BLOCKS)
#define SLICE (STEP / N_SLICES)

#if HAS_MATRICES

/* Matrices are loaded either way round, so rows stay as they were fetched. */
#define PITCH(lines, along_inner) ((along_inner ? STEP : lines) / RUN + GAP)
#define LENGTH(lines, along_inner) ((along_inner ? lines : STEP) * PITCH (lines, along_inner))

/* The epilogue uses the same memory, for one row of matrices from each subgroup. */
#define STAGE_PITCH (BLOCK_ACROSS / 4 + GAP)
#define STAGE_LENGTH (MATRIX_ROWS * STAGE_PITCH)
#define LEAST_LENGTH (N_SUBGROUPS * STAGE_LENGTH)

#define pack_run pack_halves
#define NO_PACK uvec4 (0)

#else

/* Here a row always has one inner index. */
#define PITCH(lines, along_inner) (lines / RUN + GAP)
#define LENGTH(lines, along_inner) (STEP * PITCH (lines, along_inner))

/* The epilogue uses the same memory, for the sums of all slices. */
#define LEAST_LENGTH (N_SLICES > 1 ? WORKGROUP * BLOCK_DOWN * BLOCK_ACROSS / RUN : 0)

#define NO_PACK PACK (IDENTITY, IDENTITY, IDENTITY, IDENTITY)

PACK
pack_run (OPERAND values[RUN])
{
  return PACK (values[0], values[1], values[2], values[3]);
}

#endif

const int DOWN_PITCH = PITCH (DOWN_LINES, DOWN_ALONG_INNER);
const int ACROSS_PITCH = PITCH (ACROSS_LINES, ACROSS_ALONG_INNER);
const int DOWN_START = 0;
const int ACROSS_START = LENGTH (DOWN_LINES, DOWN_ALONG_INNER);
const int BUFFER_LENGTH = ACROSS_START + LENGTH (ACROSS_LINES, ACROSS_ALONG_INNER);

shared PACK packs[max (N_BUFFERS * BUFFER_LENGTH, LEAST_LENGTH)];

/* The line of element @i in the run at that @column of a row that has all @lines. Where an operand @is_spread,
 * neighbouring runs have neighbouring lines, so that invocations which go element by element still work side by side.
 */
int
find_line (int column, int i, const int lines, const bool is_spread)
{
  return is_spread ? column + i * (lines / RUN) : RUN * column + i;
}

/* After this, shared memory is the epilogue's. With one buffer each step has ended with a barrier. */
void
release_buffers ()
{
  if (N_BUFFERS == 2)
    barrier ();
}

/* lavapipe takes long to compile an unrolled step. */
#if UNROLLS_STEP
#define UNROLL_STEP UNROLL
#else
#define UNROLL_STEP DONT_UNROLL
#endif
