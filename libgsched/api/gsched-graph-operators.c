/* A graph's methods that add standard operators, and the list of those.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "compile/gsched-op-node.h"

static GschedNodeDef *
add_operator (GschedGraph *self,
              const char *op,
              GschedTensor **args,
              gsize n_args,
              const char *const *attributes,
              const char *const *results,
              const char *name,
              GError **error)
{
  g_autofree GschedTensorDef **defs = gsched_tensors_get_defs (args, n_args);
  GschedOpRequest request = { .args = defs, .n_args = n_args, .results = results, .name = name };

  /* An object of another class must not pass for an argument that is left out. */
  for (gsize i = 0; i < n_args; i++)
    if (args[i] != NULL && defs[i] == NULL)
      {
        g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID, _ ("A tensor is needed"));
        if (name != NULL && g_utf8_validate (name, -1, NULL))
          g_prefix_error (error, _ ("Node “%s”: "), name);
        return NULL;
      }
  return gsched_graph_def_parse_operator (self->def, op, attributes, request, error);
}

/**
 * gsched_graph_add_operator:
 * @self: a graph
 * @op: a standard operator, by its ONNX name
 * @args: (array length=n_args) (nullable): its arguments; an optional one may be %NULL
 * @n_args: their number
 * @attributes: (array zero-terminated=1) (nullable): texts such as `strides=2,2` and `mode=linear`
 * @results: (array zero-terminated=1) (nullable): a name for each result
 * @name: (nullable): a name for the operation
 * @error: return location for an error
 *
 * Adds a standard operator, and infers the shapes of its results. [func@list_operators] lists them.
 *
 * A result whose name is that of a tensor is written into that tensor. Any other becomes a new temporary,
 * with a made-up name if none or an empty one is given.
 *
 * Returns: (transfer none): the operation, or %NULL if the arguments do not suit the operator
 */
GschedOperation *
gsched_graph_add_operator (GschedGraph *self,
                           const char *op,
                           GschedTensor **args,
                           gsize n_args,
                           const char *const *attributes,
                           const char *const *results,
                           const char *name,
                           GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_operation_wrap (add_operator (self, op, args, n_args, attributes, results, name, error));
}

/**
 * gsched_graph_apply:
 * @self: a graph
 * @op: a standard operator that has one result
 * @args: (array length=n_args) (nullable): its arguments
 * @n_args: their number
 * @attributes: (array zero-terminated=1) (nullable): texts such as `strides=2,2`
 * @error: return location for an error
 *
 * The short form of [method@Graph.add_operator], for writing formulas.
 *
 * Returns: (transfer none): the result, a new temporary
 */
GschedTensor *
gsched_graph_apply (
    GschedGraph *self, const char *op, GschedTensor **args, gsize n_args, const char *const *attributes, GError **error)
{
  GschedNodeDef *node;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  node = add_operator (self, op, args, n_args, attributes, (const char *[]){ "", NULL }, NULL, error);
  if (node == NULL)
    return NULL;
  return gsched_tensor_wrap (gsched_vector_last (&node->args)->tensor);
}

/**
 * gsched_graph_expose:
 * @self: a graph
 * @name: the name of a new output
 * @tensor: one of the graph's tensors
 * @error: return location for an error
 *
 * Adds an output that receives what @tensor holds at this point. An operator's result is computed
 * straight into it.
 *
 * Returns: (transfer none): the output, of the type and the shape of @tensor
 */
GschedTensor *
gsched_graph_expose (GschedGraph *self, const char *name, GschedTensor *tensor, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_tensor_wrap (gsched_graph_def_expose (self->def, name, gsched_tensor_get_def (tensor), error));
}

/**
 * gsched_list_operators:
 *
 * Lists the standard operators.
 *
 * Returns: (transfer full): their names, in alphabetical order
 */
char **
gsched_list_operators (void)
{
  g_autoptr (GPtrArray) types = gsched_op_list ();
  char **names = g_new0 (char *, types->len + 1);

  for (guint i = 0; i < types->len; i++)
    names[i] = g_strdup (((const GschedOpType *) types->pdata[i])->name);
  return names;
}

/**
 * gsched_describe_operator:
 * @op: a standard operator
 * @args: (out) (optional) (transfer full) (array zero-terminated=1): its arguments. `B?` is optional, `X...` stands for
 * any number, and the values of `#pads` must be known while the graph is built, or be given as the attribute of that
 * name
 * @attributes: (out) (optional) (transfer full) (array zero-terminated=1): its attributes, as `perm`, as `axis=1` with
 * a default, or as `mode=edge|wrap` with all choices, of which the first is the default. `direction=|LEFT|RIGHT` has no
 * default, `activations=Relu|Tanh...` is a list of those words, and `equation=<text>` is any text
 * @error: return location for an error
 *
 * Tells what a standard operator takes.
 *
 * Returns: whether there is such an operator
 */
gboolean
gsched_describe_operator (const char *op, char ***args, char ***attributes, GError **error)
{
  const GschedOpType *type = gsched_op_find (op, error);

  if (type == NULL)
    return FALSE;
  if (args != NULL)
    *args = g_strsplit (type->args, " ", -1);
  if (attributes == NULL)
    return TRUE;

  /* The operator's table ends a list of only one choice with a bar, to tell it from a default. */
  *attributes = g_strsplit (type->attributes, " ", -1);
  for (char **attribute = *attributes; *attribute != NULL; attribute++)
    if (g_str_has_suffix (*attribute, "|"))
      *strrchr (*attribute, '|') = '\0';
  return TRUE;
}
