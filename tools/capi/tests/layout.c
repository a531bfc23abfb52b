// Where every field lies, as built games expect it. Only add to this, and only at a struct's end.
// It is compiled for 32 and 64 bits, with short enums, and with padding as an error.

#include "pgtp.h"

#define P sizeof(void *)
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type "." #field);
#define SIZE(type, size) _Static_assert(sizeof(type) == (size), #type);

AT(PgtpBytes, data, 0)
AT(PgtpBytes, length, P)
SIZE(PgtpBytes, 2 * P)

AT(PgtpCaptured, size, 0)
AT(PgtpCaptured, direction, 4)
AT(PgtpCaptured, connection, 8)
AT(PgtpCaptured, time_us, 16)
AT(PgtpCaptured, payload, 24)
SIZE(PgtpCaptured, 24 + 2 * P)

AT(PgtpFingerprint, bytes, 0)
SIZE(PgtpFingerprint, 16)

AT(PgtpEnetStats, raw_bytes, 0)
AT(PgtpEnetStats, wire_bytes, 8)
AT(PgtpEnetStats, mismatched, 16)
AT(PgtpEnetStats, undecodable, 24)
SIZE(PgtpEnetStats, 32)

AT(PgtpModelInfo, hash, 0)
AT(PgtpModelInfo, label, P)
AT(PgtpModelInfo, file, 2 * P)
SIZE(PgtpModelInfo, 4 * P)

AT(PgtpRecorderConfig, sample, 0)
AT(PgtpRecorderConfig, max_file_bytes, 8)
AT(PgtpRecorderConfig, max_queued_bytes, 16)
SIZE(PgtpRecorderConfig, 24)

AT(PgtpRecorded, messages, 0)
AT(PgtpRecorded, dropped, 8)
AT(PgtpRecorded, over_cap, 16)
AT(PgtpRecorded, too_long, 24)
SIZE(PgtpRecorded, 32)

AT(PgtpRoute, remote, 0)
AT(PgtpRoute, local, 16)
AT(PgtpRoute, scope_id, 32)
AT(PgtpRoute, port, 36)
AT(PgtpRoute, ipv6, 40)
SIZE(PgtpRoute, 44)

AT(PgtpClosed, size, 0)
AT(PgtpClosed, reason, 4)
AT(PgtpClosed, code, 8)
AT(PgtpClosed, has_successor, 12)
AT(PgtpClosed, successor, 16)
AT(PgtpClosed, text, 24)
AT(PgtpClosed, unacknowledged, 24 + P)
AT(PgtpClosed, unacknowledged_count, 24 + 2 * P)
SIZE(PgtpClosed, 24 + 4 * P)

AT(PgtpEvent, kind, 0)
AT(PgtpEvent, delivery, 4)
AT(PgtpEvent, channel, 8)
AT(PgtpEvent, arrived, 12)
AT(PgtpEvent, peer, 16)
AT(PgtpEvent, data, 24)
AT(PgtpEvent, sleep_us, 24 + 2 * P)
AT(PgtpEvent, id, 32 + 2 * P)
AT(PgtpEvent, closed, 40 + 2 * P)
SIZE(PgtpEvent, 40 + 4 * P)

AT(PgtpKeyPair, secret_key, 0)
AT(PgtpKeyPair, public_key, 80)
SIZE(PgtpKeyPair, 160)

AT(PgtpSecret, text, 0)
SIZE(PgtpSecret, 80)

AT(PgtpServer, address, 0)
AT(PgtpServer, public_key, P)
SIZE(PgtpServer, 2 * P)

AT(PgtpTarget, text, 0)
SIZE(PgtpTarget, 256)

AT(PgtpRadio, awake, 0)
AT(PgtpRadio, asleep, 8)
AT(PgtpRadio, waking, 16)
AT(PgtpRadio, traffic, 24)
AT(PgtpRadio, switch_us, 32)
AT(PgtpRadio, tail_us, 36)
SIZE(PgtpRadio, 40)

AT(PgtpPowerStatus, game, 0)
AT(PgtpPowerStatus, network, 4)
AT(PgtpPowerStatus, mode, 8)
AT(PgtpPowerStatus, activity_level, 12)
AT(PgtpPowerStatus, sleep_us, 16)
SIZE(PgtpPowerStatus, 24)

AT(PgtpSendOptions, delivery, 0)
AT(PgtpSendOptions, lifetime_ms, 4)
AT(PgtpSendOptions, channel, 8)
AT(PgtpSendOptions, urgency, 10)
AT(PgtpSendOptions, uncompressed, 12)
AT(PgtpSendOptions, secret, 16)
AT(PgtpSendOptions, receipt, 20)
AT(PgtpSendOptions, key, 24)
SIZE(PgtpSendOptions, 32)

AT(PgtpPeerInfo, rtt_us, 0)
AT(PgtpPeerInfo, loss, 8)
AT(PgtpPeerInfo, max_message, 16)
AT(PgtpPeerInfo, max_whole, 16 + P)
AT(PgtpPeerInfo, channels, 16 + 2 * P)
AT(PgtpPeerInfo, fell_back, 20 + 2 * P)
AT(PgtpPeerInfo, address, 24 + 2 * P)
AT(PgtpPeerInfo, server_key, 88 + 2 * P)
AT(PgtpPeerInfo, down, 168 + 2 * P)
AT(PgtpPeerInfo, up, 232 + 2 * P)
SIZE(PgtpPeerInfo, 296 + 2 * P)
