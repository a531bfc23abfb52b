package pgtp;

/** How a message is to travel. One can serve any number of messages. */
public final class SendOptions {
    final Delivery delivery;
    int channel;
    int urgency;
    int lifetimeMs;
    boolean secret;
    boolean receipt;
    long key;

    public SendOptions(Delivery delivery) {
        this.delivery = delivery;
    }

    /** For ordered messages. The default is 0. */
    public SendOptions channel(int channel) {
        this.channel = within("channel", channel, 0, 63);
        return this;
    }

    /** From -3 to 4; higher leaves first. The default is 0. */
    public SendOptions urgency(int urgency) {
        this.urgency = within("urgency", urgency, -3, 4);
        return this;
    }

    /** After this long the message is neither sent nor resent. Not for reliable ordered ones. */
    public SendOptions lifetimeMs(int lifetimeMs) {
        this.lifetimeMs = within("lifetimeMs", lifetimeMs, 1, Integer.MAX_VALUE);
        return this;
    }

    /** Keeps the message out of the codec, so that sizes say nothing of its content. */
    public SendOptions secret() {
        secret = true;
        return this;
    }

    /** Replaces the message with this key that has not left yet; 0 is no key. Only for unreliable ones. */
    public SendOptions key(long key) {
        this.key = key;
        return this;
    }

    /** Asks for an {@link Event.Kind#RECEIPT}. Only for unreliable messages. */
    public SendOptions receipt() {
        receipt = true;
        return this;
    }

    static int within(String name, int value, int lowest, int highest) {
        if (value >= lowest && value <= highest) return value;
        throw new IllegalArgumentException(name + " must be from " + lowest + " to " + highest);
    }
}
