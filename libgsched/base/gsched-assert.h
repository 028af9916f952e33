/* Invariants. An assertion says what the library's own code guarantees; what a user gives is checked with a GError.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* States an invariant. It is checked in builds with a sanitizer, without optimisation or with -Dassertions=true. Other
 * builds compile the expression and never evaluate it, so it must have no side effect. */
#ifdef GSCHED_ENABLE_ASSERTIONS
#define gsched_assert(expression) g_assert (expression)
#else
#define gsched_assert(expression) ((void) (0 && (expression)))
#endif
