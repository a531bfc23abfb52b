#include "support.h"

Path training_capture, scored_capture, golden_model, header;
Packets training, scored;
PgtpModel *new_model, *old_model;

void fail(const char *file, int line, const char *condition) {
    fflush(stdout);
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, condition, pgtp_last_error());
    _Exit(1);
}

void packets_add(Packets *list, Packet packet) {
    if ((list->count & (list->count - 1)) == 0) {
        list->packets = realloc(list->packets, (2 * list->count + 1) * sizeof(Packet));
    }
    packet.data = memcpy(malloc(packet.length + 1), packet.data, packet.length);
    list->packets[list->count++] = packet;
}

static void keep(void *list, const PgtpCaptured *seen) {
    packets_add(list, (Packet){seen->connection, seen->time_us, seen->direction,
                               (uint8_t *)seen->payload.data, seen->payload.length});
}

Packets packets_read(const char *capture) {
    Packets list = {0};
    OK(pgtp_capture_read(capture, 0, keep, &list));
    return list;
}

void packets_free(Packets list) {
    for (size_t i = 0; i < list.count; i++) free(list.packets[i].data);
    free(list.packets);
}

bool same(const void *data, size_t length, const Packet *packet) {
    return length == packet->length && (length == 0 || memcmp(data, packet->data, length) == 0);
}

PgtpModel *train(const char *label, const Packet *packets, size_t count) {
    PgtpTrainer *trainer;
    PgtpModel *model;
    OK(pgtp_trainer_new(label, &trainer));
    OK(pgtp_trainer_no_secrets(trainer));
    for (const Packet *p = packets; p < packets + count; p++) {
        OK(pgtp_trainer_add(trainer, p->connection, p->direction, p->time_us, p->data, p->length));
    }
    OK(pgtp_train(trainer, NULL, NULL, &model, NULL));
    pgtp_trainer_free(trainer);
    return model;
}

typedef struct {
    const char *name;
    uint64_t value;
} Wanted;

static void pick(void *context, const char *name, uint64_t value) {
    Wanted *wanted = context;
    if (strcmp(name, wanted->name) == 0) wanted->value = value;
}

uint64_t counter(const PgtpHost *host, PgtpPeer peer, const char *name) {
    Wanted wanted = {name, UINT64_MAX};
    OK(pgtp_host_counters(host, peer, pick, &wanted));
    CHECK(wanted.value != UINT64_MAX);
    return wanted.value;
}

#define TEST(name) {#name, test_##name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {
        TEST(codecs),    TEST(models),    TEST(recorder),  TEST(link),
        TEST(hosts),     TEST(endpoints), TEST(growth),
// The first looks up symbols with `dlsym`, and Debian has no ENet for Windows.
#ifndef _WIN32
        TEST(arguments), TEST(enet_hook), TEST(enet_link),
#endif
    };
    if (argc < 2) {
        fprintf(stderr, "usage: %s REPOSITORY [TEST]\n", argv[0]);
        return 2;
    }
    snprintf(training_capture, sizeof(Path), "%s/corpus/cube2-train.pcap.gz", argv[1]);
    snprintf(scored_capture, sizeof(Path), "%s/corpus/cube2.pcap.gz", argv[1]);
    snprintf(golden_model, sizeof(Path), "%s/tests/mix/golden/v1.model", argv[1]);
    snprintf(header, sizeof(Path), "%s/tools/capi/include/pgtp.h", argv[1]);
    training = packets_read(training_capture);
    scored = packets_read(scored_capture);
    CHECK(training.count > 8000 && scored.count > 8000);
    new_model = train("new", training.packets + 2000, 2000);
    old_model = train("old", training.packets + 6000, 1000);

    size_t passed = 0;
    for (size_t i = 0; i < COUNT(tests); i++) {
        if (argc > 2 && strcmp(argv[2], tests[i].name) != 0) continue;
        tests[i].run();
        printf("ok %s\n", tests[i].name);
        passed++;
    }
    CHECK(passed > 0);
    pgtp_model_free(new_model);
    pgtp_model_free(old_model);
    packets_free(training);
    packets_free(scored);
    return 0;
}
