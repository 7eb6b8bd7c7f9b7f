/* Files that go when the command ends, even by a signal. */
#pragma once

#include "base/error.h"

/* Call it before any thread is started. */
void temporary_prepare(void);

/* A new file in a private folder, which is made at the first call. Gives its descriptor or -1. */
int temporary_create(const char *name, const char **path, struct error *error);
const char *temporary_folder(void);

/* A new hidden file beside `neighbour`, to be renamed onto it. */
int temporary_create_beside(const char *neighbour, const char **path, struct error *error);

void temporary_remove_all(void);
