/* hash(), as the running Python gives it. compare_hash() is quicker where any hash will do. */
#pragma once

#include "native/vm/runtime.h"

/* Of a value that compare_hash() takes. False if Python had to be asked, and failed. */
bool python_hash(struct value value, int64_t *hash);
