/* Warns of launches that run, but most likely not as their author meant. Each warning is given once for a shader.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-variant.h"

/* Sets the flag at @index of the kernel's warnings, and returns whether this call was the first to. */
static gboolean
claim_warning (const GschedKernelDef *kernel, guint32 index)
{
  return g_atomic_int_compare_and_exchange (&kernel->shader->has_warned[index], FALSE, TRUE);
}

void
gsched_variant_warn_of_arg (const GschedVariant *variant,
                            guint32 index,
                            const GschedArrayType *tensor,
                            const guint64 size[3])
{
  const GschedKernelDef *kernel = variant->kernel;
  const GschedBinding *binding = &variant->bindings->data[index];
  const GschedInterfaceBlock *culprit = NULL;
  GschedMismatch mismatch = GSCHED_MISMATCH_NONE;
  g_autofree char *explanation = NULL;

  if (kernel->shader == NULL || kernel->is_operator || binding->access == GSCHED_ACCESS_NONE)
    return;

  if (binding->has_other_types && claim_warning (kernel, binding->index))
    g_warning ("Kernel “%s”, argument “%s”: The shader also uses this binding as an image of another type. The tensor "
               "is given as “%s” is declared, so what goes through the other declaration is undefined",
               kernel->name, binding->name, binding->name);

  /* A shader that declares a buffer in several ways takes whatever suits one of them. */
  for (guint32 i = binding->n_blocks; i-- > 0;)
    {
      const GschedInterfaceBlock *block = &variant->shader->blocks.data[binding->first_block + i];

      if ((block->usage & GSCHED_USAGE_NAMED) == 0)
        continue;
      culprit = block;
      mismatch = gsched_interface_block_match (block, tensor, size[0] * size[1] * size[2]);
      if (mismatch == GSCHED_MISMATCH_NONE)
        return;
    }
  if (culprit == NULL || !claim_warning (kernel, binding->index))
    return;

  explanation = gsched_interface_block_explain (culprit, tensor, mismatch);
  g_warning ("Kernel “%s”, argument “%s”: %s", kernel->name, binding->name, explanation);
}

void
gsched_variant_warn_of_no_size (const GschedVariant *variant, guint64 n_elements)
{
  const GschedKernelDef *kernel = variant->kernel;
  const guint64 *workgroup = variant->footprint.workgroup;

  if (kernel->shader == NULL || (workgroup[1] == 1 && workgroup[2] == 1))
    return;
  if (!claim_warning (kernel, kernel->bindings->len))
    return;

  g_warning ("Kernel “%s” has workgroups of %" G_GUINT64_FORMAT " × %" G_GUINT64_FORMAT " × %" G_GUINT64_FORMAT
             " and no size, so it runs as %" G_GUINT64_FORMAT
             " × 1 × 1, which is one workgroup deep in y and z and may leave elements out: give it a size for each "
             "axis, such as [width, height]",
             kernel->name, workgroup[0], workgroup[1], workgroup[2], n_elements);
}
