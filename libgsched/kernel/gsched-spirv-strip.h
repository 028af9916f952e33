/* Takes out of a SPIR-V module what compilers add for debuggers and other tools, and what never changes a result.
 *
 * Slang and DXC emit such things, and validators and drivers refuse those that are newer than they are, or that need
 * an extension of the device. They are the name of the source language, debug information, and HLSL's semantics, types
 * and counter buffers. Names stay, and so does debugPrintfEXT().
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Returns a new module. @code is aligned, in the host's byte order and has a header, but need not be valid. */
GBytes *gsched_spirv_strip (GBytes *code);
