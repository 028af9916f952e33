/* Compiles the backend's own kernels, each at its first use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

typedef struct
{
  const guint32 *words;
  gsize size;
} Code;

#include "builtins.inc"

G_STATIC_ASSERT (G_N_ELEMENTS (codes) == GSCHED_VK_N_BUILTINS);

GschedPipeline *
gsched_vk_get_builtin (GschedVkDevice *device, GschedVkBuiltin builtin, GError **error)
{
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
