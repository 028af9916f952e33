/* Finds the type of each image that a kernel uses, and measures it on the devices that could run that kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-images.h"

static gboolean
find_type (const GschedBinding *binding,
           const GschedTensorDef *tensor,
           const GschedResolvedTensor *resolved,
           GschedImageType *type,
           GError **error)
{
  if (!gsched_image_type_init (type, &binding->image, &resolved[tensor->index].type, error))
    return gsched_fail_in (error, "Binding “%s”, tensor “%s”: ", binding->name, tensor->name);
  return TRUE;
}

/* Returns what a use of that type has as its @image. */
static guint32
intern_type (GschedCompilation *compilation, const GschedImageType *type)
{
  GschedProblem *problem = &compilation->program->problem;
  g_autoptr (GBytes) key = g_bytes_new (type, sizeof *type);
  guint32 image = GPOINTER_TO_UINT (g_hash_table_lookup (compilation->images_by_type, key));

  if (image != 0)
    return image;
  gsched_vector_push (&problem->images, *type);
  g_hash_table_insert (compilation->images_by_type, g_steal_pointer (&key), GUINT_TO_POINTER (problem->images.len));
  return problem->images.len;
}

/* Whether two uses share bytes of a tensor that lie in different memory on a GPU. */
static gboolean
differ_in_layout (const GschedUse *a, const GschedUse *b)
{
  if (a->root != b->root || !gsched_ranges_overlap (a->offset, a->size, b->offset, b->size))
    return FALSE;
  return a->image != b->image || (a->image != 0 && a->offset != b->offset);
}

/* A write to one layout would not show in the other, and of two writes one would be lost. */
static gboolean
check_aliases (const GschedNodeDef *node, const GschedVariant *variant, const GschedUse *uses, GError **error)
{
  for (guint32 written = 0; written < node->args.len; written++)
    for (guint32 other = 0; (uses[written].access & GSCHED_ACCESS_WRITE) && other < node->args.len; other++)
      if (uses[other].access != GSCHED_ACCESS_NONE && differ_in_layout (&uses[written], &uses[other]))
        return gsched_fail (error, INVALID,
                            "It writes “%s” through the binding “%s”, and “%s” has bytes of it in another layout. An "
                            "image that a kernel writes cannot also be its buffer or a different image, nor the "
                            "reverse; give one of them a copy",
                            node->args.data[written].tensor->name, variant->bindings->data[written].name,
                            variant->bindings->data[other].name);
  return TRUE;
}

gboolean
gsched_compilation_add_images (GschedCompilation *compilation,
                               const GschedNodeDef *node,
                               const GschedResolvedTensor *resolved,
                               GError **error)
{
  GschedProblem *problem = &compilation->program->problem;
  const GschedVariant *variant = gsched_vector_last (&compilation->constraints)->variant;
  guint32 first_use = gsched_vector_last (&problem->nodes)->first_use;
  gboolean has_images = FALSE;

  gsched_assert (first_use + node->args.len == problem->uses.len && variant->bindings->len == node->args.len);

  for (guint32 i = 0; i < node->args.len; i++)
    {
      const GschedBinding *binding = &variant->bindings->data[i];
      GschedUse *use = &problem->uses.data[first_use + i];
      GschedImageType type;

      if (!gsched_binding_is_image (binding))
        continue;

      /* An image that the code never names takes any tensor, and none of its bytes. */
      if (binding->is_unused)
        use->size = 0;
      else if (!find_type (binding, node->args.data[i].tensor, resolved, &type, error))
        return FALSE;
      if (use->size == 0)
        continue;
      use->image = intern_type (compilation, &type);
      has_images = TRUE;
    }
  if (!has_images)
    return TRUE;
  return check_aliases (node, variant, &problem->uses.data[first_use], error);
}

gboolean
gsched_find_image_size (const GschedNodeDef *node,
                        const GschedVariant *variant,
                        const GschedResolvedTensor *resolved,
                        GschedValue *size,
                        GError **error)
{
  const GschedTensorDef *first = NULL;
  guint64 common[3];

  for (guint32 i = 0; i < node->args.len; i++)
    {
      const GschedBinding *binding = &variant->bindings->data[i];
      const GschedTensorDef *tensor = node->args.data[i].tensor;
      GschedImageType type;
      guint64 own[3];

      if (!gsched_binding_is_image (binding) || !(binding->access & GSCHED_ACCESS_WRITE))
        continue;
      if (!find_type (binding, tensor, resolved, &type, error))
        return FALSE;
      gsched_image_type_get_size (&type, own);
      if (first != NULL && memcmp (own, common, sizeof own) != 0)
        return gsched_fail (error, INVALID, "It needs a size, since it writes the images “%s” and “%s”, which differ",
                            first->name, tensor->name);
      first = tensor;
      memcpy (common, own, sizeof own);
    }

  for (guint axis = 0; first != NULL && axis < 3; axis++)
    gsched_value_add_number (size, gsched_number_from_uint (common[axis]));
  return TRUE;
}

/* In the problem's @image_memory and the compilation's @image_refusals. */
static guint32
locate (const GschedCompilation *compilation, const GschedUse *use, guint device)
{
  gsched_assert (use->image != 0 && device < compilation->model->n_devices);

  return (use->image - 1) * compilation->model->n_devices + device;
}

static gboolean
check_limits (const GschedCompilation *compilation,
              const GschedBinding *binding,
              const GschedUse *use,
              guint device,
              GError **error)
{
  const GschedImageType *type = &compilation->program->problem.images.data[use->image - 1];

  return gsched_binding_check_image (binding, type, &compilation->model->devices[device].limits, error);
}

/* A driver is asked only about images that are within its limits. @is_measured is by image and then by device. */
static void
measure_use (GschedCompilation *compilation, const GschedBinding *binding, const GschedUse *use, guint8 *is_measured)
{
  GschedProblem *problem = &compilation->program->problem;

  for (guint device = 0; device < compilation->model->n_devices; device++)
    {
      guint32 at = locate (compilation, use, device);
      GschedImageMemory memory;
      GschedBackend *backend;

      if (compilation->model->devices[device].kind != GSCHED_DEVICE_KIND_GPU || is_measured[at] ||
          !check_limits (compilation, binding, use, device, NULL))
        continue;

      is_measured[at] = TRUE;
      backend = gsched_engine_get_device (compilation->engine, device)->backend;
      if (backend == NULL)
        compilation->estimated_devices |= GSCHED_BIT (device);
      else if (backend->klass->measure_image (backend, &problem->images.data[use->image - 1], &memory,
                                              &compilation->image_refusals.data[at]))
        problem->image_memory.data[at] = memory;
    }
}

void
gsched_compilation_measure_images (GschedCompilation *compilation)
{
  GschedProblem *problem = &compilation->program->problem;
  g_autofree guint8 *is_measured = NULL;

  /* A round of planning may give a node to the CPU, and make its uses linear. Each starts from those of the first. */
  while (problem->images.len > 0 && compilation->use_images.len < problem->uses.len)
    {
      guint32 image = problem->uses.data[compilation->use_images.len].image;

      gsched_vector_push (&compilation->use_images, image);
    }
  for (guint32 use = 0; use < compilation->use_images.len; use++)
    problem->uses.data[use].image = compilation->use_images.data[use];

  gsched_compilation_forget_image_memory (compilation);
  GSCHED_EACH (type, &problem->images)
    for (guint device = 0; device < compilation->model->n_devices; device++)
      {
        gsched_vector_push (&problem->image_memory, gsched_image_type_estimate_memory (type));
        gsched_vector_push (&compilation->image_refusals, NULL);
      }
  if (problem->images.len == 0 || compilation->is_described)
    return;

  is_measured = g_malloc0 (problem->image_memory.len);
  for (guint32 index = 0; index < problem->nodes.len; index++)
    for (guint32 i = 0; i < problem->nodes.data[index].n_uses; i++)
      {
        const GschedUse *use = &problem->uses.data[problem->nodes.data[index].first_use + i];

        if (use->image != 0)
          measure_use (compilation, &compilation->constraints.data[index].variant->bindings->data[i], use, is_measured);
      }
}

gboolean
gsched_compilation_check_image (const GschedCompilation *compilation,
                                const GschedBinding *binding,
                                const GschedUse *use,
                                guint device,
                                GError **error)
{
  if (!check_limits (compilation, binding, use, device, error))
    return FALSE;
  if (use->offset % GSCHED_TEXEL_ALIGNMENT != 0)
    return gsched_fail (error, UNSUPPORTED, "It starts at byte %" PRIu64 ", and an image starts at a multiple of %d",
                        use->offset, GSCHED_TEXEL_ALIGNMENT);
  return gsched_propagate_copy (error, compilation->image_refusals.data[locate (compilation, use, device)]);
}
