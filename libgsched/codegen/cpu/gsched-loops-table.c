/* Gathers the loops of one instruction set.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

const GschedCpuLoops ISA_SYMBOL (loops) = {
  .name = G_STRINGIFY (GSCHED_ISA),
  .fuses = FUSES,
  .panel_width = MAX (TILE_VECTORS * VECTOR_BYTES, GSCHED_VECTOR_BYTES) / sizeof (float),
  .find_opcode = ISA_SYMBOL (find_opcode),
  .find_cast = ISA_SYMBOL (find_cast),
  .find_format = ISA_SYMBOL (find_format),
  .find_fold = ISA_SYMBOL (find_fold),
  .find_scan = ISA_SYMBOL (find_scan),
  .find_product = ISA_SYMBOL (find_product),
  .weigh_channels = ISA_SYMBOL (weigh_channels),
  .run_chain = ISA_SYMBOL (run_chain),
  .sigmoid = ISA_SYMBOL (sigmoid),
  .copy = ISA_SYMBOL (copy),
};
