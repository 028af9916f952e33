/* The parts of the shim. Each puts its own functions before some of Vulkan's.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "support/shim.h"

/* A part keeps what it wraps in a struct named real. There is one driver, so that is the same for every device, and
 * is not written again while other threads call it. */
#define LAYER_DECLARE(function) PFN_vk##function function;
#define LAYER_WRAP(wrapper)                                                                                            \
  if (function != NULL && g_str_equal (name, "vk" #wrapper))                                                           \
    {                                                                                                                  \
      if (real.wrapper != (PFN_vk##wrapper) function)                                                                  \
        real.wrapper = (PFN_vk##wrapper) function;                                                                     \
      return (PFN_vkVoidFunction) (wrapper);                                                                           \
    }

PFN_vkVoidFunction copy_engine_wrap (const char *name, PFN_vkVoidFunction function);
PFN_vkVoidFunction faults_wrap (const char *name, PFN_vkVoidFunction function);
PFN_vkVoidFunction recycling_wrap (const char *name, PFN_vkVoidFunction function);
void faults_reset (void);
