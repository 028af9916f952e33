/* Finds a shader's samplers by name, and works out the state that each has in a variant.
 *
 * What a user asks for gives way where it cannot change a result or Vulkan forbids it: a sampler that filters nothing,
 * or filters integers, takes the nearest texel. So a format needs to be filterable only if it is really filtered.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

static const GschedBinding *
find_binding (const GschedShader *shader, const GschedImageVariable *variable)
{
  const GschedBindings *lists[] = { &shader->bindings, &shader->fixed_bindings };

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    GSCHED_EACH (binding, lists[i])
      if (binding->set == variable->set && binding->binding == variable->binding)
        return binding;
  return NULL;
}

const GschedBinding *
gsched_shader_find_sampler (const GschedShader *shader, const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autofree char *valid_name = NULL;

  GSCHED_EACH (variable, &shader->images.variables)
    {
      if (variable->kind == GSCHED_BINDING_STORAGE_IMAGE || find_binding (shader, variable) == NULL)
        continue;
      if (g_str_equal (variable->name, name))
        return find_binding (shader, variable);
      g_ptr_array_add (names, variable->name);
    }

  g_ptr_array_add (names, NULL);
  valid_name = g_utf8_make_valid (name, -1);
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The shader has no sampler or texture “%s”"),
               valid_name);
  gsched_suggest (error, valid_name, (const char *const *) names->pdata);
  return NULL;
}

/* One use of a sampler on a texture. For a combined sampler the two are the same binding. */
typedef struct
{
  const GschedBinding *texture;
  const GschedBinding *sampler;
  GschedImageUsage usage;
} Pair;

typedef GSCHED_VECTOR (Pair) Pairs;

static void
pairs_clear (Pairs *pairs)
{
  gsched_vector_clear (pairs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pairs, pairs_clear)

static Pairs
list_pairs (const GschedShader *shader)
{
  const GschedImageVariable *variables = shader->images.variables.data;
  Pairs pairs = { 0 };

  GSCHED_EACH (variable, &shader->images.variables)
    if (variable->kind == GSCHED_BINDING_COMBINED_SAMPLER && (variable->usage & GSCHED_IMAGE_USAGE_SAMPLER) != 0)
      {
        const GschedBinding *binding = find_binding (shader, variable);

        gsched_vector_push (&pairs, (Pair){ .texture = binding, .sampler = binding, .usage = variable->usage });
      }
  GSCHED_EACH (sampling, &shader->images.samplings)
    gsched_vector_push (&pairs, (Pair){
                                    .texture = find_binding (shader, &variables[sampling->texture]),
                                    .sampler = find_binding (shader, &variables[sampling->sampler]),
                                    .usage = sampling->usage,
                                });
  return pairs;
}

static gboolean
check_pixels (const Pair *pair, GError **error)
{
  const GschedImageDeclaration *image = &pair->texture->image;

  if (image->dimensions > 2 || image->is_layered || image->is_cube)
    return gsched_fail (error, INVALID,
                        "“%s” cannot have coordinates in pixels: Vulkan allows them only for 1-D and 2-D images "
                        "without layers",
                        pair->texture->name);
  if ((pair->usage & GSCHED_IMAGE_USAGE_NORMALIZED) != 0)
    return gsched_fail (error, INVALID,
                        "“%s” cannot have coordinates in pixels: the shader samples it with an offset, a projection "
                        "or derivatives",
                        pair->texture->name);
  return TRUE;
}

gboolean
gsched_shader_check_sampler (const GschedShader *shader,
                             const GschedBinding *binding,
                             GschedSamplerState state,
                             GError **error)
{
  gboolean wraps = state.address == GSCHED_SAMPLER_ADDRESS_REPEAT || state.address == GSCHED_SAMPLER_ADDRESS_MIRROR;
  g_auto (Pairs) pairs = list_pairs (shader);

  if (state.is_srgb && gsched_binding_is_image (binding) && binding->image.texel != GSCHED_TEXEL_FLOAT)
    return gsched_fail (error, INVALID, "“%s” is a texture of integers, which cannot be decoded from sRGB",
                        binding->name);
  if (state.coordinates != GSCHED_SAMPLER_COORDINATES_PIXELS)
    return TRUE;

  if (wraps)
    return gsched_fail (error, INVALID, "“%s” has coordinates in pixels, so its address must be clamp or border",
                        binding->name);
  GSCHED_EACH (pair, &pairs)
    if ((pair->texture == binding || pair->sampler == binding) && !check_pixels (pair, error))
      return FALSE;
  return TRUE;
}

/* Whether two states make the same Vulkan sampler. */
static gboolean
samples_alike (GschedSamplerState a, GschedSamplerState b)
{
  return a.filter == b.filter && a.address == b.address && a.coordinates == b.coordinates;
}

static gboolean
is_default (GschedSamplerState state)
{
  return samples_alike (state, (GschedSamplerState){ 0 });
}

/* A setting for a texture holds for the bare sampler that it is read with, provided that this changes no other
 * texture's. */
static gboolean
inherit_state (const Pairs *pairs,
               const GschedBinding *sampler,
               const GschedSamplerState *wanted,
               GschedSamplerState *state,
               GError **error)
{
  gboolean has_own = !is_default (*state);

  GSCHED_EACH (pair, pairs)
    if (pair->sampler == sampler && is_default (*state))
      *state = wanted[pair->texture->index];

  GSCHED_EACH (pair, pairs)
    {
      GschedSamplerState of_texture = wanted[pair->texture->index];
      gboolean follows = has_own && is_default (of_texture);

      if (pair->sampler == sampler && !follows && !samples_alike (of_texture, *state))
        return gsched_fail (error, INVALID,
                            "The texture “%s” is read with the sampler “%s”, which has other settings too: set the "
                            "filter, the address and the coordinates for “%s” alone",
                            pair->texture->name, sampler->name, sampler->name);
    }
  return TRUE;
}

/* Drops from @state what the code's use of @sampler makes needless or forbids. */
static void
restrict_state (const Pairs *pairs, const GschedBinding *sampler, GschedSamplerState *state)
{
  GschedImageUsage usage = 0;

  GSCHED_EACH (pair, pairs)
    {
      if (pair->sampler != sampler)
        continue;
      usage |= pair->usage;
      if (pair->texture->image.texel != GSCHED_TEXEL_FLOAT)
        state->filter = GSCHED_SAMPLER_FILTER_NEAREST;
    }
  if (usage == 0)
    *state = (GschedSamplerState){ 0 };
  if ((usage & GSCHED_IMAGE_USAGE_SAMPLE) == 0)
    state->filter = GSCHED_SAMPLER_FILTER_NEAREST;
}

gboolean
gsched_shader_resolve_samplers (const GschedShader *shader,
                                const GschedSamplerState *wanted,
                                GschedBinding *bindings,
                                GError **error)
{
  const GschedBindings *lists[] = { &shader->bindings, &shader->fixed_bindings };
  g_auto (Pairs) pairs = list_pairs (shader);

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    GSCHED_EACH (declared, lists[i])
      {
        GschedBinding *binding = &bindings[declared->index];
        GschedSamplerState state = wanted[declared->index];

        if (declared->kind == GSCHED_BINDING_SAMPLER || declared->kind == GSCHED_BINDING_COMBINED_SAMPLER)
          {
            if (!inherit_state (&pairs, declared, wanted, &state, error))
              return FALSE;
            restrict_state (&pairs, declared, &state);
            binding->sampler = state;
          }
        binding->sampler.is_srgb = gsched_binding_is_image (declared) && wanted[declared->index].is_srgb;
        binding->is_filtered = FALSE;
      }

  /* Decoding belongs to a texture, so a bare sampler passes it on. */
  GSCHED_EACH (pair, &pairs)
    {
      GschedBinding *texture = &bindings[pair->texture->index];

      texture->is_filtered |= bindings[pair->sampler->index].sampler.filter == GSCHED_SAMPLER_FILTER_LINEAR;
      texture->sampler.is_srgb |= wanted[pair->sampler->index].is_srgb;
    }
  return TRUE;
}
