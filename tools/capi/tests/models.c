#include <pthread.h>

#include "support.h"

static void files_round_trip(void) {
    PgtpModel *opened, *copied;
    PgtpModelInfo info, again;
    OK(pgtp_model_info(new_model, &info));
    CHECK(strcmp(info.label, "new") == 0 && strlen(info.hash) == 32);

    OK(pgtp_model_save(new_model, "new.model"));
    FAILS(pgtp_model_save(old_model, "new.model"), PGTP_ERROR_IO, "new.model: ");
    FAILS(pgtp_model_save(old_model, "no/such.model"), PGTP_ERROR_IO, "no/such.model");
    OK(pgtp_model_open("new.model", &opened));
    OK(pgtp_model_info(opened, &again));
    CHECK(strcmp(again.hash, info.hash) == 0);
    OK(pgtp_model_from_bytes(again.file.data, again.file.length, &copied));
    pgtp_model_free(opened);

    // What is made from a model outlives it.
    PgtpEncoder *encoder;
    PgtpBytes wire;
    OK(pgtp_encoder_new("mix", PGTP_MODE_DATAGRAM, copied, PGTP_DIRECTION_DOWN, &encoder));
    pgtp_model_free(copied);
    OK(pgtp_encode(encoder, "north", 5, &wire));
    pgtp_encoder_free(encoder);

    FAILS(pgtp_model_from_bytes(info.file.data, 100, &copied), PGTP_ERROR_MODEL, "cut short");
    FAILS(pgtp_model_open(scored_capture, &opened), PGTP_ERROR_MODEL, "not a pgtp model");
    FAILS(pgtp_model_open("missing.model", &opened), PGTP_ERROR_IO, "missing.model");
    CHECK(opened == NULL && copied == NULL);
}

typedef struct {
    PgtpTrainer *trainer;
    double share;
} Watch;

static void watch(void *context, double share) {
    Watch *seen = context;
    CHECK(share >= seen->share && share <= 1);
    seen->share = share;
    FAILS(pgtp_trainer_only(seen->trainer, PGTP_MODE_ACKED), PGTP_ERROR_STATE, "another call");
    pgtp_trainer_free(seen->trainer);
}

static void training_reports(void) {
    Watch seen = {0};
    PgtpModel *model;
    const char *warnings;
    OK(pgtp_trainer_new("", &seen.trainer));
    PgtpTrainer *trainer = seen.trainer;
    FAILS(pgtp_train(trainer, NULL, NULL, &model, NULL), PGTP_ERROR_TRAINING, "no packets");
    FAILS(pgtp_trainer_add_capture(trainer, "new.model", 0), PGTP_ERROR_CAPTURE, "not a pcap");
    FAILS(pgtp_trainer_add_capture(trainer, training_capture, 9), PGTP_ERROR_CAPTURE, "28785");
    OK(pgtp_trainer_add_capture(trainer, training_capture, 28785));
    OK(pgtp_trainer_add_capture(trainer, training_capture, 0));
    FAILS(pgtp_train(trainer, NULL, NULL, &model, NULL), PGTP_ERROR_TRAINING, "twice");

    OK(pgtp_trainer_only(trainer, PGTP_MODE_DATAGRAM));
    for (uint64_t i = 0; i < 100; i++) {
        OK(pgtp_trainer_add(trainer, i % 4, PGTP_DIRECTION_DOWN, i, "move north", 10));
    }
    OK(pgtp_train(trainer, watch, &seen, &model, &warnings));
    CHECK(seen.share == 1);
    CHECK(strstr(warnings, "only 1000 bytes of down") && strstr(warnings, "no up packets"));
    pgtp_model_free(model);
    pgtp_trainer_free(trainer);
}

void test_models(void) {
    files_round_trip();
    training_reports();
}

static void *record_up(void *recorder) {
    for (int i = 0; i < 500; i++) {
        OK(pgtp_record_on(recorder, 1, PGTP_DIRECTION_UP, PGTP_DELIVERY_RELIABLE_ORDERED, 2, "fire", 4));
    }
    return NULL;
}

static void threads_record_at_once(void) {
    PgtpRecorder *recorder;
    PgtpRecorded counts;
    pthread_t thread;
    OK(pgtp_recorder_new("match.pcap", NULL, &recorder));
    OK(pgtp_recorder_set_port(recorder, 28785));
    CHECK(pthread_create(&thread, NULL, record_up, recorder) == 0);
    for (uint64_t i = 0; i < 500; i++) {
        OK(pgtp_record_at(recorder, 1, PGTP_DIRECTION_DOWN, 50000 * i, &i, sizeof i));
    }
    pthread_join(thread, NULL);
    OK(pgtp_recorder_finish(recorder, &counts));
    CHECK(counts.messages == 1000 && counts.dropped == 0);
    FAILS(pgtp_record(recorder, 1, PGTP_DIRECTION_UP, "x", 1), PGTP_ERROR_STATE, "finished");
    FAILS(pgtp_recorder_finish(recorder, NULL), PGTP_ERROR_STATE, "finished");
    pgtp_recorder_free(recorder);

    Packets read = packets_read("match.pcap");
    uint64_t down = 0, start = 0;
    for (const Packet *p = read.packets; p < read.packets + read.count; p++) {
        if (p->direction == PGTP_DIRECTION_UP) continue;
        if (down == 0) start = p->time_us;
        CHECK(same(&down, sizeof down, p) && p->time_us - start == 50000 * down);
        down++;
    }
    CHECK(read.count == 1000 && down == 500);
    packets_free(read);
}

void test_recorder(void) {
    threads_record_at_once();
    PgtpRecorder *recorder;
    PgtpRecorded counts;
    FAILS(pgtp_recorder_new("match.pcap", NULL, &recorder), PGTP_ERROR_IO, "File exists");
    FAILS(pgtp_recorder_new("small.pcap", &(PgtpRecorderConfig){.sample = 2}, &recorder),
          PGTP_ERROR_ARGUMENT, "`sample`");
    OK(pgtp_recorder_new("small.pcap", &(PgtpRecorderConfig){.max_file_bytes = 1000}, &recorder));
    record_up(recorder);
    OK(pgtp_recorder_counts(recorder, &counts));
    CHECK(counts.messages == 14 && counts.over_cap == 486);
    pgtp_recorder_free(recorder);
}
