/* Scopes are left to Python, and so is most of an IPv4 address in IPv6, over which versions differ.
 */
#include "native/types/ipv6_address.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/swar.h"
#include "native/types/ip_address.h"
#include "record/shape.h"

typedef unsigned __int128 address_t;

enum {
    ADDRESS_BITS = 128,
    IPV4_BITS = 32,
    MAPPED = 0xffff /* the bits above an IPv4 address */
};

enum ipv6_field {
    HIGH,
    LOW,
    PREFIX
};

static const uint64_t HALF_BIAS = UINT64_C(1) << 63;

static struct known_shape address_shape = KNOWN_SHAPE("vipaddress:IPv6Address\0high\0low");
static struct known_shape network_shape =
    KNOWN_SHAPE("vipaddress:IPv6Network\0high\0low\0prefixlen");

bool ipv6_is_address(struct value value) {
    return shape_is(value, &address_shape);
}

bool ipv6_is_network(struct value value) {
    return shape_is(value, &network_shape);
}

static address_t number_of(const struct value *halves) {
    return (address_t)((uint64_t)halves[HIGH].integer ^ HALF_BIAS) << 64 |
           ((uint64_t)halves[LOW].integer ^ HALF_BIAS);
}

static address_t host_mask(int64_t prefix) {
    return prefix < ADDRESS_BITS ? ~(address_t)0 >> prefix : 0;
}

static struct value make(struct known_shape *known, address_t number, int64_t prefix,
                         struct arena *arena) {
    const struct shape *shape = shape_known(known);
    if (!shape)
        return BAIL;

    struct value instance = value_instance(shape, arena);
    instance.items[HIGH] = value_int((int64_t)((uint64_t)(number >> 64) ^ HALF_BIAS));
    instance.items[LOW] = value_int((int64_t)((uint64_t)number ^ HALF_BIAS));
    if (instance.size > PREFIX)
        instance.items[PREFIX] = value_int(prefix);
    return instance;
}

static bool read_address(struct value given, address_t *number) {
    char text[INET6_ADDRSTRLEN] = {0}, bytes[sizeof *number];

    if (ipv6_is_address(given)) {
        *number = number_of(given.items);
        return true;
    }
    if (given.kind != VALUE_STR || given.size >= sizeof text ||
        memchr(given.text, '\0', given.size) ||
        inet_pton(AF_INET6, memcpy(text, given.text, given.size), bytes) != 1)
        return false;
    *number = (address_t)__builtin_bswap64(word_at(bytes)) << 64 |
              __builtin_bswap64(word_at(bytes + WORD_BYTES));
    return true;
}

static struct value new_address(const struct call *call) {
    address_t number;

    return read_address(call->arguments[0], &number) ? make(&address_shape, number, 0, call->arena)
                                                     : BAIL;
}

/* The second argument is `strict`. */
static struct value new_network(const struct call *call) {
    struct value given = call->arguments[0];
    int64_t prefix = ADDRESS_BITS;
    address_t number;

    if (!ip_take_prefix(&given, &prefix))
        return BAIL;
    if ((uint64_t)prefix > ADDRESS_BITS || !read_address(given, &number) ||
        (call->arguments[1].integer && (number & host_mask(prefix))))
        return BAIL;
    return make(&network_shape, number & ~host_mask(prefix), prefix, call->arena);
}

struct value ipv6_str(struct value value, struct arena *arena) {
    address_t number = number_of(value.items);
    uint64_t halves[] = {htobe64((uint64_t)(number >> 64)), htobe64((uint64_t)number)};
    char *text = arena_allocate(arena, INET6_ADDRSTRLEN + sizeof "/128");

    if (!inet_ntop(AF_INET6, halves, text, INET6_ADDRSTRLEN) || strchr(text, '.'))
        return BAIL;

    size_t size = strlen(text);
    if (value.size > PREFIX)
        size += (size_t)sprintf(text + size, "/%d", (int)value.items[PREFIX].integer);
    return value_str(text, size, VALUE_ASCII);
}

enum answer ipv6_contains(struct value network, struct value address) {
    return answer_of((number_of(address.items) & ~host_mask(network.items[PREFIX].integer)) ==
                     number_of(network.items));
}

/* A property of addresses, given the halves of those at which it turns true and false by turns. */
static struct value has_property(const struct call *call) {
    struct value address = call->arguments[0], turns = call->arguments[1];
    size_t passed = 0;

    if (!ipv6_is_address(address) || number_of(address.items) >> IPV4_BITS == MAPPED)
        return BAIL;
    for (size_t i = 0; i < turns.size; i += 2)
        passed += number_of(&turns.items[i]) <= number_of(address.items);
    return value_bool(passed % 2);
}

static struct value version(const struct call *call) {
    return ipv6_is_address(call->arguments[0]) || ipv6_is_network(call->arguments[0]) ? value_int(6)
                                                                                      : BAIL;
}

static struct value first_address(const struct call *call) {
    struct value network = call->arguments[0];

    return ipv6_is_network(network) ? make(&address_shape, number_of(network.items), 0, call->arena)
                                    : BAIL;
}

static struct value prefix_length(const struct call *call) {
    return ipv6_is_network(call->arguments[0]) ? call->arguments[0].items[PREFIX] : BAIL;
}

static struct value compressed(const struct call *call) {
    return is_bail(version(call)) ? BAIL : ipv6_str(call->arguments[0], call->arena);
}

const struct primitive ipv6_primitives[] = {
    {"ipv6_address", ".", new_address, 0},           {"ipv6_network", ".i", new_network, 0},
    {"ipv6_property", ".v", has_property, 0},        {"ipv6_version", ".", version, 0},
    {"ipv6_network_address", ".", first_address, 0}, {"ipv6_prefixlen", ".", prefix_length, 0},
    {"ipv6_compressed", ".", compressed, 0},         {0},
};
