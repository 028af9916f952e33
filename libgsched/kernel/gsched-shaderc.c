/* Keeps the process's one shaderc compiler, and runs it.
 *
 * The first shader makes glslang, on which shaderc is built, parse all built-in functions. That takes some 100 ms, and
 * is kept for as long as a compiler exists. So ours is never released, not even at exit, when a thread may be using it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shaderc.h"

#include <gio/gio.h>
#include <pthread.h>
#include <shaderc/shaderc.h>

/* What the include callback knows during one run of shaderc. */
typedef struct
{
  const GschedGlsl *glsl;
  GschedIncludes *includes;
  guint32 n_given; /* to shaderc, so far */
  GError *error;   /* the first; shaderc asks again for a file that failed, and must not get another */
} Includer;

/* shaderc_compile_into_spv(), or shaderc_compile_into_preprocessed_text(). */
typedef shaderc_compilation_result_t (*CompileFunc) (shaderc_compiler_t,
                                                     const char *,
                                                     size_t,
                                                     shaderc_shader_kind,
                                                     const char *,
                                                     const char *,
                                                     shaderc_compile_options_t);

static shaderc_compiler_t compiler;

/* Threads inside shaderc share this lock, and fork() takes it alone. A child thus never inherits a lock of glslang's
 * that is held, or a table that is half made. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void
enter_shaderc (void)
{
  pthread_rwlock_rdlock (&fork_lock);
}

static void
lock_for_fork (void)
{
  pthread_rwlock_wrlock (&fork_lock);
}

static void
unlock (void)
{
  pthread_rwlock_unlock (&fork_lock);
}

static void
reset_in_child (void)
{
  fork_lock = (pthread_rwlock_t) PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void
make_compiler (void)
{
  pthread_atfork (lock_for_fork, unlock, reset_in_child);
  enter_shaderc ();
  compiler = shaderc_compiler_initialize ();
  unlock ();
}

/* shaderc calls this for each #include, and gives the result back to release_include(). */
static shaderc_include_result *
resolve_include (void *data, const char *requested, int type, const char *requester, size_t depth)
{
  Includer *includer = data;
  shaderc_include_result *result = g_new0 (shaderc_include_result, 1);

  if (includer->error == NULL && includer->n_given == includer->includes->len)
    {
      /* GIO may be slow, and may itself fork. glslang holds no lock here. */
      unlock ();
      gsched_includes_add (includer->includes, includer->glsl, requested, type == shaderc_include_type_relative,
                           (guint32) depth, &includer->error);
      enter_shaderc ();
    }

  if (includer->error == NULL)
    {
      const GschedInclude *include = &includer->includes->data[includer->n_given++];

      result->source_name = include->path;
      result->content = include->text;
    }
  else
    {
      /* An empty name tells shaderc that the content is an error's message. */
      result->source_name = "";
      result->content = includer->error->message;
    }
  result->source_name_length = strlen (result->source_name);
  result->content_length = strlen (result->content);
  return result;
}

static void
release_include (void *data, shaderc_include_result *result)
{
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

static GBytes *
run (CompileFunc compile, const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  shaderc_compile_options_t options = shaderc_compile_options_initialize ();
  shaderc_compilation_result_t result;
  Includer includer = { .glsl = glsl, .includes = includes };
  GBytes *output = NULL;

  /* No optimisation is asked for: it would strip names and unused bindings, and drivers optimise anyway. */
  shaderc_compile_options_set_target_env (options, shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_2);
  shaderc_compile_options_set_include_callbacks (options, resolve_include, release_include, &includer);
  for (gsize i = 0; glsl->defines != NULL && glsl->defines[i] != NULL; i++)
    add_define (options, glsl->defines[i]);

  pthread_once (&once, make_compiler);
  enter_shaderc ();
  result = compile (compiler, text, strlen (text), shaderc_compute_shader, glsl->name, "main", options);
  unlock ();

  if (g_error_matches (includer.error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    g_propagate_error (error, g_steal_pointer (&includer.error));
  else if (shaderc_result_get_compilation_status (result) == shaderc_compilation_status_success)
    output = g_bytes_new (shaderc_result_get_bytes (result), shaderc_result_get_length (result));
  else
    {
      g_autofree char *message = g_utf8_make_valid (shaderc_result_get_error_message (result), -1);

      g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_SHADER, g_strchomp (message));
    }

  g_clear_error (&includer.error);
  shaderc_result_release (result);
  shaderc_compile_options_release (options);
  return output;
}

GBytes *
gsched_shaderc_compile (const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error)
{
  return run (shaderc_compile_into_spv, glsl, text, includes, error);
}

GBytes *
gsched_shaderc_preprocess (const GschedGlsl *glsl, const char *text, GschedIncludes *includes, GError **error)
{
  return run (shaderc_compile_into_preprocessed_text, glsl, text, includes, error);
}
