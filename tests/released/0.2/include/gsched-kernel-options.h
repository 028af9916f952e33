/* How to make a kernel of a shader: its macros, its include folders, its entry point and its subgroup size.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_KERNEL_OPTIONS (gsched_kernel_options_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedKernelOptions, gsched_kernel_options, GSCHED, KERNEL_OPTIONS, GObject)

GSCHED_AVAILABLE_IN_0_2
GschedKernelOptions *gsched_kernel_options_new (void);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_options_set_defines (GschedKernelOptions *self, const char *const *defines);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_options_add_include_folder (GschedKernelOptions *self, GFile *folder);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_options_set_entry_point (GschedKernelOptions *self, const char *name);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_options_set_subgroup_size (GschedKernelOptions *self, guint size);

G_END_DECLS
