package pgtp;

import java.nio.charset.StandardCharsets;

/** The calls of pgtp_jni.c. Texts cross as bytes, because JNI's own encoding is not UTF-8. */
final class Native {
    static {
        System.loadLibrary("pgtp_jni");
    }

    private Native() {}

    static byte[] toC(String text) {
        if (text == null) return null;
        if (text.indexOf(0) >= 0) throw new IllegalArgumentException("a text holds a NUL");
        return (text + '\0').getBytes(StandardCharsets.UTF_8);
    }

    static String fromC(byte[] text) {
        return new String(text, StandardCharsets.UTF_8);
    }

    static native long modelFromBytes(byte[] file);
    static native byte[] modelHash(long model);
    static native void modelFree(long model);

    static native long configNew();
    static native void configSet(long config, byte[] name, long value);
    static native void configCompress(long config, byte[] codec, long model);
    static native void configHistory(long config, int delivery, int channel);
    static native void configSecret(long config, byte[] secret);
    static native void configSavePower(long config, double[] radio);
    static native void configFree(long config);

    static native byte[] keyGenerate();

    static native long listen(byte[] address, long config, byte[] secretKey);
    static native long dial(byte[] address, long config, byte[] serverKey, byte[] token);
    static native int port(long host);
    static native Event poll(long host, int timeoutMs);
    static native long send(long host, long peer, byte[] message, int offset, int length,
            int delivery, int channel, int urgency, int lifetimeMs, boolean secret, boolean receipt,
            long key);
    static native void whileLoading(long host, Runnable load);
    static native void flush(long host);
    static native long sendRate(long host, long peer);
    static native void rebind(long host, byte[] address);
    static native void reportState(long host, int state);
    static native void reportInputs(long host, int count);
    static native void accept(long host, long peer);
    static native void refuse(long host, long peer, long code, byte[] text);
    static native void disconnect(long host, long peer, long code, byte[] text);
    static native long shutdown(long host, long code, byte[] text);
    static native long counter(long host, long peer, byte[] name);
    static native void hostFree(long host);
}
