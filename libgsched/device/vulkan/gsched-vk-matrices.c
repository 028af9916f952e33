/* Chooses the shape of cooperative matrices that generated shaders use on a GPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* The tiles of products are made for matrices with this side. */
#define BEST_MATRIX_SIDE 16

static gboolean
sums_f16_in_f32 (const VkCooperativeMatrixPropertiesKHR *kind)
{
  if (kind->scope != VK_SCOPE_SUBGROUP_KHR || kind->saturatingAccumulation)
    return FALSE;
  return kind->AType == VK_COMPONENT_TYPE_FLOAT16_KHR && kind->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
         kind->CType == VK_COMPONENT_TYPE_FLOAT32_KHR && kind->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR;
}

static int
measure_misfit (const GschedMatrixShape *shape)
{
  return ABS ((int) shape->rows - BEST_MATRIX_SIDE) + ABS ((int) shape->columns - BEST_MATRIX_SIDE) +
         ABS ((int) shape->depth - BEST_MATRIX_SIDE);
}

/* Whether it has all that a generated shader with matrices uses beside them. */
static gboolean
can_run_matrix_shaders (const GschedVkAdapter *adapter)
{
  const guint64 needed = GSCHED_FEATURE_BIT (FLOAT16) | GSCHED_FEATURE_BIT (MEMORY_MODEL) |
                         GSCHED_FEATURE_BIT (MEMORY_MODEL_DEVICE_SCOPE) | GSCHED_FEATURE_BIT (SUBGROUP_BASIC) |
                         GSCHED_FEATURE_BIT (FLOAT_CONTROLS);
  const GschedVkFeatures *features = &adapter->features;

  if (!features->v13.computeFullSubgroups && !features->size_control.computeFullSubgroups)
    return FALSE;
  return features->matrices.cooperativeMatrix && (adapter->adapter.limits.features & needed) == needed;
}

void
gsched_vk_adapter_choose_matrices (GschedVkAdapter *adapter)
{
  PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
      adapter->vulkan->GetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  GschedMatrixShape *best = &adapter->adapter.limits.matrix;
  g_autofree VkCooperativeMatrixPropertiesKHR *kinds = NULL;
  guint32 count = 0;

  if (!can_run_matrix_shaders (adapter) || list == NULL || list (adapter->handle, &count, NULL) != VK_SUCCESS)
    return;
  kinds = g_new0 (VkCooperativeMatrixPropertiesKHR, count + 1);
  for (guint32 i = 0; i < count; i++)
    kinds[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
  if (list (adapter->handle, &count, kinds) != VK_SUCCESS)
    return;

  for (guint32 i = 0; i < count; i++)
    {
      GschedMatrixShape shape = {
        .rows = kinds[i].MSize,
        .columns = kinds[i].NSize,
        .depth = kinds[i].KSize,
        .subgroup_size = adapter->adapter.subgroup_size,
      };

      if (!sums_f16_in_f32 (&kinds[i]) || !gsched_matrix_shape_is_valid (&shape))
        continue;
      if (best->rows == 0 || measure_misfit (&shape) < measure_misfit (best))
        *best = shape;
    }
}
