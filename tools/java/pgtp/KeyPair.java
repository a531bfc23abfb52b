package pgtp;

/** A server's keys, in the form that {@code pgtp keygen} writes and prints. */
public final class KeyPair {
    public final String secretKey;
    public final String publicKey;

    /** Makes new ones. */
    public KeyPair() {
        String[] keys = Native.fromC(Native.keyGenerate()).split("\0+");
        secretKey = keys[0];
        publicKey = keys[1];
    }
}
