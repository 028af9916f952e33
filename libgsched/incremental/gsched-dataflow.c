/* Cuts a program into units and its roots into pieces, and numbers the values. Both that and following a change through
 * the result are linear in the number of uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-dataflow.h"

#include "plan/gsched-planner.h"

/* Each use visits all pieces of its root. So a root that is written in more parts is one piece, and a change to any
 * part reaches the users of all. */
#define MAX_PIECES 64

typedef struct
{
  guint64 start;
  guint64 end;
  guint32 value;       /* that it holds now, or GSCHED_NONE */
  guint32 last_reader; /* a unit */
} Piece;

typedef GSCHED_VECTOR (guint64) Cuts;

typedef struct
{
  GschedDataflow *flow;
  const GschedProblem *problem;
  GSCHED_VECTOR (Piece) pieces; /* by root and then by offset */
  guint32 *first_pieces;        /* by root, and one more */
} Builder;

static gboolean
is_dropped (const GschedDataflow *flow, guint32 node)
{
  return flow->compilation->schedule->reasons[node] == GSCHED_REASON_DROPPED;
}

static void
find_units (GschedDataflow *flow)
{
  const GschedProgram *program = flow->program;

  for (guint32 first = 0, end; first < program->actions.len; first = end)
    {
      gboolean is_live = !is_dropped (flow, first);

      for (end = first + 1; end < program->actions.len && program->actions.data[end].parent != GSCHED_NONE; end++)
        is_live |= !is_dropped (flow, end);
      if (is_live)
        gsched_vector_push (&flow->units, (GschedUnit){ .first_node = first, .n_nodes = end - first });
    }
}

/* Keeps @cuts ascending, and stops once they are too many. */
static void
add_cut (Cuts *cuts, guint64 offset, guint64 root_bytes)
{
  guint32 at = 0;

  if (offset == 0 || offset == root_bytes || cuts->len == MAX_PIECES)
    return;
  while (at < cuts->len && cuts->data[at] < offset)
    at++;
  if (at < cuts->len && cuts->data[at] == offset)
    return;

  gsched_vector_push (cuts, 0);
  memmove (&cuts->data[at + 1], &cuts->data[at], (cuts->len - 1 - at) * sizeof offset);
  cuts->data[at] = offset;
}

static void
add_piece (Builder *builder, guint64 start, guint64 end)
{
  Piece piece = { .start = start, .end = end, .value = GSCHED_NONE, .last_reader = GSCHED_NONE };

  if (start < end)
    gsched_vector_push (&builder->pieces, piece);
}

static void
find_pieces (Builder *builder)
{
  const GschedProblem *problem = builder->problem;
  g_autofree Cuts *cuts = g_new0 (Cuts, problem->roots.len + 1);

  GSCHED_EACH (use, &problem->uses)
    if ((use->access & GSCHED_ACCESS_WRITE) && use->size > 0)
      {
        add_cut (&cuts[use->root], use->offset, problem->roots.data[use->root].bytes);
        add_cut (&cuts[use->root], use->offset + use->size, problem->roots.data[use->root].bytes);
      }

  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      guint64 start = 0;

      if (cuts[root].len == MAX_PIECES)
        cuts[root].len = 0;
      GSCHED_EACH (cut, &cuts[root])
        {
          add_piece (builder, start, *cut);
          start = *cut;
        }
      add_piece (builder, start, problem->roots.data[root].bytes);
      builder->first_pieces[root + 1] = builder->pieces.len;
      gsched_vector_clear (&cuts[root]);
    }
  builder->flow->n_pieces = builder->pieces.len;
}

static void
add_value (Builder *builder, guint32 root, guint32 index, guint32 unit, guint device)
{
  GschedDataflow *flow = builder->flow;
  Piece *piece = &builder->pieces.data[index];

  piece->value = flow->values.len;
  gsched_vector_push (&flow->values,
                      (GschedFlowValue){
                          .offset = piece->start,
                          .size = piece->end - piece->start,
                          .root = root,
                          .port = gsched_program_find_port (flow->program, root),
                          .piece = index,
                          .unit = unit,
                          .device = device,
                          .is_whole = piece->end - piece->start == builder->problem->roots.data[root].bytes,
                      });
}

static void
add_use (Builder *builder, guint32 unit, guint32 node, const GschedUse *use)
{
  GschedDataflow *flow = builder->flow;
  gboolean is_block = flow->units.data[unit].n_nodes > 1;
  guint64 end = use->offset + use->size;

  if (use->size == 0 || use->access == GSCHED_ACCESS_NONE)
    return;
  if ((use->access & GSCHED_ACCESS_WRITE) && builder->problem->roots.data[use->root].role == GSCHED_ROLE_INPUT)
    flow->units.data[unit].always_runs = TRUE;

  for (guint32 index = builder->first_pieces[use->root]; index < builder->first_pieces[use->root + 1]; index++)
    {
      Piece *piece = &builder->pieces.data[index];
      gboolean is_own = piece->value != GSCHED_NONE && flow->values.data[piece->value].unit == unit;
      gboolean is_replaced = use->replaces && !is_block && use->offset <= piece->start && piece->end <= end;

      if (piece->end <= use->offset || end <= piece->start || is_own)
        continue;
      if (piece->value != GSCHED_NONE && !is_replaced && piece->last_reader != unit)
        {
          gsched_vector_push (&flow->reads, piece->value);
          piece->last_reader = unit;
        }
      if (use->access & GSCHED_ACCESS_WRITE)
        add_value (builder, use->root, index, unit, flow->compilation->node_devices[node]);
    }
}

static void
add_node (Builder *builder, guint32 unit_index, guint32 index)
{
  const GschedProblem *problem = builder->problem;
  const GschedNode *node = &problem->nodes.data[index];
  GschedUnit *unit = &builder->flow->units.data[unit_index];

  unit->always_runs |= node->side_effect;

  /* The uses that replace come last, so that they hide no value that the node reads. */
  GSCHED_EACH_USE (use, problem, index)
    if (!use->replaces)
      add_use (builder, unit_index, index, use);
  GSCHED_EACH_USE (use, problem, index)
    if (use->replaces)
      add_use (builder, unit_index, index, use);
}

static void
add_unit (Builder *builder, guint32 index)
{
  GschedDataflow *flow = builder->flow;
  GschedUnit *unit = &flow->units.data[index];

  unit->first_read = flow->reads.len;
  unit->first_value = flow->values.len;
  GSCHED_EACH_NODE_OF (node, unit)
    add_node (builder, index, node);
  unit->n_reads = flow->reads.len - unit->first_read;
  unit->n_values = flow->values.len - unit->first_value;
}

static void
add_inputs (Builder *builder)
{
  for (guint32 root = 0; root < builder->problem->roots.len; root++)
    if (builder->problem->roots.data[root].role == GSCHED_ROLE_INPUT)
      for (guint32 piece = builder->first_pieces[root]; piece < builder->first_pieces[root + 1]; piece++)
        add_value (builder, root, piece, GSCHED_NONE, GSCHED_HOST);
}

static void
find_results (Builder *builder)
{
  GschedDataflow *flow = builder->flow;

  GSCHED_EACH (piece, &builder->pieces)
    {
      GschedFlowValue *value;

      if (piece->value == GSCHED_NONE)
        continue;
      value = &flow->values.data[piece->value];
      value->is_result = builder->problem->roots.data[value->root].role == GSCHED_ROLE_OUTPUT;
      if (value->is_result)
        gsched_vector_push (&flow->results, piece->value);
    }
}

void
gsched_dataflow_init (GschedDataflow *flow, const GschedCompilation *compilation)
{
  const GschedProblem *problem = &compilation->program->problem;
  g_autofree guint32 *first_pieces = gsched_indices_new (problem->roots.len, 0);
  Builder builder = { .flow = flow, .problem = problem, .first_pieces = first_pieces };

  *flow = (GschedDataflow){ .compilation = compilation, .program = compilation->program };
  find_units (flow);
  find_pieces (&builder);
  add_inputs (&builder);
  for (guint32 unit = 0; unit < flow->units.len; unit++)
    add_unit (&builder, unit);
  find_results (&builder);
  gsched_vector_clear (&builder.pieces);
}

void
gsched_dataflow_clear (GschedDataflow *flow)
{
  gsched_vector_clear (&flow->units);
  gsched_vector_clear (&flow->values);
  gsched_vector_clear (&flow->reads);
  gsched_vector_clear (&flow->results);
}

void
gsched_reach_init (GschedReach *reach, const GschedDataflow *flow)
{
  reach->units = g_malloc0 ((gsize) flow->units.len + flow->values.len + flow->program->ports.len + 1);
  reach->values = reach->units + flow->units.len;
  reach->ports = reach->values + flow->values.len;
}

void
gsched_reach_clear (GschedReach *reach)
{
  g_clear_pointer (&reach->units, g_free);
}

void
gsched_reach_spread (GschedReach *reach, const GschedDataflow *flow)
{
  /* An input that the program writes is another in each run. */
  for (guint32 value = 0; value < flow->values.len && flow->values.data[value].unit == GSCHED_NONE; value++)
    {
      guint32 port = flow->values.data[value].port;

      reach->values[value] = reach->ports[port] || flow->program->ports.data[port].is_written;
    }

  for (guint32 index = 0; index < flow->units.len; index++)
    {
      const GschedUnit *unit = &flow->units.data[index];

      reach->units[index] |= unit->always_runs;
      GSCHED_EACH_READ (value, flow, unit)
        reach->units[index] |= reach->values[value];
      GSCHED_EACH_MADE (value, unit)
        reach->values[value] = reach->units[index];
    }

  GSCHED_EACH (result, &flow->results)
    reach->ports[flow->values.data[*result].port] |= reach->values[*result];
}
