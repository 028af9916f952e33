/* What a scheduler needs of its statistics.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-ledger.h"
#include "gsched-statistics.h"

struct _GschedStatistics
{
  GObject parent_instance;
  GschedCounts counts;
};
