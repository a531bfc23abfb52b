package pgtp;

/** Settings for a host, which takes a copy of them. */
public final class Config extends Handle implements AutoCloseable {
    /** Sealed, not compressed, one channel, and the game is asked about each client. */
    public Config() {
        super(Native.configNew());
    }

    /** Changes a setting, such as "channels" or "timeout_ms". */
    public synchronized Config set(String name, long value) {
        if (value < 0) throw new IllegalArgumentException(name + " cannot be " + value);
        Native.configSet(address(), Native.toC(name), value);
        return this;
    }

    /** Adds a codec with no model, such as "mix", after those already added. */
    public synchronized Config compress(String codec) {
        Native.configCompress(address(), Native.toC(codec), 0);
        return this;
    }

    /** Adds mix with a model of the game. */
    public synchronized Config compress(Model model) {
        synchronized (model) {
            Native.configCompress(address(), Native.toC("mix"), model.address());
        }
        return this;
    }

    /**
     * Lets the codec compress messages of this delivery and channel against earlier ones, which saves
     * most of the bytes. Call it at both ends. A message's size then shows whether it repeats an earlier
     * one, so use it for the game's state, and not where a player's text travels with a secret.
     */
    public synchronized Config history(Delivery delivery, int channel) {
        Native.configHistory(address(), delivery.ordinal(), SendOptions.within("channel", channel, 0, 63));
        return this;
    }

    /** Only ends that hold the same secret, "pgtp-shared-" and 64 digits, connect. */
    public synchronized Config secret(String secret) {
        Native.configSecret(address(), Native.toC(secret));
        return this;
    }

    /** Lets a client's radio sleep when the game allows, assuming Wi-Fi that switches fast. */
    public synchronized Config savePower() {
        Native.configSavePower(address(), null);
        return this;
    }

    /** The same for a radio with these draws, in any one unit: PgtpRadio of pgtp.h. */
    public synchronized Config savePower(double awake, double asleep, double waking, double traffic,
            int switchMicros, int tailMicros) {
        if (switchMicros < 0 || tailMicros < 0) throw new IllegalArgumentException("a time is negative");
        double[] radio = {awake, asleep, waking, traffic, switchMicros, tailMicros};
        Native.configSavePower(address(), radio);
        return this;
    }

    @Override
    public synchronized void close() {
        Native.configFree(release());
    }
}
