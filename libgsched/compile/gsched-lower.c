/* Turns a graph's operations into the nodes of a program, and adds those that the graph implies.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-params.h"

#include "graph/gsched-graph-analysis.h"

#define MAX_DATA_BYTES (1024 * GSCHED_MIB)

typedef struct
{
  GschedCompilation *compilation;
  GschedProgram *program;
  GschedGraphDef *graph;
  const GschedResolvedTensor *sites;
  const GschedScope *shaping;
  const GschedScope *scope;
  GByteArray *data;
  GHashTable *variants; /* the kernel's address and the constants, as GBytes → GschedVariant */
  guint32 *nodes;       /* by operation */
  guint8 *needs_zeros;  /* by tensor */
} Lowerer;

static GschedNode *
last_node (const Lowerer *lowerer)
{
  return gsched_vector_last (&lowerer->program->problem.nodes);
}

static GschedAction *
last_action (const Lowerer *lowerer)
{
  return gsched_vector_last (&lowerer->program->actions);
}

static GschedNodeConstraints *
last_wish (const Lowerer *lowerer)
{
  return gsched_vector_last (&lowerer->compilation->constraints);
}

/* Its data starts as zeros. */
static void
open_node (const Lowerer *lowerer, const char *name, GschedNodeKind kind, guint32 n_data)
{
  static const GschedCommandKind commands[] = { [GSCHED_NODE_COPY] = GSCHED_COMMAND_COPY,
                                                [GSCHED_NODE_FILL] = GSCHED_COMMAND_FILL,
                                                [GSCHED_NODE_OPAQUE] = GSCHED_COMMAND_KERNEL };
  GschedProgram *program = lowerer->program;
  guint32 first_data = lowerer->data->len;

  g_byte_array_set_size (lowerer->data, first_data + gsched_align_up (n_data, sizeof (guint64)));
  if (n_data > 0)
    memset (lowerer->data->data + first_data, 0, lowerer->data->len - first_data);
  gsched_vector_push (&program->problem.nodes,
                      (GschedNode){ .first_use = program->problem.uses.len,
                                    .first_after = program->problem.after.len,
                                    .side_effect = kind == GSCHED_NODE_CALLBACK || kind == GSCHED_NODE_OPAQUE });
  gsched_vector_push (&program->actions, (GschedAction){ .name = g_string_chunk_insert (program->strings, name),
                                                         .first_data = first_data,
                                                         .n_data = n_data,
                                                         .kind = commands[kind],
                                                         .cost_key = GSCHED_FIRST_COST_KEY + kind });
  gsched_vector_push (&lowerer->compilation->constraints, (GschedNodeConstraints){ .kind = kind });
}

static void
add_use (const Lowerer *lowerer, const GschedResolvedTensor *site, GschedAccess access)
{
  GschedProgram *program = lowerer->program;
  GschedAction *action = last_action (lowerer);
  gboolean writes = (access & GSCHED_ACCESS_WRITE) != 0;

  gsched_vector_push (&program->problem.uses, (GschedUse){ site->offset, site->type.bytes, site->root, access,
                                                           writes && action->kind != GSCHED_COMMAND_KERNEL });
  last_node (lowerer)->n_uses++;
  action->cost_key = gsched_hash_mix (action->cost_key, site->type.bytes);
  if (writes && program->problem.roots.data[site->root].role != GSCHED_ROLE_TEMPORARY)
    program->ports.data[gsched_program_find_port (program, site->root)].is_written = TRUE;
}

static void
open_inserted (const Lowerer *lowerer, const char *verb, const char *subject, GschedNodeKind kind, guint32 n_data)
{
  g_autofree char *name = g_strconcat (verb, " ", subject, NULL);

  open_node (lowerer, name, kind, n_data);
  last_action (lowerer)->is_inserted = TRUE;
}

static void
insert_zeros (const Lowerer *lowerer, const GschedTensorDef *root)
{
  if (!lowerer->needs_zeros[root->index])
    return;
  lowerer->needs_zeros[root->index] = FALSE;
  open_inserted (lowerer, "zero", root->name, GSCHED_NODE_FILL, sizeof (guint64));
  add_use (lowerer, &lowerer->sites[root->index], GSCHED_ACCESS_WRITE);
}

static void
add_hints (const Lowerer *lowerer, const GschedNodeDef *operation)
{
  GStringChunk *strings = lowerer->program->strings;
  GschedNodeConstraints *wish = last_wish (lowerer);

  wish->pin = operation->device != NULL ? g_string_chunk_insert_const (strings, operation->device) : NULL;
  wish->first_hint = lowerer->compilation->cost_hints.len;
  wish->n_hints = operation->costs.len;
  GSCHED_EACH (cost, &operation->costs)
    gsched_vector_push (
        &lowerer->compilation->cost_hints,
        (GschedCostHint){ cost->device != NULL ? g_string_chunk_insert_const (strings, cost->device) : NULL,
                          (float) cost->cost_us });
  GSCHED_EACH (earlier, &operation->after)
    gsched_vector_push (&lowerer->program->problem.after, lowerer->nodes[*earlier]);
  last_node (lowerer)->n_after = operation->after.len;
}

static void
open_operation (const Lowerer *lowerer, const GschedNodeDef *operation, guint32 n_data)
{
  open_node (lowerer, operation->name, operation->kind, n_data);
  add_hints (lowerer, operation);
  lowerer->nodes[operation->index] = lowerer->program->actions.len - 1;
  g_hash_table_insert (lowerer->compilation->nodes_by_name, (char *) last_action (lowerer)->name,
                       GUINT_TO_POINTER (lowerer->program->actions.len));
  last_action (lowerer)->first_part = lowerer->program->parts.len;
  for (char **part = operation->parts; part != NULL && *part != NULL; part++, last_action (lowerer)->n_parts++)
    {
      gsched_vector_push (&lowerer->program->parts, g_string_chunk_insert (lowerer->program->strings, *part));
      g_hash_table_insert (lowerer->compilation->nodes_by_name, (char *) *gsched_vector_last (&lowerer->program->parts),
                           GUINT_TO_POINTER (lowerer->program->actions.len));
    }
}

static const GschedResolvedTensor *
site_of (const Lowerer *lowerer, const GschedNodeDef *operation, guint32 arg)
{
  return &lowerer->sites[operation->args.data[arg].tensor->index];
}

static void
open_with_args (const Lowerer *lowerer, const GschedNodeDef *operation, guint32 n_data)
{
  open_operation (lowerer, operation, n_data);
  for (guint32 i = 0; i < operation->args.len; i++)
    add_use (lowerer, site_of (lowerer, operation, i), operation->args.data[i].access);
}

static gboolean
add_formula (const Lowerer *lowerer, const GschedField *field, const GschedValue *value, GError **error)
{
  GschedNodeParam formula = { lowerer->program->actions.len - 1, field, *value };

  if (!gsched_node_param_store (lowerer->compilation, &formula, lowerer->scope, lowerer->data->data, error))
    return FALSE;
  if (lowerer->graph->params.len == 0 || !gsched_value_has_names (value))
    return TRUE;

  gsched_value_copy (&formula.value, value);
  gsched_vector_push (&lowerer->compilation->node_params, formula);
  return TRUE;
}

static gboolean
store_constants (const Lowerer *lowerer, const GschedNodeDef *operation, guint8 *constants, GError **error)
{
  GSCHED_EACH (setting, &operation->constants)
    {
      g_auto (GschedValue) value = { 0 };

      gsched_params_expand (&setting->value, lowerer->shaping, &value);
      if (!gsched_field_store (setting->field, &value, lowerer->shaping, constants, error))
        return FALSE;
    }
  return TRUE;
}

static const GschedVariant *
find_variant (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  GschedProgram *program = lowerer->program;
  GschedKernelDef *kernel = operation->kernel;
  gsize size = sizeof (guint64) + kernel->constants->bytes;
  guint8 *block = g_malloc (size), *constants = block + sizeof (guint64);
  g_autoptr (GBytes) key = g_bytes_new_take (block, size);
  GschedVariant *variant;

  memcpy (block, &(guint64){ (guintptr) kernel }, sizeof (guint64));
  if (kernel->constants->bytes > 0)
    memcpy (constants, kernel->shader->default_constants, kernel->constants->bytes);
  if (!store_constants (lowerer, operation, constants, error))
    return NULL;

  variant = g_hash_table_lookup (lowerer->variants, key);
  if (variant != NULL)
    return variant;

  variant = gsched_program_hold (program, g_new (GschedVariant, 1), g_free);
  gsched_program_hold (program, gsched_kernel_def_ref (kernel), (GDestroyNotify) gsched_kernel_def_unref);
  program->holds_closures |= kernel->has_closure;
  g_hash_table_insert (lowerer->variants,
                       gsched_program_hold (program, g_bytes_ref (key), (GDestroyNotify) g_bytes_unref), variant);
  return gsched_variant_init (variant, kernel, constants, error) ? variant : NULL;
}

static gboolean
add_size (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  guint64 count = operation->args.len > 0 ? site_of (lowerer, operation, 0)->type.n_elements : 0;

  if (operation->value.len > 0)
    return add_formula (lowerer, NULL, &operation->value, error);
  if (operation->args.len == 0)
    return gsched_fail (error, INVALID, "It needs a size, since it has no arguments");

  for (guint32 i = 1; i < operation->args.len; i++)
    if (site_of (lowerer, operation, i)->type.n_elements != count)
      return gsched_fail (error, INVALID,
                          "It needs a size, since “%s” has %" G_GUINT64_FORMAT
                          " elements and “%s” has %" G_GUINT64_FORMAT,
                          operation->args.data[0].tensor->name, count, operation->args.data[i].tensor->name,
                          site_of (lowerer, operation, i)->type.n_elements);
  return add_formula (lowerer, NULL, &GSCHED_VALUE_OF (gsched_number_from_uint (count)), error);
}

static gboolean
add_param (const Lowerer *lowerer, const GschedNodeDef *operation, const GschedField *field, GError **error)
{
  GSCHED_EACH (setting, &operation->params)
    if (setting->field == field)
      return add_formula (lowerer, field, &setting->value, error);
  return gsched_fail (error, INVALID, "The parameter “%s” has no value", field->name);
}

static gboolean
check_lengths (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  for (guint32 i = 0; i < operation->args.len; i++)
    if (!gsched_binding_check_length (&operation->kernel->bindings->data[i],
                                      site_of (lowerer, operation, i)->type.bytes, error))
      return FALSE;
  return TRUE;
}

static gboolean
lower_kernel (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  const GschedVariant *variant = find_variant (lowerer, operation, error);
  const GschedKernelDef *kernel = operation->kernel;
  GschedAction *action;
  guint64 size[3];

  if (variant == NULL || !check_lengths (lowerer, operation, error))
    return FALSE;

  open_with_args (lowerer, operation, GSCHED_SIZE_BYTES + kernel->params->bytes);
  last_wish (lowerer)->variant = variant;
  if (!add_size (lowerer, operation, error))
    return FALSE;
  GSCHED_EACH (field, &kernel->params->fields)
    if (!add_param (lowerer, operation, field, error))
      return FALSE;

  action = last_action (lowerer);
  action->shader = kernel->shader;
  action->routine = kernel->func != NULL ? &kernel->routine : NULL;
  action->constants = variant->constants;
  action->params = kernel->params;

  memcpy (size, lowerer->data->data + action->first_data, sizeof size);
  action->cost_key = gsched_variant_hash (variant, action->cost_key, size);
  return TRUE;
}

static gboolean
lower_copy (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  const GschedResolvedTensor *source = site_of (lowerer, operation, 0), *target = site_of (lowerer, operation, 1);
  GschedProgram *program = lowerer->program;
  GschedResolvedTensor scratch = { source->type, 0, program->problem.roots.len };

  if (source->type.bytes != target->type.bytes)
    return gsched_fail (error, INVALID,
                        "It copies the %" G_GUINT64_FORMAT " bytes of “%s” to the %" G_GUINT64_FORMAT " of “%s”",
                        source->type.bytes, operation->args.data[0].tensor->name, target->type.bytes,
                        operation->args.data[1].tensor->name);

  /* No device copies between ranges that overlap. */
  if (source->root == target->root &&
      gsched_ranges_overlap (source->offset, source->type.bytes, target->offset, target->type.bytes))
    {
      open_inserted (lowerer, "set aside for", operation->name, GSCHED_NODE_COPY, 0);
      gsched_vector_push (&program->problem.roots, (GschedRoot){ source->type.bytes, GSCHED_ROLE_TEMPORARY, 0 });
      gsched_vector_push (&program->root_names, last_action (lowerer)->name);
      add_use (lowerer, source, GSCHED_ACCESS_READ);
      add_use (lowerer, &scratch, GSCHED_ACCESS_WRITE);
      source = &scratch;
    }

  open_operation (lowerer, operation, 0);
  add_use (lowerer, source, GSCHED_ACCESS_READ);
  add_use (lowerer, target, GSCHED_ACCESS_WRITE);
  return TRUE;
}

static gboolean
lower_fill (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  open_with_args (lowerer, operation, sizeof (guint64));
  last_wish (lowerer)->dtype = site_of (lowerer, operation, 0)->type.dtype;
  return add_formula (lowerer, NULL, &operation->value, error);
}

static gboolean
lower_callback (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  g_autofree const GschedArrayType **types = g_new0 (const GschedArrayType *, operation->args.len + 1);
  GschedAction *action;

  for (guint32 i = 0; i < operation->args.len; i++)
    types[i] = &site_of (lowerer, operation, i)->type;
  open_with_args (lowerer, operation, GSCHED_SIZE_BYTES);
  action = last_action (lowerer);
  action->routine = gsched_program_hold (lowerer->program,
                                         gsched_callback_routine_new (operation->callback, types, operation->args.len),
                                         (GDestroyNotify) gsched_callback_routine_free);
  action->cost_key = gsched_hash_mix (action->cost_key, (guintptr) operation->callback);
  memcpy (lowerer->data->data + action->first_data, (guint64[]){ 1, 1, 1 }, GSCHED_SIZE_BYTES);
  lowerer->program->holds_closures = TRUE;
  return TRUE;
}

static gboolean
lower_opaque (const Lowerer *lowerer, const GschedNodeDef *operation, GError **error)
{
  GError **refusal = &lowerer->compilation->run_error;

  open_with_args (lowerer, operation, 0);
  last_action (lowerer)->cost_key = 0;
  if (*refusal == NULL)
    g_set_error (refusal, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                 "Node “%s”: It is opaque, so its graph can be planned and not run", operation->name);
  return TRUE;
}

gboolean
gsched_compilation_lower (GschedCompilation *compilation,
                          GschedGraphDef *graph,
                          const GschedResolvedTensor *sites,
                          const GschedScope *shaping,
                          const GschedScope *scope,
                          GByteArray *data,
                          GError **error)
{
  static gboolean (*const lower[]) (const Lowerer *, const GschedNodeDef *, GError **) = {
    [GSCHED_NODE_KERNEL] = lower_kernel,     [GSCHED_NODE_COPY] = lower_copy,     [GSCHED_NODE_FILL] = lower_fill,
    [GSCHED_NODE_CALLBACK] = lower_callback, [GSCHED_NODE_OPAQUE] = lower_opaque,
  };
  g_autoptr (GHashTable) variants = g_hash_table_new (g_bytes_hash, g_bytes_equal);
  g_autofree guint32 *nodes = gsched_indices_new (graph->nodes.len, 0);
  g_autofree guint8 *needs_zeros = g_malloc0 (graph->tensors.len + 1);
  Lowerer lowerer = { compilation, compilation->program, graph, sites, shaping, scope, data, variants,
                      nodes,       needs_zeros };

  if (!gsched_graph_def_check_writes (graph, needs_zeros, error))
    return FALSE;
  GSCHED_EACH (operation, &graph->nodes)
    {
      GSCHED_EACH (arg, &(*operation)->args)
        insert_zeros (&lowerer, arg->tensor->root);
      if (data->len > MAX_DATA_BYTES)
        return gsched_fail (error, UNSUPPORTED, "The parameters of a graph's nodes take at most 1 GiB");
      if (!lower[(*operation)->kind](&lowerer, *operation, error))
        return gsched_blame_node (error, (*operation)->name);
    }
  GSCHED_EACH (tensor, &graph->tensors)
    insert_zeros (&lowerer, *tensor);
  return TRUE;
}
