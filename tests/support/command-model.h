/* Builds lists of commands for the backend of the_device, beside a model of what they do.
 *
 * Adding a command also carries it out on a copy of the memory, with which the device's is compared in the end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-kernel-private.h"
#include "support/backends.h"

/* The memory has states and other small things, then what is copied, and then what is written. It ends within a word.
 */
#define SOURCES 16384
#define TARGETS 32768
#define BYTES 65535
#define WORD ((guint64) 4)
/* No device needs more. */
#define ALIGNMENT ((guint64) 256)
#define MAX_COMMANDS 1200
#define NOWHERE G_MAXUINT64

/* What a command points to. */
typedef struct
{
  GschedRegion regions[GSCHED_N_TEST_REGIONS];
  GschedRegion predicate;
  GschedRegion size_from;
  GschedTest test;
  GschedBox box;
} Details;

typedef struct
{
  GschedBlock *own;
  GschedBlock *staging;
  GschedKernelDef *kernel;
  GschedPipeline *pipeline;
  GRand *random;
  guint64 point;
  guint8 expected[BYTES];

  guint64 predicate; /* of the commands that are added next, or NOWHERE */
  gboolean is_one_layer;
  GschedCommand commands[MAX_COMMANDS];
  Details details[MAX_COMMANDS];
  guint32 first_links[MAX_COMMANDS + 1];
  guint32 links[MAX_COMMANDS];
  guint32 count;
} Model;

extern Model the_model;

/* Opens the_backend. The memory starts with zeros up to the sources, and is random after them. */
void model_open (void);
/* Runs @check on the device as it is, and on a GPU again with the least that Vulkan allows, or less. */
void model_on_each_driver (void (*check) (void));

/* These reach the model's copy of the memory. */
guint32 model_get_word (guint64 offset);
void model_set_word (guint64 offset, guint32 word);
/* Gives the device what a test has put into that copy. */
void model_upload (void);
void model_compare (void);

/* Unless all are one layer, each command follows the one before. The model's predicate encloses a test. */
void model_add_test (GschedTest test, guint64 state, guint64 flag, guint flag_bytes, guint64 index);
void model_add_fill (guint64 offset, guint64 size, const char *pattern);
void model_add_copy (guint64 from, guint64 to, guint64 size);
/* Copies packed rows to ones that have a @gap between them. */
void model_add_box (guint64 from, guint64 to, guint64 row_bytes, guint64 n_rows, guint64 gap);
/* Counts the invocations into the words at @offset. The @n_axes words at @size_from lower @size. */
void
model_add_sized_kernel (guint64 offset, const guint64 size[3], guint64 size_from, guint n_axes, gboolean is_signed);
/* The same for two rows of invocations, and no such words. */
void model_add_kernel (guint64 offset, guint64 width);

GschedCommandList model_finish_list (void);
void model_submit (GschedSubmission submission);
/* Submits the commands, and compares. */
void model_perform (void);
