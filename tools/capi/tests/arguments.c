// A wrong argument gives an error that names it, and harms nothing.

#include <dlfcn.h>
#include <pthread.h>

#include "support.h"

#define NULL_ARGUMENT(call, name) FAILS(call, PGTP_ERROR_NULL, "`" name)
#define WRONG(call, words) FAILS(call, PGTP_ERROR_ARGUMENT, words)
#define DOWN PGTP_DIRECTION_DOWN
#define STREAM PGTP_MODE_STREAM

static PgtpBytes wire;
static char buffer[64];
static size_t length;

static void of_constructors(void) {
    PgtpEncoder *encoder = (PgtpEncoder *)buffer;
    PgtpDecoder *decoder;
    NULL_ARGUMENT(pgtp_encoder_new(NULL, STREAM, NULL, DOWN, &encoder), "codec");
    CHECK(encoder == NULL);
    NULL_ARGUMENT(pgtp_encoder_new("mix", STREAM, NULL, DOWN, NULL), "encoder");
    NULL_ARGUMENT(pgtp_decoder_new("mix", STREAM, NULL, DOWN, NULL), "decoder");
    WRONG(pgtp_encoder_new("brotli", STREAM, NULL, DOWN, &encoder), "choose from zlib");
    WRONG(pgtp_encoder_new("\xff", STREAM, NULL, DOWN, &encoder), "UTF-8");
    WRONG(pgtp_encoder_new("mix", 3, NULL, DOWN, &encoder), "no mode 3");
    WRONG(pgtp_decoder_new("mix", STREAM, NULL, -1, &decoder), "no direction -1");
    WRONG(pgtp_decoder_new("zlib", STREAM, new_model, DOWN, &decoder), "takes no model");
    FAILS(pgtp_decoder_new("zlib", PGTP_MODE_ACKED, NULL, DOWN, &decoder), PGTP_ERROR_UNSUPPORTED,
          "no acked mode");
}

static void of_coders(void) {
    PgtpEncoder *encoder, *acked;
    PgtpDecoder *decoder;
    OK(pgtp_encoder_new("mix", STREAM, NULL, DOWN, &encoder));
    OK(pgtp_decoder_new("mix", STREAM, NULL, DOWN, &decoder));
    OK(pgtp_encoder_new("mix", PGTP_MODE_ACKED, NULL, DOWN, &acked));

    NULL_ARGUMENT(pgtp_encode(NULL, "x", 1, &wire), "encoder");
    NULL_ARGUMENT(pgtp_encode(encoder, NULL, 1, &wire), "packet");
    NULL_ARGUMENT(pgtp_encode(encoder, "x", 1, NULL), "wire");
    NULL_ARGUMENT(pgtp_acknowledge(NULL, 1), "encoder");
    NULL_ARGUMENT(pgtp_decode(NULL, "x", 1, buffer, 1, &length), "decoder");
    NULL_ARGUMENT(pgtp_decode(decoder, NULL, 1, buffer, 1, &length), "wire");
    NULL_ARGUMENT(pgtp_decode(decoder, "x", 1, NULL, 1, &length), "buffer");
    NULL_ARGUMENT(pgtp_decode(decoder, "x", 1, buffer, 1, NULL), "decoded");
    WRONG(pgtp_encode((PgtpEncoder *)decoder, "x", 1, &wire), "not a PgtpEncoder");
    WRONG(pgtp_decode(decoder, buffer, (size_t)-1, buffer, 1, &length), "negative");
    WRONG(pgtp_decode(decoder, buffer + 8, 4, buffer, sizeof buffer, &length), "overlaps");
    FAILS(pgtp_encode(acked, "x", 1, &wire), PGTP_ERROR_STATE, "packet number");
    FAILS(pgtp_encode_acked(encoder, 1, "x", 1, &wire), PGTP_ERROR_STATE, "only acked");
    FAILS(pgtp_acknowledge(encoder, 1), PGTP_ERROR_STATE, "only acked");
    FAILS(pgtp_decode_acked(decoder, 1, "x", 1, buffer, 1, &length), PGTP_ERROR_STATE, "only acked");
    OK(pgtp_encode_acked(acked, 5, "north", 5, &wire));
    WRONG(pgtp_encode_acked(acked, 6, wire.data, wire.length, &wire), "own last output");
    WRONG(pgtp_encode_acked(acked, 5, "x", 1, &wire), "not above");
    pgtp_decoder_free((PgtpDecoder *)encoder);

    OK(pgtp_encode(encoder, "north", 6, &wire));
    OK(pgtp_decode(decoder, wire.data, wire.length, buffer, sizeof buffer, &length));
    CHECK(strcmp(buffer, "north") == 0);
    pgtp_encoder_free(encoder);
    pgtp_encoder_free(acked);
    pgtp_decoder_free(decoder);
}

static void of_models_and_recorders(void) {
    PgtpModel *model;
    PgtpTrainer *trainer;
    PgtpRecorder *recorder;
    char label[257] = {0};
    NULL_ARGUMENT(pgtp_model_from_bytes(NULL, 1, &model), "data");
    NULL_ARGUMENT(pgtp_model_open(NULL, &model), "path");
    NULL_ARGUMENT(pgtp_model_open("x", NULL), "model");
    NULL_ARGUMENT(pgtp_model_info(new_model, NULL), "info");
    NULL_ARGUMENT(pgtp_trainer_new(NULL, &trainer), "label");
    WRONG(pgtp_trainer_new(memset(label, 'x', 256), &trainer), "255 bytes");
    NULL_ARGUMENT(pgtp_train(NULL, NULL, NULL, &model, NULL), "trainer");
    NULL_ARGUMENT(pgtp_capture_read(scored_capture, 0, NULL, NULL), "visit");
    NULL_ARGUMENT(pgtp_recorder_new(NULL, NULL, &recorder), "path");
    NULL_ARGUMENT(pgtp_recorder_counts(NULL, &(PgtpRecorded){0}), "recorder");
}

static void of_links_and_hooks(void) {
    PgtpLink *link;
    PgtpEnet *hook;
    const PgtpModel *models[16] = {new_model};
    NULL_ARGUMENT(pgtp_link_new(DOWN, NULL, 1, 0, &link), "models");
    NULL_ARGUMENT(pgtp_link_new(DOWN, models, 2, 0, &link), "models[i]");
    WRONG(pgtp_link_new(DOWN, models, 1, 4, &link), "unknown bits");
    for (size_t i = 0; i < COUNT(models); i++) models[i] = new_model;
    WRONG(pgtp_link_new(DOWN, models, COUNT(models), 0, &link), "over the limit");
    NULL_ARGUMENT(pgtp_link_send(NULL, "x", 1, &wire), "link");
    NULL_ARGUMENT(pgtp_link_send_ack(NULL, &wire), "link");
    NULL_ARGUMENT(pgtp_link_receive(NULL, "x", 1, buffer, 1, &length), "link");
    NULL_ARGUMENT(pgtp_link_agreement(NULL, &(PgtpAgreement){0}, NULL), "link");

    NULL_ARGUMENT(pgtp_enet_new(NULL, PGTP_ENET_ROLE_SERVER, &hook), "model");
    WRONG(pgtp_enet_new_plain(3, &hook), "no role 3");
    NULL_ARGUMENT(pgtp_enet_stats(NULL, &(PgtpEnetStats){0}), "hook");
    NULL_ARGUMENT(pgtp_enet_convert(scored_capture, 0, NULL), "output");
    CHECK(pgtp_enet_compress(NULL, "x", 1, buffer, 1) == 0);
    CHECK(pgtp_enet_decompress(NULL, "x", 1, buffer, 1) == 0);
}

static void *fail_elsewhere(void *unused) {
    CHECK(strcmp(pgtp_last_error(), "") == 0);
    NULL_ARGUMENT(pgtp_acknowledge(NULL, 1), "encoder");
    return unused;
}

static void each_thread_has_its_own_error(void) {
    pthread_t thread;
    NULL_ARGUMENT(pgtp_link_send_ack(NULL, &wire), "link");
    CHECK(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0);
    pthread_join(thread, NULL);
    CHECK(strcmp(pgtp_last_error(), "`link` is NULL") == 0);
}

// Finds each function in the header, and calls it with nothing but zeros.
static void of_every_function(void) {
    FILE *file = fopen(header, "r");
    void *library = dlopen(NULL, RTLD_NOW);
    char line[200], type[20], name[64];
    size_t called = 0;
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "PGTP_API %19[A-Za-z] %63[a-z_](", type, name) != 2) continue;
        if (strncmp(name, "pgtp_", 5) != 0 || strcmp(name, "pgtp_set_log") == 0) continue;
        PgtpStatus (*function)(void *, void *, void *, void *, void *, void *, void *, void *);
        CHECK((*(void **)&function = dlsym(library, name)) != NULL);
        PgtpStatus status = function(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
        CHECK(strcmp(type, "PgtpStatus") != 0 || status == PGTP_ERROR_NULL);
        called++;
    }
    CHECK(called > 80);
    dlclose(library);
    fclose(file);
}

void test_arguments(void) {
    of_every_function();
    of_constructors();
    of_coders();
    of_models_and_recorders();
    of_links_and_hooks();
    each_thread_has_its_own_error();
}
