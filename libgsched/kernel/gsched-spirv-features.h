/* Finds which optional features of a device a SPIR-V module needs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv-images.h"

/* Adds to @features the GSCHED_FEATURE_BIT() of each that @code, a valid module, needs. Fails if it needs one that
 * gsched enables on no device. */
gboolean gsched_spirv_find_features (GBytes *code, guint64 *features, GError **error);
/* The valid @code without its declarations of extensions that gsched does not enable, or NULL if it has none. The
 * result is valid only if nothing uses them. */
GBytes *gsched_spirv_drop_unknown_extensions (GBytes *code);
/* The features that the code needs for @variable and that no capability tells. @length is that which its array was
 * given, or 0 if it stays as declared. */
guint64 gsched_image_variable_find_features (const GschedImageVariable *variable, guint32 length);

/* Whether @capability is one that a module may declare and no driver is given. It is for bindings that reflection
 * refuses unless they are unused, or for arrays to which a variant gives a length. So gsched_spirv_prune() drops it. */
gboolean gsched_spirv_capability_is_pruned (SpvCapability capability);
/* Whether @code declares such a capability. */
gboolean gsched_spirv_needs_pruning (GBytes *code);
