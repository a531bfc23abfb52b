package pgtp;

/** What is promised of a message: PgtpDelivery of pgtp.h. */
public enum Delivery {
    UNRELIABLE, UNRELIABLE_ORDERED, RELIABLE_ORDERED, RELIABLE_UNORDERED
}
