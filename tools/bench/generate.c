/* Writes one of the benchmark's inputs to standard output: generate NAME MIB. Always the same. */
#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    VOCABULARY = 200000,
    CUSTOMERS = 200000,
    STORES = 400,
    WORD_LIMIT = 24
};

static uint64_t state = 1;
static char words[VOCABULARY][WORD_LIMIT];

static unsigned below(unsigned limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state >> 33) % limit);
}

/* Ranks whose logarithm is uniform, which is close to how often real words occur. */
static unsigned skewed_below(unsigned limit) {
    const unsigned steps = 1U << 24;

    return (unsigned)pow(limit, below(steps) / (double)steps) - 1;
}

/* Common words are short. Some are capitalised, and some rare ones are not ASCII. */
static void make_words(void) {
    for (unsigned rank = 0; rank < VOCABULARY; rank++) {
        char *word = words[rank];
        unsigned size = 2 + below(rank < 100 ? 3 : 9);

        for (unsigned i = 0; i < size; i++)
            word[i] = (char)('a' + below(26));
        if (rank % 7 == 3)
            word[0] = (char)toupper(word[0]);
        if (rank > 1000 && rank % 50 == 0)
            memcpy(word + size, "é", sizeof "é");
    }
}

static int print_sentence(unsigned length, const char *ending) {
    int size = 0;

    for (unsigned i = 0; i < length; i++)
        size += printf("%s%s", i ? " " : "", words[skewed_below(VOCABULARY)]);
    return size + printf("%s", ending);
}

static int print_text(long row) {
    (void)row;
    return print_sentence(1 + below(20), "\n");
}

static int print_log(long row) {
    static const char *const parts[] = {"HDFS", "YARN", "Kafka", "Auth", "Gateway", "Billing"};
    unsigned percent = below(100), part = below(COUNT_OF(parts));
    unsigned host = skewed_below(65536), took = skewed_below(9000);
    const char *level = percent < 5 ? "Error" : percent < 15 ? "Warn" : "Info";
    long second = row / 100;
    int size = printf("%s\t2026-03-%02ldT%02ld:%02ld:%02ld\t", level, 1 + second / 86400 % 28,
                      second / 3600 % 24, second / 60 % 60, second % 60);

    size += printf("%s\treq-%ld\tclient=10.0.%u.%u took=%ums ", parts[part], row, host / 256,
                   host % 256, took);
    return size + print_sentence(3 + below(8), "\n");
}

static int print_sale(long row) {
    if (row == 0)
        return printf("order,customer,store,day,quantity,price\n");

    unsigned customer = below(CUSTOMERS), store = below(STORES);
    unsigned month = 1 + below(12), day = 1 + below(28);
    unsigned quantity = 1 + below(20), cents = 1 + below(50000);

    return printf("%ld,c%u,store-%s,2026-%02u-%02u,%u,%u.%02u\n", row, customer, words[200 + store],
                  month, day, quantity, cents / 100, cents % 100);
}

static int print_event(long row) {
    static const char *const types[] = {"view", "view", "view", "click", "click", "buy"};
    unsigned type = below(COUNT_OF(types)), user = skewed_below(CUSTOMERS);
    unsigned page = skewed_below(5000), took = below(3000);
    int size = printf("{\"id\": %ld, \"type\": \"%s\", \"user\": {\"id\": %u, \"plan\": \"%s\"}, ",
                      row, types[type], user, user % 5 ? "free" : "pro");

    size += printf("\"page\": \"/%s\", \"ms\": %u, \"note\": \"", words[page], took);
    return size + print_sentence(below(8), "\"}\n");
}

static int print_customer(long row) {
    return printf("c%ld,country-%u\n", row, skewed_below(60));
}

static const struct input {
    const char *name;
    int (*print_line)(long row); /* returns its size */
    long rows;                   /* 0 for as many as fill the size */
} inputs[] = {
    {"app.log", print_log, 0},
    {"text.txt", print_text, 0},
    {"sales.csv", print_sale, 0},
    {"events.jsonl", print_event, 0},
    {"customers.csv", print_customer, CUSTOMERS},
};

static bool print_input(const struct input *input, long limit) {
    make_words();
    for (long row = 0, size = 0; input->rows ? row < input->rows : size < limit; row++) {
        size += input->print_line(row);
        if (ferror(stdout))
            return false;
    }
    return fflush(stdout) == 0;
}

int main(int count, char **arguments) {
    for (size_t i = 0; count == 3 && i < COUNT_OF(inputs); i++) {
        if (strcmp(arguments[1], inputs[i].name) != 0)
            continue;
        if (print_input(&inputs[i], strtol(arguments[2], NULL, 10) << 20))
            return EXIT_SUCCESS;
        perror("generate");
        return EXIT_FAILURE;
    }
    fputs("usage: generate app.log|text.txt|sales.csv|events.jsonl|customers.csv MIB\n", stderr);
    return 2;
}
