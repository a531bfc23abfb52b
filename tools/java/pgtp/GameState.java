package pgtp;

/** How much a delay would hurt the player just now. In a critical state the radio stays on. */
public enum GameState {
    NON_CRITICAL, SEMI_CRITICAL, CRITICAL
}
