/* What the benchmarks share: calls that must succeed, timing in turns, and the report.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

/* The elements that add-one.comp updates, and the bytes that a workgroup of churn.comp covers. */
#define GROUP 256
#define CHURN_BYTES 8192
/* The kernels in a round of a loop: add-one.comp, and at the end add-and-decide.comp. */
#define LOOP_BODY 5

/* Passed as the last argument of a call that must succeed, and checked by need(). */
extern GError *failure;
gpointer need (gpointer result);
#define MUST(call) need (GINT_TO_POINTER (call))
/* Waits for an event, and drops it. */
void await (gpointer event);

GBytes *add_one_spirv (void);
GBytes *add_and_decide_spirv (void);
GBytes *test_flag_spirv (void);
GBytes *brighten_spirv (void);
GBytes *churn_spirv (void);
GBytes *shift_spirv (void);
/* What churn.comp makes of a word. */
#define CHURN_ONCE(word) (((word) ^ (word) >> 15) * 0x2c1b3c6dU + 1)
guint32 churn (guint32 word, guint32 n_rounds);

double now_us (void);
/* Sorts @values. */
double median (double *values, guint count);
/* A figure of /proc/self/status, such as "VmHWM:". */
double read_status_bytes (const char *key);

typedef struct
{
  const char *name;
  void (*func) (gpointer data);
  gpointer data;
  void (*prepare) (gpointer data); /* if not NULL, it comes before each call, and is not timed */
  guint n_calls;
  double median_us;
} Contender;

/* Times the contenders in turns, so that a change of clock speed meets them all. One without a function is left out. */
void race (Contender *contenders, guint count, guint n_rounds);

extern gboolean prints_json;
/* Each contender is called only a few times, which checks its results. */
extern gboolean is_quick;

/* @target is the most that the ratio may be. A baseline that was left out gives no line. */
void report (const Contender *ours, const Contender *baseline, double target);
/* A figure that has no target, and is not part of the JSON. */
void remark (const char *format, ...) G_GNUC_PRINTF (1, 2);
void end_report (void);
