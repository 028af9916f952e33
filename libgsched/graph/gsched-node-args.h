/* The arguments of a kernel's node that are not simply one tensor for each binding: those that are left out, the
 * elements of arrays of images, and addresses. kernel/gsched-arguments.h has their names.
 *
 * Every tensor that a kernel gets is one of its node's @args, so the rest of the graph need not tell them apart. They
 * ascend by their ids, however they were given.
 *
 * An address may be given as a parameter whose value is a tensor's name. A dimension or a parameter of the graph with
 * that name wins, and may be declared later or only when the graph is compiled. So such an argument is marked
 * @yields_to_number until gsched_graph_def_prefer_numbers() has decided.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* A tensor, and the argument that it is given for. */
typedef struct
{
  GschedArgId id;
  GschedTensorDef *tensor; /* NULL leaves it out */
} GschedGivenArg;

/* These leave it to the caller to name the node in an error. */

/* Gives a kernel's node that has no arguments yet all of them. It reorders @given. */
gboolean gsched_node_def_set_args (GschedNodeDef *node, GschedGivenArg *given, gsize n_given, GError **error);
/* Copies @value, for a specialization constant or else a parameter. */
gboolean gsched_node_def_set_setting (
    GschedNodeDef *node, gboolean is_constant, const char *name, const GschedValue *value, GError **error);
/* Gives the parameter @name the address of @tensor. */
gboolean gsched_node_def_set_address (GschedNodeDef *node, const char *name, GschedTensorDef *tensor, GError **error);
/* Sets a parameter to @text if that names a tensor and the parameter may be an address. @is_set tells if it did. */
gboolean gsched_node_def_set_address_by_name (
    GschedNodeDef *node, const char *name, const char *text, gboolean *is_set, GError **error);

/* Of a kernel's node. */
GschedArgId gsched_node_def_get_arg_id (const GschedNodeDef *node, guint32 arg);
/* The parameter that gets the address of that argument, such as "from" or "rows[2]". NULL if it is a binding's. */
char *gsched_node_def_name_address (const GschedNodeDef *node, guint32 arg);

/* Fails if a tensor is given in the place of @field: for the address that it is, or for its uniform block. */
gboolean gsched_check_takes_value (const GschedKernelDef *kernel,
                                   const GschedArgSettings *settings,
                                   const GschedField *field,
                                   GError **error);

/* Whether the graph has a parameter of that name, or it is among @dimensions. */
gboolean gsched_graph_def_names_number (const GschedGraphDef *graph, char **dimensions, const char *name);
/* Removes an argument that yields to a number, and gives its parameter the tensor's name as an expression. */
void gsched_node_def_replace_by_number (GschedNodeDef *node, guint32 arg);
