// The one loop that the C interface's own benchmark lacks.

#include "../../capi/bench/loops.h"
#include "../../capi/examples/check.h"

Timing c_recorder(const Job *job, const char *path) {
    PgtpRecorder *recorder;
    check(pgtp_recorder_new(path, NULL, &recorder));
    Timing timing = {{-cpu_time()}, 0};
    for (size_t i = 0; i < job->count; i++) {
        PgtpBytes packet = job->packets[i];
        check(pgtp_record(recorder, 0, PGTP_DIRECTION_DOWN, packet.data, packet.length));
        timing.bytes += packet.length;
    }
    timing.seconds[0] += cpu_time();
    pgtp_recorder_free(recorder);
    return timing;
}
