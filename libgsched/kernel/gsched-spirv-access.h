/* The access tracer: finds which buffers a shader reads and which it writes, so that work can be ordered by that.
 *
 * It looks at what the code does. Qualifiers such as readonly are optional, and many shaders leave them out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Returns a new array with a GschedAccess for each id of @code, which is a valid module after gsched_spirv_strip().
 * Only the elements of buffer variables mean anything. */
guint8 *gsched_spirv_find_accesses (GBytes *code);
