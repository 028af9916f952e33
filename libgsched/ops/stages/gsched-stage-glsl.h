/* Writes the shader of a stage.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ops/stages/gsched-stage.h"

#define GSCHED_STAGE_WORKGROUP 256

gint64 gsched_stage_count_workgroups (const GschedStage *stage);

/* Sizes are specialization constants, so that stages of one form share a shader. Their values are added to @compiled.
 */
char *gsched_stage_write_glsl (const GschedStage *stage, GschedStageKernel *compiled);

/* A product's tiles have this many rows and columns for each of 16 × 16 invocations; with 0, each element has its own.
 */
int gsched_product_choose_tile (const GschedProduct *product);
/* Sets the splits and the depth, so that a small product fills a GPU and a deep one stays within a driver's limits. */
void gsched_product_split (GschedProduct *product, const GschedTarget *target);
