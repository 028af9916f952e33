/* Includes SPIRV-Tools. Its header defines a constant, which in C would clash between any two files that include it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#pragma weak kDefaultMaxIdBound

#include <spirv-tools/libspirv.h>
