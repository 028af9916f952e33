/* Writes the program of a part.
 *
 * A unit that only reads a loaded value reads it where it lies, and the last value of a temporary is made where it is
 * kept. Only a value that is overwritten, or that shares its root with other pieces, goes through an inserted copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-part-builder.h"

#include "plan/gsched-cost-model.h"

/* Its arrays are by the indices of the whole program. Roots and nodes in them are the part's, or GSCHED_NONE. */
typedef struct
{
  const GschedDataflow *flow;
  const GschedSelection *selection;
  const GschedProgram *whole;
  guint n_devices;
  GschedPart *part;
  GschedProgram *program;

  guint32 *nodes;
  guint32 *visitors;      /* by node: the last node whose search for predecessors met it */
  guint32 *roots;         /* the root that takes each one's place */
  guint32 *aliases;       /* by root: the source that the current unit reads instead */
  guint32 *direct_stores; /* by root: the value that is kept in it */
  guint32 *sources;       /* by value, and then by port: the input from which it is loaded */
  guint32 *contents;      /* by piece: the value that is in its root now */
} Builder;

static guint32
add_root (Builder *self, guint32 whole_root, GschedRoot root)
{
  gsched_vector_push (&self->program->problem.roots, root);
  gsched_vector_push (&self->program->root_names, self->whole->root_names.data[whole_root]);
  return self->program->problem.roots.len - 1;
}

/* Returns its root. */
static guint32
add_port (Builder *self, guint32 whole_root, GschedRoot root, GschedPartPortKind kind, guint32 index)
{
  GschedPort port = {
    .root = add_root (self, whole_root, root),
    .name = self->whole->root_names.data[whole_root],
    .is_written = kind == GSCHED_PART_PORT_STORED,
  };

  if (kind == GSCHED_PART_PORT_GIVEN)
    {
      const GschedPort *given = &self->whole->ports.data[index];

      port.is_written = given->is_written;
      port.is_file = given->is_file;
      if (given->constant != NULL)
        port.constant = g_bytes_ref (given->constant);
    }
  gsched_vector_push (&self->program->ports, port);
  gsched_vector_push (&self->part->ports, (GschedPartPort){ .kind = kind, .index = index });
  return port.root;
}

static guint32
add_store (Builder *self, guint32 index)
{
  const GschedFlowValue *value = &self->flow->values.data[index];
  GschedRoot root = { .bytes = value->size, .role = GSCHED_ROLE_OUTPUT };

  return add_port (self, value->root, root, GSCHED_PART_PORT_STORED, index);
}

/* An output that is in place must not be touched, so nodes that write it all the same get a temporary. */
static guint32
get_root (Builder *self, guint32 index)
{
  GschedRoot root = self->whole->problem.roots.data[index];
  guint32 port;

  if (self->roots[index] != GSCHED_NONE)
    return self->roots[index];

  port = gsched_program_find_port (self->whole, index);
  if (self->direct_stores[index] != GSCHED_NONE)
    self->roots[index] = add_store (self, self->direct_stores[index]);
  else if (port != GSCHED_NONE && !self->selection->is_in_place[port])
    self->roots[index] = add_port (self, index, root, GSCHED_PART_PORT_GIVEN, port);
  else
    self->roots[index] = add_root (self, index, (GschedRoot){ .bytes = root.bytes, .role = GSCHED_ROLE_TEMPORARY });
  return self->roots[index];
}

/* A read of a value that is loaded. */
static GschedUse
get_source (Builder *self, guint32 index)
{
  const GschedFlowValue *value = &self->flow->values.data[index];
  GschedRoot root = { .bytes = value->size, .role = GSCHED_ROLE_INPUT, .resident = GSCHED_BIT (value->device) };
  GschedUse use = { .size = value->size, .access = GSCHED_ACCESS_READ };
  GschedPartPort port = { .kind = GSCHED_PART_PORT_KEPT, .index = index };
  guint32 *source = &self->sources[index];

  if (self->selection->fates[index] == GSCHED_VALUE_FROM_OUTPUT)
    {
      port = (GschedPartPort){ .kind = GSCHED_PART_PORT_OUTPUT, .index = value->port };
      source = &self->sources[self->flow->values.len + value->port];
      root.bytes = self->whole->problem.roots.data[value->root].bytes;
      use.offset = value->offset;
    }
  if (*source == GSCHED_NONE)
    *source = add_port (self, value->root, root, port.kind, port.index);
  use.root = *source;
  return use;
}

static void
add_copy (Builder *self, const char *verb, const GschedFlowValue *value, GschedUse from, GschedUse to)
{
  GschedProblem *problem = &self->program->problem;
  GschedSpeed speed = gsched_machine_model_get_speed (self->flow->compilation->model, value->device);
  g_autofree char *name = g_strconcat (verb, " ", self->whole->root_names.data[value->root], NULL);
  GschedAction action = {
    .name = g_string_chunk_insert (self->program->strings, name),
    .kind = GSCHED_COMMAND_COPY,
    .is_inserted = TRUE,
    .parent = GSCHED_NONE,
  };
  GschedNode node = {
    .first_use = problem->uses.len,
    .n_uses = 2,
    .first_after = problem->after.len,
    .devices = GSCHED_BIT (value->device),
  };

  from.access = GSCHED_ACCESS_READ;
  to.access = GSCHED_ACCESS_WRITE;
  to.replaces = TRUE;
  gsched_vector_push (&problem->uses, from);
  gsched_vector_push (&problem->uses, to);
  gsched_vector_push (&problem->nodes, node);
  gsched_vector_push (&self->program->actions, action);
  for (guint device = 0; device < self->n_devices; device++)
    {
      gsched_vector_push (&problem->costs, (float) gsched_cost_command_us (&speed, 2 * value->size));
      gsched_vector_push (&problem->concurrency, 1);
    }
}

static GschedUse
use_in_root (Builder *self, const GschedFlowValue *value)
{
  return (GschedUse){ .root = get_root (self, value->root), .offset = value->offset, .size = value->size };
}

static void
copy_into_root (Builder *self, guint32 index)
{
  const GschedFlowValue *value = &self->flow->values.data[index];
  GschedUse source;

  if (self->contents[value->piece] == index)
    return;
  source = get_source (self, index);
  add_copy (self, "restore", value, source, use_in_root (self, value));
  self->contents[value->piece] = index;
}

/* A node follows all that run of the nodes in its "after", and of those in theirs where they are skipped. */
static void
add_after (Builder *self, guint32 index)
{
  const GschedProblem *whole = &self->whole->problem;
  GschedIndices stack = { 0 };

  if (whole->nodes.data[index].n_after == 0)
    return;

  gsched_vector_push (&stack, index);
  while (stack.len > 0)
    {
      const GschedNode *node = &whole->nodes.data[stack.data[--stack.len]];

      for (guint32 i = 0; i < node->n_after; i++)
        {
          guint32 earlier = whole->after.data[node->first_after + i];

          if (self->visitors[earlier] == index)
            continue;
          self->visitors[earlier] = index;
          if (self->nodes[earlier] != GSCHED_NONE)
            gsched_vector_push (&self->program->problem.after, self->nodes[earlier]);
          else
            gsched_vector_push (&stack, earlier);
        }
    }
  gsched_vector_clear (&stack);
}

static void
add_action (Builder *self, guint32 index)
{
  GschedAction action = self->whole->actions.data[index];
  guint32 first_part = self->program->parts.len;

  for (guint32 i = 0; i < action.n_parts; i++)
    gsched_vector_push (&self->program->parts, self->whole->parts.data[action.first_part + i]);
  action.first_part = first_part;
  if (action.parent != GSCHED_NONE)
    action.parent = self->nodes[action.parent];
  gsched_vector_push (&self->program->actions, action);
}

static void
add_node (Builder *self, guint32 index)
{
  const GschedCompilation *compilation = self->flow->compilation;
  const GschedProblem *whole = &self->whole->problem;
  GschedProblem *problem = &self->program->problem;
  GschedNode node = whole->nodes.data[index];

  node.first_use = problem->uses.len;
  for (guint32 i = 0; i < node.n_uses; i++)
    {
      GschedUse use = whole->uses.data[whole->nodes.data[index].first_use + i];

      if (self->aliases[use.root] != GSCHED_NONE)
        use.root = self->aliases[use.root];
      else
        use.root = get_root (self, use.root);
      gsched_vector_push (&problem->uses, use);
    }

  node.first_after = problem->after.len;
  add_after (self, index);
  node.n_after = problem->after.len - node.first_after;

  /* On its earlier device its pipeline is made, and it rounds as it does in a full run. */
  if (node.n_inner == 0 && compilation->schedule->reasons[index] != GSCHED_REASON_DROPPED)
    node.devices = GSCHED_BIT (compilation->node_devices[index]);
  for (gsize at = (gsize) index * self->n_devices; at < (gsize) (index + 1) * self->n_devices; at++)
    {
      gsched_vector_push (&problem->costs, whole->costs.data[at]);
      gsched_vector_push (&problem->concurrency, whole->concurrency.data[at]);
    }

  self->nodes[index] = problem->nodes.len;
  gsched_vector_push (&problem->nodes, node);
  add_action (self, index);
}

static gboolean
writes_piece (const GschedDataflow *flow, const GschedUnit *unit, guint32 piece)
{
  GSCHED_EACH_MADE (value, unit)
    if (flow->values.data[value].piece == piece)
      return TRUE;
  return FALSE;
}

static void
add_unit (Builder *self, const GschedUnit *unit)
{
  const GschedDataflow *flow = self->flow;

  GSCHED_EACH_READ (index, flow, unit)
    {
      const GschedFlowValue *value = &flow->values.data[index];

      if (!gsched_value_fate_is_load (self->selection->fates[index]))
        continue;
      if (value->is_whole && !writes_piece (flow, unit, value->piece))
        self->aliases[value->root] = get_source (self, index).root;
      else
        copy_into_root (self, index);
    }

  GSCHED_EACH_NODE_OF (node, unit)
    add_node (self, node);
  GSCHED_EACH_READ (index, flow, unit)
    self->aliases[flow->values.data[index].root] = GSCHED_NONE;

  GSCHED_EACH_MADE (index, unit)
    {
      const GschedFlowValue *value = &flow->values.data[index];
      GschedUse store = { .size = value->size };

      self->contents[value->piece] = index;
      if (self->selection->fates[index] != GSCHED_VALUE_STORED || self->direct_stores[value->root] == index)
        continue;
      store.root = add_store (self, index);
      add_copy (self, "keep", value, use_in_root (self, value), store);
    }
}

static void
find_direct_stores (Builder *self)
{
  for (guint32 index = 0; index < self->flow->values.len; index++)
    {
      const GschedFlowValue *value = &self->flow->values.data[index];
      gboolean is_stored = self->selection->fates[index] == GSCHED_VALUE_STORED;

      if (value->port == GSCHED_NONE && value->is_whole && self->selection->runs[value->unit])
        self->direct_stores[value->root] = is_stored ? index : GSCHED_NONE;
    }
}

static GschedProgram *
new_empty_program (const GschedCompilation *compilation)
{
  GschedProgram *whole = compilation->program;
  GschedProgram *program = gsched_program_new ();

  gsched_program_hold (program, gsched_program_ref (whole), (GDestroyNotify) gsched_program_unref);
  program->holds_closures = whole->holds_closures;
  program->problem.effort = GSCHED_EFFORT_DEFAULT;
  program->problem.debug = whole->problem.debug;
  GSCHED_EACH (image, &whole->problem.images)
    gsched_vector_push (&program->problem.images, *image);
  GSCHED_EACH (memory, &whole->problem.image_memory)
    gsched_vector_push (&program->problem.image_memory, *memory);
  return program;
}

static GschedProgram *
write_program (GschedPart *part, const GschedDataflow *flow, const GschedSelection *selection)
{
  const GschedProgram *whole = flow->program;
  Builder self = {
    .flow = flow,
    .selection = selection,
    .whole = whole,
    .n_devices = flow->compilation->model->n_devices,
    .part = part,
    .program = new_empty_program (flow->compilation),
    .nodes = gsched_indices_new (whole->actions.len, GSCHED_NONE),
    .visitors = gsched_indices_new (whole->actions.len, GSCHED_NONE),
    .roots = gsched_indices_new (whole->problem.roots.len, GSCHED_NONE),
    .aliases = gsched_indices_new (whole->problem.roots.len, GSCHED_NONE),
    .direct_stores = gsched_indices_new (whole->problem.roots.len, GSCHED_NONE),
    .sources = gsched_indices_new ((gsize) flow->values.len + whole->ports.len, GSCHED_NONE),
    .contents = gsched_indices_new (flow->n_pieces, GSCHED_NONE),
  };

  find_direct_stores (&self);
  for (guint32 unit = 0; unit < flow->units.len; unit++)
    if (selection->runs[unit])
      add_unit (&self, &flow->units.data[unit]);
  GSCHED_EACH (result, &flow->results)
    if (gsched_value_fate_is_load (selection->fates[*result]) &&
        !selection->is_in_place[flow->values.data[*result].port])
      copy_into_root (&self, *result);

  g_free (self.nodes);
  g_free (self.visitors);
  g_free (self.roots);
  g_free (self.aliases);
  g_free (self.direct_stores);
  g_free (self.sources);
  g_free (self.contents);
  return self.program;
}

GschedPart *
gsched_part_new (const GschedDataflow *flow, const GschedSelection *selection, GBytes *data, GError **error)
{
  GschedEngine *engine = flow->compilation->engine;
  GschedPart *part = g_new0 (GschedPart, 1);
  g_autoptr (GschedProgram) program = write_program (part, flow, selection);
  g_autoptr (GschedSchedule) schedule = NULL;
  gboolean was_cached;
  guint32 culprit;

  part->selection = g_bytes_new (selection->runs, selection->size);
  schedule = gsched_plan_cache_solve (&engine->plan_cache, &program->problem, flow->compilation->model, &was_cached,
                                      &culprit, error);
  if (schedule != NULL)
    part->replayer = gsched_replayer_new (engine, program, schedule, g_bytes_get_data (data, NULL), NULL, error);
  if (part->replayer == NULL)
    g_clear_pointer (&part, gsched_part_free);
  return part;
}

void
gsched_part_free (GschedPart *part)
{
  g_bytes_unref (part->selection);
  g_clear_pointer (&part->replayer, gsched_replayer_unref);
  gsched_vector_clear (&part->ports);
  g_free (part);
}
