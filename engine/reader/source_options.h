/* What a script asks of its input: which files, and how their bytes become records. */
#pragma once

#include "base/error.h"
#include "base/wire.h"

enum source_format {
    SOURCE_LINES,      /* a str per line */
    SOURCE_BYTE_LINES, /* bytes per line */
    SOURCE_CSV,
    SOURCE_JSON_LINES, /* a str per non-blank line, strictly decoded; a later step parses it */
    SOURCE_WHOLE_TEXT, /* ("file:" + path, str) per file */
    SOURCE_WHOLE_BYTES,
    SOURCE_FIXED,       /* bytes per record_size */
    SOURCE_JSON_VALUES, /* the same as JSON lines, for each value or item of an array */
    SOURCE_PARQUET,     /* a dict per row */
    SOURCE_FORMATS
};

enum {
    RECORD_MOST_MIB = 256,
    RECORD_MOST_BYTES = RECORD_MOST_MIB << 20
};

#define ADVICE_ON_BAD_LINES ". With on_bad_lines=\"skip\", such lines go to NAME.rdd/rejects"
#define ADVICE_ON_LIVE ". The line has no end: if the file is still being written, use live=True"

struct source_options {
    char *path; /* a file, folder, glob or comma list */
    enum source_format format;
    uint64_t min_partitions;
    char *encoding;  /* Python's canonical name for it */
    bool splittable; /* it is UTF-8, or ASCII with one byte for each other character */
    uint64_t record_size;
    struct buffer line_separator; /* empty for LF, CRLF and CR */
    struct buffer names;          /* as wire fields: CSV's columns, or those to read of Parquet */
    bool with_path;               /* each record is paired with its file's path */
    bool live;                    /* the files are only appended to and rotated */
    bool ends_when_quiet;         /* of a live file: its last record is not held back for ever */
    bool skip_bad_lines, skip_damaged_files;
    bool lists_rejects; /* gives what those two leave out, in place of the records */

    /* CSV */
    bool header;
    char *separator;        /* empty to work it out */
    uint64_t skip_plus_one; /* 0 to work it out */
    bool quoting_given;     /* otherwise the next two are Python's, and doubts are reported */
    char quote, escape;     /* 0 for none */
    bool comment_given;     /* otherwise a line that looks like a comment is reported */
    struct buffer comment;  /* what such a line starts with; empty for none */
};

/* The wire fields, in the order above. */
void source_options_put(const struct source_options *options, struct buffer *out);
void source_options_take(struct source_options *options, struct wire *in);
void source_options_copy(struct source_options *copy, const struct source_options *options);
void source_options_release(struct source_options *options);

bool format_check(const struct source_options *options, struct error *error);

/* Stands for the options that shape records, so for all but the path and the partitions. */
struct digest format_digest(const struct source_options *options);

/* Whether records depend on the path of their file. */
bool format_shows_path(const struct source_options *options);

/* Whether a file is one record. */
bool format_is_whole(const struct source_options *options);

/* Whether bytes are given as stored, even those of a compressed file. */
bool format_is_binary(const struct source_options *options);

/* Whether the text is in an encoding other than UTF-8. */
bool format_needs_decoder(const struct source_options *options);

/* Whether the places where records start can be found in a plain file without decoding it. */
bool format_can_be_cut(const struct source_options *options);

/* Whether its records are lines or rows of such a file, which may be read as they are appended. */
bool format_can_be_live(const struct source_options *options);

/* Whether the bytes of a record, with what ends it, may have this one last. */
bool format_may_end_record(const struct source_options *options, char byte);
