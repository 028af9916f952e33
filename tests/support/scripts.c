/* Interprets and prints scripts.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/scripts.h"

static gpointer
locate (Memory *memory, Part part)
{
  return (guint8 *) memory->roots[part.root] + part.offset * element_size (part.root);
}

static guint32
load (Memory *memory, Part part)
{
  if (script_roots[part.root].kind == BYTES)
    return *(guint8 *) locate (memory, part);
  return *(guint32 *) locate (memory, part);
}

/* A shader runs whole workgroups, and a C function exactly what it is asked. */
static guint
count_invocations (const Statement *statement, Memory *memory)
{
  guint count;

  if (statement->scalar.length == 0)
    return statement->size;
  count = MIN (load (memory, statement->scalar), statement->size);
  if (g_str_equal (statement->device, "cpu"))
    return count;
  return (count + WORKGROUP - 1) / WORKGROUP * WORKGROUP;
}

static guint32
compute (const Statement *statement, Memory *memory, guint32 x, guint32 y)
{
  switch (statement->verb)
    {
    case FILL:
      return statement->number;
    case AFFINE:
      return 3 * x + statement->number + memory->n;
    case DECIDE:
      return decide (x, statement->number);
    case IMAGE_AFFINE:
      return 5 * x + statement->number;
    case CALLBACK:
      return x + y;
    default:
      return y + 1;
    }
}

static void
compute_formula (const Statement *statement, Memory *memory)
{
  const guint8 *x = locate (memory, statement->x);
  guint8 *y = locate (memory, statement->y);

  for (guint i = 0; i < statement->size; i++)
    y[i] = (x[i] + load (memory, statement->scalar)) * x[i];
}

static void
perform (const Statement *statement, Memory *memory)
{
  const guint32 *x = locate (memory, statement->x);
  gpointer y = locate (memory, statement->y);

  memory->n_callbacks += statement->verb == CALLBACK;
  if (statement->verb == COPY)
    memmove (y, locate (memory, statement->x), statement->size * element_size (statement->y.root));
  else if (statement->verb == FORMULA)
    compute_formula (statement, memory);
  else if (script_roots[statement->y.root].kind == BYTES)
    memset (y, (int) statement->number, statement->size);
  else if (statement->verb == RECTANGLE)
    for (gsize start = 0; start + ROW_LENGTH < statement->size; start += ROW_LENGTH)
      memcpy ((guint32 *) y + start + 5, x + start + ROW_LENGTH + 3, RECTANGLE_WIDTH * sizeof (guint32));
  else
    for (guint i = 0, count = count_invocations (statement, memory); i < count; i++)
      ((guint32 *) y)[i] = compute (statement, memory, x[i], ((guint32 *) y)[i]);
}

static void interpret (const Statement *first, guint length, Memory *memory);

static void
repeat (const Statement *loop, Memory *memory)
{
  guint32 count = loop->number + (loop->adds_n ? memory->n : 0);

  for (guint32 round = 0; round < count; round++)
    {
      if (loop->scalar.length > 0 && load (memory, loop->scalar) == 0)
        return;
      if (loop->y.length > 0)
        *(guint32 *) locate (memory, loop->y) = round;
      interpret (loop + 1, loop->n_then, memory);
    }
}

static void
interpret (const Statement *first, guint length, Memory *memory)
{
  for (const Statement *at = first; at < first + length; at += 1 + at->n_then + at->n_else)
    if (at->verb == REPEAT)
      repeat (at, memory);
    else if (at->verb != IF)
      perform (at, memory);
    else if (load (memory, at->scalar) != 0)
      interpret (at + 1, at->n_then, memory);
    else
      interpret (at + 1 + at->n_then, at->n_else, memory);
}

void
script_interpret (const Script *script, Memory *memory)
{
  for (guint root = 0; root < N_ROOTS; root++)
    if (script_roots[root].role != INPUT)
      memset (memory->roots[root], 0, sizeof memory->roots[root]);
  interpret (script->statements, script->length, memory);
}

static void
print_part (GString *text, const char *name, Part part)
{
  if (part.length > 0)
    g_string_append_printf (text, " %s=r%u[%u+%u]", name, part.root, part.offset, part.length);
}

static void
print (GString *text, const Statement *first, guint length, int indent)
{
  static const char *const verbs[] = { "fill", "copy",       "affine",    "decide",   "formula", "image-affine",
                                       "bump", "image-bump", "rectangle", "callback", "repeat",  "if" };

  for (const Statement *at = first; at < first + length; at += 1 + at->n_then + at->n_else)
    {
      g_string_append_printf (text, "%*s%s %u%s", indent, "", verbs[at->verb], at->number, at->adds_n ? "+n" : "");
      print_part (text, "x", at->x);
      print_part (text, "y", at->y);
      print_part (text, "scalar", at->scalar);
      if (at->verb < REPEAT)
        g_string_append_printf (text, " size=%u @%s", at->size, at->device);
      g_string_append_c (text, '\n');
      print (text, at + 1, at->n_then, indent + 2);
      if (at->n_else > 0)
        g_string_append_printf (text, "%*selse\n", indent, "");
      print (text, at + 1 + at->n_then, at->n_else, indent + 2);
    }
}

char *
script_to_text (const Script *script)
{
  GString *text = g_string_new (NULL);

  print (text, script->statements, script->length, 0);
  return g_string_free (text, FALSE);
}
