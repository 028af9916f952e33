/* The files that one GLSL shader includes: finds them, reads them, and lists them in the order of their #include lines.
 *
 * A file is looked for in these folders, and the first that has it wins:
 *
 *   1. for #include "name" alone, the folder of the file that has that line;
 *   2. each include folder, in order;
 *   3. the shader's own folder.
 *
 * A list belongs to one compilation on one thread, so it has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"
#include "kernel/gsched-glsl-source.h"

/* One #include line, and the file that it led to. */
typedef struct
{
  char *requested;    /* the name in that line */
  gboolean is_quoted; /* "name", not <name> */
  guint32 depth;      /* 1 for a line of the shader itself, 2 for one of a file that it includes, and so on */
  GFile *folder;      /* that the file is in */
  char *path;         /* of the file, for messages */
  char *text;
} GschedInclude;

typedef GSCHED_VECTOR (GschedInclude) GschedIncludes;

/* Finds and reads the file for the next #include line of @glsl, and appends it. */
gboolean gsched_includes_add (GschedIncludes *includes,
                              const GschedGlsl *glsl,
                              const char *requested,
                              gboolean is_quoted,
                              guint32 depth,
                              GError **error);
/* The #include lines alone, with no word of what they led to. */
GBytes *gsched_includes_save_lines (const GschedIncludes *includes);
/* Fills an empty list with the files that such @lines lead to today. Returns FALSE if one cannot be read. */
gboolean gsched_includes_follow_lines (GschedIncludes *includes, const GschedGlsl *glsl, GBytes *lines);
void gsched_includes_clear (GschedIncludes *includes);

/* Returns a shader's or an included file's text as UTF-8 that ends with a NUL and has no byte order mark. */
char *gsched_glsl_clean_text (const char *name, const char *text, gsize length, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedIncludes, gsched_includes_clear)
