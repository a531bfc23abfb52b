#include <pgtp.h>

#include <string_view>

static_assert(PGTP_VERSION_NUMBER >= 3000 && sizeof(PgtpStatus) == 4);

static bool fails(const char *codec) {
    const std::string_view packet = "north, north, north";
    PgtpEncoder *encoder;
    PgtpDecoder *decoder;
    PgtpBytes wire;
    char received[64];
    size_t length;
    return pgtp_encoder_new(codec, PGTP_MODE_STREAM, nullptr, PGTP_DIRECTION_DOWN, &encoder) ||
           pgtp_decoder_new(codec, PGTP_MODE_STREAM, nullptr, PGTP_DIRECTION_DOWN, &decoder) ||
           pgtp_encode(encoder, packet.data(), packet.size(), &wire) ||
           pgtp_decode(decoder, wire.data, wire.length, received, sizeof received, &length) ||
           packet != std::string_view(received, length);
}

int main() {
    return pgtp_version_number() != PGTP_VERSION_NUMBER || fails("mix-fast") || fails("mix") || fails("mix-max");
}
