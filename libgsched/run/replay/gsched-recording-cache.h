/* Decides whether a segment's command buffer is replayed or recorded again.
 *
 * A recording has addresses and parameters baked in, so it serves only a run that has the same. Each segment keeps its
 * last few, and a run that matches none records another.
 *
 * An address also stands for the images there: a base has the same ones in every run, and the backend gives every
 * command the same object for an address and a type while a recording holds it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batching.h"
#include "run/replay/gsched-run-bindings.h"

/* Gives a reference to the @recording that matches @bindings. If there is none, it records one in the place of the
 * least recently used, or declines if it @must_be_quick. It is thread-safe. */
GschedPrepareResult gsched_recording_cache_get (GschedBatching *batching,
                                                GschedSegment *segment,
                                                const GschedRunBindings *bindings,
                                                gboolean must_be_quick,
                                                GschedRecording **recording,
                                                GError **error);
