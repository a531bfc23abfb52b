// The transport on real sockets.

#include <pthread.h>

#include "support.h"

static PgtpKeyPair keys;
static const PgtpSendOptions reliable = {.delivery = PGTP_DELIVERY_RELIABLE_ORDERED, .channel = 1};

typedef struct {
    // By the direction that each sends in.
    PgtpHost *hosts[2];
    PgtpPeer peers[2];
} Pair;

// The next event of `host`, while `other` is kept going. The other's own events are dropped.
static PgtpEvent await(PgtpHost *host, PgtpHost *other, PgtpEventKind kind) {
    PgtpEvent event;
    OK(pgtp_host_flush(other));
    for (int waits = 0; pgtp_host_wait(host, 5, &event) == PGTP_EMPTY; waits++) {
        CHECK(waits < 2000 && pgtp_host_poll(other, &event) >= PGTP_OK);
    }
    CHECK(event.kind == kind);
    return event;
}

static Pair dial(const PgtpConfig *config, const char *server_key) {
    Pair pair;
    char address[32];
    uint16_t port;
    OK(pgtp_host_listen("127.0.0.1:0", config, keys.secret_key, &pair.hosts[0]));
    OK(pgtp_host_port(pair.hosts[0], &port));
    snprintf(address, sizeof address, "127.0.0.1:%u", port);
    OK(pgtp_host_dial(address, config, server_key, "ticket", 6, &pair.hosts[1], &pair.peers[1]));
    return pair;
}

static void await_request(Pair *pair) {
    PgtpEvent request = await(pair->hosts[0], pair->hosts[1], PGTP_EVENT_REQUEST);
    CHECK(request.data.length == 6 && memcmp(request.data.data, "ticket", 6) == 0);
    pair->peers[0] = request.peer;
}

static void free_pair(Pair pair) {
    pgtp_host_free(pair.hosts[0]);
    pgtp_host_free(pair.hosts[1]);
}

static void carries_a_recording(void) {
    PgtpConfig *config;
    OK(pgtp_config_new(&config));
    OK(pgtp_config_set(config, "channels", 2));
    OK(pgtp_config_compress(config, "mix", new_model));
    OK(pgtp_config_history(config, reliable.delivery, 1));
    Pair pair = dial(config, keys.public_key);
    PgtpHost *server = pair.hosts[0], *client = pair.hosts[1];
    pgtp_config_free(config);
    FAILS(pgtp_host_send(client, pair.peers[1], "x", 1, NULL, NULL), PGTP_ERROR_NOT_CONNECTED, "open");
    await_request(&pair);
    OK(pgtp_host_accept(server, pair.peers[0]));
    await(server, client, PGTP_EVENT_CONNECTED);
    await(client, server, PGTP_EVENT_CONNECTED);

    PgtpRecorder *recorder;
    PgtpRecorded recorded;
    OK(pgtp_recorder_new("host.pcap", NULL, &recorder));
    OK(pgtp_host_record(server, recorder));
    uint64_t sent[2] = {0}, id;
    for (const Packet *p = scored.packets; p < scored.packets + 1000; p++) {
        PgtpDirection way = p->direction;
        PgtpSendOptions options = reliable;
        options.secret = p == scored.packets;
        OK(pgtp_host_send(pair.hosts[way], pair.peers[way], p->data, p->length, &options, &id));
        PgtpEvent event = await(pair.hosts[!way], pair.hosts[way], PGTP_EVENT_MESSAGE);
        CHECK(id == sent[way]++ && same(event.data.data, event.data.length, p));
        CHECK(event.peer == pair.peers[!way] && event.closed == NULL);
        CHECK(event.delivery == reliable.delivery && event.channel == 1);
    }
    OK(pgtp_host_record(server, NULL));
    OK(pgtp_recorder_finish(recorder, &recorded));
    CHECK(recorded.messages == 999);
    pgtp_recorder_free(recorder);

    PgtpPeerInfo info;
    PgtpModelInfo model;
    OK(pgtp_host_peer_info(client, pair.peers[1], &info));
    OK(pgtp_model_info(new_model, &model));
    CHECK(strncmp(info.address, "127.0.0.1:", 10) == 0 && !strcmp(info.server_key, keys.public_key));
    CHECK(strstr(info.down, model.hash) && strstr(info.up, model.hash) && !info.fell_back);
    CHECK(info.channels == 2 && info.rtt_us > 0);
    CHECK(counter(server, pair.peers[0], "sent.messages") == sent[0]);
    CHECK(counter(server, PGTP_ALL_PEERS, "connections") == 1);
    CHECK(counter(server, PGTP_ALL_PEERS, "sent.wire_bytes") <
          counter(server, PGTP_ALL_PEERS, "sent.raw_bytes"));

    OK(pgtp_host_rebind(client, "127.0.0.1:0"));
    await(server, client, PGTP_EVENT_MOVED);

    OK(pgtp_host_close(server, PGTP_ALL_PEERS, 7, "match over"));
    const PgtpClosed *closed = await(client, server, PGTP_EVENT_CLOSED).closed;
    CHECK(closed->reason == PGTP_CLOSE_REASON_PEER && closed->code == 7);
    CHECK(strcmp(closed->text, "match over") == 0);
    FAILS(pgtp_host_peer_info(client, pair.peers[1], &info), PGTP_ERROR_NOT_CONNECTED, "not open");
    OK(pgtp_host_close(client, pair.peers[1], 0, ""));
    size_t lost = 1;
    OK(pgtp_host_shutdown(client, closed->code, closed->text, &lost));
    CHECK(lost == 0);
    // It is no poll, so the last event still holds.
    CHECK(closed->code == 7 && strcmp(closed->text, "match over") == 0);
    CHECK(counter(client, PGTP_ALL_PEERS, "sent.messages") == sent[1]);
    free_pair(pair);
}

static Pair join(PgtpConfig *config) {
    Pair pair = dial(config, keys.public_key);
    pgtp_config_free(config);
    await_request(&pair);
    OK(pgtp_host_accept(pair.hosts[0], pair.peers[0]));
    await(pair.hosts[0], pair.hosts[1], PGTP_EVENT_CONNECTED);
    await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_CONNECTED);
    return pair;
}

static void broadcasts_with_keys_and_receipts(void) {
    Pair pair = join(NULL);
    PgtpHost *server = pair.hosts[0], *client = pair.hosts[1];
    PgtpSendOptions options = {.key = 7};
    PgtpPeer all = PGTP_ALL_PEERS, peers[] = {99, pair.peers[0]};
    uint64_t ids[2];
    OK(pgtp_host_broadcast(server, &all, 1, "old", 3, &options, NULL));
    options.receipt = true;
    FAILS(pgtp_host_broadcast(server, peers, 2, "newer", 5, &options, ids), PGTP_ERROR_NOT_CONNECTED,
          "not open");
    CHECK(ids[0] == PGTP_NOT_SENT && ids[1] == 1);
    CHECK(await(client, server, PGTP_EVENT_MESSAGE).data.length == 5);
    PgtpEvent receipt = await(server, client, PGTP_EVENT_RECEIPT);
    CHECK(receipt.id == 1 && receipt.arrived && receipt.peer == pair.peers[0]);
    CHECK(counter(server, pair.peers[0], "drops.superseded") == 1);
    options.delivery = PGTP_DELIVERY_RELIABLE_ORDERED;
    FAILS(pgtp_host_broadcast(server, &all, 1, "", 0, &options, NULL), PGTP_ERROR_ARGUMENT,
          "only an unreliable");
    free_pair(pair);
}

static void history_takes_both_ends(void) {
    PgtpConfig *config;
    OK(pgtp_config_new(&config));
    OK(pgtp_config_compress(config, "mix", NULL));
    OK(pgtp_config_set(config, "admit_everyone", 1));
    OK(pgtp_config_history(config, PGTP_DELIVERY_UNRELIABLE, 0));
    Pair pair = dial(config, keys.public_key);
    pgtp_host_free(pair.hosts[1]);
    OK(pgtp_config_history(config, PGTP_DELIVERY_RELIABLE_ORDERED, 0));
    char address[32];
    uint16_t port;
    OK(pgtp_host_port(pair.hosts[0], &port));
    snprintf(address, sizeof address, "127.0.0.1:%u", port);
    OK(pgtp_host_dial(address, config, keys.public_key, NULL, 0, &pair.hosts[1], &pair.peers[1]));
    pgtp_config_free(config);
    await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_CONNECTED);
    await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_HISTORY_REFUSED);
    bool state, chat;
    OK(pgtp_host_has_history(pair.hosts[1], pair.peers[1], PGTP_DELIVERY_UNRELIABLE, 0, &state));
    OK(pgtp_host_has_history(pair.hosts[1], pair.peers[1], PGTP_DELIVERY_RELIABLE_ORDERED, 0, &chat));
    CHECK(state && !chat);
    free_pair(pair);
}

// The client loads for twice its timeout, while the server plays on.
static void load(void *context) {
    Pair *pair = context;
    PgtpEvent event;
    FAILS(pgtp_host_flush(pair->hosts[1]), PGTP_ERROR_STATE, "another call");
    OK(pgtp_host_send(pair->hosts[0], pair->peers[0], "stale", 5, NULL, NULL));
    CHECK(pgtp_host_wait(pair->hosts[0], 1600, &event) == PGTP_EMPTY);
}

static void *serve_until_closed(void *host) {
    PgtpEvent event;
    OK(pgtp_host_wait(host, 30000, &event));
    CHECK(event.kind == PGTP_EVENT_CLOSED);
    return NULL;
}

static void loads_and_shuts_down(void) {
    PgtpConfig *config;
    OK(pgtp_config_new(&config));
    OK(pgtp_config_set(config, "keepalive_ms", 100));
    OK(pgtp_config_set(config, "timeout_ms", 600));
    OK(pgtp_config_set(config, "channels", 2));
    OK(pgtp_config_set(config, "total_send_queue", 1 << 30));
    OK(pgtp_config_set(config, "coding_rate", 1 << 20));
    Pair pair = join(config);
    PgtpHost *server = pair.hosts[0], *client = pair.hosts[1];
    OK(pgtp_host_while_loading(client, load, &pair));
    OK(pgtp_host_send(server, pair.peers[0], "a", 1, &reliable, NULL));
    OK(pgtp_host_send(server, pair.peers[0], "bb", 2, &reliable, NULL));
    CHECK(await(client, server, PGTP_EVENT_MESSAGE).data.length == 1);

    pthread_t thread;
    PgtpEvent unread;
    CHECK(pthread_create(&thread, NULL, serve_until_closed, server) == 0);
    OK(pgtp_host_shutdown(client, 0, "", NULL));
    CHECK(pthread_join(thread, NULL) == 0);
    OK(pgtp_host_poll(client, &unread));
    CHECK(unread.kind == PGTP_EVENT_MESSAGE && unread.data.length == 2);
    free_pair(pair);
}

static void refusals_say_why(void) {
    Pair pair = dial(NULL, keys.public_key);
    await_request(&pair);
    OK(pgtp_host_refuse(pair.hosts[0], pair.peers[0], 3, "banned"));
    const PgtpClosed *closed = await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_CLOSED).closed;
    CHECK(closed->reason == PGTP_CLOSE_REASON_REFUSED && !strcmp(closed->text, "banned"));
    free_pair(pair);

    PgtpKeyPair next;
    OK(pgtp_key_generate(&next));
    pair = dial(NULL, next.public_key);
    closed = await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_CLOSED).closed;
    CHECK(closed->reason == PGTP_CLOSE_REASON_WRONG_KEY && strstr(closed->text, "named key"));
    free_pair(pair);

    pair = dial(NULL, next.public_key);
    OK(pgtp_host_set_keys(pair.hosts[0], (const char *[]){keys.secret_key, next.secret_key}, 2));
    await_request(&pair);
    free_pair(pair);

    pair = dial(NULL, keys.public_key);
    OK(pgtp_host_set_accepting(pair.hosts[0], false));
    FAILS(pgtp_host_set_accepting(pair.hosts[1], false), PGTP_ERROR_STATE, "not a server");
    closed = await(pair.hosts[1], pair.hosts[0], PGTP_EVENT_CLOSED).closed;
    CHECK(closed->reason == PGTP_CLOSE_REASON_UNAVAILABLE);
    free_pair(pair);
}

static void wrong_settings_are_errors(void) {
    PgtpConfig *config;
    PgtpHost *host;
    PgtpPeer peer;
    OK(pgtp_config_new(&config));
    FAILS(pgtp_config_set(config, "timeout", 1), PGTP_ERROR_ARGUMENT, "timeout_ms");
    FAILS(pgtp_config_set(config, "channels", 256), PGTP_ERROR_ARGUMENT, "channels cannot be 256");
    FAILS(pgtp_config_set(NULL, "channels", 1), PGTP_ERROR_NULL, "`config`");
    // A key that is missing never means that none is needed.
    FAILS(pgtp_host_listen("127.0.0.1:0", config, NULL, &host), PGTP_ERROR_NULL, "`secret_key`");
    FAILS(pgtp_host_dial("127.0.0.1:0", config, NULL, NULL, 0, &host, &peer), PGTP_ERROR_NULL,
          "`server_key`");
    FAILS(pgtp_endpoint_server(config, keys.public_key, &host), PGTP_ERROR_ARGUMENT, "pgtp-secret-");
    FAILS(pgtp_host_listen("7777", config, keys.secret_key, &host), PGTP_ERROR_ARGUMENT, "7777: ");
    char zero[80];
    snprintf(zero, sizeof zero, "pgtp-public-%064d", 0);
    FAILS(pgtp_host_dial("127.0.0.1:0", config, zero, "token", 5, &host, &peer), PGTP_ERROR_ARGUMENT,
          "all zero");
    OK(pgtp_config_set(config, "plain", 1));
    FAILS(pgtp_endpoint_server(config, keys.secret_key, &host), PGTP_ERROR_ARGUMENT, "takes no key");
    OK(pgtp_config_set(config, "channels", 65));
    FAILS(pgtp_endpoint_client(config, &host), PGTP_ERROR_ARGUMENT, "from 1 to 64");
    pgtp_config_free(config);
}

void test_hosts(void) {
    PgtpKeyPair made;
    OK(pgtp_key_generate(&made));
    OK(pgtp_key_save(made.secret_key, "server.key"));
    FAILS(pgtp_key_save(made.secret_key, "server.key"), PGTP_ERROR_IO, "File exists");
    OK(pgtp_key_open("server.key", &keys));
    CHECK(memcmp(&keys, &made, sizeof keys) == 0);
    carries_a_recording();
    broadcasts_with_keys_and_receipts();
    history_takes_both_ends();
    loads_and_shuts_down();
    refusals_say_why();
    wrong_settings_are_errors();
}
