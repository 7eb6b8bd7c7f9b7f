/* Digests and checksums: hashlib, hmac and zlib. */
#pragma once

#include "native/primitive.h"

extern const struct primitive hash_primitives[];
