// The transport with no sockets.

#include "network.h"

static PgtpKeyPair keys;

static void options_take_effect(void) {
    PgtpConfig *config = open_to_all();
    OK(pgtp_config_set(config, "plain", 1));
    Net net = make(config, true, NULL);
    connect_first(&net, NULL);
    Node *server = &net.nodes[0], *client = &net.nodes[2];
    OK(say(client, "idle", (PgtpSendOptions){.urgency = -3}));
    OK(say(client, "stale", (PgtpSendOptions){.lifetime_ms = 5}));
    OK(say(client, "usual", (PgtpSendOptions){0}));
    OK(say(client, "urgent", (PgtpSendOptions){.urgency = 4}));
    net.now_us += 10000;
    hear(&net, server, "urgent");
    hear(&net, server, "usual");
    hear(&net, server, "idle");

    PgtpSendOptions expiring = reliable;
    expiring.lifetime_ms = 5;
    FAILS(say(client, "", expiring), PGTP_ERROR_ARGUMENT, "lifetime");
    FAILS(say(client, "", (PgtpSendOptions){.urgency = 5}), PGTP_ERROR_ARGUMENT, "-3 to 4");
    FAILS(say(client, "", (PgtpSendOptions){.channel = 1}), PGTP_ERROR_ARGUMENT, "only ordered");
    FAILS(say(client, "", (PgtpSendOptions){.delivery = 4}), PGTP_ERROR_ARGUMENT, "no delivery 4");
    FAILS(pgtp_host_accept(client->host, 99), PGTP_ERROR_NOT_CONNECTED, "not open");
    FAILS(pgtp_host_connect(client->host, "name:1", NULL, NULL, 0, &(PgtpPeer){0}),
          PGTP_ERROR_ARGUMENT, "not an IP address");
    FAILS(pgtp_host_wait(client->host, 0, &(PgtpEvent){0}), PGTP_ERROR_STATE, "no socket");
    FAILS(pgtp_host_poll(client->host, NULL), PGTP_ERROR_NULL, "`event`");
    FAILS(pgtp_endpoint_receive(client->host, NULL, "", 0), PGTP_ERROR_NULL, "`route`");
    FAILS(pgtp_host_abort(client->host, client->peer, 0, NULL), PGTP_ERROR_NULL, "`text`");
    FAILS(pgtp_host_send(NULL, 0, "", 0, NULL, NULL), PGTP_ERROR_NULL, "`host`");

    OK(pgtp_host_add_compression(server->host, "mix", new_model));
    CHECK(pgtp_host_retire_compression(server->host, "mix", old_model) == PGTP_EMPTY);
    OK(pgtp_host_retire_compression(server->host, "mix", new_model));
    stop(net);
}

static void an_outage_loses_nothing_in_silence(void) {
    PgtpConfig *config = open_to_all();
    OK(pgtp_config_set(config, "any_key", 1));
    OK(pgtp_config_set(config, "send_queue", 1000));
    Net net = make(config, false, keys.secret_key);
    connect_first(&net, NULL);
    Node *server = &net.nodes[0], *client = &net.nodes[2];
    server->cut_off = true;
    OK(say(client, "resent", reliable));
    uint64_t due;
    step(&net);
    OK(pgtp_endpoint_next_timeout(client->host, &due));
    CHECK(due > net.now_us && due < net.now_us + 2000000);
    CHECK(pgtp_endpoint_next_timeout(net.nodes[1].host, &due) == PGTP_EMPTY);
    server->cut_off = false;
    hear(&net, server, "resent");
    for (int i = 0; i < 1000; i++) step(&net);

    server->cut_off = true;
    size_t queued = 0;
    while (say(client, "lost", reliable) == PGTP_OK) queued++;
    FAILS(say(client, "lost", reliable), PGTP_ERROR_QUEUE_FULL, "full");
    const PgtpClosed *closed = next_event(&net, client, PGTP_EVENT_CLOSED).closed;
    CHECK(closed->reason == PGTP_CLOSE_REASON_TIMEOUT && closed->unacknowledged_count == queued);
    CHECK(closed->unacknowledged[0] == 1 && closed->unacknowledged[queued - 1] == queued);
    stop(net);
}

static void a_paused_peer_waits(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    connect_first(&net, keys.public_key);
    Node *server = &net.nodes[0], *client = &net.nodes[2];
    uint64_t rate;
    size_t unsent;
    OK(pgtp_host_set_paused(server->host, server->peer, true));
    for (int i = 0; i < 500; i++) step(&net);
    OK(say(client, "held", reliable));
    for (int i = 0; i < 3000; i++) step(&net);
    CHECK(pgtp_host_poll(server->host, &(PgtpEvent){0}) == PGTP_EMPTY);
    OK(pgtp_host_unsent(client->host, client->peer, &unsent));
    OK(pgtp_host_send_rate(client->host, client->peer, &rate));
    CHECK(unsent == 5 + 64 && rate >= 16384);
    OK(pgtp_host_set_paused(server->host, server->peer, false));
    hear(&net, server, "held");
    stop(net);
}

static void only_holders_of_the_secret_connect(void) {
    PgtpSecret made, secret;
    OK(pgtp_secret_generate(&made));
    OK(pgtp_secret_save(made.text, "shared.secret"));
    OK(pgtp_secret_open("shared.secret", &secret));
    CHECK(strcmp(made.text, secret.text) == 0);
    PgtpConfig *config = open_to_all();
    FAILS(pgtp_config_secret(config, "hunter2"), PGTP_ERROR_ARGUMENT, "pgtp-shared-");
    OK(pgtp_config_secret(config, secret.text));
    Net net = make(config, false, keys.secret_key);
    connect_first(&net, keys.public_key);

    Node *client = &net.nodes[2];
    pgtp_host_free(client->host);
    OK(pgtp_endpoint_client(NULL, &client->host));
    OK(pgtp_host_connect(client->host, "192.0.2.2:1002", keys.public_key, NULL, 0, &client->peer));
    CHECK(next_event(&net, client, PGTP_EVENT_CLOSED).closed->reason == PGTP_CLOSE_REASON_WRONG_SECRET);
    stop(net);
}

static bool holds(PgtpEvent event, const char *text) {
    return event.data.length == strlen(text) && memcmp(event.data.data, text, strlen(text)) == 0;
}

static void a_client_moves_and_is_handed_off(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    connect_first(&net, keys.public_key);
    Node *first = &net.nodes[0], *second = &net.nodes[1], *client = &net.nodes[2];
    client->address.port = 4000;
    OK(pgtp_host_address_changed(client->host));
    CHECK(holds(next_event(&net, first, PGTP_EVENT_MOVED), "192.0.2.3:4000"));

    PgtpTarget target;
    char state[PGTP_MAX_STATE + 1] = {0};
    OK(pgtp_host_target(second->host, "192.0.2.2:1002", &target));
    FAILS(pgtp_host_hand_off(first->host, first->peer, target.text, "", 0), PGTP_ERROR_STATE, "drained");
    OK(pgtp_host_drain(first->host, first->peer));
    next_event(&net, first, PGTP_EVENT_DRAINED);
    OK(say(client, "between servers", reliable));
    FAILS(pgtp_host_hand_off(first->host, first->peer, "", "", 0), PGTP_ERROR_ARGUMENT, "pgtp-target-");
    FAILS(pgtp_host_hand_off(first->host, first->peer, target.text, state, sizeof state),
          PGTP_ERROR_TOO_LONG, "897");
    OK(pgtp_host_hand_off(first->host, first->peer, target.text, "hp=70", 5));

    CHECK(holds(next_event(&net, second, PGTP_EVENT_ARRIVED), "hp=70"));
    next_event(&net, second, PGTP_EVENT_CONNECTED);
    hear(&net, second, "between servers");
    PgtpEvent handed = next_event(&net, client, PGTP_EVENT_HANDED_OFF);
    CHECK(handed.peer == client->peer && holds(handed, "192.0.2.2:1002"));
    CHECK(next_event(&net, first, PGTP_EVENT_CLOSED).closed->reason == PGTP_CLOSE_REASON_HANDED_OFF);
    stop(net);
}

static void a_client_fails_over(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    Node *first = &net.nodes[0], *second = &net.nodes[1], *client = &net.nodes[2];
    FAILS(pgtp_host_set_backups(first->host, &(PgtpServer){"192.0.2.2:1002", NULL}, 1),
          PGTP_ERROR_NULL, "`public_key`");
    OK(pgtp_host_set_backups(first->host, &(PgtpServer){"192.0.2.2:1002", keys.public_key}, 1));
    connect_first(&net, keys.public_key);
    first->cut_off = true;
    const PgtpClosed *closed = next_event(&net, client, PGTP_EVENT_CLOSED).closed;
    CHECK(closed->has_successor && closed->successor != client->peer);
    client->peer = closed->successor;
    CHECK(next_event(&net, client, PGTP_EVENT_CONNECTED).peer == client->peer);
    next_event(&net, second, PGTP_EVENT_CONNECTED);
    OK(say(client, "still here", reliable));
    hear(&net, second, "still here");
    stop(net);
}

static PgtpPowerStatus power_of(const Node *node) {
    PgtpPowerStatus status;
    OK(pgtp_host_power_status(node->host, &status));
    return status;
}

static void the_radio_sleeps_when_the_game_allows(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    Node *server = &net.nodes[0], *client = &net.nodes[2];
    PgtpConfig *config = open_to_all();
    FAILS(pgtp_config_set(config, "power.saving_ms", 400), PGTP_ERROR_STATE, "on first");
    FAILS(pgtp_config_save_power(config, &(PgtpRadio){0}), PGTP_ERROR_ARGUMENT, "less asleep");
    OK(pgtp_config_save_power(config, &(PgtpRadio){250, 10, 400, 500, .switch_us = 10000}));
    OK(pgtp_config_set(config, "power.saving_ms", 400));
    OK(pgtp_config_set(config, "power.idle_ms", 0));
    pgtp_host_free(client->host);
    OK(pgtp_endpoint_client(config, &client->host));
    pgtp_config_free(config);
    connect_first(&net, keys.public_key);
    CHECK(pgtp_host_power_status(server->host, &(PgtpPowerStatus){0}) == PGTP_EMPTY);
    CHECK(power_of(client).game == PGTP_GAME_STATE_CRITICAL);

    OK(pgtp_host_report_state(client->host, PGTP_GAME_STATE_NON_CRITICAL));
    OK(pgtp_host_report_activity(client->host, PGTP_ACTIVITY_HIDING));
    PgtpEvent sleep = next_event(&net, client, PGTP_EVENT_RADIO_SLEEP);
    CHECK(sleep.peer == PGTP_ALL_PEERS && sleep.sleep_us > 0 && sleep.sleep_us <= 390000);
    PgtpPowerStatus status = power_of(client);
    CHECK(status.mode == PGTP_POWER_MODE_SAVING && status.sleep_us == sleep.sleep_us);
    OK(say(server, "held for the wake", (PgtpSendOptions){0}));
    uint64_t due = net.now_us + sleep.sleep_us;
    next_event(&net, client, PGTP_EVENT_RADIO_WAKE);
    CHECK(net.now_us >= due && net.now_us <= due + 1000);
    hear(&net, client, "held for the wake");

    next_event(&net, client, PGTP_EVENT_RADIO_SLEEP);
    due = net.now_us + 1000;
    OK(pgtp_host_report_activity(client->host, PGTP_ACTIVITY_SHOOTING));
    next_event(&net, client, PGTP_EVENT_RADIO_WAKE);
    CHECK(net.now_us <= due);
    OK(pgtp_host_report_action(client->host, PGTP_GAME_STATE_SEMI_CRITICAL));
    CHECK(power_of(client).game == PGTP_GAME_STATE_SEMI_CRITICAL);
    OK(pgtp_host_report_inputs(client->host, 50));
    CHECK(power_of(client).game == PGTP_GAME_STATE_CRITICAL);
    FAILS(pgtp_host_report_state(client->host, 3), PGTP_ERROR_ARGUMENT, "no game state 3");
    stop(net);
}

static void peers_are_listed_until_they_close(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    connect_first(&net, keys.public_key);
    Node *client = &net.nodes[2];
    PgtpPeer second, listed[2] = {99, 99};
    size_t count;
    OK(pgtp_host_connect(client->host, "192.0.2.2:1002", keys.public_key, NULL, 0, &second));
    OK(pgtp_host_peers(client->host, NULL, 0, &count));
    CHECK(count == 2);
    OK(pgtp_host_peers(client->host, listed, 1, &count));
    CHECK(count == 2 && listed[0] == client->peer && listed[1] == 99);
    next_event(&net, client, PGTP_EVENT_CONNECTED);
    OK(pgtp_host_close(client->host, client->peer, 0, ""));
    next_event(&net, client, PGTP_EVENT_CLOSED);
    OK(pgtp_host_peers(client->host, listed, 2, &count));
    CHECK(count == 1 && listed[0] == second);
    stop(net);
}

typedef char Log[1000];

static void append(void *log, PgtpLogLevel level, const char *line) {
    FAILS(pgtp_set_log(level, NULL, NULL), PGTP_ERROR_STATE, "replace itself");
    size_t used = strlen(log);
    snprintf((char *)log + used, sizeof(Log) - used, "%d %s\n", level, line);
}

static void time_out(void) {
    Net net = make(open_to_all(), false, keys.secret_key);
    connect_first(&net, keys.public_key);
    net.nodes[0].cut_off = true;
    next_event(&net, &net.nodes[2], PGTP_EVENT_CLOSED);
    stop(net);
}

static void the_log_reaches_the_game(void) {
    Log all = "", warnings = "";
    OK(pgtp_set_log(PGTP_LOG_LEVEL_INFO, append, all));
    time_out();
    CHECK(strstr(all, "1 connected peer=0 address=192.0.2.1:1001") && strstr(all, "0 closed peer=0"));
    OK(pgtp_set_log(PGTP_LOG_LEVEL_WARNING, append, warnings));
    time_out();
    CHECK(!strstr(warnings, "1 connected") && strstr(warnings, "0 closed peer=0"));
    OK(pgtp_set_log(PGTP_LOG_LEVEL_DEBUG, NULL, NULL));
    warnings[0] = 0;
    time_out();
    CHECK(warnings[0] == 0);
}

void test_endpoints(void) {
    OK(pgtp_key_generate(&keys));
    options_take_effect();
    an_outage_loses_nothing_in_silence();
    a_paused_peer_waits();
    only_holders_of_the_secret_connect();
    a_client_moves_and_is_handed_off();
    a_client_fails_over();
    peers_are_listed_until_they_close();
    the_log_reaches_the_game();
    the_radio_sleeps_when_the_game_allows();
}
