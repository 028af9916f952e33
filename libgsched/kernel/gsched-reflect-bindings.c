/* Lists a shader's storage and uniform buffers, and refuses the kinds of binding that a kernel cannot have.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

#include "kernel/gsched-spirv-access.h"

/* Far above any device's limit. It bounds what a damaged module can make us allocate. */
#define MAX_BINDINGS 65536

static guint32
get_binding_number (const GschedReflector *reflector, const spvc_reflected_resource *variable)
{
  return spvc_compiler_get_decoration (reflector->compiler, variable->id, SpvDecorationBinding);
}

static gboolean
check_only_buffers (const GschedReflector *reflector, GError **error)
{
  static const struct
  {
    spvc_resource_type kind;
    const char *what;
  } refused[] = {
    { SPVC_RESOURCE_TYPE_STORAGE_IMAGE, "an image" },
    { SPVC_RESOURCE_TYPE_SEPARATE_IMAGE, "an image" },
    { SPVC_RESOURCE_TYPE_SAMPLED_IMAGE, "a sampler" },
    { SPVC_RESOURCE_TYPE_SEPARATE_SAMPLERS, "a sampler" },
    { SPVC_RESOURCE_TYPE_ACCELERATION_STRUCTURE, "an acceleration structure" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++)
    {
      const spvc_reflected_resource *variables;
      gsize count = gsched_reflect_list_resources (reflector->resources, refused[i].kind, &variables);
      g_autofree char *name = NULL;

      if (count == 0)
        continue;
      name = gsched_reflect_name_or_number (variables[0].name, get_binding_number (reflector, &variables[0]));
      return gsched_fail (error, UNSUPPORTED, "The binding “%s” is %s; kernels take storage and uniform buffers only",
                          name, refused[i].what);
    }
  return TRUE;
}

/* What a user calls a block. "buffer X { float x[]; } in;" is "in" for its instance. Without that it is "x" for its
 * only member, and with several members it is "X". */
static char *
name_block (const GschedReflector *reflector, const spvc_reflected_resource *variable)
{
  const char *name = spvc_compiler_get_name (reflector->compiler, variable->id);
  spvc_type block = gsched_reflector_get_type (reflector, variable->base_type_id);

  if (name[0] == '\0' && spvc_type_get_num_member_types (block) == 1)
    name = spvc_compiler_get_member_name (reflector->compiler, variable->base_type_id, 0);
  if (name[0] == '\0')
    name = spvc_compiler_get_name (reflector->compiler, variable->base_type_id);
  return gsched_reflect_name_or_number (name, get_binding_number (reflector, variable));
}

/* The bytes of a block before its first array whose length is missing or is a specialization constant. */
static guint64
find_min_bytes (const GschedReflector *reflector, spvc_type_id block_id)
{
  spvc_type block = gsched_reflector_get_type (reflector, block_id);
  size_t size = 0;

  for (guint member = 0; member < spvc_type_get_num_member_types (block); member++)
    {
      spvc_type type = gsched_reflector_get_type (reflector, spvc_type_get_member_type (block, member));

      if (gsched_reflect_count_elements (type) == 0)
        return spvc_compiler_get_member_decoration (reflector->compiler, block_id, member, SpvDecorationOffset);
    }
  spvc_compiler_get_declared_struct_size (reflector->compiler, block, &size);
  return size;
}

/* Adds the storage buffers or the uniform buffers. @accesses is by the id of a variable. */
static gboolean
add_buffers (const GschedReflector *reflector,
             spvc_resource_type kind,
             const guint8 *accesses,
             GschedBindings *bindings,
             GschedInterfaceBlocks *blocks,
             GError **error)
{
  const spvc_reflected_resource *variables;
  gsize count = gsched_reflect_list_resources (reflector->resources, kind, &variables);
  gboolean is_uniform = kind == SPVC_RESOURCE_TYPE_UNIFORM_BUFFER;
  /* A uniform buffer cannot be written, even where the tracer has lost sight of a pointer into it. */
  GschedAccess possible = is_uniform ? GSCHED_ACCESS_READ : GSCHED_ACCESS_READ_WRITE;

  for (gsize i = 0; i < count; i++)
    {
      const spvc_reflected_resource *variable = &variables[i];
      guint64 n_blocks = gsched_reflect_count_elements (gsched_reflector_get_type (reflector, variable->type_id));
      GschedBinding binding = {
        .set = spvc_compiler_get_decoration (reflector->compiler, variable->id, SpvDecorationDescriptorSet),
        .binding = get_binding_number (reflector, variable),
        .kind = is_uniform ? GSCHED_BINDING_UNIFORM_BUFFER : GSCHED_BINDING_STORAGE_BUFFER,
        .access = accesses[variable->id] & possible,
      };

      if (n_blocks == 0 || bindings->len + n_blocks > MAX_BINDINGS || binding.binding >= MAX_BINDINGS)
        return gsched_fail (error, UNSUPPORTED,
                            "Binding %u must have a fixed number of blocks; they and its number must be below %d",
                            binding.binding, MAX_BINDINGS);

      gsched_vector_push (blocks, (GschedInterfaceBlock){
                                      .set = binding.set,
                                      .binding = binding.binding,
                                      .variable = variable->id,
                                      .type = variable->base_type_id,
                                  });
      binding.min_bytes = find_min_bytes (reflector, variable->base_type_id);
      for (binding.element = 0; binding.element < n_blocks; binding.element++)
        {
          binding.name = name_block (reflector, variable);
          gsched_vector_push (bindings, binding);
        }
    }
  return TRUE;
}

static int
compare_bindings (gconstpointer first, gconstpointer second, gpointer data)
{
  const GschedBinding *a = first;
  const GschedBinding *b = second;

  if (a->set != b->set)
    return GSCHED_COMPARE (a->set, b->set);
  if (a->binding != b->binding)
    return GSCHED_COMPARE (a->binding, b->binding);
  return GSCHED_COMPARE (a->element, b->element);
}

/* A shader may declare one buffer several times, to see it as float[] and as vec4[], say. Such aliases become one
 * binding with the name of the first. @bindings is sorted. */
static gboolean
merge_aliases (GschedBindings *bindings, GError **error)
{
  gboolean has_mixed_kinds = FALSE;
  guint32 n_kept = 0;

  GSCHED_EACH (binding, bindings)
    {
      GschedBinding *kept = n_kept > 0 ? &bindings->data[n_kept - 1] : NULL;

      if (kept == NULL || compare_bindings (kept, binding, NULL) != 0)
        {
          bindings->data[n_kept++] = *binding;
          continue;
        }
      has_mixed_kinds |= kept->kind != binding->kind;
      kept->access |= binding->access;
      kept->min_bytes = MIN (kept->min_bytes, binding->min_bytes);
      g_free (binding->name);
    }
  bindings->len = n_kept;

  /* Only here is the list whole again, so that the caller can clear it. */
  if (has_mixed_kinds)
    return gsched_fail (error, SHADER, "A uniform block and a storage block share one binding");
  return TRUE;
}

static int
compare_blocks (gconstpointer first, gconstpointer second, gpointer data)
{
  const GschedInterfaceBlock *a = first;
  const GschedInterfaceBlock *b = second;

  if (a->set != b->set)
    return GSCHED_COMPARE (a->set, b->set);
  return GSCHED_COMPARE (a->binding, b->binding);
}

/* Tells each binding which blocks declare it. Both lists are sorted. */
static void
link_blocks (GschedBindings *bindings, const GschedInterfaceBlocks *blocks)
{
  guint32 first = 0;
  guint32 past = 0;

  GSCHED_EACH (binding, bindings)
    {
      GschedInterfaceBlock key = { .set = binding->set, .binding = binding->binding };

      /* The elements of an array of blocks share their declarations. */
      if (binding->element == 0)
        first = past;
      while (past < blocks->len && compare_blocks (&blocks->data[past], &key, NULL) == 0)
        past++;
      binding->first_block = first;
      binding->n_blocks = past - first;
    }
}

gboolean
gsched_reflect_bindings (const GschedReflector *reflector,
                         GschedBindings *bindings,
                         GschedInterfaceBlocks *blocks,
                         GError **error)
{
  g_autofree guint8 *accesses = gsched_spirv_find_accesses (reflector->code);

  gsched_assert (bindings->len == 0);

  if (!check_only_buffers (reflector, error))
    return FALSE;
  if (!add_buffers (reflector, SPVC_RESOURCE_TYPE_STORAGE_BUFFER, accesses, bindings, blocks, error))
    return FALSE;
  if (!add_buffers (reflector, SPVC_RESOURCE_TYPE_UNIFORM_BUFFER, accesses, bindings, blocks, error))
    return FALSE;

  g_qsort_with_data (bindings->data, (int) bindings->len, sizeof (GschedBinding), compare_bindings, NULL);
  g_qsort_with_data (blocks->data, (int) blocks->len, sizeof (GschedInterfaceBlock), compare_blocks, NULL);
  if (!merge_aliases (bindings, error))
    return FALSE;
  link_blocks (bindings, blocks);
  return TRUE;
}
