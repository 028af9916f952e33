/* Short ways to give the Vulkan backend commands on images, and to run them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-variant.h"
#include "support/backends.h"

#define STAGING_BYTES (4 * GSCHED_MIB)
/* Tests read the first half of the staging block, and write the second. */
#define RESULTS (STAGING_BYTES / 2)
#define UNTOUCHED 0xa5
#define MAX_COMMANDS 64
#define MAX_REGIONS 6

#define HEAD                                                                                                           \
  "#version 450\n#extension GL_EXT_buffer_reference : enable\nlayout (local_size_x = 1) in;\n"                         \
  "#define P ivec2 (gl_GlobalInvocationID.xy)\n"
#define OUT "layout (binding = 0) writeonly buffer Y { vec4 y[]; };\n"
#define REGIONS(...) (const GschedRegion[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const GschedRegion[]){ __VA_ARGS__ }))

/* The memory of the open backend, and the commands that have not been recorded yet. */
typedef struct
{
  const GschedLimits *limits;
  GschedBlock *staging;
  GschedBlock *images;
  guint64 images_used;
  guint64 point;
  GschedCommand commands[MAX_COMMANDS];
  GschedRegion regions[MAX_COMMANDS][MAX_REGIONS];
  guint32 count;
} BareGpu;

extern BareGpu the_gpu;

/* Opens the_backend. Returns the bytes of the staging block, whose first half is random. */
guint8 *open_gpu (void);
/* Runs @check on the driver as it is, and as older ones would be. */
void on_each_driver (void (*check) (void));

/* Bytes of the staging block: any, or the first of the results. */
GschedRegion linear (guint64 offset, guint64 size, GschedAccess access);
GschedRegion results (guint64 size);

GschedImageType flat (GschedFormat format, guint32 width, guint32 height);
/* An image after the ones before it. */
GschedRegion place (GschedImageType type);
/* The same image, for a command that starts its life. */
GschedRegion fresh (GschedRegion image);

/* The pipeline for tensors of those @names, with @state for the binding "x" if that is not NULL. */
GschedPipeline *compile_pipeline (const char *source, const char *const *names, const GschedSamplerState *state);

/* Each command follows the one before. */
void add_upload (guint64 offset, GschedRegion image);
void add_download (GschedRegion image);
void add_fill (GschedRegion image, const char *pattern);
GschedCommand *
add_kernel (GschedPipeline *pipeline, guint64 width, guint64 height, const GschedRegion *regions, guint32 n_regions);

GschedRecording *record_commands (GError **error);
void replay (GschedRecording *recording);
/* Both of these. Returns the results. */
gpointer run_commands (void);

void assert_vec4 (const float *got, float r, float g, float b, float a);
