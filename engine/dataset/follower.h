/* Reads a computed file as it goes on from version to version. engine.h declares most of it. */
#pragma once

#include "dataset/version.h"

/* The version that it has last taken, for version_leave(). */
struct version *follower_hold_version(struct follower *follower);
