package pgtp;

/** Something that happened on a host: PgtpEvent of pgtp.h. */
public final class Event {
    public enum Kind {
        NONE, REQUEST, CONNECTED, MESSAGE, CLOSED, MOVED, DRAINED, ARRIVED, HANDED_OFF, RADIO_SLEEP,
        RADIO_WAKE, RECEIPT, HISTORY_REFUSED
    }

    public enum CloseReason {
        OTHER, LOCAL, PEER, REFUSED, TIMEOUT, STALLED, UNREACHABLE, VERSION_MISMATCH, WRONG_KEY,
        SEALING_MISMATCH, UNAVAILABLE, REPLACED, PEER_FAULT, FAULTED, WRONG_SECRET, HANDED_OFF,
        TICKET_REFUSED, UNSENDABLE, RESET
    }

    /** How a connection ended. */
    public static final class Closed {
        public final CloseReason reason;
        /** The other game's own code, where it closed or refused. */
        public final long code;
        /** Its own text there, which is untrusted. Otherwise the reason in words. */
        public final String text;
        /** The ids of the reliable messages that may not have arrived. */
        public final long[] unacknowledged;
        /** The peer that this client has started to connect to in its place, a backup, or -1. */
        public final long successor;

        Closed(int reason, long code, byte[] text, long[] unacknowledged, long successor) {
            this.reason = CloseReason.values()[reason];
            this.code = code;
            this.text = Native.fromC(text);
            this.unacknowledged = unacknowledged;
            this.successor = successor;
        }
    }

    private static final Kind[] KINDS = Kind.values();
    private static final Delivery[] DELIVERIES = Delivery.values();

    public final Kind kind;
    public final long peer;
    /** The message, a request's login token, an arrival's state, or a new address as text. */
    public final byte[] data;
    /** How a message was sent. */
    public final Delivery delivery;
    public final int channel;
    /** How long the radio may sleep. */
    public final long sleepMicros;
    /** For a receipt: the message, and whether it is known to have arrived. */
    public final long id;
    public final boolean arrived;
    /** Null in all but {@link Kind#CLOSED}. */
    public final Closed closed;

    Event(int kind, long peer, byte[] data, int delivery, int channel, long sleepMicros, long id,
            boolean arrived, Closed closed) {
        this.kind = KINDS[kind];
        this.peer = peer;
        this.data = data;
        this.delivery = DELIVERIES[delivery];
        this.channel = channel;
        this.sleepMicros = sleepMicros;
        this.id = id;
        this.arrived = arrived;
        this.closed = closed;
    }
}
