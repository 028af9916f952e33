/* Makes bindings of a shader's images and samplers, and refuses those that it uses and a kernel cannot have.
 *
 * Variables that share a binding become one. Those that the code uses decide what it is.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

static gboolean
check_variable (const GschedImageVariable *variable, GError **error)
{
  const char *obstacle = variable->obstacle;

  if (variable->binding >= GSCHED_MAX_BINDINGS)
    return gsched_fail (error, UNSUPPORTED, "The binding of “%s” must be below %d", variable->name,
                        GSCHED_MAX_BINDINGS);
  if (variable->usage == 0)
    return TRUE;

  if ((variable->usage & GSCHED_IMAGE_USAGE_COMPARE) != 0)
    obstacle = "a shadow sampler";
  if ((variable->usage & GSCHED_IMAGE_USAGE_WHOLE) != 0 && variable->length == 0)
    obstacle = "an array of no stated length that is passed on as a whole";
  if (obstacle != NULL)
    return gsched_fail (error, UNSUPPORTED, "The shader uses “%s”, which is %s; no tensor can be given as that",
                        variable->name, obstacle);
  return TRUE;
}

static GschedBinding
make_binding (const GschedImageVariable *variable, const GschedSpirvTypes *types, const guint32 *values)
{
  gboolean is_length_fixed = variable->length != 0 && !types->by_id[variable->length].is_specialized;
  GschedBinding binding = {
    .name = variable->name,
    .kind = variable->kind,
    .set = variable->set,
    .binding = variable->binding,
    .is_unused = variable->usage == 0,
    .is_array = variable->is_array,
    .is_list = variable->is_array,
    .length = variable->is_array ? 0 : 1,
    .image = variable->image,
    .has_atomics = (variable->usage & GSCHED_IMAGE_USAGE_ATOMIC) != 0,
    .is_filtered = (variable->usage & GSCHED_IMAGE_USAGE_SAMPLE) != 0,
  };

  if (is_length_fixed)
    binding.length = MIN (values[variable->length], GSCHED_MAX_BINDINGS);
  if ((variable->usage & GSCHED_IMAGE_USAGE_READ) != 0)
    binding.access |= GSCHED_ACCESS_READ;
  if ((variable->usage & GSCHED_IMAGE_USAGE_WRITE) != 0)
    binding.access |= GSCHED_ACCESS_WRITE;
  return binding;
}

/* Whether one view of an image serves both. */
static gboolean
images_agree (GschedImageDeclaration a, GschedImageDeclaration b)
{
  if (a.format == GSCHED_NO_FORMAT || b.format == GSCHED_NO_FORMAT)
    a.format = b.format;
  return memcmp (&a, &b, sizeof a) == 0;
}

/* Both are used. */
static gboolean
merge (GschedBinding *kept, const GschedBinding *other, GError **error)
{
  gboolean is_storage = kept->kind == GSCHED_BINDING_STORAGE_IMAGE;

  if (is_storage != (other->kind == GSCHED_BINDING_STORAGE_IMAGE))
    return gsched_fail (error, SHADER, "“%s” and “%s” share one binding, and only one is a storage image", kept->name,
                        other->name);

  if (kept->kind == GSCHED_BINDING_SAMPLER && other->kind != GSCHED_BINDING_SAMPLER)
    {
      kept->name = other->name;
      kept->image = other->image;
    }
  if (other->kind != GSCHED_BINDING_SAMPLER && !images_agree (kept->image, other->image))
    kept->has_other_types = TRUE;
  else if (other->kind != GSCHED_BINDING_SAMPLER && kept->image.format == GSCHED_NO_FORMAT)
    kept->image.format = other->image.format;

  /* One descriptor serves as a texture and as a sampler. */
  if (kept->kind != other->kind)
    kept->kind = GSCHED_BINDING_COMBINED_SAMPLER;
  kept->access |= other->access;
  kept->has_atomics |= other->has_atomics;
  kept->is_filtered |= other->is_filtered;
  kept->is_array |= other->is_array;
  kept->is_list |= other->is_list;
  kept->length = kept->length == 0 || other->length == 0 ? 0 : MAX (kept->length, other->length);
  return TRUE;
}

static gboolean
add_binding (GschedBindings *bindings, GschedBinding binding, GError **error)
{
  GSCHED_EACH (kept, bindings)
    {
      if (kept->set != binding.set || kept->binding != binding.binding)
        continue;
      if (!kept->is_unused && !binding.is_unused)
        return merge (kept, &binding, error);
      if (!binding.is_unused || (kept->is_unused && kept->kind == GSCHED_BINDING_SAMPLER))
        *kept = binding;
      return TRUE;
    }
  gsched_vector_push (bindings, binding);
  return TRUE;
}

gboolean
gsched_reflect_images (const GschedReflector *reflector,
                       const GschedSpirvTypes *types,
                       const guint32 *values,
                       GschedSpirvImages *images,
                       GschedBindings *bindings,
                       GError **error)
{
  spvc_compiler compiler = reflector->compiler;

  gsched_spirv_images_init (images, reflector->code);
  GSCHED_EACH (variable, &images->variables)
    {
      variable->set = spvc_compiler_get_decoration (compiler, variable->id, SpvDecorationDescriptorSet);
      variable->binding = spvc_compiler_get_decoration (compiler, variable->id, SpvDecorationBinding);
      variable->name =
          gsched_reflect_name_or_number (spvc_compiler_get_name (compiler, variable->id), variable->binding);
      if (!check_variable (variable, error))
        return FALSE;
      /* An acceleration structure is neither an argument nor a sampler. */
      if (variable->kind == GSCHED_BINDING_SAMPLER && variable->obstacle != NULL)
        continue;
      if (!add_binding (bindings, make_binding (variable, types, values), error))
        return FALSE;
    }
  return TRUE;
}
