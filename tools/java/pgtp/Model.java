package pgtp;

/** What training learned of a game. What was made from it keeps working after it is closed. */
public final class Model extends Handle implements AutoCloseable {
    /** Reads the bytes of a model file. */
    public Model(byte[] file) {
        super(Native.modelFromBytes(file));
    }

    /** Models with the same hash code every packet alike. */
    public synchronized String hash() {
        return Native.fromC(Native.modelHash(address()));
    }

    @Override
    public synchronized void close() {
        Native.modelFree(release());
    }
}
