/*
 * The stable ABI has nothing for these types. The bytes by which dates are pickled are as stable,
 * and the quickest way in and out: year (2), month, day, hour, minute, second, microsecond (3).
 */
#include "extension/scalar_object.h"

#include "format/calendar.h"
#include "native/types/decimal_text.h"

enum {
    DATE_STATE = 4,
    DATETIME_STATE = 10,
    FOLD_IN_MONTH = 0x80,
    PROTOCOL_WITH_FOLD = 4
};

static struct {
    PyObject *date, *datetime, *timedelta, *timezone, *decimal; /* the last may be NULL */
    PyObject *reduce, *protocol, *decimal_module;
} known;

/* Neighbouring records mostly have the same zone. */
static struct {
    PyObject *object;
    int32_t offset;
} latest_zone;

static bool load_types(void) {
    if (LIKELY(known.timezone != NULL))
        return true;

    known.reduce = PyUnicode_InternFromString("__reduce_ex__");
    known.decimal_module = PyUnicode_InternFromString("_decimal");
    known.protocol = PyLong_FromLong(PROTOCOL_WITH_FOLD);
    return known.reduce && known.decimal_module && known.protocol &&
           (known.date = bridge_import("_datetime", "date")) &&
           (known.datetime = bridge_import("_datetime", "datetime")) &&
           (known.timedelta = bridge_import("_datetime", "timedelta")) &&
           (known.timezone = bridge_import("_datetime", "timezone"));
}

static PyObject *decimal_type(void) {
    if (!known.decimal)
        known.decimal = bridge_import("_decimal", "Decimal");
    return known.decimal;
}

static void remember_zone(PyObject *zone, int32_t offset) {
    Py_XDECREF(latest_zone.object);
    latest_zone.object = zone;
    latest_zone.offset = offset;
}

/* The tuple from which pickle would make it again: a new reference, or NULL. */
static PyObject *arguments_of(PyObject *object) {
    PyObject *reduction = PyObject_CallMethodObjArgs(object, known.reduce, known.protocol, NULL);
    PyObject *arguments = reduction ? Py_XNewRef(PyTuple_GetItem(reduction, 1)) : NULL;

    Py_XDECREF(reduction);
    return arguments;
}

static bool read_timedelta(PyObject *object, int64_t *microseconds) {
    PyObject *arguments = arguments_of(object);
    int days, seconds, rest;
    bool ok = arguments && PyArg_ParseTuple(arguments, "iii", &days, &seconds, &rest);

    Py_XDECREF(arguments);
    return ok && !__builtin_add_overflow((__int128)days * DAY_MICROSECONDS,
                                         seconds * MICROSECONDS + rest, microseconds);
}

static bool read_zone(PyObject *zone, int32_t *offset) {
    if (zone != latest_zone.object) {
        PyObject *arguments =
            (PyObject *)Py_TYPE(zone) == known.timezone ? arguments_of(zone) : NULL;
        int64_t microseconds;
        bool ok = arguments && Py_SIZE(arguments) == 1 && /* a second would be its name */
                  read_timedelta(PyTuple_GetItem(arguments, 0), &microseconds) &&
                  microseconds % MICROSECONDS == 0;

        Py_XDECREF(arguments);
        if (!ok)
            return false;
        remember_zone(Py_NewRef(zone), (int32_t)(microseconds / MICROSECONDS));
    }
    *offset = latest_zone.offset;
    return true;
}

static bool read_state(PyObject *arguments, struct value *value) {
    uint8_t state[DATETIME_STATE] = {0};
    bool aware = Py_SIZE(arguments) > 1;
    int32_t offset = 0;
    Py_ssize_t size;
    int64_t wall;
    char *bytes;

    if (PyBytes_AsStringAndSize(PyTuple_GetItem(arguments, 0), &bytes, &size) < 0 ||
        size > DATETIME_STATE || (aware && !read_zone(PyTuple_GetItem(arguments, 1), &offset)))
        return false;
    memcpy(state, bytes, (size_t)size);

    union civil_time time = {.fields = {state[0] << 8 | state[1], state[2] & ~FOLD_IN_MONTH,
                                        state[3], state[4], state[5], state[6],
                                        state[7] << 16 | state[8] << 8 | state[9]}};
    unsigned flags = (aware ? DATETIME_AWARE : 0) | (state[2] & FOLD_IN_MONTH ? DATETIME_FOLD : 0);
    if (!calendar_join(&time, &wall))
        return false;
    *value = size == DATE_STATE ? value_date(calendar_day_of(wall))
                                : value_datetime(wall, offset, flags);
    return true;
}

static bool read_decimal(PyObject *text, struct value *value) {
    Py_ssize_t size;
    const char *digits = PyUnicode_AsUTF8AndSize(text, &size);

    return digits && !is_bail(*value = decimal_parse((struct slice){digits, (size_t)size}));
}

/* Scripts that have no Decimals need not import their module. */
static bool is_decimal(PyObject *type) {
    return (known.decimal || PyDict_GetItem(PyImport_GetModuleDict(), known.decimal_module)) &&
           type == decimal_type();
}

bool scalar_from_object(PyObject *object, struct value *value) {
    PyObject *type = (PyObject *)Py_TYPE(object), *parts = NULL;
    bool ok = load_types();

    if (ok && (type == known.datetime || type == known.date)) {
        ok = (parts = arguments_of(object)) && read_state(parts, value);
    } else if (ok && type == known.timedelta) {
        *value = value_timedelta(0);
        ok = read_timedelta(object, &value->integer);
    } else {
        ok = ok && is_decimal(type) && (parts = PyObject_Str(object)) && read_decimal(parts, value);
    }
    Py_XDECREF(parts);
    if (!ok)
        PyErr_Clear();
    return ok;
}

static PyObject *make_timedelta(int64_t microseconds) {
    struct duration duration = calendar_duration(microseconds);

    return PyObject_CallFunction(known.timedelta, "iii", duration.days, duration.seconds,
                                 duration.microseconds);
}

/* Borrowed. */
static PyObject *zone_of(int32_t offset) {
    if (!latest_zone.object || latest_zone.offset != offset)
        remember_zone(
            PyObject_CallFunction(known.timezone, "N", make_timedelta(offset * MICROSECONDS)),
            offset);
    return latest_zone.object;
}

static PyObject *make_moment(struct value moment) {
    union civil_time time = calendar_split(datetime_wall(moment));
    int month = time.month | (moment.flags & DATETIME_FOLD ? FOLD_IN_MONTH : 0);
    const char state[] = {(char)(time.year >> 8),
                          (char)time.year,
                          (char)month,
                          (char)time.day,
                          (char)time.hour,
                          (char)time.minute,
                          (char)time.second,
                          (char)(time.microsecond >> 16),
                          (char)(time.microsecond >> 8),
                          (char)time.microsecond};
    bool is_date = moment.kind == VALUE_DATE;
    PyObject *zone = NULL;

    if ((moment.flags & DATETIME_AWARE) && !(zone = zone_of(datetime_offset(moment))))
        return NULL;

    PyObject *bytes = PyBytes_FromStringAndSize(state, is_date ? DATE_STATE : DATETIME_STATE);
    PyObject *object = bytes ? PyObject_CallFunctionObjArgs(is_date ? known.date : known.datetime,
                                                            bytes, zone, NULL)
                             : NULL;
    Py_XDECREF(bytes);
    return object;
}

PyObject *scalar_to_object(struct value value) {
    char text[DECIMAL_ROOM];

    if (!load_types())
        return NULL;
    if (value.kind != VALUE_DECIMAL)
        return value.kind == VALUE_TIMEDELTA ? make_timedelta(value.integer) : make_moment(value);

    Py_ssize_t size = (Py_ssize_t)decimal_format_str(decimal_of(value), text);
    return decimal_type() ? PyObject_CallFunction(known.decimal, "s#", text, size) : NULL;
}
