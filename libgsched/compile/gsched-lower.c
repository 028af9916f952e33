/* Turns a graph's nodes into a program's, and inserts those that the graph implies.
 *
 * Nodes are built one at a time: a begin_ function appends one, and the add_ functions add to the last.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower.h"

#include "compile/gsched-images.h"
#include "compile/gsched-nan-check.h"
#include "compile/gsched-params.h"
#include "compile/gsched-view-copies.h"
#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-rectangle.h"

/* It keeps the offsets into the nodes' data well within 32 bits. */
#define MAX_DATA_BYTES (1024 * GSCHED_MIB)

/* A variant, and the settings that it was made with. */
typedef struct
{
  GschedVariant variant;
  GschedArgSettings settings;
  GBytes *key;
} Variant;

typedef struct
{
  GschedCompilation *compilation;
  GschedProgram *program;
  GschedGraphDef *graph;
  const GschedResolvedTensor *resolved;
  const GschedScope *shape_scope;
  const GschedScope *data_scope;
  GByteArray *data;
  GHashTable *variants;     /* a key of write_variant_key() → Variant */
  GByteArray *key;          /* scratch space for such a key */
  guint32 *lowered_indices; /* by node of the graph: its index in the program */
  guint8 *needs_zeros;      /* by tensor: it is to be filled with zeros, and has not been yet */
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
last_constraints (const Lowerer *lowerer)
{
  return gsched_vector_last (&lowerer->compilation->constraints);
}

/* Its data starts as zeros. */
static void
begin_node (const Lowerer *lowerer, const char *name, GschedNodeKind kind, guint32 n_data)
{
  static const GschedCommandKind commands[] = { [GSCHED_NODE_COPY] = GSCHED_COMMAND_COPY,
                                                [GSCHED_NODE_FILL] = GSCHED_COMMAND_FILL,
                                                [GSCHED_NODE_OPAQUE] = GSCHED_COMMAND_KERNEL };
  GschedProgram *program = lowerer->program;
  guint32 first_data = lowerer->data->len;

  gsched_assert (program->actions.len == program->problem.nodes.len);
  gsched_assert (program->actions.len == lowerer->compilation->constraints.len);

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
                                                         .cost_key = gsched_cost_key_new (kind) });
  gsched_vector_push (&lowerer->compilation->constraints, (GschedNodeConstraints){ .kind = kind });
}

static void
add_use (const Lowerer *lowerer, const GschedResolvedTensor *tensor, GschedAccess access)
{
  GschedProgram *program = lowerer->program;
  GschedAction *action = last_action (lowerer);
  gboolean writes = (access & GSCHED_ACCESS_WRITE) != 0;
  GschedUse use = {
    .offset = tensor->offset,
    .size = tensor->type.bytes,
    .root = tensor->root,
    .access = access,
    /* A copy or a fill writes every byte, and a kernel may leave some as they are. */
    .replaces = writes && action->kind != GSCHED_COMMAND_KERNEL,
  };

  gsched_assert (use.offset + use.size <= program->problem.roots.data[use.root].bytes);

  gsched_vector_push (&program->problem.uses, use);
  last_node (lowerer)->n_uses++;
  action->cost_key = gsched_cost_key_add_argument (action->cost_key, tensor->type.bytes);
  if (writes && program->problem.roots.data[tensor->root].role != GSCHED_ROLE_TEMPORARY)
    program->ports.data[gsched_program_find_port (program, tensor->root)].is_written = TRUE;
}

/* For a node that the graph does not have. Reports call it by @verb and @subject, such as "zero y". */
static void
begin_inserted (const Lowerer *lowerer, const char *verb, const char *subject, GschedNodeKind kind, guint32 n_data)
{
  g_autofree char *name = g_strconcat (verb, " ", subject, NULL);

  begin_node (lowerer, name, kind, n_data);
  last_action (lowerer)->is_inserted = TRUE;
}

/* Adds a root that the graph does not have. Reports call it by the name of the last node. */
static guint32
add_temporary (const Lowerer *lowerer, guint64 bytes)
{
  GschedProgram *program = lowerer->program;

  gsched_vector_push (&program->problem.roots, (GschedRoot){ .bytes = bytes, .role = GSCHED_ROLE_TEMPORARY });
  gsched_vector_push (&program->root_names, last_action (lowerer)->name);
  return program->problem.roots.len - 1;
}

/* Inserts a copy of @source to a new temporary, and returns that. */
static GschedResolvedTensor
insert_copy_aside (const Lowerer *lowerer, const GschedNodeDef *node, const GschedResolvedTensor *source)
{
  GschedResolvedTensor copy = { .type = source->type };

  begin_inserted (lowerer, "set aside for", node->name, GSCHED_NODE_COPY, 0);
  copy.root = add_temporary (lowerer, source->type.bytes);
  add_use (lowerer, source, GSCHED_ACCESS_READ);
  add_use (lowerer, &copy, GSCHED_ACCESS_WRITE);
  return copy;
}

/* Inserts the fill of a root that starts as zeros, unless that has been done. */
static void
insert_zeros (const Lowerer *lowerer, const GschedTensorDef *root)
{
  if (!lowerer->needs_zeros[root->index])
    return;
  lowerer->needs_zeros[root->index] = FALSE;
  begin_inserted (lowerer, "zero", root->name, GSCHED_NODE_FILL, sizeof (guint64));
  add_use (lowerer, &lowerer->resolved[root->index], GSCHED_ACCESS_WRITE);
}

/* A copy of a device's name that lasts as long as the program; NULL for NULL. */
static const char *
intern_device (const Lowerer *lowerer, const char *device)
{
  if (device == NULL)
    return NULL;
  return g_string_chunk_insert_const (lowerer->program->strings, device);
}

/* What the user said about a node: its device, its costs, and the nodes that it must follow. */
static void
add_hints (const Lowerer *lowerer, const GschedNodeDef *node)
{
  GschedNodeConstraints *constraints = last_constraints (lowerer);

  constraints->pin = intern_device (lowerer, node->device);
  constraints->first_hint = lowerer->compilation->cost_hints.len;
  constraints->n_hints = node->costs.len;
  GSCHED_EACH (cost, &node->costs)
    {
      GschedCostHint hint = { .device = intern_device (lowerer, cost->device), .cost_us = (float) cost->cost_us };

      gsched_vector_push (&lowerer->compilation->cost_hints, hint);
    }

  GSCHED_EACH (earlier, &node->after)
    gsched_vector_push (&lowerer->program->problem.after, lowerer->lowered_indices[*earlier]);
  last_node (lowerer)->n_after = node->after.len;
}

static void
begin_graph_node (const Lowerer *lowerer, const GschedNodeDef *node, guint32 n_data)
{
  GschedProgram *program = lowerer->program;
  GHashTable *nodes_by_name = lowerer->compilation->nodes_by_name;
  guint32 index = program->actions.len;
  GschedAction *action;

  begin_node (lowerer, node->name, node->kind, n_data);
  add_hints (lowerer, node);
  action = last_action (lowerer);
  lowerer->lowered_indices[node->index] = index;
  g_hash_table_insert (nodes_by_name, (char *) action->name, GUINT_TO_POINTER (index + 1));

  /* A node that was made from operators is also found by their names. */
  action->first_part = program->parts.len;
  for (char **part = node->parts; part != NULL && *part != NULL; part++)
    {
      char *name = g_string_chunk_insert (program->strings, *part);

      gsched_vector_push (&program->parts, name);
      g_hash_table_insert (nodes_by_name, name, GUINT_TO_POINTER (index + 1));
      action->n_parts++;
    }
}

static const GschedResolvedTensor *
get_arg (const Lowerer *lowerer, const GschedNodeDef *node, guint32 arg)
{
  return &lowerer->resolved[node->args.data[arg].tensor->index];
}

static void
begin_with_args (const Lowerer *lowerer, const GschedNodeDef *node, guint32 n_data)
{
  begin_graph_node (lowerer, node, n_data);
  for (guint32 i = 0; i < node->args.len; i++)
    add_use (lowerer, get_arg (lowerer, node, i), node->args.data[i].access);
}

/* Writes a value into the node's data. If a parameter of the graph may change it, the compilation keeps it too. */
static gboolean
add_node_param (const Lowerer *lowerer, const GschedField *field, const GschedValue *value, GError **error)
{
  GschedNodeParam param = { .node = lowerer->program->actions.len - 1, .field = field, .value = *value };

  if (!gsched_node_param_store (lowerer->compilation, &param, lowerer->data_scope, lowerer->data->data, error))
    return FALSE;
  if (lowerer->graph->params.len == 0 || !gsched_value_has_names (value))
    return TRUE;

  gsched_value_copy (&param.value, value);
  gsched_vector_push (&lowerer->compilation->node_params, param);
  return TRUE;
}

static gboolean
store_constants (const Lowerer *lowerer, const GschedNodeDef *node, guint8 *constants, GError **error)
{
  GSCHED_EACH (setting, &node->constants)
    {
      g_auto (GschedValue) value = { 0 };

      gsched_params_expand (&setting->value, lowerer->shape_scope, &value);
      if (!gsched_field_store (setting->field, &value, lowerer->shape_scope, constants, error))
        return FALSE;
    }
  return TRUE;
}

static void
free_variant (gpointer data)
{
  Variant *variant = data;

  gsched_variant_clear (&variant->variant);
  gsched_arg_settings_clear (&variant->settings);
  g_free (variant);
}

/* The key is the kernel's address, its default constants with the node's own written over them, and its settings. */
static gboolean
write_variant_key (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  const GschedKernelDef *kernel = node->kernel;
  GByteArray *key = g_byte_array_set_size (lowerer->key, 0);

  g_byte_array_append (key, (guint8 *) &(guint64){ (guintptr) kernel }, sizeof (guint64));
  if (kernel->constants->bytes > 0)
    g_byte_array_append (key, kernel->shader->default_constants, kernel->constants->bytes);
  if (!store_constants (lowerer, node, key->data + sizeof (guint64), error))
    return FALSE;
  gsched_arg_settings_append_key (&node->arg_settings, key);
  return TRUE;
}

/* Neighbours often share a variant, and this spares them the table. */
static const Variant *
find_last_variant (const Lowerer *lowerer)
{
  const Variant *last = NULL;

  if (lowerer->compilation->constraints.len > 0)
    last = (const Variant *) last_constraints (lowerer)->variant;
  if (last == NULL || g_bytes_get_size (last->key) != lowerer->key->len)
    return NULL;
  return memcmp (g_bytes_get_data (last->key, NULL), lowerer->key->data, lowerer->key->len) == 0 ? last : NULL;
}

/* The node's kernel with its specialization constants and its settings. Nodes that agree in all share one variant. */
static const Variant *
find_variant (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  GschedProgram *program = lowerer->program;
  GschedKernelDef *kernel = node->kernel;
  g_autoptr (GBytes) key = NULL;
  const Variant *last;
  const guint8 *constants;
  Variant *variant;

  if (!write_variant_key (lowerer, node, error))
    return NULL;
  last = find_last_variant (lowerer);
  if (last != NULL)
    return last;
  key = g_bytes_new (lowerer->key->data, lowerer->key->len);
  variant = g_hash_table_lookup (lowerer->variants, key);
  if (variant != NULL)
    return variant;

  /* The variant points into the kernel and the key, so the program keeps all three. */
  variant = gsched_program_hold (program, g_new0 (Variant, 1), free_variant);
  gsched_program_hold (program, gsched_kernel_def_ref (kernel), (GDestroyNotify) gsched_kernel_def_unref);
  program->holds_closures |= kernel->has_closure;
  variant->key = gsched_program_hold (program, g_bytes_ref (key), (GDestroyNotify) g_bytes_unref);
  g_hash_table_insert (lowerer->variants, key, variant);

  constants = (const guint8 *) g_bytes_get_data (key, NULL) + sizeof (guint64);
  gsched_arg_settings_copy (&variant->settings, &node->arg_settings);
  if (!gsched_variant_init (&variant->variant, kernel, constants, &variant->settings, error))
    return NULL;
  return variant;
}

/* The size of a kernel that was given none and writes no image: the number of elements that all its arguments have. */
static gboolean
count_elements (const Lowerer *lowerer, const GschedNodeDef *node, guint64 *count, GError **error)
{
  if (node->args.len == 0)
    return gsched_fail (error, INVALID, "It needs a size, since it has no arguments");

  *count = get_arg (lowerer, node, 0)->type.n_elements;
  for (guint32 i = 1; i < node->args.len; i++)
    if (get_arg (lowerer, node, i)->type.n_elements != *count)
      return gsched_fail (error, INVALID,
                          "It needs a size, since “%s” has %" G_GUINT64_FORMAT
                          " elements and “%s” has %" G_GUINT64_FORMAT,
                          node->args.data[0].tensor->name, *count, node->args.data[i].tensor->name,
                          get_arg (lowerer, node, i)->type.n_elements);
  return TRUE;
}

static gboolean
add_size (const Lowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant, GError **error)
{
  g_auto (GschedValue) texels = { 0 };
  guint64 count;

  if (node->value.len > 0)
    return add_node_param (lowerer, NULL, &node->value, error);

  if (!gsched_find_image_size (node, variant, lowerer->resolved, &texels, error))
    return FALSE;
  if (texels.len > 0)
    return add_node_param (lowerer, NULL, &texels, error);

  if (!count_elements (lowerer, node, &count, error))
    return FALSE;
  gsched_variant_warn_of_no_size (variant, count);
  return add_node_param (lowerer, NULL, &GSCHED_VALUE_OF (gsched_number_from_uint (count)), error);
}

static gboolean
add_kernel_param (const Lowerer *lowerer, const GschedNodeDef *node, const GschedField *field, GError **error)
{
  GSCHED_EACH (setting, &node->params)
    if (setting->field == field)
      return add_node_param (lowerer, field, &setting->value, error);
  if (!gsched_arg_settings_takes_param (&node->arg_settings, node->kernel, field))
    return TRUE;
  return gsched_fail (error, INVALID, "The parameter “%s” has no value", field->name);
}

static gboolean
check_lengths (const Lowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant, GError **error)
{
  for (guint32 i = 0; i < node->args.len; i++)
    if (!gsched_binding_check_length (&variant->bindings->data[i], get_arg (lowerer, node, i)->type.bytes, error))
      return FALSE;
  return TRUE;
}

/* Appends the kernel's own node. @args, unless it is NULL, is what it binds in the place of its arguments. */
static gboolean
add_kernel (const Lowerer *lowerer,
            const GschedNodeDef *node,
            const Variant *found,
            const GschedResolvedTensor *args,
            GError **error)
{
  const GschedKernelDef *kernel = node->kernel;
  const GschedVariant *variant = &found->variant;
  GschedAction *action;
  guint64 size[3];

  begin_graph_node (lowerer, node, GSCHED_SIZE_BYTES + kernel->params->bytes);
  for (guint32 i = 0; i < node->args.len; i++)
    add_use (lowerer, args != NULL ? &args[i] : get_arg (lowerer, node, i), node->args.data[i].access);
  last_constraints (lowerer)->variant = variant;
  last_constraints (lowerer)->arg_settings = &found->settings;
  if (!gsched_compilation_add_images (lowerer->compilation, node, lowerer->resolved, error) ||
      !add_size (lowerer, node, variant, error))
    return FALSE;
  GSCHED_EACH (field, &kernel->params->fields)
    if (!add_kernel_param (lowerer, node, field, error))
      return FALSE;

  action = last_action (lowerer);
  action->shader = variant->shader;
  action->routine = kernel->func != NULL ? &kernel->routine : NULL;
  action->constants = variant->constants;
  action->params = kernel->params;

  /* Nodes with the same variant, size and argument sizes share their measured costs. */
  memcpy (size, lowerer->data->data + action->first_data, sizeof size);
  action->cost_key = gsched_cost_key_add_kernel (action->cost_key, variant, size);

  for (guint32 i = 0; i < node->args.len; i++)
    gsched_variant_warn_of_arg (variant, i, &get_arg (lowerer, node, i)->type, size);
  return TRUE;
}

/* Inserts the copies that come before a kernel, and returns what it binds for each argument. Even a view that is only
 * written is copied in, since a kernel may leave some of its bytes as they are. */
static GschedResolvedTensor *
copy_views_in (const Lowerer *lowerer, const GschedNodeDef *node, const GschedViewCopy *copies)
{
  GschedResolvedTensor *args = g_new (GschedResolvedTensor, node->args.len);

  for (guint32 i = 0; i < node->args.len; i++)
    {
      GschedResolvedTensor range = *get_arg (lowerer, node, i);

      args[i] = range;
      if (copies[i].owner != i)
        continue;
      range.offset = copies[i].start;
      range.type.bytes = copies[i].end - copies[i].start;
      args[i].root = insert_copy_aside (lowerer, node, &range).root;
    }

  for (guint32 i = 0; i < node->args.len; i++)
    {
      guint32 owner = copies[i].owner;

      if (owner == GSCHED_NONE)
        continue;
      args[i].root = args[owner].root;
      args[i].offset -= copies[owner].start;
    }
  return args;
}

static void
copy_views_back (const Lowerer *lowerer, const GschedNodeDef *node, const GschedResolvedTensor *args)
{
  for (guint32 i = 0; i < node->args.len; i++)
    {
      const GschedResolvedTensor *view = get_arg (lowerer, node, i);

      if (args[i].root == view->root || !(node->args.data[i].access & GSCHED_ACCESS_WRITE))
        continue;
      begin_inserted (lowerer, "put back for", node->name, GSCHED_NODE_COPY, 0);
      add_use (lowerer, &args[i], GSCHED_ACCESS_READ);
      add_use (lowerer, view, GSCHED_ACCESS_WRITE);
    }
}

static gboolean
lower_kernel (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  const Variant *found = find_variant (lowerer, node, error);
  g_autofree GschedViewCopy *copies = NULL;
  g_autofree GschedResolvedTensor *args = NULL;

  if (found == NULL || !check_lengths (lowerer, node, &found->variant, error))
    return FALSE;
  if (!gsched_find_view_copies (lowerer->compilation, node, &found->variant, lowerer->resolved, &copies, error))
    return FALSE;
  if (copies == NULL)
    return add_kernel (lowerer, node, found, NULL, error);

  args = copy_views_in (lowerer, node, copies);
  if (!add_kernel (lowerer, node, found, args, error))
    return FALSE;
  copy_views_back (lowerer, node, args);
  return TRUE;
}

/* The bytes of @tensor from the first row of one side of @box to its last. */
static GschedResolvedTensor
narrow_to_box (const GschedResolvedTensor *tensor, const GschedBox *box, GschedBoxSide side)
{
  GschedResolvedTensor span = *tensor;

  span.offset += box->offsets[side];
  span.type.bytes = gsched_box_get_span (box, side);
  return span;
}

/* Makes the last node copy @box between two spans. */
static void
add_box (const Lowerer *lowerer, GschedBox box, const GschedResolvedTensor *source, const GschedResolvedTensor *target)
{
  gboolean is_packed = gsched_box_is_packed (&box, GSCHED_BOX_TO);
  GschedAction *action = last_action (lowerer);

  memset (box.offsets, 0, sizeof box.offsets);
  memcpy (lowerer->data->data + action->first_data, &box, sizeof box);
  action->cost_key = gsched_hash_mix (gsched_hash_mix (action->cost_key, box.row_bytes), gsched_box_count_rows (&box));

  /* The bytes between the target's rows stay, so the device that copies must have them. */
  add_use (lowerer, source, GSCHED_ACCESS_READ);
  add_use (lowerer, target, is_packed ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ_WRITE);
  gsched_vector_last (&lowerer->program->problem.uses)->replaces = is_packed;
}

static gboolean
lower_rectangle_copy (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  GschedResolvedTensor source = *get_arg (lowerer, node, 0);
  GschedResolvedTensor target = *get_arg (lowerer, node, 1);
  GschedBox box;

  if (!gsched_node_def_get_box (node, &source.type, &target.type, lowerer->shape_scope, &box, error))
    return FALSE;
  source = narrow_to_box (&source, &box, GSCHED_BOX_FROM);
  target = narrow_to_box (&target, &box, GSCHED_BOX_TO);

  /* Rows that may overlap are first packed into a new temporary. */
  if (source.root == target.root &&
      gsched_ranges_overlap (source.offset, source.type.bytes, target.offset, target.type.bytes))
    {
      GschedResolvedTensor scratch = { .type = source.type };

      begin_inserted (lowerer, "set aside for", node->name, GSCHED_NODE_COPY, sizeof box);
      scratch.type.bytes = gsched_box_count_bytes (&box);
      scratch.root = add_temporary (lowerer, scratch.type.bytes);
      add_box (lowerer, gsched_box_pack (&box, GSCHED_BOX_TO), &source, &scratch);
      source = scratch;
      box = gsched_box_pack (&box, GSCHED_BOX_FROM);
    }

  begin_graph_node (lowerer, node, sizeof box);
  add_box (lowerer, box, &source, &target);
  return TRUE;
}

static gboolean
lower_copy (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  const GschedResolvedTensor *source = get_arg (lowerer, node, 0);
  const GschedResolvedTensor *target = get_arg (lowerer, node, 1);
  GschedResolvedTensor scratch;

  if (gsched_node_def_copies_rectangle (node))
    return lower_rectangle_copy (lowerer, node, error);
  if (source->type.bytes != target->type.bytes)
    return gsched_fail (
        error, INVALID, "It copies the %" G_GUINT64_FORMAT " bytes of “%s” to the %" G_GUINT64_FORMAT " of “%s”",
        source->type.bytes, node->args.data[0].tensor->name, target->type.bytes, node->args.data[1].tensor->name);

  /* No device copies between ranges that overlap, so such a copy goes through a new temporary. */
  if (source->root == target->root &&
      gsched_ranges_overlap (source->offset, source->type.bytes, target->offset, target->type.bytes))
    {
      scratch = insert_copy_aside (lowerer, node, source);
      source = &scratch;
    }

  begin_graph_node (lowerer, node, 0);
  add_use (lowerer, source, GSCHED_ACCESS_READ);
  add_use (lowerer, target, GSCHED_ACCESS_WRITE);
  return TRUE;
}

static gboolean
lower_fill (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  begin_with_args (lowerer, node, sizeof (guint64));
  last_constraints (lowerer)->dtype = get_arg (lowerer, node, 0)->type.dtype;
  return add_node_param (lowerer, NULL, &node->value, error);
}

/* A callback runs as a C kernel of size 1. */
static gboolean
lower_callback (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  g_autofree const GschedArrayType **types = g_new0 (const GschedArrayType *, node->args.len + 1);
  GschedAction *action;

  for (guint32 i = 0; i < node->args.len; i++)
    types[i] = &get_arg (lowerer, node, i)->type;
  begin_with_args (lowerer, node, GSCHED_SIZE_BYTES);
  action = last_action (lowerer);
  action->routine =
      gsched_program_hold (lowerer->program, gsched_callback_routine_new (node->callback, types, node->args.len),
                           (GDestroyNotify) gsched_callback_routine_free);
  action->cost_key = gsched_hash_mix (action->cost_key, (guintptr) node->callback);
  memcpy (lowerer->data->data + action->first_data, (guint64[]){ 1, 1, 1 }, GSCHED_SIZE_BYTES);
  lowerer->program->holds_closures = TRUE;
  return TRUE;
}

/* An opaque node has costs and no code. */
static gboolean
lower_opaque (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  GError **run_error = &lowerer->compilation->run_error;

  begin_with_args (lowerer, node, 0);
  last_action (lowerer)->cost_key = 0;
  if (*run_error == NULL)
    g_set_error (run_error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                 "Node “%s”: It is opaque, so its graph can be planned and not run", node->name);
  return TRUE;
}

static gboolean
lower_node (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  static gboolean (*const lower[]) (const Lowerer *, const GschedNodeDef *, GError **) = {
    [GSCHED_NODE_KERNEL] = lower_kernel,     [GSCHED_NODE_COPY] = lower_copy,     [GSCHED_NODE_FILL] = lower_fill,
    [GSCHED_NODE_CALLBACK] = lower_callback, [GSCHED_NODE_OPAQUE] = lower_opaque,
  };

  return lower[node->kind](lowerer, node, error);
}

/* Inserts a routine of a NaN check, which it takes over. It counts as writing @tensors, so that their readers wait for
 * it, and so that it is dropped with the node that it checks. */
static void
insert_check (const Lowerer *lowerer, const char *verb, GschedRoutine *routine, const GschedIndices *tensors)
{
  begin_inserted (lowerer, verb, routine->label, GSCHED_NODE_CALLBACK, GSCHED_SIZE_BYTES);
  last_node (lowerer)->side_effect = FALSE;
  last_action (lowerer)->routine =
      gsched_program_hold (lowerer->program, routine, (GDestroyNotify) gsched_callback_routine_free);
  last_action (lowerer)->cost_key = gsched_hash_mix (last_action (lowerer)->cost_key, (guintptr) routine->run);
  memcpy (lowerer->data->data + last_action (lowerer)->first_data, (guint64[]){ 1, 1, 1 }, GSCHED_SIZE_BYTES);
  GSCHED_EACH (tensor, tensors)
    add_use (lowerer, &lowerer->resolved[*tensor], GSCHED_ACCESS_WRITE);
}

/* Lowers a node between the two routines of its NaN check. */
static gboolean
lower_checked (const Lowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  g_auto (GschedResolvedTensors) copies = { 0 };
  GschedIndices tensors = { 0 };
  g_autoptr (GschedNanCheck) check = gsched_nan_check_new_for_node (node, lowerer->resolved, &tensors);
  gboolean writes_all = node->parts != NULL || node->kind == GSCHED_NODE_FILL;
  gboolean is_lowered;

  if (tensors.len > 0 && !writes_all)
    {
      insert_check (lowerer, "save for", gsched_nan_check_new_save (check), &tensors);
      GSCHED_EACH (tensor, &tensors)
        {
          GschedResolvedTensor copy = { .type.bytes = lowerer->resolved[*tensor].type.bytes };

          copy.root = add_temporary (lowerer, copy.type.bytes);
          add_use (lowerer, &copy, GSCHED_ACCESS_WRITE);
          gsched_vector_push (&copies, copy);
        }
    }

  is_lowered = lower_node (lowerer, node, error);
  if (is_lowered && tensors.len > 0)
    {
      insert_check (lowerer, "check", gsched_nan_check_new_inspect (check), &tensors);
      last_node (lowerer)->side_effect = node->kind == GSCHED_NODE_CALLBACK;
      GSCHED_EACH (copy, &copies)
        add_use (lowerer, copy, GSCHED_ACCESS_READ);
    }
  gsched_vector_clear (&tensors);
  return is_lowered;
}

gboolean
gsched_compilation_lower (GschedCompilation *compilation,
                          GschedGraphDef *graph,
                          const GschedResolvedTensor *resolved,
                          const GschedScope *shape_scope,
                          const GschedScope *data_scope,
                          GByteArray *data,
                          GError **error)
{
  gboolean (*lower_one) (const Lowerer *, const GschedNodeDef *, GError **) =
      (compilation->engine->debug & GSCHED_DEBUG_NAN) ? lower_checked : lower_node;
  g_autoptr (GHashTable) variants = g_hash_table_new (g_bytes_hash, g_bytes_equal);
  g_autoptr (GByteArray) key = g_byte_array_new ();
  g_autofree guint32 *lowered_indices = gsched_indices_new (graph->nodes.len, 0);
  g_autofree guint8 *needs_zeros = g_malloc0 (graph->tensors.len + 1);
  Lowerer lowerer = {
    .compilation = compilation,
    .program = compilation->program,
    .graph = graph,
    .resolved = resolved,
    .shape_scope = shape_scope,
    .data_scope = data_scope,
    .data = data,
    .variants = variants,
    .key = key,
    .lowered_indices = lowered_indices,
    .needs_zeros = needs_zeros,
  };

  if (!gsched_graph_def_check_writes (graph, needs_zeros, error))
    return FALSE;
  GSCHED_EACH (node, &graph->nodes)
    {
      gsched_assert ((*node)->kind != GSCHED_NODE_OPERATOR);

      /* Zeros are written just before a tensor's first use, so that it takes memory no sooner. */
      GSCHED_EACH (arg, &(*node)->args)
        insert_zeros (&lowerer, arg->tensor->root);
      if (data->len > MAX_DATA_BYTES)
        return gsched_fail (error, UNSUPPORTED, "The parameters of a graph's nodes take at most 1 GiB");
      if (!lower_one (&lowerer, *node, error))
        return gsched_blame_node (error, (*node)->name);
    }

  /* What is left are the tensors that start as zeros and that no node uses. */
  GSCHED_EACH (tensor, &graph->tensors)
    insert_zeros (&lowerer, *tensor);
  return TRUE;
}
