/**
 * Makes objects escape, with no help from the VM. For one thread only.
 *
 * <p>Every object is stored, so no analysis can move its allocation to a rare path. Each has its own slot, so no store
 * is dead. The slots are replaced when full, so they stay young and the write barrier takes its usual short path.
 */
public final class Blackhole {
    private static final int CAPACITY = 64;
    private static Object[] slots = new Object[CAPACITY];
    private static int used;

    public static <T> T consume(T object) {
        if (used == CAPACITY) {
            slots = new Object[CAPACITY];
            used = 0;
        }
        slots[used++] = object;
        return object;
    }
}
