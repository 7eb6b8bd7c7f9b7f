#include "extension/process_functions.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "exec/worker.h"
#include "work/daemon_socket.h"

static PyObject *raise_lost_connection(const struct error *error) {
    return PyErr_Format(PyExc_ConnectionError, "%s", error->message);
}

static bool send_message(int socket, struct message *message) {
    struct error error;
    PyThreadState *state = PyEval_SaveThread();
    bool ok = channel_send(socket, message, &error);

    PyEval_RestoreThread(state);
    return ok || raise_lost_connection(&error);
}

/* Waits in poll(), which unlike channel_receive() lets Ctrl-C through. */
static bool receive_message(int socket, struct message *message) {
    struct error error;

    while (PyErr_CheckSignals() == 0) {
        PyThreadState *state = PyEval_SaveThread();
        bool interrupted = poll(&(struct pollfd){socket, POLLIN, 0}, 1, -1) < 0 && errno == EINTR;
        bool ok = !interrupted && channel_receive(socket, message, &error);

        PyEval_RestoreThread(state);
        if (!interrupted)
            return ok || raise_lost_connection(&error);
    }
    return false;
}

static PyObject *message_to_object(const struct message *message) {
    struct slice body = buffer_slice(&message->body);
    const int *fds = message->fds;
    PyObject *all = Py_BuildValue("[iiii]", fds[0], fds[1], fds[2], fds[3]);
    PyObject *received = all ? PyList_GetSlice(all, 0, message->fd_count) : NULL;

    _Static_assert(MESSAGE_MOST_FDS == 4, "the format above has an item for each descriptor");
    Py_XDECREF(all);
    return Py_BuildValue("Iy#N", message->type, body.data, (Py_ssize_t)body.size, received);
}

static PyObject *exchange(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int socket, answered, fds[MESSAGE_MOST_FDS] = {-1, -1, -1, -1};
    PyObject *type;
    const char *body;
    Py_ssize_t size;

    if (!PyArg_ParseTuple(arguments, "iOy#p|iiii", &socket, &type, &body, &size, &answered, &fds[0],
                          &fds[1], &fds[2], &fds[3]))
        return NULL;

    struct message message = {0};
    bool ok = true;
    if (type != Py_None) {
        buffer_append(message_start(&message, (uint32_t)PyLong_AsLong(type)), body, (size_t)size);
        for (size_t i = 0; i < MESSAGE_MOST_FDS && fds[i] >= 0; i++)
            message_attach(&message, fds[i]);
        ok = !PyErr_Occurred() && send_message(socket, &message);
    }
    message_start(&message, MESSAGE_REPLY);
    ok = ok && (!answered || receive_message(socket, &message));

    PyObject *answer = ok ? message_to_object(&message) : NULL;
    message_release(&message);
    return answer;
}

static PyObject *set_process_option(int option, unsigned long setting) {
    return prctl(option, setting) < 0 ? PyErr_SetFromErrno(PyExc_OSError) : Py_NewRef(Py_None);
}

static PyObject *adopt_orphans(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return set_process_option(PR_SET_CHILD_SUBREAPER, 1);
}

static PyObject *die_with_parent(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return set_process_option(PR_SET_PDEATHSIG, SIGKILL);
}

static struct {
    PyObject *acquire, *release;
    unsigned forks;
} channel_lock;

static void call_lock(PyObject *method) {
    PyObject *type, *exception, *traceback;

    /* A stream may be freed, and close its split, while an exception is on its way out. */
    PyErr_Fetch(&type, &exception, &traceback);
    bridge_stop_if_forked(channel_lock.forks);
    Py_XDECREF(PyObject_CallNoArgs(method));
    PyErr_Restore(type, exception, traceback);
}

static void acquire_channel(void) {
    call_lock(channel_lock.acquire);
}

static void release_channel(void) {
    call_lock(channel_lock.release);
}

static PyObject *serve(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int socket, native;
    PyObject *scratch;
    unsigned long long task_memory;

    channel_lock.forks = bridge_forks;
    channel_lock.acquire = bridge_import("rddfs.base.channel", "acquire");
    channel_lock.release =
        channel_lock.acquire ? bridge_import("rddfs.base.channel", "release") : NULL;
    if (!channel_lock.release ||
        !PyArg_ParseTuple(arguments, "iO&Kp", &socket, PyUnicode_FSConverter, &scratch,
                          &task_memory, &native))
        return NULL;

    daemon_socket_open(socket, (struct daemon_socket_lock){acquire_channel, release_channel});
    worker_serve(&(struct worker_settings){PyBytes_AsString(scratch), task_memory, native});
}

bool process_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"exchange", exchange, METH_VARARGS,
         "Sends a message unless its type is None; then, if it is answered, receives one."},
        {"adopt_orphans", adopt_orphans, METH_NOARGS,
         "Makes this process the parent of descendants whose own parent dies."},
        {"die_with_parent", die_with_parent, METH_NOARGS,
         "Has this process killed when its parent dies."},
        {"serve", serve, METH_VARARGS, "Runs tasks for the rest of the process's life."},
        {0}};

    return PyModule_AddFunctions(module, functions) == 0;
}
