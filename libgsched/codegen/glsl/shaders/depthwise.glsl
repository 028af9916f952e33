/* A depthwise convolution whose channels are last. The channels are its outer indices, the places of its results are
 * its columns, and its taps are its inner indices.
 *
 * An invocation has a run of RUN channels at each place of a strip, which lies along the picture's last axis. From one
 * of its STRIP places to the next the window moves by SLIDE taps, so an input is loaded once for all that have it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define N_WINDOW_LINES (N_INNER / LINE_TAPS)
/* The input of a line at which the window of the last place starts. */
#define LAST_START ((STRIP - 1) * SLIDE)

Place channels, places[STRIP];
COMBINED sums[STRIP][RUN];

/* The place of an input, through the last window that starts at or before it. */
Place
input_place (int line, int index)
{
  int owner = min (index / SLIDE, STRIP - 1);

  return join (places[owner], inner_place (line * LINE_TAPS + index - owner * SLIDE));
}

void
add_window_line (int line)
{
  OPERAND inputs[LAST_START + LINE_TAPS][RUN];

  UNROLL
  for (int index = 0; index < LAST_START; index++)
    operand1_run (input_place (line, index), inputs[index]);

  UNROLL
  for (int tap = 0; tap < LINE_TAPS; tap++)
    {
      OPERAND weights[RUN];

      operand1_run (input_place (line, LAST_START + tap), inputs[LAST_START + tap]);
      operand0_run (join (channels, inner_place (line * LINE_TAPS + tap)), weights);
      UNROLL
      for (int i = 0; i < STRIP * RUN; i++)
        sums[i / RUN][i % RUN] =
            multiply_add (weights[i % RUN], inputs[i / RUN * SLIDE + tap][i % RUN], sums[i / RUN][i % RUN]);
    }
}

void
main ()
{
  int line = GROUP * WORKGROUP + MEMBER;
  int first_channel, first_own, first;

  if (line >= N_INVOCATIONS)
    return;
  first_channel = split (line, N_RUNS) * RUN;
  first_own = split (line, STRIPS_IN_A_LINE) * STRIP;

  /* The last strip of a line may overlap the one before it, which stores the places that both have. */
  first = min (first_own, LINE_LENGTH - STRIP);
  channels = outer_place (first_channel);
  UNROLL
  for (int place = 0; place < STRIP; place++)
    {
      places[place] = join (channels, column_place (line * LINE_LENGTH + first + place));
      UNROLL
      for (int i = 0; i < RUN; i++)
        sums[place][i] = IDENTITY;
    }

  UNROLL_WINDOW
  for (int window_line = 0; window_line < N_WINDOW_LINES; window_line++)
    add_window_line (window_line);

  UNROLL
  for (int place = 0; place < STRIP; place++)
    if (first + place >= first_own)
      {
        VALUE values[RUN];

        compute_run (places[place], sums[place], values);
        store_run (places[place], values);
      }
}
