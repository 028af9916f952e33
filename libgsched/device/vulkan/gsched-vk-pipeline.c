/* Compiles shaders into compute pipelines.
 *
 * Two caches spare compiling. The device's table finds a pipeline that this process has made. The driver's
 * VkPipelineCache, which is kept on disk, makes one quickly that an earlier process has compiled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-cache.h"
#include "device/vulkan/gsched-vk.h"
#include "kernel/gsched-spirv-matrices.h"

/* Past this many, the pipelines that no plan holds are dropped. */
#define MAX_CACHED_PIPELINES 1024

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
  gsched_vector_clear (&pipeline->descriptors);
  gsched_vector_clear (&pipeline->addresses);
  gsched_shader_unref (pipeline->shader);
  g_clear_pointer (&pipeline->code, g_bytes_unref);
  g_free (pipeline->constants);
  g_free (pipeline);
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

/* A device with only one subgroup size need not be told. */
static gboolean
requires_subgroup_size (const GschedPipeline *pipeline)
{
  const GschedLimits *limits = &pipeline->device->adapter->adapter.limits;

  return pipeline->shader->subgroup_size != 0 && limits->min_subgroup_size < limits->max_subgroup_size;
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
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroup = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
    .requiredSubgroupSize = shader->subgroup_size,
  };
  VkComputePipelineCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
    .stage = { .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
               .pNext = requires_subgroup_size (pipeline) ? &subgroup : NULL,
               .pName = shader->entry_point,
               .pSpecializationInfo = n_entries > 0 ? &specialization : NULL, },
    .layout = pipeline->layout,
  };
  g_autoptr (GBytes) translated = NULL;
  gboolean compiled;

  pipeline->code = g_bytes_ref (code);

  /* Matrices need whole subgroups. Those then have the device's usual size, for which the shader was written. */
  if (shader->matrix.rows != 0)
    {
      translated = gsched_spirv_translate_matrices (code);
      module.pCode = g_bytes_get_data (translated, &module.codeSize);
      info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    }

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

/* The validation layer's errors all arrive in one place. So under it threads take turns, and each gets its own. */
static gboolean
compile_in_turn (GschedPipeline *pipeline, GBytes *code, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  gboolean compiled;

  if (device->adapter->vulkan->messenger == VK_NULL_HANDLE)
    return compile (pipeline, code, error);

  gsched_lock (&device->pipelines_lock);
  compiled = compile (pipeline, code, error);
  gsched_unlock (&device->pipelines_lock);
  return compiled;
}

static gboolean
check_subgroups (const GschedPipeline *pipeline, GError **error)
{
  const guint64 *workgroup = pipeline->footprint.workgroup;
  guint32 most = pipeline->device->adapter->max_subgroups;
  guint64 count;

  if (!requires_subgroup_size (pipeline))
    return TRUE;
  count = gsched_divide_up (workgroup[0] * workgroup[1] * workgroup[2], pipeline->shader->subgroup_size);
  if (count > most)
    return gsched_fail (error, UNSUPPORTED,
                        "A workgroup has %" PRIu64 " subgroups, and maxComputeWorkgroupSubgroups is %u", count, most);
  return TRUE;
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
  if (!check_subgroups (pipeline, error))
    return FALSE;

  if (!gsched_vk_pipeline_make_layout (pipeline, error))
    return FALSE;
  if (pipeline->is_folded)
    folded_code = gsched_spirv_fold (code, pipeline->shader->entry_point, &pipeline->footprint, &pipeline->counts);
  return compile_in_turn (pipeline, pipeline->is_folded ? folded_code : code, error);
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
