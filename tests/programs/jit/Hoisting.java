// What must not move out of a loop, and what happens when a check that did move turns out wrong.
// options: -Xbatch
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;

public class Hoisting {
    static class Cell { int value; int[] array; long a, b, c, far; }
    static class Small {}

    static boolean plainFlag;
    static volatile boolean volatileFlag;

    static int neverReached(Cell cell, int n, int index, int divisor) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += cell.array[index] / divisor + i;
        return sum;
    }

    static long protectedByTest(Object object, int[] array, int index, int n) {
        long sum = 0;
        for (int i = 0; i < n; i++) {
            if (object instanceof Cell cell) sum += cell.far + cell.array.length;
            if (index < array.length) sum += array[index];
        }
        return sum;
    }

    static long protectedByEarlierTest(Object object, int n) {
        boolean isCell = object instanceof Cell;
        long sum = 0;
        for (int i = 0; i < n; i++) {
            if (isCell) sum += ((Cell) object).far;
            sum += i;
        }
        return sum;
    }

    /** The chosen object needs no test of its own, because each choice has had one. */
    static long protectedByTestOfChoice(Cell first, Cell second, int choice, int n) {
        long sum = second.value;
        for (int i = 0; i < n; i++) {
            if (first != null) sum += (choice > 0 ? first : second).far;
            sum += i;
        }
        return sum;
    }

    static int writtenByUnsafe(sun.misc.Unsafe unsafe, boolean[] flags, int n) {
        int count = 0;
        for (int i = 0; i < n; i++) {
            count += flags[0] ? 1 : 100;
            unsafe.putBoolean(flags, (long) sun.misc.Unsafe.ARRAY_BOOLEAN_BASE_OFFSET, i % 3 == 0);
        }
        return count;
    }

    /** The field is stored more than once in a turn, and through another name at times. */
    static int carriedPastStores(Cell cell, Cell other, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += cell.value++;
            if (i % 3 == 0) other.value += 5;
            cell.value += 2;
        }
        for (int i = 0; i < n; i++) {
            sum += cell.value++;
            if (i % 3 == 0) other.value += 5;
        }
        return sum;
    }

    static int aliased(Cell read, Cell written, int[] from, int[] to) {
        int sum = 0;
        for (int i = 0; i < 50; i++) {
            sum = sum * 3 + read.value + from[7];
            written.value += i;
            to[i] = sum;
        }
        return sum;
    }

    static int carried(Cell cell, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += cell.array[cell.value++];
        return sum;
    }

    static int turnsUntilSet(boolean isVolatile, int most) {
        int turns = 0;
        if (isVolatile) {
            while (!volatileFlag && (most < 0 || turns < most)) turns++;
        } else {
            for (; !plainFlag && (most < 0 || turns < most); turns++) VarHandle.acquireFence();
        }
        return turns;
    }

    static int usuallyShort(int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + i;
        return hash;
    }

    static long divisions(int x, long y) {
        long sum = x / 2 + x % 2 + x / 3 + x % 7 + x / -10 + x % -16 + x / Integer.MIN_VALUE + x % Integer.MAX_VALUE;
        sum = sum * 31 + y / 2 + y % 4 + y / 3 + y % 7 + y / -1000 + y % 1_000_000_007 + y / Long.MIN_VALUE + y / Long.MAX_VALUE;
        sum = sum * 31 + (x & 0x7fffffff) / 7 + (x >>> 1) % 8 + (y >>> 1) % 10 + (y >>> 1) / ((x & 255) + 1);
        return sum + (x % 4 == 0 ? 1 : 0) + (y % 2 != 0 ? 2 : 0) + x / (int) (y >> 63 | 1) + y / (x >> 31 | 1);
    }

    public static void main(String[] args) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        Cell cell = new Cell(), other = new Cell();
        cell.array = new int[60];
        int[] array = new int[50];
        for (int i = 0; i < 60; i++) cell.array[i] = i * i;
        long sum = 0;
        for (int round = 0; round < 5; round++) {
            for (int i = 0; i < 1500; i++) {
                sum += neverReached(cell, 30, 5, 3) + aliased(cell, i % 2 == 0 ? cell : other, array, array);
                sum += protectedByTest(i % 3 == 0 ? new Small() : cell, array, i % 2 == 0 ? 3 : Integer.MAX_VALUE, 30);
                sum += protectedByEarlierTest(i % 5 == 0 ? null : cell, 30) + writtenByUnsafe(unsafe, new boolean[1], 30);
                sum += protectedByTestOfChoice(i % 5 == 0 ? null : cell, other, i % 2, 30);
                sum += carriedPastStores(cell, i % 2 == 0 ? cell : other, 30);
                cell.value = 0;
                sum += carried(cell, 40) + cell.value + turnsUntilSet(i % 2 == 0, 30);
            }
            sum += neverReached(null, 0, 0, 1) + neverReached(cell, 0, 1 << 30, 1) + neverReached(cell, 0, 0, 0);
        }
        try {
            carried(cell, 40);
        } catch (ArrayIndexOutOfBoundsException e) {
            Check.show("sums", sum, cell.value);
        }

        for (int i = -3000; i < 3000; i++) {
            sum = sum * 31 + divisions(i, i) + divisions(Integer.MIN_VALUE + i, Long.MIN_VALUE + i) + divisions(i * 715_827, sum);
        }
        Check.show("divisions", sum);

        for (int i = 0; i < 6000; i++) sum += usuallyShort(i, i + 4);
        Check.show("short", sum, usuallyShort(Integer.MAX_VALUE, Integer.MIN_VALUE), usuallyShort(-5, 400_000));

        Thread[] spinners = {new Thread(() -> turnsUntilSet(true, -1)), new Thread(() -> turnsUntilSet(false, -1))};
        for (Thread spinner : spinners) spinner.start();
        WeakReference<Object> weak = new WeakReference<>(new Object());
        Thread watcher = new Thread(() -> { while (weak.get() != null) {} });
        watcher.start();
        Thread.sleep(100);
        while (watcher.isAlive()) { System.gc(); watcher.join(10); }
        plainFlag = volatileFlag = true;
        for (Thread spinner : spinners) spinner.join();
        Check.show("all have stopped");
    }
}
