/* Describes a plan as JSON.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-plan-report.h"

#include "compile/gsched-node-costs.h"
#include "io/gsched-graph-file.h"
#include "io/gsched-json-writer.h"
#include "report/gsched-outline.h"
#include "report/gsched-steps.h"

typedef struct
{
  GschedJsonWriter json;
  const GschedCompilation *compilation;
  const GschedProgram *program;
  const GschedSchedule *schedule;
  const GschedOutline *outline;
} Report;

static void
put_device (Report *report, const char *key, guint device)
{
  gsched_json_put_string (&report->json, key, report->compilation->model->ids[device]);
}

static char *
name_pool (const Report *report, guint pool)
{
  gboolean is_staging = pool != GSCHED_HOST && !gsched_pool_is_own (pool);

  return g_strconcat (report->compilation->model->ids[gsched_pool_device (pool)], is_staging ? ".staging" : "", NULL);
}

/* The host has one pool, and each GPU two. */
static guint
count_pools (const Report *report)
{
  return 2 * report->compilation->model->n_devices - 1;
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
  guint32 place = report->schedule->operands.data[step->first_operand + operand].place;

  return place != GSCHED_NONE ? &report->schedule->places.data[place] : NULL;
}

/* What a place takes of its pool. */
static guint64
measure_place (const Report *report, const GschedPlace *place)
{
  const GschedImageMemory *memory;

  if (place->image == 0)
    return place->size;
  memory = gsched_problem_get_image_memory (&report->program->problem, report->compilation->model, place->image,
                                            gsched_pool_device (place->pool));
  return memory->bytes;
}

/* Puts nothing for linear bytes. */
static void
put_image (Report *report, const GschedPlace *place)
{
  g_autofree char *type = NULL;

  if (place->image == 0)
    return;
  type = gsched_image_type_to_string (gsched_problem_get_image (&report->program->problem, place->image));
  gsched_json_put_string (&report->json, "image", type);
}

static void
put_step_name (Report *report, const char *key, const GschedStep *step)
{
  g_autofree char *name =
      gsched_step_dup_name (report->program, report->schedule, step, report->compilation->nodes_by_name);

  gsched_json_put_string (&report->json, key, name);
}

static void
put_times (Report *report, const GschedStep *step)
{
  gsched_json_put_amount (&report->json, "start_us", step->start_us);
  gsched_json_put_amount (&report->json, "end_us", step->start_us + step->cost_us);
}

/* Puts nothing for GSCHED_NONE. */
static void
put_index (Report *report, const char *key, guint32 index)
{
  if (index != GSCHED_NONE)
    gsched_json_put_count (&report->json, key, index);
}

static void
put_block (Report *report, const GschedStep *step)
{
  put_index (report, "block", report->outline->step_blocks[step - report->schedule->steps.data]);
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

/* For each device its cost, or why it cannot run the node. A loop has no choice of its own. */
static void
put_choices (Report *report, const GschedStep *step)
{
  guint32 node = step->node;
  const GschedMachineModel *model = report->compilation->model;
  const GschedProblem *problem = &report->program->problem;

  gsched_json_open (&report->json, "choices", '{');
  for (guint device = 0; device < model->n_devices && step->kind != GSCHED_STEP_LOOP; device++)
    {
      gboolean is_able = (problem->nodes.data[node].devices & GSCHED_BIT (device)) != 0;
      g_autofree char *obstacle = NULL;

      if (is_able)
        gsched_json_put_amount (&report->json, model->ids[device],
                                problem->costs.data[(gsize) node * model->n_devices + device]);
      else if (model->devices[device].usable)
        obstacle = gsched_compilation_explain (report->compilation, node, device);
      if (obstacle != NULL)
        gsched_json_put_string (&report->json, model->ids[device], obstacle);
    }
  gsched_json_close (&report->json, '}');
}

static const char *
describe_reason (const Report *report, const GschedStep *step)
{
  GschedReason reason = report->schedule->reasons[step->node];

  if (step->kind == GSCHED_STEP_LOOP)
    return "most of its body is there";
  if (reason == GSCHED_REASON_ONLY && report->compilation->constraints.data[step->node].pin != NULL)
    return "it is pinned there";
  return gsched_reason_describe (reason);
}

static void
write_node (Report *report, const GschedStep *step)
{
  gsched_json_open (&report->json, NULL, '{');
  put_step_name (report, "name", step);
  put_device (report, "device", gsched_queue_device (step->queue));
  gsched_json_put_count (&report->json, "step", step - report->schedule->steps.data);
  put_block (report, step);
  put_parts (report, &report->program->actions.data[step->node]);
  put_times (report, step);
  gsched_json_put_string (&report->json, "reason", describe_reason (report, step));
  put_choices (report, step);
  gsched_json_close (&report->json, '}');
}

/* The nodes of the user's graph, in its order: those that run, and then those that were dropped. */
static void
write_nodes (Report *report)
{
  const guint32 *steps = report->outline->node_steps;

  gsched_json_open (&report->json, "nodes", '[');
  for (guint32 node = 0; node < report->program->actions.len; node++)
    if (steps[node] != GSCHED_NONE && !report->program->actions.data[node].is_inserted)
      write_node (report, &report->schedule->steps.data[steps[node]]);
  gsched_json_close (&report->json, ']');

  gsched_json_open (&report->json, "dropped", '[');
  for (guint32 node = 0; node < report->program->actions.len; node++)
    if (steps[node] == GSCHED_NONE && !report->program->actions.data[node].is_inserted)
      gsched_json_put_string (&report->json, NULL, report->program->actions.data[node].name);
  gsched_json_close (&report->json, ']');
}

static void
write_block (Report *report, const GschedOutlineBlock *block)
{
  g_autofree char *heading = gsched_outline_block_dup_heading (block);

  gsched_json_open (&report->json, NULL, '{');
  gsched_json_put_string (&report->json, "kind", block->keyword);
  gsched_json_put_string (&report->json, "heading", heading);
  gsched_json_put_string (&report->json, "node", report->program->actions.data[block->node].name);
  put_index (report, "step", report->outline->node_steps[block->node]);
  put_index (report, "parent", block->parent);
  if (block->flag != NULL)
    gsched_json_put_string (&report->json, "flag", block->flag);
  if (block->is_loop)
    gsched_json_put_count (&report->json, "count", block->count);
  gsched_json_close (&report->json, '}');
}

static void
write_blocks (Report *report)
{
  if (report->outline->blocks.len == 0)
    return;
  gsched_json_open (&report->json, "blocks", '[');
  GSCHED_EACH (block, &report->outline->blocks)
    write_block (report, block);
  gsched_json_close (&report->json, ']');
}

static gboolean
has_barrier (const Report *report, const GschedStep *step)
{
  if (step == report->schedule->steps.data || step[-1].chunk != step->chunk)
    return FALSE;
  return step[-1].layer != step->layer && gsched_machine_model_is_layered (report->compilation->model, step->queue);
}

/* A loop leaves these to the steps of its body. */
static void
put_tensors (Report *report, const char *key, const GschedStep *step, GschedAccess access)
{
  gsched_json_open (&report->json, key, '[');
  for (guint32 i = 0; i < step->n_operands && step->kind != GSCHED_STEP_LOOP; i++)
    {
      const GschedPlace *place = find_place (report, step, i);
      GschedAccess its_access = report->schedule->operands.data[step->first_operand + i].access;

      if (place != NULL && (its_access & access) && !gsched_step_is_predicate (report->program, step, i))
        gsched_json_put_string (&report->json, NULL, report->program->root_names.data[place->root]);
    }
  gsched_json_close (&report->json, ']');
}

static void
write_step (Report *report, const GschedStep *step)
{
  gsched_json_open (&report->json, NULL, '{');
  put_step_name (report, "name", step);
  gsched_json_put_string (&report->json, "action", gsched_step_get_action (report->program, step));
  gsched_json_put_count (&report->json, "chunk", step->chunk);
  put_block (report, step);
  gsched_json_put_boolean (&report->json, "barrier", has_barrier (report, step));
  put_tensors (report, "reads", step, GSCHED_ACCESS_READ);
  put_tensors (report, "writes", step, GSCHED_ACCESS_WRITE);
  put_times (report, step);
  gsched_json_close (&report->json, '}');
}

static void
write_chunk (Report *report, const GschedChunk *chunk)
{
  const GschedStep *steps = &report->schedule->steps.data[chunk->first_step];
  GschedJsonWriter *json = &report->json;

  gsched_json_open (json, NULL, '{');
  put_device (report, "device", gsched_queue_device (chunk->queue));
  gsched_json_put_string (json, "queue", gsched_queue_kind_name (gsched_queue_kind (chunk->queue)));
  if (chunk->depth > 0)
    gsched_json_put_count (json, "depth", chunk->depth);
  if (chunk->n_inner > 0)
    gsched_json_put_count (json, "inner_chunks", chunk->n_inner);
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
write_placement (Report *report, const GschedPlace *place, guint32 first_step, guint32 last_step)
{
  gsched_json_open (&report->json, NULL, '{');
  gsched_json_put_string (&report->json, "tensor", report->program->root_names.data[place->root]);
  put_pool (report, "device", place->pool);
  gsched_json_put_count (&report->json, "arena", place->arena);
  gsched_json_put_count (&report->json, "offset", place->offset);
  gsched_json_put_count (&report->json, "bytes", measure_place (report, place));
  put_image (report, place);
  if (place->start > 0)
    gsched_json_put_count (&report->json, "first_byte", place->start);
  gsched_json_put_count (&report->json, "first_step", first_step);
  gsched_json_put_count (&report->json, "last_step", last_step);
  gsched_json_close (&report->json, '}');
}

/* The step itself, or for a loop the last of its body. */
static guint32
find_last_step (const GschedSchedule *schedule, guint32 index)
{
  const GschedChunk *chunk = &schedule->chunks.data[schedule->steps.data[index].chunk];

  if (chunk->n_inner == 0)
    return index;
  chunk += chunk->n_inner;
  return chunk->first_step + chunk->n_steps - 1;
}

/* What lies in the arenas: either the temporaries, or the copies of inputs, outputs and constants. */
static void
write_placements (Report *report, const char *key, gboolean are_temporaries)
{
  const GschedSchedule *schedule = report->schedule;
  g_autofree guint32 *firsts = gsched_indices_new (schedule->places.len, GSCHED_NONE);
  g_autofree guint32 *lasts = gsched_indices_new (schedule->places.len, 0);

  /* A place is live from the first step that uses it to the last. */
  for (guint32 index = 0; index < schedule->steps.len; index++)
    for (guint32 i = 0; i < schedule->steps.data[index].n_operands; i++)
      {
        guint32 place = schedule->operands.data[schedule->steps.data[index].first_operand + i].place;

        if (place == GSCHED_NONE)
          continue;
        firsts[place] = MIN (firsts[place], index);
        lasts[place] = MAX (lasts[place], find_last_step (schedule, index));
      }

  gsched_json_open (&report->json, key, '[');
  for (guint32 index = 0; index < schedule->places.len; index++)
    {
      const GschedPlace *place = &schedule->places.data[index];
      gboolean is_temporary = report->program->problem.roots.data[place->root].role == GSCHED_ROLE_TEMPORARY;

      if (place->arena != GSCHED_NONE && firsts[index] != GSCHED_NONE && is_temporary == are_temporaries)
        write_placement (report, place, firsts[index], lasts[index]);
    }
  gsched_json_close (&report->json, ']');
}

static void
write_copy (Report *report, const GschedStep *step)
{
  gsched_json_open (&report->json, NULL, '{');
  put_step_name (report, "name", step);
  gsched_json_put_count (&report->json, "step", step - report->schedule->steps.data);
  gsched_json_put_string (&report->json, "tensor",
                          report->program->root_names.data[find_place (report, step, 0)->root]);
  put_pool (report, "from", find_place (report, step, 0)->pool);
  put_pool (report, "to", find_place (report, step, 1)->pool);
  gsched_json_put_count (&report->json, "bytes", report->schedule->operands.data[step->first_operand].size);
  put_times (report, step);
  gsched_json_close (&report->json, '}');
}

static void
write_conversion (Report *report, const GschedStep *step)
{
  gboolean makes_image = find_place (report, step, 1)->image != 0;
  const GschedPlace *image = find_place (report, step, makes_image ? 1 : 0);

  gsched_json_open (&report->json, NULL, '{');
  put_step_name (report, "name", step);
  gsched_json_put_count (&report->json, "step", step - report->schedule->steps.data);
  gsched_json_put_string (&report->json, "tensor", report->program->root_names.data[image->root]);
  put_pool (report, "device", image->pool);
  put_image (report, image);
  gsched_json_put_string (&report->json, "to", makes_image ? "image" : "linear");
  gsched_json_put_count (&report->json, "bytes", image->size);
  put_times (report, step);
  gsched_json_close (&report->json, '}');
}

static void
write_conversions (Report *report)
{
  gsched_json_open (&report->json, "conversions", '[');
  GSCHED_EACH (step, &report->schedule->steps)
    if (step->kind == GSCHED_STEP_CONVERT)
      write_conversion (report, step);
  gsched_json_close (&report->json, ']');
}

static void
write_arenas (Report *report)
{
  gsched_json_open (&report->json, "arenas", '[');
  GSCHED_EACH (arena, &report->schedule->arenas)
    {
      gsched_json_open (&report->json, NULL, '{');
      put_pool (report, "device", arena->pool);
      gsched_json_put_count (&report->json, "bytes", arena->bytes);
      gsched_json_put_boolean (&report->json, "holds_images", arena->holds_images);
      gsched_json_close (&report->json, '}');
    }
  gsched_json_close (&report->json, ']');
}

/* The inputs, outputs and constants whose own buffers are images during a run. */
static void
write_bound_images (Report *report)
{
  gsched_json_open (&report->json, "bound_images", '[');
  GSCHED_EACH (place, &report->schedule->places)
    {
      if (place->image == 0 || place->arena != GSCHED_NONE)
        continue;
      gsched_json_open (&report->json, NULL, '{');
      gsched_json_put_string (&report->json, "tensor", report->program->root_names.data[place->root]);
      put_pool (report, "device", place->pool);
      put_image (report, place);
      gsched_json_put_count (&report->json, "bytes", measure_place (report, place));
      gsched_json_close (&report->json, '}');
    }
  gsched_json_close (&report->json, ']');
}

static void
put_by_pool (Report *report, const char *key, const guint64 *bytes)
{
  gsched_json_open (&report->json, key, '{');
  for (guint pool = 0; pool < count_pools (report); pool++)
    {
      g_autofree char *name = name_pool (report, pool);

      if (report->schedule->peak_bytes[pool] > 0 && bytes[pool] != GSCHED_UNLIMITED)
        gsched_json_put_count (&report->json, name, bytes[pool]);
    }
  gsched_json_close (&report->json, '}');
}

static void
write_totals (Report *report)
{
  const GschedMachineModel *model = report->compilation->model;
  guint64 unshared[GSCHED_MAX_POOLS] = { 0 }; /* what would be needed if no two places shared memory */
  guint64 budgets[GSCHED_MAX_POOLS] = { 0 };
  guint64 n_barriers = 0;

  GSCHED_EACH (step, &report->schedule->steps)
    n_barriers += has_barrier (report, step);
  GSCHED_EACH (place, &report->schedule->places)
    unshared[place->pool] += measure_place (report, place);
  for (guint pool = 0; pool < count_pools (report); pool++)
    {
      budgets[pool] = gsched_machine_model_budget (model, pool);
      unshared[pool] = MAX (unshared[pool], report->schedule->peak_bytes[pool]);
    }

  gsched_json_put_amount (&report->json, "plan_us", report->compilation->plan_us);
  gsched_json_put_amount (&report->json, "makespan_us", report->schedule->makespan_us);
  gsched_json_put_count (&report->json, "barriers", n_barriers);
  put_by_pool (report, "peak_bytes", report->schedule->peak_bytes);
  put_by_pool (report, "unshared_bytes", unshared);
  put_by_pool (report, "budget_bytes", budgets);
}

/* The values of the graph's dimensions and parameters, sorted by name. */
static void
write_numbers (Report *report)
{
  GHashTable *numbers = report->compilation->params->numbers;
  guint count;
  g_autofree char **names = (char **) g_hash_table_get_keys_as_array (numbers, &count);

  qsort (names, count, sizeof *names, gsched_compare_texts);
  gsched_json_open (&report->json, "numbers", '{');
  for (guint i = 0; i < count; i++)
    gsched_json_put_value (&report->json, names[i],
                           &GSCHED_VALUE_OF (*(GschedNumber *) g_hash_table_lookup (numbers, names[i])), FALSE);
  gsched_json_close (&report->json, '}');
}

/* What the graph says of those of its parameters that it describes, sorted by name. */
static void
write_param_infos (Report *report)
{
  GHashTable *infos = report->compilation->param_infos;
  guint count;
  g_autofree char **names = (char **) g_hash_table_get_keys_as_array (infos, &count);

  if (count == 0)
    return;

  qsort (names, count, sizeof *names, gsched_compare_texts);
  gsched_json_open (&report->json, "params", '{');
  for (guint i = 0; i < count; i++)
    {
      gsched_json_open (&report->json, names[i], '{');
      gsched_json_put_param_info (&report->json, g_hash_table_lookup (infos, names[i]));
      gsched_json_close (&report->json, '}');
    }
  gsched_json_close (&report->json, '}');
}

char *
gsched_plan_report_write (const GschedCompilation *compilation)
{
  g_auto (GschedOutline) outline = gsched_outline_make (compilation);
  Report report = {
    .compilation = compilation, .program = compilation->program, .schedule = compilation->schedule, .outline = &outline
  };
  GschedJsonWriter *json = &report.json;

  gsched_json_open (json, NULL, '{');
  write_totals (&report);
  write_numbers (&report);
  write_param_infos (&report);
  write_nodes (&report);
  write_blocks (&report);

  gsched_json_open (json, "chunks", '[');
  GSCHED_EACH (chunk, &report.schedule->chunks)
    write_chunk (&report, chunk);
  gsched_json_close (json, ']');

  gsched_json_open (json, "steps", '[');
  GSCHED_EACH (step, &report.schedule->steps)
    write_step (&report, step);
  gsched_json_close (json, ']');

  write_placements (&report, "placements", TRUE);
  write_placements (&report, "stand_ins", FALSE);

  gsched_json_open (json, "copies", '[');
  GSCHED_EACH (step, &report.schedule->steps)
    if (step->kind == GSCHED_STEP_TRANSFER)
      write_copy (&report, step);
  gsched_json_close (json, ']');

  write_conversions (&report);
  write_arenas (&report);
  write_bound_images (&report);
  gsched_json_close (json, '}');
  return gsched_json_finish (json);
}
