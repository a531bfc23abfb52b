#include "loops.h"

#include <string.h>
#include <time.h>

#include "../examples/check.h"

static uint8_t buffer[1 << 16], sent[1 << 22];

static const PgtpModel *model(const Job *job) {
    static PgtpModel *opened;
    if (!opened) check(pgtp_model_from_bytes(job->model.data, job->model.length, &opened));
    return opened;
}

double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

Timing c_codec(const Job *job) {
    PgtpEncoder *encoder;
    PgtpDecoder *decoder;
    PgtpMode mode = (PgtpMode)job->mode;
    check(pgtp_encoder_new(job->codec, mode, model(job), PGTP_DIRECTION_DOWN, &encoder));
    check(pgtp_decoder_new(job->codec, mode, model(job), PGTP_DIRECTION_DOWN, &decoder));
    bool acked = mode == PGTP_MODE_ACKED;
    size_t ends[job->count + 1], bytes = 0, length;
    ends[0] = 0;

    double start = cpu_time();
    for (size_t i = 0; i < job->count; i++) {
        PgtpBytes wire, packet = job->packets[i];
        check(acked ? pgtp_encode_acked(encoder, i, packet.data, packet.length, &wire)
                    : pgtp_encode(encoder, packet.data, packet.length, &wire));
        if (acked) check(pgtp_acknowledge(encoder, i));
        memcpy(sent + ends[i], wire.data, wire.length);
        ends[i + 1] = ends[i] + wire.length;
    }
    double middle = cpu_time();
    for (size_t i = 0; i < job->count; i++) {
        const uint8_t *wire = sent + ends[i];
        size_t size = ends[i + 1] - ends[i];
        check(acked ? pgtp_decode_acked(decoder, i, wire, size, buffer, sizeof buffer, &length)
                    : pgtp_decode(decoder, wire, size, buffer, sizeof buffer, &length));
        bytes += length;
    }
    Timing timing = {{middle - start, cpu_time() - middle}, bytes};
    pgtp_encoder_free(encoder);
    pgtp_decoder_free(decoder);
    return timing;
}

Timing c_link(const Job *job) {
    PgtpLink *server, *client;
    const PgtpModel *models[] = {model(job)};
    check(pgtp_link_new(PGTP_DIRECTION_DOWN, models, 1, 0, &server));
    check(pgtp_link_new(PGTP_DIRECTION_UP, models, 1, 0, &client));
    Timing timing = {{-cpu_time()}, 0};
    for (size_t i = 0; i < job->count; i++) {
        PgtpBytes wire;
        size_t length;
        check(pgtp_link_send(server, job->packets[i].data, job->packets[i].length, &wire));
        check(pgtp_link_receive(client, wire.data, wire.length, buffer, sizeof buffer, &length));
        timing.bytes += length;
        if (check(pgtp_link_send_ack(client, &wire)) == PGTP_OK) {
            check(pgtp_link_receive(server, wire.data, wire.length, buffer, sizeof buffer, &length));
        }
    }
    timing.seconds[0] += cpu_time();
    pgtp_link_free(server);
    pgtp_link_free(client);
    return timing;
}

static PgtpConfig *configure(const Job *job, PgtpKeyPair *keys) {
    PgtpConfig *config;
    check(pgtp_key_generate(keys));
    check(pgtp_config_new(&config));
    check(pgtp_config_set(config, "admit_everyone", 1));
    // Neither limit may hold back a loop that runs flat out.
    check(pgtp_config_set(config, "congestion_control", 0));
    check(pgtp_config_set(config, "decompression_rate", 1 << 30));
    check(pgtp_config_set(config, "coding_rate", 1 << 30));
    check(pgtp_config_set(config, "history", 1));
    if (job->codec) check(pgtp_config_compress(config, job->codec, model(job)));
    return config;
}

static inline void carry(PgtpHost *from, PgtpHost *to) {
    PgtpRoute route;
    PgtpBytes datagram;
    while (check(pgtp_endpoint_transmit(from, &route, &datagram)) == PGTP_OK) {
        check(pgtp_endpoint_receive(to, &route, datagram.data, datagram.length));
    }
}

static Timing exchange(const Job *job, PgtpHost *server, PgtpHost *client, PgtpPeer peer,
                       bool sockets) {
    PgtpEvent event;
    Timing timing = {{-cpu_time()}, 0};
    for (size_t i = 0; i < job->count; i++) {
        check(pgtp_host_send(server, peer, job->packets[i].data, job->packets[i].length, NULL, NULL));
        if (sockets) check(pgtp_host_poll(server, &event));
        if (!sockets) carry(server, client);
        while (check(pgtp_host_poll(client, &event)) == PGTP_OK) timing.bytes += event.data.length;
        if (!sockets) carry(client, server);
    }
    timing.seconds[0] += cpu_time();
    pgtp_host_free(server);
    pgtp_host_free(client);
    return timing;
}

Timing c_endpoint(const Job *job) {
    PgtpKeyPair keys;
    PgtpConfig *config = configure(job, &keys);
    PgtpHost *server, *client;
    PgtpEvent event;
    check(pgtp_endpoint_server(config, keys.secret_key, &server));
    check(pgtp_endpoint_client(config, &client));
    pgtp_config_free(config);
    check(pgtp_host_connect(client, "192.0.2.1:1", keys.public_key, NULL, 0, &event.peer));
    for (int turn = 0; turn < 3; turn++) {
        carry(client, server);
        carry(server, client);
    }
    check(pgtp_host_poll(client, &event));
    check(pgtp_host_poll(server, &event));
    return exchange(job, server, client, event.peer, false);
}

Timing c_host(const Job *job) {
    PgtpKeyPair keys;
    PgtpConfig *config = configure(job, &keys);
    PgtpHost *server, *client;
    PgtpEvent event;
    uint16_t port;
    char address[32];
    check(pgtp_host_listen("127.0.0.1:0", config, keys.secret_key, &server));
    check(pgtp_host_port(server, &port));
    snprintf(address, sizeof address, "127.0.0.1:%u", port);
    check(pgtp_host_dial(address, config, keys.public_key, NULL, 0, &client, &event.peer));
    pgtp_config_free(config);
    do check(pgtp_host_poll(client, &event));
    while (check(pgtp_host_poll(server, &event)) == PGTP_EMPTY);
    return exchange(job, server, client, event.peer, true);
}

typedef struct {
    PgtpBytes *next, *end;
} Room;

static void keep(void *context, const PgtpCaptured *seen) {
    Room *room = context;
    size_t length = seen->payload.length;
    if (seen->direction != PGTP_DIRECTION_DOWN || length > 500 || room->next == room->end) return;
    *room->next++ = (PgtpBytes){memcpy(malloc(length), seen->payload.data, length), length};
}

size_t read_packets(const char *capture, PgtpBytes *packets, size_t count) {
    Room room = {packets, packets + count};
    check(pgtp_capture_read(capture, 0, keep, &room));
    return (size_t)(room.next - packets);
}
