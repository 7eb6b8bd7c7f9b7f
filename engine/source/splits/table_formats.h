/*
 * Delta Lake and its like keep Parquet files beside a log that says which of them count. Reading
 * the files alone would give deleted rows, and updated ones twice.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Fails for a file that lies in such a table. `plain` remembers the folders that are in none. */
bool table_format_check(const char *real_path, struct map *plain, struct error *error);
