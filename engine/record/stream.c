#include "record/stream.h"

struct tally tally;
