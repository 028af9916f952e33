/* What other classes need of a machine.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-machine.h"
#include "plan/gsched-model.h"

/* Takes over the reference to @model. Gives NULL for NULL. */
GschedMachine *gsched_machine_new_take (GschedModel *model);
GschedModel *gsched_machine_get_model (GschedMachine *self);
