/* Lowers a kernel's node, with the copies of the views that it cannot bind where they lie.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-lowerer.h"

gboolean gsched_lower_kernel (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error);
