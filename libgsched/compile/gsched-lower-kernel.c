/* Finds a kernel's variant, size and parameters, and appends its node.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower-kernel.h"

#include "compile/gsched-images.h"
#include "compile/gsched-params.h"
#include "compile/gsched-view-copies.h"

/* A variant, and the settings that it was made with. */
typedef struct
{
  GschedVariant variant;
  GschedArgSettings settings;
  GBytes *key;
} Variant;

static gboolean
store_constants (const GschedLowerer *lowerer, const GschedNodeDef *node, guint8 *constants, GError **error)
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
write_variant_key (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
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
find_last_variant (const GschedLowerer *lowerer)
{
  const GschedVariant *variant = NULL;
  const Variant *last;

  if (lowerer->compilation->constraints.len > 0)
    variant = gsched_lowerer_last_constraints (lowerer)->variant;
  if (variant == NULL || variant->kernel->is_operator)
    return NULL;
  last = GSCHED_CONTAINER_OF (variant, const Variant, variant);
  if (g_bytes_get_size (last->key) != lowerer->key->len)
    return NULL;
  return memcmp (g_bytes_get_data (last->key, NULL), lowerer->key->data, lowerer->key->len) == 0 ? last : NULL;
}

/* The node's kernel with its specialization constants and its settings. Nodes that agree in all share one variant. */
static const Variant *
find_variant (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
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
count_elements (const GschedLowerer *lowerer, const GschedNodeDef *node, guint64 *count, GError **error)
{
  if (node->args.len == 0)
    return gsched_fail (error, INVALID, "It needs a size, since it has no arguments");

  *count = gsched_lowerer_get_arg (lowerer, node, 0)->type.n_elements;
  for (guint32 i = 1; i < node->args.len; i++)
    if (gsched_lowerer_get_arg (lowerer, node, i)->type.n_elements != *count)
      return gsched_fail (error, INVALID, "It needs a size, since “%s” has %" PRIu64 " elements and “%s” has %" PRIu64,
                          node->args.data[0].tensor->name, *count, node->args.data[i].tensor->name,
                          gsched_lowerer_get_arg (lowerer, node, i)->type.n_elements);
  return TRUE;
}

static gboolean
add_size (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant, GError **error)
{
  g_auto (GschedValue) texels = { 0 };
  guint64 count;

  if (node->value.len > 0)
    return gsched_lowerer_add_node_param (lowerer, NULL, &node->value, error);

  if (!gsched_find_image_size (node, variant, lowerer->resolved, &texels, error))
    return FALSE;
  if (texels.len > 0)
    return gsched_lowerer_add_node_param (lowerer, NULL, &texels, error);

  if (!count_elements (lowerer, node, &count, error))
    return FALSE;
  gsched_variant_warn_of_no_size (variant, count);
  return gsched_lowerer_add_node_param (lowerer, NULL, &GSCHED_VALUE_OF (gsched_number_from_uint (count)), error);
}

static gboolean
add_kernel_param (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedField *field, GError **error)
{
  GSCHED_EACH (setting, &node->params)
    if (setting->field == field)
      return gsched_lowerer_add_node_param (lowerer, field, &setting->value, error);
  if (!gsched_arg_settings_takes_param (&node->arg_settings, node->kernel, field))
    return TRUE;
  return gsched_fail (error, INVALID, "The parameter “%s” has no value", field->name);
}

static gboolean
check_lengths (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant, GError **error)
{
  for (guint32 i = 0; i < node->args.len; i++)
    if (!gsched_binding_check_length (&variant->bindings->data[i],
                                      gsched_lowerer_get_arg (lowerer, node, i)->type.bytes, error))
      return FALSE;
  return TRUE;
}

static gboolean
writes_as_image (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant, guint32 root)
{
  for (guint32 i = 0; i < node->args.len; i++)
    if (gsched_lowerer_get_arg (lowerer, node, i)->root == root && (node->args.data[i].access & GSCHED_ACCESS_WRITE) &&
        gsched_binding_is_image (&variant->bindings->data[i]))
      return TRUE;
  return FALSE;
}

/* The bytes that the kernel reads its size from. */
static GschedResolvedTensor
prepare_count (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedVariant *variant)
{
  const GschedResolvedTensor *count = &lowerer->resolved[node->size_from->index];

  /* A count is linear bytes, which a node cannot have beside an image of them that it writes. */
  if (writes_as_image (lowerer, node, variant, count->root))
    return gsched_lowerer_insert_copy_aside (lowerer, node, count);
  return *count;
}

static void
add_count (const GschedLowerer *lowerer, const GschedResolvedTensor *count)
{
  GschedAction *action = gsched_lowerer_last_action (lowerer);
  guint64 cost_key = action->cost_key;

  gsched_lowerer_add_use (lowerer, count, GSCHED_ACCESS_READ);
  action->has_size_from = TRUE;
  action->is_size_signed = count->type.dtype->kind == GSCHED_NUMBER_SIGNED;

  /* It is planned with what the kernel costs at its bound. */
  action->cost_key = cost_key;
}

/* Appends the kernel's own node. @args, unless it is NULL, is what it binds in the place of its arguments. */
static gboolean
add_kernel (const GschedLowerer *lowerer,
            const GschedNodeDef *node,
            const Variant *found,
            const GschedResolvedTensor *args,
            GError **error)
{
  const GschedKernelDef *kernel = node->kernel;
  const GschedVariant *variant = &found->variant;
  GschedResolvedTensor count = { 0 };
  GschedAction *action;
  guint64 size[3];

  if (node->size_from != NULL)
    count = prepare_count (lowerer, node, variant);

  gsched_lowerer_begin_graph_node (lowerer, node, GSCHED_SIZE_BYTES + kernel->params->bytes);
  for (guint32 i = 0; i < node->args.len; i++)
    gsched_lowerer_add_use (lowerer, args != NULL ? &args[i] : gsched_lowerer_get_arg (lowerer, node, i),
                            node->args.data[i].access);
  gsched_lowerer_last_constraints (lowerer)->variant = variant;
  gsched_lowerer_last_constraints (lowerer)->arg_settings = &found->settings;
  if (!gsched_compilation_add_images (lowerer->compilation, node, lowerer->resolved, error) ||
      !add_size (lowerer, node, variant, error))
    return FALSE;
  GSCHED_EACH (field, &kernel->params->fields)
    if (!add_kernel_param (lowerer, node, field, error))
      return FALSE;
  if (count.type.dtype != NULL)
    add_count (lowerer, &count);

  action = gsched_lowerer_last_action (lowerer);
  action->shader = variant->shader;
  action->routine = kernel->func != NULL ? &kernel->routine : NULL;
  action->constants = variant->constants;
  action->params = kernel->params;

  /* Nodes with the same variant, size and argument sizes share their measured costs. */
  memcpy (size, gsched_lowerer_last_data (lowerer), sizeof size);
  action->cost_key = gsched_cost_key_add_kernel (action->cost_key, variant, size);

  for (guint32 i = 0; i < node->args.len; i++)
    gsched_variant_warn_of_arg (variant, i, &gsched_lowerer_get_arg (lowerer, node, i)->type, size);
  return TRUE;
}

/* Inserts the copies that come before a kernel, and returns what it binds for each argument. Even a view that is only
 * written is copied in, since a kernel may leave some of its bytes as they are. */
static GschedResolvedTensor *
copy_views_in (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedViewCopy *copies)
{
  GschedResolvedTensor *args = g_new (GschedResolvedTensor, node->args.len);

  for (guint32 i = 0; i < node->args.len; i++)
    {
      GschedResolvedTensor range = *gsched_lowerer_get_arg (lowerer, node, i);

      args[i] = range;
      if (copies[i].owner != i)
        continue;
      range.offset = copies[i].start;
      range.type.bytes = copies[i].end - copies[i].start;
      args[i].root = gsched_lowerer_insert_copy_aside (lowerer, node, &range).root;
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
copy_views_back (const GschedLowerer *lowerer, const GschedNodeDef *node, const GschedResolvedTensor *args)
{
  for (guint32 i = 0; i < node->args.len; i++)
    {
      const GschedResolvedTensor *view = gsched_lowerer_get_arg (lowerer, node, i);

      if (args[i].root == view->root || !(node->args.data[i].access & GSCHED_ACCESS_WRITE))
        continue;
      gsched_lowerer_begin_inserted (lowerer, "put back for", node->name, GSCHED_NODE_COPY, 0);
      gsched_lowerer_add_use (lowerer, &args[i], GSCHED_ACCESS_READ);
      gsched_lowerer_add_use (lowerer, view, GSCHED_ACCESS_WRITE);
    }
}

gboolean
gsched_lower_kernel (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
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
