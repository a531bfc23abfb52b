// What the tests share. They run in an empty folder, which they fill with files.

#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pgtp.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == PGTP_OK)
// The call must give this status, and a text that holds these words.
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(pgtp_last_error(), words))

_Noreturn void fail(const char *file, int line, const char *condition);

typedef struct {
    uint64_t connection, time_us;
    PgtpDirection direction;
    uint8_t *data;
    size_t length;
} Packet;

typedef struct {
    Packet *packets;
    size_t count;
} Packets;

// Appends a copy.
void packets_add(Packets *list, Packet packet);
Packets packets_read(const char *capture);
void packets_free(Packets list);
bool same(const void *data, size_t length, const Packet *packet);

typedef char Path[4096];
extern Path training_capture, scored_capture, golden_model, header;
// Cube 2, from different matches.
extern Packets training, scored;
// Trained on different parts of `training`.
extern PgtpModel *new_model, *old_model;

// Trains every mode on `count` packets.
PgtpModel *train(const char *label, const Packet *packets, size_t count);

// One of a host's counters, which must exist.
uint64_t counter(const PgtpHost *host, PgtpPeer peer, const char *name);

void test_arguments(void);
void test_codecs(void);
void test_models(void);
void test_recorder(void);
void test_link(void);
void test_enet_hook(void);
void test_enet_link(void);
void test_hosts(void);
void test_endpoints(void);
void test_growth(void);

#endif
