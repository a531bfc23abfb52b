// The least that a game can ask of the library, to measure what that adds.

#include <pgtp.h>

int main(void) {
    PgtpEncoder *encoder;
    PgtpBytes wire;
    return pgtp_encoder_new("mix", PGTP_MODE_STREAM, NULL, PGTP_DIRECTION_DOWN, &encoder) ||
           pgtp_encode(encoder, "north", 5, &wire);
}
