package pgtp;

/** An error of the library. */
public final class PgtpException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The connection is not open yet, or is closing or gone. */
    public static final int NOT_CONNECTED = -16;
    /** Too much is waiting to be sent or acknowledged. Try again later. */
    public static final int QUEUE_FULL = -17;

    /** A PgtpStatus of pgtp.h. */
    public final int code;

    PgtpException(int code, byte[] text) {
        super(Native.fromC(text));
        this.code = code;
    }
}
