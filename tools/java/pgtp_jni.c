// The native half of the Java binding. A null array becomes a NULL pointer, which the library checks.

#include <jni.h>
#include <string.h>

#include "pgtp.h"

#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_pgtp_Native_##name(JNIEnv *env, UNUSED jclass self, ##__VA_ARGS__)
#define UNUSED __attribute__((unused))
#define HANDLE(address) ((void *)(intptr_t)(address))

typedef struct {
    jclass type;
    jmethodID make;
} Constructor;

static Constructor exception, event, closed;

static bool find(JNIEnv *env, Constructor *found, const char *name, const char *signature) {
    jclass type = (*env)->FindClass(env, name);
    if (!type) return false;
    found->type = (*env)->NewGlobalRef(env, type);
    found->make = (*env)->GetMethodID(env, type, "<init>", signature);
    return found->make != NULL;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, UNUSED void *reserved) {
    JNIEnv *env;
    bool found = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6) == JNI_OK &&
                 find(env, &exception, "pgtp/PgtpException", "(I[B)V") &&
                 find(env, &closed, "pgtp/Event$Closed", "(IJ[B[JJ)V") &&
                 find(env, &event, "pgtp/Event", "(IJ[BIIJJZLpgtp/Event$Closed;)V");
    return found ? JNI_VERSION_1_6 : JNI_ERR;
}

// Java has no unsigned numbers, and an amount such as an unlimited rate must not turn negative.
static jlong amount(uint64_t value) {
    return value > INT64_MAX ? INT64_MAX : (jlong)value;
}

static jbyteArray array_of(JNIEnv *env, const void *data, size_t length) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)length);
    if (array && length > 0) (*env)->SetByteArrayRegion(env, array, 0, (jsize)length, data);
    return array;
}

// Says whether the status is PGTP_OK, and throws if it is an error.
static bool check(JNIEnv *env, PgtpStatus status) {
    if (status >= PGTP_OK || (*env)->ExceptionCheck(env)) return status == PGTP_OK;
    jbyteArray text = array_of(env, pgtp_last_error(), strlen(pgtp_last_error()));
    jobject error = text ? (*env)->NewObject(env, exception.type, exception.make, status, text) : NULL;
    if (error) (*env)->Throw(env, error);
    return false;
}

// A Java array, lent until the end of the block.
typedef struct {
    JNIEnv *env;
    jbyteArray array;
    void *data;
    size_t length;
} Loan;

static Loan borrow(JNIEnv *env, jbyteArray array) {
    if (!array || (*env)->ExceptionCheck(env)) return (Loan){0};
    size_t length = (size_t)(*env)->GetArrayLength(env, array);
    return (Loan){env, array, (*env)->GetByteArrayElements(env, array, NULL), length};
}

static void give_back(Loan *loan) {
    if (loan->data) (*loan->env)->ReleaseByteArrayElements(loan->env, loan->array, loan->data, JNI_ABORT);
}

// With no memory for the loan, the function returns `nothing` with that error pending.
#define BORROW(name, array, nothing)                                    \
    __attribute__((cleanup(give_back))) Loan name = borrow(env, array); \
    if (array && !name.data) return nothing

NATIVE(jlong, modelFromBytes, jbyteArray file) {
    BORROW(bytes, file, 0);
    PgtpModel *model;
    check(env, pgtp_model_from_bytes(bytes.data, bytes.length, &model));
    return (intptr_t)model;
}

NATIVE(jbyteArray, modelHash, jlong model) {
    PgtpModelInfo info;
    if (!check(env, pgtp_model_info(HANDLE(model), &info))) return NULL;
    return array_of(env, info.hash, strlen(info.hash));
}

NATIVE(void, modelFree, jlong model) {
    (void)env;
    pgtp_model_free(HANDLE(model));
}

NATIVE(jlong, configNew) {
    PgtpConfig *config;
    check(env, pgtp_config_new(&config));
    return (intptr_t)config;
}

NATIVE(void, configSet, jlong config, jbyteArray name, jlong value) {
    BORROW(text, name, );
    check(env, pgtp_config_set(HANDLE(config), text.data, (uint64_t)value));
}

NATIVE(void, configCompress, jlong config, jbyteArray codec, jlong model) {
    BORROW(text, codec, );
    check(env, pgtp_config_compress(HANDLE(config), text.data, HANDLE(model)));
}

NATIVE(void, configHistory, jlong config, jint delivery, jint channel) {
    check(env, pgtp_config_history(HANDLE(config), (PgtpDelivery)delivery, (uint8_t)channel));
}

NATIVE(void, configSecret, jlong config, jbyteArray secret) {
    BORROW(text, secret, );
    check(env, pgtp_config_secret(HANDLE(config), text.data));
}

NATIVE(void, configSavePower, jlong config, jdoubleArray figures) {
    jdouble given[6] = {0};
    if (figures) (*env)->GetDoubleArrayRegion(env, figures, 0, 6, given);
    PgtpRadio radio = {given[0], given[1], given[2], given[3], (uint32_t)given[4], (uint32_t)given[5]};
    check(env, pgtp_config_save_power(HANDLE(config), figures ? &radio : NULL));
}

NATIVE(void, configFree, jlong config) {
    (void)env;
    pgtp_config_free(HANDLE(config));
}

NATIVE(jbyteArray, keyGenerate) {
    PgtpKeyPair keys;
    return check(env, pgtp_key_generate(&keys)) ? array_of(env, &keys, sizeof keys) : NULL;
}

NATIVE(jlong, listen, jbyteArray address, jlong config, jbyteArray secret_key) {
    BORROW(place, address, 0);
    BORROW(key, secret_key, 0);
    PgtpHost *host;
    check(env, pgtp_host_listen(place.data, HANDLE(config), key.data, &host));
    return (intptr_t)host;
}

NATIVE(jlong, dial, jbyteArray address, jlong config, jbyteArray server_key, jbyteArray token) {
    BORROW(place, address, 0);
    BORROW(key, server_key, 0);
    BORROW(login, token, 0);
    PgtpHost *host;
    PgtpPeer server;
    check(env, pgtp_host_dial(place.data, HANDLE(config), key.data, login.data, login.length, &host,
                              &server));
    return (intptr_t)host;
}

NATIVE(jint, port, jlong host) {
    uint16_t port;
    check(env, pgtp_host_port(HANDLE(host), &port));
    return port;
}

static jobject closed_of(JNIEnv *env, const PgtpClosed *end) {
    jsize count = (jsize)end->unacknowledged_count;
    jbyteArray text = array_of(env, end->text, strlen(end->text));
    jlongArray ids = text ? (*env)->NewLongArray(env, count) : NULL;
    if (!ids) return NULL;
    (*env)->SetLongArrayRegion(env, ids, 0, count, (const jlong *)end->unacknowledged);
    return (*env)->NewObject(env, closed.type, closed.make, (jint)end->reason, (jlong)end->code, text,
                             ids, end->has_successor ? (jlong)end->successor : -1);
}

NATIVE(jobject, poll, jlong host, jint timeout_ms) {
    PgtpEvent next;
    PgtpStatus status = timeout_ms == 0 ? pgtp_host_poll(HANDLE(host), &next)
                                        : pgtp_host_wait(HANDLE(host), timeout_ms, &next);
    if (!check(env, status)) return NULL;
    jobject end = next.closed ? closed_of(env, next.closed) : NULL;
    jbyteArray data = next.closed && !end ? NULL : array_of(env, next.data.data, next.data.length);
    if (!data) return NULL;
    return (*env)->NewObject(env, event.type, event.make, (jint)next.kind, (jlong)next.peer, data,
                             (jint)next.delivery, (jint)next.channel, amount(next.sleep_us),
                             (jlong)next.id, (jboolean)next.arrived, end);
}

// Java has checked the range. Sending only copies, so the array can be held still meanwhile.
NATIVE(jlong, send, jlong host, jlong peer, jbyteArray message, jint offset, jint length,
       jint delivery, jint channel, jint urgency, jint lifetime_ms, jboolean secret, jboolean receipt,
       jlong key) {
    PgtpSendOptions options = {.delivery = (PgtpDelivery)delivery,
                               .channel = (uint16_t)channel,
                               .urgency = (int16_t)urgency,
                               .lifetime_ms = (uint32_t)lifetime_ms,
                               .secret = secret,
                               .receipt = receipt,
                               .key = (uint64_t)key};
    uint64_t id;
    uint8_t *data = (*env)->GetPrimitiveArrayCritical(env, message, NULL);
    if (!data) return 0;
    PgtpStatus status =
        pgtp_host_send(HANDLE(host), (PgtpPeer)peer, data + offset, (size_t)length, &options, &id);
    (*env)->ReleasePrimitiveArrayCritical(env, message, data, JNI_ABORT);
    check(env, status);
    return (jlong)id;
}

typedef struct {
    JNIEnv *env;
    jobject runnable;
} Load;

// What it throws stays pending until the native call returns.
static void run(void *context) {
    Load *load = context;
    JNIEnv *env = load->env;
    jmethodID method = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, load->runnable), "run", "()V");
    if (method) (*env)->CallVoidMethod(env, load->runnable, method);
    // JNI demands this before its next call.
    (*env)->ExceptionCheck(env);
}

NATIVE(void, whileLoading, jlong host, jobject runnable) {
    check(env, pgtp_host_while_loading(HANDLE(host), run, &(Load){env, runnable}));
}

NATIVE(void, flush, jlong host) {
    check(env, pgtp_host_flush(HANDLE(host)));
}

NATIVE(jlong, sendRate, jlong host, jlong peer) {
    uint64_t rate;
    check(env, pgtp_host_send_rate(HANDLE(host), (PgtpPeer)peer, &rate));
    return amount(rate);
}

NATIVE(void, rebind, jlong host, jbyteArray address) {
    BORROW(place, address, );
    check(env, pgtp_host_rebind(HANDLE(host), place.data));
}

NATIVE(void, reportState, jlong host, jint state) {
    check(env, pgtp_host_report_state(HANDLE(host), (PgtpGameState)state));
}

NATIVE(void, reportInputs, jlong host, jint count) {
    check(env, pgtp_host_report_inputs(HANDLE(host), (uint32_t)count));
}

NATIVE(void, accept, jlong host, jlong peer) {
    check(env, pgtp_host_accept(HANDLE(host), (PgtpPeer)peer));
}

NATIVE(void, refuse, jlong host, jlong peer, jlong code, jbyteArray reason) {
    BORROW(text, reason, );
    check(env, pgtp_host_refuse(HANDLE(host), (PgtpPeer)peer, (uint32_t)code, text.data));
}

NATIVE(void, disconnect, jlong host, jlong peer, jlong code, jbyteArray reason) {
    BORROW(text, reason, );
    check(env, pgtp_host_close(HANDLE(host), (PgtpPeer)peer, (uint32_t)code, text.data));
}

NATIVE(jlong, shutdown, jlong host, jlong code, jbyteArray reason) {
    BORROW(text, reason, 0);
    size_t unacknowledged;
    check(env, pgtp_host_shutdown(HANDLE(host), (uint32_t)code, text.data, &unacknowledged));
    return amount(unacknowledged);
}

typedef struct {
    const char *name;
    jlong value;
} Wanted;

static void pick(void *context, const char *name, uint64_t value) {
    Wanted *wanted = context;
    if (wanted->name && strcmp(name, wanted->name) == 0) wanted->value = amount(value);
}

NATIVE(jlong, counter, jlong host, jlong peer, jbyteArray name) {
    BORROW(text, name, 0);
    Wanted wanted = {text.data, -1};
    check(env, pgtp_host_counters(HANDLE(host), (PgtpPeer)peer, pick, &wanted));
    return wanted.value;
}

NATIVE(void, hostFree, jlong host) {
    (void)env;
    pgtp_host_free(HANDLE(host));
}
