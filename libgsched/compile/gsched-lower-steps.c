/* Makes a node of each fused kernel, named after the operators whose work it does.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower-steps.h"

#include "base/gsched-parallel.h"
#include "codegen/gsched-generated-kernel.h"
#include "compile/gsched-listing.h"
#include "compile/gsched-lower-control.h"

/* A node with more parts is named by its first and its last. */
#define MAX_NAMED_PARTS 4

/* Buffers */

static void
add_constant_port (GschedProgram *program, const GschedIrBuffer *buffer, guint32 root)
{
  GschedPort port = {
    .root = root,
    .name = program->root_names.data[root],
    .constant = g_bytes_ref (buffer->constant),
  };

  gsched_array_type_init (&port.type, buffer->dtype, &buffer->count.addend, 1, NULL);
  program->problem.roots.data[root].role = GSCHED_ROLE_CONSTANT;
  gsched_vector_push (&program->ports, port);
}

static gboolean
place_buffer (const GschedLowerer *lowerer, const GschedIrBuffer *buffer, const GschedIrOrigin *user, GError **error)
{
  GschedProgram *program = lowerer->program;
  GschedResolvedTensor *placed = &lowerer->expansion->buffers[buffer->index];
  const GschedTensorDef *tensor = buffer->tensor;
  g_auto (GschedArrayType) type = { 0 };

  if (placed->root != GSCHED_NONE)
    return TRUE;

  /* A temporary that has been folded needs a root that is a constant. */
  if (tensor != NULL && (tensor->constant != NULL || buffer->constant == NULL))
    {
      *placed = lowerer->resolved[tensor->index];
      return TRUE;
    }

  if (!gsched_array_type_init (&type, buffer->dtype, &buffer->count.addend, 1, error))
    return gsched_blame_node (error, user->name);
  *placed = (GschedResolvedTensor){ .root = program->problem.roots.len, .type.bytes = type.bytes };
  gsched_vector_push (&program->problem.roots, (GschedRoot){ .bytes = type.bytes, .role = GSCHED_ROLE_TEMPORARY });
  gsched_vector_push (&program->root_names,
                      g_string_chunk_insert (program->strings, buffer->name != NULL ? buffer->name : user->name));
  if (buffer->constant != NULL)
    add_constant_port (program, buffer, placed->root);
  return TRUE;
}

/* A tensor moves with its root, which may be a folded constant now, or the memory that it is a reshape of. */
static void
place_tensors (const GschedLowerer *lowerer)
{
  GschedExpansion *expansion = lowerer->expansion;

  expansion->tensors = g_memdup2 (lowerer->resolved, lowerer->graph->tensors.len * sizeof (GschedResolvedTensor));
  GSCHED_EACH (tensor, &lowerer->graph->tensors)
    {
      GschedLocation location = expansion->locations[(*tensor)->root->index];
      GschedResolvedTensor *placed = &expansion->tensors[(*tensor)->index];

      if (location.buffer == NULL || expansion->buffers[location.buffer->index].root == GSCHED_NONE)
        continue;
      placed->root = expansion->buffers[location.buffer->index].root;
      placed->offset += location.first * gsched_dtype_size (location.buffer->dtype);
    }
}

static gboolean
is_own_loop (const GschedIrStatement *statement)
{
  return statement->kind == GSCHED_IR_LOOP && statement->node == NULL;
}

static void
count_launches (const GschedLowerer *lowerer)
{
  GschedExpansion *expansion = lowerer->expansion;
  double n_rounds = 1;

  expansion->n_launches = g_new0 (double, lowerer->graph->nodes.len);
  GSCHED_EACH (step, &expansion->steps)
    {
      const GschedIrStatement *statement = step->statement;
      const GschedNodeDef *node = step->origin->node;

      if (statement == NULL || statement->kind == GSCHED_IR_STORE)
        expansion->n_launches[node->index] += n_rounds;
      else if (is_own_loop (statement))
        n_rounds *= (double) MAX (statement->n_rounds.addend, 1);
      else if (statement->kind == GSCHED_IR_END && is_own_loop (&expansion->ir->statements.data[statement->block]))
        n_rounds /= (double) MAX (expansion->ir->statements.data[statement->block].n_rounds.addend, 1);
    }
}

gboolean
gsched_lower_buffers (const GschedLowerer *lowerer, GError **error)
{
  GschedExpansion *expansion = lowerer->expansion;
  GschedListing *listing = lowerer->compilation->listing;

  if (listing != NULL)
    {
      gsched_ir_print (expansion->ir, listing->tensor_ir);
      listing->target = expansion->target;
    }

  count_launches (lowerer);
  expansion->n_lowered = gsched_indices_new (lowerer->graph->nodes.len, 0);
  expansion->buffers = g_new0 (GschedResolvedTensor, expansion->ir->buffers.len + 1);
  for (guint32 buffer = 0; buffer < expansion->ir->buffers.len; buffer++)
    expansion->buffers[buffer].root = GSCHED_NONE;

  GSCHED_EACH (step, &expansion->steps)
    {
      GSCHED_EACH (memory, &step->kernel.memories)
        if (!place_buffer (lowerer, memory->buffer, step->origin, error))
          return FALSE;
      for (guint32 i = 0; step->statement != NULL && i < step->statement->n_uses; i++)
        if (!place_buffer (lowerer, step->statement->uses[i].buffer, step->origin, error))
          return FALSE;
    }
  place_tensors (lowerer);

  /* The graph's other plans find its folded constants for as long as this one lives. */
  GSCHED_EACH (constant, &expansion->folded)
    gsched_program_hold (lowerer->program, *constant, (GDestroyNotify) gsched_cached_constant_release);
  gsched_vector_clear (&expansion->folded);
  return TRUE;
}

/* @count elements of a buffer, from @first on. */
static GschedResolvedTensor
find_range (const GschedLowerer *lowerer, const GschedIrBuffer *buffer, gint64 first, gint64 count)
{
  const GschedResolvedTensor *whole = &lowerer->expansion->buffers[buffer->index];
  guint size = gsched_dtype_size (buffer->dtype);

  return (GschedResolvedTensor){
    .type = { .dtype = buffer->dtype, .n_elements = count, .bytes = count * size },
    .offset = whole->offset + first * size,
    .root = whole->root,
  };
}

/* Names and hints */

/* Whether a new node of @own, which may be NULL, can have that name. */
static gboolean
is_name_free (const GschedLowerer *lowerer, const char *name, const GschedNodeDef *own)
{
  const GschedNodeDef *other = g_hash_table_lookup (lowerer->graph->nodes_by_name, name);
  guint32 found = GPOINTER_TO_UINT (g_hash_table_lookup (lowerer->compilation->nodes_by_name, name));

  if (other != NULL && other != own)
    return FALSE;
  return found == 0 || !g_str_equal (lowerer->program->actions.data[found - 1].name, name);
}

/* "a+b", and a number after that if an operator has several kernels. */
static char *
name_step (const GschedLowerer *lowerer, const GschedFusedStep *step)
{
  g_autoptr (GString) name = g_string_new (step->parts.data[0]->name);
  const GschedNodeDef *own = NULL;
  guint32 n_earlier = lowerer->expansion->n_lowered[((const GschedNodeDef *) step->origin->node)->index];
  gsize stem_length;

  if (step->parts.len == 1 && n_earlier == 0)
    own = step->origin->node;

  if (step->parts.len > MAX_NAMED_PARTS)
    g_string_append_printf (name, "+…+%s", (*gsched_vector_last (&step->parts))->name);
  else
    for (guint32 i = 1; i < step->parts.len; i++)
      g_string_append_printf (name, "+%s", step->parts.data[i]->name);

  stem_length = name->len;
  for (guint32 number = MAX (n_earlier + 1, 2); !is_name_free (lowerer, name->str, own); number++)
    g_string_append_printf (g_string_truncate (name, stem_length), " (%u)", number);
  return g_string_free (g_steal_pointer (&name), FALSE);
}

/* Appends a node with the hints of the step's operator, and no uses yet. */
static void
begin_step (const GschedLowerer *lowerer, const GschedFusedStep *step, GschedNodeKind kind, guint32 n_data)
{
  GschedCompilation *compilation = lowerer->compilation;
  GschedNodeDef node = *(const GschedNodeDef *) step->origin->node;
  g_autofree char *name = name_step (lowerer, step);
  guint32 first = lowerer->program->actions.len;
  const GschedNodeConstraints *constraints;

  if (lowerer->expansion->n_lowered[node.index] > 0)
    first = lowerer->lowered_indices[node.index];
  lowerer->expansion->n_lowered[node.index]++;
  node.name = name;
  node.kind = kind;
  if (compilation->listing != NULL && step->kernel.ir != NULL)
    gsched_vector_push (
        &compilation->listing->kernels,
        (GschedListedKernel){ .node = lowerer->program->actions.len, .ir = gsched_kernel_ir_ref (step->kernel.ir) });
  gsched_lowerer_begin_graph_node (lowerer, &node, n_data);
  GSCHED_EACH (part, &step->parts)
    gsched_lowerer_add_part (lowerer, (*part)->name);

  /* To follow an operator is to follow all of its kernels, and those share its cost. */
  lowerer->lowered_indices[node.index] = first;
  lowerer->lowered_ends[node.index] = lowerer->program->actions.len;
  constraints = gsched_lowerer_last_constraints (lowerer);
  for (guint32 i = 0; i < constraints->n_hints; i++)
    compilation->cost_hints.data[constraints->first_hint + i].cost_us /=
        (float) lowerer->expansion->n_launches[node.index];
}

/* Kernels */

static gboolean
generate_kernel (guint32 index, gpointer data, GError **error)
{
  const GschedLowerer *lowerer = data;
  GschedExpansion *expansion = lowerer->expansion;
  const GschedFusedStep *step = &expansion->steps.data[index];
  GschedShaderCache *shaders = NULL;
  gint64 firsts[2];

  if (step->statement != NULL || gsched_kernel_ir_is_copy (step->kernel.ir, &firsts[0], &firsts[1]))
    return TRUE;

  if (gsched_expansion_wants_shader (expansion, step->origin))
    shaders = &lowerer->compilation->engine->shader_cache;
  expansion->generated[index] = gsched_generate_kernel (step->kernel.ir, &expansion->target, shaders, error);
  if (expansion->generated[index] == NULL)
    return gsched_blame_node (error, step->origin->name);
  return TRUE;
}

gboolean
gsched_generate_kernels (const GschedLowerer *lowerer, GCancellable *cancellable, GError **error)
{
  GschedExpansion *expansion = lowerer->expansion;
  gboolean are_generated;

  expansion->generated = g_new0 (GschedGeneratedKernel *, expansion->steps.len + 1);
  are_generated =
      gsched_for_each_in_parallel (expansion->steps.len, generate_kernel, (gpointer) lowerer, cancellable, error);
  for (guint32 index = 0; index < expansion->steps.len; index++)
    if (expansion->generated[index] != NULL)
      gsched_program_hold (lowerer->program, expansion->generated[index],
                           (GDestroyNotify) gsched_generated_kernel_free);
  return are_generated;
}

/* A plain copy needs no kernel, and runs on any queue. */
static gboolean
try_lower_as_copy (const GschedLowerer *lowerer, const GschedFusedStep *step)
{
  const GschedBoundKernel *kernel = &step->kernel;
  gint64 count = gsched_kernel_ir_count (kernel->ir, GSCHED_AXIS_OUTER);
  gint64 firsts[2];

  if (!gsched_kernel_ir_is_copy (kernel->ir, &firsts[0], &firsts[1]))
    return FALSE;

  begin_step (lowerer, step, GSCHED_NODE_COPY, 0);
  for (guint i = 0; i < G_N_ELEMENTS (firsts); i++)
    {
      const GschedArgumentMemory *memory = &kernel->memories.data[i];
      GschedResolvedTensor range = find_range (lowerer, memory->buffer, memory->first + firsts[i], count);

      gsched_lowerer_add_use (lowerer, &range, i == 0 ? GSCHED_ACCESS_READ : GSCHED_ACCESS_WRITE);
    }
  return TRUE;
}

/* A described GPU may ask for more alignment than any driver. Its plan never runs, so the kernel stays as it is, and
 * only binds from an earlier byte. Returns whether it does. */
static gboolean
widen_for_alignment (const GschedExpansion *expansion, GschedResolvedTensor *range)
{
  guint64 excess = 0;

  if (expansion->alignment > GSCHED_MAX_BUFFER_ALIGNMENT)
    excess = range->offset % expansion->alignment;
  range->offset -= excess;
  range->type.bytes += excess;
  return excess > 0;
}

static void
add_arguments (const GschedLowerer *lowerer, const GschedBoundKernel *kernel)
{
  gboolean is_widened = FALSE;

  for (guint32 i = 0; i < kernel->memories.len; i++)
    {
      const GschedArgumentMemory *memory = &kernel->memories.data[i];
      GschedResolvedTensor range =
          find_range (lowerer, memory->buffer, memory->first, kernel->ir->arguments.data[i].count);
      GschedAccess access = GSCHED_ACCESS_READ;

      if (i + 1 == kernel->memories.len)
        access = kernel->ir->template == GSCHED_TEMPLATE_SCATTER ? GSCHED_ACCESS_READ_WRITE : GSCHED_ACCESS_WRITE;
      is_widened = widen_for_alignment (lowerer->expansion, &range);
      gsched_lowerer_add_use (lowerer, &range, access);
    }
  gsched_lowerer_last_use (lowerer)->replaces = kernel->ir->writes_all && !kernel->ir->is_in_place && !is_widened;
}

static void
lower_kernel (const GschedLowerer *lowerer, const GschedFusedStep *step)
{
  GschedGeneratedKernel *generated = lowerer->expansion->generated[step - lowerer->expansion->steps.data];
  const GschedTensorDef *written = gsched_bound_kernel_get_result (&step->kernel)->buffer->tensor;
  GschedAction *action;
  guint8 *data;

  /* A kernel may write straight to a tensor that only a later node names. */
  if (written != NULL)
    gsched_lowerer_insert_zeros (lowerer, written);
  if (try_lower_as_copy (lowerer, step))
    return;

  begin_step (lowerer, step, GSCHED_NODE_KERNEL, GSCHED_SIZE_BYTES + generated->def->params->bytes);
  if (lowerer->compilation->listing != NULL)
    gsched_vector_last (&lowerer->compilation->listing->kernels)->candidate = generated->candidate;
  add_arguments (lowerer, &step->kernel);
  gsched_lowerer_last_constraints (lowerer)->variant = &generated->variant;
  gsched_lowerer_last_constraints (lowerer)->arg_settings = &generated->settings;

  action = gsched_lowerer_last_action (lowerer);
  action->shader = generated->variant.shader;
  action->routine = &generated->def->routine;
  action->constants = generated->constants;
  action->cost_key = gsched_cost_key_add_kernel (action->cost_key, &generated->variant, generated->size);

  data = gsched_lowerer_last_data (lowerer);
  memcpy (data, generated->size, GSCHED_SIZE_BYTES);
  if (generated->def->params->bytes > 0)
    memcpy (data + GSCHED_SIZE_BYTES, generated->params, generated->def->params->bytes);
}

/* An empty result counts as written, so that it fails when its run does. */
static void
lower_empty_store (const GschedLowerer *lowerer, const GschedFusedStep *step)
{
  GschedResolvedTensor range = find_range (lowerer, step->statement->uses->buffer, step->statement->first, 0);

  begin_step (lowerer, step, GSCHED_NODE_FILL, sizeof (guint64));
  gsched_lowerer_last_constraints (lowerer)->dtype = range.type.dtype;
  gsched_lowerer_add_use (lowerer, &range, GSCHED_ACCESS_WRITE);
}

/* An operator's own loops */

static gboolean
lower_own_loop (const GschedLowerer *lowerer, const GschedIrStatement *loop, GError **error)
{
  GschedNodeDef node = *(const GschedNodeDef *) loop->origin->node;
  g_autofree char *name = g_strdup_printf ("rounds of %s", node.name);
  GschedResolvedTensor round = find_range (lowerer, loop->uses[0].buffer, 0, 1);
  GschedResolvedTensor flag = find_range (lowerer, loop->uses[loop->n_uses - 1].buffer, 0, 1);
  GschedBlockHead head = { .node = &node, .round = &round, .flag = loop->n_uses > 1 ? &flag : NULL };
  guint32 first = lowerer->lowered_indices[node.index];
  GschedLowerer inner;

  node.name = name;
  node.kind = GSCHED_NODE_LOOP;
  node.value = GSCHED_VALUE_OF (gsched_number_from_int (loop->n_rounds.addend));
  node.costs.len = 0;
  if (!gsched_lower_block_head (lowerer, &head, &inner, error))
    return gsched_blame_node (error, loop->origin->name);

  /* An operator sets its variables before its loop, so the loop is not its first node. */
  lowerer->lowered_indices[node.index] = first;
  if (!gsched_lower_steps (&inner, error))
    return FALSE;
  gsched_lower_block_end (&inner, &node);
  return TRUE;
}

gboolean
gsched_lower_steps (const GschedLowerer *lowerer, GError **error)
{
  GschedExpansion *expansion = lowerer->expansion;

  while (expansion != NULL && expansion->next_step < expansion->steps.len)
    {
      const GschedFusedStep *step = &expansion->steps.data[expansion->next_step++];
      const GschedIrStatement *statement = step->statement;
      gboolean is_lowered = TRUE;

      if (statement == NULL)
        lower_kernel (lowerer, step);
      else if (statement->kind == GSCHED_IR_STORE)
        lower_empty_store (lowerer, step);
      else if (is_own_loop (statement))
        is_lowered = lower_own_loop (lowerer, statement, error);
      else
        break;
      if (!is_lowered)
        return FALSE;
    }
  return TRUE;
}
