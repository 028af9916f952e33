/* Bytes that a binding's own arrays can stand on.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_bytes_allocate (gint64 size, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_bytes_get_address (GBytes *bytes);

G_END_DECLS
