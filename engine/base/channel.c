#include "base/channel.h"

#include <endian.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/protocol.h"

struct frame {
    uint32_t type, fd_count;
    uint64_t size;
};

union rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(MESSAGE_MOST_FDS * sizeof(int))];
};

struct buffer *message_start(struct message *message, uint32_t type) {
    message->type = type;
    message->fd_count = 0;
    message->body.size = 0;
    message->lent = (struct slice){0};
    return &message->body;
}

void message_attach(struct message *message, int fd) {
    message->fds[message->fd_count++] = fd;
}

void message_lend(struct message *message, struct slice bytes) {
    wire_put_bytes_head(&message->body, bytes.size);
    message->lent = bytes;
}

void message_close_fds(struct message *message) {
    while (message->fd_count)
        file_close(&message->fds[--message->fd_count]);
}

void message_release(struct message *message) {
    buffer_release(&message->body);
}

void message_put_error(struct message *message, const struct error *error) {
    struct buffer *out = message_start(message, MESSAGE_ERROR);

    wire_put_number(out, (uint64_t)error->code);
    wire_put_text(out, error->message);
}

bool message_take_error(const struct message *message, struct error *error) {
    struct wire in = message_fields(message);
    uint64_t code = wire_number(&in);
    struct slice text = wire_bytes(&in);

    /* Other codes would tell a reader something untrue about the file that it has open. */
    return error_set(error, code == ESTALE || code == ENOSPC ? (int)code : EIO, "%.*s",
                     (int)MIN(text.size, sizeof error->message), text.data);
}

static bool broken(ssize_t result, struct error *error) {
    if (result == 0 || errno == EPIPE || errno == ECONNRESET)
        return error_set(error, EPIPE, "the other process has gone");
    return error_system(error, "cannot talk to the other process");
}

static struct frame frame_of(const struct message *message) {
    return (struct frame){htole32(message->type), htole32(message->fd_count),
                          htole64(message->body.size + message->lent.size)};
}

/* After the frame, unless that is NULL. */
static bool send_bytes(int socket, struct frame *frame, const struct message *message,
                       struct error *error) {
    struct iovec parts[] = {{frame, frame ? sizeof *frame : 0},
                            {message->body.data, message->body.size},
                            {(char *)message->lent.data, message->lent.size}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    size_t fd_bytes = message->fd_count * sizeof(int);
    union rights rights = {.room = {0}};

    if (fd_bytes) {
        rights.header.cmsg_len = CMSG_LEN(fd_bytes);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(rights.room + CMSG_LEN(0), message->fds, fd_bytes);
        packet.msg_control = &rights;
        packet.msg_controllen = CMSG_SPACE(fd_bytes);
    }

    while (parts[0].iov_len + parts[1].iov_len + parts[2].iov_len) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));
        if (sent <= 0)
            return broken(sent, error);

        packet.msg_controllen = 0;
        for (struct iovec *part = parts; sent && part < parts + COUNT_OF(parts); part++) {
            size_t used = MIN((size_t)sent, part->iov_len);

            *part = (struct iovec){(char *)part->iov_base + used, part->iov_len - used};
            sent -= (ssize_t)used;
        }
    }
    return true;
}

bool channel_send(int socket, const struct message *message, struct error *error) {
    struct frame frame = frame_of(message);

    return send_bytes(socket, &frame, message, error);
}

bool parcel_flush(struct parcel *parcel, int socket, struct error *error) {
    bool sent = send_bytes(socket, NULL, &parcel->first, error);

    message_start(&parcel->first, 0);
    return sent;
}

bool parcel_add(struct parcel *parcel, int socket, const struct message *message,
                struct error *error) {
    enum {
        LARGEST = 128 << 10
    };
    struct message *first = &parcel->first;
    struct frame frame = frame_of(message);
    size_t size = message->body.size + message->lent.size;

    if ((message->fd_count || first->body.size + size > LARGEST) &&
        !parcel_flush(parcel, socket, error))
        return false;
    if (size > LARGEST)
        return channel_send(socket, message, error);

    for (uint32_t i = 0; i < message->fd_count; i++)
        message_attach(first, message->fds[i]);
    buffer_append(&first->body, &frame, sizeof frame);
    buffer_append(&first->body, message->body.data, message->body.size);
    buffer_append(&first->body, message->lent.data, message->lent.size);
    return true;
}

void parcel_release(struct parcel *parcel) {
    message_release(&parcel->first);
}

static bool receive_bytes(int socket, void *data, size_t size, struct error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(socket, (char *)data + done, size - done, 0));
        if (got <= 0)
            return broken(got, error);
        done += (size_t)got;
    }
    return true;
}

static bool receive_frame(int socket, struct frame *frame, struct message *message,
                          struct error *error) {
    union rights rights;
    struct iovec part = {frame, sizeof *frame};
    struct msghdr packet = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};

    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));
    if (got <= 0)
        return broken(got, error);

    if (CMSG_FIRSTHDR(&packet) && rights.header.cmsg_type == SCM_RIGHTS) {
        message->fd_count = (uint32_t)((rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(message->fds, rights.room + CMSG_LEN(0), message->fd_count * sizeof(int));
    }
    if (packet.msg_flags & MSG_CTRUNC)
        return error_set(error, EIO, "too many open files; raise the limit with ulimit -n");
    return receive_bytes(socket, (char *)frame + got, sizeof *frame - (size_t)got, error);
}

static bool receive_body(int socket, const struct frame *frame, struct message *message,
                         struct error *error) {
    enum {
        PIECE = 1 << 20
    };
    uint64_t size = le64toh(frame->size);

    if (le32toh(frame->fd_count) != message->fd_count || size > MESSAGE_MOST_BYTES)
        return error_set(error, EIO, "the other process sent a malformed or oversized message");

    /* Memory follows what arrives, not what the frame claims. */
    while (message->body.size < size) {
        size_t piece = MIN(size - message->body.size, PIECE);

        if (!receive_bytes(socket, buffer_reserve(&message->body, piece), piece, error))
            return false;
        message->body.size += piece;
    }
    message->type = le32toh(frame->type);
    return true;
}

bool channel_receive(int socket, struct message *message, struct error *error) {
    struct frame frame;

    message_start(message, 0);
    if (receive_frame(socket, &frame, message, error) &&
        receive_body(socket, &frame, message, error))
        return true;
    message_close_fds(message);
    return false;
}
