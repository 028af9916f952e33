/* A command array is a range of a schedule's steps, as the commands that a backend takes, with one run's addresses and
 * data filled in. It owns the commands and their regions, and points into the executable and the data for the rest.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-run-bindings.h"

typedef struct
{
  GschedCommandList list;
  GschedCommand *commands;
  GschedRegion *regions;
} GschedCommandArray;

/* The steps are of one chunk. */
void gsched_command_array_init (GschedCommandArray *array,
                                const GschedRunBindings *bindings,
                                guint32 first_step,
                                guint32 n_steps);
/* Also takes an array of all zeros. */
void gsched_command_array_clear (GschedCommandArray *array);
