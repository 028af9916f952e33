/* Entry points: the functions of a SPIR-V module at which a shader may start.
 *
 * A module may have several, each with its own buffers, push constants, shared memory and workgroup size. One of them
 * is cut out as a module of its own, so that all later code, and the driver, see only what belongs to it.
 *
 * @code is a valid module throughout.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Returns the names of the compute entry points, in the module's order. */
char **gsched_spirv_list_entry_points (GBytes *code);

/* Returns a module whose only entry point is the compute one called @name, which must exist. That is @code itself if it
 * has no other.
 *
 * With @keeps_interface, what a user may set stays even if this entry point does not use it: all specialization
 * constants and, before SPIR-V 1.4, where an entry point does not list its own, all bindings. */
GBytes *gsched_spirv_extract_entry_point (GBytes *code, const char *name, gboolean keeps_interface);
