/* The parts of gsched-bench, and the GPU that several of them use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "bench.h"
#include "by-hand.h"
#include "cuda.h"

typedef struct
{
  ByHand *by_hand;
  gboolean has_cuda;
} Gpu;

/* A context of gpu0 alone, and that device. */
GschedContext *the_context (void);
GschedDevice *the_device (void);
gboolean is_software (void);
/* Opens that GPU for the baselines too, once. */
const Gpu *the_gpu (void);

void bench_launches (void);
void bench_transfers (void);
void bench_images (void);
void bench_replays (void);
void bench_eager (void);
void bench_cholesky (void);
void bench_both (void);
void bench_start (void);
void bench_scaling (void);
void bench_names (void);
void bench_waits (void);
void bench_slices (void);
void bench_tiles (void);
void bench_loops (void);
void bench_incremental (void);
void bench_video (void);

/* What bench_start() runs in a new process. It prints the time of its result, and its resident memory. */
void get_first_result (const char *way);
