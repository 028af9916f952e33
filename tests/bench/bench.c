/* Timing and reporting for the benchmarks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"

/* Two devices on one GPU pay for each switch, and idle threads spin for a while. So a turn is a stretch of calls, after
 * a pause and a warm-up. */
#define N_TURNS 5
#define N_WARM_UPS 2
#define PAUSE_US 20000

GError *failure;
gboolean prints_json;
gboolean is_quick;

static guint n_reported;

gpointer
need (gpointer result)
{
  if (failure != NULL)
    g_error ("%s", failure->message);
  return result;
}

void
await (gpointer event)
{
  MUST (gsched_event_wait (need (event), NULL, &failure));
  g_object_unref (event);
}

GBytes *
add_one_spirv (void)
{
  static const guint32 words[] = {
#include "add-one.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

GBytes *
add_and_decide_spirv (void)
{
  static const guint32 words[] = {
#include "add-and-decide.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

GBytes *
test_flag_spirv (void)
{
  static const guint32 words[] = {
#include "test-flag.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

GBytes *
brighten_spirv (void)
{
  static const guint32 words[] = {
#include "brighten.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

GBytes *
churn_spirv (void)
{
  static const guint32 words[] = {
#include "churn.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

GBytes *
shift_spirv (void)
{
  static const guint32 words[] = {
#include "shift.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
}

guint32
churn (guint32 word, guint32 n_rounds)
{
  for (guint32 i = 0; i < n_rounds; i++)
    word = CHURN_ONCE (word);
  return word;
}

double
now_us (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec * 1e6 + (double) now.tv_nsec / 1e3;
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

double
median (double *values, guint count)
{
  qsort (values, count, sizeof *values, compare_times);
  return values[count / 2];
}

double
read_status_bytes (const char *key)
{
  g_autofree char *status = NULL;

  MUST (g_file_get_contents ("/proc/self/status", &status, NULL, &failure));
  return strstr (status, key) != NULL ? 1024 * g_ascii_strtod (strstr (status, key) + strlen (key), NULL) : 0;
}

static double
time_call (Contender *contender)
{
  double start_us;

  if (contender->prepare != NULL)
    contender->prepare (contender->data);
  contender->n_calls++;
  start_us = now_us ();
  contender->func (contender->data);
  return now_us () - start_us;
}

void
race (Contender *contenders, guint count, guint n_rounds)
{
  gsize n_turns = is_quick ? 1 : N_TURNS, stretch = is_quick ? 1 : MAX (n_rounds / N_TURNS, 1);
  g_autofree double *times = g_new0 (double, count *n_turns *stretch);

  for (gsize turn = 0; turn < n_turns; turn++)
    for (gsize i = 0; i < count; i++)
      {
        if (contenders[i].func == NULL)
          continue;
        g_usleep (PAUSE_US);
        for (guint round = 0; round < N_WARM_UPS && !is_quick; round++)
          time_call (&contenders[i]);
        for (gsize round = 0; round < stretch; round++)
          times[(i * n_turns + turn) * stretch + round] = time_call (&contenders[i]);
      }
  for (gsize i = 0; i < count; i++)
    contenders[i].median_us = median (&times[i * n_turns * stretch], n_turns * stretch);
}

void
report (const Contender *ours, const Contender *baseline, double target)
{
  g_autofree char *name = g_strdup_printf ("%s; %s", ours->name, baseline->name);
  double ratio = ours->median_us / baseline->median_us;

  if (baseline->median_us == 0)
    return;
  if (prints_json)
    g_print ("%s\n  {\"name\": \"%s\", \"gsched\": %.3f, \"baseline\": %.3f, \"target\": %.4g}",
             n_reported == 0 ? "[" : ",", name, ours->median_us, baseline->median_us, target);
  else
    g_print ("%-64s %10.1f %10.1f %7.3f %7.3f%s\n", name, ours->median_us, baseline->median_us, ratio, target,
             ratio > target ? "  missed" : "");
  n_reported++;
}

void
remark (const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list list;

  va_start (list, format);
  text = g_strdup_vprintf (format, list);
  va_end (list);
  (prints_json ? g_printerr : g_print) ("%s\n", text);
}

void
end_report (void)
{
  if (prints_json)
    g_print ("%s\n]\n", n_reported == 0 ? "[" : "");
}
