// pgtp: per-packet compression for games, and a transport. The manual is docs/c.md.
// `make header` generates this file.
//
// Errors    A call that can fail returns a PgtpStatus, and pgtp_last_error() says why. A failed call
//           leaves its results zero or NULL, provided that it has somewhere to write them.
// Pointers  NULL is an error unless a comment allows it, or it comes with a length of 0. Any other
//           pointer must be valid for its length. None is kept after the call. Texts are UTF-8.
// Handles   Each is freed once, with its own function, which takes NULL too. They may be freed in
//           any order. A handle may move between threads, but serves one at a time. Only a model,
//           a config or a recorder can serve several at once, in the calls that take it as const.
// Growth    Later releases add fields at the end of a struct. A call that takes such a struct is an
//           inline function, which passes your `sizeof` to an export that ends in `_sized`. Fields
//           that either side lacks count as 0, and to set one that the library lacks is an error.
// Bindings  Calls and callbacks are cdecl. Enums and PgtpBool have 32 bits. No struct has padding
//           or is passed by value. A text that a call returns is the library's, so do not free it.

#ifndef PGTP_H
#define PGTP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PGTP_VERSION "0.4.0"
#define PGTP_VERSION_MAJOR 0
#define PGTP_VERSION_MINOR 4
#define PGTP_VERSION_PATCH 0
#define PGTP_VERSION_NUMBER \
    (PGTP_VERSION_MAJOR * 1000000 + PGTP_VERSION_MINOR * 1000 + PGTP_VERSION_PATCH)

// On Windows, define PGTP_SHARED to call pgtp.dll directly. Without it both the DLL and the static
// library work.
#if defined(_WIN32) && defined(PGTP_SHARED)
#define PGTP_API __declspec(dllimport)
#elif !defined(_WIN32) && defined(__GNUC__)
#define PGTP_API __attribute__((visibility("default")))
#else
#define PGTP_API
#endif

#ifdef __cplusplus
#define PGTP_ENUM(name) enum name : int32_t
#else
#define PGTP_ENUM(name) typedef int32_t name; enum
#endif

// The longest packet that a codec takes.
#define PGTP_MAX_PACKET 1048576

// Do not fall back to untrained mix: with no model in common, compress nothing.
#define PGTP_LINK_MODELS_ONLY 1

// Spend about ten bytes a packet, so that no datagram is too old to be told apart.
#define PGTP_LINK_FULL_HEADERS 2

// Stands for the whole host, in the calls that say so.
#define PGTP_ALL_PEERS 18446744073709551615ull

// The most bytes of game state that travel with a client.
#define PGTP_MAX_STATE 896

// In place of the id of a message that was not queued.
#define PGTP_NOT_SENT 18446744073709551615ull

// How a call went. Errors are negative, and later releases may add more.
PGTP_ENUM(PgtpStatus) {
    PGTP_OK = 0,
    // No error, and nothing to return: no packet, ack, event or datagram.
    PGTP_EMPTY = 1,
    // A pointer is NULL.
    PGTP_ERROR_NULL = -1,
    // A value is out of range, a name unknown, or a handle of another type.
    PGTP_ERROR_ARGUMENT = -2,
    // The handle cannot do this, or not now.
    PGTP_ERROR_STATE = -3,
    // A fault in pgtp. The handle that the call was changing can only be freed.
    PGTP_ERROR_INTERNAL = -4,
    // A file or a socket failed.
    PGTP_ERROR_IO = -5,
    // The bytes are not a model that this release reads.
    PGTP_ERROR_MODEL = -6,
    // The file is not a capture, or lacks the traffic that is needed.
    PGTP_ERROR_CAPTURE = -7,
    // The packets give no model.
    PGTP_ERROR_TRAINING = -8,
    // The codec does not have this mode, or the library is too old for a field that is set.
    PGTP_ERROR_UNSUPPORTED = -9,
    // A packet or a message is over its limit.
    PGTP_ERROR_TOO_LONG = -10,
    // The decoded packet does not fit the buffer.
    PGTP_ERROR_OVER_CAP = -11,
    // No encoder wrote this input.
    PGTP_ERROR_CORRUPT = -12,
    // An earlier packet of this stream failed to decode.
    PGTP_ERROR_STREAM_BROKEN = -13,
    // The packet came too late, or from an earlier connection. Treat it as lost.
    PGTP_ERROR_TOO_LATE = -14,
    // The packet has arrived before.
    PGTP_ERROR_DUPLICATE = -15,
    // The connection is not open yet, or is closing or gone.
    PGTP_ERROR_NOT_CONNECTED = -16,
    // Too much is waiting to be sent or acknowledged. Try again later.
    PGTP_ERROR_QUEUE_FULL = -17,
    // Another codec, level, mode, model or direction wrote the packet.
    PGTP_ERROR_MISMATCH = -18,
};

// Which way a packet travels.
PGTP_ENUM(PgtpDirection) {
    // Server to client.
    PGTP_DIRECTION_DOWN,
    // Client to server.
    PGTP_DIRECTION_UP,
};

// What a codec may draw on, besides the packet itself.
PGTP_ENUM(PgtpMode) {
    // Every earlier packet. All must arrive, once and in order.
    PGTP_MODE_STREAM,
    // Only a model. For any lossy path.
    PGTP_MODE_DATAGRAM,
    // Also the packets that the peer is known to hold. For a lossy path with acks.
    PGTP_MODE_ACKED,
};

// Which half of a model a host sends with.
PGTP_ENUM(PgtpEnetRole) {
    PGTP_ENET_ROLE_SERVER,
    PGTP_ENET_ROLE_CLIENT,
    // For hosts that are all alike. They send, receive and record as down.
    PGTP_ENET_ROLE_PEER,
};

// What the ends of a link use.
PGTP_ENUM(PgtpAgreement) {
    // No compression until they agree, which takes up to two round trips.
    PGTP_AGREEMENT_PENDING,
    // One of the models.
    PGTP_AGREEMENT_MODEL,
    // Untrained mix.
    PGTP_AGREEMENT_UNTRAINED,
    // No compression: they have nothing in common.
    PGTP_AGREEMENT_NONE,
    // No compression: both were made with the same direction.
    PGTP_AGREEMENT_SAME_DIRECTION,
};

// What is promised of a message.
PGTP_ENUM(PgtpDelivery) {
    // It may be lost, or arrive out of order. If the path cannot take it, it gives way to newer ones.
    PGTP_DELIVERY_UNRELIABLE,
    // The same, and dropped if a later one of its channel has arrived first.
    PGTP_DELIVERY_UNRELIABLE_ORDERED,
    // Arrives exactly once, after all earlier ones of its channel.
    PGTP_DELIVERY_RELIABLE_ORDERED,
    // Arrives exactly once, in any order. With a lifetime, at most once.
    PGTP_DELIVERY_RELIABLE_UNORDERED,
};

// Later releases may add more. Ignore those that you do not know.
PGTP_ENUM(PgtpEventKind) {
    PGTP_EVENT_NONE,
    // A client waits to be accepted or refused. `data` is its login token.
    PGTP_EVENT_REQUEST,
    // Messages may now be sent.
    PGTP_EVENT_CONNECTED,
    // `data` has arrived.
    PGTP_EVENT_MESSAGE,
    // The connection is over, or was never made. This is its last event.
    PGTP_EVENT_CLOSED,
    // A client has proven a new address, which `data` holds as text.
    PGTP_EVENT_MOVED,
    // A client's reliable messages have all been delivered, and it can be handed off.
    PGTP_EVENT_DRAINED,
    // Another server has handed a client to this one, with `data` as its state. CONNECTED follows.
    PGTP_EVENT_ARRIVED,
    // This client was handed off, and `peer` now stands for the server whose address is in `data`.
    PGTP_EVENT_HANDED_OFF,
    // The radio may sleep, and must start to wake in `sleep_us`.
    PGTP_EVENT_RADIO_SLEEP,
    // The radio must wake now.
    PGTP_EVENT_RADIO_WAKE,
    // Says whether the message `id`, which asked for a receipt, has `arrived`.
    PGTP_EVENT_RECEIPT,
    // This end asked for a history that the peer did not; see `pgtp_host_has_history`.
    PGTP_EVENT_HISTORY_REFUSED,
};

// Why a connection ended. docs/methods/transport.md explains each.
PGTP_ENUM(PgtpCloseReason) {
    PGTP_CLOSE_REASON_OTHER,
    PGTP_CLOSE_REASON_LOCAL,
    PGTP_CLOSE_REASON_PEER,
    PGTP_CLOSE_REASON_REFUSED,
    PGTP_CLOSE_REASON_TIMEOUT,
    PGTP_CLOSE_REASON_STALLED,
    PGTP_CLOSE_REASON_UNREACHABLE,
    PGTP_CLOSE_REASON_VERSION_MISMATCH,
    PGTP_CLOSE_REASON_WRONG_KEY,
    PGTP_CLOSE_REASON_SEALING_MISMATCH,
    PGTP_CLOSE_REASON_UNAVAILABLE,
    PGTP_CLOSE_REASON_REPLACED,
    PGTP_CLOSE_REASON_PEER_FAULT,
    PGTP_CLOSE_REASON_FAULTED,
    PGTP_CLOSE_REASON_WRONG_SECRET,
    PGTP_CLOSE_REASON_HANDED_OFF,
    PGTP_CLOSE_REASON_TICKET_REFUSED,
    PGTP_CLOSE_REASON_UNSENDABLE,
    PGTP_CLOSE_REASON_RESET,
};

// Each level includes those before it.
PGTP_ENUM(PgtpLogLevel) {
    // A connection failed, or did not get the codec or history that it asked for.
    PGTP_LOG_LEVEL_WARNING,
    // A connection opened or closed.
    PGTP_LOG_LEVEL_INFO,
    // A datagram was dropped.
    PGTP_LOG_LEVEL_DEBUG,
};

// How much a delay would hurt the player just now.
PGTP_ENUM(PgtpGameState) {
    PGTP_GAME_STATE_NON_CRITICAL,
    PGTP_GAME_STATE_SEMI_CRITICAL,
    // The radio stays on.
    PGTP_GAME_STATE_CRITICAL,
};

// Actions whose state the library knows.
PGTP_ENUM(PgtpActivity) {
    PGTP_ACTIVITY_WALKING,
    PGTP_ACTIVITY_RUNNING,
    PGTP_ACTIVITY_HIDING,
    PGTP_ACTIVITY_CLIMBING,
    PGTP_ACTIVITY_JUMPING,
    PGTP_ACTIVITY_SHOOTING,
    PGTP_ACTIVITY_CHANGING_WEAPONS,
    PGTP_ACTIVITY_COLLECTING,
};

PGTP_ENUM(PgtpNetworkState) {
    PGTP_NETWORK_STATE_GOOD,
    PGTP_NETWORK_STATE_AVERAGE,
    PGTP_NETWORK_STATE_BAD,
};

// How long messages are held, from not at all to the longest.
PGTP_ENUM(PgtpPowerMode) {
    PGTP_POWER_MODE_OPTIMAL,
    PGTP_POWER_MODE_GOOD,
    PGTP_POWER_MODE_NORMAL,
    PGTP_POWER_MODE_SAVING,
};

// Settings for a host, which takes a copy of them.
typedef struct PgtpConfig PgtpConfig;

// Decodes what an encoder with the same codec, mode, model and direction wrote. It refuses what
// any other wrote, with PGTP_ERROR_MISMATCH.
typedef struct PgtpDecoder PgtpDecoder;

// Compresses one direction of one connection. In datagram mode it can serve them all.
typedef struct PgtpEncoder PgtpEncoder;

// The state behind an ENetCompressor: see pgtp_enet.h.
typedef struct PgtpEnet PgtpEnet;

// A server or a client, with any number of connections. It has no thread: it sends, resends and
// answers only while you poll or wait.
typedef struct PgtpHost PgtpHost;

// Acked compression for one peer, both ways, over an unreliable channel that you already have. It
// numbers packets, carries acks and agrees on a model. See docs/formats/link.md.
typedef struct PgtpLink PgtpLink;

// What training learned of a game. Everything that is made from it shares one copy of its tables.
typedef struct PgtpModel PgtpModel;

// Writes a game's plain messages as a capture to train on. A thread of its own does the writing,
// and any number of threads may record at once.
typedef struct PgtpRecorder PgtpRecorder;

// Collects packets, and trains a model on them. It keeps at most 8 MiB a direction.
typedef struct PgtpTrainer PgtpTrainer;

// Bytes that a handle lends. The call that gives them says for how long.
typedef struct {
    const uint8_t *data;
    size_t length;
} PgtpBytes;

// A UDP payload, or the new bytes of a TCP segment.
typedef struct {
    // This struct's size in the library that is running.
    uint32_t size;
    PgtpDirection direction;
    // Numbers the connection within its capture.
    uint64_t connection;
    // Since the Unix epoch.
    uint64_t time_us;
    // It lasts until the visitor returns.
    PgtpBytes payload;
} PgtpCaptured;

typedef void (*PgtpCaptureVisitor)(void *context, const PgtpCaptured *captured);

// Two codecs with the same bytes here decode each other's packets.
typedef struct {
    uint8_t bytes[16];
} PgtpFingerprint;

// What a hook has seen. Bytes are without ENet's header.
typedef struct {
    // Bytes that ENet had to send.
    uint64_t raw_bytes;
    // Bytes that it sent in their place.
    uint64_t wire_bytes;
    // Handshakes that failed because the client has another model, the wrong role, or no hook.
    uint64_t mismatched;
    // Other datagrams that were refused.
    uint64_t undecodable;
} PgtpEnetStats;

// What `pgtp_model_info` lends, until the model is freed.
typedef struct {
    // 32 hexadecimal digits. Models with the same hash code every packet alike.
    const char *hash;
    // The text that the trainer was given.
    const char *label;
    // The model file.
    PgtpBytes file;
} PgtpModelInfo;

// What a recorder keeps. A field that is 0 has its default.
typedef struct {
    // The share of connections to record, up to 1, which is the default.
    double sample;
    // Recording stops at the first message that does not fit. Default: 1 GiB.
    uint64_t max_file_bytes;
    // Memory for messages that wait for the disk. Past it they are dropped. Default: 32 MiB.
    uint64_t max_queued_bytes;
} PgtpRecorderConfig;

// What became of the messages of the sampled connections.
typedef struct {
    // Written, or waiting to be.
    uint64_t messages;
    // Dropped because the disk fell behind or failed.
    uint64_t dropped;
    // Dropped because the file is at its cap.
    uint64_t over_cap;
    // Dropped because they are longer than PGTP_MAX_PACKET.
    uint64_t too_long;
} PgtpRecorded;

// Is told the share of the work that is done, up to 1. Calls come from any thread, one at a time.
typedef void (*PgtpProgress)(void *context, double share);

// Names a connection on its host. It is never reused.
typedef uint64_t PgtpPeer;

// 0 is false, and all else is true. It has the four bytes that C# and JNA give a `bool` by default.
typedef uint32_t PgtpBool;

// The two ends of a datagram. Addresses are in network order; IPv4 takes the first four bytes.
typedef struct {
    // The peer's address.
    uint8_t remote[16];
    // Which of this machine's addresses the peer uses, or zeros. A socket that is bound to a
    // wildcard must send from it, since the peer takes answers from no other.
    uint8_t local[16];
    // The interface of a link-local IPv6 peer.
    uint32_t scope_id;
    // The peer's port, as a plain number.
    uint16_t port;
    uint16_t reserved;
    PgtpBool ipv6;
} PgtpRoute;

typedef struct {
    // This struct's size in the library that is running.
    uint32_t size;
    PgtpCloseReason reason;
    // The other game's own code, where it closed or refused.
    uint32_t code;
    // Whether this client has started to connect to a backup, as the peer `successor`.
    PgtpBool has_successor;
    PgtpPeer successor;
    // The other game's own text where it closed or refused, which is untrusted. Otherwise the
    // reason in words.
    const char *text;
    // The ids of the reliable messages that may not have arrived.
    const uint64_t *unacknowledged;
    size_t unacknowledged_count;
    size_t reserved;
} PgtpClosed;

// What it points to lasts until the host's next poll or wait.
typedef struct {
    PgtpEventKind kind;
    // How a message was sent.
    PgtpDelivery delivery;
    uint8_t channel;
    uint8_t reserved[3];
    // For a receipt. If false, the message was dropped or lost, or every acknowledgement of it was.
    PgtpBool arrived;
    // PGTP_ALL_PEERS for the radio's events.
    PgtpPeer peer;
    // No NUL follows it, even where it is text.
    PgtpBytes data;
    uint64_t sleep_us;
    // The message that a receipt is for.
    uint64_t id;
    // NULL in all but PGTP_EVENT_CLOSED.
    const PgtpClosed *closed;
    size_t reserved2;
} PgtpEvent;

typedef struct {
    // For the server alone: "pgtp-secret-" and 64 hexadecimal digits.
    char secret_key[80];
    // For its clients: "pgtp-public-" and 64 hexadecimal digits.
    char public_key[80];
} PgtpKeyPair;

// A secret that a server and all its clients hold: "pgtp-shared-" and 64 hexadecimal digits.
typedef struct {
    char text[80];
} PgtpSecret;

// `line` has no line break at its end, and lasts until the call returns.
typedef void (*PgtpLogger)(void *context, PgtpLogLevel level, const char *line);

typedef struct {
    // In numbers and with the port, as its clients reach it.
    const char *address;
    const char *public_key;
} PgtpServer;

// What lets other servers hand clients to one server, for as long as it runs. Keep it secret: its
// holder can make up clients and their state.
typedef struct {
    char text[256];
} PgtpTarget;

// What a radio draws, in any one unit such as mW. It decides which sleeps are worth taking.
typedef struct {
    double awake;
    double asleep;
    double waking;
    // While a datagram is in the air.
    double traffic;
    // How long it takes to switch on.
    uint32_t switch_us;
    // How long it goes on drawing as if awake once it may sleep, as a cellular radio does.
    uint32_t tail_us;
} PgtpRadio;

typedef struct {
    // From all that the game has reported.
    PgtpGameState game;
    // That of the worst connection.
    PgtpNetworkState network;
    PgtpPowerMode mode;
    // The inputs predicted for this second.
    float activity_level;
    // How much longer the radio may sleep, or 0.
    uint64_t sleep_us;
} PgtpPowerStatus;

// How a message is to travel. All zeros is the default: unreliable, and compressed if the
// connection compresses.
typedef struct {
    PgtpDelivery delivery;
    // After this long the message is neither sent nor resent; 0 is never. Not for reliable ordered.
    uint32_t lifetime_ms;
    // For ordered messages.
    uint16_t channel;
    // From -3 to 4; higher leaves first. It is added to the usual priority, 3.
    int16_t urgency;
    // Spares the codec a message that will not shrink.
    PgtpBool uncompressed;
    // Keeps the message out of the codec, its history and recordings, so that sizes do not show it.
    PgtpBool secret;
    // Asks for a PGTP_EVENT_RECEIPT. Only for unreliable messages.
    PgtpBool receipt;
    // Unless it is 0: replaces the message with this key that has not left yet. Only for unreliable
    // messages.
    uint64_t key;
} PgtpSendOptions;

typedef void (*PgtpLoader)(void *context);

// What was agreed with a peer, and how the path is.
typedef struct {
    // The smoothed round-trip time.
    uint64_t rtt_us;
    // The recent share of sent datagrams that were lost.
    double loss;
    // The longest message that the peer takes.
    size_t max_message;
    // The longest message that is never cut into fragments.
    size_t max_whole;
    // How many ordered channels the peer takes.
    uint8_t channels;
    uint8_t reserved[3];
    // In some direction this end was set to use a codec that the peer does not have.
    PgtpBool fell_back;
    // The peer's address and port.
    char address[64];
    // The server's public key, or empty on a plain connection.
    char server_key[80];
    // The codec from server to client, with "@" and its model's hash, or empty.
    char down[64];
    // The same from client to server.
    char up[64];
} PgtpPeerInfo;

typedef void (*PgtpCounterVisitor)(void *context, const char *name, uint64_t value);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The PGTP_VERSION of the library that is running.
PGTP_API const char *pgtp_version(void);

// The PGTP_VERSION_NUMBER of the library that is running.
PGTP_API uint32_t pgtp_version_number(void);

// Visits one server's traffic in a pcap or pcapng file, which may be gzipped. `port` is the
// server's, or 0 for that of the likeliest game.
PGTP_API PgtpStatus pgtp_capture_read(const char *path, uint16_t port, PgtpCaptureVisitor visit,
                                      void *context);

// Writes the 16 bytes that stand for all that a codec's two ends must share.
PGTP_API PgtpStatus pgtp_fingerprint(const char *codec, const PgtpModel *model,
                                     PgtpDirection direction, PgtpFingerprint *fingerprint);

// `codec` is a name such as "mix", "mix-fast" or "deflate:6". `model` may be NULL. A tag of the
// fingerprint takes 4 bytes once in stream mode, 2 in each datagram, and 2 until the first ack.
PGTP_API PgtpStatus pgtp_encoder_new(const char *codec, PgtpMode mode, const PgtpModel *model,
                                     PgtpDirection direction, PgtpEncoder **encoder);

// The same without the tag, for ends that have compared pgtp_fingerprint.
PGTP_API PgtpStatus pgtp_encoder_new_bare(const char *codec, PgtpMode mode,
                                          const PgtpModel *model, PgtpDirection direction,
                                          PgtpEncoder **encoder);

// Compresses a packet in stream or datagram mode. `wire` lasts until the encoder's next packet.
// It may be empty, and must be delivered even then.
PGTP_API PgtpStatus pgtp_encode(PgtpEncoder *encoder, const void *packet, size_t length,
                                PgtpBytes *wire);

// The same in acked mode. Numbers must increase; consecutive ones cost the least.
PGTP_API PgtpStatus pgtp_encode_acked(PgtpEncoder *encoder, uint64_t number, const void *packet,
                                      size_t length, PgtpBytes *wire);

// Says that the peer decoded this packet with PGTP_OK. Acks may be lost, late or repeated.
PGTP_API PgtpStatus pgtp_acknowledge(PgtpEncoder *encoder, uint64_t number);

PGTP_API void pgtp_encoder_free(PgtpEncoder *encoder);

// Takes the same arguments as the encoder did. `direction` is the way that the packets travel.
PGTP_API PgtpStatus pgtp_decoder_new(const char *codec, PgtpMode mode, const PgtpModel *model,
                                     PgtpDirection direction, PgtpDecoder **decoder);

// For a bare encoder. With another fingerprint it decodes to wrong bytes.
PGTP_API PgtpStatus pgtp_decoder_new_bare(const char *codec, PgtpMode mode,
                                          const PgtpModel *model, PgtpDirection direction,
                                          PgtpDecoder **decoder);

// Decodes a packet into `buffer`, in stream or datagram mode. A byte of hostile input can decode
// to all of `capacity`, so keep that tight.
PGTP_API PgtpStatus pgtp_decode(PgtpDecoder *decoder, const void *wire, size_t length,
                                void *buffer, size_t capacity, size_t *decoded);

// The same in acked mode. Acknowledge the packet only on PGTP_OK; a refused one counts as lost.
PGTP_API PgtpStatus pgtp_decode_acked(PgtpDecoder *decoder, uint64_t number, const void *wire,
                                      size_t length, void *buffer, size_t capacity,
                                      size_t *decoded);

PGTP_API void pgtp_decoder_free(PgtpDecoder *decoder);

// A hook that compresses with `model` in datagram mode. Hosts with different models cannot connect.
PGTP_API PgtpStatus pgtp_enet_new(const PgtpModel *model, PgtpEnetRole role, PgtpEnet **hook);

// A hook that compresses nothing, to record for a first model. The other host needs no hook.
PGTP_API PgtpStatus pgtp_enet_new_plain(PgtpEnetRole role, PgtpEnet **hook);

// Records exactly what ENet gives the hook to compress; a NULL `recorder` stops that. ENet does
// not say which peer a datagram is for, so all of them go under this one `connection`.
PGTP_API PgtpStatus pgtp_enet_record(PgtpEnet *hook, const PgtpRecorder *recorder,
                                     uint64_t connection);

PGTP_API PgtpStatus pgtp_enet_stats_sized(const PgtpEnet *hook, PgtpEnetStats *stats, size_t size);
static inline PgtpStatus pgtp_enet_stats(const PgtpEnet *hook, PgtpEnetStats *stats) {
    return pgtp_enet_stats_sized(hook, stats, sizeof(PgtpEnetStats));
}

// ENet's `compress`, with its buffers joined. Returns the length, or 0 to send the datagram as is.
PGTP_API size_t pgtp_enet_compress(PgtpEnet *hook, const void *input, size_t length, void *buffer,
                                   size_t capacity);

// ENet's `decompress`. Returns the length, or 0 to drop the datagram.
PGTP_API size_t pgtp_enet_decompress(PgtpEnet *hook, const void *input, size_t length,
                                     void *buffer, size_t capacity);

// Only for a hook that no ENet host was given: a host frees its own.
PGTP_API void pgtp_enet_free(PgtpEnet *hook);

// Rewrites a capture of uncompressed ENet traffic without ENet's headers and checksums, to train
// the hook on. Unlike a recording by the hook it keeps players apart. `port` is the server's, or 0
// for that of the likeliest game. An existing `output` is an error.
PGTP_API PgtpStatus pgtp_enet_convert(const char *capture, uint16_t port, const char *output);

// The server `sends` down and the client up. They use the first of the client's models that the
// server has too. List up to 15, or none. `flags` is 0, or PGTP_LINK_ values joined with `|`.
PGTP_API PgtpStatus pgtp_link_new(PgtpDirection sends, const PgtpModel *const *models,
                                  size_t count, uint32_t flags, PgtpLink **link);

// Gives the datagram to send for a packet. It lasts until the link's next send or ack.
PGTP_API PgtpStatus pgtp_link_send(PgtpLink *link, const void *packet, size_t length,
                                   PgtpBytes *datagram);

// For a tick with nothing to send: gives a datagram if the peer is owed an ack, or PGTP_EMPTY.
PGTP_API PgtpStatus pgtp_link_send_ack(PgtpLink *link, PgtpBytes *datagram);

// Decodes a datagram into `buffer`. PGTP_EMPTY means that it held no packet. After an error the
// datagram counts as lost, and the link carries on.
PGTP_API PgtpStatus pgtp_link_receive(PgtpLink *link, const void *datagram, size_t length,
                                      void *buffer, size_t capacity, size_t *decoded);

// With PGTP_AGREEMENT_MODEL, `model` is its place in this end's list. `model` may be NULL.
PGTP_API PgtpStatus pgtp_link_agreement(const PgtpLink *link, PgtpAgreement *agreement,
                                        size_t *model);

PGTP_API void pgtp_link_free(PgtpLink *link);

// Reads a model file from memory.
PGTP_API PgtpStatus pgtp_model_from_bytes(const void *data, size_t length, PgtpModel **model);

// Reads a model file, such as `pgtp train` writes.
PGTP_API PgtpStatus pgtp_model_open(const char *path, PgtpModel **model);

PGTP_API PgtpStatus pgtp_model_info_sized(const PgtpModel *model, PgtpModelInfo *info,
                                          size_t size);
static inline PgtpStatus pgtp_model_info(const PgtpModel *model, PgtpModelInfo *info) {
    return pgtp_model_info_sized(model, info, sizeof(PgtpModelInfo));
}

PGTP_API void pgtp_model_free(PgtpModel *model);

PGTP_API PgtpStatus pgtp_recorder_new_sized(const char *path, const PgtpRecorderConfig *config,
                                            PgtpRecorder **recorder, size_t size);
// Records to a new file, which only its owner can read. An existing file is an error.
// `config` may be NULL.
static inline PgtpStatus pgtp_recorder_new(const char *path, const PgtpRecorderConfig *config,
                                           PgtpRecorder **recorder) {
    return pgtp_recorder_new_sized(path, config, recorder, sizeof(PgtpRecorderConfig));
}

// Names the game server's port, so that `--port` finds it in the file. Only the first call counts.
// A host that records makes it itself.
PGTP_API PgtpStatus pgtp_recorder_set_port(const PgtpRecorder *recorder, uint16_t port);

// Queues a message, or counts it as dropped. It never waits. Give each connection a number that
// no other in the file has.
PGTP_API PgtpStatus pgtp_record(const PgtpRecorder *recorder, uint64_t connection,
                                PgtpDirection direction, const void *message, size_t length);

// The same with the message's channel, so that it is measured as PGTP would code it.
PGTP_API PgtpStatus pgtp_record_on(const PgtpRecorder *recorder, uint64_t connection,
                                   PgtpDirection direction, PgtpDelivery delivery,
                                   uint8_t channel, const void *message, size_t length);

// As `pgtp_record`, at the game's own time since the start, for a demo that does not run in real time.
PGTP_API PgtpStatus pgtp_record_at(const PgtpRecorder *recorder, uint64_t connection,
                                   PgtpDirection direction, uint64_t time_us, const void *message,
                                   size_t length);

PGTP_API PgtpStatus pgtp_recorder_counts_sized(const PgtpRecorder *recorder, PgtpRecorded *counts,
                                               size_t size);
// Gives the counts so far. If a write has failed it gives them too, and returns that error.
static inline PgtpStatus pgtp_recorder_counts(const PgtpRecorder *recorder, PgtpRecorded *counts) {
    return pgtp_recorder_counts_sized(recorder, counts, sizeof(PgtpRecorded));
}

PGTP_API PgtpStatus pgtp_recorder_finish_sized(PgtpRecorder *recorder, PgtpRecorded *counts,
                                               size_t size);
// Waits until all is written, and says how that went. It is refused while a hook, a config or a
// host still holds the recorder. `counts` may be NULL.
static inline PgtpStatus pgtp_recorder_finish(PgtpRecorder *recorder, PgtpRecorded *counts) {
    return pgtp_recorder_finish_sized(recorder, counts, sizeof(PgtpRecorded));
}

// Whatever holds the recorder last finishes the file, without saying how that went.
PGTP_API void pgtp_recorder_free(PgtpRecorder *recorder);

// Why this thread's last failed call failed. It is never NULL, and lasts until the next one fails.
PGTP_API const char *pgtp_last_error(void);

// `label` is stored in the model: up to 255 bytes, such as the game's name and version.
PGTP_API PgtpStatus pgtp_trainer_new(const char *label, PgtpTrainer **trainer);

// Saves time by training only the modes that this call has named. The others work as if untrained.
PGTP_API PgtpStatus pgtp_trainer_only(PgtpTrainer *trainer, PgtpMode mode);

// Says that the traffic holds nothing that must not be shipped, so that all of it is learned. By
// default a direction with fewer than four connections stays untrained.
PGTP_API PgtpStatus pgtp_trainer_no_secrets(PgtpTrainer *trainer);

// Adds a packet; each connection's come in the order of sending, at times on any one clock. Give
// each player a `connection` of their own: what only one has sent is kept out of the model.
PGTP_API PgtpStatus pgtp_trainer_add(PgtpTrainer *trainer, uint64_t connection,
                                     PgtpDirection direction, uint64_t time_us,
                                     const void *packet, size_t length);

// Adds a capture or a recording, which stays open until training. `port` is the server's, or 0 for
// that of the likeliest game.
PGTP_API PgtpStatus pgtp_trainer_add_capture(PgtpTrainer *trainer, const char *path,
                                             uint16_t port);

// Trains on all cores, which takes seconds, and uses up the packets and captures. `warnings` has
// a line for each weakness of the data, and lasts until the trainer trains again or is freed.
// `progress` and `warnings` may be NULL.
PGTP_API PgtpStatus pgtp_train(PgtpTrainer *trainer, PgtpProgress progress, void *context,
                               PgtpModel **model, const char **warnings);

PGTP_API void pgtp_trainer_free(PgtpTrainer *trainer);

// Writes the model to a new file, whole or not at all. An existing file is an error.
PGTP_API PgtpStatus pgtp_model_save(const PgtpModel *model, const char *path);

// Drops every connection without a word to its peer. `pgtp_host_shutdown` says goodbye first.
PGTP_API void pgtp_host_free(PgtpHost *host);

// The defaults: sealed, not compressed, one channel, and the game is asked about each client.
PGTP_API PgtpStatus pgtp_config_new(PgtpConfig **config);

// Changes a setting, such as "channels" or "timeout_ms". The error for an unknown name lists them.
// Limits are checked when a host is made.
PGTP_API PgtpStatus pgtp_config_set(PgtpConfig *config, const char *name, uint64_t value);

// Adds a codec such as "mix", after those already added. `model` may be NULL.
PGTP_API PgtpStatus pgtp_config_compress(PgtpConfig *config, const char *codec,
                                         const PgtpModel *model);

// Lets the codec compress messages of this delivery and channel against earlier ones, which saves
// most of the bytes. Call it at both ends. A message's size then shows whether it repeats an earlier
// one, so use it for the game's state, and not where a player's text travels with a secret.
PGTP_API PgtpStatus pgtp_config_history(PgtpConfig *config, PgtpDelivery delivery,
                                        uint8_t channel);

// Only ends that hold the same PgtpSecret connect. It needs sealing.
PGTP_API PgtpStatus pgtp_config_secret(PgtpConfig *config, const char *secret);

// Records both directions' messages, except secret ones. Give each host a recorder of its own.
// `recorder` may be NULL.
PGTP_API PgtpStatus pgtp_config_record(PgtpConfig *config, const PgtpRecorder *recorder);

PGTP_API void pgtp_config_free(PgtpConfig *config);

// Starts one more connection, to an address in numbers such as "192.0.2.1:7777". The other
// arguments are as for `pgtp_host_dial`.
PGTP_API PgtpStatus pgtp_host_connect(PgtpHost *host, const char *address, const char *server_key,
                                      const void *token, size_t token_length, PgtpPeer *server);

// Accepts the client of a REQUEST event.
PGTP_API PgtpStatus pgtp_host_accept(PgtpHost *host, PgtpPeer peer);

// Refuses the client of a REQUEST event. It sees this code, and up to 200 bytes of this text.
PGTP_API PgtpStatus pgtp_host_refuse(PgtpHost *host, PgtpPeer peer, uint32_t code,
                                     const char *text);

// Closes a peer, or PGTP_ALL_PEERS, once all that was sent is acknowledged. It sees this code and
// text. Closing what is closed does nothing.
PGTP_API PgtpStatus pgtp_host_close(PgtpHost *host, PgtpPeer peer, uint32_t code,
                                    const char *text);

// The same at once, giving up on whatever is not acknowledged.
PGTP_API PgtpStatus pgtp_host_abort(PgtpHost *host, PgtpPeer peer, uint32_t code,
                                    const char *text);

// Asks a peer to send nothing, or lets it send again. What is on its way still arrives, and the rest
// waits in the peer's queue.
PGTP_API PgtpStatus pgtp_host_set_paused(PgtpHost *host, PgtpPeer peer, PgtpBool paused);

// While this is off a server turns new clients away, and its connections go on.
PGTP_API PgtpStatus pgtp_host_set_accepting(PgtpHost *host, PgtpBool accepting);

// Changes a server's keys for new connections. Clients may name any of them.
PGTP_API PgtpStatus pgtp_host_set_keys(PgtpHost *host, const char *const *secret_keys,
                                       size_t count);

// Adds a codec for new connections, as the favourite. `model` may be NULL.
PGTP_API PgtpStatus pgtp_host_add_compression(PgtpHost *host, const char *codec,
                                              const PgtpModel *model);

// Stops offering a codec, or returns PGTP_EMPTY if it was not offered. Connections keep theirs.
PGTP_API PgtpStatus pgtp_host_retire_compression(PgtpHost *host, const char *codec,
                                                 const PgtpModel *model);

// Starts recording every connection, or with NULL stops.
PGTP_API PgtpStatus pgtp_host_record(PgtpHost *host, const PgtpRecorder *recorder);

// A server with no socket and no clock. The arguments are as for `pgtp_host_listen`.
PGTP_API PgtpStatus pgtp_endpoint_server(const PgtpConfig *config, const char *secret_key,
                                         PgtpHost **host);

// A client with no socket and no clock, for `pgtp_host_connect`. `config` may be NULL.
PGTP_API PgtpStatus pgtp_endpoint_client(const PgtpConfig *config, PgtpHost **host);

// Sets the time for the calls that follow, since a moment of your choice. It starts at 0.
PGTP_API PgtpStatus pgtp_endpoint_set_time(PgtpHost *host, uint64_t now_us);

// Sets the date at the current time, since the Unix epoch. Only hand-offs need it, and without this
// call they ask the system. Call it at the start and every few seconds, so that they survive a step
// of the date.
PGTP_API PgtpStatus pgtp_endpoint_set_date(PgtpHost *host, uint64_t date_us);

// Tells a server which address its socket is bound to, such as "0.0.0.0:7777". After a restart with
// the same key and address, it can prove to its old clients that their connections are gone.
PGTP_API PgtpStatus pgtp_endpoint_set_address(PgtpHost *host, const char *address);

// For a game that goes on receiving and transmitting but takes no events: asks all peers to wait,
// and refuses unreliable messages, so that none is stale when the game is back.
PGTP_API PgtpStatus pgtp_endpoint_set_loading(PgtpHost *host, PgtpBool loading);

// Starts what `pgtp_host_shutdown` does. Go on until every peer has had its CLOSED event.
PGTP_API PgtpStatus pgtp_endpoint_shut_down(PgtpHost *host, uint32_t code, const char *text);

// Hands over a datagram that has arrived. One that is not valid is counted and dropped.
PGTP_API PgtpStatus pgtp_endpoint_receive(PgtpHost *host, const PgtpRoute *route,
                                          const void *datagram, size_t length);

// Runs the timers, and gives a datagram to send, which lasts until the next such call. After
// anything that changes the host, call this and `pgtp_host_poll` until both give PGTP_EMPTY.
PGTP_API PgtpStatus pgtp_endpoint_transmit(PgtpHost *host, PgtpRoute *route, PgtpBytes *datagram);

// The time by which to transmit again, which may have passed, or PGTP_EMPTY if nothing is going on.
PGTP_API PgtpStatus pgtp_endpoint_next_timeout(PgtpHost *host, uint64_t *time_us);

PGTP_API PgtpStatus pgtp_host_poll_sized(PgtpHost *host, PgtpEvent *event, size_t size);
// Receives, sends, and gives the next event, without blocking. A game loop calls it until it
// returns PGTP_EMPTY.
static inline PgtpStatus pgtp_host_poll(PgtpHost *host, PgtpEvent *event) {
    return pgtp_host_poll_sized(host, event, sizeof(PgtpEvent));
}

PGTP_API PgtpStatus pgtp_key_generate(PgtpKeyPair *keys);

// Reads a key file, such as `pgtp keygen` writes.
PGTP_API PgtpStatus pgtp_key_open(const char *path, PgtpKeyPair *keys);

// Writes a new key file, which only its owner can read. An existing file is an error.
PGTP_API PgtpStatus pgtp_key_save(const char *secret_key, const char *path);

PGTP_API PgtpStatus pgtp_secret_generate(PgtpSecret *secret);

PGTP_API PgtpStatus pgtp_secret_open(const char *path, PgtpSecret *secret);

// As `pgtp_key_save`.
PGTP_API PgtpStatus pgtp_secret_save(const char *secret, const char *path);

// Sends the log of every host to `logger`, or with NULL to nowhere, as at the start. Calls come from
// any thread that runs a host, one at a time. Once this returns, the earlier logger is not running.
PGTP_API PgtpStatus pgtp_set_log(PgtpLogLevel level, PgtpLogger logger, void *context);

// Tells a client that this machine's address may have changed, so that it shows the server the new
// one at once.
PGTP_API PgtpStatus pgtp_host_address_changed(PgtpHost *host);

// Sets where a server's new clients go if it fails: at most 4 servers, in order.
PGTP_API PgtpStatus pgtp_host_set_backups(PgtpHost *host, const PgtpServer *backups, size_t count);

// Gives what other servers need to hand clients to this one, which those reach at `address`.
PGTP_API PgtpStatus pgtp_host_target(const PgtpHost *host, const char *address,
                                     PgtpTarget *target);

// Starts a hand-off. The client finishes what it has sent, and then comes PGTP_EVENT_DRAINED.
PGTP_API PgtpStatus pgtp_host_drain(PgtpHost *host, PgtpPeer peer);

// Sends a drained client to the server whose PgtpTarget has this text. The game there is given
// `state`, which the client can neither read nor change.
PGTP_API PgtpStatus pgtp_host_hand_off(PgtpHost *host, PgtpPeer peer, const char *target,
                                       const void *state, size_t length);

PGTP_API PgtpStatus pgtp_config_save_power_sized(PgtpConfig *config, const PgtpRadio *radio,
                                                 size_t size);
// Lets a client's radio sleep when the game allows; switching it is the platform's job. It resets
// the "power." settings to the defaults for this radio. NULL is a Wi-Fi radio that switches fast.
static inline PgtpStatus pgtp_config_save_power(PgtpConfig *config, const PgtpRadio *radio) {
    return pgtp_config_save_power_sized(config, radio, sizeof(PgtpRadio));
}

// Says how much a delay would hurt from now on. Of a state, an action and inputs the most critical
// counts, and until the first report the game is critical.
PGTP_API PgtpStatus pgtp_host_report_state(PgtpHost *host, PgtpGameState state);

// Says what the player does from now on.
PGTP_API PgtpStatus pgtp_host_report_activity(PgtpHost *host, PgtpActivity activity);

// The same for one of the game's own actions, which has this state.
PGTP_API PgtpStatus pgtp_host_report_action(PgtpHost *host, PgtpGameState state);

// Counts the player's key presses, clicks and touches since the last call, which may be none.
PGTP_API PgtpStatus pgtp_host_report_inputs(PgtpHost *host, uint32_t count);

PGTP_API PgtpStatus pgtp_host_power_status_sized(const PgtpHost *host, PgtpPowerStatus *status,
                                                 size_t size);
// What power saving is doing, or PGTP_EMPTY if it is off.
static inline PgtpStatus pgtp_host_power_status(const PgtpHost *host, PgtpPowerStatus *status) {
    return pgtp_host_power_status_sized(host, status, sizeof(PgtpPowerStatus));
}

PGTP_API PgtpStatus pgtp_host_send_sized(PgtpHost *host, PgtpPeer peer, const void *message,
                                         size_t length, const PgtpSendOptions *options,
                                         uint64_t *id, size_t size);
// Queues a message. It leaves, bundled with others, at the next flush, or at the next poll that
// finds no event ready. `options` and `id` may be NULL; ids count from 0 on each connection.
static inline PgtpStatus pgtp_host_send(PgtpHost *host, PgtpPeer peer, const void *message,
                                        size_t length, const PgtpSendOptions *options,
                                        uint64_t *id) {
    return pgtp_host_send_sized(host, peer, message, length, options, id, sizeof(PgtpSendOptions));
}

PGTP_API PgtpStatus pgtp_host_broadcast_sized(PgtpHost *host, const PgtpPeer *peers, size_t count,
                                              const void *message, size_t length,
                                              const PgtpSendOptions *options, uint64_t *ids,
                                              size_t size);
// Queues one message for each of `count` peers. If any refuses it, the others still get it, and the
// status is the first refusal's. `ids` is NULL, or has room for each one's id or PGTP_NOT_SENT.
//
// A list of just PGTP_ALL_PEERS stands for every open connection, and takes no `ids`.
static inline PgtpStatus pgtp_host_broadcast(PgtpHost *host, const PgtpPeer *peers, size_t count,
                                             const void *message, size_t length,
                                             const PgtpSendOptions *options, uint64_t *ids) {
    return pgtp_host_broadcast_sized(host, peers, count, message, length, options, ids,
                                     sizeof(PgtpSendOptions));
}

// The bytes a second that may be sent to this peer, after compression and with all headers. It
// is UINT64_MAX with congestion control off.
PGTP_API PgtpStatus pgtp_host_send_rate(const PgtpHost *host, PgtpPeer peer, uint64_t *rate);

// The bytes that wait to be sent to this peer or acknowledged, with 64 more for each message.
PGTP_API PgtpStatus pgtp_host_unsent(const PgtpHost *host, PgtpPeer peer, size_t *bytes);

// A server. The address "[::]:7777" takes IPv6 and IPv4 as far as the machine has them, and port 0 any
// free one. `config` may be NULL. `secret_key` is NULL only with the setting "plain".
PGTP_API PgtpStatus pgtp_host_listen(const char *address, const PgtpConfig *config,
                                     const char *secret_key, PgtpHost **host);

// A client that has started to connect to "name:port"; its first event is CONNECTED or CLOSED. It
// blocks only to look up the name. `config` may be NULL. `server_key` is NULL only with the setting
// "any_key" or "plain". The login `token` may be empty; any other needs a key.
PGTP_API PgtpStatus pgtp_host_dial(const char *address, const PgtpConfig *config,
                                   const char *server_key, const void *token, size_t token_length,
                                   PgtpHost **host, PgtpPeer *server);

// The port that the socket is bound to.
PGTP_API PgtpStatus pgtp_host_port(PgtpHost *host, uint16_t *port);

// Goes on with a new socket at an address such as "0.0.0.0:0". A client's sealed connections follow.
PGTP_API PgtpStatus pgtp_host_rebind(PgtpHost *host, const char *address);

PGTP_API PgtpStatus pgtp_host_wait_sized(PgtpHost *host, int32_t timeout_ms, PgtpEvent *event,
                                         size_t size);
// As `pgtp_host_poll`, but blocks for up to `timeout_ms`, or for ever if that is negative.
static inline PgtpStatus pgtp_host_wait(PgtpHost *host, int32_t timeout_ms, PgtpEvent *event) {
    return pgtp_host_wait_sized(host, timeout_ms, event, sizeof(PgtpEvent));
}

// Sends what is due. Call it at the end of a frame. Like a poll, it stops after about 2 ms and 15 us
// for each connection, and leaves the rest for the next.
PGTP_API PgtpStatus pgtp_host_flush(PgtpHost *host);

// Calls `load` on this thread, while another keeps the connections alive for as long as it takes.
// Afterwards the game gets every reliable message, and none of the state that went stale. `load`
// cannot use the host.
PGTP_API PgtpStatus pgtp_host_while_loading(PgtpHost *host, PgtpLoader load, void *context);

// Closes every connection as `pgtp_host_close` does, and blocks until all have ended, with no CLOSED
// events. `unacknowledged`, which may be NULL, counts this end's reliable messages that may be lost.
//
// Messages that had arrived unread are left for `pgtp_host_poll`, since their senders take them as
// delivered. Later ones are not acknowledged. The counters and the port stay until the host is freed.
PGTP_API PgtpStatus pgtp_host_shutdown(PgtpHost *host, uint32_t code, const char *text,
                                       size_t *unacknowledged);

// Lists every peer that an event, a dial or a connect has named, until its CLOSED event, oldest
// first. `count` is how many there are, and the first `capacity` of them are written.
PGTP_API PgtpStatus pgtp_host_peers(const PgtpHost *host, PgtpPeer *peers, size_t capacity,
                                    size_t *count);

PGTP_API PgtpStatus pgtp_host_peer_info_sized(const PgtpHost *host, PgtpPeer peer,
                                              PgtpPeerInfo *info, size_t size);
// It works from the end of a peer's handshake until the connection closes.
static inline PgtpStatus pgtp_host_peer_info(const PgtpHost *host, PgtpPeer peer,
                                             PgtpPeerInfo *info) {
    return pgtp_host_peer_info_sized(host, peer, info, sizeof(PgtpPeerInfo));
}

// Whether both ends asked for history on this delivery and channel.
PGTP_API PgtpStatus pgtp_host_history(const PgtpHost *host, PgtpPeer peer, PgtpDelivery delivery,
                                      uint8_t channel, PgtpBool *agreed);
// The same for C's own bool.
static inline PgtpStatus pgtp_host_has_history(const PgtpHost *host, PgtpPeer peer,
                                               PgtpDelivery delivery, uint8_t channel, bool *agreed) {
    PgtpBool wide;
    if (!agreed) return PGTP_ERROR_NULL;
    PgtpStatus status = pgtp_host_history(host, peer, delivery, channel, &wide);
    *agreed = wide != 0;
    return status;
}

// Visits every counter of a peer, or of PGTP_ALL_PEERS since the host was made, under names such as
// "sent.wire_bytes". docs/operations.md explains them. Call it every few seconds, not every frame.
PGTP_API PgtpStatus pgtp_host_counters(const PgtpHost *host, PgtpPeer peer,
                                       PgtpCounterVisitor visit, void *context);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PGTP_H */
