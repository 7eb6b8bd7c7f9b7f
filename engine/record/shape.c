#include "record/shape.h"

#include "base/map.h"
#include "base/swar.h"
#include "base/vector.h"

enum {
    LONGEST_DESCRIPTION = 16384 /* bounds the search for repeated names */
};

struct shape **shapes;

static VECTOR(struct shape *) all;
static struct map by_description;
static struct arena storage;

static bool is_kind(char letter) {
    static const char KINDS[] = {SHAPE_TUPLE,  SHAPE_ROW,    SHAPE_OBJECT,
                                 SHAPE_FROZEN, SHAPE_MEMBER, SHAPE_VALUE};

    return memchr(KINDS, letter, sizeof KINDS) != NULL;
}

static void read_names(struct shape *shape) {
    const char *at = shape->description.data;
    const char *end = at + shape->description.size;

    for (const char *each = at; each < end; each++)
        shape->field_count += *each == '\0';
    shape->names = arena_allocate(&storage, shape->field_count * sizeof *shape->names);
    for (size_t i = 0; i < shape->field_count; i++) {
        at += strnlen(at, (size_t)(end - at)) + 1;
        shape->names[i] = value_str(at, strnlen(at, (size_t)(end - at)), 0);
        shape->repeats_a_name |= shape_find(shape, shape->names[i]) < (int)i;
    }
}

static struct shape *add(struct slice description) {
    size_t class_size = strnlen(description.data, description.size);
    const struct shape *bare = NULL;

    if (class_size < description.size) {
        bare = shape_intern((struct slice){description.data, class_size});
        if (!bare)
            return NULL;
    }
    if (all.count > UINT16_MAX)
        return NULL;

    struct shape *shape = arena_allocate(&storage, sizeof *shape);
    description.data = arena_copy(&storage, description.data, description.size);
    *shape = (struct shape){.kind = (enum shape_kind)description.data[0],
                            .number = (uint16_t)all.count,
                            .bare = bare ? bare : shape,
                            .description = description};
    read_names(shape);
    vector_push(&all, shape);
    shapes = all.items;
    return shape;
}

size_t shape_count(void) {
    return all.count;
}

struct shape *shape_lookup(struct slice description) {
    static struct shape *latest; /* records mostly follow one another in the same shape */

    if (!latest || !slice_equal(latest->description, description))
        latest = map_get(&by_description, digest_of(description));
    return latest;
}

struct shape *shape_intern(struct slice description) {
    struct shape *shape = shape_lookup(description);

    if (shape || description.size == 0 || description.size > LONGEST_DESCRIPTION ||
        !is_kind(description.data[0]))
        return shape;
    shape = add(description);
    if (shape)
        map_put(&by_description, digest_of(description), shape);
    return shape;
}

struct shape *shape_extend(const struct shape *shape, struct value name) {
    struct buffer description = {0};

    buffer_append(&description, shape->description.data, shape->description.size);
    buffer_append_byte(&description, '\0');
    buffer_append(&description, name.text, name.size);

    struct shape *extended = shape_intern(buffer_slice(&description));
    buffer_release(&description);
    return extended;
}

int shape_find(const struct shape *shape, struct value name) {
    for (size_t i = 0; i < shape->field_count; i++)
        if (shape->names[i].size == name.size &&
            bytes_equal(shape->names[i].text, name.text, name.size))
            return (int)i;
    return -1;
}
