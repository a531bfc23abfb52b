package pgtp;

/**
 * A PGTP server or client on a UDP socket. It has no thread: it sends, resends and answers only
 * while you poll. A poll that waits holds up calls from other threads.
 */
public final class Host extends Handle implements AutoCloseable {
    /** The peer that a client has dialled. */
    public static final long SERVER = 0;
    /** Stands for the whole host, in the calls that say so. */
    public static final long ALL_PEERS = -1;

    private int loads;

    private Host(long address) {
        super(address);
    }

    /** A server on an address such as "[::]:7777". The key is null only with the setting "plain". */
    public static Host listen(String address, Config config, String secretKey) {
        synchronized (config) {
            return new Host(Native.listen(Native.toC(address), config.address(), Native.toC(secretKey)));
        }
    }

    /**
     * A client that has started to connect to "name:port". It blocks only to look up the name. The
     * key is null only with the setting "any_key" or "plain". The login token may be empty.
     */
    public static Host dial(String address, Config config, String serverKey, byte[] token) {
        synchronized (config) {
            return new Host(
                    Native.dial(Native.toC(address), config.address(), Native.toC(serverKey), token));
        }
    }

    /** The port that the socket is bound to. */
    public synchronized int port() {
        return Native.port(address());
    }

    /** Receives, sends, and returns the next event or null. A game loop calls it until null. */
    public Event poll() {
        return poll(0);
    }

    /** The same, but waits up to this long for an event, or for ever if it is negative. */
    public synchronized Event poll(int timeoutMs) {
        return Native.poll(address(), timeoutMs);
    }

    /** Queues a message, and returns its id. */
    public long send(long peer, byte[] message, SendOptions options) {
        return send(peer, message, 0, message.length, options);
    }

    /** The same for part of an array. */
    public synchronized long send(long peer, byte[] data, int offset, int length, SendOptions options) {
        if (offset < 0 || length < 0 || offset > data.length - length) {
            throw new IndexOutOfBoundsException(length + " bytes at " + offset + " of " + data.length);
        }
        return Native.send(address(), peer, data, offset, length, options.delivery.ordinal(),
                options.channel, options.urgency, options.lifetimeMs, options.secret, options.receipt,
                options.key);
    }

    /** Queues a message for each peer, and returns its id for each, or -1 if that one is gone or full. */
    public synchronized long[] broadcast(long[] peers, byte[] message, SendOptions options) {
        long[] ids = new long[peers.length];
        for (int index = 0; index < peers.length; index++) {
            try {
                ids[index] = send(peers[index], message, options);
            } catch (PgtpException error) {
                if (error.code != PgtpException.NOT_CONNECTED && error.code != PgtpException.QUEUE_FULL) {
                    throw error;
                }
                ids[index] = -1;
            }
        }
        return ids;
    }

    /**
     * Runs {@code load} on this thread, while another keeps the connections alive for as long as it
     * takes. Afterwards the game gets every reliable message, and none of the state that went stale.
     * {@code load} cannot use the host.
     */
    public synchronized void whileLoading(Runnable load) {
        loads++;
        try {
            Native.whileLoading(address(), java.util.Objects.requireNonNull(load));
        } finally {
            loads--;
        }
    }

    /** Sends what is due. Call it at the end of a frame. */
    public synchronized void flush() {
        Native.flush(address());
    }

    /**
     * The bytes a second that may be sent to this peer, after compression and with all headers. It is
     * {@code Long.MAX_VALUE} with congestion control off.
     */
    public synchronized long sendRate(long peer) {
        return Native.sendRate(address(), peer);
    }

    /** Goes on with a new socket, such as "0.0.0.0:0", as when the phone has changed networks. */
    public synchronized void rebind(String address) {
        Native.rebind(address(), Native.toC(address));
    }

    /** For power saving: says how much a delay would hurt from now on. */
    public synchronized void reportState(GameState state) {
        Native.reportState(address(), state.ordinal());
    }

    /** For power saving: counts the player's inputs since the last call, which may be none. */
    public synchronized void reportInputs(int count) {
        if (count < 0) throw new IllegalArgumentException("the count is negative");
        Native.reportInputs(address(), count);
    }

    private static long checked(long code) {
        if (code >>> 32 != 0) throw new IllegalArgumentException("a code must be from 0 to 4294967295");
        return code;
    }

    /** Accepts the client of a request. */
    public synchronized void accept(long peer) {
        Native.accept(address(), peer);
    }

    /** Refuses the client of a request, which sees this code and text. */
    public synchronized void refuse(long peer, long code, String text) {
        Native.refuse(address(), peer, checked(code), Native.toC(text));
    }

    /** Ends a connection, or {@link #ALL_PEERS}, once all that was sent is acknowledged. */
    public synchronized void disconnect(long peer, long code, String text) {
        Native.disconnect(address(), peer, checked(code), Native.toC(text));
    }

    /**
     * Disconnects all and waits for that. Returns how many of this end's reliable messages may be lost.
     * Messages that had arrived unread are left for {@link #poll}, and later ones are not acknowledged.
     */
    public synchronized long shutdown(long code, String text) {
        return Native.shutdown(address(), checked(code), Native.toC(text));
    }

    /** A counter of a peer or of {@link #ALL_PEERS}, such as "sent.wire_bytes". */
    public synchronized long counter(long peer, String name) {
        long value = Native.counter(address(), peer, Native.toC(name));
        if (value < 0) throw new IllegalArgumentException("there is no counter " + name);
        return value;
    }

    /** Drops every connection without a word to its peer; {@link #shutdown} says goodbye first. */
    @Override
    public synchronized void close() {
        // The library would keep a host that is in use, and its socket, for ever.
        if (loads > 0) throw new IllegalStateException("a host cannot be closed while it loads");
        Native.hostFree(release());
    }
}
