/* Asks the driver's compiler which pipelines keep registers in memory, and prints those as TAP comments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

/* Names the work that is compiled from now on. A test calls it before it makes its context. @name must last. */
void watch_spills (const char *name);
