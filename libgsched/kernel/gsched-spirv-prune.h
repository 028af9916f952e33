/* Removes the bindings that a module declares and never uses.
 *
 * A shared header may declare a multisampled image or an acceleration structure for every shader of a project. The
 * module then has the capability for it, which a driver refuses unless the feature is enabled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Returns a copy of the valid @code without those variables, their types, and the capabilities that only they need. No
 * id changes. In @code, no array of bindings that is used may lack a length. */
GBytes *gsched_spirv_prune (GBytes *code);
