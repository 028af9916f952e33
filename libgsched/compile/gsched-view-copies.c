/* Finds the views that a kernel must get copies of: O(arguments²), and only where one is not aligned.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-view-copies.h"

typedef struct
{
  const GschedNodeDef *node;
  const GschedBindings *bindings; /* of its variant */
  const GschedResolvedTensor *resolved;
  GschedLimits strictest; /* the largest alignments of the GPUs that could run it */
  GschedViewCopy *copies;
} Finder;

static const GschedResolvedTensor *
get_arg (const Finder *finder, guint32 arg)
{
  return &finder->resolved[finder->node->args.data[arg].tensor->index];
}

static guint64
get_alignment (const GschedBinding *binding, const GschedLimits *limits)
{
  if (binding->kind == GSCHED_BINDING_STORAGE_BUFFER)
    return limits->alignment;
  if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return limits->uniform_alignment;
  return GSCHED_TEXEL_ALIGNMENT;
}

/* Whether the argument can be bound in memory that begins with byte @start of its root. */
static gboolean
is_aligned (const Finder *finder, guint32 arg, guint64 start, const GschedLimits *limits)
{
  const GschedResolvedTensor *tensor = get_arg (finder, arg);
  const GschedBinding *binding = &finder->bindings->data[arg];

  if (tensor->type.bytes == 0 || binding->is_unused)
    return TRUE;
  return (tensor->offset - start) % get_alignment (binding, limits) == 0;
}

static gboolean
are_all_aligned (const Finder *finder, const GschedLimits *limits)
{
  for (guint32 arg = 0; arg < finder->node->args.len; arg++)
    if (!is_aligned (finder, arg, 0, limits))
      return FALSE;
  return TRUE;
}

/* Whether each argument starts at a multiple of @alignment. */
static gboolean
all_start_at (const Finder *finder, guint64 alignment)
{
  for (guint32 arg = 0; arg < finder->node->args.len; arg++)
    if (get_arg (finder, arg)->offset % alignment != 0)
      return FALSE;
  return TRUE;
}

/* Whether the node's pin and its costs let it run on the device. */
static gboolean
is_allowed (const GschedNodeDef *node, const GschedMachineModel *model, guint device)
{
  const char *pin = gsched_node_def_find_pin (node);
  gboolean is_chosen = model->devices[device].usable;

  if (pin != NULL)
    is_chosen = (gsched_machine_model_select (model, pin, NULL) & GSCHED_BIT (device)) != 0;
  if (!is_chosen)
    return FALSE;

  GSCHED_EACH (cost, &node->costs)
    if (cost->device == NULL || g_str_equal (cost->device, model->ids[device]))
      return TRUE;
  return node->costs.len == 0;
}

/* Whether only alignment keeps the kernel from running. If so, it has set the finder's @strictest. Where some device
 * can take the views as they are, as the CPU always can, the kernel runs there and pays for no copy. */
static gboolean
needs_copies (Finder *finder, const GschedVariant *variant, const GschedMachineModel *model)
{
  GschedLimits *strictest = &finder->strictest;

  gsched_limits_init (strictest);
  for (guint device = 0; device < model->n_devices; device++)
    {
      gboolean is_gpu = model->devices[device].kind == GSCHED_DEVICE_KIND_GPU;
      const GschedLimits *limits = is_gpu ? &model->devices[device].limits : NULL;

      if (!is_allowed (finder->node, model, device) || !gsched_variant_check (variant, limits, NULL))
        continue;
      if (!is_gpu || are_all_aligned (finder, limits))
        return FALSE;
      strictest->alignment = MAX (strictest->alignment, limits->alignment);
      strictest->uniform_alignment = MAX (strictest->uniform_alignment, limits->uniform_alignment);
    }
  return !are_all_aligned (finder, strictest);
}

/* Whether a write through one of two arguments can be seen through the other. */
static gboolean
must_alias (const Finder *finder, guint32 first, guint32 second)
{
  const GschedResolvedTensor *a = get_arg (finder, first);
  const GschedResolvedTensor *b = get_arg (finder, second);
  GschedAccess first_access = finder->node->args.data[first].access;
  GschedAccess second_access = finder->node->args.data[second].access;
  gboolean are_both_used = first_access != GSCHED_ACCESS_NONE && second_access != GSCHED_ACCESS_NONE;

  if (!are_both_used || !((first_access | second_access) & GSCHED_ACCESS_WRITE))
    return FALSE;
  return gsched_resolved_tensors_overlap (a, b);
}

/* Gives @owner's temporary to @arg, and to each argument that must alias one that has it. */
static void
share_temporary (const Finder *finder, guint32 owner, guint32 arg)
{
  const GschedResolvedTensor *tensor = get_arg (finder, arg);
  GschedViewCopy *copies = finder->copies;

  copies[arg].owner = owner;
  copies[owner].start = MIN (copies[owner].start, tensor->offset);
  copies[owner].end = MAX (copies[owner].end, tensor->offset + tensor->type.bytes);
  for (guint32 other = 0; other < finder->node->args.len; other++)
    if (copies[other].owner == GSCHED_NONE && must_alias (finder, arg, other))
      share_temporary (finder, owner, other);
}

static gboolean
assign_temporaries (const Finder *finder, GError **error)
{
  const GschedNodeDef *node = finder->node;
  GschedViewCopy *copies = finder->copies;

  for (guint32 arg = 0; arg < node->args.len; arg++)
    copies[arg] = (GschedViewCopy){ .owner = GSCHED_NONE, .start = G_MAXUINT64 };
  for (guint32 arg = 0; arg < node->args.len; arg++)
    if (copies[arg].owner == GSCHED_NONE && !is_aligned (finder, arg, 0, &finder->strictest))
      share_temporary (finder, arg, arg);

  /* Views that share a temporary keep their distance, which no copy can align. */
  for (guint32 arg = 0; arg < node->args.len; arg++)
    {
      guint32 owner = copies[arg].owner;

      if (owner == GSCHED_NONE || is_aligned (finder, arg, copies[owner].start, &finder->strictest))
        continue;
      return gsched_fail (error, UNSUPPORTED,
                          "“%s” starts %" PRIu64 " bytes after an argument that it overlaps, and one of them "
                          "is written. A GPU can bind both only if that is a multiple of its "
                          "alignment, or for an image or an address of %d",
                          node->args.data[arg].tensor->name, get_arg (finder, arg)->offset - copies[owner].start,
                          GSCHED_TEXEL_ALIGNMENT);
    }
  return TRUE;
}

gboolean
gsched_find_view_copies (const GschedCompilation *compilation,
                         const GschedNodeDef *node,
                         const GschedVariant *variant,
                         const GschedResolvedTensor *resolved,
                         GschedViewCopy **copies,
                         GError **error)
{
  Finder finder = { .node = node, .bindings = variant->bindings, .resolved = resolved };
  gboolean may_use_gpu = node->kernel->shader != NULL && g_strcmp0 (gsched_node_def_find_pin (node), "cpu") != 0;
  /* A machine file may state any alignment, so there only an offset of 0 is safe. */
  guint64 safe_alignment = compilation->is_described ? G_MAXUINT64 : GSCHED_MAX_BUFFER_ALIGNMENT;
  GschedMachineModel *model;
  gboolean is_needed;

  *copies = NULL;
  if (!may_use_gpu || all_start_at (&finder, safe_alignment))
    return TRUE;

  /* Planning lists the GPUs for such a node in any case, so this wakes none that would have slept. */
  if (compilation->is_described)
    model = gsched_machine_model_ref (compilation->model);
  else
    {
      gsched_device_list_add_gpus (compilation->engine->devices);
      model = gsched_memory_manager_get_model (compilation->engine->memory);
    }
  is_needed = needs_copies (&finder, variant, model);
  gsched_machine_model_unref (model);
  if (!is_needed)
    return TRUE;

  *copies = finder.copies = g_new (GschedViewCopy, node->args.len);
  return assign_temporaries (&finder, error);
}
