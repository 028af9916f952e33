/* Timing for the benchmarks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"

#define N_WARM_UPS 5

GError *failure;

gpointer
need (gpointer result)
{
  if (failure != NULL)
    g_error ("%s", failure->message);
  return result;
}

GBytes *
add_one_spirv (void)
{
  static const guint32 words[] = {
#include "add-one.spv.inc"
  };

  return g_bytes_new_static (words, sizeof words);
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

void
race (Contender *contenders, guint count, guint n_rounds)
{
  g_autofree double *times = g_new (double, (gsize) count *n_rounds);

  for (guint round = 0; round < N_WARM_UPS + n_rounds; round++)
    for (guint i = 0; i < count; i++)
      {
        double start_us = now_us ();

        contenders[i].func (contenders[i].data);
        if (round >= N_WARM_UPS)
          times[(gsize) i * n_rounds + round - N_WARM_UPS] = now_us () - start_us;
      }

  for (guint i = 0; i < count; i++)
    contenders[i].median_us = median (&times[(gsize) i * n_rounds], n_rounds);
}
