/* Compiles shaders into compute pipelines.
 *
 * Two caches spare compiling. The device's table finds a pipeline that this process has made. The driver's
 * VkPipelineCache, which is kept on disk, makes one quickly that an earlier process has compiled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-cache.h"
#include "device/vulkan/gsched-vk.h"

/* Past this many, the pipelines that no plan holds are dropped. */
#define MAX_CACHED_PIPELINES 1024

static const guint32 copy_box_bytes_code[] = {
#include "copy-box-bytes.spv.inc"
};
static const guint32 copy_box_words_code[] = {
#include "copy-box-words.spv.inc"
};
static const guint32 copy_box_vectors_code[] = {
#include "copy-box-vectors.spv.inc"
};
static const guint32 copy_words_code[] = {
#include "copy-words.spv.inc"
};
static const guint32 copy_vectors_code[] = {
#include "copy-vectors.spv.inc"
};
static const guint32 fill_code[] = {
#include "fill.spv.inc"
};

void
gsched_vk_unref_pipeline (GschedPipeline *pipeline)
{
  GschedVkDevice *device = pipeline->device;

  if (atomic_fetch_sub (&pipeline->references, 1) != 1)
    return;

  if (pipeline->folded != NULL)
    gsched_vk_unref_pipeline (pipeline->folded);
  gsched_vk_note_thread ();
  device->DestroyPipeline (device->handle, pipeline->handle, NULL);
  device->DestroyPipelineLayout (device->handle, pipeline->layout, NULL);
  GSCHED_EACH (set, &pipeline->sets)
    device->DestroyDescriptorSetLayout (device->handle, *set, NULL);
  gsched_vector_clear (&pipeline->sets);
  gsched_vector_clear (&pipeline->bindings);
  gsched_shader_unref (pipeline->shader);
  g_free (pipeline->constants);
  g_free (pipeline);
}

/* Adds the layout of the next descriptor set. */
static gboolean
add_set_layout (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  g_autofree VkDescriptorSetLayoutBinding *bindings = g_new0 (VkDescriptorSetLayoutBinding, pipeline->bindings.len + 1);
  VkDescriptorSetLayoutCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
    .pBindings = bindings,
    .flags = pipeline->pushes_descriptors ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
  };
  VkDescriptorSetLayout layout;

  /* The shader lists each element of an array of buffers, in order. Vulkan wants one binding with their count. */
  GSCHED_EACH (binding, &pipeline->bindings)
    {
      if (binding->set != pipeline->sets.len)
        continue;
      if (binding->element == 0)
        info.bindingCount++;
      gsched_assert (info.bindingCount > 0);
      bindings[info.bindingCount - 1] = (VkDescriptorSetLayoutBinding){
        .binding = binding->binding,
        .descriptorType = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                                         : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        .descriptorCount = binding->element + 1,
        .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
      };
    }
  if (!GSCHED_VK_CALL (device, error, CreateDescriptorSetLayout, device->handle, &info, NULL, &layout))
    return FALSE;
  gsched_vector_push (&pipeline->sets, layout);
  return TRUE;
}

static gboolean
create_layout (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  const GschedShader *shader = pipeline->shader;
  guint32 n_sets = pipeline->bindings.len > 0 ? gsched_vector_last (&pipeline->bindings)->set + 1 : 0;
  VkPushConstantRange push = { .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = shader->params.bytes };
  VkPipelineLayoutCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
    .setLayoutCount = n_sets,
    .pushConstantRangeCount = push.size > 0,
    .pPushConstantRanges = &push,
  };
  VkPipelineLayout layout;

  pipeline->pushes_descriptors = n_sets == 1 && pipeline->bindings.len <= device->adapter->max_push_descriptors;
  while (pipeline->sets.len < n_sets)
    if (!add_set_layout (pipeline, error))
      return FALSE;
  info.pSetLayouts = pipeline->sets.data;
  if (!GSCHED_VK_CALL (device, error, CreatePipelineLayout, device->handle, &info, NULL, &layout))
    return FALSE;
  pipeline->layout = layout;
  return TRUE;
}

/* Tells Vulkan where each specialization constant lies. Returns the number of entries: one for each id. */
static guint32
map_constants (const GschedLayout *constants, VkSpecializationMapEntry *entries)
{
  guint32 count = 0;

  GSCHED_EACH (field, &constants->fields)
    {
      gboolean is_bool = field->dtype->kind == GSCHED_NUMBER_BOOL;

      /* Fields that share an id share their bytes too. */
      if (count > 0 && field->offsets.data[0] <= entries[count - 1].offset)
        continue;
      entries[count++] = (VkSpecializationMapEntry){
        .constantID = field->id,
        .offset = field->offsets.data[0],
        .size = is_bool ? sizeof (VkBool32) : gsched_dtype_size (field->dtype),
      };
    }
  return count;
}

static gboolean
compile (GschedPipeline *pipeline, GBytes *code, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  const GschedShader *shader = pipeline->shader;
  g_autofree VkSpecializationMapEntry *entries = g_new (VkSpecializationMapEntry, shader->constants.fields.len + 1);
  guint32 n_entries = map_constants (&shader->constants, entries);
  VkSpecializationInfo specialization = {
    .mapEntryCount = n_entries,
    .pMapEntries = entries,
    .dataSize = shader->constants.bytes,
    .pData = pipeline->constants,
  };
  VkShaderModuleCreateInfo module = {
    .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
    .codeSize = g_bytes_get_size (code),
    .pCode = g_bytes_get_data (code, NULL),
  };
  VkComputePipelineCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
    .stage = { .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
               .pName = shader->entry_point,
               .pSpecializationInfo = n_entries > 0 ? &specialization : NULL, },
    .layout = pipeline->layout,
  };
  gboolean compiled;

  /* The layer checks the module here, and a driver must not compile one that fails. */
  if (!GSCHED_VK_CALL (device, error, CreateShaderModule, device->handle, &module, NULL, &info.stage.module))
    return FALSE;
  compiled = gsched_vk_check_validation (device->adapter->vulkan, error);
  if (compiled)
    compiled = GSCHED_VK_CALL (device, error, CreateComputePipelines, device->handle, device->pipeline_cache, 1, &info,
                               NULL, &pipeline->handle);
  device->DestroyShaderModule (device->handle, info.stage.module, NULL);
  if (!compiled)
    return FALSE;
  return gsched_vk_check_validation (device->adapter->vulkan, error);
}

/* Adds the binding of the counts, and returns the module that reads it. */
static GBytes *
fold (GschedPipeline *pipeline, GBytes *code)
{
  GschedBinding counts;

  /* gsched_shader_check_size() has seen that there is room. */
  gsched_fold_choose_binding (&pipeline->bindings, &pipeline->device->adapter->adapter.limits, &counts);
  gsched_vector_push (&pipeline->bindings, counts);
  return gsched_spirv_fold (code, pipeline->shader->entry_point, &pipeline->footprint, &counts);
}

static gboolean
pipeline_init (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  g_autoptr (GBytes) folded_code = NULL;
  GBytes *code = pipeline->shader->code;

  if (!gsched_vk_check_not_lost (device, error))
    return FALSE;

  /* A shader beyond the device's limits is undefined behaviour, so the driver must not see one. */
  if (!gsched_shader_find_footprint (pipeline->shader, pipeline->constants, &pipeline->footprint, error))
    return FALSE;
  if (!gsched_shader_check_limits (pipeline->shader, &pipeline->footprint, &device->adapter->adapter.limits, error))
    return FALSE;

  GSCHED_EACH (binding, &pipeline->shader->bindings)
    gsched_vector_push (&pipeline->bindings, *binding);
  if (pipeline->is_folded)
    code = folded_code = fold (pipeline, code);
  if (!create_layout (pipeline, error))
    return FALSE;
  return compile (pipeline, code, error);
}

static GschedPipeline *
pipeline_new (GschedVkDevice *device, GschedShader *shader, const guint8 *constants, gboolean is_folded, GError **error)
{
  GschedPipeline *pipeline = g_new0 (GschedPipeline, 1);

  pipeline->device = device;
  pipeline->references = 1;
  pipeline->shader = gsched_shader_ref (shader);
  pipeline->constants = g_memdup2 (constants, shader->constants.bytes);
  pipeline->is_folded = is_folded;
  if (pipeline_init (pipeline, error))
    return pipeline;

  gsched_vk_unref_pipeline (pipeline);
  return NULL;
}

/* Whether only the device's table holds the pipeline. */
static gboolean
is_unused (gpointer key, gpointer value, gpointer data)
{
  return atomic_load (&((GschedPipeline *) value)->references) == 1;
}

GschedPipeline *
gsched_vk_get_pipeline (GschedBackend *backend, GschedShader *shader, const guint8 *constants, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  g_autofree char *values = g_base64_encode (constants, shader->constants.bytes);
  g_autofree char *key = g_strconcat (shader->checksum, values, NULL);
  GschedPipeline *pipeline;

  gsched_lock (&device->pipelines_lock);
  pipeline = g_hash_table_lookup (device->pipelines, key);
  if (pipeline != NULL)
    atomic_fetch_add (&pipeline->references, 1);
  gsched_unlock (&device->pipelines_lock);
  if (pipeline != NULL)
    return pipeline;

  /* Compiling takes long, so it holds no lock. If two threads compile the same, the table keeps the later. */
  pipeline = pipeline_new (device, shader, constants, FALSE, error);
  if (pipeline == NULL)
    return NULL;

  /* One reference is the caller's, and one the table's. */
  atomic_fetch_add (&pipeline->references, 1);
  gsched_lock (&device->pipelines_lock);
  if (g_hash_table_size (device->pipelines) >= MAX_CACHED_PIPELINES)
    g_hash_table_foreach_remove (device->pipelines, is_unused, NULL);
  g_hash_table_replace (device->pipelines, g_steal_pointer (&key), pipeline);
  device->pipeline_cache_grew = TRUE;
  gsched_unlock (&device->pipelines_lock);
  return pipeline;
}

GschedPipeline *
gsched_vk_get_folded (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  GschedPipeline *none = NULL;
  GschedPipeline *folded = pipeline->folded;

  gsched_assert (!pipeline->is_folded);

  if (folded != NULL)
    return folded;
  folded = pipeline_new (device, pipeline->shader, pipeline->constants, TRUE, error);
  if (folded == NULL)
    return NULL;

  /* If two threads compile it, the first to finish is kept, since a recording may already use that. */
  if (!atomic_compare_exchange_strong (&pipeline->folded, &none, folded))
    gsched_vk_unref_pipeline (folded);
  gsched_lock (&device->pipelines_lock);
  device->pipeline_cache_grew = TRUE;
  gsched_unlock (&device->pipelines_lock);
  return pipeline->folded;
}

gboolean
gsched_vk_prepare_size (GschedPipeline *pipeline, const guint64 size[3], GError **error)
{
  guint64 counts[3];

  if (!gsched_fold_is_needed (&pipeline->footprint, size, &pipeline->device->adapter->adapter.limits, counts))
    return TRUE;
  return gsched_vk_get_folded (pipeline, error) != NULL;
}

void
gsched_vk_trim_pipelines (GschedBackend *backend)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  GSCHED_LOCKED (&device->pipelines_lock);

  g_hash_table_foreach_remove (device->pipelines, is_unused, NULL);
}

GschedPipeline *
gsched_vk_get_builtin (GschedVkDevice *device, GschedVkBuiltin builtin, GError **error)
{
  static const struct
  {
    const guint32 *words;
    gsize size;
  } codes[] = {
    [GSCHED_VK_COPY_BOX_BYTES] = { copy_box_bytes_code, sizeof copy_box_bytes_code },
    [GSCHED_VK_COPY_BOX_WORDS] = { copy_box_words_code, sizeof copy_box_words_code },
    [GSCHED_VK_COPY_BOX_VECTORS] = { copy_box_vectors_code, sizeof copy_box_vectors_code },
    [GSCHED_VK_COPY_WORDS] = { copy_words_code, sizeof copy_words_code },
    [GSCHED_VK_COPY_VECTORS] = { copy_vectors_code, sizeof copy_vectors_code },
    [GSCHED_VK_FILL] = { fill_code, sizeof fill_code },
  };

  if (device->builtins[builtin] == NULL)
    {
      g_autoptr (GBytes) code = g_bytes_new_static (codes[builtin].words, codes[builtin].size);
      g_autoptr (GschedShader) shader = gsched_shader_new (code, error);

      if (shader != NULL)
        device->builtins[builtin] = gsched_vk_get_pipeline (&device->backend, shader, shader->default_constants, error);
      device->backend.has_copy_kernels =
          device->builtins[GSCHED_VK_COPY_WORDS] != NULL && device->builtins[GSCHED_VK_COPY_VECTORS] != NULL;
    }
  return device->builtins[builtin];
}

gboolean
gsched_vk_pipelines_init (GschedVkDevice *device, GError **error)
{
  g_autoptr (GBytes) saved = gsched_cache_load ("pipelines", device->adapter->adapter.identity);
  VkPipelineCacheCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO };
  VkPipelineCache cache;

  device->pipelines =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) gsched_vk_unref_pipeline);
  if (saved != NULL)
    info.pInitialData = g_bytes_get_data (saved, &info.initialDataSize);
  if (!GSCHED_VK_CALL (device, error, CreatePipelineCache, device->handle, &info, NULL, &cache))
    return FALSE;
  device->pipeline_cache = cache;
  return TRUE;
}

void
gsched_vk_pipelines_save (GschedVkDevice *device)
{
  g_autofree gpointer data = NULL;
  size_t size = 0;
  GSCHED_LOCKED (&device->pipelines_lock);

  if (!device->pipeline_cache_grew ||
      device->GetPipelineCacheData (device->handle, device->pipeline_cache, &size, NULL) != VK_SUCCESS)
    return;
  data = g_malloc (size + 1);
  if (device->GetPipelineCacheData (device->handle, device->pipeline_cache, &size, data) == VK_SUCCESS)
    gsched_cache_store ("pipelines", device->adapter->adapter.identity, data, size);
  device->pipeline_cache_grew = FALSE;
}

void
gsched_vk_pipelines_clear (GschedVkDevice *device)
{
  for (guint builtin = 0; builtin < GSCHED_VK_N_BUILTINS; builtin++)
    g_clear_pointer (&device->builtins[builtin], gsched_vk_unref_pipeline);
  g_clear_pointer (&device->pipelines, g_hash_table_unref);
  device->DestroyPipelineCache (device->handle, device->pipeline_cache, NULL);
}
