/* Writes a trace. A viewer shows it as tracks, which the format calls threads, grouped into processes.
 *
 * Each device is a process. A GPU has a track for each queue, and the CPU as many as it has steps that overlap. A
 * loop's span covers all its rounds, and the steps of its body appear for the first.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-trace.h"

#include "io/gsched-json-writer.h"
#include "report/gsched-steps.h"

typedef struct
{
  GschedJsonWriter json;
  const GschedExecutable *executable;
  const GschedTiming *timings;
  const guint64 *n_rounds; /* by step */
  double origin_us;
  GSCHED_VECTOR (double) ends;             /* of the last step in each of the CPU's tracks */
  guint8 named_queues[GSCHED_MAX_DEVICES]; /* a bit for each kind */
} Trace;

/* Each track of each device gets a thread id of its own. */
static void
open_event (Trace *trace, const char *name, const char *phase, guint device, guint track)
{
  gsched_json_open (&trace->json, NULL, '{');
  gsched_json_put_string (&trace->json, "name", name);
  gsched_json_put_string (&trace->json, "ph", phase);
  gsched_json_put_count (&trace->json, "pid", device + 1);
  gsched_json_put_count (&trace->json, "tid", GSCHED_MAX_DEVICES * (track + 1) + device + 1);
}

static void
put_label (Trace *trace, const char *what, guint device, guint track, const char *label)
{
  open_event (trace, what, "M", device, track);
  gsched_json_open (&trace->json, "args", '{');
  gsched_json_put_string (&trace->json, "name", label);
  gsched_json_close (&trace->json, '}');
  gsched_json_close (&trace->json, '}');
}

/* The first of the CPU's tracks that is free when the step starts. Steps come in the order of their starts. */
static guint
find_cpu_track (Trace *trace, const GschedTiming *timing)
{
  guint track = 0;

  while (track < trace->ends.len && trace->ends.data[track] > timing->start_us)
    track++;
  if (track == trace->ends.len)
    {
      g_autofree char *label = g_strdup_printf ("lane %u", track + 1);

      put_label (trace, "thread_name", GSCHED_HOST, track, label);
      gsched_vector_push (&trace->ends, 0);
    }
  trace->ends.data[track] = timing->end_us;
  return track;
}

/* Also names a device or a track when it first appears. */
static guint
find_track (Trace *trace, const GschedStep *step, const GschedTiming *timing)
{
  guint device = gsched_queue_device (step->queue);
  guint kind = device == GSCHED_HOST ? 0 : gsched_queue_kind (step->queue);
  guint8 named_before = trace->named_queues[device];

  trace->named_queues[device] |= 1U << kind;
  if (named_before == 0)
    put_label (trace, "process_name", device, kind, gsched_executable_get_device (trace->executable, step->queue)->id);
  if (device == GSCHED_HOST)
    return find_cpu_track (trace, timing);

  if (!(named_before & (1U << kind)))
    put_label (trace, "thread_name", device, kind, gsched_queue_kind_name (kind));
  return kind;
}

static void
put_step (Trace *trace, guint32 index)
{
  const GschedExecutable *executable = trace->executable;
  const GschedStep *step = &executable->schedule->steps.data[index];
  const GschedTiming *timing = &trace->timings[index];
  g_autofree char *name = gsched_step_dup_name (executable->program, executable->schedule, step, NULL);
  g_autofree char *conversion = gsched_step_describe_conversion (executable->program, executable->schedule, step);
  gint64 start_ns = (gint64) ((timing->start_us - trace->origin_us) * 1000);
  gint64 end_ns = (gint64) ((timing->end_us - trace->origin_us) * 1000);
  guint device = gsched_queue_device (step->queue);
  guint track = find_track (trace, step, timing);
  guint32 depth = executable->schedule->chunks.data[step->chunk].depth;

  open_event (trace, name, "X", device, track);
  gsched_json_put_string (&trace->json, "cat", gsched_step_get_action (executable->program, step));
  gsched_json_put_amount (&trace->json, "ts", (double) start_ns / 1000);
  gsched_json_put_amount (&trace->json, "dur", (double) (end_ns - start_ns) / 1000);
  gsched_json_open (&trace->json, "args", '{');
  gsched_json_put_string (&trace->json, "device", gsched_engine_get_device (executable->engine, device)->id);
  gsched_json_put_count (&trace->json, "step", index);
  gsched_json_put_amount (&trace->json, "estimated_us", step->cost_us);
  if (step->kind == GSCHED_STEP_LOOP)
    gsched_json_put_count (&trace->json, "rounds", trace->n_rounds[index]);
  if (depth > 0)
    gsched_json_put_count (&trace->json, "depth", depth);
  if (conversion != NULL)
    gsched_json_put_string (&trace->json, "conversion", conversion);
  gsched_json_close (&trace->json, '}');
  gsched_json_close (&trace->json, '}');
}

char *
gsched_trace_write (const GschedExecution *execution)
{
  Trace trace = { .executable = execution->bindings.executable,
                  .timings = execution->timings,
                  .n_rounds = execution->n_rounds };
  const GschedSchedule *schedule = trace.executable->schedule;
  g_autofree guint32 *order = gsched_indices_new (schedule->steps.len, 0);
  g_autofree double *starts = g_new0 (double, schedule->steps.len + 1);
  guint32 count = 0;

  gsched_assert (execution->timings != NULL);

  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      if (gsched_step_was_timed (schedule, index, trace.timings))
        order[count++] = index;
      starts[index] = trace.timings[index].start_us;
    }
  gsched_sort_indices (order, count, starts);
  trace.origin_us = starts[order[0]];

  gsched_json_open (&trace.json, NULL, '{');
  gsched_json_put_string (&trace.json, "displayTimeUnit", "ns");
  gsched_json_open (&trace.json, "traceEvents", '[');
  for (guint32 i = 0; i < count; i++)
    put_step (&trace, order[i]);
  gsched_json_close (&trace.json, ']');
  gsched_json_close (&trace.json, '}');
  gsched_vector_clear (&trace.ends);
  return gsched_json_finish (&trace.json);
}
