/* A product with few results downwards, such as a matrix by a vector or a depthwise convolution. A tile is a strip of
 * SIDE results downwards, which share each load of the other operand.
 *
 * If the sum IS_WINDOW, it is short and its lengths are in the text, and one invocation computes the strip. Otherwise
 * 2 ^ LANE_BITS invocations, its lanes, each sum a part. A lane's number is the bits of MEMBER from LANE_SHIFT on, and
 * the other bits tell the workgroup's strips apart.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

Place down_places[SIDE], across;
COMBINED sums[SIDE];

void
begin_strip (Tile tile)
{
  across = join (tile.matrix, across_place (tile.across));

  UNROLL
  for (int i = 0; i < SIDE; i++)
    {
      down_places[i] = join (tile.matrix, clamped_down_place (SIDE * tile.down + i));
      sums[i] = IDENTITY;
    }
}

/* It loads even what is not wanted, so that no branch keeps the loads of several terms from being in flight together.
 */
void
add_term (int index, bool is_wanted)
{
  Place inner = inner_place (index);
  OPERAND factor = across_operand (join (across, inner));

  UNROLL
  for (int i = 0; i < SIDE; i++)
    {
      COMBINED sum = multiply_add (down_operand (join (down_places[i], inner)), factor, sums[i]);

      sums[i] = is_wanted ? sum : sums[i];
    }
}

void
store_strip (Tile tile)
{
  UNROLL
  for (int i = 0; i < SIDE; i++)
    if (SIDE * tile.down + i < N_DOWN)
      {
        Place place = join (across, down_place (SIDE * tile.down + i));

        store (place, compute (place, sums[i]));
      }
}

#if IS_WINDOW

void
main ()
{
  int index = GROUP * WORKGROUP + MEMBER;
  Tile tile;

  if (index >= N_TILES)
    return;

  tile = find_tile (index);
  begin_strip (tile);
  UNROLL
  for (int inner = 0; inner < N_INNER; inner++)
    add_term (inner, true);
  store_strip (tile);
}

#else

#define N_LANES (1 << LANE_BITS)
#define N_STRIPS (WORKGROUP >> LANE_BITS)

shared COMBINED parts[SIDE][WORKGROUP];

/* Gives lane 0 the sums of all. In each round the upper half of the lanes that are left hands over to the lower. */
void
join_lanes (int lane)
{
  for (int n_left = N_LANES / 2; n_left > 0; n_left /= 2)
    {
      UNROLL
      for (int i = 0; i < SIDE; i++)
        if (lane >= n_left && lane < 2 * n_left)
          parts[i][MEMBER] = sums[i];
      barrier ();
      UNROLL
      for (int i = 0; i < SIDE; i++)
        if (lane < n_left)
          sums[i] = combine (sums[i], parts[i][MEMBER + (n_left << LANE_SHIFT)]);
    }
}

void
main ()
{
  int lane = MEMBER >> LANE_SHIFT & (N_LANES - 1);
  int index = GROUP * N_STRIPS + (LANE_SHIFT == 0 ? MEMBER >> LANE_BITS : MEMBER & (N_STRIPS - 1));
  /* Those past the end must come to the barriers too. */
  Tile tile = find_tile (min (index, N_TILES - 1));

  begin_strip (tile);
  for (int first = lane; first < N_INNER; first += TERMS_AT_ONCE * N_LANES)
    {
      UNROLL
      for (int i = 0; i < TERMS_AT_ONCE; i++)
        add_term (min (first + i * N_LANES, N_INNER - 1), first + i * N_LANES < N_INNER);
    }

  join_lanes (lane);
  if (lane == 0 && index < N_TILES)
    store_strip (tile);
}

#endif
