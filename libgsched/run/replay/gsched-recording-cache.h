/* Decides whether a segment's command buffer is replayed or recorded again.
 *
 * A recording has addresses and parameters baked in, so it serves only a run that has the same. Each segment keeps its
 * last few, and a run that matches none records another.
 *
 * An address also stands for the images there: a base has the same ones in every run, and the backend gives every
 * command the same object for an address and a type while a recording holds it.
 *
 * Both functions are thread-safe, and return a reference.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batching.h"
#include "run/replay/gsched-run-bindings.h"

/* The recording that matches @bindings, or NULL. Recording @is_quick if the segment is short, and has its pipelines
 * from an earlier time. */
GschedRecording *gsched_recording_cache_find (GschedBatching *batching,
                                              GschedSegment *segment,
                                              const GschedRunBindings *bindings,
                                              gboolean *is_quick);
/* Records the segment, and caches that in the place of the least recently used recording. */
GschedRecording *gsched_recording_cache_record (GschedBatching *batching,
                                                GschedSegment *segment,
                                                const GschedRunBindings *bindings,
                                                GError **error);
