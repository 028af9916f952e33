/* Compiles GLSL with shaderc, and keeps the results in the disk cache.
 *
 * shaderc is built on glslang, which prints thousands of lines to the program's standard output for text that has a
 * byte order mark or an unsuitable #version. So the text is checked for those before shaderc sees it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-glsl.h"

#include <shaderc/shaderc.h>

#include "base/gsched-cache.h"
#include "base/gsched-files.h"
#include "base/gsched-text.h"

/* Stops a file that includes itself. */
#define MAX_INCLUDE_DEPTH 32
/* Files that include each other twice would otherwise be read 2³² times. */
#define MAX_INCLUDES 4096

/* What the include callback knows during one run of shaderc. */
typedef struct
{
  const GschedGlsl *glsl;
  guint n_includes; /* so far */
} Includer;

/* shaderc_compile_into_spv(), or shaderc_compile_into_preprocessed_text(). */
typedef shaderc_compilation_result_t (*CompileFunc) (shaderc_compiler_t,
                                                     const char *,
                                                     size_t,
                                                     shaderc_shader_kind,
                                                     const char *,
                                                     const char *,
                                                     shaderc_compile_options_t);

/* Returns the text as UTF-8 that ends with a NUL and has no byte order mark. */
static char *
clean_text (const char *name, const char *text, gsize length, GError **error)
{
  g_autoptr (GBytes) saved = g_bytes_new_static (text, length);
  g_autoptr (GBytes) decoded = gsched_text_decode (saved);

  if (decoded == NULL)
    return gsched_fail_null (error, SHADER, "%s starts as UTF-16 text, and is damaged", name);
  text = g_bytes_get_data (decoded, &length);
  if (length > 0 && memchr (text, '\0', length) != NULL)
    return gsched_fail_null (error, SHADER, "%s is not GLSL text: it holds a zero byte, as SPIR-V does", name);
  return g_utf8_make_valid (length > 0 ? text : "", (gssize) length);
}

static const char *
skip_blanks_and_comments (const char *text)
{
  for (;;)
    {
      text += strspn (text, " \t\r\n");
      if (g_str_has_prefix (text, "//"))
        text += strcspn (text, "\r\n");
      else if (g_str_has_prefix (text, "/*") && strstr (text + 2, "*/") != NULL)
        text = strstr (text + 2, "*/") + 2;
      else
        return text;
    }
}

/* The text must start with the #version of a GLSL that has compute shaders. */
static gboolean
check_version (const char *name, const char *text, GError **error)
{
  g_autoptr (GRegex) pattern =
      g_regex_new ("^#[ \t]*version[ \t]+(4[2-6]0([ \t]+core)?|3[12]0[ \t]+es)[ \t]*($|[\r\n/])", 0, 0, NULL);

  if (!g_regex_match (pattern, skip_blanks_and_comments (text), 0, NULL))
    return gsched_fail (error, SHADER,
                        "%s must start with a line such as “#version 450” (420 to 460, 310 es or 320 es)", name);
  return TRUE;
}

static char *
read_include (Includer *includer, const char *path, gsize depth, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GBytes) contents = NULL;

  includer->n_includes++;
  if (depth > MAX_INCLUDE_DEPTH || includer->n_includes > MAX_INCLUDES)
    return gsched_fail_null (error, SHADER, "includes go past the limit of %d deep or %d in all", MAX_INCLUDE_DEPTH,
                             MAX_INCLUDES);
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return gsched_fail_null (error, SHADER, "%s is not a file", path);
  contents = gsched_file_load (file, GSCHED_MAX_SHADER_BYTES, NULL, error);
  if (contents == NULL)
    return NULL;
  return clean_text (path, g_bytes_get_data (contents, NULL), g_bytes_get_size (contents), error);
}

/* The absolute path of the file that an #include in @requester names. "name" in an included file is beside that file.
 * Every other "name", and each <name>, is in the shader's folder. */
static char *
find_include (const GschedGlsl *glsl, const char *requested, int type, const char *requester, gsize depth)
{
  gboolean is_beside_requester = depth > 1 && type == shaderc_include_type_relative;
  g_autofree char *folder = NULL;
  g_autofree char *absolute_folder = NULL;

  if (is_beside_requester)
    folder = g_path_get_dirname (requester);
  else
    folder = g_strdup (glsl->folder != NULL ? glsl->folder : ".");
  absolute_folder = g_canonicalize_filename (folder, NULL);
  return g_canonicalize_filename (requested, absolute_folder);
}

/* shaderc calls this for each #include, and gives the result back to release_include(). */
static shaderc_include_result *
resolve_include (void *data, const char *requested, int type, const char *requester, size_t depth)
{
  Includer *includer = data;
  g_autofree char *path = find_include (includer->glsl, requested, type, requester, depth);
  g_autoptr (GError) error = NULL;
  char *text = read_include (includer, path, depth, &error);
  shaderc_include_result *result = g_new0 (shaderc_include_result, 1);

  if (error == NULL)
    {
      result->source_name = g_steal_pointer (&path);
      result->content = text;
    }
  else
    {
      /* An empty name tells shaderc that the content is an error's message. */
      result->source_name = g_strdup ("");
      result->content = g_strdup (error->message);
    }
  result->source_name_length = strlen (result->source_name);
  result->content_length = strlen (result->content);
  return result;
}

static void
release_include (void *data, shaderc_include_result *result)
{
  g_free ((char *) result->source_name);
  g_free ((char *) result->content);
  g_free (result);
}

/* "NAME" alone defines it as 1, as in a C compiler. */
static void
add_define (shaderc_compile_options_t options, const char *define)
{
  gsize name_length = strcspn (define, "=");
  const char *value = define[name_length] == '=' ? define + name_length + 1 : "1";

  shaderc_compile_options_add_macro_definition (options, define, name_length, value, strlen (value));
}

/* @text is that of @glsl after clean_text(). */
static GBytes *
run_shaderc (CompileFunc compile, const GschedGlsl *glsl, const char *text, GError **error)
{
  shaderc_compiler_t compiler = shaderc_compiler_initialize ();
  shaderc_compile_options_t options = shaderc_compile_options_initialize ();
  shaderc_compilation_result_t result;
  Includer includer = { .glsl = glsl };
  GBytes *output = NULL;

  /* No optimisation is asked for: it would strip names and unused bindings, and drivers optimise anyway. */
  shaderc_compile_options_set_target_env (options, shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_2);
  shaderc_compile_options_set_include_callbacks (options, resolve_include, release_include, &includer);
  for (gsize i = 0; glsl->defines != NULL && glsl->defines[i] != NULL; i++)
    add_define (options, glsl->defines[i]);

  result = compile (compiler, text, strlen (text), shaderc_compute_shader, glsl->name, "main", options);
  if (shaderc_result_get_compilation_status (result) == shaderc_compilation_status_success)
    output = g_bytes_new (shaderc_result_get_bytes (result), shaderc_result_get_length (result));
  else
    {
      g_autofree char *message = g_utf8_make_valid (shaderc_result_get_error_message (result), -1);

      g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_SHADER, g_strchomp (message));
    }

  shaderc_result_release (result);
  shaderc_compile_options_release (options);
  shaderc_compiler_release (compiler);
  return output;
}

/* A name, perhaps with parameters as in "SQUARE(x)", and perhaps "=" with a value on the same line. */
static gboolean
is_define (const char *text)
{
  return g_utf8_validate (text, -1, NULL) &&
         g_regex_match_simple ("^[A-Za-z_]\\w*(\\([\\w, ]*\\))?(=[^\r\n]*)?\\z", text, 0, 0);
}

static gboolean
check_defines (const char *const *defines, GError **error)
{
  for (gsize i = 0; defines != NULL && defines[i] != NULL; i++)
    if (!is_define (defines[i]))
      return gsched_fail (error, INVALID, "The define “%s” must be NAME or NAME=VALUE, on one line", defines[i]);
  return TRUE;
}

/* The text with its includes in place, and without the #line directives, which name files of this machine. */
static char *
expand_includes (const GschedGlsl *glsl, const char *text, GError **error)
{
  g_autoptr (GRegex) line_directive = NULL;
  g_autoptr (GBytes) expanded = NULL;

  if (!g_regex_match_simple ("#\\s*include\\b", text, 0, 0))
    return g_strdup (text);

  expanded = run_shaderc (shaderc_compile_into_preprocessed_text, glsl, text, error);
  if (expanded == NULL)
    return NULL;
  line_directive = g_regex_new ("^#line .*\n", G_REGEX_MULTILINE, 0, NULL);
  return g_regex_replace_literal (line_directive, g_bytes_get_data (expanded, NULL),
                                  (gssize) g_bytes_get_size (expanded), 0, "", 0, error);
}

/* All that the SPIR-V depends on: the versions of gsched and shaderc, the defines, and the text with its includes. */
static char *
make_cache_key (const GschedGlsl *glsl, const char *expanded)
{
  g_autofree char *defines = NULL;

  if (glsl->defines != NULL)
    defines = g_strjoinv ("\n", (char **) glsl->defines);
  return g_strjoin ("\n\n", GSCHED_VERSION_STRING, GSCHED_SHADERC_VERSION, defines != NULL ? defines : "", expanded,
                    NULL);
}

GBytes *
gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error)
{
  g_autofree char *text = clean_text (glsl->name, glsl->text, glsl->length, error);
  g_autofree char *expanded = NULL;
  g_autofree char *key = NULL;
  GBytes *spirv;

  if (text == NULL)
    return NULL;
  if (!check_version (glsl->name, text, error))
    return NULL;
  if (!check_defines (glsl->defines, error))
    return NULL;
  expanded = expand_includes (glsl, text, error);
  if (expanded == NULL)
    return NULL;

  key = make_cache_key (glsl, expanded);
  spirv = gsched_cache_load ("spirv", key);
  if (spirv == NULL)
    {
      /* Not the expanded text, so that an error names the file and the line that the author sees. */
      spirv = run_shaderc (shaderc_compile_into_spv, glsl, text, error);
      if (spirv == NULL)
        return NULL;
      gsched_cache_store ("spirv", key, g_bytes_get_data (spirv, NULL), g_bytes_get_size (spirv));
    }

  *standalone = g_steal_pointer (&expanded);
  return spirv;
}
