/* Short ways to build the_graph, run it and check its results. Arrays are u32, and mostly ramps: first + step * i.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <json-glib/json-glib.h>

#include "support/harness.h"
#include "support/kernels.h"

/* @names are separated by spaces. */
void inputs (const char *names, guint length);
void outputs (const char *names, guint length);
void temporaries (const char *names, guint length);
void view (const char *name, const char *base, guint offset, guint length);
GschedTensor *tensor (const char *name);

/* As in "sum x y z", "affine x y a=3 b=n", "copy x y" or "fill x value=7". It may hold "@device" in place of
 * the_device,
 * "@any", and "#name". The parameters default to a=1 and b=0, and a kernel's size is that of its first argument. */
GschedOperation *node (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* With a kernel of the test's own, and no defaults. */
GschedOperation *launch (GschedKernel *kernel, const char *words);
GschedOperation *callback (const char *reads, const char *writes, GschedCallbackFunc func, gpointer data);

/* All that these return is kept. */
GschedPlan *compile (void);
GschedPlan *try_compile (GError **error);
/* Binds a new ramp to an input. */
GschedBuffer *feed (GschedPlan *plan, const char *name, guint32 first, guint32 step);
GschedRun *submit (GschedPlan *plan);
GschedRun *run (GschedPlan *plan);
/* The run waits for the event that comes back in @gate. */
GschedRun *submit_gated (GschedPlan *plan, GschedEvent **gate);
GschedBuffer *ramp (guint length, guint32 first, guint32 step);
GschedBuffer *output (GschedRun *run, const char *name);
GschedDevice *device (const char *id);
GschedKernel *glsl (const char *source);
JsonObject *report (GschedPlan *plan);
GBytes *bytes_of (gconstpointer data, gsize size);
gconstpointer contents (GschedBuffer *buffer);
GFile *write_file (const char *name, gconstpointer data, gssize size);
/* Turns ' into ", so that JSON is readable in C. */
const char *quoted (const char *format, ...) G_GNUC_PRINTF (1, 2);

void finish (gpointer event);
void open_gate (GschedEvent *gate);
guint64 statistic (const char *id, const char *counter);
gboolean shares_memory (const char *id);
guint count_layers (GschedPlan *plan);
guint count_in_report (GschedPlan *plan, const char *key);

void check_ramp (const char *place, GschedBuffer *buffer, guint32 first, guint32 step);
#define assert_ramp(buffer, first, step) check_ramp (G_STRLOC, buffer, first, step)
