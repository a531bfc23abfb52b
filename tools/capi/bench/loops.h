// Loops through the shared library, for other languages to be timed against.

#include "pgtp.h"

typedef struct {
    const char *codec;
    size_t mode;
    PgtpBytes model;
    const PgtpBytes *packets;
    size_t count;
    double (*clock)(void);
} Job;

typedef struct {
    double seconds[2];
    size_t bytes;
} Timing;

typedef Timing Loop(const Job *job);
Loop c_codec, c_link, c_endpoint, c_host;

double cpu_time(void);

// Copies the server's first `count` packets of up to 500 bytes, and returns how many there were.
size_t read_packets(const char *capture, PgtpBytes *packets, size_t count);
