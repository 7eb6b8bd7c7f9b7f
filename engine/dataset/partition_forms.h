/* The ways in which one partition of a dataset may be in the cache, for `status` and `drop`. */
#pragma once

#include "dataset/layout.h"
#include "graph/partition_key.h"

/* Parts that together hold all of a partition, and perhaps a little of its neighbours. */
struct form {
    bool exists; /* it may need no parts, as before the first record of a CSV file */
    VECTOR(struct part) parts;
};

enum {
    FORM_IN_FILE,
    FORM_AS_PART,
    FORM_PERSISTED,
    FORM_STORED, /* without being asked */
    FORMS
};

/*
 * Fills in those that it can have. `file` is the layout of the whole
 * file, or NULL if that is not known.
 */
void partition_forms_find(struct form *forms, const struct resolved_target *resolved,
                          const struct layout *file, uint64_t partition,
                          struct header_search search);

/* What a part of that form is cached under; zero if that is not known. */
struct digest partition_form_key(size_t form, struct part part, const struct key_effort *effort);

void partition_forms_release(struct form *forms);
