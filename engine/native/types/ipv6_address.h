/*
 * The ipaddress module, for IPv6. An address is an instance with the two halves of its number, and
 * a network has its prefix's length too. Each half is less 2 ** 63, so that it fits an int.
 */
#pragma once

#include "native/vm/primitive.h"

bool ipv6_is_address(struct value value);
bool ipv6_is_network(struct value value);

/* These are as in ip_address.h, and take only IPv6. */
struct value ipv6_str(struct value value, struct arena *arena);
enum answer ipv6_contains(struct value network, struct value address);
