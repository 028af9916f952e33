/* Turns the values of parameters into the nodes' data: once as a graph is lowered, and again whenever the user sets
 * one. A parameter is either the graph's, which expressions such as "2 * gain" use, or one node's own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* Takes over @data and @numbers. */
GschedParams *gsched_params_new (GschedCompilation *compilation, GBytes *data, GHashTable *numbers);

/* A new table for the compilation's @param_users. */
GHashTable *gsched_params_find_users (const GschedCompilation *compilation);

/* Of one of the graph's parameters; 0 if there is none of that name. */
guint gsched_params_count_components (const GschedCompilation *compilation, const char *name);
/* Where @numbers has one of them. */
GschedNumber *
gsched_params_get_component (const GschedCompilation *compilation, GHashTable *numbers, const char *name, guint index);

/* Puts the components of a list in the place of its name. @expanded is to be cleared. */
void gsched_params_expand (const GschedValue *value, const GschedScope *scope, GschedValue *expanded);
/* Evaluates @param, and writes the result to its place in @data, which is that of all nodes. */
gboolean gsched_node_param_store (const GschedCompilation *compilation,
                                  const GschedNodeParam *param,
                                  const GschedScope *scope,
                                  guint8 *data,
                                  GError **error);
/* Gives one of the graph's parameters its numbers in @scope. If it has some, the value must have as many. */
gboolean gsched_params_define (GschedCompilation *compilation,
                               const char *name,
                               const GschedValue *value,
                               const GschedScope *scope,
                               GError **error);
/* Fails if the value that one of the graph's parameters has in @numbers is outside its range. */
gboolean
gsched_params_check_range (const GschedCompilation *compilation, const char *name, GHashTable *numbers, GError **error);

/* gsched-param-changes.c */

/* Changes one value, or nothing if it fails. @name is a parameter of the graph, "node.parameter", or else a parameter
 * of every node that has it. A shared set is first replaced by a copy, so many changes in a row make one copy. Several
 * threads may call it for one planned compilation. */
gboolean gsched_params_change (
    GschedCompilation *compilation, GschedParams **params, const char *name, const GschedValue *value, GError **error);
