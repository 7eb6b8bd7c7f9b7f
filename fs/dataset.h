/* A .rdd folder: the same entries for a script, an input or a step. */
#pragma once

#include "node.h"

extern const struct node_type dataset_type;

/* Adds NAME.rdd to a listing. */
void dataset_list_folder_of(struct listing *listing, const char *name);
