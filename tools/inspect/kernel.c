/* The kernel command, which shows the arguments, parameters and constants of a shader.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

static const char *const accesses[] = { "unused", "read", "write", "read-write" };

/* Takes over @names. */
static JsonArray *
list_values (GschedKernel *kernel, char **names)
{
  JsonArray *list = json_array_new ();

  for (gsize i = 0; names[i] != NULL; i++)
    {
      g_autofree char *type = gsched_kernel_describe_value (kernel, names[i], NULL);
      GschedAccess access = gsched_kernel_get_param_access (kernel, names[i]);
      JsonObject *value = json_object_new ();

      json_object_set_string_member (value, "name", names[i]);
      json_object_set_string_member (value, "type", type);
      if (access != GSCHED_ACCESS_NONE)
        json_object_set_string_member (value, "access", accesses[access]);
      json_array_add_object_element (list, value);
    }
  g_strfreev (names);
  return list;
}

static JsonArray *
list_samplers (GschedKernel *kernel)
{
  g_auto (GStrv) names = gsched_kernel_list_samplers (kernel);

  return list_strings (names);
}

static JsonArray *
list_args (GschedKernel *kernel)
{
  static const char *const kinds[] = {
    [GSCHED_ARG_KIND_STORAGE] = "storage",
    [GSCHED_ARG_KIND_UNIFORM] = "uniform",
    [GSCHED_ARG_KIND_IMAGE] = "image",
    [GSCHED_ARG_KIND_TEXTURE] = "texture",
    [GSCHED_ARG_KIND_COMBINED_SAMPLER] = "combined-sampler",
  };
  JsonArray *list = json_array_new ();
  guint set, binding;

  for (guint i = 0; gsched_kernel_get_arg_binding (kernel, i, &set, &binding); i++)
    {
      g_autofree char *type = gsched_kernel_describe_arg (kernel, i);
      JsonObject *arg = json_object_new ();

      json_object_set_string_member (arg, "name", gsched_kernel_get_arg_name (kernel, i));
      json_object_set_int_member (arg, "set", set);
      json_object_set_int_member (arg, "binding", binding);
      json_object_set_string_member (arg, "kind", kinds[gsched_kernel_get_arg_kind (kernel, i)]);
      json_object_set_string_member (arg, "access", accesses[gsched_kernel_get_arg_access (kernel, i)]);
      json_object_set_string_member (arg, "type", type);
      json_object_set_int_member (arg, "stride", (gint64) gsched_kernel_get_arg_stride (kernel, i));
      if (gsched_kernel_get_arg_kind (kernel, i) == GSCHED_ARG_KIND_UNIFORM)
        json_object_set_array_member (arg, "params", list_values (kernel, gsched_kernel_list_arg_params (kernel, i)));
      json_array_add_object_element (list, arg);
    }
  return list;
}

static void
print_args (JsonArray *args)
{
  g_autoptr (GPtrArray) cells = g_ptr_array_new_with_free_func (g_free);

  add_cells (cells, "Argument", "Set", "Binding", "Kind", "Access", "Stride", "Type", NULL);
  EACH_OBJECT (arg, args)
    {
      add_cells (cells, json_object_get_string_member (arg, "name"), NULL);
      g_ptr_array_add (cells, json_to_string (json_object_get_member (arg, "set"), FALSE));
      g_ptr_array_add (cells, json_to_string (json_object_get_member (arg, "binding"), FALSE));
      add_cells (cells, json_object_get_string_member (arg, "kind"), json_object_get_string_member (arg, "access"),
                 NULL);
      g_ptr_array_add (cells, json_to_string (json_object_get_member (arg, "stride"), FALSE));
      add_cells (cells, json_object_get_string_member (arg, "type"), NULL);
    }
  print_text ("\n");
  print_table ("lrrllrl", cells);
}

static void
print_values (const char *heading, JsonArray *values)
{
  g_autoptr (GPtrArray) cells = g_ptr_array_new_with_free_func (g_free);

  if (json_array_get_length (values) == 0)
    return;
  add_cells (cells, heading, "Type", NULL);
  EACH_OBJECT (value, values)
    {
      const char *type = json_object_get_string_member (value, "type");
      const char *access = json_object_get_string_member_with_default (value, "access", NULL);

      add_cells (cells, json_object_get_string_member (value, "name"), NULL);
      if (access != NULL)
        g_ptr_array_add (cells, g_strdup_printf ("%s, or a tensor's address (%s)", type, access));
      else
        add_cells (cells, type, NULL);
    }
  print_text ("\n");
  print_table ("ll", cells);
}

static void
print_members (JsonArray *args)
{
  EACH_OBJECT (arg, args)
    {
      g_autofree char *heading = g_strdup_printf ("Member of %s", json_object_get_string_member (arg, "name"));

      if (json_object_has_member (arg, "params"))
        print_values (heading, json_object_get_array_member (arg, "params"));
    }
}

static void
print_samplers (JsonArray *samplers)
{
  if (json_array_get_length (samplers) > 0)
    print_text ("\nSampler\n");
  for (guint i = 0; i < json_array_get_length (samplers); i++)
    print_line ("%s", json_array_get_string_element (samplers, i));
}

static GschedKernel *
load_kernel (const char *name, GFile *file, const Arguments *arguments, GError **error)
{
  g_autoptr (GschedKernelOptions) options = gsched_kernel_options_new ();

  gsched_kernel_options_set_defines (options, (const char *const *) arguments->defines);
  gsched_kernel_options_set_entry_point (options, arguments->entry_point);
  gsched_kernel_options_set_subgroup_size (options, (guint) arguments->subgroup_size);
  for (char **path = arguments->include_folders; path != NULL && *path != NULL; path++)
    {
      g_autoptr (GFile) folder = g_file_new_for_path (*path);

      gsched_kernel_options_add_include_folder (options, folder);
    }
  return gsched_kernel_new_from_file_with_options (name, file, options, interruption, error);
}

gboolean
command_kernel (const Arguments *arguments, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (arguments->operand);
  g_autofree char *name = g_filename_display_basename (arguments->operand);
  g_autoptr (GschedKernel) kernel = load_kernel (name, file, arguments, error);
  g_autoptr (JsonObject) report = json_object_new ();
  JsonArray *workgroup;

  if (kernel == NULL)
    return FALSE;

  workgroup = json_array_new ();
  for (guint axis = 0; axis < 3; axis++)
    json_array_add_int_element (workgroup, gsched_kernel_get_workgroup_size (kernel, axis));
  json_object_set_array_member (report, "workgroup", workgroup);
  json_object_set_int_member (report, "subgroup_size", gsched_kernel_get_subgroup_size (kernel));
  json_object_set_array_member (report, "args", list_args (kernel));
  json_object_set_array_member (report, "params", list_values (kernel, gsched_kernel_list_params (kernel)));
  json_object_set_array_member (report, "constants", list_values (kernel, gsched_kernel_list_constants (kernel)));
  json_object_set_array_member (report, "samplers", list_samplers (kernel));
  if (arguments->json)
    {
      print_json (report);
      return TRUE;
    }

  print_line ("%s: workgroups of %s", name, format_list (workgroup));
  if (gsched_kernel_get_subgroup_size (kernel) != 0)
    print_line ("It needs subgroups of %u", gsched_kernel_get_subgroup_size (kernel));
  print_args (json_object_get_array_member (report, "args"));
  print_values ("Parameter", json_object_get_array_member (report, "params"));
  print_members (json_object_get_array_member (report, "args"));
  print_values ("Constant", json_object_get_array_member (report, "constants"));
  print_samplers (json_object_get_array_member (report, "samplers"));
  return TRUE;
}
