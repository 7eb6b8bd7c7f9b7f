/* Whatever is malformed is left to Python, whose errors here are of classes of their own. */
#include "native/types/bytes.h"

#include <nettle/base16.h>
#include <nettle/base64.h>

#include "base/utf8_measure.h"
#include "native/types/cursor.h"
#include "native/types/text.h"
#include "native/types/utf8.h"
#include "native/vm/memo.h"

enum {
    LATIN_LIMIT = 0x100,
    REPLACEMENT_CHARACTER = 0xfffd,
    LONGEST_DECODED_ANEW = 512,
    QUAD = 4 /* digits of base 64 that make whole bytes */
};

/* Text whose characters are the bytes that are below `limit`, or UTF-8 if that is 0. */
static struct value decode(struct value bytes, uint32_t limit, enum errors errors,
                           struct arena *arena) {
    const unsigned char *data = (const unsigned char *)bytes.text;
    struct writer out = {.arena = arena};
    size_t at = utf8_skip_ascii(bytes, 0);
    size_t written = 0;

    if (at == bytes.size)
        return value_str(bytes.text, bytes.size, VALUE_ASCII);
    for (; at < bytes.size; at = utf8_skip_ascii(bytes, at)) {
        size_t start = at;
        bool valid = data[at] < limit;

        at += limit ? 1 : utf8_measure(data + at, bytes.size - at, &valid);
        if (valid && !limit)
            continue;
        if (!valid && errors == ERRORS_STRICT)
            return BAIL;
        writer_put(&out, value_slice(value_part(bytes, written, start)));
        if (valid || errors == ERRORS_REPLACE)
            writer_put_character(&out, valid ? data[start] : REPLACEMENT_CHARACTER);
        written = at;
    }
    if (written == 0)
        return value_str(bytes.text, bytes.size, 0);
    writer_put(&out, value_slice(value_part(bytes, written, bytes.size)));
    return writer_finish(&out);
}

struct value bytes_decode_utf8(struct value bytes, enum errors errors, struct arena *arena) {
    return decode(bytes, 0, errors, arena);
}

static struct value encode(struct value text, uint32_t limit, enum errors errors,
                           struct arena *arena) {
    if (!limit || utf8_is_ascii(text))
        return bytes_of(text);

    char *out = arena_allocate(arena, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t code = utf8_take(text.text, &at);

        if (code >= limit && errors == ERRORS_STRICT)
            return BAIL;
        if (code < limit || errors == ERRORS_REPLACE)
            out[size++] = (char)(code < limit ? code : '?');
    }
    return value_bytes((struct slice){out, size});
}

/* After the text come the limit and the enum errors. The variant says whether to encode. */
static struct value convert(const struct call *call) {
    const struct value *given = call->arguments;

    return (call->variant ? encode : decode)(given[0], (uint32_t)given[1].integer,
                                             (enum errors)given[2].integer, call->arena);
}

/* Text from one kind to the other by Latin-1, also within a tuple or list. The rest stays. */
static struct value recast(struct value value, enum value_kind from, struct arena *arena) {
    struct value whole = cell_open(value);

    if (whole.kind == from)
        return (from == VALUE_STR ? encode : decode)(whole, LATIN_LIMIT, ERRORS_STRICT, arena);
    if (!is_sequence(whole))
        return is_integer(whole) || whole.kind == VALUE_NONE ? whole : BAIL;

    struct value copy = value_sequence(whole.kind, whole.size, arena);
    for (size_t i = 0; i < whole.size; i++) {
        copy.items[i] = whole.items[i].kind == from ? recast(whole.items[i], from, arena) : BAIL;
        if (is_bail(copy.items[i]))
            return BAIL;
    }
    return copy.kind == VALUE_LIST ? cell_list(copy.items, copy.size, arena) : copy;
}

/* These let str's methods serve bytes. */
static struct value recast_argument(const struct call *call) {
    struct value given = call->arguments[0];
    bool is_long = given.kind == VALUE_BYTES && call->variant == VALUE_BYTES &&
                   given.size > LONGEST_DECODED_ANEW;
    struct value *known =
        is_long ? memo_get(MEMO_LATIN, given.text, given.size, sizeof *known) : NULL;

    if (known && known->kind == VALUE_NONE)
        *known = recast(given, VALUE_BYTES, memo_arena(known));
    return known ? *known : recast(given, call->variant, call->arena);
}

/* As text, if bytes and str agree on which of its characters are letters, digits and spaces. */
static struct value plain_text(const struct call *call) {
    struct value bytes = call->arguments[0];

    for (size_t at = 0; at < bytes.size; at++) {
        unsigned char byte = (unsigned char)bytes.text[at];

        if (byte >= ASCII_LIMIT || byte == '\v' || byte == '\f' || (byte >= 0x1c && byte < ' '))
            return BAIL;
    }
    return value_str(bytes.text, bytes.size, VALUE_ASCII);
}

/* bytes(), of bytes or of integers. */
static struct value make(const struct call *call) {
    struct value source = call->arguments[0];

    if (source.kind == VALUE_BYTES || source.kind == VALUE_STR)
        return source.kind == VALUE_BYTES ? source : BAIL;

    struct value codes = cursor_collect(source, call->arena);
    char *out = arena_allocate(call->arena, codes.size);
    for (size_t i = 0; i < codes.size; i++) {
        if (!is_integer(codes.items[i]) || (uint64_t)codes.items[i].integer >= LATIN_LIMIT)
            return BAIL;
        out[i] = (char)codes.items[i].integer;
    }
    return is_bail(codes) ? BAIL : value_bytes((struct slice){out, codes.size});
}

/* Four bytes, the first in the lowest bits, as eight digits to store. */
static uint64_t spell_in_hex(uint64_t bytes) {
    bytes = (bytes | bytes << 16) & 0x0000ffff0000ffff;
    bytes = (bytes | bytes << 8) & 0x00ff00ff00ff00ff;

    uint64_t digits = (bytes >> 4 | bytes << 8) & EACH_BYTE * 0xf;
    uint64_t letters = (digits + EACH_BYTE * (16 - 10)) >> 4 & EACH_BYTE;
    return htole64(digits + EACH_BYTE * '0' + letters * ('a' - '0' - 10));
}

static struct value to_hex(const struct call *call) {
    struct value bytes = call->arguments[0];

    if (bytes.size > RECORD_MEMORY)
        return BAIL;

    char *out = arena_allocate(call->arena, 2 * (size_t)bytes.size);
    for (size_t at = 0; at < bytes.size; at += WORD_BYTES / 2) {
        uint64_t digits = spell_in_hex((uint32_t)word_at(bytes.text + at));

        memcpy(out + 2 * at, &digits, sizeof digits);
    }
    return value_str(out, 2 * (size_t)bytes.size, VALUE_ASCII);
}

/* Nettle skips spaces where Python may not, so the size shows whether there were any. */
static struct value from_hex(const struct call *call) {
    struct value digits = call->arguments[0];
    char *out = arena_allocate(call->arena, BASE16_DECODE_LENGTH(digits.size));
    struct base16_decode_ctx state;
    size_t size;

    base16_decode_init(&state);
    if (!base16_decode_update(&state, &size, (uint8_t *)out, digits.size, digits.text) ||
        2 * size != digits.size)
        return BAIL;
    return value_bytes((struct slice){out, size});
}

/* The variant of these two says whether the alphabet is the one for URLs. */
static struct value to_base64(const struct call *call) {
    struct value bytes = call->arguments[0];
    struct base64_encode_ctx state;

    if (bytes.size > RECORD_MEMORY)
        return BAIL;

    char *out = arena_allocate(call->arena, BASE64_ENCODE_RAW_LENGTH(bytes.size));
    (call->variant ? base64url_encode_init : base64_encode_init)(&state);
    size_t size = base64_encode_update(&state, out, bytes.size, (const uint8_t *)bytes.text);
    return value_bytes((struct slice){out, size + base64_encode_final(&state, out + size)});
}

/* Only digits and then enough padding, or more. */
static struct value from_base64(const struct call *call) {
    struct value text = call->arguments[0];
    char *out = arena_allocate(call->arena, BASE64_DECODE_LENGTH(text.size));
    struct base64_decode_ctx state;
    size_t digits = text.size;
    size_t size;

    while (digits && text.text[digits - 1] == '=')
        digits--;

    size_t padded = (digits + QUAD - 1) / QUAD * QUAD;
    if (padded > text.size || digits % QUAD == 1)
        return BAIL;
    (call->variant ? base64url_decode_init : base64_decode_init)(&state);
    if (!base64_decode_update(&state, &size, (uint8_t *)out, padded, text.text) ||
        !base64_decode_final(&state) || size != digits * 3 / QUAD)
        return BAIL;
    return value_bytes((struct slice){out, size});
}

/* The bytes, whether the lowest is first, and whether there is a sign. */
static struct value to_integer(const struct call *call) {
    struct value bytes = call->arguments[0];
    int64_t integer = 0;

    for (size_t i = 0; i < bytes.size; i++) {
        int byte = (unsigned char)bytes.text[call->arguments[1].integer ? bytes.size - 1 - i : i];

        if (i == 0 && call->arguments[2].integer && byte > INT8_MAX)
            integer = -1;
        if (__builtin_mul_overflow(integer, LATIN_LIMIT, &integer))
            return BAIL;
        integer += byte;
    }
    return value_int(integer);
}

/* The integer, the size, and then the same. */
static struct value from_integer(const struct call *call) {
    int64_t rest = call->arguments[0].integer;
    int64_t size = call->arguments[1].integer;
    bool is_signed = call->arguments[3].integer;
    bool negative = false;

    if (size < 1 || size > RECORD_MEMORY)
        return BAIL;

    char *out = arena_allocate(call->arena, (size_t)size);
    for (int64_t i = 0; i < size; i++, rest >>= 8) {
        out[call->arguments[2].integer ? i : size - 1 - i] = (char)rest;
        negative = is_signed && (uint8_t)rest > INT8_MAX;
    }
    return rest == -(int64_t)negative ? value_bytes((struct slice){out, (size_t)size}) : BAIL;
}

const struct primitive bytes_primitives[] = {
    {"encode_as", "sii", convert, true},
    {"decode_as", "bii", convert, false},
    {"bytes_as_text", ".", recast_argument, VALUE_BYTES},
    {"text_as_bytes", ".", recast_argument, VALUE_STR},
    {"bytes_as_plain_text", "b", plain_text, 0},
    {"bytes", ".", make, 0},
    {"to_hex", "b", to_hex, 0},
    {"fromhex", "s", from_hex, 0},
    {"unhexlify", "t", from_hex, 0},
    {"b64encode", "b", to_base64, false},
    {"b64decode", "t", from_base64, false},
    {"urlsafe_b64encode", "b", to_base64, true},
    {"urlsafe_b64decode", "t", from_base64, true},
    {"from_bytes", "bii", to_integer, 0},
    {"to_bytes", "iiii", from_integer, 0},
    {0},
};
