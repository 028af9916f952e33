/* Compiles GLSL with shaderc, and keeps the results in the disk cache.
 *
 * A result is cached by all the text that went into it. Which files a shader includes is only known after compiling,
 * so the cache also has the #include lines that the last compilation met. Following those again gives the text of
 * today's files without starting shaderc. If that text was compiled before, then it includes just those files.
 *
 * shaderc is built on glslang, which prints thousands of lines to the program's standard output for text that has a
 * byte order mark or an unsuitable #version. So the text is checked for those before shaderc sees it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-glsl.h"

#include "base/gsched-cache.h"
#include "kernel/gsched-shaderc.h"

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
expand_includes (const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error)
{
  g_autoptr (GBytes) expanded = gsched_shaderc_preprocess (glsl, text, includes, error);
  g_autoptr (GRegex) line_directive = g_regex_new ("^#line .*\n", G_REGEX_MULTILINE, 0, NULL);

  if (expanded == NULL)
    return NULL;
  return g_regex_replace_literal (line_directive, g_bytes_get_data (expanded, NULL),
                                  (gssize) g_bytes_get_size (expanded), 0, "", 0, error);
}

/* All that the SPIR-V depends on beside its includes: the versions of gsched and shaderc, the defines, and the text. */
static char *
make_shader_key (const GschedGlsl *glsl, const char *text)
{
  g_autofree char *defines = NULL;

  if (glsl->defines != NULL)
    defines = g_strjoinv ("\n", (char **) glsl->defines);
  return g_strjoin ("\n\n", GSCHED_VERSION_STRING, GSCHED_SHADERC_VERSION, defines != NULL ? defines : "", text, NULL);
}

/* Each included text comes with its length, so that no two lists give the same key. */
static char *
make_full_key (const char *shader_key, const GschedIncludes *includes)
{
  GString *key = g_string_new (NULL);

  GSCHED_EACH (include, includes)
    g_string_append_printf (key, "#include %zu\n%s", strlen (include->text), include->text);
  return g_string_free (g_string_append (key, shader_key), FALSE);
}

/* Sets @expanded only for a shader that includes something. */
static GBytes *
load_from_cache (const GschedGlsl *glsl, const char *shader_key, char **expanded)
{
  g_autoptr (GBytes) lines = gsched_cache_load ("include-lines", shader_key);
  g_auto (GschedIncludes) includes = { 0 };
  g_autoptr (GBytes) text = NULL;
  g_autofree char *key = NULL;
  GBytes *spirv;

  if (lines == NULL)
    return gsched_cache_load ("spirv", shader_key);
  if (!gsched_includes_follow_lines (&includes, glsl, lines))
    return NULL;

  key = make_full_key (shader_key, &includes);
  text = gsched_cache_load ("glsl", key);
  if (text == NULL)
    return NULL;
  spirv = gsched_cache_load ("spirv", key);
  if (spirv != NULL)
    *expanded = g_strndup (g_bytes_get_data (text, NULL), g_bytes_get_size (text));
  return spirv;
}

/* Sets @expanded only for a shader that includes something. */
static GBytes *
compile_into_cache (const GschedGlsl *glsl, const char *text, const char *shader_key, char **expanded, GError **error)
{
  g_auto (GschedIncludes) includes = { 0 };
  g_autoptr (GBytes) spirv = gsched_shaderc_compile (glsl, text, &includes, error);
  g_autofree char *key = NULL;

  if (spirv == NULL)
    return NULL;

  key = make_full_key (shader_key, &includes);
  if (includes.len > 0)
    {
      g_autoptr (GBytes) lines = gsched_includes_save_lines (&includes);

      *expanded = expand_includes (glsl, text, &includes, error);
      if (*expanded == NULL)
        return NULL;
      gsched_cache_store ("include-lines", shader_key, g_bytes_get_data (lines, NULL), g_bytes_get_size (lines));
      gsched_cache_store ("glsl", key, *expanded, strlen (*expanded));
    }
  gsched_cache_store ("spirv", key, g_bytes_get_data (spirv, NULL), g_bytes_get_size (spirv));
  return g_steal_pointer (&spirv);
}

gboolean
gsched_glsl_has_compiler (void)
{
  return TRUE;
}

GBytes *
gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error)
{
  g_autofree char *text = gsched_glsl_clean_text (glsl->name, glsl->text, glsl->length, error);
  g_autofree char *shader_key = NULL;
  char *expanded = NULL;
  GBytes *spirv;

  if (text == NULL)
    return NULL;
  if (!check_version (glsl->name, text, error))
    return NULL;
  if (!check_defines (glsl->defines, error))
    return NULL;

  shader_key = make_shader_key (glsl, text);
  spirv = load_from_cache (glsl, shader_key, &expanded);
  if (spirv == NULL)
    spirv = compile_into_cache (glsl, text, shader_key, &expanded, error);
  if (spirv == NULL)
    return NULL;

  *standalone = expanded != NULL ? expanded : g_steal_pointer (&text);
  return spirv;
}
