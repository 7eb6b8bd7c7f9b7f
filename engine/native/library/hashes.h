/* Digests and checksums: hashlib, hmac and zlib. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive hash_primitives[];
