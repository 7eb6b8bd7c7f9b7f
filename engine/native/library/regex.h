/* The re module on PCRE2's JIT, for patterns that rddfs.compiler.patterns has translated. */
#pragma once

#include "native/vm/box.h"
#include "native/vm/primitive.h"

/*
 * A VALUE_PATTERN that lasts as long as the arena. The description is a tuple: PCRE2's pattern for
 * ASCII text, its pattern for any text, the number of groups, a dict from their names to their
 * numbers, the traits of characters (see unicode.h) that it cannot be trusted with, what
 * callouts.make_match() needs to find a match again, and its literal. BAIL if it is not.
 */
struct value regex_new(struct value description, struct arena *arena);

/* A str that every match holds. It may be empty. */
struct value regex_literal(struct value pattern);

bool regex_box(struct boxing *boxing, struct value *match);

/* Moves a match to an arena, and gives the text in it that must follow. */
struct value *regex_move(struct value *match, struct arena *arena);

/* match.group(key) */
struct value regex_group(struct value match, struct value key);
