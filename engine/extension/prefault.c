#include "extension/prefault.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/vector.h"

enum {
    POPULATE_READ = 22, /* since Linux 5.14; an older one refuses them, and nothing is lost */
    POPULATE_WRITE = 23,
    SLICE = 256 << 10,
    LARGEST_RANGE = 16 << 20, /* an allocator may have reserved terabytes that it never uses */
    MOST_WRITTEN = 32 << 20
};

struct range {
    char *start, *end;
    int advice;
};

static VECTOR(struct range) ranges;
static atomic_bool stopped;

static void populate(void) {
    vector_each (range, &ranges)
        for (char *at = range->start; at < range->end && !stopped; at += SLICE)
            madvise(at, (size_t)MIN(range->end - at, SLICE), range->advice);
}

static void *populate_when_idle(void *unused) {
    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    populate();
    return unused;
}

/* What may be written, and the code of the interpreter and the engine. */
static void find_ranges(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[PATH_MAX], rights[5];
    void *start, *end;
    ptrdiff_t written = 0;

    while (maps && fgets(line, sizeof line, maps) &&
           sscanf(line, "%p-%p %4s", &start, &end, rights) == 3) {
        ptrdiff_t size = (char *)end - (char *)start;

        if (strcmp(rights, "rw-p") != 0) {
            if (strstr(line, "python") || strstr(line, "_engine"))
                vector_push(&ranges, (struct range){start, end, POPULATE_READ});
        } else if (size <= LARGEST_RANGE && written + size <= MOST_WRITTEN) {
            vector_push(&ranges, (struct range){start, end, POPULATE_WRITE});
            written += size;
        }
    }
    if (maps)
        fclose(maps);
}

static PyObject *prefault(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    find_ranges();
    populate();
    Py_RETURN_NONE;
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    sigset_t all, usual;
    pthread_t thread;

    find_ranges();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    if (pthread_create(&thread, NULL, populate_when_idle, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    Py_RETURN_NONE;
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    stopped = true;
    Py_RETURN_NONE;
}

bool prefault_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"prefault", prefault, METH_NOARGS, "Once, in a process that was just forked."},
        {"start_prefaulting", start, METH_NOARGS, "The same, in the background."},
        {"stop_prefaulting", stop, METH_NOARGS, "It does not wait."},
        {0}};

    return PyModule_AddFunctions(module, functions) == 0;
}
