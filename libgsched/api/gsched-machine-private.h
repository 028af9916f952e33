/* What other classes need of a machine.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-machine.h"
#include "plan/gsched-machine-model.h"

/* Takes over the reference to @model. Gives NULL for NULL. */
GschedMachine *gsched_machine_new_take (GschedMachineModel *model);
GschedMachineModel *gsched_machine_get_model (GschedMachine *self);
