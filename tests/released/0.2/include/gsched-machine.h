/* A description of devices that graphs can be planned for.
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

#define GSCHED_TYPE_MACHINE (gsched_machine_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedMachine, gsched_machine, GSCHED, MACHINE, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedMachine *gsched_machine_new_from_json (const char *json, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedMachine *gsched_machine_new_from_file (GFile *file, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedMachine *gsched_machine_with_devices (GschedMachine *self, const char *const *devices, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedMachine *gsched_machine_with_memory_limit (GschedMachine *self, guint64 limit);
GSCHED_AVAILABLE_IN_ALL
char *gsched_machine_to_json (GschedMachine *self);

G_END_DECLS
