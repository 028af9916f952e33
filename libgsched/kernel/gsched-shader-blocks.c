/* Describes a shader's blocks, and makes the shader whose blocks follow given specialization constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

#include "kernel/gsched-spirv-offsets.h"

void
gsched_shader_describe_blocks (GschedShader *shader)
{
  g_autofree guint32 *values = gsched_shader_evaluate_constants (shader, shader->default_constants);
  g_auto (GschedSpirvTypes) types = { 0 };
  g_autofree guint8 *usages = NULL;

  gsched_spirv_types_init (&types, shader->code, values);
  usages = gsched_spirv_find_usages (shader->code, &types);
  GSCHED_EACH (block, &shader->blocks)
    {
      block->usage = usages[block->variable];
      gsched_interface_block_describe (block, &types);
      shader->has_specialized_blocks |= block->is_specialized;
    }
}

/* Gives @shader blocks and bindings of its own, for its code and @constants. */
static void
specialize_interface (GschedShader *shader, const guint8 *constants, gboolean has_gaps)
{
  const GschedShader *base = shader->base;
  g_autofree guint32 *values = gsched_shader_evaluate_constants (base, constants);
  g_auto (GschedSpirvTypes) types = { 0 };

  gsched_spirv_types_init (&types, shader->code, values);
  shader->blocks = (GschedInterfaceBlocks){ 0 };
  GSCHED_EACH (declared, &base->blocks)
    {
      GschedInterfaceBlock block = *declared;

      gsched_interface_block_describe (&block, &types);
      block.has_gaps = has_gaps && types.by_id[block.type].is_movable;
      gsched_vector_push (&shader->blocks, block);
    }

  shader->bindings = (GschedBindings){ 0 };
  GSCHED_EACH (declared, &base->bindings)
    {
      GschedBinding binding = *declared;

      binding.min_bytes = G_MAXUINT64;
      for (guint32 i = 0; i < binding.n_blocks; i++)
        binding.min_bytes = MIN (binding.min_bytes, shader->blocks.data[binding.first_block + i].min_bytes);
      gsched_vector_push (&shader->bindings, binding);
    }
}

GschedShader *
gsched_shader_specialize (GschedShader *base, const guint8 *constants, GError **error)
{
  guint64 features = base->features;
  GschedShader *shader;
  gboolean has_gaps;
  GBytes *code;

  gsched_assert (base->base == NULL);

  if (!base->has_specialized_blocks)
    return gsched_shader_ref (base);
  code = gsched_spirv_move_members (base, constants, &features, &has_gaps, error);
  if (code == NULL)
    return NULL;

  shader = gsched_refcounted_new (GschedShader);
  *shader = *base;
  shader->base = gsched_shader_ref (base);
  shader->code = code;
  shader->checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, code);
  shader->features = features;
  specialize_interface (shader, constants, has_gaps);
  return shader;
}
