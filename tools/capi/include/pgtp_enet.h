// pgtp as the compressor of a host of ENet 1.3 or of zpl-c/enet. ENet-CSharp has no such hook.
//
//     PgtpEnet *hook;
//     if (pgtp_enet_new(model, PGTP_ENET_ROLE_SERVER, &hook) != PGTP_OK) fail(pgtp_last_error());
//     ENetCompressor compressor = pgtp_enet_compressor(hook);
//     enet_host_compress(host, &compressor);

#ifndef PGTP_ENET_H
#define PGTP_ENET_H

#include <string.h>

// To choose among several, include your ENet first.
#if !defined(ENET_VERSION_MAJOR) && defined(__has_include)
#if !__has_include(<enet/enet.h>) && __has_include(<enet.h>)
#include <enet.h>
#endif
#endif
#ifndef ENET_VERSION_MAJOR
#include <enet/enet.h>
#endif

#include "pgtp.h"

static inline PgtpEnet *pgtp_enet_of(void *context) {
#ifdef __cplusplus
    return static_cast<PgtpEnet *>(context);
#else
    return (PgtpEnet *)context;
#endif
}

static inline size_t ENET_CALLBACK pgtp_enet_on_compress(void *hook, const ENetBuffer *buffers,
                                                         size_t count, size_t length,
                                                         enet_uint8 *out, size_t capacity) {
    enet_uint8 joined[ENET_PROTOCOL_MAXIMUM_MTU];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        size_t part = buffers[i].dataLength;
        if (part > sizeof joined - used) return 0;
        // An empty packet has no data pointer.
        if (part > 0) memcpy(joined + used, buffers[i].data, part);
        used += part;
    }
    if (used == 0 || used > length) return 0;
    return pgtp_enet_compress(pgtp_enet_of(hook), joined, used, out, capacity);
}

static inline size_t ENET_CALLBACK pgtp_enet_on_decompress(void *hook, const enet_uint8 *input,
                                                           size_t length, enet_uint8 *out,
                                                           size_t capacity) {
    return pgtp_enet_decompress(pgtp_enet_of(hook), input, length, out, capacity);
}

static inline void ENET_CALLBACK pgtp_enet_on_destroy(void *hook) {
    pgtp_enet_free(pgtp_enet_of(hook));
}

// Give the result to one host, once, before it connects. The host frees the hook when it is destroyed
// or gets another compressor. Until then the hook serves for pgtp_enet_stats and pgtp_enet_record.
static inline ENetCompressor pgtp_enet_compressor(PgtpEnet *hook) {
    ENetCompressor compressor;
    compressor.context = hook;
    compressor.compress = pgtp_enet_on_compress;
    compressor.decompress = pgtp_enet_on_decompress;
    compressor.destroy = pgtp_enet_on_destroy;
    return compressor;
}

#endif  // PGTP_ENET_H
