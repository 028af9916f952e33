/* Lowers a copy of a whole tensor or of a rectangle. One whose sides may overlap goes through a new temporary.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-lowerer.h"

gboolean gsched_lower_copy (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error);
