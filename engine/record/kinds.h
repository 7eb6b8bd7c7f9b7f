/* The kinds of value, and all that code may assume of a kind without naming it. */
#pragma once

#include <stdint.h>

enum kind_trait {
    KIND_INLINE = 1,     /* it is all in the value's sixteen bytes */
    KIND_TEXT = 2,       /* text, size */
    KIND_ITEMS = 4,      /* items, size */
    KIND_SINGLETON = 8,  /* equal values are one object */
    KIND_NUMBER = 16,    /* an int, a bool or a float */
    KIND_PACKED = 32,    /* laid out in scalar.h */
    KIND_TIME = 64,      /* ordered by its integer */
    KIND_MUTABLE = 128,  /* the object that it stands for may change */
    KIND_BUILT_IN = 256, /* the kind alone says what its type is */

    KIND_SCALAR = KIND_INLINE | KIND_TEXT /* either: it holds no other value and no object */
};

/*
 * kind, its Python type, traits.
 *
 *     BOOL      integer: 0 or 1
 *     STR       valid UTF-8
 *     DICT      items: key, value, key ...; size counts pairs; keys are distinct
 *     INSTANCE  items: its fields; flags: the number of its shape (shape.h)
 *     OBJECT    object: any Python object, kept alive by the arena that it came with
 *     PICKLED   text, size: an object that nobody has needed since it was stored
 *     GROUP     group: one key's values, perhaps more than fit in memory
 */
#define VALUE_KINDS(X, with)                                                                       \
    X(NONE, "types:NoneType", KIND_BUILT_IN | KIND_INLINE | KIND_SINGLETON, with)                  \
    X(BOOL, "builtins:bool", KIND_BUILT_IN | KIND_INLINE | KIND_SINGLETON | KIND_NUMBER, with)     \
    X(INT, "builtins:int", KIND_BUILT_IN | KIND_INLINE | KIND_NUMBER, with)                        \
    X(FLOAT, "builtins:float", KIND_BUILT_IN | KIND_INLINE | KIND_NUMBER, with)                    \
    X(DATE, "datetime:date", KIND_BUILT_IN | KIND_INLINE | KIND_PACKED | KIND_TIME, with)          \
    X(DATETIME, "datetime:datetime", KIND_BUILT_IN | KIND_INLINE | KIND_PACKED | KIND_TIME, with)  \
    X(TIMEDELTA, "datetime:timedelta", KIND_BUILT_IN | KIND_INLINE | KIND_PACKED | KIND_TIME,      \
      with)                                                                                        \
    X(DECIMAL, "decimal:Decimal", KIND_BUILT_IN | KIND_INLINE | KIND_PACKED, with)                 \
    X(STR, "builtins:str", KIND_BUILT_IN | KIND_TEXT, with)                                        \
    X(BYTES, "builtins:bytes", KIND_BUILT_IN | KIND_TEXT, with)                                    \
    X(TUPLE, "builtins:tuple", KIND_BUILT_IN | KIND_ITEMS, with)                                   \
    X(LIST, "builtins:list", KIND_BUILT_IN | KIND_ITEMS | KIND_MUTABLE, with)                      \
    X(DICT, "builtins:dict", KIND_BUILT_IN | KIND_ITEMS | KIND_MUTABLE, with)                      \
    X(INSTANCE, "", KIND_ITEMS | KIND_MUTABLE, with)                                               \
    X(OBJECT, "", KIND_MUTABLE, with)                                                              \
    X(PICKLED, "", KIND_MUTABLE, with)                                                             \
    X(GROUP, "", KIND_MUTABLE, with)

#define KIND_CONSTANT(kind, type, traits, unused) VALUE_##kind,
enum value_kind {
    VALUE_KINDS(KIND_CONSTANT, )

    /* The native machine's own kinds start here, and never leave it. They have no traits. */
    VALUE_PRIVATE
};

/* A set of kinds has a bit for each. */
#define KIND_BIT(kind) (UINT64_C(1) << (kind))
#define KIND_BIT_IF(kind, type, traits, wanted) | ((traits) & (wanted) ? KIND_BIT(VALUE_##kind) : 0)

/* Those that have any of these traits. */
#define KINDS_WITH(traits) (0 VALUE_KINDS(KIND_BIT_IF, traits))

/* Ranges for `case`. Nothing else may rely on the order of the kinds. */
#define CASE_NUMBER VALUE_BOOL... VALUE_FLOAT
#define CASE_TIME VALUE_DATE... VALUE_TIMEDELTA
#define CASE_PACKED VALUE_DATE... VALUE_DECIMAL
#define CASE_SCALAR VALUE_NONE... VALUE_BYTES
#define CASE_ITEMS VALUE_TUPLE... VALUE_INSTANCE

#define KINDS_ARE_A_RANGE(traits, first, last)                                                     \
    _Static_assert(KINDS_WITH(traits) == 2 * KIND_BIT(last) - KIND_BIT(first), #traits)
KINDS_ARE_A_RANGE(KIND_NUMBER, VALUE_BOOL, VALUE_FLOAT);
KINDS_ARE_A_RANGE(KIND_TIME, VALUE_DATE, VALUE_TIMEDELTA);
KINDS_ARE_A_RANGE(KIND_PACKED, VALUE_DATE, VALUE_DECIMAL);
KINDS_ARE_A_RANGE(KIND_SCALAR, VALUE_NONE, VALUE_BYTES);
KINDS_ARE_A_RANGE(KIND_ITEMS, VALUE_TUPLE, VALUE_INSTANCE);
