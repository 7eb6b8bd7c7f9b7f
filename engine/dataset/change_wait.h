/* Sleeps until a version is outdated, at no cost while it is not. */
#pragma once

#include "dataset/catalog.h"
#include "source/watch/notifier.h"

/* Fails only if the waiter has a reason to stop, its deadline included, or the engine stops. */
bool change_wait(struct version *version, struct notifier *notifier, struct waiter *waiter,
                 struct error *error);
