/* Lists a shader's storage and uniform buffers, and sorts its images in among them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

#include "kernel/gsched-shader.h"
#include "kernel/gsched-spirv-access.h"
#include "kernel/gsched-spirv-arrays.h"

/* What the code does with the buffers, by the id of a variable. */
typedef struct
{
  const guint8 *accesses;
  const guint8 *usages;
} Uses;

static guint32
get_binding_number (const GschedReflector *reflector, const spvc_reflected_resource *variable)
{
  return spvc_compiler_get_decoration (reflector->compiler, variable->id, SpvDecorationBinding);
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

/* The id of the specialization constant that is the length of @type, or 0. */
static guint32
find_length_constant (spvc_type type)
{
  if (spvc_type_get_num_array_dimensions (type) == 0 || spvc_type_array_dimension_is_literal (type, 0))
    return 0;
  return spvc_type_get_array_dimension (type, 0);
}

/* Adds the storage buffers or the uniform buffers. */
static gboolean
add_buffers (const GschedReflector *reflector,
             spvc_resource_type kind,
             const Uses *uses,
             GschedBindings *bindings,
             GschedInterfaceBlocks *blocks,
             GError **error)
{
  const spvc_reflected_resource *variables;
  gsize n_variables = gsched_reflect_list_resources (reflector->resources, kind, &variables);
  gboolean is_uniform = kind == SPVC_RESOURCE_TYPE_UNIFORM_BUFFER;
  /* A uniform buffer cannot be written, even where the tracer has lost sight of a pointer into it. */
  GschedAccess possible = is_uniform ? GSCHED_ACCESS_READ : GSCHED_ACCESS_READ_WRITE;

  for (gsize i = 0; i < n_variables; i++)
    {
      const spvc_reflected_resource *variable = &variables[i];
      spvc_type type = gsched_reflector_get_type (reflector, variable->type_id);
      guint64 count = gsched_reflect_count_elements (type);
      guint64 n_args = MAX (count, 1);
      GschedBinding binding = {
        .set = spvc_compiler_get_decoration (reflector->compiler, variable->id, SpvDecorationDescriptorSet),
        .binding = get_binding_number (reflector, variable),
        .kind = is_uniform ? GSCHED_BINDING_UNIFORM_BUFFER : GSCHED_BINDING_STORAGE_BUFFER,
        .is_array = spvc_type_get_num_array_dimensions (type) > 0,
        .access = uses->accesses[variable->id] & possible,
        .is_unused = (uses->usages[variable->id] & GSCHED_USAGE_NAMED) == 0 && uses->accesses[variable->id] == 0,
      };

      /* A launch decides the length of an array that has no fixed one. */
      binding.is_list = count == 0 && !binding.is_unused;
      if (binding.is_list && !gsched_spirv_is_only_indexed (reflector->code, variable->id))
        return gsched_fail (error, UNSUPPORTED,
                            "Binding %u is an array of blocks with no fixed length that is passed on as a whole",
                            binding.binding);
      if (bindings->len + n_args > GSCHED_MAX_BINDINGS || binding.binding >= GSCHED_MAX_BINDINGS)
        return gsched_fail (error, UNSUPPORTED, "The number of binding %u, and that of all blocks, must be below %d",
                            binding.binding, GSCHED_MAX_BINDINGS);

      gsched_vector_push (blocks, (GschedInterfaceBlock){
                                      .set = binding.set,
                                      .binding = binding.binding,
                                      .variable = variable->id,
                                      .type = variable->base_type_id,
                                      .count = count,
                                      .length = find_length_constant (type),
                                      .usage = uses->usages[variable->id],
                                  });
      binding.min_bytes = find_min_bytes (reflector, variable->base_type_id);
      for (binding.element = 0; binding.element < n_args; binding.element++)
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

/* Whether @binding is an alias of @kept, which comes before it. A list stands for all elements. */
static gboolean
is_alias (const GschedBinding *kept, const GschedBinding *binding)
{
  if (kept->set != binding->set || kept->binding != binding->binding)
    return FALSE;
  return kept->is_list || kept->element == binding->element;
}

/* A shader may declare one buffer several times, to see it as float[] and as vec4[], say. Such aliases become one
 * binding with the name of the first. Between a uniform block and a storage block, the one that the code uses decides.
 * @bindings is sorted. */
static gboolean
merge_aliases (GschedBindings *bindings, GError **error)
{
  gboolean has_mixed_kinds = FALSE;
  guint32 n_kept = 0;

  GSCHED_EACH (binding, bindings)
    {
      GschedBinding *kept = n_kept > 0 ? &bindings->data[n_kept - 1] : NULL;

      if (kept == NULL || !is_alias (kept, binding))
        {
          bindings->data[n_kept++] = *binding;
          continue;
        }
      if (kept->kind != binding->kind && kept->is_unused && !binding->is_unused)
        {
          g_free (kept->name);
          *kept = *binding;
          continue;
        }
      has_mixed_kinds |= kept->kind != binding->kind && !binding->is_unused;
      kept->is_list |= binding->is_list;
      kept->is_array |= binding->is_list;
      kept->access |= binding->access;
      kept->is_unused &= binding->is_unused;
      kept->min_bytes = MIN (kept->min_bytes, binding->min_bytes);
      g_free (binding->name);
    }
  bindings->len = n_kept;

  /* Only here is the list whole again, so that the caller can clear it. */
  if (has_mixed_kinds)
    return gsched_fail (error, SHADER, "A uniform block and a storage block share one binding, and the code uses both");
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

static gboolean
add_all_buffers (const GschedReflector *reflector, const GschedSpirvTypes *types, GschedShader *shader, GError **error)
{
  g_autofree guint8 *accesses = gsched_spirv_find_accesses (reflector->code);
  g_autofree guint8 *usages = gsched_spirv_find_usages (reflector->code, types);
  Uses uses = { .accesses = accesses, .usages = usages };
  GschedBindings *bindings = &shader->bindings;
  GschedInterfaceBlocks *blocks = &shader->blocks;

  if (!add_buffers (reflector, SPVC_RESOURCE_TYPE_STORAGE_BUFFER, &uses, bindings, blocks, error))
    return FALSE;
  if (!add_buffers (reflector, SPVC_RESOURCE_TYPE_UNIFORM_BUFFER, &uses, bindings, blocks, error))
    return FALSE;

  g_qsort_with_data (bindings->data, (int) bindings->len, sizeof (GschedBinding), compare_bindings, NULL);
  g_qsort_with_data (blocks->data, (int) blocks->len, sizeof (GschedInterfaceBlock), compare_blocks, NULL);
  if (!merge_aliases (bindings, error))
    return FALSE;
  link_blocks (bindings, blocks);
  return TRUE;
}

/* Adds a copy of @image. Of an image and a buffer at one place, the one that the code does not use is dropped. */
static gboolean
add_image (GschedShader *shader, GschedBinding image, GError **error)
{
  GschedBindings *bindings = &shader->bindings;

  for (guint32 i = bindings->len; i-- > 0;)
    {
      GschedBinding *buffer = &bindings->data[i];

      if (buffer->set != image.set || buffer->binding != image.binding)
        continue;
      if (image.is_unused)
        return TRUE;
      if (!buffer->is_unused)
        return gsched_fail (error, SHADER, "The buffer “%s” shares its binding with “%s”, which is none", buffer->name,
                            image.name);
      g_free (buffer->name);
      *buffer = bindings->data[--bindings->len];
    }

  image.name = g_strdup (image.name);
  if (image.kind == GSCHED_BINDING_SAMPLER)
    {
      image.access = GSCHED_ACCESS_NONE;
      bindings = &shader->fixed_bindings;
    }
  gsched_vector_push (bindings, image);
  return TRUE;
}

gboolean
gsched_reflect_bindings (const GschedReflector *reflector,
                         const GschedSpirvTypes *types,
                         const guint32 *values,
                         GschedShader *shader,
                         GError **error)
{
  GschedBindings *bindings = &shader->bindings;
  GschedBindings images = { 0 };
  gboolean is_listed;

  gsched_assert (bindings->len == 0);

  if (!add_all_buffers (reflector, types, shader, error))
    return FALSE;
  is_listed = gsched_reflect_images (reflector, types, values, &shader->images, &images, error);
  for (guint32 i = 0; is_listed && i < images.len; i++)
    is_listed = add_image (shader, images.data[i], error);
  gsched_vector_clear (&images);

  g_qsort_with_data (bindings->data, (int) bindings->len, sizeof (GschedBinding), compare_bindings, NULL);
  for (guint32 i = 0; i < bindings->len; i++)
    bindings->data[i].index = i;
  return is_listed;
}
