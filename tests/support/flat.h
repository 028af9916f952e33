/* Checks that a long life takes no more than a short one: of the heap, of file descriptors and of Vulkan's objects.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "support/harness.h"

/* Calls @step until the caches are full, and then @quick more times, or @thorough with "-m thorough". Its @number
 * counts from 0. It must keep() nothing, and the context must not validate, since the layer remembers every submission.
 */
void assert_flat (void (*step) (gpointer data, guint number), gpointer data, guint quick, guint thorough);
