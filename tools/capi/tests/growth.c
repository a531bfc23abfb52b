// Games that were built against an older header, with shorter structs, or against a newer one.

#include "network.h"

#define UNTOUCHED 0x5a

typedef union {
    uint8_t bytes[512];
    uint64_t alignment;
} Room;

static Room fresh(void) {
    Room room;
    memset(&room, UNTOUCHED, sizeof room);
    return room;
}

// The bytes that both sides know match, those that only the game knows are 0, and no more are written.
static void check_room(const Room *room, size_t size, const void *whole, size_t whole_size) {
    CHECK(memcmp(room, whole, size < whole_size ? size : whole_size) == 0);
    for (size_t at = whole_size; at < size; at++) CHECK(room->bytes[at] == 0);
    for (size_t at = size; at < sizeof *room; at++) CHECK(room->bytes[at] == UNTOUCHED);
}

#define FILLS_ANY_SIZE(Type, call, ...)                                \
    for (size_t size = 8; size <= sizeof(Type) + 16; size += 8) {      \
        Type whole;                                                    \
        Room room = fresh();                                           \
        OK(call(__VA_ARGS__, &whole));                                 \
        OK(call##_sized(__VA_ARGS__, (Type *)&room, size));            \
        check_room(&room, size, &whole, sizeof whole);                 \
    }

static void results_fit(const Node *client) {
    PgtpRecorder *recorder;
    PgtpEnet *hook;
    OK(pgtp_recorder_new("growth.pcap", NULL, &recorder));
    OK(pgtp_record(recorder, 0, PGTP_DIRECTION_UP, "x", 1));
    OK(pgtp_enet_new_plain(PGTP_ENET_ROLE_PEER, &hook));
    pgtp_enet_compress(hook, "abc", 3, NULL, 0);
    FILLS_ANY_SIZE(PgtpModelInfo, pgtp_model_info, new_model)
    FILLS_ANY_SIZE(PgtpRecorded, pgtp_recorder_counts, recorder)
    FILLS_ANY_SIZE(PgtpEnetStats, pgtp_enet_stats, hook)
    FILLS_ANY_SIZE(PgtpPeerInfo, pgtp_host_peer_info, client->host, client->peer)
    FILLS_ANY_SIZE(PgtpPowerStatus, pgtp_host_power_status, client->host)
    pgtp_enet_free(hook);
    pgtp_recorder_free(recorder);
}

static void events_fit(Net *net, Node *from, Node *to) {
    for (size_t size = 8; size <= sizeof(PgtpEvent) + 16; size += 8) {
        Room room = fresh();
        OK(say(from, "x", reliable));
        PgtpEvent whole = next_event(net, to, PGTP_EVENT_MESSAGE);
        OK(say(from, "x", reliable));
        for (int i = 0; i < 100; i++) step(net);
        OK(pgtp_host_poll_sized(to->host, (PgtpEvent *)&room, size));
        check_room(&room, size, &whole, sizeof whole);
    }
}

static PgtpStatus send_sized(Node *node, const void *options, size_t size) {
    return pgtp_host_send_sized(node->host, node->peer, "x", 2, options, NULL, size);
}

static void options_are_read_as_far_as_they_go(Net *net, Node *from, Node *to) {
    // A reliable message with a key is an error, so this passes only if the key is not read.
    PgtpSendOptions older = {.delivery = PGTP_DELIVERY_RELIABLE_ORDERED, .key = 1};
    FAILS(send_sized(from, &older, sizeof older), PGTP_ERROR_ARGUMENT, "only an unreliable");
    OK(send_sized(from, &older, offsetof(PgtpSendOptions, key)));
    CHECK(next_event(net, to, PGTP_EVENT_MESSAGE).delivery == older.delivery);

    struct {
        PgtpSendOptions known;
        uint64_t added;
    } newer = {reliable, 0};
    OK(send_sized(from, &newer, sizeof newer));
    CHECK(next_event(net, to, PGTP_EVENT_MESSAGE).delivery == reliable.delivery);
    newer.added = 1;
    FAILS(send_sized(from, &newer, sizeof newer), PGTP_ERROR_UNSUPPORTED, PGTP_VERSION " does not have");
    FAILS(send_sized(from, &newer, 0), PGTP_ERROR_ARGUMENT, "cannot have 0 bytes");
    FAILS(send_sized(from, &newer, 12), PGTP_ERROR_ARGUMENT, "cannot have 12 bytes");
}

void test_growth(void) {
    CHECK(pgtp_version_number() == PGTP_VERSION_NUMBER && !strcmp(pgtp_version(), PGTP_VERSION));
    PgtpKeyPair keys;
    OK(pgtp_key_generate(&keys));
    Net net = make(open_to_all(), false, keys.secret_key);
    Node *server = &net.nodes[0], *client = &net.nodes[2];
    PgtpConfig *config = open_to_all();
    OK(pgtp_config_save_power_sized(config, &(PgtpRadio){250, 10, 400, 500, 0, 0}, 32));
    pgtp_host_free(client->host);
    OK(pgtp_endpoint_client(config, &client->host));
    pgtp_config_free(config);
    connect_first(&net, keys.public_key);
    results_fit(client);
    events_fit(&net, client, server);
    options_are_read_as_far_as_they_go(&net, client, server);
    OK(pgtp_host_abort(client->host, client->peer, 0, ""));
    CHECK(next_event(&net, server, PGTP_EVENT_CLOSED).closed->size == sizeof(PgtpClosed));
    stop(net);
}
