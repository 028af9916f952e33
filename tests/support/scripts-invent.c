/* Invents scripts.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/scripts.h"

#define MAX_DEPTH 3
/* Blocks are not begun past this, which leaves room to finish those that are open. */
#define ENOUGH_STATEMENTS 40
/* More rounds than one recording holds. */
#define MANY_ROUNDS 70
#define ODD_LENGTH 203

/* The first root takes what the temporaries hold at the end. */
const Root script_roots[N_ROOTS] = {
  { ARRAY, INPUT, ROOT_LENGTH },
  { ARRAY, INPUT, ROOT_LENGTH },
  { ARRAY, OUTPUT, ROOT_LENGTH },
  { ARRAY, OUTPUT, ROOT_LENGTH },
  { ARRAY, OUTPUT, ROOT_LENGTH, TRUE },
  { ARRAY, TEMPORARY, ROOT_LENGTH, TRUE },
  { ARRAY, TEMPORARY, ROOT_LENGTH },
  { ARRAY, TEMPORARY, ROOT_LENGTH },
  { ARRAY, TEMPORARY, ROOT_LENGTH },
  { ARRAY, TEMPORARY, ROOT_LENGTH },
  { ARRAY, TEMPORARY, ROOT_LENGTH },
  { SCALAR, INPUT, 5 },
  { SCALAR, INPUT, 1 },
  { SCALAR, OUTPUT, 1 },
  { SCALAR, TEMPORARY, 3, TRUE },
  { SCALAR, TEMPORARY, 1 },
  { SCALAR, TEMPORARY, 1 },
  { SCALAR, TEMPORARY, 1 },
  { BYTES, INPUT, ODD_LENGTH },
  { BYTES, OUTPUT, ODD_LENGTH },
  { BYTES, OUTPUT, ODD_LENGTH, TRUE },
  { BYTES, TEMPORARY, ODD_LENGTH },
};

/* A bit for each root. */
typedef guint32 RootSet;

#define ONLY(root) ((RootSet) 1 << (root))
#define ALL_ROOTS (ONLY (N_ROOTS) - 1)

typedef struct
{
  Script *script;
  GschedRandom random;
  const char *const *devices;
  const char *sole_device; /* of the block that is open, or NULL */
  gboolean has_images;
  RootSet readable; /* written on every path to here */
  RootSet written;  /* on some path */
} Inventor;

static guint
below (Inventor *self, guint bound)
{
  return gsched_random_below (&self->random, bound);
}

static gboolean
one_in (Inventor *self, guint count)
{
  return below (self, count) == 0;
}

static guint
pick_root (Inventor *self, RootKind kind, RootSet among)
{
  for (;;)
    {
      guint root = below (self, N_ROOTS);

      if (script_roots[root].kind == kind && (among & ONLY (root)))
        return root;
    }
}

/* An array's parts mostly start where a GPU can bind them. */
static Part
pick_part (Inventor *self, guint root, guint length)
{
  Part part = { root, below (self, script_roots[root].length - length + 1), length };

  if (script_roots[root].kind == ARRAY && !one_in (self, 4))
    part.offset -= part.offset % WORKGROUP;
  return part;
}

static Part
pick_source (Inventor *self, RootKind kind, guint length, RootSet excluded)
{
  return pick_part (self, pick_root (self, kind, self->readable & ~excluded), length);
}

/* A root that cannot be read yet is written whole. */
static Part
pick_target (Inventor *self, RootKind kind, RootSet among)
{
  guint root = pick_root (self, kind, among);
  guint length = script_roots[root].length;

  if (kind == SCALAR)
    length = 1;
  else if ((self->readable & ONLY (root)) && one_in (self, 2))
    length = kind == BYTES ? 1 + below (self, length) : WORKGROUP * (1 + below (self, 3));
  return pick_part (self, root, length);
}

static const char *
pick_device (Inventor *self)
{
  if (self->sole_device != NULL)
    return self->sole_device;
  return self->devices[below (self, g_strv_length ((char **) self->devices))];
}

static void
note_write (Inventor *self, Part part)
{
  self->readable |= ONLY (part.root);
  self->written |= ONLY (part.root);
}

static Statement *
append (Inventor *self, Verb verb)
{
  Statement *statement = &self->script->statements[self->script->length++];

  g_assert_cmpuint (self->script->length, <=, MAX_STATEMENTS);
  *statement = (Statement){ .verb = verb, .device = pick_device (self) };
  return statement;
}

/* Leaves the end of its target as it was, by a size or by a tensor. The latter needs a known kind of device. */
static void
shorten (Inventor *self, Statement *kernel)
{
  if (one_in (self, 2))
    kernel->size = WORKGROUP * (1 + below (self, kernel->size / WORKGROUP));
  if (one_in (self, 2) && !g_str_equal (kernel->device, "any"))
    kernel->scalar = pick_source (self, SCALAR, 1, 0);
}

static Statement *
add_write (Inventor *self, Verb verb, Part target)
{
  static const guint32 moduli[] = { 2, 3, 5, ROOT_LENGTH + WORKGROUP };
  RootKind kind = script_roots[target.root].kind;
  Statement *statement = append (self, verb);

  statement->y = target;
  statement->size = target.length;
  statement->number = kind == ARRAY ? below (self, 1000) : below (self, 3);

  /* Only a copy may have operands that overlap in part. */
  if (verb == COPY)
    statement->x = pick_source (self, kind, target.length, 0);
  else if (verb != FILL && verb != BUMP && verb != IMAGE_BUMP)
    statement->x = pick_source (self, verb == DECIDE ? ARRAY : kind, target.length, ONLY (target.root));

  if (verb == DECIDE)
    statement->number = moduli[below (self, G_N_ELEMENTS (moduli))];
  if (verb == FORMULA)
    statement->scalar = pick_source (self, BYTES, 1, ONLY (target.root));
  if (self->readable & ONLY (target.root))
    {
      if (verb == FORMULA && one_in (self, 3))
        statement->x = target;
      if (verb == AFFINE || verb == BUMP)
        shorten (self, statement);
    }
  note_write (self, target);
  return statement;
}

static void
add_array_statement (Inventor *self)
{
  static const Verb verbs[] = { FILL, COPY,      COPY,     AFFINE,       AFFINE,       AFFINE,    BUMP,
                                BUMP, RECTANGLE, CALLBACK, IMAGE_AFFINE, IMAGE_AFFINE, IMAGE_BUMP };
  Verb verb = verbs[below (self, G_N_ELEMENTS (verbs))];
  gboolean is_image_kernel = verb == IMAGE_AFFINE || verb == IMAGE_BUMP;

  if ((is_image_kernel && !self->has_images) || (verb == CALLBACK && self->sole_device != NULL))
    verb = BUMP;
  add_write (self, verb, pick_target (self, ARRAY, verb >= BUMP ? self->readable : ALL_ROOTS));
}

static void add_statements (Inventor *self, guint count, guint depth);

/* Returns the number of its statements. Some temporaries are not read after it, so that they are its own. */
static guint
add_body (Inventor *self, guint depth)
{
  guint start = self->script->length;
  RootSet before = self->readable;

  add_statements (self, below (self, 6), depth + 1);
  for (guint root = 0; root < N_ROOTS; root++)
    if (!(before & ONLY (root)) && one_in (self, 3))
      self->readable &= ~ONLY (root);
  return self->script->length - start;
}

/* Most flags are decided just before their block, since the others are seldom both true and false. */
static Part
add_flag (Inventor *self)
{
  if (one_in (self, 3))
    return pick_source (self, one_in (self, 2) ? BYTES : SCALAR, 1, 0);
  return add_write (self, DECIDE, pick_target (self, SCALAR, ALL_ROOTS))->y;
}

static void
add_condition (Inventor *self, guint depth)
{
  Part flag = add_flag (self);
  Statement *condition = append (self, IF);
  RootSet before = self->readable, after_then;

  condition->scalar = flag;
  condition->n_then = add_body (self, depth);
  after_then = self->readable;
  self->readable = before;
  if (!one_in (self, 3))
    condition->n_else = add_body (self, depth);
  self->readable &= after_then;
}

static void
add_loop (Inventor *self, guint depth)
{
  Part flag = one_in (self, 2) ? add_flag (self) : (Part){ 0 };
  Statement *loop = append (self, REPEAT);
  RootSet readable = self->readable, written = self->written;

  loop->scalar = flag;
  loop->number = below (self, 4);
  loop->adds_n = one_in (self, 3);
  if (one_in (self, 3))
    {
      loop->y = pick_target (self, SCALAR, ~ONLY (flag.root));
      note_write (self, loop->y);
    }
  loop->n_then = add_body (self, depth);
  if (flag.length > 0 && script_roots[flag.root].kind == SCALAR && !one_in (self, 4))
    {
      add_write (self, DECIDE, flag);
      loop->n_then++;
    }
  if (depth == 0 && loop->n_then <= 4 && one_in (self, 4))
    loop->number = MANY_ROUNDS;

  /* No round may run. What the loop is the first to write then reads as zeros. */
  self->readable &= readable | ~written;
}

static void
add_block (Inventor *self, guint depth)
{
  const char *outer_device = self->sole_device;

  /* A loop on one device runs without the host, and so in another way. */
  if (one_in (self, 2))
    self->sole_device = pick_device (self);
  if (below (self, 5) < 3)
    add_loop (self, depth);
  else
    add_condition (self, depth);
  self->sole_device = outer_device;
}

static void
add_statements (Inventor *self, guint count, guint depth)
{
  for (guint i = 0; i < count; i++)
    {
      gboolean may_nest = depth < MAX_DEPTH && self->script->length < ENOUGH_STATEMENTS;

      if (may_nest && one_in (self, 2 + depth))
        add_block (self, depth);
      else if (one_in (self, 6))
        add_write (self, FORMULA, pick_target (self, BYTES, ALL_ROOTS));
      else if (one_in (self, 4))
        add_write (self, one_in (self, 2) ? FILL : COPY,
                   pick_target (self, one_in (self, 4) ? SCALAR : BYTES, ALL_ROOTS));
      else
        add_array_statement (self);
    }
}

/* Writes the outputs that still need it, and makes some temporaries show. */
static void
add_ending (Inventor *self)
{
  guint n_shown = 0;

  for (guint root = 0; root < N_ROOTS; root++)
    {
      const Root *about = &script_roots[root];
      gboolean is_readable = (self->readable & ONLY (root)) != 0;

      if (about->role == OUTPUT && !is_readable)
        add_write (self, FILL, (Part){ root, 0, about->length });
      if (about->role == TEMPORARY && about->kind == ARRAY && is_readable && n_shown < 3 && one_in (self, 2))
        add_write (self, COPY, (Part){ 0, WORKGROUP * n_shown++, WORKGROUP })->x = pick_part (self, root, WORKGROUP);
    }
}

Script *
script_invent (guint seed, const char *const *devices, gboolean has_images)
{
  Inventor self = { .script = g_new0 (Script, 1), .random = { seed }, .devices = devices, .has_images = has_images };

  for (guint root = 0; root < N_ROOTS; root++)
    if (script_roots[root].role == INPUT || script_roots[root].starts_as_zeros)
      note_write (&self, (Part){ .root = root });
  add_statements (&self, 2 + below (&self, 8), 0);
  add_ending (&self);
  return self.script;
}
