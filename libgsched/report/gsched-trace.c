/* A device is a process of the trace, and a queue a thread. Steps that overlap on the CPU get a thread each.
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
  double origin_us;
  GSCHED_VECTOR (double) ends;             /* of the last step in each of the CPU's lanes */
  guint8 named_queues[GSCHED_MAX_DEVICES]; /* a bit for each kind */
} Trace;

static void
open_event (Trace *trace, const char *name, const char *phase, guint device, guint lane)
{
  gsched_json_open (&trace->json, NULL, '{');
  gsched_json_put_string (&trace->json, "name", name);
  gsched_json_put_string (&trace->json, "ph", phase);
  gsched_json_put_count (&trace->json, "pid", device + 1);
  gsched_json_put_count (&trace->json, "tid", GSCHED_MAX_DEVICES * (lane + 1) + device + 1);
}

static void
put_label (Trace *trace, const char *what, guint device, guint lane, const char *label)
{
  open_event (trace, what, "M", device, lane);
  gsched_json_open (&trace->json, "args", '{');
  gsched_json_put_string (&trace->json, "name", label);
  gsched_json_close (&trace->json, '}');
  gsched_json_close (&trace->json, '}');
}

static guint
find_lane (Trace *trace, const GschedStep *step, const GschedTiming *timing)
{
  guint device = gsched_queue_device (step->queue), lane = device == GSCHED_HOST ? 0 : gsched_queue_kind (step->queue);

  if (trace->named_queues[device] == 0)
    put_label (trace, "process_name", device, lane, gsched_engine_get_device (trace->executable->engine, device)->id);
  if (device != GSCHED_HOST && !(trace->named_queues[device] & (1U << lane)))
    put_label (trace, "thread_name", device, lane, gsched_queue_kind_name (lane));
  trace->named_queues[device] |= 1U << lane;
  if (device != GSCHED_HOST)
    return lane;

  while (lane < trace->ends.len && trace->ends.data[lane] > timing->start_us)
    lane++;
  if (lane == trace->ends.len)
    {
      g_autofree char *label = g_strdup_printf ("lane %u", lane + 1);

      put_label (trace, "thread_name", device, lane, label);
      gsched_vector_push (&trace->ends, 0);
    }
  trace->ends.data[lane] = timing->end_us;
  return lane;
}

static void
put_step (Trace *trace, guint32 index)
{
  const GschedExecutable *executable = trace->executable;
  const GschedStep *step = &executable->schedule->steps.data[index];
  const GschedTiming *timing = &trace->timings[index];
  g_autofree char *name = gsched_step_dup_name (executable->program, executable->schedule, step, NULL);
  gint64 start_ns = (gint64) ((timing->start_us - trace->origin_us) * 1000),
         end_ns = (gint64) ((timing->end_us - trace->origin_us) * 1000);
  guint device = gsched_queue_device (step->queue);

  open_event (trace, name, "X", device, find_lane (trace, step, timing));
  gsched_json_put_string (&trace->json, "cat", gsched_step_get_action (executable->program, step));
  gsched_json_put_amount (&trace->json, "ts", (double) start_ns / 1000);
  gsched_json_put_amount (&trace->json, "dur", (double) (end_ns - start_ns) / 1000);
  gsched_json_open (&trace->json, "args", '{');
  gsched_json_put_string (&trace->json, "device", gsched_engine_get_device (executable->engine, device)->id);
  gsched_json_put_count (&trace->json, "step", index);
  gsched_json_put_amount (&trace->json, "estimated_us", step->cost_us);
  gsched_json_close (&trace->json, '}');
  gsched_json_close (&trace->json, '}');
}

char *
gsched_trace_write (const GschedExecution *execution)
{
  Trace trace = { .executable = execution->frame.executable, .timings = execution->timings };
  guint32 count = trace.executable->schedule->steps.len;
  g_autofree guint32 *order = gsched_indices_new (count, 0);
  g_autofree double *starts = g_new0 (double, count + 1);

  for (guint32 index = 0; index < count; index++)
    starts[order[index] = index] = trace.timings[index].start_us;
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
