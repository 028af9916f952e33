/* Finds the optional atomic operations that a SPIR-V module does in buffers and in shared memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-atomics.h"
#include "kernel/gsched-spirv.h"

/* @code is a valid module. Those on images are among the features of their variables (gsched-spirv-features.h). */
guint64 gsched_spirv_find_atomics (GBytes *code);
/* The operation in buffers that @capability allows, as a set; 0 if it is not about atomics. */
guint64 gsched_spirv_capability_get_atomic (SpvCapability capability);
