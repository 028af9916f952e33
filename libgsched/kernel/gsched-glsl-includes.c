/* Finds and reads the files that a GLSL shader includes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-glsl-includes.h"

#include <gio/gio.h>

#include "base/gsched-files.h"
#include "base/gsched-text.h"

/* Stops a file that includes itself. */
#define MAX_INCLUDE_DEPTH 32
/* Files that include each other twice would otherwise be read 2³² times. */
#define MAX_INCLUDES 4096

/* Saved lines, each with its name, whether that is quoted, and its depth. */
#define LINES_TYPE G_VARIANT_TYPE ("a(aybu)")

char *
gsched_glsl_clean_text (const char *name, const char *text, gsize length, GError **error)
{
  g_autoptr (GBytes) saved = g_bytes_new_static (text, length);
  g_autoptr (GBytes) decoded = gsched_text_decode (saved);
  char *clean;

  if (decoded == NULL)
    return gsched_fail_null (error, SHADER, "%s starts as UTF-16 text, and is damaged", name);
  text = g_bytes_get_data (decoded, &length);
  if (length > 0 && memchr (text, '\0', length) != NULL)
    return gsched_fail_null (error, SHADER, "%s is not GLSL text: it holds a zero byte, as SPIR-V does", name);
  clean = g_utf8_make_valid (length > 0 ? text : "", (gssize) length);

  /* GLSL may end a line with CR alone, which shaderc's preprocessor does not count as one. */
  for (char *at = clean; (at = strchr (at, '\r')) != NULL; at++)
    if (at[1] != '\n')
      *at = '\n';
  return clean;
}

/* The folder of the file that has the next #include line, which is at @depth. */
static GFile *
get_requesters_folder (const GschedIncludes *includes, const GschedGlsl *glsl, guint32 depth)
{
  for (guint32 i = includes->len; depth > 1 && i > 0; i--)
    if (includes->data[i - 1].depth == depth - 1)
      return includes->data[i - 1].folder;
  return glsl->folder;
}

/* The list borrows its folders. */
static GPtrArray *
list_folders (const GschedIncludes *includes, const GschedGlsl *glsl, gboolean is_quoted, guint32 depth)
{
  GPtrArray *folders = g_ptr_array_new ();

  if (is_quoted)
    g_ptr_array_add (folders, get_requesters_folder (includes, glsl, depth));
  if (glsl->include_folders != NULL)
    g_ptr_array_extend (folders, glsl->include_folders, NULL, NULL);
  if (!g_ptr_array_find (folders, glsl->folder, NULL))
    g_ptr_array_add (folders, glsl->folder);
  return folders;
}

static GFile *
find_file (GPtrArray *folders, const char *requested, GCancellable *cancellable, GError **error)
{
  g_autoptr (GString) tried = g_string_new (NULL);

  for (guint i = 0; i < folders->len; i++)
    {
      g_autoptr (GFile) file = gsched_file_resolve (folders->pdata[i], requested);
      g_autofree char *path = NULL;

      if (g_file_query_file_type (file, G_FILE_QUERY_INFO_NONE, cancellable) == G_FILE_TYPE_REGULAR)
        return g_steal_pointer (&file);
      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return NULL;
      path = g_file_get_parse_name (file);
      g_string_append_printf (tried, i == 0 ? "%s is not a file" : ", nor is %s", path);
    }
  return gsched_fail_null (error, SHADER, "%s", tried->str);
}

gboolean
gsched_includes_add (GschedIncludes *includes,
                     const GschedGlsl *glsl,
                     const char *requested,
                     gboolean is_quoted,
                     guint32 depth,
                     GError **error)
{
  g_autoptr (GPtrArray) folders = list_folders (includes, glsl, is_quoted, depth);
  g_autoptr (GFile) file = NULL;
  g_autoptr (GBytes) contents = NULL;
  g_autofree char *path = NULL;
  GschedInclude include = { .is_quoted = is_quoted, .depth = depth };

  if (depth > MAX_INCLUDE_DEPTH || includes->len >= MAX_INCLUDES)
    return gsched_fail (error, SHADER, "includes go past the limit of %d deep or %d in all", MAX_INCLUDE_DEPTH,
                        MAX_INCLUDES);
  file = find_file (folders, requested, glsl->cancellable, error);
  if (file == NULL)
    return FALSE;
  if (glsl->files != NULL)
    g_ptr_array_add (glsl->files, g_object_ref (file));
  contents = gsched_file_load (file, GSCHED_MAX_SHADER_BYTES, glsl->cancellable, error);
  if (contents == NULL)
    return FALSE;
  path = g_file_get_parse_name (file);
  include.text = gsched_glsl_clean_text (path, g_bytes_get_data (contents, NULL), g_bytes_get_size (contents), error);
  if (include.text == NULL)
    return FALSE;

  include.requested = g_strdup (requested);
  include.folder = g_file_get_parent (file);
  include.path = g_steal_pointer (&path);
  gsched_vector_push (includes, include);
  return TRUE;
}

GBytes *
gsched_includes_save_lines (const GschedIncludes *includes)
{
  g_autoptr (GVariant) lines = NULL;
  GVariantBuilder builder;

  g_variant_builder_init (&builder, LINES_TYPE);
  GSCHED_EACH (include, includes)
    g_variant_builder_add (&builder, "(^aybu)", include->requested, include->is_quoted, include->depth);
  lines = g_variant_ref_sink (g_variant_builder_end (&builder));
  return g_variant_get_data_as_bytes (lines);
}

gboolean
gsched_includes_follow_lines (GschedIncludes *includes, const GschedGlsl *glsl, GBytes *lines)
{
  g_autoptr (GVariant) list = g_variant_ref_sink (g_variant_new_from_bytes (LINES_TYPE, lines, FALSE));

  gsched_assert (includes->len == 0);

  for (gsize i = 0; i < g_variant_n_children (list); i++)
    {
      g_autofree char *requested = NULL;
      gboolean is_quoted;
      guint32 depth;

      g_variant_get_child (list, i, "(^aybu)", &requested, &is_quoted, &depth);
      if (!gsched_includes_add (includes, glsl, requested, is_quoted, depth, NULL))
        return FALSE;
    }
  return TRUE;
}

void
gsched_includes_clear (GschedIncludes *includes)
{
  GSCHED_EACH (include, includes)
    {
      g_free (include->requested);
      g_object_unref (include->folder);
      g_free (include->path);
      g_free (include->text);
    }
  gsched_vector_clear (includes);
}
