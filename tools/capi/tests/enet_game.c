#include "enet_game.h"

#include <sys/time.h>

#define CHANNELS 3

// ENet's clock stands still unless a test sets it, so every run sends the same bytes.
int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    (void)zone;
    *now = (struct timeval){0};
    return 0;
}

typedef struct {
    Game game;
    // By direction and channel, to leave out resends.
    enet_uint16 last_reliable[2][CHANNELS];
    uint8_t fragments[2][1 << 16];
} Extraction;

static void add(Game *game, const Packet *datagram, Send send, const uint8_t *data, size_t length) {
    send.packet = *datagram;
    send.packet.data = memcpy(malloc(length + 1), data, length);
    send.packet.length = length;
    game->sends[game->count++] = send;
}

// Returns the length of the command's data.
static size_t extract(Extraction *state, const Packet *datagram, const ENetProtocol *command,
                      const uint8_t *data) {
    Send send = {.channel = command->header.channelID, .flags = ENET_PACKET_FLAG_RELIABLE};
    int kind = command->header.command & ENET_PROTOCOL_COMMAND_MASK;
    if (kind < ENET_PROTOCOL_COMMAND_SEND_RELIABLE || kind > ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED) {
        CHECK(kind != ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT);
        return 0;
    }
    CHECK(send.channel < CHANNELS);
    size_t length = ENET_NET_TO_HOST_16(kind == ENET_PROTOCOL_COMMAND_SEND_RELIABLE
                                            ? command->sendReliable.dataLength
                                            : command->sendUnreliable.dataLength);
    if (!(command->header.command & ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE)) {
        send.flags = kind == ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED ? ENET_PACKET_FLAG_UNSEQUENCED : 0;
        add(&state->game, datagram, send, data, length);
        return length;
    }
    enet_uint16 *last = &state->last_reliable[datagram->direction][send.channel];
    if (ENET_NET_TO_HOST_16(command->header.reliableSequenceNumber) <= *last) return length;
    ++*last;
    if (kind == ENET_PROTOCOL_COMMAND_SEND_RELIABLE) {
        add(&state->game, datagram, send, data, length);
        return length;
    }
    uint8_t *whole = state->fragments[datagram->direction];
    size_t offset = ENET_NET_TO_HOST_32(command->sendFragment.fragmentOffset);
    memcpy(whole + offset, data, length);
    if (offset + length == ENET_NET_TO_HOST_32(command->sendFragment.totalLength)) {
        add(&state->game, datagram, send, whole, offset + length);
    }
    return length;
}

Game game_extract(Packets capture) {
    Extraction state = {0};
    state.game.sends = calloc(capture.count * ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS, sizeof(Send));
    for (const Packet *p = capture.packets; p < capture.packets + capture.count; p++) {
        size_t at = p->data[0] << 8 & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME ? 4 : 2;
        while (at < p->length) {
            ENetProtocol command;
            size_t size = enet_protocol_command_size(p->data[at]);
            CHECK(size > 0 && at + size <= p->length);
            memcpy(&command, p->data + at, size);
            at += size + extract(&state, p, &command, p->data + at + size);
        }
    }
    return state.game;
}

void game_free(Game game) {
    for (size_t i = 0; i < game.count; i++) free(game.sends[i].packet.data);
    free(game.sends);
}

ENetHost *loopback_host(size_t peers) {
    ENetAddress address = {0};
    CHECK(enet_address_set_host_ip(&address, "127.0.0.1") == 0);
    ENetHost *host = enet_host_create(&address, peers, CHANNELS, 0, 0);
    CHECK(host != NULL);
    host->randomSeed = 1;
    return host;
}

ENetPeer *join(ENetHost *client, ENetHost *server, ENetPeer **at_server) {
    ENetPeer *peer = enet_host_connect(client, &server->address, CHANNELS, 0);
    for (int step = 0; step < 20; step++) {
        ENetEvent event;
        enet_host_service(client, &event, 1);
        if (enet_host_service(server, &event, 1) > 0) {
            CHECK(event.type == ENET_EVENT_TYPE_CONNECT);
            // The throttle would drop unreliable packets whenever this process is held up.
            peer->packetThrottleDeceleration = event.peer->packetThrottleDeceleration = 0;
            *at_server = event.peer;
            return peer;
        }
        enet_time_set(enet_time_get() + 50);
    }
    return NULL;
}

ENetEvent next_packet(ENetHost *host) {
    ENetEvent event;
    CHECK(enet_host_service(host, &event, 5000) == 1 && event.type == ENET_EVENT_TYPE_RECEIVE);
    return event;
}

// ENet delivers channel by channel, so the order holds only within one.
static void expect(ENetHost *host, const Send *sends, size_t count) {
    size_t next[CHANNELS] = {0};
    for (size_t i = 0; i < count; i++) {
        ENetEvent event = next_packet(host);
        size_t *at = &next[event.channelID];
        while (*at < count && sends[*at].channel != event.channelID) ++*at;
        CHECK(*at < count);
        CHECK(same(event.packet->data, event.packet->dataLength, &sends[(*at)++].packet));
        enet_packet_destroy(event.packet);
    }
}

void game_play(Game game, ENetHost *server, ENetHost *client) {
    ENetHost *hosts[] = {server, client};
    ENetPeer *peers[2];
    enet_time_set(1);
    CHECK((peers[1] = join(client, server, &peers[0])) != NULL);
    enet_uint32 start = enet_time_get();
    for (const Send *first = game.sends, *send = first; send < game.sends + game.count; first = send) {
        PgtpDirection way = first->packet.direction;
        enet_uint32 time = start + (enet_uint32)((first->packet.time_us - game.sends->packet.time_us) / 1000);
        if (time > enet_time_get()) enet_time_set(time);
        // What shared a datagram does so again.
        for (; send < game.sends + game.count && send->packet.direction == way &&
               send->packet.time_us == first->packet.time_us;
             send++) {
            ENetPacket *packet = enet_packet_create(send->packet.data, send->packet.length, send->flags);
            CHECK(enet_peer_send(peers[way], send->channel, packet) == 0);
        }
        enet_host_flush(hosts[way]);
        expect(hosts[!way], first, (size_t)(send - first));
        // Acks and pings settle before the clock moves on.
        for (unsigned turn = 1; turn < 5; turn++) {
            CHECK(enet_host_service(hosts[((unsigned)way + turn) % 2], &(ENetEvent){0}, 0) == 0);
        }
    }
}
