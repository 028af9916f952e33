/* Takes the place of the ONNX loader in a build without it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx.h"

GschedGraphDef *
gsched_onnx_load (GFile *file, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error)
{
  return gsched_fail_null (error, UNSUPPORTED, "This build of gsched cannot load ONNX models");
}
