/* The top of the mount: ctl/, in/ and sys/, and a file and a folder for each script. */
#pragma once

#include "node.h"

extern const struct node_type root_type;
