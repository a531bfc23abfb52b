// The hook on zpl-c/enet, whose one header is also its source.

#define ENET_IMPLEMENTATION
#include <enet.h>

#include <assert.h>
#include <pgtp_enet.h>

static ENetHost *host(const PgtpModel *model, PgtpEnetRole role, PgtpEnet **hook) {
    ENetAddress address = {0};
    assert(enet_address_set_host_ip(&address, "::ffff:127.0.0.1") == 0);
    ENetHost *made = enet_host_create(&address, 2, 1, 0, 0);
    assert(made);
    if (model) {
        assert(pgtp_enet_new(model, role, hook) == PGTP_OK);
        ENetCompressor compressor = pgtp_enet_compressor(*hook);
        enet_host_compress(made, &compressor);
    }
    return made;
}

static PgtpEnetStats stats_of(const PgtpEnet *hook) {
    PgtpEnetStats stats;
    assert(pgtp_enet_stats(hook, &stats) == PGTP_OK);
    return stats;
}

int main(int argc, char **argv) {
    const char text[] = "player 7 is at 100, player 7 is at 101, player 7 is at 102";
    PgtpModel *model;
    PgtpEnet *server_hook, *client_hook;
    assert(argc == 2 && enet_initialize() == 0 && pgtp_model_open(argv[1], &model) == PGTP_OK);
    ENetHost *server = host(model, PGTP_ENET_ROLE_SERVER, &server_hook);
    ENetHost *client = host(model, PGTP_ENET_ROLE_CLIENT, &client_hook);
    ENetHost *unhooked = host(NULL, PGTP_ENET_ROLE_CLIENT, NULL);

    ENetEvent event;
    enet_host_connect(client, &server->address, 1, 0);
    for (int turn = 0; enet_host_service(client, &event, 1) == 0 || !event.packet; turn++) {
        assert(turn < 5000);
        if (enet_host_service(server, &event, 1) > 0 && event.type == ENET_EVENT_TYPE_CONNECT) {
            enet_peer_send(event.peer, 0, enet_packet_create(text, sizeof text, ENET_PACKET_FLAG_RELIABLE));
        }
    }
    assert(event.packet->dataLength == sizeof text && !memcmp(event.packet->data, text, sizeof text));
    PgtpEnetStats stats = stats_of(server_hook);
    assert(stats.wire_bytes + 20 < stats.raw_bytes && stats.mismatched + stats.undecodable == 0);

    enet_host_connect(unhooked, &server->address, 1, 0);
    for (int turn = 0; stats_of(server_hook).mismatched == 0; turn++) {
        assert(turn < 5000 && enet_host_service(unhooked, &event, 1) == 0);
        enet_host_service(server, &event, 1);
    }
    return 0;
}
