#include "exec/render_json.h"

#include <math.h>

#include "exec/render_escapes.h"
#include "format/number.h"
#include "native/types/repr.h"
#include "native/types/time_format.h"
#include "record/cpython.h"
#include "work/output.h"

bool render_in_python(const char *function, struct value value, struct arena *arena,
                      struct value *result, struct error *error) {
    return cpython_call_named("rddfs.worker.rendering", function, &value, 1, arena, result, error);
}

bool render_is_dataclass(struct value value) {
    static struct { bool asked, answer; } known[UINT16_MAX + 1]; /* by shape */

    if (value.kind != VALUE_INSTANCE)
        return false;
    if (!known[value.flags].asked) {
        struct value description = value_bytes(shape_of(value)->description), answer;
        struct arena arena = {0};
        struct error ignored; /* it comes up again when Python is given the instance */

        known[value.flags].asked = true;
        known[value.flags].answer =
            cpython_call_named("rddfs.capture.instances", "is_dataclass", &description, 1, &arena,
                               &answer, &ignored) &&
            answer.integer;
        arena_release(&arena);
    }
    return known[value.flags].answer;
}

struct value render_named_fields(struct value instance, struct arena *arena) {
    struct value named = value_sequence(VALUE_DICT, 2 * (size_t)instance.size, arena);

    named.size = instance.size;
    for (size_t i = 0; i < instance.size; i++) {
        named.items[2 * i] = shape_of(instance)->names[i];
        named.items[2 * i + 1] = instance.items[i];
    }
    return named;
}

void render_number(struct buffer *out, struct value number) {
    char *room = buffer_reserve(out, NUMBER_ROOM);

    out->size += number.kind == VALUE_INT ? number_format_int(number.integer, room)
                                          : number_format_float(number.real, room);
}

static inline void put_word(struct buffer *out, const char *word) {
    buffer_append(out, word, strlen(word));
}

static void put_string(struct buffer *out, struct slice text) {
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};

    buffer_append_byte(out, '"');
    for (;;) {
        size_t plain = scan_special(text, ' ', '"', '\\');

        buffer_append(out, text.data, plain);
        if (plain == text.size)
            break;

        unsigned char special = (unsigned char)text.data[plain];
        if (letters[special])
            buffer_append(out, (char[]){'\\', letters[special]}, 2);
        else
            buffer_format(out, "\\u%04x", special);
        text = slice_after(text, plain + 1);
    }
    buffer_append_byte(out, '"');
}

/* None, a bool or a number, as Python spells it. Only in a key may that be NaN or Infinity. */
static void put_scalar(struct buffer *out, struct value value) {
    if (value.kind == VALUE_NONE)
        put_word(out, "null");
    else if (value.kind == VALUE_BOOL)
        put_word(out, value.integer ? "true" : "false");
    else if (value.kind == VALUE_INT || isfinite(value.real))
        render_number(out, value);
    else if (isnan(value.real))
        put_word(out, "NaN");
    else
        put_word(out, value.real < 0 ? "-Infinity" : "Infinity");
}

/* A time is a string, and a Decimal a number. */
static void put_time_or_decimal(struct buffer *out, struct value value) {
    const char *quote = value_is_time(value) ? "\"" : "";
    bool is_moment = value.kind == VALUE_DATE || value.kind == VALUE_DATETIME;

    put_word(out, quote);

    char *room = buffer_reserve(out, SCALAR_ROOM);
    out->size += (is_moment ? time_format_iso : repr_scalar)(value, room);
    put_word(out, quote);
}

/* Also how a value that JSON cannot hold gets Python's own error. */
static bool put_by_python(const struct json_writer *writer, struct value value,
                          struct error *error) {
    if (!render_in_python("as_json", value, writer->arena, &value, error))
        return false;
    buffer_append(writer->out, value.text, value.size);
    return true;
}

static bool put_array(const struct json_writer *writer, struct value array, struct error *error) {
    buffer_append_byte(writer->out, '[');
    for (size_t i = 0; i < array.size; i++) {
        if (i)
            put_word(writer->out, ", ");
        if (!render_json(writer, array.items[i], error))
            return false;
    }
    buffer_append_byte(writer->out, ']');
    return true;
}

static bool put_dict(const struct json_writer *writer, struct value dict, struct error *error) {
    const struct value *end = dict.items + 2 * (size_t)dict.size;
    struct buffer *out = writer->out;

    for (const struct value *key = dict.items; key < end; key += 2)
        if (!is_number(*key) && key->kind != VALUE_NONE && key->kind != VALUE_STR)
            return put_by_python(writer, dict, error);

    buffer_append_byte(out, '{');
    for (const struct value *key = dict.items; key < end; key += 2) {
        if (key > dict.items)
            put_word(out, ", ");
        if (key->kind == VALUE_STR) {
            put_string(out, value_slice(*key));
        } else {
            buffer_append_byte(out, '"');
            put_scalar(out, *key);
            buffer_append_byte(out, '"');
        }
        put_word(out, ": ");
        if (!render_json(writer, key[1], error))
            return false;
    }
    buffer_append_byte(out, '}');
    return true;
}

static bool put_group_batch(const struct json_writer *writer, const struct batch *batch, bool first,
                            struct error *error) {
    for (size_t i = 0; i < batch->count; i++) {
        if (i || !first) {
            put_word(writer->out, ", ");
            if (writer->out->size >= OUTPUT_WRITE_SIZE && !writer->flush(writer->context, error))
                return false;
        }
        if (!render_json(writer, batch->records[i], error))
            return false;
    }
    return true;
}

/* A group may be larger than memory, so what its values need is dropped after each batch. */
static bool put_group(const struct json_writer *writer, struct group *group, struct error *error) {
    struct arena arena = {0};
    struct json_writer inner = {writer->out, &arena, writer->flush, writer->context};
    struct stream *values = group->open(group);
    struct batch batch;
    bool ok, first = true;

    buffer_append_byte(writer->out, '[');
    do {
        ok = stream_next(values, &batch, error) && put_group_batch(&inner, &batch, first, error);
        first = false;
        arena_reset(&arena);
    } while (ok && batch.count);
    buffer_append_byte(writer->out, ']');

    stream_free(values);
    arena_release(&arena);
    return ok;
}

bool render_json(const struct json_writer *writer, struct value value, struct error *error) {
    if ((value.kind == VALUE_OBJECT || value.kind == VALUE_PICKLED) &&
        !cpython_unbox(&value, writer->arena, error))
        return false;

    switch (value.kind) {
    case VALUE_NONE:
    case CASE_NUMBER:
        if (value.kind == VALUE_FLOAT && !isfinite(value.real))
            value.kind = VALUE_NONE;
        put_scalar(writer->out, value);
        return true;
    case CASE_PACKED:
        put_time_or_decimal(writer->out, value);
        return true;
    case VALUE_STR:
        put_string(writer->out, value_slice(value));
        return true;
    case VALUE_TUPLE:
    case VALUE_LIST:
        return put_array(writer, value, error);
    case VALUE_DICT:
        return put_dict(writer, value, error);
    case VALUE_INSTANCE:
        if (shape_of(value)->kind == SHAPE_ROW || render_is_dataclass(value))
            return put_dict(writer, render_named_fields(value, writer->arena), error);
        return (value_is_tuple(value) ? put_array : put_by_python)(writer, value, error);
    case VALUE_GROUP:
        return put_group(writer, value.group, error);
    default:
        return put_by_python(writer, value, error);
    }
}
