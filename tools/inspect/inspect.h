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
  const char *operand; /* a file or a name; NULL if it is left out */
  gboolean json;
  char *devices;
  char *memory_limit;
  gboolean measures;
  char **defines;
  char **include_folders;
  char *entry_point;
  int subgroup_size;

  char *machine;
  char *effort;
  char *precision;
  char **dims;
  char **params;
  char **inputs;
  char *tiles;
  int overlap;
  int tile_step;
  char *html;
  gboolean shows_steps;
  gboolean shows_reasons;
  gboolean shows_dot;
  gboolean shows_ir;
  char *shader_node;

  char **outputs;
  int repeat;
  gboolean makes_inputs;
  gboolean profiles;
  char *trace;

  char *resource_list;
  char *resource_prefix;
} Arguments;

#define usage_error(error, ...) (g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), FALSE)

/* Ctrl-C cancels it. */
extern GCancellable *interruption;

gboolean command_devices (const Arguments *arguments, GError **error);
gboolean command_kernel (const Arguments *arguments, GError **error);
gboolean command_ops (const Arguments *arguments, GError **error);
gboolean command_pack (const Arguments *arguments, GError **error);
gboolean command_plan (const Arguments *arguments, GError **error);
gboolean command_run (const Arguments *arguments, GError **error);

/* A graph file or a model, loaded and compiled as the command line asks. */
typedef struct
{
  GschedContext *context;
  GschedGraph *graph;
  GschedPlanOptions *options;
  GschedPlan *plan;
  GHashTable *inputs; /* name → GschedBuffer */
} Job;

GschedContext *open_context (const Arguments *arguments, GError **error);
/* Whether the ending of @path is that of an ONNX model. */
gboolean names_model (const char *path);
gboolean job_load (Job *job, const Arguments *arguments, GError **error);
gboolean job_compile (Job *job, const Arguments *arguments, GError **error);
void job_clear (Job *job);
/* Splits NAME=VALUE at the first "=". Returns the name. */
char *split_assignment (const char *text, const char *option, const char **value, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, job_clear)

/* These do nothing without --tile. */
gboolean set_tiles (GschedPlanOptions *options, const Arguments *arguments, GError **error);
void print_tiles (GschedPlan *plan, const Arguments *arguments);

/* A .npy file or a picture, in the type that @tensor needs. For NULL it has the file's own. */
GschedBuffer *load_array (GschedContext *context, const char *path, GschedTensor *tensor, GError **error);
/* Seeded: floats from 0 to 1, any bytes, and wider integers below 100. */
GschedBuffer *
make_random_array (GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GError **error);
/* Whether save_array() could write such an array to @path. A length of -1, which only a run can tell, passes. */
gboolean check_savable (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error);
gboolean save_array (GschedBuffer *buffer, const char *path, GError **error);

/* "png" or "jpeg" if the ending of @path asks for that, or else NULL. */
const char *picture_format (const char *path);
/* By its ending or by its contents. */
gboolean holds_picture (const char *path);
/* These three are load_array(), check_savable() and save_array() for pictures. */
GschedBuffer *load_picture (GschedContext *context, GFile *file, GschedTensor *tensor, GError **error);
gboolean check_picture (const char *path, const char *dtype, const gint64 *shape, gsize rank, GError **error);
gboolean save_picture (GschedBuffer *buffer, GFile *file, const char *format, GError **error);

/* @path may be NULL. */
gboolean check_folder (const char *path, GError **error);
gboolean save_text (const char *path, const char *text, GError **error);
/* @trace may be NULL. */
gboolean save_page (const Job *job, const Arguments *arguments, const char *trace, GError **error);

/* Waits for a run, with a progress bar on a terminal once all the runs have taken a while. Ctrl-C cancels it. */
gboolean await_run (GschedRun *run, int n_done, int n_runs, GError **error);
void hide_progress (void);

/* The spaces that a block adds before its lines. */
#define BLOCK_INDENT 2

/* Lists the loops and the branches of a plan's report, if it has any. */
void print_outline (JsonObject *report);
/* Prints a heading for each branch that @step lies in and @previous, which may be NULL, does not. Returns the indent
 * for the step, where @indent is that of its submission. */
int enter_branches (JsonObject *report, JsonObject *step, JsonObject *previous, int indent);

/* A trace's steps, the slowest first. */
JsonArray *read_profile (const char *trace, GError **error);
void print_profile (JsonArray *profile);

/* These write a line, with control characters made visible. Only an error may hold line breaks. */
void print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);
void print_heading (const char *format, ...) G_GNUC_PRINTF (1, 2);
void print_error (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* UTF-8 in any locale. */
void print_text (const char *text);
void print_json (JsonObject *object);
/* Aligns @cells in columns, under a heading. @sides has an "l" or an "r" for each column. */
void print_table (const char *sides, const GPtrArray *cells);
/* Adds copies of the texts before NULL. */
void add_cells (GPtrArray *cells, ...) G_GNUC_NULL_TERMINATED;

/* These texts last until a few more have been made. */
const char *format_time (double microseconds);
const char *format_bytes (guint64 bytes);
/* A list of strings or integers, with commas. */
const char *format_list (JsonArray *list);

JsonObject *parse_object (const char *json, GError **error);
JsonArray *list_strings (char **strings);

#define EACH_OBJECT(item, array)                                                                                       \
  for (guint item##_index = 0; item##_index < json_array_get_length (array); item##_index++)                           \
    for (JsonObject * (item) = json_array_get_object_element (array, item##_index); (item) != NULL; (item) = NULL)
