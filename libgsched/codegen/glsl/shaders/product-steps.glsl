/* Takes a tile along the inner index. Its path has defined clear_sums(), accumulate() and store_sums().
 *
 * Each step fetches the next while it multiplies. Even the last one does: after a branch around loads, NVIDIA's driver
 * waits for them at once, which costs a quarter of the speed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

void
main ()
{
  Tile tile = find_tile (GROUP);
  int start = 0;

  clear_sums ();
  down_prepare (tile);
  across_prepare (tile);
  down_fetch (0);
  across_fetch (0);
  for (int first = 0; first < N_INNER; first += STEP)
    {
      down_publish (first, start);
      across_publish (first, start);
      barrier ();
      down_fetch (first + STEP);
      across_fetch (first + STEP);
      accumulate (start);

      /* With two, the next step's barrier has been passed before this one is written again. */
      if (N_BUFFERS == 2)
        start = BUFFER_LENGTH - start;
      else
        barrier ();
    }
  store_sums (tile);
}
