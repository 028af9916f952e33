/* Sampling, reducing and pooling on the CPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "ops/stages/gsched-stage-cpu.h"

static inline float
larger (float a, float b)
{
  return a > b || isnan (a) ? a : b;
}

/* Gives -1 for one that is out of range. */
static gint64
read_index (const GschedStage *stage, gconstpointer indices, gint64 place)
{
  gint64 index =
      stage->inputs[1].dtype->bits == 64 ? ((const gint64 *) indices)[place] : ((const gint32 *) indices)[place];
  gint64 length = stage->head.axis.length;

  if (index < -length || index >= length)
    return -1;
  return index < 0 ? index + length : index;
}

/* These two give the values of @count neighbours along the inner axis. @start is the first's place at index 0 of the
 * axis. */
static void
sample_row (const GschedStage *stage,
            gpointer const *args,
            gint64 start,
            gint64 place,
            gint64 count,
            GschedLanes *values,
            gint64 done)
{
  const GschedAxis *axis = &stage->head.axis;

  memset (values->f + done, 0, count * sizeof (float));
  for (gint64 tap = place * axis->taps; tap < (place + 1) * axis->taps; tap++)
    {
      gint64 index = read_index (stage, args[1], tap), from = start + index * axis->inner;
      float weight = stage->n_inputs > 2 ? ((const float *) args[2])[tap] : 0;

      if (index < 0)
        {
          for (gint64 i = 0; i < count; i++)
            values->i[done + i] = (gint32) axis->fill;
          return;
        }
      if (stage->n_inputs > 2)
        for (gint64 i = 0; weight != 0 && i < count; i++)
          values->f[done + i] += weight * ((const float *) args[0])[from + i];
      else if (stage->inputs[0].dtype->bits == 8)
        for (gint64 i = 0; i < count; i++)
          values->i[done + i] = ((const guint8 *) args[0])[from + i];
      else
        memcpy (values->i + done, (const gint32 *) args[0] + from, count * sizeof (gint32));
    }
}

static void
reduce_row (const GschedStage *stage,
            gpointer const *args,
            gint64 start,
            gint64 place,
            gint64 count,
            GschedLanes *values,
            gint64 done)
{
  const GschedAxis *axis = &stage->head.axis;
  gboolean takes_maximum = (stage->head.flags & GSCHED_HEAD_TAKES_MAXIMUM) != 0;
  gint64 past = MIN ((place + 1) * axis->taps, axis->length);
  float *restrict totals = values->f + done;

  for (gint64 i = 0; i < count; i++)
    totals[i] = takes_maximum ? -INFINITY : 0;
  for (gint64 index = place * axis->taps; index < past; index++)
    {
      const float *restrict row = (const float *) args[0] + start + index * axis->inner;

      if (takes_maximum)
        for (gint64 i = 0; i < count; i++)
          totals[i] = larger (totals[i], row[i]);
      else
        for (gint64 i = 0; i < count; i++)
          totals[i] += row[i];
    }
}

static void
compute_along_axis (const GschedStage *stage, gpointer const *args, gint64 first, gint64 count, GschedLanes *values)
{
  const GschedAxis *axis = &stage->head.axis;
  gint64 inner = first % axis->inner, place = first / axis->inner % axis->count,
         outer = first / axis->inner / axis->count;

  for (gint64 done = 0; done < count; inner = 0)
    {
      gint64 length = MIN (count - done, axis->inner - inner);

      (stage->head.kind == GSCHED_HEAD_SAMPLE ? sample_row : reduce_row) (
          stage, args, outer * axis->length * axis->inner + inner, place, length, values, done);
      done += length;
      place = place + 1 < axis->count ? place + 1 : 0;
      outer += place == 0;
    }
}

/* The taps of a window that fall within the image along one axis. */
typedef struct
{
  gint64 start;
  gint64 count;
  gint64 padded_count;
} Taps;

static gint64
count_taps_below (gint64 start, gint64 limit, gint64 dilation, gint64 kernel)
{
  gint64 count = dilation == 1 ? limit - start : (limit - start + dilation - 1) / dilation;

  return CLAMP (count, 0, kernel);
}

static Taps
find_taps (const GschedWindow *window, guint axis, gint64 place)
{
  gint64 start = place * window->stride[axis] - window->pad[axis], dilation = window->dilation[axis],
         kernel = window->kernel[axis];
  gint64 skipped = count_taps_below (start, 0, dilation, kernel);

  return (Taps){ start + skipped * dilation, count_taps_below (start, window->input[axis], dilation, kernel) - skipped,
                 count_taps_below (start, window->input[axis] + window->pad_end[axis], dilation, kernel) };
}

/* Takes one line of the image into the places from @first up to @past, tap by tap, so that the inner loop is long. */
static void
pool_line (const GschedHead *head, const float *restrict line, gint64 first, gint64 past, float *restrict totals)
{
  const GschedWindow *window = &head->window;
  gint64 stride = window->stride[2];

  for (gint64 tap = 0; tap < window->kernel[2]; tap++)
    {
      gint64 shift = tap * window->dilation[2] - window->pad[2];
      gint64 from = MAX (first, count_taps_below (shift, 0, stride, past)),
             to = count_taps_below (shift, window->input[2], stride, past);

      if (head->flags & GSCHED_HEAD_TAKES_MAXIMUM)
        for (gint64 x = from; x < to; x++)
          totals[x - first] = larger (totals[x - first], line[x * stride + shift]);
      else
        for (gint64 x = from; x < to; x++)
          totals[x - first] += line[x * stride + shift];
    }
}

static void
pool_row (const GschedHead *head, const float *image, Taps z, Taps y, gint64 first, gint64 past, float *totals)
{
  const GschedWindow *window = &head->window;
  gboolean takes_maximum = (head->flags & GSCHED_HEAD_TAKES_MAXIMUM) != 0;

  for (gint64 i = 0; i < past - first; i++)
    totals[i] = takes_maximum ? -INFINITY : 0;
  for (gint64 i = 0; i < z.count; i++)
    for (gint64 j = 0; j < y.count; j++)
      pool_line (head,
                 image + ((z.start + i * window->dilation[0]) * window->input[1] + y.start + j * window->dilation[1]) *
                             window->input[2],
                 first, past, totals);
  for (gint64 place = first; !takes_maximum && place < past; place++)
    {
      Taps x = find_taps (window, 2, place);

      totals[place - first] /=
          (float) ((head->flags & GSCHED_HEAD_COUNTS_PADDING) ? z.padded_count * y.padded_count * x.padded_count
                                                              : z.count * y.count * x.count);
    }
}

static void
pool (const GschedHead *head, const float *images, gint64 first, gint64 count, float *values)
{
  const GschedWindow *window = &head->window;

  for (gint64 done = 0; done < count;)
    {
      gint64 row = (first + done) / window->output[2], plane = row / window->output[1],
             x = (first + done) % window->output[2];
      gint64 length = MIN (count - done, window->output[2] - x);

      pool_row (head, images + plane / window->output[0] * gsched_volume (window->input),
                find_taps (window, 0, plane % window->output[0]), find_taps (window, 1, row % window->output[1]), x,
                x + length, values + done);
      done += length;
    }
}

void
gsched_head_compute (const GschedStage *stage, gpointer const *args, gint64 first, gint64 count, GschedLanes *values)
{
  if (stage->head.kind == GSCHED_HEAD_POOL)
    pool (&stage->head, args[0], first, count, values->f);
  else if (stage->head.kind != GSCHED_HEAD_NONE)
    compute_along_axis (stage, args, first, count, values);
}
