// sun.misc.Unsafe on fields, statics, arrays and native memory.
// options: -Xbatch
import java.lang.reflect.Field;
import sun.misc.Unsafe;

@SuppressWarnings({"deprecation", "removal"})
public class UnsafeAccess {
    static final Unsafe UNSAFE;
    static final long COUNT, TOTAL, NEXT;
    static {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
            COUNT = UNSAFE.objectFieldOffset(Cell.class.getDeclaredField("count"));
            TOTAL = UNSAFE.objectFieldOffset(Cell.class.getDeclaredField("total"));
            NEXT = UNSAFE.objectFieldOffset(Cell.class.getDeclaredField("next"));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static class Cell { int count = 9; long total; Object next; static Object shared; static double real; }

    public static void main(String[] arguments) throws Throwable {
        Cell cell = (Cell) UNSAFE.allocateInstance(Cell.class);
        Check.show("no constructor", cell.count);
        Check.fails("abstract", () -> UNSAFE.allocateInstance(Number.class));
        Check.hot("mixed with plain access", i -> {
            cell.count = i;
            UNSAFE.putInt(cell, COUNT, UNSAFE.getInt(cell, COUNT) + 1);
            UNSAFE.putLongVolatile(cell, TOTAL, cell.total + i);
            return cell.count + cell.total;
        });
        Check.hot("atomic", i -> (UNSAFE.compareAndSwapInt(cell, COUNT, i - 1, i) ? 1 : 0)
            + UNSAFE.getAndSetInt(cell, COUNT, i & ~1) + UNSAFE.getAndAddLong(cell, TOTAL, -i));
        System.gc();
        Check.hot("young object in an old one", i -> {
            Object before = UNSAFE.getAndSetObject(cell, NEXT, new int[] {i});
            boolean swapped = UNSAFE.compareAndSwapObject(cell, NEXT, cell.next, new int[] {-i});
            return (before == null ? 0 : ((int[]) before)[0]) + (swapped ? 1 : 0);
        });

        Field shared = Cell.class.getDeclaredField("shared"), real = Cell.class.getDeclaredField("real");
        UNSAFE.putObject(UNSAFE.staticFieldBase(shared), UNSAFE.staticFieldOffset(shared), new StringBuilder("kept"));
        UNSAFE.putDouble(UNSAFE.staticFieldBase(real), UNSAFE.staticFieldOffset(real), 2.5);
        System.gc();
        Check.show("statics", Cell.shared, Cell.real);

        byte[] bytes = new byte[24];
        long base = Unsafe.ARRAY_BYTE_BASE_OFFSET, address = UNSAFE.allocateMemory(64);
        UNSAFE.setMemory(address, 64, (byte) 0x81);
        Check.hot("unaligned", i -> {
            UNSAFE.putLong(bytes, base + i % 13, i * 0x0102030405060708L);
            UNSAFE.putFloat(address + i % 50, i);
            return bytes[5] + UNSAFE.getShort(bytes, base + 3) + UNSAFE.getChar(address + 7)
                + UNSAFE.getLong(null, address + 1);
        });
        UNSAFE.copyMemory(null, address + 50, bytes, base + 1, 6);
        UNSAFE.freeMemory(address);
        String[] words = {"a", "b"};
        long second = Unsafe.ARRAY_OBJECT_BASE_OFFSET + Unsafe.ARRAY_OBJECT_INDEX_SCALE;
        Check.show("arrays", bytes, UNSAFE.getObject(words, second), Unsafe.ARRAY_CHAR_INDEX_SCALE,
            UNSAFE.addressSize());
        Check.fails("throw", () -> UNSAFE.throwException(new java.io.IOException()));

        long control = offset("ForkJoinPool", "ctl"), queues = offset("ForkJoinPool", "queues");
        Check.show("contended", Math.abs(control - queues) >= 128, offset("atomic.Striped64$Cell", "value") >= 128,
            offset("atomic.AtomicLong", "value") >= 128);
    }

    static long offset(String concurrentClass, String field) throws ReflectiveOperationException {
        return UNSAFE.objectFieldOffset(Class.forName("java.util.concurrent." + concurrentClass).getDeclaredField(field));
    }
}
