/* The last steps of a compilation: from its program to a schedule, and from that to an executable.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* Plans, opens devices and makes pipelines, which may take long. On success the compilation has a schedule, and either
 * an executable or a @run_error. */
gboolean gsched_compilation_finish (GschedCompilation *compilation, GCancellable *cancellable, GError **error);
/* Only makes the schedule, for a compilation that is then freed: it shows what a run would need. */
gboolean gsched_compilation_plan (GschedCompilation *compilation, GCancellable *cancellable, GError **error);
