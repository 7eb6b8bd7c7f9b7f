/*
 * The ipaddress module, for IPv4. An address is an instance with its number, and a network one with
 * its first address's number and its prefix's length. Both are in order if their fields are.
 */
#pragma once

#include "native/vm/primitive.h"

/* Whether it is an address or a network, here or in ipv6_address.h. */
bool ip_is_known(struct value value);

/* str(), int() and `in`, which fail on other values. */
struct value ip_str(struct value value, struct arena *arena);
struct value ip_int(struct value address);
enum answer ip_contains(struct value network, struct value address);

/* Leaves the address of a network's text or pair, and sets the prefix's length if it has one. */
bool ip_take_prefix(struct value *network, int64_t *prefix);
