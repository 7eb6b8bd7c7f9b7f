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

static int print_request(void) {
    static const char *const areas[] = {"api/v1/users", "api/v1/orders", "api/v2/items", "blog",
                                        "static"};
    int size = printf("%s ", below(5) ? "GET" : "POST");

    size += printf("/%s", areas[below(COUNT_OF(areas))]);
    size += printf("/%u", skewed_below(100000));
    if (below(3) == 0) {
        size += printf("?q=%s%%20", words[skewed_below(900)]);
        size += printf("%s&utm_source=", words[skewed_below(900)]);
        size += printf("%s", words[skewed_below(300)]);
    }
    return size + printf(" HTTP/1.1");
}

/* A web server's combined format, with the seconds taken. One line in a hundred is something else.
 */
static int print_access(long row) {
    static const char *const agents[] = {
        "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148 Safari/604.1",
        "curl/8.5.0", "Mozilla/5.0 (compatible; ExampleBot/2.1)"};
    static const unsigned networks[] = {10, 172, 192, 198, 203};
    static const unsigned codes[] = {200, 200, 200, 200, 200, 304, 404, 500};
    long second = row / 7;
    unsigned host = skewed_below(1 << 18);

    if (below(100) == 0)
        return printf("upstream timed out after %u ms\n", below(9000));

    int size = printf("%u.%u.%u.%u - - [%02ld/Mar/2026:%02ld:%02ld:%02ld +0000] \"",
                      networks[host % COUNT_OF(networks)], host * 7 % 40, host >> 10, host & 255,
                      1 + second / 86400 % 28, second / 3600 % 24, second / 60 % 60, second % 60);
    size += print_request();

    unsigned code = codes[below(COUNT_OF(codes))], bytes = skewed_below(200000);
    unsigned site = skewed_below(900), agent = below(COUNT_OF(agents)), taken = skewed_below(9000);
    size += code == 304 ? printf("\" %u -", code) : printf("\" %u %u", code, bytes);
    return size + printf(" \"https://%s.example/%s\" \"%s\" %u.%03u\n", words[site],
                         words[site / 2], agents[agent], taken / 1000, taken % 1000);
}

/* An export with quoted text. One quantity in ten is not a number. */
static int print_order(long row) {
    if (row == 0)
        return printf("id,placed,customer,item,quantity,price\n");

    unsigned month = 1 + below(12), day = 1 + below(28), second = below(86400);
    unsigned customer = skewed_below(CUSTOMERS), item = skewed_below(3000);
    unsigned quantity = below(20), cents = 1 + below(50000);
    int size =
        printf("%ld,2026-%02u-%02u %02u:%02u:%02u,c%u,\"%s, %s\",", row, month, day, second / 3600,
               second / 60 % 60, second % 60, customer, words[item], words[item / 3]);

    size += quantity < 2 ? printf("%s", quantity ? "n/a" : "") : printf("%u", quantity);
    return size + printf(",%u.%02u\n", cents / 100, cents % 100);
}

/* Structured logs, of which a fifth have no "http". */
static int print_span(long row) {
    long second = row / 5;
    unsigned millisecond = below(1000), user = below(20000), tags = below(4);
    int size =
        printf("{\"ts\":\"2026-03-%02ldT%02ld:%02ld:%02ld.%03uZ\",\"user\":\"u%u\",\"tags\":[",
               1 + second / 86400 % 28, second / 3600 % 24, second / 60 % 60, second % 60,
               millisecond, user);

    for (unsigned i = 0; i < tags; i++)
        size += printf("%s\"%s\"", i ? "," : "", words[skewed_below(500)]);
    size += printf("],");
    if (below(5)) {
        unsigned status = below(10) ? 200 : 503;

        size += printf("\"http\":{\"status\":%u,\"ms\":%u},", status, skewed_below(9000));
    }
    size += printf("\"message\":\"");
    return size + print_sentence(2 + below(8), "\"}\n");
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
    {"access.log", print_access, 0},
    {"orders.csv", print_order, 0},
    {"spans.jsonl", print_span, 0},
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
    fputs("usage: generate NAME MIB, where the names are:", stderr);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        fprintf(stderr, " %s", inputs[i].name);
    fputs("\n", stderr);
    return 2;
}
