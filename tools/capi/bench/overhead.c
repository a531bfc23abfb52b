// Times the same work through the shared library (loops.c) and in Rust (native.rs), in turns, by
// the thread's CPU time. Each figure is the best of many short rounds.

#include <math.h>
#include <string.h>

#include "../examples/check.h"
#include "loops.h"

enum { PACKETS = 2000, ROUNDS = 100, LONG = 1000 };

Loop native_codec, native_link, native_endpoint, native_host;

static void compare(const char *name, Job job, Loop *c, Loop *rust) {
    size_t bytes = 0;
    for (size_t i = 0; i < job.count; i++) bytes += job.packets[i].length;
    double best[2][2] = {{INFINITY, INFINITY}, {INFINITY, INFINITY}};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Timing timing = (round % 2 ? rust : c)(&job);
        if (timing.bytes != bytes) {
            fprintf(stderr, "%s delivered %zu bytes of %zu\n", name, timing.bytes, bytes);
            exit(1);
        }
        for (int part = 0; part < 2; part++) {
            double each = timing.seconds[part] * 1e9 / (double)job.count;
            best[part][round % 2] = fmin(best[part][round % 2], each);
        }
    }
    bool split = c == c_codec;
    for (int part = 0; part <= split; part++) {
        printf("| %s%s | %zu | %.0f | %.0f | %.3f |\n", name,
               !split ? "" : part ? ", decode" : ", encode", bytes / job.count,
               best[part][1], best[part][0], best[part][0] / best[part][1]);
    }
}

int main(int argc, char **argv) {
    static PgtpBytes packets[PACKETS];
    size_t bytes = 0;
    if (argc != 3 || read_packets(argv[2], packets, PACKETS) < PACKETS) {
        fprintf(stderr, "usage: %s TRAINING_CAPTURE CAPTURE, of %d packets\n", argv[0], PACKETS);
        return 2;
    }
    // The same bytes again, cut into long packets.
    static uint8_t joined[PACKETS * 500];
    static PgtpBytes long_packets[sizeof joined / LONG];
    for (size_t i = 0; i < PACKETS; bytes += packets[i++].length) {
        memcpy(joined + bytes, packets[i].data, packets[i].length);
    }
    for (size_t i = 0; i < bytes / LONG; i++) long_packets[i] = (PgtpBytes){joined + i * LONG, LONG};
    PgtpTrainer *trainer;
    PgtpModel *model;
    PgtpModelInfo info;
    check(pgtp_trainer_new("", &trainer));
    check(pgtp_trainer_no_secrets(trainer));
    check(pgtp_trainer_add_capture(trainer, argv[1], 0));
    check(pgtp_train(trainer, NULL, NULL, &model, NULL));
    check(pgtp_model_info(model, &info));

    const struct {
        const char *name, *codec;
        PgtpMode mode;
        Loop *c, *rust;
    } rows[] = {
        {"`mix-fast`", "mix-fast", PGTP_MODE_STREAM, c_codec, native_codec},
        {"`mix` `stream`", "mix", PGTP_MODE_STREAM, c_codec, native_codec},
        {"`mix` `datagram`", "mix", PGTP_MODE_DATAGRAM, c_codec, native_codec},
        {"`mix` `acked`", "mix", PGTP_MODE_ACKED, c_codec, native_codec},
        {"Link, both ends", "mix", 0, c_link, native_link},
        {"Hosts with `mix`", "mix", 0, c_host, native_host},
        {"Hosts, uncompressed", NULL, 0, c_host, native_host},
        {"No sockets, with `mix`", "mix", 0, c_endpoint, native_endpoint},
        {"No sockets, uncompressed", NULL, 0, c_endpoint, native_endpoint},
    };
    puts("| | Bytes | Rust, ns | C, ns | C over Rust |\n|---|---|---|---|---|");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        Job job = {rows[i].codec, (size_t)rows[i].mode, info.file, packets, PACKETS, cpu_time};
        compare(rows[i].name, job, rows[i].c, rows[i].rust);
        job.packets = long_packets;
        job.count = bytes / LONG;
        compare(rows[i].name, job, rows[i].c, rows[i].rust);
    }
    return 0;
}
