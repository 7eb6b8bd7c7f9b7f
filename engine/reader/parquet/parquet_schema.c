#include "reader/parquet/parquet_schema.h"

#include <endian.h>
#include <nettle/base64.h>

/* The numbers in this file are those of parquet.thrift, and of Arrow's Schema.fbs. */
enum {
    ELEMENT_PHYSICAL = 1,
    ELEMENT_REPETITION = 3,
    ELEMENT_NAME = 4,
    ELEMENT_CHILDREN = 5,
    ELEMENT_CONVERTED = 6,
    ELEMENT_LOGICAL = 10,

    REQUIRED = 0,
    OPTIONAL = 1
};

enum physical {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_FLOAT = 4,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY
};

/* What either of an element's two annotations says. */
enum meaning {
    MEANS_NOTHING,
    MEANS_OTHER,
    MEANS_STRING,
    MEANS_DATE,
    MEANS_SIGNED,
    MEANS_UNSIGNED,
    MEANS_MILLISECONDS,
    MEANS_MICROSECONDS,
    MEANS_NANOSECONDS
};

static const struct {
    enum physical physical;
    enum meaning meaning;
    enum parquet_type type;
} simple_types[] = {
    {PHYSICAL_BOOLEAN, MEANS_NOTHING, PARQUET_BOOL},
    {PHYSICAL_INT32, MEANS_NOTHING, PARQUET_INT32},
    {PHYSICAL_INT32, MEANS_SIGNED, PARQUET_INT32},
    {PHYSICAL_INT32, MEANS_UNSIGNED, PARQUET_UINT32},
    {PHYSICAL_INT32, MEANS_DATE, PARQUET_DATE},
    {PHYSICAL_INT64, MEANS_NOTHING, PARQUET_INT64},
    {PHYSICAL_INT64, MEANS_SIGNED, PARQUET_INT64},
    {PHYSICAL_INT64, MEANS_MILLISECONDS, PARQUET_MILLISECONDS},
    {PHYSICAL_INT64, MEANS_MICROSECONDS, PARQUET_MICROSECONDS},
    {PHYSICAL_INT64, MEANS_NANOSECONDS, PARQUET_NANOSECONDS},
    {PHYSICAL_FLOAT, MEANS_NOTHING, PARQUET_FLOAT},
    {PHYSICAL_DOUBLE, MEANS_NOTHING, PARQUET_DOUBLE},
    {PHYSICAL_BYTE_ARRAY, MEANS_STRING, PARQUET_STRING},
    {PHYSICAL_BYTE_ARRAY, MEANS_NOTHING, PARQUET_BYTES},
};

struct element {
    struct slice name;
    uint64_t physical, repetition, children;
    enum meaning converted, logical;
    bool is_utc;
};

static enum meaning meaning_of_converted(uint64_t converted) {
    enum {
        UTF8 = 0,
        DATE = 6,
        UINT_8 = 11,
        INT_8 = 15,
        INT_64 = 18
    };

    if (converted == UTF8 || converted == DATE)
        return converted == UTF8 ? MEANS_STRING : MEANS_DATE;
    if (converted < UINT_8 || converted > INT_64)
        return MEANS_OTHER;
    return converted < INT_8 ? MEANS_UNSIGNED : MEANS_SIGNED;
}

/* The number of the one field that a union has. */
static uint64_t take_choice(struct thrift *in) {
    uint64_t choice = 0;

    thrift_each_field (field, in) {
        choice = field.number;
        thrift_skip(in, field.type);
    }
    return choice;
}

static void take_logical(struct element *element, struct thrift *in) {
    enum {
        STRING = 1,
        DATE = 6,
        TIMESTAMP = 8,
        INTEGER = 10,

        TIMESTAMP_UNIT = 2,
        UNITS = 3
    };

    thrift_each_field (choice, in) {
        bool flag = false; /* the only one that either has: in UTC, or signed */
        uint64_t unit = 0;

        in->failed |= choice.type != THRIFT_STRUCT;
        thrift_each_field (field, in) {
            flag |= field.type == THRIFT_TRUE;
            if (thrift_is(field, TIMESTAMP_UNIT, THRIFT_STRUCT))
                unit = take_choice(in);
            else
                thrift_skip(in, field.type);
        }

        element->is_utc = flag && choice.number == TIMESTAMP;
        if (choice.number == STRING || choice.number == DATE)
            element->logical = choice.number == STRING ? MEANS_STRING : MEANS_DATE;
        else if (choice.number == INTEGER)
            element->logical = flag ? MEANS_SIGNED : MEANS_UNSIGNED;
        else if (choice.number == TIMESTAMP && unit >= 1 && unit <= UNITS)
            element->logical = MEANS_MILLISECONDS + (unit - 1);
        else
            element->logical = MEANS_OTHER;
    }
}

static struct element take_element(struct thrift *in) {
    struct element element = {.physical = UINT64_MAX};

    thrift_each_field (field, in) {
        if (thrift_is(field, ELEMENT_PHYSICAL, THRIFT_I32))
            element.physical = thrift_integer(in);
        else if (thrift_is(field, ELEMENT_REPETITION, THRIFT_I32))
            element.repetition = thrift_integer(in);
        else if (thrift_is(field, ELEMENT_NAME, THRIFT_BINARY))
            element.name = thrift_binary(in);
        else if (thrift_is(field, ELEMENT_CHILDREN, THRIFT_I32))
            element.children = thrift_integer(in);
        else if (thrift_is(field, ELEMENT_CONVERTED, THRIFT_I32))
            element.converted = meaning_of_converted(thrift_integer(in));
        else if (thrift_is(field, ELEMENT_LOGICAL, THRIFT_STRUCT))
            take_logical(&element, in);
        else
            thrift_skip(in, field.type);
    }
    return element;
}

static enum parquet_type type_of(const struct element *element) {
    enum meaning meaning = element->logical ?: element->converted;

    if (element->children || (element->repetition != REQUIRED && element->repetition != OPTIONAL))
        return PARQUET_OTHER;
    for (size_t i = 0; i < COUNT_OF(simple_types); i++)
        if (simple_types[i].physical == element->physical && simple_types[i].meaning == meaning)
            return simple_types[i].type;
    return PARQUET_OTHER;
}

/* The elements are a tree in preorder, whose root is the row. */
void parquet_schema_take(struct parquet_schema *schema, struct thrift *in) {
    uint64_t count = thrift_list_size(in), beneath = 0;
    size_t leaves = 0;

    for (uint64_t i = 0; i < count && !in->failed; i++) {
        struct element element = take_element(in);

        in->failed |= element.children > count;
        if (i == 0)
            continue;
        if (!beneath)
            vector_push(&schema->fields, (struct parquet_field){element.name, type_of(&element),
                                                                element.repetition == OPTIONAL,
                                                                element.is_utc, leaves});
        beneath = beneath - (beneath > 0) + element.children;
        leaves += !element.children && element.physical != UINT64_MAX;
    }
}

/* Arrow's schema is a FlatBuffer. Places in it are offsets, of which 0 stands for none. */
static uint32_t number_at(struct slice flat, size_t place, size_t width) {
    uint32_t number = 0;

    if (place && place < flat.size && width <= flat.size - place)
        memcpy(&number, flat.data + place, width);
    return le32toh(number);
}

static size_t follow(struct slice flat, size_t place) {
    uint32_t distance = number_at(flat, place, sizeof distance);

    return distance ? place + distance : 0;
}

static size_t member(struct slice flat, size_t table, size_t index) {
    size_t offsets = table - (size_t)(int32_t)number_at(flat, table, sizeof(int32_t));
    size_t entry = (2 + index) * sizeof(uint16_t);
    size_t offset = table && entry < number_at(flat, offsets, sizeof(uint16_t))
                        ? number_at(flat, offsets + entry, sizeof(uint16_t))
                        : 0;

    return offset ? table + offset : 0;
}

static bool adds_nothing(struct slice flat, size_t field, bool has_extensions) {
    enum {
        FIELD_KIND = 2,
        FIELD_TYPE = 3,
        FIELD_METADATA = 6,
        TIMESTAMP_ZONE = 1,

        TIMESTAMP = 10,
        /* Int, FloatingPoint, Binary, Utf8, Bool, Date, and the large and view forms of texts */
        PLAIN_KINDS = 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 8 | 1 << 19 | 1 << 20 |
                      1 << 23 | 1 << 24
    };
    uint32_t kind = number_at(flat, member(flat, field, FIELD_KIND), 1);

    if (has_extensions && number_at(flat, follow(flat, member(flat, field, FIELD_METADATA)), 4))
        return false;
    if (kind != TIMESTAMP)
        return kind < 32 && PLAIN_KINDS >> kind & 1;

    size_t type = follow(flat, member(flat, field, FIELD_TYPE));
    size_t zone = follow(flat, member(flat, type, TIMESTAMP_ZONE));
    return !zone || (zone + sizeof "\3\0\0\0UTC" <= flat.size &&
                     !memcmp(flat.data + zone, "\3\0\0\0UTC", sizeof "\3\0\0\0UTC"));
}

void parquet_schema_heed_arrow(struct parquet_schema *schema, struct slice base64) {
    enum {
        MESSAGE_HEADER = 2,
        SCHEMA_FIELDS = 1
    };
    struct buffer bytes = {0};
    struct base64_decode_ctx decoder;
    size_t size = BASE64_DECODE_LENGTH(base64.size);

    base64_decode_init(&decoder);
    if (base64_decode_update(&decoder, &size, (uint8_t *)buffer_reserve(&bytes, size), base64.size,
                             base64.data))
        bytes.size = size;

    /* The message follows its size, and in all but old files a mark before that. */
    struct slice flat = buffer_slice(&bytes);
    size_t message = follow(flat, slice_starts_with(flat, slice_of("\xff\xff\xff\xff")) ? 8 : 4);
    size_t header = follow(flat, member(flat, message, MESSAGE_HEADER));
    size_t fields = follow(flat, member(flat, header, SCHEMA_FIELDS));
    bool is_whole = number_at(flat, fields, sizeof(uint32_t)) == schema->fields.count;
    bool has_extensions =
        memmem(flat.data, flat.size, "ARROW:extension", strlen("ARROW:extension"));

    for (size_t i = 0; i < schema->fields.count; i++)
        if (!is_whole ||
            !adds_nothing(flat, follow(flat, fields + (i + 1) * sizeof(uint32_t)), has_extensions))
            schema->fields.items[i].type = PARQUET_OTHER;
    buffer_release(&bytes);
}
