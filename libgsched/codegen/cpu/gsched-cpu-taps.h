/* Lets a microkernel read the windows of a convolution where they lie, as in Dukhan's "The Indirect Convolution
 * Algorithm". With channels last, each tap of a window is a run of consecutive elements, which is all inside the
 * picture or all padding. So a row of the operand is one pointer for each tap, to the picture or to a run of padding.
 *
 * It never changes, so any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-window.h"

typedef struct _GschedTapTable GschedTapTable;

/* The runs lie along the axes @run, and there is one for each position along @taps. Returns NULL unless @window, which
 * may be NULL, has such runs, and they are few. Free it with g_free(). */
GschedTapTable *
gsched_tap_table_new (const GschedCpuWindow *window, const GschedKernelIr *kernel, GschedAxes taps, GschedAxes run);

/* The most axes at the end of @inner along which @window has runs. There may be none, and then a run is one element. */
GschedAxes gsched_tap_table_find_run (const GschedCpuWindow *window, const GschedKernelIr *kernel, GschedAxes inner);

/* Sets @starts[row × taps.count + tap] to the run of each of @rows and @taps, after its first @skip elements. The
 * cursor is at the start of the axes of taps and runs, and at the right place along all others. */
void gsched_tap_table_point (const GschedTapTable *self,
                             GschedCpuCursor *cursor,
                             gpointer const *arguments,
                             GschedAxisSpan rows,
                             GschedAxisSpan taps,
                             gint64 skip,
                             gconstpointer *starts);
