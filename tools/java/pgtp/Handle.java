package pgtp;

/** Native memory. Every use holds the object's lock, so no thread can free it under another. */
abstract class Handle {
    private long address;

    Handle(long address) {
        this.address = address;
    }

    final long address() {
        if (address == 0) throw new IllegalStateException(getClass().getSimpleName() + " is closed");
        return address;
    }

    /** Gives the address up, to be freed. The second time it is 0, which every free ignores. */
    final long release() {
        long last = address;
        address = 0;
        return last;
    }
}
