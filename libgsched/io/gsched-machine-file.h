/* The machine file: a model as JSON.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"

GschedMachineModel *gsched_machine_file_read (GBytes *text, GError **error);
char *gsched_machine_file_write (const GschedMachineModel *model);
