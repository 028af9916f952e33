/* The machine file: a machine model as JSON, so that a graph can be planned for hardware that is not at hand.
 *
 * docs/files.md describes the format. A model that is written and read again gives the same plans.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"

/* The caller owns what these return. */
GschedMachineModel *gsched_machine_file_read (GBytes *text, GError **error);
char *gsched_machine_file_write (const GschedMachineModel *model);
