/* Brings one operand of a tile to shared memory, by way of registers, so that the next step's loads are in flight while
 * this one is multiplied. It is included for each side: OWN (fetch) is down_fetch or across_fetch, and ITS (LINES) is
 * DOWN_LINES or ACROSS_LINES.
 *
 * An invocation has one column, and in that N_RUNS rows. If it IS_WIDE a run is one load, and otherwise RUN loads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define WIDTH ((ITS (ALONG_INNER) ? STEP : ITS (LINES)) / RUN)
#define ROW_DISTANCE (WORKGROUP / WIDTH)
#define N_RUNS (ITS (LINES) * STEP / RUN / WORKGROUP)
#define N_PLACES (ITS (ALONG_INNER) ? N_RUNS : IS_WIDE != 0 ? 1 : RUN)

int OWN (column), OWN (row);
Place OWN (places)[N_PLACES];
PACK OWN (runs)[N_RUNS];

/* Neighbours fetch what lies side by side in memory. */
void
OWN (choose_share) ()
{
  OWN (column) = MEMBER & (WIDTH - 1);
  OWN (row) = int (uint (MEMBER) / WIDTH);

  /* Eight neighbours store at once. With the gaps, two such rows share no bank if they are four apart. */
  if (WIDTH == 4)
    OWN (row) = (MEMBER >> 2 & ~7) | (MEMBER & 4) | (MEMBER >> 3 & 3);

  /* These runs are stored down the columns of shared memory, of which more than four would crowd the same banks. */
  if (HAS_MATRICES == 0 && ITS (ALONG_INNER) && WIDTH > 4)
    {
      OWN (column) = int (uint (MEMBER) / (4 * ROW_DISTANCE)) * 4 + (MEMBER & 3);
      OWN (row) = MEMBER >> 2 & (ROW_DISTANCE - 1);
    }

#if !IS_WIDE
  if (NEIGHBOURS_ALONG_INNER != 0)
    {
      OWN (column) = int (uint (MEMBER) / ROW_DISTANCE);
      OWN (row) = MEMBER & (ROW_DISTANCE - 1);
    }
#endif
}

/* Does all the arithmetic of addresses and masks that is the same in every step. Lines past the end repeat earlier
 * ones, so that loads need no test. */
void
OWN (prepare) (Tile tile)
{
  OWN (choose_share) ();

  UNROLL
  for (int i = 0; i < N_PLACES; i++)
    {
      int line = find_line (OWN (column), i, ITS (LINES), ITS (IS_SPREAD));
      int last = N_LINES - (IS_WIDE != 0 && !ITS (ALONG_INNER) ? RUN : 1);

      if (ITS (ALONG_INNER))
        line = OWN (row) + i * ROW_DISTANCE;
      OWN (places)[i] = join (tile.matrix, OWN (place) (min (ITS (LINES) * tile.SIDE_NAME + line, last)));
    }
}

PACK
OWN (load_run) (int run, Place inner)
{
  Place first = join (OWN (places)[ITS (ALONG_INNER) ? run : 0], inner);
  OPERAND values[RUN];

#if IS_WIDE && HAS_MATRICES
  return WIDE_OPERAND (first);
#elif IS_WIDE
  WIDE_OPERAND (first, values);
#else
  UNROLL
  for (int i = 0; i < RUN; i++)
    values[i] = OWN (operand) (join (OWN (places)[i], inner));
#endif
  return pack_run (values);
}

/* Of a run's first element, in the step from @first on. */
int
OWN (find_inner) (int first, int run)
{
  return first + (ITS (ALONG_INNER) ? RUN * OWN (column) : OWN (row) + run * ROW_DISTANCE);
}

/* Runs past the last inner index repeat the last run. */
void
OWN (fetch) (int first)
{
  int last = N_INNER - (ITS (ALONG_INNER) ? RUN : 1);

  UNROLL
  for (int run = 0; run < N_RUNS; run++)
    OWN (runs)[run] = OWN (load_run) (run, inner_place (min (OWN (find_inner) (first, run), last)));
}

/* Puts the step from @first on in the buffer at @start. Past the last inner index both operands are 0. */
void
OWN (publish) (int first, int start)
{
  UNROLL
  for (int run = 0; run < N_RUNS; run++)
    {
      int row = OWN (row) + run * ROW_DISTANCE;
      PACK pack = OWN (find_inner) (first, run) < N_INNER ? OWN (runs)[run] : NO_PACK;

#if IS_WIDE && !HAS_MATRICES
      if (ITS (ALONG_INNER))
        {
          UNROLL
          for (int i = 0; i < RUN; i++)
            packs[start + ITS (START) + (RUN * OWN (column) + i) * ITS (PITCH) + (row >> 2)][row & 3] = pack[i];
          continue;
        }
#endif
      packs[start + ITS (START) + row * ITS (PITCH) + OWN (column)] = pack;
    }
}

#undef OWN
#undef ITS
#undef SIDE_NAME
#undef N_LINES
#undef IS_WIDE
#undef WIDE_OPERAND
#undef NEIGHBOURS_ALONG_INNER
