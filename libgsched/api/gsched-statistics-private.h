/* What a scheduler needs of its statistics.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-statistics.h"
#include "eager/gsched-counts.h"

struct _GschedStatistics
{
  GObject parent_instance;
  GschedCounts counts;
};
