/* The two kinds of command list that only loops need: a body that is unrolled, and the copy of a loop's state.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-run-bindings.h"

/* Records @n_rounds rounds of a streamed loop. On a GPU the first starts with a barrier too, so that one submission may
 * repeat the recording. */
GschedRecording *
gsched_loop_record_rounds (const GschedLoop *loop, const GschedRunBindings *bindings, guint32 n_rounds, GError **error);
/* Records a barrier, and the copy of the state into one of the loop's slots. */
GschedRecording *
gsched_loop_record_readback (const GschedLoop *loop, const GschedRunBindings *bindings, guint slot, GError **error);
/* The state as the burst that had @slot left it. That has ended, and no other has the slot yet. */
gboolean gsched_loop_read_state (
    const GschedLoop *loop, const GschedRunBindings *bindings, guint slot, GschedLoopState *state, GError **error);
