/* Describes a plan as JSON.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-plan-report.h"

#include "io/gsched-json-writer.h"

typedef struct
{
  GschedJsonWriter json;
  const GschedCompilation *compilation;
  const GschedProgram *program;
  const GschedSchedule *schedule;
} Report;

static void
put_device (Report *report, const char *key, guint device)
{
  gsched_json_put_string (&report->json, key, report->compilation->model->ids[device]);
}

static char *
name_pool (const Report *report, guint pool)
{
  return g_strconcat (report->compilation->model->ids[gsched_pool_device (pool)],
                      pool == GSCHED_HOST || gsched_pool_is_own (pool) ? "" : ".staging", NULL);
}

static void
put_pool (Report *report, const char *key, guint pool)
{
  g_autofree char *name = name_pool (report, pool);

  gsched_json_put_string (&report->json, key, name);
}

static const GschedPlace *
find_place (const Report *report, const GschedStep *step, guint operand)
{
  return &report->schedule->places.data[report->schedule->operands.data[step->first_operand + operand].place];
}

static gboolean
is_users (const Report *report, const GschedStep *step)
{
  return step->kind == GSCHED_STEP_NODE && !report->program->actions.data[step->node].is_inserted;
}

/* The step's number keeps inserted steps apart, and primes keep them apart from the graph's nodes. */
static void
put_step_name (Report *report, const char *key, const GschedStep *step)
{
  const char *name = report->program->actions.data[step->node].name;
  g_autoptr (GString) made_up = is_users (report, step) ? NULL : g_string_new (NULL);

  if (made_up != NULL)
    {
      if (step->kind == GSCHED_STEP_NODE)
        g_string_append (made_up, name);
      else
        g_string_printf (made_up, "%s %s", step->kind == GSCHED_STEP_TRANSFER ? "move" : "poison",
                         report->program->root_names.data[find_place (report, step, 0)->root]);
      g_string_append_printf (made_up, " (step %td)", step - report->schedule->steps.data);
      while (g_hash_table_contains (report->compilation->nodes_by_name, made_up->str))
        g_string_append_c (made_up, '\'');
    }
  gsched_json_put_string (&report->json, key, made_up != NULL ? made_up->str : name);
}

static void
put_times (Report *report, const GschedStep *step)
{
  gsched_json_put_amount (&report->json, "start_us", step->start_us);
  gsched_json_put_amount (&report->json, "end_us", step->start_us + step->cost_us);
}

static void
put_parts (Report *report, const GschedAction *action)
{
  if (action->n_parts == 0)
    return;
  gsched_json_open (&report->json, "parts", '[');
  for (guint32 i = 0; i < action->n_parts; i++)
    gsched_json_put_string (&report->json, NULL, report->program->parts.data[action->first_part + i]);
  gsched_json_close (&report->json, ']');
}

static void
write_nodes (Report *report)
{
  g_autofree guint32 *steps = gsched_indices_new (report->program->actions.len, GSCHED_NONE);

  GSCHED_EACH (step, &report->schedule->steps)
    if (is_users (report, step))
      steps[step->node] = step - report->schedule->steps.data;

  gsched_json_open (&report->json, "nodes", '[');
  for (guint32 node = 0; node < report->program->actions.len; node++)
    {
      const GschedStep *step = steps[node] != GSCHED_NONE ? &report->schedule->steps.data[steps[node]] : NULL;

      if (step == NULL)
        continue;
      gsched_json_open (&report->json, NULL, '{');
      put_step_name (report, "name", step);
      put_device (report, "device", gsched_queue_device (step->queue));
      put_parts (report, &report->program->actions.data[node]);
      put_times (report, step);
      gsched_json_put_string (&report->json, "reason", gsched_reason_describe (report->schedule->reasons[node]));
      gsched_json_close (&report->json, '}');
    }
  gsched_json_close (&report->json, ']');

  gsched_json_open (&report->json, "dropped", '[');
  for (guint32 node = 0; node < report->program->actions.len; node++)
    if (steps[node] == GSCHED_NONE && !report->program->actions.data[node].is_inserted)
      gsched_json_put_string (&report->json, NULL, report->program->actions.data[node].name);
  gsched_json_close (&report->json, ']');
}

static void
write_chunk (Report *report, const GschedChunk *chunk)
{
  static const char *const queues[] = {
    [GSCHED_QUEUE_COMPUTE] = "compute", [GSCHED_QUEUE_UPLOAD] = "upload", [GSCHED_QUEUE_DOWNLOAD] = "download"
  };
  const GschedStep *steps = &report->schedule->steps.data[chunk->first_step];
  GschedJsonWriter *json = &report->json;

  gsched_json_open (json, NULL, '{');
  put_device (report, "device", gsched_queue_device (chunk->queue));
  gsched_json_put_string (json, "queue", queues[gsched_queue_kind (chunk->queue)]);
  gsched_json_open (json, "layers", '[');
  for (guint32 i = 0; i < chunk->n_steps; i++)
    {
      if (i == 0 || steps[i].layer != steps[i - 1].layer)
        gsched_json_open (json, NULL, '[');
      put_step_name (report, NULL, &steps[i]);
      if (i + 1 == chunk->n_steps || steps[i].layer != steps[i + 1].layer)
        gsched_json_close (json, ']');
    }
  gsched_json_close (json, ']');

  gsched_json_open (json, "after", '[');
  GSCHED_EACH (earlier, &chunk->after)
    gsched_json_put_count (json, NULL, *earlier);
  gsched_json_close (json, ']');
  gsched_json_close (json, '}');
}

static void
write_placement (Report *report, const GschedPlace *place)
{
  if (place->arena == GSCHED_NONE || report->program->problem.roots.data[place->root].role != GSCHED_ROLE_TEMPORARY)
    return;

  gsched_json_open (&report->json, NULL, '{');
  gsched_json_put_string (&report->json, "tensor", report->program->root_names.data[place->root]);
  put_pool (report, "device", place->pool);
  gsched_json_put_count (&report->json, "arena", place->arena);
  gsched_json_put_count (&report->json, "offset", place->offset);
  gsched_json_put_count (&report->json, "bytes", place->size);
  if (place->start > 0)
    gsched_json_put_count (&report->json, "first_byte", place->start);
  gsched_json_close (&report->json, '}');
}

static void
write_copy (Report *report, const GschedStep *step)
{
  if (step->kind != GSCHED_STEP_TRANSFER)
    return;

  gsched_json_open (&report->json, NULL, '{');
  put_step_name (report, "name", step);
  gsched_json_put_string (&report->json, "tensor",
                          report->program->root_names.data[find_place (report, step, 0)->root]);
  put_pool (report, "from", find_place (report, step, 0)->pool);
  put_pool (report, "to", find_place (report, step, 1)->pool);
  gsched_json_put_count (&report->json, "bytes", report->schedule->operands.data[step->first_operand].size);
  put_times (report, step);
  gsched_json_close (&report->json, '}');
}

static void
write_peaks (Report *report)
{
  gsched_json_open (&report->json, "peak_bytes", '{');
  for (guint pool = 0; pool < 2 * report->compilation->model->n_devices - 1; pool++)
    {
      g_autofree char *name = name_pool (report, pool);

      if (report->schedule->peak_bytes[pool] > 0)
        gsched_json_put_count (&report->json, name, report->schedule->peak_bytes[pool]);
    }
  gsched_json_close (&report->json, '}');
}

char *
gsched_plan_report_write (const GschedCompilation *compilation)
{
  Report report = { { 0 }, compilation, compilation->program, compilation->schedule };
  GschedJsonWriter *json = &report.json;

  gsched_json_open (json, NULL, '{');
  gsched_json_put_amount (json, "plan_us", compilation->plan_us);
  gsched_json_put_amount (json, "makespan_us", report.schedule->makespan_us);
  write_peaks (&report);
  write_nodes (&report);

  gsched_json_open (json, "chunks", '[');
  GSCHED_EACH (chunk, &report.schedule->chunks)
    write_chunk (&report, chunk);
  gsched_json_close (json, ']');

  gsched_json_open (json, "placements", '[');
  GSCHED_EACH (place, &report.schedule->places)
    write_placement (&report, place);
  gsched_json_close (json, ']');

  gsched_json_open (json, "copies", '[');
  GSCHED_EACH (step, &report.schedule->steps)
    write_copy (&report, step);
  gsched_json_close (json, ']');
  gsched_json_close (json, '}');
  return gsched_json_finish (json);
}
