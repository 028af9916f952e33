/* Reads what an operator's table says of its attributes, and checks and stores their values.
 *
 * All are stored as numbers, so that the rest of gsched needs to know nothing else: a word as its index among the
 * choices, and a text as its bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

#define TEXT_MARK "<text>"
#define LIST_MARK "..."

/* A piece of the table's text, which has no terminator of its own. */
typedef struct
{
  const char *start;
  gsize length;
} Span;

typedef enum
{
  KIND_NUMBERS,
  KIND_SOME_NUMBER, /* one of the choices */
  KIND_WORD,
  KIND_WORDS,
  KIND_TEXT,
} Kind;

typedef struct
{
  Span name;
  Kind kind;
  Span choices; /* with bars between them. The first is the default, if there is one */
  gboolean has_default;
} Entry;

/* Whether its value is stored as it was given, and not as indices of words or as bytes. */
static gboolean
takes_numbers (const Entry *entry)
{
  return entry->kind == KIND_NUMBERS || entry->kind == KIND_SOME_NUMBER;
}

static gboolean
span_is (Span span, const char *text)
{
  return strncmp (span.start, text, span.length) == 0 && text[span.length] == '\0';
}

/* Takes what comes before the next @separator off the front of @rest, and the separator too. */
static Span
cut (Span *rest, char separator)
{
  const char *found = memchr (rest->start, separator, rest->length);
  Span front = { .start = rest->start, .length = found != NULL ? (gsize) (found - rest->start) : rest->length };
  gsize n_taken = MIN (front.length + 1, rest->length);

  rest->start += n_taken;
  rest->length -= n_taken;
  return front;
}

static Span
list_entries (const GschedOpType *type)
{
  return (Span){ .start = type->attributes, .length = strlen (type->attributes) };
}

static Entry
parse_entry (Span text)
{
  Entry entry = { .name = cut (&text, '='), .kind = KIND_NUMBERS };

  entry.choices = text;
  if (text.length == 0)
    return entry;

  entry.has_default = text.start[0] != '|';
  if (!entry.has_default)
    cut (&entry.choices, '|');

  if (span_is (text, TEXT_MARK))
    {
      entry.kind = KIND_TEXT;
      entry.has_default = FALSE;
    }
  else if (text.start[text.length - 1] == '.')
    {
      entry.kind = KIND_WORDS;
      entry.has_default = FALSE;
      entry.choices.length -= strlen (LIST_MARK);
    }
  else if (g_ascii_isalpha (entry.choices.start[0]))
    {
      entry.kind = KIND_WORD;
    }
  else if (memchr (text.start, '|', text.length) != NULL)
    {
      entry.kind = KIND_SOME_NUMBER;
    }
  return entry;
}

static gboolean
fail_unknown (const GschedOpType *type, const char *name, GError **error)
{
  g_auto (GStrv) names = g_strsplit (type->attributes, " ", -1);

  for (char **each = names; *each != NULL; each++)
    (*each)[strcspn (*each, "=")] = '\0';
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, _ ("%s has no attribute “%s”"), type->name, name);
  return gsched_list_and_suggest (error, name, (const char *const *) names);
}

static gboolean
find_entry (const GschedOpType *type, const char *name, Entry *entry, GError **error)
{
  for (Span rest = list_entries (type); rest.length > 0;)
    {
      *entry = parse_entry (cut (&rest, ' '));
      if (span_is (entry->name, name))
        return TRUE;
    }
  if (error != NULL)
    fail_unknown (type, name, error);
  return FALSE;
}

static gboolean
is_choice (const Entry *entry, Span choice, const char *word)
{
  /* Models spell their lists of activations in either case. */
  if (entry->kind == KIND_WORDS)
    return strlen (word) == choice.length && g_ascii_strncasecmp (choice.start, word, choice.length) == 0;
  return span_is (choice, word);
}

/* Appends the index of @given among the choices. */
static gboolean
add_choice (const Entry *entry, const char *given, GschedValue *indices, GError **error)
{
  const GschedDtype *dtype = gsched_dtype_lookup (given, NULL); /* which has NumPy's name too */
  g_autoptr (GString) known = NULL;
  Span rest = entry->choices;

  for (gint64 index = 0; rest.length > 0; index++)
    if (is_choice (entry, cut (&rest, '|'), dtype != NULL ? dtype->name : given))
      {
        gsched_value_add_number (indices, gsched_number_from_int (index));
        return TRUE;
      }

  known = g_string_new (NULL);
  for (rest = entry->choices; rest.length > 0;)
    {
      Span choice = cut (&rest, '|');

      g_string_append_printf (known, "%s%.*s", known->len > 0 ? ", " : "", (int) choice.length, choice.start);
    }
  return gsched_fail (error, UNSUPPORTED, "“%.*s” cannot be “%s”; it takes %s", (int) entry->name.length,
                      entry->name.start, given, known->str);
}

static gboolean
encode (const Entry *entry, const char *text, GschedValue *value, GError **error)
{
  g_auto (GStrv) words = NULL;

  if (entry->kind == KIND_TEXT)
    {
      if (!g_utf8_validate (text, -1, NULL))
        return gsched_fail (error, INVALID, "“%.*s” is not UTF-8", (int) entry->name.length, entry->name.start);
      gsched_value_add_elements (value, GSCHED_U8, text, strlen (text));
      return TRUE;
    }
  if (entry->kind != KIND_WORDS)
    return add_choice (entry, text, value, error);

  words = g_strsplit_set (text, "[], ", -1);
  for (char **word = words; *word != NULL; word++)
    if (**word != '\0' && !add_choice (entry, *word, value, error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_op_set_attribute (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const GschedValue *value, GError **error)
{
  g_auto (GschedValue) encoded = { 0 };
  Entry entry;

  if (!find_entry (type, name, &entry, error))
    return FALSE;
  if (entry.kind == KIND_TEXT)
    return gsched_fail (error, INVALID, "%s: “%s” takes one text", type->name, name);

  if (entry.kind != KIND_NUMBERS)
    {
      g_auto (GStrv) texts = gsched_value_to_texts (value);
      g_autofree char *given = g_strjoinv (", ", texts);

      if (!encode (&entry, given, &encoded, error))
        return gsched_fail_in (error, "%s: ", type->name);
    }
  gsched_named_values_set (attributes, name, takes_numbers (&entry) ? value : &encoded);
  return TRUE;
}

gboolean
gsched_op_set_word (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const char *word, GError **error)
{
  g_auto (GschedValue) encoded = { 0 };
  Entry entry;

  if (!find_entry (type, name, &entry, error))
    return FALSE;
  if (takes_numbers (&entry))
    return gsched_fail (error, UNSUPPORTED, "%s: “%s” takes numbers, and “%s” was given", type->name, name, word);
  if (!encode (&entry, word, &encoded, error))
    return gsched_fail_in (error, "%s: ", type->name);
  gsched_named_values_set (attributes, name, &encoded);
  return TRUE;
}

gboolean
gsched_op_takes_text (const GschedOpType *type, const char *name)
{
  Entry entry;

  return find_entry (type, name, &entry, NULL) && (entry.kind == KIND_TEXT || entry.kind == KIND_WORDS);
}

char *
gsched_op_spell_attribute (const GschedOpType *type, const GschedNamedValue *attribute)
{
  GString *text;
  Entry entry;

  if (!find_entry (type, attribute->name, &entry, NULL) || takes_numbers (&entry))
    return NULL;

  text = g_string_new (NULL);
  GSCHED_EACH (term, &attribute->value)
    {
      Span rest = entry.choices;
      Span word;

      if (entry.kind == KIND_TEXT)
        {
          g_string_append_c (text, (char) term->number.i);
          continue;
        }
      for (gint64 i = 0; i < term->number.i; i++)
        cut (&rest, '|');
      word = cut (&rest, '|');
      g_string_append_printf (text, "%s%.*s", text->len > 0 ? "," : "", (int) word.length, word.start);
    }
  return g_string_free (text, FALSE);
}

static GschedNumber
get_default (const Entry *entry)
{
  char *end;
  gint64 whole;

  if (entry->kind == KIND_WORD)
    return gsched_number_from_int (0);

  whole = g_ascii_strtoll (entry->choices.start, &end, 10);
  if (*end == '\0' || *end == ' ' || *end == '|')
    return gsched_number_from_int (whole);
  return gsched_number_from_double (g_ascii_strtod (entry->choices.start, NULL));
}

void
gsched_op_add_defaults (const GschedOpType *type, GschedNamedValues *attributes)
{
  for (Span rest = list_entries (type); rest.length > 0;)
    {
      Entry entry = parse_entry (cut (&rest, ' '));
      char name[GSCHED_OP_MAX_NAME];

      gsched_assert (entry.name.length < sizeof name);
      memcpy (name, entry.name.start, entry.name.length);
      name[entry.name.length] = '\0';
      if (entry.has_default && gsched_named_values_find (attributes, name) == NULL)
        gsched_named_values_set (attributes, name, &GSCHED_VALUE_OF (get_default (&entry)));
    }
}
