/* All that is needed to read one split, given a descriptor. The daemon sends it to a worker. */
#pragma once

#include "reader/bytes/compression.h"
#include "reader/csv/csv_dialect.h"
#include "reader/source_options.h"

#define ADVICE_ON_DAMAGE                                                                           \
    ". With the setting spark.files.ignoreCorruptFiles, such files go to NAME.rdd/rejects"

enum folder_value {
    FOLDER_NULL,
    FOLDER_INTEGER,
    FOLDER_TEXT
};

/* What a split of a Parquet file holds. */
struct row_groups {
    struct digest footer; /* zero for a damaged file that is to be skipped */
    uint64_t first_group, groups, first_row;
    struct buffer folders; /* as wire fields: key, enum folder_value, value */
    struct buffer names; /* as wire fields: all the source's columns, unless they are this file's */
    bool is_known_by_status; /* which stands for its bytes, so that none need be read */
};

struct digest row_groups_digest(const struct row_groups *groups);

struct split {
    struct source_options options; /* whose path is this one file's, absolute */
    char *name;                    /* for messages */
    uint64_t begin, end;           /* exactly the bytes that it owns */
    uint64_t lines_before; /* the descriptor's start, if that holds only a block of the text */
    enum compression compression;
    bool has_dialect; /* a CSV file of several splits, whose dialect the daemon has found */
    struct csv_dialect dialect;
    struct row_groups groups;

    /* Of a live file: the NULs at its start, and the bytes that follow them while it is the same.
     */
    uint64_t padding;
    struct buffer head;
};

/* Its bytes as they are stored, which are added to `hasher` unless that is NULL. */
struct byte_stream *split_open(const struct split *split, int fd, struct hasher *hasher);

/* What its bytes are hashed with. */
struct hasher *split_hasher(const struct split *split);

/* Adds all of its bytes to the hasher, or what stands for them. */
bool split_hash_bytes(const struct split *split, int fd, struct hasher *hasher,
                      struct error *error);

/* The key of a split whose bytes have this digest. */
struct digest split_key(const struct split *split, struct digest bytes);

void split_put(const struct split *split, struct buffer *out);

/* A split that was taken owns its parts; any other borrows them. */
void split_take(struct split *split, struct wire *in);
void split_release(struct split *split);
