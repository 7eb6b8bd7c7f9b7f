#include "native/types/ip_address.h"

#include "format/number.h"
#include "native/types/ipv6_address.h"
#include "native/types/utf8.h"
#include "record/shape.h"

enum {
    OCTETS = 4,
    ADDRESS_BITS = 32,
    LONGEST_ADDRESS = sizeof "255.255.255.255" - 1,
    TEXT_ROOM = sizeof "255.255.255.255/32"
};

enum field {
    FIELD_NUMBER,
    FIELD_PREFIX
};

enum part {
    PART_FIRST,
    PART_LAST,
    PART_MASK,
    PART_PREFIX,
    PART_SIZE
};

static struct known_shape address_shape = KNOWN_SHAPE("vipaddress:IPv4Address\0ip");
static struct known_shape network_shape = KNOWN_SHAPE("vipaddress:IPv4Network\0ip\0prefixlen");

static bool is_ipv4(struct value value) {
    return shape_is(value, &address_shape) || shape_is(value, &network_shape);
}

bool ip_is_known(struct value value) {
    return value.kind == VALUE_INSTANCE &&
           (is_ipv4(value) || ipv6_is_address(value) || ipv6_is_network(value));
}

static uint32_t number_of(struct value instance) {
    return (uint32_t)instance.items[FIELD_NUMBER].integer;
}

static int64_t prefix_of(struct value network) {
    return network.items[FIELD_PREFIX].integer;
}

static uint32_t host_mask(int64_t prefix) {
    return (uint32_t)((uint64_t)UINT32_MAX >> prefix);
}

static struct value make(struct known_shape *known, uint32_t number, int64_t prefix,
                         struct arena *arena) {
    const struct shape *shape = shape_known(known);
    struct value instance = shape ? value_instance(shape, arena) : BAIL;

    if (instance.size > FIELD_NUMBER)
        value_store(&instance.items[FIELD_NUMBER], value_int(number));
    if (instance.size > FIELD_PREFIX)
        value_store(&instance.items[FIELD_PREFIX], value_int(prefix));
    return instance;
}

/* Octets vary in length at random, so this does not branch on that. */
static bool parse_address(struct value text, uint32_t *number) {
    if (text.size > LONGEST_ADDRESS)
        return false;

    unsigned last = 1U << text.size;
    unsigned ends = (sixteen_mask((sixteen)(sixteen_at(text.text) == '.')) & (last - 1)) | last;
    size_t start = 0;

    *number = 0;
    for (int i = 0; i < OCTETS; i++, ends &= ends - 1) {
        size_t size = ends ? (size_t)__builtin_ctz(ends) - start : 0;
        int64_t octet;

        if (!number_parse_short_int((struct slice){text.text + start, size}, &octet) ||
            (octet > UINT8_MAX) | ((size > 1) & (text.text[start] == '0')))
            return false;
        *number = *number << 8 | (uint32_t)octet;
        start += size + 1;
    }
    return !ends;
}

/* What is not IPv4 may be IPv6, which has two colons at least. */
static struct value refuse(struct value text, bool is_value_error) {
    size_t colon = find_byte(text.text, text.size, ':');

    if (colon < text.size && memchr(text.text + colon + 1, ':', text.size - colon - 1))
        return BAIL;
    return is_value_error ? RAISE(VALUE_ERROR) : BAIL;
}

/* The number of what a constructor is given, as an int. */
static struct value read_address(struct value given, bool is_value_error) {
    uint32_t number;

    if (given.kind == VALUE_STR)
        return parse_address(given, &number) ? value_int(number) : refuse(given, is_value_error);
    if (given.kind == VALUE_INT)
        return (uint64_t)given.integer <= UINT32_MAX ? given : BAIL;
    return ip_int(given);
}

/* The variant of these two is for the functions. The classes raise errors of their own. */
static struct value new_address(const struct call *call) {
    struct value number = read_address(call->arguments[0], call->variant);

    return is_bail(number) ? number
                           : make(&address_shape, (uint32_t)number.integer, 0, call->arena);
}

bool ip_take_prefix(struct value *network, int64_t *prefix) {
    struct value given = *network;

    if (given.kind == VALUE_TUPLE && given.size == 2 && given.items[1].kind == VALUE_INT) {
        *prefix = given.items[1].integer;
        *network = given.items[0];
    } else if (given.kind == VALUE_STR) {
        size_t slash = find_byte(given.text, given.size, '/');

        network->size = (uint32_t)slash;
        return slash == given.size ||
               number_parse_short_int(value_slice(value_part(given, slash + 1, given.size)),
                                      prefix);
    }
    return true;
}

static struct value new_network(const struct call *call) {
    struct value given = call->arguments[0];
    int64_t prefix = ADDRESS_BITS;

    if (!ip_take_prefix(&given, &prefix))
        return BAIL;

    struct value number = read_address(given, call->variant);
    if (is_bail(number) || (uint64_t)prefix > ADDRESS_BITS)
        return is_bail(number) ? number : BAIL;
    if (call->arguments[1].integer && (number.integer & host_mask(prefix)))
        return RAISE(VALUE_ERROR);
    return make(&network_shape, (uint32_t)number.integer & ~host_mask(prefix), prefix, call->arena);
}

/* Writes four bytes, of which the digits and the mark after them count. */
static inline char *put_number(char *out, uint32_t number, char mark) {
    unsigned skipped = (number < 100) + (number < 10);
    uint32_t text = (number / 100 | number / 10 % 10 << 8 | number % 10 << 16) + 0x303030;

    text = htole32((text | (uint32_t)mark << 24) >> 8 * skipped);
    memcpy(out, &text, sizeof text);
    return out + sizeof text - skipped;
}

struct value ip_str(struct value value, struct arena *arena) {
    if (!is_ipv4(value))
        return ip_is_known(value) ? ipv6_str(value, arena) : BAIL;

    char *text = arena_allocate(arena, TEXT_ROOM + 1);
    char *end = text;
    for (int shift = ADDRESS_BITS - 8; shift >= 0; shift -= 8)
        end = put_number(end, number_of(value) >> shift & UINT8_MAX, shift ? '.' : '/');
    if (value.size > FIELD_PREFIX)
        end = put_number(end, (uint32_t)prefix_of(value), ' ');
    return value_str(text, (size_t)(end - text) - 1, VALUE_ASCII);
}

struct value ip_int(struct value address) {
    return shape_is(address, &address_shape) ? value_int(number_of(address)) : BAIL;
}

enum answer ip_contains(struct value network, struct value address) {
    if (ipv6_is_network(network) && ipv6_is_address(address))
        return ipv6_contains(network, address);
    if (ipv6_is_network(network))
        return shape_is(address, &address_shape) ? ANSWER_NO : ANSWER_BAIL;
    if (!shape_is(network, &network_shape))
        return ANSWER_BAIL;
    if (!shape_is(address, &address_shape))
        return ipv6_is_address(address) ? ANSWER_NO : ANSWER_BAIL;
    return answer_of((number_of(address) & ~host_mask(prefix_of(network))) == number_of(network));
}

/* A property of addresses, given the numbers at which it turns true and false by turns. */
static struct value has_property(const struct call *call) {
    struct value number = ip_int(call->arguments[0]);
    struct value turns = call->arguments[1];
    size_t passed = 0;

    if (is_bail(number))
        return BAIL;
    for (size_t i = 0; i < turns.size; i++)
        passed += turns.items[i].integer <= number.integer;
    return value_bool(passed % 2);
}

static struct value network_part(const struct call *call) {
    struct value network = call->arguments[0];

    if (!shape_is(network, &network_shape))
        return BAIL;

    uint32_t hosts = host_mask(prefix_of(network));
    switch (call->variant) {
    case PART_FIRST:
        return make(&address_shape, number_of(network), 0, call->arena);
    case PART_LAST:
        return make(&address_shape, number_of(network) | hosts, 0, call->arena);
    case PART_MASK:
        return make(&address_shape, ~hosts, 0, call->arena);
    default:
        return value_int(call->variant == PART_PREFIX ? prefix_of(network) : (int64_t)hosts + 1);
    }
}

/* supernet(new_prefix=...) */
static struct value widen(const struct call *call) {
    struct value network = call->arguments[0];
    struct value prefix = call->arguments[1];

    if (!shape_is(network, &network_shape) || prefix.kind != VALUE_INT || prefix.integer < 0 ||
        prefix.integer > prefix_of(network))
        return BAIL;
    return make(&network_shape, number_of(network) & ~host_mask(prefix.integer), prefix.integer,
                call->arena);
}

static struct value version(const struct call *call) {
    return is_ipv4(call->arguments[0]) ? value_int(4) : BAIL;
}

static struct value text(const struct call *call) {
    return is_ipv4(call->arguments[0]) ? ip_str(call->arguments[0], call->arena) : BAIL;
}

static struct value address_number(const struct call *call) {
    return ip_int(call->arguments[0]);
}

const struct primitive ip_primitives[] = {
    {"ip_address", ".", new_address, true},
    {"ip_network", ".i", new_network, true},
    {"ipv4_address", ".", new_address, false},
    {"ipv4_network", ".i", new_network, false},
    {"ip_property", ".v", has_property, 0},
    {"ip_network_address", ".", network_part, PART_FIRST},
    {"ip_broadcast_address", ".", network_part, PART_LAST},
    {"ip_netmask", ".", network_part, PART_MASK},
    {"ip_prefixlen", ".", network_part, PART_PREFIX},
    {"ip_num_addresses", ".", network_part, PART_SIZE},
    {"ip_supernet", ".i", widen, 0},
    {"ip_version", ".", version, 0},
    {"ip_text", ".", text, 0},
    {"ip_number", ".", address_number, 0},
    {0},
};
