/* Finds which optional features of a device a SPIR-V module needs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Adds to @features the GSCHED_FEATURE_BIT() of each that @code, a valid module, needs. Fails if it needs one that
 * gsched enables on no device. */
gboolean gsched_spirv_find_features (GBytes *code, guint64 *features, GError **error);
