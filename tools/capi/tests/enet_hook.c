#include "enet_game.h"

#define SERVER PGTP_ENET_ROLE_SERVER
#define CLIENT PGTP_ENET_ROLE_CLIENT

// With no model, the hook only records.
static PgtpEnet *install(ENetHost *host, const PgtpModel *model, PgtpEnetRole role) {
    PgtpEnet *hook;
    OK(model ? pgtp_enet_new(model, role, &hook) : pgtp_enet_new_plain(role, &hook));
    ENetCompressor compressor = pgtp_enet_compressor(hook);
    enet_host_compress(host, &compressor);
    return hook;
}

static PgtpEnetStats stats_of(const PgtpEnet *hook) {
    PgtpEnetStats stats;
    OK(pgtp_enet_stats(hook, &stats));
    return stats;
}

static PgtpModel *train_hook(const char *capture) {
    PgtpTrainer *trainer;
    PgtpModel *model;
    OK(pgtp_trainer_new(capture, &trainer));
    OK(pgtp_trainer_no_secrets(trainer));
    OK(pgtp_trainer_only(trainer, PGTP_MODE_DATAGRAM));
    OK(pgtp_trainer_add_capture(trainer, capture, 0));
    OK(pgtp_train(trainer, NULL, NULL, &model, NULL));
    pgtp_trainer_free(trainer);
    return model;
}

// Plays the game with recording hooks, and returns the bytes that they saw.
static uint64_t record(Game game, const char *path) {
    ENetHost *server = loopback_host(1), *client = loopback_host(1);
    PgtpEnet *hooks[] = {install(server, NULL, SERVER), install(client, NULL, CLIENT)};
    PgtpRecorder *recorder;
    PgtpRecorded counts;
    OK(pgtp_recorder_new(path, NULL, &recorder));
    for (int i = 0; i < 2; i++) OK(pgtp_enet_record(hooks[i], recorder, 0));
    game_play(game, server, client);

    FAILS(pgtp_recorder_finish(recorder, NULL), PGTP_ERROR_STATE, "still holds");
    for (int i = 0; i < 2; i++) OK(pgtp_enet_record(hooks[i], NULL, 0));
    OK(pgtp_recorder_finish(recorder, &counts));
    CHECK(counts.messages == server->totalSentPackets + client->totalSentPackets);
    uint64_t bytes = stats_of(hooks[0]).raw_bytes + stats_of(hooks[1]).raw_bytes;
    pgtp_recorder_free(recorder);
    enet_host_destroy(server);
    enet_host_destroy(client);
    return bytes;
}

// The range coder of ENet 1.3.17 reads a byte from an empty buffer, and Cube 2 sends empty packets.
static size_t range_code(void *coder, const ENetBuffer *buffers, size_t count, size_t length,
                         enet_uint8 *out, size_t capacity) {
    ENetBuffer filled[ENET_BUFFER_MAXIMUM];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (buffers[i].dataLength > 0) filled[kept++] = buffers[i];
    }
    return enet_range_coder_compress(coder, filled, kept, length, out, capacity);
}

static void install_range_coder(ENetHost *host) {
    CHECK(enet_host_compress_with_range_coder(host) == 0);
    host->compressor.compress = range_code;
}

typedef struct {
    double down, up;
} Bytes;

// All UDP payload, ENet's headers and handshake included.
static Bytes score(const char *name, Game game, const PgtpModel *model, bool range_coder) {
    ENetHost *hosts[] = {loopback_host(1), loopback_host(1)};
    for (int i = 0; i < 2; i++) {
        if (model) install(hosts[i], model, i == 0 ? SERVER : CLIENT);
        if (range_coder) install_range_coder(hosts[i]);
    }
    game_play(game, hosts[0], hosts[1]);
    printf("%-32s down %7u bytes in %5u datagrams, up %7u in %5u\n", name, hosts[0]->totalSentData,
           hosts[0]->totalSentPackets, hosts[1]->totalSentData, hosts[1]->totalSentPackets);
    Bytes bytes = {hosts[0]->totalSentData, hosts[1]->totalSentData};
    for (int i = 0; i < 2; i++) enet_host_destroy(hosts[i]);
    return bytes;
}

static void beats_the_range_coder(void) {
    Game samples = game_extract(training), match = game_extract(scored);
    uint64_t unrecorded = record(samples, "recorded.pcap");
    Packets recorded = packets_read("recorded.pcap");
    for (size_t i = 0; i < recorded.count; i++) unrecorded -= recorded.packets[i].length;
    CHECK(unrecorded == 0);
    packets_free(recorded);
    OK(pgtp_enet_convert(training_capture, 0, "converted.pcap"));

    // The replay stands for the game only if it costs what the game did.
    Bytes plain = score("no compressor", match, NULL, false), captured = {0};
    for (const Packet *p = scored.packets; p < scored.packets + scored.count; p++) {
        *(p->direction == PGTP_DIRECTION_DOWN ? &captured.down : &captured.up) += (double)p->length;
    }
    printf("%32s down %.3f, up %.3f of the capture\n", "", plain.down / captured.down,
           plain.up / captured.up);
    CHECK(plain.down > 0.97 * captured.down && plain.down < 1.03 * captured.down);

    Bytes theirs = score("ENet's range coder", match, NULL, true);
    const char *sources[] = {"recorded.pcap", "converted.pcap"};
    for (size_t i = 0; i < COUNT(sources); i++) {
        PgtpModel *model = train_hook(sources[i]);
        Bytes ours = score(sources[i], match, model, false);
        printf("%32s down %.3f, up %.3f, both %.3f of the range coder\n", "",
               ours.down / theirs.down, ours.up / theirs.up,
               (ours.down + ours.up) / (theirs.down + theirs.up));
        CHECK(ours.down <= 0.75 * theirs.down && ours.up <= 0.75 * theirs.up);
        pgtp_model_free(model);
    }
    game_free(samples);
    game_free(match);
}

static void only_matching_hosts_connect(void) {
    const struct {
        PgtpEnetRole server, client;
        // The client's, or NULL for no hook.
        const PgtpModel *model;
        bool connects, range_coder;
    } cases[] = {
        {SERVER, CLIENT, new_model, true, false},
        {PGTP_ENET_ROLE_PEER, PGTP_ENET_ROLE_PEER, new_model, true, false},
        {SERVER, CLIENT, old_model, false, false},
        {SERVER, SERVER, new_model, false, false},
        {SERVER, CLIENT, NULL, false, false},
        {SERVER, CLIENT, NULL, false, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ENetHost *server = loopback_host(1), *client = loopback_host(1);
        ENetPeer *peer;
        server->checksum = client->checksum = enet_crc32;
        PgtpEnet *hook = install(server, new_model, cases[i].server);
        if (cases[i].model) install(client, cases[i].model, cases[i].client);
        if (cases[i].range_coder) install_range_coder(client);
        CHECK((join(client, server, &peer) != NULL) == cases[i].connects);
        if (!cases[i].range_coder) CHECK((stats_of(hook).mismatched == 0) == cases[i].connects);
        enet_host_destroy(server);
        enet_host_destroy(client);
    }
}

// To ENet a length of 0 is a failure, but it is what mix makes of its likeliest packet.
static void the_likeliest_datagram_takes_one_byte(void) {
    uint8_t ping[] = {0x85, 0xff, 0, 1}, wire[4], back[16];
    Packet samples[4000];
    for (size_t i = 0; i < COUNT(samples); i++) {
        samples[i] = (Packet){i % 4, i, PGTP_DIRECTION_DOWN, ping, sizeof ping};
    }
    PgtpModel *model = train("pings", samples, COUNT(samples));
    PgtpEnet *hook;
    OK(pgtp_enet_new(model, PGTP_ENET_ROLE_PEER, &hook));
    CHECK(pgtp_enet_compress(hook, ping, sizeof ping, wire, sizeof wire) == 1 && wire[0] == 0);
    CHECK(same(back, pgtp_enet_decompress(hook, wire, 1, back, sizeof back), samples));
    CHECK(pgtp_enet_compress(hook, "\x05noise", 6, back, sizeof back) == 0);
    CHECK(pgtp_enet_decompress(hook, wire, 1, back, 3) == 0);
    PgtpEnetStats stats = stats_of(hook);
    CHECK(stats.raw_bytes == 10 && stats.wire_bytes == 7 && stats.undecodable == 1);
    pgtp_enet_free(hook);
    pgtp_model_free(model);
}

// Hosts built with different releases must still understand each other.
static void its_bytes_never_change(void) {
    const char plain[] = "\x07north north, north-east, north-west, north again and north once more";
    const char packed[] =
        "\xf7\xf8\xb7\x3a\xb0\x8f\xb7\x4c\x2b\x82\xcb\x67\x75\x37\x9f\x62\x1f\xc6\x5b\x41\x0c\x9f\xa3\x8c"
        "\x03\xe2\x5d\x2d\x83\x8a\x1c\x66\x6b\x04\x90\x4f\x9f\x08\xfe\x78\x00\xbb\x8b\x9c\xa7\x14\x65\xb9";
    const uint8_t connect[48] = {0x82, 0xff, 0, 1, [10] = 5, 0x78, [19] = 3};
    PgtpModel *model;
    PgtpEnet *hook;
    uint8_t wire[80];
    OK(pgtp_model_open(golden_model, &model));
    OK(pgtp_enet_new(model, SERVER, &hook));
    CHECK(pgtp_enet_compress(hook, plain, 69, wire, sizeof wire) == 48 && !memcmp(wire, packed, 48));
    CHECK(pgtp_enet_compress(hook, connect, 48, wire, sizeof wire) == 47);
    CHECK(memcmp(wire, "\xff\xe4\x7e\x44\x4e\x82\xff\0\x01\0\0\0\0\x05\x78\0\0\0\x03", 19) == 0);
    pgtp_enet_free(hook);
    pgtp_model_free(model);
}

static void write_capture(const char *path, const char *datagram, size_t length) {
    PgtpRecorder *recorder;
    OK(pgtp_recorder_new(path, NULL, &recorder));
    for (uint64_t player = 0; player < 2; player++) {
        OK(pgtp_record(recorder, player, PGTP_DIRECTION_UP, datagram, length));
    }
    pgtp_recorder_free(recorder);
}

static void conversion_drops_headers_and_checksums(void) {
    write_capture("sums.pcap", "\x80\x01TT" "SUMS" "\x86\x00\x00\x01\x00\x02hi", 16);
    OK(pgtp_enet_convert("sums.pcap", 0, "bare.pcap"));
    Packets bare = packets_read("bare.pcap");
    CHECK(bare.count == 2 && bare.packets[0].connection != bare.packets[1].connection);
    CHECK(same("\x86\x00\x00\x01\x00\x02hi", 8, bare.packets));
    CHECK(bare.packets->direction == PGTP_DIRECTION_UP);
    packets_free(bare);
    FAILS(pgtp_enet_convert("sums.pcap", 0, "sums.pcap"), PGTP_ERROR_IO, "File exists");

    write_capture("packed.pcap", "\x40\x01\x85\xff\x00\x01", 6);
    FAILS(pgtp_enet_convert("packed.pcap", 0, "none.pcap"), PGTP_ERROR_CAPTURE, "2 have its flag");
    CHECK(fopen("none.pcap", "r") == NULL);
}

void test_enet_hook(void) {
    CHECK(enet_initialize() == 0);
    only_matching_hosts_connect();
    the_likeliest_datagram_takes_one_byte();
    its_bytes_never_change();
    conversion_drops_headers_and_checksums();
    beats_the_range_coder();
    enet_deinitialize();
}
