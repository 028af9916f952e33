/* Makes the shader whose blocks follow given specialization constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

#include "kernel/gsched-spirv-offsets.h"

/* The parameters are laid out once for a kernel, for the constants' defaults. */
static gboolean
check_push_constants (const GschedShader *base, const guint8 *constants, GError **error)
{
  g_autofree guint32 *values = gsched_shader_evaluate_constants (base, constants);
  g_autofree guint32 *defaults = gsched_shader_evaluate_constants (base, base->default_constants);
  g_auto (GschedSpirvTypes) types = { 0 };
  g_auto (GschedSpirvTypes) default_types = { 0 };
  const GschedSpirvType *block;

  gsched_spirv_types_init (&types, base->code, values);
  gsched_spirv_types_init (&default_types, base->code, defaults);
  block = &types.by_id[base->specialized_push_type];
  for (guint32 i = 0; i < block->count; i++)
    {
      const GschedSpirvMember *member = gsched_spirv_get_member (&types, block, i);
      guint64 end = gsched_spirv_read_word (member->offset) + gsched_spirv_member_get_extent (&types, member);
      gboolean is_longer = types.by_id[member->type].data_bytes > default_types.by_id[member->type].data_bytes;
      gboolean is_last = i + 1 == block->count;

      if (is_longer || (!is_last && end > gsched_spirv_read_word (member[1].offset)))
        return gsched_fail (error, UNSUPPORTED,
                            "A specialization constant makes push constant %u longer than the room that it was "
                            "compiled with: make the constant's default the largest length, and use no formula",
                            i);
    }
  return TRUE;
}

/* The least that any declaration of @binding takes. */
static guint64
find_min_bytes (const GschedInterfaceBlocks *blocks, const GschedBinding *binding)
{
  guint64 min_bytes = G_MAXUINT64;

  GSCHED_EACH (block, blocks)
    if (block->set == binding->set && block->binding == binding->binding)
      min_bytes = MIN (min_bytes, block->min_bytes);
  return min_bytes;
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

      if (base->has_specialized_blocks && binding.n_blocks > 0)
        binding.min_bytes = find_min_bytes (&shader->blocks, &binding);
      gsched_vector_push (&shader->bindings, binding);
    }
  shader->fixed_bindings = (GschedBindings){ 0 };
  GSCHED_EACH (declared, &base->fixed_bindings)
    gsched_vector_push (&shader->fixed_bindings, *declared);
}

GschedShader *
gsched_shader_specialize (GschedShader *base, const guint8 *constants, GError **error)
{
  guint64 features = base->features;
  GschedShader *shader;
  gboolean has_gaps = FALSE;
  GBytes *code;

  gsched_assert (base->base == NULL);

  if (base->specialized_push_type != 0 && !check_push_constants (base, constants, error))
    return NULL;
  if (base->has_specialized_blocks)
    code = gsched_spirv_move_members (base, constants, &features, &has_gaps, error);
  else
    code = g_bytes_ref (base->code);
  if (code == NULL)
    return NULL;

  shader = gsched_refcounted_new (GschedShader);
  *shader = *base;
  shader->base = gsched_shader_ref (base);
  shader->code = code;
  shader->checksum = NULL;
  gsched_shader_update_checksum (shader);
  shader->features = features;
  specialize_interface (shader, constants, has_gaps);
  return shader;
}
