/* Reads an ONNX model as a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"
#include "api/gsched-options-private.h"

GschedGraph *
gsched_onnx_load (GFile *file, const GschedPlanOptions *options, GCancellable *cancellable, GError **error);
