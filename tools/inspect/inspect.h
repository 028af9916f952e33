/* What the parts of gsched-inspect share. It uses only the library's public API.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <json-glib/json-glib.h>

/* The command line. A GOptionError means wrong usage. */
typedef struct
{
  const char *file;
  gboolean json;
  char *devices;
  char *memory_limit;
  char *machine;
  char *effort;
  char **dims;
  char **params;
  char **inputs;
  char **outputs;
  int repeat;
} Arguments;

#define usage_error(error, ...) (g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), FALSE)

gboolean command_devices (const Arguments *arguments, GError **error);
gboolean command_plan (const Arguments *arguments, GError **error);
gboolean command_run (const Arguments *arguments, GError **error);

/* A graph file, loaded and compiled as the command line asks. */
typedef struct
{
  GschedContext *context;
  GschedGraph *graph;
  GschedPlanOptions *options;
  GschedPlan *plan;
  GHashTable *inputs; /* name → GschedBuffer */
} Job;

GschedContext *open_context (const Arguments *arguments, GError **error);
gboolean job_load (Job *job, const Arguments *arguments, GError **error);
gboolean job_compile (Job *job, const Arguments *arguments, GError **error);
void job_clear (Job *job);
/* Splits NAME=VALUE at the first "=". Returns the name. */
char *split_assignment (const char *text, const char *option, const char **value, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, job_clear)

/* A .npy file, or an image. */
GschedBuffer *load_array (GschedContext *context, const char *path, const char *dtype, GError **error);
/* Whether save_array() could write such an array to @path. */
gboolean check_savable (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error);
gboolean save_array (GschedBuffer *buffer, const char *path, GError **error);

/* These write a line, with control characters other than line breaks made visible. */
void print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);
void print_error (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* UTF-8 in any locale. */
void print_json (const char *json);
char *format_time (double microseconds);
char *format_bytes (guint64 bytes);
