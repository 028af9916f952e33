/* Makes a variant's shader: the kernel's, with its bindings as one launch fills them (gsched-binding.h).
 *
 * An array of images becomes as long as the tensors that it is given need, and one element longer where the code may
 * index past those. That last element reads as zero, and stands for all that follow it. An array of blocks with no
 * stated length has just the tensors that it is given.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-variant.h"

#include "kernel/gsched-spirv-arrays.h"
#include "kernel/gsched-spirv-features.h"
#include "kernel/gsched-spirv-prune.h"

typedef struct
{
  const GschedKernelDef *kernel;
  const GschedArgSettings *settings;
  GschedShader *shader;      /* the result */
  GschedBindings declared;   /* by their index, with the variant's sizes, lengths and samplers */
  const guint32 *values;     /* of the constants, by their id */
  GschedArrayLengths arrays; /* those that get another length */
} Builder;

static gboolean
set_samplers (Builder *builder, GError **error)
{
  const GschedShader *base = builder->kernel->shader;
  g_autofree GschedSamplerState *wanted = g_new0 (GschedSamplerState, builder->declared.len);

  GSCHED_EACH (setting, &builder->settings->samplers)
    {
      const GschedBinding *binding = gsched_shader_find_sampler (base, setting->name, error);

      if (binding == NULL)
        return FALSE;
      wanted[binding->index] = setting->state;
    }
  return gsched_shader_resolve_samplers (base, wanted, builder->declared.data, error);
}

static void
add_given (Builder *builder, GschedArgId id)
{
  GschedBinding binding = builder->declared.data[id.index];

  binding.element += id.element;
  if (binding.kind == GSCHED_BINDING_ADDRESS)
    builder->shader->features |= GSCHED_FEATURE_BIT (BUFFER_ADDRESS);
  /* Any tensor will do for an image that is not used, and none is converted for it. */
  if (binding.is_unused && gsched_binding_is_image (&binding))
    binding.kind = GSCHED_BINDING_STORAGE_BUFFER;
  gsched_vector_push (&builder->shader->bindings, binding);
}

/* The number of elements up to the last one of @array that has a tensor. */
static guint32
count_given (const Builder *builder, const GschedBinding *array)
{
  guint32 count = 0;

  GSCHED_EACH (binding, &builder->shader->bindings)
    if (binding->index == array->index)
      count = MAX (count, binding->element + 1);
  return count;
}

/* Sets in @lengths that of each variable of @binding that changes. Returns how many descriptors they need. */
static guint32
choose_lengths (const Builder *builder, const GschedBinding *binding, guint32 *lengths)
{
  const GschedSpirvImages *images = &builder->shader->images;
  guint32 n_given = count_given (builder, binding);
  guint32 n_descriptors = 1;

  for (guint32 i = 0; i < images->variables.len; i++)
    {
      const GschedImageVariable *variable = &images->variables.data[i];
      guint32 length = variable->length != 0 ? builder->values[variable->length] : G_MAXUINT32;

      if (!gsched_image_variable_uses (variable, binding) || !variable->is_array)
        continue;
      if ((variable->usage & GSCHED_IMAGE_USAGE_WHOLE) == 0)
        {
          length = CLAMP (length, 1, n_given + 1);
          lengths[i] = length;
        }
      n_descriptors = MAX (n_descriptors, length);
    }
  return n_descriptors;
}

/* Adds the descriptors of an image or a sampler that get no tensor. */
static gboolean
add_left_out (Builder *builder, GschedBinding binding, guint32 *lengths, GError **error)
{
  guint32 n_descriptors = choose_lengths (builder, &binding, lengths);
  g_autofree guint8 *is_given = NULL;

  if (n_descriptors > GSCHED_MAX_BINDINGS)
    return gsched_fail (error, UNSUPPORTED, "The array “%s” has more than %d elements", binding.name,
                        GSCHED_MAX_BINDINGS);

  is_given = g_new0 (guint8, n_descriptors);
  GSCHED_EACH (given, &builder->shader->bindings)
    {
      if (given->index != binding.index)
        continue;
      if (given->element >= n_descriptors)
        return gsched_fail (error, INVALID, "The array “%s” has %u elements, and element %u was given", binding.name,
                            n_descriptors, given->element);
      is_given[given->element] = TRUE;
    }

  for (binding.element = 0; binding.element < n_descriptors; binding.element++)
    if (!is_given[binding.element])
      gsched_vector_push (&builder->shader->fixed_bindings, binding);
  return TRUE;
}

/* No buffer reads as zero, so the tensors of a list of blocks must leave no gap, and fill each length that is stated.
 */
static gboolean
fit_block_list (Builder *builder, const GschedBinding *list, GError **error)
{
  guint32 length = count_given (builder, list);
  guint32 n_tensors = 0;

  for (guint32 i = 0; i < list->n_blocks; i++)
    {
      const GschedInterfaceBlock *block = &builder->shader->blocks.data[list->first_block + i];
      guint32 stated = block->length != 0 ? builder->values[block->length] : block->count;
      gboolean is_open = block->count == 0 && block->length == 0;

      if ((block->usage & GSCHED_USAGE_NAMED) == 0)
        continue;
      length = MAX (length, stated);
      if (is_open)
        gsched_vector_push (&builder->arrays, (GschedArrayLength){
                                                  .variable = block->variable,
                                                  .element_type = block->type,
                                                  .length = count_given (builder, list),
                                              });
    }

  GSCHED_EACH (given, &builder->shader->bindings)
    n_tensors += given->index == list->index;
  if (n_tensors < length)
    return gsched_fail (error, INVALID,
                        "The array of blocks “%s” needs a tensor for each of its %u elements, and has %u", list->name,
                        length, n_tensors);
  return TRUE;
}

/* Takes over @code. */
static void
replace_code (GschedShader *shader, GBytes *code)
{
  g_bytes_unref (shader->code);
  shader->code = code;
}

/* Lists what takes no tensor, and makes the code agree with it. */
static gboolean
add_fixed (Builder *builder, GError **error)
{
  GschedShader *shader = builder->shader;
  g_autofree guint32 *lengths = g_new0 (guint32, shader->images.variables.len + 1);

  GSCHED_EACH (binding, &builder->declared)
    {
      gboolean is_image_or_sampler = gsched_binding_is_image (binding) || binding->kind == GSCHED_BINDING_SAMPLER;

      if (binding->is_unused)
        continue;
      if (is_image_or_sampler && !add_left_out (builder, *binding, lengths, error))
        return FALSE;
      if (!is_image_or_sampler && binding->is_list && !fit_block_list (builder, binding, error))
        return FALSE;
      if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER && count_given (builder, binding) == 0)
        gsched_vector_push (&shader->fixed_bindings, *binding);
    }

  for (guint32 i = 0; i < shader->images.variables.len; i++)
    {
      const GschedImageVariable *variable = &shader->images.variables.data[i];
      GschedArrayLength array = { .variable = variable->id,
                                  .element_type = variable->element_type,
                                  .length = lengths[i] };

      if (array.length > 0)
        gsched_vector_push (&builder->arrays, array);
      shader->features |= gsched_image_variable_find_features (variable, array.length);
    }
  if (builder->arrays.len > 0)
    replace_code (shader, gsched_spirv_resize_arrays (shader->code, &builder->arrays, builder->values));
  replace_code (shader, gsched_spirv_prune (shader->code));
  return TRUE;
}

static void
hash_bindings (GChecksum *checksum, const GschedBindings *bindings)
{
  g_checksum_update (checksum, (const guchar *) &bindings->len, sizeof bindings->len);
  GSCHED_EACH (binding, bindings)
    {
      guint32 place[] = { binding->index, binding->element };

      g_checksum_update (checksum, (const guchar *) place, sizeof place);
      g_checksum_update (checksum, (const guchar *) &binding->sampler, sizeof binding->sampler);
    }
}

/* Pipelines are kept by this, and they have the bindings and the samplers built in. */
static void
set_checksum (GschedShader *shader)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  g_checksum_update (checksum, (const guchar *) shader->checksum, -1);
  g_checksum_update (checksum, g_bytes_get_data (shader->code, NULL), (gssize) g_bytes_get_size (shader->code));
  hash_bindings (checksum, &shader->bindings);
  hash_bindings (checksum, &shader->fixed_bindings);
  g_free (shader->checksum);
  shader->checksum = g_strdup (g_checksum_get_string (checksum));
}

static gboolean
build (Builder *builder, GError **error)
{
  const GschedShader *base = builder->kernel->shader;

  /* The result starts with its bindings as they are declared, and lists them anew. */
  builder->declared = builder->shader->bindings;
  builder->shader->bindings = (GschedBindings){ 0 };
  builder->shader->fixed_bindings.len = 0;
  GSCHED_EACH (address, &base->addresses)
    gsched_vector_push (&builder->declared, *address);
  GSCHED_EACH (sampler, &base->fixed_bindings)
    gsched_vector_push (&builder->declared, *sampler);
  if (!set_samplers (builder, error))
    return FALSE;

  for (guint32 i = 0; !builder->settings->is_named && i < base->bindings.len; i++)
    add_given (builder, (GschedArgId){ .index = i });
  GSCHED_EACH (id, &builder->settings->ids)
    add_given (builder, *id);
  if (!add_fixed (builder, error))
    return FALSE;

  set_checksum (builder->shader);
  return TRUE;
}

/* Whether a launch's code may differ from the declared one for more than its constants. */
static gboolean
needs_rewriting (const GschedShader *base)
{
  GSCHED_EACH (binding, &base->bindings)
    if (binding->is_list)
      return TRUE;
  return base->images.variables.len > 0 || base->needs_pruning;
}

GschedShader *
gsched_variant_make_shader (const GschedKernelDef *kernel,
                            const guint8 *constants,
                            const GschedArgSettings *settings,
                            GError **error)
{
  GschedShader *base = kernel->shader;
  gboolean is_as_declared = !settings->is_named && !needs_rewriting (base);
  g_autoptr (GschedShader) shader = NULL;
  g_autofree guint32 *values = NULL;
  Builder builder = { .kernel = kernel, .settings = settings };
  gboolean is_built;

  if (is_as_declared && !base->has_specialized_blocks)
    return gsched_shader_ref (base);
  shader = gsched_shader_specialize (base, constants, error);
  if (shader == NULL || is_as_declared)
    return g_steal_pointer (&shader);

  values = gsched_shader_evaluate_constants (base, constants);
  builder.shader = shader;
  builder.values = values;
  is_built = build (&builder, error);
  gsched_vector_clear (&builder.declared);
  gsched_vector_clear (&builder.arrays);
  return is_built ? g_steal_pointer (&shader) : NULL;
}
